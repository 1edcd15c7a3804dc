"""What is wrong with release fragments, and whose fault it is."""

from bot.report.fragments.flaws import WORDS
from bot.report.markdown import counted
from rules.fragments.faults import Fault, Flaw, Weight


def explain(fault: Fault) -> str:
    """The cause and the cure, in inline Markdown, without the file and the line."""
    words = WORDS[fault.flaw](fault).strip()
    if fault.weight is Weight.INHERITED:
        return f"{words} The base has this fault too, so it does not block this change."
    if fault.weight is Weight.RESTORED:
        return f"{words} It is put back as it was, so it does not block this change."
    if fault.weight is Weight.OBSTACLE and fault.flaw is not Flaw.UNREADABLE:
        return f"Fragments cannot be checked until this is mended on the base. {words}"
    return words


def tally(files: int | None, errors: int, warnings: int) -> str:
    """The last line of `merge-train fragments`."""
    outcome = counted(errors, "error") if errors else "no errors"
    notes = f", {counted(warnings, 'warning')}" if warnings else ""
    subject = "the change" if files is None else counted(files, "fragment")
    return f"Checked {subject}: {outcome}{notes}."
