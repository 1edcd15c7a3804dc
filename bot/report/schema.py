"""The config file's JSON Schema, with the descriptions that editors show."""

import json
from typing import Any

from rules.config.layout import CONFIG_FILE

_DESCRIPTIONS = {
    "version": "The version of this file's format.",
    "project": "Joins the project whose config is in that repository. No setting may follow.",
    "mode": "report gives the same findings, but blocks nothing and lands nothing.",
    "repos": "The project's repositories, this one included, each under a short key.",
    "channels": "The release lines. Without any, the default branches form one.",
    "branches": (
        "The channel's branch in each repository, or one name for all. "
        "A pattern, such as release/*, makes a channel of each branch that it finds."
    ),
    "promotes_to": "The channel that should get each of this channel's changes.",
    "auto_port": "Open a pull request's twin as soon as it lands.",
    "expected_differences": "Paths that differ on purpose from the channel it promotes to.",
    "fragments": "Release-note fragments.",
    "format": "The fragments' format. none turns their checks off.",
    "required_in": "The channels in which each pull request must add a fragment.",
    "exempt_paths": "A pull request that changes only these paths needs no fragment.",
    "exempt_labels": "A pull request with one of these labels needs no fragment.",
    "pattern": "For custom: what fragments' paths match, such as changes/*.yaml.",
    "schema": "For custom: the path of the fragments' JSON Schema.",
    "changelog": "For custom: the file that a release writes as it deletes the fragments.",
    "directory": "For towncrier and changesets: the folder of the tool's own settings.",
    "train": "How pull requests are tested and landed.",
    "required_checks": "Checks that a candidate must pass, besides those that protection requires.",
    "pr_checks": "Checks that run only on pull requests, judged on each pinned head.",
    "may_skip": "Required checks that pass when they are skipped.",
    "may_bypass": "Ruleset rules, by GitHub's type, that a landing may skip.",
    "approvals": "Approving reviews for each pull request. Unset: what protection requires.",
    "method": "Unset: the first of merge, squash and rebase that the repository allows.",
    "slots": "How many candidates are tested at once.",
    "batch_size": "The most units in a batch. Unset: as many as recent failures allow.",
    "batch_wait": "How long a unit waits for its batch to fill. Unset: not at all.",
    "retries": "More runs for a unit that fails. Unset: one, if the failure looks like a flake.",
    "scopes": "Independent parts of the repository, as paths by name. Each has its own line.",
    "sign_offs": "Gates that someone with write access passes with /merge-train sign-off.",
    "force": "Whether an admin may land a unit without CI, by /merge-train force.",
    "landing": "push moves the branch; api merges through GitHub; auto pushes where it may.",
    "commit_message": "For squashes and merge commits. Unset: by the repository's settings.",
    "delete_branch": "Delete each landed branch, even if the repository's settings do not.",
    "start_timeout": "How soon each required check must appear on a candidate.",
    "timeout": "How soon a candidate's checks must finish.",
    "overrides": "Fragment and train settings for one repository.",
    "apps": "Apps whose labels count as those of someone with write access, such as renovate[bot].",
    "policies": "Queue, hold or treat pull requests by their labels, author, title or files.",
    "name": "What the check calls the policy. Unset: its line.",
    "when": "All of these must match, each by any of its patterns. Unset: every pull request.",
    "labels": "Patterns for a label. One allows only if someone with write access set it.",
    "authors": "Patterns for the author. One allows only if they made every push to the branch.",
    "title": "Patterns for the whole title, such as *DNM*. A title never allows anything.",
    "paths": "Path patterns. To allow, they must cover every changed file; to restrict, one.",
    "not": "An exception with the same keys, or a list of them.",
    "queue": "Queue each head once, when it is ready.",
    "priority": "Its place in the queue, unless the command gives one.",
    "rules": "Rules between pull requests. Quote a reference that starts with #.",
    "pr": "The pull requests or commits that the entry is about.",
    "needs": "Changes that must be in the channel first.",
    "after": "Pull requests to wait for while they are open.",
    "take_with": "The other members of its unit.",
    "twins": "The same change in another channel; for a channel, whether one is required.",
    "supersedes": "Pull requests that this one replaces, and that must never merge.",
    "includes": "Pull requests whose changes this one holds.",
    "pairs_with": "Related pull requests. It never blocks.",
    "hold": "Blocks it, with this reason.",
    "landed_as": "The commit as which it landed.",
    "in": "The channels in which the entry binds. Unset: all.",
    "why": "The reason, shown with each finding.",
}
_IN_POLICIES = _DESCRIPTIONS | {
    "channels": "Patterns for the channel that it is aimed at.",
    "approvals": "In place of train.approvals, and never fewer than protection requires.",
    "method": "In place of train.method.",
    "port": "Channels or branches to port it to, once it has landed.",
}


_IN_COMMIT_MESSAGE = {
    "title": "A template, such as '{title} (#{number})'.",
    "body": "A template, such as '{body}'. It may be empty.",
    "cut_at": "The description ends before the first line that starts with this.",
    "strip_html_comments": "Leave the description's HTML comments out.",
}
_SECTIONS = {"policies": _IN_POLICIES, "commit_message": _IN_COMMIT_MESSAGE}


def _described(schema: Any, definitions: dict[str, Any], words: dict[str, str]) -> Any:
    """Writes out each `$ref`, and gives each key its description in place of pydantic's title."""
    if isinstance(schema, list):
        return [_described(each, definitions, words) for each in schema]
    if not isinstance(schema, dict):
        return schema
    if "$ref" in schema:
        schema = definitions[schema["$ref"].removeprefix("#/$defs/")]
    described: dict[str, Any] = {}
    for key, value in schema.items():
        if key == "properties":
            described[key] = {
                name: {"description": words[name]}
                | _described(each, definitions, _SECTIONS.get(name, words))
                for name, each in value.items()
            }
        elif key != "title":
            described[key] = _described(value, definitions, words)
    return described


def config_schema() -> str:
    header = {"$schema": "http://json-schema.org/draft-07/schema#", "title": "merge-train config"}
    schema = CONFIG_FILE.json_schema()
    definitions = schema.pop("$defs")
    return json.dumps(header | _described(schema, definitions, _DESCRIPTIONS), indent=2) + "\n"
