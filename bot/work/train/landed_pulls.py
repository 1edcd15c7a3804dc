"""After a landing: GitHub must show each pull request as merged, or else as closed and why."""

import logging
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial

from sqlalchemy.ext.asyncio import AsyncConnection

from bot.github import issues, pulls
from bot.github.errors import RequestRefused
from bot.report.train import notices
from bot.store import commanded_rules, trains
from bot.store.copies import pull_copies, repo_copies
from bot.store.work import wake
from bot.work.train.after_landing import AfterLanding
from bot.work.train.run import TrainRun, isolate_fault
from bot.work.train.updates import update_train
from bot.work.wakeups import wake_project
from rules.checks.context import CheckContext, ignored_paths
from rules.content import Change, PresenceOn, PresenceState
from rules.facts import Facts
from rules.findings import RuleSource, SourceKind
from rules.keys import CommitKey, RepoId
from rules.pulls import Pull
from rules.rulebook.rule import Rule
from rules.train.events import TrainUpdate
from rules.train.state import LandedPull, Train
from rules.vocabulary import RuleKind

LABEL = "landed"
GRACE = timedelta(seconds=60)
"""How long GitHub is given to notice that a pull request's commits are on its base."""
_PULLS_PER_RUN = 20
_REFUSALS_LAST = timedelta(minutes=30)
"""Until then, a refusal to close a pull request may pass, or come from a stale read."""
_AGAIN_SECONDS = 15.0
_log = logging.getLogger(__name__)


async def close_landed_pulls(run: TrainRun) -> None:
    done = 0
    for landed in run.train.just_landed:
        if done == _PULLS_PER_RUN:
            run.run_again_in(0)
            return
        closer = _PullCloser(run, landed)
        async with isolate_fault(run, "landed pull request", closer.give_up):
            done += await closer.finish()


async def hand_over(connection: AsyncConnection, ended: RepoId) -> None:
    """Passes an ended train's landed pull requests to the trains that have their repositories."""
    train = await trains.lock(connection, ended)
    await trains.put(connection, ended, replace(train, just_landed=()))
    for landed in train.just_landed:
        if home := await repo_copies.home_of(connection, landed.branch.repo):
            new = await trains.lock(connection, home)
            await trains.put(connection, home, replace(new, just_landed=(*new.just_landed, landed)))
            await wake(connection, "train", home)


