"""What people do in the release cycle: ask for a sync, a revert or a release, and take a tag."""

from tests.simulation.oracle.records import Tag
from tests.simulation.oracle.truth import FRAGMENTS
from tests.simulation.stage import Moot


class Releasing:
    def __init__(self, stage):
        self._stage, self._journal = stage, stage.journal

    async def _ask(self, ref, words, by):
        await self._stage.write(ref, words, "That needs write access" * (by == "outsider"), by)

    async def ask_for_sync(self, by):
        await self._ask("vllm#1", "sync beta", by)

    async def ask_for_revert(self, ref, by):
        now = self._stage.now
        for each in {ref}.union(*(view.partners(ref) for view in now.views(ref))):
            pull = now.pulls[each]
            code = frozenset(it for it in pull.files if not it[0].startswith(FRAGMENTS))
            self._journal.to_revert.setdefault(each, (now.tips[pull.branch], code))
        await self._ask(ref, "revert it drops replies", by)

    async def ask_for_release(self, channel, tag, by):
        """In a second of its own, so that it is plain which tips its author saw."""
        self._stage.pause()
        await self._ask("vllm#1", f"release {channel} {tag}", by)
        self._stage.pause()

    async def take_tag(self, repo, name):
        """For a commit that is on no channel's branch."""
        own = self._stage.repos[repo]
        commit = await own.commit("elsewhere", {"elsewhere": f"{len(self._journal.moments)}\n"})
        await own.request("POST", "/git/refs", {"ref": f"refs/tags/{name}", "sha": commit})
        self._journal.rival_tags.append(Tag(len(self._journal.moments), repo, name, commit, True))

    async def free_tag(self, repo, name):
        commit = self._journal.repo(repo).refs.get(f"refs/tags/{name}")
        if commit not in {it.commit for it in self._journal.rival_tags}:
            raise Moot
        await self._stage.repos[repo].request("DELETE", f"/git/refs/tags/{name}")
        self._journal.rival_tags.append(Tag(len(self._journal.moments), repo, name, "", False))
