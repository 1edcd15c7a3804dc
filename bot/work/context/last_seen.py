"""Stores what was last seen, so that no restriction ends because a name or a commit changed."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from functools import partial

from sqlalchemy.ext.asyncio import AsyncConnection

from bot.store import last_seen, trains, verdicts
from bot.store.copies import port_targets, pull_copies, repo_copies, tips
from bot.store.copies.projects import ProjectCopy
from bot.store.database import Database
from bot.store.work import wake
from bot.work.context.resolver import FactResolver
from rules.channels import KnownChannels, find_channel_renames, update_known_channels
from rules.checks.known_heads import landed_pulls, pulls_with_unrecorded_head, read_known_heads
from rules.checks.snapshot import Snapshot
from rules.keys import RepoId
from rules.project import Channel, Project
from rules.rulebook.lapsed_rules import mark_lapsed_rules, rules_that_can_lapse
from rules.train.channel_renames import follow_renames
from rules.vocabulary import Likeness


async def with_adapted_heads(snapshot: Snapshot, database: Database) -> Snapshot:
    rules = [rule for rule in snapshot.rulebook.index.rules if rule.likeness is Likeness.ADAPTED]
    if all(rule in snapshot.adapted_for for rule in rules):
        return snapshot
    async with database.reading() as connection:
        known = await last_seen.adapted_heads(connection, rules)
    new = {rule: heads for rule in rules if rule not in known and (heads := snapshot.heads(rule))}
    if new:
        async with database.transaction() as connection:
            await last_seen.record_adapted_heads(connection, new)
            known = await last_seen.adapted_heads(connection, rules)
    return replace(snapshot, adapted_for=known)


async def with_former_channels(
    snapshot: Snapshot, copy: ProjectCopy, database: Database
) -> Snapshot:
    """If the channels have changed, freezes and holds follow before anything is decided."""
    project, now = snapshot.project, database.clock.now()
    async with database.reading() as connection:
        stored = await last_seen.channels_in(connection, project.repos)
    if stored.keys() != project.repos.keys() or stored != _updated_channels(stored, snapshot, now):
        async with database.transaction() as connection:
            stored = await _follow_channels(connection, snapshot, copy, now)
    former = {repo: known.former for repo, known in stored.items() if known.former}
    return replace(snapshot, former_channels=former)


def _updated_channels(
    known: Mapping[RepoId, KnownChannels], snapshot: Snapshot, now: datetime
) -> dict[RepoId, KnownChannels]:
    project = snapshot.project
    return {
        it: replace(
            update_known_channels(it, was, project, snapshot.tips),
            renames=find_channel_renames(it, was, project, now),
        )
        for it, was in known.items()
    }


async def _follow_channels(
    connection: AsyncConnection, snapshot: Snapshot, copy: ProjectCopy, now: datetime
) -> dict[RepoId, KnownChannels]:
    project = snapshot.project
    train = await trains.lock(connection, project.home)
    known = await last_seen.channels_in(connection, project.repos)
    for repo, seen in copy.repos.items():
        latest = await repo_copies.get(connection, repo)
        if latest is None or latest.config != seen.config:
            return known  # Another replica may have followed a newer config. That must stand.
    branches = await tips.in_repos(connection, project.repos)
    targets = await port_targets.names_in(connection, project.repos)
    if snapshot.membership.with_branches(branches, targets).project != project:
        return known  # Or a newer branch.
    for repo in sorted(project.repos.keys() - known.keys()):
        known[repo] = await _channels_from_verdicts(connection, repo, project)
    homes = {was.home for was in known.values()} - {project.home}
    left = {home: await trains.get(connection, home) for home in homes}
    after = follow_renames({project.home: train, **left}, known, project, snapshot.tips)
    known = _updated_channels(known, snapshot, now)
    await last_seen.put_channels(connection, known)
    if after != train:
        await trains.put(connection, project.home, after)
        for lane in ("checks", "train"):
            await wake(connection, lane, project.home)
    return known


async def _channels_from_verdicts(
    connection: AsyncConnection, repo: RepoId, project: Project
) -> KnownChannels:
    """An earlier release kept no record of channels, but its verdicts on tips name them."""
    channels = (
        Channel(name, {**project.channels.get(name, Channel(name, {})).branches, repo: branch.name})
        for branch, verdict in (await verdicts.of_tips(connection, [repo])).items()
        for name in verdict.channels
    )
    # Where a name has had several branches, the last one listed counts as its latest.
    ordered = sorted(channels, key=lambda it: it == project.channels.get(it.name))
    return KnownChannels(project.home, tuple(ordered))


async def with_lapsed_rules(
    snapshot: Snapshot, resolver: FactResolver, database: Database
) -> Snapshot:
    repos = snapshot.project.repos
    async with database.reading() as connection:
        stored = await last_seen.rules_in(connection, repos)
    known = dict.fromkeys(rule for _, rule in stored.values())
    mark = partial(mark_lapsed_rules, snapshot.rulebook, known, snapshot.membership, snapshot.pulls)
    rulebook = await resolver.decide_or_stub(mark)
    rules = rules_that_can_lapse(rulebook)
    rows = dict.fromkeys((end.repo, it) for it in rules for end in it.ends if end.repo in repos)
    if rows.keys() != (old := set(stored.values())):
        async with database.transaction() as connection:
            await last_seen.drop_rules(connection, (it for it in stored if stored[it] not in rows))
            await last_seen.add_rules(connection, (row for row in rows if row not in old))
    return replace(snapshot, rulebook=rulebook)


async def with_known_heads(
    snapshot: Snapshot, before: Snapshot, resolver: FactResolver, database: Database
) -> Snapshot:
    repos = snapshot.project.repos
    if not before.pulls:
        async with database.reading() as connection:
            snapshot = replace(snapshot, known_heads=await last_seen.heads_in(connection, repos))
    new = []
    if pulls := pulls_with_unrecorded_head(snapshot, before):
        async with database.reading() as connection:
            seen_at = await pull_copies.heads_seen_at(connection, repos)
        new = await resolver.decide_or_stub(partial(read_known_heads, snapshot, pulls, seen_at))
    landed = [] if before.pulls or resolver.git_down else landed_pulls(snapshot)
    if new or landed:
        async with database.transaction() as connection:
            await last_seen.drop_heads(connection, landed)
            await last_seen.record_heads(connection, new)
            snapshot = replace(snapshot, known_heads=await last_seen.heads_in(connection, repos))
    return snapshot
