"""The README and the docs, against each other and against what is public."""

import re
import shlex
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from rules.config.parser import parse_config

ROOT = Path(__file__).parents[2]
MANUAL = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
CONTRIBUTING = ROOT / "CONTRIBUTING.md"
PAGES = {page: page.read_text() for page in [*MANUAL, CONTRIBUTING, ROOT / "SECURITY.md"]}
TOKENS = {page: MarkdownIt().enable("table").parse(text) for page, text in PAGES.items()}
PUBLIC = [line.split() for line in (ROOT / "tests/public/surface.txt").read_text().splitlines()]
each_page = pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: page.name)


def links(page):
    inline = (child for token in TOKENS[page] for child in token.children or ())
    targets = (each.attrs.get("href") or each.attrs.get("src") for each in inline)
    return [target for target in targets if target and "://" not in target]


def anchors(page):
    tokens = TOKENS[page]
    headings = (tokens[at + 1] for at, it in enumerate(tokens) if it.type == "heading_open")
    return {re.sub(r"[^\w -]", "", it.content.lower()).replace(" ", "-") for it in headings}


def blocks(page, *languages):
    return [it.content for it in TOKENS[page] if it.type == "fence" and it.info in languages]


@each_page
def test_links_lead_somewhere(page):
    for link in links(page):
        path, _, anchor = link.partition("#")
        target = (page.parent / path).resolve() if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_readme_leads_to_every_page():
    readme = ROOT / "README.md"
    assert set(PAGES) - {ROOT / link.partition("#")[0] for link in links(readme)} == {readme}


@each_page
def test_examples_use_commands_and_options_that_exist(page):
    known = {tuple(line[1:3]) for line in PUBLIC if line[0] in ("command", "option")}
    shell = "".join(blocks(page, "sh", "console")).replace("\\\n", " ")
    for line in re.findall(r"(?:^|[$|] |=\S* )merge-train (.+)", shell, re.MULTILINE):
        command, *words = shlex.split(line, comments=True)
        assert (command,) in known, line
        assert {(command, word) for word in words if word.startswith("--")} <= known, line


@each_page
def test_example_configs_are_valid(page):
    for example in blocks(page, "yaml"):
        is_another_tools = re.search(r"^(on|env_variables):|^  - repo:", example, re.MULTILINE)
        if not is_another_tools:
            # An excerpt may name a channel that the rest of the file would declare.
            assert {it.code for it in parse_config(example).problems} <= {"unknown_channel"}, (
                example
            )


def test_the_recipes_for_those_who_switch_are_valid():
    page = (ROOT / "docs/switching.md").read_text()
    policies = re.findall(r"`(\{.*?\})`", page)
    settings = re.findall(r"`(commit_message: .*?)`", page)
    assert policies
    assert settings
    configs = [f"policies: [{', '.join(policies)}]", *(f"train: {{{it}}}" for it in settings)]
    assert [problem for it in configs for problem in parse_config(it).problems] == []


def test_every_public_name_is_documented():
    wanted = {line[2] for line in PUBLIC if line[0] == "option"}
    wanted |= {line[1] for line in PUBLIC if line[0] in ("command", "setting", "description")}
    wanted |= {line[1].removeprefix("merge_train_") for line in PUBLIC if line[0] == "metric"}
    wanted |= {re.findall(r"\w+", line[2])[-1] for line in PUBLIC if line[0] == "json"}
    # Each of a file's problems comes with its message, so those codes have no table.
    wanted |= {it[2] for it in PUBLIC if it[0] == "code" and it[1] not in ("lint", "fragment")}
    tokens = [it for page in MANUAL for top in TOKENS[page] for it in (top, *(top.children or ()))]
    in_code = " ".join(it.content for it in tokens if it.type in ("fence", "code_inline"))
    named = set(re.findall(r"[\w-]+", in_code.replace("_total", "")))
    assert sorted(wanted - named) == []


def test_the_paths_that_contributors_are_sent_to_exist():
    code = " ".join(re.findall(r"`([^`\n]+)`", PAGES[CONTRIBUTING]))
    paths = re.findall(r"(?<!\S)(?:\.github|bot|docs|rules|scripts|tests)/\S*", code)
    assert paths
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_the_examples_for_contributors_are_in_the_files_that_are_named():
    rows = re.findall(r"^\| `(\S+)` \| `([^`]+)` \|", PAGES[CONTRIBUTING], re.MULTILINE)
    assert rows
    assert [(path, name) for path, name in rows if name not in (ROOT / path).read_text()] == []
