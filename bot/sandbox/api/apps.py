"""Apps, their installations, tokens and deliveries."""

from datetime import timedelta

from bot.sandbox import installations
from bot.sandbox.access import LEVELS, NOT_FOR_INTEGRATION, holds
from bot.sandbox.refusals import Refusal, not_found
from bot.sandbox.routing import Call, Fields, Reply, route
from bot.sandbox.shapes import accounts, repos
from bot.sandbox.state import Account, App, Caller, Installation, Json, Repo
from bot.sandbox.webhooks import Delivery

TOKEN_LIFE = timedelta(hours=1)
REDELIVERY_WINDOW = timedelta(days=3)


def _app(call: Call) -> App:
    assert call.caller.app
    return call.caller.app


def _own(call: Call) -> dict[int, Installation]:
    return {key: each for key, each in call.hub.installations.items() if each.app is _app(call)}


def _person(call: Call) -> Account:
    if call.actor.type != "User":
        raise Refusal(403, NOT_FOR_INTEGRATION)
    return call.actor


@route("GET /app", "jwt")
def get_app(call: Call) -> Json:
    return accounts.app(_app(call)) | {"installations_count": len(_own(call))}


@route("GET /apps/{app_slug}")
def get_app_by_slug(call: Call) -> Json:
    for app in call.hub.apps.values():
        if app.slug == call.args["app_slug"]:
            return accounts.app(app)
    raise not_found()


@route("GET /app/installations", "jwt")
def list_installations(call: Call) -> Reply:
    return call.page(list(_own(call).values()), accounts.installation)


@route("GET /app/installations/{installation_id}", "jwt")
def get_installation(call: Call) -> Json:
    return accounts.installation(call.find(_own(call), "installation_id"))


@route("DELETE /app/installations/{installation_id}", "jwt")
def delete_installation(call: Call) -> None:
    installations.uninstall(call.hub, call.find(_own(call), "installation_id"), _app(call).bot)


@route("GET ~/installation", "jwt")
def get_repo_installation(call: Call) -> Json:
    if found := call.hub.installation(_app(call), call.repo):
        return accounts.installation(found)
    raise not_found()


@route("GET /orgs/{org}/installation", "jwt")
@route("GET /users/{username}/installation", "jwt")
def get_account_installation(call: Call) -> Json:
    account = call.account(*call.args.values())
    for installation in _own(call).values():
        if installation.account is account:
            return accounts.installation(installation)
    raise not_found()


@route("GET /orgs/{org}/installations")
def list_org_installations(call: Call) -> Reply:
    org = call.account(call.args["org"])
    if not org.is_run_by(_person(call)):
        raise not_found()
    found = [each for each in call.hub.installations.values() if each.account is org]
    return call.page(found, accounts.installation, "installations")


@route("GET /orgs/{org}/teams")
def list_teams(call: Call) -> list[Json]:
    return []


@route("GET /orgs/{org}/teams/{team_slug}/members")
def list_team_members(call: Call) -> Reply:
    """There are no teams here, as for an App that may not see them."""
    raise not_found()


@route("POST /app/installations/{installation_id}/access_tokens", "jwt")
def create_token(call: Call) -> Reply:
    hub, installation = call.hub, call.find(_own(call), "installation_id")
    if installation.suspended_at:
        raise Refusal(403, "This installation has been suspended")
    asked = Fields(call.body.get("permissions", dict, None) or installation.permissions)
    permissions = {scope: asked.choice(scope, LEVELS[1:]) for scope in asked.given}
    if not all(holds(installation.permissions, *each) for each in permissions.items()):
        raise Refusal(422, "The permissions requested are not granted to this installation.")
    held = installations.held_by(hub, installation)
    known: dict[object, Repo] = {key: repo for repo in held for key in (repo.id, repo.name)}
    named = call.body.each("repositories") + call.body.each("repository_ids", int)
    if not all(key in known for key in named):
        raise Refusal(422, "There is at least one repository that is not accessible.")
    caller = Caller(
        installation.app.bot,
        installation.app,
        installation,
        {"metadata": "read"} | permissions,
        {known[key].id for key in named} or None,
        hub.now() + TOKEN_LIFE,
    )
    body = {
        "token": hub.issue_token("ghs", caller),
        "expires_at": accounts.stamp(caller.expires_at),
        "permissions": caller.permissions,
        "repository_selection": "selected" if named or installation.selected else "all",
    }
    narrowed = [repos.repository(known[key]) for key in named]
    return Reply(201, body | {"repositories": narrowed} if narrowed else body)


@route("GET /installation/repositories")
def list_repositories(call: Call) -> Reply:
    caller = call.caller
    if caller.installation is None:
        raise Refusal(403 if caller.account else 401, "An installation access token is required")
    held = installations.held_by(call.hub, caller.installation)
    found = [repo for repo in held if not caller.only or repo.id in caller.only]
    return call.page(found, repos.repository, "repositories")


@route("DELETE /installation/token")
def revoke_token(call: Call) -> None:
    if call.caller.installation is None:
        raise Refusal(403, "An installation access token is required")
    call.caller.expires_at = call.hub.now()


