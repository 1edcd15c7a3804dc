"""The table of REST routes, and what a handler is given."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, TypeVar
from urllib.parse import unquote, urlencode

from bot.sandbox.hub import Hub
from bot.sandbox.refusals import Refusal, invalid, not_found
from bot.sandbox.state import Account, Caller, Issue, Json, Pull, Repo

T = TypeVar("T")
REQUIRED: Any = object()
REPO = "/repos/{owner}/{repo}"
WITH_SLASHES = {"ref", "branch", "path", "basehead"}
LONGEST_BODY = 65536


@dataclass(slots=True)
class Reply:
    """A handler's response, with its status and headers."""

    status: int
    body: Any = None
    headers: dict[str, str] = field(default_factory=dict)


class Fields:
    """A JSON object from a request, whose wrong or missing fields are refused as they are read."""

    def __init__(self, given: Any) -> None:
        if not isinstance(given, dict):
            raise Refusal(422, "Invalid request.\n\nAn object was expected.")
        self.given: Json = given

    def __contains__(self, name: str) -> bool:
        return name in self.given

    def get(self, name: str, kind: type, default: Any = REQUIRED) -> Any:
        value = self.given.get(name)
        if value is None:
            if default is REQUIRED:
                raise Refusal(422, f'Invalid request.\n\n"{name}" wasn\'t supplied.')
            return default
        if type(value) is not kind:
            raise Refusal(422, f"Invalid request.\n\nFor 'properties/{name}', the type is wrong.")
        return value

    def text(self, name: str, default: Any = REQUIRED, longest: int | None = None) -> Any:
        value = self.get(name, str, default)
        if value and longest and len(value) > longest:
            raise invalid("Request", name, f"{name} is too long (maximum is {longest} characters)")
        return value

    def choice(self, name: str, among: Collection[str], default: Any = REQUIRED) -> Any:
        value = self.get(name, str, default)
        if value is not default and value not in among:
            raise Refusal(422, f"Invalid request.\n\n{value} is not a member of {list(among)}.")
        return value

    def time(self, name: str) -> datetime | None:
        if (value := self.text(name, None)) is None:
            return None
        try:
            when = datetime.fromisoformat(value)
        except ValueError:
            raise invalid("Request", name, f"{name} must be in ISO 8601 format") from None
        return when.astimezone(UTC) if when.tzinfo else when.replace(tzinfo=UTC)

    def each(self, name: str, kind: type = str) -> list[Any]:
        return [Fields({name: item}).get(name, kind) for item in self.get(name, list, [])]


@dataclass(slots=True)
class Call:
    """One request to the REST API, as its handler sees it."""

    hub: Hub
    caller: Caller
    url: str
    args: dict[str, str]
    query: dict[str, str]
    json: Any
    accept: str
    target: Repo | None = None

    @property
    def repo(self) -> Repo:
        assert self.target
        return self.target

    @property
    def actor(self) -> Account:
        if self.caller.account is None:
            raise Refusal(401, "Requires authentication")
        return self.caller.account

    @property
    def body(self) -> Fields:
        return Fields({} if self.json is None else self.json)

    @property
    def issue(self) -> Issue:
        return self.find(self.repo.issues, "issue_number")

    @property
    def pull(self) -> Pull:
        found = self.find(self.repo.issues, "pull_number")
        if not isinstance(found, Pull):
            raise not_found()
        return found

    def find(self, among: dict[int, T], argument: str) -> T:
        if (found := among.get(int(self.args[argument]))) is None:
            raise not_found()
        return found

    def account(self, login: str) -> Account:
        if (found := self.hub.accounts.get(login.lower())) is None:
            raise not_found()
        return found

    def commit(self, name: str, status: int = 422) -> str:
        if (sha := self.repo.resolve(name)) is None:
            raise Refusal(status, f"No commit found for SHA: {name}")
        return sha

    def number(self, name: str, default: int) -> int:
        given = self.query.get(name, "")
        return (int(given) if re.fullmatch("[0-9]{1,18}", given) else 0) or default

    def link(self, **changed: object) -> str:
        return f"<{self.url}?{urlencode(self.query | changed)}>"

    def page(self, items: Sequence[T], shape: Callable[[T], Any], key: str | None = None) -> Reply:
        """One page of a list; with `key`, inside an object that gives the total."""
        size, page = min(self.number("per_page", 30), 100), self.number("page", 1)
        last = max(-(-len(items) // size), 1)
        links = {"prev": page - 1} if page > 1 else {}
        links |= {"next": page + 1, "last": last} if page < last else {}
        links |= {"first": 1} if page > 1 else {}
        header = ", ".join(f'{self.link(page=to)}; rel="{rel}"' for rel, to in links.items())
        shown = [shape(item) for item in items[(page - 1) * size : page * size]]
        body = {"total_count": len(items), key: shown} if key else shown
        return Reply(200, body, {"Link": header} if header else {})

    def page_after(self, items: Sequence[Any], shape: Callable[[Any], Json], cursor: str) -> Reply:
        """One page of a list that is paged by a cursor: the id of the last item seen."""
        ids = [str(item.id) for item in items]
        start = ids.index(self.query[cursor]) + 1 if self.query.get(cursor) in ids else 0
        end = start + min(self.number("per_page", 30), 100)
        reply = Reply(200, [shape(item) for item in items[start:end]])
        if end < len(items):
            reply.headers["Link"] = f'{self.link(**{cursor: ids[end - 1]})}; rel="next"'
        return reply


Handler = Callable[[Call], Any]


@dataclass(frozen=True, slots=True)
class Route:
    """A REST endpoint, with the access that it needs."""

    method: str
    template: str
    """As in GitHub's OpenAPI description."""
    pattern: re.Pattern[str]
    needs: str
    role: str | None
    handler: Handler


ROUTES: list[Route] = []


def _group(match: re.Match[str]) -> str:
    name = match[1]
    if name.endswith(("_id", "_number")):
        return f"(?P<{name}>[0-9]{{1,18}})"
    if name == "path":
        return "?(?P<path>(?:(?<=/).*)?)"  # The root folder may come without its slash.
    return f"(?P<{name}>{'.+' if name in WITH_SLASHES else '[^/]+'})"


def route(line: str, needs: str = "", role: str | None = None) -> Callable[[Handler], Handler]:
    """Serve `METHOD /path`, where `~` stands for a repository's path.

    `needs` is `jwt`, or what `access.authorize` takes. A handler returns a `Reply`, or JSON for
    status 200, or None for 204. It never waits, so each request changes the sandbox in one step.
    """
    method, template = line.replace("~", REPO).split()
    pattern = re.compile(re.sub(r"\{(\w+)\}", _group, template))

    def register(handler: Handler) -> Handler:
        ROUTES.append(Route(method, template, pattern, needs, role, handler))
        # `commits/{ref}/status` must be tried before `commits/{ref}`, as a ref may hold slashes.
        ROUTES.sort(key=lambda known: -known.template.count("/"))
        return handler

    return register


def match(method: str, raw_path: str) -> tuple[Route, dict[str, str]] | None:
    for known in ROUTES:
        if known.method == method and (found := known.pattern.fullmatch(raw_path)):
            return known, {name: unquote(value) for name, value in found.groupdict().items()}
    return None
