"""What administrators do: set the project up, and change its protection, config, names and access."""

from tests.simulation.oracle.marks import POLICIES
from tests.simulation.oracle.requirements import CONFIG, Requirements
from tests.simulation.oracle.truth import BRANCHES, CHANNELS
from tests.simulation.stage import COLLABORATORS, FIRST_FILES, LABEL_APP, Moot

EXTRA_CHECK = "scan"
_FRAGMENTS = """\
fragments: {format: lil, required_in: [canonical, beta], exempt_paths: [.github/**, direct/**]}
"""


def _project(repos):
    def branches(channel):
        return ", ".join(f"{repo}: {CHANNELS[channel][repo]}" for repo in repos)

    return f"""\
repos: {{{", ".join(f"{repo}: acme/{repo}" for repo in repos)}}}
channels:
  canonical:
    branches: {{{branches("canonical")}}}
  beta:
    branches: {{{branches("beta")}}}
    promotes_to: canonical
"""


def _config(script):
    train = f"required_checks: [{', '.join(script.checks)}], approvals: {script.approvals}"
    train += f", method: {script.method}, slots: {script.slots}"
    train += ", landing: api" * script.by_api + ", sign_offs: [gpu]" * script.sign_offs
    train += f", retries: {script.retries}" * (script.retries is not None)
    train += f", batch_wait: {script.batch_wait}s" * bool(script.batch_wait)
    scopes = ", ".join(f"{name}: [{', '.join(folders)}]" for name, folders in script.scopes)
    train += f", scopes: {{{scopes}}}" * bool(scopes)
    config = f"{_project(script.repos)}{_FRAGMENTS * script.fragments}train: {{{train}}}\n"
    config += f'apps: ["{LABEL_APP}[bot]"]\n' * script.apps + "policies:\n" * bool(script.policies)
    return config + "".join(f"  - {{name: {it}, {POLICIES[it]}}}\n" for it in script.policies)


def stricter(config, what):
    """The config with one more approval, or one more required check."""
    if what == "check":
        return config.replace("required_checks: [", f"required_checks: [{EXTRA_CHECK}, ")
    wanted = Requirements.of_config(config).approvals
    return config.replace(f"approvals: {wanted}", f"approvals: {wanted + 1}", 1)


