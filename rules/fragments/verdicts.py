"""The ways in: fragments' verdicts on a change and on a branch, and what others ask about them."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import partial

from rules.config.settings import FragmentSettings
from rules.content import Change, ChangedFiles, FileChange, TreeEntry, Unreadable
from rules.facts import Facts, decide_each
from rules.fragments.diff import FragmentDiff
from rules.fragments.folders import FragmentFolder, FragmentLookup, load_format
from rules.fragments.formats import DraftSource, Format, Fragment, FragmentDraft
from rules.fragments.problems import FragmentCode, file_problem, sort_problems
from rules.fragments.trees import CommitTree, FileTree, MergedTree, MissingObject
from rules.globs import matches_any
from rules.keys import RepoId, Sha
from rules.problems import ParseError, Problem, ProblemLevel


@dataclass(frozen=True, slots=True)
class Component:
    """A repository whose settings name a format."""

    repo: RepoId
    name: str
    settings: FragmentSettings

    def format_in(self, base: FileTree, content: FileTree | None = None) -> Format:
        return load_format(self.settings, self.name, base, content or base)

    def folder_at(self, facts: Facts, commit: Sha) -> FragmentFolder:
        """Raises `ParseError` for bad tool settings, and `MissingObject`."""
        tree = CommitTree(facts, self.repo, commit)
        return FragmentFolder(self.format_in(tree), tree)


@dataclass(frozen=True, slots=True)
class FragmentVerdict:
    faults: tuple[Problem, ...] = ()
    draft: FragmentDraft | None = None
    """Set when a fragment is missing."""


@dataclass(frozen=True, slots=True)
class FragmentTarget:
    """Where a change would land."""

    commit: Sha
    required: bool
    outside: FragmentLookup
    sound: Sha | None = None
    """The branch's last commit at which no frozen fragment had been tampered with."""


def check_change(
    facts: Facts,
    component: Component,
    change: Change,
    target: FragmentTarget,
    occasion: DraftSource,
    excused: Iterable[Change] = (),
) -> FragmentVerdict:
    """What merging the change would do to fragments. Files of `excused` changes are left out."""
    try:
        files, *others = decide_each(partial(_changed_files, facts), [change, *excused])
        left_out = {file.path for other in others for file in other}
        files = tuple(file for file in files if file.path not in left_out)
        comparison = _compare(facts, component, files, target)
        judged = _judge(comparison, component, target, occasion)
        broken = [f for f in _broken_by_settings(comparison, component) if f not in judged.faults]
        return replace(judged, faults=(*judged.faults, *broken))
    except ParseError as refusal:
        return FragmentVerdict((refusal.problem,))
    except MissingObject as gap:
        return FragmentVerdict((_unreadable(gap),))


def _judge(
    comparison: FragmentDiff, component: Component, target: FragmentTarget, occasion: DraftSource
) -> FragmentVerdict:
    before, after = comparison.before, comparison.after
    faults = [*comparison.validity_faults(), *comparison.frozen_faults()]
    if occasion.number:
        faults = [_suggesting(fault, occasion.number) for fault in faults]
    if after.format.is_release(before.format, comparison.paths, bool(comparison.deleted)):
        return FragmentVerdict(
            sort_problems(fault for fault in faults if fault.code is not FragmentCode.DROPPED)
        )
    settings = component.settings
    adds = any(fragment.suffices for fragment in comparison.added)
    if adds or not target.required or is_exempt(settings, occasion.labels):
        return FragmentVerdict(sort_problems(faults))
    unexplained = [
        path
        for path in comparison.substance
        if after.format.concerns(path) and not matches_any(settings.exempt_paths, path)
    ]
    if not unexplained:
        return FragmentVerdict(sort_problems(faults))
    draft = after.format.draft(occasion, unexplained, after.ids.keys() | before.ids.keys())
    return FragmentVerdict(
        (file_problem(FragmentCode.MISSING, draft.path), *sort_problems(faults)), draft
    )


