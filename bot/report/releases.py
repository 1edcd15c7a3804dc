"""The text of a GitHub release, and the answers to `/merge-train release`."""

import re
import shlex
from base64 import b64decode, b64encode
from collections.abc import Sequence

from pydantic import AwareDatetime, BaseModel

from bot.report.checks import TIP_CHECK
from bot.report.markdown import code, code_block, link, listed, one_line, table, text, truncate
from bot.report.names import Names
from bot.report.notes import render_notes
from rules.config.settings import FragmentSettings
from rules.fragments.notes import Note
from rules.keys import Sha
from rules.language.syntax import PREFIX
from rules.locks.lock import ObjectId
from rules.releases.readiness import Obstacle, ObstacleKind
from rules.releases.record import Release, ReleasePart
from rules.releases.tags import MAX_TAG_LENGTH
from rules.train.causes import CheckNote

RELEASE_BYTES = 125_000
"""GitHub's limit is in characters, of which none is smaller than a byte."""
REPORT_ONLY = "This project is in `mode: report`, so nothing is tagged. Set `mode: enforce` first."

_MARKER = re.compile(r"<!-- merge-train:release (\S+) -->")


class ReleaseMarker(BaseModel, frozen=True):
    """Opens a release's text, so that a lost store forgets no release. Rename no key."""

    channel: str
    tag: str
    commit: ObjectId
    at: AwareDatetime


def read_marker(body: str) -> ReleaseMarker | None:
    found = _MARKER.search(body)
    try:
        return ReleaseMarker.model_validate_json(b64decode(found[1])) if found else None
    except ValueError:
        return None


def release_body(
    release: Release,
    part: ReleasePart,
    start: tuple[str, Sha] | None,
    notes: Sequence[Note] | None,
    lock: str,
    names: Names,
) -> str:
    """`notes` is None where the repository has no fragments. Only they are ever cut."""
    fields = ReleaseMarker(
        channel=release.channel, tag=release.tag, commit=part.commit, at=release.at
    )
    marker = f"<!-- merge-train:release {b64encode(fields.model_dump_json().encode()).decode()} -->"
    channel = (
        "" if release.channel == part.branch.name else f", the {text(release.channel)} channel"
    )
    source = [f"Released from {code(part.branch.name)}{channel}."]
    if start:
        compared = names.url(part.repo, "compare", f"{start[1]}...{part.commit}")
        source.append(link(f"All changes since {code(start[0])}", compared) + ".")
    others = [it for it in release.parts if it != part and names.may_show(it.repo)]
    if others:
        links = [_release_link(release, it, names) for it in others]
        source.append(f"It goes with {listed(links)}.")
    verify = f"merge-train verify integration.lock.json --repo {names.url(part.repo)}.git"
    ending = (
        f"{' '.join(source)}\n\n<details><summary>integration.lock.json</summary>\n\n"
        f"{code_block(lock, 'json')}\n\nTo rebuild the tree, save it and run:\n\n"
        f"{code_block(verify, 'sh')}\n\n</details>"
    )
    if notes is None:
        return f"{marker}\n{ending}"
    shown, room = render_notes(notes), RELEASE_BYTES - len(f"{marker}{ending}".encode()) - 20
    if len(shown.encode()) > room:
        options = _notes_options(names.snapshot.membership.fragments(part.repo))
        since = f" --from {start[1]}" if start else ""
        command = code(f"merge-train notes --repo .{since} --to {release.tag}{options}")
        rest = f"\nIn a clone, {command} prints all of it."
        shown = truncate(shown, None, room - len(rest)) + rest
    return f"{marker}\n{shown}\n\n---\n\n{ending}"


def _notes_options(settings: FragmentSettings) -> str:
    """Spelt out, as only the home repository holds the config."""
    names = ("format", "directory", "pattern", "changelog")
    given = ((name, getattr(settings, name)) for name in names)
    return "".join(f" --{name} {shlex.quote(str(value))}" for name, value in given if value)


def _release_link(release: Release, part: ReleasePart, names: Names) -> str:
    url = names.url(part.repo, "releases", "tag", release.tag)
    return link(text(f"{names.repo(part.repo)} {release.tag}"), url)


def _command(release: Release) -> str:
    return code(f"{PREFIX} release {release.channel} {release.tag}")


def _parts_table(release: Release, names: Names) -> str:
    rows = [
        [
            _release_link(release, it, names),
            code(it.branch.name),
            names.commits(it.repo, [it.commit]),
        ]
        for it in release.parts
        if names.may_show(it.repo)
    ]
    hidden = "A private repository is not shown." if len(rows) < len(release.parts) else ""
    shown = table(["Release", "Branch", "Commit"], rows) if rows else ""
    return "\n\n".join(filter(None, [shown, hidden]))


def releasing(release: Release) -> str:
    return f"Releasing {text(release.channel)} as {code(release.tag)}."


def incomplete_after_loss(release: Release) -> str:
    return (
        f"The bot's store was lost or restored, and the release of {code(release.tag)} is not "
        f"complete. {_command(release)} finishes it, from the same commits. "
        "To give it up, delete its tags."
    )


def released(release: Release, by_others: Sequence[ReleasePart], names: Names) -> str:
    kind = ", a pre-release" if release.prerelease else ""
    lines = [f"Released {text(release.channel)} as {code(release.tag)}{kind}."]
    lines.append(_parts_table(release, names))
    lines += [
        f"In {_repo(part, names)}, someone else made the tag's release first. It is left as it is, "
        "without the notes and the lock."
        for part in by_others
    ]
    return "\n\n".join(lines)


def released_already(release: Release, names: Names) -> str:
    opening = f"{code(release.tag)} is released already, so nothing has changed."
    return f"{opening}\n\n{_parts_table(release, names)}"


