"""The runner, against a stand-in for git that shows what it was given."""

import os
from base64 import b64encode

import pytest

from bot.clock import Clock
from bot.git.errors import GitMissing, GitTimeout, RemoteError
from bot.git.remote import Remote
from bot.git.repository import GitRepository
from bot.git.runner import Git

TOKEN = "ghs_not_a_real_token"


@pytest.fixture
def pretend(tmp_path, monkeypatch):
    def install(script):
        (tmp_path / "git").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "git").chmod(0o755)
        monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")

    return install


async def test_the_hosts_config_is_ignored(repo, tmp_path, monkeypatch):
    (tmp_path / ".gitconfig").write_text("[merge]\nrenames = false\n")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("GIT_CONFIG_PARAMETERS", "'merge.renames=false'")
    assert (await repo.open().try_run("config", "merge.renames")).status == 1


async def test_only_what_git_needs_is_inherited(pretend, monkeypatch):
    pretend('echo "$GIT_EXEC_PATH $LC_ALL [$GITHUB_WEBHOOK_SECRET$GIT_TRACE$LANGUAGE]"')
    monkeypatch.setenv("GIT_EXEC_PATH", "/opt/git")
    for name in ("LC_ALL", "LANGUAGE", "GIT_TRACE", "GITHUB_WEBHOOK_SECRET"):
        monkeypatch.setenv(name, "de_DE")
    assert (await Git().run(None, ["version"])).text == "/opt/git C []"


async def test_a_token_is_in_no_argument_and_no_error(pretend, tmp_path):
    pretend(f'echo "$@" > {tmp_path}/arguments; env | grep VALUE >&2; exit 128')

    async def token():
        return TOKEN

    remote = Remote("https://user:password@example.invalid/app.git", token)
    with pytest.raises(RemoteError) as caught:
        await GitRepository(Git(), tmp_path, remote).fetch_refs()
    seen = f"{caught.value} {remote!r} {(tmp_path / 'arguments').read_text()}"
    assert "Authorization: Basic ***" in seen
    for secret in (TOKEN, "password", b64encode(f"x-access-token:{TOKEN}".encode()).decode()):
        assert secret not in seen


async def test_a_timeout_ends_git_and_its_helpers(pretend):
    class Impatient(Clock):
        async def wait(self, event, seconds):
            return False

    pretend("sleep 600 & wait")
    with pytest.raises(GitTimeout, match="git fetch took more than 5 seconds"):
        await Git(Impatient()).run(None, ["fetch"], seconds=5)


async def test_an_old_or_missing_git_is_named_with_the_fix(pretend, monkeypatch, tmp_path):
    await Git().check_version()
    pretend("echo git version 2.34.1")
    with pytest.raises(GitMissing, match=r"git 2\.34 is too old\. Install git 2\.39"):
        await Git().check_version()
    monkeypatch.setenv("PATH", str(tmp_path / "nothing"))
    with pytest.raises(GitMissing, match="git was not found"):
        await Git().check_version()
