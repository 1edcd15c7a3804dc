"""Examines this machine, then the App, then its projects. Each step needs the one before."""

from collections.abc import AsyncIterator, Mapping, Sequence

from bot.clock import Clock
from bot.effects import Effects
from bot.github import apps
from bot.github.client import GitHub
from bot.github.errors import GitHubError
from bot.report import doctor as words
from bot.report.doctor import Diagnosis
from bot.store.copies import port_targets
from bot.store.database import CannotOpenStore, check_database
from bot.work import preflight
from bot.work.doctor.leftovers import find_leftovers
from bot.work.doctor.projects import InstalledRepo, examine_projects
from bot.work.services import github_client
from bot.work.settings import BadSettings, Settings, load_settings
from rules.keys import Branch


async def examine(
    environment: Mapping[str, str], names: Sequence[str], leftovers: bool = False
) -> AsyncIterator[Diagnosis]:
    """With `leftovers`, what an uninstall would leave takes the place of the App's health."""
    try:
        await preflight.check_git()
        yield words.GIT_OK
    except BadSettings as error:
        yield words.failed("git", str(error))
    if not any(environment.get(name) for name in ("GITHUB_APP_ID", "GITHUB_WEBHOOK_SECRET")):
        yield words.NOT_SET_UP
        return
    try:
        settings = load_settings(environment)
    except BadSettings as error:
        for problem in error.problems:
            yield words.failed("settings", problem)
        return
    yield words.SETTINGS_OK
    try:
        preflight.check_data_folder(settings)
        yield words.DATA_OK
    except BadSettings as error:
        yield words.failed("data", str(error))
    store, targets = await _database(settings)
    yield store
    github = github_client(settings, Clock(), Effects())
    try:
        await preflight.check_app(settings, Clock())
        async for diagnosis in (
            _leftovers(github, names) if leftovers else _app(github, settings, names, targets)
        ):
            yield diagnosis
    except BadSettings as error:
        yield words.failed("key", str(error))
    except GitHubError as error:
        yield words.no_answer("github", str(error))
    finally:
        await github.close()


async def _database(settings: Settings) -> tuple[Diagnosis, list[Branch]]:
    """With the branches that ports have made channels, which only the store knows."""
    try:
        targets = await check_database(settings.store_url, port_targets.list_all)
    except CannotOpenStore as error:
        setting = "DATABASE_URL" if settings.database_url else "MERGE_TRAIN_DATA"
        return words.database_failed(setting, str(error)), []
    return words.DATABASE_OK, targets or []


async def _app(
    github: GitHub, settings: Settings, names: Sequence[str], targets: Sequence[Branch]
) -> AsyncIterator[Diagnosis]:
    app = await github.identity()
    yield words.key_ok(app.slug)
    missing = apps.missing_permissions(app.permissions)
    yield words.permissions_missing(missing) if missing else words.PERMISSIONS_OK
    unsubscribed = [event for event in apps.EVENTS if event not in app.events]
    yield words.events_missing(unsubscribed) if unsubscribed else words.EVENTS_OK
    try:
        yield await _webhook(github, settings.merge_train_public_url)
    except GitHubError as error:
        yield words.no_answer("webhook", str(error))
    installations = await apps.installations(github.app)
    if not installations:
        yield words.not_installed(app.html_url)
        return
    reachable: list[InstalledRepo] = []
    for installation in installations:
        yield await _installation(github, installation, reachable)
    async for diagnosis in examine_projects(github, reachable, names, targets):
        yield diagnosis


async def _leftovers(github: GitHub, names: Sequence[str]) -> AsyncIterator[Diagnosis]:
    """Of every repository, unless some are named: one that is missed would be blocked."""
    app, installations = await github.identity(), await apps.installations(github.app)
    reachable: list[InstalledRepo] = []
    if not installations:
        yield words.not_installed(app.html_url)
    for installation in installations:
        yield await _installation(github, installation, reachable)
    by_name = {each.repo.full_name.lower(): each for each in reachable}
    for name in names or sorted(by_name):
        if (found := by_name.get(name.lower())) is None:
            yield words.out_of_reach(name)
            continue
        try:
            for each in await find_leftovers(found.api(github), app, found.repo.default_branch):
                yield each
        except GitHubError as error:
            yield words.no_answer("leftovers", str(error))


async def _webhook(github: GitHub, public_url: str | None) -> Diagnosis:
    hook = await apps.webhook_config(github.app)
    if not hook.url:
        return words.webhook_elsewhere(hook.url, public_url)
    if not hook.secret:
        return words.WEBHOOK_UNSIGNED
    attempt = await apps.last_delivery(github.app)
    if attempt and attempt.status_code in (401, 403):
        return words.WEBHOOK_REFUSED
    if attempt and attempt.status_code in (404, 405):
        return words.webhook_elsewhere(hook.url, public_url)
    if attempt and attempt.status != "OK":
        return words.webhook_lost(hook.url, attempt.status)
    if public_url and hook.url != f"{public_url}/webhook":
        return words.webhook_differs(hook.url, public_url)
    return words.webhook_ok(hook.url) if attempt else words.WEBHOOK_UNTRIED


async def _installation(
    github: GitHub, installation: apps.Installation, reachable: list[InstalledRepo]
) -> Diagnosis:
    """Adds its repositories to `reachable`."""
    account, url = installation.account, installation.html_url
    if installation.suspended_at is not None:
        return words.suspended(account, url)
    if missing := apps.missing_permissions(installation.permissions):
        return words.not_accepted(account, missing, url)
    try:
        listed = await apps.repositories(github.installation(installation.id))
    except GitHubError as error:
        return words.no_answer("installation", str(error))
    active = [each for each in listed if not each.archived]
    reachable += [InstalledRepo(each.repo, installation.id) for each in active]
    if not active:
        return words.installation_empty(account, url)
    return words.installation_ok(account, len(active))
