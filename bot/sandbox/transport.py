"""Git over HTTP. Git itself packs and unpacks; the refs are ours, so that rules can guard them."""

import asyncio
import re
import subprocess
from collections.abc import Iterator

from aiohttp import web

from bot.sandbox import pushes
from bot.sandbox.access import authorize
from bot.sandbox.hub import Hub
from bot.sandbox.objects import ZERO, git_environment
from bot.sandbox.protection import Violation
from bot.sandbox.refusals import Refusal, not_found
from bot.sandbox.state import HEADS, Caller, Repo

GIT_PATH = re.compile(r"/([^/]+/[^/]+?)(?:\.git)?/(info/refs|git-upload-pack|git-receive-pack)")
FLUSH = b"0000"
FETCH_ABILITIES = ("version 2", "ls-refs", "fetch=shallow filter", "object-format=sha1")
PUSH_ABILITIES = "report-status delete-refs side-band-64k quiet atomic ofs-delta object-format=sha1"
MOST_LOOSE_OBJECTS = 200
LONGEST_PACKET = 65000


def _packet(content: str | bytes) -> bytes:
    data = f"{content}\n".encode() if isinstance(content, str) else content
    return b"%04x%b" % (len(data) + 4, data)


def _packets(lines: list[str] | tuple[str, ...]) -> bytes:
    return b"".join(map(_packet, lines)) + FLUSH


def _read_lines(body: bytes) -> tuple[list[str], bytes]:
    """The lines up to the first flush, and what follows it."""
    lines, at = [], 0
    try:
        while length := int(body[at : at + 4], 16):
            if length > 4:
                lines.append(body[at + 4 : at + length].decode().removesuffix("\n"))
            at += max(length, 4)
    except ValueError:
        raise Refusal(400, "This is not git's protocol.") from None
    return lines, body[at + 4 :]


def pushed_refs(path: str, body: bytes) -> list[str]:
    """The refs that a request asks to update, if it is a push."""
    lines = _read_lines(body)[0] if body and path.endswith("/git-receive-pack") else []
    return [line.partition("\0")[0].split()[-1] for line in lines if " refs/" in line]


async def _git(
    repo: Repo, *arguments: str, given: bytes = b"", v2: bool = False
) -> tuple[bytes, str]:
    """What git printed, and its complaint if it failed."""
    # uvloop would start it with `fork`, which costs more the larger this process is.
    done = await asyncio.to_thread(
        subprocess.run,
        ["git", "--git-dir=.", *arguments],
        input=given,
        cwd=repo.path,
        capture_output=True,
        env=git_environment() | ({"GIT_PROTOCOL": "version=2"} if v2 else {}),
    )
    complaint = " ".join(done.stderr.decode(errors="replace").split()) or "git failed"
    return done.stdout, complaint if done.returncode else ""


async def serve_git(
    hub: Hub, caller: Caller, request: web.BaseRequest, body: bytes
) -> web.Response:
    found = GIT_PATH.fullmatch(request.path)
    assert found
    advertising = found[2] == "info/refs"
    service = request.query.get("service", "") if advertising else found[2]
    if service not in ("git-upload-pack", "git-receive-pack"):
        raise Refusal(403, "Only git's smart protocol is served.")
    pushing = service == "git-receive-pack"
    repo = _admit(hub, caller, found[1], pushing)
    v2 = "version=2" in request.headers.get("Git-Protocol", "")
    if advertising:
        reply = await _advertise(repo, service, v2 and not pushing)
    elif pushing:
        reply = await _receive(hub, repo, caller, body)
    elif v2 and "command=ls-refs" in (lines := _read_lines(body)[0]):
        reply = _packets(list(_list_refs(repo, lines)))
    else:
        reply, _ = await _git(repo, "upload-pack", "--stateless-rpc", ".", given=body, v2=v2)
    kind = f"application/x-{service}-{'advertisement' if advertising else 'result'}"
    return web.Response(body=reply, content_type=kind, headers={"Cache-Control": "no-cache"})


def _admit(hub: Hub, caller: Caller, name: str, pushing: bool) -> Repo:
    repo = hub.find_repo(name)
    if caller.account is None and (pushing or repo is None or repo.private):
        raise Refusal(401, "Authentication is required.")
    if repo is None:
        raise not_found("Repository not found.")
    try:
        authorize(hub, caller, repo, "contents:write" if pushing else "contents:read")
    except Refusal as refusal:
        if refusal.status == 404:
            raise not_found("Repository not found.") from None
        raise Refusal(403, f"Permission to {name}.git denied to {caller.name}.") from None
    return repo


