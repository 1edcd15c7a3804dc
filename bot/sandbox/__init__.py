"""A local stand-in for GitHub. It shares no code with the bot, so it cannot share its mistakes.

It keeps GitHub's awkward habits on purpose: `mergeable` is null at first, `base.sha` lags, check
names repeat across suites, and times are whole seconds. Besides what docs/sandbox.md lists, it
differs from GitHub in these ways, which no test can therefore show:

- Forks, invitations and transfers take effect at once, and git never lags.
- A push creates no empty check suite, and an unfinished check run never goes stale.
- A green check run with a tool's name stands for that tool's code scanning.
- Lists of files hold no patch, and show a rename as a removal and an addition.
- Issues are paged by number and not by a cursor, and a commit is never named by a short id.
- The merge queue tests one pull request at a time, takes no stack, and never times out.
- There is no pending review, no limit on concurrent requests, and no webhook for protection,
  workflow runs or commit comments.
"""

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
