"""What `merge-train lint` prints."""

from bot.report.markdown import counted, plain, printable
from bot.report.problems import explain
from rules.config.settings import Config, Pointer
from rules.language.problems import Problem


def problem_line(path: str, problem: Problem) -> str:
    """In the form that editors and CI logs link to."""
    place = f"{path}:{problem.line}" if problem.line else path
    return f"{printable(place)}: {plain(explain(problem))}"


def valid_line(path: str, value: Config | Pointer) -> str:
    if isinstance(value, Pointer):
        return f"{printable(path)} is valid: it joins the project of {value.home}."
    repos = counted(len(value.repos) or 1, "repository", "repositories")
    channels = counted(len(value.channels) or 1, "channel")
    return f"{printable(path)} is valid: {repos}, {channels}, {counted(len(value.rules), 'rule')}."
