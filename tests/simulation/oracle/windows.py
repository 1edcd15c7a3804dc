"""How old the bot's knowledge of a fact may be when it moves a branch.

Nobody can look and push in one instant, so a condition need only hold at some moment of its window,
which ends with the push. The window opens at the latest of:

- the start of the attempt: a refused push, a restart or a rest calls for reading everything again;
- the train's last read of that fact;
- for the facts that must be read last, its last read of comments.

An answer that GitHub gave from a lagging replica opens it again, back to the moment that it showed.
"""

import re
from dataclasses import dataclass

_COMMENTS = r"/issues/comments$"


@dataclass(frozen=True)
class Fact:
    paths: str
    """A pattern for the requests that tell of it."""
    is_read_last: bool = False
    is_timed: bool = True
    """False if the bot also reads it for other ends, so that a read says nothing of a decision."""


COMMANDS = Fact(_COMMENTS)
RULES = Fact(rf"{_COMMENTS}|/pulls(/\d+)?$|/issues(/\d+)?$|/git/|/branches")
CONFIG = Fact("/git/|/branches", is_timed=False)
ANYTHING = Fact("", is_timed=False)


def reviews_of(ref):
    return Fact(rf"{_path(ref, 'pulls')}/reviews$", is_read_last=True)


def head_of(ref):
    return Fact(rf"{_path(ref, 'pulls')}$|/pulls$", is_read_last=True, is_timed=False)


def events_of(ref):
    return Fact(rf"{_path(ref, '(issues|pulls)')}(/events)?$", is_timed=False)


def labellings_of(ref, with_policies):
    """A policy's proof reads the timeline for other ends too."""
    return Fact(rf"{_path(ref, 'issues')}/events$", is_timed=not with_policies)


def proof_of(ref):
    paths = rf"{events_of(ref).paths}|/pulls$|/activity$|/reviews$|/permission$|{CONFIG.paths}"
    return Fact(paths, is_timed=False)


def results_in(repo):
    return Fact(rf"/{repo}/(commits/\w+/(check-|status)|actions/)", is_read_last=True)


def protection_in(repo):
    return Fact(rf"/{repo}/(rules|branches/)", is_read_last=True)


def access_of(login=r"[^/]+"):
    return Fact(rf"/collaborators/{login}/permission$")


def _path(ref, kind):
    repo, _, number = ref.partition("#")
    return f"/{repo}/{kind}/{number}"


def opens(journal, fact, attempt, push):
    """The first moment of the window, for an attempt from that time to that push."""
    reads = [read for read in journal.reads if attempt <= read.at < push]
    start = attempt
    if fact.is_read_last:
        start = max([start, *(it.at for it in reads if re.search(_COMMENTS, it.path))])
    last = {it.path: it.at for it in reads if fact.is_timed and re.search(fact.paths, it.path)}
    start = max(start, min(last.values(), default=0))
    stale = (it for it in journal.stale if attempt <= it.at < push)
    return min([start, *(it.shows for it in stale if re.search(fact.paths, it.path))])
