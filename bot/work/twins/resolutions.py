"""Looks in the other channel for the resolution of a conflict."""

from collections.abc import Sequence

from bot.git.merges import MergeConflict
from bot.query.resolutions import (
    MOST_MERGES,
    ConflictResolver,
    EarlierMerge,
    Resolution,
    SharedChange,
    Unresolved,
    find_merges,
)
from bot.report.resolutions import sources_in
from bot.work.context.loader import ProjectContext
from bot.work.twins.original import commit_ranges
from rules.checks.context import CheckContext
from rules.content import Unreadable
from rules.keys import Branch, Sha
from rules.twins.branches import resolution_trailer
from rules.twins.landed_pairs import find_landed_pairs


async def find_resolution(
    context: ProjectContext,
    source: Branch,
    target: Branch,
    sides: tuple[Sha, Sha, Sha | None],
    conflict: MergeConflict,
    *,
    more: Sequence[EarlierMerge] = (),
    is_sync: bool = False,
) -> Resolution | Unresolved:
    """`sides` are ours, theirs and their base. `source` is where it may have been resolved."""
    snapshot, resolver, files = context.snapshot, context.resolver, conflict.files
    repository, tips = resolver.mirror(source.repo), (snapshot.tips[source], snapshot.tips[target])
    with resolver.git_cache.history(source.repo) as history:
        earlier = await find_merges(repository, history, *tips, files)
    channel = snapshot.project.channels_of(target)[0]
    pairs = await resolver.decide(
        lambda it: find_landed_pairs(CheckContext(snapshot, it, channel), source, target, files)
    )
    picks, shared = [], []
    for pair in pairs[-MOST_MERGES:]:
        own, twin = await commit_ranges(context, [pair.landed, pair.twin])
        if isinstance(own, Unreadable) or isinstance(twin, Unreadable):
            continue
        if own.start and twin.start:
            picks.append(
                EarlierMerge(own.start, pair.twin.head, twin.start, pair.landed.head, pair.commit)
            )
            if is_sync and pair.twin_has_landed:
                forms = (own.start, pair.landed.head), (twin.start, pair.twin.head)
                shared.append(SharedChange(forms, pair.commit))
    ours, theirs, base = sides
    finder = ConflictResolver(repository, ours, theirs, conflict, base)
    return await finder.resolve([*earlier, *reversed(picks), *more], shared)


async def resolutions_in(
    context: ProjectContext, branch: Branch, head: Sha, base: Sha
) -> tuple[Sha, ...]:
    """The commits whose resolutions one of the bot's branches has taken, by its own word."""
    repository = context.resolver.mirror(branch.repo)
    options = "--fixed-strings", f"--grep={resolution_trailer(branch)}"
    listed = await repository.run("rev-list", *options, head, f"^{base}", "--")
    commits = await repository.commits(listed.text.split())
    return tuple(dict.fromkeys(sha for it in commits for sha in sources_in(it.message, branch)))
