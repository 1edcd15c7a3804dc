"""The `lil` format: one strictly typed JSON object for each change, kept for ever."""

import json
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

from rules.fragments.documents import DataFile, read_json, to_json
from rules.fragments.formats import DraftSource, Format, Fragment, FragmentDraft, unused_name
from rules.fragments.problems import FragmentCode, ValueType, file_problem
from rules.fragments.trees import is_within
from rules.problems import ParseError, Problem, closest_match

FOLDER = ".lil/changes"
SCHEMA = "local-inference-release-change/v1"
CATEGORIES = ("breaking", "compatibility", "feature", "fix", "internal", "performance")

_NO_ACTION = "No user action required."
_TEXTS = ("schema", "id", "category", "summary", "compatibility")
_LISTS = ("models", "details", "pull_requests", "authors", "requires", "evidence")
_REQUIRED = (*_TEXTS, "models")
_FIELDS = (*_TEXTS, *_LISTS)
_CHOICES = {"schema": (SCHEMA,), "category": CATEGORIES}
_ID_END = re.compile(r".-[a-z0-9]++\Z")
_ID_GROUPS = re.compile(r"(?:-[a-z0-9]++)++")


@dataclass(frozen=True, slots=True)
class LilFormat(Format):
    """The fragments of one component, in `.lil/changes`."""

    component: str

    folders = (FOLDER,)
    globs = (f"{FOLDER}/**",)
    is_consumed = False

    def covers(self, path: str) -> bool:
        return is_within(FOLDER, path)

    def misplaced(self, path: str) -> Problem | None:
        name = path.removeprefix(f"{FOLDER}/")
        if "/" in name or not name.endswith(".json"):
            return file_problem(FragmentCode.STRAY, path, expected=(f"{FOLDER}/<id>.json",))
        return None

    def named_id(self, path: str) -> str:
        return path.removeprefix(f"{FOLDER}/").removesuffix(".json")

    def read(self, path: str, content: bytes) -> Fragment:
        document = read_json(path, content)
        fields = document.value
        if not isinstance(fields, dict):
            raise ParseError(_wrong_type(document, ValueType.OBJECT, fields))
        faults = [*document.warnings, *_presence_faults(document), *self._id_faults(document)]
        for name in fields:
            if name in _TEXTS:
                faults += _text_faults(document, name)
            elif name in _LISTS:
                faults += self._list_faults(document, name)
        summary, kind, advice = map(fields.get, ("summary", "category", "compatibility"))
        details = [item for item, _ in _valid_items(document, "details")]
        details += [str(advice)] if _is_text(advice) and advice != _NO_ACTION else []
        return Fragment(
            path,
            self.named_id(path),
            summary=summary if isinstance(summary, str) else "",
            evidence=tuple(item for item, _ in _valid_items(document, "evidence")),
            requires=_valid_items(document, "requires"),
            pull_requests=_valid_items(document, "pull_requests"),
            faults=tuple(faults),
            kind=kind if isinstance(kind, str) else "",
            details=tuple(details),
        )

    def _id_faults(self, document: DataFile) -> Iterator[Problem]:
        path, written, line = document.path, document.value.get("id"), document.line("id")
        if not _is_text(written):
            return
        stem = self.named_id(path)
        if not is_id_of(self.component, written):
            meant = stem if is_id_of(self.component, stem) else self._suggest_id(written)
            yield file_problem(
                FragmentCode.BAD_ID, path, line, "id", written, (self.component,), meant
            )
        elif written != stem:
            yield file_problem(FragmentCode.ID_NOT_NAME, path, line, "id", written, (stem,))

    def _suggest_id(self, written: str) -> str:
        """The id with this component in place of its first word, unless that is a number."""
        words = re.findall("[a-z0-9]+", written.lower().removeprefix(self.component.lower()))
        if len(words) > 1 and words[1].isdigit() and not words[0].isdigit():
            del words[0]
        return "-".join([self.component, *words]) if words else ""

    def _list_faults(self, document: DataFile, name: str) -> Iterator[Problem]:
        path, items = document.path, document.value[name]
        if not isinstance(items, list):
            meant = self._suggest_item(name, items)
            yield _wrong_type(document, ValueType.LIST, items, name, meant=meant and [meant])
            return
        if name == "models" and not items:
            yield file_problem(
                FragmentCode.EMPTY_LIST, path, document.line(name), name, suggestion='["all"]'
            )
        seen = set()
        for index, item in enumerate(items):
            line = document.line(name, index)
            if _is_valid_item(name, item):
                if item in seen:
                    yield file_problem(FragmentCode.REPEATED_ITEM, path, line, name, to_json(item))
                seen.add(item)
            elif isinstance(item, str) and name != "pull_requests":
                yield file_problem(FragmentCode.BLANK, path, line, name)
            else:
                shape = ValueType.PULL_NUMBER if name == "pull_requests" else ValueType.TEXT
                meant = self._suggest_item(name, item)
                yield _wrong_type(document, shape, item, name, index, meant=meant)

    def _suggest_item(self, name: str, item: Any) -> str | int | None:
        if _is_valid_item(name, item):
            return item if isinstance(item, int) else str(item)
        number = re.fullmatch(r"#?([1-9][0-9]{0,9})(?:\.0)?", str(item))
        if number and name == "pull_requests":
            return int(number[1])
        return f"{self.component}-{number[1]}" if number and name == "requires" else None

    def draft(
        self, source: DraftSource, paths: Collection[str], taken: Collection[str]
    ) -> FragmentDraft:
        name = unused_name(f"{self.component}-{source.number or source.slug}", taken)
        fields = {
            "schema": SCHEMA,
            "id": name,
            "category": source.kind_among(CATEGORIES) or "fix",
            "summary": source.summary,
            "models": ["all"],
            "compatibility": _NO_ACTION,
            "pull_requests": [source.number] if source.number else [],
            "authors": [source.author] if source.author else [],
        }
        lines = (f"  {json.dumps(key)}: {to_json(value)}" for key, value in fields.items())
        return FragmentDraft(f"{FOLDER}/{name}.json", "{\n" + ",\n".join(lines) + "\n}\n")


