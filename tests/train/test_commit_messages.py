from dataclasses import replace

import pytest

from bot.report.train import commits
from tests.train.fake_project import FakeProject


@pytest.mark.parametrize(
    ("message", "gap"),
    [
        ("fix: a subject is no trailer", "\n\n"),
        ("It\n\nFixes: #1\nSigned-off-by: A", "\n"),
        ("It\n\nNote: this is\nprose", "\n\n"),
        ("It\n\na" + "-: " * 40 + "\n\n!", "\n\n"),
    ],
)
def test_the_train_s_trailer_joins_those_that_are_there(message, gap):
    entry = replace(FakeProject().unit(), id=7)
    trailer = "Merge-Train: #1, entry 7, queued by maintainer"
    assert commits.rebased(entry, entry.members[0], message) == message + gap + trailer
