"""Each limit on what people write, tried at the limit and one past it. Needs Linux.

The figures are copied from docs/limits.md, not taken from the code's constants: a limit that
changes in the code fails here. A change to that page alone goes unnoticed.
Each input is read in a process of its own, under a cap on memory and CPU time.
Run `python -m benchmarks.limits`. It exits with 1 if a target is missed.
"""

import json
import sys
from collections.abc import Callable
from functools import partial

from benchmarks import readers
from benchmarks.capped import MOST_BYTES, MOST_SECONDS, capped

KIB, MIB = 2**10, 2**20
_SHA = "a" * 40


def _each(form: str, count: int, joiner: str = "") -> str:
    return joiner.join(form.replace("№", str(number)) for number in range(1, count + 1))


def _ranges(count: int, repo: str = "") -> list[str]:
    return [f"{repo}#{n}-{min(n + 99, count)}" for n in range(1, count + 1, 100)]


def _padded(head: str, unit: str, size: int, tail: str = "") -> str:
    return (head + unit * (size // len(unit) + 1))[: size - len(tail)] + tail


def _rules(count: int) -> str:
    return "rules:" + "".join(f"\n- {{pr: a#1, needs: {each}}}" for each in _ranges(count, "b"))


def _full_of_rules(size: int) -> str:
    return _padded(
        "rules:" + _each("\n- {pr: app#№, needs: lib#№, why: calls it}", 10_000), "\n", size
    )


def _merged(depth: int) -> str:
    """Merge keys are the only way to nest a valid config so deep."""
    return "{<<: " * (depth - 1) + "{mode: report}" + "}" * (depth - 1)


def _aliased(size: int) -> str:
    fixed = 10 * 7 + len("trainpr_checks") + 10 * 2
    share, rest = divmod(size - fixed, 3)
    return f"train: {{pr_checks: [&a {'a' * (share - 1)}, *a, *a, {'b' * (rest + 3)}]}}"


def _table(cells: int) -> str:
    wide = "|a" * 100 + "\n" + "|-" * 100 + "\n" + "a\n" * (cells // 100 - 1)
    return f"After:\n\n{wide}\n" + "|a|\n|-|\n\n" * (cells % 100)


def _lock(pins: int = 0, commits: int = 0) -> str:
    pulls = [{"number": n + 1, "head": _SHA, "commits": [_SHA] * commits} for n in range(pins)]
    return json.dumps({"base": {"commit": _SHA}, "result": {"tree": _SHA}, "pull_requests": pulls})


def _in_steps(steps: int) -> str:
    """The fragment has two values. Each row is 100 steps."""
    rows, rest = divmod(steps, 100)
    row: dict[str, object] = {"allOf": [{}] * 98}
    parts = [{"$ref": "#/$defs/row"}] * rows + [{}] * rest
    return json.dumps({"allOf": parts, "$defs": {"row": row}})


LIMITS: dict[str, tuple[int, readers.Reader, Callable[[int], str]]] = {
    "a config's bytes": (512 * KIB, readers.config, partial(_padded, "mode: report", "\n# a")),
    "a config's bytes, all of them rules": (512 * KIB, readers.config, _full_of_rules),
    "a config's aliases": (MIB, readers.config, _aliased),
    "a config's nesting": (20, readers.config, _merged),
    "repositories": (100, readers.config, lambda n: "repos:" + _each("\n a№: acme/a№", n)),
    "channels": (100, readers.config, lambda n: "channels:" + _each("\n a№: {branches: a}", n)),
    "a config's rules": (10_000, readers.config, _rules),
    "a config's list": (500, readers.config, lambda n: f"rules: {{pr: {_ranges(n)}, hold: a}}"),
    "a config's pattern": (
        256,
        readers.config,
        lambda n: f"channels: {{a: {{branches: a, expected_differences: {'a' * n}}}}}",
    ),
    "a description's length": (262_144, readers.description, partial(_padded, "After:", " word")),
    "a description's lists": (19, readers.description, lambda n: "- " * n + "After:"),
    "a description's cells": (50_000, readers.description, _table),
    "a description's rules": (500, readers.description, partial(_each, "After: #№\n")),
    "a range": (100, readers.description, lambda n: f"After: #1-{n}"),
    "a comment's length": (262_144, readers.comment, partial(_padded, "/merge-train\n", "word ")),
    "a comment's commands": (20, readers.comment, partial(_each, "/merge-train needs #№\n")),
    "a comment's rules": (
        500,
        readers.comment,
        lambda n: "".join(f"/merge-train needs {each}\n" for each in _ranges(n)),
    ),
    "a plan's rules": (10_000, readers.plan, lambda n: f"prs: [1]\n{_rules(n)}"),
    "a plan's steps": (5_000, readers.plan, lambda n: "prs:" + _each("\n- #№", n)),
    "a plan's exclusions": (
        5_000,
        readers.plan,
        lambda n: "prs: [a#1]\nexclude:" + _each("\n- #№ (a)", n),
    ),
    "a plan's checklist": (
        100,
        readers.plan,
        lambda n: "prs: [1]\nchecklist:" + _each("\n- a№", n),
    ),
    "a draft's references": (5_000, readers.draft, partial(_each, "- #№\n")),
    "a draft's rules": (500, readers.draft, partial(_each, "#9999 needs #№.\n\n")),
    "a fragment's bytes": (MIB, readers.custom_json, lambda n: _padded('"', "a", n, '"')),
    "a YAML fragment": (64 * KIB, readers.custom_fragment, partial(_padded, "", "word ")),
    "JSON's nesting": (64, readers.custom_json, lambda n: "[" * n + "]" * n),
    "YAML's nesting": (64, readers.custom_fragment, lambda n: "[" * n + "]" * n),
    "a TOML key": (64, readers.towncrier_settings, lambda n: _each("a", n, ".") + " = 1"),
    "JSON's values": (10_000, readers.custom_json, lambda n: json.dumps([1] * (n - 1))),
    "YAML's values": (10_000, readers.custom_fragment, lambda n: "- 1\n" * (n - 1)),
    "a schema's values": (
        2_000,
        readers.custom_schema,
        lambda n: json.dumps({"examples": [1] * (n - 2)}),
    ),
    "a schema's steps": (5_040, readers.custom_schema, _in_steps),
    "a schema's expressions": (
        100,
        readers.custom_schema,
        lambda n: json.dumps({"allOf": [{"pattern": f"{each}"} for each in range(n)]}),
    ),
    "an expression": (256, readers.custom_schema, lambda n: json.dumps({"pattern": "a" * n})),
    "towncrier's lists": (
        100,
        readers.towncrier_settings,
        lambda n: "ignore = [" + _each("'a№',", n) + "]",
    ),
    "a workspace's patterns": (
        1_000,
        readers.workspaces,
        lambda n: "[" + _each('"a№"', n, ",") + "]",
    ),
    "a lock's bytes": (4 * MIB, readers.lock, partial(_padded, _lock(), " ")),
    "a lock's pull requests": (1_000, readers.lock, _lock),
    "a lock's commits": (1_000, readers.lock, partial(_lock, 1)),
}


def main() -> None:
    print(f"Under a cap of {MOST_BYTES // MIB:,} MiB and {MOST_SECONDS} s:")
    missed = False
    for name, (limit, read, make) in LIMITS.items():
        at, past = (capped(partial(read, make(size))) for size in (limit, limit + 1))
        named = any(
            str(each) in past.said.replace(",", "") for each in (limit, f"{limit // MIB} MiB")
        )
        fault = (
            at.failure or past.failure or at.said or ("" if named else past.said or "not refused")
        )
        print(
            f"{name}: {limit:,} read in {at.seconds:.2f} s and {at.megabytes:.0f} MB, one more "
            f"refused in {past.seconds:.2f} s{fault and f'. MISSED: {fault[:200]}'}",
            flush=True,
        )
        missed |= bool(fault)
    sys.exit(missed)


if __name__ == "__main__":
    main()
