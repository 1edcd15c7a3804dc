"""How `merge-train audit` grows with the number of commits.

Run `python -m benchmarks.audit`. It exits with 1 if 4,000 commits take a minute, or if ten times
the commits take more than 12 times the time or the memory.
"""

import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from benchmarks.commands import MERGE_TRAIN, Cost, timed

SIZES = (400, 4_000)
LONGEST = 60.0
STEEPEST = 12.0
_FILES = 500
_LINES = 200


class History:
    """Beta takes squashes, merges, bare commits and reverts. Canonical picks one in five."""

    def __init__(self) -> None:
        self._random = Random(5)
        self._marks = 0
        paths = [f"package{n % 20}/module{n}.py" for n in range(_FILES)]
        start = {path: [f"{path} line {n}" for n in range(_LINES)] for path in paths}
        self._lines = {name: dict(start) for name in ("main", "beta")}
        self._tips: dict[str, int] = {}

    def stream(self, commits: int) -> Iterator[str]:
        """For `git fast-import`."""
        yield self._commit("main", "Start", self._lines["main"])
        self._tips["beta"] = self._tips["main"]
        paths = list(self._lines["beta"])
        undo: dict[tuple[str, int], str] = {}
        for number in range(1, commits + 1):
            places = [(p, self._random.randrange(_LINES)) for p in self._random.sample(paths, 3)]
            edits = undo if number % 50 == 0 else dict.fromkeys(places, f"change {number}")
            undo = {(path, line): self._lines["beta"][path][line] for path, line in edits}
            files = self._edit("beta", edits)
            if number % 4 == 0:
                pull = f"pull/{number}/head"
                self._tips[pull] = self._tips["beta"]
                yield self._commit(pull, f"Change {number}", files)
                yield self._commit("beta", f"Merge pull request #{number}", files, self._tips[pull])
            else:
                yield self._commit(
                    "beta", f"Change {number}" + f" (#{number})" * (number % 2), files
                )
            if number % 5 == 1:
                yield self._commit("main", f"Change {number}", self._edit("main", edits))

    def _edit(self, branch: str, edits: dict[tuple[str, int], str]) -> dict[str, list[str]]:
        files = self._lines[branch]
        for (path, line), text in edits.items():
            files[path] = [*files[path][:line], text, *files[path][line + 1 :]]
        return {path: files[path] for path, _ in edits}

    def _commit(self, name: str, subject: str, files: dict[str, list[str]], merges: int = 0) -> str:
        self._marks += 1
        lines = [
            f"commit refs/{name if '/' in name else f'heads/{name}'}",
            f"mark :{self._marks}",
            f"committer contributor <> {1_700_000_000 + self._marks} +0000",
            f"data {len(subject)}\n{subject}",
            *([f"from :{self._tips[name]}"] if name in self._tips else []),
            *([f"merge :{merges}"] if merges else []),
        ]
        for path, content in files.items():
            text = "\n".join(content) + "\n"
            lines.append(f"M 644 inline {path}\ndata {len(text)}\n{text}")
        self._tips[name] = self._marks
        return "\n".join(lines) + "\n"


def build(folder: Path, commits: int) -> None:
    subprocess.run(["git", "init", "-q", "--bare", "-b", "main", folder], check=True)
    command = ["git", "-C", str(folder), "fast-import", "--quiet"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, text=True) as importer:
        assert importer.stdin
        importer.stdin.writelines(History().stream(commits))
    subprocess.run(["git", "-C", folder, "repack", "-adfq"], check=True)


def measure(folder: Path, commits: int) -> Cost:
    command = [*MERGE_TRAIN, "audit", "--repo", folder, "--json", "--from", "beta", "--to", "main"]
    cost, printed = timed(command)
    report = json.loads(printed)
    if len(report["changes"]) != commits or report["untraced"]:
        raise SystemExit(f"The audit of {commits} commits is wrong.")
    return cost


def main() -> None:
    costs = []
    for commits in SIZES:
        with TemporaryDirectory() as folder:
            build(Path(folder), commits)
            costs.append(cost := measure(Path(folder), commits))
        print(
            f"{commits:>5,} commits: {cost.seconds:.1f} s, {cost.cpu_seconds:.1f} s of CPU, "
            f"{cost.megabytes:.0f} MB"
        )
    small, large = costs
    time, memory = large.cpu_seconds / small.cpu_seconds, large.megabytes / small.megabytes
    print(f"Ten times the commits: {time:.1f} times the CPU time, {memory:.1f} times the memory")
    sys.exit(large.seconds >= LONGEST or max(time, memory) > STEEPEST)


if __name__ == "__main__":
    main()
