"""Reads and adds a commit message's trailers, by the rules of `git interpret-trailers`."""

import re
from collections.abc import Iterable, Sequence

_TRAILER = re.compile(r"[A-Za-z0-9-]+[ \t]*:")
_GITS_OWN = ("Signed-off-by: ", "(cherry picked from commit ")
_CREDIT = re.compile(r"(co-authored-by|signed-off-by)[ \t]*:[ \t]*(\S.*)", re.I)
_ADDRESS = re.compile(r"<([^<>]+)>")


def with_trailers(message: str, trailers: Iterable[str]) -> str:
    """Git reads one paragraph as trailers, so they join one that is there. None is repeated."""
    lines = message.split("\n")
    start, end = _trailer_block(lines)
    known = set(map(_identity, lines[start:end]))
    new = [it for it in unique_trailers(trailers) if _identity(it) not in known]
    return "\n".join([*lines[:end], *new, *lines[end:]] if start < end else [*lines, "", *new])


def unique_trailers(trailers: Iterable[str]) -> list[str]:
    first: dict[object, str] = {}
    for trailer in trailers:
        first.setdefault(_identity(trailer), trailer)
    return list(first.values())


def split_credits(message: str) -> tuple[str, list[str]]:
    """The message without its `Co-authored-by:` and `Signed-off-by:` lines, and those."""
    subject, *lines = message.strip().split("\n")
    rest = "\n".join([subject, *(it for it in lines if not _CREDIT.match(it))])
    return rest.strip(), [it.strip() for it in lines if _CREDIT.match(it)]


def _identity(trailer: str) -> object:
    """One address is one person, however their name is spelt."""
    if not (credit := _CREDIT.match(trailer.lower())):
        return trailer
    address = _ADDRESS.search(credit[2])
    return credit[1], address[1] if address else credit[2].strip()


def _trailer_block(lines: Sequence[str]) -> tuple[int, int]:
    """Its first line, and the one after its last. They are equal if there is none."""
    end = start = _end_of_text(lines)
    while start and lines[start - 1].strip():
        start -= 1
    return (start, end) if start and _are_trailers(lines[start:end]) else (end, end)


def _end_of_text(lines: Sequence[str]) -> int:
    """Git looks past comments at the end, and past the list of conflicts that it once wrote."""
    end, in_conflicts = 0, False
    for at, line in enumerate(lines):
        listed = line == "Conflicts:" or (in_conflicts and line.startswith("\t"))
        if listed:
            in_conflicts = True
        elif line.strip() and not line.startswith("#"):
            end, in_conflicts = at + 1, False
    return end


def _are_trailers(paragraph: Sequence[str]) -> bool:
    """All of its lines must be, or a quarter if git itself wrote one."""
    trailers = others = 0
    continues = False
    for line in paragraph:
        if line.startswith(_GITS_OWN) or _TRAILER.match(line):
            trailers, continues = trailers + 1, True
        elif line.startswith("#"):
            continues = False
        elif not (continues and line[0].isspace()):
            others, continues = others + 1, False
    by_git = any(line.startswith(_GITS_OWN) for line in paragraph)
    return trailers > 0 and others <= (3 * trailers if by_git else 0)
