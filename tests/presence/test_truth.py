"""The yardstick that `benchmarks.presence_public` holds presence against."""

import ast
import sys
from pathlib import Path

from benchmarks import truth
from benchmarks.histories import Generator
from benchmarks.truth.history import History
from benchmarks.truth.verdicts import Fate, Judge


def test_it_imports_only_the_standard_library():
    imported = set()
    for path in Path(truth.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                imported.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                imported.add("." * node.level + (node.module or ""))
    others = {name for name in imported if not name.startswith("benchmarks.truth.")}
    assert others
    assert {name.partition(".")[0] for name in others} <= sys.stdlib_module_names


def test_it_finds_the_fates_that_a_history_was_built_with(tmp_path):
    generator = Generator(0, pulls=25, commits=100, files=12)
    generator.build(tmp_path / "repo")
    history = History(tmp_path / "repo", "main", tmp_path)
    judge = Judge(history)
    found = {
        n: judge.verdict(n, history.text("rev-parse", f"pull/{n}/head")).fate
        for n in generator.fates
    }
    assert set(found.values()) == {Fate.STANDS, Fate.TAKEN_BACK, Fate.NEVER_LANDED}
    assert {n: fate is Fate.STANDS for n, fate in found.items()} == {
        n: fate.present for n, fate in generator.fates.items()
    }
