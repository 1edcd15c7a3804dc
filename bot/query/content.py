"""Answers the questions of `rules.content` from git."""

import posixpath
import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial
from typing import Any

from bot.git.diffs import (
    changed_between_trees,
    changed_files,
    find_renames,
    line_edits,
    matching_files,
)
from bot.git.errors import MissingGitObject
from bot.git.merges import CleanMerge, merge
from bot.git.repository import SUBMODULE_MODE, GitRepository, retry_if_damaged
from bot.parsing import parse
from bot.query.cache import GitCache, RepoReader
from bot.query.driver import Answerers, batch_by_repo
from bot.query.markers import find_markers
from bot.query.presence import answer_presence
from bot.query.reverts import answer_reverts_undone
from bot.query.twins import answer_changes_lines, answer_comparisons, answer_fingerprints
from rules.config.document import MAX_CONFIG_BYTES, oversized_config
from rules.config.parser import parse_config_uncached
from rules.config.settings import Config
from rules.content import (
    AddedWith,
    Addition,
    BlobBytes,
    Change,
    ChangedFiles,
    ChangedPaths,
    CommitMetadata,
    CommitsBetween,
    ConfigProblems,
    ConflictMarkers,
    DeletedFile,
    FileChange,
    FileLine,
    FilesMatching,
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
from rules.problems import Problem
from rules.twins.questions import ChangesLines, CompareTwins, FingerprintOf, RevertsUndone

Repositories = Callable[[RepoId], Awaitable[GitRepository]]
_Span = tuple[Sha | None, Sha]
_Reading = Callable[[RepoReader, Sequence[Any]], Awaitable[Sequence[Any]]]

_MOST_BESIDE = 30
_PREFIX = re.compile(r"[0-9a-f]{4,40}")
_DELETION = re.compile(r":(\d+) 0+ (\w+) 0+ D\0([^\0]+)")


def git_answerers(
    readings: Mapping[Any, _Reading], repositories: Repositories, cache: GitCache
) -> Answerers:
    """Answerers that run each question's function in the repository that it is about."""

    async def answer(read: _Reading, repo: RepoId, batch: Sequence[Any]) -> Sequence[Any]:
        repository = await repositories(repo)
        with cache.history(repo) as history:
            reader = RepoReader(repository, history, cache)
            return await retry_if_damaged(partial(read, reader, batch))

    return {kind: batch_by_repo(partial(answer, read)) for kind, read in readings.items()}


def one_by_one(read: Callable[[GitRepository, Any], Awaitable[Any]]) -> _Reading:
    """For questions that git cannot answer in a batch."""

    async def read_each(reader: RepoReader, questions: Sequence[Any]) -> list[Any]:
        return [await read(reader.repository, question) for question in questions]

    return read_each


def content_answerers(repositories: Repositories, cache: GitCache | None = None) -> Answerers:
    """Answerers for content and twins. They are cheap: share one `cache` between them."""
    readings: dict[Any, _Reading] = {
        PresenceOn: answer_presence,
        OwnCommits: _own_commits,
        CommitsBetween: one_by_one(_commits_between),
        MergedHeads: _merged_heads,
        ChangedFiles: _changed_files,
        ChangedPaths: _changed_paths,
        ConflictMarkers: _conflict_markers,
        IsAncestor: _is_ancestor,
        FullSha: _full_sha,
        FilesUnder: _files_under,
        FilesMatching: one_by_one(_files_matching),
        AddedWith: one_by_one(_added_with),
        DeletedFile: _deleted_files,
        BlobBytes: _blob_bytes,
        ConfigProblems: _config_problems,
        ProposedConfig: _proposed_configs,
        CompareTwins: answer_comparisons,
        FingerprintOf: answer_fingerprints,
        ChangesLines: answer_changes_lines,
        RevertsUndone: answer_reverts_undone,
    }
    return git_answerers(readings, repositories, cache or GitCache())


async def _own_commits(
    reader: RepoReader, questions: Sequence[OwnCommits]
) -> list[tuple[Sha, ...] | Unreadable]:
    ranges = await reader.ranges(each.change for each in questions)
    return [each if isinstance(each, Unreadable) else each.commits for each in ranges]


async def _merged_heads(
    reader: RepoReader, questions: Sequence[MergedHeads]
) -> list[tuple[Sha, ...] | Unreadable]:
    ranges = await reader.ranges(each.change for each in questions)
    return [each if isinstance(each, Unreadable) else each.merged_heads for each in ranges]


async def _commits_between(
    repository: GitRepository, question: CommitsBetween
) -> tuple[CommitMetadata, ...] | Unreadable:
    if missing := await repository.fetch_commits([question.base, question.head]):
        return Unreadable(min(missing))
    span = f"{question.base}..{question.head}"
    listed = await repository.run("rev-list", "--reverse", "--topo-order", span, "--")
    return tuple(
        CommitMetadata(it.message, it.author.email, it.committer.email, len(it.parents) > 1, it.sha)
        for it in await repository.commits(listed.text.split())
    )


async def _spans(reader: RepoReader, changes: Sequence[Change]) -> list[_Span | Unreadable]:
    ranges = zip(changes, await reader.ranges(changes), strict=True)
    return [it if isinstance(it, Unreadable) else (it.start, change.head) for change, it in ranges]


async def _changed_files(
    reader: RepoReader, questions: Sequence[ChangedFiles]
) -> list[tuple[FileChange, ...] | Unreadable]:
    spans = await _spans(reader, [each.change for each in questions])
    found = iter(await changed_files(reader.repository, [s for s in spans if isinstance(s, tuple)]))
    answers = [span if isinstance(span, Unreadable) else next(found) for span in spans]
    for at, (question, span, own) in enumerate(zip(questions, spans, answers, strict=True)):
        if question.merged and isinstance(span, tuple) and isinstance(own, tuple):
            answers[at] = await _with_merged_files(reader, question.change, span[0], own)
    return answers


async def _with_merged_files(
    reader: RepoReader, change: Change, start: Sha | None, own: tuple[FileChange, ...]
) -> tuple[FileChange, ...] | Unreadable:
    """Merges only where that can differ: with several merge bases, or a file gone from the base."""
    repository, graph, base = reader.repository, reader.history.graph, change.base
    if base is None or start in (None, base) or graph.is_ancestor(change.head, base):
        return own
    if graph.ancestors(change.head) & graph.ancestors(base) == graph.ancestors(start or base):
        edited = [(base, it.path) for it in own if it.old_blob]
        if not edited or all(await repository.entries(edited)):
            return own
    try:
        result = await merge(repository, base, change.head)
    except MissingGitObject as error:
        return Unreadable(error.object_id)
    (before,) = await repository.commits([base])
    after = result.tree if isinstance(result, CleanMerge) else result.marked_tree
    (merged,) = await changed_between_trees(repository, [(before.tree, after)])
    return tuple({it.path: it for it in (*merged, *own)}.values())


async def _changed_paths(
    reader: RepoReader, questions: Sequence[ChangedPaths]
) -> list[frozenset[str] | Unreadable]:
    repository = reader.repository
    named = {sha for it in questions for sha in (it.commit, it.since) if sha}
    missing = await repository.fetch_commits(named)
    commits = await repository.commits(sorted(named - missing))
    parents = {it.sha: next(iter(it.parents), None) for it in commits}
    spans = [(it.since or parents.get(it.commit), it.commit) for it in questions]
    readable = [span for span in spans if missing.isdisjoint(span)]
    files = dict(zip(readable, await changed_files(repository, readable), strict=True))
    return [
        frozenset(it.path for it in files[span])
        if span in files
        else Unreadable(min(missing.intersection(span)))
        for span in spans
    ]


async def _conflict_markers(
    reader: RepoReader, questions: Sequence[ConflictMarkers]
) -> list[tuple[FileLine, ...] | Unreadable]:
    repository, spans = reader.repository, await _spans(reader, [it.change for it in questions])
    pairs = [span for span in spans if isinstance(span, tuple)]
    files, moves = await changed_files(repository, pairs), await find_renames(repository, pairs)
    versions = dict(zip(pairs, map(_versions, files, moves), strict=True))
    blobs = [pair for each in versions.values() for pair in each.values()]
    edits = dict(zip(blobs, await line_edits(repository, blobs), strict=True))

    changed = dict(zip(pairs, files, strict=True))

    async def places(change: Change, span: _Span) -> tuple[FileLine, ...] | Unreadable:
        read = {}
        for path, pair in versions[span].items():
            if isinstance(edited := edits[pair], Unreadable):
                return edited
            read[path] = edited
        return await find_markers(repository, change, changed[span], read)

    return [
        span if isinstance(span, Unreadable) else await places(question.change, span)
        for question, span in zip(questions, spans, strict=True)
    ]


def _versions(files: Sequence[FileChange], moves: dict[str, str] | Unreadable) -> dict[str, _Span]:
    """Each written file's old and new blob. A file that only moved adds no lines."""
    old = {file.path: file.old_blob for file in files if file.old_mode != SUBMODULE_MODE}
    if not isinstance(moves, Unreadable):
        old |= {target: old.get(source) for source, target in moves.items()}
    return {
        file.path: (old.get(file.path), file.new_blob)
        for file in files
        if file.new_blob and file.new_mode != SUBMODULE_MODE
    }


async def _is_ancestor(reader: RepoReader, questions: Sequence[IsAncestor]) -> list[bool]:
    # An ancestor arrives with its descendant, so a commit that is still unknown is none.
    await reader.history.load(reader.repository, (each.of for each in questions))
    return [reader.history.graph.is_ancestor(each.commit, each.of) for each in questions]


async def _full_sha(reader: RepoReader, questions: Sequence[FullSha]) -> list[Sha | None]:
    repository, prefixes = reader.repository, [each.prefix.lower() for each in questions]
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
    reader: RepoReader, questions: Sequence[FilesUnder]
) -> list[tuple[TreeEntry, ...] | Unreadable]:
    await reader.repository.fetch_commits(each.commit for each in questions)
    found: list[tuple[TreeEntry, ...] | Unreadable] = []
    for each in questions:
        try:
            found.append(tuple(await reader.repository.files_under(each.commit, each.path)))
        except MissingGitObject as error:
            found.append(Unreadable(error.object_id))
    return found


