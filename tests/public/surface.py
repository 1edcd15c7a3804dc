"""Lists the product's public names, one a line, from the code itself."""

import json
import re
from dataclasses import is_dataclass
from enum import Enum
from types import NoneType, SimpleNamespace, UnionType
from typing import get_args, get_origin, get_type_hints

from typer.main import get_command

import bot.report.findings  # noqa: F401 (it imports every kind of finding)
from bot import cli
from bot.report import checks, doctor, locks, trial
from bot.report.schema import config_schema
from bot.report.site import documents, figure_documents, labels
from bot.web.server import build_app
from bot.web.site.alerts import TRAIN_ALERTS
from bot.work.metrics import Metrics
from bot.work.settings import Settings
from rules import content, problems, rehearsal
from rules.audit.comparison import AuditStatus
from rules.audit.record import AuditObstacle
from rules.findings import Finding
from rules.fragments.problems import FragmentCode
from rules.language import descriptions
from rules.language.syntax import SYNTAXES
from rules.locks import lock, verification
from rules.plans.progress import StepState
from rules.plans.record import PlanPhase
from rules.policies.blocking import blocking_labels
from rules.train.causes import ReasonCode
from rules.train.events import EventKind
from rules.train.positions import QueueStage
from rules.train.queue_label import QUEUE_LABEL
from rules.twins.backports import target_of_label


def command_line():
    root = get_command(cli.build_app())
    for name, command in {"merge-train": root, **root.commands}.items():
        yield f"command {name}"
        for parameter in command.params:
            required = " required" if parameter.required else ""
            if parameter.param_type_name == "argument":
                yield f"argument {name} {parameter.metavar}{required}"
            else:
                flags = (*parameter.opts, *parameter.secondary_opts)
                yield from (f"option {name} {flag}{required}" for flag in flags)


def settings():
    names = {name.upper() for name in Settings.model_fields} - {"PRIVATE_KEY"}
    names |= {"GITHUB_PRIVATE_KEY", "GITHUB_PRIVATE_KEY_FILE", "MERGE_TRAIN_TOKEN"}
    return (f"setting {name}" for name in names)


def routes(services):
    for route in build_app(services, {}).router.routes():
        path = route.resource.canonical
        if route.method != "HEAD" and not re.search(r"\{rest\}|./$|^/static/", path):
            yield f"route {route.method} {path}"


def metrics():
    for family in Metrics().registry.collect():
        if not family.name.startswith("process_"):
            yield f"metric {family.name} {family.type}"


def config_keys(schema=None, path=""):
    schema = json.loads(config_schema()) if schema is None else schema
    for key, inner in schema.get("properties", {}).items():
        yield f"config {path}{key}"
        yield from config_keys(inner, f"{path}{key}.")
    yield from (f"config {path[:-1]} = {value}" for value in schema.get("enum", ()))
    for inner in (schema.get("additionalProperties"), schema.get("items")):
        if isinstance(inner, dict):
            yield from config_keys(inner, path)
    for inner in schema.get("anyOf", ()):
        yield from config_keys(inner, path)


def on_github():
    yield from (f"comment {syntax.name}" for syntax in SYNTAXES)
    yield from (f"description {key}" for key in descriptions.KEYS.values())
    for name in (checks.check_name("BRANCH"), checks.TIP_CHECK, locks.LOCK_CHECK):
        yield f"check {name}"
    yield f"label {QUEUE_LABEL}"
    if target_of_label("backport BRANCH") == "BRANCH":
        yield "label backport BRANCH"
    yield from (f"label {it}" for it in blocking_labels(SimpleNamespace(labels=["do-not-merge"])))


def site_json():
    for shape in filter(is_dataclass, (vars(documents) | vars(figure_documents)).values()):
        inherited = get_type_hints(shape.__base__)
        for name, kind in get_type_hints(shape).items():
            if name not in inherited:
                yield f"api {_shape_name(shape)} {name}: {_type_name(kind)}"


_SHAPE_NAMES = {
    "SiteAuditChange": "Compared",
    "SiteBacklogChange": "Owed",
    "SiteBranchMove": "Move",
    "SiteLinkedRef": "Linked",
    "SiteLocation": "Place",
    "SitePlanStep": "Step",
    "SiteProjectSummary": "Listing",
    "SiteQueueEntry": "Entry",
}
"""What surface.txt calls a shape, if not its class's name without `Site`. No JSON holds either."""


def _listed_name(kind):
    return _SHAPE_NAMES.get(kind.__name__, kind.__name__.removeprefix("Site"))


def _shape_name(shape):
    return f"{_listed_name(shape)}({_listed_name(shape.__base__)})".removesuffix("(object)")


def _type_name(kind):
    if get_origin(kind) is UnionType:
        return " | ".join(map(_type_name, get_args(kind)))
    if get_origin(kind) is tuple:
        return f"[{_type_name(get_args(kind)[0])}]"
    return "null" if kind is NoneType else _listed_name(kind)


def _kinds_of(base):
    return [kind for direct in base.__subclasses__() for kind in (direct, *_kinds_of(direct))]


def codes():
    findings = [kind for kind in _kinds_of(Finding) if kind.__module__.startswith("rules.")]
    families = {
        "finding": [kind.code for kind in findings if hasattr(kind, "code")],
        "alert": TRAIN_ALERTS,
        "pull": labels.OPEN_STATES,
        "reason": ReasonCode,
        "event": EventKind,
        "stage": QueueStage,
        "phase": PlanPhase,
        "step": StepState,
        "obstacle": AuditObstacle,
        "state": content.PresenceState,
        "evidence": content.Evidence,
        "standing": AuditStatus,
        "rehearsed": rehearsal.RehearsalOutcome,
        "verified": verification.PullOutcome,
        "patch": verification.PatchOutcome,
        "disposition": lock.Disposition,
        "doctor": doctor.Level,
        "belief": trial.Belief,
        "trial": trial.BeliefResult,
        "lint": problems.ProblemCode,
        "fragment": FragmentCode,
    }
    for family, members in families.items():
        for member in members:
            yield f"code {family} {member.value if isinstance(member, Enum) else member}"


def printed_json(command, value, path=""):
    """The path and the type of each value that is not null. `*` stands for the user's own keys."""
    if isinstance(value, dict):
        by_name = (command, path) in {("landed", ""), ("audit", ".files"), ("audit", ".behind")}
        for key, inner in value.items():
            yield from printed_json(command, inner, f"{path}.{'*' if by_name else key}")
    elif isinstance(value, list):
        for inner in value or [None]:
            yield from printed_json(command, inner, f"{path}[]")
    else:
        yield f"json {command} {path}", None if value is None else type(value).__name__
