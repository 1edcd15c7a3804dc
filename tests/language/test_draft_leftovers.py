"""A drafted plan accounts for every reference in its text."""

from itertools import count
from random import Random

import pytest
from inline_snapshot import snapshot

from bot.report.markdown import GITHUB_TEXT_BYTES
from bot.report.plans import replies
from rules.membership import RepoConfigFile, membership_of
from rules.plans.drafts import draft_plan
from rules.project import Repo

CONFIG = """
repos: {notes: acme/notes, vllm: acme/vllm, b12x: acme/b12x}
channels:
  beta: {branches: {vllm: beta, b12x: beta}, promotes_to: canonical}
  canonical: {branches: {vllm: dev/next, b12x: master}}
"""
PROJECT = membership_of(
    1,
    [
        RepoConfigFile(Repo(1, "acme/notes", "main"), CONFIG),
        RepoConfigFile(Repo(2, "acme/vllm", "main"), "project: acme/notes"),
        RepoConfigFile(Repo(3, "acme/b12x", "master"), "project: acme/notes"),
    ],
)


def draft(body):
    """The issue is in a repository that has no branch in any channel."""
    return draft_plan(body, PROJECT, 1, "canonical")


def test_the_reply_hands_back_all_that_the_draft_does_not_hold():
    body = """\
- #7: the release notes

B12X #33 is superseded by #35.

## vLLM

- #103 at `4bacd509`: tuning. After #97, decoding gives 120 tok/s.
- #104: the new format, after the geometry fix. Its counterpart is b12x#34.
- #80 (merged)

Keep #96 out. See notes#96.

> #104 needs #103
"""
    assert replies.drafted(draft(body)) == snapshot("""\
A draft from this issue's text. It has no effect yet.

````markdown
```merge-train
channel: canonical
prs:
  - vllm#103@4bacd509
  - vllm#104
rules:
  - {pr: b12x#35, supersedes: b12x#33, why: "B12X #33 is superseded by #35."}
exclude:
  - {pr: vllm#96, why: "Keep #96 out."}
```
````

Not understood, in whole or in part:

- Line 7, `vllm#97`: “After #\u206097, decoding gives 120 tok/s.”
- Line 8: “\\#\u2060104: the new format, after the geometry fix.”
- Line 11, `notes#96`: “See notes#\u206096.”

No rule was made, as a twin or an included change must be in the same repository:

- Line 8, `b12x#34`: “Its counterpart is b12x#\u206034.”

Left out, as the repository has no branch in `canonical`:

- Line 1, `notes#7`: “\\#\u20607: the release notes”

Left out, as the text says that they are merged:

- Line 9, `vllm#80`: “\\#\u206080 (merged)”

Not read, as they are quoted, code, struck out or hidden:

- Line 13: “\\> #\u2060104 needs #\u2060103”

If it is right, comment `/merge-train adopt`. If not, paste the block into the issue and correct it there.\
""")


def test_a_text_with_nothing_to_draft_is_handed_back_too():
    assert replies.nothing_to_draft(draft("Maybe vllm#1?")) == snapshot("""\
This issue lists no pull requests to merge, so there is no draft. Start a list item or a table row with each one, as in `1. #12`, then repeat the command.

Not understood, in whole or in part:

- Line 1, `vllm#1`: “Maybe vllm#\u20601?”\
""")


@pytest.mark.parametrize(
    ("text", "handed_back"),
    [
        ("- #1: the cache, after the geometry fix", True),
        ("- #1: the cache. It needs a newer driver.", True),
        ("- #1: on hold", True),
        ("- #1\n\nThe sampler must land after the geometry fix.", True),
        ("- #1\n\nKeep the experiments out.", True),
        ("- #1\n\nHold #1 for Friday.", True),
        ("- #1\n\nKeep #1 out until Friday.", True),
        ("- #1 needs #1", True),
        ("- #1\n- #2 needs #1, which is merged", True),
        ("- #1\n- #9-3", True),
        ("- #1\n### Later: #2", True),
        ("| PR | Against #2 |\n|-|-|\n| #1 | fine |", True),
        ("| PR | Needs |\n|-|-|\n| #1 | the kernels |", True),
        ("| PR | Needs |\n|-|-|\n| #1 | none |", False),
        ("- #1: frees the cache after a store", False),
        ("- #1: the cache. Do not merge.", False),
        ("- #2 needs #1\n- #3 must not be merged before #2", False),
        ("- [the cache][1]\n\n[1]: https://github.com/acme/vllm/pull/1", False),
    ],
)
def test_a_remark_that_adds_nothing_is_handed_back(text, handed_back):
    assert bool(draft(f"## vLLM\n{text}").leftovers) == handed_back


