"""From a config file's bytes to a `Config`, or to every problem in it."""

from dataclasses import dataclass

from rules.config.settings import Config, Pointer
from rules.language.problems import Problem


@dataclass(frozen=True, slots=True)
class ConfigReading:
    value: Config | Pointer | None
    """None exactly when there are problems."""
    problems: tuple[Problem, ...] = ()


def read_config(content: bytes | str) -> ConfigReading:
    if content:
        raise NotImplementedError
    return ConfigReading(Config())
