"""The text on a port's targets, and on the labels and policies that ask for ports."""

from collections.abc import Sequence

from bot.report import twins
from bot.report.markdown import code, listed, text
from bot.report.names import Names
from rules.checks.context import CheckContext
from rules.facts import Facts
from rules.keys import RepoId
from rules.pulls import Pull
from rules.twins.routes import BadTarget, TargetFlaw

FAILED = (
    "An internal error, which is in the bot's log, kept it from reading where to port this. Ask "
    "with `/merge-train port` and the branch's name."
)


def new_channel(name: str) -> str:
    return (
        f"{code(name)} is a channel from now on. Its pull requests are checked, and "
        "`/merge-train` queues them."
    )


def bad_target(bad: BadTarget, pull: Pull, names: Names) -> str:
    here = CheckContext(names.snapshot, Facts({})).target(pull)
    if bad.flaw is TargetFlaw.OWN:
        channels = names.snapshot.project.channels.values()
        others = [it.name for it in channels if it.branch_in(here.repo) not in (None, here)]
        return twins.own_channel(bad.written, others)
    if bad.flaw is TargetFlaw.NO_SOURCE:
        return twins.no_channel(here, names)
    if bad.head_of:
        return (
            f"{code(bad.written)} is in no channel, and is the branch of the open "
            f"{names.ref(bad.head_of)}. To port to it, list it under `channels:` in the config."
        )
    fix = f"Did you mean {code(bad.suggestion)}?" if bad.suggestion else "Create the branch first."
    return f"There is no channel or branch {code(bad.written)}. {fix}"


def with_cause(body: str, label: str) -> str:
    return f"{body}\n\n*{twins.asked_by(label)}*"


def not_counted(label: str, target: str, by: str | None) -> str:
    """`by` is None if the label is too old."""
    if by is None:
        why = "it was set before the bot began to read labels here"
    elif by.endswith("[bot]"):
        why = f"{text(by)} set it, and the config does not name that App under `apps`"
    else:
        why = f"{text(by)} set it, and has no write access"
    command = code(f"/merge-train port {target}")
    return (
        f"The label {code(label)} did not start a port: {why}. Someone with write access can "
        f"comment {command}."
    )


def no_access(by: str, repos: Sequence[RepoId], for_unit: bool, names: Names) -> str:
    why = "this lands as a unit" if for_unit else "a channel takes every branch of its name"
    where = listed([text(names.repo(it)) for it in repos])
    return (
        f"Nothing was ported: {why}, and {text(by)} cannot write to {where}. "
        "Someone who can must set the label."
    )
