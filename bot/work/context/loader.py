"""A project's context, and its loader, which reuses all that has not changed in the store."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from bot.parsing import parse
from bot.report.names import Names
from bot.store import checks, commanded_rules, train_history
from bot.store.commanded_rules import StoredRule, Version
from bot.store.copies import pull_copies
from bot.store.copies.projects import ProjectCopy, reading_project
from bot.work.context import last_seen
from bot.work.context.resolver import FactResolver, FactSources
from bot.work.per_project import PerProject
from rules.checks.fragment_requirements import with_fragment_rules
from rules.checks.included_commits import find_pending_commits
from rules.checks.merge_order import find_cycles
from rules.checks.snapshot import Snapshot
from rules.checks.tips import TipVerdict, judge_tip
from rules.checks.untrusted_pulls import find_untrusted_pulls
from rules.checks.verdicts import PullVerdict, judge_pull
from rules.keys import Branch, PullKey, RepoId
from rules.language.descriptions import ParsedDescription, parse_description
from rules.pulls import Pull
from rules.rulebook.builder import build_rulebook, find_outside_changes, unknown_pulls
from rules.rulebook.needed_issues import find_needed_issues
from rules.rulebook.questions import FindPull, FindRepo
from rules.rulebook.rule import Rule
from rules.twins.lookalikes import with_footprints

_Descriptions = Mapping[PullKey, ParsedDescription]


@dataclass(frozen=True, slots=True)
class ProjectContext:
    """One project as it stood when it was loaded: its snapshot, and a resolver to decide on it."""

    copy: ProjectCopy
    snapshot: Snapshot
    resolver: FactResolver
    stored_rules: Sequence[StoredRule]
    github_url: str
    public_url: str | None
    _load: Callable[[RepoId, bool], Awaitable["ProjectContext | None"]]

    @property
    def home(self) -> RepoId:
        return self.copy.project.home

    def names(self, audience: RepoId | None) -> Names:
        """How to name and link things for the readers of that repository."""
        return Names(self.snapshot, self.github_url, audience, self.public_url)

    async def reload(self, *, afresh: bool = False) -> "ProjectContext | None":
        """The project as it stands now. See `ProjectLoader.load`."""
        return await self._load(self.home, afresh)

    async def judge(self, keys: Iterable[PullKey]) -> dict[PullKey, PullVerdict]:
        """Judges each pull request by itself, so without the cycles that it is part of."""
        judged = await self.resolver.decide_each(partial(judge_pull, self.snapshot), list(keys))
        return {verdict.key: verdict for verdict in judged}

    async def judge_with_cycles(self, keys: Iterable[PullKey]) -> dict[PullKey, PullVerdict]:
        """Judges these, their units, and all in the project that they wait for."""
        judged: dict[PullKey, PullVerdict] = {}
        wanted = set(keys)
        while wanted:
            found = await self.judge(sorted(wanted))
            judged |= found
            reached = {key for each in found.values() for key in (*each.unit, *each.follows)}
            wanted = (reached & self.snapshot.pulls.keys()) - judged.keys()
        cycles = find_cycles(judged)
        return judged | {key: judged[key].with_findings(cycle) for key, cycle in cycles.items()}

    async def judge_tips(self, branches: Sequence[Branch]) -> list[TipVerdict]:
        return await self.resolver.decide_each(partial(judge_tip, self.snapshot), branches)


@dataclass(slots=True)
class _Memory:
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    context: ProjectContext | None = None
    version: Version = ()
    descriptions: _Descriptions = field(default_factory=dict)
    """Only those that declare something."""
    forgotten: Sequence[Rule] = ()
    """The rules of merged descriptions that commands have taken back."""


class ProjectLoader:
    """Loads each project's context from the store, for all lanes of a process."""

    def __init__(self, sources: FactSources, github_url: str, public_url: str | None) -> None:
        self._sources, self._urls = sources, (github_url, public_url)
        self._memory = PerProject(_Memory)

    async def load(self, home: RepoId, afresh: bool = False) -> ProjectContext | None:
        """None while `home` is no project's home. `afresh` drops GitHub's cached answers."""
        memory = self._memory[home]
        async with memory.lock:
            while await self._advance(home, memory, afresh):
                afresh = False
            return memory.context

    async def _advance(self, home: RepoId, memory: _Memory, afresh: bool) -> bool:
        """True if it has fetched old pull requests, whose own rules need another round."""
        database = self._sources.database
        async with reading_project(database, home) as (connection, copy):
            if copy is None:
                memory.context = None
                return False
            version = await commanded_rules.version(connection, copy.repos)
            last = None if afresh else memory.context
            if last and (last.copy.epoch, last.copy.membership) != (copy.epoch, copy.membership):
                last = None
            if last and (last.copy, memory.version) == (copy, version):
                return False
            seen = last.copy.revisions if last else dict.fromkeys(copy.repos, 0)
            changed = await pull_copies.changed_since(connection, seen)
            baselines = await checks.baselines_in(connection, copy.repos)
            known = last.snapshot.landed_heads if last else ()
            rewritten = await train_history.list_rewritten(connection, copy.repos, known)
            same_rules = last is not None and memory.version == version
            if last and same_rules:
                stored, overrides = last.stored_rules, last.snapshot.overrides
            else:
                stored = await commanded_rules.in_force(connection, copy.repos)
                overrides = await commanded_rules.latest_overrides(connection, copy.repos)
                memory.forgotten = await commanded_rules.forgotten_described(connection, copy.repos)

        resolver = last.resolver if last else FactResolver(self._sources, copy)
        resolver.copy = copy
        before = last.snapshot if last else Snapshot(copy.membership, {}, {})
        pulls = {**before.pulls, **{pull.key: pull for pull in changed}}
        tips = {branch: tip.commit for branch, tip in copy.tips.items()}
        snapshot = replace(before, pulls=pulls, tips=tips, overrides=overrides, baselines=baselines)
        snapshot = replace(snapshot, landed_heads=rewritten)
        if last is None:
            snapshot = await last_seen.with_former_channels(snapshot, copy, database)
        descriptions = await _parse_descriptions(memory, copy, pulls, changed)
        # A reference to nothing may have come to name something.
        settled = same_rules and not before.rulebook.faults and descriptions == memory.descriptions
        if not settled or any(_changes_rules(before, pull, descriptions) for pull in changed):
            snapshot = await _with_rules(snapshot, resolver, descriptions, stored, memory.forgotten)
            snapshot = await last_seen.with_lapsed_rules(snapshot, resolver, database)
        snapshot = await _with_issues(snapshot, resolver)
        commits = await resolver.decide_or_stub(partial(find_pending_commits, snapshot, before))
        snapshot = replace(snapshot, commits=commits)
        untrusted = await resolver.decide_or_stub(partial(find_untrusted_pulls, snapshot))
        snapshot = replace(snapshot, untrusted_pulls=untrusted)
        snapshot = await resolver.decide_or_stub(partial(with_fragment_rules, snapshot, before))
        snapshot = await last_seen.with_known_heads(snapshot, before, resolver, database)
        snapshot = await resolver.decide_or_stub(partial(with_footprints, snapshot, before))
        snapshot = await last_seen.with_adapted_heads(snapshot, database)
        fetched = await _fetch_old_pulls(snapshot, resolver)
        snapshot = replace(snapshot, git_down=frozenset(resolver.git_down))
        memory.context = ProjectContext(copy, snapshot, resolver, stored, *self._urls, self.load)
        memory.version, memory.descriptions = version, descriptions
        return fetched


