"""Reads from GitHub, and from the store, the facts that the gate asks for."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from bot.git.errors import GitError
from bot.github import activity, ci, comments, contents, protection, pulls, refs, reviews
from bot.parsing import parse
from bot.store import command_posts
from bot.store.command_posts import PostDoubt
from bot.work.context import ProjectContext
from bot.work.plans.pending_edits import changed_plans, has_unadopted_edit
from bot.work.refresh.batch import comments_since, with_overlap
from bot.work.refresh.unread import announced_posts, unread_posts
from rules.keys import Branch, PullKey, Sha
from rules.language.descriptions import ParsedDescription, parse_description
from rules.pulls import Pull
from rules.rulebook.questions import Access
from rules.train import questions as q
from rules.train.ci import CiResults
from rules.train.protection import Protection
from rules.train.questions import AnyLiveQuestion, PendingCommand
from rules.train.reviews import Authors, Review

_RECENTLY_CLOSED = 100


class MovedFrom(dict[Branch, Sha]):
    """Where each branch was before this process last moved it."""


async def read_ref(context: ProjectContext, branch: Branch) -> Sha | None:
    """The tip as git has it, which unlike the API's never lags."""
    ref = f"refs/heads/{branch.name}"
    return (await context.resolver.mirror(branch.repo).remote_refs(ref)).get(ref)


async def _tip(context: ProjectContext, asked: q.TipOf) -> Sha | None:
    tip = await refs.branch_tip(context.resolver.api(asked.branch.repo), asked.branch.name)
    if tip and tip == context.services.cache(MovedFrom, context.home).get(asked.branch):
        return await read_ref(context, asked.branch)
    return tip


async def _pull(context: ProjectContext, asked: q.PullOf | q.OriginalOf) -> Pull | None:
    found = await pulls.get(context.resolver.api(asked.pull.repo), asked.pull.number)
    return found.pull if found else None


async def _commit_authors(context: ProjectContext, asked: q.CommitAuthors) -> Authors:
    found = await refs.commit_authors(context.resolver.api(asked.repo), asked.commit)
    return frozenset(login and login.lower() for login in found)


async def _updated_pulls(context: ProjectContext, asked: q.UpdatedPulls) -> tuple[Pull, ...]:
    cursors = context.copy.repos[asked.repo].cursors
    since = with_overlap(cursors.pulls) if cursors else None
    return tuple(
        it.pull for it in await pulls.list_updated(context.resolver.api(asked.repo), since)
    )


async def _rules_in(context: ProjectContext, asked: q.RulesIn) -> ParsedDescription:
    scope = context.snapshot.membership.scope(asked.repo)
    return await parse(parse_description, asked.body, scope)


async def _config_changed(context: ProjectContext, asked: q.ConfigChanged) -> bool:
    copy = context.copy.repos[asked.repo]
    default = Branch(asked.repo, copy.repo.default_branch)
    api = context.resolver.api(asked.repo)
    try:  # The API may not show yet that a stricter config has just landed.
        tip = await read_ref(context, default)
    except GitError:
        tip = await refs.branch_tip(api, default.name)
    if tip == context.snapshot.tips.get(default):
        return False
    content, _ = await contents.read_config_file(api, tip)
    return content != copy.file.content


async def _changed_plans(context: ProjectContext, asked: q.ChangedPlans) -> tuple[PullKey, ...]:
    return tuple(await changed_plans(context, asked.repo))


async def _unadopted_edit(context: ProjectContext, asked: q.UnadoptedEdit) -> bool:
    return await has_unadopted_edit(context, asked.group)


async def _unread_comments(
    context: ProjectContext, asked: q.UnreadComments
) -> tuple[PendingCommand, ...]:
    since = comments_since(context.copy.repos[asked.repo])
    listed = await comments.list_since(context.resolver.api(asked.repo), since)
    unread = await unread_posts(context.services, context.copy.repos[asked.repo], listed)
    return tuple(PendingCommand(asked.repo, post.user, post.id) for post in unread)


async def _unread_reviews(
    context: ProjectContext, asked: q.UnreadReviews
) -> tuple[PendingCommand, ...]:
    repo = asked.pull.repo
    listed = await reviews.list_on(context.resolver.api(repo), asked.pull.number)
    unread = await unread_posts(context.services, context.copy.repos[repo], listed)
    return tuple(PendingCommand(repo, post.user, post.id) for post in unread)


