"""Each project's config, and whether the train could land on its branches."""

from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, replace

from bot.github import contents, protection, repositories
from bot.github.client import GitHub, RepoApi
from bot.github.errors import GitHubError, NotFound
from bot.report import doctor as words
from bot.report.checks import check_name
from bot.report.doctor import Diagnosis, Level
from bot.report.names import Names
from bot.store.copies.projects import repo_names_in
from rules.checks.snapshot import Snapshot
from rules.config.settings import EnforcementMode
from rules.keys import Branch, RepoId
from rules.membership import Membership, RepoConfigFile, find_homes, membership_of
from rules.project import Repo
from rules.train.causes import ReasonCode
from rules.train.github_rules import find_hidden_rules
from rules.train.protection import merge_requirements

MOST_REPOSITORIES = 50


@dataclass(frozen=True, slots=True)
class InstalledRepo:
    repo: Repo
    installation: int

    def api(self, github: GitHub) -> RepoApi:
        return github.repo(self.installation, self.repo.full_name)


async def examine_projects(
    github: GitHub, reachable: Sequence[InstalledRepo], names: Sequence[str]
) -> AsyncIterator[Diagnosis]:
    by_name = {each.repo.full_name.lower(): each for each in reachable}
    for name in names:
        if name.lower() not in by_name:
            yield words.out_of_reach(name)
    chosen = [by_name[name.lower()] for name in names if name.lower() in by_name]
    if not names:
        chosen = [by_name[name] for name in sorted(by_name)[:MOST_REPOSITORIES]]
        if len(chosen) < len(by_name):
            yield words.too_many(len(chosen), len(by_name))
    files = await _files(github, chosen, by_name)
    apis = {each.repo.id: each.api(github) for each in reachable}
    home_of = find_homes(files.values())
    for home in dict.fromkeys(home_of[each.repo.id] for each in chosen):
        membership = membership_of(home, files.values())
        for outcome in _config(membership, files[home]):
            yield outcome
        for branch in [] if membership.problems else _branches(membership):
            for outcome in await _branch(github, apis[branch.repo], membership, branch):
                yield outcome


async def _files(
    github: GitHub, chosen: Sequence[InstalledRepo], by_name: dict[str, InstalledRepo]
) -> dict[RepoId, RepoConfigFile]:
    """Theirs, and those of every repository that these name, perhaps by a former name."""
    by_id = {each.repo.id: each for each in by_name.values()}
    files: dict[RepoId, RepoConfigFile] = {}
    former: dict[str, RepoId] = {}
    pending = list(chosen)
    while pending:
        each = pending.pop()
        if each.repo.id in files:
            continue
        files[each.repo.id] = await _file(each.api(github), each.repo)
        for name in sorted(repo_names_in(files[each.repo.id])):
            if name in by_name:
                pending.append(by_name[name])
                continue
            moved = await repositories.get_if_readable(github.repo(each.installation, name))
            if moved and moved.id in by_id:
                former[name] = moved.id
                pending.append(by_id[moved.id])
    for name, repo in former.items():
        files[repo] = replace(files[repo], former_names=(*files[repo].former_names, name))
    return files


async def _file(api: RepoApi, repo: Repo) -> RepoConfigFile:
    content, path = await contents.read_config_file(api)
    return RepoConfigFile(repo, content, path=path)


def _config(membership: Membership, home: RepoConfigFile) -> list[Diagnosis]:
    project = membership.project
    found = [(Level.FAILED, each) for each in membership.problems]
    found += [(Level.WARNING, each) for each in membership.notices]
    outcomes = [
        words.config_problem(level, project.repos[each.repo].full_name, each.path, each.problem)
        for level, each in found
    ]
    size = len(project.repos), len(project.channels)
    return outcomes or [words.config_ok(home.repo.full_name, home.content is not None, *size)]


def _branches(membership: Membership) -> list[Branch]:
    channels = membership.project.channels.values()
    return sorted({Branch(*each) for channel in channels for each in channel.branches.items()})


async def _branch(
    github: GitHub, api: RepoApi, membership: Membership, branch: Branch
) -> list[Diagnosis]:
    try:
        guard = await protection.read(api, branch.name, (await github.identity()).id)
        methods = (await repositories.get(api)).merge_methods
    except NotFound:
        # Only an empty repository lacks its default branch.
        empty = branch.name == membership.project.repos[branch.repo].default_branch
        return [] if empty else [words.no_such_branch(api.full_name, branch.name)]
    except GitHubError as error:
        return [words.no_answer("protection", str(error))]
    policy = merge_requirements(branch, membership.train(branch.repo), guard, methods)
    names = Names(Snapshot(membership, {}, {}), github.web_url, audience=None)
    enforced = membership.config.mode is EnforcementMode.ENFORCE
    outcomes = []
    for cause in policy.problems:
        # With no check named, the rules still work; only the train has not been set up.
        serious = enforced and cause.code is not ReasonCode.CHECKS_UNSET
        outcomes.append(
            words.protection_obstacle(Level.FAILED if serious else Level.WARNING, cause, names)
        )
    for each in policy.waived:
        outcomes.append(words.rule_skipped(api.full_name, branch.name, each.rule, each.ruleset))
    if policy.by_api and guard.up_to_date:
        outcomes.append(words.must_be_up_to_date(api.full_name, branch.name))
    if len(membership.project.repos) > 1:
        outcomes += (
            words.protection_obstacle(Level.WARNING, it, names)
            for it in find_hidden_rules(branch, policy)
        )
    own = check_name(branch.name)
    if enforced and all(check.name != own for check in guard.checks):
        outcomes.append(words.check_not_required(api.full_name, branch.name, own))
    return outcomes or [words.protection_ok(api.full_name, branch.name)]
