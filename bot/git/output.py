"""Reads what git prints. Anything unexpected raises `GitError`, and is never half believed."""

import codecs
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone
from functools import lru_cache, wraps
from sys import intern
from typing import ParamSpec, TypeVar

from bot.git.errors import GitError
from bot.git.runner import decode
from rules.content import FileChange, TreeEntry
from rules.keys import Sha

Arguments = ParamSpec("Arguments")
Parsed = TypeVar("Parsed")

_PYTHON_ONLY_CODECS = ("punycode", "idna", "unicode-escape", "raw-unicode-escape")
"""Codecs that git does not know. Some take quadratic time."""
_SHA = re.compile(r"[0-9a-f]{40}")
_NO_FILE = "000000"
_RAW_RECORD = re.compile(
    r"[0-9a-f]{40}\0|:([0-7]{6}) ([0-7]{6}) ([0-9a-f]{40}) ([0-9a-f]{40}) "
    r"(?:[ADMT]\0([^\0]+)|R\d{3}\0([^\0]+)\0([^\0]+))\0"
)
_TREE_ENTRY = re.compile(rb"([0-7]{5,6}) ([^\0]+)\0(.{20})", re.DOTALL)
_COMMIT_FIELD = re.compile(rb"\n(tree|parent|author|committer|encoding) (.*)")
_EPOCH = datetime.fromtimestamp(0, UTC)


@dataclass(frozen=True, slots=True)
class GitIdentity:
    """A commit's author or committer, with the date."""

    name: str
    email: str
    when: datetime


@dataclass(frozen=True, slots=True)
class GitCommit:
    """A parsed commit object."""

    sha: Sha
    tree: Sha
    parents: tuple[Sha, ...]
    author: GitIdentity
    committer: GitIdentity
    message: str

    @property
    def subject(self) -> str:
        return self.message.strip().partition("\n")[0]


def is_sha(text: str) -> bool:
    return _SHA.fullmatch(text) is not None


def _sha(text: str) -> Sha:
    if not is_sha(text):
        raise ValueError("not an object id")
    return intern(text)


def _parser(parse: Callable[Arguments, Parsed]) -> Callable[Arguments, Parsed]:
    @wraps(parse)
    def strictly(*arguments: Arguments.args, **named: Arguments.kwargs) -> Parsed:
        try:
            return parse(*arguments, **named)
        except (ValueError, LookupError, StopIteration) as error:
            what = parse.__name__.removeprefix("parse_")
            raise GitError(f"git printed {what} in an unknown form") from error

    return strictly


def _fields(data: bytes, end: str) -> list[str]:
    *fields, rest = decode(data).split(end)
    if rest:
        raise ValueError("cut short")
    return fields


@_parser
def parse_refs(data: bytes) -> dict[str, Sha]:
    """Lines of an object id, a tab and a name."""
    pairs = (line.split("\t") for line in _fields(data, "\n"))
    return {name: _sha(sha) for sha, name in pairs}


@_parser
def parse_parents(data: bytes) -> list[tuple[Sha, tuple[Sha, ...]]]:
    """`rev-list --parents`."""
    lines = (tuple(map(_sha, line.split(" "))) for line in _fields(data, "\n"))
    return [(line[0], line[1:]) for line in lines]


@_parser
def parse_headers(data: bytes) -> list[tuple[Sha, str, int] | None]:
    """`cat-file --batch-check`: the id, type and size of each object that there is."""
    found: list[tuple[Sha, str, int] | None] = []
    for line in _fields(data, "\n"):
        if line.endswith((" missing", " ambiguous")):
            found.append(None)
        else:
            sha, kind, size = line.split(" ")
            found.append((_sha(sha), kind, int(size)))
    return found


@_parser
def parse_contents(data: bytes, names: Sequence[bytes]) -> list[tuple[str, bytes] | None]:
    """`cat-file --batch`: the type and content of each named object that there is."""
    found: list[tuple[str, bytes] | None] = []
    at = 0
    for name in names:
        if data.startswith(missing := name + b" missing\n", at):
            found.append(None)
            at += len(missing)
            continue
        start = data.index(b"\n", at) + 1
        if data.endswith(b" submodule\n", at, start):  # Older git says that it is missing.
            found.append(None)
            at = start
            continue
        _, kind, size = data[at:start].split()
        at = start + int(size) + 1
        if at <= start or data[at - 1] != ord("\n"):
            raise ValueError("wrong size")
        found.append((kind.decode(), data[start : at - 1]))
    return found


