"""What the stories of `sync`, `revert` and `resolve` share."""

import re
import shlex
from contextlib import suppress
from pathlib import Path
from tempfile import mkdtemp

from bot.sandbox.client import Refused
from tests.support.replies import stable
from tests.train.stories import add_ci, config
from tests.twins.lines import CONFIG, a

TRAIN = config()


async def one_repo(world, more="", files=None):
    add_ci(world)
    app = await world.repo(files=a() | (files or {}), config=CONFIG + more)
    await app.branch("beta")
    return app


async def two_repos(world, more=""):
    """`app`, which is the home, and `lib`."""
    add_ci(world)
    repos = "repos: {app: acme/app, lib: acme/lib}\n"
    with world.unheard():
        lib = await world.maintainer.create_repo(
            "lib", a() | {".github/merge-train.yml": "project: acme/app\n"}
        )
        await lib.branch("beta")
    app = await world.repo(files=a(), config=repos + CONFIG + more)
    await app.branch("beta")
    return app, lib


async def say(world, thread, command=""):
    return stable(
        await world.command(thread, f"/merge-train {command}".strip(), by=world.maintainer)
    )


async def lands(world, pull):
    """By the train."""
    assert (await say(world, pull)).startswith("Queued for")
    await world.settle()
    world.take_replies()
    assert (await pull.get())["state"] == "closed"


async def finish_by_hand(world, repo, reply, files):
    """Runs the reply's commands in a clone, and resolves their conflict with these files."""
    git, folder = world.maintainer.git, Path(mkdtemp(dir=world.maintainer.folder))
    await git(folder, "clone", "--quiet", "--template=", repo.clone_url, ".")
    for line in re.search(r"```sh\n(.*?)\n```", reply, re.DOTALL)[1].split("\n"):
        if line.startswith("#"):
            assert await git(folder, "ls-files", "--unmerged")
            for path, content in files.items():
                (folder / path).write_text(content)
            for step in line.partition(": ")[2].split(" && "):
                await git(folder, "-c", "core.editor=true", *shlex.split(step)[1:])
        elif line.startswith(("git merge", "git revert")):
            with suppress(Refused):
                await git(folder, *shlex.split(line)[1:])
        else:
            await git(folder, *shlex.split(line)[1:])
