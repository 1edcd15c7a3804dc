"""The table of pages, and what a page's handler is given."""

import json
import re
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from typing import Any
from urllib.parse import parse_qsl

import jinja2
from aiohttp import web
from yarl import URL

from bot.sandbox.hub import Hub
from bot.sandbox.refusals import Refusal
from bot.sandbox.state import Account, Json


@dataclass(slots=True)
class Visit:
    """One request for a page, as its handler sees it."""

    hub: Hub
    args: dict[str, str]
    given: dict[str, str]
    """The query and the form together."""
    wants_json: bool

    @property
    def people(self) -> list[Account]:
        return [account for account in self.hub.accounts.values() if account.type == "User"]

    def offer_code(self, life: timedelta, **meaning: object) -> str:
        code = secrets.token_hex(20)
        self.hub.codes[code] = self.hub.now() + life, meaning
        return code


def redeem(hub: Hub, code: str, holding: str) -> Json | None:
    """What a code stands for, if it is of the wanted kind. It works once."""
    expires, meaning = hub.codes.get(code, (hub.now(), {}))
    if holding not in meaning or expires <= hub.now():
        return None
    del hub.codes[code]
    return meaning


Handler = Callable[[Visit], web.Response]
PAGES: list[tuple[re.Pattern[str], Handler]] = []


def page(line: str) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        PAGES.append((re.compile(re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", line)), handler))
        return handler

    return register


@page("GET /favicon.ico")
def _icon(visit: Visit) -> web.Response:
    """A browser may ask for it, even where a page names another."""
    return web.Response(status=204)


@cache
def _templates() -> jinja2.Environment:
    loader = jinja2.PackageLoader("bot.sandbox.pages")
    return jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)


def render(template: str, status: int = 200, **values: Any) -> web.Response:
    text = _templates().get_template(f"{template}.html").render(values)
    return web.Response(text=text, status=status, content_type="text/html")


def redirect(url: str, **query: str | None) -> web.Response:
    target = URL(url).update_query({key: value for key, value in query.items() if value})
    return web.Response(status=302, headers={"Location": str(target)})


def _form(request: web.BaseRequest, body: bytes) -> dict[str, str]:
    try:
        if request.content_type == "application/json":
            return {key: str(value) for key, value in json.loads(body).items()}
        return dict(parse_qsl(body.decode()))
    except (ValueError, AttributeError):
        raise Refusal(400, "The form cannot be read.") from None


def serve_page(hub: Hub, request: web.BaseRequest, body: bytes) -> web.Response | None:
    """None if there is no such page."""
    for pattern, handler in PAGES:
        if found := pattern.fullmatch(f"{request.method} {request.path}"):
            wants_json = "json" in request.headers.get("Accept", "")
            try:
                given = dict(request.query) | _form(request, body)
                return handler(Visit(hub, found.groupdict(), given, wants_json))
            except Refusal as refusal:
                return render("message", refusal.status, message=refusal.message)
    return None