def _changes_rules(before: Snapshot, pull: Pull, written: _Descriptions) -> bool:
    old = before.pulls.get(pull.key)
    same = old is not None and (old.state, old.landed) == (pull.state, pull.landed)
    return pull.key in written and not same


async def _parse_descriptions(
    memory: _Memory, copy: ProjectCopy, pulls: Mapping[PullKey, Pull], changed: Sequence[Pull]
) -> _Descriptions:
    """Parses only the descriptions that have changed, as Markdown is slow to parse."""
    old = memory.context.snapshot if memory.context else None
    read = old.pulls if old and old.membership == copy.membership else {}
    found = {key: each for key, each in memory.descriptions.items() if key in pulls}
    scopes = {repo: copy.membership.scope(repo) for repo in {pull.key.repo for pull in changed}}
    for pull in changed:
        was, keys_only = read.get(pull.key), pull.only_keys_bind
        if was is None or (was.body, was.only_keys_bind) != (pull.body, keys_only):
            scope = scopes[pull.key.repo]
            found[pull.key] = await parse(parse_description, pull.body, scope, keys_only)
    return {key: each for key, each in found.items() if each != ParsedDescription()}


async def _with_rules(
    snapshot: Snapshot,
    resolver: FactResolver,
    descriptions: _Descriptions,
    stored: Sequence[StoredRule],
    forgotten: Sequence[Rule],
) -> Snapshot:
    members, pulls = snapshot.project.repos, snapshot.pulls
    elsewhere = {
        FindRepo(each.target_repo_name.lower())
        for each in stored
        if each.target_repo_name and each.rule.target and each.rule.target.repo not in members
    }
    await resolver.decide_or_stub(lambda facts: facts.all(elsewhere))
    rules = [each.rule for each in stored]
    build = partial(
        build_rulebook, snapshot.membership, pulls, descriptions, rules, forgotten=forgotten
    )
    rulebook = await resolver.decide_or_stub(build)
    named = {end.repo for rule in rulebook.index.rules for end in rule.ends}
    repos = {repo: found for repo, found in resolver.outside_repos.items() if repo in named}
    outside = await resolver.decide_or_stub(
        partial(find_outside_changes, rulebook.index, pulls, repos)
    )
    return replace(snapshot, rulebook=rulebook, outside=outside, outside_repos=repos)


async def _with_issues(snapshot: Snapshot, resolver: FactResolver) -> Snapshot:
    changes = {
        PullKey(repo, number): count
        for repo, copy in resolver.copy.repos.items()
        for number, count in (copy.cursors.issue_counts if copy.cursors else ())
    }
    known = snapshot.rulebook.index, snapshot.pulls, snapshot.project, snapshot.outside_repos
    issues = await resolver.decide_or_stub(partial(find_needed_issues, *known, changes))
    return replace(snapshot, issues=issues)


async def _fetch_old_pulls(snapshot: Snapshot, resolver: FactResolver) -> bool:
    unknown = unknown_pulls(snapshot.rulebook.index, snapshot.pulls)
    asked = [FindPull(key) for key in unknown if key.repo in snapshot.project.repos]
    found = await resolver.decide_or_stub(lambda facts: facts.all(asked))
    return any(isinstance(each, Pull) for each in found)
