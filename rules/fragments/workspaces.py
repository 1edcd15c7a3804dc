"""The packages of a JavaScript workspace, found as changesets finds them."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import Any

from rules import globs
from rules.facts import decide_each
from rules.fragments.documents import read_json
from rules.fragments.problems import FragmentCode, file_error
from rules.fragments.regexes import check_setting_size
from rules.fragments.trees import FileTree, join, leaves_root, read_entry, read_path
from rules.fragments.yaml_documents import read_yaml

MANIFEST = "package.json"
_BRACES = re.compile(r"\{([^{},]*+,[^{}]*+)\}")
MAX_PATTERNS = 1_000


@dataclass(frozen=True, slots=True)
class Package:
    """What a `package.json` says of its package."""

    name: str
    folder: str
    version: str
    private: bool


def find_packages(tree: FileTree, directory: str) -> tuple[Package, ...]:
    path = join(directory, MANIFEST)
    root = read_path(tree, path)
    if root is None:
        raise file_error(FragmentCode.NO_SETTINGS, path, expected=(path,))
    patterns = _workspace_patterns(tree, directory, json_object(path, root))
    if patterns is None:
        return (_package(path, root),)
    folders = {
        join(directory, globs.folder_of(f"{pattern}/"))
        for pattern in patterns
        if not pattern.startswith("!")
    }
    listings = decide_each(
        tree.files, sorted(folder for folder in folders if not leaves_root(folder))
    )
    manifests = {
        entry.path: entry
        for listing in listings
        for entry in listing
        if entry.path.endswith(MANIFEST) and _is_member(entry.path, directory, patterns)
    }
    return tuple(
        decide_each(
            lambda path: _package(path, read_entry(tree, manifests[path])), sorted(manifests)
        )
    )


def is_selected(patterns: Iterable[str], path: str) -> bool:
    """Whether the last pattern that matches is not one with a leading `!`."""
    selected: bool | None = None
    for written in patterns:
        excludes = written.startswith("!")
        if selected is None:
            selected = excludes
        if globs.matches(written.removeprefix("!"), path):
            selected = not excludes
    return bool(selected)


def json_object(path: str, content: bytes) -> dict[str, Any]:
    value = read_json(path, content, most_values=len(content)).value
    if not isinstance(value, dict):
        raise file_error(FragmentCode.BAD_SETTING, path)
    return value


def parse_patterns(path: str, key: str, value: Any) -> tuple[str, ...]:
    """A setting's patterns, in order, with each `{a,b}` written out."""
    if not isinstance(value, list) or not all(
        isinstance(v, str) and v.isprintable() for v in value
    ):
        raise file_error(FragmentCode.BAD_SETTING, path, key=key)
    check_setting_size(path, key, value, MAX_PATTERNS)
    written_out = (each for pattern in value for each in _alternatives(pattern.rstrip("/")))
    patterns = tuple(islice(written_out, MAX_PATTERNS + 1))
    check_setting_size(path, key, patterns, MAX_PATTERNS)
    return patterns


def _alternatives(pattern: str) -> Iterator[str]:
    if found := _BRACES.search(pattern):
        for word in found[1].split(","):
            yield from _alternatives(pattern[: found.start()] + word + pattern[found.end() :])
    else:
        yield pattern


def _is_member(manifest: str, directory: str, patterns: tuple[str, ...]) -> bool:
    folder, name = posixpath.split(manifest[len(directory) :].lstrip("/"))
    if name != MANIFEST or "node_modules" in folder.split("/"):
        return False
    if not folder:
        return any(join(pattern) == "" for pattern in patterns)
    return is_selected(patterns, folder)


def _workspace_patterns(
    tree: FileTree, directory: str, root: dict[str, Any]
) -> tuple[str, ...] | None:
    """The members' patterns, from npm, Yarn, Bolt, pnpm or Lerna. None: the root alone."""
    listed = root.get("workspaces")
    if isinstance(listed, dict):
        listed = listed.get("packages")
    elif listed is None and isinstance(root.get("bolt"), dict):
        listed = root["bolt"].get("workspaces")
    if listed is not None:
        return parse_patterns(join(directory, MANIFEST), "workspaces", listed)
    pnpm_path, lerna_path = join(directory, "pnpm-workspace.yaml"), join(directory, "lerna.json")
    pnpm, lerna = decide_each(lambda path: read_path(tree, path), (pnpm_path, lerna_path))
    if pnpm is not None and (patterns := _pnpm_patterns(pnpm_path, pnpm)) is not None:
        return patterns
    if lerna is not None:
        listed = json_object(lerna_path, lerna).get("packages", ["packages/*"])
        return parse_patterns(lerna_path, "packages", listed)
    return None


@lru_cache(maxsize=32)
def _pnpm_patterns(path: str, content: bytes) -> tuple[str, ...] | None:
    settings = read_yaml(path, content).value
    if isinstance(settings, dict) and settings.get("packages") is not None:
        return parse_patterns(path, "packages", settings["packages"])
    return None


def _package(path: str, content: bytes) -> Package:
    fields = json_object(path, content)
    name = fields.get("name")
    if not name or not isinstance(name, str):
        raise file_error(FragmentCode.MISSING_FIELD, path, key="name")
    version = str(fields.get("version") or "")
    return Package(name, posixpath.dirname(path), version, bool(fields.get("private")))
