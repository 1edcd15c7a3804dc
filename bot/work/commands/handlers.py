"""Which function runs each command."""

from collections.abc import Mapping

from bot.work.audit import commands as audit
from bot.work.commands import asking, declaring, overriding
from bot.work.commands.call import Handler
from bot.work.plans import commands as plans
from bot.work.train import commands as train
from bot.work.twins.command import port
from rules.language import commands

HANDLERS: Mapping[type, Handler] = {
    commands.Help: asking.show_help,
    commands.Status: asking.show_status,
    commands.Declare: declaring.declare,
    commands.Forget: declaring.forget,
    commands.Unhold: declaring.unhold,
    commands.Override: overriding.override,
    commands.Port: port,
    commands.Audit: audit.audit,
    commands.Note: audit.note,
    commands.Add: train.add,
    commands.Try: train.try_out,
    commands.Retry: train.retry,
    commands.Cancel: plans.cancel,
    commands.Freeze: train.freeze,
    commands.Unfreeze: train.unfreeze,
    commands.SignOff: plans.sign_off,
    commands.DraftPlan: plans.draft,
    commands.Adopt: plans.adopt,
    commands.Run: plans.run,
}
