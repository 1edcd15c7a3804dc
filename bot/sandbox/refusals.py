"""How GitHub says no."""

from bot.sandbox.state import Json


class Refusal(Exception):
    """An error response of the API."""

    def __init__(
        self,
        status: int,
        message: str,
        errors: list[Json] | None = None,
        headers: dict[str, str] | None = None,
    ) -> None:
        super().__init__(message)
        self.status = status
        self.message = message
        self.errors = errors
        self.headers = headers or {}

    @property
    def body(self) -> Json:
        body: Json = {"message": self.message, "documentation_url": "https://docs.github.com/rest"}
        if self.errors:
            body["errors"] = self.errors
        return body


def not_found(message: str = "Not Found") -> Refusal:
    return Refusal(404, message)


def invalid(resource: str, field: str, message: str | None = None) -> Refusal:
    error = {"resource": resource, "field": field, "code": "custom" if message else "invalid"}
    return Refusal(422, "Validation Failed", [error | ({"message": message} if message else {})])
