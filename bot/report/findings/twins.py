"""Words the findings on twins."""

from bot.report.findings.wording import FindingText, LineAnnotation, describe_finding, sentences
from bot.report.markdown import code, code_block, counted, link, listed, text
from bot.report.names import Names
from rules.content import Hunk
from rules.findings import Severity
from rules.keys import ChangeKey, CommitKey, PullKey, sort_key
from rules.twins import findings
from rules.twins.jobs import change_of_commit

_SHOWN_LINES = 12
_LONGEST_LINE = 160
_IF_WANTED = (
    "To land it anyway, someone with write access can comment `/merge-train override <why>`."
)


def _its_twins(finding: findings.TwinFinding, names: Names) -> str:
    return f"its twin{'s' * (len(finding.about) > 1)} {names.refs(finding.about)}"


def _compared_with(finding: findings.TwinComparisonFinding, names: Names) -> str:
    together = f", together with {names.refs(finding.siblings)}," if finding.siblings else ""
    theirs = names.refs(finding.about, titled=True)
    return f"This{together} was compared with {theirs}, for {names.branch(finding.there)}."


def _twin_line(finding: findings.TwinFinding, names: Names) -> str:
    return code(f"Twin: {names.plain_ref(finding.about[0])}")


@describe_finding.register
def _same(finding: findings.TwinSame, names: Names) -> FindingText:
    expected = listed([code(path) for path in finding.expected[:_SHOWN_LINES]])
    claim = "Same change as" if finding.whole else "Adds nothing to"
    return FindingText(
        f"{claim} {_its_twins(finding, names)}",
        sentences(
            _compared_with(finding, names), expected and f"As expected, they differ in {expected}."
        ),
    )


@describe_finding.register
def _differs(finding: findings.TwinDiffers, names: Names) -> FindingText:
    groups = {"missing": finding.missing, "extra": finding.extra}
    counts = [counted(each.count, f"{kind} hunk") for kind, each in groups.items() if each.count]
    outdated = [
        f"It was marked `adapted` at an earlier commit, in {names.source(rule.source)}."
        for rule in finding.outdated
    ]
    parts = [
        sentences(_compared_with(finding, names), *outdated),
        *_hunks("Missing here", finding.missing, names),
        *_hunks("Extra here", finding.extra, names),
    ]
    twin = names.plain_ref(finding.about[0])
    adapted, partial = code(f"/merge-train twin {twin} (adapted: why)"), code("(partial: why)")
    step = (
        f"Make the two match. If they differ on purpose, comment {adapted}, or {partial} if one is "
        "only a part of the other."
    )
    origins = any(each.origin for hunks in groups.values() for each in hunks.shown)
    more = "If another pull request is part of the same change, name it as a twin too."
    annotations = [
        LineAnnotation(each.hunk.path, max(each.hunk.line, 1), f"The twin {twin} lacks this hunk.")
        for each in finding.extra.shown
        if each.owner == finding.pull
    ]
    return FindingText(
        f"Differs from {_its_twins(finding, names)}: {listed(counts)}",
        "\n\n".join(parts),
        sentences(step, more if origins else "", _follow_up(finding, names)),
        tuple(annotations),
        needs_commit=True,
    )


def _follow_up(finding: findings.TwinDiffers, names: Names) -> str:
    channels = names.snapshot.project.channels_of(finding.there)
    is_copy = min(map(sort_key, (finding.pull, *finding.siblings))) > sort_key(finding.about[0])
    if not (channels and is_copy and any(it.owner == finding.pull for it in finding.extra.shown)):
        return ""
    return (
        "To copy a fix from review to the original's branch, comment "
        f"{code(f'/merge-train port {channels[0].name}')}."
    )


def _hunks(heading: str, hunks: findings.TracedHunks, names: Names) -> list[str]:
    parts = [part for each in hunks.shown for part in _hunk(heading, each, names)]
    more = hunks.count - len(hunks.shown)
    return [*parts, f"{heading}: {counted(more, 'more hunk')}."] if more else parts


