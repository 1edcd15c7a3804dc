"""Checks the fragments of a change or a branch. These are the package's entry points."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from functools import partial

from rules.config.settings import FragmentSettings
from rules.content import Change, ChangedFiles, FileChange, TreeEntry, Unreadable
from rules.facts import Facts, decide_each
from rules.fragments.diff import FragmentDiff
from rules.fragments.folders import FragmentFolder, FragmentLookup, load_format
from rules.fragments.formats import DraftSource, Format, Fragment, FragmentDraft
from rules.fragments.problems import FragmentCode, file_problem, sort_problems
from rules.fragments.reverts import find_reverted
from rules.fragments.trees import CommitTree, FileTree, MergedTree, MissingObject
from rules.globs import matches_any
from rules.keys import RepoId, Sha
from rules.problems import ParseError, Problem, ProblemLevel


@dataclass(frozen=True, slots=True)
class Component:
    """A repository that has release fragments, with its settings for them."""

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
    """The result of checking a change's fragments."""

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
    source: DraftSource,
    excused: Iterable[Change] = (),
) -> FragmentVerdict:
    """What merging the change would do to fragments. Files of `excused` changes are left out."""
    try:
        files, *others = decide_each(partial(_changed_files, facts), [change, *excused])
        left_out = {file.path for other in others for file in other}
        files = tuple(file for file in files if file.path not in left_out)
        diff = _build_diff(facts, component, files, target)
        reverted = partial(find_reverted, facts, diff, change, target.commit)
        judged = _judge(diff, component, target, source, reverted)
        broken = [f for f in _broken_by_settings(diff, component) if f not in judged.faults]
        return replace(judged, faults=(*judged.faults, *broken))
    except ParseError as error:
        return FragmentVerdict((error.problem,))
    except MissingObject as missing:
        return FragmentVerdict((_unreadable(missing),))


def _judge(
    diff: FragmentDiff,
    component: Component,
    target: FragmentTarget,
    source: DraftSource,
    reverted: Callable[[], Collection[str]],
) -> FragmentVerdict:
    before, after = diff.before, diff.after
    faults = [*diff.validity_faults(), *diff.frozen_faults()]
    if source.number:
        faults = [_suggest_number(fault, source.number) for fault in faults]
    deletes, released = bool(diff.deleted), frozenset[str]()
    if after.format.is_release(before.format, diff.paths, deletes):
        released = diff.paths - after.format.outside_release(diff.paths, deletes)
    excused = released if released == diff.paths else released.union(reverted())
    faults = [f for f in faults if f.code != FragmentCode.DROPPED or f.path not in excused]
    if not target.required or is_exempt(component.settings, source.labels):
        return FragmentVerdict(sort_problems(faults))
    unexplained = [
        path
        for path in diff.paths_without_repairs
        if after.format.concerns(path) and not matches_any(component.settings.exempt_paths, path)
        if path not in excused
    ]
    code = [path for path in unexplained if not after.format.covers(path)]
    adds = (
        it.suffices and (not code or after.format.can_explain(it.path, code)) for it in diff.added
    )
    if any(adds) or not unexplained:
        return FragmentVerdict(sort_problems(faults))
    draft = after.format.draft(source, unexplained, after.ids.keys() | before.ids.keys())
    missing = file_problem(FragmentCode.MISSING, draft.path)
    return FragmentVerdict((missing, *sort_problems(faults)), draft)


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
    except ParseError as error:
        return (error.problem,)
    except MissingObject as missing:
        return (_unreadable(missing),)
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


def _build_diff(
    facts: Facts, component: Component, files: tuple[FileChange, ...], target: FragmentTarget
) -> FragmentDiff:
    base = CommitTree(facts, component.repo, target.commit)
    merged = MergedTree(base, files)
    try:
        before = component.format_in(base)
    except ParseError as broken:
        # The base's settings are broken. Only a change that fixes them is checked, by its own.
        try:
            before = after = component.format_in(merged)
        except ParseError:
            raise ParseError(replace(broken.problem, level=ProblemLevel.OBSTACLE)) from None
    else:
        after = component.format_in(base, merged)
    sound = FragmentFolder(before, CommitTree(facts, component.repo, target.sound or target.commit))
    folders = FragmentFolder(before, base), FragmentFolder(after, merged), sound
    return FragmentDiff(*folders, files, target.outside, base.deleted)


def _broken_by_settings(diff: FragmentDiff, component: Component) -> list[Problem]:
    """Finds the fragments that the change's own tool settings would make invalid."""
    merged = diff.after.tree
    landed = component.format_in(merged)
    if landed == diff.after.format:
        return []
    faults = replace(diff, after=FragmentFolder(landed, merged)).validity_faults()
    return [fault for fault in faults if fault.blocks]


def _suggest_number(fault: Problem, number: int) -> Problem:
    applies = fault.code in (FragmentCode.NO_CREDIT, FragmentCode.NOT_A_PULL)
    return replace(fault, suggestion=str(number)) if applies else fault


def _unreadable(missing: MissingObject) -> Problem:
    problem = file_problem(FragmentCode.UNREADABLE, "", found=missing.object_id)
    return replace(problem, level=ProblemLevel.OBSTACLE)
