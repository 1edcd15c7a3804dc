"""The App's webhook, asked as the App itself."""

from bot.github.api import Api
from bot.github.shapes import Shape


class Webhook(Shape):
    url: str = ""
    secret: str = ""
    """Masked. It only tells whether there is one."""


class Attempt(Shape):
    status: str
    status_code: int


async def get(app: Api) -> Webhook:
    return await app.get("/app/hook/config", Webhook)


async def set_secret(app: Api, secret: str) -> None:
    await app.send("PATCH", "/app/hook/config", object, {"secret": secret}, safe=True)


async def last_attempt(app: Api) -> Attempt | None:
    attempts = await app.get_all("/app/hook/deliveries", Attempt, limit=1, page_size=1)
    return attempts[0] if attempts else None
