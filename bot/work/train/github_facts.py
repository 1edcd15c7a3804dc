"""Reads from GitHub, and from the store, the facts that the gate asks for."""

import logging
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any

from bot.git.errors import GitError
from bot.github import (
    activity,
    ci,
    comments,
    contents,
    issues,
    protection,
    pulls,
    refs,
    repositories,
    reviews,
)
from bot.github.api import expect_found
from bot.github.errors import GitHubError, RateLimited
from bot.parsing import parse
from bot.query.driver import repo_of
from bot.report.train.commits import noreply_address
from bot.store import command_posts, twins
from bot.store.command_posts import PostState
from bot.store.database import Database
from bot.work.context.loader import ProjectContext
from bot.work.failures import GitDown
from bot.work.metrics import count_error
from bot.work.plans.pending_edits import changed_plans, has_unadopted_edit
from bot.work.refresh.batch import comments_since, with_overlap
from bot.work.refresh.unread import AnyPost, announced_posts, unread_posts
from bot.work.triggers.heads import read_pushes
from rules.keys import Branch, PullKey, RepoId, Sha
from rules.language.descriptions import ParsedDescription, parse_description
from rules.pulls import Pull
from rules.rulebook.questions import Access
from rules.train import questions as q
from rules.train.ci import CiResults
from rules.train.merge_settings import MergeSettings
from rules.train.messages import keywords_digest
from rules.train.protection import Protection, for_committer
from rules.train.questions import AnyLiveQuestion, PendingCommand
from rules.train.reviews import Authors, Review

_RECENTLY_CLOSED = 100
_Commands = tuple[PendingCommand, ...]
_log = logging.getLogger(__name__)


async def read_ref(context: ProjectContext, branch: Branch) -> Sha | None:
    """The tip as git has it, which unlike the API's never lags."""
    ref = f"refs/heads/{branch.name}"
    return (await context.resolver.mirror(branch.repo).remote_refs(ref)).get(ref)


async def read_protection(context: ProjectContext, branch: Branch) -> Protection:
    app = await context.resolver.app()
    found = await protection.read(context.resolver.api(branch.repo), branch.name, app.id)
    return for_committer(found, noreply_address(app.login))


async def read_keywords(context: ProjectContext, asked: q.KeywordsIn) -> str:
    api = context.resolver.api(asked.repo)
    github_url = api.web_url.removesuffix(f"/{api.full_name}")
    return await parse(keywords_digest, asked.title, asked.body, github_url)