@dataclass(slots=True)
class _PullCloser:
    run: TrainRun
    landed: LandedPull

    async def finish(self) -> bool:
        """False if the pull request must be read again later."""
        run, merge, key = self.run, self.landed.merge, self.landed.merge.pull
        repos = run.context.copy.repos
        found = await pulls.get(run.api(key.repo), key.number) if key.repo in repos else None
        pull = found.pull if found else None
        if self.landed.shown:
            return await self._do_as_the_button(pull)
        if pull and pull.is_open and await self._may_yet_show_merged(pull):
            return False
        rule = await self._landed_as_rule(pull) if pull else None
        if pull and not (merge.present or self.landed.merged):
            try:
                pull = await self._close(pull)
            except RequestRefused as error:
                if run.now() < self.landed.at + _REFUSALS_LAST:
                    run.run_again_in(_AGAIN_SECONDS)
                    return False
                await self._say_not_closed(error.reason)
            if pull.head == merge.head and not self._is_retargeted(pull) and not pull.has_merged:
                async with run.lease.database.transaction() as connection:
                    await pull_copies.mark_landed(connection, pull)
        whole = pull and not (pull.is_open or merge.present) and pull.head == merge.head
        shown = replace(self.landed, shown=True) if whole else None
        async with run.lease.transaction() as connection:
            change = partial(self._forget, instead=shown)
            run.train = (await update_train(connection, run.context, change)).train
            if rule:
                names = {key.repo: repos[key.repo].repo.full_name}
                await commanded_rules.declare(connection, [rule], names, run.now())
                await wake_project(connection, run.context.home)
        if pull:
            await run.request_refresh(key.repo, "pull_request", key.number)
        if shown:
            self.landed = shown
            await self._do_as_the_button(pull)
        return True

    async def _do_as_the_button(self, pull: Pull | None) -> bool:
        if pull and not await AfterLanding(self.run, self.landed, pull).finish():
            self.run.run_again_in(_AGAIN_SECONDS)
            return False
        await self.run.change(self._forget)
        return True

    async def give_up(self) -> None:
        if self.landed.branch.repo in self.run.context.copy.repos and not self.landed.shown:
            await self._say_not_closed(None)
        await self.run.change(self._forget)

    def _forget(self, train: Train, instead: LandedPull | None = None) -> TrainUpdate:
        left = (instead if it == self.landed else it for it in train.just_landed)
        return TrainUpdate(replace(train, just_landed=tuple(filter(None, left))))

    async def _say_not_closed(self, refusal: str | None) -> None:
        run, merge = self.run, self.landed.merge
        body = notices.could_not_close(self.landed, refusal, run.context.names(merge.pull.repo))
        await run.comment_once(f"open-{merge.commit}", merge.pull, body)

    def _is_retargeted(self, pull: Pull) -> bool:
        """Aimed at another channel now, where it has not landed. A child's old base is in none."""
        project = self.run.snapshot.project
        return pull.base != self.landed.branch and bool(project.channels_of(pull.base))

    async def _may_yet_show_merged(self, pull: Pull) -> bool:
        run, landed = self.run, self.landed
        left, mirror = (landed.at + GRACE - run.now()).total_seconds(), run.mirror(pull.key.repo)
        # A read this soon may be stale: it may show a child's old base, or a merged one as open.
        if left <= 0 or self._is_retargeted(pull):
            return False
        if landed.merged and not landed.merge.present:
            left = min(left, _AGAIN_SECONDS)
        elif not await mirror.is_ancestor(pull.head, landed.merge.commit):
            return False
        run.run_again_in(left)
        return True

    async def _landed_as_rule(self, pull: Pull) -> Rule | None:
        """A rule that says where it landed, if content would not show that (a squashed child)."""
        context, merge, key = self.run.context, self.landed.merge, pull.key
        if (
            merge.present
            or merge.first_commit is None
            or pull.head != merge.head
            or pull.merge_commit
        ):
            return None

        def is_present(facts: Facts) -> bool:
            ignored = ignored_paths(CheckContext(context.snapshot, facts), self.landed.branch)
            change = Change(key.repo, merge.head, merge.commit)
            presence = facts[PresenceOn(change, merge.commit, False, ignored)]
            return presence.state is PresenceState.PRESENT

        if await context.resolver.decide(is_present):
            return None
        source = RuleSource(SourceKind.COMMAND, key.repo, key.number, author=self.landed.by)
        return Rule(RuleKind.LANDED_AS, key, CommitKey(key.repo, merge.commit), source)

    async def _close(self, pull: Pull) -> Pull:
        """Closes it, unless it has more to bring. Gives it as it is afterwards."""
        run, merge, number = self.run, self.landed.merge, pull.key.number
        api, names = run.api(pull.key.repo), run.context.names(pull.key.repo)
        if pull.is_open:
            moved, retargeted = pull.head != merge.head, self._is_retargeted(pull)
            body = notices.landed_unmerged(self.landed, moved, retargeted, names)
            await run.comment_once(f"landed-{merge.commit}", pull.key, body)
            if moved or retargeted:
                return pull
            try:
                await issues.add_labels(api, number, [LABEL])
            except RequestRefused as error:
                _log.warning("A landed pull request is closed without its label: %s", error)
            pull = (await pulls.edit(api, number, state="closed")).pull
        elif LABEL not in pull.labels:
            return pull
        if pull.merge_commit or pull.head == merge.head:
            return pull
        # GitHub has no guard on the head, so a push that the read missed has been closed with it.
        body = notices.landed_unmerged(self.landed, True, False, names)
        await run.comment_once(f"reopened-{merge.commit}", pull.key, body)
        return (await pulls.edit(api, number, state="open")).pull
