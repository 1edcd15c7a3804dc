"""`merge-train fragments`: a pull request's verdicts on fragments, offline."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Annotated

import typer

from bot.cli.disk import Disk
from bot.cli.exits import FINDING, BadInput
from bot.cli.fragment_settings import find_settings
from bot.cli.output import JsonOption, print_json
from bot.report.fragments import problems as words
from bot.report.fragments.drafts import render_draft_for_terminal
from bot.report.markdown import plain, printable
from rules.config.settings import FragmentFormat, FragmentSettings
from rules.fragments.folders import FragmentFolder, load_format
from rules.fragments.formats import Format, FragmentDraft
from rules.fragments.lil import is_fragment_id
from rules.fragments.problems import FragmentCode, sort_problems
from rules.fragments.trees import is_within, join, leaves_root
from rules.problems import ParseError, Problem, ProblemLevel


@dataclass(frozen=True, slots=True)
class _Offline:
    """Takes on trust what only GitHub or another repository could confirm."""

    component: str

    def is_pull(self, number: int) -> bool:
        return True

    def holds(self, fragment_id: str) -> bool:
        return is_fragment_id(fragment_id) and not fragment_id.startswith(f"{self.component}-")


@dataclass(frozen=True, slots=True)
class _Outcome:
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
            help="Fragment files or folders. With none, the project's own folder.",
            show_default=False,
        ),
    ] = None,
    format_: Annotated[
        FragmentFormat | None,
        typer.Option("--format", help="Unset: what .github/merge-train.yml says."),
    ] = None,
    component: Annotated[
        str, typer.Option(metavar="NAME", help="This repository's key under `repos:`.")
    ] = "",
    pattern: Annotated[
        str, typer.Option(metavar="GLOB", help="For custom: the fragments' paths.")
    ] = "",
    schema: Annotated[str, typer.Option(metavar="FILE", help="For custom: a JSON Schema.")] = "",
    only_fragments: Annotated[
        bool, typer.Option("--only-fragments", help="Pass over paths outside the project's folder.")
    ] = False,
    base: Annotated[
        str, typer.Option(metavar="REV", help="Judge HEAD as a pull request into this branch.")
    ] = "",
    require: Annotated[
        bool, typer.Option("--require", help="With --base: it must add a fragment.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Validate release fragments.

    Exits with 1 if any has an error.
    """
    if (base and paths) or (require and not base):
        raise BadInput("give either PATH..., or --base with or without --require.")
    try:
        root, settings = find_settings(format_, component, pattern, schema)
        if base:
            outcome = _check_commits(root, settings, component, base, require)
        else:
            outcome = _check_files(Disk(root), settings, component, paths or [], only_fragments)
    except OSError as error:
        raise BadInput(f"cannot read {error.filename}: {error.strerror}.") from None
    if as_json:
        print_json(_json(outcome))
    else:
        typer.echo(_as_text(outcome))
    if outcome.errors:
        raise typer.Exit(FINDING)


def _check_commits(
    root: Path, settings: FragmentSettings, component: str, base: str, require: bool
) -> _Outcome:
    from bot.cli.fragment_change import judge_head  # Git's plumbing is slow to import.

    top, judged = judge_head(root, settings, component, base, require, _Offline(component))
    return _Outcome(None, [_placed(fault, Disk(top)) for fault in judged.faults], judged.draft)


def _check_files(
    project: Disk,
    settings: FragmentSettings,
    component: str,
    paths: Sequence[Path],
    only_fragments: bool,
) -> _Outcome:
    try:
        format_ = load_format(settings, component, project, project)
    except ParseError as refusal:
        raise BadInput(_line(_placed(refusal.problem, project), labelled=False)) from None
    wanted: defaultdict[Disk, set[str]] = defaultdict(set)
    for path in paths:
        disk, name = _find(format_, project, path)
        if disk is project or not only_fragments:
            wanted[disk].add(name)
    checked: list[str] = []
    faults: list[Problem] = []
    for disk, names in (wanted if paths else {project: {""}}).items():
        folder = FragmentFolder(format_, disk)
        above = names - folder.entries.keys()
        chosen = [p for p in folder.entries if p in names or any(is_within(n, p) for n in above)]
        for fragment in folder.examine(chosen, _Offline(component)).values():
            checked.append(_shown(disk, fragment.path))
            faults += [_placed(fault, disk) for fault in fragment.faults]
    return _Outcome(checked, sort_problems(faults))


def _find(format_: Format, project: Disk, path: Path) -> tuple[Disk, str]:
    """Where a path lies in the project. Any other directory is read as its fragments' folder."""
    if not os.path.lexists(path):
        raise BadInput(f"{path} does not exist. Name a fragment, or a folder of them.")
    is_folder = path.is_dir() and not (path.is_symlink() and _in_folder(format_, project, path))
    place = path.resolve() if is_folder else path.parent.resolve() / path.name
    name = _relative(project, place)
    home = format_.folders[0]
    if _in_folder(format_, project, place):
        return project, name
    if not is_folder:
        return Disk(project.root, (home, place.parent), descends=False), join(home, place.name)
    if any(is_within(name, each) and project.locate(each).is_dir() for each in format_.folders):
        return project, name
    inner = place / home
    return Disk(project.root, (home, inner if inner.is_dir() else place)), home


def _relative(project: Disk, place: Path) -> str:
    return join(Path(os.path.relpath(place, project.root)).as_posix())


def _in_folder(format_: Format, project: Disk, place: Path) -> bool:
    name = _relative(project, place)
    return not leaves_root(name) and any(is_within(folder, name) for folder in format_.folders)


def _shown(disk: Disk, path: str) -> str:
    place = disk.locate(path)
    return str(place.relative_to(Path.cwd()) if place.is_relative_to(Path.cwd()) else place)


def _placed(fault: Problem, disk: Disk) -> Problem:
    """The fault as it stands offline, with paths that work from the current directory."""
    # An open pull request may be about to add it.
    if fault.code is FragmentCode.REQUIRES_ABSENT and is_fragment_id(fault.found):
        fault = replace(fault, level=ProblemLevel.WARNING)
    if fault.code is FragmentCode.DUPLICATE_ID:
        fault = replace(fault, expected=(_shown(disk, fault.expected[0]),))
    return replace(fault, path=_shown(disk, fault.path))


def _level(fault: Problem) -> str:
    return "error" if fault.blocks else "warning"


def _line(fault: Problem, labelled: bool = True) -> str:
    label = f" {_level(fault)}:" if labelled else ""
    path = " ".join(printable(fault.path).splitlines())
    return f"{path}:{fault.line}:{label} {plain(words.explain_fragment_problem(fault))}"


def _json(outcome: _Outcome) -> dict[str, object]:
    findings = [
        {
            "path": fault.path,
            "line": fault.line,
            "level": _level(fault),
            "code": fault.code.value,
            "message": plain(words.explain_fragment_problem(fault)),
        }
        for fault in outcome.faults
    ]
    draft = {"draft": asdict(outcome.draft)} if outcome.draft else {}
    files = {} if outcome.files is None else {"files": outcome.files}
    return {"valid": not outcome.errors, **files, "findings": findings, **draft}


def _as_text(outcome: _Outcome) -> str:
    lines = [_line(fault) for fault in outcome.faults]
    if outcome.draft:
        lines.append(printable(render_draft_for_terminal(outcome.draft)))
    files = None if outcome.files is None else len(outcome.files)
    warnings = len(outcome.faults) - outcome.errors
    return "\n".join([*lines, words.render_totals(files, outcome.errors, warnings)])
