"""`merge-train audit` on a real repository, with no cache, beside git printing each diff once.

Run `python -m benchmarks.audit_public CLONE FROM TO`. It exits with 1 if the audit takes more than
15 times as long as `git log -p` of both lines, or 300 MB.
"""

import argparse
import json
import sys

from benchmarks.commands import MERGE_TRAIN, compiled, timed

SLOWEST = 15.0
MEGABYTES = 300
_LOG = ("log", "-p", "-U0", "--no-renames", "--first-parent", "--diff-merges=first-parent")


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.audit_public", description=__doc__)
    for name in ("clone", "source", "target"):
        parser.add_argument(name)
    parser.add_argument("--rounds", type=int, default=1, help="the best of so many counts")
    options = parser.parse_args()
    clone, source, target = options.clone, options.source, options.target
    log = ["git", "-C", clone, *_LOG, f"{source}...{target}", "--"]
    audit = [*MERGE_TRAIN, "audit", "--repo", clone, "--from", source, "--to", target, "--json"]
    with compiled("audit"):
        theirs = min(timed(log, keep=False)[0] for _ in range(options.rounds + 1))
        ours, printed = min(timed(audit) for _ in range(options.rounds))
    ratio = ours.seconds / theirs.seconds
    print(
        f"{clone}, {len(json.loads(printed)['changes']):,} commits of {source} against {target}: "
        f"audit {ours}, git log {theirs}: {ratio:.1f} times, at most {SLOWEST:g} wanted; "
        f"{ours.megabytes:.0f} MB, under {MEGABYTES} wanted"
    )
    sys.exit(ratio > SLOWEST or ours.megabytes >= MEGABYTES)


if __name__ == "__main__":
    main()
