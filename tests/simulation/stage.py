"""The people and repositories of a story. A step that no longer makes sense raises `Moot`."""

from urllib.parse import quote

from bot.sandbox import Refused
from bot.sandbox.driver import Person
from bot.sandbox.refusals import Refusal
from bot.sandbox.routing import Call, Reply, match
from tests.simulation.oracle.records import Command
from tests.simulation.oracle.truth import SHARED
from tests.simulation.script import MOST_CHANGES

COLLABORATORS = ("author", "committer", "reviewer")
"""They may write until a step takes that away. `maintainer` and `contributor` always may."""
REVIEW_APP, LABEL_APP = "review-app", "label-app"
"""The config never names the first."""


class Moot(Exception):
    pass


class _Instant(Person):
    """Calls the sandbox's routes without HTTP, so the bot never sees half of a step."""

    def __init__(self, hub, person):
        self.login, self.site, self._hub = person.login, hub.site, hub
        self._caller = hub.tokens[person.token]

    async def request(self, method, path, body=None, **query):
        route, args = match(method, quote(path, safe="/%"))
        repo = self._hub.find_repo(f"{args['owner']}/{args['repo']}") if "repo" in args else None
        url = self.site.api + path
        try:
            result = route.handler(Call(self._hub, self._caller, url, args, query, body, "", repo))
        except Refusal as refusal:
            raise Refused(refusal.status, refusal.message) from None
        return result.body if isinstance(result, Reply) else result


def text_of(name):
    return "".join(f"{name}, line {number}\n" for number in (1, 2, 3))


FIRST_FILES = {
    path: text_of(f"{path} at first")
    for path in (SHARED, *(f"c{change}/code" for change in range(1, MOST_CHANGES + 1)))
}


class Stage:
    def __init__(self, sandbox, journal, clock, script):
        self.sandbox, self.journal, self.clock, self.script = sandbox, journal, clock, script
        logins = ("maintainer", "contributor", "outsider", *COLLABORATORS)
        people = {login: sandbox.person(login) for login in logins}
        people["triager"] = sandbox.person("triager", "triage")
        people[LABEL_APP] = sandbox.other_app(LABEL_APP, pull_requests="write")
        people[REVIEW_APP] = sandbox.other_app(REVIEW_APP, contents="write", pull_requests="write")
        self.people = {name: _Instant(sandbox.hub, person) for name, person in people.items()}
        self.repos, self.threads = {}, {}

    @property
    def now(self):
        return self.journal.moments[-1]

    def require_open(self, *refs):
        if not set(refs) <= set(self.now.open_refs):
            raise Moot

    def pause(self):
        """GitHub's times are whole seconds, so only this shows which of two steps came first."""
        self.clock.skip(2)

    async def thread(self, ref, by="maintainer"):
        if ref not in self.threads:
            self.require_open(ref)  # The bot has opened it, or has yet to.
            name, _, number = ref.partition("#")
            self.threads[ref] = await self.repos[name].pull(int(number))
        return self.threads[ref].by(self.people[by])

    async def write(self, ref, words, reply_opens="", by="maintainer"):
        made = await (await self.thread(ref, by)).comment(f"/merge-train {words}")
        at = len(self.journal.moments)
        self.journal.commands.append(Command(at, made["id"], ref, words, by, reply_opens))
