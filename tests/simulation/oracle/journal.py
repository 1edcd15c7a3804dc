"""All that happened on GitHub's side, in order. Times are positions in `moments`."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from tests.simulation.oracle import phrases
from tests.simulation.oracle.marks import Label, Marks
from tests.simulation.oracle.records import (
    Command,
    Move,
    Override,
    Press,
    Push,
    Read,
    Result,
    Run,
    Said,
    Tag,
)
from tests.simulation.oracle.requirements import Requirements
from tests.simulation.oracle.truth import (
    BRANCHES,
    HOME,
    Files,
    Moment,
    Pull,
    Rule,
    config_in,
    repo_of,
)

_MARKER = re.compile(r"<!-- merge-train:(\S+) -->\n")
_PORT = re.compile(r"merge-train-port/.*/(\d+)")
_PROPOSAL = re.compile(r"merge-train-(sync|revert)/.*")
_RULE = re.compile(r"(?m)^(Do-Not-Merge|Take-With|After|Depends-On): (.*)")
_KINDS = {"Take-With": "take", "After": "after", "Depends-On": "needs"}


@dataclass
class Journal:
    hub: object
    moments: list[Moment] = field(default_factory=list)
    moves: list[Move] = field(default_factory=list)
    pushes: list[Push] = field(default_factory=list)
    runs: list[Run] = field(default_factory=list)
    said: list[Said] = field(default_factory=list)
    commands: list[Command] = field(default_factory=list)
    """Comments and labellings."""
    presses: list[Press] = field(default_factory=list)
    removals: list[tuple[int, str]] = field(default_factory=list)
    """When a person took the queueing label off which pull request."""
    reads: list[Read] = field(default_factory=list)
    """The train's own."""
    stale: list[Read] = field(default_factory=list)
    rests: list[int] = field(default_factory=lambda: [0])
    """When the bot had nothing to do, and no failed work waited for another try."""
    starts: list[int] = field(default_factory=list)
    refusals: list[int] = field(default_factory=list)
    """When an attempt to move a channel's branch had failed."""
    store_losses: list[int] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)
    roots: dict[str, str] = field(default_factory=dict)
    """Each repository's first commit."""
    first_config: str = ""
    heads: dict[str, tuple[str, Files]] = field(default_factory=dict)
    """Every head that a pull request has had, in order."""
    refs: list[str] = field(default_factory=list)
    authors: dict[str, str] = field(default_factory=dict)
    """Of the change, even where the bot has opened the pull request."""
    parents: dict[str, tuple[str, Files]] = field(default_factory=dict)
    """What each child in a stack was opened on, and the files that this had then."""
    undoes: dict[str, Files] = field(default_factory=dict)
    reverted: set[tuple[str, str]] = field(default_factory=set)
    """Pull requests, each with a branch on which someone has reverted it."""
    described: set = field(default_factory=set)
    commanded: set = field(default_factory=set)
    excluded: dict[str, tuple[Rule, tuple[str, ...]]] = field(default_factory=dict)
    """What a plan keeps out, as a hold, with the plan's steps."""
    frozen: set[str] = field(default_factory=set)
    protection: dict = field(default_factory=lambda: defaultdict(Requirements))
    in_doubt: set[str] = field(default_factory=set)
    """Pull requests that the bot may block for reasons which the oracle does not follow."""
    channel_names: dict[str, str] = field(default_factory=dict)
    branch_names: dict[tuple[str, str], str] = field(default_factory=dict)
    """The oracle keeps to the first names. These are the present ones, where they differ."""
    proposals: dict[str, str] = field(default_factory=dict)
    """The bot's own pull requests, each with `sync` or `revert`."""
    to_revert: dict[str, tuple[str, Files]] = field(default_factory=dict)
    """Each change that `revert` was asked for, with a tip that has it, and its code."""
    overrides: list[Override] = field(default_factory=list)
    tags: list[Tag] = field(default_factory=list)
    rival_tags: list[Tag] = field(default_factory=list)
    """Those that people made."""
    tip_results: list[Result] = field(default_factory=list)
    _files: dict[str, Files] = field(default_factory=dict)

    def repo(self, name):
        return self.hub.names[f"acme/{name}"]

    def thread(self, ref):
        return self.repo(repo_of(ref)).issues[int(ref.partition("#")[2])]

    def is_fork(self, ref):
        return self.authors[ref] == "outsider"

    def name_of(self, branch):
        return self.branch_names.get(branch, branch[1])

    def _branch(self, repo, name):
        """The channel's branch that now has this name, if any."""
        return next((it for it in BRANCHES if (it[0], self.name_of(it)) == (repo, name)), None)

    def carried(self, ref):
        return self.parents[ref][1] if ref in self.parents else frozenset()

    def unapproved_combinations(self):
        """The pull requests that the bot has opened to land several at once."""
        return [
            (name, pull.number)
            for name in self.roots
            for pull in self.repo(name).open_pulls.values()
            if f"{name}#{pull.number}" not in self.refs
            if not any(review.state == "APPROVED" for review in pull.reviews)
        ]

    def files(self, repo, commit):
        if commit not in self._files:
            git = self.repo(repo).git
            files = {
                change.path: git.content(change.after.sha).decode() if change.after else ""
                for change in git.changes(self.roots[repo], commit)
            }
            for ref, (tip, code) in self.to_revert.items():
                if repo_of(ref) == repo and git.reaches(commit, tip):
                    files = dict.fromkeys(dict(code), "") | files
            self._files[commit] = frozenset(files.items())
        return self._files[commit]

    def note(self, line):
        """Tell what has just happened, and give its time."""
        tips = {branch: self.repo(branch[0]).tip(self.name_of(branch)) for branch in BRANCHES}
        files = {branch: self.files(branch[0], tip) for branch, tip in tips.items()}
        pulls = {ref: self._pull(ref) for ref in self.refs}
        # A description's hold ends with its pull request, and a plan's once its steps have landed.
        described = self.described.union(*map(self._rules_of_the_bot, self.proposals))
        live = {r for r in described if r.kind != "hold" or pulls[r.subject].state == "open"}
        for rule, steps in self.excluded.values():
            if all(pulls[ref].files <= files[pulls[ref].branch] for ref in steps):
                self.in_doubt.update(self.refs)
            else:
                live.add(rule)
        home, accounts = self.repo(HOME[0]), self.hub.accounts.values()
        moment = Moment(
            tips,
            files,
            pulls,
            frozenset(live | self.commanded),
            frozenset(self.frozen),
            frozenset(it.login for it in accounts if it.type == "Bot" or home.grants(it, "write")),
            {branch: self.protection[branch] for branch in BRANCHES},
            config_in(files[HOME]) or self.first_config,
            frozenset(self.reverted),
            {ref: self.marks(ref) for ref in self.refs},
            frozenset(
                (name, it.login)
                for name in self.roots
                for it in accounts
                if self.repo(name).grants(it, "admin")
            ),
            {
                it.ref: it.holds
                for it in self.overrides
                if it.stands and pulls[it.ref].head == it.head
            },
        )
        for press in self.presses:
            if press.at is None and press.delivery.headers and press.delivery.status != "pending":
                press.at = len(self.moments)
        self.moments.append(moment)
        self.lines.append(f"{len(self.lines):4} {line}")
        return len(self.moments) - 1

    def _rules_of_the_bot(self, ref):
        """As a person reads its description. `Proposals` judges whether they are enough."""
        for key, words in _RULE.findall(self.thread(ref).body or ""):
            if key not in _KINDS:
                yield Rule("hold", ref)
            else:
                yield from (Rule(_KINDS[key], ref, it) for it in re.findall(r"\w+#\d+", words))

    def _pull(self, ref):
        pull, repo = self.thread(ref), repo_of(ref)
        if ref in self.proposals and pull.head_sha not in self.heads:
            base = self.files(repo, self.repo(repo).tip(pull.base_ref))
            self.heads[pull.head_sha] = ref, self.files(repo, pull.head_sha) - base
        squashed = pull.closed_at and any(label.name == "landed" for label in pull.labels)
        state = "merged" if pull.merged_by or squashed else pull.state
        parent = self.parents[ref][0] if ref in self.parents else None
        stacked_on = pull.base_ref if parent and (repo, pull.base_ref) not in BRANCHES else None
        base = self.thread(parent).base_ref if stacked_on else pull.base_ref
        base = (self._branch(repo, base) or (repo, base))[1]
        reviews = frozenset({it.user.login: it.state for it in pull.reviews}.items())
        files, author = self.heads[pull.head_sha][1], self.authors[ref]
        is_sync = self.proposals.get(ref) == "sync"
        return Pull(
            ref, base, pull.head_sha, files, state, author, reviews, parent, stacked_on, is_sync
        )

    def marks(self, ref):
        pull = self.thread(ref)
        pushes = [it for it in pull.head_repo.activity if it.ref == f"refs/heads/{pull.head_ref}"]

        def pushers(since):
            return frozenset(it.actor.login for it in pushes if it.id > since)

        last = {it.label.name: it for it in pull.events if it.event == "labeled"}
        on = (last[label.name] for label in pull.labels)
        labels = frozenset(Label(it.label.name, it.actor.login, pushers(it.id)) for it in on)
        reviews = {it.user.login: (it.state, it.commit) for it in pull.reviews}
        approvers = {who for who in reviews if reviews[who] == ("APPROVED", pull.head_sha)}
        approvers = frozenset(approvers - {self.authors[ref]})
        return Marks(pull.title, labels, pull.user.login, pushers(0), approvers)

    def is_by_api(self, move):
        tip = self.moments[move.at].tips[move.branch]
        pushes = self.repo(move.branch[0]).activity
        return any((it.after, it.kind) == (tip, "pr_merge") for it in pushes)

    def note_read(self, path):
        self.reads.append(Read(len(self.moments) - 1, path))

    def note_stale(self, path, shows):
        self.stale.append(Read(len(self.moments) - 1, path, shows))
        self.note(f"    GitHub answers {path} as at {shows}")

    def overhear(self, delivery):
        """Note what the bot does, as GitHub announces it."""
        payload = delivery.payload
        if payload["sender"]["login"] != delivery.app.bot.login:
            return
        repo = payload["repository"]["name"]
        if delivery.name == "push":
            self._note_push(repo, payload)
        elif delivery.event == "pull_request" and payload["action"] == "unlabeled":
            self.note(
                f"    the bot takes {payload['label']['name']} off {repo}#{payload['number']}"
            )
        elif delivery.event == "pull_request" and payload["action"] != "labeled":
            ref, pull = f"{repo}#{payload['number']}", payload["pull_request"]
            if port := _PORT.fullmatch(pull["head"]["ref"]):
                self._note_port(ref, f"{repo}#{port[1]}", pull)
            elif (own := _PROPOSAL.fullmatch(pull["head"]["ref"])) and ref not in self.refs:
                self._note_proposal(ref, own[1])
            what = "merged" if pull["merged_at"] else payload["action"]
            self.note(f"    {ref}, for {pull['base']['ref']}, is {what}")
        elif delivery.name == "issue_comment.created":
            _, marker, text = _MARKER.split(payload["comment"]["body"], maxsplit=1)
            if marker != "status":
                ref = f"{repo}#{payload['issue']['number']}"
                if text.startswith(phrases.NOT_ADOPTED):  # So the plan stays as it was.
                    self.excluded.clear()
                for override in self.overrides:
                    if marker == f"reply-comment-{override.id}":
                        override.stands &= text.startswith(phrases.WAIVED)
                at = self.note(f"    the bot says on {ref}: {_brief(text)}")
                self.said.append(Said(at, ref, marker, text))

    def _note_port(self, ref, original, pull):
        head, base = (self.files(repo_of(ref), pull[end]["sha"]) for end in ("head", "base"))
        self.heads.setdefault(pull["head"]["sha"], (ref, head - base))
        if ref not in self.refs:
            self.refs.append(ref)
            self.authors[ref] = self.authors[original]
            self.commanded.add(Rule("twin", ref, original))

    def _note_proposal(self, ref, kind):
        self.refs.append(ref)
        self.proposals[ref] = kind
        asked = (it.by for it in self.commands if it.words.startswith(kind))
        self.authors[ref] = next((it for it in asked if it != "outsider"), "outsider")
        if kind == "revert":
            own = (code for it, (_, code) in self.to_revert.items() if repo_of(it) == repo_of(ref))
            self.undoes[ref] = frozenset().union(*own)

    def _note_push(self, repo, push):
        if push["ref"].startswith("refs/tags/"):
            name = push["ref"].removeprefix("refs/tags/")
            at = self.note(f"    THE BOT TAGS {repo} as {name}")
            self.tags.append(Tag(at, repo, name, push["after"], push["created"]))
            return
        name = push["ref"].removeprefix("refs/heads/")
        if push["deleted"]:
            return
        files = self.files(repo, push["after"])
        paths = sorted(path for path, _ in files)
        if branch := self._branch(repo, name):
            at = self.note(f"    THE BOT MOVES {repo}:{name}, which now has {paths}")
            self.moves.append(Move(at, branch, push["forced"], *self._steps(repo, push)))
        elif not (_PORT.fullmatch(name) or _PROPOSAL.fullmatch(name)):
            at = self.note(f"    the bot pushes {repo}:{name} with {paths}")
            self.pushes.append(Push(at, repo, name, files))

    def _steps(self, repo, push):
        git, line = self.repo(repo).git, [push["after"]]
        while not git.reaches(push["before"], line[-1]):
            line.append(git.commit(line[-1]).parents[0])
        commits = push["before"], *reversed(line[:-1] or line)
        merges = tuple(len(git.commit(it).parents) > 1 for it in commits)
        return tuple(self.files(repo, it) for it in commits), merges

    def note_run(self, build, conclusion, by_ci=True):
        poster = "" if by_ci else ", says someone other than CI"
        at = self.note(f"    {build.name} on {build.repo}:{build.branch}: {conclusion}{poster}")
        files = self.files(build.repo, build.sha)
        where = build.repo, build.branch, build.sha, files, build.changed
        self.runs.append(Run(at, *where, build.name, conclusion, by_ci))


def _brief(markdown):
    return " ".join(re.sub(r"(?<=\])\(http[^)]*\)|<!--.*?-->", "", markdown).split())[:220]
