"""Towncrier in a monorepo, where packages have their own settings or share those at the top."""

import posixpath
import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from typing import Self

from propcache import cached_property  # Unlike that of Python 3.11, it locks no other thread out.

from rules import globs
from rules.content import TreeEntry
from rules.facts import decide_each, decide_filter
from rules.fragments import towncrier
from rules.fragments.formats import DraftSource, Format, Fragment, FragmentDraft
from rules.fragments.towncrier import SETTINGS_FILES, TowncrierFormat
from rules.fragments.trees import FileTree, is_within, join, leaves_root
from rules.problems import Problem

_NO_PACKAGE = re.compile(
    r"\..*|.*\{\{.*|tests?|testdata|fixtures|examples|_?vendor|third[-_]party|node_modules|site-packages"
)
"""Folders that hold other people's projects, or made-up ones."""


@dataclass(frozen=True)
class TowncrierPackages(Format):
    """Several packages' fragments, each judged by its package's settings."""

    directory: str
    packages: tuple[tuple[str, TowncrierFormat], ...]
    """By folder. The first gets the draft for a change that is in no package."""

    is_consumed = True

    @cached_property
    def _by_section(self) -> dict[str, tuple[str, TowncrierFormat]]:
        return {section: each for each in self.packages for section in each[1].sections}

    @property
    def folders(self) -> tuple[str, ...]:
        return tuple(self._by_section)

    @property
    def globs(self) -> tuple[str, ...]:
        return tuple(glob for _, package in self.packages for glob in package.globs)

    def _package_of(self, path: str) -> tuple[str, TowncrierFormat]:
        return self._by_section.get(_innermost(self._by_section, path) or "", self.packages[0])

    def covers(self, path: str) -> bool:
        return self._package_of(path)[1].covers(path)

    def misplaced(self, path: str) -> Problem | None:
        return self._package_of(path)[1].misplaced(path)

    def _name(self, folder: str) -> str:
        return folder[len(self.directory) :].lstrip("/")

    def named_id(self, path: str) -> str:
        folder, package = self._package_of(path)
        return posixpath.join(self._name(folder), package.named_id(path))

    def read(self, path: str, content: bytes) -> Fragment:
        folder, package = self._package_of(path)
        fragment = package.read(path, content)
        about = (*filter(None, [self._name(folder)]), *fragment.about)
        return replace(fragment, id=self.named_id(path), about=about)

    def can_explain(self, fragment: str, paths: Collection[str]) -> bool:
        """The top's can be about anything, and any package's about files that are in none."""
        folder, packages = self._package_of(fragment)[0], dict(self.packages)
        return any(
            is_within(folder, path) or _innermost(packages, path) in (None, self.directory)
            for path in paths
        )

    def is_release(self, before: Self, paths: Collection[str], deletes: bool) -> bool:
        return any(package.is_release(package, paths, deletes) for _, package in self.packages)

    def outside_release(self, paths: Collection[str], deletes: bool) -> frozenset[str]:
        """Those of packages that are not released. The top's release can be of them all."""
        packages = dict(self.packages)
        released = [name for name, it in self.packages if it.is_release(it, paths, deletes)]
        return frozenset(
            path
            for path in paths
            if self.directory not in released
            and _innermost(packages, path) not in (None, self.directory, *released)
        )

    def draft(
        self, source: DraftSource, paths: Collection[str], taken: Collection[str]
    ) -> FragmentDraft:
        """For the package in which the most files change."""
        packages = dict(self.packages)
        changed = Counter(_innermost(packages, path) for path in paths)
        folder = max(packages, key=lambda it: changed[it] if it != self.directory else 0)
        prefix = posixpath.join(self._name(folder), "")
        own = {it.removeprefix(prefix) for it in taken if it.startswith(prefix)}
        return packages[folder].draft(source, paths, own)


def _innermost(folders: Collection[str], path: str) -> str | None:
    while path not in folders:
        if not path:
            return None
        path = posixpath.dirname(path)
    return path


