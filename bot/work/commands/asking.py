"""Commands that change nothing."""

from bot.report.help import help_text
from bot.report.overview import render_overview
from bot.work import locks
from bot.work.checks.judging import as_checked
from bot.work.commands.call import Accepted, CommandContext
from bot.work.train import commands as train
from rules.checks.tips import channel_branches
from rules.language.commands import HelpCommand, StatusCommand


async def show_help(call: CommandContext, command: HelpCommand) -> Accepted:
    return Accepted(help_text())


async def show_status(call: CommandContext, command: StatusCommand) -> Accepted:
    view, names = call.view, call.names
    judged = await as_checked(view, (pull.key for pull in view.snapshot.open_pulls))
    tips = await view.judge_tips(channel_branches(view.snapshot))
    parts = [await train.status(call), render_overview(judged, tips, names, call.here)]
    parts.append(await locks.status(call))
    return Accepted("\n\n".join(filter(None, parts)))
