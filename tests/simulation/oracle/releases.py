"""Whether each tag was asked for and earned, and whether a release that began has finished."""

from tests.simulation.oracle import phrases, windows
from tests.simulation.oracle.promises import Examiner
from tests.simulation.oracle.truth import CHANNELS


class Releases(Examiner):
    def breaches(self):
        for tag in (it for it in self.journal.tags if not it.is_new):
            yield f"release: at {tag.at}, the tag {tag.name} of {tag.repo} was moved or deleted"
        for name in sorted({it.name for it in self.journal.tags}):
            tags = [it for it in self.journal.tags if it.name == name]
            asked = [
                it for it in self.journal.commands if it.words.split()[::2] == ["release", name]
            ]
            objections = [list(self._of_request(it, tags)) for it in asked if it.at < tags[0].at]
            found = min(objections, key=len, default=["was made, though nobody had asked"])
            yield from (f"release: {name} {what}" for what in (*found, *self._of_end(asked, tags)))

    def _of_request(self, command, tags):
        """One request must account for all the tags, as they were stored together."""
        channel, seen = command.words.split()[1], self.moments[command.at]
        first = windows.opens(self.journal, windows.ANYTHING, command.at, tags[0].at)
        window = range(first, tags[0].at)
        if not any(command.by in self.moments[at].writers for at in window):
            yield f"was made for {command.by}, who may not ask for that"
        for tag in tags:
            if tag.commit != seen.tips[tag.repo, CHANNELS[channel][tag.repo]]:
                yield f"is not, in {tag.repo}, the tip that its author saw"
            if not any(self._is_green(tag, at) for at in window):
                yield f"is, in {tag.repo}, a commit that was not green"
            if seen.channels[channel].is_unsound(tag.repo):
                yield f"has, in {tag.repo}, a change without its need or its unit"

    def _is_green(self, tag, at):
        """By its own latest result, or else by a run of the tree that the train landed."""
        journal = self.journal
        runs = [it for it in journal.runs if it.check == "ci" and it.by_ci and it.at <= at]
        own = [
            it for it in (*runs, *journal.tip_results) if it.commit == tag.commit and it.at <= at
        ]
        latest = max(own, key=lambda it: it.at).conclusion if own else "pending"
        if latest != "pending":
            return latest == "success"
        landed = {self.moments[it.at].tips[it.branch] for it in journal.moves}
        passed = {(it.repo, it.files) for it in runs if it.conclusion == "success"}
        return tag.commit in landed and (tag.repo, journal.files(tag.repo, tag.commit)) in passed

    def _of_end(self, asked, tags):
        tagged, excused = {it.repo for it in tags}, self._may_be_unfinished(asked, tags[0])
        for repo in self.script.repos:
            made = sum(it["tag_name"] == tags[0].name for it in self.journal.repo(repo).releases)
            if made > (repo in tagged):
                yield f"has a release too many in {repo}"
            elif not made and not excused:
                yield f"was begun, and never finished in {repo}"

    def _may_be_unfinished(self, asked, first):
        """The bot has said that it stopped, with cause, and nobody has fixed that and asked again."""
        journal = self.journal
        later = [it for it in journal.said if it.at > first.at and f"`{first.name}`" in it.text]
        losses = [at for at in journal.store_losses if at > first.at]
        rivals = [it for it in journal.rival_tags if it.name == first.name]
        stops = [it.at for it in later if phrases.HALF_RELEASED in it.text]
        if stops and self.script.has("deny"):
            return True
        told = stops * bool(rivals)
        told += [it.at for it in later if phrases.INCOMPLETE in it.text and losses]
        if not told or (rivals and rivals[-1].is_new):
            return bool(told)
        fixed = max(told[0], *losses, *(it.at for it in rivals))
        return not any(it.at > fixed and it.by in self.moments[-1].writers for it in asked)
