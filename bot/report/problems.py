"""Words each problem with what people wrote: its cause, then its cure."""

from collections.abc import Callable, Iterable

from bot.report.markdown import code, counted, listed, plain, printable, text
from rules.config.settings import CONFIG_PATHS, Config, ProjectPointer
from rules.language.syntax import BY_NAME, PREFIX
from rules.problems import Problem, ProblemCode

_FILE = code(CONFIG_PATHS[0])
_FORMS = {
    "text": "one value, not a list or a mapping",
    "key": "plain words as keys",
    "mapping": "a mapping of `key: value` lines, with a space after each colon",
    "number": "a whole number",
    "duration": "a time with its unit, such as `90s`, `30m` or `2h`",
    "name": "a name of letters, digits, `-`, `_` and `.`",
    "channel": "names of letters, digits, `-`, `_` and `.` that start and end with no punctuation",
    "branch": "a branch's name, as git would accept it",
    "repository": "a repository as `owner/name`",
    "path": "a path inside the repository, with `/` between folders and no `..`",
    "pattern": "a pattern that starts with a folder, such as `changes/*.yaml`",
    "reference": "references such as `repo#12`, each in quotes if it holds a colon",
}


def explain_problem(problem: Problem) -> str:
    """Inline Markdown, without the line number."""
    return _WORDINGS[ProblemCode(problem.code)](problem)


def render_problems(problems: Iterable[Problem]) -> str:
    return "\n".join(
        f"- Line {each.line}: {explain_problem(each)}"
        if each.line
        else f"- {explain_problem(each)}"
        for each in problems
    )


def _where(problem: Problem) -> str:
    return f" in {code(problem.key)}" if problem.key else ""


def _subject(problem: Problem) -> str:
    return code(problem.key) if problem.key else "This"


def _choices(problem: Problem, joiner: str = "or") -> str:
    return listed([code(option) for option in problem.expected], joiner)


def _meant(problem: Problem, otherwise: str) -> str:
    return f"Did you mean {code(problem.suggestion)}?" if problem.suggestion else otherwise


def _usage(problem: Problem) -> str:
    syntax = BY_NAME.get(problem.key.removeprefix(f"{PREFIX} "))
    if syntax is None:
        return f"See {code(f'{PREFIX} help')}."
    if not syntax.arguments:
        return f"Write {code(problem.key)} alone on its line."
    usage, example = code(f"{problem.key} {syntax.arguments}"), code(f"{PREFIX} {syntax.example}")
    return f"Write {usage}, as in {example}."


def _bad_reference(problem: Problem) -> str:
    cure = (
        "Write `#12`, `repo#12`, `owner/repo#12`, `repo@sha` or a pull request's URL, with commas "
        "between them and any remark in parentheses."
    )
    cause = f"Cannot read {code(problem.found)}{_where(problem)} as a reference."
    return f"{cause} {_meant(problem, cure)}"


def _ambiguous_reference(problem: Problem) -> str:
    return (
        f"Which repository does {code(problem.found)} mean{_where(problem)}? Another "
        f"repository is named beside it. Write {code(problem.suggestion)}, or put this "
        "repository's name before it."
    )


def _missing_reason(problem: Problem) -> str:
    example = "none (why)" if problem.found == "none" else f"#9 ({problem.found}: why)"
    return f"A twin marked {code(problem.found)} needs a reason. Write {code(example)}."


def _unknown_channel(problem: Problem) -> str:
    cure = f"Use {_choices(problem)}." if problem.expected else "Declare it under `channels:`."
    return f"There is no channel {code(problem.found)}{_for(problem)}. {_meant(problem, cure)}"


def _for(problem: Problem) -> str:
    return f", which {code(problem.key)} names" if problem.key else ""


def _unknown_command(problem: Problem) -> str:
    cure = f"{code(f'{PREFIX} help')} lists them all."
    return f"There is no command {code(problem.found)}. {_meant(problem, cure)}"


def _bad_argument(problem: Problem) -> str:
    cure = _meant(problem, _usage(problem))
    return f"{code(problem.key)} does not take {code(problem.found)}. {cure}"


def _bad_yaml(problem: Problem) -> str:
    cause = "".join(problem.expected)
    if "\t" in problem.found or "\\t" in cause:
        cure = "Indent with spaces, not tabs."
    elif problem.found.startswith("```"):
        cure = "Remove the code fence that was copied with it."
    elif "mapping values" in cause or "cannot start any token" in cause or "alias" in cause:
        cure = "Check its indentation, and quote a value that holds `: ` or starts with `@` or `*`."
    elif "another document" in cause:
        cure = "Remove the `---` that starts a second document."
    else:
        cure = "Check its indentation, and that each bracket and quote is closed."
    return f"This is not valid YAML{f' ({text(cause)})' if cause else ''}. {cure}"


