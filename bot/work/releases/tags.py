"""Reads a repository's tags, and finds the one at which a release's notes start."""

from bot.git.repository import GitRepository
from bot.github import releases as github
from bot.github.releases import GitHubRelease
from bot.report.releases import read_marker
from bot.work.context.loader import ProjectContext
from rules.keys import RepoId, Sha
from rules.releases.record import Release, ReleasePart
from rules.releases.tags import in_same_series

_TAGS = "refs/tags/"


async def read_tags(context: ProjectContext, repo: RepoId) -> dict[str, Sha]:
    """As git has them now, which unlike the API never lags."""
    found = await context.resolver.mirror(repo).remote_refs(f"{_TAGS}*")
    return {name.removeprefix(_TAGS): sha for name, sha in found.items()}


async def tagged_parts(context: ProjectContext, release: Release) -> list[ReleasePart]:
    return [
        part
        for part in release.parts
        if part.repo in context.copy.repos
        if (await read_tags(context, part.repo)).get(release.tag) == part.commit
    ]


async def find_start(
    context: ProjectContext, release: Release, part: ReleasePart, last: Release | None
) -> tuple[str, Sha] | None:
    """The tag and the commit of the release before this one. `last` is the store's."""
    mirror, login = context.resolver.mirror(part.repo), await context.resolver.login()
    listed = await github.list_published(context.resolver.api(part.repo))
    published = [each for each in listed if each.tag != release.tag]
    # The API may lag, and the store may be lost or old, so each can lack the last release.
    marked = (read_marker(each.body) for each in published if each.author == login)
    own = [it for it in marked if it and it.channel == release.channel]
    known = [(it.at, it.tag, it.commit) for it in own]
    if last and (commit := last.commit_in(part.repo)):
        known.insert(0, (last.at, last.tag, commit))
    tags = await read_tags(context, part.repo)
    for at, tag, commit in sorted(known, key=lambda each: each[0], reverse=True):
        if at <= release.at and tags.get(tag) == commit:  # Deleting its tag withdraws a release.
            return tag, commit
    return await _nearest_release(mirror, release, part.commit, published)


async def _nearest_release(
    mirror: GitRepository, release: Release, commit: Sha, published: list[GitHubRelease]
) -> tuple[str, Sha] | None:
    """For a channel's first release: the nearest in its history, whoever made that."""
    await mirror.fetch_refs(f"+{_TAGS}*:{_TAGS}*")
    skipped = {it.tag for it in published if it.prerelease and not release.prerelease}
    released = {it.tag for it in published}
    names = [
        tag
        for tag in (name.removeprefix(_TAGS) for name in await mirror.refs(_TAGS))
        if tag != release.tag and tag not in skipped
        if tag in released or in_same_series(tag, release.tag)
    ]
    tagged = dict(zip(await mirror.resolve([_TAGS + it for it in names]), names, strict=True))
    history = await mirror.run("rev-list", "--date-order", commit, "--")
    return next(((tagged[sha], sha) for sha in history.text.split() if sha in tagged), None)
