"""Words the site's alerts. Each is read far from any pull request, so it says where to act."""

from bot.report.findings import describe_finding
from bot.report.findings.wording import FindingText
from bot.report.markdown import code, listed, text
from bot.report.names import Names
from bot.report.problems import explain_problem
from bot.report.train import phrases
from bot.report.train.causes import explain
from rules.checks.files import LiveConfigBroken
from rules.checks.tips import RepoLeftOut
from rules.keys import RepoId
from rules.train.state import BranchHold, Freeze, QueuePause
from rules.train.untested import IN_DOUBT

_RETRY = "comment `/merge-train retry` on a queued pull request"


def describe_freeze(freeze: Freeze, names: Names) -> FindingText:
    channel = code(freeze.channel)
    command = code(f"/merge-train unfreeze {freeze.channel}")
    unfreeze = f"comment {command} on a pull request of {_full_name(_home(names), names)}"
    if freeze.cause:
        where = phrases.branch(freeze.cause, names) if freeze.cause.branch else channel
        return FindingText(
            f"The train has stopped on {where}",
            explain(freeze.cause, names),
            f"Once you trust that branch, {unfreeze}.",
        )
    shown = freeze.why and phrases.may_show(freeze.reason, names)
    return FindingText(
        f"{channel} is frozen",
        f"{text(freeze.by)} froze it{f' (“{text(freeze.why)}”)' if shown else ''}. "
        "Only `/merge-train add hotfix` lands there.",
        f"To end the freeze, {unfreeze}.",
    )


def describe_branch_hold(hold: BranchHold, names: Names) -> FindingText:
    title, owed = "A landing stopped halfway", names.refs(sorted(hold.owed))
    if any(pull.repo not in names.snapshot.project.repos for pull in hold.owed):
        return FindingText(
            title,
            "Its rest is in a repository that has left the project.",
            "To end the hold, comment `/merge-train cancel` on a pull request that is not queued.",
        )
    held = listed([names.branch(it) for it in sorted(hold.branches)])
    return FindingText(
        title,
        f"Only `/merge-train add hotfix` lands on {held} until {owed} has landed too.",
        f"Open {owed}: the bot's comment there says what stands in the way.",
    )


def describe_pause(pause: QueuePause, names: Names) -> FindingText:
    where = names.branch(pause.branch)
    if not pause.is_untested:
        return FindingText(
            f"The train is paused on {where}",
            f"It fails {phrases.checks(pause.reason, names)} with nothing merged onto it, so "
            "nothing in the queue is to blame.",
            f"Queue a fix, which is tried first. If CI itself was at fault, {_RETRY}.",
        )
    forced = names.refs(pause.cause.others)
    title, why = f"{where} is not tested", f"`force` was used on {forced}."
    if pause.cause.detail == IN_DOUBT:
        title = f"{where} may be untested"
        why = f"{forced} was forced and then closed, and the bot cannot rule out that it landed."
    return FindingText(
        title,
        f"{why} Only what is forced lands there until CI has tested the branch.",
        f"See that CI runs. The bot tries every half hour, or at once if you {_RETRY}.",
    )


def describe_broken_config(finding: LiveConfigBroken, repo: RepoId, names: Names) -> FindingText:
    return FindingText(
        f"The config in {text(names.repo(repo))} is broken",
        describe_finding(finding, names).detail,
        f"Fix it in a pull request to {_full_name(repo, names)} that changes nothing else. "
        "Until then, nothing passes in the whole project.",
    )


def describe_repo_left_out(finding: RepoLeftOut, names: Names) -> FindingText:
    notice = finding.notice
    return FindingText(
        describe_finding(finding, names).title,
        f"It is listed in {names.file(notice.repo, notice.path, notice.problem.line)}.",
        f"{explain_problem(notice.problem)} Or take it out of `repos:` in "
        f"{_full_name(notice.repo, names)}.",
    )


def advise_fix(repo: RepoId, names: Names) -> str:
    """For a finding on a branch whose own words give no step."""
    return f"Fix it in a pull request to {_full_name(repo, names)}."


def _home(names: Names) -> RepoId:
    return names.snapshot.project.home


def _full_name(repo: RepoId, names: Names) -> str:
    return text(names.snapshot.project.repos[repo].full_name)
