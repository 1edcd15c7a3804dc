"""The train's seven guarantees and the truth of checks, judged on the journal alone.

Nobody can look and push in one instant. So a condition of a landing must have held at some moment
of its window: after its tree passed and after the bot last rested, and before the push.
"""

import re
from dataclasses import dataclass
from functools import cached_property

from tests.simulation.journal import Command, Said
from tests.simulation.people import SHARED, passes_ci
from tests.simulation.truth import BRANCHES, channels_of, closure, repo_of

_LEFT, _HALFWAY = "**Left the train.**", "A landing stopped halfway."
_PIN = re.compile(r" at `([0-9a-f]{8})`")
_UNEARNED = ("would not give the bot", "shares no history", "refused the push", "never started")


@dataclass(frozen=True, eq=False)
class Promise:
    """A unit that the bot said it had queued."""

    command: Command
    reply: Said
    heads: dict[str, str]


def false_checks(journal):
    """For when the bot is quiet, and has had every chance to hear of everything."""
    now = journal.moments[-1]
    wanted = {
        (ref, pull.head, f"merge-train / {pull.base}"): now.conclusion(ref)
        for ref, pull in now.pulls.items()
        if pull.state == "open"
    }
    for repo, name in BRANCHES:
        tip = now.tips[repo, name]
        wanted[f"{repo}#:{name}", tip, "merge-train tip"] = now.tip_conclusion(repo, tip)
    for (ref, commit, name), conclusion in wanted.items():
        runs = journal.repo(repo_of(ref)).check_runs.values()
        own = [run for run in runs if (run.suite.sha, run.name) == (commit, name)]
        if not own or own[-1].conclusion != conclusion:
            found = f"{own[-1].conclusion}\n{own[-1].output['summary']}" if own else "missing"
            yield f"check: `{name}` on {ref.replace('#:', ':')} should be {conclusion}, but is {found}"


