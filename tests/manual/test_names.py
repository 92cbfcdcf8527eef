"""Whatever the manual links to or names exists, and it names every option."""

import re
from collections import Counter

import pytest
import yaml

from pages import PAGES, ROOT, TOOLS, spans_of

EVERY_PAGE = pytest.mark.parametrize("page", PAGES.values(), ids=str)
FLAG = re.compile(r"(?<![\w-])--[a-z][a-z0-9-]*")
MAP = PAGES["docs/compute-library.md"]
FOR_DEVELOPERS = {"docs/architecture.md", "docs/extending.md", "docs/testing.md"}


def text_of(*patterns):
    paths = (path for pattern in patterns for path in ROOT.glob(pattern))
    return "\n".join(path.read_text() for path in paths if path.is_file())


def words_of(text):
    return set(re.findall(r"\w+", text))


def code_of(page):
    """Its spans, and the lines of its commands."""
    blocks = (block.text for block in page.blocks if block.language in ("", "sh"))
    return page.spans + [line for text in blocks for line in text.replace("\\\n", "").split("\n")]


PRODUCT = text_of(*(f"{top}/**/*.[ch]" for top in ("engine", "backends", "tools")), "tools/**/*.py")
SCRIPTS = text_of(
    *("configure.ac", "bootstrap", "Makefile.am", "*/**/module.am", "scripts/*", ".ci/**/*"),
    *("samples/**/*.py", "tests/**/*.py", "tests/**/*.sh", "tests/**/*.[ch]"),
)
PUBLIC = words_of(text_of("engine/include/aclengine.h"))
PRODUCT_WORDS = words_of(PRODUCT)
SOURCE = PRODUCT_WORDS | words_of(SCRIPTS)
VARIABLES = set(re.findall(r'"(ACL[A-Z_]+)"', PRODUCT + SCRIPTS))
PROGRAMS = set(" ".join(re.findall(r"_PROGRAMS \+?= (.*)", SCRIPTS)).split())
OTHER_FLAGS = {"--cflags", "--libs", "--no-deps", "--prefix", *re.findall(r"--[a-z0-9-]+", SCRIPTS)}
STRINGS = words_of(" ".join(re.findall(r'"(?:[^"\\\n]|\\.)*"', PRODUCT)))

# docs/operators.md is made from the engine's tables, and a test of its own keeps it fresh.
OPERATORS = {
    section.split()[0]: set(re.findall(r"^\| `(\w+)`", section, re.MULTILINE))
    for section in PAGES["docs/operators.md"].text.split("\n## ")[1:]
}
ATTRIBUTES = set().union(*OPERATORS.values())
NOT_OURS = {
    *("shape_signature", "tinca_tinca", "lm_head", "vocab_size", "hidden_size", "rope_theta"),
    *("intermediate_size", "num_attention_heads", "num_key_value_heads", "num_hidden_layers"),
    *("rms_norm_eps", "tie_word_embeddings"),
}


def anchors_of(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", page.prose, re.MULTILINE)
    counts = Counter(re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings)
    return {f"{name}-{i}" if i else name for name in counts for i in range(counts[name])}


def links_of(page):
    targets = re.findall(r"\]\(([^)]*)\)", re.sub("`[^`]*`", "", page.prose))
    for target in targets:
        if "://" not in target:
            file, _, anchor = target.partition("#")
            yield target, (page.path.parent / file).resolve() if file else page.path, anchor


@EVERY_PAGE
def test_links_and_anchors_resolve(page):
    for target, path, anchor in links_of(page):
        assert path.exists(), target
        assert not anchor or anchor in anchors_of(PAGES[str(path.relative_to(ROOT))]), target


def test_the_readme_links_to_every_page():
    linked = {path for _, path, _ in links_of(PAGES["README.md"])}
    assert set(ROOT.glob("docs/*.md")) - linked == set()


@EVERY_PAGE
def test_paths_exist(page):
    made = {block.file for block in page.blocks}
    tops = r"(?<![\w/.-])(?:\.ci|backends|docs|engine|graphs|packaging|samples|scripts|tests|tools)"
    for path in re.findall(tops + r"/[\w./*-]*", "\n".join(code_of(page))):
        assert path in made | PROGRAMS or any(ROOT.glob(path.rstrip("/"))), path


@EVERY_PAGE
def test_options_exist(page, help_of):
    of_tools = {tool: set(FLAG.findall(help_of(tool))) for tool in [*TOOLS, "acl-tune gemm"]}
    of_scripts = FLAG.findall(text_of(*re.findall(r"python3? (\S+\.py)", page.text)))
    for code in code_of(page):
        if tool := re.search(r"(?:^|[/ (])(acl-tune gemm|acl-[a-z]+) ([^|]*)", code.split(" #")[0]):
            known, code = of_tools.get(tool[1], set()), tool[2]
        elif script := re.search(r"python3? (\S+\.py)", code):
            known = set(FLAG.findall(text_of(script[1])))
        elif code.startswith("--") and page.name.startswith("docs/"):
            known = set(of_scripts).union(*of_tools.values())
            known |= OTHER_FLAGS if page.name in FOR_DEVELOPERS else {"--without-libjpeg"}
        else:
            known = OTHER_FLAGS
        assert set(FLAG.findall(code)) <= known, code


@pytest.mark.parametrize("tool", [*TOOLS, "acl-tune gemm"])
def test_every_option_is_in_the_manual(help_of, tool):
    named = {flag for page in PAGES.values() for flag in FLAG.findall(page.text)}
    named |= {f"--{span}" for span in PAGES["docs/gemm.md"].spans}  # it calls them settings
    assert set(FLAG.findall(help_of(tool))) - named == set()


@EVERY_PAGE
def test_functions_types_and_variables_exist(page):
    """Pages for users may name only what is public, and variables of the environment."""
    known = SOURCE if page.name in FOR_DEVELOPERS else PUBLIC | VARIABLES
    named = set(re.findall(r"\b(?:acl|ACL|ACLENGINE)_\w+", "\n".join(code_of(page))))
    assert named - known - words_of(" ".join(b.text for b in page.blocks if b.file)) == set()


@EVERY_PAGE
def test_operators_and_their_attributes_exist(page):
    for span in page.spans:
        if span.startswith("{op: "):
            node = yaml.safe_load(span)
            assert set(node) - {"op", "in", "out"} <= OPERATORS[node["op"]], span


@pytest.mark.parametrize("page", [page for page in PAGES.values() if page is not MAP], ids=str)
def test_keys_fields_and_operators_are_words_of_the_product(page):
    """Any span of small letters with an underscore among them. The map has a stricter test."""
    words = {span for span in page.spans if re.fullmatch(r"[a-z][a-z0-9]*(_[a-z]\w*)+", span)}
    known = (SOURCE if page.name in FOR_DEVELOPERS else PRODUCT_WORDS) | NOT_OURS | ATTRIBUTES
    known |= words_of(text_of("graphs/*.yaml") + " ".join(block.text for block in page.blocks))
    assert words - known == set()


def test_the_maps_right_column_is_in_the_products_words():
    tables, _, functions = MAP.prose.partition("\n## Functions\n")
    for text, known in ((tables, STRINGS | PUBLIC), (functions, {"bool", "boxes", "value"})):
        cells = re.findall(r"^\| .* \| (.*) \|$", text, re.MULTILINE)
        named = {span.partition(":")[0] for cell in cells for span in spans_of(cell)}
        words = {word for word in named if re.fullmatch(r"\w+", word)}
        assert len(words) > 40
        assert words - known - set(OPERATORS) - ATTRIBUTES == set()