async def _files_matching(
    repository: GitRepository, question: FilesMatching
) -> tuple[TreeEntry, ...] | Unreadable:
    if await repository.fetch_commits([question.commit]):
        return Unreadable(question.commit)
    return tuple(await matching_files(repository, question.commit, question.globs))


async def _added_with(repository: GitRepository, question: AddedWith) -> Addition:
    async def listed(*arguments: str) -> list[Sha]:
        asked = "log", "--first-parent", "--format=%H", "--no-patch", *arguments
        return (await repository.run(*asked)).text.split()

    await repository.require_commits([question.commit])
    found = await listed(
        "--diff-filter=A", "--no-renames", "-1", question.commit, "--", question.path
    )
    if not found:
        return Addition()
    before = await listed(f"-{_MOST_BESIDE + 1}", found[0], "--")
    after = (await listed("--reverse", f"{found[0]}..{question.commit}", "--"))[:_MOST_BESIDE]
    commits = await repository.commits([*before, *after])
    known = repository.shallow_commits()
    pairs = [(None if it.sha in known else next(iter(it.parents), None), it.sha) for it in commits]
    files = await changed_files(repository, pairs)
    if len(commits[0].parents) > 1:
        return Addition(files[0])
    return Addition(files[0], tuple(files[1 : len(before)]), tuple(files[len(before) :]))


