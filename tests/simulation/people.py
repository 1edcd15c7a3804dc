"""What people do to pull requests and branches."""

import json
from dataclasses import replace

from tests.simulation.admins import stricter
from tests.simulation.oracle.requirements import CONFIG
from tests.simulation.oracle.truth import FRAGMENTS, SHARED, WORKFLOWS, repo_of
from tests.simulation.script import LAST_PLANNED_NUMBER
from tests.simulation.stage import FIRST_FILES, Moot, text_of


class People:
    def __init__(self, stage, builds):
        self._stage, self._builds = stage, builds
        self._journal, self._repos, self._threads = stage.journal, stage.repos, stage.threads
        self._changes, self._starts = {}, {}

    @property
    def _now(self):
        return self._stage.now

    def _kin(self, ref):
        if ref not in self._changes:
            raise Moot
        return [other for other in self._changes if self._changes[other] == self._changes[ref]]

    def _files(self, ref, change, nature):
        """With fragments, all but an `unnoted` change bring one."""
        if nature == "config":
            return {CONFIG: stricter(self._now.config, "approval")}
        special = {"edit": f"c{change}/code", "workflow": f"{WORKFLOWS}c{change}.yml"}
        path = special.get(nature, f"c{change}/{nature}")
        files = {path: text_of(path)} | ({SHARED: text_of(path)} if nature == "rival" else {})
        if self._stage.script.fragments and nature != "unnoted":
            files |= _fragment(f"{repo_of(ref)}-{change}")
        return files

    async def open(self, ref, change, nature, base, fork, from_tip):
        start = self._now.tips[repo_of(ref), base] if from_tip else None
        await self._open(ref, change, self._files(ref, change, nature), base, fork, start)

    async def port(self, ref, original, base):
        files = dict(self._now.pulls[original].files)
        await self._open(ref, self._changes[original], files, base, False, None)

    async def stack(self, ref, change, parent):
        below = self._now.pulls[parent]
        self._journal.parents[ref] = parent, below.files
        branch = self._threads[parent].branch
        await self._open(ref, change, self._files(ref, change, "new"), branch, False, below.head)

    async def branch_off(self, ref, change, other):
        """It starts from another pull request's head, and is aimed where that is."""
        below = self._now.pulls[other]
        files = dict(below.files) | self._files(ref, change, "new")
        self._journal.in_doubt.update((ref, other))
        await self._open(ref, change, files, below.base, False, below.head)

    async def open_revert(self, ref, change, other):
        """It starts from another pull request's head, and undoes that."""
        below, files = self._now.pulls[other], self._files(ref, change, "new")
        self._journal.in_doubt.update((*self._journal.refs, ref))
        self._journal.undoes[ref] = below.files
        old = {path: FIRST_FILES.get(path) for path, _ in below.files}
        await self._open(ref, change, files | old, below.base, False, below.head, files)

    async def _open(self, ref, change, files, base, fork, start, brings=None):
        name, author = repo_of(ref), "outsider" if fork else self._stage.script.author
        repo = self._repos[name].by(self._stage.people[author])
        start = start or self._journal.roots[name]
        title = f"Change {change} as {ref.replace('#', ' ')}"
        # The bot opens pull requests too, so it is given numbers that no story has planned on.
        stored = self._journal.repo(name)
        last, stored.last_number = stored.last_number, int(ref.partition("#")[2]) - 1
        pull = await repo.open_pull(title, files, base=base, start=start, fork=fork)
        stored.last_number = max(last, LAST_PLANNED_NUMBER)
        self._threads[ref] = pull.by(self._stage.people["maintainer"])
        self._changes[ref], self._starts[ref] = change, start
        self._note_head(ref, await pull.head(), brings or files)
        self._journal.refs.append(ref)
        self._journal.authors[ref] = author

    async def push(self, ref, by_force, by=None, hasty=False):
        """Twins are kept the same, so both get the new file. Only a fork's owner pushes to it."""
        self._require_own(ref)
        files = dict(self._now.pulls[ref].files) | self._one_more(ref)
        for each in self._kin(ref):
            start = self._starts[each] if by_force else None
            await self._push(each, files, files, start, by, hasty)

    async def push_deletion(self, ref):
        """One file of the change makes way for another."""
        self._require_own(ref)
        files, new = dict(self._now.pulls[ref].files), self._one_more(ref)
        old = next((path for path in sorted(files) if path.endswith("/new")), None)
        if old is None or self._kin(ref)[1:] or ref in self._journal.in_doubt:
            raise Moot
        del files[old]
        await self._push(ref, files | new, new | {old: None}, None)

    async def rebase(self, ref):
        """The same change as new commits, on the tip unless that could be rewritten."""
        self._require_own(ref)
        pull = self._now.pulls[ref]
        if pull.stacked_on or pull.files & self._now.files[pull.branch] or SHARED in dict(pull.files):  # fmt: skip
            raise Moot
        if not self._stage.script.has("rewrite", "retarget", "open_revert"):
            self._starts[ref] = self._now.tips[pull.branch]
        await self._push(ref, dict(pull.files), dict(pull.files), self._starts[ref])

    def _require_own(self, ref):
        self._stage.require_open(*self._kin(ref))
        if ref in self._journal.undoes:
            raise Moot

    def _one_more(self, ref):
        made = sum(owner == ref for owner, _ in self._journal.heads.values())
        path = f"c{self._changes[ref]}/more-{made}"
        return {path: text_of(path)}

    async def _push(self, ref, files, written, start, by=None, hasty=False):
        if not hasty:
            self._stage.pause()
        pull = self._threads[ref]
        if by and not self._journal.is_fork(ref):
            pull = replace(pull, source=pull.source.by(self._stage.people[by]))
        head = await pull.push(written, f"Go on with {ref[-1]}", start=start)
        self._note_head(ref, head, files)

    def _note_head(self, ref, head, files):
        self._journal.heads[head] = ref, frozenset(files.items())
        self._builds.pass_on_head(ref, head)

    async def review(self, ref, event="APPROVE", by="contributor"):
        self._stage.require_open(ref)
        await (await self._stage.thread(ref, by)).review("I have read it.", event)

    async def dismiss(self, ref, state):
        """Every review of that state."""
        self._stage.require_open(ref)
        found = [it for it in self._journal.thread(ref).reviews if it.state == state]
        if not found:
            raise Moot
        for review in found:
            tail = f"/pulls/{ref.partition('#')[2]}/reviews/{review.id}/dismissals"
            await self._repos[repo_of(ref)].request("PUT", tail, {"message": "Out of date."})

    async def approve_combinations(self):
        waiting = self._journal.unapproved_combinations()
        if not waiting:
            raise Moot
        for name, number in waiting:
            for login in ("contributor", "maintainer"):
                await (await self._repos[name].by(self._stage.people[login]).pull(number)).approve()

    async def close_or_reopen(self, ref):
        thread = await self._stage.thread(ref)
        self._stage.pause()
        await (thread.close() if ref in self._now.open_refs else thread.reopen())

    async def retarget(self, ref, base):
        self._stage.require_open(ref)
        if self._kin(ref)[1:]:
            raise Moot
        await self._threads[ref].edit(base=self._journal.name_of((repo_of(ref), base)))

    async def merge(self, ref, method):
        self._stage.require_open(ref)
        pull = self._now.pulls[ref]
        if pull.files <= self._now.files[pull.branch]:
            raise Moot
        await self._threads[ref].merge(method)

    async def pick(self, ref, branch):
        files, there = self._now.pulls[ref].files, self._now.files[repo_of(ref), branch]
        new = dict(files - there)
        if not new or new.keys() & dict(there).keys():
            raise Moot
        await self._commit(repo_of(ref), branch, new, f"Pick change {self._changes[ref]}")

    async def revert(self, ref, branch):
        there = self._now.pulls[ref].files & self._now.files[repo_of(ref), branch]
        if not there:
            raise Moot
        old = {path: FIRST_FILES.get(path) for path, _ in sorted(there)}
        await self._commit(repo_of(ref), branch, old, f"Undo change {self._changes[ref]}")
        self._journal.reverted.add((ref, branch))

    async def commit(self, repo, branch):
        path = f"direct/{len(self._journal.moments)}"
        await self._commit(repo, branch, {path: text_of(path)}, None)

    async def _commit(self, repo, branch, files, message):
        await self._repos[repo].commit(self._journal.name_of((repo, branch)), files, message)

    async def rewrite(self, repo, branch, depth, squash):
        """Force-push the last commits away, or into one."""
        git, root = self._journal.repo(repo).git, self._journal.roots[repo]
        tip = start = self._now.tips[repo, branch]
        for _ in range(depth):
            start = start if start == root else git.commit(start).parents[0]
        changes = git.changes(start, tip)
        if start == tip or (squash and not changes):
            raise Moot
        if squash:
            files = {it.path: it.after and git.content(it.after.sha).decode() for it in changes}
            await self._repos[repo].commit(branch, files, "Tidy the history", start=start)
        else:
            await self._repos[repo].force_push(branch, start)


def _fragment(name):
    fields = {"schema": "local-inference-release-change/v1", "id": name, "category": "fix"}
    fields |= {"summary": f"Fix {name}", "models": ["all"], "compatibility": "No action."}
    return {f"{FRAGMENTS}{name}.json": json.dumps(fields | {"authors": ["author"]}, indent=1)}
