"""`merge-train status` shows a project from a running server."""

import asyncio
import json
import os
import re
from dataclasses import dataclass
from typing import Annotated, TypeVar

import typer
from yarl import URL

from bot.cli.output import FINDING, BadInput, JsonOption, print_json
from bot.report.site import terminal as words
from bot.report.site.access import GITHUB_DOWN
from bot.report.site.documents import SiteProject, SiteProjects

_Document = TypeVar("_Document")
_NAME = re.compile(r"[\w-]+/(?!\.\.?$)[\w.-]+", re.ASCII)
_PAGE = re.compile(r"(.*?)(?:/api)?/projects(?:/([^/]+/[^/]+).*)?/?")
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_TIMEOUT_SECONDS = 30


def status(
    project: Annotated[
        str,
        typer.Argument(
            metavar="PROJECT",
            help="OWNER/NAME, or its page's address. Unset: the server's only project.",
            show_default=False,
        ),
    ] = "",
    url: Annotated[
        str,
        typer.Option(
            "--url", metavar="URL", envvar="MERGE_TRAIN_PUBLIC_URL", help="The server's address."
        ),
    ] = "",
    search: Annotated[
        str,
        typer.Option(metavar="WORDS", help="Only pull requests with this title, number or author."),
    ] = "",
    channel: Annotated[str, typer.Option(metavar="NAME", help="Only this channel.")] = "",
    repo: Annotated[
        str, typer.Option(metavar="NAME", help="Only this repository's pull requests.")
    ] = "",
    author: Annotated[
        str, typer.Option(metavar="LOGIN", help="Only this person's pull requests.")
    ] = "",
    state: Annotated[
        str,
        typer.Option("--state", metavar="STATE", help="Such as needs_person, failing or ready."),
    ] = "",
    as_json: JsonOption = False,
) -> None:
    """Show what needs a person, the queue, what landed lately, and what is open.

    Exits with 1 if there is an alert, such as a freeze or a broken config.

    For a private project, set MERGE_TRAIN_TOKEN to a GitHub token that can read it.
    """
    project = project.strip()
    is_address = ":" in project or "/projects/" in project or "." in project.partition("/")[0]
    address = _address(project if is_address else url)
    page = _PAGE.fullmatch(address.path)
    name = (page and page[2]) if is_address or not project else project
    if name and not _NAME.fullmatch(name):
        raise BadInput(words.BAD_PROJECT)
    server = _Server(address.with_path((page[1] if page else address.path).rstrip("/")))
    given = {"channel": channel, "repo": repo, "author": author, "state": state, "q": search}
    filters = {key: value for key in given if (value := given[key] or address.query.get(key))}
    found, body = asyncio.run(server.project(name, filters))
    if as_json:
        print_json(json.loads(body))
    else:
        typer.echo("\n".join(words.project_lines(found, str(address.origin()))))
    if found.alerts or any(each.alerts for each in found.channels):
        raise typer.Exit(FINDING)


def _address(written: str) -> URL:
    if not (written := written.strip()):
        raise BadInput(words.NO_SERVER)
    try:
        address = URL(written if "://" in written else f"https://{written}")
        if "://" not in written and address.host in _LOOPBACK:
            address = address.with_scheme("http")
    except ValueError:
        raise BadInput(words.BAD_ADDRESS) from None
    if address.scheme not in ("http", "https") or not address.host or "@" in address.authority:
        raise BadInput(words.BAD_ADDRESS)
    return address


@dataclass(frozen=True, slots=True)
class _Server:
    root: URL

    async def project(self, name: str | None, filters: dict[str, str]) -> tuple[SiteProject, bytes]:
        if not name:
            listed, _ = await self._get(SiteProjects, None, {})
            if not listed.complete:  # The one that is left may not be the one that is meant.
                raise BadInput(GITHUB_DOWN)
            names = [each.name for each in listed.projects]
            if len(names) != 1:
                none = words.no_project(str(self.root), None)
                raise BadInput(words.which_project(names) if names else none)
            (name,) = names
        return await self._get(SiteProject, name, filters)

    def _headers(self) -> dict[str, str]:
        if not (token := os.environ.get("MERGE_TRAIN_TOKEN", "").strip()):
            return {}
        if not re.fullmatch(r"[\w.-]+", token, re.ASCII):
            raise BadInput(words.BAD_TOKEN)
        if self.root.scheme != "https" and self.root.host not in _LOOPBACK:
            raise BadInput(words.token_in_clear(str(self.root)))
        return {"Authorization": f"Bearer {token}"}

    async def _get(
        self, kind: type[_Document], name: str | None, query: dict[str, str]
    ) -> tuple[_Document, bytes]:
        import aiohttp
        from pydantic import TypeAdapter

        url = self.root.joinpath("api/projects", *filter(None, [name])).with_query(query)
        is_remote = self.root.host not in _LOOPBACK
        timeout = aiohttp.ClientTimeout(_TIMEOUT_SECONDS)
        try:
            async with (
                aiohttp.ClientSession(timeout=timeout, trust_env=is_remote) as session,
                session.get(url, headers=self._headers(), allow_redirects=False) as reply,
            ):
                body = await reply.read()
        except (aiohttp.ClientError, OSError, ValueError) as error:
            cause = getattr(error, "strerror", None) or "no answer"
            raise BadInput(words.unreachable(str(self.root), cause)) from None
        try:
            if reply.status == 200:
                return TypeAdapter(kind).validate_json(body), body
            refusal = TypeAdapter(dict[str, str]).validate_json(body)["error"]
        except (ValueError, KeyError):
            raise BadInput(words.not_merge_train(str(self.root), reply.status)) from None
        raise BadInput(words.no_project(str(self.root), name) if reply.status == 404 else refusal)
