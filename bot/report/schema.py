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
    "branches": "The channel's branch in each repository, or one name for all.",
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
    "sign_offs": "Gates that someone with write access passes with /merge-train sign-off.",
    "landing": "push moves the branch itself; api merges through GitHub.",
    "start_timeout": "How soon each required check must appear on a candidate.",
    "timeout": "How soon a candidate's checks must finish.",
    "overrides": "Fragment and train settings for one repository.",
    "apps": "Apps whose labels count as those of someone with write access, such as renovate[bot].",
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


def _described(schema: Any, definitions: dict[str, Any]) -> Any:
    """Writes out each `$ref`, and gives each key its description in place of pydantic's title."""
    if isinstance(schema, list):
        return [_described(each, definitions) for each in schema]
    if not isinstance(schema, dict):
        return schema
    if "$ref" in schema:
        schema = definitions[schema["$ref"].removeprefix("#/$defs/")]
    described = {key: _described(schema[key], definitions) for key in schema if key != "title"}
    for name, value in described.get("properties", {}).items():
        described["properties"][name] = {"description": _DESCRIPTIONS[name], **value}
    return described


def config_schema() -> str:
    header = {"$schema": "http://json-schema.org/draft-07/schema#", "title": "merge-train config"}
    schema = CONFIG_FILE.json_schema()
    definitions = schema.pop("$defs")
    return json.dumps(header | _described(schema, definitions), indent=2) + "\n"
