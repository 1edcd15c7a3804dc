"""Whether `notes` lists the same fragments as towncrier or Changesets, on a real repository.

Run `python -m benchmarks.notes_public FORMAT CLONE CHANGELOG [RELEASES]`, after `scripts/test` has
installed both tools. CHANGELOG is a pattern such as `NEWS.rst` or `*CHANGELOG.md`.

A release is a commit that changes such a file and deletes a fragment. The tool's draft is taken at
its parent. `notes` is asked from the release before, both to that parent, where the fragments
still are, and to the release, which has consumed them. It exits with 1 if they differ, unless the
tool's draft only repeats a fragment that the release before had left behind.
"""

import asyncio
import io
import subprocess
import sys
import tarfile
from collections import Counter
from fnmatch import fnmatch
from pathlib import Path
from tempfile import TemporaryDirectory

from bot.git.runner import Git
from bot.git.sources import open_source
from bot.query.notes import read_notes
from rules.config.settings import FragmentFormat, FragmentSettings
from rules.fragments.verdicts import Component

_RELEASES = 30
# Each prints the files of the tool's draft, by the function that its command calls.
_TOWNCRIER = """
import os
from towncrier._builder import find_fragments
from towncrier._settings import load_config_from_options
base, config = load_config_from_options(".", None)
for path, _ in find_fragments(base, config, strict=False)[1]:
    print(os.path.relpath(path))
"""
_CHANGESETS = """
require(process.argv[1]).default(process.cwd()).then((plan) =>
  plan.changesets.forEach((each) => console.log(`.changeset/${each.id}.md`)));
"""
_PLANNER = Path(__file__).parents[1] / ".cache/changesets/node_modules/@changesets/get-release-plan"
_TOOLS = {
    FragmentFormat.TOWNCRIER: [sys.executable, "-c", _TOWNCRIER],
    FragmentFormat.CHANGESETS: ["node", "-e", _CHANGESETS, str(_PLANNER)],
}
_FOLDERS = {
    FragmentFormat.TOWNCRIER: ("news/*", "*newsfragments/*", "changelog.d/*", "changelog/*"),
    FragmentFormat.CHANGESETS: (".changeset/*",),
}
_SETTINGS = ("pyproject.toml", "towncrier.toml", "*package.json", "pnpm-workspace.yaml")


def _git(clone: str, *arguments: str) -> bytes:
    return subprocess.run(["git", "-C", clone, *arguments], check=True, capture_output=True).stdout


def _lines(clone: str, *arguments: str) -> list[str]:
    return _git(clone, "-c", "core.quotePath=false", *arguments).decode().splitlines()


def _releases(clone: str, format_: FragmentFormat, changelog: str) -> list[str]:
    """Newest first."""
    log = ("log", "--format=%H", "--no-merges", "--no-renames", "--no-patch", "--topo-order")
    deleting = set(_lines(clone, *log, "--diff-filter=D", "--", *_FOLDERS[format_]))
    return [sha for sha in _lines(clone, *log, "--", changelog) if sha in deleting]


def _draft(clone: str, format_: FragmentFormat, commit: str) -> set[str] | None:
    """None if the tool fails, as today's version may on old settings."""
    files, wanted = _lines(clone, "ls-tree", "-r", "--name-only", commit), _FOLDERS[format_]
    paths = [path for path in files if any(fnmatch(path, it) for it in (*wanted, *_SETTINGS))]
    paths += [path for path in files if "template" in Path(path).name]
    with TemporaryDirectory() as folder:
        archive = _git(clone, "--literal-pathspecs", "archive", commit, "--", *paths)
        with tarfile.open(fileobj=io.BytesIO(archive)) as opened:
            opened.extractall(folder, [it for it in opened if it.isfile() or it.isdir()])
        ran = subprocess.run(_TOOLS[format_], cwd=folder, capture_output=True, text=True)
    if ran.returncode:
        reasons = [line for line in ran.stderr.splitlines() if "Error" in line]
        print(f"{commit[:8]}: the tool fails: {''.join(reasons[-1:])[:120]}")
    return None if ran.returncode else set(ran.stdout.splitlines())


async def _notes(clone: str, format_: FragmentFormat, since: str, until: str) -> set[str]:
    component = Component(0, "", FragmentSettings(format_))
    async with open_source(Git(), clone) as source:
        notes = await read_notes(source.repository, component, since, until)
    return {note.fragment.path for note in notes}


def main(format_: FragmentFormat, clone: str, changelog: str, most: int = _RELEASES) -> int:
    releases = _releases(clone, format_, changelog)
    counts: Counter[str] = Counter()
    for release in releases[:most]:
        parent, *history = _lines(clone, "rev-list", "--topo-order", f"{release}^")
        since = next(filter(set(releases).__contains__, [parent, *history]), None)
        if since is None or (theirs := _draft(clone, format_, parent)) is None:
            counts["releases not compared"] += 1
            continue
        old = theirs.intersection(_lines(clone, "ls-tree", "-r", "--name-only", since))
        counts.update({"releases": 1, "entries": len(theirs)})
        for name, until in (("before", parent), ("after", release)):
            ours = asyncio.run(_notes(clone, format_, since, until))
            differing = {
                "left by the last release": (theirs - ours) & old,
                "missing": theirs - ours - old,
                "extra": ours - theirs,
            }
            counts[f"{name}: same releases"] += ours == theirs
            counts[f"{name}: agree"] += len(ours & theirs)
            for kind, paths in differing.items():
                counts[f"{name}: {kind}"] += len(paths)
                if paths:
                    print(f"{since[:8]}..{until[:8]} {kind}: {' '.join(sorted(paths)[:5])}")
    print("\n".join(f"{count:6} {name}" for name, count in counts.items()))
    wrong = sum(count for name, count in counts.items() if name.endswith(("missing", "extra")))
    return int(bool(wrong) or not counts["entries"])


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    sys.exit(main(FragmentFormat(sys.argv[1]), sys.argv[2], sys.argv[3], *map(int, sys.argv[4:5])))
