"""The draft of a missing release fragment, and the link that creates it."""

import posixpath
from urllib.parse import quote, urlencode

from bot.report.markdown import code, code_block, link
from rules.fragments.formats import FragmentDraft

_LONGEST_URL = 8000
_LANGUAGES = {".json": "json", ".yaml": "yaml", ".yml": "yaml", ".md": "markdown", ".rst": "rst"}


def creation_url(repository_url: str, branch: str, draft: FragmentDraft) -> str:
    """GitHub's page for a new file on that branch, filled in as far as an address can hold."""
    page = f"{repository_url}/new/{quote(branch)}?"
    filled = page + urlencode({"filename": draft.path, "value": draft.text}, quote_via=quote)
    if len(filled) <= _LONGEST_URL:
        return filled
    return page + urlencode({"filename": draft.path}, quote_via=quote)


def render_draft(draft: FragmentDraft, url: str | None) -> str:
    """A draft to check and commit. `url` is None where no link may create it."""
    action = link("create it in this branch", url) if url else "commit it"
    language = _LANGUAGES.get(posixpath.splitext(draft.path)[1], "")
    return (
        f"Here is a draft of {code(draft.path)}. Check what it claims, then {action}.\n\n"
        f"{code_block(draft.text, language)}"
    )


def render_draft_for_terminal(draft: FragmentDraft) -> str:
    return f"\nA draft of {draft.path}, from the last commit:\n\n{draft.text}"
