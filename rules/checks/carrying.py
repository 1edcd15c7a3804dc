"""What a pull request brings along without saying so: others' commits, or another channel."""

from rules.asking import Facts
from rules.checks.ignored import ignored_paths
from rules.checks.scene import Scene
from rules.checks.snapshot import Snapshot
from rules.content import Change, MergedHeads, OwnCommits, PresenceOn, State, Unreadable
from rules.keys import Branch, ChangeKey, CommitKey, PullKey, Sha
from rules.pulls import Pull, PullState


def commits_in_flight(
    snapshot: Snapshot, before: Snapshot, facts: Facts
) -> dict[PullKey, tuple[Sha, ...]]:
    """The own commits of open pull requests, and of those merged into an open one's branch."""
    parents = {pull.head_branch for pull in snapshot.open_pulls if not pull.from_fork}
    parents = {each for each in parents if each and not snapshot.project.channels_of(each)}
    found: dict[PullKey, tuple[Sha, ...]] = {}
    asked: dict[PullKey, OwnCommits] = {}
    for key, pull in snapshot.pulls.items():
        if pull.is_open or (pull.state is PullState.MERGED and pull.base in parents):
            if before.pulls.get(key) is pull and key in before.commits:
                found[key] = before.commits[key]
            else:
                change = Change(key.repo, pull.head, pull.base_commit, pull.merge_commit)
                asked[key] = OwnCommits(change)
    answers = zip(asked, facts.all(asked.values()), strict=True)
    for key, shas in answers:
        if not isinstance(shas, Unreadable):
            # After a squash or a rebase, this is all that the parent has of it.
            merged_as = snapshot.pulls[key].merge_commit
            found[key] = tuple(dict.fromkeys([*shas, merged_as])) if merged_as else shas
    return found


def synced_branches(scene: Scene, pull: Pull) -> list[Branch]:
    """The other channels' branches that it merges in. Any of these makes it a sync."""
    channels = scene.project.channels.values()
    branches = {channel.branch_in(pull.key.repo) for channel in channels} - {scene.target(pull)}
    others = sorted(filter(None, branches))
    if not others:
        return []
    heads = scene.facts[MergedHeads(scene.change_of(pull))]
    merged = () if isinstance(heads, Unreadable) else heads
    return [
        branch
        for branch in others
        if pull.head_branch == branch or any(scene.has_commit(branch, head) for head in merged)
    ]


def carried_by(scene: Scene, key: ChangeKey) -> list[ChangeKey]:
    """The other changes for its branch whose commits an open pull request would land."""
    pull = scene.pull(key)
    if pull is None or not pull.is_open or key.repo not in scene.project.repos:
        return []
    own = scene.facts[OwnCommits(scene.change_of(pull))]
    if isinstance(own, Unreadable):
        return []  # The check of its files blocks it for this.
    target = scene.target(pull)
    newest: dict[ChangeKey, Sha] = {}
    for sha in own:
        for owner in _owners(scene, CommitKey(key.repo, sha), target, key):
            if owner != key:
                newest[owner] = sha
    synced = synced_branches(scene, pull) if newest else []
    return [
        owner
        for owner, sha in newest.items()
        if not any(scene.has_commit(branch, sha) for branch in synced)
    ]


def has_absorbed(scene: Scene, key: ChangeKey, other: ChangeKey) -> bool:
    """The other was merged into its branch, and all of it is still there."""
    pull, child = scene.pull(key), scene.pull(other)
    if pull is None or child is None or child.state is not PullState.MERGED:
        return False
    ignored = ignored_paths(scene, scene.target(pull))
    presence = scene.facts[PresenceOn(scene.change_of(child), pull.head, False, ignored)]
    return presence.state is State.PRESENT


def _owners(scene: Scene, commit: CommitKey, target: Branch, asker: ChangeKey) -> list[ChangeKey]:
    """Whose commit this is."""
    scene.read.add(commit)
    snapshot = scene.snapshot
    named: list[ChangeKey] = [commit] if snapshot.gathered.book.about(commit) else []
    holders = [
        pull
        for key in snapshot.holding_commit.get((commit.repo, commit.sha), ())
        if (pull := scene.pull(key)) and scene.target(pull) == target
    ]
    holders.sort(key=lambda pull: pull.key)
    named += [pull.key for pull in holders if pull.merge_commit == commit.sha]
    # A stranger who opens part of another's work again must not free it of that one's rules.
    latecomers = {pull.key for pull in holders[1:] if pull.key in snapshot.strangers} - {asker}
    believed = [pull for pull in holders if pull.key not in latecomers]
    return [*named, *_first_of(scene, holders), *_first_of(scene, believed)]


def _first_of(scene: Scene, holders: list[Pull]) -> list[PullKey]:
    """The oldest that was built on none of the others, with any that have its head."""
    first = next((pull for pull in holders if not _built_on(scene, pull, holders)), None)
    return [pull.key for pull in holders if first and pull.head == first.head]


def _built_on(scene: Scene, pull: Pull, others: list[Pull]) -> bool:
    heads = {other.head for other in others} - {pull.head}
    return not heads.isdisjoint(scene.snapshot.commits[pull.key])
