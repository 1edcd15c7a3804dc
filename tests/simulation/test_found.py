"""Each fault that the simulation has found, as the shortest story that shows it."""

import pytest

from tests.simulation.oracle.truth import Rule
from tests.simulation.playing import play
from tests.simulation.script import Cue, Script, Step

pytestmark = pytest.mark.impure


def opened(*refs):
    return [
        Step("open", (ref, change, "edit", "main", False, False))
        for change, ref in enumerate(refs, start=1)
    ]


def rule(subject, kind, target):
    return Step("describe", (Rule(kind, subject, target),))


def add(ref, words="add"):
    return Step("command", (ref, words))


def landings(opening, steps, **settings):
    outcome = play(Script(0, opening=tuple(opening), steps=tuple(steps), **settings))
    if outcome.breaches:
        pytest.fail("\n".join([outcome.story, *outcome.breaches]), pytrace=False)
    assert "moot" not in outcome.story
    return outcome.tally["moves of a channel's branch by the bot"]


def test_a_rate_limit_on_a_push_blames_nobody():
    steps = [Step("slow_down", ("git-receive-pack", 403)), add("vllm#2")]
    assert landings(opened("vllm#2"), steps) == 1


def test_a_mirror_that_is_wiped_in_the_middle_of_a_command_does_not_lose_it():
    wipes = [Step("wipe_mirrors", (), Cue("after", "checks git cat-file", n)) for n in (1, 5, 9)]
    assert landings(opened("vllm#2"), [*wipes, add("vllm#2")]) == 1


def test_the_last_look_sees_that_a_pull_request_which_a_rule_names_has_changed():
    toggle = Step("close_or_reopen", ("vllm#2",))
    opening = [*opened("vllm#2", "vllm#3"), rule("vllm#3", "after", "vllm#2"), toggle]
    steps = [add("vllm#3"), Step("lose_webhooks", (1,)), toggle]
    assert landings(opening, steps, slow_ci=True) == 0


def test_units_whose_repositories_need_each_other_do_not_land_as_one_batch():
    chain = [rule("b12x#2", "needs", "vllm#2"), rule("vllm#3", "needs", "b12x#2")]
    opening = [*opened("vllm#2", "b12x#2", "vllm#3"), *chain]
    assert landings(opening, [add("vllm#3", "add with-needs")], slots=1) == 3


def test_a_landing_that_was_rewound_while_the_bot_was_down_is_not_pushed_again():
    pushed = Cue("after", "train git land")
    steps = [Step("crash", (), pushed), Step("rewrite", ("vllm", "main", 1, False), pushed)]
    assert landings(opened("vllm#2"), [*steps, add("vllm#2")]) == 1


def test_a_pull_request_whose_earlier_head_has_landed_is_still_the_same_as_its_twin():
    twin = [Step("port", ("vllm#3", "vllm#2", "beta")), rule("vllm#3", "twin", "vllm#2")]
    push = Step("push", ("vllm#2", False), Cue("before", "train git land"))
    assert landings([*opened("vllm#2"), *twin], [push, add("vllm#2")]) == 1


def test_a_push_after_which_no_policy_applies_is_not_passed_over_in_silence():
    fork = Step("open", ("vllm#2", 1, "new", "main", True, False))
    steps = [Step("label", ("vllm#2", "automerge")), Step("push", ("vllm#2", False))]
    assert landings([fork], steps, slow_ci=True, policies=("by-label",), repos=("vllm",)) == 0


def test_a_unit_is_not_ready_while_a_member_in_another_channel_is_not():
    """docker's `main` is in both channels, so its pull request joins the twins in one unit."""
    beta = Step("open", ("b12x#2", 2, "new", "beta", False, False))
    twin = [Step("port", ("b12x#3", "b12x#2", "main")), rule("b12x#3", "twin", "b12x#2")]
    assert landings([*opened("docker#2"), beta, *twin], [rule("docker#2", "take", "b12x#2")]) == 0
