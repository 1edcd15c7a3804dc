"""Commits, refs and files."""

from urllib.parse import quote

from bot.sandbox.history import FileChange
from bot.sandbox.objects import FOLDER, SUBMODULE, SYMLINK, Commit, Entry, Signature
from bot.sandbox.shapes.accounts import node_id, stamp
from bot.sandbox.state import Json, Repo

UNSIGNED = {
    "verified": False,
    "reason": "unsigned",
    **dict.fromkeys(("signature", "payload", "verified_at")),
}
CONTENT_TYPES = {FOLDER: "dir", SUBMODULE: "submodule", SYMLINK: "symlink"}


def _who(signature: Signature) -> Json:
    return {"name": signature.name, "email": signature.email}


def _details(repo: Repo, commit: Commit) -> Json:
    return {
        "url": f"{repo.url}/git/commits/{commit.sha}",
        "author": _who(commit.author) | {"date": stamp(commit.author.when)},
        "committer": _who(commit.committer) | {"date": stamp(commit.committer.when)},
        "message": commit.message,
        "tree": {"sha": commit.tree, "url": f"{repo.url}/git/trees/{commit.tree}"},
        "verification": UNSIGNED,
    }


def _pointer(repo: Repo, sha: str) -> Json:
    return {
        "sha": sha,
        "url": f"{repo.url}/commits/{sha}",
        "html_url": f"{repo.html_url}/commit/{sha}",
    }


def _linked(repo: Repo, commit: Commit) -> Json:
    return _pointer(repo, commit.sha) | {
        "node_id": node_id("Commit", commit.sha),
        "parents": [_pointer(repo, parent) for parent in commit.parents],
    }


def git_commit(repo: Repo, commit: Commit) -> Json:
    return _linked(repo, commit) | _details(repo, commit)


def commit(repo: Repo, known: Commit) -> Json:
    return _linked(repo, known) | {
        "commit": _details(repo, known) | {"comment_count": 0},
        "comments_url": f"{repo.url}/commits/{known.sha}/comments",
        "author": None,
        "committer": None,
    }


def simple(commit: Commit) -> Json:
    return {
        "id": commit.sha,
        "tree_id": commit.tree,
        "message": commit.message,
        "timestamp": stamp(commit.committer.when),
        "author": _who(commit.author),
        "committer": _who(commit.committer),
    }


def pushed(repo: Repo, commit: Commit) -> Json:
    changes = repo.git.own_changes(commit)
    return simple(commit) | {
        "distinct": True,
        "url": f"{repo.html_url}/commit/{commit.sha}",
        **{
            status: [change.path for change in changes if change.status == status]
            for status in ("added", "removed", "modified")
        },
    }


def ref(repo: Repo, name: str) -> Json:
    sha = repo.refs[name]
    kind = repo.git.kind(sha)
    return {
        "ref": name,
        "node_id": node_id("Ref", name),
        "url": f"{repo.url}/git/{quote(name)}",
        "object": {"type": kind, "sha": sha, "url": f"{repo.url}/git/{kind}s/{sha}"},
    }


def file_change(repo: Repo, sha: str, change: FileChange) -> Json:
    added, removed = repo.git.count_lines(change)
    entry, path = change.after or change.before, quote(change.path, errors="surrogateescape")
    return {
        "sha": entry.sha if entry else None,
        "filename": change.path,
        "status": change.status,
        "additions": added,
        "deletions": removed,
        "changes": added + removed,
        "blob_url": f"{repo.html_url}/blob/{sha}/{path}",
        "raw_url": f"{repo.html_url}/raw/{sha}/{path}",
        "contents_url": f"{repo.url}/contents/{path}?ref={sha}",
    }


def content(repo: Repo, sha: str, path: str, entry: Entry) -> Json:
    has_blob = entry.mode not in (FOLDER, SUBMODULE)
    quoted = quote(path, errors="surrogateescape")
    links = {
        "self": f"{repo.url}/contents/{quoted}?ref={sha}",
        "git": f"{repo.url}/git/{'blobs' if has_blob else 'trees'}/{entry.sha}",
        "html": f"{repo.html_url}/blob/{sha}/{quoted}",
    }
    return {
        "type": CONTENT_TYPES.get(entry.mode, "file"),
        "name": path.rpartition("/")[2],
        "path": path,
        "sha": entry.sha,
        "size": len(repo.git.content(entry.sha)) if has_blob else 0,
        "url": links["self"],
        "git_url": links["git"],
        "html_url": links["html"],
        "download_url": f"{repo.html_url}/raw/{sha}/{quoted}" if has_blob else None,
        "_links": links,
    }
