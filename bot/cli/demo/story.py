"""The demo's story, after real cases of local-inference-lab. The files are made up."""

import json
from dataclasses import dataclass

from bot.cli.demo.narrator import Narrator
from bot.sandbox import PullRequest, Repository

_CONFIG_PATH = ".github/merge-train.yml"
_CONFIG = """\
version: 1
repos:
  vllm: acme/vllm
  b12x: acme/b12x
channels:
  canonical:
    branches: {vllm: main, b12x: main}
  beta:
    branches: {vllm: beta, b12x: beta}
    promotes_to: canonical
train:
  required_checks: [ci]
overrides:
  vllm: {fragments: {format: lil, required_in: [beta]}}
"""
_CRASHES = "cache.py"
"""CI fails on any commit that has this file."""
_RELEASED = "release/1.0"


@dataclass(frozen=True, slots=True)
class _DemoProject:
    narrator: Narrator
    vllm: Repository
    b12x: Repository

    async def open(
        self,
        repo: Repository,
        number: int,
        title: str,
        path: str,
        body: str = "",
        base: str = "main",
    ) -> PullRequest:
        sandbox = self.narrator.sandbox
        sandbox.skip_to_number(repo, number)
        files = {path: f'"""{title}."""\n'}
        return await repo.by(sandbox.contributor).open_pull(title, files, body=body, base=base)


async def play(narrator: Narrator) -> None:
    demo = await _set_up(narrator)
    user = await _a_need(demo)
    await _a_fragment(demo, user)
    kernel_twin, user_twin = await _twins(demo, user)
    await _the_train(demo, kernel_twin, user_twin)
    fix = await _the_label_and_a_flake(demo)
    await _a_backport(demo, fix)
    await _a_release(demo, fix)
    await _leave_some_open(demo)


async def _set_up(narrator: Narrator) -> _DemoProject:
    narrator.tell(
        "A team ships two repositories together, vllm and b12x. It has two channels, or release "
        "lines: beta, where changes land first, and canonical, which is main. This is the real "
        "bot, with real git, against a stand-in for GitHub on this machine."
    )
    sandbox = narrator.sandbox
    sandbox.ci.add("ci", lambda build: _CRASHES not in build.files, branches=["merge-train/*"])
    b12x = await sandbox.maintainer.create_repo("b12x", {_CONFIG_PATH: "project: acme/vllm\n"})
    await b12x.branch("beta")
    vllm = await sandbox.maintainer.create_repo("vllm", {_CONFIG_PATH: _CONFIG})
    await vllm.branch("beta")
    await vllm.branch(_RELEASED)
    await narrator.settle()
    return _DemoProject(narrator, vllm, b12x)


async def _a_need(demo: _DemoProject) -> PullRequest:
    narrator = demo.narrator
    narrator.heading("1. A pull request waits for one in another repository")
    kernel = await demo.open(demo.b12x, 454, "Add a fused MoE kernel", "moe.py", base="beta")
    need = "Depends-On: b12x#454"
    user = await demo.open(demo.vllm, 961, "Use the fused kernel", "layers.py", need, "beta")
    await user.push(_fragment(user, "MoE layers use the fused kernel.", models=["all"]))
    narrator.tell(f"vllm#961 is for beta. Its description says “{need}”.")
    await narrator.show_check(user)

    narrator.tell(
        "Someone cherry-picks b12x#454 onto beta by hand and closes it, so GitHub never calls it "
        "merged. merge-train reads the branch. Nobody touches vllm#961."
    )
    await demo.b12x.commit("beta", {"notes.txt": "Beta has moved on.\n"}, "Add notes")
    await demo.b12x.cherry_pick("beta", await kernel.head())
    await kernel.close()
    await narrator.show_check(user)
    return user


async def _a_fragment(demo: _DemoProject, user: PullRequest) -> None:
    narrator = demo.narrator
    narrator.heading("2. A mistake in a release note is caught before it lands")
    narrator.tell("vllm#961 has a release note in a file. An edit leaves a required list empty.")
    await user.push(_fragment(user, "MoE layers are faster.", models=[]))
    await narrator.show_check(user, whole=False)
    narrator.tell("They fix it, and vllm#961 is merged into beta.")
    await user.push(_fragment(user, "MoE layers are faster.", models=["all"]))
    await narrator.show_check(user, whole=False)
    await user.by(narrator.sandbox.maintainer).merge("squash")


