"""Draws a short story of one landing, in which something that bears on it changes.

The setting, the pull requests, each upset, its timing and GitHub's bad habits are drawn apart, so
no story is written for a known fault.
"""

from dataclasses import dataclass, replace
from random import Random

from tests.simulation.oracle.truth import CHANNELS, Rule, repo_of
from tests.simulation.script import AT_ONCE, FIRST_PORT, PLAN, REST, Cue, Script, Step
from tests.simulation.stage import REVIEW_APP

READS = {
    "reviews": ("/reviews", "/permission"),
    "results": ("/check-runs", "/status"),
    "protection": ("/rules/branches", "/rules/branches", "/protection", "/rulesets/"),
    "commands": ("/issues/comments",),
    "heads": ("/pulls/[0-9]+$", "/pulls$", "/events"),
    "access": ("/permission",),
    "tips": ("/git/ref",),
}
"""The requests that tell of each kind of fact."""
_REVIEWERS = ("reviewer", "contributor", REVIEW_APP)
_REQUESTS = ("command", "label", "retitle")
_LABEL_READS = ("/events", "/events", "/activity", "/pulls/[0-9]+$", "/pulls$")
_TIMINGS = {"at rest": 4, "unheard": 2, "cue": 6, "refused": 3, "down": 4, "suspended": 1}
_WAIT, _CI = Step("wait"), Step("finish_ci", ("all",))


@dataclass(frozen=True)
class Upset:
    facts: str
    """The kinds that bear on it."""
    steps: list[Step]
    threats: list[list[Step]]
    """What could make the bot forget it."""
    fixes: list[list[Step]]


def step(verb, *args):
    return Step(verb, args)


def _at(when, steps):
    later = when if isinstance(when, Cue) else AT_ONCE
    timed = [replace(each, when=later if at else when) for at, each in enumerate(steps)]
    return [_WAIT if each.verb == "wait" and when == REST else each for each in timed]


