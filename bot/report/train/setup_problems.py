"""Explains what stops the train in the config, a workflow or GitHub's rules, and the fix."""

import json
from collections.abc import Callable, Sequence

from bot.report.markdown import GITHUB_TEXT_BYTES, code, code_block, listed
from bot.report.names import Names
from bot.report.train.phrases import RETRY, branch, checks, fix_advice, may_show, pull
from rules.train.causes import Cause, CheckNote, ReasonCode
from rules.train.protection import ProtectionRule

_CONFIG = "`.github/merge-train.yml`"
_TRIGGER = code_block('on:\n  push:\n    branches: ["merge-train/**"]', "yaml")
_WAIVE = "let the App bypass that ruleset, and list the rule under `may_bypass`"
_RULES = {
    "pull_request": "requires a pull request",
    "update": "restricts who may push",
    "required_signatures": "requires signed commits",
    "committer_email_pattern": "does not take the App as a committer",
    "merge_queue": "requires GitHub's own merge queue",
    "required_deployments": "requires a deployment",
    "workflows": "requires workflows that run only on pull requests",
    "required_status_checks": "requires a check that runs only on pull requests",
}
_CLASSIC_FIXES = {
    "pull_request": "add the App under “Allow specified actors to bypass required pull requests”",
    "update": "unlock the branch, and add the App under “Restrict who can push”",
}


def _checks_unset(cause: Cause, names: Names) -> str:
    example = code_block("train:\n  required_checks: [ci]   # or [] if there is no CI", "yaml")
    return (
        f"Branch protection requires no check on {branch(cause, names)}, so the train does not "
        f"know what must pass. Name the checks in {_CONFIG}, in a pull request for the default "
        f"branch:\n\n{example}"
    )


def _blocking_rule(note: CheckNote, shown: bool) -> str:
    rule = _RULES.get(note.result, f"has the rule {code(note.result)}, which only GitHub can judge")
    if note.name:
        name = f"The ruleset {code(note.name)}" if shown else "A ruleset"
        if note.result == "workflows":
            return f"- {name} {rule}. A bypass would let changes land without them."
        fix = "add the App to its bypass list, with “Always allow”"
        if note.result not in ("pull_request", "update", "merge_queue", "required_status_checks"):
            fix += f", and list {code(note.result)} under `may_bypass`"
        return f"- {name} {rule}: {fix}."
    fix = _CLASSIC_FIXES.get(note.result, "move that rule to a ruleset which the App may bypass")
    return f"- Branch protection {rule}: {fix}."


def describe_rules(rules: Sequence[ProtectionRule]) -> str:
    """What they ask, to follow the word "protection"."""
    each = (_RULES.get(it.rule, f"has the rule `{it.rule}`") for it in rules)
    return listed(list(dict.fromkeys(each)))


def _may_not_push(cause: Cause, names: Names) -> str:
    lines = "\n".join(_blocking_rule(note, may_show(cause, names)) for note in cause.checks)
    message = f"The App may not move {branch(cause, names)}.\n\n{lines}"
    if any(note.result in ("update", "merge_queue") for note in cause.checks):
        return message
    return f"{message}\n\nOr leave protection as it is, and take `landing: push` out of {_CONFIG}."


def _rule_skipped(cause: Cause, names: Names) -> str:
    shown = may_show(cause, names)
    lines = "\n".join(
        f"- {code(note.result)}" + (f", in the ruleset {code(note.name)}" if shown else "")
        for note in cause.checks
    )
    rules = json.dumps(sorted({note.result for note in cause.checks}))
    line = code_block(f"train:\n  may_bypass: {rules}", "yaml")
    return (
        f"A landing on {branch(cause, names)} would skip what the App can bypass and the train "
        f"cannot judge.\n\n{lines}\n\nMove that to a ruleset which the App cannot bypass. Or, if "
        f"landings need not meet it, say so in {_CONFIG}:\n\n{line}"
    )


