"""The keys of the config file.

Each field of a class in `settings.py` is a key, which is parsed as its type says. So a new key
under `train:`, `fragments:` or a channel is one new field there. Top-level keys are listed here.
"""

from collections.abc import Mapping
from dataclasses import MISSING, fields, is_dataclass
from enum import Enum
from typing import Annotated, Any, get_args, get_origin, get_type_hints

from pydantic import TypeAdapter

from rules.config import settings, values
from rules.config.policy_entries import POLICIES
from rules.config.rule_entries import RULES
from rules.config.validation import converted, list_of, map_of, section
from rules.language.references import NAME

MAX_REPOS = 100
MAX_CHANNELS = 100

# It becomes one part of a candidate's branch name, and one word of a command.
_NEW_CHANNEL = values.text("channel", r"(?!.*\.\.|.*\.lock$)\w(?:[\w.-]{0,98}\w)?")
_TYPES: dict[Any, Any] = {
    str: values.TEXT,
    bool: values.FLAG,
    settings.Seconds: values.DURATION,
    settings.BranchPattern: values.BRANCH_PATTERN,
    settings.ChannelName: values.CHANNEL,
    settings.RepoPath: values.PATH,
    settings.Glob: values.GLOB,
    settings.Template: values.TEMPLATE,
    settings.FolderGlob: values.FOLDER_GLOB,
    settings.FragmentFormat: values.choice((*settings.FragmentFormat, "none")),
}


def _type_of(hint: Any) -> Any:
    """The pydantic type that parses a field with this annotation."""
    origin, arguments = get_origin(hint), get_args(hint)
    if hint in _TYPES:
        return _TYPES[hint]
    if type(None) in arguments:
        return _type_of(arguments[0])
    if origin is Annotated:
        return values.integer(arguments[1].least, arguments[1].most)
    if origin is tuple:
        return list_of(_type_of(arguments[0]))
    if origin is Mapping and arguments[0] == settings.RepoKey:
        return map_of(values.REPO_KEY, _type_of(arguments[1]), shared=settings.EVERY_REPO)
    if origin is Mapping:
        return map_of(*map(_type_of, arguments))
    if issubclass(hint, Enum):
        return values.choice(hint)
    if isinstance(hint, type) and is_dataclass(hint):
        return _instance_of(hint)
    raise TypeError(f"No setting can have the type {hint}. Add it to _TYPES.")


def _section_of(cls: type, *required: str) -> Any:
    hints = get_type_hints(cls, include_extras=True)
    required += tuple(f.name for f in fields(cls) if f.default is f.default_factory is MISSING)
    return section({name: _type_of(hint) for name, hint in hints.items()}, required)


def _instance_of(cls: type, *required: str) -> Any:
    return converted(_section_of(cls, *required), lambda given: cls(**given))


# These stay dicts of the keys that are set, so that an override can be laid over them.
_REPO_SECTIONS = {
    "fragments": _section_of(settings.FragmentSettings),
    "train": _section_of(settings.TrainSettings),
}
_KEYS = {
    "version": values.choice((1,)),
    "project": values.REPOSITORY,
    "mode": values.choice(settings.EnforcementMode),
    "repos": map_of(values.text("name", NAME), values.REPOSITORY),
    "channels": map_of(_NEW_CHANNEL, _instance_of(settings.ChannelSettings, "branches")),
    **_REPO_SECTIONS,
    "overrides": map_of(values.REPO_KEY, section(_REPO_SECTIONS)),
    "rules": RULES,
    "policies": POLICIES,
    "apps": list_of(values.text("app", r"[A-Za-z0-9][\w.-]{0,99}\[bot\]")),
}
CONFIG_FILE: TypeAdapter[Any] = TypeAdapter(section(_KEYS, non_empty=("project",)))
