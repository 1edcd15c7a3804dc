"""Whether the bot's syncs and reverts hold what was asked for, are opened once, and land whole.

`Landings` judges their landings as it does anyone's. Nothing here believes their descriptions.
"""

from tests.simulation.oracle import phrases, windows
from tests.simulation.oracle.landings import Landings
from tests.simulation.oracle.truth import FRAGMENTS, repo_of


class Proposals(Landings):
    def breaches(self):
        journal = self.journal
        for ref in journal.proposals:
            yield from (f"proposal: {ref} {what}" for what in self._of_opening(ref))
        for move in journal.moves if journal.proposals else ():
            landed = self.landed(move)
            if not landed:
                yield f"proposal: at {move.at}, {':'.join(move.branch)} moved for no landing"
            for ref in landed.keys() & journal.proposals.keys():
                for what in self._of_landing(move, ref, landed[ref][-1]):
                    yield f"proposal: at {move.at}, {ref} landed {what}"

    def _requests(self, ref, before):
        """Those of writers."""
        for command in self.journal.commands:
            if command.words.startswith(self.journal.proposals[ref]) and command.at < before:
                first = windows.opens(self.journal, windows.ANYTHING, command.at, before)
                if any(command.by in it.writers for it in self.moments[first:before]):
                    yield command

    def _of_opening(self, ref):
        journal, repo = self.journal, repo_of(ref)
        at, then = next((at, it) for at, it in enumerate(self.moments) if ref in it.pulls)
        if not any(self._requests(ref, at)):
            yield "was opened, though no writer had asked"
        others = (it for it in then.open_refs if it != ref and repo_of(it) == repo)
        if any(journal.proposals.get(it) == journal.proposals[ref] for it in others):
            yield "was opened beside another for the same"
        for head, files in {(it.pulls[ref].head, it.pulls[ref].files) for it in self.moments[at:]}:
            code = {file for file in files if not file[0].startswith(FRAGMENTS)}
            if journal.proposals[ref] == "revert":
                if code != _taken_back(journal.undoes[ref]):
                    yield f"changes {sorted(dict(code))}, which is not the revert that was asked for"
            elif head not in {it.tips[repo, "main"] for it in self.moments}:
                yield "has a head that was never the tip of its source"

    def _of_landing(self, move, ref, promise):
        git, tip = self.journal.repo(repo_of(ref)).git, self.moments[move.at].tips[move.branch]
        if self.journal.proposals[ref] == "sync" and not git.reaches(tip, promise.heads[ref]):
            yield "without its history"
        excused = self.was_said(phrases.HALFWAY, move.at) or self.lost_store_after(move.at)
        for branch, files in self._whole(move, ref, promise):
            if not files <= self.moments[-1].files[branch] and not excused:
                yield f"in part: {':'.join(branch)} never followed"
        for rule in self._unmet(move, move.at) - self._unmet(move, move.at - 1):
            yield f"out of order, as {rule}"

    def _whole(self, move, ref, promise):
        """Each branch, with what it has once all has landed that was asked for."""
        if self.journal.proposals[ref] == "revert":
            changes = self.journal.to_revert.items()
            return [((repo_of(it), move.branch[1]), _taken_back(code)) for it, (_, code) in changes]
        asked = list(self._requests(ref, move.at))
        done = [
            command
            for command in asked
            for reply in self.replies(command)
            if phrases.TO_LAND in reply.text and reply.at < promise.command.at
        ]
        then = self.moments[(done[-1:] or asked or [move])[0].at]
        repos = (it for it in self.script.repos if (it, "beta") in then.files)
        return [((repo, "beta"), then.files[repo, "main"]) for repo in repos]

    def _unmet(self, move, at):
        """The needs of the changes that are in the channel."""
        (view,) = self.moments[at].views(next(iter(self.landed(move))))
        needs = (rule for rule in view.rules if rule.kind == "needs")
        return {rule for rule in needs if view.has(rule.subject) and not view.has(rule.target)}


def _taken_back(files):
    return {(path, "") for path, _ in files}
