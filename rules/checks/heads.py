"""Records what a pull request with rules consists of, so that they outlast its commits."""

from rules.asking import Facts, each
from rules.checks.carrying import commits_owned
from rules.checks.scene import Scene
from rules.checks.snapshot import KnownHead, Snapshot
from rules.content import Change, ChangedFiles, OwnCommits, Unreadable
from rules.keys import PullKey
from rules.pulls import Pull
from rules.twins.lookalikes import paths_of


def new_heads(snapshot: Snapshot, before: Snapshot, facts: Facts) -> list[KnownHead]:
    """Those not recorded yet. One that git cannot read is tried again at the next sweep."""

    def is_new(pull: Pull) -> bool:
        tried = before.pulls.get(pull.key) is pull and _has_rules(before, pull.key)
        known = snapshot.known_heads.get(pull.key, ())
        return not tried and all(each.head != pull.head for each in known)

    scene = Scene(snapshot, facts)
    pulls = [
        pull
        for key, pull in snapshot.pulls.items()
        if snapshot.is_pending(pull) and _has_rules(snapshot, key) and is_new(pull)
    ]
    return list(filter(None, each(lambda pull: _read(scene, pull), pulls)))


def landed_pulls(snapshot: Snapshot) -> list[PullKey]:
    """Those whose heads need be known no longer."""
    pulls = filter(None, map(snapshot.pulls.get, snapshot.known_heads))
    return [pull.key for pull in pulls if not snapshot.is_pending(pull)]


def _has_rules(snapshot: Snapshot, key: PullKey) -> bool:
    gathered = snapshot.gathered
    rules = (rule.source.trusted and key in rule.binds for rule in gathered.book.about(key))
    return any(rules) or any(it.blocks and it.trusted for it in gathered.faults.get(key, ()))


def _read(scene: Scene, pull: Pull) -> KnownHead | None:
    change = scene.change_of(pull)
    scene.facts.want(OwnCommits(change), ChangedFiles(change))
    commits, paths = scene.facts[OwnCommits(change)], paths_of(scene, pull)
    if isinstance(commits, Unreadable) or paths is None:
        return None
    owned = commits_owned(scene, pull, commits)
    # What it was built on may land first, and is then in no other pull request's diff.
    borrowed = (ChangedFiles(Change(change.repo, sha)) for sha in set(commits) - set(owned))
    readable = (files for files in scene.facts.all(borrowed) if not isinstance(files, Unreadable))
    own_paths = paths - {file.path for files in readable for file in files} or paths
    base, target = change.base or pull.base_commit, scene.target(pull)
    return KnownHead(pull.key, pull.head, base, target, owned, own_paths if owned else frozenset())
