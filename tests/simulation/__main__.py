"""Plays seeded stories against the real bot, and judges them.

  python -m tests.simulation 17              replay one seed, and print its story
  python -m tests.simulation 1-500 --jobs 2  print the stories that fail, and what was covered
  python -m tests.simulation --plant each    see each planted bug caught

A seed fixes the steps, the settings, the faults, where each cuts in, and the fate of the nth webhook
of each kind. It does not fix how the bot's lanes, git and HTTP interleave, nor times and commit ids.
So a failure that needs a race may take several replays: name the seed more than once.
"""

import argparse
import gc
import os
import signal
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress

from tests.simulation.bugs import BUGS
from tests.simulation.playing import play
from tests.simulation.variations import story_of


def seed_range(text):
    first, _, last = text.partition("-")
    return range(int(first), int(last or first) + 1)


def play_seed(seed):
    before = sum(os.times()[:4])
    outcome = play(story_of(seed))
    outcome.tally["core-seconds"] = sum(os.times()[:4]) - before
    return outcome


def play_all(seeds, jobs):
    """Ctrl-C ends it with the figures so far, once the stories under way have tidied up."""
    tally, failed = Counter(), []
    deaf = {"initializer": signal.signal, "initargs": (signal.SIGINT, signal.SIG_IGN)}
    with ProcessPoolExecutor(jobs, **deaf) as pool, suppress(KeyboardInterrupt):
        for seed, outcome in zip(seeds, pool.map(play_seed, seeds), strict=True):
            tally.update(outcome.tally, seeds=1)
            if outcome.breaches or len(seeds) == 1:
                print(outcome.story, *outcome.breaches, sep="\n", end="\n\n")
            print(f"seed {seed}: {'FAILED' if outcome.breaches else 'passed'}", flush=True)
            failed += [seed] if outcome.breaches else []
    for name, count in sorted(tally.items()):
        if count or len(seeds) > 1:
            print(f"{count:8,.0f} {name}{'' if count else ': NEVER HAPPENED'}")
    print(f"Failed: {failed or 'none'}")
    return not failed and tally["seeds"] == len(seeds)


def hunt(name, seeds):
    """True once a story fails with the bug in the way that it should, and passes without it."""
    bug = BUGS[name]
    for story in map(story_of, seeds) if seeds else [bug.story]:
        with bug.planted():
            breaches = [it for it in play(story).breaches if it.startswith(bug.breach)]
        if breaches and not play(story).breaches:
            by = f"seed {story.seed}" if story.seed else "a written story"
            print(
                f"{name}: {bug.what}\n  caught by {by}: {breaches[0].splitlines()[0]}", flush=True
            )
            return True
    print(f"{name}: {bug.what}\n  NOT CAUGHT")
    return False


def main():
    parser = argparse.ArgumentParser(
        prog="python -m tests.simulation",
        description=__doc__,
        formatter_class=argparse.RawTextHelpFormatter,
    )
    parser.add_argument("seeds", nargs="*", type=seed_range, help="such as 17, or 1-500")
    parser.add_argument("--plant", choices=[*BUGS, "each"], help="play until this bug is caught")
    parser.add_argument("--jobs", type=int, default=1, help="processes to play in")
    asked = parser.parse_args()
    gc.freeze()
    gc.set_threshold(50_000)  # The collector would otherwise take a good part of the time.
    seeds = [seed for some in asked.seeds for seed in some]
    if asked.plant:
        caught = [hunt(name, seeds) for name in BUGS if asked.plant in (name, "each")]
        return all(caught)
    if not seeds:
        parser.error("name a seed, or a range of them")
    return play_all(seeds, asked.jobs)


if __name__ == "__main__":
    sys.exit(not main())
