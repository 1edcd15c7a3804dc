"""Names changes, branches, rules and their sources in Markdown."""

from collections.abc import Iterable
from dataclasses import dataclass
from urllib.parse import quote

from bot.report.markdown import code, link, listed, text
from rules.checks.snapshot import Snapshot
from rules.findings import RuleSource, SourceKind
from rules.keys import Branch, ChangeKey, CommitKey, PullKey, RepoId, Sha
from rules.rulebook.rule import Rule
from rules.vocabulary import Likeness, RuleKind

_MOST_LISTED = 20
_VERBS = {
    RuleKind.NEEDS: "needs",
    RuleKind.AFTER: "goes after",
    RuleKind.TAKE_WITH: "must land together with",
    RuleKind.TWINS: "is a twin of",
    RuleKind.SUPERSEDES: "supersedes",
    RuleKind.INCLUDES: "includes",
    RuleKind.PAIRS_WITH: "pairs with",
    RuleKind.LANDED_AS: "landed as",
}
_TWINS = {Likeness.ADAPTED: "is an adapted twin of", Likeness.PARTIAL: "is a partial twin of"}


@dataclass(frozen=True, slots=True)
class Names:
    """Names and links a project's things for one audience, and hides what that may not read."""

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
            return self.url(key.repo, "issues" if self.snapshot.issue(key) else "pull", key.number)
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
        needed = self.snapshot.issue(key)
        known = needed.issue if needed and needed.issue.title else self.snapshot.pull(key)
        if known is None or not self.may_show(key.repo):
            return self.ref(key)
        return f"{self.ref(key)} “{text(known.title, 120)}”"

    def commits(self, repo: RepoId, shas: Iterable[Sha]) -> str:
        return self.refs(CommitKey(repo, sha) for sha in shas)

    def branch(self, branch: Branch) -> str:
        if self.may_show(branch.repo):
            return f"{text(self.repo(branch.repo))}'s {code(branch.name)}"
        return f"{text(self.repo(branch.repo))}'s branch"

    def why(self, rule: Rule) -> str:
        """The rule's reason. Empty if it has none, or gives it where this audience cannot read."""
        return text(rule.why) if self.may_show(rule.source.repo) else ""

    def reason(self, rule: Rule) -> str:
        """`why` as a full sentence."""
        why = self.why(rule)
        if why and rule.source.origin is SourceKind.FRAGMENT:
            return f"The fragment {code(rule.why)} is required."
        return f"Reason: “{why}”" if why else ""

    def rule(self, rule: Rule, titled: bool = True) -> str:
        """The rule as a sentence, with no full stop and without its reason."""
        name = self.titled if titled else self.ref
        if rule.target is None:
            claim = "is held" if rule.kind is RuleKind.HOLD else "needs no twin"
        else:
            claim = f"{_TWINS.get(rule.likeness, _VERBS[rule.kind])} {name(rule.target)}"
        limit = f", in {listed([text(it) for it in rule.channels])} only" if rule.channels else ""
        return f"{name(rule.subject)} {claim}{limit}"

    def file(self, repo: RepoId, path: str, line: int | None = None) -> str:
        """A link to a file on the default branch."""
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