async def _twins(demo: _DemoProject, user: PullRequest) -> tuple[PullRequest, PullRequest]:
    narrator = demo.narrator
    narrator.heading("3. Both changes go from beta to canonical, as twins")
    twin = "Twin: #454"
    kernel_twin = await demo.open(demo.b12x, 455, "Add a fused MoE kernel", "moe.py", twin)
    narrator.tell(f"b12x#455 is opened by hand, with “{twin}”. The bot opens the other twin.")
    await narrator.command(user, "/merge-train port")
    user_twin = await demo.vllm.pull(user.number + 1)
    narrator.tell("The dependency was declared once, on beta. The twins inherit it.")
    await narrator.show_check(user_twin)
    return kernel_twin, user_twin


async def _the_train(demo: _DemoProject, kernel: PullRequest, user: PullRequest) -> None:
    narrator = demo.narrator
    narrator.heading("4. The queue lands two pull requests together, and turns down a bad one")
    await narrator.command(user, f"/merge-train take #{user.number} with b12x#{kernel.number}")
    bad = await demo.open(demo.vllm, 970, "Shrink the cache", _CRASHES)
    narrator.sandbox.ci.hold()
    await narrator.command(bad, "/merge-train")
    await narrator.command(user, "/merge-train")
    seen = len(await bad.bot_comments())
    narrator.tell("CI tests each on top of main. vllm#970 is first in the queue, and fails.")
    narrator.sandbox.ci.resume()
    await narrator.show_comments(bad, seen)
    states = [
        f"{name}#{pull.number} is {'merged' if found['merged'] else found['state']}"
        for name, pull in (("b12x", kernel), ("vllm", user), ("vllm", bad))
        for found in [await pull.get()]
    ]
    narrator.tell(f"On GitHub now: {', '.join(states)}.")


async def _the_label_and_a_flake(demo: _DemoProject) -> PullRequest:
    narrator, ci = demo.narrator, demo.narrator.sandbox.ci
    narrator.heading("5. A label queues a fix, and a flaky test does not stop it")
    fix = await demo.open(demo.vllm, 971, "Fix a crash on empty prompts", "prompts.py")
    await fix.push(_fragment(fix, "Empty prompts no longer crash.", ["all"], "fix"))
    await demo.vllm.set_status(await fix.head(), "ci")
    ci.hold()
    await narrator.label(fix, "merge-train")
    narrator.tell("CI passed on the pull request, but fails in the queue. The bot runs it again.")
    ci.builds[-1].finish("failure")
    await narrator.settle()
    ci.resume()
    await narrator.show_status(fix)
    return fix


async def _a_backport(demo: _DemoProject, fix: PullRequest) -> None:
    narrator = demo.narrator
    narrator.heading("6. Another label backports the fix")
    await narrator.label(fix, f"backport {_RELEASED}")
    await narrator.show_check(await demo.vllm.pull(fix.number + 1))


async def _a_release(demo: _DemoProject, pull: PullRequest) -> None:
    narrator = demo.narrator
    narrator.heading("7. One comment releases both repositories")
    await narrator.command(pull, "/merge-train release canonical v1.1.0")
    await narrator.show_release_notes(demo.vllm, "v1.1.0")


async def _leave_some_open(demo: _DemoProject) -> None:
    """Open a few pull requests, so that the status site has something to show."""
    vllm, b12x = demo.vllm, demo.b12x
    await demo.open(b12x, 460, "Quantise the KV cache", "kv.py")
    await demo.open(vllm, 981, "Read a quantised KV cache", "kv.py", "Depends-On: b12x#460")
    await demo.open(vllm, 982, "Batch RPC calls", "rpc.py")
    await demo.open(vllm, 983, "Keep RPC replies in order", "replies.py", "Take-With: #982")
    await demo.open(vllm, 984, "Document the KV cache", "kv.md", "After: #981")
    await demo.open(vllm, 985, "Snapshot for a bug report", "snap.py", "Do-Not-Merge: a sample")
    await demo.open(b12x, 461, "Tune the kernel for long prompts", "tuning.py", base="beta")
    await demo.narrator.settle()


def _fragment(
    pull: PullRequest, summary: str, models: list[str], category: str = "performance"
) -> dict[str, str]:
    name = f"vllm-{pull.number}"
    fragment = {
        "schema": "local-inference-release-change/v1",
        "id": name,
        "category": category,
        "summary": summary,
        "compatibility": "No action is needed.",
        "models": models,
        "pull_requests": [pull.number],
    }
    return {f".lil/changes/{name}.json": json.dumps(fragment, indent=2) + "\n"}
