"""The train's alerts that the shared site does not reach."""

from datetime import UTC, datetime

from inline_snapshot import snapshot

from bot.report.markdown import plain
from bot.report.names import Names
from bot.web.site.alerts import channel_alerts
from bot.web.site.refs import RefBuilder
from rules.checks.snapshot import Snapshot
from rules.keys import Branch, PullKey
from rules.membership import RepoConfigFile, membership_of
from rules.project import Repo
from rules.train.causes import Cause, CheckNote, ReasonCode
from rules.train.state import BranchHold, Freeze, QueuePause, Train
from rules.train.untested import pause_untested

MAIN, PULL = Branch(1, "main"), PullKey(1, 7)


def alerts(train):
    membership = membership_of(1, [RepoConfigFile(Repo(1, "acme/app", "main"))])
    names = Names(Snapshot(membership, {}, {}), "https://example.test", None)
    found = channel_alerts(
        membership.project.channels["main"], train, {}, RefBuilder(names, "", "")
    )
    assert all(it.repos == ("app",) for it in found)
    return [(it.code, *map(plain, (it.title, it.detail, it.next_step))) for it in found]


def test_a_forced_pull_request_that_was_closed_is_not_said_to_have_landed():
    assert alerts(pause_untested(Train(), {MAIN: ""}, [PULL]).train) == snapshot(
        [
            (
                "untested",
                "app's `main` is not tested",
                "`force` was used on app#7. Only what is forced lands there until CI has tested the branch.",
                "See that CI runs. The bot tries every half hour, or at once if you comment `/merge-train retry` on a queued pull request.",
            )
        ]
    )
    assert alerts(pause_untested(Train(), {MAIN: ""}, [PULL], closed=True).train) == snapshot(
        [
            (
                "untested",
                "app's `main` may be untested",
                "app#7 was forced and then closed, and the bot cannot rule out that it landed. Only what is forced lands there until CI has tested the branch.",
                "See that CI runs. The bot tries every half hour, or at once if you comment `/merge-train retry` on a queued pull request.",
            )
        ]
    )


def test_a_pause_a_stop_and_half_a_landing_each_say_what_to_do():
    failed = Cause(ReasonCode.CHECKS_FAILED, MAIN, checks=(CheckNote("ci"),))
    differs = Cause(ReasonCode.TREE_DIFFERS, MAIN, PULL, commit="a" * 40)
    train = Train(
        pauses=(QueuePause(MAIN, "", failed, frozenset()),),
        freezes=(Freeze("main", "", "", datetime.now(UTC), differs),),
        branch_holds=(BranchHold(frozenset([MAIN]), frozenset([PULL])),),
    )
    assert alerts(train) == snapshot(
        [
            (
                "landing_unfinished",
                "A landing stopped halfway",
                "Only `/merge-train add hotfix` lands on app's `main` until app#7 has landed too.",
                "Open app#7: the bot's comment there says what stands in the way.",
            ),
            (
                "stopped",
                "The train has stopped on app's `main`",
                "GitHub merged app#7 as `aaaaaaaa`, whose tree is not the one that was tested, so the train has stopped on app's `main`. Test that commit, then comment `/merge-train unfreeze`.",
                "Once you trust that branch, comment `/merge-train unfreeze main` on a pull request of acme/app.",
            ),
            (
                "paused",
                "The train is paused on app's `main`",
                "It fails `ci` with nothing merged onto it, so nothing in the queue is to blame.",
                "Queue a fix, which is tried first. If CI itself was at fault, comment `/merge-train retry` on a queued pull request.",
            ),
        ]
    )
