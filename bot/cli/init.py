"""`merge-train init`."""

import typer

from bot.cli.exits import BadInput
from bot.cli.local import RepoOption, commit_of, in_repository
from bot.git.sources import SourceRepository
from bot.query.survey import survey_repository
from bot.report import init as words
from rules.survey import RepoSurvey


def init(repo: RepoOption = ".") -> None:
    """Print a first config, drafted from a clone's branches, workflows and fragments."""

    async def look_over(source: SourceRepository) -> RepoSurvey:
        if source.default_branch is None:
            raise BadInput(words.NO_BRANCH)
        tip = await commit_of(source, "--repo", source.default_branch)
        return await survey_repository(source, repo, tip)

    typer.echo(words.draft(in_repository(repo, look_over)), nl=False)
    typer.echo(words.NEXT_STEP, err=True)
