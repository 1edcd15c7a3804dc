"""The comments on what a policy queues, or cannot queue."""

from collections.abc import Sequence

from bot.report.findings.policies import name_policy
from bot.report.markdown import listed
from bot.report.names import Names
from bot.report.train.replies import ASK_AGAIN
from rules.config.settings import Policy

_UNDO = "`/merge-train cancel` takes it out."


def _by(policies: Sequence[Policy], names: Names) -> str:
    return listed(list(dict.fromkeys(name_policy(it, names) for it in policies)))


def queued(reply: str, policies: Sequence[Policy], names: Names) -> str:
    """`reply` is the one that a command would get."""
    return f"{reply}\n\nIt was queued automatically, by {_by(policies, names)}. {_UNDO}"


def declined(reply: str, policies: Sequence[Policy], names: Names) -> str:
    opening = f"**This cannot be queued by {_by(policies, names)} yet.** The bot keeps trying."
    return f"{opening}\n\n{reply.removesuffix(ASK_AGAIN).strip()}"
