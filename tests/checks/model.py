"""Small projects for the pure rules, in which a set says what is on each branch."""

from rules.checks.merge_order import find_cycles
from rules.checks.snapshot import Snapshot
from rules.checks.verdicts import judge_pull
from rules.content import IsAncestor, OwnCommits, Presence, PresenceOn, PresenceState
from rules.facts import Facts
from rules.findings import RuleSource, SourceKind
from rules.keys import Branch, PullKey
from rules.membership import RepoConfigFile, membership_of
from rules.problems import Problem, ProblemCode
from rules.project import Repo
from rules.pulls import Pull, PullState
from rules.rulebook.builder import Rulebook
from rules.rulebook.faults import UnreadableLine
from rules.rulebook.rule import Rule, RuleIndex
from rules.twins.questions import CompareTwins, Surplus, TwinComparison
from rules.vocabulary import Likeness, RuleKind

REPO = 1
_CONFIG = "channels: {canonical: {branches: main}, beta: {branches: beta}, next: {branches: next}}"
_MEMBERSHIP = membership_of(REPO, [RepoConfigFile(Repo(REPO, "acme/app", "main"), _CONFIG)])
_BRANCHES = ("main", "beta", "next")


def key(number):
    return PullKey(REPO, number)


def base_of(number):
    """Pull requests 1-9 are for main, 11-19 for beta, and 21-29 for next."""
    return _BRANCHES[number // 10]


def rule(line):
    """`1 needs 2`, `1 hold` or `1 twins 11`, and then `partial`, `in:beta` or `untrusted`."""
    subject, kind, *rest = line.split()
    target = key(int(rest.pop(0))) if rest and rest[0].isdigit() else None
    source = RuleSource(SourceKind.DESCRIPTION, REPO, int(subject), trusted="untrusted" not in rest)
    likeness = next((each for each in Likeness if each in rest), Likeness.SAME)
    channels = tuple(word.removeprefix("in:") for word in rest if word.startswith("in:"))
    return Rule(RuleKind(kind), key(int(subject)), target, source, "", likeness, channels)


class _Git(dict):
    def __init__(self, merged, partly):
        self.merged, self.partly = merged, partly

    def __missing__(self, question):
        if isinstance(question, PresenceOn):
            number = int(question.change.head)
            if number in self.merged and base_of(number) == question.tip.partition("@")[0]:
                return Presence(PresenceState.PRESENT)
            return Presence(
                PresenceState.PARTIAL if number in self.partly else PresenceState.ABSENT
            )
        if isinstance(question, CompareTwins):
            return TwinComparison((Surplus(),) * len(question.originals + question.copies))
        if isinstance(question, OwnCommits):
            return (question.change.head,)
        return False if isinstance(question, IsAncestor) else ()


class Model:
    def __init__(self, lines, merged=(), closed=(), partly=(), numbers=(), faulty=()):
        rules = [rule(line) for line in lines]
        numbers = {*numbers, *(end.number for each in rules for end in each.ends)}
        states = dict.fromkeys(closed, PullState.CLOSED) | dict.fromkeys(merged, PullState.MERGED)
        pulls = {key(n): _pull(n, states.get(n, PullState.OPEN)) for n in sorted(numbers)}
        tips = {
            Branch(REPO, name): f"{name}@{sorted(n for n in merged if base_of(n) == name)}"
            for name in _BRANCHES
        }
        book = RuleIndex(each for each in rules if each.subject != each.target)
        faults = {
            each.subject: (
                UnreadableLine(problem=Problem(next(iter(ProblemCode))), source=each.source),
            )
            for each in map(rule, faulty)
        }
        self.snapshot = Snapshot(_MEMBERSHIP, pulls, tips, Rulebook(book, faults))
        self._git = _Git(merged, partly)

    @property
    def facts(self):
        return Facts(self._git)

    def judge_all(self):
        judged = {
            p.key: judge_pull(self.snapshot, p.key, self.facts) for p in self.snapshot.open_pulls
        }
        return judged | {
            k: judged[k].with_findings(cycle) for k, cycle in find_cycles(judged).items()
        }


def _pull(number, state):
    base, head = Branch(REPO, base_of(number)), Branch(REPO, f"pr-{number}")
    return Pull(key(number), "Title", "maintainer", "", state, str(number), head, base, "base")