def under_way(release: Release, names: Names) -> str:
    shown = names.may_show(release.reply_to.repo)
    where = names.ref(release.reply_to) if shown else "the thread that asked for it"
    return f"{code(release.tag)} is being released. The answer comes in {where}."


def tag_of_other_channel(release: Release) -> str:
    return f"{code(release.tag)} is a release of {text(release.channel)}. Choose another tag."


def bad_tag(tag: str) -> str:
    return (
        f"{code(tag)} cannot be a release's tag. Use a name such as `v1.2.0`: up to "
        f"{MAX_TAG_LENGTH} letters, digits and `. _ - + @ /`, forming a name that git accepts and "
        "cannot mistake for another ref or a commit."
    )


def repos_left_out(keys: Sequence[str]) -> str:
    return (
        f"Nothing is tagged, as the project lacks {listed([text(key) for key in keys])}. "
        f"The {code(TIP_CHECK)} check of the home repository says why, and how to bring it in."
    )


def no_branches(channel: str) -> str:
    return f"{text(channel)} has no branch to tag. Give it one under `channels:`."


def not_released(channel: str, tag: str, obstacles: Sequence[Obstacle], names: Names) -> str:
    reasons = "\n".join(f"- {_explain(each, names)}" for each in obstacles)
    return f"{text(channel)} was not released as {code(tag)}, and no tag was made:\n\n{reasons}"


def stopped(release: Release, why: Obstacle, tagged: Sequence[ReleasePart], names: Names) -> str:
    if not tagged:
        return not_released(release.channel, release.tag, [why], names)
    reason = _explain(why, names)
    if why.kind is ObstacleKind.TAG_TAKEN:
        taken = why.detail if names.may_show(why.branch.repo) else release.tag
        reason = (
            f"Someone else has made the tag {code(taken)} in {_repo(why, names)}, and the bot "
            "never moves a tag. Delete it there."
        )
    return (
        f"The release of {code(release.tag)} has stopped, with its tag made in "
        f"{listed([_repo(part, names) for part in tagged])}.\n\n{reason}\n\n"
        f"Then {_command(release)} finishes it, from the same commits. "
        "To give it up, delete its tags."
    )


def _repo(about: ReleasePart | Obstacle, names: Names) -> str:
    repo = about.branch.repo
    return text(names.repo(repo)) if names.may_show(repo) else "a private repository"


def _check(note: CheckNote) -> str:
    name = link(code(note.name), note.url) if note.url else code(note.name)
    return f"{name} ({'not started' if note.result == 'missing' else text(note.result)})"


_REASONS = {
    ObstacleKind.NO_BRANCH: "{branch} does not exist. Create it, or correct the channel.",
    ObstacleKind.MOVED: (
        "{branch} may have moved after the command was written. It is now at {tip}. "
        "If that is what you mean to release, repeat the command."
    ),
    ObstacleKind.NOT_READ: "The bot has not yet read {branch} at {tip}. Try again in a minute.",
    ObstacleKind.LANDING: (
        "A landing on {branch} is not finished. Repeat the command once it is. "
        f"{code(f'{PREFIX} status')} shows what it waits for."
    ),
    ObstacleKind.TIP_CHECK: (
        f"{code(TIP_CHECK)} fails on {{branch}}, at {{tip}}. Fix what that check names."
    ),
    ObstacleKind.CHECKS_UNSET: (
        "Nothing says which checks {branch} must pass. List them in `train.required_checks`, or "
        "write `[]` there for none."
    ),
    ObstacleKind.CHECKS_FAILED: "CI failed on {branch}, at {tip}{detail}. Fix or re-run it.",
    ObstacleKind.CHECKS_PENDING: (
        "CI has not passed on {branch}, at {tip}{detail}. Wait for it, run it on that commit, or "
        "land the next change by the train."
    ),
    ObstacleKind.UNTESTED: (
        "{branch} is not tested since `force` was used there. The train is testing it, at {tip}. "
        "Wait for that to pass."
    ),
    ObstacleKind.MAYBE_UNTESTED: (
        "{branch} may be untested: a forced pull request was closed in the queue, and the bot "
        "cannot rule out that it had landed. The train is testing the branch, at {tip}. Wait for "
        "that to pass."
    ),
    ObstacleKind.TAG_TAKEN: "The tag is taken in {repo}{detail}. Choose another.",
    ObstacleKind.TAG_IS_BRANCH: "A branch of {repo} has that name. Choose another tag.",
    ObstacleKind.TAG_REFUSED: (
        "GitHub refused the tag in {repo}{detail}. If a ruleset guards tags, let the App bypass it."
    ),
    ObstacleKind.RELEASE_REFUSED: (
        "GitHub refused the release in {repo}{detail}. The App needs write access to its contents "
        "and workflows."
    ),
    ObstacleKind.NOTES_UNREADABLE: (
        "The notes of {branch} cannot be read at {tip}{detail}. Fix that first."
    ),
    ObstacleKind.BOT_FAULT: (
        "The bot failed to write the text for {branch}. Its operator can see why in the log."
    ),
    ObstacleKind.LEFT_PROJECT: "The repository of {branch} has left the project. Bring it back.",
}


def _explain(why: Obstacle, names: Names) -> str:
    branch, tip, detail = "a private repository's branch", "its tip", ""
    if names.may_show(why.branch.repo):
        branch, tip = names.branch(why.branch), names.commits(why.branch.repo, [why.commit])
        checks = listed([_check(it) for it in why.checks])
        detail = code(one_line(why.detail)) if why.detail else checks
    repo = _repo(why, names)
    return _REASONS[why.kind].format(
        branch=branch, tip=tip, repo=repo, detail=detail and f": {detail}"
    )
