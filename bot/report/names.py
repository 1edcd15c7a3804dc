"""How changes, branches and sources are named, for one audience."""

from collections.abc import Iterable
from dataclasses import dataclass
from urllib.parse import quote

from bot.report.markdown import code, link, listed, text
from rules.checks.snapshot import Snapshot
from rules.findings import RuleSource, SourceKind
from rules.keys import Branch, ChangeKey, CommitKey, PullKey, RepoId, Sha
from rules.rulebook.rule import Rule

_MOST_LISTED = 20


@dataclass(frozen=True, slots=True)
class Names:
    snapshot: Snapshot
    github_url: str
    audience: RepoId | None
    """The repository whose readers will see it. None: people who can read the whole project."""
    site_url: str | None = None

    def may_show(self, repo: RepoId) -> bool:
        """Whether this audience may see the repository's titles, paths and reasons."""
        project, known = self.snapshot.project, self.snapshot.repo(repo)
        if repo == self.audience or (known and not known.private):
            return True
        if repo not in project.repos:
            return False
        return self.audience is None or project.repos[self.audience].private

    def repo(self, repo: RepoId) -> str:
        """What people type before `#`."""
        known = self.snapshot.repo(repo)
        return self.snapshot.project.aliases.get(repo) or (known.full_name if known else "unknown")

    def plain_ref(self, key: ChangeKey) -> str:
        """A reference as people type it. Not Markdown."""
        mark = f"#{key.number}" if isinstance(key, PullKey) else f"@{key.sha[:8]}"
        return self.repo(key.repo) + mark

    def url(self, repo: RepoId, *path: str | int) -> str:
        known = self.snapshot.repo(repo)
        parts = [known.full_name, *map(str, path)] if known else []
        return "/".join([self.github_url.rstrip("/"), *map(quote, parts)])

    def url_of(self, key: ChangeKey) -> str:
        if isinstance(key, PullKey):
            return self.url(key.repo, "pull", key.number)
        return self.url(key.repo, "commit", key.sha)

    def page(self, key: PullKey | None = None) -> str | None:
        """The project's page on the status site, or a pull request's."""
        if self.site_url is None:
            return None
        project = self.snapshot.project
        home = f"{self.site_url.rstrip('/')}/projects/{project.repos[project.home].full_name}"
        return home if key is None else f"{home}/pulls/{quote(self.repo(key.repo))}/{key.number}"

    def ref(self, key: ChangeKey) -> str:
        name = self.repo(key.repo)
        return link(text(name) + self.plain_ref(key).removeprefix(name), self.url_of(key))

    def refs(self, keys: Iterable[ChangeKey], titled: bool = False) -> str:
        keys = list(keys)
        shown = [(self.titled if titled else self.ref)(key) for key in keys[:_MOST_LISTED]]
        more = len(keys) - len(shown)
        return listed([*shown, f"{more:,} more"] if more else shown)

    def titled(self, key: ChangeKey) -> str:
        pull = self.snapshot.pull(key)
        if pull is None or not self.may_show(key.repo):
            return self.ref(key)
        return f"{self.ref(key)} “{text(pull.title, 120)}”"

    def commits(self, repo: RepoId, shas: Iterable[Sha]) -> str:
        return self.refs(CommitKey(repo, sha) for sha in shas)

    def branch(self, branch: Branch) -> str:
        if self.may_show(branch.repo):
            return f"{text(self.repo(branch.repo))}'s {code(branch.name)}"
        return f"{text(self.repo(branch.repo))}'s branch"

    def why(self, rule: Rule) -> str:
        """Empty if it gives no reason, or gives it where this audience cannot read."""
        return text(rule.why) if self.may_show(rule.source.repo) else ""

    def file(self, repo: RepoId, path: str, line: int | None = None) -> str:
        """A file on the default branch."""
        known = self.snapshot.repo(repo)
        if known is None or not self.may_show(repo):
            return f"a file of {text(self.repo(repo))}"
        url = self.url(repo, "blob", known.default_branch, path) + (f"#L{line}" if line else "")
        return link(code(f"{path}:{line}" if line else path), url)

    def source(self, source: RuleSource) -> str:
        if source.number is None:
            return f"the config, {self.file(source.repo, source.path, source.line)}"
        key = PullKey(source.repo, source.number)
        line = f", line {source.line}" if source.line else ""
        match source.origin:
            case SourceKind.COMMAND:
                comment = link("a command", f"{self.url_of(key)}#{source.anchor}")
                return f"{comment} by {text(source.author)} on {self.ref(key)}"
            case SourceKind.PLAN:
                return f"the plan {self.ref(key)}"
            case SourceKind.FRAGMENT:
                return f"a release fragment of {self.ref(key)}"
        return f"the description of {self.ref(key)}{line}"