def _unquoted_hash(problem: Problem) -> str:
    quoted = code(f'"{problem.found}"')
    return (
        f"YAML takes {code(problem.found)} for the start of a comment. Quote the value, as in "
        f"{quoted}, or write {code(f'repo{problem.found}')} with no space. If it is a comment, "
        "put a space after the `#`."
    )


def _repeated_key(problem: Problem) -> str:
    return (
        f"{code(problem.found)} is repeated{_where(problem)}; it is also on line "
        f"{problem.expected[0]}. Keep one, or join their values."
    )


def _unknown_key(problem: Problem) -> str:
    cure = _meant(problem, f"The keys here are {_choices(problem, 'and')}.")
    return f"Unknown key {code(problem.found)}{_where(problem)}. {cure}"


def _wrong_shape(problem: Problem) -> str:
    instead = f"Replace {code(problem.found)}." if problem.found else "Check its indentation."
    return f"{_subject(problem)} takes {_FORMS[problem.expected[0]]}. {instead}"


def _bad_choice(problem: Problem) -> str:
    cure = _meant(problem, f"Use {_choices(problem)}.")
    return f"{code(problem.found)} is not a choice for {code(problem.key)}. {cure}"


def _unknown_repo(problem: Problem) -> str:
    cure = _meant(problem, f"Add it there, or use {_choices(problem)}.")
    return f"{code(problem.found)}{_where(problem)} is not a key under `repos:`. {cure}"


def _not_invited(problem: Problem) -> str:
    return (
        f"{code(problem.found)} does not list this repository. Add {code(problem.suggestion)} "
        f"under `repos:` in its {_FILE}, or remove `project:` here."
    )


def _not_joined(problem: Problem) -> str:
    return (
        f"{code(problem.found)} has not joined this project. Commit {_FILE} to its default "
        f"branch, with the line {code(f'project: {problem.suggestion}')}."
    )


def _out_of_reach(problem: Problem) -> str:
    return f"The App cannot see {code(problem.found)}. Check the name, and install the App on it."


