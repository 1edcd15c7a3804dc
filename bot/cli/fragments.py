"""`merge-train fragments` validates release fragments offline."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Annotated

import typer

from bot.cli.fragment_settings import find_settings
from bot.cli.output import FINDING, BadInput, JsonOption, print_json
from bot.cli.working_tree import WorkingTree
from bot.report import fragment_problems as words
from bot.report.findings.fragments import render_draft_for_terminal
from bot.report.markdown import plain, printable
from rules.config.settings import FragmentFormat, FragmentSettings
from rules.fragments.folders import FragmentFolder, load_format
from rules.fragments.formats import Format, FragmentDraft
from rules.fragments.lil import is_fragment_id
from rules.fragments.problems import FragmentCode, sort_problems
from rules.fragments.trees import is_within, join, leaves_root
from rules.problems import ParseError, Problem, ProblemLevel


@dataclass(frozen=True, slots=True)
class _OfflineLookup:
    """Takes on trust what only GitHub or another repository could confirm."""

    component: str

    def is_pull(self, number: int) -> bool:
        return True

    def holds(self, fragment_id: str) -> bool:
        return is_fragment_id(fragment_id) and not fragment_id.startswith(f"{self.component}-")


@dataclass(frozen=True, slots=True)
class _Report:
    files: Sequence[str] | None
    """None when commits were judged."""
    faults: Sequence[Problem]
    draft: FragmentDraft | None = None

    @property
    def errors(self) -> int:
        return sum(fault.blocks for fault in self.faults)


def fragments(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="PATH",
            help="Fragment files or folders. Unset: the folder that the config names.",
            show_default=False,
        ),
    ] = None,
    format_: Annotated[
        FragmentFormat | None,
        typer.Option(
            "--format",
            metavar="NAME",
            help="lil, towncrier, changesets or custom. Unset: as in .github/merge-train.yml.",
        ),
    ] = None,
    component: Annotated[
        str,
        typer.Option(metavar="NAME", help="This repository's key under `repos:` in the config."),
    ] = "",
    pattern: Annotated[
        str, typer.Option(metavar="GLOB", help="For --format custom: the fragments' paths.")
    ] = "",
    schema: Annotated[
        str, typer.Option(metavar="FILE", help="For --format custom: a JSON Schema.")
    ] = "",
    only_fragments: Annotated[
        bool, typer.Option("--only-fragments", help="Skip paths outside the folder of fragments.")
    ] = False,
    base: Annotated[
        str, typer.Option(metavar="REV", help="Judge HEAD as a pull request into this branch.")
    ] = "",
    require: Annotated[
        bool, typer.Option("--require", help="With --base: fail unless HEAD adds a fragment.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Validate fragments, the files in which pull requests write their release notes.

    Exits with 1 if any has an error.
    """
    if (base and paths) or (require and not base):
        raise BadInput("give either PATH..., or --base with or without --require.")
    try:
        root, settings = find_settings(format_, component, pattern, schema)
        if base:
            report = _check_commits(root, settings, component, base, require)
        else:
            report = _check_files(
                WorkingTree(root), settings, component, paths or [], only_fragments
            )
    except OSError as error:
        raise BadInput(f"cannot read {error.filename}: {error.strerror}.") from None
    if as_json:
        print_json(_json(report))
    else:
        typer.echo(_as_text(report))
    if report.errors:
        raise typer.Exit(FINDING)


def _check_commits(
    root: Path, settings: FragmentSettings, component: str, base: str, require: bool
) -> _Report:
    from bot.cli.fragment_change import check_head  # Git's plumbing is slow to import.

    top, judged = check_head(root, settings, component, base, require, _OfflineLookup(component))
    faults = [_for_terminal(fault, WorkingTree(top)) for fault in judged.faults]
    return _Report(None, faults, judged.draft)


