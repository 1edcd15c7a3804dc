"""Answers the questions of `rules.content` from git."""

import posixpath
import re
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Any

from bot.git.diffs import changed_files, find_renames, line_edits
from bot.git.errors import MissingGitObject
from bot.git.repository import SUBMODULE_MODE, GitRepository, retry_if_damaged
from bot.parsing import parse
from bot.query.cache import GitCache
from bot.query.driver import Answerer, Answerers, batch_by_repo
from bot.query.history import RepoHistory
from bot.query.presence import answer_presence
from bot.query.reverts import answer_reverts_undone
from bot.query.twins import answer_changes_lines, answer_comparisons, answer_fingerprints
from rules.config.document import MAX_CONFIG_BYTES, oversized_config
from rules.config.parser import parse_config_uncached
from rules.config.settings import Config
from rules.content import (
    BlobBytes,
    Change,
    ChangedFiles,
    CommitMetadata,
    CommitsBetween,
    ConfigProblems,
    ConflictMarkers,
    DeletedFile,
    FileChange,
    FileLine,
    FilesUnder,
    FullSha,
    IsAncestor,
    MergedHeads,
    OwnCommits,
    PresenceOn,
    ProposedConfig,
    TooLarge,
    TreeEntry,
    Unreadable,
)
from rules.keys import RepoId, Sha
from rules.presence.edits import find_conflict_markers
from rules.problems import Problem
from rules.twins.questions import ChangesLines, CompareTwins, FingerprintOf, RevertsUndone

Repositories = Callable[[RepoId], Awaitable[GitRepository]]
_Batch = Callable[[GitRepository, RepoHistory, Sequence[Any]], Awaitable[Sequence[Any]]]

_PREFIX = re.compile(r"[0-9a-f]{4,40}")
_DELETION = re.compile(r":(\d+) 0+ (\w+) 0+ D\0([^\0]+)")


def content_answerers(repositories: Repositories, memory: GitCache | None = None) -> Answerers:
    """Cheap to make. Share one `memory` between them, so that nothing is read twice."""
    remembered = memory or GitCache()

    def by_repository(answer: _Batch) -> Answerer:
        async def answer_in(repo: RepoId, batch: Sequence[Any]) -> Sequence[Any]:
            repository = await repositories(repo)
            with remembered.history(repo) as history:
                return await retry_if_damaged(partial(answer, repository, history, batch))

        return batch_by_repo(answer_in)

    return {
        PresenceOn: by_repository(partial(answer_presence, memory=remembered)),
        OwnCommits: by_repository(_own_commits),
        CommitsBetween: by_repository(_commits_between),
        MergedHeads: by_repository(_merged_heads),
        ChangedFiles: by_repository(_changed_files),
        ConflictMarkers: by_repository(_conflict_markers),
        IsAncestor: by_repository(_is_ancestor),
        FullSha: by_repository(_full_sha),
        FilesUnder: by_repository(_files_under),
        DeletedFile: by_repository(_deleted_files),
        BlobBytes: by_repository(_blob_bytes),
        ConfigProblems: by_repository(_config_problems),
        ProposedConfig: by_repository(_proposed_configs),
        CompareTwins: by_repository(partial(answer_comparisons, memory=remembered)),
        FingerprintOf: by_repository(partial(answer_fingerprints, memory=remembered)),
        ChangesLines: by_repository(partial(answer_changes_lines, memory=remembered)),
        RevertsUndone: by_repository(partial(answer_reverts_undone, memory=remembered)),
    }


async def _own_commits(
    repository: GitRepository, history: RepoHistory, questions: Sequence[OwnCommits]
) -> list[tuple[Sha, ...] | Unreadable]:
    extents = await history.extents(repository, [each.change for each in questions])
    return [each if isinstance(each, Unreadable) else each.commits for each in extents]


async def _merged_heads(
    repository: GitRepository, history: RepoHistory, questions: Sequence[MergedHeads]
) -> list[tuple[Sha, ...] | Unreadable]:
    extents = await history.extents(repository, [each.change for each in questions])
    return [each if isinstance(each, Unreadable) else each.merged_heads for each in extents]


async def _commits_between(
    repository: GitRepository, _: RepoHistory, questions: Sequence[CommitsBetween]
) -> list[tuple[CommitMetadata, ...] | Unreadable]:
    async def answer(asked: CommitsBetween) -> tuple[CommitMetadata, ...] | Unreadable:
        if missing := await repository.fetch_commits([asked.base, asked.head]):
            return Unreadable(min(missing))
        span = f"{asked.base}..{asked.head}"
        listed = await repository.run("rev-list", "--reverse", "--topo-order", span, "--")
        return tuple(
            CommitMetadata(it.message, it.author.email, it.committer.email, len(it.parents) > 1)
            for it in await repository.commits(listed.text.split())
        )

    return [await answer(each) for each in questions]


async def _spans(
    repository: GitRepository, history: RepoHistory, changes: Sequence[Change]
) -> list[tuple[Sha | None, Sha] | Unreadable]:
    return [
        extent if isinstance(extent, Unreadable) else (extent.start, change.head)
        for change, extent in zip(changes, await history.extents(repository, changes), strict=True)
    ]


async def _changed_files(
    repository: GitRepository, history: RepoHistory, questions: Sequence[ChangedFiles]
) -> list[tuple[FileChange, ...] | Unreadable]:
    spans = await _spans(repository, history, [each.change for each in questions])
    found = iter(await changed_files(repository, [s for s in spans if isinstance(s, tuple)]))
    return [span if isinstance(span, Unreadable) else next(found) for span in spans]