def is_fragment_id(written: str) -> bool:
    """Whether it has the form of an id, of any component."""
    return bool(_ID_END.search(written))


def is_id_of(component: str, written: str) -> bool:
    return written.startswith(component) and bool(_ID_GROUPS.fullmatch(written, len(component)))


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and bool(value.strip())


def _is_valid_item(name: str, item: Any) -> bool:
    return type(item) is int and item > 0 if name == "pull_requests" else _is_text(item)


def _valid_items(document: DataFile, name: str) -> tuple[tuple[Any, int], ...]:
    items = document.value.get(name)
    return tuple(
        (item, document.line(name, index))
        for index, item in enumerate(items if isinstance(items, list) else ())
        if _is_valid_item(name, item)
    )


def _wrong_type(
    document: DataFile, shape: ValueType, value: Any, *pointer: str | int, meant: Any = None
) -> Problem:
    line, name = document.line(*pointer), str(pointer[0]) if pointer else ""
    suggestion = "" if meant is None else to_json(meant)
    return file_problem(
        FragmentCode.WRONG_TYPE, document.path, line, name, to_json(value), (shape,), suggestion
    )


def _presence_faults(document: DataFile) -> Iterator[Problem]:
    path, fields = document.path, document.value
    absent = [name for name in _FIELDS if name not in fields]
    for name in fields:
        if name not in _FIELDS:
            line, meant = document.line(name), closest_match(name, absent)
            yield file_problem(
                FragmentCode.UNKNOWN_FIELD, path, line, name, expected=_FIELDS, suggestion=meant
            )
    for name in _REQUIRED:
        if name not in fields:
            choices = _CHOICES.get(name, ())
            yield file_problem(FragmentCode.MISSING_FIELD, path, 1, name, "", choices)
    if not fields.get("pull_requests") and not fields.get("authors"):
        yield file_problem(FragmentCode.NO_CREDIT, path, document.line("pull_requests"))


def _text_faults(document: DataFile, name: str) -> Iterator[Problem]:
    path, value, line = document.path, document.value[name], document.line(name)
    if not isinstance(value, str):
        yield _wrong_type(document, ValueType.TEXT, value, name)
    elif name in _CHOICES and value not in (choices := _CHOICES[name]):
        meant = DraftSource(value[:100], "").kind_among(choices) or closest_match(value, choices)
        yield file_problem(FragmentCode.WRONG_VALUE, path, line, name, value, choices, meant)
    elif not value.strip():
        yield file_problem(FragmentCode.BLANK, path, line, name)
