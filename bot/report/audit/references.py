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
    return _linked(audit, key, f"{repo_name(audit, key.repo)}#{key.number}")


def _linked(audit: Audit, key: ChangeKey, label: str) -> str:
    # A short id keeps the address short too, and GitHub counts a comment's bytes.
    path = f"pull/{key.number}" if isinstance(key, PullKey) else f"commit/{key.sha[:12]}"
    url = repo_label(audit, key.repo).url
    return link(label, f"{url}/{path}") if url else label


def typed(audit: Audit, key: ChangeKey) -> str:
    """The reference for a command. It names its repository, so it works from any issue."""
    mark = f"#{key.number}" if isinstance(key, PullKey) else f"@{key.sha[:12]}"
    return repo_label(audit, key.repo).name + mark


def commit(audit: Audit, repo: RepoId, sha: Sha, *, named: bool = False) -> str:
    label = code(f"{repo_label(audit, repo).name}@{sha[:8]}" if named else sha[:8])
    return _linked(audit, CommitKey(repo, sha), label)


def commits(audit: Audit, repo: RepoId, shas: Sequence[Sha]) -> str:
    return abridged([commit(audit, repo, sha) for sha in shas], 3)


def short_ref(audit: Audit, key: ChangeKey, *, linked: bool) -> str:
    """A reference without its repository, for long lists within that one's section."""
    label = code(f"#{key.number}" if isinstance(key, PullKey) else key.sha[:8])
    return _linked(audit, key, label) if linked else label


def files(paths: Sequence[str], most: int = 3) -> str:
    return abridged([code(path) for path in paths], most)


def abridged(items: Sequence[str], most: int) -> str:
    more = len(items) - most
    return listed([*items[:most], f"{more:,} more"] if more > 1 else items)
