"""The text for a twin that the bot opens: its commits, its pull request and the replies."""

import shlex
from collections.abc import Sequence
from textwrap import indent

from bot.report.findings.wording import sentences
from bot.report.markdown import code, code_block, counted, link, listed, printable, text
from bot.report.names import Names
from bot.report.quotes import quote_description
from bot.report.resolutions import describe_files, none_found, offer, origin
from rules.keys import Branch, ChangeKey, PullKey, Sha
from rules.train.trailers import with_trailers
from rules.twins.jobs import TwinJob
from rules.twins.rejections import Rejection
from rules.twins.requests import (
    MOST_COMMITS,
    RequestKind,
    TwinConflict,
    TwinOutcome,
    TwinRequest,
    TwinResult,
)

MERGES_SUBJECT = "Apply what the original's merge commits changed"

_FRAGMENTS_SUBJECT = "Copy the fixed release fragments"
_FORMER_FRAGMENTS_SUBJECT = "Take over mended release fragments"
"""An earlier release wrote this, on twins that may still be open."""
_LONGEST_TITLE = 256
_RESULTS = {
    TwinResult.OPENED: "Opened {twins}, the twin of {it} in {target}.",
    TwinResult.UPDATED: "Updated {twins}, the twin of {it} in {target}.",
    TwinResult.CURRENT: "{twins}, the twin of {it} in {target}, has every commit already.",
    TwinResult.CONFLICT: "{it} conflicts in {target}, so nothing was pushed.",
    TwinResult.NO_CONFLICT: (
        "{it} has no conflict in {target}, so there is nothing to resolve. "
        "For its twin, comment {again} on {it}."
    ),
    TwinResult.DIVERGED: (
        "{it} was rewritten, and its twin's branch holds someone's own commits, so nothing was "
        "pushed. Update that branch by hand, or delete it and ask again."
    ),
    TwinResult.REFUSED: "GitHub refused the twin of {it}. Remove the cause, and ask again.",
    TwinResult.FAILED: (
        "Porting {it} failed with an internal error. Tell whoever runs merge-train: the error is "
        "in its log."
    ),
    TwinResult.UNREADABLE: (
        "{it} was not ported: its commits cannot be fetched, or share no history with {target}."
    ),
    TwinResult.TOO_LONG: f"{{it}} has more than {MOST_COMMITS} commits. Open its twin by hand.",
    TwinResult.UNSEEN_HEAD: (
        "{it} comes from a fork, and its head may be newer than the command. "
        "Look at its commits, and ask again."
    ),
    TwinResult.HAS_TWIN: "{it} has a twin in {target} already: {twins}.",
    TwinResult.REJECTED: "{it} was not ported to {target}.",
    TwinResult.PORTED_BEFORE: (
        "{it} was ported to {target} before, as {twins}. To open another twin, comment {again}."
    ),
    TwinResult.NAME_TAKEN: (
        "{it} was not ported to {target} while {twins} is open, as the two would share a branch."
    ),
    TwinResult.LOOKALIKE: (
        "{twins} makes the same change as {it} in {target}. Declare it as the twin."
    ),
    TwinResult.INCLUDES_OPEN: (
        "{it} was not ported: a twin would repeat what it includes, which is open for {target} as "
        "{twins}. Land that first, and ask again if anything is left."
    ),
    TwinResult.PRESENT: "{it} would change nothing in {target}.",
    TwinResult.NOT_LIVE: (
        "{it} was not ported: it is superseded, or it is neither open for {source} nor landed "
        "there."
    ),
    TwinResult.SYNC: "{it} merges in another channel, and so needs no twin.",
    TwinResult.EXCUSED: "{it} is marked as needing no twin. Remove that rule to port it.",
    TwinResult.SHARED_BRANCH: "{it} needs no twin: its branch serves {target} too.",
    TwinResult.NO_BRANCH: "{it} was not ported: its repository has no branch for {target}.",
    TwinResult.REPORT_ONLY: "{it} was not ported: the project is in `mode: report`.",
}
_FOLLOW_UPS = {
    TwinResult.OPENED: "Opened {twins}, which takes what {it} gained in review back to {target}.",
    TwinResult.UPDATED: "Updated {twins}, which takes what {it} gained in review back to {target}.",
    TwinResult.CURRENT: "{twins} has all that {it} gained in review already.",
}


