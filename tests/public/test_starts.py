"""The manual's walk-throughs, played from their own blocks with the real bot and the sandbox.

The `world` fixture stands for `setup` and `serve`, which tests/install and tests/server run.
"""

import asyncio
import os
import re
import shlex
import sys
from textwrap import indent

from tests.public import manual
from tests.public.manual import DOCS, README, ROOT
from tests.support.replies import stable
from tests.support.world import STATUS_MARKER, is_echo


async def shell(script, folder, **env):
    """Runs it as a reader would who has `merge-train` installed."""
    installed = f'merge-train() {{ {shlex.quote(sys.executable)} -m bot "$@"; }}'
    process = await asyncio.create_subprocess_exec(
        *("bash", "-e", "-c", f"{installed}\n{script}"),
        cwd=folder,
        env={"PATH": os.environ["PATH"], "PYTHONPATH": str(ROOT), **env},
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
    )
    printed = (await process.communicate())[0].decode()
    assert process.returncode == 0, printed
    return printed


def write_env(path, settings):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{name}={shlex.quote(value)}\n" for name, value in settings.items()))


def assert_quoted_in_readme(name, markdown):
    """Its links lead into the sandbox, so the README shows only their labels."""
    seen = re.sub(r"<!--.*?-->|\u2060", "", markdown)
    seen = re.sub(r"\[([^]]*)\]\(http[^)]*\)", r"\1", seen).strip()
    quoted = re.sub(r"(?m) +$", "", indent(seen, "> ", lambda _: True))
    manual.assert_marked(README, name, quoted, stable)


async def start_with_one_repository(world, folder):
    _install, workflow, config, doctor, description, queue = manual.blocks(DOCS / "start.md")
    world.sandbox.ci.add("ci")
    app = await world.maintainer.create_repo("app", {it.file: it.text for it in (workflow, config)})
    await world.settle()
    write_env(folder / "merge-train.env", world.env)
    assert "0 failures" in await shell(doctor.text, folder)
    world.webhooks.fate = lambda delivery: "lose" if is_echo(delivery) else "deliver"

    first = await app.open_pull("Add the kernel", {"kernel.py": "kernel\n"})
    second = await app.open_pull("Use the kernel", {"model.py": "use\n"}, body=description.text)
    check = await world.check(second, "merge-train / main")
    assert check.conclusion == "action_required"
    assert_quoted_in_readme("check", f"**merge-train / main** · {check.title}\n\n{check.summary}")

    world.sandbox.ci.hold()
    await world.command(second, queue.text)
    await world.settle()
    [comment] = [it for it in await second.bot_comments() if STATUS_MARKER in it]
    assert_quoted_in_readme("comment", comment)
    world.sandbox.ci.resume()
    await world.settle()
    assert [(await pull.get())["merged"] for pull in (first, second)] == [True, True]
    return app


async def start_with_two_lines(world, app):
    config, queue, audit, port, release = manual.blocks(DOCS / "two-lines.md")
    await app.commit("main", {config.file: config.text})
    await app.branch("beta")
    await world.settle()
    change = await app.open_pull("Shard the cache", {"cache.py": "shards\n"}, base="beta")
    await world.command(change, queue.text)
    assert await app.read("cache.py", "beta") == "shards\n"

    issue = await app.open_issue("What stable lacks")
    assert "Shard the cache" in await world.command(issue, audit.text)
    assert "cache.py" in (await issue.bot_comments())[-1]

    await world.command(change, port.text)
    [opened] = await app.pulls()
    twin = await app.pull(opened["number"])
    assert (await world.check(twin)).conclusion == "success"
    await twin.label("merge-train")
    await world.reply(twin)
    assert await app.read("cache.py") == "shards\n"
    assert "cache.py" not in (await issue.bot_comments())[-1]

    await world.command(issue, release.text)
    [published] = await app.request("GET", "/releases")
    assert await app.tip(published["tag_name"]) == await app.tip("main")
    world.take_replies()


async def ask_the_running_bot(world, folder):
    [status] = [it for it in manual.spans(DOCS / "site.md") if it.startswith("merge-train status ")]
    assert "beta" in await shell(status.replace("https://train.example.com", world.bot.url), folder)
    [leftovers] = [it for it in manual.spans(DOCS / "recipes.md") if "--leftovers" in it]
    assert manual.CONFIG in await shell(leftovers, folder, **world.env)


async def test_both_starts_work_as_written(world, tmp_path):
    await start_with_two_lines(world, await start_with_one_repository(world, tmp_path))
    await ask_the_running_bot(world, tmp_path)


async def test_the_sandboxs_page_lands_a_pull_request(world, tmp_path):
    _servers, settings, queue, report = manual.blocks(DOCS / "sandbox.md")
    config = manual.blocks(DOCS / "start.md", "yaml")[-1]
    token = {"SANDBOX_MAINTAINER_TOKEN": world.maintainer.token}
    write_env(tmp_path / "data/sandbox/env", world.sandbox.env | token)
    (tmp_path / config.file).parent.mkdir()
    (tmp_path / config.file).write_text(config.text)
    commit = "git -c user.name=Reader -c user.email=reader@example.com commit -qm"
    await shell(
        f"git init -qb main; git add .github; {commit} Config\n"
        f"git switch -qc my-change; echo new > new.txt; git add new.txt; {commit} Change",
        tmp_path,
    )
    loaded = settings.text.replace("127.0.0.1:9000", world.sandbox.url.removeprefix("http://"))
    for block in (queue, report):
        await shell(loaded + block.text, tmp_path)
        await world.settle()
    assert (await world.maintainer.request("GET", "/repos/acme/app/pulls/1"))["merged"]
    world.take_replies()