class LiveSource:
    """Answers the gate's questions, with one method for each kind."""

    def __init__(
        self, context: ProjectContext, database: Database, moved_from: Mapping[Branch, Sha]
    ) -> None:
        self._context, self._database, self._moved_from = context, database, moved_from
        self._api, self._repos = context.resolver.api, context.copy.repos
        self._timelines: dict[PullKey, activity.Timeline] = {}

    async def answer(self, question: AnyLiveQuestion) -> object:
        """The answer, or `Unknown` if it cannot be read."""
        repo = repo_of(question)
        if repo not in self._repos and repo not in self._context.resolver.outside_repos:
            return q.Unknown(repo, question.subject)
        try:
            return await ANSWERERS[type(question)](self, question)
        except RateLimited:
            raise
        except (GitHubError, GitDown) as error:
            count_error("train")
            _log.warning("The train waits for what it cannot read: %s", error)
            return q.Unknown(repo, question.subject)

    async def tip(self, asked: q.TipOf) -> Sha | None:
        tip = await refs.branch_tip(self._api(asked.branch.repo), asked.branch.name)
        if tip and tip == self._moved_from.get(asked.branch):
            return await read_ref(self._context, asked.branch)
        return tip

    async def pull(self, asked: q.PullOf | q.OriginalOf) -> Pull | None:
        found = await pulls.get(self._api(asked.pull.repo), asked.pull.number)
        return found.pull if found else None

    async def asked_by(self, asked: q.AskedBy) -> str | None:
        async with self._database.reading() as connection:
            state = await twins.branch_state(connection, asked.branch)
        is_this_one = state.reported is not None and state.reported[0] == asked.pull.number
        return state.asked_by.lower() if is_this_one and state.asked_by else None

    async def issue(self, asked: q.IssueOf) -> object:
        return await issues.read_state(self._api(asked.pull.repo), asked.pull)

    async def commit_authors(self, asked: q.CommitAuthors) -> Authors:
        found = await refs.commit_authors(self._api(asked.repo), asked.commit)
        return frozenset(login and login.lower() for login in found)

    async def updated_pulls(self, asked: q.UpdatedPulls) -> tuple[Pull, ...]:
        cursors = self._repos[asked.repo].cursors
        since = with_overlap(cursors.pulls) if cursors else None
        return tuple(it.pull for it in await pulls.list_updated(self._api(asked.repo), since))

    async def rules_in(self, asked: q.RulesIn) -> ParsedDescription:
        scope = self._context.snapshot.membership.scope(asked.repo)
        return await parse(parse_description, asked.body, scope)

    async def keywords_in(self, asked: q.KeywordsIn) -> str:
        return await read_keywords(self._context, asked)

    async def config_changed(self, asked: q.ConfigChanged) -> bool:
        copy = self._repos[asked.repo]
        default = Branch(asked.repo, copy.repo.default_branch)
        api = self._api(asked.repo)
        try:  # The API may not show yet that a stricter config has just landed.
            tip = await read_ref(self._context, default)
        except GitError:
            tip = await refs.branch_tip(api, default.name)
        if tip == self._context.snapshot.tips.get(default):
            return False
        content, _ = await contents.read_config_file(api, tip)
        return content != copy.config.content

    async def changed_plans(self, asked: q.ChangedPlans) -> tuple[PullKey, ...]:
        return tuple(await changed_plans(self._context, self._database, asked.repo))

    async def unadopted_edit(self, asked: q.UnadoptedEdit) -> bool:
        return await has_unadopted_edit(self._context, self._database, asked.plan)

    async def unread_comments(self, asked: q.UnreadComments) -> _Commands:
        since = comments_since(self._repos[asked.repo])
        listed = await comments.list_since(self._api(asked.repo), since)
        return await self._unread(asked.repo, listed)

    async def unread_reviews(self, asked: q.UnreadReviews) -> _Commands:
        listed = await reviews.list_on(self._api(asked.pull.repo), asked.pull.number)
        return await self._unread(asked.pull.repo, listed)

    async def _unread(self, repo: RepoId, listed: Sequence[AnyPost]) -> _Commands:
        own = await self._context.resolver.login()
        unread = await unread_posts(self._database, own, self._repos[repo], listed)
        return tuple(PendingCommand(repo, post.user, post.id) for post in unread)

    async def unhandled(self, asked: q.UnhandledCommands) -> _Commands:
        repo, own = asked.repo, await self._context.resolver.login()
        announced = await announced_posts(self._database, own, self._repos[repo])
        async with self._database.reading() as connection:
            posts = await command_posts.unhandled(connection, [repo])
        found = [PendingCommand(repo, post.user, post.id) for post in announced]
        for post in posts:
            # What is being recovered binds even if its author has lost access since.
            recovered = post.state in (PostState.RECEIPT, PostState.ANSWERED)
            found.append(PendingCommand(post.repo, own if recovered else post.author, post.id))
        return tuple(found)

    async def may_write(self, asked: q.MayWrite) -> bool:
        return await self._context.resolver.access_now(asked.user, asked.repo) is Access.WRITE

    async def is_admin(self, asked: q.IsAdmin) -> bool:
        if asked.user.endswith("[bot]"):
            return False
        found = await repositories.permission(self._api(asked.repo), asked.user)
        return found is repositories.Permission.ADMIN

    async def may_review(self, asked: q.MayReview) -> bool:
        return await reviews.author_can_push(self._api(asked.repo), asked.user, asked.review)

    async def team_members(self, asked: q.TeamMembers) -> frozenset[str] | None:
        return await reviews.team_members(self._api(asked.repo), asked.organization, asked.slug)

    async def closed_at(self, asked: q.ClosedAt) -> object:
        return (await self._timeline(asked.pull)).closed_at

    async def label_events(self, asked: q.LabelEventsOf) -> object:
        return (await self._timeline(asked.pull)).labels

    async def _timeline(self, pull: PullKey) -> activity.Timeline:
        """Questions that are asked together share one request."""
        if pull not in self._timelines:
            self._timelines[pull] = await activity.timeline(self._api(pull.repo), pull.number)
        return self._timelines[pull]

    async def retargets(self, asked: q.RetargetsOf) -> object:
        own = await self._context.resolver.login()
        found = await activity.retargets(self._api(asked.pull.repo), asked.pull.number)
        return tuple(it for it in found if it.by != own)

    async def pushes(self, asked: q.PushesTo) -> object:
        return await read_pushes(self._context, self._context.snapshot.pulls[asked.pull])

    async def own_login(self, asked: q.OwnLogin) -> str:
        return await self._context.resolver.login()

    async def combined_pull(self, asked: q.CombinedPull) -> Pull | None:
        api, own = self._api(asked.branch.repo), await self._context.resolver.login()
        listed = await pulls.list_open(api, base=asked.branch.name, head=asked.name)
        listed = listed or await pulls.list_closed(api, limit=_RECENTLY_CLOSED)
        ours = (it.pull for it in listed if it.user == own and it.head.ref == asked.name)
        return next((it for it in ours if it.is_open or it.head == asked.commit), None)

    async def protection_of(self, asked: q.ProtectionOf) -> Protection:
        return await read_protection(self._context, asked.branch)

    async def merge_settings(self, asked: q.MergeSettingsOf) -> MergeSettings:
        return (await expect_found(repositories.get(self._api(asked.repo)))).merge_settings

    async def results(self, asked: q.ResultsOn) -> CiResults:
        return await ci.read_results(self._api(asked.repo), asked.commit)

    async def merge_blocked(self, asked: q.MergeBlocked) -> bool:
        return await pulls.is_blocked(self._api(asked.pull.repo), asked.pull.number)

    async def has_threads(self, asked: q.HasOpenThreads) -> bool:
        return await reviews.has_unresolved_threads(self._api(asked.pull.repo), asked.pull.number)

    async def reviews_on(self, asked: q.ReviewsOn) -> tuple[Review, ...]:
        listed = await reviews.list_on(self._api(asked.pull.repo), asked.pull.number)
        return tuple(
            Review(it.user, it.state, it.commit_id, it.node_id, it.submitted_at) for it in listed
        )


