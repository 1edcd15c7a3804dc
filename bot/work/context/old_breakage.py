"""Judges tips so that what was broken before the installation only warns.

What is old is settled when a branch is first judged, and again when the config changes, by judging
the tips as they were at the installation. The tip's check lists it, which outlasts the store.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial

from bot.github import activity, checks
from bot.github.errors import TransientRefusal
from bot.report.checks import TIP_CHECK
from bot.store import checks as stored
from bot.store.database import Database
from bot.work.context.loader import ProjectContext
from rules.checks import old_breakage as rules
from rules.checks.old_breakage import Breakage
from rules.checks.tips import TipVerdict, channel_branches, judge_tip
from rules.encoding import text_digest
from rules.keys import Branch, RepoId, Sha
from rules.pulls import BranchPush

_MARKER = re.compile(r"<!-- merge-train:before-install ([0-9a-f ]+|unknown) -->")
_MOST_IN_MARKER = 1000


@dataclass(frozen=True, slots=True)
class JudgedTip:
    """A tip's verdict, with what is to be stored of its branch's breakage."""

    verdict: TipVerdict
    breakage: Breakage | None = None
    """None while its branch has never been judged."""
    was_red: bool = False
    """A check from before the store was lost shows that, so people have been told."""
    has_grown: bool = False
    """More is red than when it was last judged."""


async def judge_tips(
    context: ProjectContext, database: Database, branches: Sequence[Branch]
) -> list[JudgedTip]:
    """It stores nothing. The checks lane does, together with the comment on what is new."""
    async with database.reading() as connection:
        known = await stored.breakage_in(connection, context.copy.repos.keys())
    return [await _judge(context, it, known) for it in await context.judge_tips(branches)]


def marker_for(known: Iterable[Breakage | None]) -> str:
    """What opens the summary of the check that these branches share."""
    found = [it.old for it in known if it]
    keys = " ".join(sorted({key for old in found for key in old})[:_MOST_IN_MARKER])
    listed = keys if found else "unknown"
    return f"<!-- merge-train:before-install {listed} -->\n\n" if listed else ""


def is_shared(context: ProjectContext, branch: Branch) -> bool:
    return len(context.snapshot.project.channels_of(branch)) > 1


async def _judge(
    context: ProjectContext, verdict: TipVerdict, all_known: dict[Branch, Breakage]
) -> JudgedTip:
    branch, shared = verdict.branch, is_shared(context, verdict.branch)
    files = sorted((repo, it.config.content or b"") for repo, it in context.copy.repos.items())
    config = text_digest(repr(files))
    broken, known = rules.breakage_keys(verdict.findings, shared), all_known.get(branch)
    is_settled = known is not None and known.config == config
    # A store that knew an earlier config is not new, so this branch has only now become a channel.
    first = all(it.first_config == config for b, it in all_known.items() if b.repo == branch.repo)
    last_red, was_red = len(known.red) if known else len(broken), False
    if known is None:
        known = Breakage(
            config, config, installed_at=_installed_at(context, branch.repo, all_known)
        )
        if broken and first and (last := await _last_check(context, branch, verdict.tip)):
            commit, run = last
            known, is_settled = replace(known, old=_listed_in(run) or frozenset()), True
            # On the tip itself, the comment may be yet to come. It is looked for first.
            was_red = run.conclusion == "failure" and commit != verdict.tip
    at_install = frozenset[str]()
    if not is_settled and broken - known.old - known.seen:
        findings = (it for it in verdict.findings if rules.may_predate_install(it, first))
        at_install = await _broken_at_install(context, branch, all_known)
        at_install &= rules.breakage_keys(findings, shared)
    now = rules.update_breakage(known, config, broken, at_install)
    verdict = rules.with_old_breakage(verdict, now.old, shared)
    return JudgedTip(verdict, now, was_red, has_grown=len(now.red) > last_red)


def _listed_in(run: checks.CheckRun) -> frozenset[str] | None:
    found = _MARKER.match(run.summary)
    keys = found[1] if found else ""
    return None if keys == "unknown" else frozenset(keys.split())


async def _last_check(
    context: ProjectContext, branch: Branch, tip: Sha
) -> tuple[Sha, checks.CheckRun] | None:
    """The latest verdict that the App has posted on a tip of this branch, under any store."""
    api, app = context.resolver.api(branch.repo), await context.resolver.app()
    pushes = (it for it in await _pushes(context, branch) if it.at >= app.created_at)
    commits = [tip, *(commit for it in pushes for commit in (it.after, it.before) if commit)]
    for commit in dict.fromkeys(commits):
        runs = await checks.list_runs_if_known(api, commit, name=TIP_CHECK, app=app.id)
        if runs and _listed_in(run := max(runs, key=lambda it: it.id)) is not None:
            return commit, run
    return None


async def _broken_at_install(
    context: ProjectContext, branch: Branch, all_known: dict[Branch, Breakage]
) -> frozenset[str]:
    snapshot, seen = context.snapshot, set[str]()
    if (own := await _tip_at_install(context, branch, all_known)) is None:
        own = await _cut_from(context, branch, all_known)
        # Cutting or renaming a red branch must not make a green one.
        seen = {key for b, it in all_known.items() if b.repo == branch.repo for key in it.seen}
    if own is None:
        return frozenset()
    tips = {**snapshot.tips, branch: own}
    for other in channel_branches(snapshot):
        if other != branch:
            tips[other] = await _tip_at_install(context, other, all_known) or tips[other]
    then = replace(snapshot, tips=tips, baselines={})
    verdict = await context.resolver.decide(partial(judge_tip, then, branch))
    return rules.breakage_keys(verdict.findings, is_shared(context, branch)) - seen


async def _cut_from(
    context: ProjectContext, branch: Branch, all_known: dict[Branch, Breakage]
) -> Sha | None:
    """For a branch that is newer than the installation: the default branch as it was then."""
    default = Branch(branch.repo, context.snapshot.project.repos[branch.repo].default_branch)
    commit = await _tip_at_install(context, default, all_known) if default != branch else None
    mirror, tip = context.resolver.mirror(branch.repo), context.snapshot.tips[branch]
    return commit if commit and await mirror.is_ancestor(commit, tip) else None


async def _tip_at_install(
    context: ProjectContext, branch: Branch, all_known: dict[Branch, Breakage]
) -> Sha | None:
    moment, tip = _installed_at(context, branch.repo, all_known), context.copy.tips.get(branch)
    if not (tip and moment):
        return None
    pushes = await _pushes(context, branch)
    whole = len(pushes) < activity.LATEST_PUSHES
    found = rules.tip_at(moment, tip.commit, pushes, whole)
    # The bot knows the pusher only of a push since then, which the list does not show yet.
    return None if found == tip.commit and tip.pusher else found


def _installed_at(
    context: ProjectContext, repo: RepoId, all_known: dict[Branch, Breakage]
) -> datetime | None:
    """As it was first stored, since the cursors start again whenever the App comes back."""
    cursors = context.copy.repos[repo].cursors
    first = (it.installed_at for branch, it in all_known.items() if branch.repo == repo)
    return next(first, cursors.installed_at if cursors else None)


async def _pushes(context: ProjectContext, branch: Branch) -> list[BranchPush]:
    api = context.resolver.api(branch.repo)
    pushes = await activity.pushes_to(api, branch)
    if pushes is None and not api.api.is_older_than(3, 12):
        raise TransientRefusal(f"the pushes to {branch.name}", None, "cannot be read")
    return pushes or []
