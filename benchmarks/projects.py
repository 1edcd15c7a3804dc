"""Projects of a given size, in the sandbox."""

from dataclasses import dataclass
from itertools import combinations

from bot.sandbox import PullRequest, Repository, Sandbox

CONFIG_PATH = ".github/merge-train.yml"
FEWEST_FOR_RULES = 64
"""So many pull requests have 2,000 pairs."""
_PARTS = ("engine", "kernels", "images")
_PROSE = "Why: some words on the reasons for this change. " * 30


@dataclass(frozen=True, slots=True)
class Project:
    repos: list[Repository]
    pulls: list[PullRequest]
    """Dealt out to the repositories in turn."""
    config: str

    def name_of(self, place: int) -> str:
        pull = self.pulls[place]
        return f"{pull.repo.full_name}#{pull.number}"

    async def add_needs(self, count: int) -> set[int]:
        """In the config, nearest neighbours first. Gives the places that now need another."""
        pairs = nearest_pairs(range(len(self.pulls)), count)
        lines = (
            f"  - {{pr: {self.name_of(later)}, needs: {self.name_of(earlier)}}}\n"
            for earlier, later in pairs
        )
        if pairs:
            config = f"{self.config}rules:\n{''.join(lines)}"
            await self.repos[0].commit("main", {CONFIG_PATH: config})
        return {later for _, later in pairs}


def nearest_pairs(numbers: range, count: int) -> list[tuple[int, int]]:
    return sorted(combinations(numbers, 2), key=lambda pair: pair[1] - pair[0])[:count]


def has_a_need(place: int) -> bool:
    return place % 4 == 1


async def make_project(
    sandbox: Sandbox, pulls: int, suffix: str = "", settings: str = ""
) -> Project:
    """Three repositories. Every fourth pull request needs the one before, in another of them."""
    names = [part + suffix for part in _PARTS]
    config = f"repos: {{{', '.join(f'{name}: acme/{name}' for name in names)}}}\n{settings}"
    configs = [config, *[f"project: acme/{names[0]}\n"] * 2]
    repos = [
        await sandbox.maintainer.create_repo(name, {CONFIG_PATH: text})
        for name, text in zip(names, configs, strict=True)
    ]
    project = Project(repos, [], config)
    for place in range(pulls):
        need = f"Depends-On: {project.name_of(place - 1)}" if has_a_need(place) else ""
        files, body = {f"{place}.txt": f"Line of change {place}\n" * 50}, f"{_PROSE}\n\n{need}"
        project.pulls.append(await repos[place % 3].open_pull(f"Change {place}", files, body=body))
    await sandbox.delivered()
    return project
