"""Lists what an uninstall would leave behind in a repository, with what would block first."""

from bot.github import checks, contents, issues, protection, pulls, refs
from bot.github.apps import App
from bot.github.client import RepoApi
from bot.github.errors import NotFound
from bot.report import leftovers as words
from bot.report.checks import TIP_CHECK, check_name
from bot.report.doctor import Diagnosis
from bot.report.locks import LOCK_CHECK
from rules.train.builds import CANDIDATE_PREFIX
from rules.train.queue_label import QUEUE_LABEL
from rules.twins.branches import OWN_PREFIXES

_BLOCKING = ("failure", "action_required")


async def find_leftovers(api: RepoApi, app: App, default_branch: str) -> list[Diagnosis]:
    name, listed = api.full_name, await refs.list_branches(api)
    open_pulls = await pulls.list_open(api)
    # Any branch may require the check, whether or not it is a channel's.
    guarded = {it.name for it in listed if it.protected} | {it.base.ref for it in open_pulls}
    guarded |= {it.name for it in listed if it.name == default_branch}
    found = [it for branch in sorted(guarded) for it in await _in_protection(api, app, branch)]
    if candidates := [it.name for it in listed if it.name.startswith(f"{CANDIDATE_PREFIX}/")]:
        found.append(words.candidates(name, candidates))
    if blocked := [it.number for it in open_pulls if await _is_blocked(api, app, it)]:
        found.append(words.blocked_pulls(name, blocked))
    if own := [it.number for it in open_pulls if it.user == app.login]:
        found.append(words.own_pulls(name, own))
    if branches := [it.name for it in listed if it.name.startswith(OWN_PREFIXES)]:
        found.append(words.branches(name, branches))
    if await issues.has_label(api, QUEUE_LABEL):
        found.append(words.label(name, QUEUE_LABEL))
    content, path = await contents.read_config_file(api)
    if content is not None:
        found.append(words.config(name, path))
    return found or [words.nothing(name)]


async def _in_protection(api: RepoApi, app: App, branch: str) -> list[Diagnosis]:
    try:
        required = (await protection.read(api, branch, app.id)).checks
        limited = await protection.limits_updates(api, branch)
    except NotFound:  # It has just been deleted.
        return []
    own = sorted({it.name for it in required if it.app == app.id or _is_own_name(it.name)})
    found = [words.required_check(api.full_name, branch, own)] if own else []
    return found + ([words.restricted(api.full_name, branch)] if limited else [])


def _is_own_name(name: str) -> bool:
    return name.startswith(check_name("")) or name in (TIP_CHECK, LOCK_CHECK)


async def _is_blocked(api: RepoApi, app: App, pull: pulls.PullRequest) -> bool:
    name = check_name(pull.stack_base or pull.base.ref)
    runs = await checks.list_runs_if_known(api, pull.head.sha, name=name, app=app.id)
    return bool(runs) and max(runs, key=lambda it: it.id).conclusion in _BLOCKING
