"""What people tell the bot: commands, the rules of descriptions, and plans."""

import re
from collections import defaultdict
from dataclasses import replace

from tests.simulation.oracle.records import Override
from tests.simulation.oracle.truth import Rule
from tests.simulation.script import LAST_PLANNED_NUMBER, PLAN
from tests.simulation.stage import Moot

_KEYS = {"needs": "Depends-On", "after": "After", "take": "Take-With", "twin": "Twin", "adapted": "Twin", "includes": "Includes", "supersedes": "Supersedes", "hold": "Do-Not-Merge"}  # fmt: skip
_RESTRICTING = ("needs", "after", "hold")


class Telling:
    def __init__(self, stage):
        self._stage, self._journal, self._write = stage, stage.journal, stage.write
        self._lines = defaultdict(list)
        self._plan = None

    async def describe(self, rule):
        self._stage.require_open(rule.subject)
        await self._redescribe(rule.subject, [*self._lines[rule.subject], rule])

    async def _redescribe(self, ref, rules):
        lines = {rule: f"{_KEYS[rule.kind]}: {_object(rule)}" for rule in rules}
        await (await self._stage.thread(ref)).edit(body="\n".join(lines.values()))
        self._lines[ref] = lines
        others = {rule for rule in self._journal.described if rule.subject != ref}
        own = map(_from_a_stranger, rules) if self._journal.is_fork(ref) else rules
        self._journal.described = others | set(filter(None, own))

    async def declare(self, rule):
        if any(rule in it.holds for it in self._journal.overrides):
            raise Moot  # Nothing says whether the same hold, given again, is a later one.
        verb = "take with" if rule.kind == "take" else rule.kind
        await self._write(rule.subject, f"{verb} {_object(rule)}", "Recorded:")
        self._journal.commanded.add(rule)

    async def retract(self, rule):
        if rule in self._journal.commanded:
            verb = "take with" if rule.kind == "take" else rule.kind
            words = f"forget {verb} {rule.target}" if rule.target else "unhold"
            await self._write(rule.subject, words, "Forgotten:")
            self._journal.commanded.remove(rule)
        elif rule in self._lines[rule.subject]:
            self._stage.require_open(rule.subject)
            kept = [each for each in self._lines[rule.subject] if each != rule]
            await self._redescribe(rule.subject, kept)
        else:
            raise Moot

    async def command(self, ref, words, by="maintainer"):
        await self._write(ref, words, "That needs write access" if by == "outsider" else "", by)

    async def override(self, ref):
        """By a writer who is neither its author nor the holder."""
        self._stage.require_open(ref)
        self._stage.pause()
        journal, now = self._journal, self._stage.now
        await self._write(ref, "override it was cleared", by="contributor")
        holds = frozenset(it for it in now.rules if (it.kind, it.subject) == ("hold", ref))
        journal.overrides.append(Override(journal.commands[-1].id, ref, now.pulls[ref].head, holds))

    async def forget_override(self, ref, from_elsewhere=False, edited=False):
        """It restricts, so it counts even if its comment is edited at once."""
        where, words = ("vllm#1", f"{ref} ") if from_elsewhere else (ref, "")
        await self._write(where, f"{words}forget override")
        for override in self._journal.overrides:
            override.stands &= override.ref != ref
        if edited:
            self._stage.pause()
            text = f"/merge-train {words}forget override\n\nSorry."
            thread = await self._stage.thread(where)
            await thread.edit_comment({"id": self._journal.commands[-1].id}, text)

    async def edit_command(self):
        """Add a line to the latest command, unless that lifts something, which may then not run."""
        commands = self._journal.commands
        last = commands[-1] if commands else None
        if not last or last.kind != "comment" or last.words.startswith(("un", "forget")):
            raise Moot
        self._stage.pause()
        thread = await self._stage.thread(last.ref, last.by)
        await thread.edit_comment({"id": last.id}, f"/merge-train {last.words}\n\nThank you.")
        commands[-1] = replace(last, reply_opens="")

    async def freeze(self, channel):
        name = self._journal.channel_names.get(channel, channel)
        await self._write("vllm#1", f"freeze {name} for a release", f"`{name}` is frozen")
        self._journal.frozen.add(channel)

    async def unfreeze(self, channel):
        if channel not in self._journal.frozen:
            raise Moot
        name = self._journal.channel_names.get(channel, channel)
        await self._write("vllm#1", f"unfreeze {name}", f"`{name}` is open again")
        self._journal.frozen.remove(channel)

    async def sign_off(self, ref):
        """For the candidate that its status comment names."""
        self._stage.require_open(ref)
        comments = self._journal.thread(ref).comments
        status = "".join(it.body for it in comments if "merge-train:status" in it.body)
        if not (candidate := re.search(r"merge-train/[\w-]+/\d+", status)):
            raise Moot
        self._stage.pause()
        await self._write(ref, f"sign-off gpu {candidate[0]}")

    async def open_plan(self, channel, refs):
        self._plan = channel, refs
        stored = self._journal.repo("vllm")
        last, stored.last_number = stored.last_number, int(PLAN.partition("#")[2]) - 1
        issue = await self._stage.repos["vllm"].open_issue("A release", _block(channel, refs, ()))
        self._stage.threads[PLAN], stored.last_number = issue, max(last, LAST_PLANNED_NUMBER)

    async def exclude(self, ref):
        """Edit the plan, so that it keeps one of its steps out."""
        channel, refs = self._plan
        if ref not in refs or not refs[1:] or channel in self._journal.channel_names:
            raise Moot
        self._stage.require_open(*refs)
        self._stage.pause()
        rest = tuple(each for each in refs if each != ref)
        await self._stage.threads[PLAN].edit(body=_block(channel, rest, [ref]))
        self._stage.pause()
        await self._write(PLAN, "adopt")  # The edit alone does not bind if its webhook is lost.
        self._plan = channel, ()
        self._journal.excluded[ref] = Rule("hold", ref, channel=channel), rest


def _block(channel, refs, excluded):
    lines = [f"channel: {channel}", "prs:", *(f"  - {ref}" for ref in refs)]
    lines += ["exclude:", *(f"  - {ref}: too slow" for ref in excluded)] if excluded else []
    return "\n".join(["```merge-train", *lines, "```"])


def _object(rule):
    if rule.kind == "adapted":
        return f"{rule.target} (adapted: it has the older API)"
    return (rule.target or "not yet") + (f" in {rule.channel}" if rule.channel else "")


def _from_a_stranger(rule):
    """Without write access, a description only restricts its own pull request."""
    kind = "needs" if rule.kind == "take" else rule.kind
    return replace(rule, kind=kind, trusted=False) if kind in _RESTRICTING else None
