"""Who last edited a comment, a review or a description, and when. The REST API does not tell."""

from pydantic import AliasPath, AwareDatetime, Field

from bot.github.client import RepoApi
from bot.github.shapes import GHOST, Login, Shape

_LAST_EDIT = (
    "query($id: ID!) { node(id: $id) { ... on Comment { lastEditedAt editor { login } } } }"
)


class LastEdit(Shape):
    at: AwareDatetime | None = Field(validation_alias=AliasPath("node", "lastEditedAt"))
    """None if it was never edited."""
    by: Login = Field(GHOST, validation_alias=AliasPath("node", "editor"))


async def last_edit(repo: RepoApi, node_id: str) -> LastEdit:
    return await repo.api.query(_LAST_EDIT, LastEdit, id=node_id)
