"""The demo's story, after real cases of local-inference-lab. The files are made up."""

import json
from dataclasses import dataclass

from bot.cli.demo.stage import Stage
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


@dataclass(frozen=True, slots=True)
class _Cast:
    stage: Stage
    vllm: Repository
    b12x: Repository

    async def propose(
        self,
        repo: Repository,
        number: int,
        title: str,
        path: str,
        body: str = "",
        base: str = "main",
    ) -> PullRequest:
        sandbox = self.stage.sandbox
        sandbox.skip_to_number(repo, number)
        files = {path: f'"""{title}."""\n'}
        return await repo.by(sandbox.contributor).open_pull(title, files, body=body, base=base)


async def play(stage: Stage) -> None:
    cast = await _set_up(stage)
    user = await _a_need(cast)
    await _a_fragment(cast, user)
    kernel_twin, user_twin = await _twins(cast, user)
    await _the_train(cast, kernel_twin, user_twin)
    await _leave_some_open(cast)


async def _set_up(stage: Stage) -> _Cast:
    stage.tell(
        "A team ships vllm and b12x together, on a fast beta and a reviewed canonical line. "
        "This is the real bot, with real git, against a stand-in for GitHub on this machine."
    )
    sandbox = stage.sandbox
    sandbox.ci.add("ci", lambda build: _CRASHES not in build.files, branches=["merge-train/*"])
    b12x = await sandbox.maintainer.create_repo("b12x", {_CONFIG_PATH: "project: acme/vllm\n"})
    await b12x.branch("beta")
    vllm = await sandbox.maintainer.create_repo("vllm", {_CONFIG_PATH: _CONFIG})
    await vllm.branch("beta")
    await stage.settle()
    return _Cast(stage, vllm, b12x)


async def _a_need(cast: _Cast) -> PullRequest:
    stage = cast.stage
    stage.heading("1. A need in another repository")
    kernel = await cast.propose(cast.b12x, 454, "Add a fused MoE kernel", "moe.py", base="beta")
    need = "Depends-On: b12x#454"
    user = await cast.propose(cast.vllm, 961, "Use the fused kernel", "layers.py", need, "beta")
    await user.push(_fragment(user, "MoE layers use the fused kernel.", models=["all"]))
    stage.tell(f"vllm#961 is for beta. Its description says “{need}”.")
    await stage.show_check(user)

    stage.tell(
        "Someone cherry-picks b12x#454 onto beta by hand and closes it, so GitHub never calls it "
        "merged. merge-train reads the branch. Nobody touches vllm#961."
    )
    await cast.b12x.commit("beta", {"notes.txt": "Beta has moved on.\n"}, "Add notes")
    await cast.b12x.cherry_pick("beta", await kernel.head())
    await kernel.close()
    await stage.show_check(user)
    return user


async def _a_fragment(cast: _Cast, user: PullRequest) -> None:
    stage = cast.stage
    stage.heading("2. A release fragment that would have stopped the release")
    stage.tell("The author edits the fragment, and leaves its list of models empty.")
    await user.push(_fragment(user, "MoE layers are faster.", models=[]))
    await stage.show_check(user, whole=False)
    stage.tell("They mend it, and vllm#961 is merged into beta.")
    await user.push(_fragment(user, "MoE layers are faster.", models=["all"]))
    await stage.show_check(user, whole=False)
    await user.by(stage.sandbox.maintainer).merge("squash")


async def _twins(cast: _Cast, user: PullRequest) -> tuple[PullRequest, PullRequest]:
    stage = cast.stage
    stage.heading("3. Twins: the same change, for canonical")
    twin = "Twin: #454"
    kernel_twin = await cast.propose(cast.b12x, 455, "Add a fused MoE kernel", "moe.py", twin)
    stage.tell(f"b12x#455 is opened by hand, with “{twin}”. The bot opens the other twin.")
    await stage.command(user, "/merge-train port")
    user_twin = await cast.vllm.pull(user.number + 1)
    stage.tell("The need was declared once, on beta. On canonical it is a need on the twin.")
    await stage.show_check(user_twin)
    return kernel_twin, user_twin


async def _the_train(cast: _Cast, kernel: PullRequest, user: PullRequest) -> None:
    stage = cast.stage
    stage.heading("4. The train lands a unit, and throws out a bad pull request")
    await stage.command(user, f"/merge-train take #{user.number} with b12x#{kernel.number}")
    bad = await cast.propose(cast.vllm, 970, "Shrink the cache", _CRASHES)
    stage.sandbox.ci.hold()
    await stage.command(bad, "/merge-train")
    await stage.command(user, "/merge-train")
    told = len(await bad.bot_comments())
    stage.tell("CI runs on the candidates. vllm#970 is ahead, and fails.")
    stage.sandbox.ci.resume()
    await stage.show_comments(bad, told)
    states = [
        f"{name}#{pull.number} is {'merged' if found['merged'] else found['state']}"
        for name, pull in (("b12x", kernel), ("vllm", user), ("vllm", bad))
        for found in [await pull.get()]
    ]
    stage.tell(f"On GitHub now: {', '.join(states)}.")


async def _leave_some_open(cast: _Cast) -> None:
    """So that the status site has a working day to show."""
    vllm, b12x = cast.vllm, cast.b12x
    await cast.propose(b12x, 460, "Quantise the KV cache", "kv.py")
    await cast.propose(vllm, 971, "Read a quantised KV cache", "kv.py", "Depends-On: b12x#460")
    await cast.propose(vllm, 972, "Batch RPC calls", "rpc.py")
    await cast.propose(vllm, 973, "Keep RPC replies in order", "replies.py", "Take-With: #972")
    await cast.propose(vllm, 974, "Document the KV cache", "kv.md", "After: #971")
    await cast.propose(vllm, 975, "Snapshot for a bug report", "snap.py", "Do-Not-Merge: a sample")
    await cast.propose(b12x, 461, "Tune the kernel for long prompts", "tuning.py", base="beta")
    await cast.stage.settle()


def _fragment(pull: PullRequest, summary: str, models: list[str]) -> dict[str, str]:
    name = f"vllm-{pull.number}"
    fragment = {
        "schema": "local-inference-release-change/v1",
        "id": name,
        "category": "performance",
        "summary": summary,
        "compatibility": "No change.",
        "models": models,
        "pull_requests": [pull.number],
    }
    return {f".lil/changes/{name}.json": json.dumps(fragment, indent=2) + "\n"}
