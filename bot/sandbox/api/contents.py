"""Files, and the git objects that hold them."""

import base64

from bot.sandbox.api.refs import set_ref
from bot.sandbox.objects import FOLDER, SUBMODULE, SYMLINK, Entry, Signature
from bot.sandbox.refusals import Refusal, invalid, not_found
from bot.sandbox.routing import Call, Fields, Reply, route
from bot.sandbox.shapes import accounts, commits
from bot.sandbox.state import HEADS, Json, Repo

MOST_ENTRIES = 1000
LARGEST_INLINE_FILE = 1024 * 1024
KINDS = {"100644": "blob", "100755": "blob", SYMLINK: "blob", "040000": "tree", SUBMODULE: "commit"}


def _decoded(text: str) -> bytes:
    try:
        return base64.b64decode("".join(text.split()), validate=True)
    except ValueError:
        raise Refusal(422, "content is not valid Base64") from None


def _checked_path(path: str) -> str:
    if "\0" in path or any(part.lower() in ("", ".", "..", ".git") for part in path.split("/")):
        raise invalid("Commit", "path", "path contains a malformed path component")
    return path


def _object(call: Call, sha: str, kind: str, status: int = 422) -> str:
    if call.repo.git.kind(sha) != kind:
        raise Refusal(status, "Not Found" if status == 404 else f"{sha} is not a valid {kind}")
    return sha


def _signature(call: Call, field: str, otherwise: Signature) -> Signature:
    if field not in call.body:
        return otherwise
    given = Fields(call.body.get(field, dict))
    name, email = given.text("name"), given.text("email")
    if not name.strip() or set(name + email) & set("<>\n\0"):
        raise invalid("Commit", field)
    return Signature(name, email, given.time("date") or call.hub.now())


def _write_commit(call: Call, tree: str, parents: list[str]) -> str:
    author = _signature(call, "author", call.hub.signature(call.actor))
    committer = _signature(call, "committer", author)
    return call.repo.git.write_commit(tree, parents, author, committer, call.body.text("message"))


@route("GET ~/contents/{path}", "contents:read")
def get_content(call: Call) -> Json | list[Json] | bytes:
    repo, git, path = call.repo, call.repo.git, call.args["path"].strip("/")
    if not repo.refs:
        raise not_found("This repository is empty.")
    sha = call.commit(call.query.get("ref", "HEAD"), 404)
    if (entry := git.find(git.commit(sha).tree, path)) is None:
        raise not_found()
    if entry.mode == FOLDER:
        inside = list(git.tree(entry.sha).items())[:MOST_ENTRIES]
        return [commits.content(repo, sha, f"{path}/{n}".lstrip("/"), e) for n, e in inside]
    shown = commits.content(repo, sha, path, entry)
    if entry.mode == SUBMODULE:
        return shown | {"submodule_git_url": f"{repo.html_url}.git"}
    content = git.content(entry.sha)
    if entry.mode == SYMLINK:
        return shown | {"target": content.decode(errors="replace")}
    if ".raw" in call.accept:
        return content
    if len(content) > LARGEST_INLINE_FILE:
        return shown | {"encoding": "none", "content": ""}
    return shown | {"encoding": "base64", "content": base64.encodebytes(content).decode()}


def _commit_file(call: Call, content: bytes | None) -> Reply:
    repo, git, path = call.repo, call.repo.git, _checked_path(call.args["path"])
    branch = call.body.text("branch", repo.default_branch)
    if (tip := repo.tip(branch)) is None and repo.refs:
        raise not_found(f"Branch {branch} not found")
    tree = git.commit(tip).tree if tip else None
    old = git.find(tree, path) if tree else None
    if old is None and content is None:
        raise not_found()
    if old and call.body.text("sha") != old.sha:
        raise Refusal(409, f"{path} does not match {call.body.text('sha')}")
    mode = old.mode if old and old.mode == "100755" else "100644"
    entry = None if content is None else Entry(mode, git.write("blob", content))
    made = _write_commit(call, git.edit_tree(tree, {path: entry}), [tip] if tip else [])
    set_ref(call, HEADS + branch, made, 409)
    body = {
        "content": commits.content(repo, made, path, entry) if entry else None,
        "commit": commits.git_commit(repo, git.commit(made)),
    }
    return Reply(200 if old else 201, body)


