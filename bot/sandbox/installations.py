"""Installing an App, and what an account's owner can later do to the installation."""

from bot.sandbox import events
from bot.sandbox.hub import Hub
from bot.sandbox.shapes import repos
from bot.sandbox.state import Account, App, Installation, Repo


def held_by(hub: Hub, installation: Installation) -> list[Repo]:
    return [repo for repo in hub.repos.values() if installation.covers(repo)]


def _announce(hub: Hub, installation: Installation, action: str, actor: Account) -> None:
    held = [repos.named(repo) for repo in held_by(hub, installation)]
    events.emit_installation(
        hub, f"installation.{action}", installation, actor, {"repositories": held}
    )


def install(
    hub: Hub, app: App, account: Account, actor: Account, only: list[Repo] | None = None
) -> Installation:
    selected = None if only is None else {repo.id for repo in only}
    made = Installation(hub.next_id(), app, account, dict(app.permissions), hub.now(), selected)
    hub.installations[made.id] = made
    _announce(hub, made, "created", actor)
    return made


def uninstall(hub: Hub, installation: Installation, actor: Account) -> None:
    del hub.installations[installation.id]
    _announce(hub, installation, "deleted", actor)


def set_suspended(hub: Hub, installation: Installation, suspended: bool, actor: Account) -> None:
    installation.suspended_at = hub.now() if suspended else None
    installation.suspended_by = actor if suspended else None
    _announce(hub, installation, "suspend" if suspended else "unsuspend", actor)


def set_permissions(
    hub: Hub, installation: Installation, permissions: dict[str, str], actor: Account
) -> None:
    """Tokens that are out already lose what is taken away, and gain nothing."""
    installation.permissions = permissions
    for caller in hub.tokens.values():
        if caller.installation is installation:
            caller.permissions = {
                scope: "read" if permissions[scope] == "read" else level
                for scope, level in caller.permissions.items()
                if scope in permissions
            }
    _announce(hub, installation, "new_permissions_accepted", actor)


def announce_repo(
    hub: Hub, installation: Installation, repo: Repo, action: str, actor: Account
) -> None:
    payload = {
        "repository_selection": "all" if installation.selected is None else "selected",
        "repositories_added": [repos.named(repo)] if action == "added" else [],
        "repositories_removed": [repos.named(repo)] if action == "removed" else [],
        "requester": None,
    }
    events.emit_installation(
        hub, f"installation_repositories.{action}", installation, actor, payload
    )


def announce_to_all(hub: Hub, repo: Repo, action: str, actor: Account) -> None:
    for installation in hub.installations.values():
        if installation.covers(repo):
            announce_repo(hub, installation, repo, action, actor)


def set_selected(
    hub: Hub, installation: Installation, repo: Repo, selected: bool, actor: Account
) -> None:
    if installation.covers(repo) != selected:
        installation.selected = {each.id for each in held_by(hub, installation)} ^ {repo.id}
        installation.updated_at = hub.now()
        announce_repo(hub, installation, repo, "added" if selected else "removed", actor)
