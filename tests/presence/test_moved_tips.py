"""What is remembered from one tip, or told from an index, must never change an answer."""

from random import Random

import pytest

from bot.query.cache import GitCache, RepoHistory, RepoReader
from bot.query.presence import answer_presence
from rules.content import Change, PresenceOn
from tests.support.repos import numbered


class Story:
    """A branch on which changes are picked, reverted, renamed, merged and force-pushed away."""

    def __init__(self, repo, seed):
        self.repo, self.random, self.tips = repo, Random(seed), [repo["main"]]
        self.places = {name: name for name in "abc"}
        self.edits = [(name, line) for name in "abc" for line in (3, 15)]
        self.heads = [
            repo.commit("pr", {name: numbered(name, **{f"l{line}": f"new {line}"})}, on="base")
            for name, line in self.edits
        ]
        self.states = [(dict(self.places), frozenset())]

    def step(self):
        places, applied = self.states[-1]
        kind = self.random.choice(["toggle"] * 4 + ["rename", "merge", "other", "force"])
        if kind == "force":
            at = self.random.randrange(len(self.tips))
            del self.tips[at + 1 :], self.states[at + 1 :]
            return self.repo.branch("main", self.tips[-1])
        name, _ = edit = self.random.choice(self.edits)
        files, merging = {"other": f"{len(self.tips)}\n"} if kind == "other" else {}, ()
        if kind == "rename":
            files, places = {places[name]: None}, {**places, name: f"{places[name]}_"}
        elif kind == "merge":
            applied, merging = applied | {edit}, [self.heads[self.edits.index(edit)]]
        elif kind == "toggle":
            applied ^= {edit}
        lines = {f"l{line}": f"new {line}" for own, line in applied if own == name}
        files[places[name]] = numbered(name, **lines)
        self.tips.append(self.repo.commit("main", files, merging=merging))
        self.states.append((places, applied))
        return self.tips[-1]


@pytest.mark.parametrize("seed", range(3))
async def test_an_answer_kept_across_a_moved_tip_equals_a_fresh_one(repo, seed):
    story, base = Story(repo, seed), repo["base"]
    kept = RepoReader(repo.open(), RepoHistory(), GitCache())
    for _ in range(14):
        tip = story.step()
        asked = [PresenceOn(Change(1, head, base), tip) for head in story.heads]
        fresh = await answer_presence(RepoReader(kept.repository, RepoHistory(), GitCache()), asked)
        assert await answer_presence(kept, asked) == fresh
        for edit, answer in zip(story.edits, fresh, strict=True):
            assert (answer.state == "present") == (edit in story.states[-1][1])
