"""What the bot said that it would do. The guarantees are judged against that."""

import re
from dataclasses import dataclass
from functools import cached_property, partial

from tests.simulation.oracle import phrases, scopes
from tests.simulation.oracle.records import Command, Said
from tests.simulation.oracle.truth import repo_of

_PIN = re.compile(r" at `([0-9a-f]{8})`")
_IN_LINE = re.compile(rf"{re.escape(phrases.PLACE)}(queued|forced|being)")


@dataclass(frozen=True, eq=False)
class Promise:
    """A unit that the bot said it had queued."""

    command: Command
    reply: Said
    heads: dict[str, str]


class Examiner:
    """For the end of a story, when every reply has been posted."""

    def __init__(self, journal, script):
        self.journal, self.moments, self.script = journal, journal.moments, script

    def replies(self, command):
        own = re.compile(rf"(reply|port|release)-{command.kind}-{command.id}(-command-0)?(-\d+)?")
        return [
            it for it in self.journal.said if it.ref == command.ref and own.fullmatch(it.marker)
        ]

    @cached_property
    def commands(self):
        """With the presses that were answered. A reply does not say which press it is for."""
        found, left = [], [it for it in self.journal.presses if it.delivery.headers]
        for said in (it for it in self.journal.said if it.marker.startswith("reply-button-")):
            own = [it for it in left if it.ref == said.ref and (it.at or said.at) <= said.at]
            if own:
                press = min(own, key=partial(self._misfit, said))
                left.remove(press)
                at, number = press.at or said.at, said.marker.removeprefix("reply-button-")
                found.append(
                    Command(at, number, press.ref, "add", press.by, "", "button", press.head)
                )
        return [*self.journal.commands, *found]

    def _misfit(self, reply, press):
        """Replies come in the order of delivery, but a stranger or a lost store may get none."""
        at, pins = press.at or reply.at, self.pins(reply)
        fits = pins and pins[0].get(press.ref) == press.head
        rightful = press.by in self.moments[at].writers
        wrong = not (fits and rightful) if pins else rightful == (phrases.NO_ACCESS in reply.text)
        forgotten = any(at <= loss < reply.at for loss in self.journal.store_losses)
        return wrong, press.delivery.status != "OK", forgotten, at

    @cached_property
    def promises(self):
        return sorted(self._units(phrases.QUEUED) + self._by_policy(), key=lambda it: it.reply.at)

    def _by_policy(self):
        """Each member gets a comment, and the first stands for the unit."""
        found = {}
        for said in (it for it in self.journal.said if it.by_policy):
            for heads in self.pins(said):
                asked = Command(self._queued_by(said, heads), 0, said.ref, "add", "", kind="policy")
                found.setdefault(frozenset(heads.items()), Promise(asked, said, heads))
        return list(found.values())

    def _queued_by(self, said, heads):
        """The latest time at which a policy can have queued it, as the comment may come late."""
        ref, head = said.ref, heads[said.ref]
        had = (at for at, it in enumerate(self.moments) if ref in it.pulls and it.pulls[ref].head == head)  # fmt: skip
        since = max([next(had), *(at for at in self.journal.store_losses if at < said.at)])
        files, pushes = self.journal.heads[head][1], self.journal.pushes
        tested = (it.at for it in pushes if it.repo == repo_of(ref) and files <= it.files)
        return min([said.at, *(at for at in tested if at > since)])

    def pins(self, said):
        """The heads of each unit that a comment lists."""
        heads = {head[:8]: (ref, head) for head, (ref, _) in self.journal.heads.items()}
        for ref in self.journal.proposals:  # One that was closed may have had the same head.
            if pull := self.moments[said.at].pulls.get(ref):
                heads[pull.head[:8]] = ref, pull.head
        lines = (_PIN.findall(line) for line in said.text.splitlines())
        return [dict(heads[short] for short in pins) for pins in lines if pins]

    def status_of(self, ref):
        comments = self.journal.thread(ref).comments
        return "".join(it.body for it in comments if phrases.PLACE in it.body)

    def is_shown_in_line(self, ref):
        return bool(_IN_LINE.search(self.status_of(ref)))

    @cached_property
    def trials(self):
        return self._units(phrases.TRYING)

    def _units(self, opening):
        return [
            Promise(command, reply, heads)
            for command in self.commands
            for reply in self.replies(command)[:1]
            if reply.text.startswith(opening)
            for heads in self.pins(reply)
        ]

    def brought(self, promise, repo):
        heads = (head for ref, head in promise.heads.items() if repo_of(ref) == repo)
        return frozenset().union(*(self.journal.heads[head][1] for head in heads))

    def lost_store_after(self, at):
        return any(loss > at for loss in self.journal.store_losses)

    def was_cancelled(self, promise, by):
        """Whether a writer had asked for that by then, whatever the bot made of it."""
        return any(
            promise.command.at < command.at <= by and command.by in self.moments[command.at].writers
            for command in self.journal.commands
            if command.words == "cancel" and command.ref in promise.heads
        )

    def was_unlabelled(self, promise, ref, by):
        removals = self.journal.removals
        return any(each == ref and promise.command.at < at <= by for at, each in removals)

    def bearing_on(self, paths, repo):
        """Cuts a tree down to what must have been tested for a change to these files."""
        exact = self.script.sign_offs or (self.script.strict and not self.script.may_push(repo))
        return scopes.bearing_on(paths, () if exact else self.script.scopes)

    def was_withdrawn(self, promise, before):
        for command in self.journal.commands:
            if command.ref in promise.heads and command.at < before:
                for reply in self.replies(command):
                    if reply.at > promise.reply.at and reply.text.startswith(phrases.CANCELLED):
                        return True
        return any(self._has_left(ref, promise.reply.at, before) for ref in promise.heads)

    def _has_left(self, ref, after, before):
        """A trial leaves with the same words, so each that is under way accounts for them once."""
        trials = [it for it in self.trials if ref in it.heads]
        for said in self.journal.said:
            if said.ref == ref and said.at < before:
                begun = [it for it in trials if it.command.at < said.at]
                if phrases.TRIED in said.text:
                    trials = [it for it in trials if it.reply.at > said.at]
                elif phrases.LEFT in said.text and said.at > after:
                    if not begun:
                        return True
                    trials.remove(begun[0])
        return False

    def was_told(self, promise, words, before=None):
        later = (it for it in self.journal.said if promise.reply.at < it.at < (before or 10**9))
        return any(said.ref in promise.heads and words in said.text for said in later)

    def was_said(self, words, after=0):
        return any(said.at > after and words in said.text for said in self.journal.said)
