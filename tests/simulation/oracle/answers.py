"""Guarantees 5 to 7, judged on what the bot said: who was blamed, and what came of each command."""

from tests.simulation.oracle import phrases
from tests.simulation.oracle.checks import is_in_doubt
from tests.simulation.oracle.promises import Examiner
from tests.simulation.oracle.truth import CHANNELS, SHARED, channels_of, passes_ci, repo_of

_ENDINGS = (phrases.LEFT, phrases.HALFWAY, phrases.PRESENT, phrases.LANDED_EARLIER)


class Answers(Examiner):
    def breaches(self):
        for said in self.journal.said:
            if phrases.HALFWAY in said.text and not self._is_deserved(said):
                yield f"guarantee 5: at {said.at}, a landing gave up on {said.ref} without cause"
            if phrases.LEFT in said.text and not self._is_deserved(said):
                yield f"guarantee 6: at {said.at}, {said.ref} was blamed without cause"
        yield from (f"guarantee 7: {what}" for what in self._of_commands())
        for promise in self.promises:
            if what := self._neglect(promise):
                yield f"guarantee 7: {', '.join(promise.heads)}, queued at {promise.command.at}, {what}"
        yield from self._repeats()

    def _is_deserved(self, said):
        units = [it for it in self.promises if said.ref in it.heads and it.reply.at < said.at]
        if phrases.FAILED in said.text:
            return any(self._failed_enough(promise, said) for promise in units)
        if phrases.UNLABELLED in said.text:
            return any(self.was_unlabelled(it, ref, said.at) for it in units for ref in it.heads)
        if phrases.LAPSED in said.text:
            return any(self._has_lapsed(promise, said.at) for promise in units)
        if any(words in said.text for words in phrases.NOT_MERGED):
            return any(self._was_touched(promise, said.at) for promise in units)
        if phrases.REWORDED in said.text:
            return any(self._was_reworded(promise, said.at) for promise in units)
        if phrases.CONFLICTS in said.text:
            return any(self._has_rival(promise, said.at) for promise in units)
        if phrases.NOT_PUSHED in said.text:
            return any(self._were_terms_changed(promise, said.at) for promise in units)
        return not any(words in said.text for words in (*phrases.NEVER_EARNED, phrases.FAULT))

    def _sound_trees(self, repo, at):
        tips = {files for m in self.moments[:at] for (name, _), files in m.files.items() if name == repo}  # fmt: skip
        runs = (run for run in self.journal.runs if run.at < at and run.repo == repo)
        return tips | {
            run.files for run in runs if (run.check, run.conclusion) == ("ci", "success")
        }

    def _has_lapsed(self, promise, at):
        """At some moment since the bot can have queued it."""
        return promise.command.kind == "policy" and any(
            not moment.policies.queueing(moment.marks[ref], approved=True)
            for moment in self.moments[self._last_rest(promise.command.at) : at]
            for ref in promise.heads.keys() & moment.pulls.keys()
        )

    def _last_rest(self, before):
        return max(at for at in self.journal.rests if at < before)

    def _failed_enough(self, promise, said):
        """A retry is a new commit, and counts only for the request that it was run for."""
        failures, retries = list(self._failures_alone(promise, said.at)), self.script.retries
        if retries is None:  # A pass on the heads earns one, if it can be read.
            unsure = self.script.pinned or self.script.has(
                "deny", "fail", "lag", "lag_after_landing"
            )
            retries = int(self.script.ci_on_heads and not unsure)
        commits = {
            (it.repo, it.commit): it.candidate for it in failures if it.at > promise.command.at
        }
        return len(set(commits.values())) > retries if retries else bool(failures)

    def _failures_alone(self, promise, at):
        """On top of nothing but what had landed or passed, as far as its scopes go."""
        for run in self.journal.runs:
            if own := self.brought(promise, run.repo):
                carried = frozenset().union(*map(self.journal.carried, promise.heads))
                failed = run.at < at and run.conclusion in ("failure", "skipped")
                trees = self._sound_trees(run.repo, at) if failed else ()
                cut = self.bearing_on(dict(own), run.repo)
                if any(cut(tree | own | carried) == cut(run.files | carried) for tree in trees):
                    yield run

    def _was_reworded(self, promise, at):
        """A story's titles close no issue, so only the rules in a description can have done that."""
        since = self.moments[self._last_rest(promise.command.at) : at]
        return any(
            len({frozenset(rule for rule in it.rules if rule.subject == ref) for it in since}) > 1
            and any(self.journal.authors[ref] not in it.writers for it in since)
            for ref in promise.heads
        )

    def _has_rival(self, promise, at):
        for repo in map(repo_of, promise.heads):
            own = {file for file in self.brought(promise, repo) if file[0] == SHARED}
            others = {f for tree in self._sound_trees(repo, at) for f in tree if f[0] == SHARED}
            if own and len(own | others) > 1:
                return True
        return False

    def _was_touched(self, promise, at):
        """By someone other than the bot, which may have merged a part of it."""
        since = self.moments[promise.command.at : at]
        for ref in promise.heads:
            merger = self.journal.thread(ref).merged_by
            states = {
                m.pulls[ref] for m in since if ref in m.pulls and m.pulls[ref].state != "merged"
            }
            if len(states) > 1 or (merger and merger.type == "User"):
                return True
        own = {move.at for move in self.journal.moves}
        others = set(range(promise.command.at, at)) - own
        fell_behind = any(self.moments[it].tips != self.moments[it - 1].tips for it in others)
        return (self.script.strict and fell_behind) or self._were_terms_changed(promise, at)

    def _were_terms_changed(self, promise, at):
        """GitHub may refuse once protection, a reviewer's access or a result has changed."""
        since = self.moments[promise.command.at : at]
        terms = {(m.writers, *m.protection.values()) for m in since}
        reruns = (run for run in self.journal.runs if run.conclusion == "pending")
        return len(terms) > 1 or any(promise.command.at < run.at < at for run in reruns)

    def _of_commands(self):
        for command in self.journal.commands:
            replies, name = (
                self.replies(command),
                f"the {command.kind} `{command.words}` at {command.at}",
            )
            if len(replies) < 2 and (self.journal.store_losses or self._needs_no_reply(command)):
                continue
            if len(replies) != 1:
                yield f"{name} got {len(replies)} replies"
            elif not replies[0].text.startswith(command.reply_opens):
                yield f"{name} was not answered with “{command.reply_opens}”"
            elif phrases.FAULT in replies[0].text:
                yield f"{name} was lost to a fault"
        heard = {it.at for it in self.commands if it.kind == "button"}
        for press in () if self.journal.store_losses else self.journal.presses:
            owed = press.delivery.status == "OK" and press.by in self.moments[-1].writers
            if owed and press.at not in heard and not self.script.has("take_access"):
                yield f"the press at {press.at} got no reply"

    def _needs_no_reply(self, command):
        """A labelling that was taken back, or whose author has been told that they may not."""
        if command.kind != "label" or self.replies(command):
            return False
        removed = any(at > command.at and ref == command.ref for at, ref in self.journal.removals)
        refused = any(not it.policies.trusts(command.by) for it in self.moments[command.at :])
        said = (it.text for it in self.journal.said if it.ref == command.ref)
        told = any(phrases.NO_ACCESS in text or phrases.UNNAMED in text for text in said)
        return removed or (refused and told)

    def _neglect(self, promise):
        """A unit that was queued has landed, has left with a reason, or has cause to wait."""
        since = self.moments[promise.command.at :]
        replaced = any(
            it.heads.keys() & promise.heads.keys()
            or it.command.words == promise.command.words == "run"
            for it in self.promises
            if it.reply.at > promise.reply.at
        )
        closed = any(m.pulls[ref].state != "open" for m in since for ref in promise.heads if ref in m.pulls)  # fmt: skip
        if replaced or closed or self.was_withdrawn(promise, len(self.moments)):
            return None
        if any(self.was_told(promise, words) for words in _ENDINGS) or self.journal.store_losses:
            return None
        if self._was_routine_push(promise):
            return None
        if not all(map(self.is_shown_in_line, promise.heads)):
            return "is gone without a word"
        shown = self.status_of(next(iter(promise.heads)))
        return None if self._may_wait(promise) else f"is stuck:\n{shown}"

    def _was_routine_push(self, promise):
        """A policy's lone pull request leaves in silence if its new head needs no new request."""
        if promise.command.kind != "policy" or len(promise.heads) > 1:
            return False
        ((ref, head),) = promise.heads.items()
        later = (it for it in self.moments[promise.command.at :] if it.pulls[ref].head != head)
        return any(it.policies.queueing(it.marks[ref], approved=True) for it in later)

    def _may_wait(self, promise):
        now = self.moments[-1]
        closed = {branch for said in self.journal.said for branch in self._still_closed(said)}
        if any(now.pulls[ref].branch in closed for ref in promise.heads):
            return True
        declined = (it for it in self.journal.said if it.text.startswith(phrases.NOT_ADOPTED))
        if promise.command.words == "run" and any(it.at > promise.reply.at for it in declined):
            return True  # The edit of its plan still waits for `adopt`.
        if self.script.sign_offs or self.script.strict or self.journal.unapproved_combinations():
            return True
        for ref in promise.heads:
            pull = now.pulls[ref]
            if now.conclusion(ref) == "failure" or not passes_ci(now.files[pull.branch]):
                return True
            if not now.is_cleared(ref) or now.is_stacked(ref) or is_in_doubt(self.journal, ref):
                return True
            if now.is_blocked(ref) or (self.script.fragments and now.lacks_fragment(ref)):
                return True
            by_policy, marks = promise.command.kind == "policy", now.marks[ref]
            if (
                by_policy
                and now.policies.queueing(marks, True)
                and not now.policies.queueing(marks)
            ):
                return True  # An outsider's head has lost its approval.
            for view in now.views(ref):
                awaited = view.unmet(ref) | (view.partners(ref) if view.is_tied(ref) else set())
                outside = any(view.carrier(each) not in promise.heads for each in awaited)
                if outside or view.is_held(ref) or view.name in now.frozen:
                    return True
        return False

    def _still_closed(self, said):
        """The branches of the hold, pause or stop that this told of, unless it has been lifted."""
        if phrases.HALFWAY in said.text and not self._was_released(said):
            return self._of_landing(said)
        if phrases.PAUSED in said.text:
            then, now = self.moments[said.at].tips, self.moments[-1].tips
            return {it for it in self._branches(said, self._mates(said)) if then[it] == now[it]}
        if phrases.STOPPED in said.text:
            later = {it.words for it in self.journal.commands if it.at > said.at}
            stopped = {name for it in self._branches(said, [said.ref]) for name in channels_of(*it)}
            left = (name for name in stopped if f"unfreeze {name}" not in later)
            return {branch for name in left for branch in CHANNELS[name].items()}
        return set()

    def _mates(self, said):
        units = (it for it in self.promises if said.ref in it.heads and it.command.at < said.at)
        return {ref for unit in units for ref in unit.heads}

    def _branches(self, said, refs):
        earlier = self.moments[: said.at]
        return {m.pulls[ref].branch for m in earlier for ref in refs if ref in m.pulls}

    def _was_released(self, said):
        """What the landing owed has come, or was given up."""
        units = (it for it in self.promises if said.ref in it.heads and it.reply.at > said.at)
        refs = {said.ref}.union(*(unit.heads for unit in units))
        later = (it for it in self.journal.said if it.at > said.at and it.ref in refs)
        landed = self.moments[-1].pulls[said.ref].state == "merged"
        return landed or any(phrases.RELEASED in it.text for it in later)

    def _of_landing(self, said):
        """The unit's branches, and those of the units that were tested in a batch with it."""
        mates = self._mates(said)
        own = self._branches(said, mates)
        changes = [(repo_of(ref), it) for ref, it in self.journal.heads.values() if ref in mates]
        runs = [run for run in self.journal.runs if run.at < said.at]
        names = {
            run.candidate
            for run in runs
            if any(repo == run.repo and files <= run.files for repo, files in changes)
        }
        repos = {run.repo for run in runs if run.candidate in names}
        channels = {name for branch in own for name in channels_of(*branch)}
        return own | {(repo, CHANNELS[name][repo]) for name in channels for repo in repos}

    def _repeats(self):
        for ref in self.journal.refs:
            if sum("merge-train:status" in it.body for it in self.journal.thread(ref).comments) > 1:
                yield f"comments: {ref} has more than one status comment"
        told = [(said.ref, said.marker) for said in self.journal.said]
        if self.journal.store_losses:  # A notice may then be repeated, but never a reply.
            told = [each for each in told if each[1].startswith("reply-")]
        for ref, marker in {each for each in told if told.count(each) > 1}:
            yield f"comments: {marker} was posted twice on {ref}"
