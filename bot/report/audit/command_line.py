"""What `merge-train audit` says while it works, or when it cannot."""

COMPARING = "Comparing the two lines"


def two_formats() -> str:
    return "--markdown and --json are two forms of the same report. Give one of them."


def no_config(file: str, cause: str | None) -> str:
    return f"cannot read --config {file}: {(cause or 'unreadable').lower()}. Check the path."


def broken_config(file: str) -> str:
    return f"{file} is not valid. Run `merge-train lint` on it, or give another with --config."
