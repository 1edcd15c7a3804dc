"""The fragments of one tree, and the faults that they have together."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Protocol

from propcache import cached_property  # Unlike that of Python 3.11, it locks no other thread out.

from rules.config.settings import FragmentFormat, FragmentSettings
from rules.content import TreeEntry
from rules.facts import decide_each
from rules.fragments.formats import Format, Fragment
from rules.fragments.lil import LilFormat
from rules.fragments.problems import FragmentCode, file_problem
from rules.fragments.trees import FileTree, join, read_entry
from rules.parse_cache import CachedParser
from rules.problems import ParseError, Problem, ProblemLevel


class FragmentLookup(Protocol):
    """What a repository's own files cannot tell."""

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
            from rules.fragments import towncrier

            return towncrier.load(base, join(settings.directory))
        case FragmentFormat.CHANGESETS:
            from rules.fragments import changesets

            return changesets.load(base, content, join(settings.directory))
        case FragmentFormat.CUSTOM:
            from rules.fragments import custom

            return custom.load(base, settings.pattern, settings.schema, settings.changelog)
    return LilFormat(component)


class FragmentFolder:
    """Reads no more files than a question needs."""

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
        """One file, judged on its own."""
        path = entry.path
        if fault := self.format.misplaced(path):
            return Fragment(path, path, suffices=False, faults=(fault,))
        try:
            content = read_entry(self.tree, entry, self.format.folders)
        except ParseError as refusal:
            return _unread(self.format, path, refusal)
        return _parse(self.format, path, content)

    def examine(self, paths: Iterable[str], outside: FragmentLookup) -> dict[str, Fragment]:
        """Files, each judged on its own and for what it names."""

        def examined(path: str) -> Fragment:
            fragment = self.fragment(path)
            return replace(fragment, faults=(*fragment.faults, *self._links(fragment, outside)))

        return {fragment.path: fragment for fragment in decide_each(examined, sorted(paths))}

    def _links(self, fragment: Fragment, outside: FragmentLookup) -> Iterator[Problem]:
        path = fragment.path
        others = (other for other in self.ids.get(fragment.id, ()) if other != path)
        if other := next(others, None):
            yield file_problem(
                FragmentCode.DUPLICATE_ID, path, found=fragment.id, expected=(other,)
            )
        real = decide_each(lambda named: outside.is_pull(named[0]), fragment.pull_requests)
        for (number, line), exists in zip(fragment.pull_requests, real, strict=True):
            if not exists:
                yield file_problem(FragmentCode.NOT_A_PULL, path, line, found=str(number))
        elsewhere = [named for named in fragment.requires if named[0] not in self.ids]
        answers = decide_each(lambda named: outside.holds(named[0]), elsewhere)
        for (wanted, line), held in zip(elsewhere, answers, strict=True):
            if held is None:
                yield file_problem(
                    FragmentCode.REQUIRES_OUTSIDE,
                    path,
                    line,
                    found=wanted,
                    level=ProblemLevel.WARNING,
                )
            elif not held:
                yield file_problem(FragmentCode.REQUIRES_ABSENT, path, line, found=wanted)


def _unread(format_: Format, path: str, refusal: ParseError) -> Fragment:
    return Fragment(path, format_.named_id(path) or path, faults=(refusal.problem,))


@CachedParser  # A decision runs again after each round of questions, and for every pull request.
def _parse(format_: Format, path: str, content: bytes) -> Fragment:
    try:
        return format_.read(path, content)
    except ParseError as refusal:
        return _unread(format_, path, refusal)
