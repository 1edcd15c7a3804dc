"""Replies to the audit's commands, in comments and on the command line."""

from collections.abc import Sequence

from bot.report.markdown import code, listed

COMPARING = "Comparing the two lines"


def two_formats() -> str:
    return "--markdown and --json are two forms of the same report. Give one of them."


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
        "Say which change the note is about, as in `/merge-train note #12 waits for a benchmark`."
    )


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
