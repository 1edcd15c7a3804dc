from random import Random

import pytest
from inline_snapshot import snapshot

from bot.query.audit import audit_answerers
from bot.query.driver import run_decision
from bot.report.audit.blocks import as_text
from bot.report.audit.document import audit_blocks, audit_comment
from bot.store.audits import make_storable
from rules.audit.blame import FileDifference, KnownSteps, blame_files
from rules.audit.comparison import AuditStatus, BranchPair, compare_branches
from rules.audit.questions import FileEdit
from rules.audit.record import Audit, RepoAudit, RepoLabel
from rules.keys import PullKey
from rules.pulls import number_in_subject
from tests.support.replies import stable
from tests.support.repos import Repo

PATHS = ("a", "b", "c")


class Lines:
    """Two branches of files whose every line says which step wrote it."""

    def __init__(self, repo, seed):
        self.repo, self.random = repo, Random(seed)
        start = {(path, at): f"{path} {at}" for path in PATHS for at in range(12)}
        self.content = {"main": dict(start), "beta": dict(start)}
        self.writer = {}
        """The commit of beta that last wrote each place."""
        self.seen_on_main = set(start.values())
        self.write("main", {})
        repo.branch("beta", "main")

    def write(self, branch, edits):
        content = self.content[branch]
        content.update(edits)
        files = {p: "".join(f"{content[p, at]}\n\n" for at in range(12)) for p in PATHS}
        sha = self.repo.commit(branch, files)
        if branch == "beta":
            self.writer |= dict.fromkeys(edits, sha)
        else:
            self.seen_on_main |= set(edits.values())

    def step(self, number):
        beta, writers = self.content["beta"], dict(self.writer)
        places = self.random.sample(sorted(beta), 2)
        fresh = {place: f"step {number} at {place}" for place in places}
        undo = {place: beta[place] for place in places}
        kind = self.random.choice(["beta", "beta", "main", "both", "pair", "squash"])
        if kind != "main":
            self.write("beta", fresh)
        if kind in ("main", "both"):
            self.write("main", fresh)
        if kind == "pair":
            self.write("beta", undo)
            self.writer = writers
        if kind == "squash":
            self.write("main", {at: line for at, line in beta.items() if at[0] == places[0][0]})


@pytest.mark.parametrize("seed", [0, 1])
async def test_a_line_that_the_target_never_had_is_always_traced_to_its_commit(tmp_path, seed):
    repo = Repo(tmp_path / "app")
    lines = Lines(repo, seed)
    for number in range(25):
        lines.step(number)

    async def only(_):
        return repo.open()

    sides = BranchPair(0, repo["beta"], repo["main"])
    comparison = await run_decision(
        lambda facts: compare_branches(facts, sides), audit_answerers(only)
    )
    assert [each.path for each in comparison.differences] == list(repo.changes("main", "beta"))
    assert comparison.untraced == []
    lacking = {
        row.commit: row.files for row in comparison.rows if row.status is AuditStatus.LACKING
    }
    new = [at for at, line in lines.content["beta"].items() if line not in lines.seen_on_main]
    assert new
    for path, at in new:
        assert path in lacking[lines.writer[path, at]]


@pytest.mark.parametrize(
    ("subject", "is_merge", "number"),
    [
        ("Fix it (#12)", False, 12),
        ("Port of #3 (#4) (#12)", False, 12),
        ('Revert "Fix it (#12)"', False, None),
        ("Follow up on PR #12", False, None),
        ("Merge pull request #12 from acme/fix-#3", True, 12),
        ("Merge #12: fix it", True, 12),
        ("release composition: PR #12", True, 12),
        ("Merge commit 'refs/pull/12/head'", True, 12),
        ("Merge branch 'fix-12'", True, None),
    ],
)
def test_a_subject_names_its_pull_request(subject, is_merge, number):
    assert number_in_subject(subject, ("a", "b")[: 1 + is_merge]) == number


def audit_with(*differences, plan=()):
    part = RepoAudit(1, "beta", "main", "a" * 40, "b" * 40, differences=differences)
    return Audit("beta", "main", (part,), plan, {1: RepoLabel("app")})


def test_a_file_that_no_step_touched_is_listed_as_untraced():
    assert blame_files([FileEdit("x", "1", "2", (1,), (2,))], [], [], KnownSteps((), ())) == [
        FileDifference("x", (), ())
    ]
    assert stable(as_text(audit_blocks(audit_with(FileDifference("x", (), ()))))) == snapshot("""\
Audit: `beta` against `main`
============================

`main` lacks no change of `beta`. 1 file differs, untraced.

Findings
========

1 untraced file. No first-parent commit of either line accounts for the difference. Compare by hand.

  app: `x`

No changes
==========

  app: `beta` is at `<sha>`. `main` is at `<sha>`, which is not an ancestor of it.

Files that differ in app
========================

  File  Note
  x     untraced

Plan
====

There is nothing to merge into `main`.\
""")


def test_a_path_that_is_not_text_can_be_stored():
    (part,) = make_storable(audit_with(FileDifference("caf\udce9", (), ()))).audit.parts
    assert part.differences[0].path == "caf\ufffd"


def test_half_a_plan_is_never_shown():
    audit = audit_with(plan=tuple(PullKey(1, number) for number in range(1, 500)))
    report = audit_comment(audit, None, limit=4_000)
    assert "```merge-train" not in report
    assert report.endswith("The plan is too long to show here.")
