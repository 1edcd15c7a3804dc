"""Runs a trial in a scratch repository. Whatever happens, it reports on every belief."""

import asyncio
import logging
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from bot.clock import Clock
from bot.effects import Effects
from bot.git.errors import GitError
from bot.git.mirrors import Mirrors
from bot.github import apps
from bot.github.client import GitHub
from bot.github.errors import GitHubError, MalformedResponse
from bot.report import trial as words
from bot.report.trial import Belief, BeliefResult, TriedBelief
from bot.work import preflight
from bot.work.doctor.beliefs import TRIALS, Broken
from bot.work.doctor.scratch_repo import NotTried, ScratchRepo, TrialRefused
from bot.work.logs import Redactor
from bot.work.services import github_client, open_mirror
from bot.work.settings import Settings

STEP_SECONDS = 180.0
"""The most that the first look, each belief and the clean-up may take."""
_log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class TrialReport:
    """What a trial found, and what it has left in the repository."""

    beliefs: list[TriedBelief]
    left: list[str]


async def run_trial(
    settings: Settings, name: str, clock: Clock, show: Callable[[TriedBelief], None]
) -> TrialReport:
    """Raises `TrialRefused` or `BadSettings` only before it has written anything.

    A cancellation ends the beliefs, and a second one the clean-up. The report comes all the same.
    """
    await preflight.check_git()
    await preflight.check_app(settings, clock)
    github, redact = github_client(settings, clock, Effects()), Redactor.of(settings)
    try:
        with TemporaryDirectory(prefix="merge-train-") as folder:
            try:
                async with asyncio.timeout(STEP_SECONDS):
                    repo = await _open(github, name, Mirrors(Path(folder), clock, Effects()), clock)
            except (GitHubError, GitError, TimeoutError) as error:
                cause = redact(str(error)) or words.too_slow(STEP_SECONDS)
                raise TrialRefused(words.no_answer(cause)) from None
            try:
                beliefs = await _try_all(repo, redact, show)
            finally:
                await _clean_up(repo)
            return TrialReport(beliefs, repo.left())
    finally:
        await github.close()


async def _open(github: GitHub, name: str, mirrors: Mirrors, clock: Clock) -> ScratchRepo:
    for installation in await apps.installations(github.app):
        owns = installation.account.lower() == name.lower().partition("/")[0]
        if not owns or installation.suspended_at:
            continue
        for found in await apps.repositories(github.installation(installation.id)):
            if found.full_name.lower() == name.lower() and not found.archived:
                api, app = github.repo(installation.id, found.full_name), await github.identity()
                git = open_mirror(mirrors, found.id, api)
                repo = ScratchRepo(api, git, app, clock, secrets.token_hex(4))
                await repo.require_empty(found.default_branch)
                return repo
    raise TrialRefused(words.out_of_reach(name))


async def _try_all(
    repo: ScratchRepo, redact: Redactor, show: Callable[[TriedBelief], None]
) -> list[TriedBelief]:
    found: list[TriedBelief] = []
    malformed: list[str] = []
    interrupted = False
    for belief in TRIALS:
        result, why = BeliefResult.NOT_TRIED, words.INTERRUPTED
        try:
            if not interrupted:
                result, why = await _try(repo, belief)
        except MalformedResponse as error:
            malformed.append(why := str(error))
        except asyncio.CancelledError:
            interrupted = True
        if belief is Belief.SHAPES and malformed:
            result, why = BeliefResult.BROKEN, malformed[0]
        elif belief is Belief.SHAPES and result is BeliefResult.HELD and _skipped_any(found):
            result, why = BeliefResult.NOT_TRIED, words.NOT_ALL_READ
        found.append(words.tried(belief, result, redact(why)))
        show(found[-1])
    return found


def _skipped_any(found: list[TriedBelief]) -> bool:
    return any(it.result is BeliefResult.NOT_TRIED for it in found)


async def _try(repo: ScratchRepo, belief: Belief) -> tuple[BeliefResult, str]:
    """An outage or a missing permission shows nothing about a belief."""
    try:
        async with asyncio.timeout(STEP_SECONDS):
            await TRIALS[belief](repo)
    except Broken as error:
        return BeliefResult.BROKEN, str(error)
    except MalformedResponse:
        raise
    except (NotTried, GitHubError, GitError) as error:
        return BeliefResult.NOT_TRIED, str(error)
    except TimeoutError:
        return BeliefResult.NOT_TRIED, words.too_slow(STEP_SECONDS)
    return BeliefResult.HELD, ""


async def _clean_up(repo: ScratchRepo) -> None:
    """What it does not get to is in the report."""
    try:
        async with asyncio.timeout(STEP_SECONDS):
            await repo.clean_up()
    except (GitHubError, GitError, TimeoutError, asyncio.CancelledError) as error:
        _log.warning("The trial could not remove all that it made: %r", error)
