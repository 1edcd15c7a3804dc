"""Explains each problem in a comment, description, config or plan: its cause, then its fix."""

from collections.abc import Callable, Iterable

from bot.report.markdown import code, counted, listed, plain, printable, text
from rules.config.settings import CONFIG_PATHS, Config, ProjectPointer
from rules.language.syntax import BY_NAME, PREFIX
from rules.problems import Problem, ProblemCode

Wording = str | Callable[[Problem], str]
"""A template that names fields of the problem, or a function where that is not enough."""

_FILE = code(CONFIG_PATHS[0])
_UNREACHABLE = "The App cannot see {found}. Check the name, and install the App on it."
_HOW_TO_REFER = (
    "Write `#12`, `repo#12`, `owner/repo#12`, `repo@sha` or a pull request's URL, with commas "
    "between them and any remark in parentheses."
)
_FORMS = {
    "text": "one value, not a list or a mapping",
    "key": "plain words as keys",
    "mapping": "a mapping of `key: value` lines, with a space after each colon",
    "number": "a whole number",
    "duration": "a time with its unit, such as `90s`, `30m` or `2h`",
    "name": "a name of letters, digits, `-`, `_` and `.`",
    "channel": "names of letters, digits, `-`, `_` and `.` that start and end with no punctuation",
    "app": 'an App\'s login in quotes, such as `"renovate[bot]"`',
    "branch": "a branch's name, as git would accept it",
    "repository": "a repository as `owner/name`",
    "path": "a path inside the repository, with `/` between folders and no `..`",
    "pattern": "a pattern that starts with a folder, such as `changes/*.yaml`",
    "wildcards": 'patterns in quotes, such as `"status: *"`, whose wildcards are `*` and `?`',
    "login": 'logins such as `ann` or `"renovate[bot]"`, and no team',
    "glob": 'a list of patterns such as `docs/` or `"**/*.js"`, with any exception under `not`',
    "reference": "references such as `repo#12`, each in quotes if it holds a colon",
}


def explain_problem(problem: Problem) -> str:
    """The cause and the fix, in inline Markdown, without the line number."""
    wording = _WORDINGS[ProblemCode(problem.code)]
    return fill_in(wording, problem, subject=_subject(problem), choices=_choices(problem))


def fill_in(wording: Wording, problem: Problem, **more: str) -> str:
    if callable(wording):
        return wording(problem)
    quoted = {name: code(getattr(problem, name)) for name in ("key", "found", "suggestion")}
    return wording.format(**quoted, **more, limit=problem.limit)


def render_problems(problems: Iterable[Problem]) -> str:
    return "\n".join(
        f"- {f'Line {it.line}: ' if it.line else ''}{explain_problem(it)}" for it in problems
    )


def _where(problem: Problem) -> str:
    return f" in {code(problem.key)}" if problem.key else ""


def _subject(problem: Problem) -> str:
    return code(problem.key) if problem.key else "This"


def _choices(problem: Problem, joiner: str = "or") -> str:
    return listed([code(option) for option in problem.expected], joiner)


def suggest(problem: Problem, otherwise: str = "") -> str:
    return f"Did you mean {code(problem.suggestion)}?" if problem.suggestion else otherwise


def _usage(problem: Problem) -> str:
    syntax = BY_NAME.get(problem.key.removeprefix(f"{PREFIX} "))
    if syntax is None:
        return f"See {code(f'{PREFIX} help')}."
    if not syntax.arguments:
        return f"Write {code(problem.key)} alone on its line."
    usage, example = code(f"{problem.key} {syntax.arguments}"), code(f"{PREFIX} {syntax.example}")
    return f"Write {usage}, as in {example}."


def _missing_reason(problem: Problem) -> str:
    example = "none (why)" if problem.found == "none" else f"#9 ({problem.found}: why)"
    return f"A twin marked {code(problem.found)} needs a reason. Write {code(example)}."


def _unknown_channel(problem: Problem) -> str:
    fix = f"Use {_choices(problem)}." if problem.expected else "Declare it under `channels:`."
    named = f", which {code(problem.key)} names" if problem.key else ""
    return f"There is no channel {code(problem.found)}{named}. {suggest(problem, fix)}"


def _bad_yaml(problem: Problem) -> str:
    cause = "".join(problem.expected)
    if "\t" in problem.found or "\\t" in cause:
        fix = "Indent with spaces, not tabs."
    elif problem.found.startswith("```"):
        fix = "Remove the code fence that was copied with it."
    elif "mapping values" in cause or "cannot start any token" in cause or "alias" in cause:
        fix = "Check its indentation, and quote a value that holds `: ` or starts with `@` or `*`."
    elif "[bot]" in problem.found and "'['" in cause:
        fix = 'Put each App\'s login in quotes, as in `"renovate[bot]"`.'
    elif "another document" in cause:
        fix = "Remove the `---` that starts a second document."
    else:
        fix = "Check its indentation, and that each bracket and quote is closed."
    return f"This is not valid YAML{f' ({text(cause)})' if cause else ''}. {fix}"


