"""The words of `merge-train doctor --trial`, in plain text."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from bot.report.markdown import counted, listed


class Belief(StrEnum):
    """Something that a landing takes for granted about GitHub."""

    PUSH = "push"
    LEASE = "lease"
    PUSH_LOG = "push_log"
    CHECK_REPLACED = "check_replaced"
    RETARGET = "retarget"
    MERGED_BY_PUSH = "merged_by_push"
    HEAD_GUARD = "head_guard"
    SQUASH = "squash"
    SHAPES = "shapes"


class BeliefResult(StrEnum):
    """What the trial found out about a belief."""

    HELD = "held"
    BROKEN = "broken"
    NOT_TRIED = "not_tried"


@dataclass(frozen=True, slots=True)
class TriedBelief:
    """One line of the trial's report."""

    belief: Belief
    result: BeliefResult
    message: str


_STATEMENTS = {
    Belief.PUSH: "The App's push moves a branch, and the API then shows that.",
    Belief.LEASE: "A push is refused if the branch is not where its lease says.",
    Belief.PUSH_LOG: "The activity log lists a push, with its commits and its pusher.",
    Belief.CHECK_REPLACED: "A check's edit, or a new run of its name, replaces its result.",
    Belief.RETARGET: "A retargeted child stays open when its parent's branch is deleted.",
    Belief.MERGED_BY_PUSH: "A pull request shows as merged once a push brings its head.",
    Belief.HEAD_GUARD: "The API refuses to merge a pull request whose head has moved.",
    Belief.SQUASH: "The API's squash has the tested tree, parent and message.",
    Belief.SHAPES: "Each reply has the fields that the bot reads.",
}


def tried(belief: Belief, result: BeliefResult, why: str = "") -> TriedBelief:
    opening = {BeliefResult.BROKEN: " Instead: ", BeliefResult.NOT_TRIED: " Not tried: "}
    rest = f"{opening[result]}{why.rstrip('.')}." if why else ""
    return TriedBelief(belief, result, _STATEMENTS[belief] + rest)


README = "A scratch repository, in which `merge-train doctor --trial` has run.\n"
TITLE = "merge-train trial"
DESCRIPTION = "`merge-train doctor --trial` opened this, and closes it again."
INTERRUPTED = "the trial was interrupted"
STOPPED_EARLY = "The trial was interrupted before it had made anything."
STALE_PUSH_TAKEN = "the push was taken"
STALE_HEAD_MERGED = "it was merged"
NO_SQUASH = "the repository does not allow squash merging. Allow it, and run the trial again"
NOT_ALL_READ = "not every request was made"
CHILD_CLOSED = "it was closed"
CHILD_NOT_MOVED = "it kept its base"
BAD_OPTIONS = "--trial names one repository, and goes with no other name and no --leftovers."


def too_slow(seconds: float) -> str:
    return f"it took over {seconds:.0f} seconds"


def not_shown(seconds: float) -> str:
    return f"the API did not show that within {seconds:.0f} seconds"


def refused(reason: str) -> str:
    return f"GitHub refused it ({reason})"


def refused_otherwise(reason: str) -> str:
    return f"the refusal is not one that the bot takes for that ({reason})"


def differs(parts: Sequence[str]) -> str:
    return f"it has another {listed(parts)}"


def out_of_reach(name: str) -> str:
    return (
        f"The App cannot write to {name}. Create an empty repository, add it to the App's "
        "installation, and give its name as OWNER/NAME."
    )


def no_answer(cause: str) -> str:
    return f"GitHub did not answer as it should ({cause}). `merge-train doctor` may say why."


def has_work(name: str, work: str) -> str:
    return (
        f"{name} has {work}, so nothing was done. The trial runs only in a repository that is "
        "empty, or has one commit with at most a README, a licence and a .gitignore. Create one."
    )


HISTORY = "more than one commit"


def has_ref(ref: str) -> str:
    return f"the ref {ref}"


def has_file(path: str) -> str:
    return f"the file {path}"


def has_thread(number: int) -> str:
    return f"the issue or pull request #{number}"


def earlier_trial(name: str, branches: Sequence[str]) -> str:
    return (
        f"Another trial is running in {name}, or was cut short. Once it has ended, delete "
        f"{listed(branches)}, and try again."
    )


def left_branch(name: str) -> str:
    return f"The branch {name} may be left. Delete it, which closes its pull request."


def left_in_use(name: str) -> str:
    return f"The branch {name} is left, as someone else has used it."


def left_default(name: str) -> str:
    return f"The branch {name} is left, as GitHub keeps a repository's first branch."


def left_pulls(numbers: Sequence[int]) -> str:
    return f"GitHub cannot delete pull requests, so {listed([f'#{it}' for it in numbers])} stay."


def summary(beliefs: Sequence[TriedBelief]) -> str:
    results = [it.result for it in beliefs]
    held, broken = results.count(BeliefResult.HELD), results.count(BeliefResult.BROKEN)
    counts = f"{counted(held, 'belief')} held, {broken} broken and "
    counts += f"{results.count(BeliefResult.NOT_TRIED)} not tried."
    advice = " Keep the train off real branches, and report this with the output of --json."
    return counts + (advice if broken else "")
