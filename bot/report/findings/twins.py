"""Twins: the same, different, explained, suggested or missing."""

from bot.report.findings.wording import Remark, Wording, sentences, word
from bot.report.markdown import block, code, counted, link, listed, text
from bot.report.names import Names
from bot.report.rules import reason, statement
from rules.content import Hunk
from rules.findings import Severity
from rules.keys import ChangeKey, CommitKey, PullKey
from rules.twins.findings import (
    Compared,
    FragmentFinding,
    Hunks,
    RevertFinding,
    Traced,
    TwinAdapted,
    TwinDiffers,
    TwinFinding,
    TwinFragmentDiffers,
    TwinFragmentMissing,
    TwinGone,
    TwinMissing,
    TwinNone,
    TwinOnSameBranch,
    TwinPartial,
    TwinReverted,
    TwinSame,
    TwinSuggested,
    TwinUnreadable,
    UndoesRevert,
)
from rules.twins.porting import change_behind

_SHOWN_LINES = 12
_LONGEST_LINE = 160
_IF_WANTED = "If it is wanted all the same, a maintainer comments `/merge-train override <why>`."


def _twins(finding: TwinFinding, names: Names) -> str:
    return f"its twin{'s' * (len(finding.about) > 1)} {names.refs(finding.about)}"


def _sides(finding: Compared, names: Names) -> str:
    together = f", together with {names.refs(finding.siblings)}," if finding.siblings else ""
    theirs = names.refs(finding.about, titled=True)
    return f"This{together} was compared with {theirs}, for {names.branch(finding.there)}."


def _line(finding: TwinFinding, names: Names) -> str:
    return code(f"Twin: {names.typed(finding.about[0])}")


@word.register
def _same(finding: TwinSame, names: Names) -> Wording:
    expected = listed([code(path) for path in finding.expected[:_SHOWN_LINES]])
    claim = "Same change as" if finding.whole else "Adds nothing to"
    return Wording(
        f"{claim} {_twins(finding, names)}",
        sentences(_sides(finding, names), expected and f"As expected, they differ in {expected}."),
    )


@word.register
def _differs(finding: TwinDiffers, names: Names) -> Wording:
    groups = {"missing": finding.missing, "extra": finding.extra}
    counts = [counted(each.count, f"{kind} hunk") for kind, each in groups.items() if each.count]
    outdated = [
        f"`adapted` was said of an earlier head, in {names.source(rule.source)}."
        for rule in finding.outdated
    ]
    parts = [
        sentences(_sides(finding, names), *outdated),
        *_hunks("Missing here", finding.missing, names),
        *_hunks("Extra here", finding.extra, names),
    ]
    twin = names.typed(finding.about[0])
    adapted, partial = code(f"/merge-train twin {twin} (adapted: why)"), code("(partial: why)")
    step = (
        f"Bring the two in line. If they differ on purpose, comment {adapted}, "
        f"or {partial} if one is only a part of the other."
    )
    origins = any(each.origin for hunks in groups.values() for each in hunks.shown)
    more = "A pull request that belongs to the set can be named as one more twin."
    remarks = [
        Remark(each.hunk.path, max(each.hunk.line, 1), f"The twin {twin} lacks this hunk.")
        for each in finding.extra.shown
        if each.owner == finding.pull
    ]
    return Wording(
        f"Differs from {_twins(finding, names)}: {listed(counts)}",
        "\n\n".join(parts),
        sentences(step, more if origins else ""),
        tuple(remarks),
        takes_commit=True,
    )


def _hunks(heading: str, hunks: Hunks, names: Names) -> list[str]:
    parts = [part for each in hunks.shown for part in _hunk(heading, each, names)]
    more = hunks.count - len(hunks.shown)
    return [*parts, f"{heading}: {counted(more, 'more hunk')}."] if more else parts


def _hunk(heading: str, traced: Traced, names: Names) -> list[str]:
    hunk = traced.hunk
    place = code(f"{hunk.path}:{hunk.line}" if hunk.line else hunk.path)
    origin = f", which shares it with {names.titled(traced.origin)}" if traced.origin else ""
    said = f"{heading}: {place} of {names.ref(traced.owner)}{origin}"
    return [f"{said}.", _diff(hunk)] if hunk.line else [f"{said} (the file, its name or its mode)."]


def _diff(hunk: Hunk) -> str:
    lines = []
    for sign, side in (("-", hunk.removed), ("+", hunk.added)):
        lines += [sign + line[:_LONGEST_LINE].replace("\r", "␍") for line in side[:_SHOWN_LINES]]
        lines += [f"{sign}…"] if side[_SHOWN_LINES:] else []
    return block("\n".join(lines), "diff")


@word.register
def _unreadable(finding: TwinUnreadable, names: Names) -> Wording:
    return Wording(
        f"Cannot be compared with {_twins(finding, names)}",
        "Some of their commits or files cannot be fetched.",
        "Run this check again. If they are gone for good, take back the rule.",
    )


@word.register
def _adapted(finding: TwinAdapted, names: Names) -> Wording:
    said = f"{statement(finding.rule, names)}, until either gets a new head."
    detail = sentences(said, reason(finding.rule, names))
    return Wording(f"Adapted twin of {names.refs(finding.about)}", detail)


