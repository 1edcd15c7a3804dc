"""Twins' release fragments, which are compared apart from their code."""

from dataclasses import dataclass
from functools import partial

from rules.asking import each
from rules.checks.ignored import component_of, ignored_paths
from rules.checks.scene import Scene
from rules.content import ChangedFiles, FilesUnder, Unreadable
from rules.findings import Finding, Severity
from rules.fragments.faults import Refused
from rules.fragments.trees import MissingObject
from rules.keys import Branch, ChangeKey, Sha
from rules.presence.branch import is_ignored
from rules.pulls import Pull
from rules.twins.findings import TwinFragmentDiffers, TwinFragmentMissing
from rules.twins.sets import Pairing


@dataclass(frozen=True, slots=True)
class _Version:
    """A twin's fragment."""

    twin: ChangeKey
    written: Sha
    """The blob that the twin gave it."""
    current: Sha
    branch: Branch
    commit: Sha
    """Where the current one is."""


def fragment_findings(
    scene: Scene, pull: Pull, pairing: Pairing, all_it_has: bool
) -> list[Finding]:
    """`all_it_has`: the twins change nothing else."""
    if component_of(scene, pull.key.repo) is None:
        return []
    ours = dict(zip(pairing.ours, each(partial(_written, scene), pairing.ours), strict=True))
    found = each(lambda twin: _versions(scene, twin, pairing.there), pairing.theirs)
    theirs = {path: version for some in found for path, version in some.items()}
    explained = pull.key in pairing.adapted | pairing.partial

    def judge(path: str) -> Finding | None:
        version, own = theirs[path], ours[pull.key].get(path)
        if own is None:
            return None if explained or _is_covered(scene, pull, path, ours) else missing(path)
        if own == version.current or not _is_valid(scene, version.branch, version.commit, path):
            return None
        mended = own == version.written
        return TwinFragmentDiffers(
            severity=Severity.WARNING if explained and not mended else Severity.FAILURE,
            pull=pull.key,
            path=path,
            there=version.branch,
            about=(version.twin,),
            mended=mended,
        )

    def missing(path: str) -> Finding:
        severity = Severity.FAILURE if all_it_has else Severity.WARNING
        twin, branch = theirs[path].twin, theirs[path].branch
        return TwinFragmentMissing(
            severity=severity, pull=pull.key, path=path, there=branch, about=(twin,)
        )

    return list(filter(None, each(judge, sorted(theirs))))


def _is_covered(scene: Scene, pull: Pull, path: str, ours: dict[ChangeKey, dict[str, Sha]]) -> bool:
    """Another twin on this side has it, or the branch does."""
    tip = scene.tip(pull.base)
    there = tip and _blob_at(scene, pull.base, tip, path)
    return bool(there) or any(path in written for written in ours.values())


def _written(scene: Scene, key: ChangeKey) -> dict[str, Sha]:
    change, aim = scene.change(key), scene.aim(key)
    files = scene.facts[ChangedFiles(change)] if change else ()
    if aim is None or isinstance(files, Unreadable):
        return {}  # The comparison of the code blocks for this.
    globs = ignored_paths(scene, aim)
    return {f.path: f.new_blob for f in files if f.new_blob and is_ignored(globs, f.path)}


def _versions(scene: Scene, twin: ChangeKey, there: Branch) -> dict[str, _Version]:
    written, pull, tip = _written(scene, twin), scene.pull(twin), scene.tip(there)
    if pull and pull.is_open:
        return {
            path: _Version(twin, blob, blob, there, pull.head) for path, blob in written.items()
        }
    if tip is None:
        return {}
    current = each(partial(_blob_at, scene, there, tip), written)
    # One that the branch no longer has was released or renamed, and sets no standard.
    return {
        path: _Version(twin, blob, now, there, tip)
        for (path, blob), now in zip(written.items(), current, strict=True)
        if now
    }


def _blob_at(scene: Scene, branch: Branch, commit: Sha, path: str) -> Sha | None:
    found = scene.facts[FilesUnder(branch.repo, commit, path)]
    entries = () if isinstance(found, Unreadable) else found
    return next((entry.object_id for entry in entries if entry.path == path), None)


def _is_valid(scene: Scene, branch: Branch, commit: Sha, path: str) -> bool:
    """Nobody is sent to copy a broken fragment."""
    component = component_of(scene, branch.repo)
    assert component
    try:
        folder = component.folder_at(scene.facts, commit)
        return path in folder.entries and folder.fragment(path).is_valid
    except (Refused, MissingObject):
        return False
