"""Findings in words. Importing a module registers its situations."""

from bot.report.findings import (
    approvals,
    exclusions,
    faults,
    files,
    fragments,
    freezes,
    marks,
    moves,
    order,
    submodules,
    twins,
    units,
)
from bot.report.findings.wording import Remark, Wording, word

__all__ = [
    "Remark",
    "Wording",
    "approvals",
    "exclusions",
    "faults",
    "files",
    "fragments",
    "freezes",
    "marks",
    "moves",
    "order",
    "submodules",
    "twins",
    "units",
    "word",
]
