"""Finds outsiders' changes to workflows, which on a repository's own branch get its secrets."""

from bot.github import reviews
from bot.work.context import ProjectContext
from rules.content import Change, ChangedFiles, Unreadable
from rules.keys import Branch
from rules.pulls import Pull
from rules.rulebook.questions import Access

_WORKFLOWS = ".github/workflows/"
_DECIDING = ("APPROVED", "CHANGES_REQUESTED", "DISMISSED")


async def has_outsiders_workflows(context: ProjectContext, pull: Pull, onto: Branch) -> bool:
    """Whether it brings a change to a workflow by someone without write access."""
    if not pull.from_fork or not await _changes_workflows(context, pull, onto):
        return False
    # Anyone may propose another's fork, so its owner counts as well as the author.
    owner = pull.fork.partition("/")[0]
    return not (owner and all([await _may_write(context, pull, it) for it in {pull.author, owner}]))


async def is_approved(context: ProjectContext, pull: Pull) -> bool:
    """Whether a writer has approved its present head."""
    listed = await reviews.list_on(context.resolver.api(pull.key.repo), pull.key.number)
    latest = {each.user: each for each in listed if each.state in _DECIDING}
    for review in latest.values():
        approves = review.state == "APPROVED" and review.commit_id == pull.head
        if approves and await _may_write(context, pull, review.user):
            return True
    return False


async def _changes_workflows(context: ProjectContext, pull: Pull, onto: Branch) -> bool:
    base = context.snapshot.tips.get(onto, pull.base_commit)
    question = ChangedFiles(Change(pull.key.repo, pull.head, base))
    files = await context.resolver.decide(lambda facts: facts[question])
    return isinstance(files, Unreadable) or any(it.path.startswith(_WORKFLOWS) for it in files)


async def _may_write(context: ProjectContext, pull: Pull, user: str) -> bool:
    return await context.resolver.access_now(user, pull.key.repo) is Access.WRITE
