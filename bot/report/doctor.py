"""The messages of `merge-train doctor`, in plain text. Each fault comes with its fix."""

import re
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum

from bot.report.markdown import counted, listed, plain, printable
from bot.report.names import Names
from bot.report.problems import explain_problem
from bot.report.train import causes
from bot.report.train.setup_problems import describe_rules
from rules.config.settings import LandingMode, MergeMethod
from rules.problems import Problem
from rules.train.causes import Cause
from rules.train.protection import MergeRequirements


class Level(StrEnum):
    """How one of the doctor's checks ended."""

    OK = "ok"
    WARNING = "warning"
    FAILED = "failed"


@dataclass(frozen=True, slots=True)
class Diagnosis:
    """The result of one of the doctor's checks."""

    level: Level
    check: str
    message: str


def ok(check: str, message: str) -> Diagnosis:
    return Diagnosis(Level.OK, check, message)


def failed(check: str, message: str) -> Diagnosis:
    return Diagnosis(Level.FAILED, check, message)


def warning(check: str, message: str) -> Diagnosis:
    return Diagnosis(Level.WARNING, check, message)


SETTINGS_OK = ok("settings", "All that is needed is set.")
GIT_OK = ok("git", "It is recent enough.")
DATA_OK = ok("data", "The data folder can be written.")
DATABASE_OK = ok("database", "It can be opened.")
EVENTS_OK = ok("events", "The App subscribes to all that the bot needs.")
PERMISSIONS_OK = ok("permissions", "The App asks for all that the bot needs.")
NOT_SET_UP = failed(
    "settings",
    "All are unset. Create the App with `merge-train setup`, then pass the file that it writes: "
    "`merge-train doctor --env-file merge-train.env`.",
)
_ON_SETTINGS = "on the App's settings page"
_ON_PERMISSIONS = "under “Permissions & events” in the App's settings"


def database_failed(setting: str, cause: str) -> Diagnosis:
    return failed("database", f"The database at {setting} {cause}")


def key_ok(slug: str) -> Diagnosis:
    return ok("key", f"GitHub accepts it, for the App {slug}.")


def no_answer(check: str, cause: str) -> Diagnosis:
    return failed(
        check,
        f"GitHub did not answer as it should ({cause}). Check GITHUB_URL, the network and the "
        "App's permissions, then try again.",
    )


def _permissions(missing: Mapping[str, str]) -> str:
    return listed([f"{name.replace('_', ' ')} ({level})" for name, level in missing.items()])


def permissions_missing(missing: Mapping[str, str]) -> Diagnosis:
    return failed(
        "permissions",
        f"The App lacks {_permissions(missing)}. Add that {_ON_PERMISSIONS}, then accept the "
        "change on each installation.",
    )


def events_missing(missing: Sequence[str]) -> Diagnosis:
    names = listed([name.replace("_", " ") for name in missing])
    return failed(
        "events",
        f"The App is not subscribed to these events: {names}. Select them {_ON_PERMISSIONS}.",
    )


def webhook_elsewhere(url: str, public_url: str | None) -> Diagnosis:
    right = f"{public_url}/webhook" if public_url else "the bot's address, ending in /webhook"
    return failed(
        "webhook", f"It points at {url or 'nothing'}. Set its URL {_ON_SETTINGS} to {right}."
    )


def webhook_differs(url: str, public_url: str) -> Diagnosis:
    return warning(
        "webhook",
        f"It points at {url}, not {public_url}/webhook. Unless that forwards to the bot, change "
        f"it {_ON_SETTINGS}.",
    )


WEBHOOK_UNSIGNED = failed(
    "webhook",
    f"It has no secret, so the bot refuses it. Enter GITHUB_WEBHOOK_SECRET {_ON_SETTINGS}.",
)
WEBHOOK_REFUSED = failed(
    "webhook",
    f"The bot refused the last delivery. Make the secret {_ON_SETTINGS} equal "
    "GITHUB_WEBHOOK_SECRET, then redeliver it under “Advanced”.",
)
WEBHOOK_UNTRIED = warning(
    "webhook", "GitHub has delivered no webhook lately. Comment on an issue, and run this again."
)


def webhook_ok(url: str) -> Diagnosis:
    return ok("webhook", f"The last delivery reached {url}.")


def webhook_lost(url: str, status: str) -> Diagnosis:
    return failed(
        "webhook",
        f"The last delivery did not get through ({status}). Start the bot, see that GitHub can "
        f"reach {url}, then redeliver it under “Advanced” in the App's settings.",
    )


def not_installed(app_url: str) -> Diagnosis:
    return failed(
        "installation",
        f"The App is not installed anywhere. Install it: {app_url}/installations/new",
    )


def suspended(account: str, url: str) -> Diagnosis:
    return failed("installation", f"It is suspended on {account}. Unsuspend it: {url}")


