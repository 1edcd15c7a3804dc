"""Draws a short story of the release cycle or of a bad day: sync, revert, release, force, override.

It is a story of upsets with casts and upsets of its own, and with faults in the lanes that open
pull requests and make tags.
"""

from dataclasses import replace

from tests.simulation.oracle.truth import CHANNELS, Rule, repo_of
from tests.simulation.script import AT_ONCE, FIRST_PORT, Cue, Step
from tests.simulation.upsets import Upset, UpsetWriter, step
from tests.simulation.writing import draw_mishap

_FEATURES = {"sync": 4, "revert": 4, "release": 8, "force": 5, "override": 6}
_ONLY_FOR_PEOPLE = {"push", "push_deletion", "rebase", "revert", "configure"}
_RENAMES = {"rename_channel", "rename_branch"}
_OPENING = ("port git push", "port github POST .*/pulls", "port github PATCH")
_TAGGING = ("releases github POST .*/git/refs", "releases github POST .*/releases")
"""The writes that are made once in each repository."""
_WAIT, _CI = Step("wait"), step("finish_ci", "all")


class CycleWriter(UpsetWriter):
    stream = "cycle"

    def __init__(self, seed):
        super().__init__(seed)
        self.feature, self.held = self.weighted(_FEATURES), None
        self.again, self.others = [], []
        """The command that opens pull requests, and what others ask for after a `force`."""
        if self.feature == "force" and self.script.protection == "classic" and self.chance(0.8):
            self.script = replace(self.script, protection="ruleset")  # Or it is just declined.

    def setting(self, seed):
        choose = self.random.choice
        fates = choose([0, 0, 0, 0.15]), choose([0, 0.2]), choose([0, 0, 0, 0.2])
        return replace(super().setting(seed), fates=fates)

    def casts(self):
        return {getattr(self, self.feature): 1}

    def _landed(self):
        """One change, or one in each repository, merged by hand. The bot's own take their place."""
        repos = ["b12x", "vllm"] if self.chance(0.6) else ["vllm"]
        refs = [self.open(repo, self.random.choice(["new", "edit"])) for repo in repos]
        if refs[1:] and (self.feature == "revert" or self.chance(0.3)):
            self._rule("take", *refs[::-1])
        if refs[1:] and self.chance(0.6):
            self._rule("needs", *refs[::-1])
        methods = ["merge", "squash", "rebase"]
        self.opening += [step("merge", ref, self.random.choice(methods)) for ref in refs]
        self.original, self.refs = refs[-1], [f"{repo}#{FIRST_PORT}" for repo in repos]
        self.bases = {ref: CHANNELS[self.channel][repo_of(ref)] for ref in self.refs}
        self.asked = [self.random.choice(self.refs)]
        return refs

    def sync(self):
        self.channel = "canonical"
        self._landed()
        self.channel, self.bases = "beta", dict.fromkeys(self.refs, "beta")
        self.opening += [step("commit", "vllm", "beta")] * self.chance(0.5)
        self._have_opened("ask_for_sync", (), "main")

    def revert(self):
        ref = self.random.choice(self._landed())
        self._have_opened("ask_for_revert", (ref,), self.bases[self.asked[0]])

    def _have_opened(self, verb, args, source):
        self.again = [step(verb, *args, "author")]
        hasty = step("command", self.random.choice(self.refs), "add", "committer")
        moved = step("commit", repo_of(self.random.choice(self.refs)), source)
        self.prelude += [step(verb, *args, "outsider")] * self.chance(0.1)
        self.prelude += self._trouble(_OPENING, len(self.refs), {hasty: 3, moved: 2})
        self.prelude += [replace(self.again[0], when=AT_ONCE)] * self.weighted({1: 6, 2: 1})
        is_lost = any(it.verb.endswith("_store") for it in self.prelude)
        self.prelude += self.again * (is_lost or self.chance(0.15))
        is_slow = any(it.verb in ("lag", "slow_down", "use_up_quota") for it in self.prelude)
        self.prelude += [step("recover")] * (is_slow or any(self.script.fates[::2]))

    def _trouble(self, writes, repos, meddling):
        """For the command that follows at once: a fault, or a person, around one of its writes."""
        write = self.random.choice(writes)
        lane, system, request = write.split(" ", 2)
        request = "git-receive-pack" if system == "git" else request
        place = self.weighted({write: 5, f"{lane} store commit": 1, f"{lane} git": 1})
        cue = Cue(self.random.choice(["before", "after"]), place, self.random.randint(1, repos))
        cuts = {step("crash"): 5, step("lose_store"): 2, step("restore_store"): 2} | meddling
        troubles = {
            replace(self.weighted(cuts), when=cue): 12,
            replace(draw_mishap(self.random), when=cue): 2,
            step("fail_after_effect", request, self.random.choice([502, "disconnect"]), 1): 3,
            step("deny", request, 403, 1): 1,
            step("lag", self.random.choice(["", "GET .*/(pulls|releases)"]), 3): 3,
        }
        drawn = [self.weighted(troubles) for _ in range(self.weighted({0: 1, 1: 6, 2: 1}))]
        return [_WAIT, *drawn]

    def force(self):
        """Another unit waits for CI meanwhile, or is queued right after."""
        self.weighted({self.alone: 1, self.unit: 1})()
        self.words = "force CI is down"
        repos = self.weighted({("vllm", "b12x"): 12, ("vllm",): 1, (): 1})
        self.opening.append(step("make_admin", "committer", repos))
        if self.chance(0.65):
            other = step("command", self.open(repo_of(self.refs[-1]), "new"), "add")
            (self.prelude if self.chance(0.5) else self.others).append(other)
        if self.chance(0.15):
            self.prelude.append(step("freeze", self.channel))
            self.others.append(step("unfreeze", self.channel))

    def override(self):
        self.weighted({self.alone: 3, self.unit: 1})()
        self.held = self.random.choice(self.refs)
        if self.chance(0.3):
            self._rule("hold", self.held)
        else:
            self.prelude.append(step("declare", Rule("hold", self.held)))
            own = step("command", self.held, "override it is mine", "author")
            self.prelude += [own] * (self.chance(0.25) and not self.opening[0].args[4])
        self.prelude.append(step("override", self.held))

    def ci(self, asks):
        """The tip's own run comes between a forced landing and the next."""
        if self.feature != "force":
            return super().ci(asks)
        self.interlude = self.others
        return [step("finish_ci", self.random.choice(["oldest", "newest", "all"])), _CI]

    def approvals(self):
        """Whoever asked for a sync or a revert seldom approves it, or few would land."""
        steps = super().approvals()
        if not self.original or self.chance(0.12):
            return steps
        return [step("review", ref, "APPROVE", "reviewer") for ref in self.refs] * bool(steps)

    def how_many_upsets(self):
        """A sync or a revert has had trouble already, as it was opened."""
        return self.weighted({0: 1, 1: 1} if self.original else {1: 7, 2: 1})

    def timed(self, scenes, upset):
        """Nothing follows a forced unit's request but its landing, so that is what to upset."""
        if self.feature != "force" or self.chance(0.3):
            return super().timed(scenes, upset)
        at = next(at for at, it in enumerate(scenes) if any(self.words in s.args for s in it))
        request = [[_WAIT], scenes[at]]
        later = super().timed(request, upset)
        scenes[at : at + 1] = request
        return later

    def upset(self):
        ref, choose = self.random.choice(self.refs), self.random.choice
        lose, again = [step(choose(["lose_store", "restore_store"]))], self.asks()
        if self.feature == "override":
            forget = step("forget_override", self.held, self.chance(0.3), self.chance(0.2))
            upsets = [(12, "commands", [forget], [lose], [again, [step("override", self.held), *again]])]  # fmt: skip
        elif self.feature == "force":
            upsets = [
                (1, "access", [step("give_access", "committer")], [], [[step("command", ref, "add")]]),
                (0.5, "tips", [step("forbid_force")], [], [[step("command", ref, "add")]]),
                (0.5, "tips", lose, [], [again, [step("command", self.refs[-1], "add")]]),
            ]  # fmt: skip
        else:
            newer = [step("commit", repo_of(ref), "main")] * (self.feature == "sync")
            toggle = [step("close_or_reopen", ref)]
            upsets = [
                (3, "heads", newer + self.again, [lose], [self.approvals() + again]),
                (1, "heads", toggle, [], [again, toggle + again]),
            ]
        if self.random.uniform(0, 4 + sum(it[0] for it in upsets)) > 4:
            return Upset(*self.random.choices(upsets, [it[0] for it in upsets])[0][1:])
        unfit = _RENAMES | (_ONLY_FOR_PEOPLE if self.original else set())
        while True:
            upset = super().upset()
            if not unfit & {it.verb for it in upset.steps}:
                threats = [it for it in upset.threats if it[0].verb not in unfit]
                return replace(upset, threats=threats)

    def release(self):
        """It is asked for after a landing, in the midst of one, or with none."""
        self.script = replace(self.script, sign_offs=False)
        choose, lands = self.random.choice, self.chance(0.6)
        if lands:
            self.weighted({self.alone: 1, self.unit: 1})()
        repos = ("b12x", "docker", "vllm") if self.chance(0.2) else ("b12x", "vllm")
        branch = choose(list(CHANNELS[self.channel].items())[:2])
        opening = [*self.opening, *self.approvals(), step("test_tips", "success")]
        ask = step("ask_for_release", self.channel, "v1", "committer")
        steps = [*self.asks(), _WAIT]
        if lands and self.chance(0.3):
            steps.append(replace(ask, when=Cue(choose(["before", "after"]), self.move())))
        steps += [_CI] * lands
        doubts = {
            (): 10,
            (step("commit", *branch),): 1,
            (step("commit", *branch), step("test_tips", "success")): 1,
            (step("test_tips", "failure"),): 1,
            (step("take_tag", branch[0], "v1"),): 0.5,
            (step("ask_for_release", self.channel, "v0", "outsider"),): 1,
            (step("take_access", "committer"),): 0.5,
        }
        moved, taken = step("commit", *branch), step("take_tag", branch[0], "v1")
        steps += [*self.weighted(doubts), *self._trouble(_TAGGING, 2, {moved: 3, taken: 2})]
        unheard = self.chance(0.15)
        steps += [Step("lose_webhooks", (1,), AT_ONCE)] * unheard + [replace(ask, when=AT_ONCE)]
        if self.chance(0.5 if unheard else 0.1):
            steps += [replace(it, when=AT_ONCE) for it in (moved, step("test_tips", "success"))]
        is_cut = any(it.verb in ("take_tag", "lose_store", "restore_store") for it in steps)
        if self.chance(0.8 if is_cut else 0.3):
            fixes = [step("free_tag", branch[0], "v1"), moved, step("test_tips", "success")]
            tag = "v1" if is_cut or self.chance(0.5) else "v2"
            steps += fixes[: self.random.randint(1, 3)]
            steps.append(step("ask_for_release", self.channel, tag, "committer"))
        return replace(self.finished(opening, steps), repos=repos)

    def write(self):
        script = self.release() if self.feature == "release" else super().write()
        on_sqlite = script.has("lose_store", "restore_store") or self.chance(0.95)
        return replace(script, replicas=1 if on_sqlite else 2)
