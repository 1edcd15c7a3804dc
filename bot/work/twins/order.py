"""Puts a request's changes in the source's order, and finds which must be stacked on which."""

from collections.abc import Collection, Sequence

from bot.git.diffs import changed_files, line_edits
from bot.git.merges import CleanMerge, MergeConflict, ThreeWayMerge, merge_each
from bot.git.repository import GitRepository, encode_lines
from bot.work.context.loader import ProjectContext
from bot.work.twins.original import commit_ranges
from rules.checks.context import CheckContext
from rules.content import Change, FileChange, Unreadable
from rules.facts import Facts
from rules.keys import ChangeKey, RepoId, Sha
from rules.presence.commit_range import CommitRange
from rules.presence.edits import Diff
from rules.twins.jobs import needs_of, plan_stacks
from rules.twins.requests import TwinRequest, TwinStep


async def order_changes(context: ProjectContext, request: TwinRequest) -> list[TwinStep]:
    steps: list[TwinStep] = []
    for repo in dict.fromkeys(key.repo for key in request.changes):
        keys = [key for key in dict.fromkeys(request.changes) if key.repo == repo]
        steps += await _steps_in(context, request, repo, keys)
    return steps


async def _steps_in(
    context: ProjectContext, request: TwinRequest, repo: RepoId, keys: list[ChangeKey]
) -> list[TwinStep]:
    snapshot, target = context.snapshot, context.snapshot.project.channels.get(request.target)
    branch = target.branch_in(repo) if target else None
    tip = snapshot.tip(branch) if branch else None
    check_context = CheckContext(snapshot, Facts({}))
    changes = {key: change for key in keys if (change := check_context.change(key))}
    if target is None or tip is None or len(changes) < 2:
        return list(map(TwinStep, keys))
    found = zip(changes, await commit_ranges(context, list(changes.values())), strict=True)
    ways = {
        key: ThreeWayMerge(tip, changes[key].head, each.start)
        for key, each in found
        if isinstance(each, CommitRange)
    }
    repository = context.resolver.mirror(repo)
    await repository.require_commits([tip])
    order = await _in_landing_order(repository, {key: changes[key] for key in ways}, tip)
    providers = await _built_on(repository, order, [ways[key] for key in order])
    needs = await context.resolver.decide_each(
        lambda key, facts: needs_of(CheckContext(snapshot, facts, target), key), keys
    )
    wanted = {key: {*providers.get(key, ()), *some} for key, some in zip(keys, needs, strict=True)}
    return plan_stacks([*order, *(key for key in keys if key not in ways)], wanted)


async def _in_landing_order(
    repository: GitRepository, changes: dict[ChangeKey, Change], tip: Sha
) -> list[ChangeKey]:
    """Each after those that it descends from. Numbers do not tell the order of merges."""
    ends = {key: change.merge_commit or change.head for key, change in changes.items()}
    options = "--date-order", "--reverse", "--ignore-missing", "--stdin"
    # Git keeps this order among commits of the same second, before it reverses them.
    stdin = encode_lines([*reversed(ends.values()), f"^{tip}"])
    listed = await repository.run("rev-list", *options, stdin=stdin)
    place = {sha: index for index, sha in enumerate(listed.text.split())}
    return sorted(ends, key=lambda key: place.get(ends[key], -1))


async def _built_on(
    repository: GitRepository, keys: Sequence[ChangeKey], ways: Sequence[ThreeWayMerge]
) -> dict[ChangeKey, set[ChangeKey]]:
    """For each, the earlier ones that touch a file in which it does not apply whole."""
    files = await changed_files(repository, [(way.base, way.theirs) for way in ways])
    touched: dict[str, set[ChangeKey]] = {}
    providers: dict[ChangeKey, set[ChangeKey]] = {}
    for key, way, own in zip(keys, ways, files, strict=True):
        shared = [file for file in own if file.path in touched]
        spoiled = await _files_that_do_not_apply(repository, way, shared) if shared else ()
        providers[key] = {other for path in spoiled for other in touched.get(path, ())}
        for file in own:
            touched.setdefault(file.path, set()).add(key)
    return providers


async def _files_that_do_not_apply(
    repository: GitRepository, way: ThreeWayMerge, files: Sequence[FileChange]
) -> Collection[str]:
    """Git also merges cleanly the removal of lines that were never there.

    What cannot be read counts as spoiled: a needless stack does no harm, and a missing one does.
    """
    (result,) = await merge_each(repository, [way], follow_folders=True, attributes=way.ours)
    if not isinstance(result, CleanMerge):
        return result.files if isinstance(result, MergeConflict) else [file.path for file in files]
    places = [(tree, file.path) for file in files for tree in (way.ours, result.tree)]
    blobs = [entry.object_id if entry else None for entry in await repository.entries(places)]
    made = list(zip(blobs[::2], blobs[1::2], strict=True))
    edits = await line_edits(repository, [*made, *((f.old_blob, f.new_blob) for f in files)])
    if any(isinstance(each, Unreadable) for each in edits):
        return [file.path for file in files]
    sums = [Diff(each).balance if isinstance(each, tuple) else None for each in edits]
    return [f.path for n, f in enumerate(files) if sums[n] != sums[n + len(files)]]
