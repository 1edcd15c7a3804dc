"""Findings in words. Importing a module registers its situations."""

from bot.report.findings import faults, files, fragments, marks, order, submodules, units
from bot.report.findings.wording import Remark, Wording, word

__all__ = [
    "Remark",
    "Wording",
    "faults",
    "files",
    "fragments",
    "marks",
    "order",
    "submodules",
    "units",
    "word",
]
