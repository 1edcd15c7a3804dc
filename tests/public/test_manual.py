"""The manual's pages, against each other and against what is public."""

import re

import pytest
from typer.main import get_command

from bot import cli
from bot.report.help import command_tables
from tests.public import manual
from tests.public.manual import CONTRIBUTING, DOCS, MANUAL, PAGES, README, ROOT, TOKENS

PUBLIC = [line.split() for line in (ROOT / "tests/public/surface.txt").read_text().splitlines()]


def links(page):
    targets = (each.attrs.get("href") or each.attrs.get("src") for each in manual.inline(page))
    return [target for target in targets if target and "://" not in target]


def anchors(page):
    tokens = TOKENS[page]
    headings = (tokens[at + 1] for at, it in enumerate(tokens) if it.type == "heading_open")
    return {re.sub(r"[^\w -]", "", it.content.lower()).replace(" ", "-") for it in headings}


@pytest.mark.parametrize("page", PAGES, ids=manual.name_of)
def test_links_lead_somewhere(page):
    def is_dead(link):
        path, _, anchor = link.partition("#")
        target = (page.parent / path).resolve() if path else page
        return not target.exists() or (anchor and anchor not in anchors(target))

    assert list(filter(is_dead, links(page))) == []


def test_the_readme_leads_to_the_index_and_that_to_every_page():
    index = DOCS / "README.md"
    assert "docs/README.md" in links(README)
    assert set(MANUAL) - {DOCS / link for link in links(index)} == {README, index}


def test_the_pages_that_the_code_names_exist():
    sources = [it for top in ("bot", "rules", "benchmarks") for it in (ROOT / top).rglob("*.py")]
    named = {
        it for path in sources for it in re.findall(r"docs/[\w-]+\.md", path.read_text("utf-8"))
    }
    assert named
    assert [page for page in named if not (ROOT / page).exists()] == []


@pytest.mark.parametrize("term", ["candidate", "channel", "twin", "unit"])
def test_a_page_that_uses_a_term_links_to_its_meaning(term):
    def uses(page):
        prose = " ".join(it.content for it in manual.inline(page) if it.type == "text")
        return re.search(rf"\b{term}s?\b", prose, re.IGNORECASE)

    unexplained = {
        page.name
        for page in DOCS.glob("*.md")
        if uses(page) and not {f"glossary.md#{term}", "glossary.md"} & set(links(page))
    }
    assert unexplained <= {"glossary.md", "measurements.md"}


def test_the_table_of_commands_is_that_of_help():
    rows = [line for line in command_tables().splitlines() if line.startswith("|")]
    manual.assert_marked(DOCS / "commands.md", "commands", "\n".join(dict.fromkeys(rows)))


def test_help_describes_every_option():
    commands = get_command(cli.build_app()).commands
    bare = [(name, it.name) for name in commands for it in commands[name].params if not it.help]
    assert bare == []


def test_every_public_name_is_documented():
    """Options are left to `--help`, and the codes of a file's problems to their messages."""
    wanted = {line[1] for line in PUBLIC if line[0] in ("command", "setting", "description")}
    wanted |= {line[1].removeprefix("merge_train_") for line in PUBLIC if line[0] == "metric"}
    wanted |= {line[1].split(".")[-1] for line in PUBLIC if line[0] == "config"}
    wanted |= {line[1] for line in PUBLIC if line[0] in ("comment", "label")}
    wanted |= {re.findall(r"\w+", line[2])[-1] for line in PUBLIC if line[0] == "json"}
    wanted |= {it[2] for it in PUBLIC if it[0] == "code" and it[1] not in ("lint", "fragment")}
    in_code = [text for page in MANUAL for text in manual.spans(page)]
    in_code += [block.text for page in MANUAL for block in manual.blocks(page)]
    named = set(re.findall(r"[\w-]+", " ".join(in_code).replace("_total", "")))
    assert sorted(wanted - named) == []


@pytest.mark.parametrize("page", [CONTRIBUTING, DOCS / "design.md"], ids=manual.name_of)
def test_the_paths_that_contributors_are_sent_to_exist(page):
    code = " ".join(manual.spans(page))
    paths = re.findall(r"(?<!\S)(?:\.github|bot|docs|rules|scripts|tests)/\S*", code)
    assert paths
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_the_examples_for_contributors_are_in_the_files_that_are_named():
    rows = re.findall(r"^\| `(\S+)` \| `([^`]+)` \|", PAGES[CONTRIBUTING], re.MULTILINE)
    assert rows
    assert [(path, name) for path, name in rows if name not in (ROOT / path).read_text()] == []