def is_exempt(settings: FragmentSettings, labels: Collection[str]) -> bool:
    exempt = {label.casefold() for label in settings.exempt_labels}
    return any(label.casefold() in exempt for label in labels)


def check_branch(
    facts: Facts, component: Component, tip: Sha, outside: FragmentLookup
) -> tuple[Problem, ...]:
    """The faults of every fragment on a branch."""
    try:
        folder = component.folder_at(facts, tip)
        fragments = folder.examine(folder.entries, outside).values()
    except ParseError as refusal:
        return (refusal.problem,)
    except MissingObject as gap:
        return (_unreadable(gap),)
    return sort_problems(fault for fragment in fragments for fault in fragment.faults)


def added_fragments(
    facts: Facts, component: Component, change: Change, onto: Sha
) -> tuple[Fragment, ...]:
    """The fragments that a change creates, open or landed. `onto` gives the tool's settings."""
    try:
        files = _changed_files(facts, change)
        tree = MergedTree(CommitTree(facts, component.repo, onto), files)
        folder = FragmentFolder(component.format_in(tree.base, tree), tree)
        created = [
            TreeEntry(file.path, file.new_mode, file.new_blob)
            for file in files
            if file.new_mode and file.new_blob and not file.old_blob
            if folder.format.covers(file.path) and not folder.format.misplaced(file.path)
        ]
        return tuple(decide_each(folder.read, created))
    except (ParseError, MissingObject):
        return ()


def fragment_ids_at(facts: Facts, component: Component, commit: Sha) -> frozenset[str]:
    """The ids of a commit's fragments, valid or not. None are found where none can be read."""
    try:
        return frozenset(component.folder_at(facts, commit).ids)
    except (ParseError, MissingObject):
        return frozenset()


def ignored_globs(facts: Facts, component: Component, commit: Sha) -> tuple[str, ...]:
    """The paths that presence leaves out, as patterns for `rules.globs`."""
    try:
        return component.format_in(CommitTree(facts, component.repo, commit)).globs
    except (ParseError, MissingObject):
        return ()


def _changed_files(facts: Facts, change: Change) -> tuple[FileChange, ...]:
    files = facts[ChangedFiles(change)]
    if isinstance(files, Unreadable):
        raise MissingObject(files.object_id)
    return files


def _compare(
    facts: Facts, component: Component, files: tuple[FileChange, ...], target: FragmentTarget
) -> FragmentDiff:
    base = CommitTree(facts, component.repo, target.commit)
    merged = MergedTree(base, files)
    try:
        before = component.format_in(base)
    except ParseError as broken:
        # With no settings to go by, only the change that mends them can be judged: by its own.
        try:
            before = after = component.format_in(merged)
        except ParseError:
            raise ParseError(replace(broken.problem, level=ProblemLevel.OBSTACLE)) from None
    else:
        after = component.format_in(base, merged)
    sound = FragmentFolder(before, CommitTree(facts, component.repo, target.sound or target.commit))
    folders = FragmentFolder(before, base), FragmentFolder(after, merged), sound
    return FragmentDiff(*folders, files, target.outside, base.deleted)


def _broken_by_settings(comparison: FragmentDiff, component: Component) -> list[Problem]:
    """A change's own settings excuse nothing, but they must work once it has landed."""
    merged = comparison.after.tree
    landed = component.format_in(merged)
    if landed == comparison.after.format:
        return []
    faults = replace(comparison, after=FragmentFolder(landed, merged)).validity_faults()
    return [fault for fault in faults if fault.blocks]


def _suggesting(fault: Problem, number: int) -> Problem:
    mends = fault.code in (FragmentCode.NO_CREDIT, FragmentCode.NOT_A_PULL)
    return replace(fault, suggestion=str(number)) if mends else fault


def _unreadable(gap: MissingObject) -> Problem:
    return file_problem(
        FragmentCode.UNREADABLE, "", found=gap.object_id, level=ProblemLevel.OBSTACLE
    )
