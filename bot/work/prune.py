"""The lane that deletes what the store no longer needs."""

from bot.store.tables import prunable_tables, prune_some
from bot.store.work import Lease

ROWS_AT_ONCE = 2000
_HOUR = 3600


async def prune(lease: Lease) -> float:
    most = 0
    for table in prunable_tables():
        async with lease.transaction() as connection:
            most = max(most, await prune_some(connection, table, lease.clock.now(), ROWS_AT_ONCE))
    return 0 if most >= ROWS_AT_ONCE else _HOUR
