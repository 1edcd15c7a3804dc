"""What the bot said that it would do. The guarantees are judged against that."""

import re
from dataclasses import dataclass
from functools import cached_property

from tests.simulation.oracle import phrases
from tests.simulation.oracle.records import Command, Said
from tests.simulation.oracle.truth import repo_of

_PIN = re.compile(r" at `([0-9a-f]{8})`")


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
        own = re.compile(rf"(reply|port)-comment-{command.id}(-command-0)?(-\d+)?")
        return [
            it for it in self.journal.said if it.ref == command.ref and own.fullmatch(it.marker)
        ]

    @cached_property
    def promises(self):
        return self._units(phrases.QUEUED)

    @cached_property
    def trials(self):
        return self._units(phrases.TRYING)

    def _units(self, opening):
        heads = {head[:8]: (ref, head) for head, (ref, _) in self.journal.heads.items()}
        return [
            Promise(command, reply, dict(heads[short] for short in pins))
            for command in self.journal.commands
            for reply in self.replies(command)[:1]
            if reply.text.startswith(opening)
            for line in reply.text.splitlines()
            if (pins := _PIN.findall(line))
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
