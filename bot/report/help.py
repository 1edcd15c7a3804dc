"""The answer to `/merge-train help`, made from the commands' own declarations."""

from bot.report.markdown import code, listed, table
from rules.language.descriptions import KEYS
from rules.language.syntax import BY_TOPIC, PREFIX, SYNTAXES, CommandSyntax, HelpTopic
from rules.train.queue_label import QUEUE_LABEL

_TOPICS = {
    HelpTopic.RULES: "Rules",
    HelpTopic.TRAIN: "The train",
    HelpTopic.RELEASES: "Twins, plans and audits",
    HelpTopic.QUESTIONS: "Questions",
}

_PURPOSES = {
    "needs": "Wait until their changes have landed in this channel.",
    "after": "Wait until they are merged or closed in this channel.",
    "take": "Make them one unit, which lands together or not at all.",
    "twin": "Name the same change in another channel, such as its backport.",
    "supersedes": "Replace them: they must never merge, and what needed them needs this.",
    "includes": "Say that this contains their changes. They may still merge.",
    "pairs-with": "Show a link on both. It never blocks.",
    "hold": "Block this pull request.",
    "unhold": "Lift a hold that a command set.",
    "landed": "Record that it landed as that commit.",
    "override": "Let this commit pass the bot's check. It never skips CI or splits a unit.",
    "forget": "Remove a rule or an override. By itself, remove all that commands declared here.",
    "add": f"Queue it, with its unit. A bare {code(PREFIX)} does the same.",
    "cancel": "Take it out of the queue.",
    "retry": "Queue it again after a failure.",
    "try": "Test it as the train would, and land nothing.",
    "force": "Land it without waiting for CI. Only an admin may.",
    "freeze": "Land only hotfixes in a channel.",
    "unfreeze": "End a freeze.",
    "sign-off": "Confirm a manual test, or tick an item of a plan's checklist.",
    "port": "Backport it to each channel or branch. In an audit, open every missing twin.",
    "rotate": "Retarget a channel's open pull requests to its new branch.",
    "sync": "Update a channel from the one that it promotes to, in every repository.",
    "revert": "Open the revert of this landed pull request, and of its unit.",
    "resolve": "Resolve a conflict as the other channel has, for review.",
    "plan": "Draft a plan from this issue's text.",
    "adopt": "Make the draft this issue's plan, so that its rules apply.",
    "run": "Queue this issue's plan, at each pull request's current commit.",
    "audit": "Keep a comparison of a channel and the one it promotes to in this issue.",
    "note": "Add a remark to the audit, or to a change's row in it.",
    "release": "Tag a channel's tips, and publish a release with notes in each repository.",
    "status": "Show what waits for what, and the order to merge in.",
    "help": "Show the commands.",
}


def _row(syntax: CommandSyntax) -> list[str]:
    usage = f"{syntax.name} {syntax.arguments}".strip()
    example = code(f"{PREFIX} {syntax.example}") if syntax.example != usage else ""
    return [code(usage), _PURPOSES[syntax.name], example]


def command_tables() -> str:
    sections = []
    for topic, title in _TOPICS.items():
        rows = [_row(syntax) for syntax in BY_TOPIC[topic]]
        sections.append(f"### {title}\n\n{table(['Command', 'Does', 'Example'], rows)}")
    return "\n\n".join(sections)


def help_text() -> str:
    free = listed([code(syntax.name) for syntax in SYNTAXES if not syntax.needs_write])
    keys = listed([code(f"{key}:") for key in KEYS.values()], "or")
    return (
        f"Start a line of a comment with {code(PREFIX)}. Anyone may use {free}; the other commands "
        f"need write access. The label {code(QUEUE_LABEL)} queues a pull request too."
        f"\n\n{command_tables()}\n\n"
        "`PRS` is a list such as `#12, repo#34, repo#40-44, repo@4bacd509`. A rule may end with "
        "`in CHANNEL` and `because WHY`, and may be about another pull request: "
        f"{code(f'{PREFIX} #961 needs b12x#454')}.\n\n"
        f"In a description, start a line with {keys}."
    )
