"""Each branch's protection and config, as the train needs them."""

from bot.github import protection
from bot.work.context import ProjectContext
from rules.keys import Branch
from rules.train.protection import MergeRequirements, merge_requirements


async def read_policy(view: ProjectContext, branch: Branch) -> MergeRequirements:
    app = await view.services.github.identity()
    found = await protection.read(view.resolver.api(branch.repo), branch.name, app.id)
    settings = view.snapshot.membership.train(branch.repo)
    return merge_requirements(branch, settings, found, view.copy.repos[branch.repo].merge_methods)
