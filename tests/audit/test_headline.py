"""An audit's headline claims no more than was compared, and its files link to their changes."""

import pytest

from bot.report.audit.blocks import as_markdown
from bot.report.audit.document import audit_blocks, audit_comment
from rules.audit.blame import FileDifference
from rules.audit.record import Audit, AuditObstacle, RepoAudit, RepoLabel

PLACES = {1: RepoLabel("app", "https://example.test/app"), 2: RepoLabel("lib")}
LEVEL = RepoAudit(1, "beta", "main", "a" * 40, "a" * 40)
NO_BRANCH = RepoAudit(2, "beta", "main", obstacle=AuditObstacle.NO_SOURCE)
BLIND = "**Nothing could be compared.** It is not known what `main` lacks of `beta`."


def audit(*parts):
    return Audit("beta", "main", parts, (), PLACES)


@pytest.mark.parametrize(
    ("record", "headline"),
    [
        (audit(LEVEL), "**`main` lacks no change of `beta`.** No file differs."),
        (audit(NO_BRANCH), BLIND),
        (audit(LEVEL).without({1}), BLIND),
        (audit(LEVEL, NO_BRANCH).without({1}), BLIND),
        (audit(), "**Nothing was compared.** No repository keeps `beta` apart from `main`."),
        (
            audit(LEVEL, NO_BRANCH),
            "**`main` lacks no change of `beta`, in the repositories that are compared here.** "
            "No file differs in those.",
        ),
    ],
)
def test_the_headline(record, headline):
    for report in (as_markdown(audit_blocks(record)), audit_comment(record, None)):
        assert report.split("\n\n")[1] == headline
        assert ("nothing to merge" in report) == (headline != BLIND)


@pytest.mark.parametrize(("count", "in_the_comment"), [(1, 1), (51, 0)])
def test_files_link_to_their_changes_unless_a_comment_needs_the_room(count, in_the_comment):
    files = tuple(FileDifference(f"{at}.py", ("b" * 40,), ()) for at in range(count))
    record = audit(RepoAudit(1, "beta", "main", "b" * 40, "a" * 40, differences=files))
    cell = "| [`bbbbbbbb`](https://example.test/app/commit/bbbbbbbbbbbb) |"
    assert as_markdown(audit_blocks(record)).count(cell) == count
    assert audit_comment(record, None).count(cell) == in_the_comment
