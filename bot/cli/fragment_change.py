"""`merge-train fragments --base` checks the commits that are checked out as a pull request."""

from dataclasses import replace
from pathlib import Path

from bot.cli.fragment_settings import find_upwards
from bot.cli.local_repo import resolve_commit, run_in_repository
from bot.cli.output import BadInput
from bot.git.repository import GitRepository
from bot.git.sources import SourceRepository
from bot.query.content import content_answerers
from bot.query.driver import run_decision
from rules.config.settings import FragmentSettings
from rules.content import Change
from rules.fragments.folders import FragmentLookup
from rules.fragments.formats import DraftSource
from rules.fragments.trees import join
from rules.fragments.verdicts import Component, FragmentTarget, FragmentVerdict, check_change

_ONLY_REPO = 0


def check_head(
    root: Path,
    settings: FragmentSettings,
    name: str,
    base: str,
    required: bool,
    outside: FragmentLookup,
) -> tuple[Path, FragmentVerdict]:
    """Return the repository's top, which the verdict's paths start from, and the verdict."""
    top = find_upwards((".git",))
    if top is None:
        raise BadInput("--base needs a git repository. Run it inside one.")
    directory = join(root.relative_to(top).as_posix(), settings.directory)
    component = Component(_ONLY_REPO, name, replace(settings, directory=directory))

    async def judge(source: SourceRepository) -> FragmentVerdict:
        async def repository(_: int) -> GitRepository:
            return source.repository

        onto = await resolve_commit(source, "--base", base)
        head = await resolve_commit(source, "the checkout", "HEAD")
        (commit,) = await source.repository.commits([head])
        change, target = Change(_ONLY_REPO, head, onto), FragmentTarget(onto, required, outside)
        occasion = DraftSource(commit.subject, commit.author.name)
        return await run_decision(
            lambda facts: check_change(facts, component, change, target, occasion),
            content_answerers(repository),
        )

    return top, run_in_repository(str(top), judge)
