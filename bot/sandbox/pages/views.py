"""A read-only look at public repositories, to see what a pull request's author would."""

import re

from aiohttp import web
from markdown_it import MarkdownIt
from markupsafe import Markup

from bot.sandbox.pages.visits import Visit, page, render
from bot.sandbox.refusals import not_found
from bot.sandbox.shapes.issues import html_url
from bot.sandbox.state import CheckRun, Issue, Pull, Repo

CODE_OR_COMMENT = re.compile(r"(`+).*?\1|(?P<comment><!--.*?-->)", re.DOTALL)


def _markdown(text: str | None) -> Markup:
    """HTML stays text, apart from comments, which are hidden."""
    shown = CODE_OR_COMMENT.sub(lambda found: "" if found["comment"] else found[0], text or "")
    return Markup(MarkdownIt("js-default").render(shown))


def _state(issue: Issue) -> str:
    return "merged" if isinstance(issue, Pull) and issue.merged_by else issue.state


def _runs(repo: Repo, sha: str) -> list[CheckRun]:
    return [run for suite in repo.suites.get(sha, []) for run in suite.latest]


def _view(template: str, **values: object) -> web.Response:
    return render(
        template, 200, markdown=_markdown, state=_state, url=html_url, runs=_runs, **values
    )


def _repo(visit: Visit) -> Repo:
    repo = visit.hub.find_repo(f"{visit.args['owner']}/{visit.args['repo']}")
    if repo is None or repo.private:
        raise not_found("There is no such public repository.")
    return repo


@page("GET /")
def show_all(visit: Visit) -> web.Response:
    return _view("repos", repos=[repo for repo in visit.hub.repos.values() if not repo.private])


@page("GET /{owner}/{repo}/(?:pull|issues)/(?P<number>[0-9]+)")
def show_issue(visit: Visit) -> web.Response:
    if (issue := _repo(visit).issues.get(int(visit.args["number"][:18]))) is None:
        raise not_found("There is no such issue or pull request.")
    return _view("issue", issue=issue, is_pull=isinstance(issue, Pull))


@page("GET /{owner}/{repo}/runs/(?P<run>[0-9]+)")
def show_run(visit: Visit) -> web.Response:
    if (run := _repo(visit).check_runs.get(int(visit.args["run"][:18]))) is None:
        raise not_found("There is no such check run.")
    return _view("run", run=run)
