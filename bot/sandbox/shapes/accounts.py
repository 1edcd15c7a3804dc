"""People, organizations, Apps and installations."""

import base64
from datetime import datetime

from bot.sandbox.state import Account, App, Installation, Json

USER_LINKS = {
    "followers_url": "followers",
    "following_url": "following{/other_user}",
    "gists_url": "gists{/gist_id}",
    "starred_url": "starred{/owner}{/repo}",
    "subscriptions_url": "subscriptions",
    "organizations_url": "orgs",
    "repos_url": "repos",
    "events_url": "events{/privacy}",
    "received_events_url": "received_events",
}


def stamp(when: datetime | None) -> str | None:
    return when.isoformat().replace("+00:00", "Z") if when else None


def node_id(kind: str, key: object) -> str:
    return base64.b64encode(f"{kind}{key}".encode()).decode()


def ids(kind: str, number: int) -> Json:
    return {"id": number, "node_id": node_id(kind, number)}


def user(account: Account) -> Json:
    slug = account.login.replace("[", "%5B").replace("]", "%5D")
    url = f"{account.site.api}/users/{slug}"
    return {
        "login": account.login,
        **ids(account.type, account.id),
        "avatar_url": f"{account.site.web}/avatars/{account.id}",
        "gravatar_id": "",
        "url": url,
        "html_url": f"{account.site.web}/{slug}",
        **{name: f"{url}/{tail}" for name, tail in USER_LINKS.items()},
        "type": account.type,
        "site_admin": False,
    }


def profile(account: Account) -> Json:
    return {
        **user(account),
        **dict.fromkeys(("name", "company", "blog", "location", "email", "hireable", "bio")),
        **dict.fromkeys(("public_repos", "public_gists", "followers", "following"), 0),
        **dict.fromkeys(("created_at", "updated_at"), stamp(account.created_at)),
    }


def organization(account: Account) -> Json:
    url = f"{account.site.api}/orgs/{account.login}"
    return {
        "login": account.login,
        **ids(account.type, account.id),
        "url": url,
        **{f"{tail}_url": f"{url}/{tail}" for tail in ("repos", "events", "hooks", "issues")},
        **{f"{tail}_url": f"{url}/{tail}{{/member}}" for tail in ("members", "public_members")},
        "avatar_url": f"{account.site.web}/avatars/{account.id}",
        "description": None,
    }


def app(known: App) -> Json:
    return {
        **ids("App", known.id),
        "slug": known.slug,
        "client_id": known.client_id,
        "owner": user(known.owner),
        "name": known.name,
        "description": "",
        "external_url": known.homepage,
        "html_url": f"{known.owner.site.web}/apps/{known.slug}",
        **dict.fromkeys(("created_at", "updated_at"), stamp(known.bot.created_at)),
        "permissions": dict(known.permissions),
        "events": list(known.events),
    }


def installation(known: Installation) -> Json:
    site = known.account.site
    return {
        "id": known.id,
        "client_id": known.app.client_id,
        "account": user(known.account),
        "repository_selection": "all" if known.selected is None else "selected",
        "access_tokens_url": f"{site.api}/app/installations/{known.id}/access_tokens",
        "repositories_url": f"{site.api}/installation/repositories",
        "html_url": f"{site.web}/settings/installations/{known.id}",
        "app_id": known.app.id,
        "app_slug": known.app.slug,
        "target_id": known.account.id,
        "target_type": known.account.type,
        "permissions": dict(known.permissions),
        "events": list(known.app.events),
        "created_at": stamp(known.created_at),
        "updated_at": stamp(known.updated_at or known.created_at),
        "single_file_name": None,
        "suspended_by": user(known.suspended_by) if known.suspended_by else None,
        "suspended_at": stamp(known.suspended_at),
    }
