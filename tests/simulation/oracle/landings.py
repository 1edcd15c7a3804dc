"""The guarantees, judged on each move of a branch by the bot.

Nobody can look and push in one instant. So a condition of a landing must have held at some moment
of its window: after its tree passed and after the bot last rested, and before the push.
"""

from tests.simulation.oracle import phrases
from tests.simulation.oracle.promises import Examiner
from tests.simulation.oracle.truth import SHARED, channels_of, closure, repo_of


class Landings(Examiner):
    def breaches(self):
        for move in self.journal.moves:
            for guarantee, what in self._of_move(move):
                yield f"guarantee {guarantee}: at {move.at}, {':'.join(move.branch)} {what}"

    def _of_move(self, move):
        before, after = (self.moments[at].files[move.branch] for at in (move.at - 1, move.at))
        if move.forced:
            yield 4, "moved backwards"
        if lost := before - after:
            yield 6 if SHARED in dict(lost) else 4, f"lost {sorted(dict(lost))}"
        if self._passed_at(move) is None and not self._was_overtaken(move):
            yield 1, "has a tree that has not passed every required check"
            return
        if self._is_stopped(move):
            yield 1, "moved again after an untested tree had landed"
        unexplained = after - self._known_before(move)
        for ref, promises in self._landed(move).items():
            unexplained -= self.journal.heads[promises[0].heads[ref]][1]
            if not self.journal.carried(ref) <= after:
                yield 3, f"took {ref} without the pull request below it"
            earlier = (
                it for it in self.journal.moves if it.branch == move.branch and it.at < move.at
            )
            if sum(promises[0] in self._landed(it).get(ref, ()) for it in earlier) >= len(promises):
                yield 4, f"got {ref} again, after someone had taken it away"
            objections = [list(self._objections(move, ref, each)) for each in promises]
            yield from min(objections, key=len)
        if unexplained:
            yield 2, f"gained {sorted(dict(unexplained))}, which nobody had queued there"

    def _races(self, move):
        """When others had just moved the branch. GitHub's API merges onto wherever it is by then."""
        rested = max(at for at in self.journal.rests if at < move.at)
        others = set(range(rested + 1, move.at)) - {it.at for it in self.journal.moves}
        tips = [moment.tips[move.branch] for moment in self.moments]
        return [at for at in others if self.script.by_api and tips[at] != tips[at - 1]]

    def _was_overtaken(self, move):
        return bool(self._races(move)) and self.was_said(phrases.STOPPED, move.at)

    def _known_before(self, move):
        """A combined pull request holds its base, so it brings back what a race has rewritten."""
        times = (move.at, *self._races(move))
        return frozenset().union(*(self.moments[at - 1].files[move.branch] for at in times))

    def _is_stopped(self, move):
        asked = (it for it in self.journal.commands if it.at < move.at)
        lifts = (self.replies(it) for it in asked if it.words.startswith("unfreeze"))
        lifted = max((reply.at for replies in lifts for reply in replies), default=0)
        earlier = (it for it in self.journal.moves if lifted < it.at < move.at)
        return any(it.branch == move.branch and self._passed_at(it) is None for it in earlier)

    def _landed(self, move):
        """The pull requests that it brought, each with the promises that may account for that."""
        before, after = self._known_before(move), self.moments[move.at].files[move.branch]
        found = {}
        for promise in self.promises:
            for ref, head in promise.heads.items():
                files, seen = self.journal.heads[head][1], self.moments[: promise.reply.at + 1]
                aimed = any(ref in m.pulls and m.pulls[ref].branch == move.branch for m in seen)
                if promise.command.at < move.at and aimed and files <= after and files - before:
                    found.setdefault(ref, []).append(promise)
        for ref, promises in found.items():
            sizes = {each: len(self.journal.heads[each.heads[ref]][1]) for each in promises}
            found[ref] = [each for each in promises if sizes[each] == max(sizes.values())]
        return found

    def _runs(self, move):
        tree = move.branch[0], self.moments[move.at].files[move.branch]
        return [run for run in self.journal.runs if (run.repo, run.files) == tree]

    def _passed_at(self, move):
        passes = [run for run in self._runs(move) if run.conclusion == "success"]
        first = {run.check: run.at for run in reversed(passes) if run.at < move.at}
        return max(first.values()) if first.keys() == set(self.script.checks) else None

    def _window_opens(self, move, promise):
        """The intent is final from a landing's first push, so its later parts share that window."""
        own = max(self._passed_at(move) or 0, *(at for at in self.journal.rests if at < move.at))
        brought = self.brought(promise, move.branch[0])
        names = {run.candidate for run in self.journal.runs if run.repo == move.branch[0] and brought <= run.files}  # fmt: skip
        earlier = [
            self._window_opens(other, promise)
            for other in self.journal.moves
            if promise.command.at < other.at < move.at and other.branch[0] != move.branch[0]
            if names & {run.candidate for run in self._runs(other)}
            or self.brought(promise, other.branch[0])
        ]
        return max(min([own, *earlier]), promise.command.at)

    def _objections(self, move, ref, promise):
        window = self.moments[self._window_opens(move, promise) : move.at]
        asked = self.moments[promise.command.at : promise.reply.at + 1]
        after, head = self.moments[move.at], promise.heads[ref]
        pinned = {_pin(m, ref) for m in asked if ref in m.pulls and m.pulls[ref].head == head}
        window = [moment for moment in window if ref in moment.pulls]
        if not any(_pin(moment, ref) in pinned for moment in window):
            yield 2, f"took {ref}, whose head, base, state or rules were not those that were queued"
        heads = (m.pulls[ref].head for m in self.moments[: promise.command.at] if ref in m.pulls)
        if ref in self.journal.forks and head not in heads:
            yield 2, f"took a head of the fork {ref} that came after the command"
        if not self._was_cleared(move, ref, promise):
            yield 2, f"took {ref}, which its reviews did not allow"
        if self.was_withdrawn(promise, move.at):
            yield 7, f"took {ref} after it had left the train"
        mates = [it for it in promise.heads if asked[-1].pulls[it].branch == move.branch]
        if any(not self.journal.heads[promise.heads[it]][1] <= after.files[move.branch] for it in mates):  # fmt: skip
            yield 3, f"took {ref} without the rest of its unit on that branch"
        for name in channels_of(*move.branch):
            views = [moment.channels[name] for moment in window]
            if all(view.is_held(ref) or view.heir(ref) for view in views):
                yield 2, f"took {ref}, which was held or superseded in {name}"
            if all(self._lacks_need(view, move, ref, promise) for view in views):
                yield 3, f"took {ref} without what must come first in {name}"
            if all(self._splits_unit(view, move, ref) for view in views):
                yield 5, f"took {ref}, and the rest of its unit never followed in {name}"
            if "hotfix" not in promise.command.words and all(_is_frozen(view, promise) for view in views):  # fmt: skip
                yield 7, f"took {ref} while {name} was frozen"

    def _was_cleared(self, move, ref, promise):
        """Reviews may have been read before CI began, if the bot has not rested since."""
        opens = self._window_opens(move, promise)
        rested = max(at for at in self.journal.rests if at <= opens)
        pulls = (m.pulls[ref] for m in self.moments[rested : move.at] if ref in m.pulls)
        return any(map(self.is_cleared, pulls))

    def _arrives(self, view, part, moments):
        """Whether what would have brought it at that time is on its branch at one of these."""
        carrier = view.carrier(part)
        if carrier is None:
            return False
        carriers = {carrier, *view.includers(part)}
        versions = [files for ref, files in self.journal.heads.values() if ref in carriers]
        return any(files <= m.files[view.branch(part)] for files in versions for m in moments)

    def _lacks_need(self, view, move, ref, promise):
        moments = self.moments[self._window_opens(move, promise) : move.at + 1]
        missing = [need for need in view.unmet(ref) if not self._arrives(view, need, moments)]
        # Where a unit's repositories need each other, one of them has to go first.
        return any(not _needs_back(view, promise, need, move.branch[0]) for need in missing)

    def _splits_unit(self, view, move, ref):
        if not view.is_tied(ref):
            return False
        told = self.was_said(phrases.HALFWAY, move.at)
        for part in view.partners(ref):
            here = view.branch(part) == move.branch
            moments = self.moments[move.at : move.at + 1 if here else None]
            if not self._arrives(view, part, moments) and (here or not told):
                return True
        return False


def _pin(moment, ref):
    pull = moment.pulls[ref]
    own = (rule for view in moment.views(ref) for rule in view.rules if rule.subject == ref)
    rules = frozenset((r.kind, r.target) for r in own if r.kind in ("needs", "after", "hold"))
    return pull.state, pull.head, pull.base, rules


def _is_frozen(view, promise):
    urgent = any(view.is_urgent(ref) for ref in promise.heads if ref in view.moment.pulls)
    return view.name in view.moment.frozen and not urgent


def _needs_back(view, promise, need, repo):
    """Whether that need is in the unit, in a repository that in turn waits for this one."""
    moment = view.moment
    members = [ref for ref in promise.heads if ref in moment.pulls]

    def providers(name):
        own = (ref for ref in members if repo_of(ref) == name)
        return {repo_of(it) for ref in own for each in moment.views(ref) for it in each.unmet(ref)}

    elsewhere = view.carrier(need) in members and repo_of(need) != repo
    return elsewhere and repo in closure({repo_of(need)}, providers)
