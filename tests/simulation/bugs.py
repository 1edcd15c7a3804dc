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
    owner: object
    name: str
    spoil: object
    """Takes the sound function, and then its arguments."""
    breach: str
    """How the oracle's complaint must begin."""

    def planted(self):
        sound = getattr(self.owner, self.name)
        return mock.patch.object(
            self.owner, self.name, lambda *args, **named: self.spoil(sound, *args, **named)
        )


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
        *(candidates, "together", _pending_passes, "guarantee 1"),
    ),
    "pins": Bug(
        "A new head or a changed rule does not drop an entry.",
        *(pinning, "_broken", _rules_not_pinned, "guarantee 2"),
    ),
    "last-look": Bug(
        "The train lands on its copies, without reading GitHub again.",
        *(last_look, "all_is_current", _always_current, "guarantee"),
    ),
    "order": Bug(
        "Consumers land before their providers.",
        *(intents, "providers_first", lambda sound, entries: sound(entries)[::-1], "guarantee 3"),
    ),
    "force": Bug(
        "The lease of a push is on the tip as it is now, not on the one that was tested.",
        *(landing, "_push", _forced, "guarantee 4"),
    ),
    "resend": Bug(
        "A reply that may have been sent is sent again without looking.",
        *(posting, "_was_sent", _never_sent, "guarantee 7"),
    ),
    "stale": Bug(
        "A verdict forgets which tips it read, so a push does not refresh it.",
        *(Scene, "tip", lambda _, scene, branch: scene.snapshot.tip(branch), "check"),
    ),
    "twins": Bug(
        "A twin takes on none of its original's rules.",
        *(lineage, "_across_twins", lambda *_: (), "check"),
    ),
}
