"""Replies to commands that concern the rules."""

from collections.abc import Iterable, Sequence

from bot.report.advice import advise_forget
from bot.report.checks import render_finding
from bot.report.findings import describe_finding
from bot.report.findings.wording import sentences
from bot.report.markdown import code, listed, one_line, text
from bot.report.names import Names
from bot.report.problems import explain_problem
from rules.findings import Finding
from rules.keys import RepoId, Sha
from rules.problems import Problem
from rules.pulls import Pull
from rules.rulebook.builder import is_in_merged_description
from rules.rulebook.faults import BadReference
from rules.rulebook.rule import Rule

_ONLY_RESTRICTIONS = (
    "From such a comment, only commands that restrict, such as `hold`, take effect, so this did "
    "not run."
)
EDITED = (
    f"That comment was edited before the bot read it. {_ONLY_RESTRICTIONS} Write it in a new "
    "comment."
)
DELETED = (
    f"A comment was deleted before the bot read it. {_ONLY_RESTRICTIONS} Write it again if you "
    "still want it."
)
OUT_OF_REACH = (
    f"That was written while the App could not reach this repository. {_ONLY_RESTRICTIONS} Write "
    "it again if you still want it."
)
EDITED_BY_ANYONE = (
    "That reaches another repository, and may have been added by someone other than the comment's "
    "author. Nothing was changed. Write it in a new comment."
)
READ_TOO_LATE = (
    "The bot read that only after a later command, which it could undo. Nothing was changed. "
    "Write it again if you still want it."
)
NOT_RESTORED = "a command could not be restored after the bot's store was lost"
UNQUEUED_BY_RESTORE = (
    "**Left the train.** The bot's store was restored from a backup, and this request had "
    "ended or changed since. Queue it again if it should land."
)
ONLY_ON_A_PULL = "That command acts on an open pull request. Write it on one."
CRASHED = (
    "The bot hit an internal error, so that command changed nothing. Tell whoever runs "
    "merge-train: the error is in its log."
)
SELF_REFERENTIAL_RULE = (
    "A rule cannot tie a change to itself, so nothing was recorded. Name another change."
)


def restored_freeze_reason(channel: str) -> str:
    """The reason of a freeze, as plain text."""
    return f"{channel} was frozen when the bot's store was lost, and this may be that channel"


def not_restored(line: str, *, held: bool) -> str:
    end = " What it was about is held until `/merge-train unhold`." if held else ""
    return (
        f"The bot's store was lost or restored, and {code(one_line(line))} could not be brought "
        f"back. Write it again if it still applies.{end}"
    )


def _rule_list(rules: Iterable[Rule], names: Names) -> str:
    return "\n".join("- " + sentences(f"{names.rule(rule)}.", names.reason(rule)) for rule in rules)


def join_answers(steps: Sequence[tuple[str, str]], skipped: Sequence[str]) -> str:
    """One reply for a comment: each command's answer under its line, if there are several."""
    if len(steps) == 1 and not skipped:
        return steps[0][1]
    parts = [f"> {code(one_line(line))}\n\n{answer}" for line, answer in steps]
    if skipped:
        rest = listed([code(one_line(line)) for line in skipped])
        parts.append(f"So the rest did not run: {rest}.")
    return "\n\n".join(parts)


def not_understood(problems: Sequence[Problem]) -> str:
    explained = "\n\n".join(explain_problem(problem) for problem in problems)
    return f"{explained}\n\nNothing was changed. Write a new comment: an edited one does not run."


def no_access(user: str, repos: Sequence[RepoId], names: Names) -> str:
    where = listed([code(names.repo(repo)) for repo in repos])
    return (
        f"That needs write access to {where}, which {text(user)} does not have. "
        "Nothing was changed. Ask someone who has it to repeat the command."
    )


