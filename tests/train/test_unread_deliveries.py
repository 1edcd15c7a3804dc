"""The webhooks that the last look takes for unread."""

from types import SimpleNamespace as Fake

from bot.store import inbox
from bot.store.database import open_database
from bot.store.hints import Delivery, WebhookHint
from bot.work.train import gate


async def test_a_backlog_does_not_hide_the_review_that_has_just_come(tmp_path):
    async def login():
        return "merge-train[bot]"

    hint = WebhookHint(repository_id=1)
    backlog = [Delivery(str(at), "status", hint, at) for at in range(1000)]
    review = Delivery("review", "pull_request_review", hint, 1000)
    context = Fake(home=1, copy=Fake(repos=[1]), resolver=Fake(login=login))
    async with open_database(f"sqlite:///{tmp_path}/store.db") as database:
        await inbox.receive(database, [(("refresh", 1), each) for each in [*backlog, review]])
        run = Fake(context=context, lease=Fake(database=database))
        assert review in await gate._unread_deliveries(run)
