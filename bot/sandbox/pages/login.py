"""Signing in to an App. There are no passwords: the visitor says who they are."""

import base64
import hashlib
from datetime import timedelta
from urllib.parse import urlencode

from aiohttp import web

from bot.sandbox.pages.visits import Visit, page, redeem, redirect, render
from bot.sandbox.refusals import Refusal, not_found
from bot.sandbox.state import App, Caller, Json

CODE_LIFE = timedelta(minutes=10)
TOKEN_LIFE = timedelta(hours=8)
REFRESH_LIFE = timedelta(days=184)
CARRIED = ("client_id", "redirect_uri", "state", "code_challenge", "code_challenge_method")
ERRORS = {
    "bad_refresh_token": "The refresh token passed is incorrect or expired.",
    "bad_verification_code": "The code passed is incorrect or expired.",
    "incorrect_client_credentials": "The client_id and/or client_secret passed are incorrect.",
    "redirect_uri_mismatch": "The redirect_uri MUST match the registered callback URL.",
}


def _app(visit: Visit) -> App | None:
    apps = visit.hub.apps.values()
    return next((app for app in apps if app.client_id == visit.given.get("client_id")), None)


def _app_and_callback(visit: Visit) -> tuple[App, str]:
    if (app := _app(visit)) is None:
        raise not_found("No App has this client_id.")
    callback = visit.given.get("redirect_uri") or next(iter(app.callback_urls), "")
    if callback not in app.callback_urls:
        raise Refusal(400, "The redirect_uri is not one of this App's callback URLs.")
    if "code_challenge" in visit.given and visit.given.get("code_challenge_method") != "S256":
        raise Refusal(400, "The code_challenge_method must be S256.")
    return app, callback


@page("GET /login/oauth/authorize")
def ask(visit: Visit) -> web.Response:
    carried = {name: visit.given[name] for name in CARRIED if name in visit.given}
    return render(
        "authorize", app=_app_and_callback(visit)[0], people=visit.people, carried=carried
    )


@page("POST /login/oauth/authorize")
def authorize(visit: Visit) -> web.Response:
    (app, callback), given = _app_and_callback(visit), visit.given
    person = next((each for each in visit.people if each.login == given.get("login")), None)
    if person is None:
        return redirect(callback, error="access_denied", state=given.get("state"))
    code = visit.offer_code(
        CODE_LIFE,
        person=person,
        client=app,
        callback=callback,
        challenge=given.get("code_challenge"),
    )
    return redirect(callback, code=code, state=given.get("state"))


def _challenge(verifier: str) -> str:
    digest = hashlib.sha256(verifier.encode()).digest()
    return base64.urlsafe_b64encode(digest).decode().rstrip("=")


def _exchange(visit: Visit) -> Json | str:
    """The tokens, or the name of an error."""
    hub, given, app = visit.hub, visit.given, _app(visit)
    if app is None or given.get("client_secret") != app.client_secret:
        return "incorrect_client_credentials"
    if given.get("grant_type") == "refresh_token":
        grant = redeem(hub, given.get("refresh_token", "").removeprefix("ghr_"), "replaces")
        if grant is None or grant["client"] is not app:
            return "bad_refresh_token"
        hub.tokens.pop(grant["replaces"], None)
    else:
        grant = redeem(hub, given.get("code", ""), "callback")
        proof = _challenge(given.get("code_verifier", ""))
        if grant is None or grant["client"] is not app or grant["challenge"] not in (None, proof):
            return "bad_verification_code"
        if given.get("redirect_uri") not in (None, grant["callback"]):
            return "redirect_uri_mismatch"
    token = hub.issue_token("ghu", Caller(grant["person"], app, expires_at=hub.now() + TOKEN_LIFE))
    refresh = visit.offer_code(REFRESH_LIFE, person=grant["person"], client=app, replaces=token)
    return {
        "access_token": token,
        "expires_in": int(TOKEN_LIFE.total_seconds()),
        "refresh_token": f"ghr_{refresh}",
        "refresh_token_expires_in": int(REFRESH_LIFE.total_seconds()),
        "scope": "",
        "token_type": "bearer",
    }


@page("POST /login/oauth/access_token")
def give_token(visit: Visit) -> web.Response:
    """A failure has status 200 too, and the answer is a form unless JSON is asked for."""
    answer = _exchange(visit)
    if isinstance(answer, str):
        answer = {"error": answer, "error_description": ERRORS[answer]}
    if visit.wants_json:
        return web.json_response(answer)
    return web.Response(text=urlencode(answer), content_type="application/x-www-form-urlencoded")
