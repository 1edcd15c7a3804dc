"""`merge-train init` drafts a first config."""

import typer

from bot.cli.local_repo import RepoOption, resolve_commit, run_in_repository
from bot.cli.output import BadInput
from bot.git.sources import SourceRepository
from bot.query.survey import survey_repository
from bot.report import init as words
from rules.survey import RepoSurvey


def init(repo: RepoOption = ".") -> None:
    """Print a first config, drafted from a clone's branches, workflows and fragments."""

    async def survey(source: SourceRepository) -> RepoSurvey:
        if source.default_branch is None:
            raise BadInput(words.NO_BRANCH)
        tip = await resolve_commit(source, "--repo", source.default_branch)
        return await survey_repository(source, repo, tip)

    typer.echo(words.render_config(run_in_repository(repo, survey)), nl=False)
    typer.echo(words.NEXT_STEP, err=True)
