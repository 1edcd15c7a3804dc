"""Whether every check is true."""

from tests.simulation.oracle.truth import BRANCHES, repo_of


def false_checks(journal):
    """For when the bot is quiet, and has had every chance to hear of everything."""
    now = journal.moments[-1]
    wanted = {
        (ref, pull.head, f"merge-train / {pull.stacked_on or pull.base}"): now.conclusion(ref)
        for ref, pull in now.pulls.items()
        if pull.state == "open"
    }
    for repo, name in BRANCHES:
        tip = now.tips[repo, name]
        wanted[f"{repo}#:{name}", tip, "merge-train tip"] = now.tip_conclusion(repo, tip)
    for (ref, commit, name), conclusion in wanted.items():
        runs = journal.repo(repo_of(ref)).check_runs.values()
        own = [run for run in runs if (run.suite.sha, run.name) == (commit, name)]
        if not own or own[-1].conclusion != conclusion:
            found = f"{own[-1].conclusion}\n{own[-1].output['summary']}" if own else "missing"
            yield f"check: `{name}` on {ref.replace('#:', ':')} should be {conclusion}, but is {found}"
