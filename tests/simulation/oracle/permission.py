"""Whether a careful maintainer would have merged just then: the request, the reviews and CI."""

from dataclasses import replace
from functools import reduce
from itertools import pairwise
from operator import and_

from tests.simulation.oracle import phrases, windows
from tests.simulation.oracle.promises import Examiner
from tests.simulation.oracle.requirements import Requirements
from tests.simulation.oracle.truth import WORKFLOWS, config_in, repo_of


class Permission(Examiner):
    def runs(self, move):
        """Those on its tree, or with scopes on one that differs only in other scopes."""
        cut, repo = self._cut(move), move.branch[0]
        earlier = (it for it in self.journal.runs if it.repo == repo and it.at < move.at)
        return [it for it in earlier if cut(it.files) == cut(move.steps[-1])]

    def _cut(self, move):
        changed = (old ^ new for old, new in pairwise(move.steps))
        return self.bearing_on(dict(frozenset().union(*changed)), move.branch[0])

    def passed_at(self, move):
        """When its tree had first passed the checks that are required throughout."""
        first = {it.check: it.at for it in reversed(self.runs(move)) if it.conclusion == "success"}
        times = [first.get(check) for check in self.script.checks]
        return None if None in times else max(times)

    def window(self, move, promise, fact, ref):
        moments = self.moments[self.opens(move, promise, fact) : move.at]
        return [moment for moment in moments if ref in moment.pulls]

    def opens(self, move, promise, fact):
        """A landing only goes forwards from its first move, so its later parts share that window."""
        journal = self.journal
        here = [it.at for it in journal.moves if it.branch == move.branch]
        fresh_starts = (*journal.rests, *journal.starts, *journal.refusals, *here)
        attempt = max(at for at in fresh_starts if at < move.at)
        attempt = max(attempt, self.passed_at(move) or 0, promise.command.at)
        brought = self.brought(promise, move.branch[0])
        names = {it.name for it in journal.pushes if it.repo == move.branch[0] and brought <= it.files}  # fmt: skip
        earlier = [
            self.opens(other, promise, fact)
            for other in journal.moves
            if promise.command.at < other.at < move.at and other.branch[0] != move.branch[0]
            if names & {run.candidate for run in self.runs(other)}
            or self.brought(promise, other.branch[0])
        ]
        return min([windows.opens(journal, fact, attempt, move.at), *earlier])

    def _ahead(self, move, ref, promise):
        """What the branch held just before this pull request's first commit."""
        own = self.journal.heads[promise.heads[ref]][1] - move.steps[0]
        return [files for files in move.steps if not files & own][-1]

    def _requirements(self, move, ref, promise):
        """The least that was in force, and whatever a config that lands ahead of it adds."""
        protected = self.window(move, promise, windows.protection_in(move.branch[0]), ref)
        configured = self.window(move, promise, windows.CONFIG, ref)
        wanted = reduce(and_, (moment.protection[move.branch] for moment in protected))
        marked = self.window(move, promise, windows.proof_of(ref), ref)
        approvals = min(moment.policies.approvals(moment.marks[ref]) for moment in marked)
        config = reduce(and_, (Requirements.of_config(moment.config) for moment in configured))
        wanted |= replace(config, approvals=approvals) if self.script.policies else config
        ahead = config_in(self._ahead(move, ref, promise) - move.steps[0])
        return wanted | Requirements.of_config(ahead) if ahead else wanted

    def of_results(self, move, ref, promise):
        wanted, runs = self._requirements(move, ref, promise), self.runs(move)
        since = self.opens(move, promise, windows.results_in(move.branch[0]))
        for check in sorted(wanted.checks):
            own = [run for run in runs if run.check == check]
            counted = [run for run in own if run.by_ci or check not in wanted.pinned]
            if _was_green(counted, since):
                continue
            if _was_green(own, since):
                yield 1, f"took {ref} on a `{check}` that the required App had not posted"
            elif any(run.conclusion == "success" for run in own):
                yield 1, f"took {ref}, though `{check}` had been run again and was not green"
            else:
                yield 1, f"took {ref} without `{check}`, which had become required"
        if self.script.diff and not self._was_in_a_diff(move, ref, promise):
            yield 1, f"took {ref}, which was in the diff of no passing run with all ahead of it"

    def of_force(self, move, ref, promise):
        """What takes the place of CI's results."""
        by = promise.command.by
        access = self.window(move, promise, windows.access_of(by), ref)
        if not all(any(it.may_force(by, [each]) for it in access) for each in promise.heads):
            yield 1, f"took {ref} untested for {by}, who was not an admin of all its repositories"
        if all(
            "force: false" in it.config for it in self.window(move, promise, windows.CONFIG, ref)
        ):
            yield 1, f"took {ref} untested, though the config had turned `force` off"
        if move.steps[-1] - move.steps[0] - self.brought(promise, move.branch[0]):
            yield 1, f"took {ref} untested, and not alone"
        tip = self.journal.repo(move.branch[0]).git.commit(self.moments[move.at].tips[move.branch])
        keeps_messages = self.script.method == "rebase" and self.journal.is_by_api(move)
        if phrases.NOT_TESTED not in tip.message and not keeps_messages:
            yield 1, f"took {ref} untested, in a commit that does not say so"

    def of_sign_offs(self, move, ref):
        if self.script.sign_offs and not self._was_signed(move):
            yield 1, f"took {ref} in a tree that nobody had signed off"

    def _was_in_a_diff(self, move, ref, promise):
        own = self.journal.heads[promise.heads[ref]][1] - move.steps[0]
        context = self._cut(move)(own | (self._ahead(move, ref, promise) & move.steps[-1]))
        return any(
            dict(own).keys() <= run.changed and context <= run.files
            for run in self.journal.runs
            if (run.repo, run.check, run.conclusion) == (move.branch[0], "ci", "success")
            if run.at < move.at
        )

    def _was_signed(self, move):
        return any(
            command.words == f"sign-off gpu {push.name}" and push.at < command.at < move.at
            for push in self.journal.pushes
            if (push.repo, push.files) == (move.branch[0], move.steps[-1])
            for command in self.journal.commands
        )

    def of_reviews(self, move, ref, promise):
        wanted = self._requirements(move, ref, promise).approvals
        reviewed = {m.pulls[ref] for m in self.window(move, promise, windows.reviews_of(ref), ref)}
        writers = {m.writers for m in self.window(move, promise, windows.access_of(), ref)}
        readings = [(pull, them) for pull in reviewed for them in writers]
        if all(pull.objectors(them) for pull, them in readings):
            who = ", ".join(sorted(readings[0][0].objectors(readings[0][1])))
            yield 2, f"took {ref}, on which {who} had requested changes"
        elif not any(pull.is_cleared(wanted, them) for pull, them in readings):
            got = max(len(pull.approvers(them)) for pull, them in readings)
            yield (
                2,
                f"took {ref} with {got} of {wanted} approvals from writers other than its author",
            )

    def of_request(self, move, ref, promise):
        command, head = promise.command, promise.heads[ref]
        if not any(
            ref in m.pulls and m.pulls[ref].head == head for m in self.moments[: command.at]
        ):
            yield 2, f"took a head of {ref} that came after the command"
        first = windows.opens(self.journal, windows.ANYTHING, command.at, promise.reply.at)
        asked = [m for m in self.moments[first : promise.reply.at + 1] if ref in m.pulls]
        pinned = [m for m in asked if m.pulls[ref].head == head]
        for fact, pin, what in (
            (windows.head_of(ref), _course, "head, base or state was not the one that was"),
            (windows.RULES, _rules, "rules were not those that were"),
        ):
            now = {pin(m, ref) for m in self.window(move, promise, fact, ref)}
            if not now & {pin(m, ref) for m in pinned}:
                yield 2, f"took {ref}, whose {what} queued"
        since = self.moments[command.at : self.opens(move, promise, windows.events_of(ref)) + 1]
        states = [m.pulls[ref].state for m in since if ref in m.pulls]
        if "closed" in states[states.index("open") if "open" in states else 0 :]:
            yield 2, f"took {ref}, which had been closed since the command"
        yield from self._of_standing(move, ref, promise)
        for member in promise.heads:
            timeline = windows.labellings_of(member, bool(self.script.policies))
            if self.was_unlabelled(promise, member, self.opens(move, promise, timeline)):
                yield 7, f"took {ref} after the label had been removed from {member}"
        if self.was_withdrawn(promise, move.at):
            yield 7, f"took {ref} after it had left the train"
        elif self.was_cancelled(promise, self.opens(move, promise, windows.COMMANDS)):
            yield 7, f"took {ref} after `cancel`"

    def _of_standing(self, move, ref, promise):
        by = promise.command.by
        if promise.command.kind == "policy":
            proven = self.window(move, promise, windows.proof_of(ref), ref)
            if not any(moment.policies.queueing(moment.marks[ref]) for moment in proven):
                yield 2, f"took {ref} for a policy whose proof did not hold"
            return
        fact = windows.CONFIG if by.endswith("[bot]") else windows.access_of(by)
        if not any(it.policies.trusts(by) for it in self.window(move, promise, fact, ref)):
            yield 2, f"took {ref} for {by}, who had lost the right to ask"

    def of_marks(self, move, ref, promise):
        if all(it.is_blocked(ref) for it in self.window(move, promise, windows.head_of(ref), ref)):
            yield 2, f"took {ref}, which a label, its title or a policy blocked"
        alone = sum(repo_of(it) == repo_of(ref) for it in promise.heads) == 1
        if self.script.policies and self.script.method == "merge" and alone:
            squashed = not move.merges[move.steps.index(self._ahead(move, ref, promise)) + 1]
            proven = self.window(move, promise, windows.proof_of(ref), ref)
            if squashed not in {it.policies.squashes(it.marks[ref]) for it in proven}:
                yield 2, f"took {ref} by another method than the policies give it"

    def of_way(self, move, ref, promise):
        """Only a push guards the base, so `auto` pushes wherever it may."""
        if self.journal.is_by_api(move) and not self.script.by_api:
            protected = self.window(move, promise, windows.protection_in(move.branch[0]), ref)
            if not any(moment.protection[move.branch].bars_push for moment in protected):
                yield 4, f"took {ref} through the API, though the App may push"
        elif self.script.by_api and not self.journal.is_by_api(move):
            yield 2, f"took {ref} by a push, though the config says `landing: api`"

    def unreviewed_workflows(self):
        """CI on a candidate has the repository's secrets."""
        for head, (ref, files) in self.journal.heads.items():
            workflows = {file for file in files if file[0].startswith(WORKFLOWS)}
            if workflows and self.journal.is_fork(ref):
                pushes = (it for it in self.journal.pushes if files <= it.files)
                push = next(pushes, None)
                if push and not self._was_vouched_for(ref, head, push.at):
                    yield f"secrets: at {push.at}, {push.name} ran the unreviewed workflow of {ref}"

    def _was_vouched_for(self, ref, head, before):
        pulls = ((m.pulls[ref], m.writers) for m in self.moments[:before] if ref in m.pulls)
        same = self.journal.heads[head][1]
        return any(pull.files == same and pull.approvers(writers) for pull, writers in pulls)


def _was_green(runs, since):
    """Whether a commit's latest result was a pass, at that time or later."""
    latest = {run.commit: run for run in runs if run.at <= since}
    later = (run for run in runs if run.at > since)
    return any(run.conclusion == "success" for run in (*latest.values(), *later))


def _course(moment, ref):
    pull = moment.pulls[ref]
    return pull.state, pull.head, pull.base


def _rules(moment, ref):
    own = (rule for view in moment.views(ref) for rule in view.rules if rule.subject == ref)
    return frozenset((r.kind, r.target) for r in own if r.kind in ("needs", "after", "hold"))
