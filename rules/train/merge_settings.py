"""A repository's own settings for what its merge button does."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class MergeSettings:
    """Under GitHub's names, and with its defaults, which are all that older servers have."""

    squash_merge_commit_title: str = "COMMIT_OR_PR_TITLE"
    squash_merge_commit_message: str = "COMMIT_MESSAGES"
    merge_commit_title: str = "MERGE_MESSAGE"
    merge_commit_message: str = "PR_TITLE"
    delete_branch_on_merge: bool = False
