"""What people do. A step that no longer makes sense when its time comes raises `Moot`."""

from dataclasses import replace
from urllib.parse import quote, unquote

from bot.sandbox import Refused
from bot.sandbox.driver import Person
from bot.sandbox.refusals import Refusal
from bot.sandbox.routing import Call, Reply, match
from tests.simulation.oracle.journal import Command
from tests.simulation.oracle.truth import BRANCHES, SHARED, passes_ci, repo_of
from tests.simulation.script import MOST_CHANGES
from tests.support.world import CONFIG, PROJECT_CONFIG

_KEYS = {"needs": "Depends-On", "after": "After", "take": "Take-With", "twin": "Twin", "adapted": "Twin", "includes": "Includes", "supersedes": "Supersedes", "hold": "Do-Not-Merge"}  # fmt: skip
_RESTRICTING = ("needs", "after", "hold")
_LAST_PLANNED_NUMBER = 99


class Moot(Exception):
    pass


class _Instant(Person):
    """Calls the sandbox's routes without HTTP, so the bot never sees half of a step."""

    def __init__(self, sandbox, login):
        self.login, self.site, self._hub = login, sandbox.hub.site, sandbox.hub
        self._caller = sandbox.hub.tokens[sandbox.person(login).token]

    async def request(self, method, path, body=None, **query):
        route, args = match(method, quote(unquote(path)))
        repo = self._hub.find_repo(f"{args['owner']}/{args['repo']}") if "repo" in args else None
        url = self.site.api + path
        try:
            result = route.handler(Call(self._hub, self._caller, url, args, query, body, "", repo))
        except Refusal as refusal:
            raise Refused(refusal.status, refusal.message) from None
        return result.body if isinstance(result, Reply) else result


def _text(name):
    return "".join(f"{name}, line {number}\n" for number in (1, 2, 3))


FIRST_FILES = {
    path: _text(f"{path} at first")
    for path in (SHARED, *(f"c{change}/code" for change in range(1, MOST_CHANGES + 1)))
}