async def _advertise(repo: Repo, service: str, v2: bool) -> bytes:
    opening = _packets([f"# service={service}"])
    if v2:
        return opening + _packets(FETCH_ABILITIES)
    if service == "git-upload-pack":
        listed, _ = await _git(repo, "upload-pack", "--stateless-rpc", "--advertise-refs", ".")
        return opening + listed
    refs = sorted(repo.refs.items())
    lines = [f"{sha} {ref}" for ref, sha in refs if not ref.startswith("refs/pull/")]
    first, *rest = lines or [f"{ZERO} capabilities^{{}}"]
    return opening + _packets([f"{first}\0{PUSH_ABILITIES}", *rest])


def _list_refs(repo: Repo, arguments: list[str]) -> Iterator[str]:
    named = [line.split(" ", 1)[1] for line in arguments if line.startswith("ref-prefix ")]
    prefixes = tuple(named) or ("",)
    if "HEAD".startswith(prefixes) and (head := repo.tip(repo.default_branch)):
        target = f" symref-target:{HEADS}{repo.default_branch}" if "symrefs" in arguments else ""
        yield f"{head} HEAD{target}"
    for ref, sha in sorted(repo.refs.items()):
        if ref.startswith(prefixes):
            peels = "peel" in arguments and ref.startswith("refs/tags/")
            peeled = repo.git.peel(sha) if peels else sha
            yield f"{sha} {ref}" + (f" peeled:{peeled}" if peeled != sha else "")


async def _unpack(repo: Repo, pack: bytes) -> str:
    """`--strict` makes git refuse a pack that names an object which is nowhere."""
    count = int.from_bytes(pack[8:12])
    if count == 0:
        return ""
    if count <= MOST_LOOSE_OBJECTS:
        return (await _git(repo, "unpack-objects", "-q", "--strict", given=pack))[1]
    return (await _git(repo, "index-pack", "--stdin", "--fix-thin", "--strict", given=pack))[1]


async def _receive(hub: Hub, repo: Repo, caller: Caller, body: bytes) -> bytes:
    lines, pack = _read_lines(body)
    lines = [line for line in lines if not line.startswith("shallow ")]
    if not lines:
        return b""
    lines[0], _, abilities = lines[0].partition("\0")
    if not all(re.fullmatch(r"[0-9a-f]{40} [0-9a-f]{40} \S+", line) for line in lines):
        raise Refusal(400, "This is not git's protocol.")
    updates = {ref: (old, new) for old, new, ref in map(str.split, lines)}
    if complaint := await _unpack(repo, pack):
        refused = dict.fromkeys(updates, Violation("unpacker error"))
    else:
        refused = _apply(hub, repo, caller, updates, atomic="atomic" in abilities.split())
    results = [f"ng {r} {refused[r].reason}" if r in refused else f"ok {r}" for r in updates]
    report = _packets([f"unpack {complaint[:1000] or 'ok'}", *results])
    if "side-band-64k" not in abilities.split():
        return report
    bands = [f"\2{line}\n".encode() for violation in refused.values() for line in violation.lines]
    starts = range(0, len(report), LONGEST_PACKET)
    bands += [b"\1" + report[start : start + LONGEST_PACKET] for start in starts]
    return b"".join(map(_packet, bands)) + FLUSH


def _apply(
    hub: Hub, repo: Repo, caller: Caller, updates: dict[str, tuple[str, str]], *, atomic: bool
) -> dict[str, Violation]:
    def obstacle(ref: str) -> Violation | None:
        old, new = updates[ref]
        found = pushes.obstacle(hub, repo, ref, None if new == ZERO else new, caller)
        if not found and (actual := repo.refs.get(ref, ZERO)) != old:
            return Violation(f"cannot lock ref '{ref}': is at {actual} but expected {old}")
        return found

    if atomic and any(map(obstacle, updates)):
        return {ref: obstacle(ref) or Violation("atomic transaction failed") for ref in updates}
    assert caller.account
    refused = {}
    # The first branch of an empty repository becomes its default, and `main` is preferred.
    for ref in sorted(updates, key=lambda ref: ref != HEADS + repo.default_branch):
        if violation := obstacle(ref):
            refused[ref] = violation
        else:
            new = updates[ref][1]
            pushes.move(hub, repo, ref, None if new == ZERO else new, caller.account)
    return refused
