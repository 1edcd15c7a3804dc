"""Works out which repositories form a project. Both sides must agree, each in its own file."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from rules.branch_channels import build_channels
from rules.config.parser import parse_config
from rules.config.settings import (
    CONFIG_PATHS,
    EVERY_REPO,
    ChannelSettings,
    Config,
    FragmentSettings,
    ProjectPointer,
    TrainSettings,
)
from rules.keys import Branch, RepoId
from rules.language.references import NameScope
from rules.problems import Problem, ProblemCode, unknown_choice
from rules.project import Project, Repo


@dataclass(frozen=True, slots=True)
class RepoConfigFile:
    """A repository, and the config file on its default branch."""

    repo: Repo
    content: bytes | str | None = None
    """None: it has no file."""
    last_valid: bytes | str | None = None
    """The newest content in which `read_config` found no problem."""
    path: str = CONFIG_PATHS[0]
    former_names: tuple[str, ...] = ()
    """Its `owner/name` before renames and transfers, which files may still use."""


@dataclass(frozen=True, slots=True)
class FileProblem:
    """A problem in one repository's config file."""

    repo: RepoId
    path: str
    problem: Problem


@dataclass(frozen=True, slots=True)
class Membership:
    """A project with its config, and the names by which its repositories are known."""

    project: Project
    config: Config
    """The live one, else the last valid one, else the defaults."""
    problems: tuple[FileProblem, ...]
    """Any of these means that the live config is broken."""
    notices: tuple[FileProblem, ...]
    """Listed repositories that are not part of the project. The others carry on."""
    names: Mapping[str, RepoId]
    """Every known repository, by `owner/name` in lower case."""
    port_targets: frozenset[str] = frozenset()
    """The names of the branches that are channels because a writer asked for a port."""

    def with_branches(
        self, branches: Iterable[Branch], port_targets: frozenset[str]
    ) -> "Membership":
        """With the channels that these branches make, beside those that the config names."""
        channels = build_channels(self.config, self.project, branches, port_targets)
        project = replace(self.project, channels=channels)
        return replace(self, project=project, port_targets=port_targets)

    def fragments(self, repo: RepoId) -> FragmentSettings:
        return self.config.settings_of(self.project.aliases[repo]).fragments

    def train(self, repo: RepoId) -> TrainSettings:
        return self.config.settings_of(self.project.aliases[repo]).train

    def channel(self, name: str) -> ChannelSettings:
        channel = self.project.channels.get(name)
        if channel and channel.found_by:
            return self.config.channels[channel.found_by]
        settings = self.config.channels.get(name)
        return ChannelSettings() if settings is None or settings.has_pattern else settings

    def expected_differences(self, channel: str, repo: RepoId) -> tuple[str, ...]:
        patterns = self.channel(channel).expected_differences
        return patterns.get(self.project.aliases[repo], patterns.get(EVERY_REPO, ()))

    def full_name(self, written: str, here: RepoId) -> str:
        """The `owner/name` that a reference's repository stands for, known or not."""
        if "/" in written:
            return written
        members = [repo.full_name for repo in self.project.repos.values()]
        by_key = {key.lower(): name for key, name in self.config.repos.items()}
        by_name = {
            _short_name(name).lower(): name for name in [*self.config.repos.values(), *members]
        }
        repos = self.project.repos
        owner = repos.get(here, repos[self.project.home]).full_name.partition("/")[0]
        sibling = f"{owner}/{written}"
        if self.names.get(sibling.lower()) in repos:
            by_name[written.lower()] = sibling
        return by_key.get(written.lower()) or by_name.get(written.lower(), sibling)

    def resolve(self, written: str | None, here: RepoId) -> RepoId | None:
        """The repository that a reference written in `here` names. It may be no member."""
        return here if written is None else self.names.get(self.full_name(written, here).lower())

    def scope(self, here: RepoId) -> NameScope:
        written = {*self.names, *map(_short_name, self.names), *map(str.lower, self.config.repos)}
        owners = {name: self.resolve(name, here) for name in written}
        return NameScope(
            channels=tuple(self.project.channels),
            own_names=frozenset(name for name, repo in owners.items() if repo == here),
            repo_names=frozenset(written),
        )


def membership_of(repo: RepoId, files: Iterable[RepoConfigFile]) -> Membership:
    """The project that `repo` belongs to. `files` holds it and every repository in reach."""
    configs = _ConfigFiles(files)
    return configs.assemble(configs.home_of(repo))


def find_homes(files: Iterable[RepoConfigFile]) -> dict[RepoId, RepoId]:
    """Each repository's home, which is itself unless it has joined another's project."""
    configs = _ConfigFiles(files)
    return {repo: configs.home_of(repo) for repo in configs.files}


