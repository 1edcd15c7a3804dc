"""`merge-train fragments`: a pull request's verdicts on fragments, offline."""

import json
import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

import typer

from bot.cli.disk import Disk
from bot.cli.exits import FINDING, BadInput
from bot.cli.fragment_settings import find_settings
from bot.report import fragments as words
from bot.report.markdown import plain, printable
from rules.config.settings import FragmentFormat
from rules.fragments.faults import Fault, Flaw, Refused, Weight, in_order
from rules.fragments.folders import Folder, load_format
from rules.fragments.formats import Format
from rules.fragments.trees import join, leaves_root, within


@dataclass(frozen=True, slots=True)
class _Offline:
    """Takes on trust what only GitHub or another repository could confirm."""

    component: str

    def is_pull(self, number: int) -> bool:
        return True

    def holds(self, fragment_id: str) -> bool:
        return "-" in fragment_id and not fragment_id.startswith(f"{self.component}-")


def fragments(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="PATH...",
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
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Validate release fragments."""
    try:
        root, settings = find_settings(format_, component, pattern, schema)
        disk = Disk(root)
        try:
            found = load_format(settings, component, disk, disk)
        except Refused as refusal:
            raise BadInput(_line(_placed(refusal.fault, disk), labelled=False)) from None
        checked, faults = _check(found, disk, paths or [], component, only_fragments)
    except OSError as error:
        raise BadInput(f"cannot read {error.filename}: {error.strerror}.") from None
    faults = [_offline_weight(fault) for fault in faults]
    _show(checked, faults, as_json)
    if any(fault.blocks for fault in faults):
        raise typer.Exit(FINDING)


def _check(
    format_: Format, project: Disk, paths: Sequence[Path], component: str, only_fragments: bool
) -> tuple[list[str], list[Fault]]:
    wanted: defaultdict[Disk, set[str]] = defaultdict(set)
    for path in paths:
        disk, name = _find(format_, project, path)
        if disk is project or not only_fragments:
            wanted[disk].add(name)
    checked: list[str] = []
    faults: list[Fault] = []
    for disk, names in (wanted if paths else {project: {""}}).items():
        folder = Folder(format_, disk)
        above = names - folder.entries.keys()
        chosen = [p for p in folder.entries if p in names or any(within(n, p) for n in above)]
        for fragment in folder.examine(chosen, _Offline(component)).values():
            checked.append(_shown(disk, fragment.path))
            faults += [_placed(fault, disk) for fault in fragment.faults]
    return checked, list(in_order(faults))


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
    if any(within(name, each) and project.locate(each).is_dir() for each in format_.folders):
        return project, name
    inner = place / home
    return Disk(project.root, (home, inner if inner.is_dir() else place)), home


def _relative(project: Disk, place: Path) -> str:
    return join(Path(os.path.relpath(place, project.root)).as_posix())


def _in_folder(format_: Format, project: Disk, place: Path) -> bool:
    name = _relative(project, place)
    return not leaves_root(name) and any(within(folder, name) for folder in format_.folders)


def _shown(disk: Disk, path: str) -> str:
    place = disk.locate(path)
    return str(place.relative_to(Path.cwd()) if place.is_relative_to(Path.cwd()) else place)


def _placed(fault: Fault, disk: Disk) -> Fault:
    """The fault, with paths that work from the current directory."""
    if fault.flaw is Flaw.DUPLICATE_ID:
        fault = replace(fault, wanted=(_shown(disk, fault.wanted[0]),))
    return replace(fault, path=_shown(disk, fault.path))


def _offline_weight(fault: Fault) -> Fault:
    """An open pull request may be about to add a required fragment."""
    return replace(fault, weight=Weight.WARNING) if fault.flaw is Flaw.REQUIRES_ABSENT else fault


def _level(fault: Fault) -> str:
    return "error" if fault.blocks else "warning"


def _line(fault: Fault, labelled: bool = True) -> str:
    label = f" {_level(fault)}:" if labelled else ""
    path = " ".join(printable(fault.path).splitlines())
    return f"{path}:{fault.line}:{label} {plain(words.explain(fault))}"


def _show(checked: list[str], faults: list[Fault], as_json: bool) -> None:
    errors = sum(fault.blocks for fault in faults)
    if as_json:
        findings = [
            {
                "path": fault.path,
                "line": fault.line,
                "level": _level(fault),
                "code": fault.flaw.value,
                "message": plain(words.explain(fault)),
            }
            for fault in faults
        ]
        typer.echo(json.dumps({"valid": not errors, "files": checked, "findings": findings}))
        return
    for fault in faults:
        typer.echo(_line(fault))
    typer.echo(words.tally(len(checked), errors, len(faults) - errors))
