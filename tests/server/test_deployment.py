"""The deployment files' own commands, away from the checkout and from the tests' packages."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from ruamel.yaml import YAML

from tests.server.rig import deliver, fetch

ROOT = Path(__file__).parents[2]


def uv(*arguments):
    subprocess.run([sys.executable, "-m", "uv", "--quiet", *arguments], cwd=ROOT, check=True)


def docker_command():
    parts = dict(line.partition(" ")[::2] for line in (ROOT / "Dockerfile").read_text().split("\n"))
    entrypoint = json.loads(parts["ENTRYPOINT"])
    return [*entrypoint[entrypoint.index("--") + 1 :], *json.loads(parts["CMD"])]


async def test_the_deployments_commands_serve(serving, postgresql, tmp_path):
    venv = tmp_path / "venv"
    path = f"{venv}/bin{os.pathsep}{os.environ['PATH']}"
    procfile = shlex.split((ROOT / "Procfile").read_text().removeprefix("web:"))
    app_yaml = shlex.split(YAML(typ="safe").load(ROOT / "app.yaml")["entrypoint"])
    database_url = await postgresql.new_database(migrated=False)

    async def serves(command, folder, **host):
        async with serving(command, folder, PATH=path, **host) as (process, url):
            assert (await fetch(f"{url}/healthz"))[0] == 200
            assert (await deliver(url))[0] == 202
            process.terminate()
            assert await process.wait() == 0

    # A buildpack installs only the requirements, and runs the source where it lies.
    uv("venv", "--python", sys.executable, venv)
    uv("pip", "install", "--python", venv, "--requirement", "requirements.txt")
    for package in ("bot", "rules"):
        shutil.copytree(ROOT / package, tmp_path / "source" / package)
    await serves(procfile, tmp_path / "source", DYNO="web.1", DATABASE_URL=database_url)

    uv("build", "--wheel", "--out-dir", tmp_path / "dist")
    uv("pip", "install", "--python", venv, *(tmp_path / "dist").glob("*.whl"))
    await serves(procfile, tmp_path, DYNO="web.1", DATABASE_URL=database_url)
    await serves(app_yaml, tmp_path, GAE_ENV="standard", DATABASE_URL=database_url)
    await serves(docker_command(), tmp_path)
