"""The ways in which git can fail. No message holds a secret."""

from rules.keys import Sha


class GitError(Exception):
    """Git could not do what was asked. After a push, it may have done it all the same."""


class GitMissing(GitError):
    """There is no git to run, or it is too old."""


class GitTimeout(GitError):
    """Git took too long, and was killed."""


class NotARepository(GitError):
    """A path is no usable repository. The message completes a sentence that starts with it."""


class RemoteError(GitError):
    """The remote could not be reached, or would not let us read it."""


class DamagedRepository(GitError):
    """The repository's files are corrupt or gone. A mirror starts afresh on its next use."""


class UnrelatedHistories(GitError):
    """Two commits to merge have no common ancestor."""


class MissingGitObject(GitError):
    """Neither the repository nor its remote has the object."""

    def __init__(self, object_id: Sha) -> None:
        super().__init__(f"git has no object {object_id}")
        self.object_id = object_id
