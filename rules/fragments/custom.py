"""The `custom` format: JSON or YAML files that match a pattern and a JSON Schema."""

import json
import posixpath
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, Self

from rules import globs
from rules.fragments.documents import to_json
from rules.fragments.formats import DraftSource, Format, Fragment, FragmentDraft, unused_name
from rules.fragments.problems import FragmentCode, file_error
from rules.fragments.schemas import FragmentSchema, read_document, read_schema
from rules.fragments.trees import FileTree, join, read_path

_PROSE = ("summary", "title", "description")
_WILDCARDS = re.compile(r"[*?]+")


@dataclass(frozen=True, slots=True)
class CustomFormat(Format):
    """A pattern for fragments' paths, and the schema that they must fit."""

    pattern: str
    schema: FragmentSchema
    changelog: str

    @property
    def folders(self) -> tuple[str, ...]:
        return (globs.folder_of(self.pattern),)

    @property
    def globs(self) -> tuple[str, ...]:
        return (self.pattern,)

    @property
    def is_consumed(self) -> bool:
        return bool(self.changelog)

    def covers(self, path: str) -> bool:
        return path != self.schema.path and globs.matches(self.pattern, path)

    def named_id(self, path: str) -> None:
        return None

    def read(self, path: str, content: bytes) -> Fragment:
        document = read_document(path, content)
        fields = document.value if isinstance(document.value, dict) else {}
        written = fields.get("id")
        stem = posixpath.splitext(path[len(self.folders[0]) :].lstrip("/"))[0]
        return Fragment(
            path,
            str(written) if isinstance(written, str | int) else stem,
            _first_text(fields, _PROSE),
            faults=(*document.warnings, *self.schema.faults(document)),
            kind=_first_text(fields, ("category", "type", "kind")),
        )

    def is_release(self, before: Self, paths: Collection[str], deletes: bool) -> bool:
        return (
            self.is_consumed
            and deletes
            and any(globs.matches(self.changelog, path) for path in paths)
        )

    def draft(
        self, source: DraftSource, paths: Collection[str], taken: Collection[str]
    ) -> FragmentDraft:
        name = unused_name(str(source.number or source.slug), taken)
        folders, file = posixpath.split(self.pattern.replace("**/", ""))
        stem, suffix = posixpath.splitext(file)
        suffix = suffix if suffix in (".json", ".yml") else ".yaml"
        path = _WILDCARDS.sub(name, join(folders, stem + suffix))
        value = _example(self.schema, self.schema.value, "", source, name)
        if suffix == ".json" or not isinstance(value, dict) or not value:
            return FragmentDraft(path, json.dumps(value, indent=2, ensure_ascii=False) + "\n")
        pairs = ((key if key.isidentifier() else to_json(key), value[key]) for key in value)
        return FragmentDraft(path, "".join(f"{key}: {to_json(each)}\n" for key, each in pairs))


def _first_text(fields: dict[str, Any], names: Sequence[str]) -> str:
    return next((fields[name] for name in names if isinstance(fields.get(name), str)), "")


def _example(
    schema: FragmentSchema, part: Any, field: str, source: DraftSource, name: str, depth: int = 0
) -> Any:
    """A value for one part of the schema: its own suggestion, or else one from the change."""
    part = schema.resolved(part)
    if choices := part.get("enum"):
        return source.kind_among([c for c in choices if isinstance(c, str)]) or choices[0]
    for keyword in ("const", "default"):
        if keyword in part:
            return part[keyword]
    types = part.get("type") or ("object" if "properties" in part else "string")
    match types if isinstance(types, str) else types[0]:
        case "object":
            properties = part.get("properties", {})
            required = part.get("required", []) if depth < 3 else []
            return {
                key: _example(schema, properties.get(key), key, source, name, depth + 1)
                for key in required[:20]
            }
        case "array" if depth < 3:
            return [_example(schema, part.get("items"), field, source, name, depth + 1)]
        case "integer" | "number":
            return source.number or 1
        case "boolean":
            return False
    if field == "id":
        return name
    if field.startswith("author"):
        return source.author
    if field in _PROSE:
        return source.summary
    return next(iter(part.get("examples", ())), source.summary)


def load(tree: FileTree, pattern: str, schema_path: str, changelog: str) -> CustomFormat:
    """With no schema, any document is a fragment. That is enough for release notes."""
    path = join(schema_path)
    content = read_path(tree, path) if schema_path else b"{}"
    if content is None:
        raise file_error(FragmentCode.NO_SETTINGS, path, expected=(path,))
    return CustomFormat(pattern.removeprefix("./"), read_schema(path, content), changelog)
