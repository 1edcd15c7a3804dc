"""`merge-train fragments --base`: the commits that are checked out, judged as a pull request."""

from dataclasses import replace
from pathlib import Path

from bot.cli.exits import BadInput
from bot.cli.fragment_settings import nearest_holding
from bot.cli.local import commit_of, in_repository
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


def judge_head(
    root: Path,
    settings: FragmentSettings,
    name: str,
    base: str,
    required: bool,
    outside: FragmentLookup,
) -> tuple[Path, FragmentVerdict]:
    """The repository's top, which the judgement's paths start from, and the judgement."""
    top = nearest_holding((".git",))
    if top is None:
        raise BadInput("--base needs a git repository. Run it inside one.")
    directory = join(root.relative_to(top).as_posix(), settings.directory)
    component = Component(_ONLY_REPO, name, replace(settings, directory=directory))

    async def judge(source: SourceRepository) -> FragmentVerdict:
        async def repository(_: int) -> GitRepository:
            return source.repository

        onto = await commit_of(source, "--base", base)
        head = await commit_of(source, "the checkout", "HEAD")
        (commit,) = await source.repository.commits([head])
        change, target = Change(_ONLY_REPO, head, onto), FragmentTarget(onto, required, outside)
        occasion = DraftSource(commit.subject, commit.author.name)
        return await run_decision(
            lambda facts: check_change(facts, component, change, target, occasion),
            content_answerers(repository),
        )

    return top, in_repository(str(top), judge)