def _hunk(heading: str, traced: findings.TracedHunk, names: Names) -> list[str]:
    hunk = traced.hunk
    place = code(f"{hunk.path}:{hunk.line}" if hunk.line else hunk.path)
    origin = f", which shares it with {names.titled(traced.origin)}" if traced.origin else ""
    lead = f"{heading}: {place} of {names.ref(traced.owner)}{origin}"
    return [f"{lead}.", _diff(hunk)] if hunk.line else [f"{lead} (the file, its name or its mode)."]


def _diff(hunk: Hunk) -> str:
    lines = []
    for sign, side in (("-", hunk.removed), ("+", hunk.added)):
        lines += [sign + line[:_LONGEST_LINE].replace("\r", "␍") for line in side[:_SHOWN_LINES]]
        lines += [f"{sign}…"] if side[_SHOWN_LINES:] else []
    return code_block("\n".join(lines), "diff")


@describe_finding.register
def _unreadable(finding: findings.TwinUnreadable, names: Names) -> FindingText:
    return FindingText(
        f"Cannot be compared with {_its_twins(finding, names)}",
        "Some of their commits or files cannot be fetched.",
        "Run this check again. If they are gone for good, remove the rule.",
    )


@describe_finding.register
def _adapted(finding: findings.TwinAdapted, names: Names) -> FindingText:
    lead = f"{names.rule(finding.rule)}, until either gets a new head."
    detail = sentences(lead, names.reason(finding.rule))
    return FindingText(f"Adapted twin of {names.refs(finding.about)}", detail)


@describe_finding.register
def _partial(finding: findings.TwinPartial, names: Names) -> FindingText:
    lead = f"{names.rule(finding.rule)}, so neither stands in for the other as a dependency."
    detail = sentences(lead, names.reason(finding.rule))
    return FindingText(f"Partial twin of {names.refs(finding.about)}", detail)


@describe_finding.register
def _none(finding: findings.TwinNone, names: Names) -> FindingText:
    return FindingText("Needs no twin", names.reason(finding.rule))


@describe_finding.register
def _same_branch(finding: findings.TwinOnSameBranch, names: Names) -> FindingText:
    return FindingText(
        f"Its twin {names.refs(finding.about)} is for the same branch",
        "A twin is the same change, aimed at another channel.",
        "Change the base of one. If one replaces the other, use `Supersedes:` instead.",
    )


@describe_finding.register
def _gone(finding: findings.TwinGone, names: Names) -> FindingText:
    (twin,) = finding.about
    pull = names.snapshot.pull(twin)
    if pull and pull.is_open:
        fate = "is superseded"
    elif pull and not pull.has_merged:
        fate = "was closed without landing"
    else:
        fate = "was reverted or superseded, or a rewrite removed it"
    return FindingText(
        f"Its twin {names.ref(twin)} no longer counts",
        f"{names.titled(twin)} {fate}, so the two are not compared.",
        "If this change is still wanted, name its new twin, or remove the rule.",
    )


def _change_and_reverts(finding: findings.RevertFinding, names: Names) -> list[ChangeKey]:
    """The change, then its reverts, each as its pull request where one is known."""
    snapshot, there = names.snapshot, finding.there
    keys = (
        change_of_commit(snapshot, there, key.sha) if isinstance(key, CommitKey) else key
        for key in finding.about
    )
    return [next(keys), *dict.fromkeys(keys)]


