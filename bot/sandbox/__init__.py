"""A local stand-in for GitHub. It shares no code with the bot, so it cannot share its mistakes."""

from bot.sandbox.client import Refused
from bot.sandbox.driver import Issue, Person, PullRequest, Repository, Special
from bot.sandbox.running import Sandbox, run_sandbox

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