def _method_barred(cause: Cause, names: Names) -> str:
    if cause.pull:
        return (
            f"{pull(cause, names)} must land as a merge commit, as it is a sync or a submodule "
            f"points at it, and {branch(cause, names)} allows none. Allow merge commits there."
        )
    allowed = listed([code(name) for name in cause.names], "or")
    fix = f"Set `method` to {allowed} in {_CONFIG}." if allowed else "Allow one in its settings."
    if not cause.checks:
        return f"{branch(cause, names)} does not allow the method {code(cause.detail)}. {fix}"
    combined = cause.detail == "merge" and cause.names
    what = "the merge commits in a combined pull request" if combined else "a rebase"
    return f"{branch(cause, names)} requires signed commits, and GitHub does not sign {what}. " + (
        fix if allowed else "Allow squash merging in its settings."
    )


def _own_method_barred(cause: Cause, names: Names) -> str:
    allowed = listed([code(name) for name in cause.names], "or") or "none"
    return (
        f"A policy gives {pull(cause, names)} the method {code(cause.detail)}, and "
        f"{branch(cause, names)} allows {allowed}. Change the policy in {_CONFIG}, or allow "
        "that method."
    )


def _workflows(cause: Cause, names: Names) -> str:
    return (
        listed([code(path) for path in cause.names]) if may_show(cause, names) else "its workflow"
    )


def _path_filter(cause: Cause, names: Names) -> str:
    keys = listed([code(key) for key in cause.detail.split()])
    known = [check.name for check in cause.checks] if may_show(cause, names) else ["NAME"]
    # It is for copying, so no part may be cut, and no run of spaces marked.
    written = json.dumps(known, ensure_ascii=False).replace("  ", r" \u0020")
    line = code(f"train: {{may_skip: {written}}}", GITHUB_TEXT_BYTES)
    return (
        f"The `push` trigger in {_workflows(cause, names)} is filtered by {keys}, and a check that "
        "does not start never counts as a pass. Do one of these:\n\n"
        "- Remove the filter, so that it always runs.\n"
        "- Move the filter into the workflow, as an `if:` on its steps, so that it passes at once "
        "where it has nothing to do.\n"
        f"- Move it to an `if:` on the job, and put {line} in {_CONFIG}."
    )


def _no_trigger(cause: Cause, names: Names) -> str:
    if cause.detail:
        return (
            f"The train waits for {checks(cause, names)}, which these files do not start. "
            f"{_path_filter(cause, names)}\n\n"
            f"Once that is on {branch(cause, names)}, this goes on by itself."
        )
    files = _workflows(cause, names)
    return (
        f"The train waits for {checks(cause, names)} on a `merge-train/**` branch, where no "
        f"workflow starts it. Add this trigger to {files}, beside the existing ones:\n\n"
        f"{_TRIGGER}\n\nOnce that is on {branch(cause, names)}, this goes on by itself."
    )


def _checks_missing(cause: Cause, names: Names) -> str:
    if cause.detail:
        return (
            f"{checks(cause, names)} never started on the test merge for {branch(cause, names)}. "
            f"{_path_filter(cause, names)}\n\nAfterwards, {RETRY}"
        )
    known = [check.name for check in cause.checks] if may_show(cause, names) else ["NAME"]
    line = code_block(f"train:\n  pr_checks: {json.dumps(known, ensure_ascii=False)}", "yaml")
    return (
        f"{checks(cause, names)} never started on the test merge for {branch(cause, names)}. "
        f"Its workflow needs this trigger:\n\n{_TRIGGER}\n\n"
        f"If it runs only on pull requests, say so in {_CONFIG}:\n\n{line}\n\n"
        f"Afterwards, {RETRY}"
    )


def _github_message(cause: Cause, names: Names) -> str:
    return (
        f"\n\n{code_block(cause.detail[:2000])}" if cause.detail and may_show(cause, names) else ""
    )


def _merge_refused(cause: Cause, names: Names) -> str:
    if not cause.detail:
        return f"{pull(cause, names)} was closed or changed before it could be merged. {RETRY}"
    message = _github_message(cause, names)
    return f"GitHub refused to merge {pull(cause, names)}. Once the cause is gone, {RETRY}{message}"


