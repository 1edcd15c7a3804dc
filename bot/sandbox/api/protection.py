"""Setting and reading classic branch protection and rulesets."""

from urllib.parse import quote

from bot.sandbox.access import authorize
from bot.sandbox.commit_rules import PATTERNS
from bot.sandbox.protection import active_rulesets, bypass_mode
from bot.sandbox.refusals import Refusal, invalid, not_found
from bot.sandbox.routing import Call, Fields, Reply, route
from bot.sandbox.shapes import accounts
from bot.sandbox.state import Json

SWITCHES = (
    "required_linear_history",
    "allow_force_pushes",
    "allow_deletions",
    "block_creations",
    "required_conversation_resolution",
    "lock_branch",
)
REVIEW_SWITCHES = (
    "dismiss_stale_reviews",
    "require_code_owner_reviews",
    "require_last_push_approval",
)
ACTORS = ("Integration", "OrganizationAdmin", "RepositoryRole", "Team", "DeployKey", "User")
RULE_PARAMETERS: dict[str, dict[str, type]] = {
    **{rule: {} for rule in ("creation", "update", "deletion", "non_fast_forward")},
    **{rule: {} for rule in ("required_linear_history", "required_signatures")},
    **{rule: {"operator": str, "pattern": str} for rule in PATTERNS},
    "code_scanning": {"code_scanning_tools": list},
    "file_path_restriction": {"restricted_file_paths": list},
    "merge_queue": {"merge_method": str},
    "pull_request": {"required_approving_review_count": int},
    "required_status_checks": {"required_status_checks": list},
}
"""The rules that the sandbox enforces. It refuses others, so that none is silently ignored."""


def _allowed(call: Call, given: Fields, name: str) -> Json | None:
    if given.get(name, dict, None) is None:
        return None
    if call.repo.owner.type != "Organization":
        raise Refusal(422, "Only organization repositories can have users and team restrictions")
    listed = Fields(given.get(name, dict))
    users = [call.account(login).login for login in listed.each("users")]
    return {"users": users, "apps": listed.each("apps")}


def _required_checks(given: Fields) -> Json:
    checks = [
        {"context": each.text("context"), "app_id": each.get("app_id", int, None)}
        for each in map(Fields, given.each("checks", dict))
    ]
    named = [{"context": context, "app_id": None} for context in given.each("contexts")]
    return {"strict": given.get("strict", bool), "checks": checks or named}


def _required_reviews(call: Call, given: Fields) -> Json:
    return {
        **{name: given.get(name, bool, False) for name in REVIEW_SWITCHES},
        "required_approving_review_count": given.get("required_approving_review_count", int, 1),
        "bypass_pull_request_allowances": _allowed(call, given, "bypass_pull_request_allowances"),
    }


def _actors(call: Call, allowed: Json) -> Json:
    return {
        "users": [accounts.user(call.account(login)) for login in allowed["users"]],
        "teams": [],
        "apps": [
            accounts.app(app) for app in call.hub.apps.values() if app.slug in allowed["apps"]
        ],
    }


def _settings(call: Call) -> Json:
    branch = call.args["branch"]
    if branch not in call.repo.protections:
        raise not_found("Branch not protected" if call.repo.tip(branch) else "Branch not found")
    return call.repo.protections[branch]


@route("GET ~/branches/{branch}/protection", "administration:read")
def get_protection(call: Call) -> Json:
    settings = _settings(call)
    url = f"{call.repo.url}/branches/{quote(call.args['branch'])}/protection"
    shown: Json = {"url": url, **{name: {"enabled": settings[name]} for name in SWITCHES}}
    shown["enforce_admins"] = {
        "url": f"{url}/enforce_admins",
        "enabled": settings["enforce_admins"],
    }
    shown["required_signatures"] = {"url": f"{url}/required_signatures", "enabled": False}
    if checks := settings["required_status_checks"]:
        shown["required_status_checks"] = checks | {
            "url": f"{url}/required_status_checks",
            "contexts_url": f"{url}/required_status_checks/contexts",
            "contexts": [check["context"] for check in checks["checks"]],
        }
    if reviews := dict(settings["required_pull_request_reviews"] or {}):
        if allowed := reviews.pop("bypass_pull_request_allowances"):
            reviews["bypass_pull_request_allowances"] = _actors(call, allowed)
        reviews["url"] = f"{url}/required_pull_request_reviews"
        shown["required_pull_request_reviews"] = reviews
    if allowed := settings["restrictions"]:
        actors = _actors(call, allowed)
        for app in actors["apps"]:
            app["permissions"] = {"contents": app["permissions"].get("contents", "read")}
        links = {f"{kind}_url": f"{url}/restrictions/{kind}" for kind in actors}
        shown["restrictions"] = {"url": f"{url}/restrictions", **links, **actors}
    return shown


