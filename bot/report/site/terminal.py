"""Renders a project for `merge-train status`: one line for each thing, so that `grep` works."""

from collections.abc import Iterable, Iterator, Sequence

import typer

from bot.report.markdown import counted, describe_share, listed, one_line, plain
from bot.report.site import briefing, documents
from bot.report.site.labels import (
    describe_lag,
    describe_progress,
    describe_target,
    describe_time,
    label,
)

_COLOURS = {"good": "green", "moving": "magenta", "waiting": "yellow", "bad": "red", "quiet": None}
_LONGEST_TITLE = 56

_Row = tuple[str, str, Sequence[str]]
"""A code's family, the code, and the cells that follow its label."""

NO_SERVER = (
    "Say which server to ask: give a project's address, such as "
    "https://train.example.com/projects/acme/app, or --url, or set MERGE_TRAIN_PUBLIC_URL."
)
BAD_ADDRESS = "That is not a plain web address. Write it like https://train.example.com"
BAD_PROJECT = "Name the project as OWNER/NAME, or give its page's address."
BAD_TOKEN = "MERGE_TRAIN_TOKEN is not a GitHub token. Give the token alone."
_PRIVATE = "For a private one, set MERGE_TRAIN_TOKEN to a GitHub token that reads all of it."


def token_in_clear(server: str) -> str:
    return f"{server} would get MERGE_TRAIN_TOKEN unencrypted. Use its https:// address."


def unreachable(server: str, cause: str) -> str:
    return f"{server} cannot be reached: {cause}. Check the address, and that the server runs."


def not_merge_train(server: str, status: int) -> str:
    return (
        f"{server} answered {status}, and not as merge-train does. "
        "Give the address at which a browser shows its projects."
    )


def no_project(server: str, name: str | None) -> str:
    return f"{server} shows no project{f' {name}' if name else ''}. {_PRIVATE}"


def which_project(names: Sequence[str]) -> str:
    more = [f"{len(names) - 20:,} more"] if names[20:] else []
    return f"Name a project: {listed([*names[:20], *more], 'or')}."


def project_lines(project: documents.SiteProject, server: str) -> Iterator[str]:
    mode = " (mode: report)" if project.mode == "report" else ""
    address = one_line(server + project.page)
    yield f"{typer.style(one_line(project.name), bold=True)}{mode}  {address}"
    pulls = briefing.all_pulls(project)
    urgent = briefing.needing_a_person(pulls)
    yield from _section("Alerts", map(_alert, briefing.all_alerts(project)))
    yield from _section("Needs a person", (_pull(it, project, with_step=True) for it in urgent))
    for channel in project.channels:
        yield from _section(f"Queue for {channel.name}", map(_entry, channel.train))
    yield from _section("Landed or left lately", map(_event, briefing.lately(project)))
    rest = briefing.by_state(it for it in pulls if not it.needs_person).values()
    heading = "Other open pull requests" if urgent else "Open pull requests"
    yield from _section(heading, (_pull(it, project) for group in rest for it in group))
    plans = (
        ("phase", it.phase, [f"{it.repo}#{it.issue}", _short(it.title), describe_progress(it)])
        for it in project.plans
        if it.phase not in ("complete", "closed")
    )
    yield from _section("Plans", plans)
    for channel in project.channels:
        yield from _channel(channel)


def _channel(channel: documents.SiteChannel) -> Iterator[str]:
    facts = [counted(len(channel.pulls), "open pull request")]
    facts += [describe_lag(channel)] if channel.backlog else []
    yield ""
    yield f"{typer.style(one_line(channel.name), bold=True)}: {one_line('; '.join(facts))}"
    flaky = (
        ("check", "flaky", [it.repo, it.name, describe_share(it.flake_count, it.run_count, "run")])
        for it in channel.flaky_checks
    )
    yield from _section("Checks", flaky)
    owed = (
        ("twin", it.twin, [str(it), it.author, _short(it.title), _joined(it.twins)])
        for it in (channel.backlog.changes if channel.backlog else ())
        if it.landed
    )
    yield from _section(f"Not in {channel.promotes_to}", owed)


def _alert(alert: documents.SiteFinding) -> _Row:
    words = f"{plain(alert.title)}. {plain(alert.next_step or alert.detail)}"
    return "severity", alert.severity, [", ".join(alert.repos), words]


def _pull(
    pull: documents.SitePull, project: documents.SiteProject, with_step: bool = False
) -> _Row:
    why = plain(pull.headline) or (label("event", "dropped").words if pull.dropped else "")
    if with_step and pull.next_step:
        why = f"{why.removesuffix('.')}. {plain(pull.next_step)}"
    has_choice = project.channels[1:] or project.other_pulls
    into = [describe_target(pull)] if has_choice else []
    return "state", pull.state, [str(pull), *into, pull.author, _short(pull.title), why]


def _entry(entry: documents.SiteQueueEntry) -> _Row:
    when = f"lands around {describe_time(entry.estimate)}" if entry.estimate else ""
    why = plain(entry.waits[0].detail if entry.waits else entry.summary)
    return "stage", entry.stage, [_joined(entry.pulls), when, why]


def _event(event: documents.SiteEvent | documents.SiteMerge) -> _Row:
    if isinstance(event, documents.SiteMerge):
        how = f"Into {describe_target(event)}, {label('event', 'merged').meaning}."
        return "event", "merged", [str(event), describe_time(event.at), _short(event.title), how]
    why = plain(event.reason.detail.partition("\n")[0]) if event.reason else ""
    titles = _short("; ".join(it.title or "" for it in event.pulls))
    waivers = (plain(it.detail) for request in event.requests for it in request.waivers)
    said = " ".join(filter(None, [why, *waivers]))
    return "event", event.kind, [_joined(event.pulls), describe_time(event.at), titles, said]


def _section(heading: str, rows: Iterable[_Row]) -> Iterator[str]:
    labelled = [(label(family, code), cells) for family, code, cells in rows]
    if not labelled:
        return
    table = [[one_line(cell) for cell in (said.words, *cells)] for said, cells in labelled]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    yield ""
    yield typer.style(f"  {one_line(heading)}", bold=True)
    for (said, _), row in zip(labelled, table, strict=True):
        first, *rest = (cell.ljust(width) for cell, width in zip(row, widths, strict=True) if width)
        yield "  ".join(["", typer.style(first, fg=_COLOURS[said.tone]), *rest]).rstrip()


def _joined(refs: Iterable[documents.SiteRef]) -> str:
    return " + ".join(map(str, refs))


def _short(title: str | None) -> str:
    title = title or ""
    return title if len(title) <= _LONGEST_TITLE else title[: _LONGEST_TITLE - 1] + "…"
