"""What a server on SQLite does not hold in memory."""

import subprocess
import sys

PROGRAM = "import sys, bot.cli.serve, bot.web.server, bot.work.logs; print(*sys.modules)"
UNUSED = {"sqlalchemy.dialects.postgresql", "asyncpg", "alembic", "sentry_sdk", "jinja2"}


def test_the_server_imports_nothing_large_that_it_does_not_use(tmp_path, pytestconfig):
    environment = {"PYTHONPATH": str(pytestconfig.rootpath)}
    command = [sys.executable, "-c", PROGRAM]
    loaded = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).split()
    assert "sqlalchemy.ext.asyncio" in loaded
    assert UNUSED.intersection(loaded) == set()
