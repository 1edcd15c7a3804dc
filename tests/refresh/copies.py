"""Reads the store as the other lanes do, once the bot has settled."""

from bot.store import command_posts
from bot.store.copies import issue_copies, projects, pull_copies, repo_copies
from rules.keys import PullKey


class Copies:
    def __init__(self, world, wakes):
        self.world = world
        self._wakes = wakes

    async def woken(self):
        """The lanes and homes that were woken since the last call."""
        await self.world.settle()
        woken = set(self._wakes)
        self._wakes.clear()
        return woken

    async def read(self, query, *arguments):
        await self.world.settle()
        async with self.world.services.database.reading() as connection:
            return await query(connection, *arguments)

    async def project(self, home):
        await self.world.settle()
        return await projects.load_project(self.world.services.database, home.id)

    async def repository(self, repo):
        return await self.read(repo_copies.get, repo.id)

    async def tips(self, home):
        tips = (await self.project(home)).tips
        return {branch.name: tip for branch, tip in tips.items() if branch.repo == home.id}

    async def pull(self, pull):
        copy = await self.read(pull_copies.get, PullKey(pull.repo.id, pull.number))
        return copy and copy.pull

    async def pulls(self, repo, since=0):
        return await self.read(pull_copies.changed_since, {repo.id: since})

    async def issues(self, repo):
        return await self.read(issue_copies.in_repos, [repo.id])

    async def commands(self, repo):
        return await self.read(command_posts.unhandled, [repo.id])

    async def command_texts(self, repo):
        return [command.body for command in await self.commands(repo)]
