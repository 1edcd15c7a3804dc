"""Who is asking, and what they may do."""

import base64
import binascii

import jwt

from bot.sandbox.hub import Hub, public_key
from bot.sandbox.refusals import Refusal, not_found
from bot.sandbox.state import Caller, Repo

LEVELS = (None, "read", "write", "admin")
LONGEST_JWT = 600
NOT_FOR_INTEGRATION = "Resource not accessible by integration"


def identify(hub: Hub, authorization: str | None) -> Caller:
    if not authorization:
        return Caller()
    scheme, _, secret = authorization.partition(" ")
    if scheme.lower() == "basic":
        try:
            user, _, password = base64.b64decode(secret).decode().partition(":")
        except (binascii.Error, ValueError):
            raise Refusal(401, "Bad credentials") from None
        secret = password or user
    elif scheme.lower() == "bearer" and secret.startswith("eyJ"):
        return _identify_app(hub, secret)
    caller = hub.tokens.get(secret)
    if caller is None or (caller.expires_at and caller.expires_at <= hub.now()):
        raise Refusal(401, "Bad credentials")
    if caller.installation and caller.installation.id not in hub.installations:
        raise Refusal(401, "Bad credentials")
    if caller.installation and caller.installation.suspended_at:
        raise Refusal(403, "This installation has been suspended")
    return caller


def _identify_app(hub: Hub, token: str) -> Caller:
    try:
        claims = jwt.decode(token, options={"verify_signature": False})
        issuer = str(claims.get("iss"))
        app = next((a for a in hub.apps.values() if issuer in (str(a.id), a.client_id)), None)
        if app is None:
            raise not_found("Integration not found")
        jwt.PyJWS().decode(token, public_key(app), algorithms=["RS256"])
    except jwt.PyJWTError:
        raise Refusal(401, "A JSON web token could not be decoded") from None
    now, issued, expires = hub.now().timestamp(), claims.get("iat"), claims.get("exp")
    if not isinstance(issued, int) or issued > now:
        raise Refusal(401, "'Issued at' claim ('iat') must be an Integer in the past")
    if not isinstance(expires, int) or expires <= now:
        raise Refusal(401, "'Expiration time' claim ('exp') must be a time in the future")
    if expires > now + LONGEST_JWT:
        raise Refusal(401, "'Expiration time' claim ('exp') is too far in the future")
    return Caller(app=app)


def holds(permissions: dict[str, str], scope: str, level: str) -> bool:
    return LEVELS.index(permissions.get(scope)) >= LEVELS.index(level)


def app_permissions(hub: Hub, caller: Caller, repo: Repo) -> dict[str, str]:
    """What the App behind the caller may do in this repository."""
    installation = hub.installation(caller.app, repo) if caller.app else None
    if installation is None or installation.suspended_at:
        return {}
    if caller.installation is None:
        return installation.permissions
    if caller.installation is not installation or (caller.only and repo.id not in caller.only):
        return {}
    return caller.permissions


def can_see(hub: Hub, caller: Caller, repo: Repo) -> bool:
    if not repo.private:
        return True
    if caller.app and not app_permissions(hub, caller, repo):
        return False
    return caller.installation is not None or repo.grants(caller.account, "read")


def authorize(hub: Hub, caller: Caller, repo: Repo, needs: str, role: str | None = None) -> None:
    """`needs` is an App's permission, such as `issues|pull_requests:write`. A person needs
    `role`, which is that level unless given."""
    scopes, _, level = needs.partition(":")
    role = role or ("admin" if scopes == "administration" else level)
    if not can_see(hub, caller, repo):
        raise not_found()
    if level == role == "read" and not repo.private:
        return
    if caller.account is None:
        raise Refusal(401, "Requires authentication")
    if caller.app:
        held = app_permissions(hub, caller, repo)
        if not any(holds(held, scope, level) for scope in scopes.split("|")):
            accepted = "; ".join(f"{scope}={level}" for scope in scopes.split("|"))
            headers = {"X-Accepted-GitHub-Permissions": accepted}
            raise Refusal(403, NOT_FOR_INTEGRATION, headers=headers)
    if caller.is_person and not repo.grants(caller.account, role):
        raise Refusal(403, f"Must have {role} access to repository")
    if level == "write" and scopes != "administration" and repo.options["archived"]:
        raise Refusal(403, "Repository was archived so is read-only.")
