"""Which function runs each command."""

from collections.abc import Mapping

from bot.report.help import help_text
from bot.report.overview import render_overview
from bot.work import locks
from bot.work.audit import commands as audit
from bot.work.checks.pulls import judge_statuses
from bot.work.commands import overrides, rules
from bot.work.context.old_breakage import judge_tips
from bot.work.plans import commands as plans
from bot.work.releases.command import release
from bot.work.train import commands as train
from bot.work.train.force import force
from bot.work.triggers.command import CommandContext, Handler
from bot.work.triggers.trigger import Accepted
from bot.work.twins import cycle_commands
from bot.work.twins.command import port
from bot.work.twins.rotation import rotate
from rules.checks.tips import channel_branches
from rules.language import commands


async def show_help(command: CommandContext, args: commands.HelpCommand) -> Accepted:
    return Accepted(help_text())


async def show_status(command: CommandContext, args: commands.StatusCommand) -> Accepted:
    context, snapshot, names = command.context, command.snapshot, command.names
    judged = await judge_statuses(context, command.lease, (it.key for it in snapshot.open_pulls))
    tips = await judge_tips(context, command.lease.database, channel_branches(snapshot))
    parts = [
        await train.render_status(command),
        render_overview(judged, [it.verdict for it in tips], names, command.pull_key),
    ]
    parts.append(await locks.render_status(command))
    return Accepted("\n\n".join(filter(None, parts)))


HANDLERS: Mapping[type, Handler] = {
    commands.HelpCommand: show_help,
    commands.StatusCommand: show_status,
    commands.DeclareCommand: rules.declare,
    commands.ForgetCommand: rules.forget,
    commands.UnholdCommand: rules.unhold,
    commands.OverrideCommand: overrides.override,
    commands.ForgetOverrideCommand: overrides.forget_override,
    commands.PortCommand: port,
    commands.RotateCommand: rotate,
    commands.SyncCommand: cycle_commands.sync,
    commands.RevertCommand: cycle_commands.revert,
    commands.ResolveCommand: cycle_commands.resolve,
    commands.AuditCommand: audit.audit,
    commands.NoteCommand: audit.note,
    commands.ReleaseCommand: release,
    commands.AddCommand: train.add,
    commands.TryCommand: train.try_out,
    commands.ForceCommand: force,
    commands.RetryCommand: train.retry,
    commands.CancelCommand: plans.cancel,
    commands.FreezeCommand: train.freeze,
    commands.UnfreezeCommand: train.unfreeze,
    commands.SignOffCommand: plans.sign_off,
    commands.PlanCommand: plans.draft,
    commands.AdoptCommand: plans.adopt,
    commands.RunCommand: plans.run,
}