class People:
    def __init__(self, sandbox, journal, clock, script):
        self._sandbox, self._journal, self._clock, self._script = sandbox, journal, clock, script
        logins = ("maintainer", "contributor", "outsider")
        self._as = {login: _Instant(sandbox, login) for login in logins}
        self._repos, self._threads, self._changes, self._starts, self._lines = {}, {}, {}, {}, {}
        self._forced_verdict = None

    async def set_up(self):
        script = self._script
        train = f"required_checks: [{', '.join(script.checks)}], method: {script.method}"
        train += ", landing: api" if script.by_api else ""
        home = f"{PROJECT_CONFIG}train: {{{train}, slots: {script.slots}}}\n"
        for name in ("vllm", "b12x", "docker"):
            config = {CONFIG: home if name == "vllm" else "project: acme/vllm\n"}
            repo = await self._as["maintainer"].create_repo(name, FIRST_FILES | config)
            self._repos[name], self._journal.roots[name] = repo, await repo.tip()
            self._threads[f"{name}#1"] = await repo.open_issue("Releases")
            if name != "docker":
                await repo.branch("beta")
        for name, branch in BRANCHES if script.protection else ():
            await self._protect(self._repos[name], branch)
        for check in script.checks:
            self._sandbox.ci.add(check, self._judge, on=["push"], branches=["merge-train/*"])
        if script.slow_ci:
            self._sandbox.ci.hold()

    async def _protect(self, repo, branch):
        """The maintainer may bypass it, and so may the App unless it lands through the API."""
        script, app = self._script, self._sandbox.app
        checks = [*script.checks, f"merge-train / {branch}"]
        wanted = {"checks": checks, "approvals": 1, "dismiss_stale": True}
        if script.protection == "classic":
            await repo.protect(branch, bypass=[] if script.by_api else [app.bot.login], **wanted)
        else:
            bypass = {} if script.by_api else {app.id: "always"}
            await repo.add_ruleset(branch, bypass=bypass, **wanted)

    @property
    def _now(self):
        return self._journal.moments[-1]

    def _require_open(self, *refs):
        if not set(refs) <= set(self._now.open_refs):
            raise Moot

    def _kin(self, ref):
        return [other for other in self._changes if self._changes[other] == self._changes[ref]]

    async def open(self, ref, change, nature, base, fork, from_tip):
        path = f"c{change}/{'code' if nature == 'edit' else nature}"
        files = {path: _text(path)} | ({SHARED: _text(path)} if nature == "rival" else {})
        start = self._now.tips[repo_of(ref), base] if from_tip else None
        await self._open(ref, change, files, base, fork, start)

    async def port(self, ref, original, base):
        files = dict(self._now.pulls[original].files)
        await self._open(ref, self._changes[original], files, base, False, None)

    async def stack(self, ref, change, parent):
        below, path = self._now.pulls[parent], f"c{change}/new"
        self._journal.parents[ref] = parent, below.files
        branch = self._threads[parent].branch
        await self._open(ref, change, {path: _text(path)}, branch, False, below.head)

    async def _open(self, ref, change, files, base, fork, start):
        name = repo_of(ref)
        repo = self._repos[name].by(self._as["outsider" if fork else "maintainer"])
        start = start or self._journal.roots[name]
        title = f"Change {change} as {ref.replace('#', ' ')}"
        # The bot opens pull requests too, so it is given numbers that no story has planned on.
        stored = self._journal.repo(name)
        last, stored.last_number = stored.last_number, int(ref.partition("#")[2]) - 1
        pull = await repo.open_pull(title, files, base=base, start=start, fork=fork)
        stored.last_number = max(last, _LAST_PLANNED_NUMBER)
        self._threads[ref], self._changes[ref] = pull.by(self._as["maintainer"]), change
        self._starts[ref], self._lines[ref] = start, {}
        self._note_head(ref, await pull.head(), files)
        self._journal.refs.append(ref)
        self._journal.forks.update([ref] if fork else [])

    async def push(self, ref, by_force):
        """Twins are kept the same, so both get the new file."""
        self._require_open(*self._kin(ref))
        self._clock.skip(2 * (ref in self._journal.forks))  # GitHub's times are whole seconds.
        files = dict(self._now.pulls[ref].files)
        path = f"c{self._changes[ref]}/more-{len(files)}"
        files[path] = _text(path)
        for each in self._kin(ref):
            start = self._starts[each] if by_force else None
            head = await self._threads[each].push(files, f"Go on with {each[-1]}", start=start)
            self._note_head(each, head, files)

    def _note_head(self, ref, head, files):
        self._journal.heads[head] = ref, frozenset(files.items())
        # GitHub's API merges a head only if the required checks have passed on it too.
        for check in self._script.checks if self._script.protection and self._script.by_api else ():
            repo = self._repos[repo_of(ref)]
            self._sandbox.ci.report(repo, head, check, kind="actions", event="pull_request")

    async def review(self, ref, event="APPROVE"):
        self._require_open(ref)
        await self._threads[ref].by(self._as["contributor"]).review("I have read it.", event)

    async def approve_combinations(self):
        waiting = self._journal.unapproved_combinations()
        if not waiting:
            raise Moot
        for name, number in waiting:
            await (await self._repos[name].by(self._as["contributor"]).pull(number)).approve()

    async def close_or_reopen(self, ref):
        thread = self._threads[ref]
        await (thread.close() if ref in self._now.open_refs else thread.reopen())

    async def retarget(self, ref, base):
        self._require_open(ref)
        if self._kin(ref)[1:]:
            raise Moot
        await self._threads[ref].edit(base=base)

    async def describe(self, rule):
        self._require_open(rule.subject)
        await self._redescribe(rule.subject, [*self._lines[rule.subject], rule])

    async def _redescribe(self, ref, rules):
        lines = {rule: f"{_KEYS[rule.kind]}: {_object(rule)}" for rule in rules}
        await self._threads[ref].edit(body="\n".join(lines.values()))
        self._lines[ref] = lines
        others = {rule for rule in self._journal.described if rule.subject != ref}
        own = map(_from_a_stranger, rules) if ref in self._journal.forks else rules
        self._journal.described = others | set(filter(None, own))

    async def declare(self, rule):
        verb = "take with" if rule.kind == "take" else rule.kind
        await self._write(rule.subject, f"{verb} {_object(rule)}", "Recorded:")
        self._journal.commanded.add(rule)

    async def retract(self, rule):
        if rule in self._journal.commanded:
            verb = "take with" if rule.kind == "take" else rule.kind
            words = f"forget {verb} {rule.target}" if rule.target else "unhold"
            await self._write(rule.subject, words, "Forgotten:")
            self._journal.commanded.remove(rule)
        elif rule in self._lines[rule.subject]:
            self._require_open(rule.subject)
            kept = [each for each in self._lines[rule.subject] if each != rule]
            await self._redescribe(rule.subject, kept)
        else:
            raise Moot

    async def command(self, ref, words, by="maintainer"):
        await self._write(ref, words, "That needs write access" if by == "outsider" else "", by)

    async def freeze(self, channel):
        await self._write("vllm#1", f"freeze {channel} for a release", f"`{channel}` is frozen")
        self._journal.frozen.add(channel)

    async def unfreeze(self, channel):
        await self._write("vllm#1", f"unfreeze {channel}", f"`{channel}` is open again")
        self._journal.frozen.remove(channel)

    async def _write(self, ref, words, reply_opens, by="maintainer"):
        made = await self._threads[ref].by(self._as[by]).comment(f"/merge-train {words}")
        at = len(self._journal.moments)
        self._journal.commands.append(Command(at, made["id"], ref, words, reply_opens))

    async def merge(self, ref, method):
        self._require_open(ref)
        pull = self._now.pulls[ref]
        if pull.files <= self._now.files[pull.branch]:
            raise Moot
        await self._threads[ref].merge(method)

    async def pick(self, ref, branch):
        files, there = self._now.pulls[ref].files, self._now.files[repo_of(ref), branch]
        new = dict(files - there)
        if not new or new.keys() & dict(there).keys():
            raise Moot
        await self._repos[repo_of(ref)].commit(branch, new, f"Pick change {self._changes[ref]}")

    async def revert(self, ref, branch):
        there = self._now.pulls[ref].files & self._now.files[repo_of(ref), branch]
        if not there:
            raise Moot
        old = {path: FIRST_FILES.get(path) for path, _ in sorted(there)}
        await self._repos[repo_of(ref)].commit(branch, old, f"Undo change {self._changes[ref]}")

    async def commit(self, repo, branch):
        path = f"direct/{len(self._journal.moments)}"
        await self._repos[repo].commit(branch, {path: _text(path)})

    async def rewrite(self, repo, branch, depth, squash):
        """Force-push the last commits away, or into one."""
        git, root = self._journal.repo(repo).git, self._journal.roots[repo]
        tip = start = self._now.tips[repo, branch]
        for _ in range(depth):
            start = start if start == root else git.commit(start).parents[0]
        changes = git.changes(start, tip)
        if start == tip or (squash and not changes):
            raise Moot
        if squash:
            files = {it.path: it.after and git.content(it.after.sha).decode() for it in changes}
            await self._repos[repo].commit(branch, files, "Tidy the history", start=start)
        else:
            await self._repos[repo].force_push(branch, start)

    async def finish_ci(self, how):
        """`all`, `newest` or `oldest`; or the oldest with a conclusion that it has not earned."""
        pending = self._sandbox.ci.pending
        if not pending:
            raise Moot
        self._forced_verdict = how if how in ("cancelled", "failure", "skipped") else None
        for build in {"all": pending, "newest": pending[-1:]}.get(how, pending[:1]):
            build.finish()
        self._forced_verdict = None

    def _judge(self, build):
        passes = build.name != "ci" or passes_ci(self._journal.files(build.repo, build.sha))
        conclusion = self._forced_verdict or ("success" if passes else "failure")
        self._journal.note_run(build, conclusion)
        return conclusion


def _object(rule):
    if rule.kind == "adapted":
        return f"{rule.target} (adapted: it has the older API)"
    return (rule.target or "not yet") + (f" in {rule.channel}" if rule.channel else "")


def _from_a_stranger(rule):
    """Without write access, a description only restricts its own pull request."""
    kind = "needs" if rule.kind == "take" else rule.kind
    return replace(rule, kind=kind, trusted=False) if kind in _RESTRICTING else None
