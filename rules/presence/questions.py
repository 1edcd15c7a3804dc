"""The questions that presence is decided from, all about one repository."""

from dataclasses import dataclass
from typing import NamedTuple

from rules.content import FileChange, TreeEntry, Unreadable
from rules.facts import Answer, Facts, Question
from rules.keys import Sha
from rules.presence.edits import Diff


@dataclass(frozen=True, slots=True)
class FilesBetween(Question[tuple[FileChange, ...]]):
    """The files that differ between two commits."""

    old: Sha | None
    new: Sha


@dataclass(frozen=True, slots=True)
class RenamesBetween(Question[dict[str, str] | Unreadable]):
    """The new path of each file that was renamed between two commits."""

    old: Sha | None
    new: Sha


class _Blobs(NamedTuple):
    old: Sha | None
    new: Sha | None


class LinesBetween(_Blobs, Question[Diff | Unreadable]):
    """The diff between two blobs. None stands for no file.

    It is asked far more often than any other, and a tuple is the quickest to make and to hash.
    """

    __slots__ = ()


@dataclass(frozen=True, slots=True)
class FileAt(Question[TreeEntry | None]):
    """A commit's file at this path, if it has one."""

    commit: Sha
    path: str


@dataclass(frozen=True, slots=True)
class ReplayResult:
    """The files in which a replay did not give the expected commit."""

    conflicts: tuple[str, ...]
    differing: tuple[str, ...]
    """The files that merged cleanly, into something other than what was expected."""


@dataclass(frozen=True, slots=True)
class Replay(Question[ReplayResult | Unreadable]):
    """Merge what happened between `old` and `new` onto a commit, and compare with `expected`."""

    old: Sha | None
    new: Sha
    onto: Sha
    expected: Sha


@dataclass(frozen=True, slots=True)
class NamesUnion(Question[bool | Unreadable]):
    """Do the commit's `.gitattributes` give any file `merge=union`?"""

    commit: Sha


@dataclass(frozen=True, slots=True)
class MergeGives(Question[bool | Unreadable]):
    """Does a `Replay` under the attributes of `onto` give the very tree of `expected`?"""

    replay: Replay


class UnreadableAnswer(Exception):
    """An answer needs an object that git lacks."""


def read_or_raise(facts: Facts, question: Question[Answer | Unreadable]) -> Answer:
    answer = facts[question]
    if isinstance(answer, Unreadable):
        raise UnreadableAnswer
    return answer