def load(base: FileTree, content: FileTree, directory: str) -> Format:
    """Takes settings from `base`, but for those of a package that `content` adds."""
    packages = _with_own_settings(base, content, directory)
    if packages and not towncrier.has_settings(base, directory):
        return TowncrierPackages(directory, tuple(packages.items()))
    top = towncrier.load(base, directory)
    shared = towncrier.load_shared(base, directory)
    if shared is None and not packages:
        return top
    news = (
        base.matching((top.news_glob,)) if top.news_file and not leaves_root(top.news_file) else ()
    )
    keeps_news = bool(news) or any(decide_each(base.files, top.sections))
    if shared:
        claimed = {it for package in (top, *packages.values()) for it in package.sections}
        sharing = _Sharing(base, content, directory, shared, keeps_news).packages(claimed)
        packages |= {
            folder: shared.moved_to(folder)
            for folder in sharing
            if _innermost(packages, folder) is None
        }
    if not packages:
        return top
    ordered = [(directory, top), *packages.items()]
    return TowncrierPackages(
        directory, tuple(ordered if keeps_news else [*ordered[1:], ordered[0]])
    )


def _may_be_package(directory: str, folder: str) -> bool:
    names = folder[len(directory) :].lstrip("/").split("/")
    return folder != directory and not any(map(_NO_PACKAGE.fullmatch, names))


def _anywhere(directory: str, patterns: Iterable[str]) -> tuple[str, ...]:
    return tuple(posixpath.join(globs.escape(directory), "*/**", it) for it in patterns)


def _with_own_settings(
    base: FileTree, content: FileTree, directory: str
) -> dict[str, TowncrierFormat]:
    def found_in(tree: FileTree) -> set[str]:
        files = tree.matching(_anywhere(directory, SETTINGS_FILES))
        folders = {posixpath.dirname(entry.path) for entry in files}
        return {folder for folder in folders if _may_be_package(directory, folder)}

    old, now = decide_each(found_in, (base, content))
    new = decide_filter(lambda folder: not base.files(folder), sorted(now - old))
    trees = dict.fromkeys(sorted(old), base) | dict.fromkeys(new, content)
    own = decide_filter(lambda it: towncrier.has_settings(trees[it], it), sorted(trees))
    return dict(decide_each(lambda it: (it, towncrier.load(trees[it], it)), own))


@dataclass(frozen=True, slots=True)
class _Sharing:
    """Finds the folders for which towncrier is run with `--dir` and the settings at the top."""

    base: FileTree
    content: FileTree
    directory: str
    shared: TowncrierFormat
    """With paths from a package's own folder."""
    top_keeps_news: bool

    def packages(self, claimed: Collection[str]) -> list[str]:
        old, now = decide_each(
            lambda tree: self._with_fragments(tree, claimed), (self.base, self.content)
        )
        if not self.top_keeps_news:
            return sorted(old | now | self._with_news())
        # A fragment in the wrong folder must not make a package of it.
        new = now - old
        return sorted(old | (new and new & self._with_news()))

    def _with_fragments(self, tree: FileTree, claimed: Collection[str]) -> set[str]:
        sections = sorted(self.shared.sections, key=len, reverse=True)
        patterns = _anywhere(self.directory, (f"{globs.escape(it)}/*" for it in sections))
        names: dict[str, list[str]] = {}
        for entry in tree.matching(patterns):
            folder, name = posixpath.split(entry.path)
            if _innermost(claimed, folder) is None:
                names.setdefault(folder, []).append(name)
        found = (
            next(
                (folder.removesuffix(f"/{it}") for it in sections if folder.endswith(f"/{it}")), ""
            )
            for folder in names
            if self.shared.looks_like_a_section(folder, names[folder])
        )
        return {
            it
            for it in found
            if is_within(self.directory, it) and _may_be_package(self.directory, it)
        }

    def _with_news(self) -> set[str]:
        """A release may have left a package no folder of fragments."""
        glob = self.shared.news_glob

        def folder_of(entry: TreeEntry) -> str:
            return join(entry.path, *[".."] * len(glob.split("/")))

        found = map(folder_of, self.content.matching(_anywhere(self.directory, [glob])))
        return {it for it in found if _may_be_package(self.directory, it)}