Answerers = Mapping[type[AnyLiveQuestion], Callable[[LiveSource, Any], Awaitable[object]]]

READ_FIRST: Answerers = {
    q.RulesIn: LiveSource.rules_in,
    q.KeywordsIn: LiveSource.keywords_in,
    q.ChangedPlans: LiveSource.changed_plans,
    q.UnadoptedEdit: LiveSource.unadopted_edit,
    q.ConfigChanged: LiveSource.config_changed,
    q.MergeSettingsOf: LiveSource.merge_settings,
    q.UpdatedPulls: LiveSource.updated_pulls,
    q.OriginalOf: LiveSource.pull,
    q.AskedBy: LiveSource.asked_by,
    q.CommitAuthors: LiveSource.commit_authors,
    q.TeamMembers: LiveSource.team_members,
    q.MayReview: LiveSource.may_review,
    q.MayWrite: LiveSource.may_write,
    q.IsAdmin: LiveSource.is_admin,
    q.OwnLogin: LiveSource.own_login,
    q.PushesTo: LiveSource.pushes,
    q.RetargetsOf: LiveSource.retargets,
    q.UnreadReviews: LiveSource.unread_reviews,
    q.UnreadComments: LiveSource.unread_comments,
}
READ_LAST: Answerers = {
    q.TipOf: LiveSource.tip,
    q.PullOf: LiveSource.pull,
    q.IssueOf: LiveSource.issue,
    q.ClosedAt: LiveSource.closed_at,
    q.LabelEventsOf: LiveSource.label_events,
    q.CombinedPull: LiveSource.combined_pull,
    q.ProtectionOf: LiveSource.protection_of,
    q.ResultsOn: LiveSource.results,
    q.MergeBlocked: LiveSource.merge_blocked,
    q.HasOpenThreads: LiveSource.has_threads,
    q.ReviewsOn: LiveSource.reviews_on,
    q.UnhandledCommands: LiveSource.unhandled,
}
ANSWERERS: Answerers = {**READ_FIRST, **READ_LAST}
"""In the order of reading. What changes after its turn is missed, so the likeliest come last."""
