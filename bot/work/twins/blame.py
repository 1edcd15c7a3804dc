"""Names the changes behind a port's conflict."""

from collections.abc import Sequence
from functools import partial

from bot.query.driver import run_decision
from bot.query.presence import diff_answerers
from bot.work.context import ProjectContext
from bot.work.twins.original import OriginalChange
from rules.content import Change, PresenceOn, PresenceState
from rules.keys import Branch, ChangeKey, Sha
from rules.rehearsal import RehearsalOutcome, RehearsalStep, RehearsedHead, find_collisions
from rules.twins.jobs import change_of_commit

_MOST_SEARCHED = 30


async def blame_conflict(
    context: ProjectContext,
    original: OriginalChange,
    target: Branch,
    onto: Sha,
    files: Sequence[str],
) -> tuple[tuple[ChangeKey, ...], ...]:
    """The target's changes that it collides with, and the source's that it builds on."""
    found = []
    for side, other in ((onto, original.start), (original.start, onto)):
        steps = await _steps(original, side, other, files, undone=side != onto)
        decide = partial(
            find_collisions, start=original.start, head=original.head, files=files, earlier=steps
        )
        memory = context.resolver.git_cache
        parts = await run_decision(decide, diff_answerers(original.repository, memory))
        # A change that both lines have, under two commits, is no cause.
        asked = [PresenceOn(Change(target.repo, part.head), other) for part in parts]
        answers = await context.resolver.decide_each(lambda question, facts: facts[question], asked)
        commits = [
            p.head
            for p, a in zip(parts, answers, strict=True)
            if a.state is not PresenceState.PRESENT
        ]
        keys = (change_of_commit(context.snapshot, target, commit) for commit in commits)
        found.append(tuple(dict.fromkeys(keys)))
    return tuple(found)


async def _steps(
    original: OriginalChange, side: Sha, other: Sha, files: Sequence[str], undone: bool
) -> list[RehearsalStep]:
    """One side's own commits to the files. Seen from the original's start, its past is undone."""
    options = ("--first-parent", "--min-parents=1", "--reverse", f"--max-count={_MOST_SEARCHED}")
    listed = await original.repository.run("rev-list", *options, side, f"^{other}", "--", *files)
    steps = []
    for commit in await original.repository.commits(listed.text.split()):
        before, after = (
            (commit.sha, commit.parents[0]) if undone else (commit.parents[0], commit.sha)
        )
        steps.append(
            RehearsalStep(RehearsedHead(None, commit.sha), RehearsalOutcome.MERGED, before, after)
        )
    return steps
