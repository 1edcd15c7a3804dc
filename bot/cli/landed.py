"""`merge-train landed` tells whether pull requests are on a branch."""

from typing import Annotated, Any

import typer

from bot.cli import local_repo
from bot.cli.output import FINDING, BadInput, JsonOption, print_json, print_table
from bot.git.sources import SourceRepository
from bot.query.cache import GitCache
from bot.query.landed import COMMAND_MEGABYTES, USUAL_FRAGMENTS, PresenceChecker
from bot.report import local_repo as problems
from bot.report import presence as words
from bot.report.markdown import printable
from rules.content import Presence, PresenceState, UnknownReason
from rules.keys import Sha

_COLORS = {"present": "green", "partial": "yellow", "reverted": "red", "unknown": "magenta"}


def landed(
    repo: local_repo.RepoOption,
    branch: Annotated[str, typer.Option("--in", metavar="REV", help="The branch to look on.")],
    pulls: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="PR",
            help="A pull request: 12, '#12', or 12@SHA for one of its heads. Unset: all.",
        ),
    ] = None,
    base: Annotated[
        str,
        typer.Option(metavar="REV", help="The branch that they target. Unset: the default branch."),
    ] = "",
    ignore: Annotated[
        list[str] | None,
        typer.Option(
            metavar="GLOB",
            help="Release notes' files to ignore, in place of the usual ones. Repeatable.",
        ),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Tell whether the changes of pull requests are on a branch now.

    Finds cherry-picks, squashes, rebases and reverts. Exits with 1 unless all are present.
    """
    ignored = USUAL_FRAGMENTS if ignore is None else tuple(filter(None, ignore))
    tip, answers = local_repo.run_in_repository(
        repo, lambda source: _find_pulls(source, branch, base, pulls or [], ignored)
    )
    if as_json:
        print_json({number: _json(each) for number, each in answers.items()})
    else:
        print_table(words.HEADER, [words.row(*each) for each in answers.items()], _COLORS)
        for number, answer in answers.items():
            if pulls and answer.missing:
                typer.echo(printable(f"\n{words.missing_hunks(number, answer.missing)}"))
        typer.echo(printable(f"\n{words.summary(branch, tip, list(answers.values()))}"))
    if any(answer.state is not PresenceState.PRESENT for answer in answers.values()):
        raise typer.Exit(FINDING)


async def _find_pulls(
    source: SourceRepository, branch: str, base: str, pulls: list[str], ignored: tuple[str, ...]
) -> tuple[Sha, dict[int, Presence]]:
    tip = await local_repo.resolve_commit(source, "--in", branch)
    if not (base_name := base or source.default_branch):
        raise BadInput(problems.NO_DEFAULT_BRANCH)
    base_tip = await local_repo.resolve_commit(source, "--base", base_name)
    heads = await _heads(source, pulls)
    checker = PresenceChecker(source.repository, ignored, cache=GitCache(COMMAND_MEGABYTES))
    async with local_repo.ProgressLine(words.CHECKING, len(heads)) as progress:
        answers = await checker.pulls(heads, base_tip, tip, progress.advance)
    if any(answer.doubt is UnknownReason.SHALLOW_HISTORY for answer in answers.values()):
        raise BadInput(problems.SHALLOW)
    if not checker.history.graph.merge_base(tip, base_tip):
        raise BadInput(problems.unrelated(f"--in {branch}", f"--base {base_name}"))
    if base and base_tip != tip:
        # The base is said to be where they began, so a head that is still there holds nothing.
        empty = Presence(PresenceState.UNKNOWN, doubt=UnknownReason.EMPTY)
        answers |= {number: empty for number, head in heads.items() if head == base_tip}
    return tip, answers


async def _heads(source: SourceRepository, pulls: list[str]) -> dict[int, Sha]:
    heads: dict[int, Sha] = {}
    for part in await local_repo.resolve_pulls(source, pulls):
        assert part.pr
        if heads.setdefault(part.pr, part.head) != part.head:
            raise BadInput(problems.two_heads(part.pr))
    if not (heads := heads or await source.pulls()):
        raise BadInput(problems.NO_PULLS)
    return heads


def _json(presence: Presence) -> dict[str, Any]:
    found: dict[str, Any] = {
        "state": presence.state,
        "evidence": presence.evidence,
        "commits": presence.commits,
    }
    if presence.missing:
        found["missing"] = [
            {"path": hunk.path, "line": hunk.line, "removed": hunk.removed, "added": hunk.added}
            for hunk in presence.missing
        ]
    if presence.doubt:
        found["why"] = presence.doubt
    return found