async def _unhandled(
    context: ProjectContext, asked: q.UnhandledCommands
) -> tuple[PendingCommand, ...]:
    announced = await announced_posts(context.services, context.copy.repos[asked.repo])
    async with context.services.database.reading() as connection:
        posts = await command_posts.unhandled(connection, [asked.repo])
    # What is being recovered binds even if its author has lost access since.
    own, recovered = (
        (await context.services.github.identity()).login,
        (PostDoubt.RECEIPT, PostDoubt.ANSWERED),
    )
    return (
        *(PendingCommand(asked.repo, post.user, post.id) for post in announced),
        *(
            PendingCommand(it.repo, own if it.doubt in recovered else it.author, it.id)
            for it in posts
        ),
    )


async def _may_write(context: ProjectContext, asked: q.MayWrite) -> bool:
    return await context.resolver.access_now(asked.user, asked.repo) is Access.WRITE


async def _may_review(context: ProjectContext, asked: q.MayReview) -> bool:
    return await reviews.author_can_push(context.resolver.api(asked.repo), asked.user, asked.review)


async def _team_members(context: ProjectContext, asked: q.TeamMembers) -> frozenset[str] | None:
    api = context.resolver.api(asked.repo)
    return await reviews.team_members(api, asked.organization, asked.slug)


async def _closed_at(context: ProjectContext, asked: q.ClosedAt) -> object:
    return await activity.close_times(context.resolver.api(asked.pull.repo), asked.pull.number)


async def _combined_pull(context: ProjectContext, asked: q.CombinedPull) -> Pull | None:
    api = context.resolver.api(asked.branch.repo)
    own = (await context.services.github.identity()).login
    listed = await pulls.list_open(api, base=asked.branch.name, head=asked.name)
    listed = listed or await pulls.list_closed(api, limit=_RECENTLY_CLOSED)
    ours = (it.pull for it in listed if it.user == own and it.head.ref == asked.name)
    return next((it for it in ours if it.is_open or it.head == asked.commit), None)


async def _protection(context: ProjectContext, asked: q.ProtectionOf) -> Protection:
    app = await context.services.github.identity()
    return await protection.read(context.resolver.api(asked.branch.repo), asked.branch.name, app.id)


async def _results(context: ProjectContext, asked: q.ResultsOn) -> CiResults:
    return await ci.read_results(context.resolver.api(asked.repo), asked.commit)


async def _merge_blocked(context: ProjectContext, asked: q.MergeBlocked) -> bool:
    return await pulls.is_blocked(context.resolver.api(asked.pull.repo), asked.pull.number)


async def _has_threads(context: ProjectContext, asked: q.HasOpenThreads) -> bool:
    return await reviews.has_unresolved_threads(
        context.resolver.api(asked.pull.repo), asked.pull.number
    )


async def _reviews(context: ProjectContext, asked: q.ReviewsOn) -> tuple[Review, ...]:
    listed = await reviews.list_on(context.resolver.api(asked.pull.repo), asked.pull.number)
    return tuple(Review(it.user, it.state, it.commit_id, it.node_id) for it in listed)


Answerers = Mapping[type[AnyLiveQuestion], Callable[[ProjectContext, Any], Awaitable[object]]]

READ_FIRST: Answerers = {
    q.RulesIn: _rules_in,
    q.ChangedPlans: _changed_plans,
    q.UnadoptedEdit: _unadopted_edit,
    q.ConfigChanged: _config_changed,
    q.UpdatedPulls: _updated_pulls,
    q.OriginalOf: _pull,
    q.CommitAuthors: _commit_authors,
    q.TeamMembers: _team_members,
    q.MayReview: _may_review,
    q.MayWrite: _may_write,
    q.ClosedAt: _closed_at,
    q.UnreadReviews: _unread_reviews,
    q.UnreadComments: _unread_comments,
}
READ_LAST: Answerers = {
    q.TipOf: _tip,
    q.PullOf: _pull,
    q.CombinedPull: _combined_pull,
    q.ProtectionOf: _protection,
    q.ResultsOn: _results,
    q.MergeBlocked: _merge_blocked,
    q.HasOpenThreads: _has_threads,
    q.ReviewsOn: _reviews,
    q.UnhandledCommands: _unhandled,
}
ANSWERERS: Answerers = {**READ_FIRST, **READ_LAST}
"""In the order of reading. What changes after its turn is missed, so the likeliest come last."""