@_parser
def parse_tree(data: bytes) -> dict[bytes, tuple[bytes, bytes]]:
    """A tree object: each name's mode and binary id."""
    entries = {}
    at = 0
    while at < len(data):
        if not (entry := _TREE_ENTRY.match(data, at)):
            raise ValueError("not an entry")
        entries[entry[2]] = entry[1], entry[3]
        at = entry.end()
    return entries


@_parser
def parse_listing(data: bytes) -> list[TreeEntry]:
    """`ls-tree -z`."""
    entries = []
    for field in _fields(data, "\0"):
        about, path = field.split("\t", 1)
        mode, _, sha = about.split(" ")
        entries.append(TreeEntry(path, mode, _sha(sha)))
    return entries


@_parser
def parse_commit(sha: Sha, data: bytes) -> GitCommit:
    """A commit object, in whichever encoding it names."""
    head, _, message = data.partition(b"\n\n")
    fields: dict[bytes, list[bytes]] = {}
    for key, value in _COMMIT_FIELD.findall(b"\n" + head):
        fields.setdefault(key, []).append(value)

    def text(value: bytes) -> str:
        if b"encoding" not in fields:
            return decode(value)
        try:
            codec = codecs.lookup(fields[b"encoding"][0].decode()).name
            return decode(value) if codec in _PYTHON_ONLY_CODECS else value.decode(codec)
        except (LookupError, ValueError):
            return decode(value)

    return GitCommit(
        sha,
        _sha(decode(fields[b"tree"][0])),
        tuple(_sha(decode(each)) for each in fields.get(b"parent", ())),
        _identity(text(fields.get(b"author", [b""])[0])),
        _identity(text(fields.get(b"committer", [b""])[0])),
        text(message),
    )


def _identity(line: str) -> GitIdentity:
    name, _, rest = line.partition("<")
    email, _, date = rest.rpartition(">")
    try:
        seconds, zone = date.split()
        when = (_EPOCH + timedelta(0, int(seconds))).astimezone(_time_zone(zone))
    except (ValueError, OverflowError):
        when = _EPOCH  # Old histories hold dates that git itself shows as 1970.
    return GitIdentity(name.strip(), email, when)


@lru_cache(maxsize=256)
def _time_zone(written: str) -> timezone:
    return timezone(timedelta(hours=int(written[:-2]), minutes=int(written[0] + written[-2:])))


def _raw_records(data: bytes) -> Iterator[re.Match[str]]:
    """A commit's id opens each comparison; then come its files."""
    text, at = decode(data), 0
    while at < len(text):
        if not (record := _RAW_RECORD.match(text, at)):
            raise ValueError("not a record")
        yield record
        at = record.end()


@_parser
def parse_changes(data: bytes) -> list[tuple[FileChange, ...]]:
    """`diff-tree --stdin --always --raw -z --no-renames`."""
    found: list[list[FileChange]] = []
    for record in _raw_records(data):
        old_mode, new_mode, old, new, path, _, _ = record.groups()
        if not old_mode:
            found.append([])
            continue
        if not path:
            raise ValueError("a rename")
        was, stays = old_mode != _NO_FILE, new_mode != _NO_FILE
        found[-1].append(
            FileChange(
                intern(path),
                intern(old) if was else None,
                intern(new) if stays else None,
                intern(old_mode) if was else None,
                intern(new_mode) if stays else None,
            )
        )
    return [tuple(each) for each in found]


@_parser
def parse_renames(data: bytes) -> list[dict[str, str]]:
    """`diff-tree --stdin --always --raw -z -M --diff-filter=R`: each old path's new one."""
    found: list[dict[str, str]] = []
    for record in _raw_records(data):
        if not record[1]:
            found.append({})
        elif record[5]:
            raise ValueError("no rename")
        else:
            found[-1][record[6]] = record[7]
    return found


@_parser
def parse_merges(data: bytes) -> list[tuple[bool, Sha, tuple[str, ...]]]:
    """`merge-tree --stdin --name-only --no-messages`: clean or not, the tree, and the conflicts."""
    found = []
    for record in _fields(data, "\0\0"):
        status, sha, *files = record.split("\0")
        found.append(({"1": True, "0": False}[status], _sha(sha), tuple(files)))
    return found
