"""Publishes several pull requests as one unit, of which no part can land before all are open.

A rule can name a pull request only once it has a number. So each is held from the start, and the
hold gives way to the unit's rules in one edit. Both are in the description, and outlive the store.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from bot.github import pulls
from bot.github.api import expect_found
from bot.report import rule_block
from bot.store.work import Lease
from bot.work.context.loader import ProjectContext
from bot.work.twins.publish import Proposal, Published, Refusal, open_pull_from, publish, set_rules
from rules.keys import Branch, RepoId


@dataclass(frozen=True, slots=True)
class Outcome:
    """The reply to a request, and the pull requests that it names."""

    reply: str
    published: Sequence[Published] = ()


class TryAgain(Exception):
    """A branch has moved, or GitHub's list lags. The request starts over."""


class Refused(Exception):
    """Ends a request. What it has opened so far stays held."""

    def __init__(self, repo: RepoId, refusal: Refusal) -> None:
        self.repo, self.refusal = repo, refusal


async def publish_unit(
    context: ProjectContext,
    lease: Lease,
    proposals: Sequence[Proposal],
    order: Collection[tuple[RepoId, RepoId]] = (),
    only_in: str = "",
) -> list[Published]:
    """`order` has each repository with one that lands before it."""
    tips, login = context.snapshot.tips, await context.resolver.login()
    found = [await expect_found(open_pull_from(context, it.branch)) for it in proposals]
    for pull in filter(None, found):
        if pull.author != login:  # Its rules would count only with that person's access.
            raise Refused(pull.key.repo, Refusal(rule_block.not_the_bots(pull)))
    changes = None in found or any(it.head != tips.get(it.branch) for it in proposals)
    hold = rule_block.HOLD if changes and len(proposals) > 1 else None
    for pull in filter(None, found if hold else ()):
        await expect_found(set_rules(context, pull, rule_block.HOLD))
    done = []
    for proposal in proposals:
        await _free_closed_pulls(context, proposal.branch)
        each = await publish(context, lease, replace(proposal, rules=hold or proposal.rules))
        if each is None:
            raise TryAgain
        if isinstance(each, Refusal):
            raise Refused(proposal.branch.repo, each)
        done.append(each)
    keys, repos = [each.pull.key for each in done], context.snapshot.project.repos
    for at, (proposal, each) in enumerate(zip(proposals, done, strict=True)):
        others = {key: repos[key.repo].full_name for key in keys if key != each.pull.key}
        first = [key for key in others if (proposal.branch.repo, key.repo) in order]
        rules = proposal.rules or rule_block.unit_rules(others, first, only_in)
        done[at] = replace(each, pull=await expect_found(set_rules(context, each.pull, rules)))
    return done


async def _free_closed_pulls(context: ProjectContext, branch: Branch) -> None:
    """Takes back the rules of earlier tries, which would bind the new one as a copy of theirs."""
    for old in context.snapshot.pulls_by_head_branch.get(branch, ()):
        if not (old.is_open or old.has_merged) and rule_block.has_rule_block(old.body):
            now = await pulls.get(context.resolver.api(branch.repo), old.key.number)
            if now and not (now.pull.is_open or now.pull.has_merged):
                await expect_found(set_rules(context, now.pull, ""))
