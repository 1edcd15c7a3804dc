"""All that happened on GitHub's side, in order. Times are positions in `moments`."""

import re
from dataclasses import dataclass, field

from tests.simulation.oracle.truth import BRANCHES, Files, Moment, Pull, repo_of

_MARKER = re.compile(r"<!-- merge-train:(\S+) -->\n")


@dataclass(frozen=True)
class Move:
    """The bot moved a channel's branch, from moment `at - 1` to `at`."""

    at: int
    branch: tuple[str, str]
    forced: bool


@dataclass(frozen=True)
class Run:
    """A finished build of a candidate."""

    at: int
    repo: str
    candidate: str
    check: str
    files: Files
    conclusion: str


@dataclass(frozen=True)
class Said:
    at: int
    ref: str
    marker: str
    text: str


@dataclass(frozen=True)
class Command:
    at: int
    id: int
    ref: str
    words: str
    reply_opens: str = ""
    """How the reply must begin, where the story alone decides that."""


@dataclass
class Journal:
    hub: object
    moments: list[Moment] = field(default_factory=list)
    moves: list[Move] = field(default_factory=list)
    runs: list[Run] = field(default_factory=list)
    said: list[Said] = field(default_factory=list)
    commands: list[Command] = field(default_factory=list)
    rests: list[int] = field(default_factory=lambda: [0])
    """When the bot had nothing to do, and no failed work waited for another try."""
    lines: list[str] = field(default_factory=list)
    roots: dict[str, str] = field(default_factory=dict)
    """Each repository's first commit."""
    heads: dict[str, tuple[str, Files]] = field(default_factory=dict)
    """Every head that a pull request has had."""
    refs: list[str] = field(default_factory=list)
    parents: dict[str, tuple[str, Files]] = field(default_factory=dict)
    """What each child in a stack was opened on, and the files that this had then."""
    forks: set[str] = field(default_factory=set)
    described: set = field(default_factory=set)
    commanded: set = field(default_factory=set)
    frozen: set[str] = field(default_factory=set)
    _files: dict[str, Files] = field(default_factory=dict)

    def repo(self, name):
        return self.hub.names[f"acme/{name}"]

    def thread(self, ref):
        return self.repo(repo_of(ref)).issues[int(ref.partition("#")[2])]

    def carried(self, ref):
        return self.parents[ref][1] if ref in self.parents else frozenset()

    def unapproved_combinations(self):
        """The pull requests that the bot has opened to land several at once."""
        return [
            (name, pull.number)
            for name in self.roots
            for pull in self.repo(name).open_pulls.values()
            if f"{name}#{pull.number}" not in self.refs and _last_word(pull) != "APPROVED"
        ]

    def files(self, repo, commit):
        if commit not in self._files:
            git = self.repo(repo).git
            self._files[commit] = frozenset(
                (change.path, git.content(change.after.sha).decode() if change.after else "")
                for change in git.changes(self.roots[repo], commit)
            )
        return self._files[commit]

    def note(self, line):
        """Tell what has just happened, and give its time."""
        tips = {(repo, name): self.repo(repo).tip(name) for repo, name in BRANCHES}
        files = {branch: self.files(branch[0], tip) for branch, tip in tips.items()}
        pulls = {ref: self._pull(ref) for ref in self.refs}
        # A description's hold ends with its pull request.
        live = {r for r in self.described if r.kind != "hold" or pulls[r.subject].state == "open"}
        rules = frozenset(live | self.commanded)
        self.moments.append(Moment(tips, files, pulls, rules, frozenset(self.frozen)))
        self.lines.append(f"{len(self.lines):4} {line}")
        return len(self.moments) - 1

    def _pull(self, ref):
        pull = self.thread(ref)
        squashed = pull.closed_at and any(label.name == "landed" for label in pull.labels)
        state = "merged" if pull.merged_by or squashed else pull.state
        parent = self.parents[ref][0] if ref in self.parents else None
        stacked_on = None if (repo_of(ref), pull.base_ref) in BRANCHES else pull.base_ref
        base = self.thread(parent).base_ref if stacked_on else pull.base_ref
        files = self.heads[pull.head_sha][1]
        return Pull(ref, base, pull.head_sha, files, state, _last_word(pull), parent, stacked_on)

    def overhear(self, delivery):
        """Note what the bot does, as GitHub announces it."""
        payload = delivery.payload
        if payload["sender"]["login"] != delivery.app.bot.login:
            return
        repo = payload["repository"]["name"]
        if delivery.name == "push":
            self._note_push(repo, payload)
        elif delivery.event == "pull_request" and payload["action"] != "labeled":
            ref, pull = f"{repo}#{payload['number']}", payload["pull_request"]
            what = "merged" if pull["merged_at"] else payload["action"]
            self.note(f"    {ref}, for {pull['base']['ref']}, is {what}")
        elif delivery.name == "issue_comment.created":
            _, marker, text = _MARKER.split(payload["comment"]["body"], maxsplit=1)
            if marker != "status":
                ref = f"{repo}#{payload['issue']['number']}"
                at = self.note(f"    the bot says on {ref}: {_brief(text)}")
                self.said.append(Said(at, ref, marker, text))

    def _note_push(self, repo, push):
        branch = repo, push["ref"].removeprefix("refs/heads/")
        if push["deleted"]:
            return
        paths = sorted(path for path, _ in self.files(repo, push["after"]))
        if branch in BRANCHES:
            at = self.note(f"    THE BOT MOVES {':'.join(branch)}, which now has {paths}")
            self.moves.append(Move(at, branch, push["forced"]))
        else:
            self.note(f"    the bot pushes {':'.join(branch)} with {paths}")

    def note_run(self, build, conclusion):
        at = self.note(f"    {build.name} on {build.repo}:{build.branch}: {conclusion}")
        files = self.files(build.repo, build.sha)
        self.runs.append(Run(at, build.repo, build.branch, build.name, files, conclusion))


def _last_word(pull):
    state = pull.reviews[-1].state if pull.reviews else ""
    return "" if state == "DISMISSED" else state


def _brief(markdown):
    return " ".join(re.sub(r"\]\(http[^)]*\)", "]", markdown).split())[:220]
