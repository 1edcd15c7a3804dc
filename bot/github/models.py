"""The types that GitHub's replies share. Each model names only the fields that the bot uses."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict

from rules.language.text import UNSTORABLE

GHOST = "ghost"


def _storable(value: Any) -> Any:
    # JSON can carry a NUL or half a surrogate pair; PostgreSQL and UTF-8 cannot.
    return UNSTORABLE.sub("\ufffd", value) if isinstance(value, str) else value or ""


def _login(user: Any) -> Any:
    return user.get("login") if isinstance(user, dict) else GHOST


def _id(thing: Any) -> Any:
    return thing.get("id") if isinstance(thing, dict) else thing


def _names(labels: Any) -> Any:
    if not isinstance(labels, list):
        return labels
    return [each.get("name") if isinstance(each, dict) else each for each in labels]


Text = Annotated[str, BeforeValidator(_storable)]
"""People's words. Null reads as empty."""
Login = Annotated[str, BeforeValidator(_login)]
"""A user object, as its login. A deleted account is `ghost`, as on GitHub's pages."""
NestedId = Annotated[int | None, BeforeValidator(_id)]
"""A nested object, as its id."""
Labels = Annotated[frozenset[str], BeforeValidator(_names)]


class GitHubModel(BaseModel):
    """The base of all replies. It is frozen, as the ETag cache hands one value to many callers."""

    model_config = ConfigDict(frozen=True, defer_build=True)
