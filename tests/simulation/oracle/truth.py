"""What is true of the project at one moment, and what the documented rules make of it.

Nothing here comes from `rules/` or asks git for a diff. Each change owns its files, so it is on a
branch exactly when its files are.
"""

from dataclasses import dataclass, replace
from functools import cached_property

from tests.simulation.oracle.marks import Marks, Policies
from tests.simulation.oracle.requirements import CONFIG, Requirements

CHANNELS = {
    "canonical": {"vllm": "main", "b12x": "main", "docker": "main"},
    "beta": {"vllm": "beta", "b12x": "beta", "docker": "main"},
}
HOME = "vllm", "main"
FRAGMENTS, WORKFLOWS = ".lil/changes/", ".github/workflows/"
SHARED = "shared.txt"
"""The one file that changes can conflict in."""
BRANCHES = sorted({pair for branches in CHANNELS.values() for pair in branches.items()})

Files = frozenset[tuple[str, str]]
"""Paths with their text, where that is not as in the repository's first commit.

A file that `revert` was asked to take back, and that has been taken back, has no text."""


def channels_of(repo, branch):
    return [name for name, branches in CHANNELS.items() if branches[repo] == branch]


def repo_of(ref):
    return ref.partition("#")[0]


def config_in(files):
    return dict(files).get(CONFIG)


def passes_ci(files):
    """A `bad` change fails anywhere. Two `uneasy` ones fail together."""
    names = [path.rpartition("/")[2] for path, text in files if text]
    return "bad" not in names and names.count("uneasy") < 2


@dataclass(frozen=True)
class Rule:
    kind: str
    """needs, after, take, twin, adapted (a twin), supersedes, includes or hold."""
    subject: str
    target: str | None = None
    channel: str | None = None
    trusted: bool = True

    def __str__(self):
        words = (self.subject, self.kind, self.target, self.channel and f"in {self.channel}")
        return " ".join(filter(None, words))


@dataclass(frozen=True)
class Pull:
    ref: str
    base: str
    """In a stack, that of the lowest."""
    head: str
    files: Files
    state: str
    author: str
    reviews: frozenset[tuple[str, str]]
    """Each reviewer, with the state of their last review."""
    parent: str | None
    stacked_on: str | None
    """Its parent's branch, while it is aimed at that."""
    is_sync: bool = False

    @property
    def branch(self):
        return repo_of(self.ref), self.base

    @property
    def channels(self):
        return channels_of(*self.branch)

    @property
    def lacks_fragment(self):
        paths = [path for path, _ in self.files if not path.startswith(".github/")]
        has_one = any(path.startswith(FRAGMENTS) for path in paths)
        return bool(paths) and not (has_one or self.is_sync)

    def approvers(self, writers):
        return {who for who, state in self.reviews if state == "APPROVED"} & writers - {self.author}

    def objectors(self, writers):
        return {who for who, state in self.reviews if state == "CHANGES_REQUESTED"} & writers

    def is_cleared(self, approvals, writers):
        return len(self.approvers(writers)) >= approvals and not self.objectors(writers)


@dataclass(frozen=True)
class Moment:
    tips: dict[tuple[str, str], str]
    files: dict[tuple[str, str], Files]
    pulls: dict[str, Pull]
    rules: frozenset[Rule]
    frozen: frozenset[str]
    writers: frozenset[str]
    protection: dict[tuple[str, str], Requirements]
    config: str
    reverted: frozenset[tuple[str, str]]
    marks: dict[str, Marks]
    admins: frozenset[tuple[str, str]]
    """Each repository with each of its own."""
    overridden: dict[str, frozenset[Rule]]
    """Each pull request whose override stands, with the holds that it covers."""

    @property
    def policies(self):
        return Policies(self.config, self.writers)

    def with_config(self, config):
        return replace(self, config=config)

    def lacks_fragment(self, ref):
        return self.pulls[ref].lacks_fragment and ref not in self.overridden

    def may_force(self, login, refs):
        return all((repo_of(ref), login) in self.admins for ref in refs)

    def is_blocked(self, ref):
        """By a label, its title or a policy."""
        return self.policies.blocks(self.marks[ref])

    @cached_property
    def channels(self):
        return {name: Channel(self, name) for name in CHANNELS}

    @property
    def open_refs(self):
        return [ref for ref, pull in self.pulls.items() if pull.state == "open"]

    @cached_property
    def unwanted(self):
        """The open twins of what was merged, and is reverted."""
        gone = {
            ref
            for ref, pull in self.pulls.items()
            if pull.state == "merged" and (ref, pull.base) in self.reverted
            if not pull.files & self.files[pull.branch]
        }
        twins = {ref: {it for view in self.views(ref) for it in view.twins(ref)} for ref in self.open_refs}  # fmt: skip
        return {ref for ref in self.open_refs if twins[ref] & gone}

    def is_cleared(self, ref):
        """By its reviews."""
        pull = self.pulls[ref]
        wanted = self.protection[pull.branch].approvals, self.policies.approvals(self.marks[ref])
        return pull.is_cleared(max(wanted), self.writers)

    def views(self, ref):
        return [self.channels[name] for name in self.pulls[ref].channels]

    def unit(self, ref):
        """The open pull requests that land with it. A shared branch joins units across channels."""
        pairs = [
            (one, other)
            for one in self.open_refs
            for view in self.views(one)
            for other in view.carriers(view.partners(one))
        ]
        both_ways = [*pairs, *((other, one) for one, other in pairs)]
        return closure({ref}, lambda at: {other for one, other in both_ways if one == at})

    def awaited(self, unit):
        """The open pull requests outside a unit that must land before it."""
        found = (view.carriers(view.unmet(ref)) for ref in unit for view in self.views(ref))
        return set().union(*found) - unit

    def in_cycle(self, ref):
        unit = self.unit(ref)
        return bool(unit & closure(self.awaited(unit), lambda at: self.awaited(self.unit(at))))

    def is_stacked(self, ref):
        pull = self.pulls[ref]
        return bool(pull.stacked_on) and pull.parent in self.open_refs

    def conclusion(self, ref):
        if self.is_stacked(ref):
            return "action_required"
        views = self.views(ref)
        if any(view.heir(ref) for view in views) or self.in_cycle(ref):
            return "failure"
        waits = (view.is_held(ref) or view.unmet(ref) or view.is_tied(ref) for view in views)
        return "action_required" if any(waits) or self.is_blocked(ref) else "success"

    def tip_conclusion(self, repo, commit):
        """Branches at one commit share its check."""
        here = [each for each in BRANCHES if each[0] == repo and self.tips[each] == commit]
        views = [self.channels[name] for branch in here for name in channels_of(*branch)]
        return "failure" if any(view.is_unsound(repo) for view in views) else "success"


