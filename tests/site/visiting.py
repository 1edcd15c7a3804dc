"""Visits to the site over plain HTTP."""

import json
from dataclasses import dataclass

from aiohttp import ClientSession, CookieJar
from yarl import URL

from bot.work import locations
from tests.support.world import USUAL_LANES

LANES = USUAL_LANES | {locations.LANE: None}
APP = "/projects/acme/app"
VLLM = "/projects/acme/vllm"
HOSTILE = '<img src=x onerror="alert(1)"> </svg> [x](javascript:alert(1)) {{ 7 * 7 }}'


@dataclass
class Reply:
    status: int
    headers: dict
    text: str


class Visitor:
    def __init__(self, world):
        self.world = world
        self.session = ClientSession(cookie_jar=CookieJar(unsafe=True))

    async def __aenter__(self):
        return self

    async def __aexit__(self, *_):
        await self.session.close()

    async def get(self, path, method="GET", **options):
        url = URL(path if "://" in path else self.world.bot.url + path, encoded=True)
        async with self.session.request(method, url, allow_redirects=False, **options) as reply:
            return Reply(reply.status, reply.headers, await reply.text())

    async def json(self, path):
        await self.world.settle()
        reply = await self.get(path if path.startswith("/api") else f"/api{path}")
        assert reply.status == 200, reply.text
        document = json.loads(reply.text)
        keeps_the_conventions(document)
        return document

    async def callback_for(self, person, login="/login"):
        """Go through GitHub's page, as far as the address that it sends the browser back to."""
        allow_sign_in(self.world)
        asked = URL((await self.get(login)).headers["Location"])
        form = {**asked.query, "login": person.login if person else ""}
        chosen = await self.get(str(asked.with_query(None)), "POST", data=form)
        return chosen.headers["Location"]

    async def sign_in(self, person, login="/login"):
        return await self.get(await self.callback_for(person, login))


def allow_sign_in(world):
    world.sandbox.app.callback_urls = [f"{world.bot.url}/login/callback"]


async def find_changes(world):
    await world.advance(locations.REST_SECONDS + 1)


def names(refs):
    return [f"{ref['repo']}#{ref['pr']}" for ref in refs]


def states(channel):
    return dict(zip(names(channel["pulls"]), (it["state"] for it in channel["pulls"]), strict=True))


def keeps_the_conventions(value):
    for key, each in value.items() if isinstance(value, dict) else ():
        if key == "pr":
            assert each is None or type(each) is int
        if key.endswith("s"):
            assert isinstance(each, list), key
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            keeps_the_conventions(each)
