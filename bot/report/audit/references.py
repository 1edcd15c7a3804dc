"""Renders an audit's references to repositories, changes, commits and files."""

from collections.abc import Sequence

from bot.report.markdown import code, link, listed, text
from rules.audit.record import Audit, RepoLabel
from rules.keys import ChangeKey, CommitKey, PullKey, RepoId, Sha

_ELSEWHERE = RepoLabel("another repository")


def repo_label(audit: Audit, repo: RepoId) -> RepoLabel:
    return audit.places.get(repo, _ELSEWHERE)


def repo_name(audit: Audit, repo: RepoId) -> str:
    return text(repo_label(audit, repo).name)


def ref(audit: Audit, key: ChangeKey) -> str:
    if isinstance(key, CommitKey):
        return commit(audit, key.repo, key.sha, named=True)
    where = repo_label(audit, key.repo)
    label = f"{text(where.name)}#{key.number}"
    return link(label, f"{where.url}/pull/{key.number}") if where.url else label


def typed(audit: Audit, key: ChangeKey) -> str:
    """The reference for a command. It names its repository, so it works from any issue."""
    mark = f"#{key.number}" if isinstance(key, PullKey) else f"@{key.sha[:12]}"
    return repo_label(audit, key.repo).name + mark


def commit(audit: Audit, repo: RepoId, sha: Sha, *, named: bool = False) -> str:
    where = repo_label(audit, repo)
    label = code(f"{where.name}@{sha[:8]}" if named else sha[:8])
    # A short id keeps the address short too, and GitHub counts a comment's bytes.
    return link(label, f"{where.url}/commit/{sha[:12]}") if where.url else label


def commits(audit: Audit, repo: RepoId, shas: Sequence[Sha]) -> str:
    return abridged([commit(audit, repo, sha) for sha in shas], 3)


def unlinked(key: ChangeKey) -> str:
    """A short reference with no link, for long lists within one repository's section."""
    return code(f"#{key.number}" if isinstance(key, PullKey) else key.sha[:8])


def files(paths: Sequence[str], most: int = 3) -> str:
    return abridged([code(path) for path in paths], most)


def abridged(items: Sequence[str], most: int) -> str:
    more = len(items) - most
    return listed([*items[:most], f"{more:,} more"] if more > 1 else items)