def only_on_a_pull() -> str:
    return "Comment `/merge-train port` on a pull request, or in the audit's issue."


def report_only() -> str:
    return "This project is in `mode: report`, so nothing is ported. Set `mode: enforce` first."


def no_channel(branch: Branch, names: Names) -> str:
    return f"This is aimed at {names.branch(branch)}, which is in no channel, so it has no twin."


def which_channel(channels: Sequence[str]) -> str:
    if not channels:
        return (
            "No other channel has a branch of its own in this repository. "
            "To port this to a branch, name that after `/merge-train port`."
        )
    commands = [code(f"/merge-train port {channel}") for channel in channels]
    return f"Say which channel: {listed(commands, 'or')}."


def own_channel(channel: str, others: Sequence[str]) -> str:
    return f"This is for {text(channel)} itself. {which_channel(others)}"


def full_name(key: ChangeKey, repo: str) -> str:
    return f"{repo}#{key.number}" if isinstance(key, PullKey) else f"{repo}@{key.sha}"


def title(original: str, channel: str) -> str:
    """The channel goes last, as title checks and release tools read the start."""
    end = f" [{channel[:100]}]"
    return printable(original[: _LONGEST_TITLE - len(end)] + end)


def follow_up_title(original: str) -> str:
    return f"{original} (review fixes)"


def description(original: str, request: TwinRequest, job: TwinJob, names: Names) -> str:
    """The original's words are only quoted, or they would act with the bot's access."""
    pull, follow_up = names.snapshot.pull(job.key), job.follow_up
    what = "what that gained in review" if follow_up else "that change"
    parts = [
        f"Twin: {original}",
        f"This carries {what} from {text(request.source)} to {text(request.target)}, and "
        "takes on its rules. Commits that you push here are never overwritten.",
        _rejected(job.rejection, names) if job.rejection else "",
        quote_description(pull.body) if pull and not follow_up else "",
    ]
    return "\n\n".join(filter(None, parts))


def _rejected(rejection: Rejection, names: Names) -> str:
    review = link("requested changes", rejection.url)
    twin = names.ref(rejection.twin)
    return f"An earlier twin, {twin}, was closed after {text(rejection.by)} {review}."


def asked_by(label: str) -> str:
    return f"Asked for by the label {code(label)}." if label else "Asked for by a policy."


def commit_message(
    message: str, original: str, commits: Sequence[Sha], credits: Sequence[str] = ()
) -> str:
    """The message with the bot's trailers. They join its own, or git would no longer read those."""
    trailers = [
        *credits,
        f"Ported-from: {original}",
        *(f"(cherry picked from commit {sha})" for sha in commits),
    ]
    return with_trailers(message.strip(), trailers)


def fragments_commit_message(original: str) -> str:
    return f"{_FRAGMENTS_SUBJECT}\n\nPorted-from: {original}"


def is_fragments_commit(message: str) -> bool:
    subject, _, body = message.partition("\n\n")
    is_ours = subject in (_FRAGMENTS_SUBJECT, _FORMER_FRAGMENTS_SUBJECT)
    return is_ours and body.startswith("Ported-from: ")


def reply(outcomes: Sequence[TwinOutcome], request: TwinRequest, names: Names) -> str:
    body = [_outcome(outcome, request, names) for outcome in outcomes]
    if len(body) == 1:
        return body[0]
    opened = sum(outcome.result is TwinResult.OPENED for outcome in outcomes)
    pulls = counted(opened, "pull request") if opened else "no pull request"
    heading = f"Looked at {counted(len(body), 'change')}, and opened {pulls}:"
    return "\n\n".join([heading, *(f"- {indent(each, '  ').lstrip()}" for each in body)])