def _check_files(
    project: WorkingTree,
    settings: FragmentSettings,
    component: str,
    paths: Sequence[Path],
    only_fragments: bool,
) -> _Report:
    try:
        format_ = load_format(settings, component, project, project)
    except ParseError as refusal:
        raise BadInput(_line(_for_terminal(refusal.problem, project), labelled=False)) from None
    wanted: defaultdict[WorkingTree, set[str]] = defaultdict(set)
    for path in paths:
        tree, name = _find(format_, project, path)
        if tree is project or not only_fragments:
            wanted[tree].add(name)
    checked: list[str] = []
    faults: list[Problem] = []
    for tree, names in (wanted if paths else {project: {""}}).items():
        folder = FragmentFolder(format_, tree)
        above = names - folder.entries.keys()
        chosen = [p for p in folder.entries if p in names or any(is_within(n, p) for n in above)]
        for fragment in folder.examine(chosen, _OfflineLookup(component)).values():
            checked.append(_display_path(tree, fragment.path))
            faults += [_for_terminal(fault, tree) for fault in fragment.faults]
    return _Report(checked, sort_problems(faults))


def _find(format_: Format, project: WorkingTree, path: Path) -> tuple[WorkingTree, str]:
    """Where a path lies in the project. Any other directory is read as its fragments' folder."""
    if not os.path.lexists(path):
        raise BadInput(f"{path} does not exist. Name a fragment, or a folder of them.")
    is_folder = path.is_dir() and not (path.is_symlink() and _in_folder(format_, project, path))
    full = path.resolve() if is_folder else path.parent.resolve() / path.name
    name = _relative(project, full)
    home = format_.folders[0]
    if _in_folder(format_, project, full):
        return project, name
    if not is_folder:
        tree = WorkingTree(project.root, (home, full.parent), recursive=False)
        return tree, join(home, full.name)
    if any(is_within(name, each) and project.locate(each).is_dir() for each in format_.folders):
        return project, name
    inner = full / home
    return WorkingTree(project.root, (home, inner if inner.is_dir() else full)), home


def _relative(project: WorkingTree, full: Path) -> str:
    return join(Path(os.path.relpath(full, project.root)).as_posix())


def _in_folder(format_: Format, project: WorkingTree, full: Path) -> bool:
    name = _relative(project, full)
    return not leaves_root(name) and any(is_within(folder, name) for folder in format_.folders)


def _display_path(tree: WorkingTree, path: str) -> str:
    full = tree.locate(path)
    return str(full.relative_to(Path.cwd()) if full.is_relative_to(Path.cwd()) else full)


def _for_terminal(fault: Problem, tree: WorkingTree) -> Problem:
    """Adjust a problem for offline use, with paths that work from the current directory."""
    # An open pull request may be about to add it.
    if fault.code is FragmentCode.REQUIRES_ABSENT and is_fragment_id(fault.found):
        fault = replace(fault, level=ProblemLevel.WARNING)
    if fault.code is FragmentCode.DUPLICATE_ID:
        fault = replace(fault, expected=(_display_path(tree, fault.expected[0]),))
    return replace(fault, path=_display_path(tree, fault.path))


def _level(fault: Problem) -> str:
    return "error" if fault.blocks else "warning"


def _line(fault: Problem, labelled: bool = True) -> str:
    label = f" {_level(fault)}:" if labelled else ""
    path = " ".join(printable(fault.path).splitlines())
    return f"{path}:{fault.line}:{label} {plain(words.explain_fragment_problem(fault))}"


def _json(report: _Report) -> dict[str, object]:
    findings = [
        {
            "path": fault.path,
            "line": fault.line,
            "level": _level(fault),
            "code": fault.code.value,
            "message": plain(words.explain_fragment_problem(fault)),
        }
        for fault in report.faults
    ]
    draft = {"draft": asdict(report.draft)} if report.draft else {}
    files = {} if report.files is None else {"files": report.files}
    return {"valid": not report.errors, **files, "findings": findings, **draft}


def _as_text(report: _Report) -> str:
    lines = [_line(fault) for fault in report.faults]
    if report.draft:
        lines.append(printable(render_draft_for_terminal(report.draft)))
    files = None if report.files is None else len(report.files)
    warnings = len(report.faults) - report.errors
    return "\n".join([*lines, words.render_totals(files, report.errors, warnings)])
