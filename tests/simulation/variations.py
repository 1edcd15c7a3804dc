"""Gives a story its setting, and perhaps a side plot with pull requests of its own."""

from dataclasses import replace
from random import Random

from tests.simulation.cycle import CycleWriter
from tests.simulation.daily import SCOPES, DailyWriter
from tests.simulation.oracle.marks import QUEUE_LABEL
from tests.simulation.oracle.truth import Rule, repo_of
from tests.simulation.script import AT_ONCE, MOST_CHANGES, REST, Cue, Step
from tests.simulation.upsets import READS, UpsetWriter
from tests.simulation.writing import write

_MERGE = "train github PUT .*/merge$"
_OTHER_BASE = {"main": "beta", "beta": "main"}


def story_of(seed):
    """Of ten seeds, two give a long story, two upset a landing, three the daily queue and three the cycle."""
    if seed % 10 == 0:
        return _as_daily_queue(_long_story(seed), Random(f"{seed} daily"))
    if seed % 5 == 0:
        return _long_story(seed)
    if seed % 10 in (4, 8, 9):
        return CycleWriter(seed).write()
    return (DailyWriter if seed % 5 in (2, 3) else UpsetWriter)(seed).write()


def _long_story(seed):
    random = Random(f"{seed} variations")
    plot = random.choice([_stack, _includer, _adapted_twin]) if random.random() < 0.3 else None
    script = replace(
        write(seed, length=5) if plot else write(seed),
        by_api=random.random() < 0.3,
        protection=random.choice(["", "", "", "", "classic", "ruleset"]),
        replicas=2 if random.random() < 0.06 else 1,
    )
    if plot:
        script = _with_plot(script, plot, random)
    if script.protection or random.random() < 0.15:
        script = _with_reviews(script, random)
    script = _with_bad_habits(script, Random(f"{seed} habits"))
    steps = [_skipped(step, random) for step in script.steps]
    return replace(script, steps=tuple(map(_through_api, steps) if script.by_api else steps))


def _as_daily_queue(script, random):
    """People use the label and the button, and the project may have scopes, retries and `auto`."""

    def by_label(step):
        ref, *words = step.args or [None]
        if step.verb == "command" and words == ["add"]:
            return random.choice([*[("label", (ref, QUEUE_LABEL))] * 3, ("press", (ref,))])
        if step.verb == "command" and words == ["cancel"]:
            return "unlabel", (ref, QUEUE_LABEL)
        return step.verb, step.args

    barred = script.repos if script.by_api and script.protection else ()
    return replace(
        script,
        by_api=script.by_api and not barred,
        barred=barred,
        ci_on_heads=bool(barred),
        retries=random.choice([None, None, 1]),
        scopes=random.choice([*SCOPES, ()]),
        steps=tuple(Step(*by_label(step), step.when) for step in script.steps),
    )


def _with_bad_habits(script, random):
    """GitHub's, and perhaps one of the upsets of a short story, right after a command."""
    steps = list(script.steps)
    at = random.choice([at for at, step in enumerate(steps) if step.verb == "command"])
    ref, path = steps[at].args[0], f"GET .*{random.choice(random.choice(list(READS.values())))}"
    habits = [("lag", (path, 2)), ("lag_after_landing", (2,)), ("deny", (path, 403, 2))]
    upsets = [("rebase", (ref,)), ("rerun", (ref, True)), ("dismiss", (ref, "APPROVED"))]
    when = random.choice([AT_ONCE, Cue("after", "train github GET", random.randint(1, 30))])
    drawn = [random.choice(each) for each in (habits, upsets) if random.random() < 0.3]
    steps[at + 1 : at + 1] = [Step(verb, args, when) for verb, args in drawn]
    return replace(script, steps=tuple(steps))


def _skipped(step, random):
    fails = (step.verb, step.args) == ("finish_ci", ("failure",))
    return replace(step, args=("skipped",)) if fails and random.random() < 0.5 else step


def _through_api(step):
    """What would have struck the push strikes the merge."""
    if step.verb == "retarget":  # Guarantee 2 does not hold against one in the last moment.
        return replace(step, when=REST)
    if isinstance(step.when, Cue) and step.when.pattern == "train git land":
        step = replace(step, when=replace(step.when, pattern=_MERGE))
    elif isinstance(step.when, Cue) and step.when.pattern == "train git ls-remote":
        step = replace(step, when=replace(step.when, pattern="train github POST .*/check-runs"))
    aims = {"train git land": _MERGE, "POST /repos/": "PUT .*/merge$"}
    if step.verb in ("time_out", "fail_after_effect") and step.args[0] in aims:
        step = replace(step, args=(aims[step.args[0]], *step.args[1:]))
    return step


