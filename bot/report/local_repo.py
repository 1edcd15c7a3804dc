"""Progress and error messages of the commands that take `--repo`."""

from collections.abc import Sequence

from bot.report.markdown import visible
from rules.keys import Sha

OPENING = "Opening the repository"
COPYING_STORE = "Copying the store"
READING_NOTES = "Reading the fragments"
_FETCH_PULLS = "git fetch origin '+refs/pull/*/head:refs/pull/*/head'"
_UNSHALLOW = "Run `git fetch --unshallow` in it; in GitHub Actions, set `fetch-depth: 0`."
NO_DEFAULT_BRANCH = (
    "the repository has no default branch. Say with --base what the PRs were opened against."
)
NO_PULLS = f"the repository has no refs/pull/*/head. Fetch its PRs:\n  {_FETCH_PULLS}"
NONE_NAMED = "no pull request is named. List them in order, and quote any `#`: 28 '#32' 34."
SHALLOW = f"the repository is a shallow clone, and lacks history that is needed. {_UNSHALLOW}"


def progress(doing: str, done: int, total: int, seconds: float) -> str:
    """There is no count until something is done: a 0 that stays looks like a hang."""
    return f"{doing}{f': {done:,} of {total:,}' if done else ''} ({seconds:.0f} s)"


def not_a_repository(where: str, cause: str) -> str:
    return (
        f"--repo {visible(where)} {cause}. "
        "Give the folder of a clone, or a URL such as https://github.com/owner/name."
    )


def unreachable(url: str, complaint: str) -> str:
    return f"cannot fetch {url}. Check that `git ls-remote` works on it.\n{complaint}"


def damaged(where: str, complaint: str) -> str:
    return f"{where} is damaged. Run `git fsck` in it, or clone it again.\n{complaint}"


def missing_object(sha: Sha) -> str:
    return f"the repository lacks object {sha}. Use a full clone, or give its URL as --repo."


def no_commit(option: str, revision: str, close: Sequence[str], shallow: bool) -> str:
    fix = "Give a branch, a tag or a commit id that it has, or fetch that first."
    if close:
        fix = f"Did you mean {close[0]}?"
    elif shallow:
        fix = f"It is a shallow clone. {_UNSHALLOW}"
    return f"{option} {visible(revision)} names no commit in the repository. {fix}"


def tag_or_branch(option: str, name: str) -> str:
    return f"{name} is both a branch and a tag. Write {option} heads/{name} or tags/{name}."


def not_a_pull(written: str, commits: bool) -> str:
    bare = " A commit's id alone will do too." if commits else ""
    return (
        f"{visible(written[:80])} is not a pull request. Write 12, '#12', or 12@<commit id>.{bare}"
    )


def no_pull(number: int, has_others: bool) -> str:
    check = "Check the number, or fetch" if has_others else "Fetch"
    return f"the repository has no refs/pull/{number}/head. {check} its PRs:\n  {_FETCH_PULLS}"


def no_pinned_commit(written: str) -> str:
    return (
        f"{written} names no commit in the repository, or several. "
        "Give the full id, and fetch it first: git fetch origin <commit id>"
    )


def two_heads(number: int) -> str:
    return f"#{number} is named with two different commits. Ask about one at a time."


def unrelated(one: str, other: str) -> str:
    return f"{one} and {other} share no history. Check that both are what you meant."
