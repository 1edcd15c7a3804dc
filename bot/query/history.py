"""What has been read of a repository's history. A new tip costs only its new commits."""

from collections.abc import Iterable, Sequence

from bot.git import output
from bot.git.diffs import changed_files, in_batches
from bot.git.repository import GitRepository, encode_lines
from rules.content import Change, Unreadable
from rules.keys import Sha
from rules.presence.branch import TouchedFiles
from rules.presence.commit_range import CommitRange, find_commit_range
from rules.presence.graph import CommitGraph, CommitSet

_COMMITS_PER_PROCESS = 2000


class RepoHistory:
    def __init__(self) -> None:
        self.graph = CommitGraph()
        self.touches = TouchedFiles()

    @property
    def size(self) -> int:
        return len(self.graph.shas) + self.touches.size

    async def load(self, repository: GitRepository, commits: Iterable[Sha | None]) -> set[Sha]:
        """Fetch these commits and learn their ancestry. Returns those that cannot be had."""
        wanted = set(filter(None, commits))
        missing = await repository.fetch_commits(wanted)
        if new := sorted(sha for sha in wanted - missing if sha not in self.graph):
            # A mirror that was rebuilt may lack some of the commits that are known here.
            listed = await repository.run(
                "rev-list",
                "--parents",
                "--topo-order",
                "--reverse",
                "--ignore-missing",
                "--stdin",
                stdin=encode_lines([*new, *(f"^{sha}" for sha in sorted(self.graph.ends))]),
            )
            self.graph.add(output.parse_parents(listed.data))
            self.graph.cut = repository.shallow_commits()
        return missing

    async def read_touches(self, repository: GitRepository, commits: CommitSet) -> None:
        """Learn which files these commits change. Reads no blob."""
        new = list(self.graph.listed(commits & ~self.touches.known))

        async def read(batch: Sequence[Sha]) -> None:
            pairs = [(self.graph.first_parent(commit), commit) for commit in batch]
            for commit, files in zip(batch, await changed_files(repository, pairs), strict=True):
                self.touches.add(self.graph, commit, files)

        await in_batches(read, new, _COMMITS_PER_PROCESS)

    async def extents(
        self, repository: GitRepository, changes: Sequence[Change]
    ) -> list[CommitRange | Unreadable]:
        named = (sha for each in changes for sha in (each.head, each.base, each.merge_commit))
        missing = await self.load(repository, named)
        return [
            Unreadable(min(gaps))
            if (gaps := missing & {change.head, change.base})
            else find_commit_range(change, self.graph)
            for change in changes
        ]
