"""The merge button."""

from dataclasses import dataclass

from bot.sandbox import pulls, pushes
from bot.sandbox.hub import Hub
from bot.sandbox.objects import Commit
from bot.sandbox.protection import merge_violation
from bot.sandbox.refusals import Refusal
from bot.sandbox.state import HEADS, Account, Caller, Pull

METHODS = {
    "merge": ("allow_merge_commit", "Merge commits"),
    "squash": ("allow_squash_merge", "Squash merges"),
    "rebase": ("allow_rebase_merge", "Rebase merges"),
}
MOST_REBASED_COMMITS = 100
NOT_MERGEABLE = "Pull Request is not mergeable"


@dataclass(frozen=True, slots=True)
class MergeRequest:
    """What a caller asks of the merge button."""

    method: str = "merge"
    sha: str | None = None
    title: str | None = None
    message: str | None = None


def work_out_test_merge(hub: Hub, pull: Pull) -> str | None:
    tip, git = pull.repo.tip(pull.base_ref), pull.repo.git
    if tip and not pull.closed_at and (tip, pull.head_sha) not in pull.test_merges:
        tree, github = git.merge(tip, pull.head_sha), hub.signature(None)
        message = f"Merge {pull.head_sha} into {tip}"
        made = tree and git.write_commit(tree, [tip, pull.head_sha], github, github, message)
        pull.test_merges = {(tip, pull.head_sha): made}
        pull.repo.write_ref(f"refs/pull/{pull.number}/merge", made)
    return pull.test_merges.get((tip or "", pull.head_sha))


def check_mergeable(
    hub: Hub, pull: Pull, branch: str, request: MergeRequest, caller: Caller, *, bypass: bool = True
) -> None:
    option, called = METHODS[request.method]
    if pull.closed_at:
        raise Refusal(405, NOT_MERGEABLE)
    if pull.draft:
        raise Refusal(405, "Pull Request is still a draft")
    if request.sha and request.sha != pull.head_sha:
        raise Refusal(409, "Head branch was modified. Review and try the merge again.")
    if not pull.repo.options[option]:
        raise Refusal(405, f"{called} are not allowed on this repository.")
    if violation := pushes.workflow_violation(hub, pull.repo, pull.head_sha, caller):
        raise Refusal(403, violation.reason)
    if violation := merge_violation(pull, branch, request.method, caller if bypass else None):
        raise Refusal(405, violation.summary)


def build(
    hub: Hub, pull: Pull, onto: str, request: MergeRequest, actor: Account, below: str | None = None
) -> str:
    """The commit that the base would move to. In a stack, `below` is the head under this one."""
    git = pull.repo.git
    if request.method == "rebase":
        return rebase(hub, pull, below or onto, onto)
    if below and request.method == "squash":
        tree: str | None = git.commit(rebase(hub, pull, below, onto)).tree
    else:
        tree = git.merge(onto, pull.head_sha)
    if tree is None:
        raise Refusal(405, NOT_MERGEABLE)
    own = [it for it in git.between([below or onto], pull.head_sha) if len(it.parents) < 2]
    title, body = _default_message(pull, request.method, own)
    parents, author = (
        ([onto], pull.user) if request.method == "squash" else ([onto, pull.head_sha], actor)
    )
    message = f"{request.title or title}\n\n{body if request.message is None else request.message}"
    return git.write_commit(tree, parents, hub.signature(author), hub.signature(None), message)


def _default_message(pull: Pull, method: str, own: list[Commit]) -> tuple[str, str]:
    prefix = "squash_merge_commit" if method == "squash" else "merge_commit"
    options, alone = pull.repo.message_options, len(own) == 1
    titles = {
        "PR_TITLE": f"{pull.title} (#{pull.number})",
        "COMMIT_OR_PR_TITLE": f"{own[0].subject if alone else pull.title} (#{pull.number})",
        "MERGE_MESSAGE": f"Merge pull request #{pull.number} from "
        f"{pull.head_repo.owner.login}/{pull.head_ref}",
    }
    listed = "\n\n".join(f"* {commit.message}" for commit in own)
    bodies = {
        "PR_TITLE": pull.title,
        "PR_BODY": pull.body or "",
        "COMMIT_MESSAGES": own[0].message.partition("\n")[2].strip() if alone else listed,
        "BLANK": "",
    }
    return titles[options[f"{prefix}_title"]], bodies[options[f"{prefix}_message"]]


def rebase(hub: Hub, pull: Pull, upstream: str, onto: str) -> str:
    """Always new commits, even where the branch could simply move forwards."""
    git = pull.repo.git
    own = git.between([upstream], pull.head_sha)
    if len(own) > MOST_REBASED_COMMITS:
        raise Refusal(405, "This branch can't be rebased")
    for commit in own:
        if len(commit.parents) > 1:
            continue
        if (tree := git.replay(commit, onto)) is None:
            raise Refusal(405, "This branch can't be rebased")
        if tree != git.commit(onto).tree:
            onto = git.write_commit(
                tree, [onto], commit.author, hub.signature(None), commit.message
            )
    return onto


def land(
    hub: Hub, pull: Pull, commit: str, actor: Account, kind: str = "pr_merge", tip: str = ""
) -> None:
    """Move the base to the pull request's merge commit, or to a `tip` that holds it."""
    repo = pull.repo
    # Set first, so that the push is not taken for an indirect merge.
    pull.merged_by, pull.base_sha = actor, repo.branches[pull.base_ref]
    pushes.move(hub, repo, HEADS + pull.base_ref, tip or commit, actor, kind)
    pulls.mark_merged(hub, pull, commit, actor)
    head = HEADS + pull.head_ref
    if (
        repo.options["delete_branch_on_merge"]
        and pull.head_repo is repo
        and not pull.stack
        and not pushes.obstacle(hub, repo, head, None, Caller(actor))
        and not any(other.head_ref == pull.head_ref for other in repo.open_pulls.values())
    ):
        for child in list(repo.open_pulls.values()):
            if child.base_ref == pull.head_ref:
                pulls.retarget(hub, child, pull.base_ref, actor, automatic=True)
        pushes.move(hub, repo, head, None, actor)
