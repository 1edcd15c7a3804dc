"""Creating an App from a manifest, and installing it."""

import json
import re
from datetime import timedelta

from aiohttp import web

from bot.sandbox import installations
from bot.sandbox.access import LEVELS, holds
from bot.sandbox.events import PERMISSION_TO_HEAR
from bot.sandbox.hub import private_key
from bot.sandbox.pages.visits import Visit, page, redeem, redirect, render
from bot.sandbox.refusals import Refusal, not_found
from bot.sandbox.routing import Call, Fields, Reply, route
from bot.sandbox.shapes import accounts
from bot.sandbox.state import Account, App, Json

CODE_LIFE = timedelta(hours=1)
LONGEST_NAME = 34
SENT_UNASKED = ("installation", "installation_repositories", "github_app_authorization")


def _read_manifest(visit: Visit) -> Json:
    try:
        given = Fields(json.loads(visit.given.get("manifest", "")))
    except ValueError:
        raise Refusal(422, "The manifest is not valid JSON.") from None
    asked = Fields(given.get("default_permissions", dict, {}))
    permissions = {"metadata": "read"} | {s: asked.choice(s, LEVELS[1:]) for s in asked.given}
    events = given.each("default_events")
    for event in events:
        if event in SENT_UNASKED:
            raise Refusal(422, f"Default events unsupported: {event}")
        if not holds(permissions, PERMISSION_TO_HEAR.get(event, "metadata"), "read"):
            raise Refusal(422, f"Default events are not supported by permissions: {event}")
    hook = Fields(given.get("hook_attributes", dict))
    return {
        "name": given.text("name", ""),
        "permissions": permissions,
        "events": events,
        "homepage": given.text("url"),
        "webhook_url": hook.text("url") if hook.get("active", bool, True) else None,
        "callback_urls": given.each("callback_urls"),
        "setup_url": given.text("setup_url", None),
        "redirect_url": given.text("redirect_url", None),
    }


def _owner(visit: Visit) -> Account:
    """The visitor is taken to be the first person: the maintainer."""
    if "org" not in visit.args:
        return visit.people[0]
    org = visit.hub.accounts.get(visit.args["org"].lower())
    if org is None or org.type != "Organization":
        raise not_found(f"There is no organization {visit.args['org']}.")
    return org


def _form(visit: Visit, manifest: Json, name: str, problem: str = "") -> web.Response:
    carried = {key: visit.given[key] for key in ("manifest", "state") if key in visit.given}
    values = {"manifest": manifest, "name": name, "problem": problem, "carried": carried}
    return render("register", 422 if problem else 200, owner=_owner(visit), **values)


@page("POST /settings/apps/new")
@page("POST /organizations/{org}/settings/apps/new")
def review(visit: Visit) -> web.Response:
    manifest = _read_manifest(visit)
    return _form(visit, manifest, manifest["name"])


@page("POST /settings/apps/create")
@page("POST /organizations/{org}/settings/apps/create")
def create(visit: Visit) -> web.Response:
    hub, manifest, name = visit.hub, _read_manifest(visit), visit.given.get("name", "").strip()
    slug = re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")
    if not slug or len(name) > LONGEST_NAME:
        return _form(visit, manifest, name, f"Give a name of up to {LONGEST_NAME} characters.")
    if any(app.slug == slug for app in hub.apps.values()):
        return _form(visit, manifest, name, "Name is already taken.")
    app = hub.add_app(slug, _owner(visit), manifest["permissions"], manifest["events"])
    app.name, app.homepage, app.webhook_url = name, manifest["homepage"], manifest["webhook_url"]
    app.callback_urls, app.setup_url = manifest["callback_urls"], manifest["setup_url"]
    if manifest["redirect_url"] is None:
        return render("message", message=f"{name} is created.")
    code = visit.offer_code(CODE_LIFE, created=app)
    return redirect(manifest["redirect_url"], code=code, state=visit.given.get("state"))


@route("POST /app-manifests/{code}/conversions")
def convert(call: Call) -> Reply:
    if (found := redeem(call.hub, call.args["code"], "created")) is None:
        raise not_found()
    app = found["created"]
    secrets = {"client_secret": app.client_secret, "webhook_secret": app.webhook_secret}
    return Reply(201, accounts.app(app) | secrets | {"pem": private_key(app)})


def _app(visit: Visit) -> App:
    for app in visit.hub.apps.values():
        if app.slug == visit.args["slug"]:
            return app
    raise not_found("There is no such App.")


def _places(visit: Visit) -> list[Account]:
    """Where the maintainer could still install the App."""
    hub, app = visit.hub, _app(visit)
    taken = {each.account for each in hub.installations.values() if each.app is app}
    return [a for a in hub.accounts.values() if a.is_run_by(visit.people[0]) and a not in taken]


@page("GET /apps/{slug}/installations/new")
def offer_installation(visit: Visit) -> web.Response:
    return render("install", app=_app(visit), places=_places(visit))


@page("POST /apps/{slug}/installations/new")
def install(visit: Visit) -> web.Response:
    app = _app(visit)
    account = next((a for a in _places(visit) if a.login == visit.given.get("account")), None)
    if account is None:
        raise Refusal(422, f"{app.name} cannot be installed there, or already is.")
    made = installations.install(visit.hub, app, account, visit.people[0])
    if app.setup_url is None:
        return render("message", message=f"{app.name} is installed on {account.login}.")
    state = visit.given.get("state")
    return redirect(
        app.setup_url, installation_id=str(made.id), setup_action="install", state=state
    )
