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


def secret_not_set(path: Path, cause: str) -> str:
    return (
        f"The App has no webhook secret yet ({cause}). "
        f"Copy GITHUB_WEBHOOK_SECRET from {path} to the App's settings page."
    )


def next_steps(path: Path, install_url: str) -> str:
    option = f"--env-file {shlex.quote(str(path))}"
    return (
        f"The App exists. Its settings are in {path}, which only you can read.\n"
        "Keep that file out of git: it holds the App's key.\n\n"
        f"1. Start the bot:     merge-train serve {option}\n"
        f"2. Install the App:   {install_url}\n"
        f"3. Check everything:  merge-train doctor {option}"
    )
