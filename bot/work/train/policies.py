"""Each branch's protection and config, as the train needs them."""

from bot.github import protection
from bot.work.view import View
from rules.keys import Branch, Sha
from rules.train.protection import Policy, policy_of
from rules.train.state import Track


async def read_policy(view: View, branch: Branch) -> Policy:
    app = await view.services.github.identity()
    found = await protection.read(view.oracle.api(branch.repo), branch.name, app.id)
    settings = view.snapshot.membership.train(branch.repo)
    return policy_of(branch, settings, found, view.copy.repos[branch.repo].merge_methods)


def track_of(view: View, branch: Branch, tip: Sha, policy: Policy) -> Track:
    return Track(
        tip,
        frozenset(channel.name for channel in view.snapshot.project.channels_of(branch)),
        policy.settings.slots,
        frozenset(check.name for check in policy.checks),
        frozenset(policy.settings.sign_offs),
        batches=not policy.by_api,
        reuses=not (policy.by_api or policy.protection.checks_bind),
        method=policy.method,
        timeout=policy.settings.timeout,
    )
