"""The guarantees, judged on each move of a branch by the bot."""

from itertools import takewhile

from tests.simulation.oracle import phrases, windows
from tests.simulation.oracle.permission import Permission
from tests.simulation.oracle.truth import SHARED, channels_of, closure, repo_of


class Landings(Permission):
    def breaches(self):
        for move in self.journal.moves:
            for guarantee, what in self._of_move(move):
                yield f"guarantee {guarantee}: at {move.at}, {':'.join(move.branch)} {what}"
        yield from self.unreviewed_workflows()

    def _of_move(self, move):
        before, after = (self.moments[at].files[move.branch] for at in (move.at - 1, move.at))
        landed = self.landed(move)
        dropped = frozenset().union(*(self._dropped(ref, it[0]) for ref, it in landed.items()))
        undone = frozenset().union(*(self.journal.undoes.get(ref, ()) for ref in landed))
        if move.forced:
            yield 4, "moved backwards"
        if lost := before - after - dropped - undone:
            yield 6 if SHARED in dict(lost) else 4, f"lost {sorted(dict(lost))}"
        if kept := dropped & after:
            yield 2, f"has {sorted(dict(kept))}, which the head that landed had deleted"
        if self.passed_at(move) is None and not (self.is_forced(move) or self._was_overtaken(move)):
            yield 1, "has a tree that has not passed every required check"
            return
        if self._is_stopped(move):
            yield 1, "moved again after an untested tree had landed"
        if not self._may_skip_ci(move) and self._follows_untested_tip(move):
            yield 1, "moved after a forced landing, before its tip had been tested"
        unexplained = after - self._known_before(move)
        for ref, promises in landed.items():
            unexplained -= self.journal.heads[promises[0].heads[ref]][1]
            if not self.journal.carried(ref) <= after:
                yield 3, f"took {ref} without the pull request below it"
            earlier = (
                it for it in self.journal.moves if it.branch == move.branch and it.at < move.at
            )
            if sum(promises[0] in self.landed(it).get(ref, ()) for it in earlier) >= len(promises):
                yield 4, f"got {ref} again, after someone had taken it away"
            objections = [list(self._objections(move, ref, each)) for each in promises]
            yield from min(objections, key=len)
        if unexplained:
            yield 2, f"gained {sorted(dict(unexplained))}, which nobody had queued there"

    def _dropped(self, ref, promise):
        """The files that earlier heads had, and the queued one has not."""
        heads = [head for head, (owner, _) in self.journal.heads.items() if owner == ref]
        earlier = (self.journal.heads[it][1] for it in takewhile(promise.heads[ref].__ne__, heads))
        return frozenset().union(*earlier) - self.journal.heads[promise.heads[ref]][1]

    def _races(self, move):
        """When others had just moved the branch. GitHub's API merges onto wherever it is by then."""
        rested = max(at for at in self.journal.rests if at < move.at)
        rested = windows.opens(self.journal, windows.CONFIG, rested, move.at)
        others = set(range(rested + 1, move.at)) - {it.at for it in self.journal.moves}
        tips = [moment.tips[move.branch] for moment in self.moments]
        return [at for at in others if tips[at] != tips[at - 1] and self.journal.is_by_api(move)]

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
        untested = (it for it in earlier if it.branch == move.branch and self.passed_at(it) is None)
        return any(self._was_overtaken(it) or not self.is_forced(it) for it in untested)

    def is_forced(self, move):
        """It is untested, and someone had asked for that."""
        return self.passed_at(move) is None and self._may_skip_ci(move)

    def _skipped_ci(self, move):
        """Its tree may have passed by chance, as its candidate was pushed."""
        promises = [it for each in self.landed(move).values() for it in each]
        return self.is_forced(move) or {it.command.is_force for it in promises} == {True}

    def _may_skip_ci(self, move):
        return any(it.command.is_force for each in self.landed(move).values() for it in each)

    def _follows_untested_tip(self, move):
        earlier = (it for it in self.journal.moves if it.branch == move.branch and it.at < move.at)
        if not (forced := [it.at for it in earlier if self._skipped_ci(it)]):
            return False
        tips = {moment.files[move.branch] for moment in self.moments[forced[-1] : move.at]}
        new = {push.name for push in self.journal.pushes if push.at > forced[-1]}
        return not any(
            run.files in tips and run.by_ci and run.conclusion in ("success", "failure")
            for run in self.journal.runs
            if (run.repo, run.check) == (move.branch[0], "ci")
            and run.candidate in new
            and run.at < move.at
        )

    def landed(self, move):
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
            sizes = {each: self._rank(each.heads[ref]) for each in promises}
            found[ref] = [each for each in promises if sizes[each] == max(sizes.values())]
        return found

    def _rank(self, head):
        """Later versions of a change rank higher. A rebase makes no new version."""
        return list(self.journal.heads.values()).index(self.journal.heads[head])

    def _objections(self, move, ref, promise):
        if promise.command.is_force:
            yield from self.of_force(move, ref, promise)
        elif self.passed_at(move) is not None:
            yield from self.of_results(move, ref, promise)
        elif not self._was_overtaken(move):
            yield 1, f"took {ref} untested, though it was not forced"
        if self.passed_at(move) is not None or not self._was_overtaken(move):
            yield from self.of_sign_offs(move, ref)
        yield from self.of_request(move, ref, promise)
        yield from self.of_reviews(move, ref, promise)
        yield from self.of_marks(move, ref, promise)
        yield from self.of_way(move, ref, promise)
        yield from self._of_rules(move, ref, promise)

    def _of_rules(self, move, ref, promise):
        window = self.window(move, promise, windows.RULES, ref)
        asked, after = self.moments[promise.reply.at], self.moments[move.at].files[move.branch]
        mates = [it for it in promise.heads if asked.pulls[it].branch == move.branch]
        if any(not self.journal.heads[promise.heads[it]][1] <= after for it in mates):
            yield 3, f"took {ref} without the rest of its unit on that branch"
        if self.script.fragments and all(m.lacks_fragment(ref) for m in window):
            yield 2, f"took {ref}, which has no fragment"
        if all(ref in moment.unwanted for moment in window):
            yield 2, f"took {ref}, whose twin had been reverted"
        for name in channels_of(*move.branch):
            views = [moment.channels[name] for moment in window]
            if all(view.is_held(ref) or view.heir(ref) for view in views):
                yield 2, f"took {ref}, which was held or superseded in {name}"
            elif all(view.carries_held(ref) for view in views):
                yield 2, f"took {ref}, and with it a change that was held in {name}"
            if all(self._lacks_need(view, move, ref, window, promise) for view in views):
                yield 3, f"took {ref} without what must come first in {name}"
            if all(self._undoes_need(view, move, ref) for view in views):
                yield 3, f"took {ref}, and took away what it needs in {name}"
            if all(self._splits_unit(view, move, ref) for view in views):
                yield 5, f"took {ref}, and the rest of its unit never followed in {name}"
            commanded = self.window(move, promise, windows.COMMANDS, ref)
            is_hotfix = "hotfix" in promise.command.words or promise.command.is_force
            if not is_hotfix and all(_is_frozen(m.channels[name], promise) for m in commanded):  # fmt: skip
                yield 7, f"took {ref} while {name} was frozen"

    def _arrives(self, view, part, moments):
        """Whether what would have brought it at that time is on its branch at one of these."""
        carrier = view.carrier(part)
        if carrier is None:
            return False
        carriers = {carrier, *view.includers(part)}
        versions = [files for ref, files in self.journal.heads.values() if ref in carriers]
        return any(files <= m.files[view.branch(part)] for files in versions for m in moments)

    def _lacks_need(self, view, move, ref, window, promise):
        moments = [*window, self.moments[move.at]]
        missing = [need for need in view.unmet(ref) if not self._arrives(view, need, moments)]
        # Where a unit's repositories need each other, one of them has to go first.
        return any(not _needs_back(view, promise, need, move.branch[0]) for need in missing)

    def _undoes_need(self, view, move, ref):
        lost = (
            self.moments[move.at - 1].files[move.branch] - self.moments[move.at].files[move.branch]
        )
        undone = lost & frozenset().union(*self.journal.undoes.values())
        return any(view.moment.pulls[it.target].files & undone for it in view.binding("needs", ref))

    def _splits_unit(self, view, move, ref):
        if not view.is_tied(ref):
            return False
        told = self.was_said(phrases.HALFWAY, move.at) or self.lost_store_after(move.at)
        for part in view.partners(ref):
            here = view.branch(part) == move.branch
            moments = self.moments[move.at : move.at + 1 if here else None]
            if not self._arrives(view, part, moments) and (here or not told):
                return True
        return False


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
