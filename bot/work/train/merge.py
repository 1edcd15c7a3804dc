"""Merges one member onto a candidate. The same member on the same commit gives the same result."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import TypeVar

from bot.git.attributes import NO_ATTRIBUTES, names_union
from bot.git.errors import MissingGitObject, RemoteError, UnrelatedHistories
from bot.git.merges import MergeConflict, cherry_pick, commit_tree, merge
from bot.git.output import GitCommit, GitIdentity
from bot.git.repository import GitRepository
from bot.github.errors import Unavailable
from bot.report.markdown import printable
from bot.report.train import commits as messages
from bot.store import train_history
from bot.work.failures import report_or_raise
from bot.work.train.run import TrainRun
from rules.checks.context import CheckContext
from rules.checks.landed_heads import amended_head, find_landed_heads
from rules.checks.locations import content_presence
from rules.checks.snapshot import LandedHead
from rules.config.settings import MergeMethod
from rules.content import PresenceState, UnknownReason
from rules.keys import Sha
from rules.train.candidates import CandidatePart, PullMerge
from rules.train.causes import Cause, ReasonCode
from rules.train.entries import QueuedPull, QueueEntry
from rules.train.messages import MessageSource, message_source
from rules.train.questions import CommitAuthors, require

Result = TypeVar("Result")
_MOST_PATHS = 20


class _Unbuildable(Exception):
    def __init__(
        self, code: ReasonCode, paths: Sequence[str] = (), commit: Sha | None = None
    ) -> None:
        names = tuple(map(printable, paths[:_MOST_PATHS]))
        self.cause = Cause(code, names=names, count=len(paths), commit=commit)


async def forget_lost_commits(run: TrainRun) -> None:
    """Drops the cached merges whose commits are gone, as a mirror may have started afresh."""
    made = run.memory.merges
    for repo in {each.pull.repo for each in made.values()} & run.context.copy.repos.keys():
        commits = {key: each.commit for key, each in made.items() if each.pull.repo == repo}
        there = await run.mirror(repo).sizes(commits.values(), "commit")
        for key in [key for key, commit in commits.items() if commit not in there]:
            del made[key]


async def bot_identity(run: TrainRun, when: datetime) -> GitIdentity:
    login = await run.context.resolver.login()
    return GitIdentity(login, messages.noreply_address(login), when)


async def merge_member(
    run: TrainRun, part: CandidatePart, entry: QueueEntry, member: QueuedPull
) -> CandidatePart | Cause:
    """The part with the member merged on top, or why that cannot be."""
    mirror = run.mirror(member.branch.repo)
    method = member.method_or(part.method)
    try:
        source = await _message_source(run, member, method)
        worded = source.digest
        key = (
            part.commit,
            entry.id,
            entry.at,
            entry.salt,
            member.pull,
            member.head,
            method,
            worded,
        )
        if (made := run.memory.merges.get(key)) is None:
            onto, _ = await mirror.commits([part.commit, member.head])
            bot = await bot_identity(run, max(entry.at.replace(microsecond=0), onto.committer.when))
            async with run.lease.database.reading() as connection:
                # The snapshot lacks what has landed during this run.
                repos, known = run.context.copy.repos, run.snapshot.landed_heads
                landed = await train_history.list_rewritten(connection, repos, known)
            merging = _MemberMerge(
                run, mirror, part, entry, member, bot, landed, source, part.commit
            )
            made = replace(await merging.by(method), method=method, message_digest=worded)
            run.memory.merges[key] = made
    except _Unbuildable as stop:
        return replace(stop.cause, branch=member.branch, pull=member.pull)
    except UnrelatedHistories:
        return Cause(ReasonCode.UNREADABLE, member.branch, member.pull)
    except MissingGitObject as error:
        if error.object_id == part.commit:
            raise RemoteError(str(error)) from error  # The mirror has just started afresh.
        return Cause(ReasonCode.UNREADABLE, member.branch, member.pull, commit=error.object_id)
    except Exception as error:
        report_or_raise(error, "merge")  # One unit must not stop the queue.
        return Cause(ReasonCode.BOT_FAULT, member.branch, member.pull)
    return replace(part, commit=made.commit, tree=made.tree, merges=(*part.merges, made))


async def _message_source(run: TrainRun, member: QueuedPull, method: MergeMethod) -> MessageSource:
    pull = run.snapshot.pulls[member.pull]
    source = await run.decide_if_known(
        lambda given, facts: message_source(given, pull, member.branch, method, facts)
    )
    if source is None:
        raise Unavailable(f"the settings of {member.branch.name}", None, "cannot be read")
    return source


@dataclass(frozen=True, slots=True)
class _MemberMerge:
    run: TrainRun
    mirror: GitRepository
    part: CandidatePart
    entry: QueueEntry
    member: QueuedPull
    bot: GitIdentity
    landed: Sequence[LandedHead]
    source: MessageSource
    attributes: Sha
    """The branch as it is just before this member."""

    async def by(self, method: MergeMethod) -> PullMerge:
        part, member = self.part, self.member
        unchanged = PullMerge(self.entry.id, member.pull, member.head, part.commit, part.tree, True)
        own = await self._own_commits(part.commit)
        if not member.as_merge and await self._is_present_at(part.base):
            return unchanged
        if member.commits is not None and len(own) > member.commits:
            raise _Unbuildable(ReasonCode.CARRIES_REMOVED, commit=own[0])
        bases = await self._rewritten_parents(own)
        amended = await self._amended_head()
        bases = tuple(dict.fromkeys((*bases, *amended)))
        own = await self._own_commits(part.commit, *bases) if bases else own
        tree = await self._tree(bases, amended) if own else part.tree
        if tree == part.tree and not (member.as_merge and own):
            if not member.as_merge and not await self._is_present_at(part.commit):
                raise _Unbuildable(ReasonCode.NOTHING_TO_MERGE)
            return unchanged
        commits = await self.mirror.commits(own)
        commit = await self._commit(method, tree, commits)
        first = None if method is MergeMethod.MERGE else own[0]
        made = PullMerge(self.entry.id, member.pull, member.head, commit, tree, False, first, bases)
        if await names_union(self.mirror, self.attributes):
            as_github = replace(self, attributes=NO_ATTRIBUTES)
            try:
                await as_github._commit(method, await as_github._tree(bases, amended), commits)
            except _Unbuildable:
                return replace(made, by_union=True)
        return made

    async def _own_commits(self, *known: Sha) -> list[Sha]:
        revisions = (self.member.head, *(f"^{each}" for each in known))
        listed = await self.mirror.run("rev-list", "--reverse", "--topo-order", *revisions, "--")
        return listed.text.split()

    async def _decide_at(self, commit: Sha, decide: Callable[[CheckContext], Result]) -> Result:
        """Decides on the project as it would be with the branch at this commit."""
        snapshot, member = self.run.snapshot, self.member
        ahead = (
            LandedHead(each.pull, member.branch, each.head, each.commit, each.first_commit)
            for each in self.part.merges
            if each.first_commit
        )
        pull = replace(snapshot.pulls[member.pull], head=member.head)
        there = replace(
            snapshot,
            pulls={**snapshot.pulls, member.pull: pull},
            tips={**snapshot.tips, member.branch: commit},
            landed_heads=(*self.landed, *ahead),
        )
        resolver = self.run.context.resolver
        return await resolver.decide(lambda facts: decide(CheckContext(there, facts)))

    async def _is_present_at(self, commit: Sha) -> bool:
        pull, branch = self.member.pull, self.member.branch
        presence = await self._decide_at(commit, lambda it: content_presence(it, pull, branch))
        if presence.doubt is UnknownReason.MISSING_OBJECT:
            raise _Unbuildable(ReasonCode.UNREADABLE, commit=self.member.head)
        return presence.state is PresenceState.PRESENT

    async def _rewritten_parents(self, own: Sequence[Sha]) -> tuple[Sha, ...]:
        """The heads that it was built on and that landed as other commits, its own among them."""
        pull, branch, onto = self.member.pull, self.member.branch, self.part.commit
        heads = await self._decide_at(onto, lambda it: find_landed_heads(it, pull, branch, own))
        await self.mirror.require_commits(heads)
        return tuple(heads)

    async def _amended_head(self) -> tuple[Sha, ...]:
        """Its own head that has landed, if it was not built on that but took its place."""
        member, onto = self.member, self.part.commit
        pull = replace(self.run.snapshot.pulls[member.pull], head=member.head)
        landed = await self._decide_at(onto, lambda it: amended_head(it, pull, member.branch))
        heads = (landed.head,) if landed else ()
        await self.mirror.require_commits(heads)
        return heads

    async def _tree(self, bases: Sequence[Sha], amended: Sequence[Sha]) -> Sha:
        ours, theirs = self.part.commit, self.member.head
        if amended:  # As if it had been pushed on top, so that what it dropped is deleted.
            (head,) = await self.mirror.commits([theirs])
            theirs = await commit_tree(self.mirror, head.tree, [theirs, *amended], "-", self.bot)
        if bases:
            # The branch as it would be had those been merged, so that git finds the true base.
            ours = await commit_tree(self.mirror, self.part.tree, [ours, *bases], "-", self.bot)
        result = await merge(self.mirror, ours, theirs, attributes=self.attributes)
        if isinstance(result, MergeConflict):
            raise _Unbuildable(ReasonCode.CONFLICT, result.files)
        return result.tree

    async def _commit(self, method: MergeMethod, tree: Sha, own: Sequence[GitCommit]) -> Sha:
        entry, member, onto = self.entry, self.member, self.part.commit
        plain = [commit for commit in own if len(commit.parents) < 2] or list(own)
        if method is MergeMethod.REBASE:
            return await self._rebase(tree, plain)
        first, squashes = plain[0], method is MergeMethod.SQUASH
        keeps_author = squashes and await self._keeps_author(first)
        authors = [it.author for it in plain]
        others = [it for it in authors if not keeps_author or it.email != first.author.email]
        url = self.run.context.names(member.pull.repo).url_of(member.pull)
        brought = messages.PullCommits(
            [it.message for it in plain], [f"{it.name} <{it.email}>" for it in others]
        )
        message = messages.for_pull(entry, member, self.source, url, brought, squashed=squashes)
        if not squashes:
            return await commit_tree(self.mirror, tree, [onto, member.head], message, self.bot)
        author = replace(first.author, when=self.bot.when)
        return await commit_tree(self.mirror, tree, [onto], message, author, self.bot)

    async def _keeps_author(self, first: GitCommit) -> bool:
        """Whether the squash will be by this commit's author. GitHub's is by the pull request's."""
        if not self.source.by_api:
            return True
        pull = self.run.snapshot.pulls[self.member.pull]
        asked = CommitAuthors(pull.key.repo, first.sha)
        logins = await self.run.decide_if_known(lambda _, facts: require(facts, asked))
        return logins == frozenset([pull.author.lower()])

    async def _rebase(self, merged_tree: Sha, own: Sequence[GitCommit]) -> Sha:
        at, tree = self.part.commit, self.part.tree
        for commit in own:
            picked = await cherry_pick(self.mirror, commit.sha, at, attributes=self.attributes)
            if isinstance(picked, MergeConflict):
                raise _Unbuildable(ReasonCode.CANNOT_REBASE, picked.files, commit.sha)
            if picked.tree != tree:
                message = messages.rebased(self.entry, self.member, commit.message)
                tree = picked.tree
                at = await commit_tree(self.mirror, tree, [at], message, commit.author, self.bot)
        if tree != merged_tree:  # One of its merge commits has changes of its own.
            raise _Unbuildable(ReasonCode.CANNOT_REBASE)
        return at
