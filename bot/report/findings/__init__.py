"""Puts findings into words. Importing a module registers its findings with `describe_finding`."""
# ruff: noqa: F401

from bot.report.findings import (
    departures,
    faults,
    files,
    fragments,
    holds,
    issues,
    old_breakage,
    order,
    policies,
    possible_needs,
    train,
    twins,
    units,
)
from bot.report.findings.wording import LineAnnotation, describe_finding

__all__ = ["LineAnnotation", "describe_finding"]