def comment_on_original(outcome: TwinOutcome, request: TwinRequest, names: Names) -> str:
    asked = request.reply_to
    cause = f"Asked for in {names.ref(asked)}." if asked else "This channel has `auto_port` on."
    if request.landed:
        unit = f" It lands with {names.ref(request.landed)}." * (request.landed != outcome.key)
        cause = asked_by(request.label if names.may_show(request.landed.repo) else "") + unit
    return f"{_outcome(outcome, request, names)}\n\n*{cause}*"


def _outcome(outcome: TwinOutcome, request: TwinRequest, names: Names) -> str:
    again = code(f"/merge-train port {request.target}")
    wording = (_FOLLOW_UPS if outcome.follows else _RESULTS)[outcome.result]
    is_on_a_pull = request.reply_to and names.snapshot.pull(request.reply_to)
    if outcome.result is TwinResult.UNSEEN_HEAD and not is_on_a_pull:
        wording = "{it} comes from a fork, and is not merged. Read it, and comment {again} there."
    body = wording.format(
        again=again,
        it=names.ref(outcome.key),
        twins=names.refs(outcome.twins),
        source=text(request.source),
        target=text(request.target),
    )
    if outcome.follows:
        body = sentences(body, f"It counts as one change with {names.refs(outcome.follows)}.")
    if outcome.rejection and names.may_show(outcome.key.repo):
        body = sentences(body, _rejected(outcome.rejection, names))
    if outcome.result is TwinResult.REJECTED:
        body = sentences(body, f"To port it anyway, comment {again} on {names.ref(outcome.key)}.")
    if parent := outcome.stacked_on:
        is_present = outcome.result is TwinResult.PRESENT
        how = "The open {} has all of it." if is_present else "It is stacked on {}."
        body = sentences(body, how.format(names.ref(parent)))
    if outcome.keeps_others:
        body = sentences(body, "The commits that people pushed there are kept.")
    resolution = _resolution(outcome, request, names)
    if not names.may_show(outcome.key.repo):
        return sentences(body, resolution)
    if outcome.fixed:
        fixed = describe_files(outcome.fixed)
        body = sentences(body, f"It has {fixed} as fixed in {text(request.source)}.")
    if outcome.refusal:
        return f"{body}\n\n{code_block(outcome.refusal[:2000])}"
    if outcome.clash is None:
        return sentences(body, resolution)
    it = names.plain_ref(outcome.key)
    return f"{body} {_conflict(outcome.clash, it, again, resolution, names)}"


def _resolution(outcome: TwinOutcome, request: TwinRequest, names: Names) -> str:
    key, commits = outcome.key, outcome.resolved_by
    if not outcome.clash:
        return origin(key, commits, request.source, names) if commits else ""
    if request.kind is RequestKind.RESOLVE_PORT:
        return none_found(request.source)
    return offer(key, commits, request.source, request.target, names)


def _conflict(clash: TwinConflict, it: str, again: str, resolution: str, names: Names) -> str:
    collides, lacks = names.refs(clash.collides_with, True), names.refs(clash.builds_on, True)
    causes = sentences(
        f"The conflict is in {describe_files(clash.files)}."
        if clash.files
        else "A folder was moved.",
        collides and f"It collides with {collides}.",
        lacks and f"It builds on {lacks}, which {code(clash.onto)} lacks: port that first.",
        resolution,
    )
    if not clash.commits:
        return (
            f"{causes} Make the same edits in a pull request for {code(clash.onto)}, and put "
            f"{code(f'Twin: {it}')} in its description."
        )
    ref = f"refs/heads/{clash.branch}"
    lease = [f"--force-with-lease={ref}:{clash.replaces}"] if clash.replaces else []
    commands = [
        shlex.join(["git", "fetch", "origin", clash.onto, clash.head]),
        shlex.join(["git", "switch", "--detach", f"origin/{clash.onto}"]),
        shlex.join(["git", "cherry-pick", "-x", *clash.commits]),
        "# Resolve each conflict, then: git add --update && git cherry-pick --continue",
        shlex.join(["git", "push", *lease, "origin", f"HEAD:{ref}"]),
    ]
    after = (
        f"Then comment {again}, which opens the pull request from that branch. "
        "If the twin now differs, mark it `adapted`."
    )
    return "\n\n".join([causes, "To finish by hand:", code_block("\n".join(commands), "sh"), after])
