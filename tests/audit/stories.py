"""What the audit's scenario tests share."""

import re

from tests.support.replies import stable, without_glossary
from tests.support.repos import numbered

MARKER = "<!-- merge-train:audit -->\n"
FILES = {f"{name}.py": numbered(name) for name in "abc"}


async def audit_issue(world, repo):
    issue = await repo.open_issue("Beta against canonical")
    await world.command(issue, "/merge-train audit")
    return issue


async def comment_on(world, issue):
    await world.settle()
    (comment,) = [body for body in await issue.bot_comments() if body.startswith(MARKER)]
    return without_glossary(comment).removeprefix(MARKER)


async def audit_of(world, issue):
    return stable(await comment_on(world, issue))


async def land_on_beta(repo, title, files, method="merge", **more):
    pull = await repo.open_pull(title, files, base="beta", **more)
    await pull.merge(method)
    return pull


def planned(report):
    return re.findall(r"^  - (\S+)$", report.partition("```merge-train")[2], re.MULTILINE)
