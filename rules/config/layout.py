"""Every key of the config file, declared once."""

import re

from rules import globs
from rules.config.rule_entries import RULES
from rules.config.settings import (
    EVERY_REPO,
    EnforcementMode,
    FragmentFormat,
    LandingMode,
    MergeMethod,
    TwinPolicy,
)
from rules.config.shapes import (
    ChannelName,
    Choice,
    Converted,
    Count,
    Duration,
    Flag,
    ListOf,
    MapOf,
    Record,
    RepoKey,
    Text,
)
from rules.language.references import FULL_NAME, NAME
from rules.problems import ParseError, Problem, ProblemCode

MAX_REPOS = 100
MAX_CHANNELS = 100

_CLONE_URL = r"https?://[^\s/]+/"
_REF_PART = r"(?!\.)(?:(?!\.\.|@\{|\.lock(?:/|$))[^\x00-\x20\x7f~^:?*\[\\/])+"


def _full_name(text: str) -> str:
    return re.sub(f"^{_CLONE_URL}", "", text).rstrip("/").removesuffix(".git")


def _relative(path: str) -> str:
    parts = [part for part in path.split("/") if part not in ("", ".")]
    if ".." in parts or "\\" in path:
        raise ParseError(Problem(ProblemCode.WRONG_SHAPE, found=path, expected=("path",)))
    return "/".join(parts)


def _glob(pattern: str) -> str:
    """`docs/` means all that the folder holds."""
    if len(pattern) > globs.MAX_GLOB_LENGTH:
        raise ParseError(Problem(ProblemCode.TOO_LONG, limit=globs.MAX_GLOB_LENGTH))
    return _relative(pattern + "**" if pattern.endswith("/") else pattern)


def _in_folder(pattern: str) -> str:
    pattern = _glob(pattern)
    if not re.match(r"[^*?\[/]+/", pattern):
        raise ParseError(Problem(ProblemCode.WRONG_SHAPE, found=pattern, expected=("pattern",)))
    return pattern


_REPOSITORY = Converted(Text("repository", f"(?:{_CLONE_URL})?{FULL_NAME}/?"), _full_name)
_BRANCH = Converted(
    Text("branch", rf"(?!-)(?=.{{1,255}}$){_REF_PART}(?:/{_REF_PART})*"),
    lambda name: name.removeprefix("refs/heads/"),
)
# It becomes one part of a candidate's branch name, and one word of a command.
_NEW_CHANNEL = Text("channel", r"(?!.*\.\.|.*\.lock$)\w(?:[\w.-]{0,98}\w)?")
_NAMES = ListOf(Text())
_PATH = Converted(Text("path"), _relative)
_GLOBS = ListOf(Converted(Text("path"), _glob))

_CHANNEL = Record(
    {
        "branches": MapOf(RepoKey(), _BRANCH, shared=EVERY_REPO),
        "promotes_to": ChannelName(),
        "twins": Choice(tuple(TwinPolicy)),
        "auto_port": Flag(),
        "expected_differences": MapOf(RepoKey(), _GLOBS, shared=EVERY_REPO),
    },
    required=("branches",),
)
_FRAGMENTS = Record(
    {
        "format": Choice((*FragmentFormat, "none")),
        "required_in": ListOf(ChannelName()),
        "exempt_paths": _GLOBS,
        "exempt_labels": _NAMES,
        "pattern": Converted(Text("pattern"), _in_folder),
        "schema": _PATH,
        "changelog": _PATH,
        "directory": _PATH,
    }
)
_TRAIN = Record(
    {
        "required_checks": _NAMES,
        "pr_checks": _NAMES,
        "may_skip": _NAMES,
        "may_bypass": _NAMES,
        "approvals": Count(0, 10),
        "method": Choice(tuple(MergeMethod)),
        "slots": Count(1, 64),
        "sign_offs": _NAMES,
        "landing": Choice(tuple(LandingMode)),
        "start_timeout": Duration(),
        "timeout": Duration(),
    }
)

FILE = Record(
    {
        "version": Choice((1,)),
        "project": _REPOSITORY,
        "mode": Choice(tuple(EnforcementMode)),
        "repos": MapOf(Text("name", NAME), _REPOSITORY),
        "channels": MapOf(_NEW_CHANNEL, _CHANNEL),
        "fragments": _FRAGMENTS,
        "train": _TRAIN,
        "overrides": MapOf(RepoKey(), Record({"fragments": _FRAGMENTS, "train": _TRAIN})),
        "rules": RULES,
    },
    filled=("project",),
)
