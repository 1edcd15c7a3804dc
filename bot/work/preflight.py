"""What must hold before the server starts. Each check raises `BadSettings`, with the fix."""

import asyncio
import logging
import tempfile

from bot.clock import Clock
from bot.effects import Effects
from bot.git.errors import GitError
from bot.git.runner import Git
from bot.github.errors import GitHubError, MalformedResponse, NotFound, Unauthorized
from bot.work.services import github_client
from bot.work.settings import BadSettings, Settings

_log = logging.getLogger(__name__)

_GITHUB_SECONDS = 3


async def check_git() -> None:
    try:
        await Git().check_version()
    except GitError as error:
        raise BadSettings(str(error)) from None


def check_data_folder(settings: Settings) -> None:
    try:
        # It holds copies of private repositories.
        settings.data.mkdir(mode=0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=settings.data).close()
    except OSError as error:
        raise BadSettings(
            f"MERGE_TRAIN_DATA ({settings.data}) cannot be written: {error.strerror}. "
            "Give a folder that this user may write to."
        ) from None


async def check_app(settings: Settings, clock: Clock) -> None:
    """Only a refusal stops the start. During an outage, deliveries must still be stored."""
    github = github_client(settings, clock, Effects())
    try:
        async with asyncio.timeout(_GITHUB_SECONDS):
            await github.identity()
    except Unauthorized as error:
        raise BadSettings(
            f"GitHub refuses GITHUB_APP_ID with this private key ({error.reason}). Check that both "
            "belong to one App, that the key was not deleted, and that the clock is right."
        ) from None
    except (NotFound, MalformedResponse):
        raise BadSettings(
            f"{settings.api_url} knows no such App. Check GITHUB_APP_ID, and that GITHUB_API_URL "
            "is the API's root, which on GitHub Enterprise Server ends in /api/v3."
        ) from None
    except (GitHubError, TimeoutError) as error:
        _log.warning("GitHub does not answer; starting all the same: %s", str(error) or "timeout")
    finally:
        await github.close()
