"""The manual's pages, cut into blocks of code and spans of code."""

import re
import textwrap
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TOOLS = ["acl-check", "acl-import", "acl-quantize", "acl-run", "acl-tune"]

FENCED = r"^```(?P<info>.*)\n(?P<fenced>(?:.*\n)*?)```\n"
INDENTED = r"(?<=\n\n)(?P<indented>(?:    .*\n)+)"
BLOCK = re.compile(f"{FENCED}|{INDENTED}", re.MULTILINE)


@dataclass(frozen=True)
class Block:
    page: str
    line: int
    language: str  # empty if it is indented
    file: str  # what follows the language on the fence: the name that the page knows it by
    text: str

    def __str__(self):
        return f"{self.page}:{self.line}"


class Page:
    def __init__(self, path):
        self.path = path
        self.name = str(path.relative_to(ROOT))
        self.text = path.read_text()
        self.blocks = [self.block(found) for found in BLOCK.finditer(self.text)]
        self.prose = BLOCK.sub("\n", self.text)
        self.spans = spans_of(self.prose)

    def block(self, found):
        language, _, file = (found["info"] or "").partition(" ")
        text = found["fenced"] or textwrap.dedent(found["indented"])
        return Block(self.name, self.text.count("\n", 0, found.start()) + 1, language, file, text)

    def __str__(self):
        return self.name


def spans_of(prose):
    return [" ".join(span.replace("\\|", "|").split()) for span in re.findall("`([^`]+)`", prose)]


PAGES = {
    page.name: page
    for pattern in ("README.md", "docs/*.md", "graphs/**/*.md", "samples/**/*.md")
    for page in map(Page, sorted(ROOT.glob(pattern)))
}


def blocks_in(*languages):
    return [
        block for page in PAGES.values() for block in page.blocks if block.language in languages
    ]
