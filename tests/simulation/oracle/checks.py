"""Whether every check is true."""

from tests.simulation.oracle import phrases
from tests.simulation.oracle.promises import Examiner
from tests.simulation.oracle.truth import BRANCHES, FRAGMENTS, repo_of

_BLOCKS = {"action_required", "failure"}


def false_checks(journal, script):
    """For when the bot is quiet, and has had every chance to hear of everything."""
    now = journal.moments[-1]
    wanted = {}
    for ref in now.open_refs:
        pull = now.pulls[ref]
        name = f"merge-train / {pull.stacked_on or journal.name_of(pull.branch)}"
        failed, usual = failed_in_train(journal, script, ref), _conclusions(journal, script, ref)
        wanted[ref, pull.head, name] = {True: {"failure"}, False: usual}.get(failed, {"failure", *usual})  # fmt: skip
    for repo, name in (branch for branch in BRANCHES if branch[0] in script.repos):
        tip = now.tips[repo, name]
        conclusions = {now.tip_conclusion(repo, tip)}
        if journal.store_losses or journal.in_doubt:
            conclusions = {"success", "failure"}
        wanted[f"{repo}#:{name}", tip, "merge-train tip"] = conclusions
    for (ref, commit, name), conclusions in wanted.items():
        runs = journal.repo(repo_of(ref)).check_runs.values()
        own = [run for run in runs if (run.suite.sha, run.name) == (commit, name)]
        if not own or own[-1].conclusion not in conclusions:
            found = f"{own[-1].conclusion}\n{own[-1].output['summary']}" if own else "missing"
            should = " or ".join(sorted(conclusions))
            yield f"check: `{name}` on {ref.replace('#:', ':')} should be {should}, but is {found}"


def failed_in_train(journal, script, ref):
    """Whether the bot has told it that CI failed, with no push or request since. None: unsure."""
    left = (it for it in journal.said if it.text.startswith(phrases.LEFT) or phrases.HALFWAY in it.text)  # fmt: skip
    told = [it.at for it in left if it.ref == ref and any(w in it.text for w in phrases.BLAMED)]
    if not told:
        return False
    now, asked = journal.moments[-1], Examiner(journal, script).promises
    asked = sorted((it for it in asked if ref in it.heads), key=lambda it: it.reply.at)
    overridden = any(it.ref == ref and it.words.startswith("override") for it in journal.commands)
    if journal.store_losses or overridden or not asked:
        return None
    last = asked[-1]
    pushed = any(not now.pulls[it].head.startswith(head) for it, head in last.heads.items())
    return last.reply.at < told[-1] and not pushed


def _conclusions(journal, script, ref):
    """One, unless the documented rules leave the bot a choice."""
    now = journal.moments[-1]
    pull, views = now.pulls[ref], now.views(ref)
    conclusion = "failure" if script.fragments and now.lacks_fragment(ref) else now.conclusion(ref)
    if ref in now.unwanted or any(view.carries_held(ref) for view in views):
        return _BLOCKS
    if script.fragments and any(FRAGMENTS in str(it) for it in pull.files & now.files[pull.branch]):
        return {conclusion, "failure"}  # Its fragment has landed, so what is left may need another.
    is_port = journal.thread(ref).user.login != pull.author
    if is_port and len(pull.approvers(now.writers)) < now.protection[pull.branch].approvals:
        return _BLOCKS  # GitHub would count the approval of the change's author.
    if journal.store_losses or is_in_doubt(journal, ref):
        return {conclusion, *_BLOCKS}
    if conclusion == "success" and any(phrases.STOPPED in said.text for said in journal.said):
        return {"success", "action_required"}
    if conclusion == "success" and now.frozen.intersection(pull.channels):
        return {"action_required", *["success"] * may_pass_a_freeze(journal, ref)}
    return {conclusion}


def may_pass_a_freeze(journal, ref):
    """As a hotfix or one of its needs, or as the rest of a unit or of a landing."""
    hotfix = any("hotfix" in it.words or it.is_force for it in journal.commands)
    halfway = any(phrases.HALFWAY in said.text for said in journal.said)
    return hotfix or halfway or any(view.is_urgent(ref) for view in journal.moments[-1].views(ref))


def is_in_doubt(journal, ref):
    """Besides those that the story names: a copy or a twin of a change that has left a branch, and
    a port that nobody but the change's author has approved."""
    now = journal.moments[-1]
    pull = now.pulls[ref]
    for twin in {twin for view in now.views(ref) for twin in view.twins(ref)}:
        for branch in (it for it in BRANCHES if it[0] == repo_of(ref) and it != pull.branch):
            there = [now.pulls[twin].files & moment.files[branch] for moment in journal.moments]
            if any(files - there[-1] for files in there):
                return True
    alone = (pull.author, "APPROVED") in pull.reviews and not pull.approvers(now.writers)
    return alone or ref in journal.in_doubt
