"""A story, written in full before it is played. Nothing that the bot does changes it."""

from dataclasses import dataclass

MOST_CHANGES = 9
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
    """A method of `People` or of `Mishaps`."""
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
    protection: str = ""
    """`classic` or `ruleset`: either asks for the checks, the bot's too, and a fresh approval."""
    replicas: int = 1
    """One runs on SQLite, and more on PostgreSQL."""
    opening: tuple[Step, ...] = ()
    """What happens before the bot first starts."""
    steps: tuple[Step, ...] = ()

    @property
    def settings(self):
        named = (f"{name}={value}" for name, value in vars(self).items() if name not in _STORY)
        return ", ".join(named)
