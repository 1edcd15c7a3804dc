"""`merge-train sandbox`, from outside."""

import json
import socket
import subprocess
import sys
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

import pytest

COMMAND = [sys.executable, "-m", "bot", "sandbox"]


def test_it_writes_its_settings_serves_and_stops_cleanly(tmp_path):
    data = tmp_path / "new" / "data"
    with subprocess.Popen(
        [*COMMAND, "--port", "0", "--data", data], stdout=subprocess.PIPE
    ) as process:
        try:
            assert b"The sandbox is at http://127.0.0.1:" in process.stdout.readline()
            env = dict(line.split("=", 1) for line in (data / "env").read_text().splitlines())
            request = Request(
                f"{env['GITHUB_API_URL']}/orgs/acme/repos",
                b'{"name": "app"}',
                {"Authorization": f"token {env['SANDBOX_MAINTAINER_TOKEN']}"},
            )
            with build_opener(ProxyHandler({})).open(request) as response:
                made = json.load(response)
            assert Path(env["GITHUB_PRIVATE_KEY_FILE"]).read_text().startswith("-----BEGIN RSA")
            assert (data / "env").stat().st_mode & 0o077 == 0
        finally:
            process.terminate()
    assert made["clone_url"] == f"{env['GITHUB_URL']}/acme/app.git"
    assert (made["private"], made["default_branch"]) == (False, "main")
    assert {"GITHUB_APP_ID", "GITHUB_WEBHOOK_SECRET", "SANDBOX_OUTSIDER_TOKEN"} <= env.keys()
    assert (process.returncode, list(data.iterdir())) == (0, [])


@pytest.mark.parametrize("wrong", ["--port", "--data", "--webhook-url"])
def test_bad_input_names_the_flag_and_harms_nothing(tmp_path, wrong):
    (tmp_path / "env").write_text("of a sandbox that is running")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        values = {
            "--port": taken.getsockname()[1],
            "--data": tmp_path / "env",
            "--webhook-url": "bot:80",
        }
        arguments = ["--data", tmp_path, wrong, str(values[wrong])]
        done = subprocess.run([*COMMAND, *arguments], capture_output=True, text=True, check=False)
    assert done.returncode == 2
    assert done.stderr.startswith("merge-train: ")
    assert wrong in done.stderr
    assert (tmp_path / "env").read_text() == "of a sandbox that is running"
