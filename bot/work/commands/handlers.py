"""Which function runs each command."""

from collections.abc import Mapping

from bot.work.commands import asking, declaring, overriding
from bot.work.commands.call import Handler
from rules.language import commands

HANDLERS: Mapping[type, Handler] = {
    commands.Help: asking.show_help,
    commands.Status: asking.show_status,
    commands.Declare: declaring.declare,
    commands.Forget: declaring.forget,
    commands.Unhold: declaring.unhold,
    commands.Override: overriding.override,
}
