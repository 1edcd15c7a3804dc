"""What the commands that take `--repo` share: opening it, revisions, pull requests and progress."""

import asyncio
import gc
import re
import sys
import unicodedata
from collections.abc import Awaitable, Callable, Sequence
from difflib import get_close_matches
from typing import Annotated, Any, TypeVar

import typer

from bot.cli.output import BadInput
from bot.clock import Clock
from bot.git import errors
from bot.git.runner import Git, without_credentials
from bot.git.sources import SourceRepository, open_source
from bot.report import local_repo as words
from rules.keys import Sha
from rules.presence.riders import Riders
from rules.rehearsal import RehearsedHead

Result = TypeVar("Result")

RepoOption = Annotated[
    str, typer.Option("--repo", metavar="PATH|URL", help="The repository. It is never changed.")
]

_PULL = re.compile(r"#?([0-9]{1,10})(?:@([0-9a-f]{4,40}))?")
_COMMIT = re.compile(r"@([0-9a-f]{4,40})|([0-9a-f]{7,40})")


class ProgressLine:
    """Shows on stderr that work goes on, once it takes a while, and only on a terminal."""

    def __init__(self, doing: str, total: int = 0) -> None:
        self._doing = doing
        self._total = total
        self._done = 0
        self._shown = False

    def advance(self, count: int) -> None:
        self._done = min(self._done + count, self._total)

    async def __aenter__(self) -> "ProgressLine":
        self._task = asyncio.create_task(self._show())
        return self

    async def __aexit__(self, *_: object) -> None:
        self.stop()

    def stop(self) -> None:
        self._task.cancel()
        if self._shown:
            typer.echo("\r\x1b[K", err=True, nl=False)
            self._shown = False

    async def _show(self) -> None:
        clock = Clock()
        started = clock.monotonic()
        while sys.stderr.isatty():
            await clock.sleep(0.5)
            line = words.progress(self._doing, self._done, self._total, clock.monotonic() - started)
            typer.echo(f"\r\x1b[K{line}", err=True, nl=False)
            self._shown = True


def run_in_repository(where: str, work: Callable[[SourceRepository], Awaitable[Result]]) -> Result:
    """Run the work on `--repo`. Whatever git cannot do becomes `BadInput`."""

    async def run() -> Result:
        git = Git()
        await git.check_version()
        async with (
            ProgressLine(words.OPENING) as progress,
            open_source(git, where.strip()) as source,
        ):
            progress.stop()
            return await work(source)

    # Diffs are millions of small objects with no cycles, which the collector would walk in vain.
    gc.set_threshold(2_000_000)
    shown = without_credentials(where)
    try:
        return asyncio.run(run())
    except errors.NotARepository as error:
        raise BadInput(words.not_a_repository(shown, str(error))) from None
    except errors.RemoteError as error:
        raise BadInput(words.unreachable(shown, str(error))) from None
    except errors.MissingGitObject as error:
        raise BadInput(words.missing_object(error.object_id)) from None
    except errors.DamagedRepository as error:
        raise BadInput(words.damaged(shown, str(error))) from None
    except (errors.GitError, OSError) as error:
        raise BadInput(str(error)) from None


async def resolve_commit(source: SourceRepository, option: str, revision: str) -> Sha:
    name = revision.strip()
    found, tag, branch = await source.resolve([name, f"refs/tags/{name}", f"refs/heads/{name}"])
    if tag and branch and tag != branch:
        raise BadInput(words.tag_or_branch(option, name))
    if found:
        return found
    names = [name.split("/", 2)[-1] for name in await source.repository.refs()]
    close = get_close_matches(revision, [name.removeprefix("origin/") for name in names], 1)
    shallow = bool(source.repository.shallow_commits())
    raise BadInput(words.no_commit(option, revision, close, shallow))


async def resolve_pulls(
    source: SourceRepository, written: Sequence[str], *, commits: bool = False
) -> list[RehearsedHead]:
    """Find the heads of pull requests written as `7`, `#7` or `7@sha`, apart or with commas.

    With `commits`, also bare commits, written as `sha` or `@sha`.
    """
    items = unicodedata.normalize("NFKC", " ".join(written)).replace(",", " ").split()
    heads = await source.pulls()
    parts = []
    for item in items:
        found = _PULL.fullmatch(item.lower())
        bare = _COMMIT.fullmatch(item.lower()) if commits else None
        if bare and not (found and int(found[1]) in heads):
            prefix = bare[1] or bare[2]
            (commit,) = await source.resolve([prefix])
            if commit and commit.startswith(prefix):
                parts.append(RehearsedHead(None, commit))
                continue
            if not found:
                raise BadInput(words.no_pinned_commit(item))
        if not found or not int(found[1]):
            raise BadInput(words.not_a_pull(item, commits))
        number, pin = int(found[1]), found[2]
        head = (await source.resolve([pin]))[0] if pin else heads.get(number)
        if pin and not (head and head.startswith(pin)):
            raise BadInput(words.no_pinned_commit(f"{number}@{pin}"))
        if head is None:
            raise BadInput(words.no_pull(number, bool(heads)))
        parts.append(RehearsedHead(number, head))
    return parts


def riders_json(riders: Riders | None) -> dict[str, Any] | None:
    if riders is None:
        return None
    commits = riders.commits
    return {"count": len(commits), "commits": commits, "pulls": riders.pulls, "files": riders.files}
