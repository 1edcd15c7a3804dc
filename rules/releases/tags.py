"""Which names a release's tag may have, and when one is taken."""

import re
from collections.abc import Iterable

MAX_TAG_LENGTH = 100
_SEGMENTS = re.compile(r"(?:\w|@\w)[\w.+@-]*(?:/\w[\w.+@-]*)*", re.ASCII)
_REFUSED_BY_GIT = re.compile(r"\.\.|\.lock(?:/|$)|\.$")
_NAMES_SOMETHING_ELSE = re.compile(r"HEAD$|[0-9a-fA-F]{40}$|(?:refs|heads|tags|remotes|origin)/")


def is_valid_tag(tag: str) -> bool:
    """Stricter than git: it is safe in a URL and a shell, and nobody takes it for another ref."""
    if len(tag) > MAX_TAG_LENGTH or not _SEGMENTS.fullmatch(tag):
        return False
    return not (_REFUSED_BY_GIT.search(tag) or _NAMES_SOMETHING_ELSE.match(tag))


def find_clash(tag: str, tags: Iterable[str]) -> str | None:
    """The tag in its way: itself, or one that git would have to keep as both file and folder."""
    in_the_way = (it for it in tags if f"{it}/".startswith(f"{tag}/") or tag.startswith(f"{it}/"))
    return min(in_the_way, default=None)


def in_same_series(other: str, tag: str) -> bool:
    """Whether `other` is a plain version with the prefix of `tag`, as `v1.2` is for `v1.3-rc1`."""
    version, prefix = re.fullmatch(r"(\D*)\d[\d.]*", other), re.match(r"\D*(?=\d)", tag)
    return version is not None and prefix is not None and version[1] == prefix[0]
