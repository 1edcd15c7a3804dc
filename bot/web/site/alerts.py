"""Builds the alerts of a project and of its channels, each with its repositories and next step."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from bot.report.findings.wording import FindingText
from bot.report.site import alerts as words
from bot.report.site.briefing import most_serious_first
from bot.report.site.documents import SiteFinding
from bot.store.verdicts import RenderedFinding, RenderedVerdict
from bot.web.site.refs import RefBuilder
from rules.checks.files import LiveConfigBroken
from rules.checks.tips import RepoLeftOut
from rules.findings import Severity
from rules.keys import Branch, RepoId
from rules.project import Channel
from rules.train.causes import Cause
from rules.train.state import Train

TRAIN_ALERTS = {
    "landing_unfinished": Severity.URGENT,
    "stopped": Severity.URGENT,
    "frozen": Severity.BLOCKED,
    "paused": Severity.BLOCKED,
    "untested": Severity.BLOCKED,
}
_OF_THE_PROJECT = (LiveConfigBroken.code, RepoLeftOut.code)


def config_alerts(builder: RefBuilder) -> Iterator[SiteFinding]:
    names = builder.names
    membership = names.snapshot.membership
    for repo in dict.fromkeys(it.repo for it in membership.problems):
        own = tuple(it for it in membership.problems if it.repo == repo)
        broken = LiveConfigBroken(problems=own)
        said = words.describe_broken_config(broken, repo, names)
        yield _alert(broken.code, broken.severity, said, _keys([repo], builder))
    for notice in membership.notices:
        left_out = RepoLeftOut(notice=notice)
        said = words.describe_repo_left_out(left_out, names)
        yield _alert(left_out.code, left_out.severity, said, (notice.problem.key,))


def channel_alerts(
    channel: Channel, train: Train, on_tips: Mapping[Branch, RenderedVerdict], builder: RefBuilder
) -> tuple[SiteFinding, ...]:
    branches = [Branch(*pair) for pair in channel.branches.items()]
    found_in: defaultdict[RenderedFinding, list[RepoId]] = defaultdict(list)
    for branch in filter(on_tips.__contains__, branches):
        for said in on_tips[branch].findings:
            is_alert = said.severity is not Severity.NOTE and said.code not in _OF_THE_PROJECT
            if is_alert and said.channel in ("", channel.name):
                found_in[said].append(branch.repo)
    on_branches = (
        replace(
            builder.finding(said),
            next_step=said.step or words.advise_fix(repos[0], builder.names),
            repos=_keys(repos, builder),
        )
        for said, repos in found_in.items()
    )
    of_train = _train_alerts(train, channel.name, set(branches), builder)
    return most_serious_first([*of_train, *on_branches])


def _train_alerts(
    train: Train, channel: str, branches: set[Branch], builder: RefBuilder
) -> Iterator[SiteFinding]:
    def alert(code: str, said: FindingText, cause: Cause, on: Iterable[Branch]) -> SiteFinding:
        made = _alert(code, TRAIN_ALERTS[code], said, _keys((it.repo for it in on), builder))
        return replace(made, channel=channel, about=builder.refs(cause.others))

    names = builder.names
    for hold in train.branch_holds:
        if hold.branches & branches:
            said = words.describe_branch_hold(hold, names)
            yield alert("landing_unfinished", said, hold.reason, hold.branches)
    for freeze in train.freezes:
        if freeze.channel == channel:
            code = "stopped" if freeze.cause else "frozen"
            yield alert(code, words.describe_freeze(freeze, names), freeze.reason, branches)
    for pause in train.pauses:
        if pause.branch in branches:
            code = "untested" if pause.is_untested else "paused"
            yield alert(code, words.describe_pause(pause, names), pause.reason, [pause.branch])


def _alert(code: str, severity: Severity, said: FindingText, repos: tuple[str, ...]) -> SiteFinding:
    return SiteFinding(code, severity.name.lower(), said.title, said.detail, said.step, repos=repos)


def _keys(repos: Iterable[RepoId], builder: RefBuilder) -> tuple[str, ...]:
    """In the config's order, and without those that have left the project."""
    wanted = set(repos)
    return tuple(builder.names.repo(it) for it in builder.project.repos if it in wanted)