def _unquoted_hash(problem: Problem) -> str:
    quoted = code(f'"{problem.found}"')
    return (
        f"YAML takes {code(problem.found)} for the start of a comment. Quote the value, as in "
        f"{quoted}, or write {code(f'repo{problem.found}')} with no space. If it is a comment, "
        "put a space after the `#`."
    )


def _wrong_shape(problem: Problem) -> str:
    instead = f"Replace {code(problem.found)}." if problem.found else "Check its indentation."
    return f"{_subject(problem)} takes {_FORMS[problem.expected[0]]}. {instead}"


_WORDINGS: dict[ProblemCode, Wording] = {
    ProblemCode.TOO_LARGE: "This is larger than the limit of {limit:,} bytes. Shorten it.",
    ProblemCode.TOO_LONG: "{subject} is longer than the limit of {limit:,} characters. Shorten it.",
    ProblemCode.TOO_INTRICATE: (
        "This goes past the limit of {limit:,} table cells and lines that run on from a quote. "
        "Shorten the tables, and leave a blank line after each table and quote."
    ),
    ProblemCode.TOO_MANY_RULES: (
        "This goes past the limit of {limit:,} rules, where each pull request of a list or a "
        "range counts as one. Remove those that have served their purpose."
    ),
    ProblemCode.TOO_DEEP: "This nests deeper than the limit of {limit} levels. Flatten it.",
    ProblemCode.BAD_REFERENCE: lambda p: (
        f"Cannot read {code(p.found)}{_where(p)} as a reference. " + suggest(p, _HOW_TO_REFER)
    ),
    ProblemCode.MISSING_REFERENCE: (
        "{subject} names no pull request. Add one, such as `#12` or `repo#12`."
    ),
    ProblemCode.AMBIGUOUS_REFERENCE: lambda p: (
        f"Which repository does {code(p.found)} mean{_where(p)}? Another "
        f"repository is named beside it. Write {code(p.suggestion)}, or put this "
        "repository's name before it."
    ),
    ProblemCode.BACKWARD_RANGE: (
        "The range {found} runs backwards. Write both numbers in full, the lower first."
    ),
    ProblemCode.RANGE_TOO_LONG: (
        "The range {found} is longer than the limit of {limit} pull requests. "
        "Check its numbers, or split it."
    ),
    ProblemCode.NOT_A_COMMIT: (
        "{subject} takes one commit. Give at least 7 digits of its id, as in `4bacd509`."
    ),
    ProblemCode.MISSING_REASON: _missing_reason,
    ProblemCode.MISSPELT_RULE: (
        "{found} means nothing here. Did you mean {suggestion}? If not, reword it."
    ),
    ProblemCode.UNKNOWN_CHANNEL: _unknown_channel,
    ProblemCode.UNKNOWN_COMMAND: lambda p: (
        f"There is no command {code(p.found)}. "
        + suggest(p, f"{code(f'{PREFIX} help')} lists them all.")
    ),
    ProblemCode.BAD_ARGUMENT: lambda p: (
        f"{code(p.key)} does not take {code(p.found)}. {suggest(p, _usage(p))}"
    ),
    ProblemCode.MISSING_ARGUMENT: lambda p: f"{code(p.key)} is incomplete. {_usage(p)}",
    ProblemCode.REPEATED_ARGUMENT: "{found} repeats an option of {key}. Give each option once.",
    ProblemCode.TOO_MANY_COMMANDS: (
        "This goes past the limit of {limit} commands in one comment. Split the comment."
    ),
    ProblemCode.BAD_ENCODING: (
        "This is not UTF-8, or holds bytes that are not text. Remove those, and save it as UTF-8."
    ),
    ProblemCode.BAD_YAML: _bad_yaml,
    ProblemCode.TOO_MANY_VALUES: (
        "With its aliases written out, this is larger than the limit of {limit:,} characters. "
        "Use fewer aliases and values."
    ),
    ProblemCode.TOO_MANY_ENTRIES: (
        "{key} goes past the limit of {limit:,} entries. Remove some, or split it."
    ),
    ProblemCode.UNQUOTED_HASH: _unquoted_hash,
    ProblemCode.REPEATED_KEY: lambda p: (
        f"{code(p.found)} is repeated{_where(p)}; it is also on line "
        f"{p.expected[0]}. Keep one, or join their values."
    ),
    ProblemCode.UNKNOWN_KEY: lambda p: (
        f"Unknown key {code(p.found)}{_where(p)}. "
        + suggest(p, f"The keys here are {_choices(p, 'and')}.")
    ),
    ProblemCode.MISSING_KEY: "{subject} lacks {found}. Add it.",
    ProblemCode.EMPTY_VALUE: "{subject} is empty. Give it a value, or remove it.",
    ProblemCode.WRONG_SHAPE: _wrong_shape,
    ProblemCode.BAD_CHOICE: lambda p: (
        f"{code(p.found)} is not a choice for {code(p.key)}. " + suggest(p, f"Use {_choices(p)}.")
    ),
    ProblemCode.OUT_OF_RANGE: lambda p: (
        f"{code(p.key)} cannot be {code(p.found)}. Use a value from {_choices(p, 'to')}."
    ),
    ProblemCode.UNKNOWN_REPO: lambda p: (
        f"{code(p.found)}{_where(p)} is not a key under `repos:`. "
        + suggest(p, f"Add it there, or use {_choices(p)}.")
    ),
    ProblemCode.REPEATED_REPO: (
        "{key} repeats {suggestion} under `repos:`. "
        "List each repository once, under a key of its own."
    ),
    ProblemCode.EMPTY_RULE: "This entry declares no rule. Add {choices}.",
    ProblemCode.EMPTY_POLICY: "This policy does nothing. Add {choices}.",
    ProblemCode.QUEUE_FALSE: (
        "`queue: false` stops no other policy. Remove it, and put the exception under `not` in "
        "the policy that queues, or write a `hold`."
    ),
    ProblemCode.TITLE_ALLOWS: (
        "A title never allows anything, as its author can change it, so this policy cannot have "
        "{found}. Match a label instead. To block by a title, write a `hold` on the title alone."
    ),
    ProblemCode.NOT_ONE_CHANNEL: lambda p: (
        f"{code(p.key)} takes single channels, and {code(p.found)} is a pattern for several. "
        "Give the branch that you mean an entry of its own under `channels:`, and name that."
    ),
    ProblemCode.PROMOTION_CYCLE: lambda p: (
        f"Channels promote in a circle: {' → '.join(map(code, p.expected))}. "
        "Remove one `promotes_to`."
    ),
    ProblemCode.NOT_FOR_FORMAT: "{key} is for the format {choices}, not {found}. Remove it.",
    ProblemCode.POINTER_WITH_SETTINGS: (
        "A file with `project:` holds no settings. Move {key} to the config in {found}."
    ),
    ProblemCode.UNKNOWN_PLACEHOLDER: lambda p: (
        f"{code(p.found)} is not a placeholder for {code(p.key)}. "
        + suggest(p, f"Use {_choices(p)}.")
    ),
    ProblemCode.UNQUOTED_TEMPLATE: '{key} takes text. Put it in quotes, as in `"{{title}}"`.',
    ProblemCode.SECOND_PLAN: (
        "This is a second `merge-train` block, and an issue holds one plan. Join them, or move "
        "one to another issue."
    ),
    ProblemCode.REPEATED_STEP: "{found} is in {key} twice. Keep one.",
    ProblemCode.EXCLUDED_STEP: "{found} is under both `prs:` and `exclude:`. Remove it from one.",
    ProblemCode.UNEXPLAINED_EXCLUSION: lambda p: (
        f"{code(p.found)} is excluded with no reason. Write {code(f'{p.found} (why)')}."
    ),
    ProblemCode.HOME_NOT_LISTED: "`repos:` leaves out this repository. Add {found} to it.",
    ProblemCode.HOME_UNREACHABLE: _UNREACHABLE,
    ProblemCode.NOT_INVITED: (
        "{found} does not list this repository. Add {suggestion} "
        f"under `repos:` in its {_FILE}, or remove `project:` here."
    ),
    ProblemCode.NOT_JOINED: lambda p: (
        f"{code(p.found)} has not joined this project. Commit {_FILE} to its default "
        f"branch, with the line {code(f'project: {p.suggestion}')}."
    ),
    ProblemCode.REPO_UNREACHABLE: _UNREACHABLE,
}


def render_problem_line(path: str, problem: Problem) -> str:
    """A line of `merge-train lint`, in the form that editors and CI logs link to."""
    place = f"{path}:{problem.line}" if problem.line else path
    return f"{printable(place)}: {plain(explain_problem(problem))}"


def render_valid_line(path: str, value: Config | ProjectPointer) -> str:
    if isinstance(value, ProjectPointer):
        return f"{printable(path)} is valid: it joins the project of {value.home}."
    repos = counted(len(value.repos) or 1, "repository", "repositories")
    channels = counted(len(value.channels) or 1, "channel")
    policies = [counted(len(value.policies), "policy", "policies")] if value.policies else []
    parts = [repos, channels, counted(len(value.rules), "rule"), *policies]
    return f"{printable(path)} is valid: {', '.join(parts)}."
