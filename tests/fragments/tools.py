"""Small real repositories, for the formats' own tools to judge."""

import os
import subprocess

from tests.fragments.repository import write

GIT_ENVIRONMENT = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_AUTHOR_NAME": "contributor",
    "GIT_AUTHOR_EMAIL": "contributor@example.com",
    "GIT_COMMITTER_NAME": "contributor",
    "GIT_COMMITTER_EMAIL": "contributor@example.com",
}


def git(root, *arguments):
    subprocess.run(
        ["git", *arguments],
        cwd=root,
        env=os.environ | GIT_ENVIRONMENT,
        check=True,
        capture_output=True,
    )


def commit(root, files, message="Change the cache"):
    write(root, files)
    git(root, "add", "--all")
    git(root, "commit", "--allow-empty", "--message", message)


def branched(root, base, edits):
    """`main` holds the base, and the branch that is checked out has the edits."""
    root.mkdir(exist_ok=True)
    git(root, "init", "--initial-branch=main", "--template=")
    commit(root, base, "Start")
    git(root, "switch", "--create", "topic")
    commit(root, edits)
