"""Splits an issue's prose into paragraphs, list items and table rows, and finds the references."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import groupby

from rules.keys import RepoId
from rules.language.prose import ProseLine
from rules.language.references import FULL_NAME, MAYBE_REFERENCE, ReferenceMention, mention_at
from rules.membership import Membership
from rules.problems import ParseError, Problem, ProblemCode
from rules.vocabulary import Reference

MAX_MENTIONS = 5_000
MASK = "\0"

_WORD_START = re.compile(r"(?<![\w/#@&.-])[\w#@]")
WORD = re.compile(r"(?<![\w./-])[\w./-]*\w")
_BETWEEN_MEMBERS = re.compile(r"[`, ]*(?:(?:and|&|\+|/|plus)[` ]*)?", re.I)
_BEFORE_HEAD = re.compile(r"[` (]*(?:(?:at|@|head|pinned (?:at|to))[` :]*)*", re.I)
_LINKED_REPO = re.compile(rf"(?<![\w.-])({FULL_NAME})(?:/pull/|#)[0-9]")
_SENTENCE_END = re.compile(r"(?<!\be\.g\.)(?<!\bi\.e\.)(?<=[.!?;]) ")
_ROLE_WORDS = (
    r"after (?:the )?merg|post[- ]?merge|once merged|afterwards|sign[- ]?off|acceptance"
    r"|release gate|(?:final|release) (?:validation|qualification|verification)|definition of done",
    r"exclu|\bnot (?:to )?(?:be )?(?:merg(?!ed yet)|includ|part|for)|don't merge|supersed"
    r"|out of scope|left out|leave out|defer|rejected",
    r"already (?:merged|landed|in)|background|related|references|see also|history|^why\b",
)


class SectionKind(Enum):
    """What the list under a heading holds."""

    CHECKLIST = auto()
    EXCLUDED = auto()
    CONTEXT = auto()
    STEPS = auto()


@dataclass(frozen=True, slots=True)
class MentionGroup:
    """Changes that are named together, such as `#105, #106 and #107`."""

    mentions: tuple[ReferenceMention, ...]

    @property
    def start(self) -> int:
        return self.mentions[0].start

    @property
    def end(self) -> int:
        return self.mentions[-1].end

    @property
    def changes(self) -> tuple[Reference, ...]:
        return tuple(change for mention in self.mentions for change in mention.references)


@dataclass(frozen=True, slots=True)
class Sentence:
    """One sentence of a passage, with the changes that it names."""

    text: str
    groups: tuple[MentionGroup, ...]
    column: str = ""
    """In a table, the header above it."""

    @property
    def changes(self) -> tuple[Reference, ...]:
        return tuple(change for group in self.groups for change in group.changes)

    def masked(self) -> str:
        """The text with `MASK` in place of each group."""
        starts = [*(group.start for group in self.groups), len(self.text)]
        ends = [0, *(group.end for group in self.groups)]
        return MASK.join(self.text[end:start] for end, start in zip(ends, starts, strict=True))


@dataclass(frozen=True, slots=True)
class Passage:
    """A heading, a paragraph, a list item or a table row."""

    line: int
    sentences: tuple[Sentence, ...]
    depth: int
    is_entry: bool
    """A list item or a table row."""
    is_task: bool
    kind: SectionKind
    title: str
    """The heading, or the line that leads into its list."""
    repo: str | None
    """The repository that its heading is about."""

    @property
    def text(self) -> str:
        return " ".join(sentence.text for sentence in self.sentences)


@dataclass(frozen=True, slots=True)
class _Section:
    level: int = 0
    title: str = ""
    kind: SectionKind = SectionKind.STEPS
    repo: str | None = None


class PassageSplitter:
    """Splits lines into passages. Repository names become keys, and bare numbers stay bare."""

    def __init__(self, membership: Membership, here: RepoId) -> None:
        self._membership, self._here = membership, here
        self._known = membership.scope(here).repo_names
        self._linked: dict[str, str] = {}
        """The full names of other repositories that the text refers to, by their short names."""
        self._mentions = 0

    def passages(self, lines: list[ProseLine]) -> Iterator[Passage]:
        for name in (name for line in lines for name in _LINKED_REPO.findall(line.text)):
            if (short := name.rpartition("/")[2].lower()) not in self._known:
                self._linked.setdefault(short, name)
        self._known = self._known.union(self._linked)
        headings = [_Section()]
        section = headings[0]
        for _, grouped in groupby(lines, lambda line: line.block):
            block = list(grouped)
            first, text = block[0], " ".join(line.text for line in block)
            if first.heading:
                headings = [each for each in headings if each.level < first.heading]
                section = self._enter_section(headings[-1], text, first.heading)
                headings.append(section)
                yield from self._titles(first, [text], section)
            elif first.cells:
                yield from self._titles(first, first.cells, section)
                yield from (self._row(row, first.cells, section) for row in block[1:])
            elif first.depth:
                yield self._passage(first, self._sentences(text), section)
            else:
                yield self._passage(first, self._sentences(text), headings[-1])
                lead_in = _SENTENCE_END.split(text)[-1] if text.endswith(":") else ""
                if text.strip("`:").lower() in self._known:
                    # A repository's name on a line of its own serves as a heading.
                    headings[-1] = replace(headings[-1], repo=self._key(text.strip("`:")))
                section = self._enter_section(headings[-1], lead_in, 0) if lead_in else headings[-1]

    def _enter_section(self, outer: _Section, title: str, level: int) -> _Section:
        roles = zip(SectionKind, _ROLE_WORDS, strict=False)
        kind = next((kind for kind, words in roles if re.search(words, title, re.I)), outer.kind)
        if level == 1:
            kind = SectionKind.STEPS  # The issue's own title speaks of all of it.
        members = self._membership.project.aliases.values()
        words = {word.lower() for word in WORD.findall(title)} & self._known
        repos = set(map(self._key, words))
        # An outside repository may be named like an ordinary word, so a member goes first.
        repos = repos.intersection(members) or repos
        # A lead-in is a sentence, which may name another repository in passing.
        repo = repos.pop() if len(repos) == 1 and (level or not outer.repo) else outer.repo
        return _Section(level, title.rstrip(":"), kind, repo)

    def _key(self, written: str) -> str:
        written = self._linked.get(written.lower(), written)
        repo = self._membership.resolve(written, self._here)
        key = None if repo is None else self._membership.project.aliases.get(repo)
        return key or self._membership.full_name(written, self._here)

    def _passage(self, line: ProseLine, sentences: list[Sentence], section: _Section) -> Passage:
        entry, task = line.opens_item or bool(line.cells), line.checked is not None
        place = section.kind, section.title, section.repo
        return Passage(line.number, tuple(sentences), line.depth, entry, task, *place)

    def _titles(self, line: ProseLine, titles: Sequence[str], section: _Section) -> list[Passage]:
        """A heading or a table's header is a passage only where it holds a reference."""
        found = [each for title in titles for each in self._sentences(title)]
        found = [each for each in found if each.groups or MAYBE_REFERENCE.search(each.text)]
        plain = replace(line, opens_item=False, cells=())
        return [self._passage(plain, found, section)] if found else []

    def _row(self, row: ProseLine, header: tuple[str, ...], section: _Section) -> Passage:
        sentences = []
        for column, cell in zip(header, row.cells, strict=False):
            sentences += [replace(each, column=column[:100]) for each in self._sentences(cell)]
            if cell.strip("`").lower() in self._known:
                section = replace(section, repo=self._key(cell.strip("`")))
        return self._passage(row, sentences, section)

    def _sentences(self, text: str) -> list[Sentence]:
        return [Sentence(each, self._groups(each)) for each in _SENTENCE_END.split(text) if each]

    def _groups(self, text: str) -> tuple[MentionGroup, ...]:
        groups: list[list[ReferenceMention]] = []
        for mention in self._mentions_in(text):
            last = groups[-1][-1] if groups else None
            joined = last and _BETWEEN_MEMBERS.fullmatch(text, last.end, mention.start)
            if last and _is_head(text, last, mention):
                groups[-1][-1] = replace(last, head=mention.references[0].commit, end=mention.end)
            elif joined:
                groups[-1].append(mention)
            else:
                groups.append([mention])
        return tuple(MentionGroup(tuple(group)) for group in groups)

    def _mentions_in(self, text: str) -> Iterator[ReferenceMention]:
        end = 0
        for word in _WORD_START.finditer(text):
            try:
                mention = mention_at(text, word.start()) if word.start() >= end else None
            except ParseError:
                continue
            if mention is None or (mention.spaced and str(mention.repo).lower() not in self._known):
                continue
            self._mentions += len(mention.references)
            if self._mentions > MAX_MENTIONS:
                raise ParseError(Problem(ProblemCode.TOO_MANY_RULES, limit=MAX_MENTIONS))
            end = mention.end
            yield with_repo(mention, self._key(mention.repo)) if mention.repo else mention


def _is_head(text: str, pull: ReferenceMention, mention: ReferenceMention) -> bool:
    """A bare id right after a pull request is its head, and no second change."""
    is_bare = mention.repo is None and mention.references[0].commit is not None
    is_open = len(pull.references) == 1 and pull.references[0].number and not pull.head
    return bool(is_bare and is_open and _BEFORE_HEAD.fullmatch(text, pull.end, mention.start))


def with_repo(mention: ReferenceMention, repo: str) -> ReferenceMention:
    return replace(mention, references=tuple(replace(r, repo=repo) for r in mention.references))