@route("PUT ~/contents/{path}", "contents:write")
def put_content(call: Call) -> Reply:
    return _commit_file(call, _decoded(call.body.text("content")))


@route("DELETE ~/contents/{path}", "contents:write")
def delete_content(call: Call) -> Reply:
    return _commit_file(call, None)


@route("POST ~/git/blobs", "contents:write")
def create_blob(call: Call) -> Reply:
    text = call.body.text("content")
    is_base64 = call.body.choice("encoding", ("utf-8", "base64"), "utf-8") == "base64"
    sha = call.repo.git.write("blob", _decoded(text) if is_base64 else text.encode())
    return Reply(201, {"sha": sha, "url": f"{call.repo.url}/git/blobs/{sha}"})


@route("GET ~/git/blobs/{file_sha}", "contents:read")
def get_blob(call: Call) -> Json | bytes:
    sha = _object(call, call.args["file_sha"], "blob", 404)
    content = call.repo.git.content(sha)
    if ".raw" in call.accept:
        return content
    return {
        "sha": sha,
        "node_id": accounts.node_id("Blob", sha),
        "url": f"{call.repo.url}/git/blobs/{sha}",
        "size": len(content),
        "encoding": "base64",
        "content": base64.encodebytes(content).decode(),
    }


def _tree_rows(repo: Repo, sha: str, recursive: bool, prefix: str = "") -> list[Json]:
    rows = []
    for name, entry in repo.git.tree(sha).items():
        mode = entry.mode.zfill(6)
        kind = KINDS.get(mode, "blob")
        rows.append({"path": prefix + name, "mode": mode, "type": kind, "sha": entry.sha})
        if recursive and entry.mode == FOLDER:
            rows += _tree_rows(repo, entry.sha, recursive, f"{prefix}{name}/")
    return rows


def _tree(repo: Repo, sha: str, recursive: bool = False) -> Json:
    rows = _tree_rows(repo, sha, recursive)
    return {"sha": sha, "url": f"{repo.url}/git/trees/{sha}", "tree": rows, "truncated": False}


def _tree_of(call: Call, name: str, status: int) -> str:
    commit = call.repo.resolve(name)
    return call.repo.git.commit(commit).tree if commit else _object(call, name, "tree", status)


@route("GET ~/git/trees/{tree_sha}", "contents:read")
def get_tree(call: Call) -> Json:
    return _tree(call.repo, _tree_of(call, call.args["tree_sha"], 404), "recursive" in call.query)


@route("POST ~/git/trees", "contents:write")
def create_tree(call: Call) -> Reply:
    git, base = call.repo.git, call.body.text("base_tree", None)
    tree = _tree_of(call, base, 422) if base else None
    edits: dict[str, Entry | None] = {}
    for row in map(Fields, call.body.get("tree", list)):
        path, mode = _checked_path(row.text("path")), row.choice("mode", KINDS)
        sha = row.text("sha", None)
        if "content" in row:
            sha = git.write("blob", row.text("content").encode())
        elif sha is None and not (tree and git.find(tree, path)):
            raise Refusal(422, f"GitRPC::BadObjectState: {path} is not in the tree")
        elif sha and (mode != SUBMODULE or len(sha) != 40 or sha.strip("0123456789abcdef")):
            _object(call, sha, KINDS[mode])
        edits[path] = Entry(mode.lstrip("0"), sha) if sha else None
    return Reply(201, _tree(call.repo, git.edit_tree(tree, edits)))


@route("GET ~/git/commits/{commit_sha}", "contents:read")
def get_git_commit(call: Call) -> Json:
    sha = _object(call, call.args["commit_sha"], "commit", 404)
    return commits.git_commit(call.repo, call.repo.git.commit(sha))


@route("POST ~/git/commits", "contents:write")
def create_git_commit(call: Call) -> Reply:
    parents = [_object(call, sha, "commit") for sha in call.body.each("parents")]
    made = _write_commit(call, _object(call, call.body.text("tree"), "tree"), parents)
    return Reply(201, commits.git_commit(call.repo, call.repo.git.commit(made)))
