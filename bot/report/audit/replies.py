"""Replies to the audit's commands, in comments and on the command line."""

from collections.abc import Sequence

from bot.report.audit.links import rejected_by
from bot.report.audit.references import ref
from bot.report.markdown import code, counted, listed, visible
from rules.audit.record import Audit
from rules.keys import RepoId

COMPARING = "Comparing the two lines"


def two_formats() -> str:
    return "--markdown and --json are two forms of the same report. Give one of them."


def bad_date(option: str, written: str) -> str:
    return f"{option} {visible(written)} is not a valid date. Write one such as 2026-03-31."


def no_config(file: str, cause: str | None) -> str:
    return f"cannot read --config {file}: {(cause or 'unreadable').lower()}. Check the path."


def broken_config(file: str) -> str:
    return f"{file} is not valid. Run `merge-train lint` on it, or give another with --config."


def only_in_an_issue() -> str:
    return "An audit is kept in an issue, not in a pull request. Open one, and ask there."


def which_channel(choices: Sequence[str]) -> str:
    if not choices:
        return (
            "There is nothing to compare: no channel promotes to another. Give one a "
            "`promotes_to:` in the config."
        )
    commands = listed([code(f"/merge-train audit {name}") for name in choices], "or")
    return f"Say which channel to compare with the one that it promotes to: {commands}."


def channel_gone(channel: str) -> str:
    return (
        f"There is no audit of {code(channel)}: it no longer promotes to another channel. "
        "Correct the config, or comment `/merge-train audit` with another channel."
    )


def note_needs_a_change() -> str:
    return (
        "Say which change the note is about, as in `/merge-train note #12 waits for a benchmark`. "
        "A remark about no single change goes in an audit's issue."
    )


def no_such_remark(number: int) -> str:
    return f"This audit has no remark {number}, so nothing was removed. Each shows its number."


def which_remark() -> str:
    return "Say which remark to remove, by the number that it shows: `/merge-train note 2 none`."


def too_many_remarks(limit: int) -> str:
    return f"An audit holds {limit} remarks at most. {which_remark()}"


def note_outside_project() -> str:
    return "That change is not in this project, so no audit would show the note."


def port_needs_an_audit() -> str:
    return (
        "There is nothing to port here. Ask on a pull request, or comment `/merge-train audit` "
        "first to port all that it finds."
    )


def ports_only_to(target: str) -> str:
    return f"This audit compares with {code(target)}, and ports only there. Leave out the channel."


def port_already_waiting() -> str:
    return "A port is waiting here already. One reply will answer both."


def port_waits_for_other_audit(channel: str) -> str:
    return (
        f"A port is waiting for the audit of {code(channel)} in this issue. "
        "Ask again once it has been answered."
    )


def nothing_to_port() -> str:
    return "There is nothing to port: the audit shows no change that lacks a twin."


def skipped(audit: Audit, hidden: set[RepoId]) -> str:
    """Says which changes a port of many leaves out, as their twins were rejected."""
    lines = []
    for entry in audit.rejected:
        twin = entry.rejected_twins[-1]
        verdict = "rejected" if twin.key.repo in hidden else rejected_by(twin)
        lines.append(f"- {ref(audit, entry.key)}: its twin {ref(audit, twin.key)} was {verdict}.")
    return "\n\n".join(
        [
            f"Skipped {counted(len(lines), 'change')}:",
            "\n".join(lines),
            "To try one again, reopen its twin, or ask for the port on its own pull request.",
        ]
    )
