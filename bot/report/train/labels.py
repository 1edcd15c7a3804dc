"""What the bot says about the queueing label and the check's button."""

from bot.report.markdown import code, text
from bot.report.names import Names
from rules.keys import PullKey
from rules.train.queue_label import QUEUE_LABEL

_LABEL = f"the label {code(QUEUE_LABEL)}"
DESCRIPTION = "Add it to queue this pull request. Remove it to cancel."
NOT_OPEN = "This pull request is not open, so nothing was queued."
TOO_OLD = (
    f"Nothing was queued, as {_LABEL} was added before the bot could act on it. It comes off "
    "now. Add it again to queue this pull request."
)
PRESSED_AFTER_CANCEL = (
    "Nothing was queued. This commit has been cancelled, and GitHub does not say whether the "
    f"button was pressed before that. To queue it again, add {_LABEL} or comment `/merge-train`."
)


def button(number: int, *, shared: bool) -> tuple[str, str]:
    """Its label and its description. GitHub allows 20 and 40 characters."""
    if shared:
        return f"Queue #{number}", f"Test #{number}, then land it"
    return "Add to merge train", "Test this commit, then land it"


def label_accepted(reply: str) -> str:
    return f"{reply}\n\nTo cancel, remove {_LABEL}."


def label_declined(reply: str) -> str:
    return f"{reply}\n\nAdding {_LABEL} counts as writing `/merge-train`. It comes off now."


def no_access(user: str, key: PullKey, names: Names) -> str:
    """The same for the label and the button, as it is said only once."""
    return (
        f"Queueing needs write access to {code(names.repo(key.repo))}, which {text(user)} does not "
        f"have, so {_LABEL} and the check's button do nothing for them. Ask someone who has it."
    )


def app_not_named(app: str) -> str:
    entry = code(f'apps: ["{app}"]')
    return (
        f"Nothing was queued: {_LABEL} counts from an App only if the config names it. To allow "
        f"that, add {entry} to `.github/merge-train.yml`."
    )


def removed(key: PullKey | None, by: str | None, names: Names) -> str:
    where = names.ref(key) if key else "it"
    if by is None:
        return f"{where} has lost {_LABEL}, which takes it out of the queue."
    return f"{text(by)} removed {_LABEL} from {where}, which takes it out of the queue."


def removed_since(key: PullKey, by: str, names: Names) -> str:
    return f"{removed(key, by, names)} That came after this request, so nothing was queued."
