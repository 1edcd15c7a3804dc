"""The `towncrier` format: the file's name says everything, and its text is free."""

import posixpath
import re
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Self

from rules import globs
from rules.facts import decide_each
from rules.fragments.documents import decode
from rules.fragments.formats import DraftSource, Format, Fragment, FragmentDraft
from rules.fragments.problems import FragmentCode, as_warning, file_error, file_problem
from rules.fragments.regexes import check_setting_size, compile_linear
from rules.fragments.toml_tables import TomlTable
from rules.fragments.trees import FileTree, is_within, join, leaves_root, read_path
from rules.problems import ParseError, Problem, closest_match

SETTINGS_FILES = ("towncrier.toml", "pyproject.toml")

_DEFAULT_TYPES = ("feature", "bugfix", "doc", "removal", "misc")
_ALWAYS_IGNORED = (".gitignore", ".gitkeep", ".keep", "readme", "readme.md", "readme.rst")
_FLAGS = ("single_file", "all_bullets", "create_eof_newline", "create_add_extension")
_PACKAGED_TEMPLATE = re.compile(r"[-\w.]+:[-\w.]+")


@dataclass(frozen=True, slots=True)
class _FileName:
    issue: str
    type: str
    counter: int


@dataclass(frozen=True, slots=True)
class TowncrierFormat(Format):
    """A project's towncrier settings, as far as they affect fragments."""

    sections: tuple[str, ...]
    types: tuple[str, ...]
    unchecked_types: frozenset[str]
    ignored: tuple[str, ...]
    builds_strictly: bool
    """With `ignore` set, `towncrier build` refuses a stray name, as `check` always does."""
    orphan_prefix: str
    issue_pattern: str
    news_file: str

    is_consumed = True

    @property
    def folders(self) -> tuple[str, ...]:
        return self.sections

    @property
    def globs(self) -> tuple[str, ...]:
        return tuple(
            join(globs.escape(folder), f"*.{globs.escape(type_)}{rest}")
            for folder in self.sections
            for type_ in self.types
            for rest in ("", ".*")
        )

    def _split(self, path: str) -> tuple[str, str]:
        """The innermost section that holds the path, and the path from there."""
        folder = max((each for each in self.sections if is_within(each, path)), key=len)
        return folder, path[len(folder) :].lstrip("/")

    def _ignores(self, name: str) -> bool:
        return any(fnmatchcase(name.lower(), pattern) for pattern in self.ignored)

    def covers(self, path: str) -> bool:
        if not any(is_within(folder, path) for folder in self.sections):
            return False
        return not self._ignores(self._split(path)[1].partition("/")[0])

    def _parse(self, name: str) -> _FileName | None:
        parts = name.split(".")
        at = max((n for n, part in enumerate(parts) if n and part in self.types), default=0)
        if not at:
            return None
        issue, counter = ".".join(parts[:at]).strip(), "".join(parts[at + 1 : at + 2])
        try:
            issue = str(int(issue)) if issue.isdigit() else issue
            return _FileName(issue, parts[at], int(counter) if counter.isdigit() else 0)
        except ValueError:  # Digits such as ² crash the tool.
            return None

    def _is_orphan(self, name: _FileName) -> bool:
        return bool(self.orphan_prefix) and name.issue.startswith(self.orphan_prefix)

    def _takes_issue(self, issue: str) -> bool:
        return not (self.issue_pattern and issue) or _matcher(self.issue_pattern)(issue)

    def misplaced(self, path: str) -> Problem | None:
        name = self._split(path)[1]
        if "/" in name:
            return file_problem(FragmentCode.SUBFOLDER, path, found=name.partition("/")[0])
        if self._parse(name):
            return None
        meant = (closest_match(part, self.types) for part in name.split(".")[1:4])
        suggestion = next(filter(None, meant), "")
        return file_problem(
            FragmentCode.UNKNOWN_TYPE, path, found=name, expected=self.types, suggestion=suggestion
        )

    def named_id(self, path: str) -> str:
        folder, written = self._split(path)
        name = self._parse(written)
        if name and not self._is_orphan(name):
            written = f"{name.issue}.{name.type}" + (f".{name.counter}" if name.counter else "")
        return join(folder, written) if len(self.sections) > 1 else written

    def read(self, path: str, content: bytes) -> Fragment:
        folder, written = self._split(path)
        name = self._parse(written)
        assert name is not None
        text, faults = _lenient_text(path, content)
        if not self._is_orphan(name) and not self._takes_issue(name.issue):
            problem = file_problem(FragmentCode.BAD_ISSUE, path, found=name.issue)
            faults.append(replace(problem, expected=(self.issue_pattern,)))
        for outer in self.sections:
            inner = folder[len(outer) :].lstrip("/").partition("/")[0]
            if outer != folder and is_within(outer, folder) and not self._ignores(inner):
                problem = file_problem(FragmentCode.SECTION_NOT_IGNORED, path, found=inner)
                faults.append(problem if self.builds_strictly else as_warning(problem))
        return Fragment(
            path,
            self.named_id(path),
            summary=text.strip(),
            suffices=name.type not in self.unchecked_types,
            faults=tuple(faults),
            kind=name.type,
            about=(name.issue,) if name.issue and not self._is_orphan(name) else (),
        )

    @property
    def news_glob(self) -> str:
        """The name may hold `{version}`, where each release has a file of its own."""
        return re.sub(r"\{\w+\}", "*", globs.escape(self.news_file))

    def moved_to(self, folder: str) -> Self:
        sections = tuple(join(folder, each) for each in self.sections)
        return replace(self, sections=sections, news_file=join(folder, self.news_file))

    def looks_like_a_section(self, folder: str, names: Collection[str]) -> bool:
        """Other folders are called `news` or `changes` too."""
        others = [name for name in names if not self._ignores(name)]
        parsed = [it for it in map(self._parse, others) if it]
        return (
            posixpath.basename(folder) == "newsfragments"
            or len(parsed) == len(others)
            or any(it.issue.isdigit() or self._is_orphan(it) for it in parsed)
            or (
                any(it.startswith(".git") for it in names) and any(it[0].isdigit() for it in others)
            )
        )

    def is_release(self, before: Self, paths: Collection[str], deletes: bool) -> bool:
        return self.news_file in paths or (
            deletes and any(globs.matches(self.news_glob, path) for path in paths)
        )

    def draft(
        self, source: DraftSource, paths: Collection[str], taken: Collection[str]
    ) -> FragmentDraft:
        checked = [each for each in self.types if each not in self.unchecked_types] or self.types
        type_ = source.kind_among(checked) or ("misc" if "misc" in checked else checked[0])
        issue = str(source.number or "")
        if not issue or not self._takes_issue(issue):
            issue = self.orphan_prefix + source.slug
        suffix = posixpath.splitext(self.news_file)[1]
        suffix = suffix if suffix in (".md", ".rst") else ""
        names = (f"{issue}.{type_}{f'.{n}' if n else ''}{suffix}" for n in range(len(taken) + 1))
        candidates = (join(self.sections[0], name) for name in names)
        path = next(each for each in candidates if self.named_id(each) not in taken)
        return FragmentDraft(path, f"{source.summary}\n")


