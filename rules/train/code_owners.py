"""Reads who owns which files from a CODEOWNERS file."""

import re
from collections.abc import Iterable

from rules.globs import matches
from rules.parse_cache import CachedParser

PATHS = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS")
"""The first that exists counts."""
MAX_BYTES = 3 * 2**20

_WORD = re.compile(r"(?:\\.|[^\s\\])+")


def owners_of(content: bytes, paths: Iterable[str]) -> list[tuple[str, ...]]:
    """Each distinct list of owners among these files. The last line that matches decides."""
    return sorted(_owners(content, "\0".join(paths)))


@CachedParser  # The gate asks again at each event.
def _owners(content: bytes, paths: str) -> frozenset[tuple[str, ...]]:
    lines = []
    for line in content.decode("utf-8-sig", errors="replace").splitlines():
        words = _WORD.findall(re.sub(r"(^|\s)#.*", "", line))
        if words:
            lines.append((_globs(re.sub(r"\\(.)", r"\1", words[0])), tuple(words[1:])))
    found = {
        next((who for globs, who in reversed(lines) if any(matches(it, path) for it in globs)), ())
        for path in filter(None, paths.split("\0"))
    }
    return frozenset(found - {()})


def _globs(pattern: str) -> tuple[str, ...]:
    glob = pattern.replace("[", "[[]").strip("/")
    if "/" not in pattern.rstrip("/"):
        glob = f"**/{glob}"
    if pattern.endswith("/"):
        return (f"{glob}/*/**",)
    # Unlike in .gitignore, `docs/*` does not reach into the folders of `docs`.
    return (glob,) if pattern.endswith("/*") else (glob, f"{glob}/**")
