"""Draws a story from a seed."""

from dataclasses import dataclass, field
from random import Random

from tests.simulation.oracle.truth import CHANNELS, Rule, repo_of
from tests.simulation.script import AT_ONCE, MOST_CHANGES, REST, Cue, Script, Step

# Where a step may cut in: patterns for `lane system action`, and how far to count.
_LANDING = [
    *(("train git land", most) for most in (1, 2)),
    *(("train git ls-remote", most) for most in (1, 2)),
    (r"train github GET .*/reviews", 3),
]
_ANYWHERE = [
    ("train git push", 1),
    ("train store commit", 8),
    ("train git", 14),
    ("train github", 20),
    ("checks store commit", 4),
    ("checks git", 8),
    (r"checks github POST .*/comments$", 2),
    (r"checks github .*/check-runs", 2),
    ("refresh store commit", 2),
    ("refresh git", 6),
]
_REQUESTS = ["", "GET ", "POST .*/comments$", "/check-runs", "git-receive-pack", "git-upload-pack", "/pulls", "/permission"]  # fmt: skip
_WRITES = ["POST .*/comments$", "POST /repos/", "PATCH .*/check-runs", "git-receive-pack", "PATCH "]


@dataclass
class _Planned:
    ref: str
    change: int
    base: str
    fork: bool
    from_tip: bool


