"""Reads from GitHub, and from the store, the facts that the gate asks for."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any

from bot.git.errors import GitError
from bot.github import activity, ci, comments, contents, protection, pulls, refs, reviews
from bot.github.client import RepoApi
from bot.parsing import parse
from bot.store import command_posts
from bot.store.command_posts import PostDoubt
from bot.store.database import Database
from bot.work.context import ProjectContext
from bot.work.plans.pending_edits import changed_plans, has_unadopted_edit
from bot.work.refresh.batch import comments_since, with_overlap
from bot.work.refresh.unread import announced_posts, unread_posts
from rules.keys import Branch, PullKey, RepoId, Sha
from rules.language.descriptions import ParsedDescription, parse_description
from rules.pulls import Pull
from rules.rulebook.questions import Access
from rules.train import questions as q
from rules.train.ci import CiResults
from rules.train.protection import Protection
from rules.train.questions import AnyLiveQuestion, PendingCommand
from rules.train.reviews import Authors, Review

_RECENTLY_CLOSED = 100


async def read_ref(context: ProjectContext, branch: Branch) -> Sha | None:
    """The tip as git has it, which unlike the API's never lags."""
    ref = f"refs/heads/{branch.name}"
    return (await context.resolver.mirror(branch.repo).remote_refs(ref)).get(ref)


@dataclass(frozen=True, slots=True)
class LiveSource:
    """What the answerers below read from."""

    context: ProjectContext
    database: Database
    moved_from: Mapping[Branch, Sha]

    def api(self, repo: RepoId) -> RepoApi:
        return self.context.resolver.api(repo)


async def _tip(source: LiveSource, asked: q.TipOf) -> Sha | None:
    tip = await refs.branch_tip(source.api(asked.branch.repo), asked.branch.name)
    if tip and tip == source.moved_from.get(asked.branch):
        return await read_ref(source.context, asked.branch)
    return tip


async def _pull(source: LiveSource, asked: q.PullOf | q.OriginalOf) -> Pull | None:
    found = await pulls.get(source.api(asked.pull.repo), asked.pull.number)
    return found.pull if found else None


async def _commit_authors(source: LiveSource, asked: q.CommitAuthors) -> Authors:
    found = await refs.commit_authors(source.api(asked.repo), asked.commit)
    return frozenset(login and login.lower() for login in found)


async def _updated_pulls(source: LiveSource, asked: q.UpdatedPulls) -> tuple[Pull, ...]:
    cursors = source.context.copy.repos[asked.repo].cursors
    since = with_overlap(cursors.pulls) if cursors else None
    return tuple(it.pull for it in await pulls.list_updated(source.api(asked.repo), since))


async def _rules_in(source: LiveSource, asked: q.RulesIn) -> ParsedDescription:
    scope = source.context.snapshot.membership.scope(asked.repo)
    return await parse(parse_description, asked.body, scope)


async def _config_changed(source: LiveSource, asked: q.ConfigChanged) -> bool:
    copy = source.context.copy.repos[asked.repo]
    default = Branch(asked.repo, copy.repo.default_branch)
    api = source.api(asked.repo)
    try:  # The API may not show yet that a stricter config has just landed.
        tip = await read_ref(source.context, default)
    except GitError:
        tip = await refs.branch_tip(api, default.name)
    if tip == source.context.snapshot.tips.get(default):
        return False
    content, _ = await contents.read_config_file(api, tip)
    return content != copy.file.content


async def _changed_plans(source: LiveSource, asked: q.ChangedPlans) -> tuple[PullKey, ...]:
    return tuple(await changed_plans(source.context, source.database, asked.repo))


async def _unadopted_edit(source: LiveSource, asked: q.UnadoptedEdit) -> bool:
    return await has_unadopted_edit(source.context, source.database, asked.group)