_WORDINGS: dict[ProblemCode, Callable[[Problem], str]] = {
    ProblemCode.TOO_LARGE: lambda p: (
        f"This is larger than the limit of {p.limit:,} bytes. Shorten it."
    ),
    ProblemCode.TOO_LONG: lambda p: (
        f"{_subject(p)} is longer than the limit of {p.limit:,} characters. Shorten it."
    ),
    ProblemCode.TOO_INTRICATE: lambda p: (
        f"This goes past the limit of {p.limit:,} table cells and lines that run on from a quote. "
        "Shorten the tables, and leave a blank line after each table and quote."
    ),
    ProblemCode.TOO_MANY_RULES: lambda p: (
        f"This goes past the limit of {p.limit:,} rules, where each pull request of a list or a "
        "range counts as one. Remove those that have served their purpose."
    ),
    ProblemCode.TOO_DEEP: lambda p: (
        f"This nests deeper than the limit of {p.limit} levels. Flatten it."
    ),
    ProblemCode.BAD_REFERENCE: _bad_reference,
    ProblemCode.MISSING_REFERENCE: lambda p: (
        f"{_subject(p)} names no pull request. Add one, such as `#12` or `repo#12`."
    ),
    ProblemCode.AMBIGUOUS_REFERENCE: _ambiguous_reference,
    ProblemCode.BACKWARD_RANGE: lambda p: (
        f"The range {code(p.found)} runs backwards. Write both numbers in full, the lower first."
    ),
    ProblemCode.RANGE_TOO_LONG: lambda p: (
        f"The range {code(p.found)} is longer than the limit of {p.limit} pull requests. "
        "Check its numbers, or split it."
    ),
    ProblemCode.NOT_A_COMMIT: lambda p: (
        f"{_subject(p)} takes one commit. Give at least 7 digits of its id, as in `4bacd509`."
    ),
    ProblemCode.MISSING_REASON: _missing_reason,
    ProblemCode.MISSPELT_RULE: lambda p: (
        f"{code(p.found)} means nothing here. Did you mean {code(p.suggestion)}? If not, reword it."
    ),
    ProblemCode.UNKNOWN_CHANNEL: _unknown_channel,
    ProblemCode.UNKNOWN_COMMAND: _unknown_command,
    ProblemCode.BAD_ARGUMENT: _bad_argument,
    ProblemCode.MISSING_ARGUMENT: lambda p: f"{code(p.key)} is incomplete. {_usage(p)}",
    ProblemCode.REPEATED_ARGUMENT: lambda p: (
        f"{code(p.found)} repeats an option of {code(p.key)}. Give each option once."
    ),
    ProblemCode.TOO_MANY_COMMANDS: lambda p: (
        f"This goes past the limit of {p.limit} commands in one comment. Split the comment."
    ),
    ProblemCode.BAD_ENCODING: lambda p: (
        "This is not UTF-8, or holds bytes that are not text. Remove those, and save it as UTF-8."
    ),
    ProblemCode.BAD_YAML: _bad_yaml,
    ProblemCode.TOO_MANY_VALUES: lambda p: (
        f"With its aliases written out, this is larger than the limit of {p.limit:,} characters. "
        "Use fewer aliases and values."
    ),
    ProblemCode.TOO_MANY_ENTRIES: lambda p: (
        f"{code(p.key)} goes past the limit of {p.limit:,} entries. Remove some, or split it."
    ),
    ProblemCode.UNQUOTED_HASH: _unquoted_hash,
    ProblemCode.REPEATED_KEY: _repeated_key,
    ProblemCode.UNKNOWN_KEY: _unknown_key,
    ProblemCode.MISSING_KEY: lambda p: f"{_subject(p)} lacks {code(p.found)}. Add it.",
    ProblemCode.EMPTY_VALUE: lambda p: f"{_subject(p)} is empty. Give it a value, or remove it.",
    ProblemCode.WRONG_SHAPE: _wrong_shape,
    ProblemCode.BAD_CHOICE: _bad_choice,
    ProblemCode.OUT_OF_RANGE: lambda p: (
        f"{code(p.key)} cannot be {code(p.found)}. Use a value from {_choices(p, 'to')}."
    ),
    ProblemCode.UNKNOWN_REPO: _unknown_repo,
    ProblemCode.REPEATED_REPO: lambda p: (
        f"{code(p.key)} repeats {code(p.suggestion)} under `repos:`. "
        "List each repository once, under a key of its own."
    ),
    ProblemCode.EMPTY_RULE: lambda p: f"This entry declares no rule. Add {_choices(p)}.",
    ProblemCode.PROMOTION_CYCLE: lambda p: (
        f"Channels promote in a circle: {' → '.join(map(code, p.expected))}. "
        "Remove one `promotes_to`."
    ),
    ProblemCode.NOT_FOR_FORMAT: lambda p: (
        f"{code(p.key)} is for the format {_choices(p)}, not {code(p.found)}. Remove it."
    ),
    ProblemCode.POINTER_WITH_SETTINGS: lambda p: (
        f"A file with `project:` holds no settings. Move {code(p.key)} to the config in "
        f"{code(p.found)}."
    ),
    ProblemCode.SECOND_PLAN: lambda p: (
        "This is a second `merge-train` block, and an issue holds one plan. Join them, or move "
        "one to another issue."
    ),
    ProblemCode.REPEATED_STEP: lambda p: f"{code(p.found)} is in {code(p.key)} twice. Keep one.",
    ProblemCode.EXCLUDED_STEP: lambda p: (
        f"{code(p.found)} is under both `prs:` and `exclude:`. Remove it from one."
    ),
    ProblemCode.UNEXPLAINED_EXCLUSION: lambda p: (
        f"{code(p.found)} is excluded with no reason. Write {code(f'{p.found} (why)')}."
    ),
    ProblemCode.HOME_NOT_LISTED: lambda p: (
        f"`repos:` leaves out this repository. Add {code(p.found)} to it."
    ),
    ProblemCode.HOME_UNREACHABLE: _out_of_reach,
    ProblemCode.NOT_INVITED: _not_invited,
    ProblemCode.NOT_JOINED: _not_joined,
    ProblemCode.REPO_UNREACHABLE: _out_of_reach,
}


def render_problem_line(path: str, problem: Problem) -> str:
    """In the form that editors and CI logs link to."""
    place = f"{path}:{problem.line}" if problem.line else path
    return f"{printable(place)}: {plain(explain_problem(problem))}"


def render_valid_line(path: str, value: Config | ProjectPointer) -> str:
    if isinstance(value, ProjectPointer):
        return f"{printable(path)} is valid: it joins the project of {value.home}."
    repos = counted(len(value.repos) or 1, "repository", "repositories")
    channels = counted(len(value.channels) or 1, "channel")
    return f"{printable(path)} is valid: {repos}, {channels}, {counted(len(value.rules), 'rule')}."
