"""Git reads the trailers of a port and of a revert, before and after the train lands them."""

import pytest

from bot.report import reverts, twins
from bot.report.train import commits
from bot.work.twins.original import OriginalChange
from tests.train.test_commit_messages import ANN, ENTRY, OURS, PICKED, SIGNED, squash, trailers
from tests.twins.lines import a
from tests.twins.test_port_parts import BOT

pytestmark = pytest.mark.impure


@pytest.mark.parametrize(
    "message",
    [
        f"It\n\n{SIGNED}\n{ANN}\n{PICKED}",
        f"It\n\n{SIGNED}\n[bob: rebased]",
        "It\n\nLink: one\n  folded\nAcked-by : Cy",
        f"It\n\n{SIGNED}\n\n# Conflicts:\n#\ta.txt",
    ],
)
def test_a_port_keeps_what_git_read(message):
    ported = twins.commit_message(message, "acme/app#1", ["b" * 40])
    assert trailers(ported) == [*trailers(message), "Ported-from: acme/app#1"]
    assert trailers(commits.rebased(ENTRY, ENTRY.members[0], ported)) == [*trailers(ported), OURS]


@pytest.mark.parametrize("why", ["", "Broke: the cache"])
def test_a_revert_s_trailer_survives_its_landing(why):
    message = reverts.commit_message("It", "acme/app#1", ["a" * 40, "b" * 40], why)
    rebased = commits.rebased(ENTRY, ENTRY.members[0], message)
    for landed in (rebased, squash([message], title="{commit_title}")):
        assert trailers(landed) == ["Reverts: acme/app#1", OURS]


async def test_a_port_that_is_made_as_one_commit_keeps_each_credit_once(lines):
    repo, start = lines.repo, lines.repo["beta"]
    main = repo.commit("main", a(l20="main"))
    first = repo.commit("topic", a(l3="x", l20="tried"), f"One\n\n{ANN}\n{SIGNED}", on=start)
    second = repo.commit("topic", a(l3="x"), f"Two\n\n{SIGNED}")
    own = await lines.repository.commits([first, second])
    change = OriginalChange(lines.repository, "acme/app#1", "It", start, second, own, BOT)
    (made,) = await lines.repository.commits([await change.onto(main)])
    assert trailers(made.message) == [ANN, SIGNED, "Ported-from: acme/app#1"]


def test_the_commit_that_copies_fragments_is_known_as_each_release_wrote_it():
    assert twins.is_fragments_commit(twins.fragments_commit_message("acme/app#1"))
    assert twins.is_fragments_commit("Take over mended release fragments\n\nPorted-from: a/b#1")
    assert not twins.is_fragments_commit("Copy the fixed release fragments\n\nBy hand.")
