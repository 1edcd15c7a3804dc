"""Generates a repository in which the fate of every pull request is known by construction.

A file is a row of slots with fixed lines between them, and a change gives some slots new lines.
So a change can be applied to any later state, or undone there, with no merge and no diff: the
truth owes nothing to the code that is measured.
"""

import subprocess
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from random import Random

Slot = tuple[int, int]
"""A file's number, and a place in it."""
Lines = tuple[str, ...]
Change = Mapping[Slot, Lines]

LANDINGS = ("pick", "rebase", "squash", "merge", "batch")
"""`pick` spreads the commits out, and `batch` lands them inside a commit that does more."""
MISSES = ("open", "part", "look-alike")
KEPT = ("nothing", "edit", "neighbour", "rename", "revert, apply", "revert, apply, edit")
UNDONE = ("revert", "undo by hand", "revert, edit", "revert, look-alike", "revert the last commit")

_FUNCTIONS = 12
_PLACES = 4
"""In each function: a change's slot and its neighbour, then the same again for look-alikes."""
_COMMON = ("    return None", "    try:", "        pass", "", "    )", "    count += 1")


@dataclass
class State:
    """A branch's content."""

    slots: dict[Slot, Lines] = field(default_factory=dict)
    paths: dict[int, str] = field(default_factory=dict)
    mark: int = 0

    def copy(self) -> "State":
        return State(dict(self.slots), dict(self.paths), self.mark)

    def path(self, file: int) -> str:
        return self.paths.get(file, f"package{file % 40}/module{file}.py")

    def lines(self, slot: Slot) -> Lines:
        """At first, some places hold lines and some are gaps. A look-alike starts the same."""
        file, place = slot
        function = place // _PLACES
        if function >= _FUNCTIONS:
            return self.slots.get(slot, ())
        first = (f"    value = load({file}, {function}, {place % 2})", "    check(value)")
        return self.slots.get(slot, first[: (file + function + place % 2) % 3])

    def text(self, file: int) -> str:
        """A file with a negative number is one that a change adds."""
        if file < 0:
            return "".join(f"{line}\n" for line in self.slots.get((file, _NEW), ()))
        lines = []
        for place in range(0, _FUNCTIONS * _PLACES, 2):
            lines += [f"def function_{file}_{place}():", "    start()", "    lock()", "    read()"]
            lines += [*self.lines((file, place)), *self.lines((file, place + 1))]
            lines += ["    write()", "    unlock()", "    stop()", "", ""]
        return "".join(f"{line}\n" for line in lines)


_NEW = _FUNCTIONS * _PLACES


@dataclass(frozen=True)
class Fate:
    landing: str
    then: str = "nothing"

    @property
    def present(self) -> bool:
        return self.landing in LANDINGS and self.then in KEPT