def _matcher(expression: str) -> Callable[[str], bool]:
    """The expression, anchored at both ends. Flags such as `(?i)` must stay in front."""
    flags = re.match(r"(?:\(\?[a-zA-Z]+\))*", expression)
    assert flags is not None
    return compile_linear(f"{flags[0]}^(?:{expression[flags.end() :]})$", unicode=True)


def _lenient_text(path: str, content: bytes) -> tuple[str, list[Problem]]:
    """Decodes with warnings only, as towncrier takes any bytes and garbles what is not UTF-8."""
    try:
        text, warnings = decode(path, content)
    except ParseError as error:
        return "", [as_warning(error.problem)]
    return text, list(warnings)


def _settings_files(tree: FileTree, directory: str) -> list[bytes | None]:
    return decide_each(lambda name: read_path(tree, join(directory, name)), SETTINGS_FILES)


def has_settings(tree: FileTree, directory: str) -> bool:
    own, pyproject = _settings_files(tree, directory)
    return own is not None or b"tool.towncrier" in (pyproject or b"")


def load(tree: FileTree, directory: str) -> TowncrierFormat:
    return _from_files(directory, *_settings_files(tree, directory))


def load_shared(tree: FileTree, directory: str) -> TowncrierFormat | None:
    """The settings as `--config` gives them to any `--dir`. None if they are one package's."""
    own, pyproject = _settings_files(tree, directory)
    return _shared(own if own is not None else pyproject) if has_settings(tree, directory) else None


