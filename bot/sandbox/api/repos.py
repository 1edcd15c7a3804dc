"""Repositories, forks and collaborators."""

import re

from bot.sandbox import events, installations, pulls, pushes
from bot.sandbox.access import NOT_FOR_INTEGRATION, app_permissions, can_see, holds
from bot.sandbox.objects import Entry
from bot.sandbox.refusals import Refusal, invalid, not_found
from bot.sandbox.routing import Call, Reply, route
from bot.sandbox.shapes import accounts, repos
from bot.sandbox.state import HEADS, MESSAGE_OPTIONS, Account, Json, Repo

COARSE_ROLES = {"maintain": "write", "triage": "read"}


def _check_name(call: Call, owner: Account, name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9._-]{1,100}", name) or name.endswith(".git") or name in "..":
        raise invalid("Repository", "name")
    known = call.hub.find_repo(f"{owner.login}/{name}")
    if known and known.owner is owner and known.name.lower() == name.lower():
        raise invalid("Repository", "name", "name already exists on this account")
    return name


def _check_may_create(call: Call, owner: Account) -> None:
    if call.actor.type != "User" or call.caller.app:
        raise Refusal(403, NOT_FOR_INTEGRATION)
    if owner is not call.actor and call.actor.login not in owner.members:
        raise Refusal(403, "You need admin access to the organization before adding a repository.")


def _options(call: Call, repo: Repo) -> dict[str, bool]:
    return {name: call.body.get(name, bool, value) for name, value in repo.options.items()}


def _message_options(call: Call, repo: Repo) -> dict[str, str]:
    held = repo.message_options.items()
    return {name: call.body.choice(name, MESSAGE_OPTIONS[name], value) for name, value in held}


def _is_private(call: Call, otherwise: bool) -> bool:
    visibility = call.body.choice("visibility", ("public", "private"), None)
    return bool(
        visibility == "private" if visibility else call.body.get("private", bool, otherwise)
    )


def _announce_created(call: Call, repo: Repo) -> None:
    installations.announce_to_all(call.hub, repo, "added", call.actor)
    events.emit(call.hub, "repository.created", repo, call.actor, {})


@route("POST /orgs/{org}/repos")
@route("POST /user/repos")
def create_repo(call: Call) -> Reply:
    hub, body = call.hub, call.body
    owner = call.account(call.args.get("org", call.actor.login))
    _check_may_create(call, owner)
    name, private = _check_name(call, owner, body.text("name")), _is_private(call, False)
    description, with_readme = body.text("description", None), body.get("auto_init", bool, False)
    repo = hub.add_repo(owner, name)
    repo.private, repo.description, repo.options = private, description, _options(call, repo)
    repo.message_options = _message_options(call, repo)
    if not owner.is_run_by(call.actor):
        repo.collaborators[call.actor.login] = "admin"
    _announce_created(call, repo)
    if with_readme:
        readme = Entry("100644", repo.git.write("blob", f"# {name}\n".encode()))
        tree, author = repo.git.edit_tree(None, {"README.md": readme}), hub.signature(call.actor)
        first = repo.git.write_commit(tree, [], author, hub.signature(None), "Initial commit")
        pushes.move(hub, repo, HEADS + repo.default_branch, first, call.actor)
    return Reply(201, repos.full(repo))


@route("GET /orgs/{org}/repos")
def list_org_repos(call: Call) -> Reply:
    org, hub = call.account(call.args["org"]), call.hub
    found = [r for r in hub.repos.values() if r.owner is org and can_see(hub, call.caller, r)]
    return call.page(found[::-1], repos.repository)


@route("GET ~", "metadata:read")
def get_repo(call: Call) -> Json:
    repo, caller = call.repo, call.caller
    if caller.is_person:
        shown = repos.full(repo, settings=repo.grants(caller.account, "write"))
        return shown | {"permissions": repos.permissions(repo, caller.account)}
    # Only those who may write are shown the merge settings.
    may_write = holds(app_permissions(call.hub, caller, repo), "contents", "write")
    return repos.full(repo, settings=may_write)