def test_sentences_that_do_not_fit_are_named_by_their_line():
    body = "- vllm#1\n\n" + "".join(f"See #{n} {'again ' * 60}\n\n" for n in range(2, 152))
    reply = replies.drafted(draft(body))
    assert len(reply.encode()) < GITHUB_TEXT_BYTES
    quoted, _, rest = reply.partition("With no room to quote them, lines: ")
    assert quoted.count("\n- Line ") + len(rest.partition("\n")[0].split(", ")) == 150


PHRASES = """\
@|@: the cache|@ needs @|@ is superseded by @|keep @ out|merge @, then @|@ and @ must land together
@ (merged)|@ was 5% slower after @|after @, it is fine|twin of @|@ includes @|do not merge @|see @
@ must not land before @|@, @ and @|@ → @|it conflicts with @|take @ with @|required by @|Merged: @\
""".replace("\n", "|").split("|")
SPELLINGS = ["#{}", "`#{}`", "PR #{}", "b12x#{}", "vLLM #{}", "notes#{}", "other/lib#{}"]
SPELLINGS += ["[it](https://github.com/acme/b12x/pull/{})", "abcdef{}", "vllm@abcdef{}"]
BLOCKS = ["{}", "- {}", "1. {}\n   - {}", "- [ ] {}", "## {}", "{}:", "> {}", "```\n{}\n```"]
BLOCKS += ["| PR | Needs |\n|-|-|\n| {} | {} |", "| {} | Merged PRs |\n|-|-|\n| {} | {} |"]
BLOCKS += ["## vLLM", "## B12X", "## Excluded", "## After the merge", "## Related", "## Merged"]


def random_issue(random):
    """Each reference has a number of its own, so that none can stand in for another."""
    numbers = count(1001)

    def words(spellings):
        text = random.choice([". ", ", ", "; "]).join(random.sample(PHRASES, random.randint(1, 3)))
        while "@" in text:
            written = random.choice(spellings).format(next(numbers))
            text = text.replace("@", written.replace("@", "\0"), 1)
        return text.replace("\0", "@")

    blocks = []
    for block in random.choices(BLOCKS, k=8):
        # In a quote or in code, a bare id is more likely a log's than a change.
        spellings = SPELLINGS[:-2] if block[0] in ">`" else SPELLINGS
        blocks.append(block.format(*(words(spellings) for _ in range(block.count("{}")))))
    return "\n\n".join(blocks), {str(number) for number in range(1001, next(numbers))}


def test_every_reference_is_a_step_a_rule_an_exclusion_or_handed_back():
    for seed in range(300):
        body, numbers = random_issue(Random(seed))
        drafted = draft(body)
        plan = drafted.plan
        held = [(step.change, step.head) for step in plan.steps]
        held += [(rule.subject, rule.target) for rule in plan.rules]
        held += [(each.change,) for each in plan.exclusions]
        held += [each.changes or (each.sentence,) for each in drafted.leftovers]
        shown = " ".join(str(each) for group in held for each in group)
        assert [number for number in sorted(numbers) if number not in shown] == [], (seed, body)
        assert {step.change.repo for step in plan.steps} <= {"vllm", "b12x"}, (seed, body)


@pytest.mark.parametrize(
    "doubt",
    [
        "If vllm#2 supersedes vllm#1, drop it.",
        "Does vllm#2 need vllm#1?",
        "vllm#2 might replace vllm#1.",
        "Maybe vllm#2 needs vllm#1.",
        "Should we keep vllm#2 in, and leave vllm#1 out?",
    ],
)
def test_a_question_or_a_guess_is_handed_back_and_makes_no_rule(doubt):
    found = draft(f"- vllm#1\n\n{doubt}")
    assert (len(found.plan.steps), found.plan.rules, found.plan.exclusions) == (1, (), ())
    assert [each.sentence for each in found.leftovers] == [doubt]


def test_an_item_that_says_skip_is_no_step():
    plan = draft("- vllm#1 - skip\n- vllm#2: skip the warm-up").plan
    assert [[it.change.number for it in each] for each in (plan.steps, plan.exclusions)] == [
        [2],
        [1],
    ]
