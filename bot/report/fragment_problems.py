"""Explains each problem with a release fragment: its cause, then its fix."""

from collections.abc import Mapping

from bot.report.markdown import code, counted, listed, text
from bot.report.problems import Wording, fill_in, suggest
from rules.fragments.problems import FragmentCode, ValueType
from rules.problems import Problem, ProblemLevel

_MOST_CHOICES = 15
_TYPE_NAMES: Mapping[str, str] = {
    ValueType.OBJECT: "an object of keys and values",
    ValueType.TEXT: "text in quotes",
    ValueType.LIST: "a list",
    ValueType.PULL_NUMBER: "a positive whole number, without quotes",
}
_FROZEN = (
    "{found} may have been published, so it cannot be %s. "
    "Restore it byte for byte, and say what changed in a new fragment."
)
_JSON_FIXES = {
    "Expecting property name enclosed in double quotes": (
        "Put keys in double quotes, and remove any comment or comma before a closing brace."
    ),
    "Expecting ',' delimiter": "Look for a missing comma, quote or closing bracket just before.",
    "Expecting value": (
        "Look for an empty file, a comment, a code fence, text without double quotes, "
        "or a comma before a closing bracket."
    ),
    "Extra data": "Keep one object in the file.",
}


def _choices(fault: Problem, joiner: str = "or") -> str:
    shown = [code(choice) for choice in fault.expected[:_MOST_CHOICES]]
    if more := len(fault.expected) - len(shown):
        shown.append(f"{more} more")
    return listed(shown, joiner)


def _subject(fault: Problem) -> str:
    return code(fault.key) if fault.key else "It"


def _repeated_key(fault: Problem) -> str:
    effect = "" if fault.blocks else ", and only the last one counts"
    return f"{code(fault.key)} is given twice{effect}. Keep one."


def _unknown_field(fault: Problem) -> str:
    known = (
        f"Remove it: the fields are {_choices(fault, 'and')}." if fault.expected else "Remove it."
    )
    return f"{code(fault.key)} is not a field of a fragment. {suggest(fault, known)}"


def _missing_field(fault: Problem) -> str:
    value = f", set to {_choices(fault)}" if fault.expected else ""
    return f"{code(fault.key)} is missing. Add it{value}."


def _wrong_type(fault: Problem) -> str:
    fix = "Give it a value, or leave it out." if fault.found == "null" else "Correct it."
    fix = f"Write {code(fault.suggestion)}." if fault.suggestion else fix
    return (
        f"{_subject(fault)} has {code(fault.found, 80)} where it needs "
        f"{_TYPE_NAMES[fault.expected[0]]}. {fix}"
    )


def _wrong_value(fault: Problem) -> str:
    guess = suggest(fault) if len(fault.expected) > 1 else ""
    return f"{code(fault.key)} cannot be {code(fault.found, 80)}. Use {_choices(fault)}. {guess}"


def _bad_id(fault: Problem) -> str:
    example = fault.suggestion or f"{fault.expected[0]}-123"
    return (
        f"The id {code(fault.found)} must be {code(fault.expected[0])}, then groups of lower-case "
        f"letters or digits, each after a `-`. Use {code(example)}, in {code(example + '.json')}."
    )


def _no_credit(fault: Problem) -> str:
    numbers = code(f'"pull_requests": [{fault.suggestion}]')
    fix = f"Add {numbers}" if fault.suggestion else "Put a number in `pull_requests`"
    return f"It names no pull request and no author. {fix}, or a name in `authors`."


def _not_a_pull(fault: Problem) -> str:
    fix = f"This one's number is {fault.suggestion}." if fault.suggestion else "Correct it."
    return f"{code(fault.found, 30)} is not a pull request of this repository. {fix}"


def _requires_absent(fault: Problem) -> str:
    if fault.level is ProblemLevel.WARNING:
        return f"It requires {code(fault.found)}, which is not here. That must land first."
    return (
        f"It requires {code(fault.found)}, which is not in this channel. "
        "Correct the id, or bring that fragment into the channel."
    )


def _bad_setting(fault: Problem) -> str:
    subject = f"The setting {code(fault.key)}" if fault.key else "This file's content"
    cause = f": {text(fault.found)}" if fault.found else ""
    return f"{subject} is missing or not of the form that its tool needs{cause}. Correct it."


