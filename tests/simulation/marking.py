"""What people and Apps do with labels, titles and the check's button."""

from tests.simulation.oracle.marks import QUEUE_LABEL, WIP_PREFIXES
from tests.simulation.oracle.records import Command, Press
from tests.simulation.oracle.truth import repo_of
from tests.simulation.stage import Moot


class Marking:
    def __init__(self, stage):
        self._stage, self._journal = stage, stage.journal

    async def label(self, ref, name, by="maintainer", hasty=False):
        """Unless it is hasty, it comes in a later second than the step before."""
        await self._begin(ref, hasty, is_due=lambda marks: not marks.has(name))
        await (await self._stage.thread(ref, by)).label(name)
        if name == QUEUE_LABEL:
            at, event = len(self._journal.moments), self._journal.thread(ref).events[-1]
            login, head = event.actor.login, self._stage.now.pulls[ref].head
            asked = Command(at, event.id, ref, "add", login, kind="label", head=head)
            self._journal.commands.append(asked)

    async def unlabel(self, ref, name, by="triager", hasty=False):
        await self._begin(ref, hasty, is_due=lambda marks: marks.has(name))
        await (await self._stage.thread(ref, by)).unlabel(name)
        if name == QUEUE_LABEL:
            self._journal.removals.append((len(self._journal.moments), ref))

    async def _begin(self, ref, hasty, is_due):
        self._stage.require_open(ref)
        if not is_due(self._journal.marks(ref)):
            raise Moot
        if not hasty:
            self._stage.pause()

    async def retitle(self, ref, prefix):
        self._stage.require_open(ref)
        title = old = self._journal.thread(ref).title
        for each in WIP_PREFIXES:
            title = title.removeprefix(each)
        if prefix + title == old:
            raise Moot
        await (await self._stage.thread(ref)).edit(title=prefix + title)

    async def press(self, ref, by="maintainer", on_first_head=False):
        """The button of the latest check, or of one on a page that has been open for long."""
        self._stage.require_open(ref)
        stage, button = self._stage, f"queue-{ref.partition('#')[2]}"
        runs = [
            run
            for run in self._journal.repo(repo_of(ref)).check_runs.values()
            if any(action["identifier"] == button for action in run.actions)
        ]
        if not runs:
            raise Moot
        run, sent = runs[0 if on_first_head else -1], []
        observers = stage.sandbox.webhooks.observers
        observers.append(sent.append)
        stage.sandbox.press(stage.repos[repo_of(ref)], {"id": run.id}, button, stage.people[by])
        observers.pop()
        self._journal.presses.append(Press(ref, by, run.suite.sha, sent[0]))