@word.register
def _partial(finding: TwinPartial, names: Names) -> Wording:
    said = f"{statement(finding.rule, names)}, so neither meets a need for the other."
    detail = sentences(said, reason(finding.rule, names))
    return Wording(f"Partial twin of {names.refs(finding.about)}", detail)


@word.register
def _none(finding: TwinNone, names: Names) -> Wording:
    return Wording("Needs no twin", reason(finding.rule, names))


@word.register
def _same_branch(finding: TwinOnSameBranch, names: Names) -> Wording:
    return Wording(
        f"Its twin {names.refs(finding.about)} is for the same branch",
        "A twin is the same change, aimed at another channel.",
        "Change the base of one. If one replaces the other, use `Supersedes:` instead.",
    )


@word.register
def _gone(finding: TwinGone, names: Names) -> Wording:
    (twin,) = finding.about
    pull = names.snapshot.pull(twin)
    if pull and pull.is_open:
        fate = "is superseded"
    elif pull and not pull.has_merged:
        fate = "was closed without landing"
    else:
        fate = "was reverted or superseded, or a rewrite removed it"
    return Wording(
        f"Its twin {names.ref(twin)} no longer counts",
        f"{names.titled(twin)} {fate}, so the two are not compared.",
        "If this change is still wanted, name its new twin, or take back the rule.",
    )


def _change_and_reverts(finding: RevertFinding, names: Names) -> list[ChangeKey]:
    """Each as its pull request, where one is known."""
    keys = (
        change_behind(names.snapshot, finding.there, key.sha) if isinstance(key, CommitKey) else key
        for key in finding.about
    )
    return [next(keys), *dict.fromkeys(keys)]


@word.register
def _reverted(finding: TwinReverted, names: Names) -> Wording:
    twin, *reverts = _change_and_reverts(finding, names)
    step = f"Close this, or wait until the change is back there. {_IF_WANTED}"
    if not reverts:
        return Wording(
            f"Its twin {names.ref(twin)} was removed by a force push",
            f"{names.titled(twin)} was merged into {names.branch(finding.there)}, and is no "
            "longer there. This would land that change here.",
            step,
        )
    return Wording(
        f"Its twin {names.ref(twin)} was reverted by {names.refs(reverts)}",
        f"{names.refs(reverts, titled=True)} took {names.titled(twin)}, or a part of it, off "
        f"{names.branch(finding.there)}, and this would land that change here.",
        step,
    )


@word.register
def _undoes_revert(finding: UndoesRevert, names: Names) -> Wording:
    change, *reverts = _change_and_reverts(finding, names)
    return Wording(
        f"Would undo {names.refs(reverts)}, the revert of {names.ref(change)}",
        f"It brings {names.titled(change)} back to {names.branch(finding.there)} from another "
        f"channel. {_IF_WANTED}",
        "Revert that change again, and push.",
        takes_commit=True,
    )


@word.register
def _suggested(finding: TwinSuggested, names: Names) -> Wording:
    return Wording(
        f"Looks like a twin of {names.refs(finding.about)}",
        f"{names.refs(finding.about, titled=True)} makes the same change in another channel.",
        f"Add {_line(finding, names)} to the description. Until then the two share no rules.",
    )


@word.register
def _missing(finding: TwinMissing, names: Names) -> Wording:
    channel = text(finding.channel)
    title = f"{'Needs a' if finding.severity is Severity.BLOCKED else 'Has no'} twin in {channel}"
    if finding.about:
        found = f"{names.refs(finding.about, titled=True)} makes the same change there."
        return Wording(title, found, f"Add {_line(finding, names)} to the description.")
    step = (
        "Comment `/merge-train port` to open it, or add `Twin: #123` or `Twin: none (why)` "
        "to the description."
    )
    return Wording(title, step=step)


def _other_version(finding: FragmentFinding, names: Names) -> str:
    twin, there = finding.about[0], finding.there
    pull = names.snapshot.pull(twin)
    if pull and pull.is_open and isinstance(twin, PullKey):
        return link(f"the version in {text(names.typed(twin))}", f"{names.url_of(twin)}/files")
    url = names.url(there.repo, "blob", there.name, finding.path)
    return link(f"the version on {code(there.name)}", url)


@word.register
def _fragment_differs(finding: TwinFragmentDiffers, names: Names) -> Wording:
    path, twin = code(finding.path), names.refs(finding.about)
    step = f"Copy {_other_version(finding, names)}."
    if not finding.mended:
        return Wording(
            f"{path} differs from its twin's",
            f"{twin} has a fragment of that name with other content.",
            step,
            (Remark(finding.path, 1, "The twin's fragment differs."),),
            takes_commit=True,
        )
    return Wording(
        f"{path} was mended on {code(finding.there.name)}",
        f"This has the fragment as {twin} first wrote it.",
        sentences(step, f"If the bot opened this twin, `/merge-train port` on {twin} does that."),
        (Remark(finding.path, 1, f"This fragment was mended on {finding.there.name}."),),
        takes_commit=True,
    )


@word.register
def _fragment_missing(finding: TwinFragmentMissing, names: Names) -> Wording:
    return Wording(
        f"Lacks its twin's fragment {code(finding.path)}",
        f"{names.refs(finding.about)} has it.",
        f"Copy {_other_version(finding, names)}.",
        takes_commit=True,
    )