async def _deleted_files(
    reader: RepoReader, questions: Sequence[DeletedFile]
) -> list[TreeEntry | None]:
    """One walk for each commit, however many paths it is asked about."""
    found: dict[tuple[Sha, str], TreeEntry] = {}
    for commit in sorted({each.commit for each in questions}):
        paths = [each.path for each in questions if each.commit == commit]
        await reader.repository.require_commits([commit])
        folder = posixpath.commonpath(paths) or "."
        listed = await reader.repository.run(
            *("log", "--first-parent", "--diff-filter=D", "--no-renames", "--format="),
            *("--raw", "--no-abbrev", "-z", commit, "--", folder),
        )
        for mode, blob, path in _DELETION.findall(listed.text):
            found.setdefault((commit, path), TreeEntry(path, mode, blob))
    return [found.get((each.commit, each.path)) for each in questions]


async def _blob_bytes(
    reader: RepoReader, questions: Sequence[BlobBytes]
) -> list[bytes | TooLarge | Unreadable]:
    found = {}
    for limit in sorted({each.limit for each in questions}):
        batch = [each for each in questions if each.limit == limit]
        blobs = await reader.repository.blobs([each.blob for each in batch], limit)
        found.update(dict(zip(batch, blobs, strict=True)))
    return [found[each] for each in questions]


async def _config_problems(
    reader: RepoReader, questions: Sequence[ConfigProblems]
) -> list[tuple[Problem, ...] | Unreadable]:
    async def read(content: bytes | TooLarge) -> tuple[Problem, ...]:
        text = oversized_config() if isinstance(content, TooLarge) else content
        return (await parse(parse_config_uncached, text)).problems

    blobs = await reader.repository.blobs([each.blob for each in questions], MAX_CONFIG_BYTES)
    return [each if isinstance(each, Unreadable) else await read(each) for each in blobs]


async def _proposed_configs(
    reader: RepoReader, questions: Sequence[ProposedConfig]
) -> list[Config | None]:
    async def read(content: bytes) -> Config | None:
        if isinstance(config := (await parse(parse_config_uncached, content)).value, Config):
            return Config(repos=config.repos, channels=config.channels)
        return None

    blobs = await reader.repository.blobs([each.blob for each in questions], MAX_CONFIG_BYTES)
    return [await read(each) if isinstance(each, bytes) else None for each in blobs]
