"""The repository of a trial: whether it is empty, what the trial makes there, and its removal."""

import re
from dataclasses import dataclass, field

from bot.clock import Clock
from bot.git.merges import commit_tree
from bot.git.output import GitIdentity
from bot.git.pushes import PushRefusalReason, PushRefused, push
from bot.git.repository import GitRepository
from bot.git.runner import EMPTY_TREE
from bot.git.trees import edit_tree, write_blob
from bot.github import issues, pulls
from bot.github.apps import App
from bot.github.client import RepoApi
from bot.report import trial as words
from rules.content import TreeEntry
from rules.keys import Sha

PREFIX = "merge-train-trial/"
_HEADS = "refs/heads/"
_FROM_GITHUB = re.compile(r"README(\.md)?|LICENSE|\.gitignore")
_MOST_THREADS = 1000


class TrialRefused(Exception):
    """The trial has not begun. The message names the cause and the fix."""


class NotTried(Exception):
    """Something other than the belief itself stood in the way."""


@dataclass(slots=True)
class ScratchRepo:
    """Makes commits, branches and pull requests. Each branch is noted before it is pushed."""

    api: RepoApi
    git: GitRepository
    app: App
    clock: Clock
    run: str
    """Tells this trial's branches from any other's."""
    root: Sha = ""
    first_branch: str | None = None
    branches: set[str] = field(default_factory=set)
    commits: set[Sha] = field(default_factory=set)
    numbers: list[int] = field(default_factory=list)
    in_use: set[str] = field(default_factory=set)

    async def require_empty(self, default_branch: str) -> None:
        """Raises `TrialRefused` if it holds anything but a first commit and earlier trials."""
        name, refs = self.api.full_name, await self.git.remote_refs()
        root = refs.pop(_HEADS + default_branch, None)
        others = sorted(it for it in refs if not it.startswith("refs/pull/"))
        if work := [it for it in others if not it.startswith(_HEADS + PREFIX)]:
            raise TrialRefused(words.has_work(name, words.has_ref(work[0])))
        if root:
            if (await self.git.commits([root]))[0].parents:
                raise TrialRefused(words.has_work(name, words.HISTORY))
            for file in await self.git.files_under(root):
                if not _FROM_GITHUB.fullmatch(file.path):
                    raise TrialRefused(words.has_work(name, words.has_file(file.path)))
        for thread in await issues.list_updated(self.api, limit=_MOST_THREADS):
            if (thread.user, thread.title) != (self.app.login, words.TITLE):
                raise TrialRefused(words.has_work(name, words.has_thread(thread.number)))
        if others:
            raise TrialRefused(words.earlier_trial(name, [it[len(_HEADS) :] for it in others]))
        self.root = root or ""

    async def start(self, name: str) -> tuple[str, Sha]:
        """A branch of its own for one belief. The default branch is never moved."""
        if not self.root:
            root = await self.commit(None, "README.md", words.README)
            self.first_branch = f"{PREFIX}start"
            if refused := await push(self.git, _HEADS + self.first_branch, root, None):
                self.first_branch = None
                raise NotTried(words.refused(refused.message))
            self.root = root
        tip = await self.commit(self.root, name)
        return await self.branch(name, tip), tip

    async def commit(self, parent: Sha | None, path: str, content: str | None = None) -> Sha:
        """A commit that adds one file."""
        blob = await write_blob(self.git, (content or f"{self.run} {path}\n").encode())
        edits = {path: TreeEntry(path, "100644", blob)}
        tree = await edit_tree(self.git, parent or EMPTY_TREE, edits)
        return await self.commit_of(tree, [parent] if parent else [], f"Add {path}")

    async def commit_of(self, tree: Sha, parents: list[Sha], message: str) -> Sha:
        author = GitIdentity(self.app.login, "trial@merge-train.invalid", self.clock.now())
        made = await commit_tree(self.git, tree, parents, message, author)
        self.commits.add(made)
        return made

    async def branch(self, name: str, commit: Sha) -> str:
        branch = f"{PREFIX}{self.run}/{name}"
        await self.move(branch, commit, None)
        return branch

    async def move(self, branch: str, new: Sha | None, expected: Sha | None) -> None:
        if refused := await self.try_move(branch, new, expected):
            raise NotTried(words.refused(refused.message or refused.reason))

    async def try_move(
        self, branch: str, new: Sha | None, expected: Sha | None
    ) -> PushRefused | None:
        self.branches.add(branch)
        return await push(self.git, _HEADS + branch, new, expected)

    async def open_pull(self, head: str, base: str) -> int:
        title, body = words.TITLE, words.DESCRIPTION
        made = await pulls.create(self.api, title=title, body=body, head=head, base=base)
        self.numbers.append(made.number)
        return made.number

    async def clean_up(self) -> None:
        """Deletes each branch that is still the trial's alone, which closes its pull requests."""
        if not self.branches:
            return
        tips = await self.git.remote_refs(f"{_HEADS}{PREFIX}{self.run}/*")
        self.branches &= {ref.removeprefix(_HEADS) for ref in tips}
        if tips and not self.commits.issuperset(tips.values()):
            # GitHub made the squash, and its reply may have been lost.
            merged = await pulls.list_closed(self.api, limit=len(self.numbers) + 1)
            own = (it.pull.merge_commit for it in merged if it.number in self.numbers)
            self.commits.update(filter(None, own))
        for found in await pulls.list_open(self.api):
            if found.user != self.app.login:
                self.in_use |= {found.base.ref, found.head.ref}
        for branch in sorted(self.branches):
            tip = tips[_HEADS + branch]
            if branch in self.in_use or tip not in self.commits:
                self.in_use.add(branch)
            elif (refused := await self.try_move(branch, None, tip)) is None:
                self.branches.remove(branch)
            elif refused.reason is PushRefusalReason.MOVED:
                self.in_use.add(branch)

    def left(self) -> list[str]:
        """What the trial has made and not removed, in words."""
        found = [
            words.left_in_use(it) if it in self.in_use else words.left_branch(it)
            for it in sorted(self.branches)
        ]
        found += [words.left_default(self.first_branch)] if self.first_branch else []
        return found + ([words.left_pulls(self.numbers)] if self.numbers else [])
