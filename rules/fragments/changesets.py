"""The `changesets` format: Markdown whose front matter bumps the workspace's packages."""

import posixpath
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

from propcache import cached_property  # Unlike that of Python 3.11, it locks no other thread out.

from rules import globs
from rules.fragments import workspaces
from rules.fragments.changesets_version import major_version
from rules.fragments.documents import DataFile, decode, syntax_error, to_json
from rules.fragments.formats import DraftSource, Format, Fragment, FragmentDraft, unused_name
from rules.fragments.problems import FragmentCode, ValueType, file_error, file_problem, wrong_value
from rules.fragments.trees import FileTree, is_within, join, read_path
from rules.fragments.workspaces import Package, is_selected, parse_patterns
from rules.fragments.yaml_documents import parse_yaml
from rules.problems import Problem, closest_match

FOLDER = ".changeset"
BUMPS = ("major", "minor", "patch", "none")

_FENCE = "---"
_SPACE = (
    "\t\n\v\f\r \xa0\u1680\u2028\u2029\u202f\u205f\u3000\ufeff"
    "\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
)
"""What JavaScript counts as white space."""
_MAX_SUGGESTIONS = 10
_PRE = "pre/"
_FOR_AGENTS = ("AGENTS.md", "CLAUDE.md", "GEMINI.md")
_MERGE_KEY = re.compile(r"(?m)^[ \t]*+<<[ \t]*+:")


@dataclass(frozen=True)
class ChangesetsFormat(Format):
    """A workspace's packages and its changesets config."""

    folder: str
    packages: frozenset[Package]
    skipped: frozenset[str]
    """The packages that are never released."""
    changed_file_patterns: tuple[str, ...]
    first_version_folders: frozenset[str]
    """Changesets in the layout of the tool's first version, which it still applies."""
    is_version_3: bool
    in_pre_mode: bool
    """The tool then passes over what pre-releases have moved to `pre/`."""

    is_consumed = True

    @property
    def folders(self) -> tuple[str, ...]:
        return (self.folder,)

    @property
    def globs(self) -> tuple[str, ...]:
        places = ("", _PRE) if self.is_version_3 else ("",)
        return tuple(f"{globs.escape(self.folder)}/{place}*.md" for place in places)

    @cached_property
    def _names(self) -> frozenset[str]:
        return frozenset(package.name for package in self.packages)

    @cached_property
    def _by_folder(self) -> dict[str, Package]:
        return {package.folder: package for package in self.packages}

    def _entry_of(self, path: str) -> tuple[str, bool]:
        """The name that the tool lists for this path, and whether that is a folder."""
        inner = path.removeprefix(f"{self.folder}/")
        name, below, _ = (inner.removeprefix(_PRE) if self.is_version_3 else inner).partition("/")
        return name, bool(below)

    def covers(self, path: str) -> bool:
        if not is_within(self.folder, path):
            return False
        name, below = self._entry_of(path)
        if below and not self.is_version_3:
            return name not in self.first_version_folders
        if self.is_version_3 and name in _FOR_AGENTS:
            return False
        return name.endswith(".md") and not name.startswith(".") and name.lower() != "readme.md"

    def misplaced(self, path: str) -> Problem | None:
        name, below = self._entry_of(path)
        return file_problem(FragmentCode.SUBFOLDER, path, found=name) if below else None

    def named_id(self, path: str) -> str:
        return path.removeprefix(f"{self.folder}/").removesuffix(".md")

    def read(self, path: str, content: bytes) -> Fragment:
        front_matter, summary = _split(path, content)
        bumps = front_matter.value or {}
        if not isinstance(bumps, dict) or front_matter.value == []:
            details = "", to_json(front_matter.value), (ValueType.OBJECT,), '"package-name": patch'
            raise file_error(FragmentCode.WRONG_TYPE, path, front_matter.line(), *details)
        if self.is_version_3:
            bumps = _without_metadata(front_matter, content.decode(errors="replace"), summary)
        faults = tuple(self._bump_faults(front_matter, bumps))
        kind = next((bump for bump in BUMPS[:-1] if bump in bumps.values()), "")
        name = self.named_id(path)
        counts, about = not (self.in_pre_mode and name.startswith(_PRE)), tuple(map(str, bumps))
        return Fragment(path, name, summary, suffices=counts, faults=faults, kind=kind, about=about)

    def _bump_faults(self, front_matter: DataFile, bumps: dict[str, Any]) -> Iterator[Problem]:
        path, line = front_matter.path, front_matter.line
        for count, (name, bump) in enumerate(bumps.items()):
            problem = partial(file_problem, path=path, line=line(name))
            if name not in self._names:
                meant = closest_match(name, self._names) if count < _MAX_SUGGESTIONS else ""
                yield problem(FragmentCode.UNKNOWN_PACKAGE, found=name, suggestion=meant)
            if bump not in BUMPS:
                found = bump if isinstance(bump, str) else to_json(bump)
                yield wrong_value(path, line(name), name, found, BUMPS)
        skipped = [name for name in bumps if name in self.skipped]
        if skipped and any(name in self._names and name not in self.skipped for name in bumps):
            yield file_problem(
                FragmentCode.MIXED_PACKAGES, path, line(skipped[0]), found=skipped[0]
            )

    def _released_with(self, path: str) -> Package | None:
        """The package that a change to this file would change, if it is ever released."""
        folder = path
        while folder:
            folder = posixpath.dirname(folder)
            if package := self._by_folder.get(folder):
                counts = is_selected(self.changed_file_patterns, path[len(folder) :].lstrip("/"))
                return package if counts and package.name not in self.skipped else None
        return None

    def concerns(self, path: str) -> bool:
        return self._released_with(path) is not None

    def is_release(self, before: Self, paths: Collection[str], deletes: bool) -> bool:
        # A pre-release moves its changesets to pre/, or before version 3 lists them in pre.json.
        consumes = deletes or join(self.folder, "pre.json") in paths
        versions = {package.name: package.version for package in before.packages}
        return consumes and any(
            package.version != versions.get(package.name, package.version)
            for package in self.packages
        )

    def draft(
        self, source: DraftSource, paths: Collection[str], taken: Collection[str]
    ) -> FragmentDraft:
        names = sorted({package.name for package in map(self._released_with, paths) if package})
        bump = source.kind_among(BUMPS) or "patch"
        lines = [_FENCE, *(f"{to_json(name)}: {bump}" for name in names), _FENCE]
        text = "\n".join([*lines, "", source.summary, ""])
        return FragmentDraft(join(self.folder, f"{unused_name(source.slug, taken)}.md"), text)


