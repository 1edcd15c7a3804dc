"""Reads the targets of a port: channels, or branches that are to become channels."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import Enum, auto

from rules.branch_channels import is_reserved
from rules.checks.context import CheckContext
from rules.checks.snapshot import Snapshot
from rules.facts import decide_filter
from rules.keys import Branch, PullKey
from rules.problems import closest_match
from rules.pulls import Pull
from rules.rulebook.questions import Access, AccessOf


@dataclass(frozen=True, slots=True)
class Route:
    """The names of the channels that a change is ported from and to."""

    source: str
    target: str
    new: tuple[Branch, ...] = ()
    """Those of the two branches that are in no channel yet."""


class TargetFlaw(Enum):
    """Why a name is no target."""

    UNKNOWN = auto()
    OWN = auto()
    """The pull request is aimed there."""
    IS_HEAD = auto()
    """As a channel, the branch would no longer pass its pull request's rules up its stack."""
    NO_SOURCE = auto()
    """The pull request's own branch is in no channel, and cannot become one."""


@dataclass(frozen=True, slots=True)
class BadTarget:
    """A name to which a pull request cannot be ported."""

    written: str
    flaw: TargetFlaw
    suggestion: str = ""
    head_of: PullKey | None = None


def with_new_channels(snapshot: Snapshot, new: Iterable[Branch] = ()) -> Snapshot:
    """The snapshot with the channels that its tips make, once these are ported to as well."""
    targets = snapshot.membership.port_targets | {it.name for it in new}
    return replace(snapshot, membership=snapshot.membership.with_branches(snapshot.tips, targets))


def find_routes(context: CheckContext, pull: Pull, names: Iterable[str]) -> list[Route | BadTarget]:
    """A pattern's key in the config stands for each channel that the pattern has found."""
    channels, here = context.project.channels.values(), context.target(pull)
    found: list[Route | BadTarget] = []
    for name in names:
        lines = [it for it in channels if it.found_by == name and here.repo in it.branches]
        others = [it.name for it in lines if it.branch_in(here.repo) != here]
        found += (_route(context, here, it) for it in (others if lines else [name]))
    return list(dict.fromkeys(found))


def _route(context: CheckContext, here: Branch, written: str) -> Route | BadTarget:
    project, tips = context.project, context.snapshot.tips
    branches = (it.name for it in tips if it.repo == here.repo and not is_reserved(it.name))
    known = [*project.channels, *branches]
    spelt = (it for it in known if it.lower() == written.lower())
    if (name := written if written in known else next(spelt, None)) is None:
        return BadTarget(written, TargetFlaw.UNKNOWN, closest_match(written, known))
    there = Branch(here.repo, name)
    sources = [it.name for it in project.channels_of(here)]
    if sources == [name] or (name not in project.channels and there == here):
        return BadTarget(name, TargetFlaw.OWN)
    new = [] if sources else [here]
    if new and not _may_be_source(context, here):
        return BadTarget(name, TargetFlaw.NO_SOURCE)
    if name not in project.channels and not project.channels_of(there):
        if head_of := _pull_from(context, name):
            return BadTarget(name, TargetFlaw.IS_HEAD, head_of=head_of)
        new.append(there)
    after = with_new_channels(context.snapshot, new).project if new else project
    target = name if name in project.channels else after.channels_of(there)[0].name
    source = next(it.name for it in after.channels_of(here) if it.name != target)
    return Route(source, target, tuple(new))


def _may_be_source(context: CheckContext, branch: Branch) -> bool:
    """A branch that a channel has left stays under that channel's rules."""
    if branch not in context.snapshot.tips or is_reserved(branch.name):
        return False
    return not (context.former_channels(branch) or _pull_from(context, branch.name))


def _pull_from(context: CheckContext, name: str) -> PullKey | None:
    """In any repository. An outsider can propose any branch, so theirs does not count."""

    def counts(pull: Pull) -> bool:
        if pull.author.endswith("[bot]"):
            return True
        return context.facts[AccessOf(pull.author, pull.key.repo)] in (Access.WRITE, Access.UNKNOWN)

    pulls = [
        it
        for it in context.snapshot.open_pulls
        if it.head_branch == Branch(it.key.repo, name)
        if not context.project.channels_of(Branch(it.key.repo, name))
    ]
    return min((it.key for it in decide_filter(counts, pulls)), default=None)