@route("GET /user")
def get_self(call: Call) -> Json:
    return accounts.profile(_person(call))


@route("GET /users/{username}")
def get_user(call: Call) -> Json:
    return accounts.profile(call.account(call.args["username"]))


def _shared_with(call: Call, installation: Installation) -> list[Repo]:
    """A public repository counts only for those who were given access to it."""
    person = _person(call)
    return [
        repo
        for repo in installations.held_by(call.hub, installation)
        if person is repo.owner or person.login in repo.owner.members | repo.collaborators
    ]


def _reachable(call: Call) -> dict[int, Installation]:
    return {
        key: each
        for key, each in call.hub.installations.items()
        if call.caller.app in (None, each.app)
        and (each.account.is_run_by(_person(call)) or _shared_with(call, each))
    }


@route("GET /user/installations")
def list_user_installations(call: Call) -> Reply:
    if _person(call) and not call.caller.app:
        raise Refusal(403, "You must authenticate with a token authorized to a GitHub App")
    return call.page(list(_reachable(call).values()), accounts.installation, "installations")


@route("GET /user/installations/{installation_id}/repositories")
def list_user_repositories(call: Call) -> Reply:
    return call.page(
        _shared_with(call, call.find(_reachable(call), "installation_id")),
        lambda repo: repos.repository(repo) | {"permissions": repos.permissions(repo, call.actor)},
        "repositories",
    )


def _select(call: Call, selected: bool) -> None:
    installation = call.find(_reachable(call), "installation_id")
    repo = call.find(call.hub.repos, "repository_id")
    if repo.owner is not installation.account or not repo.grants(call.actor, "admin"):
        raise Refusal(403, "Must have admin access to repository")
    installations.set_selected(call.hub, installation, repo, selected, call.actor)


@route("PUT /user/installations/{installation_id}/repositories/{repository_id}")
def add_repository(call: Call) -> None:
    _select(call, True)


@route("DELETE /user/installations/{installation_id}/repositories/{repository_id}")
def remove_repository(call: Call) -> None:
    _select(call, False)


@route("GET /rate_limit")
def get_rate_limit(call: Call) -> Json:
    if not call.hub.rate_limits.on:
        raise not_found("Rate limiting is not enabled.")
    core = call.hub.rate_limits.quota(call.caller, call.hub.now())
    search = core | {"limit": 30, "remaining": 30, "used": 0}
    return {"rate": core, "resources": {"core": core, "search": search}}


@route("GET /app/hook/config", "jwt")
def get_hook_config(call: Call) -> Json:
    app = _app(call)
    config = {"content_type": app.webhook_content_type, "insecure_ssl": "0"}
    config |= {"url": app.webhook_url} if app.webhook_url else {}
    return config | ({"secret": "********"} if app.webhook_secret else {})


@route("PATCH /app/hook/config", "jwt")
def update_hook_config(call: Call) -> Json:
    app, body = _app(call), call.body
    app.webhook_content_type, app.webhook_url, app.webhook_secret = (
        body.choice("content_type", ("json", "form"), app.webhook_content_type),
        body.text("url", app.webhook_url),
        body.text("secret", app.webhook_secret),
    )
    config: Json = get_hook_config(call)
    return config


def _deliveries(call: Call) -> dict[int, Delivery]:
    oldest = call.hub.now() - REDELIVERY_WINDOW
    log = reversed(call.hub.webhooks.log)
    return {each.id: each for each in log if each.app is _app(call) and each.at >= oldest}


def _delivery(delivery: Delivery) -> Json:
    return {
        "id": delivery.id,
        "guid": delivery.guid,
        "delivered_at": accounts.stamp(delivery.at),
        "redelivery": delivery.redelivery,
        "duration": round(delivery.seconds, 2),
        "status": delivery.status,
        "status_code": delivery.status_code,
        "event": delivery.event,
        "action": delivery.payload.get("action"),
        "installation_id": delivery.payload.get("installation", {}).get("id"),
        "repository_id": delivery.payload.get("repository", {}).get("id"),
    }


@route("GET /app/hook/deliveries", "jwt")
def list_deliveries(call: Call) -> Reply:
    # A delivery that got no answer has the code 0, so neither filter shows it.
    filters = {"success": range(200, 400), "failure": range(400, 600)}
    codes = filters.get(call.query.get("status", ""), range(600))
    found = [each for each in _deliveries(call).values() if each.status_code in codes]
    return call.page_after(found, _delivery, "cursor")


@route("GET /app/hook/deliveries/{delivery_id}", "jwt")
def get_delivery(call: Call) -> Json:
    delivery = call.find(_deliveries(call), "delivery_id")
    return _delivery(delivery) | {
        "request": {"headers": delivery.headers, "payload": delivery.payload},
        "response": {"headers": None, "payload": None},
    }


@route("POST /app/hook/deliveries/{delivery_id}/attempts", "jwt")
def redeliver(call: Call) -> Reply:
    call.hub.webhooks.redeliver(call.find(_deliveries(call), "delivery_id"), call.hub.now())
    return Reply(202, {})
