"""Finds the project around the working directory, and its settings for fragments."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from bot.cli.inputs import read_bounded
from bot.cli.output import BadInput
from bot.cli.working_tree import WorkingTree
from rules.config.settings import CONFIG_PATHS, Config, FragmentFormat, FragmentSettings
from rules.problems import ParseError

_ROOT_MARKERS = {
    FragmentFormat.LIL: (".lil",),
    FragmentFormat.TOWNCRIER: ("towncrier.toml", "pyproject.toml"),
    FragmentFormat.CHANGESETS: (".changeset",),
}
"""What shows that a directory is a project's root, for each format's own tool."""


def find_settings(
    format_: FragmentFormat | None, component: str, pattern: str, schema: str
) -> tuple[Path, FragmentSettings]:
    """The root that paths start from, and the config's settings with the options laid over them."""
    root = find_upwards(CONFIG_PATHS)
    settings = _configured(root, component) if root else FragmentSettings()
    if format_ not in (None, settings.format):
        root, settings = None, FragmentSettings(format_)
    if settings.format is None:
        raise BadInput(
            f"no format is set. Pass --format, or set `fragments:` in {CONFIG_PATHS[0]}."
        )
    if root is None and settings.format is FragmentFormat.TOWNCRIER:
        root = _towncrier_root()
    root = root or find_upwards(_ROOT_MARKERS.get(settings.format, ())) or Path.cwd()
    if settings.format is FragmentFormat.LIL and not component:
        raise BadInput("lil ids start with the component's name. Pass it as --component.")
    if settings.format is not FragmentFormat.CUSTOM:
        if pattern or schema:
            raise BadInput("--pattern and --schema are only for --format custom. Leave them out.")
        return root, settings
    if not (pattern or settings.pattern) or not (schema or settings.schema):
        raise BadInput(
            f"the custom format needs --pattern and --schema, or `pattern` and `schema` under "
            f"`fragments:` in {CONFIG_PATHS[0]}."
        )
    schema = schema and Path(os.path.relpath(schema, root)).as_posix()
    return root, replace(
        settings, pattern=pattern or settings.pattern, schema=schema or settings.schema
    )


def find_upwards(names: tuple[str, ...]) -> Path | None:
    """The closest directory, up to the repository's root, that holds one of these."""
    return next((it for it in _upwards() if any((it / name).exists() for name in names)), None)


def _upwards() -> Iterator[Path]:
    for directory in (Path.cwd(), *Path.cwd().parents):
        yield directory
        if (directory / ".git").exists():
            break


def _towncrier_root() -> Path | None:
    """A package's own `pyproject.toml` may leave towncrier to the settings above it."""
    from rules.fragments.towncrier import has_settings

    with suppress(ParseError):  # Reported when the settings are read.
        return next((it for it in _upwards() if has_settings(WorkingTree(it), "")), None)
    return None


def _configured(root: Path, component: str) -> FragmentSettings:
    # Slow to import, and needed only where there is a config.
    from rules.config.document import MAX_CONFIG_BYTES
    from rules.config.parser import parse_config

    path = next(root / name for name in CONFIG_PATHS if (root / name).exists())
    reading = parse_config(read_bounded(path, MAX_CONFIG_BYTES))
    if reading.problems:
        raise BadInput(f"{path} is not valid. Run `merge-train lint` on it to see why.")
    if not isinstance(reading.value, Config):
        return FragmentSettings()  # The settings are in the project's home repository.
    return reading.value.settings_of(component).fragments
