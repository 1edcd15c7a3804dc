"""The cause and the cure of each flaw."""

from collections.abc import Callable, Mapping

from bot.report.markdown import code, counted, listed, text
from rules.fragments.problems import FragmentCode, ValueType
from rules.problems import Problem, ProblemLevel

_MOST_CHOICES = 15
_SHAPES: Mapping[str, str] = {
    ValueType.OBJECT: "an object of keys and values",
    ValueType.TEXT: "text in quotes",
    ValueType.LIST: "a list",
    ValueType.PULL_NUMBER: "a positive whole number, without quotes",
}
_JSON_CURES = {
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


def _meant(fault: Problem, otherwise: str = "") -> str:
    return f"Did you mean {code(fault.suggestion)}?" if fault.suggestion else otherwise


def _write(fault: Problem, otherwise: str = "") -> str:
    return f"Write {code(fault.suggestion)}." if fault.suggestion else otherwise


def _stray(fault: Problem) -> str:
    return f"This folder holds only files named {_choices(fault)}. Rename this one, or move it out."


def _subfolder(fault: Problem) -> str:
    return (
        f"{code(fault.found)} is a folder among the fragments, which the release tool refuses. "
        "Move its fragments up, and anything else out."
    )


def _section_not_ignored(fault: Problem) -> str:
    return (
        f"The section {code(fault.found)} lies inside another, where `towncrier check` takes it "
        "for a misnamed fragment. Add it to `ignore` in towncrier's settings."
    )


def _too_large(fault: Problem) -> str:
    return (
        f"It holds {int(fault.found):,} bytes, and the limit is {int(fault.expected[0]):,}. "
        "Shorten it, and link to the rest."
    )


def _bad_json(fault: Problem) -> str:
    cure = _JSON_CURES.get(fault.found, "Mend the syntax on this line.")
    return f"This is not valid JSON ({text(fault.found.removesuffix(' at'))}). {cure}"


def _bad_yaml(fault: Problem) -> str:
    return (
        f"This is not one valid YAML document ({text(fault.found)}). "
        "Indent with spaces, and quote text that starts with `@` or holds `: `."
    )


def _repeated_key(fault: Problem) -> str:
    effect = "" if fault.blocks else ", and only the last one counts"
    return f"{code(fault.key)} is given twice{effect}. Keep one."


def _unknown_field(fault: Problem) -> str:
    known = (
        f"Remove it: the fields are {_choices(fault, 'and')}." if fault.expected else "Remove it."
    )
    return f"{code(fault.key)} is not a field of a fragment. {_meant(fault, known)}"


def _missing_field(fault: Problem) -> str:
    value = f", set to {_choices(fault)}" if fault.expected else ""
    return f"{code(fault.key)} is missing. Add it{value}."


def _wrong_type(fault: Problem) -> str:
    subject = code(fault.key) if fault.key else "It"
    cure = "Give it a value, or leave it out." if fault.found == "null" else "Correct it."
    return (
        f"{subject} has {code(fault.found, 80)} where it needs {_SHAPES[fault.expected[0]]}. "
        f"{_write(fault, cure)}"
    )


def _wrong_value(fault: Problem) -> str:
    guess = _meant(fault) if len(fault.expected) > 1 else ""
    return f"{code(fault.key)} cannot be {code(fault.found, 80)}. Use {_choices(fault)}. {guess}"


def _bad_id(fault: Problem) -> str:
    example = fault.suggestion or f"{fault.expected[0]}-123"
    return (
        f"The id {code(fault.found)} must be {code(fault.expected[0])}, then groups of lower-case "
        f"letters or digits, each after a `-`. Use {code(example)}, in {code(example + '.json')}."
    )


def _id_not_name(fault: Problem) -> str:
    return (
        f"The id is {code(fault.found)}, but the file's name says {_choices(fault)}. "
        "Change one to match the other."
    )


def _no_credit(fault: Problem) -> str:
    numbers = code(f'"pull_requests": [{fault.suggestion}]')
    cure = f"Add {numbers}" if fault.suggestion else "Put a number in `pull_requests`"
    return f"It names no pull request and no author. {cure}, or a name in `authors`."


def _unknown_type(fault: Problem) -> str:
    cure = "If it is no fragment, add it to `ignore` in towncrier's settings."
    return (
        f"Its name has no known type. Name it `<issue>.<type>`, where the type is "
        f"{_choices(fault)}. {_meant(fault, cure)}"
    )


def _bad_issue(fault: Problem) -> str:
    return (
        f"{code(fault.found)} does not match towncrier's `issue_pattern`, {_choices(fault)}. "
        "Rename the file."
    )


def _unknown_package(fault: Problem) -> str:
    cure = "Use the `name` from a `package.json`, or remove the line."
    return f"The workspace has no package {code(fault.found)}. {_meant(fault, cure)}"


def _mixed_packages(fault: Problem) -> str:
    return (
        f"{code(fault.found)} is never released (it is ignored, private or has no version), so it "
        "cannot share a changeset with packages that are. Give it a changeset of its own."
    )


def _schema(fault: Problem) -> str:
    subject = code(fault.key) if fault.key else "It"
    return f"{subject} does not fit the schema: {text(fault.found)}. Change it to fit."


def _not_a_pull(fault: Problem) -> str:
    cure = f"This one's number is {fault.suggestion}." if fault.suggestion else "Correct it."
    return f"{code(fault.found, 30)} is not a pull request of this repository. {cure}"


def _requires_absent(fault: Problem) -> str:
    if fault.level is ProblemLevel.WARNING:
        return f"It requires {code(fault.found)}, which is not here. That must land first."
    return (
        f"It requires {code(fault.found)}, which is not in this channel. "
        "Correct the id, or bring that fragment into the channel."
    )


def _requires_outside(fault: Problem) -> str:
    return (
        f"It requires {code(fault.found)}, whose component is outside this project. "
        "Check by hand that the channel has it."
    )


def _frozen(deed: str) -> Callable[[Problem], str]:
    return lambda fault: (
        f"{code(fault.found)} may have been published, so it cannot be {deed}. "
        "Restore it byte for byte, and say what changed in a new fragment."
    )


def _dropped(fault: Problem) -> str:
    return (
        f"{code(fault.found)} is deleted before any release used it. "
        "Restore it, unless its change is being taken back."
    )


def _no_settings(fault: Problem) -> str:
    return f"The fragments' format needs {_choices(fault)}, which does not exist. Add it."


def _bad_setting(fault: Problem) -> str:
    subject = f"The setting {code(fault.key)}" if fault.key else "This file's content"
    cause = f": {text(fault.found)}" if fault.found else ""
    return f"{subject} is missing or not of the form that its tool needs{cause}. Correct it."


def _outside_ref(fault: Problem) -> str:
    return (
        f"The `$ref` {code(fault.found)} points at no schema in this file, and nothing is ever "
        "fetched. Copy what it means into `$defs`."
    )


def _unreadable(fault: Problem) -> str:
    return (
        f"Git could not supply the object {code(fault.found[:12])}, so fragments were not checked. "
        "They will be once it can be fetched."
    )


WORDS: Mapping[FragmentCode, Callable[[Problem], str]] = {
    FragmentCode.STRAY: _stray,
    FragmentCode.SUBFOLDER: _subfolder,
    FragmentCode.SECTION_NOT_IGNORED: _section_not_ignored,
    FragmentCode.TOO_LARGE: _too_large,
    FragmentCode.BINARY: lambda _: "This is binary, or text that is not UTF-8. Save it as UTF-8.",
    FragmentCode.DANGLING_LINK: lambda f: (
        f"It links to {code(f.found)}, which leads to no file. Replace the link with a file."
    ),
    FragmentCode.ESCAPING_LINK: lambda f: (
        f"It links to {code(f.found)}, outside its folder. Replace the link with a file."
    ),
    FragmentCode.ENCODING: lambda _: (
        "This is not plain UTF-8. Save it as UTF-8, with no byte order mark."
    ),
    FragmentCode.ODD_ENCODING: lambda _: (
        "It has a byte order mark or is not UTF-8, which other tools may misread. "
        "Save it as plain UTF-8."
    ),
    FragmentCode.BAD_JSON: _bad_json,
    FragmentCode.BAD_YAML: _bad_yaml,
    FragmentCode.BAD_TOML: lambda f: f"This is not valid TOML ({text(f.found)}). Mend this line.",
    FragmentCode.CODE_FENCE: lambda _: "It starts with a code fence. Remove the fence's two lines.",
    FragmentCode.ODD_SPACE: lambda _: (
        "This line holds a no-break space. Type an ordinary one in its place."
    ),
    FragmentCode.ODD_LINE_ENDS: lambda _: "Its lines end in CR alone. Save it with LF or CRLF.",
    FragmentCode.TOO_DEEP: lambda f: (
        f"Its values nest more than {f.expected[0]} deep. Flatten them."
    ),
    FragmentCode.TOO_MANY_VALUES: lambda f: (
        f"It holds over {int(f.expected[0]):,} values. Shorten it."
    ),
    FragmentCode.REPEATED_KEY: _repeated_key,
    FragmentCode.NO_FRONT_MATTER: lambda _: (
        'It has no front matter. Start it with `"package-name": patch` between two lines of `---`.'
    ),
    FragmentCode.UNKNOWN_FIELD: _unknown_field,
    FragmentCode.MISSING_FIELD: _missing_field,
    FragmentCode.WRONG_TYPE: _wrong_type,
    FragmentCode.WRONG_VALUE: _wrong_value,
    FragmentCode.BLANK: lambda f: f"{code(f.key)} has blank text. Fill it in.",
    FragmentCode.EMPTY_LIST: lambda f: (
        f"{code(f.key)} is empty. Name at least one, or write {code(f.suggestion)}."
    ),
    FragmentCode.REPEATED_ITEM: lambda f: (
        f"{code(f.key)} lists {code(f.found, 80)} twice. Keep one."
    ),
    FragmentCode.BAD_ID: _bad_id,
    FragmentCode.ID_NOT_NAME: _id_not_name,
    FragmentCode.NO_CREDIT: _no_credit,
    FragmentCode.UNKNOWN_TYPE: _unknown_type,
    FragmentCode.BAD_ISSUE: _bad_issue,
    FragmentCode.UNKNOWN_PACKAGE: _unknown_package,
    FragmentCode.MIXED_PACKAGES: _mixed_packages,
    FragmentCode.SCHEMA: _schema,
    FragmentCode.DUPLICATE_ID: lambda f: (
        f"{_choices(f)} has the same id, {code(f.found)}. Give one of them another."
    ),
    FragmentCode.NOT_A_PULL: _not_a_pull,
    FragmentCode.TOO_MANY_PULLS: lambda f: (
        f"They name over {f.expected[0]} pull requests that the bot must look up. Name fewer."
    ),
    FragmentCode.REQUIRES_ABSENT: _requires_absent,
    FragmentCode.REQUIRES_OUTSIDE: _requires_outside,
    FragmentCode.MISSING: lambda _: (
        "This change needs a new release fragment. "
        "Add one: editing, renaming or deleting an old one does not count."
    ),
    FragmentCode.EDITED: _frozen("changed, or even reformatted"),
    FragmentCode.DELETED: _frozen("deleted or renamed, even by a revert"),
    FragmentCode.DROPPED: _dropped,
    FragmentCode.TAKEN: lambda f: (
        f"The branch has gained another fragment with the id {code(f.found)}. Rename this one."
    ),
    FragmentCode.NO_SETTINGS: _no_settings,
    FragmentCode.BAD_SETTING: _bad_setting,
    FragmentCode.LONG_SETTING: lambda f: (
        f"{code(f.key)} goes past the limit of {int(f.expected[0]):,} entries, or of "
        f"{int(f.expected[1]):,} characters in one. Use fewer or shorter ones."
    ),
    FragmentCode.SLOW_EXPRESSION: lambda f: (
        f"The expression {code(f.found, 80)} is broken, or cannot be run in linear time. "
        "Write it without look-around, back-references and huge repeat counts."
    ),
    FragmentCode.SLOW_KEYWORDS: lambda _: (
        "`patternProperties` and `unevaluatedProperties` cannot be run together in a bounded "
        "time. Use `additionalProperties` in place of the latter."
    ),
    FragmentCode.SLOW_SCHEMA: lambda f: (
        f"Checking it against the schema goes past the limit of {int(f.expected[0]):,} steps. "
        "Give the schema fewer alternatives."
    ),
    FragmentCode.OUTSIDE_REF: _outside_ref,
    FragmentCode.UNREADABLE: _unreadable,
}


def explain_fragment_problem(fault: Problem) -> str:
    """The cause and the cure, in inline Markdown, without the file and the line."""
    words = WORDS[FragmentCode(fault.code)](fault).strip()
    if fault.level is ProblemLevel.INHERITED:
        return f"{words} The base has this fault too, so it does not block this change."
    if fault.level is ProblemLevel.RESTORED:
        return f"{words} It is put back as it was, so it does not block this change."
    if fault.level is ProblemLevel.OBSTACLE and fault.code is not FragmentCode.UNREADABLE:
        return f"Fragments cannot be checked until this is mended on the base. {words}"
    return words


def render_totals(files: int | None, errors: int, warnings: int) -> str:
    """The last line of `merge-train fragments`."""
    outcome = counted(errors, "error") if errors else "no errors"
    notes = f", {counted(warnings, 'warning')}" if warnings else ""
    subject = "the change" if files is None else counted(files, "fragment")
    return f"Checked {subject}: {outcome}{notes}."
