"""Plans, as the `plans` lane last described them."""

from urllib.parse import quote

from bot.report.site import documents
from bot.store import plans
from bot.store.copies.projects import ProjectCopy
from bot.web.site.naming import Namer, fields_of, may_tell, namer_for
from bot.web.site.visits import Refusal, Site
from rules.keys import PullKey
from rules.plans.progress import StepState


def summary(issue: PullKey, page: plans.RenderedPlan, namer: Namer) -> documents.PlanSummary:
    repo = namer.names.repo(issue.repo)
    return documents.PlanSummary(
        repo=repo,
        issue=issue.number,
        title=page.title,
        url=namer.names.url(issue.repo, "issues", issue.number),
        page=f"{namer.page}/plans/{quote(repo, safe='')}/{issue.number}",
        channel=page.channel or None,
        phase=page.phase.value,
        step_count=len(page.steps),
        landed_count=sum(step.state is StepState.LANDED for step in page.steps),
    )


async def details(site: Site, copy: ProjectCopy, issue: PullKey) -> documents.Plan:
    async with site.services.database.reading() as connection:
        page = (await plans.pages_in(connection, [issue.repo])).get(issue)
        if page is None or not may_tell(page.private, copy):
            raise Refusal
        namer = await namer_for(site, connection, copy, [step.key for step in page.steps])
    steps = tuple(
        documents.Step(
            **fields_of(namer.ref(step.key)),
            state=step.state.value,
            mates=namer.refs(key for key in step.mates if key != step.key),
            prerequisites=namer.refs(step.follows),
            detail=step.line,
        )
        for step in page.steps
    )
    head = fields_of(summary(issue, page, namer))
    return documents.Plan(**head, summary=page.opening, steps=steps, report=page.rest)
