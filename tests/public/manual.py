"""Reads the manual, so that tests can hold its examples to the product."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
README = ROOT / "README.md"
DOCS = ROOT / "docs"
MANUAL = [README, *sorted(DOCS.glob("*.md"))]
CONTRIBUTING = ROOT / "CONTRIBUTING.md"
BESIDE_IT = [ROOT / it for it in ("CHANGELOG.md", "SECURITY.md", "tests/simulation/README.md")]
PAGES = {page: page.read_text(encoding="utf-8") for page in [*MANUAL, CONTRIBUTING, *BESIDE_IT]}
TOKENS = {page: MarkdownIt().enable("table").parse(text) for page, text in PAGES.items()}
CONFIG = ".github/merge-train.yml"


@dataclass(frozen=True)
class Block:
    language: str
    text: str

    @property
    def file(self):
        """The path in its first line's comment, if it has one."""
        named = re.match(r"# (\S+\.\w+)\n", self.text)
        return named and named[1]


def name_of(page):
    return str(page.relative_to(ROOT))


def inline(page):
    return [child for token in TOKENS[page] for child in token.children or ()]


def spans(page):
    return [it.content for it in inline(page) if it.type == "code_inline"]


def blocks(page, *languages):
    found = [
        Block(it.info, it.content) for it in TOKENS[page] if it.type in ("fence", "code_block")
    ]
    return [it for it in found if not languages or it.language in languages]


def assert_shown(page, shown, real, same=str.strip):
    """With RENEW_MANUAL=1, the page gets the real text in place of what it shows."""
    if os.environ.get("RENEW_MANUAL") and same(shown) != same(real):
        page.write_text(page.read_text(encoding="utf-8").replace(shown, real), encoding="utf-8")
    else:
        assert same(shown) == same(real), f"To renew {name_of(page)}, run with RENEW_MANUAL=1."


def assert_marked(page, name, real, same=str.strip):
    """For the text between `<!-- shown: NAME -->` and `<!-- end -->`."""
    opening = f"<!-- shown: {name} -->\n"
    shown = re.search(f"{opening}.*?<!-- end -->", PAGES[page], re.DOTALL)[0]
    assert_shown(page, shown, f"{opening}\n{real}\n\n<!-- end -->", same)