class Channel:
    """One moment, as one channel sees it."""

    def __init__(self, moment, name):
        self.moment, self.name = moment, name
        self.rules = [rule for rule in moment.rules if rule.channel in (None, name)]

    def _said(self, kind, refs):
        return [rule for rule in self.rules if rule.kind == kind and rule.subject in refs]

    def _linked(self, kind, refs):
        """Both ends of each such rule that touches one of these."""
        pairs = ({rule.subject, rule.target} for rule in self.rules if rule.kind == kind)
        return {end for pair in pairs if pair & refs for end in pair}

    def twins(self, ref):
        return {ref} | self._linked("twin", {ref}) | self._linked("adapted", {ref})

    def includers(self, ref):
        return {r.subject for r in self.rules if (r.kind, r.target) == ("includes", ref)}

    def heir(self, ref):
        """What supersedes it or its twin. A story gives a change at most one."""
        old = self.twins(ref)
        found = (r.subject for r in self.rules if r.kind == "supersedes" and r.target in old)
        return next(found, None)

    def stands_for(self, ref):
        def step(at):
            absorbed = self._said("supersedes", {at}) + self._said("includes", {at})
            return self.twins(at) | {rule.target for rule in absorbed}

        return closure({ref}, step)

    def binding(self, kind, ref):
        rules = self._said(kind, self.stands_for(ref))
        return [rule for rule in rules if rule.trusted or rule.subject == ref]

    def branch(self, ref):
        return repo_of(ref), CHANNELS[self.name][repo_of(ref)]

    def has(self, ref):
        forms = {ref} | self._linked("adapted", {ref}) | self.includers(ref)
        if any(self.moment.pulls[it].files <= self.moment.files[self.branch(ref)] for it in forms):
            return True
        return bool(heir := self.heir(ref)) and self.has(heir)

    def carrier(self, ref):
        """The open pull request that would bring it here."""
        if self.has(ref):
            return None
        if heir := self.heir(ref):
            return self.carrier(heir)
        pulls = (self.moment.pulls[it] for it in (*self.twins(ref), *self.includers(ref)))
        here = (pull for pull in pulls if pull.branch == self.branch(ref))
        return next((pull.ref for pull in here if pull.state == "open"), None)

    def carriers(self, refs):
        return set(filter(None, map(self.carrier, refs)))

    def is_held(self, ref):
        waived = self.moment.overridden.get(ref, ())
        return any(it not in waived for it in self.binding("hold", ref))

    def carries_held(self, ref):
        """It would bring the files of another pull request, which is held."""
        pull = self.moment.pulls[ref]
        new = pull.files - self.moment.files[pull.branch]
        others = (it for it in self.moment.pulls.values() if it.ref not in self.twins(ref))
        return any(it.branch == pull.branch and it.files <= new and self.is_held(it.ref) for it in others)  # fmt: skip

    def unmet(self, ref):
        """What it needs and is not here, and what it goes after and is still open."""
        needs = {rule.target for rule in self.binding("needs", ref) if not self.has(rule.target)}
        after = {rule.target for rule in self.binding("after", ref) if self.carrier(rule.target)}
        return (needs | after) - self.stands_for(ref)

    def parts(self, ref):
        """Every change that the rules of its unit name."""

        def step(at):
            return self._linked(
                "take", self.stands_for(self.carrier(at) or at) | self.stands_for(at)
            )

        return closure(self._linked("take", self.stands_for(ref)), step)

    def partners(self, ref):
        return self.parts(ref) - self.stands_for(ref)

    def is_urgent(self, ref):
        return any(map(self.has, self.partners(ref)))

    def is_tied(self, ref):
        return bool(self.partners(ref)) and not self.is_urgent(ref)

    def is_unsound(self, repo):
        """A change in this repository is here without its need, or without its unit."""
        landed = {ref for ref in self.moment.pulls if repo_of(ref) == repo and self.has(ref)}
        for rule in self._said("needs", landed):
            pull = self.moment.pulls[rule.subject]
            merged_here = pull.state == "merged" and pull.branch == self.branch(pull.ref)
            if (rule.trusted or merged_here) and not self.has(rule.target):
                return True
        named = landed & self._linked("take", landed)
        return any(not self.has(part) for ref in named for part in self.parts(ref))


def closure(start, step):
    found, todo = set(start), list(start)
    while todo:
        new = step(todo.pop()) - found
        found |= new
        todo += new
    return found
