"""`merge-train audit` compares two branches of a repository."""

import re
from functools import partial
from typing import Annotated, Any

import typer

from bot.cli.local_repo import ProgressLine, RepoOption, resolve_commit, run_in_repository
from bot.cli.output import FINDING, BadInput, JsonOption, print_json
from bot.cli.repo_config import bare_name, read_config
from bot.git.repository import GitRepository
from bot.git.sources import SourceRepository, find_web_url
from bot.query.audit import audit_answerers, compare_quickly
from bot.query.cache import GitCache
from bot.query.driver import run_decision
from bot.query.landed import USUAL_FRAGMENTS
from bot.report import local_repo as problems
from bot.report.audit import replies as words
from bot.report.audit.blocks import as_markdown, as_text
from bot.report.audit.document import audit_blocks
from rules.audit.channels import expected_between, find_repo_key
from rules.audit.comparison import BranchComparison, BranchPair
from rules.audit.entries import build_repo_audit, build_standalone_audit
from rules.audit.record import Audit, RepoLabel
from rules.audit.since import Since, mark_new
from rules.config.settings import FragmentFormat, FragmentSettings
from rules.fragments.verdicts import Component, ignored_globs
from rules.keys import RepoId
from rules.language.dates import DATE, parse_date

_REPO = 0
_CACHE_MEGABYTES = 160
_REF_PREFIX = re.compile(r"^(?:refs/heads/|(?:refs/remotes/)?origin/)")


def audit(
    repo: RepoOption,
    source: Annotated[str, typer.Option("--from", metavar="REV", help="The branch that is ahead.")],
    target: Annotated[
        str, typer.Option("--to", metavar="REV", help="The branch that may lack its changes.")
    ],
    expected: Annotated[
        list[str] | None,
        typer.Option(metavar="GLOB", help="Files that differ on purpose. Repeatable."),
    ] = None,
    config: Annotated[
        str, typer.Option(metavar="FILE", help="The project's config. Unset: the default branch's.")
    ] = "",
    component: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="This repository's key under `repos:` in the config. Unset: found by its name.",
        ),
    ] = "",
    since: Annotated[
        str, typer.Option(metavar="DATE|REV", help="List what is new since a day, or a tag.")
    ] = "",
    markdown: Annotated[bool, typer.Option("--markdown", help="Print Markdown.")] = False,
    as_json: JsonOption = False,
) -> None:
    """List what one branch has and another lacks, and trace each differing file to its changes.

    Exits with 1 if --to lacks anything that is not expected.
    """
    if markdown and as_json:
        raise BadInput(words.two_formats())
    names = source.strip(), target.strip()
    comparison, record = run_in_repository(
        repo,
        lambda opened: _audit(
            opened, repo, names, config, component, expected or [], since.strip()
        ),
    )
    if as_json:
        print_json(_json(comparison, record))
    else:
        typer.echo((as_markdown if markdown else as_text)(audit_blocks(record)))
    if comparison.lacks_something:
        raise typer.Exit(FINDING)


async def _audit(
    opened: SourceRepository,
    repo: str,
    names: tuple[str, str],
    config_file: str,
    repo_key: str,
    expected: list[str],
    since: str,
) -> tuple[BranchComparison, Audit]:
    async def only(_: RepoId) -> GitRepository:
        return opened.repository

    source_name, target_name = names
    source = await resolve_commit(opened, "--from", source_name)
    target = await resolve_commit(opened, "--to", target_name)
    new_since = await _since(opened, since) if since else None
    cache = GitCache(_CACHE_MEGABYTES)
    with cache.history(_REPO) as history:
        await history.load(opened.repository, [source, target])
    graph = history.graph
    if graph.is_cut(graph.ancestors(source) ^ graph.ancestors(target)):
        raise BadInput(problems.SHALLOW)
    if not graph.merge_base(source, target):
        raise BadInput(problems.unrelated(f"--from {source_name}", f"--to {target_name}"))
    url = await find_web_url(opened.repository.git, repo)
    config = await read_config(opened, config_file)
    branches = {_REF_PREFIX.sub("", each) for each in names}
    name = repo_key or find_repo_key(config, bare_name(url or repo), branches)
    settings = config.settings_of(name).fragments
    # With no format named, `lil` fragments are still known by their folder.
    component = Component(
        _REPO, name, settings if settings.format else FragmentSettings(FragmentFormat.LIL)
    )
    commits = graph.set_at(graph.mainline(source)) & ~graph.ancestors(target)
    async with ProgressLine(words.COMPARING, commits.bit_count()) as progress:
        answerers = audit_answerers(only, cache, progress=progress.advance)
        globs = await run_decision(lambda facts: ignored_globs(facts, component, source), answerers)
        sides = BranchPair(
            _REPO,
            source,
            target,
            heads=await opened.pulls(),
            fragments=globs if settings.format else USUAL_FRAGMENTS,
            expected=(*expected, *expected_between(config, name, branches)),
        )
        comparison = await compare_quickly(sides, graph, commits, answerers)
        part = await run_decision(
            lambda f: build_repo_audit(f, _REPO, names, comparison, component), answerers
        )
        record = build_standalone_audit(part, RepoLabel(name, url))
        if new_since:
            record = await run_decision(partial(mark_new, record, new_since), answerers)
    return comparison, record


async def _since(opened: SourceRepository, written: str) -> Since:
    if day := parse_date(written):
        return Since(written, day)
    if DATE.fullmatch(written):
        raise BadInput(words.bad_date("--since", written))
    return Since(written, commits={_REPO: await resolve_commit(opened, "--since", written)})


def _json(comparison: BranchComparison, record: Audit) -> dict[str, Any]:
    new = {sha for entry in record.parts[0].entries if entry.is_new for sha in entry.commits}
    differences = [each for each in comparison.differences if not each.expected]
    return {
        "from": comparison.source,
        "to": comparison.target,
        "ancestor": comparison.ancestor,
        "changes": [
            {
                "commit": row.commit,
                "pr": row.pr,
                "state": row.state,
                "evidence": row.evidence,
                "standing": row.status,
                "other_version": bool(row.origin and row.origin.other_version),
                "subject": row.subject,
                "landed_at": f"{row.committed_at:%Y-%m-%dT%H:%M:%SZ}",
                "new": row.commit in new,
            }
            for row in comparison.rows
        ],
        "files": {each.path: each.ahead for each in differences if each.ahead},
        "behind": {each.path: each.behind for each in differences if each.behind},
        "expected": [each.path for each in comparison.differences if each.expected],
        "untraced": comparison.untraced,
    }
