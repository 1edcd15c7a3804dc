"""Renders documents as HTML. Jinja escapes users' text, and Markdown has HTML turned off."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markupsafe import Markup

from bot.report.markdown import counted, plain, printable
from bot.report.site import briefing, graph
from bot.report.site.documents import SiteChannel, SiteProject
from bot.report.site.filters import ProjectFilters
from bot.report.site.labels import (
    OPEN_STATES,
    describe_lag,
    describe_progress,
    describe_target,
    describe_time,
    label,
    lock_file_name,
)
from bot.report.site.terms import link_terms

if TYPE_CHECKING:
    from jinja2 import Environment


def render(template: str, **values: Any) -> str:
    return _environment().get_template(f"{template}.html").render(values)


@cache
def _markdown() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
    parser.validateLink = lambda url: url.startswith(("https://", "http://"))  # type: ignore[method-assign]
    parser.core.ruler.push("label_cells", _label_cells)
    # A wide table scrolls by itself, and a keyboard can reach it to do so.
    parser.add_render_rule(
        "table_open", lambda *_: '<div class="card scrolls" tabindex="0"><table>'
    )
    parser.add_render_rule("table_close", lambda *_: "</table></div>")
    return parser.disable("image")


def _label_cells(state: StateCore) -> None:
    """Name each cell by its column, as a phone shows a row as a few lines, with no headings."""
    headings: list[str] = []
    column = 0
    for token, content in pairwise(state.tokens):
        if token.type == "table_open":
            headings = []
        elif token.type == "th_open":
            headings.append(plain(content.content).replace("`", ""))
        elif token.type == "tr_open":
            column = 0
        elif token.type == "td_open":
            token.attrSet("data-label", headings[column])
            column += 1


def _inline(markdown: str) -> Markup:
    return Markup(_markdown().renderInline(markdown).replace("\u2060", "") if markdown else "")


def _blocks(markdown: str) -> Markup:
    return Markup(_markdown().render(markdown).replace("\u2060", ""))


def _time(moment: datetime) -> Markup:
    moment = moment.astimezone(UTC)
    return Markup('<time datetime="{}">{}</time>').format(
        f"{moment:%Y-%m-%dT%H:%M:%SZ}", describe_time(moment)
    )


def _authors(project: SiteProject) -> list[str]:
    return sorted({pull.author for pull in briefing.all_pulls(project)}, key=str.lower)


def _tile_counts(whole: SiteProject, filters: ProjectFilters) -> dict[str, int]:
    """How long the list would be with each `state`, or with none, and the other filters kept."""
    pulls = briefing.all_pulls(replace(filters, state="").apply(whole))
    return {"": len(pulls)} | briefing.count_states(pulls)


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
def _environment() -> "Environment":
    # Imported late, so that a server whose site nobody opens does not hold it.
    from jinja2 import Environment, PackageLoader, StrictUndefined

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
        "all_alerts": briefing.all_alerts,
        "all_pulls": briefing.all_pulls,
        "needing_a_person": briefing.needing_a_person,
        "lately": briefing.lately,
        "by_state": briefing.by_state,
        "link_terms": link_terms,
        "authors": _authors,
        "lag": describe_lag,
        "progress": describe_progress,
        "target": describe_target,
    }
    environment.globals.update(
        label=label,
        tile_counts=_tile_counts,
        lock_file_name=lock_file_name,
        open_states=OPEN_STATES,
        graphs=_channel_layouts,
        lay_out=graph.lay_out,
    )
    return environment
