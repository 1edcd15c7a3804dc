"""`merge-train verify` rebuilds a lock and compares the tree."""

from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from typing import Annotated, Any

import typer

from bot.cli.inputs import STDIN, read_bounded
from bot.cli.local_repo import ProgressLine, RepoOption, riders_json, run_in_repository
from bot.cli.output import FINDING, BadInput, JsonOption, print_json
from bot.cli.rehearsal_outputs import write_bundle
from bot.git.sources import SourceRepository
from bot.query import locks as query
from bot.report import local_repo as problems
from bot.report import verify as words
from bot.report.locks import render_lock_problems
from bot.report.markdown import plain
from rules.locks.labels import LocksByComponent, parse_labels
from rules.locks.lock import Lock, PinnedPull
from rules.locks.parser import MAX_LOCK_BYTES, parse_lock
from rules.locks.verification import MissingCommit, RebuiltPull, Verification

_MOST_PATCH_BYTES = 256 * 2**20


def verify(
    file: Annotated[str, typer.Argument(metavar="LOCK", help="The lock file, or - for stdin.")],
    repo: RepoOption,
    labels: Annotated[
        bool,
        typer.Option(
            "--labels",
            help="LOCK holds a container image's labels, or the output of `docker inspect`.",
        ),
    ] = False,
    component: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="With --labels: the component to read. Unset: the one that --repo fits.",
        ),
    ] = "",
    patches: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="PATH",
            help="A source patch, or a folder of them. Repeatable. The lock's folder is searched.",
        ),
    ] = None,
    bundle: Annotated[
        str, typer.Option(metavar="FILE", help="Write the rebuilt source as a git bundle.")
    ] = "",
    as_json: JsonOption = False,
) -> None:
    """Rebuild the source that a lock file records, and compare the two.

    A lock names a base, and the heads and patches that were merged into it. Each landing has one.

    Exits with 1 if the tree or the commit is wrong. A head that has moved since is only a note.
    """
    name = "stdin" if file == STDIN else file
    if bundle and file != STDIN and Path(bundle).resolve() == Path(file).resolve():
        raise BadInput(plain(words.bundle_over_lock(bundle)))
    content = _read(file, MAX_LOCK_BYTES)
    reading = parse_labels(content) if labels else parse_lock(content)
    if isinstance(reading, list):
        raise BadInput(plain(render_lock_problems(name, reading)))
    places = [*(patches or ()), *([] if file == STDIN else [Path(file).parent])]
    found = _find_patches(reading, places) if isinstance(reading, Lock) else {}

    async def work(source: SourceRepository) -> Verification:
        if isinstance(reading, Lock):
            lock = reading
        else:
            lock = await _lock_from_labels(source, name, reading, component)
        proof = await _verify(source, lock, found)
        if bundle and proof.passes and proof.commit:
            await write_bundle(source, bundle, proof.commit, proof.base)
        elif bundle:
            typer.echo(plain(words.unverified_not_written(bundle)), err=True)
        return proof

    proof = run_in_repository(repo, work)
    if as_json:
        print_json(_json(proof))
    else:
        typer.echo("\n".join(map(plain, words.render_verification(proof))))
    if not proof.passes:
        raise typer.Exit(FINDING)


def _read(path: Path | str, limit: int) -> bytes:
    try:
        return read_bounded(path, limit)
    except OSError as error:
        raise BadInput(plain(words.cannot_read(str(path), error.strerror))) from None


def _find_patches(lock: Lock, places: list[Path]) -> dict[str, bytes]:
    """Read a lock's patches. A given file is matched by digest, one in a folder by path or name."""
    given = [_read(place, _MOST_PATCH_BYTES) for place in places if not place.is_dir()]
    folders = [place.resolve() for place in places if place.is_dir()]
    wanted = {patch.path: patch.sha256 for patch in lock.source_patches}
    if lock.result.patch and lock.result.patch_sha256:
        wanted.setdefault(lock.result.patch, lock.result.patch_sha256)
    found = {}
    for path, digest in wanted.items():
        files = (_inside(folder, each) for folder in folders for each in (path, Path(path).name))
        named = [_read(file, _MOST_PATCH_BYTES) for file in files if file]
        right = [each for each in (*given, *named) if sha256(each).hexdigest() == digest]
        if right or named:
            found[path] = (right or named)[0]
    for index, patch in enumerate(lock.source_patches):
        leaves = Path(patch.path).is_absolute() or ".." in Path(patch.path).parts
        if leaves and patch.path not in found:
            raise BadInput(plain(words.patch_outside(f"source_patches[{index}].path", patch.path)))
    return found


def _inside(folder: Path, path: str) -> Path | None:
    """The plain file at that path, unless the path or a link leads out of the folder."""
    try:
        file = (folder / path).resolve()
        return file if file.is_relative_to(folder) and file.is_file() else None
    except (OSError, ValueError, RuntimeError):
        return None


async def _lock_from_labels(
    source: SourceRepository, name: str, labels: LocksByComponent, wanted: str
) -> Lock:
    if not wanted:
        locks = {key: lock for key, lock in labels.items() if isinstance(lock, Lock)}
        bases = await source.resolve([lock.base.commit for lock in locks.values()])
        fitting = [key for key, base in zip(locks, bases, strict=True) if base]
        if len(choices := fitting or list(labels.keys() - locks.keys() or labels)) > 1:
            raise BadInput(plain(words.which_component(labels, None)))
        wanted = choices[0]
    if (lock := labels.get(wanted)) is None:
        raise BadInput(plain(words.which_component(labels, wanted)))
    if isinstance(lock, list):
        raise BadInput(plain(render_lock_problems(name, lock)))
    heads = await source.resolve([pin.head for pin in lock.pull_requests])
    return replace(lock, pull_requests=tuple(map(_with_full_head, lock.pull_requests, heads)))


def _with_full_head(pin: PinnedPull, head: str | None) -> PinnedPull:
    # A branch may be named like a prefix.
    if not (head and head.startswith(pin.head)):
        raise BadInput(plain(words.missing_commits([MissingCommit(pin.head, pr=pin.number)])))
    return replace(pin, head=head)


async def _verify(source: SourceRepository, lock: Lock, patches: dict[str, bytes]) -> Verification:
    given = query.LockInputs(patches, await source.pulls(), await source.default_tip())
    async with ProgressLine(words.REBUILDING):
        proof = await query.verify_lock(source.repository, lock, given)
    if isinstance(proof, Verification):
        return proof
    if isinstance(proof, list):
        shallow = bool(source.repository.shallow_commits())
        raise BadInput(plain(words.missing_commits(proof, shallow)))
    if proof.shallow:
        raise BadInput(problems.SHALLOW)
    raise BadInput(problems.unrelated(words.part_name(proof.pr, proof.head), "the lock's base"))


def _json(proof: Verification) -> dict[str, Any]:
    return {
        "matches": proof.matches,
        "base": proof.base,
        "expected_tree": proof.expected,
        "tree": proof.tree,
        "passes": proof.passes,
        "expected_commit": proof.expected_commit,
        "commit": proof.commit,
        "commit_check": proof.commit_check,
        "steps": [_step_json(step) for step in proof.steps],
        "patches": [{"path": each.path, "outcome": each.outcome} for each in proof.patches],
        "files": proof.differing or [],
    }


def _step_json(step: RebuiltPull) -> dict[str, Any]:
    keys = ("pr", "head", "outcome", "files", "moved_to", "state", "gone", "head_of")
    return {**{key: getattr(step, key) for key in keys}, "rides_along": riders_json(step.riders)}