def _without_metadata(front_matter: DataFile, text: str, summary: str) -> dict[str, Any]:
    """The bumps as version 3 reads them: `_` holds other data, and `<<` merges nothing."""
    path, value = front_matter.path, front_matter.value or {}
    if key := _MERGE_KEY.search(text.rpartition(summary)[0] if summary else text):
        raise file_error(
            FragmentCode.UNKNOWN_PACKAGE, path, text.count("\n", 0, key.start()) + 1, found="<<"
        )
    return {name: it for name, it in value.items() if name != "_" or not isinstance(it, dict)}


def _split(path: str, content: bytes) -> tuple[DataFile, str]:
    """The front matter and the summary. The tool opens at the first `---`, wherever it is."""
    before, _, rest = content.decode(errors="replace").partition(_FENCE)
    lines = rest.split("\n")
    for end, line in enumerate(lines):
        if end and line.strip(_SPACE) == _FENCE:
            summary = "\n".join(lines[end + 1 :]).strip(_SPACE)
            while end > 1 and not lines[end - 1].strip(_SPACE):
                end -= 1
            return parse_yaml(path, "\n".join(lines[:end]), before.count("\n") + 1), summary
    text, _ = decode(path, content)  # Raises if the encoding is what hid the front matter.
    raise syntax_error(FragmentCode.NO_FRONT_MATTER, path, text)


def load(settings: FileTree, content: FileTree, directory: str) -> ChangesetsFormat:
    """Takes config from `settings`, but packages from `content`: a change may add one."""
    folder = join(directory, FOLDER)
    path = join(folder, "config.json")
    written = read_path(settings, path)
    if written is None:
        raise file_error(FragmentCode.NO_SETTINGS, path, expected=(path,))
    config = workspaces.json_object(path, written)
    ignored = parse_patterns(path, "ignore", config.get("ignore") or [])
    private = config.get("privatePackages")
    private = private.get("version") if isinstance(private, dict) else private
    skips_private = (
        private is False if major_version(settings, directory, config) < 3 else private is not True
    )
    # A change that upgrades the tool also brings the new layout.
    is_version_3 = major_version(content, directory, config) >= 3
    packages = workspaces.find_packages(content, directory)
    files = {entry.path.removeprefix(f"{folder}/") for entry in content.files(folder)}
    return ChangesetsFormat(
        folder,
        frozenset(packages),
        skipped=frozenset(
            each.name
            for each in packages
            if not each.version
            or (each.private and skips_private)
            or is_selected(ignored, each.name)
        ),
        changed_file_patterns=parse_patterns(
            path, "changedFilePatterns", config.get("changedFilePatterns", ["**"])
        ),
        first_version_folders=frozenset(
            name
            for name in {file.partition("/")[0] for file in files if "/" in file}
            if {f"{name}/changes.md", f"{name}/changes.json"} <= files
        ),
        is_version_3=is_version_3,
        in_pre_mode=is_version_3 and _in_pre_mode(content, join(folder, "pre.json")),
    )


def _in_pre_mode(tree: FileTree, path: str) -> bool:
    state = read_path(tree, path)
    return state is not None and workspaces.json_object(path, state).get("mode") != "exit"