@route("PATCH ~", "administration:write")
def update_repo(call: Call) -> Json:
    hub, repo, body = call.hub, call.repo, call.body
    name, default = body.text("name", repo.name), body.text("default_branch", repo.default_branch)
    private, options = _is_private(call, repo.private), _options(call, repo)
    if name.lower() != repo.name.lower():
        _check_name(call, repo.owner, name)
    if default != repo.default_branch and not repo.tip(default):
        raise invalid("Repository", "default_branch", f"The branch {default} was not found.")
    if not any(value for option, value in options.items() if option.startswith("allow_")):
        raise invalid("Repository", "merge_commit_allowed", "Allow at least one merge strategy.")
    happened: dict[str, Json] = {}
    if name != repo.name:
        happened["renamed"] = {"changes": {"repository": {"name": {"from": repo.name}}}}
    if default != repo.default_branch:
        happened["edited"] = {"changes": {"default_branch": {"from": repo.default_branch}}}
    elif options | {"archived": False} != repo.options | {"archived": False}:
        happened["edited"] = {"changes": {}}
    if private != repo.private:
        happened["privatized" if private else "publicized"] = {}
    if options["archived"] != repo.options["archived"]:
        happened["archived" if options["archived"] else "unarchived"] = {}
    repo.message_options = _message_options(call, repo)
    repo.description = body.text("description", repo.description)
    repo.name, repo.default_branch, repo.private, repo.options = name, default, private, options
    hub.names[repo.full_name.lower()] = repo
    repo.save_refs()
    for action, payload in happened.items():
        events.emit(hub, f"repository.{action}", repo, call.actor, payload)
    return repos.full(repo)


@route("DELETE ~", "administration:write")
def delete_repo(call: Call) -> None:
    hub, repo = call.hub, call.repo
    for other in hub.repos.values():
        for pull in list(other.open_pulls.values()):
            if pull.head_repo is repo and other is not repo:
                pulls.close(hub, pull, call.actor)
    events.emit(hub, "repository.deleted", repo, call.actor, {})
    installations.announce_to_all(hub, repo, "removed", call.actor)
    repo.deleted = True
    del hub.repos[repo.id]


@route("POST ~/transfer", "administration:write")
def transfer_repo(call: Call) -> Reply:
    hub, repo, former = call.hub, call.repo, call.repo.owner
    owner = call.account(call.body.text("new_owner"))
    _check_may_create(call, owner)
    name = _check_name(call, owner, call.body.text("new_name", repo.name))
    installations.announce_to_all(hub, repo, "removed", call.actor)
    repo.owner, repo.name = owner, name
    hub.names[repo.full_name.lower()] = repo
    installations.announce_to_all(hub, repo, "added", call.actor)
    if former.type == "Organization":
        origin = {"organization": accounts.organization(former)}
    else:
        origin = {"user": accounts.user(former)}
    changes = {"changes": {"owner": {"from": origin}}}
    events.emit(hub, "repository.transferred", repo, call.actor, changes)
    return Reply(202, repos.repository(repo))


@route("POST ~/forks", "contents:read")
def create_fork(call: Call) -> Reply:
    hub, parent = call.hub, call.repo
    owner = call.account(call.body.text("organization", call.actor.login))
    _check_may_create(call, owner)
    fork = next((r for r in hub.repos.values() if r.parent is parent and r.owner is owner), None)
    if fork is None:
        name = _check_name(call, owner, call.body.text("name", parent.name))
        fork = hub.add_repo(owner, name, parent)
        fork.private, fork.default_branch = parent.private, parent.default_branch
        fork.refs = {r: sha for r, sha in parent.refs.items() if not r.startswith("refs/pull/")}
        fork.save_refs()
        _announce_created(call, fork)
    return Reply(202, repos.full(fork))


@route("GET ~/collaborators/{username}/permission", "metadata:read", role="write")
def get_permission(call: Call) -> Json:
    repo, account = call.repo, call.hub.accounts.get(call.args["username"].lower())
    if account is None:
        raise not_found(f"{call.args['username']} is not a user")
    role = "none" if account.type == "Bot" else repo.role(account)
    more = {"role_name": role, "permissions": repos.permissions(repo, account)}
    return {
        "permission": COARSE_ROLES.get(role, role),
        "role_name": role,
        "user": accounts.user(account) | more,
    }


@route("PUT ~/collaborators/{username}", "administration:write")
def add_collaborator(call: Call) -> None:
    """The invitation counts as accepted at once."""
    account, collaborators = call.account(call.args["username"]), call.repo.collaborators
    role = repos.ROLE_FLAGS[call.body.choice("permission", repos.ROLE_FLAGS, "push")]
    former, collaborators[account.login] = collaborators.get(account.login), role
    payload: Json = {"member": accounts.user(account)}
    if former:
        payload["changes"] = {"permission": {"from": former, "to": role}}
    events.emit(
        call.hub, f"member.{'edited' if former else 'added'}", call.repo, call.actor, payload
    )


@route("DELETE ~/collaborators/{username}", "administration:write")
def remove_collaborator(call: Call) -> None:
    account = call.account(call.args["username"])
    if call.repo.collaborators.pop(account.login, None):
        payload = {"member": accounts.user(account)}
        events.emit(call.hub, "member.removed", call.repo, call.actor, payload)