_WORDINGS: Mapping[FragmentCode, Wording] = {
    FragmentCode.STRAY: (
        "This folder holds only files named {choices}. Rename this one, or move it out."
    ),
    FragmentCode.SUBFOLDER: (
        "{found} is a folder among the fragments, which the release tool refuses. "
        "Move its fragments up, and anything else out."
    ),
    FragmentCode.SECTION_NOT_IGNORED: (
        "The section {found} lies inside another, where `towncrier check` takes it "
        "for a misnamed fragment. Add it to `ignore` in towncrier's settings."
    ),
    FragmentCode.TOO_LARGE: lambda p: (
        f"It holds {int(p.found):,} bytes, and the limit is {int(p.expected[0]):,}. "
        "Shorten it, and link to the rest."
    ),
    FragmentCode.BINARY: "This is binary, or text that is not UTF-8. Save it as UTF-8.",
    FragmentCode.DANGLING_LINK: (
        "It links to {found}, which leads to no file. Replace the link with a file."
    ),
    FragmentCode.ESCAPING_LINK: (
        "It links to {found}, outside its folder. Replace the link with a file."
    ),
    FragmentCode.ENCODING: "This is not plain UTF-8. Save it as UTF-8, with no byte order mark.",
    FragmentCode.ODD_ENCODING: (
        "It has a byte order mark or is not UTF-8, which other tools may misread. "
        "Save it as plain UTF-8."
    ),
    FragmentCode.BAD_JSON: lambda p: (
        f"This is not valid JSON ({text(p.found.removesuffix(' at'))}). "
        + _JSON_FIXES.get(p.found, "Fix the syntax on this line.")
    ),
    FragmentCode.BAD_YAML: lambda p: (
        f"This is not one valid YAML document ({text(p.found)}). "
        "Indent with spaces, and quote text that starts with `@` or holds `: `."
    ),
    FragmentCode.BAD_TOML: lambda p: f"This is not valid TOML ({text(p.found)}). Fix this line.",
    FragmentCode.CODE_FENCE: "It starts with a code fence. Remove the fence's two lines.",
    FragmentCode.ODD_SPACE: "This line holds a no-break space. Type an ordinary one in its place.",
    FragmentCode.ODD_LINE_ENDS: "Its lines end in CR alone. Save it with LF or CRLF.",
    FragmentCode.TOO_DEEP: lambda p: (
        f"Its values nest more than {p.expected[0]} deep. Flatten them."
    ),
    FragmentCode.TOO_MANY_VALUES: lambda p: (
        f"It holds over {int(p.expected[0]):,} values. Shorten it."
    ),
    FragmentCode.REPEATED_KEY: _repeated_key,
    FragmentCode.NO_FRONT_MATTER: (
        'It has no front matter. Start it with `"package-name": patch` between two lines of `---`.'
    ),
    FragmentCode.UNKNOWN_FIELD: _unknown_field,
    FragmentCode.MISSING_FIELD: _missing_field,
    FragmentCode.WRONG_TYPE: _wrong_type,
    FragmentCode.WRONG_VALUE: _wrong_value,
    FragmentCode.BLANK: "{key} has blank text. Fill it in.",
    FragmentCode.EMPTY_LIST: "{key} is empty. Name at least one, or write {suggestion}.",
    FragmentCode.REPEATED_ITEM: lambda p: (
        f"{code(p.key)} lists {code(p.found, 80)} twice. Keep one."
    ),
    FragmentCode.BAD_ID: _bad_id,
    FragmentCode.ID_NOT_NAME: (
        "The id is {found}, but the file's name says {choices}. Change one to match the other."
    ),
    FragmentCode.NO_CREDIT: _no_credit,
    FragmentCode.UNKNOWN_TYPE: lambda p: (
        "Its name has no known type. Name it `<issue>.<type>`, where the type is "
        f"{_choices(p)}. "
        + suggest(p, "If it is not a fragment, add it to `ignore` in towncrier's settings.")
    ),
    FragmentCode.BAD_ISSUE: (
        "{found} does not match towncrier's `issue_pattern`, {choices}. Rename the file."
    ),
    FragmentCode.UNKNOWN_PACKAGE: lambda p: (
        f"The workspace has no package {code(p.found)}. "
        + suggest(p, "Use the `name` from a `package.json`, or remove the line.")
    ),
    FragmentCode.MIXED_PACKAGES: (
        "{found} is never released (it is ignored, private or has no version), so it "
        "cannot share a changeset with packages that are. Give it a changeset of its own."
    ),
    FragmentCode.SCHEMA: lambda p: (
        f"{_subject(p)} does not fit the schema: {text(p.found)}. Change it to fit."
    ),
    FragmentCode.DUPLICATE_ID: "{choices} has the same id, {found}. Give one of them another.",
    FragmentCode.NOT_A_PULL: _not_a_pull,
    FragmentCode.TOO_MANY_PULLS: lambda p: (
        f"They name over {p.expected[0]} pull requests that the bot must look up. Name fewer."
    ),
    FragmentCode.REQUIRES_ABSENT: _requires_absent,
    FragmentCode.REQUIRES_OUTSIDE: (
        "It requires {found}, whose component is outside this project. "
        "Check by hand that the channel has it."
    ),
    FragmentCode.MISSING: (
        "This change needs a new release fragment. "
        "Add one: editing, renaming or deleting an old one does not count."
    ),
    FragmentCode.EDITED: _FROZEN % "changed, or even reformatted",
    FragmentCode.DELETED: _FROZEN % "deleted or renamed, even by a revert",
    FragmentCode.DROPPED: (
        "{found} is deleted before any release used it. "
        "Restore it, unless its change is being taken back."
    ),
    FragmentCode.TAKEN: (
        "The branch has gained another fragment with the id {found}. Rename this one."
    ),
    FragmentCode.NO_SETTINGS: (
        "The fragments' format needs {choices}, which does not exist. Add it."
    ),
    FragmentCode.BAD_SETTING: _bad_setting,
    FragmentCode.LONG_SETTING: lambda p: (
        f"{code(p.key)} goes past the limit of {int(p.expected[0]):,} entries, or of "
        f"{int(p.expected[1]):,} characters in one. Use fewer or shorter ones."
    ),
    FragmentCode.SLOW_EXPRESSION: lambda p: (
        f"The expression {code(p.found, 80)} is broken, or cannot be run in linear time. "
        "Write it without look-around, back-references and huge repeat counts."
    ),
    FragmentCode.SLOW_KEYWORDS: (
        "`patternProperties` and `unevaluatedProperties` cannot be run together in a bounded "
        "time. Use `additionalProperties` in place of the latter."
    ),
    FragmentCode.SLOW_SCHEMA: lambda p: (
        f"Checking it against the schema goes past the limit of {int(p.expected[0]):,} steps. "
        "Give the schema fewer alternatives."
    ),
    FragmentCode.OUTSIDE_REF: (
        "The `$ref` {found} points at no schema in this file, and nothing is ever "
        "fetched. Copy what it means into `$defs`."
    ),
    FragmentCode.UNREADABLE: lambda p: (
        f"Git could not supply the object {code(p.found[:12])}, so fragments were not checked. "
        "They will be once it can be fetched."
    ),
}


def explain_fragment_problem(fault: Problem) -> str:
    """The cause and the fix, in inline Markdown, without the file and the line."""
    words = fill_in(_WORDINGS[FragmentCode(fault.code)], fault, choices=_choices(fault)).strip()
    if fault.level is ProblemLevel.INHERITED:
        return f"{words} The base branch has this problem too, so it does not block this change."
    if fault.level is ProblemLevel.RESTORED:
        return f"{words} It is put back as it was, so it does not block this change."
    if fault.level is ProblemLevel.OBSTACLE and fault.code is not FragmentCode.UNREADABLE:
        return f"Fragments cannot be checked until this is fixed on the base. {words}"
    return words


def render_totals(files: int | None, errors: int, warnings: int) -> str:
    """The last line of `merge-train fragments`."""
    outcome = counted(errors, "error") if errors else "no errors"
    notes = f", {counted(warnings, 'warning')}" if warnings else ""
    subject = "the change" if files is None else counted(files, "fragment")
    return f"Checked {subject}: {outcome}{notes}."