class Examiner:
    def __init__(self, journal, checks):
        self.journal, self.moments, self.checks = journal, journal.moments, checks

    def breaches(self):
        """For the end of a story, when every reply has been posted."""
        for move in self.journal.moves:
            for guarantee, what in self._of_move(move):
                yield f"guarantee {guarantee}: at {move.at}, {':'.join(move.branch)} {what}"
        for said in self.journal.said:
            if _LEFT in said.text and not self._is_deserved(said):
                yield f"guarantee 6: at {said.at}, {said.ref} was blamed without cause"
        yield from (f"guarantee 7: {what}" for what in self._of_commands())
        for promise in self.promises:
            if what := self._neglect(promise):
                yield f"guarantee 7: {', '.join(promise.heads)}, queued at {promise.command.at}, {what}"
        yield from self._left_behind()

    def _replies(self, command):
        return [it for it in self.journal.said if it.marker == f"reply-comment-{command.id}"]

    @cached_property
    def promises(self):
        heads = {head[:8]: (ref, head) for head, (ref, _) in self.journal.heads.items()}
        return [
            Promise(command, reply, dict(heads[short] for short in pins))
            for command in self.journal.commands
            for reply in self._replies(command)[:1]
            if reply.text.startswith("Queued for")
            for line in reply.text.splitlines()
            if (pins := _PIN.findall(line))
        ]

    def _files(self, promise, branch):
        """What it would bring to a branch of one repository."""
        heads = (head for ref, head in promise.heads.items() if repo_of(ref) == branch[0])
        return frozenset().union(*(self.journal.heads[head][1] for head in heads))

    def _of_move(self, move):
        before, after = (self.moments[at].files[move.branch] for at in (move.at - 1, move.at))
        if move.forced:
            yield 4, "moved backwards"
        if lost := before - after:
            yield 6 if SHARED in dict(lost) else 4, f"lost {sorted(dict(lost))}"
        if self._passed_at(move) is None:
            yield 1, "has a tree that has not passed every required check"
            return
        unexplained = after - before
        for ref, promises in self._landed(move).items():
            unexplained -= self.journal.heads[promises[0].heads[ref]][1]
            earlier = (
                it for it in self.journal.moves if it.branch == move.branch and it.at < move.at
            )
            if sum(promises[0] in self._landed(it).get(ref, ()) for it in earlier) >= len(promises):
                yield 4, f"got {ref} again, after someone had taken it away"
            objections = [list(self._objections(move, ref, each)) for each in promises]
            yield from min(objections, key=len)
        if unexplained:
            yield 2, f"gained {sorted(dict(unexplained))}, which nobody had queued there"

    def _landed(self, move):
        """The pull requests that it brought, each with the promises that may account for that."""
        before, after = (self.moments[at].files[move.branch] for at in (move.at - 1, move.at))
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
        return max(first.values()) if first.keys() == set(self.checks) else None

    def _window_opens(self, move, promise):
        """The intent is final from a landing's first push, so its later parts share that window."""
        own = max(self._passed_at(move) or 0, *(at for at in self.journal.rests if at < move.at))
        brought = self._files(promise, move.branch)
        names = {run.candidate for run in self.journal.runs if run.repo == move.branch[0] and brought <= run.files}  # fmt: skip
        earlier = [
            self._window_opens(other, promise)
            for other in self.journal.moves
            if promise.command.at < other.at < move.at and other.branch[0] != move.branch[0]
            if names & {run.candidate for run in self._runs(other)}
            or self._files(promise, other.branch)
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
        if self._withdrawn(promise, move.at):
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

    def _arrives(self, view, part, moments):
        """Whether what would have brought it at that time is on its branch at one of these."""
        carrier = view.carrier(part)
        if carrier is None:
            return False
        versions = [files for ref, files in self.journal.heads.values() if ref == carrier]
        return any(files <= m.files[view.branch(part)] for files in versions for m in moments)

    def _lacks_need(self, view, move, ref, promise):
        moments = self.moments[self._window_opens(move, promise) : move.at + 1]
        missing = [need for need in view.unmet(ref) if not self._arrives(view, need, moments)]
        # Where a unit's repositories need each other, one of them has to go first.
        return any(not _needs_back(view, promise, need, move.branch[0]) for need in missing)

    def _splits_unit(self, view, move, ref):
        if not view.is_tied(ref):
            return False
        told = any(said.at > move.at and _HALFWAY in said.text for said in self.journal.said)
        for part in view.partners(ref):
            here = view.branch(part) == move.branch
            moments = self.moments[move.at : move.at + 1 if here else None]
            if not self._arrives(view, part, moments) and (here or not told):
                return True
        return False

    def _withdrawn(self, promise, before):
        for command in self.journal.commands:
            if command.ref in promise.heads and command.at < before:
                for reply in self._replies(command):
                    if reply.at > promise.reply.at and reply.text.startswith("Taken off the train"):
                        return True
        tried = any(command.words == "try" for command in self.journal.commands)
        return not tried and self._told(promise, _LEFT, before)

    def _told(self, promise, words, before=None):
        later = (it for it in self.journal.said if promise.reply.at < it.at < (before or 10**9))
        return any(said.ref in promise.heads and words in said.text for said in later)

    def _is_deserved(self, said):
        units = [it for it in self.promises if said.ref in it.heads and it.reply.at < said.at]
        if "on the candidate for" in said.text:
            return any(self._failed_alone(promise, said.at) for promise in units)
        if "conflicts" in said.text:
            return any(self._has_rival(promise, said.at) for promise in units)
        return not any(words in said.text for words in _UNEARNED)

    def _sound_trees(self, repo, at):
        tips = {files for m in self.moments[:at] for (name, _), files in m.files.items() if name == repo}  # fmt: skip
        runs = (run for run in self.journal.runs if run.at < at and run.repo == repo)
        return tips | {
            run.files for run in runs if (run.check, run.conclusion) == ("ci", "success")
        }

    def _failed_alone(self, promise, at):
        """On top of nothing but what had landed or passed."""
        for run in self.journal.runs:
            own = self._files(promise, (run.repo,))
            failed = run.at < at and run.conclusion == "failure" and own
            if failed and any(tree | own == run.files for tree in self._sound_trees(run.repo, at)):
                return True
        return False

    def _has_rival(self, promise, at):
        for repo in map(repo_of, promise.heads):
            own = {file for file in self._files(promise, (repo,)) if file[0] == SHARED}
            others = {f for tree in self._sound_trees(repo, at) for f in tree if f[0] == SHARED}
            if own and len(own | others) > 1:
                return True
        return False

    def _of_commands(self):
        for command in self.journal.commands:
            replies, name = self._replies(command), f"`{command.words}` at {command.at}"
            if len(replies) != 1:
                yield f"{name} got {len(replies)} replies"
            elif not replies[0].text.startswith(command.reply_opens):
                yield f"{name} was not answered with “{command.reply_opens}”"
            elif "a fault of the bot" in replies[0].text:
                yield f"{name} was lost to a fault"

    def _neglect(self, promise):
        """A unit that was queued has landed, has left with a reason, or has cause to wait."""
        since, now = self.moments[promise.command.at :], self.moments[-1]
        replaced = any(
            it.reply.at > promise.reply.at and it.heads.keys() & promise.heads.keys()
            for it in self.promises
        )
        closed = any(m.pulls[ref].state != "open" for m in since for ref in promise.heads if ref in m.pulls)  # fmt: skip
        ended = (_LEFT, _HALFWAY, "already on the branch", "**landed**")
        if replaced or closed or self._withdrawn(promise, len(self.moments)):
            return None
        if any(self._told(promise, words) for words in ended):
            return None
        for ref in promise.heads:
            shown = [
                it.body for it in self.journal.thread(ref).comments if "**Train:** " in it.body
            ]
            if not re.search(r"\*\*Train:\*\* (queued|being)", "".join(shown)):
                return "is gone without a word"
        return None if self._may_wait(now, promise) else f"is stuck:\n{shown[0]}"

    def _may_wait(self, now, promise):
        if any(
            _HALFWAY in said.text or "train is paused" in said.text for said in self.journal.said
        ):
            return True
        for ref in promise.heads:
            if now.conclusion(ref) == "failure" or not passes_ci(now.files[now.pulls[ref].branch]):
                return True
            for view in now.views(ref):
                awaited = view.unmet(ref) | (view.partners(ref) if view.is_tied(ref) else set())
                outside = any(view.carrier(each) not in promise.heads for each in awaited)
                if outside or view.is_held(ref) or view.name in now.frozen:
                    return True
        return False

    def _left_behind(self):
        for ref in self.journal.refs:
            if sum("merge-train:status" in it.body for it in self.journal.thread(ref).comments) > 1:
                yield f"comments: {ref} has more than one status comment"
        told = [(said.ref, said.marker) for said in self.journal.said]
        for ref, marker in {each for each in told if told.count(each) > 1}:
            yield f"comments: {marker} was posted twice on {ref}"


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