class UpsetWriter:
    stream = "upsets"
    timings = _TIMINGS

    def __init__(self, seed):
        self.random = Random(f"{seed} {self.stream}")
        self.channel = self.random.choice(list(CHANNELS))
        self.script = self.setting(seed)
        self.opening, self.prelude, self.refs, self.asked = [], [], [], []
        self.bases, self.original, self.words = {}, None, "add"
        self.interlude = []
        """What happens between the requests and the end of CI."""

    def chance(self, likelihood):
        return self.random.random() < likelihood

    def weighted(self, weights):
        return self.random.choices(list(weights), list(weights.values()))[0]

    def setting(self, seed):
        by_api = self.chance(0.22)
        protection = self.weighted({"": 4, "classic": 2, "ruleset": 4})
        return Script(
            seed,
            method=self.weighted({"merge": 3, "squash": 3, "rebase": 1}),
            slots=self.random.choice([1, 2, 4]),
            slow_ci=True,
            by_api=by_api,
            protection=protection,
            strict=by_api and bool(protection) and self.chance(0.5),
            pinned=not by_api and self.chance(0.2),
            approvals=int(self.chance(0.35)),
            diff=self.weighted({"": 8, "HEAD~1": 1, "before..after": 1, "paths": 1}),
            sign_offs=self.chance(0.1),
            fragments=self.chance(0.1),
            author="author",
        )

    def _next(self, repo, base=None):
        ref = f"{repo}#{2 + sum(repo_of(it) == repo for it in self.refs)}"
        self.refs.append(ref)
        self.bases[ref] = base or CHANNELS[self.channel][repo]
        return ref, len(self.refs)

    def _repo(self):
        return self.weighted({"vllm": 3, "b12x": 1})

    def open(self, repo=None, nature=None, fork=False):
        natures = {"new": 10, "edit": 3, "bad": 1, "unnoted": 4 * self.script.fragments}
        ref, change = self._next(repo or self._repo())
        nature = nature or self.weighted(natures)
        self.opening.append(step("open", ref, change, nature, self.bases[ref], fork, False))
        return ref

    def _rule(self, kind, subject, target=None):
        self.opening.append(step("describe", Rule(kind, subject, target)))

    def alone(self):
        self.asked = [self.open(fork=self.chance(0.15))]

    def unit(self):
        provider, consumer = self.open("b12x"), self.open(self.weighted({"vllm": 5, "b12x": 1}))
        self._rule("take", consumer, provider)
        if self.chance(0.6):
            self._rule("needs", consumer, provider)
        if self.chance(0.8 if self.script.strict else 0.3):
            behind = self.random.choice([provider, consumer])
            self.opening.append(step("commit", repo_of(behind), self.bases[behind]))
        self.asked = [self.random.choice([provider, consumer])]

    def several(self):
        repo = self._repo()
        self.asked = [self.open(repo) for _ in range(self.random.randint(2, 3))]

    def plan(self):
        steps = tuple(self.open() for _ in range(2))
        self.opening.append(step("open_plan", self.channel, steps))
        self.asked, self.words = [PLAN], "run"

    def behind_a_config(self):
        self.channel = "canonical"
        self.asked = [self.open("vllm", "config"), self.open("vllm")]

    def branched_off(self):
        first = self.open()
        ref, change = self._next(repo_of(first))
        self.opening.append(step("branch_off", ref, change, first))
        if self.chance(0.6):
            self.prelude.append(step("declare", Rule("hold", first)))
            self.prelude += [step("rebase", first)] * self.chance(0.6)
        self.asked = [ref]

    def with_a_revert(self):
        self.script = replace(self.script, fragments=False, method="merge")
        first = self.open(nature="new")
        second = self.open(repo_of(first), "new")
        self._rule("needs", second, first)
        self.opening.append(step("open_revert", *self._next(repo_of(first)), first))
        self.asked = list(self.refs)

    def workflow(self):
        self.asked, self.words = [self.open(nature="workflow", fork=True)], "try"

    def port(self):
        self.channel, self.script = "beta", replace(self.script, fragments=False)
        self.original = self.open(nature="new")
        self.opening.append(step("merge", self.original, self.random.choice(["merge", "squash"])))
        self.prelude.append(step("command", self.original, "port canonical"))
        twin = f"{repo_of(self.original)}#{FIRST_PORT}"
        self.channel, self.bases = "canonical", {twin: "main"}
        self.refs = self.asked = [twin]

    def approvals(self):
        """Mostly just enough."""
        needed = self.script.approvals or self.script.protection
        who = {"reviewer": 6, "contributor": 1, REVIEW_APP: 1, "author": 8 * bool(self.original)}
        approved = [ref for ref in self.refs if self.chance(0.85 if needed else 0.15)]
        return [step("review", ref, "APPROVE", self.weighted(who)) for ref in approved]

    def asks(self):
        return [step("command", ref, self.words, "committer") for ref in self.asked]

    def upset(self):
        ref, choose = self.random.choice(self.refs), self.random.choice
        branch, hold = (repo_of(ref), self.bases[ref]), Rule("hold", ref)
        edit, lose = [step("edit_command")], [step(choose(["lose_store", "restore_store"]))]
        again, what = self.asks(), choose(["approval", "check"])
        objector = choose(_REVIEWERS)
        approve = [step("review", ref, "APPROVE", objector)]
        reopen = [step("close_or_reopen", ref)] * 2
        may_configure = not any("config" in each.args for each in self.opening)
        renames = [[step("rename_channel", self.channel)]] * may_configure
        if (
            may_configure
            and self.channel == "beta"
            and not (self.script.protection or self.script.pinned)
        ):
            renames.append([step("rename_branch", branch[0])])
        ask_again, is_squash = [approve + again], self.script.method == "squash"
        upsets = [
            (6, "reviews protection", [step("dismiss", ref, "APPROVED")], [], [approve]),
            (8, "reviews access", [step("review", ref, "REQUEST_CHANGES", objector)], [], [approve, [step("dismiss", ref, "CHANGES_REQUESTED")]]),
            (1, "access", [step("take_access", "reviewer")], [], [approve]),
            (3, "access", [step("take_access", "committer")], [], [[step("give_access", "committer")]]),
            (2, "access", [step("take_access", "author")], [], [again]),
            (4, "results", [step("rerun", ref, self.chance(0.7))], [], [again]),
            (15 * self.script.pinned, "results", [step("forge", ref)], [], []),
            (6, "protection", [step("tighten", *branch, what)], [], [[step("loosen", *branch)], approve]),
            (2 * may_configure, "tips", [step("configure", what)], [], [approve]),
            (2, "tips", [step("commit", *branch)], [], []),
            (30 * bool(self.original), "tips", [step("revert", self.original, "beta")], [], []),
            (4, "commands", [step("declare", hold)], [lose], [[step("retract", hold), *again], again]),
            (3, "commands", [step("declare", hold), *edit], [lose], [again]),
            (3, "commands", [step("command", ref, "cancel"), *edit * self.chance(0.3)], [lose], [again]),
            (5, "commands", [step("freeze", self.channel), *edit * self.chance(0.2)], [*renames, lose], [[step("unfreeze", self.channel)], again]),
            (1, "commands", edit, [], [again]),
            (20 * (self.words == "run"), "commands", [step("exclude", ref)], [], [again]),
            (6, "heads", [step("push", ref, self.chance(0.3))], [lose], ask_again),
            (2 + 6 * is_squash, "heads", [step("push_deletion", ref)], [], ask_again),
            (2, "heads", [step("rebase", ref)], [], ask_again),
            (3, "heads", reopen, [], [again]),
            (1, "tips", lose, [], [again]),
            (1 * bool(renames), "tips", choose(renames or [[]]), [], [again]),
        ]  # fmt: skip
        return Upset(*self.random.choices(upsets, [it[0] for it in upsets])[0][1:])

    def cue(self):
        """Somewhere between CI's pass and the last move."""
        reads = self.random.choice([path for paths in READS.values() for path in paths])
        places = {
            (f"train github GET .*{reads}", 2): 4,
            ("train github GET", 16): 4,
            ("train store commit", 4): 1,
            (self.move(), 2 if len(self.refs) > 1 else 1): 3,
        }
        pattern, most = self.weighted(places)
        return Cue(self.random.choice(["before", "after"]), pattern, self.random.randint(1, most))

    def move(self):
        return "train github PUT" if self.script.by_api else "train git land"

    def bad_habit(self, facts):
        """Mostly on a read that would tell of the upset."""
        kind = self.random.choice(facts.split() if self.chance(0.8) else list(READS))
        paths = _LABEL_READS if kind == "labels" else READS[kind]
        path = f"GET .*{self.random.choice(paths)}"
        habits = {
            step("deny", path, self.weighted({403: 3, 404: 2}), self.random.choice([1, 3, 8])): 8,
            step("lag", self.random.choice([path, ""]), self.random.randint(1, 3)): 3,
            step("lag_after_landing", self.random.randint(1, 4)): 1,
            step("refuse_landings", self.random.choice([405, 403, 502]), 1): 1,
            step("limit_creations", self.random.randint(0, 4)): 0.4,
            step("crash"): 1,
        }
        return self.weighted(habits)

    def timed(self, scenes, upset):
        """Put the upset among the scenes, each a list of steps. Gives those that follow them."""
        steps = [*[self.bad_habit(upset.facts)] * self.chance(0.5), *upset.steps]
        timings = self.timings | {"last moment": 4 if upset.facts == "heads" else 1}
        if upset.steps[0].verb == "rerun":  # There is nothing to run again before CI has ended.
            timings = {"cue": 2, "refused": 1}
        timing, last = self.weighted(timings), len(scenes) - 1
        if timing == "cue":
            scenes.insert(last, [_WAIT, *_at(self.cue(), steps)])
        elif timing == "last moment":
            scenes.insert(last, [_WAIT, *_at(Cue("before", self.move()), steps)])
        elif timing == "refused":
            outage = step("refuse_landings", self.random.choice([502, 502, 405]), 3)
            scenes.insert(last, [outage, *_at(Cue("before", self.move(), 2), steps)])
        elif timing == "suspended":
            scenes.insert(last, [step("suspend"), *_at(REST, steps), step("unsuspend")])
        elif timing == "down":
            at = self.random.choice([0, last])
            earlier = scenes.pop(0) if at == 0 and scenes[0][0].verb in _REQUESTS else []
            scenes.insert(min(at, len(scenes) - 1), _at(REST, [step("crash"), *earlier, *steps]))
        else:
            deaf = [step("lose_webhooks", 3)] * (timing == "unheard")
            scenes.insert(self.weighted({0: 1, last: 3}), _at(REST, deaf + steps))
        later = []
        if upset.threats and self.chance(0.5):
            is_early = timing in ("at rest", "unheard", "down", "suspended")
            (scenes if is_early else later).insert(-1, _at(REST, self.random.choice(upset.threats)))
        if upset.fixes and self.chance(0.6):
            later.append(_at(REST, self.random.choice(upset.fixes)))
        return later

    def casts(self):
        return {
            self.alone: 10,
            self.unit: 7 + 20 * self.script.strict,
            self.several: 3 + 12 * bool(self.script.diff),
            self.plan: 2,
            self.port: 2.5,
            self.behind_a_config: 1.5,
            self.branched_off: 1.2,
            self.with_a_revert: 0.8,
            self.workflow: 0.6,
        }

    def ci(self, asks):
        return [step("finish_ci", "newest")] * (len(asks) > 1 and self.chance(0.5)) + [_CI]

    def how_many_upsets(self):
        return self.weighted({1: 3, 2: 1})

    def write(self):
        self.weighted(self.casts())()
        approvals, asks = self.approvals(), self.asks()
        ci = self.ci(asks)
        opening = self.opening + ([] if self.original else approvals)
        prelude = self.prelude + (approvals if self.original else [])
        scenes = [_at(REST, asks) if self.chance(0.6) else asks, _at(REST, ci[:1]) + ci[1:]]
        scenes[1:1] = [self.interlude] * bool(self.interlude)
        if self.script.sign_offs:
            scenes.append([step("sign_off", self.refs[-1])])
        afterwards = []
        for _ in range(self.how_many_upsets()):
            afterwards += self.timed(scenes, self.upset())
        if self.script.sign_offs:
            afterwards.append([_CI, step("sign_off", self.refs[-1])])
        if self.chance(0.15):
            scenes.insert(0, [self.bad_habit("protection")])
        steps = [*prelude, *(each for context in scenes + afterwards for each in context)]
        return self.finished(opening, steps)

    def finished(self, opening, steps):
        if any(each.verb == "restore_store" for each in steps):
            first = next(at for at, each in enumerate(steps) if each.verb == "restore_store")
            rests = [at for at, each in enumerate(steps[: first + 1]) if each.when == REST]
            steps.insert(self.random.choice(rests), step("back_up_store"))
        used = {"vllm", *map(repo_of, self.refs), *["b12x"] * self.chance(0.1)}
        return replace(
            self.script, repos=tuple(sorted(used)), opening=tuple(opening), steps=tuple(steps)
        )
