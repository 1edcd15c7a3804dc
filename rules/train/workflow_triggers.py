"""Sees from a repository's workflows that a required check will never start on a candidate.

It speaks only where the files leave no doubt. Any other missing check shows at `start_timeout`.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from rules.config.document import MAX_CONFIG_BYTES, decode_config, parse_document
from rules.content import BlobBytes, Change, ChangedFiles, FilesUnder, Unreadable
from rules.facts import Facts
from rules.fragments.regexes import compile_linear
from rules.keys import RepoId, Sha
from rules.parse_cache import CachedParser
from rules.problems import ParseError
from rules.train.builds import CANDIDATE_PREFIX
from rules.train.candidates import Candidate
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
                return not _listed([branch], ignored)
            if listed := _value(push, "branches"):
                return bool(_listed([branch], listed))
        except re.error:
            return True
        return "push" in events and not {"tags", "tags-ignore"}.intersection(_texts(push))

    def filter_against(self, changed: Collection[str]) -> str:
        """The key of its filter on a push's files, unless that lets one of these through."""
        push = _value(self.on, "push")
        key = next((it for it in ("paths", "paths-ignore") if _value(push, it)), "")
        if not key or _MAY_FOLLOW_A_PUSH.intersection(_texts(self.on)):
            return ""
        try:
            listed = _listed(changed, _value(push, key))
        except re.error:
            return ""
        return "" if (listed if key == "paths" else set(changed) - listed) else key


def find_missing_trigger(
    channel: str, target: BranchTarget, members: Sequence[QueuedPull], facts: Facts
) -> Cause | None:
    """The checks that a candidate of these members of one branch will not get, and why."""
    branch, name = members[0].branch, f"{CANDIDATE_PREFIX}/{channel}/1"
    if not (files := target.checks and _read_workflows(facts, branch.repo, target.tip)):
        return None
    changed: set[str] = set()
    for own in facts.all(ChangedFiles(Change(branch.repo, it.head, target.tip)) for it in members):
        if isinstance(own, Unreadable) or any(_WORKFLOW.fullmatch(it.path) for it in own):
            return None  # It may bring the trigger itself.
        changed.update(it.path for it in own)
    cause = Cause(ReasonCode.NO_TRIGGER, branch)
    if lacking := untriggered_checks(files, target.checks, name):
        notes, paths = tuple(map(CheckNote, lacking)), tuple(dict.fromkeys(lacking.values()))
        return replace(cause, checks=notes, names=paths)
    filtered = filtered_checks(files, target.checks, name, changed) if changed else {}
    return _with_filters(cause, filtered) if filtered else None


def blame_filters(missing: Cause, candidate: Candidate, facts: Facts) -> Cause:
    """Adds the filters that may have kept its checks from starting, if each of them has one."""
    part = next(it for it in candidate.parts if it.branch == missing.branch)
    files = _read_workflows(facts, part.branch.repo, part.commit)
    filtered = filtered_checks(files, missing.check_names, candidate.name, ())
    if filtered.keys() != missing.check_names:
        return missing
    return replace(_with_filters(missing, filtered), checks=missing.checks)


def _with_filters(cause: Cause, filtered: Mapping[str, tuple[str, str]]) -> Cause:
    paths, keys = map(dict.fromkeys, zip(*filtered.values(), strict=True))
    notes = tuple(map(CheckNote, filtered))
    return replace(cause, checks=notes, names=tuple(paths), detail=" ".join(keys))


def _read_workflows(facts: Facts, repo: RepoId, commit: Sha) -> dict[str, bytes]:
    """All of them, or none."""
    files = facts[FilesUnder(repo, commit, _FOLDER)]
    if isinstance(files, Unreadable):
        return {}
    blobs = {it.path: it.object_id for it in files if _WORKFLOW.fullmatch(it.path)}
    read = facts.all(BlobBytes(repo, blob, MAX_CONFIG_BYTES) for blob in blobs.values())
    contents = {path: it for path, it in zip(blobs, read, strict=True) if isinstance(it, bytes)}
    return contents if len(contents) == len(blobs) else {}


def filtered_checks(
    files: Mapping[str, bytes], checks: Collection[str], branch: str, changed: Collection[str]
) -> dict[str, tuple[str, str]]:
    """Each check that only a filter on files keeps from starting, with its workflow and the key."""
    workflows = {path: found for path in sorted(files) if (found := _parse(files[path]))}
    started = {path: it for path, it in workflows.items() if it.may_start_on(branch)}
    keys = {path: it.filter_against(changed) for path, it in started.items()}
    return {
        check: (path, keys[path])
        for check in sorted(checks)
        if len(workflows) == len(files)
        if all(keys[path] for path, it in started.items() if it.may_report(check))
        for path, workflow in started.items()
        if workflow.has_job(check)
    }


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


def _listed(names: Collection[str], patterns: Node | None) -> set[str]:
    """The last pattern that matches decides. `?`, `+` and `[]` mean what they do in a regex."""
    signs = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*"}
    listed: set[str] = set()
    for pattern in _texts(patterns):
        glob = pattern.removeprefix("!")
        regex = re.sub(r"\*\*/|\*\*?|[.(){}|^$]", lambda it: signs.get(it[0], f"\\{it[0]}"), glob)
        matching = set(filter(compile_linear(f"^(?:{regex})$"), names))
        listed = listed | matching if glob == pattern else listed - matching
    return listed
