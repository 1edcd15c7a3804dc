"""Deletes the branch of a twin that has landed. The `port` lane does it, as it stacks on them."""

from bot.git.pushes import push
from bot.github import pulls
from bot.store import twins
from bot.store.work import Lease
from bot.work.context import ProjectContext
from bot.work.failures import report_or_raise
from rules.checks.context import CheckContext
from rules.checks.locations import content_presence
from rules.content import PresenceState
from rules.keys import Branch, Sha
from rules.pulls import Pull, PullState
from rules.twins.auto_port import landed_twin_branches


class BranchCleanup:
    """Deletes the branches of one project's landed twins, one in each run."""

    def __init__(self) -> None:
        self._tried: dict[Branch, tuple[Sha, int | None]] = {}
        """The tips that were dealt with, so that a refusal is not asked for again and again.

        One that met an error comes with the sweep in which it did, and the next one tries again.
        """

    def pending(self, context: ProjectContext) -> dict[Branch, Pull]:
        spent, tried = landed_twin_branches(context.snapshot), self._tried
        for branch in tried.keys() - spent.keys():
            del tried[branch]
        return {
            branch: pull
            for branch, pull in spent.items()
            if tried.get(branch) not in ((pull.head, None), (pull.head, context.copy.epoch))
        }

    async def delete_next(self, context: ProjectContext, lease: Lease) -> float | None:
        if not (untried := self.pending(context)):
            return None
        branch, twin = next(iter(untried.items()))
        failed_in = None
        try:
            if await _may_delete(context, branch, twin):
                await lease.renew()
                mirror, ref = context.resolver.mirror(branch.repo), f"refs/heads/{branch.name}"
                if not await push(mirror, ref, None, twin.head):
                    async with lease.transaction() as connection:
                        await twins.delete_branch_state(connection, branch)
        except Exception as error:
            report_or_raise(error, "port")
            failed_in = context.copy.epoch
        self._tried[branch] = twin.head, failed_in
        return 0


async def _may_delete(context: ProjectContext, branch: Branch, twin: Pull) -> bool:
    # A recorded landing is someone's word, which may be older than the branch's last commit.
    if twin.state is not PullState.MERGED:
        presence = await context.resolver.decide(
            lambda facts: content_presence(
                CheckContext(context.snapshot, facts), twin.key, twin.base
            )
        )
        if presence.state is not PresenceState.PRESENT:
            return False
    # GitHub closes the pull requests of a deleted branch, so it has the last word on them.
    api = context.resolver.api(branch.repo)
    return not (
        await pulls.list_open(api, base=branch.name) or await pulls.list_open(api, head=branch.name)
    )
