"""The messages of `merge-train setup`, in plain text for a terminal or a bare page."""

import shlex
from pathlib import Path

TITLE = "Create your merge-train App"
INTRODUCTION = (
    "GitHub will show the App's name and ask you to confirm. "
    "Its key then goes straight to the terminal where you ran merge-train setup."
)
BUTTON = "Continue to GitHub"
NOT_OURS = (
    "This link does not belong to this run of merge-train setup. Use the one that it printed."
)
FINISHING = "GitHub is handing over the App's key, which it does only once. Saving it first."
STOPPED = (
    "Setup has stopped, and has written nothing. If GitHub already lists the App, delete it there "
    "before you run merge-train setup again."
)
KEY_LOST = (
    "Setup was stopped before the App's key could be saved anywhere. Delete the App on GitHub, "
    "and run merge-train setup again with another --output."
)


def open_this(url: str, port: int) -> str:
    return (
        f"Open this page to create the App:\n\n  {url}\n\n"
        f"If the browser is on another machine, forward the port first: "
        f"ssh -L {port}:127.0.0.1:{port} THIS-HOST"
    )


def not_converted(cause: str) -> str:
    return (
        f"GitHub did not hand over the App's key ({cause}). Reload this page to try again. "
        "After an hour, delete the App on GitHub and run merge-train setup anew."
    )


def not_saved(error: OSError) -> str:
    return (
        f"The App exists, but its key cannot be saved ({error.strerror}). Leave merge-train setup "
        "running, as it holds the only copy. Make room in the folder of --output, or make that "
        "folder writable. Then reload this page."
    )


def saved_elsewhere(wanted: Path, path: Path) -> str:
    return f"{wanted} could not be made, so the settings went to {path}. Move them to a safe place."


def secret_not_set(path: Path, cause: str) -> str:
    return (
        f"The App has no webhook secret yet ({cause}). "
        f"Copy GITHUB_WEBHOOK_SECRET from {path} to the App's settings page."
    )


def next_steps(path: Path, install_url: str, site_url: str) -> str:
    option = f"--env-file {shlex.quote(str(path))}"
    return (
        f"The App exists. Its settings are in {path}, which only you can read.\n"
        "Keep that file out of git: it holds the App's key.\n\n"
        f"1. Start the bot:     merge-train serve {option}\n"
        f"2. Install the App:   {install_url}\n"
        f"3. Check everything:  merge-train doctor {option}\n"
        f"4. Open the site:     {site_url}/"
    )


def private_app(organization: str | None) -> str:
    who = f"members of {organization}" if organization else "you"
    return (
        f"The App is private, so only {who} can sign in to the site.\n"
        "Outside collaborators cannot, and so cannot open the pages of a private project. Either:\n"
        "- make the App public, under Advanced in its settings on GitHub. Any account can then\n"
        "  install it, and the bot serves those that do; or\n"
        "- have them run merge-train status, with a GitHub token in MERGE_TRAIN_TOKEN."
    )
