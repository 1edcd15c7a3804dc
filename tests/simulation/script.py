"""A story, written in full before it is played. Nothing that the bot does changes it."""

from dataclasses import dataclass

MOST_CHANGES = 9
LAST_PLANNED_NUMBER = 99
FIRST_PORT = LAST_PLANNED_NUMBER + 1
"""The number of the first pull request that the bot opens in a repository."""
PLAN = "vllm#40"
REST, AT_ONCE = "at rest", "at once"
_STORY = ("seed", "opening", "steps")


@dataclass(frozen=True)
class Cue:
    """Around the bot's `count`th such effect from now on. Its lane waits meanwhile."""

    side: str
    pattern: str
    count: int = 1

    def __str__(self):
        return f"{self.side} {self.pattern} ({self.count})"


@dataclass(frozen=True)
class Step:
    verb: str
    """A method of `People`, `Telling`, `Marking`, `Releasing`, `Admins`, `Builds` or `Mishaps`."""
    args: tuple = ()
    when: Cue | str = REST


@dataclass(frozen=True)
class Script:
    seed: int
    method: str = "merge"
    slots: int = 4
    checks: tuple[str, ...] = ("ci",)
    slow_ci: bool = False
    """A build finishes only when a step says so."""
    fates: tuple[float, float, float] = (0, 0, 0)
    """How likely a webhook is to be lost, repeated, or held back."""
    lean: bool = True
    """For speed: only the lanes behind checks and landings, and no echoes of the bot's posts."""
    by_api: bool = False
    """The config says `landing: api`. Otherwise it is `auto`."""
    barred: tuple[str, ...] = ()
    """The repositories in which protection gives the App no bypass, though landing is `auto`."""
    protection: str = ""
    """`classic` or `ruleset`: either asks for the checks, the bot's too, and a fresh approval."""
    strict: bool = False
    """Protection wants branches to be up to date."""
    pinned: bool = False
    """CI posts commit statuses, and a ruleset takes `ci` only from its App."""
    approvals: int = 0
    """Those that the config asks for."""
    diff: str = ""
    """How CI picks the files that it tests. Unset, it tests all."""
    ci_on_heads: bool = False
    """Every check passes on each pull request, which is a reason to doubt a failure."""
    retries: int | None = None
    batch_wait: int = 0
    scopes: tuple[tuple[str, tuple[str, ...]], ...] = ()
    """Each name, with its folders."""
    policies: tuple[str, ...] = ()
    apps: bool = False
    """The config names the App that sets labels."""
    sign_offs: bool = False
    fragments: bool = False
    author: str = "maintainer"
    """Of each pull request that is not from a fork."""
    repos: tuple[str, ...] = ("vllm", "b12x", "docker")
    """Those of the project. For speed, the App does not see the others."""
    replicas: int = 1
    """One runs on SQLite, and more on PostgreSQL."""
    opening: tuple[Step, ...] = ()
    """What happens before the bot first starts."""
    steps: tuple[Step, ...] = ()

    def has(self, *verbs):
        return any(step.verb in verbs for step in (*self.opening, *self.steps))

    def may_push(self, repo):
        """At first."""
        return not self.by_api and repo not in self.barred

    @property
    def settings(self):
        chosen = (it for it in vars(self).items() if it[1] or it == ("retries", 0))
        named = (f"{name}={value}" for name, value in chosen if name not in _STORY)
        return ", ".join(named)
