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
    commands.HelpCommand: asking.show_help,
    commands.StatusCommand: asking.show_status,
    commands.DeclareCommand: declaring.declare,
    commands.ForgetCommand: declaring.forget,
    commands.UnholdCommand: declaring.unhold,
    commands.OverrideCommand: overriding.override,
    commands.PortCommand: port,
    commands.AuditCommand: audit.audit,
    commands.NoteCommand: audit.note,
    commands.AddCommand: train.add,
    commands.TryCommand: train.try_out,
    commands.RetryCommand: train.retry,
    commands.CancelCommand: plans.cancel,
    commands.FreezeCommand: train.freeze,
    commands.UnfreezeCommand: train.unfreeze,
    commands.SignOffCommand: plans.sign_off,
    commands.PlanCommand: plans.draft,
    commands.AdoptCommand: plans.adopt,
    commands.RunCommand: plans.run,
}
