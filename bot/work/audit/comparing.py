"""Makes the audit of one channel against the one that it promotes to."""

from dataclasses import dataclass, field
from typing import Any

from bot.git.repository import Repository
from bot.query.audit import audit_answerers
from bot.query.driver import Answers, settle
from bot.query.memory import GitMemory
from bot.work.audit.planning import Rehearsals, planned
from bot.work.context import ProjectContext
from rules.audit.channels import (
    Asides,
    Promotion,
    annotated,
    promotions_of,
    sides_of,
    without_strangers,
)
from rules.audit.comparison import Comparison, Sides, Standing, compare
from rules.audit.entries import part_of
from rules.audit.questions import Edits, UnaidedMerge
from rules.audit.record import Audit, Obstacle, Part, Place
from rules.checks.context import CheckContext
from rules.checks.snapshot import SnapshotKey
from rules.content import Unreadable
from rules.facts import Facts
from rules.fragments.judging import Component
from rules.keys import PullKey, RepoId
from rules.pulls import Pull
from rules.rulebook.questions import FindPull
from rules.twins.questions import RevertsUndone


@dataclass(slots=True)
class Workings:
    """What one channel's last audit learnt from git, so that the next costs only what moved."""

    comparisons: dict[RepoId, tuple[Sides, Comparison]] = field(default_factory=dict)
    edits: dict[RepoId, Answers] = field(default_factory=dict)
    rehearsals: Rehearsals = field(default_factory=dict)


async def audit_channel(
    view: ProjectContext, channel: str, asides: Asides, workings: Workings, read: set[SnapshotKey]
) -> Audit:
    """Adds to `read` all in the snapshot that it depends on."""
    project, names = view.snapshot.project, view.names(None)
    target = project.channels[view.snapshot.membership.channel(channel).promotes_to or ""]
    promotions = promotions_of(view.snapshot, channel)
    parts = [
        await _part(view, promotion, target.name, asides, workings, read)
        for promotion in promotions
        if not promotion.is_shared
    ]
    known = {**view.snapshot.outside_repos, **project.repos}
    audit = Audit(
        channel,
        target.name,
        tuple(parts),
        plan=(),
        places={
            it.id: Place(names.repo(it.id), names.url(it.id), it.private) for it in known.values()
        },
        shared=tuple(each.source for each in promotions if each.is_shared),
        of_channels=True,
    )
    return await planned(view, audit, workings.rehearsals, read)


async def _part(
    view: ProjectContext,
    promotion: Promotion,
    target_channel: str,
    asides: Asides,
    workings: Workings,
    read: set[SnapshotKey],
) -> Part:
    repo, names = promotion.source.repo, (promotion.source.name, promotion.target.name)
    read.update((promotion.source, promotion.target))
    if obstacle := await _obstacle(view, promotion):
        return Part(repo, *names, obstacle=obstacle)
    snapshot, resolver = view.snapshot, view.resolver
    sides = await resolver.decide(lambda facts: sides_of(CheckContext(snapshot, facts), promotion))
    comparison = await _comparison(view, sides, workings)
    comparison = without_strangers(comparison, await _strangers(view, repo, comparison))
    settings = snapshot.membership.fragments(repo)
    component = (
        Component(repo, snapshot.project.aliases[repo], settings) if settings.format else None
    )
    part = await resolver.decide(lambda facts: part_of(facts, repo, names, comparison, component))
    channel = snapshot.project.channels[target_channel]
    return await resolver.decide(
        lambda facts: annotated(
            CheckContext(snapshot, facts, channel, read), promotion, part, asides
        )
    )


async def _obstacle(view: ProjectContext, promotion: Promotion) -> Obstacle | None:
    source, target = (view.snapshot.tip(each) for each in (promotion.source, promotion.target))
    if source is None or target is None:
        return Obstacle.NO_SOURCE if source is None else Obstacle.NO_TARGET
    repo = promotion.source.repo
    mirror = view.resolver.mirror(repo)
    await mirror.require_commits([source, target])
    with view.services.cache(GitMemory, None).history(repo) as history:
        await history.load(mirror, [source, target])
    return None if history.graph.merge_base(source, target) else Obstacle.UNRELATED


async def _comparison(view: ProjectContext, sides: Sides, workings: Workings) -> Comparison:
    last = workings.comparisons.get(sides.repo)
    if last and last[0] == sides:
        return last[1]

    async def mirror(repo: RepoId) -> Repository:
        return view.resolver.mirror(repo)

    def decide(facts: Facts) -> tuple[Comparison, set[Any]]:
        return compare(facts, sides), facts.read

    known = dict(workings.edits.get(sides.repo, {}))
    answerers = audit_answerers(mirror, view.services.cache(GitMemory, None))
    comparison, asked = await settle(decide, answerers, known)
    lasting = (
        question
        for question in asked
        if isinstance(question, Edits | UnaidedMerge | RevertsUndone)
        and not isinstance(known[question], Unreadable)
    )
    workings.edits[sides.repo] = {question: known[question] for question in lasting}
    workings.comparisons[sides.repo] = sides, comparison
    return comparison


async def _strangers(view: ProjectContext, repo: RepoId, comparison: Comparison) -> set[int]:
    """The numbers in subjects that name no pull request here. Only lacking ones are looked up."""
    copied = {key.number for key in view.snapshot.pulls if key.repo == repo}
    named = {row.pr for row in comparison.rows if row.pr and row.standing is Standing.LACKING}
    newest = max(copied, default=0)
    asked = sorted(number for number in named - copied if number < newest)
    # Those that exist are stored, and the lane then looks again.
    found = await view.resolver.decide(
        lambda facts: facts.all(FindPull(PullKey(repo, n)) for n in asked)
    )
    nothing = {n for n, pull in zip(asked, found, strict=True) if not isinstance(pull, Pull)}
    return nothing | {row.pr for row in comparison.rows if row.pr and row.pr > newest}
