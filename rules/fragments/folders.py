"""Lists and reads the fragments of one tree, and checks what they refer to."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Protocol

from propcache import cached_property  # Unlike that of Python 3.11, it locks no other thread out.

from rules.config.settings import FragmentFormat, FragmentSettings
from rules.content import TreeEntry
from rules.facts import decide_each
from rules.fragments.formats import Format, Fragment
from rules.fragments.lil import LilFormat
from rules.fragments.problems import FragmentCode, as_warning, file_problem
from rules.fragments.trees import FileTree, join, read_entry
from rules.parse_cache import CachedParser
from rules.problems import ParseError, Problem


class FragmentLookup(Protocol):
    """Looks up what a fragment names outside its repository's files."""

    def is_pull(self, number: int) -> bool:
        """Whether this repository has such a pull request, in any state."""

    def holds(self, fragment_id: str) -> bool | None:
        """Whether another repository has it in this channel. None: its component is not ours."""


def load_format(
    settings: FragmentSettings, component: str, base: FileTree, content: FileTree
) -> Format:
    """The format, with its tool's settings as `base` has them. Raises `ParseError` for bad ones."""
    # Imported on demand, as the parsers behind them would slow down every command's start.
    match settings.format:
        case FragmentFormat.TOWNCRIER:
            from rules.fragments import towncrier_packages

            return towncrier_packages.load(base, content, join(settings.directory))
        case FragmentFormat.CHANGESETS:
            from rules.fragments import changesets

            return changesets.load(base, content, join(settings.directory))
        case FragmentFormat.CUSTOM:
            from rules.fragments import custom

            return custom.load(base, settings.pattern, settings.schema, settings.changelog)
    return LilFormat(component)


class FragmentFolder:
    """The fragments of one tree. A file is read only when it is needed."""

    def __init__(self, format_: Format, tree: FileTree) -> None:
        self.format = format_
        self.tree = tree

    @cached_property
    def entries(self) -> dict[str, TreeEntry]:
        """Every file that the format's tool would look at."""
        listings = decide_each(self.tree.files, self.format.folders)
        return {e.path: e for listing in listings for e in listing if self.format.covers(e.path)}

    @cached_property
    def ids(self) -> dict[str, list[str]]:
        """The files that claim each id."""
        paths = sorted(path for path in self.entries if not self.format.misplaced(path))
        ids = decide_each(lambda path: self.format.named_id(path) or self.fragment(path).id, paths)
        claims = defaultdict(list)
        for path, fragment_id in zip(paths, ids, strict=True):
            claims[fragment_id].append(path)
        return dict(claims)

    def fragment(self, path: str) -> Fragment:
        return self.read(self.entries[path])

    def read(self, entry: TreeEntry) -> Fragment:
        """Parses one file, without checking what it refers to."""
        path = entry.path
        if fault := self.format.misplaced(path):
            return Fragment(path, path, suffices=False, faults=(fault,))
        try:
            content = read_entry(self.tree, entry, self.format.folders)
        except ParseError as error:
            return _unreadable(self.format, path, error)
        return _parse(self.format, path, content)

    def examine(self, paths: Iterable[str], outside: FragmentLookup) -> dict[str, Fragment]:
        """Parses these files, and checks what each refers to."""

        def examined(path: str) -> Fragment:
            fragment = self.fragment(path)
            return replace(fragment, faults=(*fragment.faults, *self._bad_refs(fragment, outside)))

        return {fragment.path: fragment for fragment in decide_each(examined, sorted(paths))}

    def _bad_refs(self, fragment: Fragment, outside: FragmentLookup) -> Iterator[Problem]:
        """Finds a duplicate id, and each pull request or fragment that is named but absent."""
        problem = partial(file_problem, path=fragment.path)
        others = (other for other in self.ids.get(fragment.id, ()) if other != fragment.path)
        if other := next(others, None):
            yield problem(FragmentCode.DUPLICATE_ID, found=fragment.id, expected=(other,))
        real = decide_each(lambda named: outside.is_pull(named[0]), fragment.pull_requests)
        for (number, line), exists in zip(fragment.pull_requests, real, strict=True):
            if not exists:
                yield problem(FragmentCode.NOT_A_PULL, line=line, found=str(number))
        elsewhere = [named for named in fragment.requires if named[0] not in self.ids]
        answers = decide_each(lambda named: outside.holds(named[0]), elsewhere)
        for (wanted, line), held in zip(elsewhere, answers, strict=True):
            absent = problem(FragmentCode.REQUIRES_ABSENT, line=line, found=wanted)
            if held is None:
                yield as_warning(replace(absent, code=FragmentCode.REQUIRES_OUTSIDE))
            elif not held:
                yield absent


def _unreadable(format_: Format, path: str, error: ParseError) -> Fragment:
    return Fragment(path, format_.named_id(path) or path, faults=(error.problem,))


@CachedParser  # A decision runs again after each round of questions, and for every pull request.
def _parse(format_: Format, path: str, content: bytes) -> Fragment:
    try:
        return format_.read(path, content)
    except ParseError as error:
        return _unreadable(format_, path, error)
