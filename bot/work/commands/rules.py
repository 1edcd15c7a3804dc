"""Commands that add a rule, or take one back."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import partial

from sqlalchemy.ext.asyncio import AsyncConnection

from bot.report import decisions, replies
from bot.report.names import Names
from bot.store import commanded_rules, last_seen, train_history
from bot.store.command_posts import PostState
from bot.store.copies.repo_copies import next_revision
from bot.work.receipts import merged_meaning
from bot.work.train.enqueue import decide_now
from bot.work.triggers.command import MOST_COMMANDED_RULES, CommandContext, resolve_references
from bot.work.triggers.heads import saw_head
from bot.work.triggers.trigger import Accepted, Declined
from bot.work.wakeups import wake_project
from rules.checks.snapshot import Snapshot
from rules.findings import RuleSource, SourceKind
from rules.keys import ChangeKey, PullKey, Sha
from rules.language.commands import DeclareCommand, ForgetCommand, UnholdCommand
from rules.pulls import Pull
from rules.rulebook.builder import is_in_merged_description
from rules.rulebook.questions import FindPull
from rules.rulebook.references import ReferenceResolver, affected_repos
from rules.rulebook.rule import SYMMETRIC_KINDS, Rule
from rules.train.causes import Cause, ReasonCode
from rules.train.events import EventKind, TrainEvent
from rules.train.waivers import find_inherited_through, may_lift
from rules.vocabulary import Likeness, Reference, RuleKind

_DECLARED = {RuleKind.HOLD: EventKind.HELD, RuleKind.LANDED_AS: EventKind.MARKED_LANDED}


async def declare(command: CommandContext, args: DeclareCommand) -> Accepted:
    context = command.context
    if len(context.stored_rules) + len(args.rules) > MOST_COMMANDED_RULES:
        raise Declined(replies.too_many_rules(MOST_COMMANDED_RULES))
    resolved: list[Rule] = await resolve_references(command, ReferenceResolver.rule, args.rules)
    rules = [rule for rule in dict.fromkeys(resolved) if rule.subject != rule.target]
    if not rules:
        raise Declined(replies.SELF_REFERENTIAL_RULE)
    await _require_write(command, rules)
    names = await _names_with_targets(command, rules)
    adapted = await _adapted_heads(command, rules, names.snapshot)
    known = {**context.resolver.outside_repos, **context.snapshot.project.repos}
    repo_names = {repo: found.full_name for repo, found in known.items()}
    restated = [it.id for it in context.stored_rules if any(_replaces(r, it.rule) for r in rules)]

    async def store(connection: AsyncConnection) -> None:
        now = command.lease.clock.now()
        await commanded_rules.forget(connection, restated, command.author, now)
        await commanded_rules.declare(connection, rules, repo_names, now)
        await last_seen.record_adapted_heads(connection, adapted)
        await _record(connection, command, (it for it in rules if it.kind in _DECLARED))
        await wake_project(connection, context.home)

    return Accepted(replies.rules_recorded(rules, names), store)


async def forget(
    command: CommandContext, args: ForgetCommand, merged: Collection[ChangeKey] | None = None
) -> Accepted:
    """`merged` is for a receipt: the pull requests whose descriptions the command reached then."""
    context, members = command.context, command.snapshot.project.repos
    written: Sequence[Reference | None] = args.subjects or [None]
    as_key, as_target = ReferenceResolver.key, ReferenceResolver.key_to_forget
    subjects: list[ChangeKey] = await resolve_references(command, as_key, written)
    targets: list[ChangeKey] = await resolve_references(command, as_target, args.targets)

    def matches(rule: Rule) -> bool:
        ways = [(rule.subject, rule.target)]
        either_way = rule.kind in SYMMETRIC_KINDS or rule.subject.repo not in members
        ways += [(rule.target, rule.subject)] if either_way and rule.target else []
        named = any(one in subjects and (not targets or other in targets) for one, other in ways)
        return named and args.kind in (None, rule.kind)

    def is_commanded(source: RuleSource) -> bool:
        """So is a rule of a plan whose issue is out of the project, as no edit can end that."""
        return source.origin is SourceKind.COMMAND or source.repo not in members

    found = [it for it in context.stored_rules if is_commanded(it.rule.source) and matches(it.rule)]
    lapsed = [rule for rule in context.snapshot.rulebook.lapsed if matches(rule)]
    index = context.snapshot.rulebook.index
    described = [
        rule
        for rule in index.rules
        if args.kind and matches(rule) and is_in_merged_description(rule, context.snapshot.pulls)
        if merged is None or rule.subject in merged
    ]
    rules = [*(each.rule for each in found), *lapsed, *described]
    remaining = [rule for rule in index.rules if matches(rule) and rule not in rules]
    reply = replies.rules_forgotten(rules, remaining, command.names)
    if not rules:
        raise Declined(reply)
    await _require_write(command, rules)
    if command.post.state is not PostState.RECEIPT:
        await _require_may_lift(command, rules)

    async def store(connection: AsyncConnection) -> None:
        ids, now = [each.id for each in found], command.lease.clock.now()
        if ended := [*lapsed, *described]:
            await next_revision(connection, context.home)  # So that every context is loaded again.
            known = await last_seen.rules_in(connection, members)
            await last_seen.drop_rules(connection, (it for it in known if known[it][1] in ended))
        await commanded_rules.forget(connection, ids, command.author, now)
        await commanded_rules.forget_described(connection, described, command.author, now)
        await _record(connection, command, rules, forgotten=True)
        await wake_project(connection, context.home)

    return Accepted(reply, store, merged_meaning(it.subject for it in described))


async def unhold(command: CommandContext, args: UnholdCommand) -> Accepted:
    return await forget(command, ForgetCommand(args.subjects, RuleKind.HOLD))


async def _record(
    connection: AsyncConnection,
    command: CommandContext,
    rules: Iterable[Rule],
    forgotten: bool = False,
) -> None:
    """Puts each into the history, which outlasts the comment."""
    for rule in rules:
        ended = EventKind.UNHELD if rule.kind is RuleKind.HOLD else EventKind.FORGOTTEN
        kind = ended if forgotten else _DECLARED[rule.kind]
        cause = Cause(ReasonCode.RULE, names=(rule.kind, *rule.channels), changes=rule.ends)
        cause = replace(cause, detail=rule.why, written_in=rule.source.repo)
        pulls = (it for it in rule.ends if isinstance(it, PullKey))
        about = tuple(it for it in pulls if it.repo in command.snapshot.project.repos)
        event = TrainEvent(kind, cause=cause, by=command.author, about=about)
        await train_history.record(connection, command.context.home, event, command.at)


def _replaces(new: Rule, old: Rule) -> bool:
    """Saying it again, perhaps with another reason, replaces the earlier command."""
    same_ends = new.ends == old.ends or (new.kind in SYMMETRIC_KINDS and new.ends == old.ends[::-1])
    same_kind = (new.kind, new.channels) == (old.kind, old.channels)
    if new.kind is RuleKind.HOLD and new.source.author.lower() != old.source.author.lower():
        return False  # Or whoever may not lift it could make it their own, and lift that.
    return same_ends and same_kind and new.source.origin == old.source.origin


async def _adapted_heads(
    command: CommandContext, rules: Sequence[Rule], snapshot: Snapshot
) -> dict[Rule, tuple[Sha, ...]]:
    """A push that came after the comment is not what the comment spoke of."""
    adapted = [rule for rule in rules if rule.likeness is Likeness.ADAPTED]
    for end in dict.fromkeys(end for rule in adapted for end in rule.ends):
        pull = snapshot.pull(end)
        if pull and pull.is_open and not await saw_head(command, pull):
            raise Declined(replies.head_moved(pull, replace(command.names, snapshot=snapshot)))
    return {rule: heads for rule in adapted if (heads := snapshot.heads(rule))}


async def _require_write(command: CommandContext, rules: Sequence[Rule]) -> None:
    repos = {repo for rule in rules for repo in affected_repos(rule, command.snapshot.membership)}
    await command.require_write(repos - {command.repo})


async def _require_may_lift(command: CommandContext, rules: Sequence[Rule]) -> None:
    through = partial(find_inherited_through, command.snapshot, rules)
    inherited = await command.context.resolver.decide(through)
    lift = partial(may_lift, user=command.author, rules=rules, inherited=inherited)
    if not await decide_now(command, lift):
        raise Declined(decisions.OTHERS_HOLD)


async def _names_with_targets(command: CommandContext, rules: Sequence[Rule]) -> Names:
    """The snapshot does not hold yet what only these rules name."""
    context, snapshot = command.context, command.snapshot
    ends = {end for rule in rules for end in rule.ends if isinstance(end, PullKey)}
    asked = [FindPull(key) for key in sorted(ends) if snapshot.pull(key) is None]
    found = await context.resolver.decide(lambda facts: facts.all(asked))
    pulls = {**snapshot.pulls, **{pull.key: pull for pull in found if isinstance(pull, Pull)}}
    wider = replace(snapshot, pulls=pulls, outside_repos=dict(context.resolver.outside_repos))
    return replace(command.names, snapshot=wider)