class Admins:
    def __init__(self, stage, builds):
        self._stage, self._builds = stage, builds
        self._journal, self._script = stage.journal, stage.script
        self._added = {}

    async def set_up(self):
        stage, script = self._stage, self._script
        home = self._journal.first_config = _config(script)
        for name in ("vllm", "b12x", "docker"):
            config = {CONFIG: home if name == "vllm" else "project: acme/vllm\n"}
            repo = await stage.people["maintainer"].create_repo(name, FIRST_FILES | config)
            stage.repos[name], self._journal.roots[name] = repo, await repo.tip()
            stage.threads[f"{name}#1"] = await repo.open_issue("Releases")
            if name != "docker":
                await repo.branch("beta")
        stage.sandbox.installation.selected = {stage.repos[name].id for name in script.repos}
        for login in COLLABORATORS:
            await self.give_access(login)
        for branch in BRANCHES:
            if script.protection:
                await self._protect(branch)
            if script.pinned:
                await self._pin(branch)

    async def _protect(self, branch):
        """The maintainer may bypass it, and so may the App unless it lands through the API."""
        script, (repo, name) = self._script, branch
        checks = [*script.checks, f"merge-train / {name}"]
        wanted = {"checks": checks, "approvals": 1, "dismiss_stale": True, "strict": script.strict}
        if script.protection == "classic":
            bypass = [self._stage.sandbox.app.bot.login] * script.may_push(repo)
            await self._stage.repos[repo].protect(name, bypass=bypass, **wanted)
        else:
            await self._add_ruleset(branch, **wanted)
        self._journal.protection[branch] |= Requirements(
            1, frozenset(script.checks), bars_push=not script.may_push(repo)
        )

    async def _pin(self, branch):
        check = {"context": "ci", "integration_id": self._stage.sandbox.ci.app("status").id}
        rule = {"required_status_checks": [check], "strict_required_status_checks_policy": False}
        await self._add_ruleset(branch, rules={"required_status_checks": rule})
        self._journal.protection[branch] |= Requirements(pinned=frozenset({"ci"}))

    async def _add_ruleset(self, branch, binds=False, **wanted):
        binds = binds or not self._script.may_push(branch[0])
        bypass = {} if binds else {self._stage.sandbox.app.id: "always"}
        repo = self._stage.repos[branch[0]]
        return await repo.add_ruleset(self._journal.name_of(branch), bypass=bypass, **wanted)

    async def tighten(self, repo, name, what):
        """Add a ruleset that asks for one more approval or check, or for a pull request of the App."""
        branch = repo, name
        if branch in self._added:
            raise Moot
        before = self._journal.protection[branch]
        if what == "check":
            self._builds.add_job(EXTRA_CHECK)
            more = Requirements(checks=frozenset({EXTRA_CHECK}))
            ruleset = await self._add_ruleset(branch, checks=[EXTRA_CHECK])
        elif what == "pull request":
            more = Requirements(bars_push=True)
            ruleset = await self._add_ruleset(branch, binds=True, approvals=0)
        else:
            more = Requirements(max(before.approvals, self._script.approvals) + 1)
            ruleset = await self._add_ruleset(branch, approvals=more.approvals)
        self._added[branch] = ruleset, before
        self._journal.protection[branch] |= more

    async def loosen(self, repo, name):
        if (repo, name) not in self._added:
            raise Moot
        ruleset, self._journal.protection[repo, name] = self._added.pop((repo, name))
        await self._stage.repos[repo].delete_ruleset(ruleset)

    async def configure(self, what):
        """Push a stricter config."""
        if EXTRA_CHECK in self._stage.now.config:
            raise Moot
        if what == "check":
            self._builds.add_job(EXTRA_CHECK)
        await self._commit_config(stricter(self._stage.now.config, what))

    async def forbid_force(self):
        config = self._stage.now.config
        await self._commit_config(config.replace("train: {req", "train: {force: false, req"))

    async def drop_from_config(self, name):
        """A policy or an App."""
        lines = self._stage.now.config.splitlines(keepends=True)
        kept = [it for it in lines if f"name: {name}," not in it and f'"{name}[bot]"' not in it]
        await self._commit_config("".join(kept).removesuffix("policies:\n"))

    async def _commit_config(self, config):
        if config == self._stage.now.config:
            raise Moot
        await self._stage.repos["vllm"].commit("main", {CONFIG: config}, "Change the config")

    async def rename_channel(self, channel):
        """Not while a command that names it is unread, as that would be declined."""
        new, config = f"{channel}-2", self._stage.now.config
        answered = {said.marker for said in self._journal.said}
        naming = (it for it in self._journal.commands if channel in it.words)
        unread = any(
            f"reply-comment-{it.id}" not in answered for it in naming if "freeze" in it.words
        )
        if unread or channel in self._journal.channel_names:
            raise Moot
        for old in (f"  {channel}:\n", f"promotes_to: {channel}", f"[{channel},", f" {channel}]"):
            config = config.replace(old, old.replace(channel, new))
        await self._commit_config(config)
        self._journal.channel_names[channel] = new

    async def rename_branch(self, repo):
        """Its `beta`, and the config follows."""
        if (repo, "beta") in self._journal.branch_names:
            raise Moot
        self._journal.branch_names[repo, "beta"] = "next"
        await self._stage.repos[repo].rename_branch("beta", "next")
        await self._commit_config(self._stage.now.config.replace(f"{repo}: beta", f"{repo}: next"))

    async def give_access(self, login):
        for repo in self._stage.repos.values():
            await repo.grant(self._stage.people[login])

    async def make_admin(self, login, repos):
        """Until `give_access` makes them a writer again."""
        for name in repos:
            await self._stage.repos[name].grant(self._stage.people[login], "admin")

    async def take_access(self, login):
        self._stage.pause()
        for repo in self._stage.repos.values():
            await repo.grant(self._stage.people[login], None)
        if login == "author":
            # What their descriptions said then waits for a maintainer's word.
            self._journal.in_doubt.update(self._journal.refs)
