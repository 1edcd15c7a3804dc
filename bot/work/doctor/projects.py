"""Examines each project's config, and whether the train could land on its branches."""

from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass, replace

from bot.github import contents, protection, refs, repositories
from bot.github.client import GitHub, RepoApi
from bot.github.errors import GitHubError, NotFound
from bot.report import doctor as words
from bot.report.checks import check_name
from bot.report.doctor import Diagnosis, Level
from bot.report.names import Names
from bot.report.train.commits import noreply_address
from bot.store.copies.projects import repo_names_in
from rules.checks.snapshot import Snapshot
from rules.config.settings import EnforcementMode
from rules.keys import Branch, RepoId
from rules.membership import Membership, RepoConfigFile, find_homes, membership_of
from rules.project import Repo
from rules.train.causes import ReasonCode
from rules.train.github_rules import find_hidden_rules
from rules.train.protection import for_committer, merge_requirements

MOST_REPOSITORIES = 50


@dataclass(frozen=True, slots=True)
class InstalledRepo:
    """A repository, with the installation through which the App reaches it."""

    repo: Repo
    installation: int

    def api(self, github: GitHub) -> RepoApi:
        return github.repo(self.installation, self.repo.full_name)


async def examine_projects(
    github: GitHub,
    reachable: Sequence[InstalledRepo],
    names: Sequence[str],
    targets: Sequence[Branch],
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
    files = await _read_configs(github, chosen, by_name)
    apis = {each.repo.id: each.api(github) for each in reachable}
    home_of = find_homes(files.values())
    for home in dict.fromkeys(home_of[each.repo.id] for each in chosen):
        membership = membership_of(home, files.values())
        try:
            membership = await _with_branches(membership, apis, targets)
        except GitHubError as error:
            yield words.no_answer("config", str(error))
        for diagnosis in _examine_config(membership, files[home]):
            yield diagnosis
        channels = [] if membership.problems else membership.project.channels.values()
        for branch in sorted({Branch(*it) for each in channels for it in each.branches.items()}):
            for diagnosis in await _examine_branch(github, apis[branch.repo], membership, branch):
                yield diagnosis


async def _with_branches(
    membership: Membership, apis: Mapping[RepoId, RepoApi], targets: Sequence[Branch]
) -> Membership:
    """Adds the channels that patterns find, and those that ports have made."""
    repos = membership.project.repos
    names = frozenset(it.name for it in targets if it.repo in repos)
    if not (names or any(it.has_pattern for it in membership.config.channels.values())):
        return membership
    found = [Branch(repo, it.name) for repo in repos for it in await refs.list_branches(apis[repo])]
    return membership.with_branches(found, names)


async def _read_configs(
    github: GitHub, chosen: Sequence[InstalledRepo], by_name: dict[str, InstalledRepo]
) -> dict[RepoId, RepoConfigFile]:
    """The chosen repositories' configs, and those of all that they name, even by a former name."""
    by_id = {each.repo.id: each for each in by_name.values()}
    files: dict[RepoId, RepoConfigFile] = {}
    former: dict[str, RepoId] = {}
    pending = list(chosen)
    while pending:
        each = pending.pop()
        if each.repo.id in files:
            continue
        content, path = await contents.read_config_file(each.api(github))
        files[each.repo.id] = RepoConfigFile(each.repo, content, path=path)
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


def _examine_config(membership: Membership, home: RepoConfigFile) -> list[Diagnosis]:
    project = membership.project
    found = [(Level.FAILED, each) for each in membership.problems]
    found += [(Level.WARNING, each) for each in membership.notices]
    diagnoses = [
        words.config_problem(level, project.repos[each.repo].full_name, each.path, each.problem)
        for level, each in found
    ]
    size = len(project.repos), len(project.channels)
    return diagnoses or [words.config_ok(home.repo.full_name, home.content is not None, *size)]


async def _examine_branch(
    github: GitHub, api: RepoApi, membership: Membership, branch: Branch
) -> list[Diagnosis]:
    try:
        app = await github.identity()
        protected = await protection.read(api, branch.name, app.id)
        protected = for_committer(protected, noreply_address(app.login))
        methods = (await repositories.get(api)).merge_methods
    except NotFound:
        # Only an empty repository lacks its default branch.
        empty = branch.name == membership.project.repos[branch.repo].default_branch
        return [] if empty else [words.no_such_branch(api.full_name, branch.name)]
    except GitHubError as error:
        return [words.no_answer("protection", str(error))]
    required = merge_requirements(branch, membership.train(branch.repo), protected, methods)
    names = Names(Snapshot(membership, {}, {}), github.web_url, audience=None)
    enforced = membership.config.mode is EnforcementMode.ENFORCE
    diagnoses = []
    for cause in required.problems:
        # With no check named, the rules still work; only the train has not been set up.
        serious = enforced and cause.code is not ReasonCode.CHECKS_UNSET
        level = Level.FAILED if serious else Level.WARNING
        diagnoses.append(words.protection_obstacle(level, cause, names))
    for each in required.waived:
        diagnoses.append(words.rule_skipped(api.full_name, branch.name, each.rule, each.ruleset))
    if required.by_api and protected.up_to_date:
        diagnoses.append(words.must_be_up_to_date(api.full_name, branch.name))
    if required.settings.scopes and not required.scopes:
        signed = bool(required.settings.sign_offs)
        diagnoses.append(words.scopes_unused(api.full_name, branch.name, signed, required.by_api))
    if len(membership.project.repos) > 1:
        for cause in find_hidden_rules(branch, required):
            diagnoses.append(words.protection_obstacle(Level.WARNING, cause, names))
    own = check_name(branch.name)
    if enforced and all(check.name != own for check in protected.checks):
        diagnoses.append(words.check_not_required(api.full_name, branch.name, own))
    if all(it.code is ReasonCode.CHECKS_UNSET for it in required.problems):
        diagnoses.append(words.way_of_landing(api.full_name, branch.name, required))
    return diagnoses
