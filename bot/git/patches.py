"""Applies a patch to a tree, with no work tree."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from bot.git.repository import Repository
from bot.git.runner import Setup, decode
from rules.keys import Sha


@dataclass(frozen=True, slots=True)
class DoesNotApply:
    complaint: str


async def apply_patch(repository: Repository, tree: Sha, patch: bytes) -> Sha | DoesNotApply:
    """The patched tree. Only a throwaway index is written, whatever paths the patch names."""
    if not patch.strip():
        return tree
    await _fetch_patched_files(repository, tree, patch)
    with TemporaryDirectory(prefix="merge-train-") as folder:
        setup = Setup(environment={"GIT_INDEX_FILE": str(Path(folder) / "index")})
        await repository.run("read-tree", tree, setup=setup)
        applied = await repository.attempt(
            "apply", "--cached", "--whitespace=nowarn", stdin=patch, setup=setup
        )
        if applied.status:
            return DoesNotApply(applied.complaint.partition("\n")[0].removeprefix("error: "))
        return (await repository.run("write-tree", "--missing-ok", setup=setup)).text


async def _fetch_patched_files(repository: Repository, tree: Sha, patch: bytes) -> None:
    # Reversed, the patch lists each file under the name that it has before a rename.
    listed = await repository.attempt("apply", "--reverse", "--numstat", "-z", stdin=patch)
    paths = [row.split("\t", 2)[-1] for row in decode(listed.data).split("\0")]
    inside = [path for path in paths if not {"", ".", ".."} & set(path.split("/"))]
    entries = await repository.entries([(tree, path) for path in inside])
    await repository.fetch_blobs(entry.object_id for entry in entries if entry)