class Generator:
    """Plays the stories of all pull requests at once on `main`, among unrelated commits."""

    def __init__(self, seed: int, pulls: int, commits: int, files: int) -> None:
        self._random = Random(seed)
        self._pulls, self._commits, self._files = pulls, commits, files
        self._main = State()
        self._marks = self._words = 0
        self._stream: list[str] = []
        functions = [(file, n * _PLACES) for file in range(files) for n in range(_FUNCTIONS)]
        self._random.shuffle(functions)
        self._free, self._busy = functions[: pulls * 4], functions[pulls * 4 :]
        self.fates: dict[int, Fate] = {}

    def build(self, path: Path) -> None:
        self._write("heads/main", self._main, "Start", range(self._files))
        starts = sorted(self._random.randrange(self._commits) for _ in range(self._pulls))
        waiting = deque(enumerate(starts, 1))
        stories: list[Iterator[None]] = []
        made = 0
        while made < self._commits or stories or waiting:
            while waiting and waiting[0][1] <= made:
                stories.append(self._story(waiting.popleft()[0]))
            story = self._random.choice(stories) if stories else None
            if not story or self._random.random() > len(stories) / 20:
                self._land(self._noise(), "Other work")
            elif next(story, True):
                stories.remove(story)
                continue
            made += 1
        subprocess.run(["git", "init", "-q", "--bare", "-b", "main", path], check=True)
        stream = "".join(self._stream).encode()
        subprocess.run(["git", "-C", path, "fast-import", "--quiet"], input=stream, check=True)

    def _story(self, number: int) -> Iterator[None]:
        """Opens a pull request, and yields after each commit that it puts on `main`."""
        landing = self._random.choice(LANDINGS * 2 + MISSES)
        then = self._random.choice(KEPT * 2 + UNDONE) if landing in LANDINGS else "nothing"
        commits = self._draft(number, several=landing == "part" or then.endswith("last commit"))
        if then.endswith("last commit") and landing in ("squash", "batch"):
            landing = "pick"
        self.fates[number] = Fate(landing, then)
        branch = self._main.copy()
        net = {slot: lines for commit in commits for slot, lines in commit.items()}
        before = {slot: branch.lines(slot) for slot in net}
        last_before = before
        for commit in commits:
            last_before = {slot: branch.lines(slot) for slot in commit}
            branch.slots |= commit
            self._write(f"pull/{number}/head", branch, "Work", {file for file, _ in commit})
        if self._random.random() < 0.3:
            self._land(self._neighbours(net), "Work on the next lines")
            yield
        if self._random.random() < 0.1:
            self._rename(net)
            yield
        yield from self._arrive(landing, commits, net, branch.mark)
        for event in then.split(", "):
            undo = last_before if event.endswith("last commit") else before
            if event != "nothing":
                self._happen(event, net, undo)
                yield

    def _arrive(
        self, how: str, commits: Sequence[Change], net: Change, head: int
    ) -> Iterator[None]:
        if how in ("pick", "rebase", "part"):
            for commit in commits[:-1] if how == "part" else commits:
                self._land(commit, "Work")
                if how != "rebase":
                    yield
        elif how == "look-alike":
            self._land(self._look_alike(net), "Work")
            yield
        elif how != "open":
            extra = self._noise() if how == "batch" else {}
            self._land({**net, **extra}, "Land", head if how == "merge" else 0)
            yield

    def _happen(self, event: str, net: Change, before: Change) -> None:
        if event == "rename":
            self._rename(net)
            return
        # A file that was reverted away is not there to edit.
        slots = [slot for slot in net if slot[0] >= 0 or self._main.lines(slot)]
        changes = {
            "edit": {slot: self._rewrite(self._main.lines(slot)) for slot in slots},
            "neighbour": self._neighbours(net),
            "apply": net,
            "look-alike": self._look_alike(net),
            "undo by hand": {**before, **self._noise()},
        }
        self._land(changes.get(event, before), "More work")

    def _draft(self, number: int, several: bool) -> list[Change]:
        """One to three commits. A later one may fix an earlier one's lines."""
        slots = [self._free.pop() for _ in range(self._random.randint(1, 4))]
        first = {slot: self._edit(self._main.lines(slot)) for slot in slots}
        if self._random.random() < 0.25:
            first[-number, _NEW] = tuple(self._line() for _ in range(self._random.randint(3, 30)))
        commits: list[dict[Slot, Lines]] = [{} for _ in range(self._random.randint(1, 3))]
        for slot, lines in first.items():
            self._random.choice(commits)[slot] = lines
        commits = list(filter(None, commits))
        if (several and len(commits) == 1) or self._random.random() < 0.2:
            commits.append({slots[0]: self._rewrite(first[slots[0]])})
        return list(commits)

    def _line(self) -> str:
        self._words += 1
        return f"    result_{self._words} = compute({self._random.randrange(1000)})"

    def _edit(self, old: Lines) -> Lines:
        """Replaces, adds to or removes the lines, with commonplace ones mixed in."""
        new = [self._line() for _ in range(self._random.randint(1, 4))]
        new += self._random.sample(_COMMON, self._random.randint(0, 2))
        self._random.shuffle(new)
        return self._random.choice([tuple(new), tuple(new), (*old, *new), () if old else (*new,)])

    def _rewrite(self, lines: Lines) -> Lines:
        """Some or all of the lines become new ones."""
        kept = self._random.randrange(len(lines) or 1)
        return (*lines[:kept], *(self._line() for _ in lines[kept:] or [""]))

    def _noise(self) -> Change:
        slots = self._random.sample(self._busy, self._random.randint(1, 3))
        return {slot: (self._line(), self._random.choice(_COMMON)) for slot in slots}

    def _neighbours(self, change: Change) -> Change:
        return {(file, place + 1): (self._line(),) for file, place in change if file >= 0}

    def _look_alike(self, change: Change) -> Change:
        """The same lines in the same context, in the next function."""
        return {(file, at + 2): lines for (file, at), lines in change.items() if file >= 0}

    def _rename(self, change: Change) -> None:
        file = self._random.choice([file for file, _ in change if self._main.text(file)])
        old = self._main.path(file)
        self._main.paths[file] = f"moved{self._marks}/module{file}.py"
        self._write("heads/main", self._main, "Move a file", [file], extra=f"D {old}\n")

    def _land(self, change: Change, message: str, merged: int = 0) -> None:
        self._main.slots |= change
        self._write("heads/main", self._main, message, {file for file, _ in change}, merged)

    def _write(
        self,
        ref: str,
        state: State,
        message: str,
        files: Sequence[int] | set[int],
        merged: int = 0,
        extra: str = "",
    ) -> None:
        self._marks += 1
        who = f"contributor <contributor@example.com> {1_600_000_000 + self._marks * 60} +0000"
        self._stream += [
            f"commit refs/{ref}\nmark :{self._marks}\ncommitter {who}\n",
            f"data {len(message)}\n{message}\n",
            f"from :{state.mark}\n" if state.mark else "",
            f"merge :{merged}\n" if merged else "",
            extra,
        ]
        for file in sorted(files):
            text, path = state.text(file), state.path(file)
            self._stream.append(
                f"M 644 inline {path}\ndata {len(text)}\n{text}\n" if text else f"D {path}\n"
            )
        state.mark = self._marks
