"""What to put on a candidate's branch beforehand, so that its push starts CI with the right diff.

GitHub compares a push to an existing branch with where that was. A push to a new branch is
compared with the parent of its deepest new commit. `[skip ci]` in any commit of a push stops CI.
"""

from bot.git import output
from bot.git.diffs import changed_files
from bot.git.merges import commit_tree
from bot.git.repository import GitRepository
from bot.report.train import commits as messages
from rules.keys import Sha
from rules.train.candidates import Candidate, CandidatePart


async def first_push(
    mirror: GitRepository, candidate: Candidate, part: CandidatePart, commit: Sha, *, exists: bool
) -> Sha | None:
    """A commit that starts no run. None if `commit` can simply be pushed."""
    if commit not in part.tested_commits:
        return None
    (top,) = await mirror.commits([commit])
    if candidate.probe:
        return None if top.parents[0] == part.base else top.parents[0]
    if not part.as_is and len(candidate.changes) > 1:
        # Push rules look at each commit, and must not refuse one once another repository has moved.
        return await skip_ci_commit(mirror, part.commit, part.base)
    start = part.base if part.squash else top.parents[0]
    if not exists and (
        commit == part.squash or await _triggers_ci_on_whole_diff(mirror, part, start)
    ):
        return None
    return await skip_ci_commit(mirror, commit, start)


async def skip_ci_commit(mirror: GitRepository, commit: Sha, start: Sha) -> Sha:
    """It has the history of `commit` and the files of `start`, and says `[skip ci]`."""
    top, files = await mirror.commits([commit, start])
    return await commit_tree(mirror, files.tree, top.parents, messages.placeholder(), top.committer)


async def _triggers_ci_on_whole_diff(
    mirror: GitRepository, part: CandidatePart, start: Sha
) -> bool:
    """Whether a new branch at the part's commit starts CI, on all that changed since `start`."""
    log = await mirror.run("log", "--format=%B", f"{part.base}..{part.commit}", "--")
    if messages.skips_ci(log.text):
        return False
    listed = await mirror.run("rev-list", "--parents", part.commit, "--not", "--branches", "--")
    new = dict(output.parse_parents(listed.data))
    # Such as where a fork's commits began. Which of several GitHub takes is not documented.
    starts = {parents[0] for parents in new.values() if parents} - new.keys()
    if part.squash or starts <= {start}:
        return bool(starts)
    pairs = [(each, part.commit) for each in (start, *starts)]
    wanted, *seen = ({it.path for it in files} for files in await changed_files(mirror, pairs))
    return all(wanted <= each for each in seen)