@dataclass
class _Writer:
    random: Random
    rewrites: bool
    pulls: list[_Planned] = field(default_factory=list)
    rules: list[Rule] = field(default_factory=list)
    asked: list[_Planned] = field(default_factory=list)
    landed: list[_Planned] = field(default_factory=list)
    frozen: list[str] = field(default_factory=list)

    def __post_init__(self):
        self.channel = self.random.choice(list(CHANNELS))

    def chance(self, likelihood):
        return self.random.random() < likelihood

    def weighted(self, weights):
        return self.random.choices(list(weights), list(weights.values()))[0]

    def pull(self):
        """Trouble is likeliest where the train is."""
        if self.asked and self.chance(0.65):
            near = {self.asked[-1].ref}
            near |= {end for r in self.rules if {r.subject, r.target} & near for end in (r.subject, r.target)}  # fmt: skip
            return self.random.choice([pull for pull in self.pulls if pull.ref in near])
        return self.random.choice(self.pulls)

    def branch(self):
        pull = self.pull()
        base = pull.base if self.chance(0.7) else self._other_base(pull)
        return pull, base

    def _other_base(self, pull):
        return "main" if pull.base == "beta" or repo_of(pull.ref) == "docker" else "beta"

    def _siblings(self, pull):
        return [other for other in self.pulls if other.change == pull.change and other is not pull]

    def _plan(self, repo, *rest):
        # Issue 1 of each repository is where freezes are asked for.
        number = 2 + sum(repo_of(pull.ref) == repo for pull in self.pulls)
        self.pulls.append(_Planned(f"{repo}#{number}", *rest))
        return self.pulls[-1]

    def open(self):
        change = 1 + len({pull.change for pull in self.pulls})
        if change > MOST_CHANGES:
            return []
        repo = self.weighted({"vllm": 4, "b12x": 4, "docker": 2})
        channel = self.channel if self.chance(0.85) else self.random.choice(list(CHANNELS))
        nature = self.weighted({"new": 8, "edit": 8, "bad": 1.5, "rival": 3, "uneasy": 3})
        from_tip = not self.rewrites and nature != "rival" and self.chance(0.5)
        pull = self._plan(repo, change, CHANNELS[channel][repo], self.chance(0.12), from_tip)
        return [Step("open", (pull.ref, change, nature, pull.base, pull.fork, from_tip))]

    def unit(self):
        """Across repositories where that is possible, as such a landing has the most to go wrong."""
        consumer = self.pulls[-1]
        others = [pull for pull in self.pulls[:-1] if pull not in self.landed]
        others.sort(key=lambda pull: repo_of(pull.ref) == repo_of(consumer.ref))
        needs = self._declare(consumer, "needs", others[0]) if self.chance(0.7) else []
        return self._declare(consumer, "take", others[0]) + needs

    def history(self):
        """A change that has landed already, so that there is something to undo."""
        steps, pull = self.open(), self.pulls[-1]
        self.landed.append(pull)
        method = self.random.choice(["merge", "squash", "rebase", None])
        return [
            *steps,
            Step("merge", (pull.ref, method)) if method else Step("pick", (pull.ref, pull.base)),
        ]

    def port(self):
        pull = self.pull()
        if repo_of(pull.ref) == "docker" or self._siblings(pull) or pull.fork:
            return []
        twin = self._plan(repo_of(pull.ref), pull.change, self._other_base(pull), False, False)
        steps = [Step("port", (twin.ref, pull.ref, twin.base))]
        return steps + (self._declare(twin, "twin", pull) if self.chance(0.85) else [])

    def rule(self):
        subject, target = self.pull(), self.random.choice(self.pulls)
        kind = self.weighted({"needs": 7, "take": 6, "after": 2, "hold": 2.5, "supersedes": 2.5})
        if kind == "hold":
            return self._declare(subject, kind, None)
        if subject.change < target.change and (kind == "supersedes" or self.chance(0.8)):
            subject, target = target, subject
        if subject.change == target.change:
            return []
        if kind == "supersedes":
            old = {target.ref, *(pull.ref for pull in self._siblings(target))}
            taken = any(rule.kind == kind and rule.target in old for rule in self.rules)
            if taken or repo_of(subject.ref) != repo_of(target.ref):
                return []
        steps = self._declare(subject, kind, target)
        if kind == "take" and self.chance(0.6):
            steps += self._declare(subject, "needs", target)
        return steps

    def _declare(self, subject, kind, target):
        ends = {subject.ref, target and target.ref}
        mutual = kind in ("take", "twin")
        for rule in self.rules:
            same = {rule.subject, rule.target} == ends and (mutual or rule.subject == subject.ref)
            if same and rule.kind == kind:
                return []
        limited = kind in ("needs", "after", "take") and self.chance(0.15)
        channel = self.random.choice(list(CHANNELS)) if limited else None
        self.rules.append(Rule(kind, subject.ref, target and target.ref, channel))
        return [Step(self.random.choice(["describe", "declare"]), (self.rules[-1],))]

    def retract(self):
        return [Step("retract", (self.random.choice(self.rules),))] if self.rules else []

    def ask(self):
        wanted = [pull for pull in self.pulls if pull not in self.landed] or self.pulls
        fresh = [pull for pull in wanted if pull not in self.asked]
        tied = [
            it for it in fresh if any(r.kind == "take" and r.subject == it.ref for r in self.rules)
        ]
        pull = self.random.choice((tied or fresh or wanted) if self.chance(0.8) else wanted)
        self.asked.append(pull)
        words = {"add": 8, "add with-needs": 8, "add priority=high": 2, "add hotfix": 1, "try": 1}
        return [Step("command", (pull.ref, self.weighted(words)))]

    def second_thoughts(self):
        words = self.weighted({"cancel": 4, "retry": 3, "status": 1})
        return [Step("command", (self.pull().ref, words))]

    def stranger(self):
        words = self.random.choice(["add", "hold", "cancel", "unhold"])
        return [Step("command", (self.pull().ref, words, "outsider"))]

    def freeze(self):
        if self.frozen:
            return [Step("unfreeze", (self.frozen.pop(),))]
        self.frozen.append(self.channel)
        return [Step("freeze", (self.channel,))]

    def push(self):
        return [Step("push", (self.pull().ref, self.chance(0.3)))]

    def close_or_reopen(self):
        return [Step("close_or_reopen", (self.pull().ref,))]

    def retarget(self):
        pull = self.pull()
        if pull.from_tip or self._siblings(pull) or repo_of(pull.ref) == "docker":
            return []
        pull.base = self._other_base(pull)
        return [Step("retarget", (pull.ref, pull.base))]

    def by_hand(self):
        pull, base = self.branch()
        verb = self.weighted({"pick": 3, "revert": 3, "merge": 2, "commit": 4, "rewrite": 4 * self.rewrites})  # fmt: skip
        if verb in ("revert", "rewrite") and self.landed and self.chance(0.75):
            pull = self.random.choice(self.landed)
            base = pull.base
        elif verb in ("pick", "merge"):
            self.landed.append(pull)
        args = {
            "merge": (pull.ref, self.random.choice(["merge", "squash", "rebase"])),
            "commit": (repo_of(pull.ref), base),
            "rewrite": (repo_of(pull.ref), base, self.random.randint(1, 2), self.chance(0.4)),
        }
        return [Step(verb, args.get(verb, (pull.ref, base)))]

    def ci(self):
        return [Step("finish_ci", (self.weighted({"all": 10, "newest": 2, "oldest": 2, "cancelled": 1, "failure": 1}),))]  # fmt: skip

    def mishap(self):
        return [draw_mishap(self.random)]

    def lull(self):
        return [Step(self.random.choice(["recover", "release_webhooks"]))]

    def cue(self, landing):
        pattern, most = self.random.choice(_LANDING if self.chance(landing) else _ANYWHERE)
        return Cue(self.random.choice(["before", "after"]), pattern, self.random.randint(1, most))

    def interference(self, slow_ci):
        """Something done to the latest request while it is tested, or in the midst of its landing."""
        ref = self.asked[-1].ref
        mates = {rule.target for rule in self.rules if (rule.kind, rule.subject) == ("take", ref)}
        pull = self.random.choice([it for it in self.pulls if it.ref in {ref, *mates}])
        branch = repo_of(pull.ref), pull.base
        actions = {
            lambda: [Step("commit", branch)]: 4,
            lambda: [Step("rewrite", (*branch, 1, False))]: 3 * self.rewrites,
            lambda: [Step("push", (pull.ref, False))]: 3,
            lambda: self._declare(pull, "hold", None): 2,
            lambda: [Step("command", (pull.ref, "cancel"))]: 1,
            self.close_or_reopen: 1.5,
            self.by_hand: 2,
            self.rule: 2,
        }
        steps = self.weighted(actions)()
        if slow_ci and self.chance(0.6):
            deaf = [Step("lose_webhooks", (2,))] if self.chance(0.6) else []
            return _in_a_row(deaf + steps, REST)
        return _in_a_row(steps, self.cue(landing=1))

    def timed(self, action):
        steps = action()
        # Later steps count on these, so they keep the story's order.
        may_race = action not in (self.open, self.port, self.lull, self.freeze)
        if may_race and self.chance(0.75 if action == self.mishap else 0.15):
            when = self.cue(landing=0.35)
        else:
            when = AT_ONCE if self.chance(0.45) and action != self.lull else REST
        return _in_a_row(steps, when)