@route("PUT ~/branches/{branch}/protection", "administration:write")
def set_protection(call: Call) -> Json:
    body, branch = call.body, call.args["branch"]
    if not call.repo.tip(branch):
        raise not_found("Branch not found")
    checks = body.get("required_status_checks", dict, None)
    reviews = body.get("required_pull_request_reviews", dict, None)
    call.repo.protections[branch] = {
        **{name: body.get(name, bool, False) for name in (*SWITCHES, "enforce_admins")},
        "required_status_checks": checks and _required_checks(Fields(checks)),
        "required_pull_request_reviews": (
            None if reviews is None else _required_reviews(call, Fields(reviews))
        ),
        "restrictions": _allowed(call, body, "restrictions"),
    }
    shown: Json = get_protection(call)
    return shown


@route("DELETE ~/branches/{branch}/protection", "administration:write")
def delete_protection(call: Call) -> None:
    _settings(call)
    del call.repo.protections[call.args["branch"]]


def _rule(given: Fields) -> Json:
    kind = given.choice("type", RULE_PARAMETERS)
    parameters = Fields(given.get("parameters", dict, {}))
    for name, wanted in RULE_PARAMETERS[kind].items():
        parameters.get(name, wanted)
    for check in parameters.each("required_status_checks", dict):
        Fields(check).text("context")
    return {"type": kind} | ({"parameters": parameters.given} if parameters.given else {})


def _bypass_actor(given: Fields) -> Json:
    return {
        "actor_id": given.get("actor_id", int, None),
        "actor_type": given.choice("actor_type", ACTORS),
        "bypass_mode": given.choice("bypass_mode", ("always", "pull_request", "exempt"), "always"),
    }


def _save_ruleset(call: Call, known: Json) -> Json:
    repo, body = call.repo, Fields(known | call.body.given)
    names = Fields(Fields(body.get("conditions", dict, {})).get("ref_name", dict, {}))
    ruleset: Json = known | {
        "name": body.text("name"),
        "target": body.choice("target", ("branch", "push"), "branch"),
        "enforcement": body.choice("enforcement", ("disabled", "active", "evaluate")),
        "conditions": {"ref_name": {side: names.each(side) for side in ("include", "exclude")}},
        "bypass_actors": [_bypass_actor(Fields(each)) for each in body.each("bypass_actors", dict)],
        "rules": [_rule(Fields(each)) for each in body.each("rules", dict)],
        "updated_at": accounts.stamp(call.hub.now()),
    }
    if any(r["name"] == ruleset["name"] and r is not known for r in repo.rulesets.values()):
        raise invalid("Ruleset", "name", "Name must be unique")
    repo.rulesets[ruleset["id"]] = ruleset
    return _ruleset(call, ruleset)


def _ruleset(call: Call, ruleset: Json) -> Json:
    repo = call.repo
    shown = ruleset | {
        "source_type": "Repository",
        "source": repo.full_name,
        "current_user_can_bypass": bypass_mode(repo, ruleset, call.caller),
    }
    try:
        authorize(call.hub, call.caller, repo, "administration:write")
    except Refusal:
        del shown["bypass_actors"]
    return shown


@route("POST ~/rulesets", "administration:write")
def create_ruleset(call: Call) -> Reply:
    fresh = accounts.ids("Ruleset", call.hub.next_id())
    return Reply(201, _save_ruleset(call, fresh | {"created_at": accounts.stamp(call.hub.now())}))


@route("PUT ~/rulesets/{ruleset_id}", "administration:write")
def update_ruleset(call: Call) -> Json:
    return _save_ruleset(call, call.find(call.repo.rulesets, "ruleset_id"))


@route("DELETE ~/rulesets/{ruleset_id}", "administration:write")
def delete_ruleset(call: Call) -> None:
    del call.repo.rulesets[call.find(call.repo.rulesets, "ruleset_id")["id"]]


@route("GET ~/rulesets/{ruleset_id}", "metadata:read")
def get_ruleset(call: Call) -> Json:
    return _ruleset(call, call.find(call.repo.rulesets, "ruleset_id"))


@route("GET ~/rulesets", "metadata:read")
def list_rulesets(call: Call) -> Reply:
    kept = ("id", "node_id", "name", "target", "source_type", "source", "enforcement")
    shown = [_ruleset(call, ruleset) for ruleset in call.repo.rulesets.values()]
    return call.page(shown, lambda ruleset: {key: ruleset[key] for key in kept})


@route("GET ~/rules/branches/{branch}", "metadata:read")
def list_branch_rules(call: Call) -> Reply:
    source = {"ruleset_source_type": "Repository", "ruleset_source": call.repo.full_name}
    rules = [
        rule | source | {"ruleset_id": ruleset["id"]}
        for ruleset in active_rulesets(call.repo, call.args["branch"])
        for rule in ruleset["rules"]
    ]
    return call.page(rules, dict)
