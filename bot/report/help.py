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
    "needs": "Their changes must be in this channel first.",
    "after": "Wait while they are open for this channel.",
    "take": "Make one unit, of which no part lands alone.",
    "twin": "The same change, aimed at another channel.",
    "supersedes": "They must never merge; needs on them pass to this one.",
    "includes": "This one meets needs on them; they may still merge.",
    "pairs-with": "Show a link on both. It never blocks.",
    "hold": "Block this pull request.",
    "unhold": "Lift a commanded hold.",
    "landed": "Record that it landed as that commit.",
    "override": "Waive this head's own findings, but never CI or its unit.",
    "forget": "Take back a rule or an override; with none named, all its commanded rules.",
    "add": f"Queue this pull request's unit. A bare {code(PREFIX)} does the same.",
    "cancel": "Take it out of the queue.",
    "retry": "Queue it again after a failure.",
    "try": "Test it as the train would, and land nothing.",
    "force": "Land its unit without waiting for CI. It takes admin rights.",
    "freeze": "Land only hotfixes in a channel.",
    "unfreeze": "End a freeze.",
    "sign-off": "Pass a gate of the train, or tick an item of a plan's checklist.",
    "port": "Open the twin in each channel or branch; in an audit, every missing twin.",
    "rotate": "Retarget a channel's open pull requests to its new branch.",
    "sync": "Bring in the channel that it promotes to, in every repository.",
    "revert": "Open the revert of this landed pull request, and of its unit.",
    "resolve": "Resolve a conflict as the other channel has, for review.",
    "plan": "Draft a plan from this issue's text.",
    "adopt": "Make the draft this issue's plan, so that its rules bind.",
    "run": "Queue this issue's plan, with its heads pinned.",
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