@lru_cache(maxsize=32)
def _shared(content: bytes) -> TowncrierFormat | None:
    if TomlTable.parse("", content).table("tool").table("towncrier").get("package", ""):
        return None
    with suppress(ParseError):  # Its folder lies above it, so all packages would have the same.
        found = _from_files("", content, None)
        return found if all(found.sections) and not leaves_root(found.news_file) else None
    return None


@lru_cache(maxsize=256)
def _from_files(directory: str, own: bytes | None, shared: bytes | None) -> TowncrierFormat:
    own_path, shared_path = (join(directory, name) for name in SETTINGS_FILES)
    if own is None and shared is None:
        raise file_error(FragmentCode.NO_SETTINGS, shared_path, expected=(own_path, shared_path))
    pyproject = TomlTable.parse(shared_path, shared or b"")
    file = pyproject if own is None else TomlTable.parse(own_path, own)
    settings = file.table("tool").table("towncrier")
    for flag in _FLAGS:
        settings.get(flag, True)
    types = _types(settings)
    ignored = [*_ALWAYS_IGNORED, *(name.lower() for name in settings.items("ignore", str))]
    builds_strictly = "ignore" in settings.values
    template = settings.get("template", "")
    if template and not _PACKAGED_TEMPLATE.fullmatch(template):
        # The tool overlooks a template with capitals, which stops a build only if it is strict.
        name = posixpath.basename(template)
        ignored.append(name if builds_strictly else name.lower())
    sections = _sections(directory, settings, pyproject.table("project").get("name", ""))
    for key, entries in {
        "type": types,
        "section": sections,
        "ignore": settings.items("ignore", str),
        "template": [template],
        "filename": [settings.get("filename", "")],
        "issue_pattern": [settings.get("issue_pattern", "")],
    }.items():
        check_setting_size(file.path, key, entries)
    return TowncrierFormat(
        sections=sections,
        types=tuple(types),
        unchecked_types=frozenset(name for name, checked in types.items() if not checked),
        ignored=tuple(ignored),
        builds_strictly=builds_strictly,
        orphan_prefix=settings.get("orphan_prefix", "+"),
        issue_pattern=_issue_pattern(settings),
        news_file=join(directory, settings.get("filename", "NEWS.rst")),
    )


def _issue_pattern(settings: TomlTable) -> str:
    expression = settings.get("issue_pattern", "")
    try:
        if expression:
            _matcher(expression)
    except re.error:
        raise settings.error("issue_pattern", FragmentCode.SLOW_EXPRESSION, expression) from None
    return expression


def _types(settings: TomlTable) -> dict[str, bool]:
    """Each type, and whether `towncrier check` counts it."""
    named = settings.table("fragment")
    if named.values:
        return {name: named.table(name).is_on("check") for name in sorted(named.values)}
    listed = {
        each.get("directory", each.required("name").lower()): each.is_on("check")
        for each in settings.tables("type")
    }
    return listed or dict.fromkeys(_DEFAULT_TYPES, True)


def _sections(directory: str, settings: TomlTable, project_name: str) -> tuple[str, ...]:
    paths = {each.get("name", ""): each.required("path") for each in settings.tables("section")}
    if "directory" in settings.values:
        root, leaf = settings.get("directory", ""), ""
    else:
        package = settings.get("package", "") or project_name
        root, leaf = join(settings.get("package_dir", "."), package), "newsfragments"
    folders = [join(directory, root, path, leaf) for path in paths.values() or [""]]
    if any(leaves_root(folder) or "\0" in folder for folder in folders):
        raise settings.error("directory")
    return tuple(dict.fromkeys(folders))