def too_many_commands(limit: int) -> str:
    return (
        f"One person may write {limit} comments with commands in a minute, so this one did not "
        "run. Repeat it in a minute. A comment may hold several commands, one on each line."
    )


def too_many_without_access(limit: int) -> str:
    return (
        f"Without write access, one person may write {limit} comments with commands in an hour, so "
        "this one did not run. Any more in that time get no reply."
    )


def too_many_rules(limit: int) -> str:
    return (
        f"A project may hold {limit:,} rules from commands, so nothing was recorded. Remove some "
        "with `/merge-train forget`."
    )


def repo_unreadable(repo: RepoId, names: Names) -> str:
    return (
        f"That needs {code(names.repo(repo))}, which git keeps failing to read. Nothing was "
        "changed. Repeat the command later. If it lasts, tell whoever runs merge-train."
    )


def bad_references(faults: Iterable[BadReference], names: Names) -> str:
    wordings = dict.fromkeys(describe_finding(fault, names) for fault in faults)
    lines = [f"{wording.title}. {wording.step}" for wording in wordings]
    return "\n\n".join([*lines, "Nothing was changed."])


def rules_recorded(rules: Sequence[Rule], names: Names) -> str:
    return f"Recorded:\n\n{_rule_list(rules, names)}"


def rules_forgotten(rules: Sequence[Rule], remaining: Sequence[Rule], names: Names) -> str:
    parts = [
        f"Forgotten:\n\n{_rule_list(rules, names)}"
        if rules
        else "No rule that a command declared matches that."
    ]
    merged = [it for it in remaining if is_in_merged_description(it, names.snapshot.pulls)]
    if others := [it for it in remaining if it not in merged]:
        lines = (f"- {names.rule(rule)}: {names.source(rule.source)}." for rule in others)
        parts.append("These stay until they are removed where they are written:")
        parts.append("\n".join(lines))
    if merged:
        parts.append(
            "These are in the description of a merged pull request. Remove each with its own "
            "command:"
        )
        parts.append("\n".join(f"- {names.rule(it)}: {advise_forget(it, names)}" for it in merged))
    return "\n\n".join(parts)


def head_moved(pull: Pull, names: Names) -> str:
    return (
        f"{names.ref(pull.key)} now brings {code(pull.head[:8])} to {code(pull.base.name)}, which "
        "you may not have seen when you wrote that. Nothing was changed. Look at it, then repeat "
        "the command."
    )


def description_edited(pull: Pull, names: Names) -> str:
    return (
        f"The description of {names.ref(pull.key)} was edited after you wrote that, and may bring "
        "along a pull request that you did not mean. Nothing was queued. Look at it, then repeat "
        "the command."
    )


def keywords_edited(pull: Pull, names: Names) -> str:
    return (
        f"The description of {names.ref(pull.key)} was edited after you wrote that. It closes an "
        "issue or has a trailer, and its author has no write access. Nothing was queued. Look at "
        "it, then repeat the command."
    )


def unreviewed_workflows(pull: Pull, names: Names, command: str | None = None) -> str:
    """`command` is the one that would take the head, if there is one."""
    named = code(f"/merge-train {command} {pull.head}")
    other_way = f", or name that head: {named}" if command else ""
    return (
        f"{names.ref(pull.key)} comes from a fork and may change `.github/workflows`, which would "
        f"run with the repository's secrets. Nothing was pushed. Approve it at "
        f"{code(pull.head[:8])} and repeat the command{other_way}."
    )


def overridden(head: Sha, waived: Sequence[Finding], kept: Sequence[Finding], names: Names) -> str:
    titles = "\n".join(f"- {describe_finding(finding, names).title}" for finding in waived)
    parts = ["There is nothing here that an override can waive."]
    if waived:
        parts = [f"Waived for {code(head[:8])}, until the next push:\n\n{titles}"]
    if kept:
        parts += ["An override does not waive this:", *(render_finding(it, names) for it in kept)]
    return "\n\n".join(parts)
