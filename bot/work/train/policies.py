"""Each branch's protection and config, as the train needs them."""

from bot.github import protection
from bot.work.context import ProjectContext
from rules.keys import Branch
from rules.train.protection import Policy, policy_of


async def read_policy(view: ProjectContext, branch: Branch) -> Policy:
    app = await view.services.github.identity()
    found = await protection.read(view.resolver.api(branch.repo), branch.name, app.id)
    settings = view.snapshot.membership.train(branch.repo)
    return policy_of(branch, settings, found, view.copy.repos[branch.repo].merge_methods)
