"""Renders a project for `merge-train status`: one line for each thing, so that `grep` works."""

from collections.abc import Iterable, Iterator, Sequence

import typer

from bot.report.markdown import counted, describe_share, listed, one_line, plain
from bot.report.site import documents
from bot.report.site.labels import describe_lag, label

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
    yield from _alerts(project.alerts)
    for channel in project.channels:
        yield from _channel(channel)
    yield from _section("Other branches", map(_pull, project.other_pulls))
    plans = (
        ("phase", it.phase, [f"{it.repo}#{it.issue}", _short(it.title), _landed(it)])
        for it in project.plans
        if it.phase not in ("complete", "closed")
    )
    yield from _section("Plans", plans)


def _landed(plan: documents.SitePlanSummary) -> str:
    return f"{plan.landed_count} of {counted(plan.step_count, 'step')} landed"


def _channel(channel: documents.SiteChannel) -> Iterator[str]:
    facts = [counted(len(channel.pulls), "open pull request")]
    facts += [describe_lag(channel)] if channel.backlog else []
    yield ""
    yield f"{typer.style(one_line(channel.name), bold=True)}: {one_line('; '.join(facts))}"
    yield from _alerts(channel.alerts)
    entries = (
        (
            "stage",
            it.stage,
            [_joined(it.pulls), plain(it.waits[0].detail if it.waits else it.summary)],
        )
        for it in channel.train
    )
    yield from _section("The train", entries)
    flaky = (
        ("check", "flaky", [it.repo, it.name, describe_share(it.flake_count, it.run_count, "run")])
        for it in channel.flaky_checks
    )
    yield from _section("Checks", flaky)
    yield from _section("Open pull requests", map(_pull, channel.pulls))
    owed = (
        ("twin", it.twin, [str(it), it.author, _short(it.title), _joined(it.twins)])
        for it in (channel.backlog.changes if channel.backlog else ())
        if it.landed
    )
    yield from _section(f"Not in {channel.promotes_to}", owed)


def _alerts(alerts: Iterable[documents.SiteFinding]) -> Iterator[str]:
    rows = (
        ("severity", it.severity, [f"{plain(it.title)}. {plain(it.next_step or it.detail)}"])
        for it in alerts
    )
    return _section("Needs attention", rows)


def _pull(pull: documents.SitePull) -> _Row:
    why = plain(pull.headline) or (label("event", "dropped").words if pull.dropped else "")
    return "state", pull.state, [str(pull), pull.author, _short(pull.title), why]


def _section(heading: str, rows: Iterable[_Row]) -> Iterator[str]:
    labelled = [(label(family, code), cells) for family, code, cells in rows]
    if not labelled:
        return
    table = [[one_line(cell) for cell in (said.words, *cells)] for said, cells in labelled]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    yield ""
    yield typer.style(f"  {one_line(heading)}", bold=True)
    for (said, _), row in zip(labelled, table, strict=True):
        first, *rest = map(str.ljust, row, widths)
        yield "  ".join(["", typer.style(first, fg=_COLOURS[said.tone]), *rest]).rstrip()


def _joined(refs: Iterable[documents.SiteRef]) -> str:
    return " + ".join(map(str, refs))


def _short(title: str | None) -> str:
    title = title or ""
    return title if len(title) <= _LONGEST_TITLE else title[: _LONGEST_TITLE - 1] + "…"
