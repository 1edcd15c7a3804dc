"""A plan, as written: its references are not resolved yet."""

from dataclasses import dataclass

from rules.vocabulary import Declaration, Reference

FENCE = "merge-train"
"""The language of the fenced block that holds a plan."""


@dataclass(frozen=True, slots=True)
class Step:
    change: Reference
    head: str | None = None
    """The commit that a pull request is pinned to: lower-case hex, perhaps abbreviated."""
    note: str = ""
    line: int | None = None


@dataclass(frozen=True, slots=True)
class Exclusion:
    change: Reference
    why: str
    line: int | None = None


@dataclass(frozen=True, slots=True)
class Plan:
    channel: str
    steps: tuple[Step, ...] = ()
    """In the order preferred. Only rules block."""
    rules: tuple[Declaration, ...] = ()
    """Each has a subject."""
    exclusions: tuple[Exclusion, ...] = ()
    checklist: tuple[str, ...] = ()

    def checklist_item(self, name: str) -> str | None:
        """The item that `sign-off NAME` means: by its text, its number, or its first words."""
        wanted = name.casefold().rstrip(".")
        for item in self.checklist:
            if item.casefold().rstrip(".") == wanted:
                return item
        numbered = {str(number): item for number, item in enumerate(self.checklist, 1)}
        if wanted.isdigit():
            return numbered.get(wanted)
        openings = (f"{wanted} ", f"{wanted}:")
        matches = [item for item in self.checklist if item.casefold().startswith(openings)]
        return matches[0] if len(matches) == 1 else None
