"""What a server on SQLite does not hold in memory."""

import subprocess
import sys

PROGRAM = """
import sys
from bot.cli.serve import serve
try:
    serve()
except Exception as refusal:
    assert "cannot start" in str(refusal), refusal
import bot.web.server
print(*sys.modules)
"""


def test_the_server_imports_nothing_large_that_it_does_not_use(tmp_path, pytestconfig):
    environment = {"PYTHONPATH": str(pytestconfig.rootpath)}
    command = [sys.executable, "-c", PROGRAM]
    loaded = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).split()
    assert "sqlalchemy.ext.asyncio" in loaded
    unused = {
        "sqlalchemy.orm",
        "sqlalchemy.dialects.postgresql",
        "asyncpg",
        "alembic",
        "sentry_sdk",
    }
    assert unused.intersection(loaded) == set()
