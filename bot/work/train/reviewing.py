"""Reads a pull request's reviews, and the checks that run only on pull requests."""

import re
from dataclasses import replace

from bot.github import candidates, ci, reviews
from bot.work.view import View
from rules.asking import Facts
from rules.book.questions import Access
from rules.content import BlobBytes, Change, ChangedFiles, FilesUnder, Unreadable
from rules.keys import Branch
from rules.pulls import Pull
from rules.train import code_owners
from rules.train.causes import Cause, Why
from rules.train.ci import judge
from rules.train.protection import Policy
from rules.train.reviews import Review, Reviewed, review_waits

_TEAM = re.compile(r"@([a-z0-9-]+)/([a-z0-9_-]+)")


async def pull_waits(view: View, pull: Pull, branch: Branch, policy: Policy) -> list[Cause]:
    waits = list(review_waits(policy.reviews, await _reviewed(view, pull, branch, policy)))
    if policy.by_api and not policy.protection.reviews_bypassed:
        # GitHub judges those itself when it is asked to merge.
        waits = [each for each in waits if each.code is not Why.REVIEW_RULE_UNKNOWN]
    if policy.pr_checks:
        results = await ci.results(view.oracle.api(branch.repo), pull.head)
        verdict = judge(branch, policy.pr_checks, results, policy.settings.may_skip)
        if verdict.cause:
            waits.append(replace(verdict.cause, code=Why.PR_CHECKS, pull=pull.key))
    return waits


async def _reviewed(view: View, pull: Pull, branch: Branch, policy: Policy) -> Reviewed:
    api, rules = view.oracle.api(branch.repo), policy.reviews
    listed = await reviews.list_on(api, pull.key.number)
    deciding = {it.user for it in listed if it.state in ("APPROVED", "CHANGES_REQUESTED")}
    writers = [
        user
        for user in sorted(deciding)
        if await view.oracle.access_now(user, branch.repo) is Access.WRITE
    ]
    tip = view.copy.tips.get(pull.head_branch) if pull.head_branch else None
    threads = rules.resolved_threads and bool(listed)
    owners = await _owners(view, pull, branch) if rules.code_owners else []
    teams = {}
    for name in sorted({owner.lower() for each in owners or () for owner in each}):
        team = _TEAM.fullmatch(name) if writers else None
        if team and (members := await candidates.team_members(api, team[1], team[2])) is not None:
            teams[name] = members
    return Reviewed(
        pull.key,
        pull.head,
        pull.author,
        [Review(it.user, it.state, it.commit_id) for it in listed if it.user in writers],
        pusher=tip.pusher if tip and tip.commit == pull.head else None,
        has_threads=threads and await candidates.has_review_threads(api, pull.key.number),
        owners=owners,
        teams=teams,
    )


async def _owners(view: View, pull: Pull, branch: Branch) -> list[tuple[str, ...]] | None:
    """By the file on the branch where it lands, never by its own."""
    tip = view.snapshot.tips[branch]

    def decide(facts: Facts) -> list[tuple[str, ...]] | None:
        base = view.snapshot.tip(pull.base) or pull.base_commit
        files = facts[ChangedFiles(Change(branch.repo, pull.head, base))]
        for path in code_owners.PATHS:
            found = facts[FilesUnder(branch.repo, tip, path)]
            if isinstance(found, Unreadable) or isinstance(files, Unreadable):
                return None
            if found and found[0].path == path:
                content = facts[BlobBytes(branch.repo, found[0].object_id, code_owners.MAX_BYTES)]
                paths = (file.path for file in files)
                return code_owners.owners_of(content, paths) if isinstance(content, bytes) else None
        return []

    return await view.oracle.decide(decide)