def not_accepted(account: str, missing: Mapping[str, str], url: str) -> Diagnosis:
    return failed(
        "installation", f"{account} has not granted {_permissions(missing)}. Accept that: {url}"
    )


def installation_empty(account: str, url: str) -> Diagnosis:
    return warning("installation", f"It reaches no repository of {account}. Choose some: {url}")


def installation_ok(account: str, count: int) -> Diagnosis:
    return ok(
        "installation", f"It reaches {counted(count, 'repository', 'repositories')} of {account}."
    )


def out_of_reach(name: str) -> Diagnosis:
    return failed(
        "config",
        f"The App cannot reach {name}. Write it as owner/name, and add it to an installation.",
    )


def too_many(checked: int, total: int) -> Diagnosis:
    return warning(
        "config",
        f"Only {checked} of {total:,} repositories were examined. Name others as arguments.",
    )


def config_ok(home: str, has_file: bool, repos: int, channels: int) -> Diagnosis:
    if not has_file:
        return ok("config", f"{home} has no config, so the bot works on its default branch.")
    size = f"{counted(repos, 'repository', 'repositories')} and {counted(channels, 'channel')}"
    return ok("config", f"{home} is valid, with {size}.")


def config_problem(level: Level, repo: str, path: str, problem: Problem) -> Diagnosis:
    place = f"{repo}: {path}" + (f":{problem.line}" if problem.line else "")
    return Diagnosis(level, "config", f"{place}: {plain(explain_problem(problem))}")


def no_such_branch(repo: str, branch: str) -> Diagnosis:
    return failed("branch", f"{repo} has no branch {branch}. Push it, or correct `channels:`.")


def way_of_landing(repo: str, branch: str, required: MergeRequirements) -> Diagnosis:
    """Which way the branch gets, why, and what people will see of that."""
    method = required.method
    why = f"the config says `landing: {required.settings.landing}`"
    if required.settings.landing is LandingMode.AUTO:
        rules = required.against_push
        why = (
            f"protection {describe_rules(rules)}" if rules else "no rule stops the App from pushing"
        )
    if required.by_api:
        way, more = "through GitHub's API", " They show as Merged, and land one at a time."
        more += " GitHub does not sign a rebase." if method is MergeMethod.REBASE else ""
    elif method is MergeMethod.MERGE:
        way, more = "by a push", ""
    else:
        way = "by a push"
        more = f" After a {method} they show as Closed; `landing: api` makes them show as Merged."
    opening = f"Pull requests land on {branch} of {repo} with the method `{method}`"
    return ok("landing", f"{opening}, {way}, as {why}.{more}")


def check_not_required(repo: str, branch: str, check: str) -> Diagnosis:
    return warning(
        "protection",
        f"On {branch} of {repo}, the merge button ignores the rules. Make “{check}” a required "
        "status check there.",
    )


def rule_skipped(repo: str, branch: str, rule: str, ruleset: str) -> Diagnosis:
    return warning(
        "protection",
        f"On {branch} of {repo}, the train skips the rule `{rule}` of the ruleset “{ruleset}”, as "
        "`may_bypass` allows. If the rule must hold, move it to a ruleset with no bypass.",
    )


def must_be_up_to_date(repo: str, branch: str) -> Diagnosis:
    return warning(
        "protection",
        f"{branch} of {repo} takes only pull requests that are up to date, so each landing "
        "through the API makes the others wait for an update. Turn that off: the train tests each "
        "change on the tip.",
    )


def scopes_unused(repo: str, branch: str, signed: bool, by_api: bool) -> Diagnosis:
    if signed:
        why = "a sign-off is for one tree. Remove `sign_offs` or `scopes`"
    elif by_api:
        why = "pull requests must be up to date. Turn that off"
    else:
        why = (
            "GitHub wants the checks on the commit that is pushed. Let the App bypass that rule, "
            "or set `landing: api`"
        )
    return warning("protection", f"`scopes` has no effect on {branch} of {repo}, as {why}.")


def protection_obstacle(level: Level, cause: Cause, names: Names) -> Diagnosis:
    words = []
    for index, part in enumerate(re.split(r"```\w*\n?", causes.explain(cause, names))):
        words.append(textwrap.indent(part, "    ") if index % 2 else plain(part.strip()))
    return Diagnosis(level, "protection", "\n".join(part.rstrip() for part in words if part))


def wrap_message(message: str, width: int) -> list[str]:
    """The message, wrapped. Addresses stay whole, so that they can be copied."""
    return [
        line
        for paragraph in printable(message).splitlines()
        for line in textwrap.wrap(paragraph, width, break_long_words=False, break_on_hyphens=False)
    ]


def summary(diagnoses: Iterable[Diagnosis]) -> str:
    levels = [diagnosis.level for diagnosis in diagnoses]
    failures, warnings = levels.count(Level.FAILED), levels.count(Level.WARNING)
    if not failures and not warnings:
        return "All is well."
    return f"{counted(failures, 'failure')} and {counted(warnings, 'warning')}."
