"""`merge-train rehearse` merges pull requests on trial."""

from typing import Annotated, Any

import typer

from bot.cli import local_repo
from bot.cli.output import FINDING, BadInput, JsonOption, print_json, print_table
from bot.git.sources import SourceRepository
from bot.query import rehearsal as query
from bot.query.landed import PresenceChecker
from bot.report import local_repo as problems
from bot.report import rehearsal as words
from bot.report.markdown import printable
from rules.keys import Sha
from rules.presence.riders import OwnCommits, find_own_commits
from rules.rehearsal import Rehearsal, RehearsalOutcome, RehearsalStep, RehearsedHead

_COLORS = {"merged": "green", "cherry_picked": "green", "conflict": "red"}


def rehearse(
    repo: local_repo.RepoOption,
    onto: Annotated[str, typer.Option(metavar="REV", help="The commit to start from.")],
    pulls: Annotated[
        list[str],
        typer.Argument(
            metavar="PR",
            help="What to merge, in order: 12, '#12', 12@SHA for one of its heads, or a commit.",
        ),
    ],
    base: Annotated[
        str,
        typer.Option(metavar="REV", help="The branch that they target. Unset: the default branch."),
    ] = "",
    pick: Annotated[
        bool,
        typer.Option(
            "--pick",
            help="Cherry-pick a pull request's own commits, where a merge would bring others.",
        ),
    ] = False,
    resolved_in: Annotated[
        str,
        typer.Option(
            metavar="REV", help="A branch on which to look for each conflict's resolution."
        ),
    ] = "",
    lock: Annotated[
        str,
        typer.Option(
            metavar="FILE", help="Write a lock: a record from which `verify` rebuilds the result."
        ),
    ] = "",
    bundle: Annotated[
        str, typer.Option(metavar="FILE", help="Write the result as a git bundle.")
    ] = "",
    as_json: JsonOption = False,
) -> None:
    """Merge pull requests in order on trial, and explain each conflict.

    One that conflicts is left out, and the rest go on. Exits with 1 if any conflicts.
    """

    async def work(source: SourceRepository) -> Rehearsal:
        rehearsal = await _rehearse(source, onto, pulls, resolved_in, base, pick)
        if lock or bundle:
            # Locks need pydantic, which is slow to import.
            from bot.cli.rehearsal_outputs import RehearsalOutputs

            await RehearsalOutputs(repo, onto, lock, bundle).write(source, rehearsal)
        return rehearsal

    rehearsal = local_repo.run_in_repository(repo, work)
    if as_json:
        steps = [_json(step, bool(resolved_in)) for step in rehearsal.steps]
        result = {"base": rehearsal.base, "tree": rehearsal.tree, "commit": rehearsal.commit}
        print_json({**result, "steps": steps})
    else:
        rows = [words.row(step, resolved_in) for step in rehearsal.steps]
        print_table(words.HEADER, rows, _COLORS)
        for step in rehearsal.steps:
            for remark in words.remarks(step):
                typer.echo(printable(f"\n{remark}"))
        for step in rehearsal.conflicts:
            typer.echo(printable(f"\n{words.conflicted_files(step)}"))
        typer.echo(printable(f"\n{words.summary(onto, rehearsal)}"))
    if rehearsal.conflicts:
        raise typer.Exit(FINDING)


async def _rehearse(
    source: SourceRepository,
    onto: str,
    pulls: list[str],
    resolved_in: str,
    against: str,
    pick: bool,
) -> Rehearsal:
    base = await local_repo.resolve_commit(source, "--onto", onto)
    resolutions = (
        await local_repo.resolve_commit(source, "--resolved-in", resolved_in)
        if resolved_in
        else None
    )
    if not (parts := await local_repo.resolve_pulls(source, pulls, commits=True)):
        raise BadInput(problems.NONE_NAMED)
    checker = PresenceChecker(source.repository)
    await _check_histories(checker, onto, base, parts)
    heads = await source.pulls()
    opened_on = (
        await local_repo.resolve_commit(source, "--base", against)
        if against
        else await source.default_tip() or base
    )
    await checker.history.load(source.repository, [opened_on])
    own: dict[RehearsedHead, OwnCommits] = {}
    for part in parts:
        others = {number: head for number, head in heads.items() if number != part.pr}
        start = opened_on if part.pr else None
        own[part] = find_own_commits(checker.history.graph, part.head, start, base, others)
    # Picking these would take what their merges brought, or lose what those resolved.
    picks = {part: it for part, it in own.items() if pick and (it.start or not it.has_merges)}
    async with local_repo.ProgressLine(words.MERGING, len(parts)) as progress:
        found = await query.rehearse(checker, base, parts, resolutions, progress.advance, picks)
    found = await query.with_riders(checker, found, own, heads)
    for step in found.steps:
        if pick and step.riders and not step.picked:
            raise BadInput(words.cannot_pick(step.part))
    return found


async def _check_histories(
    checker: PresenceChecker, onto: str, base: Sha, parts: list[RehearsedHead]
) -> None:
    heads = [part.head for part in parts]
    await checker.repository.require_commits(heads)
    await checker.history.load(checker.repository, [base, *heads])
    graph = checker.history.graph
    for part in parts:
        if graph.is_cut(graph.ancestors(base) ^ graph.ancestors(part.head)):
            raise BadInput(problems.SHALLOW)
        if not graph.merge_base(base, part.head):
            raise BadInput(problems.unrelated(words.name(part), f"--onto {onto}"))


def _json(step: RehearsalStep, with_resolution: bool) -> dict[str, Any]:
    found = {
        "pr": step.part.pr,
        "head": step.part.head,
        "outcome": step.outcome,
        "files": step.files,
        "conflicts_with": [part.pr for part in step.conflicts_with if part.pr],
        "conflicts_with_commits": [part.head for part in step.conflicts_with if not part.pr],
        "commits": step.commits,
        "rides_along": local_repo.riders_json(None if step.picked else step.riders),
        "head_of": step.head_of,
    }
    if with_resolution and step.outcome is RehearsalOutcome.CONFLICT:
        found["resolved_by"] = step.resolved_by
    return found
