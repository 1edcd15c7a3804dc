"""Whether each pull request's check, status comment and JSON say the same, and whether it is true.

`rows` are the site's JSON for the open pull requests.
"""

import re

from tests.simulation.oracle import phrases
from tests.simulation.oracle.checks import failed_in_train, is_in_doubt, may_pass_a_freeze
from tests.simulation.oracle.truth import repo_of

_OPENINGS = {
    "ready": "ready to merge",
    "ready_together": "ready to land together",
    "queued": "queued",
    "failing": "failing",
    "waiting": "waiting",
    "held": "held",
    "draft": "a draft",
}
"""`unchecked` has none, as nothing may be left so when the bot rests."""
_CONCLUSIONS = {
    "ready": {"success"},
    "ready_together": {"action_required"},
    "held": {"action_required"},
    "waiting": {"success", "action_required"},
}
_READY = ("ready", "ready_together")
_IN_LINE = re.compile(
    rf"{re.escape(phrases.PLACE)}(queued(?! for a trial)|just queued|forced|being tested|landing)"
)
_MORE = re.compile(r" \(and \d+ more\)$")


def disagreements(journal, rows):
    """For whenever the bot is quiet, even if it has yet to hear of something."""
    for ref in journal.moments[-1].open_refs:
        if (row := rows.get(ref)) and (run := _check(journal, ref, row)):
            found = [*_check_differs(row, run), *_comment_differs(row, _comment(journal, ref))]
            yield from (f"status: {ref} is {row['state']} in the JSON, but {it}" for it in found)


def false_statuses(journal, script, rows):
    """For when it has also had every chance to hear of everything."""
    for ref in journal.moments[-1].open_refs:
        if ref not in rows or not _check(journal, ref, rows[ref]):
            yield f"status: {ref} has no row in the JSON, or no check for that row"
        elif why := _why_false(journal, script, ref, rows):
            yield f"status: {ref} is {rows[ref]['state']} ({rows[ref]['headline']}), but {why}"


def _check(journal, ref, row):
    runs, name = journal.repo(repo_of(ref)).check_runs.values(), f"merge-train / {row['base']}"
    own = [run for run in runs if (run.suite.sha, run.name) == (row["head"], name)]
    return own[-1] if own else None


def _comment(journal, ref):
    found = (it.body for it in journal.thread(ref).comments if "merge-train:status" in it.body)
    return next(found, None)


def _as_text(markdown):
    return re.sub(r"\\(.)", r"\1", re.sub(r"\[([^]]*)\]\([^)]*\)", r"\1", markdown)).replace("\u2060", "")  # fmt: skip


def _check_differs(row, run):
    state, title, summary = row["state"], run.output["title"], run.output["summary"]
    if state not in _OPENINGS:
        yield "the bot has nothing left to do"
    elif "share this check" not in summary:
        if title != (_as_text(row["headline"]) or _OPENINGS[state].capitalize()):
            yield f"its check's title is “{title}”, and its headline “{row['headline']}”"
        if run.conclusion != row["conclusion"]:
            yield f"its check is {run.conclusion}, and not {row['conclusion']}"
        if run.conclusion not in _CONCLUSIONS.get(state, {run.conclusion}):
            yield f"its check is {run.conclusion}"
        if (state == "queued") != (phrases.IN_THE_QUEUE in summary):
            yield f"its check says otherwise of the queue:\n{summary}"
        if not _gives_step(summary, row):
            yield f"its check lacks the step “{row['next_step']}”:\n{summary}"


def _comment_differs(row, comment):
    if comment is None:
        if row["state"] == "queued" or row["reason"] == "failed_in_train":
            yield "it has no status comment"
        return
    says = [
        f"**merge-train:** this is {_OPENINGS.get(row['state'])}.",
        _MORE.sub("", row["headline"]),
    ]
    if not (all(it in comment for it in says) and _gives_step(comment, row)):
        yield f"its comment lacks “{row['headline']}”, “{row['next_step']}” or that:\n{comment}"
    # What waits for a trial is worded like what waits to land.
    in_line = _IN_LINE.search(comment)
    if bool(in_line) != (row["state"] == "queued") and "and waiting" not in comment:
        yield f"its comment says otherwise of the queue:\n{comment}"


def _gives_step(text, row):
    return all(line.strip() in text for line in row["next_step"].splitlines())


def _why_false(journal, script, ref, rows):
    now, state, reason = journal.moments[-1], rows[ref]["state"], rows[ref]["reason"]
    pull, failed = now.pulls[ref], failed_in_train(journal, script, ref)
    if failed and not (state == "failing" and rows[ref]["needs_person"]):
        return "it has failed in the train"
    if failed is False and reason == "failed_in_train":
        return "no failure in the train stands against it"
    if state in _READY and not now.is_cleared(ref):
        return "it lacks a review"
    if state in _READY and now.frozen.intersection(pull.channels):
        return None if may_pass_a_freeze(journal, ref) else "its channel is frozen"
    if state == "ready_together":
        mates = (rows[it]["state"] for it in now.unit(ref) if it in rows)
        return None if set(mates) <= {*_READY, "queued"} else "a member of its unit is not ready"
    if state == "waiting" and reason in ("approvals", "changes_requested") and now.is_cleared(ref):
        return None if is_in_doubt(journal, ref) else "it has its reviews"
    if state == "waiting" and reason == "unknown":
        return "GitHub answers everything"
    return None
