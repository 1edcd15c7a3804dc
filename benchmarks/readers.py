"""Each parser as the bot calls it. A reader returns its refusal in words, or nothing."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from bot.report import fragment_problems, locks
from bot.report.problems import render_problems
from rules.config.parser import parse_config
from rules.content import TooLarge, TreeEntry
from rules.fragments import changesets, custom, towncrier, trees
from rules.fragments.folders import FragmentFolder
from rules.fragments.formats import DraftSource, Format
from rules.fragments.lil import SCHEMA, LilFormat
from rules.globs import matches_any
from rules.language.comments import parse_comment
from rules.language.descriptions import parse_description
from rules.locks.labels import parse_labels
from rules.locks.parser import parse_lock
from rules.membership import RepoConfigFile, membership_of
from rules.plans.drafts import draft_plan
from rules.plans.parser import parse_plan
from rules.problems import ParseError, Problem
from rules.project import Repo

Reader = Callable[[str], str]

_PROJECT = membership_of(1, [RepoConfigFile(Repo(1, "acme/app", "main"), None)])
_SCOPE = _PROJECT.scope(1)


def description(text: str) -> str:
    return render_problems(parse_description(text, _SCOPE).problems)


def comment(text: str) -> str:
    return render_problems(parse_comment(text, _SCOPE).problems)


def config(text: str) -> str:
    return render_problems(parse_config(text.encode()).problems)


def plan(block: str) -> str:
    return render_problems(parse_plan(f"```merge-train\n{block}\n```", _SCOPE).problems)


def draft(text: str) -> str:
    return render_problems(draft_plan(text, _PROJECT, 1).problems)


def lock(text: str) -> str:
    read = parse_lock(text.encode())
    return locks.render_lock_problems("lock", read) if isinstance(read, list) else ""


def labels(text: str) -> str:
    read = parse_labels(text.encode())
    return locks.render_lock_problems("labels", read) if isinstance(read, list) else ""


@dataclass(frozen=True, slots=True)
class _Files:
    texts: Mapping[str, str]

    def files(self, path: str) -> Sequence[TreeEntry]:
        return [
            TreeEntry(each, "100644", each) for each in self.texts if trees.is_within(path, each)
        ]

    def matching(self, globs: tuple[str, ...]) -> Sequence[TreeEntry]:
        return [entry for entry in self.files("") if matches_any(globs, entry.path)]

    def content(self, entry: TreeEntry) -> bytes | TooLarge:
        content = self.texts[entry.path].encode()
        return TooLarge(len(content)) if len(content) > trees.MAX_BYTES else content


def _fragments(load: Callable[[_Files], Format], texts: Mapping[str, str]) -> str:
    tree = _Files(texts)
    try:
        folder = FragmentFolder(load(tree), tree)
    except ParseError as refusal:
        return _worded([refusal.problem])
    assert folder.format.globs
    folder.format.draft(DraftSource("Fix it", "author", 1), ["packages/a/code"], ())
    return _worded(fault for path in folder.entries for fault in folder.fragment(path).faults)


def _worded(found: Iterable[Problem]) -> str:
    return next(
        (fragment_problems.explain_fragment_problem(fault) for fault in found if fault.blocks), ""
    )


def lil(fields: str) -> str:
    """`fields` are written after those that a fragment needs."""
    needed = {"schema": SCHEMA, "id": "app-1", "category": "fix", "summary": "Fix it"}
    opening = json.dumps(needed | {"models": ["all"], "compatibility": "-", "authors": ["a"]})
    return _fragments(
        lambda _: LilFormat("app"), {".lil/changes/app-1.json": opening[:-1] + fields + "}"}
    )


def towncrier_settings(text: str) -> str:
    files = {"towncrier.toml": f"[tool.towncrier]\n{text}", f"newsfragments/{'1' * 99}.doc": "Text"}
    return _fragments(lambda tree: towncrier.load(tree, ""), files)


def changeset(text: str = "---\n---", workspaces: str = '["packages/*"]') -> str:
    files = {
        ".changeset/config.json": "{}",
        ".changeset/a.md": text,
        "package.json": f'{{"workspaces": {workspaces}}}',
        "packages/a/package.json": '{"name": "a", "version": "1.0.0"}',
    }
    return _fragments(lambda tree: changesets.load(tree, tree, ""), files)


def workspaces(text: str) -> str:
    return changeset(workspaces=text)


def custom_fragment(text: str, schema: str = "{}", name: str = "a.yaml") -> str:
    files = {"schema.json": schema, f"changes/{name}": text}
    return _fragments(lambda tree: custom.load(tree, "changes/*", "schema.json", ""), files)


def custom_json(text: str) -> str:
    return custom_fragment(text, name="a.json")


def custom_schema(schema: str) -> str:
    return custom_fragment(json.dumps({"a" * 50 + "!": "a" * 50 + "!"}), schema, "a.json")
