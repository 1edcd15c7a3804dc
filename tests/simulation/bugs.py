"""Bugs to plant in the running bot, to show that the simulation can fail."""

from dataclasses import dataclass, replace
from unittest import mock

from bot.work import posting
from bot.work.train import candidates, landing, last_look
from rules.checks import lineage
from rules.checks.scene import Scene
from rules.train import landing as intents
from rules.train import pinning
from rules.train.causes import Why
from rules.train.state import Outcome, Verdict


@dataclass(frozen=True)
class Bug:
    what: str
    patch: tuple
    """A module or class, a function's name, and its stand-in, which is given the sound one first."""
    breach: str
    """How the oracle's complaint must begin."""
    seed: int
    """One whose story meets the bug. A change to `script.py` may call for another."""

    def planted(self):
        owner, name, spoil = self.patch
        sound = getattr(owner, name)
        return mock.patch.object(owner, name, lambda *args, **named: spoil(sound, *args, **named))


def _pending_passes(together, verdicts):
    verdict = together(verdicts)
    return Verdict(Outcome.PASSED) if verdict.outcome is Outcome.PENDING else verdict


def _rules_not_pinned(broken, *args):
    cause = broken(*args)
    return None if cause and cause.code in (Why.RULES_CHANGED, Why.HEAD_MOVED) else cause


async def _always_current(*_):
    return True


async def _forced(push, shift, part):
    mirror, ref = shift.view.oracle.mirror(part.branch.repo), f"refs/heads/{part.branch.name}"
    tip = (await mirror.remote_refs(ref))[ref]
    await landing.push(mirror, ref, part.commit, tip, rewind=True)
    return await push(shift, replace(part, base=tip))


async def _never_sent(*_):
    return False


BUGS = {
    "pending": Bug(
        "A check that is still running counts as a pass.",
        (candidates, "together", _pending_passes),
        breach="guarantee 1",
        seed=1870,
    ),
    "pins": Bug(
        "A new head or a changed rule does not drop an entry.",
        (pinning, "_broken", _rules_not_pinned),
        breach="guarantee 2",
        seed=183,
    ),
    "last-look": Bug(
        "The train lands on its copies, without reading GitHub again.",
        (last_look, "all_is_current", _always_current),
        breach="guarantee 2",
        seed=620,
    ),
    "order": Bug(
        "Consumers land before their providers.",
        (intents, "providers_first", lambda sound, entries: sound(entries)[::-1]),
        breach="guarantee 3",
        seed=268,
    ),
    "force": Bug(
        "The lease of a push is on the tip as it is now, not on the one that was tested.",
        (landing, "_push", _forced),
        breach="guarantee 4",
        seed=213,
    ),
    "resend": Bug(
        "A reply that may have been sent is sent again without looking.",
        (posting, "_was_sent", _never_sent),
        breach="guarantee 7",
        seed=1870,
    ),
    "stale": Bug(
        "A verdict forgets which tips it read, so a push does not refresh it.",
        (Scene, "tip", lambda _, scene, branch: scene.snapshot.tip(branch)),
        breach="check",
        seed=1406,
    ),
    "twins": Bug(
        "A twin takes on none of its original's rules.",
        (lineage, "_across_twins", lambda *_: ()),
        breach="check",
        seed=23,
    ),
}
