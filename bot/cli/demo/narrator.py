"""Shows what people would see on GitHub. All of it is read back from the sandbox."""

import re
from dataclasses import dataclass

from rich.console import Console, Group, RenderableType
from rich.markdown import Markdown
from rich.panel import Panel
from rich.text import Text

from bot.sandbox import PullRequest, Sandbox
from bot.web.server import RunningBot

_WIDTH = 100
_COLOURS = {"success": "green", "action_required": "yellow", "failure": "red"}
_ADDRESS = re.compile(r"(?<!\\)\[((?:[^\]\\]|\\.)*)\]\([^)]*\)")
_MARKER = re.compile(r"<!-- merge-train:(\S+) -->\n")


@dataclass(frozen=True, slots=True)
class Narrator:
    """Prints the story, with the bot's checks and comments."""

    sandbox: Sandbox
    bot: RunningBot
    console: Console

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

    async def command(self, pull: PullRequest, line: str) -> None:
        """A maintainer comments, and the bot answers."""
        await self.settle()
        self.console.print(Text.assemble(f"\nmaintainer, on {_name(pull)}: ", (line, "bold cyan")))
        before = len(await pull.bot_comments())
        await pull.by(self.sandbox.maintainer).comment(line)
        await self.show_comments(pull, before)

    async def show_comments(self, pull: PullRequest, start: int) -> None:
        await self.settle()
        for body in (await pull.bot_comments())[start:]:
            marker = _MARKER.match(body)
            if marker and marker[1] != "status":
                self._panel(
                    _markdown(body[marker.end() :]), f"merge-train, on {_name(pull)}", "blue"
                )

    @property
    def _width(self) -> int:
        return min(self.console.width, _WIDTH)

    def _panel(self, shown: RenderableType, title: str, colour: str) -> None:
        panel = Panel(shown, title=Text(title), title_align="left", border_style=colour)
        self.console.print(panel, width=self._width)


def _name(pull: PullRequest) -> str:
    return f"{pull.repo.full_name.partition('/')[2]}#{pull.number}"


def _markdown(body: str) -> Markdown:
    """A terminal would spell out every link's address."""
    return Markdown(_ADDRESS.sub(r"\1", body).replace("\u2060", ""))
