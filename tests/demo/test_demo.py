import asyncio
import os
import re
import signal
import sys

import aiohttp

STORY = [
    "action_required  Waits for b12x#454 in beta",
    "A twin is the same change on another branch",
    "cherry-picked as b12x@",
    "failure  `.lil/changes/vllm-961.json` is not valid",
    "Opened vllm#962",
    "action_required  Waits for b12x#455 in canonical",
    "Same change as its twin vllm#961",
    "Left the train.",
    "b12x#455 is merged, vllm#962 is merged, vllm#970 is open.",
    "A maintainer labels vllm#971: merge-train",
    "To cancel, remove the label",
    "this pull request is merged",
    "It passed on a later run",
    "A maintainer labels vllm#971: backport release/1.0",
    "Opened vllm#972, the twin of vllm#971 in release/1.0.",
    "Released canonical as v1.1.0.",
    "b12x v1.1.0",
    "MoE layers are faster. (#961)",
    "Empty prompts no longer crash. (#971)",
]


async def test_the_demo_tells_its_story_serves_the_site_and_leaves_nothing_behind(tmp_path):
    env = {"PATH": os.environ["PATH"], "TMPDIR": str(tmp_path), "COLUMNS": "100"}
    pipes = {"stdout": asyncio.subprocess.PIPE, "stderr": asyncio.subprocess.PIPE}
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-m", "bot", "demo", env=env, **pipes
    )
    try:
        told = (await process.stdout.readuntil(b"Ctrl-C")).decode()
        assert re.search(".*".join(map(re.escape, STORY)), told, re.DOTALL), told
        assert told.count("A twin is") == 1
        async with aiohttp.request("GET", re.search(r"site: (\S+)", told)[1]) as page:
            assert "Read a quantised KV cache" in await page.text()
        async with aiohttp.request("GET", page.url.with_path("/login")) as page:
            assert "Sign in as maintainer" in await page.text()
    finally:
        if process.returncode is None:
            process.send_signal(signal.SIGINT)
        _, complaints = await process.communicate()
    assert (process.returncode, complaints, list(tmp_path.iterdir())) == (0, b"", [])