@describe_finding.register
def _reverted(finding: findings.TwinReverted, names: Names) -> FindingText:
    twin, *reverts = _change_and_reverts(finding, names)
    step = f"Close this, or wait until the change is back there. {_IF_WANTED}"
    if not reverts:
        return FindingText(
            f"Its twin {names.ref(twin)} was removed by a force push",
            f"{names.titled(twin)} was merged into {names.branch(finding.there)}, and is no "
            "longer there. This would land that change here.",
            step,
        )
    return FindingText(
        f"Its twin {names.ref(twin)} was reverted by {names.refs(reverts)}",
        f"{names.refs(reverts, titled=True)} took {names.titled(twin)}, or a part of it, off "
        f"{names.branch(finding.there)}, and this would land that change here.",
        step,
    )


@describe_finding.register
def _undoes_revert(finding: findings.UndoesRevert, names: Names) -> FindingText:
    change, *reverts = _change_and_reverts(finding, names)
    return FindingText(
        f"Would undo {names.refs(reverts)}, the revert of {names.ref(change)}",
        f"It brings {names.titled(change)} back to {names.branch(finding.there)} from another "
        f"channel. {_IF_WANTED}",
        "Revert that change again, and push.",
        needs_commit=True,
    )


@describe_finding.register
def _suggested(finding: findings.TwinSuggested, names: Names) -> FindingText:
    return FindingText(
        f"Looks like a twin of {names.refs(finding.about)}",
        f"{names.refs(finding.about, titled=True)} makes the same change in another channel.",
        f"Add {_twin_line(finding, names)} to the description. Until then the two share no rules.",
    )


@describe_finding.register
def _missing(finding: findings.TwinMissing, names: Names) -> FindingText:
    channel = text(finding.channel)
    title = f"{'Needs a' if finding.severity is Severity.BLOCKED else 'Has no'} twin in {channel}"
    if finding.about:
        found = f"{names.refs(finding.about, titled=True)} makes the same change there."
        return FindingText(title, found, f"Add {_twin_line(finding, names)} to the description.")
    step = (
        "Comment `/merge-train port` to open it, or add `Twin: #123` or `Twin: none (why)` "
        "to the description."
    )
    return FindingText(title, step=step)


@describe_finding.register
def _other_work(finding: findings.SyncHasOtherWork, names: Names) -> FindingText:
    found = f"This would land without a twin or a fragment: {names.refs(finding.about)}."
    step = f"Move that to a pull request of its own. {_IF_WANTED}"
    return FindingText("Has changes that are not part of the sync", found, step)


def _other_version(finding: findings.TwinFragmentFinding, names: Names) -> str:
    twin, there = finding.about[0], finding.there
    pull = names.snapshot.pull(twin)
    if pull and pull.is_open and isinstance(twin, PullKey):
        return link(f"the version in {text(names.plain_ref(twin))}", f"{names.url_of(twin)}/files")
    url = names.url(there.repo, "blob", there.name, finding.path)
    return link(f"the version on {code(there.name)}", url)


@describe_finding.register
def _fragment_differs(finding: findings.TwinFragmentDiffers, names: Names) -> FindingText:
    path, twin = code(finding.path), names.refs(finding.about)
    step = f"Copy {_other_version(finding, names)}."
    if not finding.fixed:
        return FindingText(
            f"{path} differs from its twin's",
            f"{twin} has a fragment of that name with other content.",
            step,
            (LineAnnotation(finding.path, 1, "The twin's fragment differs."),),
            needs_commit=True,
        )
    return FindingText(
        f"{path} was fixed on {code(finding.there.name)}",
        f"This has the fragment as {twin} first wrote it.",
        sentences(step, f"If the bot opened this twin, `/merge-train port` on {twin} does that."),
        (LineAnnotation(finding.path, 1, f"This fragment was fixed on {finding.there.name}."),),
        needs_commit=True,
    )


@describe_finding.register
def _fragment_missing(finding: findings.TwinFragmentMissing, names: Names) -> FindingText:
    return FindingText(
        f"Lacks its twin's fragment {code(finding.path)}",
        f"{names.refs(finding.about)} has it.",
        f"Copy {_other_version(finding, names)}.",
        needs_commit=True,
    )
