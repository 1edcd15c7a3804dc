"""Builds a plan's page and its summary from what the `plans` lane last stored."""

from urllib.parse import quote

from bot.report.site.documents import SitePlan, SitePlanStep, SitePlanSummary
from bot.store import plans
from bot.store.copies.projects import ProjectCopy
from bot.web.site.refs import RefBuilder, fields_of, load_ref_builder, may_show
from bot.web.site.visits import Site, SiteError
from rules.keys import PullKey
from rules.plans.progress import StepState


def plan_summary(issue: PullKey, page: plans.RenderedPlan, builder: RefBuilder) -> SitePlanSummary:
    repo = builder.names.repo(issue.repo)
    return SitePlanSummary(
        repo=repo,
        issue=issue.number,
        title=page.title,
        url=builder.names.url(issue.repo, "issues", issue.number),
        page=f"{builder.page}/plans/{quote(repo, safe='')}/{issue.number}",
        channel=page.channel or None,
        phase=page.phase.value,
        step_count=len(page.steps),
        landed_count=sum(step.state is StepState.LANDED for step in page.steps),
    )


async def load_plan(site: Site, copy: ProjectCopy, issue: PullKey) -> SitePlan:
    async with site.services.database.reading() as connection:
        page = (await plans.pages_in(connection, [issue.repo])).get(issue)
        if page is None or not may_show(page.private, copy):
            raise SiteError
        builder = await load_ref_builder(site, connection, copy, [step.key for step in page.steps])
    steps = tuple(
        SitePlanStep(
            **fields_of(builder.ref(step.key)),
            state=step.state.value,
            mates=builder.refs(key for key in step.mates if key != step.key),
            prerequisites=builder.refs(step.follows),
            detail=step.line,
        )
        for step in page.steps
    )
    head = fields_of(plan_summary(issue, page, builder))
    return SitePlan(**head, summary=page.opening, steps=steps, report=page.rest)
