"""Draws a short story of the daily queue: labels, the button, policies, retries and scopes.

It is a story of upsets with other ways to ask, more settings, and upsets of its own.
"""

from dataclasses import replace

from tests.simulation.oracle.marks import BLOCKING_LABELS, QUEUE_LABEL, WIP_PREFIXES
from tests.simulation.oracle.truth import repo_of
from tests.simulation.script import Step
from tests.simulation.stage import LABEL_APP, REVIEW_APP
from tests.simulation.upsets import Upset, UpsetWriter, step
from tests.simulation.writing import draw_mishap

_WAYS = {"label": 8, "button": 3, "by-label": 3, "by-author": 3, "anyone": 3, "command": 3}
_QUEUEING_POLICIES = ("by-label", "by-author", "anyone")
SCOPES = (
    (("a", ("c1/",)), ("b", ("c2/", "direct/")), ("c", ("c3/",))),
    (("a", ("c1/", "c3/")), ("b", ("c2/",))),
    (("a", ("c1/", "c3/", "direct/")), ("b", ("c2/", "c3/"))),
    (("a", ("c1/",)), ("b", ("c2/",))),
)
"""The first three changes and direct pushes: apart, together, in two scopes, or in none."""
_POLICY_LABELS = {"careful": "careful", "trivial": "trivial", "squash": "squash me"}
_BATCH_WAIT = 60