def _with_reviews(script, random):
    def approved(steps):
        for step in steps:
            yield step
            likelihood = {"open": 0.9, "port": 0.9, "stack": 0.9, "push": 0.5}.get(step.verb, 0)
            if random.random() < likelihood:
                yield Step("review", step.args[:1], AT_ONCE if step.when == REST else step.when)

    steps = list(approved(script.steps))
    at = random.choice([at for at, step in enumerate(steps) if step.verb == "command"])
    ref = steps[at].args[0]
    if random.random() < 0.5:
        unheard = [Step("lose_webhooks", (1,))] if random.random() < 0.5 else []
        when = random.choice([AT_ONCE, REST, Cue("before", "train git land")])
        steps[at + 1 : at + 1] = [*unheard, Step("review", (ref, "REQUEST_CHANGES"), when)]
    steps.append(Step("review", (ref,)))
    return replace(script, opening=tuple(approved(script.opening)), steps=tuple(steps))


def _with_plot(script, plot, random):
    """Its steps fall among the story's, and it shares the branch of one of the story's changes."""
    host, _, _, base, *_ = random.choice([it for it in script.opening if it.verb == "open"]).args
    repo = "vllm" if repo_of(host) == "docker" and plot is _adapted_twin else repo_of(host)
    opening, scenes = plot(random, [f"{repo}#{number}" for number in (51, 52, 53)], base, host)
    steps = list(script.steps)
    if plot is _stack:
        # The oracle cannot tell a child that brings its parent back from a second landing of that.
        steps = [step for step in steps if step.verb != "rewrite"]
    places = sorted(random.randint(0, len(steps)) for _ in scenes)
    for place, context in reversed(list(zip(places, scenes, strict=True))):
        steps.insert(place, replace(context, when=random.choice([REST, AT_ONCE])))
    return replace(script, opening=(*script.opening, *opening), steps=tuple(steps))


def _opened(ref, base):
    return Step("open", (ref, _change(ref), "new", base, False, False))


def _change(ref):
    return MOST_CHANGES + int(ref[-1])


def _add(ref, words="add"):
    return Step("command", (ref, words))


def _stack(random, refs, base, _):
    parent, child, _ = refs
    asks = [[_add(child, "add with-needs")], [_add(child), _add(parent)], [_add(parent), _add(child)]]  # fmt: skip
    twists = [
        Step("push", (parent, False)),
        Step("push", (child, False)),
        Step("close_or_reopen", (parent,)),
        Step("merge", (parent, random.choice(["merge", "squash"]))),
        _add(parent, "cancel"),
    ]
    scenes = random.choice(asks)
    if random.random() < 0.5:
        scenes.insert(random.randint(1, len(scenes)), random.choice(twists))
    return [_opened(parent, base), Step("stack", (child, _change(child), parent))], scenes


def _includer(random, refs, base, host):
    return _stand_in(random, refs, (base, base), host, "includes")


def _adapted_twin(random, refs, base, host):
    return _stand_in(random, refs, (_OTHER_BASE[base], base), host, "adapted")


def _stand_in(random, refs, bases, host, kind):
    """One change meets a need for another, and takes on its rules."""
    original, stand_in, consumer = refs
    rules = [Rule(kind, stand_in, original), Rule("needs", consumer, original)]
    rules += random.choice([[], [], [Rule("needs", original, host)], [Rule("hold", original)]])
    opening = [_opened(original, bases[0]), _opened(stand_in, bases[1]), _opened(consumer, bases[1])]  # fmt: skip
    arrival = random.choice([_add(stand_in), Step("merge", (stand_in, "squash"))])
    scenes = random.sample([arrival, _add(consumer, random.choice(["add", "add with-needs"]))], 2)
    twists = [Step("revert", (stand_in, bases[1])), Step("close_or_reopen", (original,))]
    scenes.insert(random.randint(1, 2), random.choice(twists))
    return [*opening, *(Step("describe", (rule,)) for rule in rules)], scenes
