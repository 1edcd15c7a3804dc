"""A local stand-in for GitHub. It shares no code with the bot, so it cannot share its mistakes."""

from bot.sandbox.client import Refused
from bot.sandbox.driver import Person, Repository, Special
from bot.sandbox.running import Sandbox, run_sandbox
from bot.sandbox.threads import Issue, PullRequest

__all__ = [
    "Issue",
    "Person",
    "PullRequest",
    "Refused",
    "Repository",
    "Sandbox",
    "Special",
    "run_sandbox",
]
