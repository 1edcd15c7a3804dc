"""Our own words are explained at the foot of each comment and check that uses them."""

import pytest

from bot.report.glossary import terms_in, with_glossary
from bot.report.markdown import GITHUB_TEXT_BYTES, code, code_block, link, text
from bot.report.quotes import quote_description

UNIT = "<sub>A **unit** is a set of pull requests that land together or not at all.</sub>"


@pytest.mark.parametrize(
    ("markdown", "terms"),
    [
        ("Twins wait for their unit's candidate, as a twin must.", ["twin", "unit", "candidate"]),
        ("**No channel** has these fragments", ["channel", "fragment"]),
        ("The community reunites in unit-tests/ and src/unit.", []),
        (f"{code('a ` unit')} has no {code('twin')}", []),
        (f"{code_block('a unit ``` twin')}\n\nIn this channel", ["channel"]),
        (f"“{text('Add a ` to unit tests')}” has no twin in `beta`", ["twin"]),
        (quote_description("Adds a unit test.\n\nFor a channel."), []),
        (f"<!-- merge-train: twin -->\n{link('log', 'https://ci.example/?unit')}", []),
    ],
)
def test_only_the_bots_own_prose_counts(markdown, terms):
    assert terms_in(markdown) == terms


def test_a_text_without_our_words_is_left_alone():
    assert with_glossary("Queued for `main`.") == "Queued for `main`."


def test_a_title_counts():
    assert with_glossary("See #2.", title="Half of a unit") == f"See #2.\n\n{UNIT}"


def test_a_receipt_stays_last():
    receipt = "<!-- merge-train receipt e30= -->"
    assert with_glossary(f"A unit.\n\n{receipt}") == f"A unit.\n\n{UNIT}\n\n{receipt}"


def test_a_full_comment_is_neither_cut_nor_made_too_long():
    full = "A unit. ".ljust(GITHUB_TEXT_BYTES - len(UNIT), "x")
    assert with_glossary(full) == full


async def test_the_check_the_status_comment_and_a_reply_explain_their_words(world):
    repo = await world.repo()
    first, second = [await repo.open_pull(name, {f"{name}.py": "1\n"}) for name in "ab"]
    await world.command(second, "/merge-train take #1")
    assert (await world.check(first)).run["output"]["summary"].endswith(UNIT)
    assert UNIT in "".join(await first.bot_comments())

    await world.command(first, "/merge-train help")
    assert "A **twin** is the same change" in (await first.bot_comments())[-1]
