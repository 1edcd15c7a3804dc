"""Renders documents as HTML. Jinja escapes users' text, and Markdown has HTML turned off."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markdown_it import MarkdownIt
from markupsafe import Markup

from bot.report.markdown import counted, printable
from bot.report.site import graph
from bot.report.site.documents import SiteChannel, SiteProject, SitePull
from bot.report.site.labels import OPEN_STATES, describe_lag, label


def render(template: str, **values: Any) -> str:
    return _environment().get_template(f"{template}.html").render(values)


@cache
def _markdown() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
    parser.validateLink = lambda url: url.startswith(("https://", "http://"))  # type: ignore[method-assign]
    # On a phone, a wide table scrolls by itself, and a keyboard can reach it to do so.
    parser.add_render_rule(
        "table_open", lambda *_: '<div class="card scrolls" tabindex="0"><table>'
    )
    parser.add_render_rule("table_close", lambda *_: "</table></div>")
    return parser.disable("image")


def _inline(markdown: str) -> Markup:
    return Markup(_markdown().renderInline(markdown).replace("\u2060", "") if markdown else "")


def _blocks(markdown: str) -> Markup:
    return Markup(_markdown().render(markdown).replace("\u2060", ""))


def _time(moment: datetime) -> Markup:
    moment = moment.astimezone(UTC)
    return Markup('<time datetime="{}">{}</time>').format(
        f"{moment:%Y-%m-%dT%H:%M:%SZ}", f"{moment.day} {moment:%b %Y, %H:%M} UTC"
    )


def _by_state(pulls: Iterable[SitePull]) -> dict[str, list[SitePull]]:
    groups: dict[str, list[SitePull]] = {state: [] for state in OPEN_STATES}
    for pull in pulls:
        groups[pull.state].append(pull)
    return {state: members for state, members in groups.items() if members}


def _tones(pulls: Iterable[SitePull]) -> Counter[str]:
    return Counter(label("state", pull.state).tone for pull in pulls)


def _authors(project: SiteProject) -> list[str]:
    groups = [*(channel.pulls for channel in project.channels), project.other_pulls]
    return sorted({pull.author for pulls in groups for pull in pulls}, key=str.lower)


def _channel_layouts(whole: SiteProject, shown: SiteChannel) -> Sequence[graph.GraphLayout]:
    """The graphs that hold a shown pull request, whole: what it waits for matters too."""
    (pulls,) = (channel.pulls for channel in whole.channels if channel.name == shown.name)
    elsewhere = (str(pull) for channel in whole.channels for pull in channel.pulls)
    wanted = set(map(str, shown.pulls))
    return [
        layout
        for layout in graph.lay_out(pulls, elsewhere)
        if any(str(node.change) in wanted for unit in layout.units for node in unit)
    ]


def _without_controls(value: Any) -> Any:
    """Drop control characters, which could turn the text around a title backwards."""
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("bot.report.site"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        finalize=_without_controls,
    )
    environment.filters |= {
        "inline": _inline,
        "blocks": _blocks,
        "time": _time,
        "counted": counted,
        "by_state": _by_state,
        "tones": _tones,
        "authors": _authors,
        "lag": describe_lag,
    }
    environment.globals.update(
        label=label, open_states=OPEN_STATES, graphs=_channel_layouts, lay_out=graph.lay_out
    )
    return environment
