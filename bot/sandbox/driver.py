"""Act as a person would, through the REST API and git alone."""

import base64
import itertools
import re
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from urllib.parse import quote

from bot.sandbox.client import Client, Refused
from bot.sandbox.requirements import Requirements
from bot.sandbox.state import Json
from bot.sandbox.threads import Issue, PullRequest

ADMIN_ROLE = 5


@dataclass(frozen=True, slots=True)
class Special:
    """A file that is not plain: mode `100755`, `120000` (a link) or `160000` (a submodule)."""

    mode: str
    content: str


Files = Mapping[str, str | bytes | Special | None]
"""By path; None deletes the file."""


class Person(Client):
    """A user of the sandbox, who can create repositories."""

    async def create_repo(
        self, name: str, files: Files | None = None, *, org: str = "acme", **settings: Any
    ) -> "Repository":
        """With a README and the files on `main`. Settings are GitHub's, such as `private`."""
        body = {"name": name, "auto_init": True, **settings}
        made = await self.request("POST", f"/orgs/{org}/repos", body)
        repo = Repository(self, made["id"], made["full_name"])
        if files:
            await repo.commit("main", files, "Add the first files")
        return repo


@dataclass(slots=True)
class Repository:
    """A repository in one person's hands. `by` puts it in another's."""

    person: Person
    id: int
    full_name: str

    def by(self, person: Person) -> "Repository":
        return replace(self, person=person)

    @property
    def path(self) -> str:
        return f"/repos/{self.full_name}"

    @property
    def clone_url(self) -> str:
        return f"{self.person.site.web}/{self.full_name}.git"

    async def request(self, method: str, tail: str, body: Json | None = None, **query: Any) -> Any:
        return await self.person.request(method, self.path + tail, body, **query)

    async def update(self, **settings: Any) -> None:
        self.full_name = (await self.request("PATCH", "", settings))["full_name"]

    async def transfer(self, owner: str) -> None:
        moved = await self.request("POST", "/transfer", {"new_owner": owner})
        self.full_name = moved["full_name"]

    async def fork(self) -> "Repository":
        made = await self.request("POST", "/forks")
        return Repository(self.person, made["id"], made["full_name"])

    async def grant(self, person: Person, permission: str | None = "push") -> None:
        """`pull`, `triage`, `push`, `maintain` or `admin`; None removes the collaborator."""
        body = {"permission": permission} if permission else None
        await self.request("PUT" if body else "DELETE", f"/collaborators/{person.login}", body)

    async def protect(
        self,
        branch: str = "main",
        *,
        bypass: Sequence[str] = (),
        pushers: Sequence[str] | None = None,
        admins: bool = False,
        **required: Any,
    ) -> None:
        """Classic protection with these `Requirements`. `bypass` names who needs no pull request,
        and `pushers` who alone may push, such as `merge-train[bot]`. `admins` binds them too."""
        body = Requirements(**required).classic(bypass, pushers) | {"enforce_admins": admins}
        await self.request("PUT", f"/branches/{quote(branch)}/protection", body)

    async def unprotect(self, branch: str = "main") -> None:
        await self.request("DELETE", f"/branches/{quote(branch)}/protection")

    async def add_ruleset(
        self,
        branch: str = "main",
        *,
        bypass: Mapping[int, str] | None = None,
        rules: Sequence[str] | Mapping[str, Json] = (),
        admins: bool = False,
        **required: Any,
    ) -> int:
        """A ruleset with these `Requirements`, and more `rules` such as `merge_queue`, perhaps
        with their parameters. `bypass` gives Apps their mode, by id. Administrators may bypass
        it, unless `admins` binds them."""
        actors = [("Integration", app, mode) for app, mode in (bypass or {}).items()]
        actors += [] if admins else [("RepositoryRole", ADMIN_ROLE, "always")]
        body = {
            "name": f"Rules {len(await self.request('GET', '/rulesets')) + 1} for {branch}",
            "enforcement": "active",
            "conditions": {"ref_name": {"include": [f"refs/heads/{branch}"], "exclude": []}},
            "bypass_actors": [
                {"actor_type": kind, "actor_id": key, "bypass_mode": mode}
                for kind, key, mode in actors
            ],
            "rules": Requirements(**required).rules(rules),
        }
        return int((await self.request("POST", "/rulesets", body))["id"])

    async def delete_ruleset(self, ruleset: int) -> None:
        await self.request("DELETE", f"/rulesets/{ruleset}")

    async def stack(self, *pulls: PullRequest) -> None:
        """Make a native stack of them, bottom first."""
        await self.request("POST", "/stacks", {"pull_requests": [pull.number for pull in pulls]})

    async def commit_comments(self, ref: str = "main") -> list[Json]:
        return await self.person.get_all(f"{self.path}/commits/{await self.tip(ref)}/comments")

    async def branches(self) -> dict[str, str]:
        listed = await self.person.get_all(f"{self.path}/branches")
        return {branch["name"]: branch["commit"]["sha"] for branch in listed}

    async def tip(self, ref: str = "main") -> str:
        return str((await self.request("GET", f"/commits/{quote(ref)}"))["sha"])

    async def _tip_if_any(self, branch: str) -> str | None:
        found = await self.request("GET", f"/git/matching-refs/heads/{quote(branch)}")
        return next((r["object"]["sha"] for r in found if r["ref"] == f"refs/heads/{branch}"), None)

    async def log(self, ref: str = "main") -> list[Json]:
        """Newest first."""
        return await self.person.get_all(f"{self.path}/commits", sha=ref)

    async def read(self, path: str, ref: str = "main") -> str | None:
        try:
            found = await self.request("GET", f"/contents/{quote(path)}", ref=ref)
        except Refused as refusal:
            if refusal.status != 404:
                raise
            return None
        return base64.b64decode(found["content"]).decode()

    async def branch(self, name: str, start: str = "main") -> str:
        sha = await self.tip(start)
        await self.request("POST", "/git/refs", {"ref": f"refs/heads/{name}", "sha": sha})
        return sha

    async def force_push(self, branch: str, to: str) -> None:
        body = {"sha": await self.tip(to), "force": True}
        await self.request("PATCH", f"/git/refs/heads/{quote(branch)}", body)

    async def rename_branch(self, branch: str, to: str) -> None:
        await self.request("POST", f"/branches/{quote(branch)}/rename", {"new_name": to})

    async def delete_branch(self, branch: str) -> None:
        await self.request("DELETE", f"/git/refs/heads/{quote(branch)}")

    async def commit(
        self, branch: str, files: Files, message: str | None = None, *, start: str | None = None
    ) -> str:
        """Push one commit. It goes on `start` if given, by force if need be; otherwise on the
        branch's tip, or on the default branch's if the branch is new."""
        tip = await self._tip_if_any(branch)
        parent = tip if tip and not start else await self.tip(start or "HEAD")
        rows = [await self._tree_row(path, content) for path, content in files.items()]
        tree = await self.request("POST", "/git/trees", {"base_tree": parent, "tree": rows})
        message = message or f"Change {', '.join(files)}"
        body = {"message": message, "tree": tree["sha"], "parents": [parent]}
        sha: str = (await self.request("POST", "/git/commits", body))["sha"]
        if tip:
            moved = {"sha": sha, "force": start is not None}
            await self.request("PATCH", f"/git/refs/heads/{quote(branch)}", moved)
        else:
            await self.request("POST", "/git/refs", {"ref": f"refs/heads/{branch}", "sha": sha})
        return sha

    async def _tree_row(self, path: str, content: str | bytes | Special | None) -> Json:
        row = {"path": path, "mode": "100644", "type": "blob"}
        if isinstance(content, Special):
            if content.mode == "160000":
                return row | {"mode": content.mode, "type": "commit", "sha": content.content}
            return row | {"mode": content.mode, "content": content.content}
        if isinstance(content, bytes):
            blob = {"content": base64.b64encode(content).decode(), "encoding": "base64"}
            return row | {"sha": (await self.request("POST", "/git/blobs", blob))["sha"]}
        return {**row, "sha": None} if content is None else row | {"content": content}

    async def merge(self, head: str, into: str, message: str | None = None) -> str:
        """Merge a branch or a commit with no pull request."""
        body = {"base": into, "head": head} | ({"commit_message": message} if message else {})
        await self.request("POST", "/merges", body)
        return await self.tip(into)

    async def cherry_pick(self, branch: str, *commits: str) -> str:
        return await self._by_hand(branch, commits, "cherry-pick")

    async def revert(self, branch: str, *commits: str) -> str:
        return await self._by_hand(branch, commits, "revert")

    async def _by_hand(self, branch: str, commits: tuple[str, ...], command: str) -> str:
        git, tip = self.person.git, await self.tip(branch)
        with tempfile.TemporaryDirectory(dir=self.person.folder) as name:
            clone = Path(name)
            await git(clone, "init", "--quiet", "--template=")
            await git(clone, "fetch", "--quiet", "--no-tags", self.clone_url, tip, *commits)
            await git(clone, "checkout", "--quiet", tip)
            await git(clone, command, "--no-edit", "--mainline=1", *commits)
            await git(clone, "push", "--quiet", self.clone_url, f"HEAD:refs/heads/{branch}")
            return await git(clone, "rev-parse", "HEAD")

    async def open_pull(
        self,
        title: str,
        files: Files | None = None,
        *,
        body: str = "",
        base: str = "main",
        head: str | None = None,
        start: str | None = None,
        draft: bool = False,
        fork: bool = False,
    ) -> PullRequest:
        """Commit the files to `head`, which starts from `start` or the base, and propose it.

        Without `head`, the branch is named for the title. With neither, it adds a file of its own.
        """
        source = await self.fork() if fork else self
        if head is None:
            head = await source._free_branch_name(title)
            files = files or {f"{head}.txt": f"{title}\n"}
        if files:
            goes_on = not start and not fork and await source._tip_if_any(head)
            parent = None if goes_on else await self.tip(start or base)
            await source.commit(head, files, title, start=parent)
        label = f"{source.full_name.partition('/')[0]}:{head}"
        asked = {"title": title, "body": body, "base": base, "head": label, "draft": draft}
        made = await self.request("POST", "/pulls", asked)
        return PullRequest(self, made["number"], source, head)

    async def _free_branch_name(self, title: str) -> str:
        name = stem = re.sub(r"[^a-z0-9]+", "-", title.lower())[:40].strip("-") or "change"
        numbers = itertools.count(2)
        while await self._tip_if_any(name):
            name = f"{stem}-{next(numbers)}"
        return name

    async def pull(self, number: int) -> PullRequest:
        head = (await self.request("GET", f"/pulls/{number}"))["head"]
        source = Repository(self.person, head["repo"]["id"], head["repo"]["full_name"])
        return PullRequest(self, number, source, head["ref"])

    async def pulls(self, state: str = "open") -> list[Json]:
        return await self.person.get_all(f"{self.path}/pulls", state=state, direction="asc")

    async def open_issue(self, title: str, body: str = "") -> Issue:
        made = await self.request("POST", "/issues", {"title": title, "body": body})
        return Issue(self, made["number"])

    async def checks(self, ref: str = "main") -> list[Json]:
        """The latest check runs, newest first."""
        path = f"{self.path}/commits/{quote(ref)}/check-runs"
        return await self.person.get_all(path, "check_runs")

    async def check(self, ref: str, name: str) -> Json | None:
        return next((run for run in await self.checks(ref) if run["name"] == name), None)

    async def annotations(self, check_run: Json) -> list[Json]:
        return await self.person.get_all(f"{self.path}/check-runs/{check_run['id']}/annotations")

    async def rerun(self, check_run: Json) -> None:
        await self.request("POST", f"/check-runs/{check_run['id']}/rerequest")

    async def set_status(self, ref: str, context: str, state: str = "success", **more: str) -> None:
        body = {"context": context, "state": state, **more}
        await self.request("POST", f"/statuses/{await self.tip(ref)}", body)
