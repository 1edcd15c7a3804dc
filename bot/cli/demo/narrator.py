"""Shows what people would see on GitHub. All of it is read back from the sandbox."""

import re
from dataclasses import dataclass, field

from rich.console import Console, Group, RenderableType
from rich.markdown import Markdown
from rich.panel import Panel
from rich.text import Text

from bot.report.glossary import MEANINGS, terms_in
from bot.sandbox import PullRequest, Repository, Sandbox
from bot.web.server import RunningBot

_WIDTH = 100
_COLOURS = {"success": "green", "action_required": "yellow", "failure": "red"}
_ADDRESS = re.compile(r"(?<!\\)\[((?:[^\]\\]|\\.)*)\]\([^)]*\)")
_MARKER = re.compile(r"<!-- merge-train:(\S+) -->\n")
_LEFT_OUT = re.compile(r"<!--.*?-->|<sub>.*</sub>")


@dataclass(frozen=True, slots=True)
class Narrator:
    """Prints the story, with the bot's checks and comments."""

    sandbox: Sandbox
    bot: RunningBot
    console: Console
    _explained: set[str] = field(default_factory=set)

    async def settle(self) -> None:
        """Wait until the bot has received every webhook, and has nothing left to do."""
        webhooks, attempts = self.sandbox.webhooks, None
        while not webhooks.idle or attempts != webhooks.attempts:
            await self.sandbox.delivered()
            attempts = webhooks.attempts
            await self.bot.quiet()

    def heading(self, words: str) -> None:
        self.console.print(Text(f"\n{words}", style="bold underline"))

    def tell(self, words: str) -> None:
        self.console.print(Text(f"\n{words}"), width=self._width)

    async def show_check(self, pull: PullRequest, *, whole: bool = True) -> None:
        await self.settle()
        run = await pull.check()
        assert run is not None, f"The bot posted no check on {_name(pull)}."
        colour, output = _COLOURS[run["conclusion"]], run["output"]
        verdict = Text.assemble((run["conclusion"], f"bold {colour}"), "  ", output["title"])
        shown = Group(verdict, _markdown(output["summary"])) if whole else verdict
        self._panel(shown, f"{_name(pull)} · {run['name']}", colour)
        self._explain(output["summary"] if whole else output["title"])

    async def command(self, pull: PullRequest, line: str) -> None:
        """A maintainer comments, and the bot answers."""
        before = await self._act(pull, f"comments on {_name(pull)}", line)
        await pull.by(self.sandbox.maintainer).comment(line)
        await self.show_comments(pull, before)

    async def label(self, pull: PullRequest, name: str) -> None:
        """A maintainer adds a label, and the bot answers."""
        before = await self._act(pull, f"labels {_name(pull)}", name)
        await pull.by(self.sandbox.maintainer).label(name)
        await self.show_comments(pull, before)

    async def _act(self, pull: PullRequest, doing: str, what: str) -> int:
        """Says what the maintainer does, and gives the number of the bot's comments so far."""
        await self.settle()
        self.console.print(Text.assemble(f"\nA maintainer {doing}: ", (what, "bold cyan")))
        return len(await pull.bot_comments())

    async def show_comments(self, pull: PullRequest, start: int) -> None:
        await self.settle()
        for body in (await pull.bot_comments())[start:]:
            marker = _MARKER.match(body)
            if marker and marker[1] != "status":
                self._comment(body[marker.end() :], f"merge-train, on {_name(pull)}")

    async def show_status(self, pull: PullRequest) -> None:
        """The one comment that the bot keeps up to date."""
        await self.settle()
        for body in await pull.bot_comments():
            marker = _MARKER.match(body)
            if marker and marker[1] == "status":
                self._comment(body[marker.end() :], f"The status comment on {_name(pull)}")

    async def show_release_notes(self, repo: Repository, tag: str) -> None:
        release = await repo.request("GET", f"/releases/tags/{tag}")
        notes, _, _ = release["body"].partition("<details>")
        self._panel(_markdown(notes), f"The release {tag} of {repo.full_name}", "green")

    def _comment(self, body: str, title: str) -> None:
        self._panel(_markdown(body), title, "blue")
        self._explain(body)

    def _explain(self, markdown: str) -> None:
        """On GitHub, each text has its own footnote. In one story, once is enough."""
        for term in terms_in(markdown):
            if term not in self._explained:
                self._explained.add(term)
                meaning = Text(f"  A {term} is {MEANINGS[term]}.", style="dim")
                self.console.print(meaning, width=self._width)

    @property
    def _width(self) -> int:
        return min(self.console.width, _WIDTH)

    def _panel(self, shown: RenderableType, title: str, colour: str) -> None:
        panel = Panel(shown, title=Text(title), title_align="left", border_style=colour)
        self.console.print(panel, width=self._width)


def _name(pull: PullRequest) -> str:
    return f"{pull.repo.full_name.partition('/')[2]}#{pull.number}"


def _markdown(body: str) -> Markdown:
    """Without what GitHub hides, the footnote, and links' addresses, which a terminal shows."""
    return Markdown(_ADDRESS.sub(r"\1", _LEFT_OUT.sub("", body)).replace("\u2060", ""))
