"""Writes the commits of a composed source, with the same ids for `rehearse` and `verify`."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime

from bot.git.diffs import changed_files
from bot.git.merges import MergeConflict, cherry_pick, commit_tree, merge
from bot.git.output import GitIdentity
from bot.git.repository import GitRepository
from rules.keys import Sha
from rules.presence.riders import Riders
from rules.pulls import number_in_subject
from rules.rehearsal import RehearsedHead

# Locks record the ids that this and the messages below give, so neither may change.
_COMPOSER = GitIdentity("merge-train", "merge-train@invalid", datetime(2000, 1, 1, tzinfo=UTC))


async def commit_composed(
    repository: GitRepository, tree: Sha, parents: Sequence[Sha], message: str
) -> Sha:
    return await commit_tree(repository, tree, parents, message, _COMPOSER)


async def merge_part(
    repository: GitRepository,
    onto: Sha,
    part: RehearsedHead,
    start: Sha | None,
    attributes: Sha | None = None,
) -> Sha | MergeConflict:
    """Merge a head, from `start` in place of git's own merge base if that is given."""
    result = await merge(repository, onto, part.head, start, attributes=attributes)
    if isinstance(result, MergeConflict):
        return result
    return await commit_composed(repository, result.tree, [onto, part.head], f"Merge {_name(part)}")


async def pick_part(
    repository: GitRepository,
    onto: Sha,
    part: RehearsedHead,
    commits: Sequence[Sha],
    start: Sha | None,
    attributes: Sha | None = None,
) -> Sha | MergeConflict:
    """Pick the commits one by one, or, given a `start`, all that follows it as one commit."""
    attributes = attributes or onto
    if start:
        result = await merge(repository, onto, part.head, start, attributes=attributes)
        if isinstance(result, MergeConflict):
            return result
        return await commit_composed(repository, result.tree, [onto], f"Pick {_name(part)}")
    for commit in await repository.commits(commits):
        result = await cherry_pick(repository, commit.sha, onto, attributes=attributes)
        if isinstance(result, MergeConflict):
            return result
        people = commit.author, _COMPOSER
        onto = await commit_tree(repository, result.tree, [onto], commit.message, *people)
    return onto


def _name(part: RehearsedHead) -> str:
    return f"#{part.pr} at {part.head}" if part.pr else part.head


async def describe_riders(
    repository: GitRepository,
    commits: tuple[Sha, ...],
    heads: Mapping[int, Sha],
    merged: tuple[Sha, Sha] | None,
) -> Riders | None:
    """Names the commits. `merged` holds the composed commits before and after their merge."""
    if not commits:
        return None
    found, held = await repository.commits(commits), set(commits)
    pulls = {number for number, head in heads.items() if head in held}
    pulls.update(filter(None, (number_in_subject(each.subject, each.parents) for each in found)))
    files = len((await changed_files(repository, [merged]))[0]) if merged else None
    return Riders(commits, tuple(sorted(pulls)), tuple(each.subject for each in found), files)
