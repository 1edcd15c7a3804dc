"""What the train's scenario tests share."""

import re

CANDIDATES = "merge-train/*"


def config(**train):
    lines = (f"  {key}: {value}\n" for key, value in {"required_checks": "[ci]", **train}.items())
    return "train:\n" + "".join(lines)


def add_ci(world, name="ci", **options):
    """A job that fails wherever `bad.txt` is."""
    options.setdefault("branches", [CANDIDATES])
    return world.sandbox.ci.add(name, lambda build: "bad.txt" not in build.files, **options)


async def one_repo(world, files=None, **train):
    add_ci(world)
    return await world.repo("app", files, config="version: 1\n" + config(**train))


async def two_repos(world, files=None, **train):
    """`app`, which is the home, and `lib`."""
    add_ci(world)
    text = "version: 1\nrepos: {app: acme/app, lib: acme/lib}\n" + config(**train)
    lib = await world.repo("lib", files, config="project: acme/app\n")
    return await world.repo("app", files, config=text), lib


async def queue(world, *pulls, command="/merge-train"):
    for pull in pulls:
        reply = await world.command(pull, command, by=world.maintainer)
        assert reply.startswith("Queued for"), reply


async def queue_at_once(world, *pulls):
    """So that the train first sees them together."""
    assert "is frozen" in await world.command(pulls[0], "/merge-train freeze a moment")
    await queue(world, *pulls)
    assert "is open again" in await world.command(pulls[0], "/merge-train unfreeze")


async def ci_finishes(world):
    await world.settle()
    world.sandbox.ci.resume()
    await world.settle()


async def state(pull):
    found = await pull.get()
    return "merged" if found["merged"] else found["state"]


async def tree(repo, ref="main"):
    return (await repo.request("GET", f"/commits/{await repo.tip(ref)}"))["commit"]["tree"]["sha"]


async def subjects(repo, ref="main"):
    """Of the first-parent commits since the repository's first, oldest first, without branches."""
    commits = {each["sha"]: each for each in await repo.log(ref)}
    at, found = await repo.tip(ref), []
    while commits[at]["parents"]:
        subject = commits[at]["commit"]["message"].partition("\n")[0]
        found.append(re.sub(r"^(Merge pull request #\d+) from \S+$", r"\1", subject))
        at = commits[at]["parents"][0]["sha"]
    return [each for each in reversed(found) if each != "Add the first files"]


async def candidate_branches(repo):
    return [name for name in await repo.branches() if name.startswith("merge-train/")]


def builds(world, repo=None):
    return [
        build
        for build in world.sandbox.ci.builds
        if build.branch.startswith("merge-train/") and repo in (None, build.repo)
    ]


async def updates(repo, branch="main"):
    """The bot's moves of a branch, oldest first."""
    moves = await repo.request("GET", "/activity", ref=branch, per_page=100)
    return [each for each in reversed(moves) if each["actor"]["login"].endswith("[bot]")]
