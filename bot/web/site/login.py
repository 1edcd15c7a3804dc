"""The routes for signing in with GitHub, and for signing out."""

import logging
import re
import secrets

from aiohttp import web

from bot.github.errors import GitHubError
from bot.github.sign_in import SignIn
from bot.report.site import labels
from bot.web.site.cookies import SignedCookie
from bot.web.site.visits import Site, SiteError, Visit

_SECONDS_TO_SIGN_IN = 600
_OWN_PAGE = re.compile(r"/projects/[!-\[\]-~]{1,1000}")
_log = logging.getLogger(__name__)


async def start_sign_in(visit: Visit) -> web.Response:
    # Not from the clock's generator, whose numbers can be foretold.
    state, verifier = secrets.token_urlsafe(24), secrets.token_urlsafe(48)
    wanted = visit.request.query.get("next", "")
    target = wanted if _OWN_PAGE.fullmatch(wanted) else "/"
    response = _redirect(_flow(visit.site).authorize_url(state, verifier))
    attempt = {"state": state, "verifier": verifier, "next": target}
    _attempt_cookie(visit.site).put(response, attempt)
    return response


async def finish_sign_in(visit: Visit) -> web.Response:
    site, query = visit.site, visit.request.query
    flow, attempt = _flow(site), _attempt_cookie(site).get(visit.request)
    state = query.get("state", "").encode(errors="replace")
    if attempt is None or not secrets.compare_digest(state, attempt["state"].encode()):
        raise SiteError(400, labels.STALE_SIGN_IN)
    if not query.get("code"):
        raise SiteError(403, labels.DECLINED_SIGN_IN)
    try:
        user = await flow.user(query["code"], attempt["verifier"])
    except GitHubError as error:
        _log.warning("A sign-in failed: %s", error)
        raise SiteError(502, labels.FAILED_SIGN_IN) from None
    response = _redirect(site.root + attempt["next"])
    _attempt_cookie(site).clear(response)
    site.access.session.put(response, user.model_dump())
    return response


async def sign_out(visit: Visit) -> web.Response:
    response = _redirect(f"{visit.site.root}/")
    if visit.visitor.user:  # Another site's form comes without the cookie, and signs nobody out.
        visit.site.access.session.clear(response)
    return response


def _flow(site: Site) -> SignIn:
    settings = site.services.settings
    if not (settings.github_client_id and settings.github_client_secret):
        raise SiteError(404, labels.NO_SIGN_IN)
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
