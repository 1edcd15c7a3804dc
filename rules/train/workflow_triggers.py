"""Sees from a repository's workflows that a required check will never start on a candidate.

It speaks only where the files leave no doubt. Any other missing check shows at `start_timeout`.
"""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from rules.config.document import MAX_CONFIG_BYTES, decode_config, parse_document
from rules.content import BlobBytes, Change, ChangedFiles, FilesUnder, Unreadable
from rules.facts import Facts
from rules.fragments.regexes import compile_linear
from rules.parse_cache import CachedParser
from rules.problems import ParseError
from rules.train.builds import CANDIDATE_PREFIX
from rules.train.causes import Cause, CheckNote, ReasonCode
from rules.train.entries import BranchTarget, QueuedPull
from rules.yaml_tree import Node, YamlList, YamlMapping, YamlScalar

_FOLDER = ".github/workflows"
_WORKFLOW = re.compile(rf"{re.escape(_FOLDER)}/[^/]+\.ya?ml")
_MAY_FOLLOW_A_PUSH = {"create", "check_run", "check_suite", "status", "workflow_run"}


@dataclass(frozen=True, slots=True)
class _Workflow:
    jobs: tuple[str, ...]
    on: Node | None

    def has_job(self, check: str) -> bool:
        """A matrix adds its values to a job's name, and a called workflow its own jobs."""
        return any(check == job or check.startswith((f"{job} (", f"{job} / ")) for job in self.jobs)

    def may_report(self, check: str) -> bool:
        computed = (job.partition("${{")[0] for job in self.jobs if "${{" in job)
        return self.has_job(check) or check.startswith(tuple(computed))

    def may_start_on(self, branch: str) -> bool:
        events = _texts(self.on)
        if _MAY_FOLLOW_A_PUSH.intersection(events):
            return True
        push = _value(self.on, "push")
        try:
            if ignored := _value(push, "branches-ignore"):
                return not _is_listed(branch, ignored)
            if listed := _value(push, "branches"):
                return _is_listed(branch, listed)
        except re.error:
            return True
        return "push" in events and not {"tags", "tags-ignore"}.intersection(_texts(push))


def find_missing_trigger(
    channel: str, target: BranchTarget, member: QueuedPull, facts: Facts
) -> Cause | None:
    """The checks that no candidate of this member will get, with their workflows."""
    repo = member.branch.repo
    files = facts[FilesUnder(repo, target.tip, _FOLDER)] if target.checks else ()
    if isinstance(files, Unreadable) or not files:
        return None
    changed = facts[ChangedFiles(Change(repo, member.head, target.tip))]
    if isinstance(changed, Unreadable) or any(_WORKFLOW.fullmatch(it.path) for it in changed):
        return None  # It may bring the trigger itself.
    blobs = {it.path: it.object_id for it in files if _WORKFLOW.fullmatch(it.path)}
    read = facts.all(BlobBytes(repo, blob, MAX_CONFIG_BYTES) for blob in blobs.values())
    contents = {path: it for path, it in zip(blobs, read, strict=True) if isinstance(it, bytes)}
    if len(contents) < len(blobs):
        return None
    lacking = untriggered_checks(contents, target.checks, f"{CANDIDATE_PREFIX}/{channel}/1")
    if not lacking:
        return None
    notes, paths = tuple(map(CheckNote, lacking)), tuple(dict.fromkeys(lacking.values()))
    return Cause(ReasonCode.NO_TRIGGER, member.branch, checks=notes, names=paths)


def untriggered_checks(
    files: Mapping[str, bytes], checks: Collection[str], branch: str
) -> dict[str, str]:
    """Each check that a workflow has and no push to the branch starts, with that workflow."""
    workflows = {path: found for path in sorted(files) if (found := _parse(files[path]))}
    started = [it for it in workflows.values() if it.may_start_on(branch)]
    return {
        check: path
        for check in sorted(checks)
        if len(workflows) == len(files) and not any(it.may_report(check) for it in started)
        for path, workflow in workflows.items()
        if workflow.has_job(check) and _texts(workflow.on) != ["workflow_call"]
    }


@CachedParser
def _parse(content: bytes) -> _Workflow | None:
    try:
        root = parse_document(decode_config(content)).root
    except ParseError:
        return None
    jobs = _value(root, "jobs")
    names = (_texts(_value(_value(jobs, key), "name")) or [key] for key in _texts(jobs))
    return _Workflow(tuple(name[0] for name in names), _value(root, "on"))


def _value(node: Node | None, key: str) -> Node | None:
    found = node.find(key) if isinstance(node, YamlMapping) else None
    return found[1] if found else None


def _texts(node: Node | None) -> list[str]:
    """A lone value, a list's values, or a mapping's keys."""
    if isinstance(node, YamlMapping):
        return [key.text for key, _ in node.pairs]
    items = node.items if isinstance(node, YamlList) else (node,)
    return [each.text for each in items if isinstance(each, YamlScalar)]


def _is_listed(branch: str, patterns: Node) -> bool:
    """The last pattern that matches decides. `?`, `+` and `[]` mean what they do in a regex."""
    signs, listed = {"**": ".*", "*": "[^/]*"}, False
    for pattern in _texts(patterns):
        glob = pattern.removeprefix("!")
        regex = re.sub(r"\*\*?|[.(){}|^$]", lambda it: signs.get(it[0], f"\\{it[0]}"), glob)
        if compile_linear(f"^(?:{regex})$")(branch):
            listed = glob == pattern
    return listed
