"""Replaces a pull request that conflicts by one that has the other channel's resolution.

The new one is a merge of the old, so nothing is pushed to anyone's own branch.
"""

from bot.git.merges import MergeConflict, commit_tree, merge
from bot.git.output import GitIdentity
from bot.query.rehearsal import rehearse
from bot.query.resolutions import EarlierMerge, Unresolved
from bot.report import resolutions as words
from bot.report.twins import full_name
from bot.store.work import Lease
from bot.work.context.loader import ProjectContext
from bot.work.plans.progress import presence_checker
from bot.work.twins.publish import Proposal, bot_identity, branch_state, with_fresh_tips
from bot.work.twins.resolutions import find_resolution, resolutions_in
from bot.work.twins.unit import Outcome, publish_unit
from rules.checks.context import CheckContext
from rules.facts import Facts
from rules.keys import Branch, PullKey, Sha
from rules.pulls import Pull
from rules.rehearsal import RehearsedHead
from rules.twins.branches import resolve_branch_for
from rules.twins.requests import TwinRequest


async def resolve_step(context: ProjectContext, lease: Lease, request: TwinRequest) -> Outcome:
    """The request's last change is the step, and the others are the steps that it collides with."""
    *before, key = request.changes
    assert request.reply_to
    assert isinstance(key, PullKey)
    context = await with_fresh_tips(context, key.repo)
    snapshot, names = context.snapshot, context.names(request.reply_to.repo)
    channels = snapshot.project.channels
    source, target = (channels[it].branch_in(key.repo) for it in (request.source, request.target))
    pull, earlier = (
        snapshot.pull(key),
        [it for it in map(snapshot.pull, before) if it and it.is_open],
    )
    if not (
        pull and pull.is_open and source and target and {source, target} <= snapshot.tips.keys()
    ):
        return Outcome(words.no_conflict([key], names))
    # A fork's commits go on a branch of the repository's own, whose CI has its secrets.
    if unseen := [
        it.key for it in (*earlier, pull) if it.from_fork and it.head not in request.seen
    ]:
        return Outcome(words.unseen_heads(unseen, names))
    branch, mirror = resolve_branch_for(key), context.resolver.mirror(key.repo)
    repo, tip = snapshot.project.repos[key.repo].full_name, snapshot.tip(branch)
    bot, base = await bot_identity(context, lease), snapshot.tips[target]
    is_ours = tip is None or tip in (await branch_state(lease, branch)).own
    if tip and await _still_serves(context, tip, base, [*earlier, pull]):
        head = tip
    elif tip and not (is_ours or await mirror.is_ancestor(tip, base)):
        return Outcome(words.diverged(key, branch, names))
    else:
        ours, is_ours = await _compose(context, base, earlier, bot), True
        if isinstance(ours, PullKey):
            return Outcome(words.resolve_first(key, ours, names))
        conflict = await merge(mirror, ours, pull.head)
        if not isinstance(conflict, MergeConflict):
            return Outcome(words.no_conflict([key], names))
        picks = await _picks(context, source, target, earlier, pull)
        sides = ours, pull.head, None
        found = await find_resolution(context, source, target, sides, conflict, more=picks)
        if isinstance(found, Unresolved):
            return Outcome(words.unresolved(key, found.files, request.source, names))
        message = words.commit_message(words.merge_subject(pull), repo, found.commits, branch)
        head = await commit_tree(mirror, found.tree, [ours, pull.head], message, bot)
    commits = await resolutions_in(context, branch, head, base)
    name, needs = full_name(key, repo), [full_name(it.key, repo) for it in earlier]
    only_in = [it.name for it in CheckContext(snapshot, Facts({})).channels_for(pull)]
    body, rules = (
        words.step_description(name, request.source),
        words.step_rules(name, needs, only_in),
    )
    proposal = Proposal(branch, head, target, is_ours, pull.title, body, pull.draft, rules)
    (published,) = await publish_unit(context, lease, [proposal])
    reply = words.replaces(
        published.pull.key, published.result, key, commits, request.source, names
    )
    return Outcome(reply, [published])


async def _still_serves(context: ProjectContext, tip: Sha, base: Sha, pulls: list[Pull]) -> bool:
    """A branch that has all of these heads, and still merges, stays, so that reviews stand."""
    mirror = context.resolver.mirror(pulls[0].key.repo)
    if not all([await mirror.is_ancestor(it.head, tip) for it in pulls]):
        return False
    return not isinstance(await merge(mirror, base, tip), MergeConflict)


async def _compose(
    context: ProjectContext, base: Sha, earlier: list[Pull], bot: GitIdentity
) -> Sha | PullKey:
    """The branch as it will be once these have landed, or the first of them that conflicts."""
    for pull in earlier:
        mirror = context.resolver.mirror(pull.key.repo)
        merged = await merge(mirror, base, pull.head)
        if isinstance(merged, MergeConflict):
            return pull.key
        subject = words.merge_subject(pull)
        base = await commit_tree(mirror, merged.tree, [base, pull.head], subject, bot)
    return base


async def _picks(
    context: ProjectContext, source: Branch, target: Branch, earlier: list[Pull], pull: Pull
) -> list[EarlierMerge]:
    """The commit that a rehearsal names, where the other channel took the step in as a copy."""
    tips, checker = context.snapshot.tips, await presence_checker(context, target)
    parts = [RehearsedHead(it.key.number, it.head) for it in (*earlier, pull)]
    commit = (await rehearse(checker, tips[target], parts, tips[source])).steps[-1].resolved_by
    if commit is None:
        return []
    (found,) = await checker.repository.commits([commit])
    start = await checker.repository.run("merge-base", tips[target], pull.head)
    return [EarlierMerge(it, pull.head, start.text, commit, commit) for it in found.parents[:1]]