class DailyWriter(UpsetWriter):
    stream = "daily"
    timings = UpsetWriter.timings | {"unheard": 4, "cue": 10, "down": 3}

    def __init__(self, seed):
        super().__init__(seed)
        self.way, self.has_asked = self.weighted(_WAYS), False
        others = ("blocked", *_POLICY_LABELS)
        policies = [self.way] * (self.way in _QUEUEING_POLICIES)
        policies += [name for name in others if self.chance(0.25)]
        self.script = replace(self.script, policies=tuple(policies))
        if "squash" in policies:
            self.script = replace(self.script, method="merge")

    def setting(self, seed):
        script, choose = super().setting(seed), self.random.choice
        scopes = choose([SCOPES[0], *SCOPES]) if self.chance(0.3) else ()
        if scopes and self.chance(0.85):  # Each of these keeps units from overtaking.
            plain = {"fragments": False, "sign_offs": False, "strict": False}
            script = replace(script, protection=script.protection and "ruleset", **plain)
        barred = ()
        if script.protection and not (script.pinned or script.strict) and self.chance(0.45):
            barred = choose([("vllm", "b12x"), ("vllm",), ("b12x",)])
        return replace(
            script,
            by_api=script.by_api and not barred,
            barred=barred,
            ci_on_heads=bool(barred) or self.chance(0.4),
            apps=True,
            retries=choose([None, None, 0, 1, 1, 2]),
            batch_wait=_BATCH_WAIT * self.chance(0.12),
            scopes=scopes,
            fates=(choose([0, 0, 0, 0.15]), choose([0, 0.2]), choose([0, 0, 0, 0.2])),
        )

    def casts(self):
        side_by_side = 60 * bool(self.script.scopes) + 20 * bool(self.script.batch_wait)
        return {
            self.alone: 10,
            self.fork: 3 + 8 * (self.way in ("by-label", "anyone")),
            self.unit: 5 + 40 * (len(self.script.barred) == 1),
            self.several: 3 + side_by_side,
            self.port: 1,
        }

    def fork(self):
        self.asked = [self.open(fork=True)]

    def approvals(self):
        """Mostly enough for a policy that wants two, or for an outsider's head."""
        steps, policies = super().approvals(), self.script.policies
        more = ["contributor", "maintainer"] if "careful" in policies else ["maintainer"]
        wanted = ("careful" in policies or "anyone" in policies) and self.chance(0.8)
        return (
            steps
            + [step("review", ref, "APPROVE", by) for ref in self.refs for by in more] * wanted
        )

    def asks(self):
        """Whoever asks again may do so in another way, and after a policy has to."""
        way, is_first, self.has_asked = self.way, not self.has_asked, True
        if not is_first and (way in _QUEUEING_POLICIES or self.chance(0.3)):
            way = self.random.choice(["label", "button", "command"])
        if not is_first:
            return [it for ref in self.asked for it in self._ask(ref, way)]
        refs = self.refs if way in _QUEUEING_POLICIES else self.asked
        marks = [
            step("label", ref, label, self.weighted({"committer": 3, "triager": 1}))
            for name, label in _POLICY_LABELS.items()
            for ref in self.refs
            if name in self.script.policies and self.chance(0.7)
        ]
        return marks + [it for ref in refs for it in self._ask(ref, way)]

    def _ask(self, ref, way):
        """Now and then someone who may not has tried first, or a push comes in that moment."""
        wrong, racing = self.chance(0.2), self.chance(0.2 / len(self.refs))
        push = [step("push", ref, False, None, self.chance(0.7))] * racing
        if way == "command":
            return [step("command", ref, "add", "committer")]
        if way == "button":
            first = [step("press", ref, self.random.choice(["triager", "outsider"]))] * wrong
            return [*first, *push, step("press", ref, "committer", racing)]
        if way in ("label", "by-label"):
            name = QUEUE_LABEL if way == "label" else "automerge"
            tried = [step("label", ref, name, self.random.choice(["triager", REVIEW_APP]))]
            tried += [Step("wait"), step("unlabel", ref, name, "maintainer")]
            by = self.weighted({"committer": 3, LABEL_APP: 1})
            asked = [step("label", ref, name, by, way == "label" and self.chance(0.5))]
            return tried * wrong + (push + asked if self.chance(0.3) else asked + push)
        # The policy waits only for the title, so the story says when it queues.
        (self.prelude if self.original else self.opening).append(step("retitle", ref, "WIP: "))
        return [*[step("push", ref, False, "contributor")] * wrong, step("retitle", ref, "")]

    def ci(self, asks):
        """Each flake makes the next run fail. A batch may be waited for."""
        flakes = self.weighted({0: 5, 1: 4, 2: 1})
        self.opening += [step("flake", flakes)] * bool(flakes)
        waited = [step("pass_time", _BATCH_WAIT)] * bool(self.script.batch_wait)
        retried = [step("finish_ci", "oldest")] * flakes
        self.interlude = waited + retried
        return [*[step("finish_ci", "newest")] * bool(self.script.scopes), step("finish_ci", "all")]

    def upset(self):
        if self.chance(0.25):
            return super().upset()
        ref, choose, script = self.random.choice(self.refs), self.random.choice, self.script
        branch, again = (repo_of(ref), self.bases[ref]), self.asks()
        lose = [step(choose(["lose_store", "restore_store"]))]
        block, wip = choose(BLOCKING_LABELS), choose(WIP_PREFIXES)
        on = [step("label", ref, QUEUE_LABEL, "committer", True)]
        off = [step("unlabel", ref, QUEUE_LABEL)]
        by_label, by_policy = self.way == "label", self.way in _QUEUEING_POLICIES
        approve = [step("review", ref, "APPROVE", "contributor")]

        def labelled(name):
            return [step("label", ref, name, "triager")], [], [[step("unlabel", ref, name)]]

        upsets = [
            (14 * by_label, "labels", off, [lose], [again]),
            (4 * by_label, "labels", off + on, [lose], []),
            (2 * by_label, "labels", [*off, step("label", ref, QUEUE_LABEL, "triager", True)], [], [again]),
            (2 * (not by_label), "labels", [*on, step("unlabel", ref, QUEUE_LABEL, "triager", True)], [], [again]),
            (4, "labels", *labelled(block)),
            (3, "labels", [step("retitle", ref, wip)], [], [[step("retitle", ref, "")]]),
            (10 * ("blocked" in script.policies), "labels", *labelled("blocked:legal")),
            (4 * ("careful" in script.policies), "labels reviews", *labelled("careful")),
            (5 * ("trivial" in script.policies), "labels", [step("unlabel", ref, "trivial")], [], [approve]),
            (5 * ("squash" in script.policies), "labels", [step("unlabel", ref, "squash me")], [], []),
            (8 * (self.way == "by-label"), "labels", [step("unlabel", ref, "automerge")], [], [[step("label", ref, "automerge", choose(["committer", "triager"]))]]),
            (3 * by_policy, "tips", [step("drop_from_config", self.way)], [], [again]),
            (2 * (self.way in ("label", "by-label")), "tips", [step("drop_from_config", LABEL_APP)], [], [again]),
            (3 + 4 * by_policy, "heads labels", [step("push", ref, False, choose([None, "contributor"]))], [lose], [approve, approve + again]),
            (1 + 4 * by_policy, "commands", [step("command", ref, "cancel")], [lose], [again]),
            (2 + 2 * by_policy, "labels commands", lose, [], [again]),
            (4 * (not script.pinned and not script.by_api), "protection", [step("tighten", *branch, "pull request")], [], [[step("loosen", *branch)]]),
            (10 * bool(script.scopes), "tips", [step("commit", *branch)], [], []),
        ]  # fmt: skip
        return Upset(*self.random.choices(upsets, [it[0] for it in upsets])[0][1:])

    def move(self):
        return "train (github PUT|git land)"

    def bad_habit(self, facts):
        if self.chance(0.3):
            return draw_mishap(self.random)
        return super().bad_habit(facts)

    def write(self):
        script = super().write()
        bars = any("pull request" in it.args for it in script.steps)
        on_sqlite = script.has("lose_store", "restore_store") or self.chance(0.94)
        return replace(
            script,
            ci_on_heads=script.ci_on_heads or bars,
            replicas=1 if on_sqlite else 2,
        )