def draw_mishap(random):
    choose, times = random.choice, random.randint(1, 4)
    steps = {
        Step("crash"): 5,
        Step("fail", (choose(_REQUESTS), choose([500, 502, 503, "disconnect"]), times)): 3,
        Step("fail_after_effect", (choose(_WRITES), choose([502, "disconnect"]), times)): 4,
        Step("time_out", (choose(["train git land", "train git push", "github POST"]),)): 2,
        Step("slow_down", (choose(_REQUESTS), choose([403, 429]))): 1,
        Step("use_up_quota"): 0.7,
        Step("expire_tokens"): 1.5,
        Step("wipe_mirrors"): 3,
        Step("fill_disk", (times * 2,)): 2,
    }
    return random.choices(list(steps), list(steps.values()))[0]


def _in_a_row(steps, when):
    later = when if isinstance(when, Cue) else AT_ONCE
    return [Step(step.verb, step.args, later if at else when) for at, step in enumerate(steps)]


def write(seed, length=11):
    random = Random(seed)
    writer = _Writer(random, rewrites=random.random() < 0.5)
    times = {
        writer.history: random.randint(0, 2),
        writer.open: random.randint(3, 4),
        writer.unit: writer.chance(0.5),
        writer.port: random.randint(0, 2),
        writer.rule: random.randint(1, 2),
    }
    opening = [step for action in times for _ in range(times[action]) for step in action()]
    # Rules go first, as a description is fixed by its merge.
    opening.sort(key=lambda step: step.verb in ("merge", "pick"))
    opening = [Step("describe" if s.verb == "declare" else s.verb, s.args) for s in opening]
    slow_ci = writer.chance(0.6)
    fates = random.choice([0, 0, 0.15, 0.5]), random.choice([0, 0.2]), random.choice([0, 0, 0.2])
    weights = {
        writer.ask: 14,
        writer.mishap: 14,
        writer.ci: 7 * slow_ci,
        writer.by_hand: 9,
        writer.rule: 5,
        writer.retract: 3,
        writer.push: 3,
        writer.second_thoughts: 3,
        writer.lull: 2 + 8 * (fates[0] + fates[2]),
        writer.open: 2,
        writer.port: 2,
        writer.close_or_reopen: 2,
        writer.freeze: 1.5,
        writer.retarget: 1,
        writer.stranger: 1,
    }
    steps = [*writer.timed(writer.mishap), *writer.ask(), *writer.interference(slow_ci)]
    steps.sort(key=lambda step: not isinstance(step.when, Cue))
    while len(steps) < length:
        steps += writer.timed(writer.weighted(weights))
    return Script(
        seed,
        method=writer.weighted({"merge": 3, "squash": 2, "rebase": 1}),
        slots=random.choice([1, 2, 4]),
        checks=("ci", "lint") if writer.chance(0.25) else ("ci",),
        slow_ci=slow_ci,
        fates=fates,
        lean=seed % 50 != 0,
        opening=tuple(opening),
        steps=tuple(steps),
    )