def _short_name(full_name: str) -> str:
    return full_name.rpartition("/")[2]


class _ConfigFiles:
    def __init__(self, files: Iterable[RepoConfigFile]) -> None:
        self.files = {file.repo.id: file for file in files}
        former = {name: repo for repo, file in self.files.items() for name in file.former_names}
        current = {file.repo.full_name: repo for repo, file in self.files.items()}
        self.names = {name.lower(): repo for name, repo in [*former.items(), *current.items()]}
        self._read: dict[RepoId, tuple[Config | ProjectPointer, tuple[Problem, ...]]] = {}

    def read(self, repo: RepoId) -> tuple[Config | ProjectPointer, tuple[Problem, ...]]:
        """What is in force, and what is wrong with the live file."""
        if repo not in self._read:
            file = self.files[repo]
            live = parse_config(file.content or "")
            value = live.value or parse_config(file.last_valid or "").value or Config()
            if isinstance(value, ProjectPointer) and self.names.get(value.home.lower()) == repo:
                value = Config()
            self._read[repo] = value, live.problems
        return self._read[repo]

    def listed(self, config: Config) -> dict[RepoId, str]:
        found = {key: self.names.get(name.lower()) for key, name in config.repos.items()}
        return {repo: key for key, repo in found.items() if repo is not None}

    def home_of(self, repo: RepoId) -> RepoId:
        pointer = self.read(repo)[0]
        home = self.names.get(pointer.home.lower()) if isinstance(pointer, ProjectPointer) else None
        if home is None:
            return repo
        config = self.read(home)[0]
        return home if isinstance(config, Config) and repo in self.listed(config) else repo

    def assemble(self, home: RepoId) -> Membership:
        value = self.read(home)[0]
        config = value if isinstance(value, Config) else Config()
        listed = self.listed(config)
        aliases = {repo: key for repo, key in listed.items() if self.home_of(repo) == home}
        aliases.setdefault(home, self._own_key(home, config))
        repos = {repo: self.files[repo].repo for repo in aliases}
        project = Project(home, repos, aliases, {})
        project = replace(project, channels=build_channels(config, project))
        problems = [self._at(repo, each) for repo in repos for each in self.read(repo)[1]]
        problems += [self._at(home, each) for each in self._disagreements(home, value)]
        problems += [
            self._at(
                home, unknown_choice(ProblemCode.UNKNOWN_CHANNEL, name, project.channels, line=line)
            )
            for name, line in config.channel_lines.items()
            if name not in project.channels and name not in config.channels
        ]
        notices = [self._at(home, each) for each in self._non_members(config, project)]
        if not config.repos:
            config = replace(config, repos={aliases[home]: repos[home].full_name})
        return Membership(project, config, tuple(problems), tuple(notices), self.names)

    def _at(self, repo: RepoId, problem: Problem) -> FileProblem:
        return FileProblem(repo, self.files[repo].path, problem)

    def _own_key(self, home: RepoId, config: Config) -> str:
        """The home's key. With no `repos:`, that is its name without the owner, or an old one."""
        file = self.files[home]
        names = {_short_name(name).lower() for name in (file.repo.full_name, *file.former_names)}
        used = (key for key in config.repo_lines if key.lower() in names and not config.repos)
        return next(used, _short_name(file.repo.full_name))

    def _disagreements(self, home: RepoId, value: Config | ProjectPointer) -> list[Problem]:
        own_name = self.files[home].repo.full_name
        if isinstance(value, ProjectPointer):
            known = value.home.lower() in self.names
            code = ProblemCode.NOT_INVITED if known else ProblemCode.HOME_UNREACHABLE
            return [Problem(code, value.line, "project", value.home, own_name)]
        if not value.repos:
            own = self._own_key(home, value)
            return [
                unknown_choice(ProblemCode.UNKNOWN_REPO, key, [own], line=line)
                for key, line in value.repo_lines.items()
                if key != own
            ]
        if home not in self.listed(value):
            line = min(value.repo_lines.values(), default=None)
            return [Problem(ProblemCode.HOME_NOT_LISTED, line, "repos", own_name)]
        return []

    def _non_members(self, config: Config, project: Project) -> list[Problem]:
        home = project.repos[project.home].full_name
        notices = []
        for key, name in config.repos.items():
            repo = self.names.get(name.lower())
            if repo not in project.repos:
                code = ProblemCode.REPO_UNREACHABLE if repo is None else ProblemCode.NOT_JOINED
                notices.append(Problem(code, config.repo_lines.get(key), key, name, home))
        return notices