async def _conflict_markers(
    repository: GitRepository, history: RepoHistory, questions: Sequence[ConflictMarkers]
) -> list[tuple[FileLine, ...] | Unreadable]:
    spans = await _spans(repository, history, [each.change for each in questions])
    pairs = [span for span in spans if isinstance(span, tuple)]
    files, moves = await changed_files(repository, pairs), await find_renames(repository, pairs)
    versions = dict(zip(pairs, map(_versions, files, moves), strict=True))
    blobs = [pair for each in versions.values() for pair in each.values()]
    edits = dict(zip(blobs, await line_edits(repository, blobs), strict=True))

    def places(span: tuple[Sha | None, Sha]) -> tuple[FileLine, ...] | Unreadable:
        found: list[FileLine] = []
        for path, pair in versions[span].items():
            if isinstance(edited := edits[pair], Unreadable):
                return edited
            found += (FileLine(path, line) for line in find_conflict_markers(edited or ()))
        return tuple(found)

    return [span if isinstance(span, Unreadable) else places(span) for span in spans]


def _versions(
    files: Sequence[FileChange], moves: dict[str, str] | Unreadable
) -> dict[str, tuple[Sha | None, Sha]]:
    """Each written file's old and new blob. A file that only moved adds no lines."""
    old = {file.path: file.old_blob for file in files if file.old_mode != SUBMODULE_MODE}
    if not isinstance(moves, Unreadable):
        old |= {target: old.get(source) for source, target in moves.items()}
    return {
        file.path: (old.get(file.path), file.new_blob)
        for file in files
        if file.new_blob and file.new_mode != SUBMODULE_MODE
    }


async def _is_ancestor(
    repository: GitRepository, history: RepoHistory, questions: Sequence[IsAncestor]
) -> list[bool]:
    # An ancestor arrives with its descendant, so a commit that is still unknown is none.
    await history.load(repository, (each.of for each in questions))
    return [history.graph.is_ancestor(each.commit, each.of) for each in questions]


async def _full_sha(
    repository: GitRepository, _: RepoHistory, questions: Sequence[FullSha]
) -> list[Sha | None]:
    prefixes = [each.prefix.lower() for each in questions]
    await repository.fetch_commits(prefix for prefix in prefixes if len(prefix) == 40)

    async def look() -> dict[str, Sha | None]:
        valid = list(filter(_PREFIX.fullmatch, prefixes))
        found = zip(valid, await repository.resolve(valid), strict=True)
        # A branch may be named like a prefix.
        return {prefix: sha if sha and sha.startswith(prefix) else None for prefix, sha in found}

    found = await look()
    if repository.remote and any(not sha and len(prefix) < 40 for prefix, sha in found.items()):
        await repository.fetch_refs()
        found = await look()
    return [found.get(prefix) for prefix in prefixes]


async def _files_under(
    repository: GitRepository, _: RepoHistory, questions: Sequence[FilesUnder]
) -> list[tuple[TreeEntry, ...] | Unreadable]:
    await repository.fetch_commits(each.commit for each in questions)
    found: list[tuple[TreeEntry, ...] | Unreadable] = []
    for each in questions:
        try:
            found.append(tuple(await repository.files_under(each.commit, each.path)))
        except MissingGitObject as error:
            found.append(Unreadable(error.object_id))
    return found


async def _deleted_files(
    repository: GitRepository, _: RepoHistory, questions: Sequence[DeletedFile]
) -> list[TreeEntry | None]:
    """One walk for each commit, however many paths it is asked about."""
    found: dict[tuple[Sha, str], TreeEntry] = {}
    for commit in sorted({each.commit for each in questions}):
        paths = [each.path for each in questions if each.commit == commit]
        await repository.require_commits([commit])
        folder = posixpath.commonpath(paths) or "."
        listed = await repository.run(
            *("log", "--first-parent", "--diff-filter=D", "--no-renames", "--format="),
            *("--raw", "--no-abbrev", "-z", commit, "--", folder),
        )
        for mode, blob, path in _DELETION.findall(listed.text):
            found.setdefault((commit, path), TreeEntry(path, mode, blob))
    return [found.get((each.commit, each.path)) for each in questions]


async def _blob_bytes(
    repository: GitRepository, _: RepoHistory, questions: Sequence[BlobBytes]
) -> list[bytes | TooLarge | Unreadable]:
    found = {}
    for limit in sorted({each.limit for each in questions}):
        batch = [each for each in questions if each.limit == limit]
        blobs = await repository.blobs([each.blob for each in batch], limit)
        found.update(dict(zip(batch, blobs, strict=True)))
    return [found[each] for each in questions]


async def _config_problems(
    repository: GitRepository, _: RepoHistory, questions: Sequence[ConfigProblems]
) -> list[tuple[Problem, ...] | Unreadable]:
    async def read(content: bytes | TooLarge) -> tuple[Problem, ...]:
        text = oversized_config() if isinstance(content, TooLarge) else content
        return (await parse(parse_config_uncached, text)).problems

    blobs = await repository.blobs([each.blob for each in questions], MAX_CONFIG_BYTES)
    return [each if isinstance(each, Unreadable) else await read(each) for each in blobs]


async def _proposed_configs(
    repository: GitRepository, _: RepoHistory, questions: Sequence[ProposedConfig]
) -> list[Config | None]:
    async def read(content: bytes) -> Config | None:
        config = (await parse(parse_config_uncached, content)).value
        return (
            Config(repos=config.repos, channels=config.channels)
            if isinstance(config, Config)
            else None
        )

    blobs = await repository.blobs([each.blob for each in questions], MAX_CONFIG_BYTES)
    return [await read(each) if isinstance(each, bytes) else None for each in blobs]
