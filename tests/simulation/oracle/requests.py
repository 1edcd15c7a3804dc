"""Whether each unit was queued on a rightful request, and whether the label tells the truth."""

from collections import Counter

from tests.simulation.oracle import phrases, windows
from tests.simulation.oracle.checks import is_in_doubt
from tests.simulation.oracle.marks import QUEUE_LABEL
from tests.simulation.oracle.promises import Examiner


class Requests(Examiner):
    def breaches(self):
        answered = {reply for it in self.commands for reply in self.replies(it)}
        for said in self.journal.said:
            if said.text.startswith(phrases.QUEUED) and not (said in answered or said.by_policy):
                yield f"request: at {said.at}, {said.ref} was queued, though nobody had asked"
        for promise in self.promises:
            judge = self._of_policy if promise.command.kind == "policy" else self._of_person
            for what in judge(promise):
                yield f"request: at {promise.reply.at}, {promise.command.ref} was queued {what}"
        yield from self._requeued_by_policy()
        yield from self._passed_over()

    def _of_person(self, promise):
        command = promise.command
        first = windows.opens(self.journal, windows.ANYTHING, command.at, promise.reply.at)
        asked = self.moments[first : promise.reply.at + 1]
        if not any(it.policies.trusts(command.by) for it in self._with_older_configs(asked)):
            yield f"for {command.by}, who may not ask for that"
        if command.is_force and not any(it.may_force(command.by, promise.heads) for it in asked):
            yield f"without CI for {command.by}, who is not an admin of all its repositories"
        if command.head and promise.heads.get(command.ref) != command.head:
            yield f"at another head than its {command.kind} was for"
        if command.kind == "button" and self._was_taken_off(command):
            yield "by the button, at a head that had been cancelled"

    def _was_taken_off(self, press):
        """As far as the store can know."""
        since = max((0, *self.journal.store_losses))
        return any(
            {self.moments[at].pulls[press.ref].head for at in (it.at, reply.at)} == {press.head}
            and reply.text.startswith(phrases.CANCELLED)
            for it in self.journal.commands
            if (it.ref, it.words) == (press.ref, "cancel")
            for reply in self.replies(it)
            if since < it.at and reply.at < press.at
        )

    def _with_older_configs(self, moments):
        """Only the last look must know of a config whose webhook was lost."""
        configs = {it.config for it in self.moments[: self.moments.index(moments[-1]) + 1]}
        return [it.with_config(config) for it in moments for config in configs]

    def _of_policy(self, promise):
        """The bot's copy of the pull request may be old, so any moment of that head will do."""
        earlier = self._with_older_configs(self.moments[: promise.command.at + 1])
        for ref, head in promise.heads.items():
            then = (it for it in earlier if ref in it.pulls and it.pulls[ref].head == head)
            if not any(it.policies.queueing(it.marks[ref]) for it in then):
                yield f"by a policy whose proof never held for that head of {ref}"

    def _requeued_by_policy(self):
        told = Counter()
        for said in self.journal.said:
            if not said.text.startswith(phrases.QUEUED):
                continue
            heads = {pin for pins in self.pins(said) for pin in pins.items()}
            own = {pin for pin in heads if pin[0] == said.ref}
            if said.by_policy and any(told[pin] for pin in own) and not self._could_not_know(said):
                yield f"request: at {said.at}, a policy queued a head of {said.ref} again"
            told.update(own if said.by_policy else heads)

    def _could_not_know(self, said):
        """The store was lost, and GitHub's list of comments lagged."""
        lagged = (it.at for it in self.journal.stale if it.path.endswith("/comments"))
        return any(loss <= at < said.at for at in lagged for loss in self.journal.store_losses)

    def _passed_over(self):
        """At the end, no lone pull request that is ready still waits for its policy."""
        now = self.moments[-1]
        queued = {head for promise in self.promises for head in promise.heads.values()}
        stopped = self.was_said(phrases.STOPPED) or self.journal.store_losses or now.frozen
        for ref in () if stopped else now.open_refs:
            pull = now.pulls[ref]
            ready = now.conclusion(ref) == "success" and now.is_cleared(ref)
            new = pull.head not in queued and not pull.files <= now.files[pull.branch]
            sure = not is_in_doubt(self.journal, ref)
            if ready and new and sure and now.policies.queueing(now.marks[ref]):
                yield f"request: no policy has queued {ref}, which is ready"

    def false_labels(self):
        """For when the bot is quiet, and has had every chance to hear of everything."""
        now = self.moments[-1]
        for ref in (it for it in now.pulls if now.marks[it].has(QUEUE_LABEL)):
            units = (it for it in self.promises if ref in it.heads)
            stands = any(not self.was_withdrawn(it, len(self.moments)) for it in units)
            if now.pulls[ref].state != "open":
                if not self.journal.store_losses:  # A new store reads no closed one's labels.
                    yield f"label: it is still on {ref}, which is {now.pulls[ref].state}"
            elif not (stands and self.is_shown_in_line(ref)):
                yield f"label: it is still on {ref}, which is not queued"
