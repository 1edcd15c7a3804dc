"""Counts what really happened in a story, so that a kind which never does is noticed."""

from collections import Counter

from tests.simulation.oracle import phrases
from tests.simulation.oracle.landings import Landings
from tests.simulation.oracle.marks import BLOCKING_LABELS, WIP_PREFIXES
from tests.simulation.script import FIRST_PORT


def coverage(script, journal):
    """Every name is there, even with a count of 0."""
    examiner, moves = Landings(journal, script), len(journal.moves)

    def times(*words):
        return sum(all(each in it.text for each in words) for it in journal.said)

    by_api = sum(map(journal.is_by_api, journal.moves))
    ports = sum(ref.endswith(f"#{FIRST_PORT}") for ref in {*journal.refs} - {*journal.proposals})
    counts = {
        "pull requests": len(journal.refs),
        "commands": sum(it.kind == "comment" for it in journal.commands),
        "builds": len(journal.runs),
        "moves of a channel's branch by the bot": moves,
        "moves through the API": by_api,
        "moves under protection": moves * bool(script.protection),
        "moves with two replicas": moves * (script.replicas > 1),
        "moves with a sign-off": moves * script.sign_offs,
        "moves with fragments": moves * script.fragments,
        "moves of a plan": moves * script.has("open_plan"),
        "moves with CI that picks jobs by path": moves * bool(script.diff),
        "twins that the bot opened": ports,
        "pull requests that left the train": times(phrases.LEFT),
        "landings that stopped halfway": bool(times(phrases.HALFWAY)),
        "landings that GitHub merged onto another tip": times(phrases.STOPPED),
        "auto: moves through the API": by_api * (not script.by_api),
        "auto: pushes under protection": (moves - by_api) * bool(script.protection),
        "auto: stories with both ways": 0 < by_api < moves,
        "label: left as it was removed": times(phrases.LEFT, phrases.UNLABELLED),
        "label or button: refused for who asked": times(phrases.NO_ACCESS) + times(phrases.UNNAMED),
        "policy: left as none applied any more": times(phrases.LEFT, phrases.LAPSED),
        "retries: left for CI after more runs": times(phrases.LEFT, phrases.FAILED) * bool(script.retries),
    }  # fmt: skip
    counts |= _of_the_cycle(examiner) | _of_a_bad_day(examiner)
    return Counter(counts | _of_requests(examiner) | _of_moves(examiner) | _of_blocks(examiner))


def _of_the_cycle(examiner):
    journal, counts = examiner.journal, {}
    landed = {ref for move in journal.moves for ref in examiner.landed(move)}
    for kind in ("sync", "revert"):
        own = {ref for ref, each in journal.proposals.items() if each == kind}
        asked = sum(it.words.startswith(kind) and it.by != "outsider" for it in journal.commands)
        counts[f"{kind}: pull requests opened"] = len(own)
        counts[f"{kind}: pull requests landed"] = len(own & landed)
        counts[f"{kind}: landed in two repositories"] = len(own & landed) > 1
        counts[f"{kind}: asked for again"] = max(asked - 1, 0)
    times = [it.at for it in journal.tags]
    refused = sum("no tag was made" in it.text for it in journal.said)
    return counts | {
        "release: tags made": len(journal.tags),
        "release: published": sum(len(journal.repo(it).releases) for it in journal.roots),
        "release: declined for its tips or its tag": refused,
        "release: stopped with a tag made": examiner.was_said(phrases.HALF_RELEASED),
        "release: read back after a lost store": examiner.was_said(phrases.INCOMPLETE),
        "release: restarts between two tags": sum(min(times, default=at) < at < max(times, default=at) for at in journal.starts),
    }  # fmt: skip


def _of_a_bad_day(examiner):
    journal = examiner.journal
    forced = [move for move in journal.moves if examiner.is_forced(move)]
    behind = {it for it in journal.moves for f in forced if it.branch == f.branch and it.at > f.at}
    queued = {it.command for it in examiner.promises}
    waived = (
        ref in examiner.landed(move)
        for move in journal.moves
        for ref in journal.moments[move.at - 1].overridden
    )
    forgotten = [it for it in journal.commands if it.words.endswith("forget override")]
    return {
        "force: untested moves": len(forced),
        "force: landed in two repositories": len({it.branch for it in forced}) > 1,
        "force: declined": sum(it.is_force and it not in queued for it in journal.commands),
        "force: tested moves that came after": len(behind - set(forced)),
        "override: landings that rested on one": sum(waived),
        "override: forgotten": len(forgotten),
        "override: forgotten once queued": sum(any(it.at < each.at for it in queued) for each in forgotten),
        "override: forgotten, and then a store lost": sum(examiner.lost_store_after(it.at) for it in forgotten),
    }  # fmt: skip


def _of_requests(examiner):
    def count(kind, test=lambda _: True):
        return sum(test(it) for it in examiner.promises if it.command.kind == kind)

    def by_policy(name):
        return count("policy", lambda it: name in it.reply.text)

    unseen = (it for it in examiner.commands if it.kind in ("label", "button"))
    return {
        "label: queued by a writer": count("label", lambda it: "[bot]" not in it.command.by),
        "label: queued by a named App": count("label", lambda it: "[bot]" in it.command.by),
        "button: queued": count("button"),
        "label or button: declined for a push": sum(
            phrases.UNSEEN in reply.text for it in unseen for reply in examiner.replies(it)
        ),
        **{f"policy: queued {it}": by_policy(it) for it in ("by-author", "by-label", "anyone")},
    }


def _of_moves(examiner):
    journal, script = examiner.journal, examiner.script
    names = [f"{kind}: pull requests landed" for kind in ("label", "button", "policy")]
    names += ["policy: landed with other approvals", "policy: landed by another method"]
    names += ["retries: moves of a tree that had failed", "scopes: moves of a tree that never ran"]
    counts = Counter(dict.fromkeys([*names, "batch_wait: moves of a batch"], 0))
    for move in journal.moves:
        runs, landed, then = examiner.runs(move), examiner.landed(move), journal.moments[move.at]
        same = [run for run in runs if run.files == move.steps[-1]]
        counts["retries: moves of a tree that had failed"] += any(
            run.conclusion == "failure" for run in same
        )
        counts["scopes: moves of a tree that never ran"] += bool(runs and not same)
        counts["batch_wait: moves of a batch"] += bool(script.batch_wait) and len(landed) > 1
        for ref, promises in landed.items():
            if (kind := promises[-1].command.kind) != "comment":
                counts[f"{kind}: pull requests landed"] += 1
            wanted = then.policies.approvals(then.marks[ref])
            usual = wanted == script.approvals or script.has("configure") or not script.policies
            counts["policy: landed with other approvals"] += not usual
            counts["policy: landed by another method"] += then.policies.squashes(then.marks[ref])
    return dict(counts)


def _of_blocks(examiner):
    def count(test):
        """Of the pull requests that had been queued by then."""
        return len(
            {
                ref
                for promise in examiner.promises
                for moment in examiner.moments[promise.reply.at :]
                for ref in promise.heads.keys() & set(moment.open_refs)
                if test(moment.marks[ref])
            }
        )

    return {
        "blocked once queued: by a label": count(lambda it: it.has(*BLOCKING_LABELS)),
        "blocked once queued: by a title": count(lambda it: it.title.startswith(WIP_PREFIXES)),
        "blocked once queued: by a policy": count(lambda it: it.has("blocked:legal")),
    }
