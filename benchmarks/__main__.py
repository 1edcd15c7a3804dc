"""Runs every benchmark, each in a process of its own. Exits with 1 if any misses a target."""

import argparse
import subprocess
import sys

BENCHMARKS = (
    *("intake", "landing", "checks", "growth", "backlog", "memory", "site"),
    *("landed", "presence_generated", "audit", "next_audit", "train", "parsers", "limits"),
)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("--clone", help="a clone with refs/pull/*, to time `landed` on")
    parser.add_argument("--long-clone", help="the same, with over 10,000 commits, for 300 PRs")
    parser.add_argument(
        "--lines",
        action="append",
        nargs=3,
        default=[],
        metavar=("CLONE", "FROM", "TO"),
        help="two long-lived branches, to time `audit` on; may be repeated",
    )
    parser.add_argument(
        "--squashing",
        action="append",
        default=[],
        metavar="PATH",
        help="a full clone that squash-merges, to measure presence on; may be repeated",
    )
    parser.add_argument(
        "--merging",
        action="append",
        default=[],
        metavar="PATH-OR-URL",
        help="a repository with conflicts in its merges, to try `resolve` on; may be repeated",
    )
    options = parser.parse_args()
    runs = [[name] for name in BENCHMARKS]
    runs += [["landed", options.clone]] if options.clone else []
    runs += [["landed", options.long_clone, "--sample"]] if options.long_clone else []
    runs += [["audit_public", *lines] for lines in options.lines]
    runs += [["presence_public", repository] for repository in options.squashing]
    runs += [["resolve_public", repository] for repository in options.merging]
    missed = []
    for name, *rest in runs:
        print(f"\n== {name}", flush=True)
        if subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *rest]).returncode:
            missed.append(" ".join([name, *rest]))
    print()
    if not options.clone:
        print("Skipped without --clone: landed on a real repository")
    if not options.long_clone:
        print("Skipped without --long-clone: landed on a long history")
    if not options.lines:
        print("Skipped without --lines: audit_public")
    if not options.squashing:
        print("Skipped without --squashing: presence_public")
    if not options.merging:
        print("Skipped without --merging: resolve_public")
    print(f"Missed a target: {', '.join(missed)}" if missed else "Every measured target is met.")
    sys.exit(bool(missed))


main()
