"""Reads a clone's branches and files, from which `merge-train init` drafts a config."""

import re
from pathlib import Path

from bot.git.runner import RunOptions
from bot.git.sources import SourceRepository, find_web_url
from rules import survey
from rules.keys import Sha
from rules.survey import RepoSurvey

_READ = re.compile(r"pyproject\.toml|\.github/workflows/[^/]+\.ya?ml")
_LARGEST_FILE = 256 * 1024


async def survey_repository(source: SourceRepository, where: str, tip: Sha) -> RepoSurvey:
    """`tip` is the default branch's."""
    repository = source.repository
    default = await _default_name(source, _folder(where))
    entries = await repository.files_under(tip)
    wanted = [entry for entry in entries if _READ.fullmatch(entry.path)]
    blobs = await repository.blobs([entry.object_id for entry in wanted], _LARGEST_FILE)
    files = {e.path: blob for e, blob in zip(wanted, blobs, strict=True) if isinstance(blob, bytes)}
    pyproject = files.pop("pyproject.toml", b"")
    workflows = (survey.read_workflow(path, content) for path, content in files.items())
    address = await find_web_url(repository.git, where)
    return RepoSurvey(
        "/".join(address.split("/")[-2:]) if address else None,
        default,
        *survey.find_release_branches(await _branches(source), default),
        survey.detect_fragment_format({entry.path for entry in entries}, pyproject),
        tuple(filter(None, workflows)),
    )


def _folder(where: str) -> Path:
    return Path(where.strip()).expanduser()


async def _branches(source: SourceRepository) -> list[str]:
    """The branches, newest first. In a clone, only those that have been pushed count."""
    for prefix in ("refs/remotes/origin/", "refs/heads/"):
        listed = await source.repository.run(
            "for-each-ref", "--sort=-committerdate", "--format=%(refname)", prefix
        )
        if listed.text:
            return [name.removeprefix(prefix) for name in listed.text.split("\n")]
    return []


async def _default_name(source: SourceRepository, clone: Path) -> str:
    """The default branch's name, which a clone may know only as `origin/HEAD`."""
    name = source.default_branch or "HEAD"
    if name not in ("HEAD", "origin/HEAD"):
        return name
    options = RunOptions({"safe.directory": "*"}, folder=clone)
    git = source.repository.git
    named = await git.run(None, ["rev-parse", "--abbrev-ref", name], options=options)
    return named.text.removeprefix("origin/")
