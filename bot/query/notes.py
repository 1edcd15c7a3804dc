"""Reads from git what a range of commits did to the folders of release fragments."""

import re

from bot.git.diffs import changed_files
from bot.git.repository import GitRepository
from bot.query.cache import GitCache
from bot.query.content import content_answerers, git_answerers, one_by_one
from bot.query.driver import run_decision
from rules.content import Unreadable
from rules.fragments.notes import FolderCommit, FolderHistory, Note, find_notes
from rules.fragments.verdicts import Component
from rules.keys import RepoId, Sha

_REVERT = re.compile(r"^This reverts commit [0-9a-f]{7}|^Reverts \S*#[0-9]", re.MULTILINE)


async def read_notes(
    repository: GitRepository, component: Component, since: Sha | None, until: Sha
) -> list[Note]:
    """Raises `ParseError` for bad tool settings, and `MissingObject`."""

    async def only(_: RepoId) -> GitRepository:
        return repository

    cache = GitCache()
    own = git_answerers({FolderHistory: one_by_one(_folder_history)}, only, cache)
    answerers = {**content_answerers(only, cache), **own}
    return await run_decision(lambda facts: find_notes(facts, component, since, until), answerers)


async def _folder_history(
    repository: GitRepository, asked: FolderHistory
) -> tuple[FolderCommit, ...] | Unreadable:
    if missing := await repository.fetch_commits(filter(None, (asked.since, asked.until))):
        return Unreadable(min(missing))
    span = f"{asked.since}..{asked.until}" if asked.since else asked.until
    if cut := repository.shallow_commits():
        whole = await repository.run("rev-list", span, "--")
        if reached := cut.intersection(whole.text.split()):
            return Unreadable(min(reached))
    folders = asked.folders if all(asked.folders) else ()
    order = ("--full-history", "--topo-order", "--reverse")
    listed = await repository.run("rev-list", *order, span, "--", *folders)
    commits = await repository.commits(listed.text.split())
    pairs = [(parent, it.sha) for it in commits for parent in it.parents or [None]]
    diffs = iter(await changed_files(repository, pairs))
    found = []
    for commit in commits:
        files = next(diffs)
        for _ in commit.parents[1:]:
            differing = {file.path for file in next(diffs)}
            files = tuple(file for file in files if file.path in differing)
        parent, is_revert = next(iter(commit.parents), None), _REVERT.search(commit.message)
        found.append(FolderCommit(commit.sha, parent, files, bool(is_revert)))
    return tuple(found)
