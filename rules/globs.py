"""Path patterns: `*`, `?` and `[a-z]` stay within one name, and `**` stands for any folders."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

MAX_GLOB_LENGTH = 256
"""The limit for patterns that people write. Compiling one can cost the square of its length."""

_WILDCARD = re.compile(r"[*?\[]")


def matches(glob: str, path: str) -> bool:
    """Whether the pattern covers the whole path. One that ends in `/` covers all below it."""
    names = path.split("/")
    parts = (f"{glob}**" if glob.endswith("/") else glob).removeprefix("./").strip("/").split("/")
    consumed = {0}  # How many names the parts so far can account for.
    for part in parts:
        if part == "**":
            consumed = set(range(min(consumed), len(names) + 1))
        else:
            consumed = {n + 1 for n in consumed if n < len(names) and fnmatchcase(names[n], part)}
        if not consumed:
            return False
    return len(names) in consumed


def matches_any(globs: Iterable[str], path: str) -> bool:
    return any(matches(glob, path) for glob in globs)


def matches_name(patterns: Iterable[str], name: str) -> bool:
    """For labels, logins and titles: only `*` and `?` are wildcards, and case is ignored."""
    return any(fnmatchcase(name.lower(), it.lower().replace("[", "[[]")) for it in patterns)


def has_wildcard(glob: str) -> bool:
    return _WILDCARD.search(glob) is not None


def escape(path: str) -> str:
    """A pattern for this path alone."""
    return _WILDCARD.sub(r"[\g<0>]", path)


def folder_of(glob: str) -> str:
    """The deepest folder that holds every match; empty for the root."""
    return _WILDCARD.split(glob.removeprefix("./"), maxsplit=1)[0].rpartition("/")[0].strip("/")