def _rule_names(cause: Cause, names: Names) -> str:
    shown = may_show(cause, names)
    each = (
        code(note.result) + (f" in the ruleset {code(note.name)}" if shown and note.name else "")
        for note in cause.checks
    )
    return listed(list(dict.fromkeys(each)))


def _behind(cause: Cause, names: Names) -> str:
    fix = fix_advice(cause, names, "Update its branch, and queue it again.")
    return (
        f"{pull(cause, names)} is behind {branch(cause, names)}, which takes only pull requests "
        f"that are up to date. {fix} Or turn off “Require branches "
        "to be up to date before merging”, as the train tests each change on the tip."
    )


def _pattern_unmet(cause: Cause, names: Names) -> str:
    commit = f"\n\n{code_block(cause.detail)}" if may_show(cause, names) else ""
    return (
        f"{pull(cause, names)} would bring {branch(cause, names)} a commit that breaks "
        f"{_rule_names(cause, names)}. Change the commit, or the title for a squash, and queue it "
        "again. If the bot's own words or address are at fault, choose another `method`, widen "
        f"the pattern, or {_WAIVE}.{commit}"
    )


EXPLANATIONS: dict[ReasonCode, Callable[[Cause, Names], str]] = {
    ReasonCode.BEHIND: _behind,
    ReasonCode.MERGE_BLOCKED: lambda c, n: (
        f"GitHub would not merge {pull(c, n)} yet, and its merge box says why. Only GitHub "
        f"can judge {_rule_names(c, n)}."
    ),
    ReasonCode.RULE_UNJUDGED: lambda c, n: (
        f"GitHub could refuse the merge into {branch(c, n)} after another repository has "
        f"moved. Only it can judge {_rule_names(c, n)}, and it does not tell while the bot's "
        f"required check is blocked, as a unit's is. Merge the unit by hand, or {_WAIVE}."
    ),
    ReasonCode.PATTERN_UNMET: _pattern_unmet,
    ReasonCode.REPORT_MODE: lambda c, n: (
        f"This project is in `mode: report`, which lands nothing. Set `mode: enforce` in {_CONFIG}."
    ),
    ReasonCode.CHECKS_UNSET: _checks_unset,
    ReasonCode.APPROVALS_UNSET: lambda c, n: (
        f"The App may not read the review rules of {branch(c, n)}. Grant it the "
        f"Administration (read) permission, or set `train: {{approvals: 1}}` in {_CONFIG}."
    ),
    ReasonCode.MAY_NOT_PUSH: _may_not_push,
    ReasonCode.RULE_SKIPPED: _rule_skipped,
    ReasonCode.METHOD_BARRED: _method_barred,
    ReasonCode.OWN_METHOD_BARRED: _own_method_barred,
    ReasonCode.NO_TRIGGER: _no_trigger,
    ReasonCode.NATIVE_STACK: lambda c, n: (
        f"{pull(c, n)} is in a native GitHub stack, which only GitHub's API can merge, one "
        "pull request at a time. Unstack it, or set `train: {landing: api}` and queue it by itself."
    ),
    ReasonCode.NAME_TAKEN: lambda c, n: (
        f"Git cannot make a candidate's branch while {branch(c, n)} exists, as candidates are "
        "named `merge-train/<channel>/<id>`. Rename or delete it, and the train goes on."
    ),
    ReasonCode.CHECKS_MISSING: _checks_missing,
    ReasonCode.PUSH_REFUSED: lambda c, n: (
        f"GitHub refused the push for {branch(c, n)}. Meet the rule that it names, or let "
        f"the App bypass it, there and on `merge-train/**`. {RETRY}{_github_message(c, n)}"
    ),
    ReasonCode.WORKFLOWS_REFUSED: lambda c, n: (
        f"GitHub refused the push for {branch(c, n)}, as it changes a workflow. Grant the "
        f"App the Workflows (write) permission, and accept that on its installation. {RETRY}"
    ),
    ReasonCode.MERGE_REFUSED: _merge_refused,
}