async def _unread_comments(
    source: LiveSource, asked: q.UnreadComments
) -> tuple[PendingCommand, ...]:
    since = comments_since(source.context.copy.repos[asked.repo])
    listed = await comments.list_since(source.api(asked.repo), since)
    unread = await unread_posts(
        source.database,
        await source.context.resolver.login(),
        source.context.copy.repos[asked.repo],
        listed,
    )
    return tuple(PendingCommand(asked.repo, post.user, post.id) for post in unread)


async def _unread_reviews(source: LiveSource, asked: q.UnreadReviews) -> tuple[PendingCommand, ...]:
    repo = asked.pull.repo
    listed = await reviews.list_on(source.api(repo), asked.pull.number)
    unread = await unread_posts(
        source.database,
        await source.context.resolver.login(),
        source.context.copy.repos[repo],
        listed,
    )
    return tuple(PendingCommand(repo, post.user, post.id) for post in unread)


async def _unhandled(source: LiveSource, asked: q.UnhandledCommands) -> tuple[PendingCommand, ...]:
    announced = await announced_posts(
        source.database,
        await source.context.resolver.login(),
        source.context.copy.repos[asked.repo],
    )
    async with source.database.reading() as connection:
        posts = await command_posts.unhandled(connection, [asked.repo])
    # What is being recovered binds even if its author has lost access since.
    own, recovered = (
        await source.context.resolver.login(),
        (PostDoubt.RECEIPT, PostDoubt.ANSWERED),
    )
    return (
        *(PendingCommand(asked.repo, post.user, post.id) for post in announced),
        *(
            PendingCommand(it.repo, own if it.doubt in recovered else it.author, it.id)
            for it in posts
        ),
    )


async def _may_write(source: LiveSource, asked: q.MayWrite) -> bool:
    return await source.context.resolver.access_now(asked.user, asked.repo) is Access.WRITE


async def _may_review(source: LiveSource, asked: q.MayReview) -> bool:
    return await reviews.author_can_push(source.api(asked.repo), asked.user, asked.review)


async def _team_members(source: LiveSource, asked: q.TeamMembers) -> frozenset[str] | None:
    api = source.api(asked.repo)
    return await reviews.team_members(api, asked.organization, asked.slug)


async def _closed_at(source: LiveSource, asked: q.ClosedAt) -> object:
    return await activity.close_times(source.api(asked.pull.repo), asked.pull.number)


async def _combined_pull(source: LiveSource, asked: q.CombinedPull) -> Pull | None:
    api = source.api(asked.branch.repo)
    own = await source.context.resolver.login()
    listed = await pulls.list_open(api, base=asked.branch.name, head=asked.name)
    listed = listed or await pulls.list_closed(api, limit=_RECENTLY_CLOSED)
    ours = (it.pull for it in listed if it.user == own and it.head.ref == asked.name)
    return next((it for it in ours if it.is_open or it.head == asked.commit), None)


async def _protection(source: LiveSource, asked: q.ProtectionOf) -> Protection:
    app = await source.context.resolver.app()
    return await protection.read(source.api(asked.branch.repo), asked.branch.name, app.id)


async def _results(source: LiveSource, asked: q.ResultsOn) -> CiResults:
    return await ci.read_results(source.api(asked.repo), asked.commit)


async def _merge_blocked(source: LiveSource, asked: q.MergeBlocked) -> bool:
    return await pulls.is_blocked(source.api(asked.pull.repo), asked.pull.number)


async def _has_threads(source: LiveSource, asked: q.HasOpenThreads) -> bool:
    return await reviews.has_unresolved_threads(source.api(asked.pull.repo), asked.pull.number)


async def _reviews(source: LiveSource, asked: q.ReviewsOn) -> tuple[Review, ...]:
    listed = await reviews.list_on(source.api(asked.pull.repo), asked.pull.number)
    return tuple(Review(it.user, it.state, it.commit_id, it.node_id) for it in listed)


Answerers = Mapping[type[AnyLiveQuestion], Callable[[LiveSource, Any], Awaitable[object]]]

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
