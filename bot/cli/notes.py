"""`merge-train notes` prints the release notes of a range of commits."""

from dataclasses import replace
from typing import Annotated

import typer

from bot.cli.local_repo import ProgressLine, RepoOption, resolve_commit, run_in_repository
from bot.cli.output import BadInput, JsonOption, print_json
from bot.cli.repo_config import bare_name, read_config
from bot.git.sources import SourceRepository, find_web_url
from bot.query.notes import read_notes
from bot.report import notes as words
from bot.report.local_repo import READING_NOTES, missing_object
from bot.report.markdown import plain
from rules.audit.channels import find_repo_key
from rules.config.settings import FragmentFormat, FragmentSettings
from rules.fragments.notes import Note
from rules.fragments.trees import MissingObject
from rules.fragments.verdicts import Component
from rules.problems import ParseError

_REPO = 0


def notes(
    repo: RepoOption,
    since: Annotated[
        str, typer.Option("--from", metavar="REV", help="The last release. Unset: all history.")
    ] = "",
    until: Annotated[
        str, typer.Option("--to", metavar="REV", help="This release. Unset: the default branch.")
    ] = "",
    format_: Annotated[
        FragmentFormat | None,
        typer.Option(
            "--format",
            metavar="NAME",
            help="lil, towncrier, changesets or custom. Unset: as in .github/merge-train.yml.",
        ),
    ] = None,
    component: Annotated[
        str,
        typer.Option(metavar="NAME", help="This repository's key under `repos:` in the config."),
    ] = "",
    directory: Annotated[
        str, typer.Option(metavar="PATH", help="For towncrier and changesets: the tool's folder.")
    ] = "",
    pattern: Annotated[
        str, typer.Option(metavar="GLOB", help="For --format custom: the fragments' paths.")
    ] = "",
    schema: Annotated[
        str,
        typer.Option(metavar="PATH", help="For --format custom: a JSON Schema in the repository."),
    ] = "",
    changelog: Annotated[
        str,
        typer.Option(metavar="GLOB", help="For --format custom: the file that a release writes."),
    ] = "",
    as_json: JsonOption = False,
) -> None:
    """Print release notes from the fragments that a range of commits brought.

    A fragment is a small file in which a pull request describes its change.
    """
    given = FragmentSettings(
        format_, pattern=pattern, schema=schema, changelog=changelog, directory=directory
    )

    async def find(source: SourceRepository) -> dict[str, object] | str:
        start = await resolve_commit(source, "--from", since) if since else None
        end = await resolve_commit(source, "--to", until or source.default_branch or "HEAD")
        config = await read_config(source, "")
        where = await find_web_url(source.repository.git, repo) or repo
        name = component or find_repo_key(config, bare_name(where), {until})
        settings = _laid_over(config.settings_of(name).fragments, given)
        if start and start != end and await source.repository.is_ancestor(end, start):
            raise BadInput(words.BACKWARDS)
        try:
            async with ProgressLine(READING_NOTES):
                found = await read_notes(
                    source.repository, Component(_REPO, name, settings), start, end
                )
        except ParseError as error:
            raise BadInput(plain(words.bad_settings(error.problem))) from None
        except MissingObject as error:
            is_cut = error.object_id in source.repository.shallow_commits()
            raise BadInput(words.SHALLOW if is_cut else missing_object(error.object_id)) from None
        if as_json:
            return {"from": start, "to": end, "notes": [_json(note) for note in found]}
        return words.render_notes(found)

    result = run_in_repository(repo, find)
    if isinstance(result, str):
        typer.echo(result)
    else:
        print_json(result)


def _laid_over(configured: FragmentSettings, given: FragmentSettings) -> FragmentSettings:
    if given.format not in (None, configured.format):
        configured = FragmentSettings(given.format)
    if configured.format is None:
        raise BadInput(words.NO_FORMAT)
    if configured.format is FragmentFormat.CUSTOM:
        if not (given.pattern or configured.pattern):
            raise BadInput(words.NO_PATTERN)
    elif given.pattern or given.schema or given.changelog:
        raise BadInput(words.ONLY_FOR_CUSTOM)
    return replace(
        configured,
        pattern=given.pattern or configured.pattern,
        schema=given.schema or configured.schema,
        changelog=given.changelog or configured.changelog,
        directory=given.directory or configured.directory,
    )


def _json(note: Note) -> dict[str, object]:
    fragment = note.fragment
    return {
        "path": fragment.path,
        "id": fragment.id,
        "kind": fragment.kind,
        "summary": fragment.summary,
        "details": fragment.details,
        "about": fragment.about,
        "pull_requests": [number for number, _ in fragment.pull_requests],
        "consumed_by": note.consumed_by,
    }
