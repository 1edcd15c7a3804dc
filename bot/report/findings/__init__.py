"""Findings in words. Importing a module registers its situations."""

from bot.report.findings import (
    approvals,
    channel_moves,
    exclusions,
    faults,
    files,
    fragments,
    freezes,
    holds,
    order,
    submodules,
    twins,
    units,
)
from bot.report.findings.wording import FindingText, LineAnnotation, describe_finding

__all__ = [
    "FindingText",
    "LineAnnotation",
    "approvals",
    "channel_moves",
    "describe_finding",
    "exclusions",
    "faults",
    "files",
    "fragments",
    "freezes",
    "holds",
    "order",
    "submodules",
    "twins",
    "units",
]
