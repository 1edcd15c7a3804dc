"""The routes for signing in with GitHub, and for signing out."""

import logging
import re
import secrets

from aiohttp import web

from bot.github.errors import GitHubError, RequestRefused
from bot.github.sign_in import SignIn
from bot.report.site import access as words
from bot.web.site.cookies import SignedCookie
from bot.web.site.visits import SignInFailed, Site, Visit

_SECONDS_TO_SIGN_IN = 600
_OWN_PAGE = re.compile(r"/projects/[!-\[\]-~]{1,1000}")
_log = logging.getLogger(__name__)


async def start_sign_in(visit: Visit) -> web.Response:
    target = _own_page(visit.request.query.get("next", ""))
    # Not from the clock's generator, whose numbers can be foretold. The page travels in the state,
    # so that a second attempt finds it even after the cookie has gone.
    state, verifier = secrets.token_urlsafe(24) + target, secrets.token_urlsafe(48)
    # GitHub would sign the same account in again without asking.
    choose_account = visit.visitor.user is not None
    response = _redirect(_flow(visit.site, target).authorize_url(state, verifier, choose_account))
    _attempt_cookie(visit.site).put(response, {"state": state, "verifier": verifier})
    return response


async def finish_sign_in(visit: Visit) -> web.Response:
    site, query = visit.site, visit.request.query
    state = query.get("state", "")
    target = _own_page("/" + state.partition("/")[2])
    flow, attempt = _flow(site, target), _attempt_cookie(site).get(visit.request)
    response, given = _redirect(site.root + target), state.encode(errors="replace")
    if attempt is None or not secrets.compare_digest(given, attempt["state"].encode()):
        if visit.visitor.user:  # They went back, or have signed in in another tab.
            return response
        raise SignInFailed(400, words.STALE_SIGN_IN, target)
    if query.get("error") == "access_denied":
        raise SignInFailed(403, words.DECLINED_SIGN_IN, target)
    if not query.get("code"):
        _log.warning("A sign-in failed: GitHub said %r", query.get("error", "")[:100])
        raise SignInFailed(400, words.FAILED_SIGN_IN, target)
    try:
        user = await flow.user(query["code"], attempt["verifier"])
    except GitHubError as error:
        _log.warning("A sign-in failed: %s", error)
        if isinstance(error, RequestRefused):
            raise SignInFailed(400, words.FAILED_SIGN_IN, target) from None
        raise SignInFailed(503, words.UNANSWERED_SIGN_IN, target) from None
    _attempt_cookie(site).clear(response)
    await site.access.start_session(response, user, visit.visitor)
    return response


async def sign_out(visit: Visit) -> web.Response:
    response = _redirect(f"{visit.site.root}/")
    await visit.site.access.end_session(response, visit.visitor)
    return response


def _own_page(wanted: str) -> str:
    return wanted if _OWN_PAGE.fullmatch(wanted) else "/"


def _flow(site: Site, target: str) -> SignIn:
    settings = site.services.settings
    if not (settings.github_client_id and settings.github_client_secret):
        raise SignInFailed(404, words.NO_SIGN_IN, target)
    public = settings.merge_train_public_url
    return SignIn(
        site.services.github,
        settings.github_client_id,
        settings.github_client_secret.get_secret_value(),
        f"{public}/login/callback" if public else None,
    )


def _attempt_cookie(site: Site) -> SignedCookie:
    return SignedCookie(site.services, "sign-in", _SECONDS_TO_SIGN_IN)


def _redirect(location: str) -> web.Response:
    return web.Response(status=303, headers={"Location": location, "Cache-Control": "no-store"})
