"""Checks the manual's graphs, and runs its Python."""

import json
import re

import pytest
import yaml

from pages import PAGES, ROOT, blocks_in

IMAGE = "inputs: {image: {shape: [1, 3, 64, 64], image: {}}}\n"

# The rest of the graph for each fragment, by words that only it holds. FRAGMENT marks its place.
CONTEXTS = {
    "table.scales": IMAGE + "FRAGMENT\noutputs: [gain, mask, table]",
    "shortcut.0": IMAGE
    + """blocks:
  unit:
    params: [width, project]
    nodes:
      - {name: bn2, op: conv, filters: $width, kernel: 1}
      FRAGMENT
nodes:
  - {name: wide, op: unit, width: 8, project: true}
  - {name: same, op: unit, width: 8, project: false}
outputs: [same]""",
    "is_tall": IMAGE + "FRAGMENT\noutputs: [sized]",
    "h_next": """inputs: {rows: {shape: [20, 8]}, start: {shape: [8]}}
FRAGMENT
outputs: [last, every]""",
    "all_keys": """inputs: {x: {shape: [1, 8]}, key: {shape: [1, 3, 1, 64]}}
FRAGMENT
outputs: [sum, all_keys]""",
    "channel_norm": "inputs: {x: {shape: [1, 96, 8, 8]}}\nFRAGMENT\noutputs: [features.2]",
    "past_keys": """inputs:
  query: {shape: [1, 4, 576]}
  key: {shape: [1, 4, 192]}
  value: {shape: [1, 4, 192]}
FRAGMENT
outputs: [mixed]""",
    "painting": """inputs:
  image: {shape: [1, 3, 64, 64], image: {}}
  head: {shape: [1, 84, 100]}
  corners: {shape: [1, 100, 4]}
  confidences: {shape: [1, 100, 2]}
  logits: {shape: [1, 21, 64, 64]}
  decoder: {shape: [1, 3, 64, 64]}
FRAGMENT""",
    "fit: crop": "FRAGMENT\noutputs: [image]",
}


def whole_graph(text):
    if "format" in yaml.safe_load(text):
        return text
    contexts = [context for words, context in CONTEXTS.items() if words in text]
    assert len(contexts) == 1, "a fragment needs one row in CONTEXTS"
    before, after = contexts[0].split("FRAGMENT")
    indent = before.rpartition("\n")[2]
    return "format: 1\n" + before + text.strip().replace("\n", "\n" + indent) + after + "\n"


def graphs():
    """Blocks with a name are files for their page's commands, whose tests read them."""
    return [block for block in blocks_in("yaml") if not block.file]


def test_every_block_is_of_a_kind_that_is_tested():
    tested = {"", "sh", "yaml", "python", "cmake"}
    for page in PAGES.values():
        extra = {"c", "diff"} if page.name == "docs/extending.md" else set()
        assert [str(block) for block in page.blocks if block.language not in tested | extra] == []
    named = {block.file for block in blocks_in("yaml") if block.file}
    assert named == {"net.yaml", "shrink.yaml", "tuning.yaml"}, "a named block needs its own test"


@pytest.mark.parametrize("block", graphs(), ids=str)
def test_a_graph_passes_acl_check(desk, block):
    desk.write("coco.txt", "".join(f"class {i}\n" for i in range(80)))
    desk.write("graph.yaml", whole_graph(block.text))
    verdict = json.loads(desk.run("acl-check --json graph.yaml 2>/dev/null").stdout)
    messages = [diagnostic["message"] for diagnostic in verdict["diagnostics"]]
    assert verdict["ok"], messages
    assert [message for message in messages if "weights" not in message] == []


def test_the_readmes_graph_has_only_the_mistake_that_it_shows(desk):
    (block,) = [block for block in PAGES["README.md"].blocks if block.file == "net.yaml"]
    desk.provide("README.md", "")
    desk.write("net.yaml", block.text.replace("groups: 4", "groups: 2"))
    desk.succeed("acl-check --strict net.yaml")


def test_the_tuning_file_is_read(desk):
    desk.need_opencl()
    desk.provide("docs/backends.md", "")
    desk.write(
        "relu.yaml",
        "{format: 1, inputs: {x: {shape: [8]}}, nodes: [{name: y, op: relu}], outputs: [y]}",
    )
    printed = desk.succeed("acl-run relu.yaml --backend opencl --bench 1 --tuning tuning.yaml")
    assert "warning" not in printed


@pytest.mark.parametrize("page", sorted({block.page for block in blocks_in("python")}))
def test_a_pages_python_runs_from_top_to_bottom(desk, page):
    program = "".join(block.text for block in PAGES[page].blocks if block.language == "python")
    desk.provide(page, program)
    desk.write("example.py", program)
    printed = desk.succeed("python -W error example.py")
    if page == "docs/python.md":
        assert re.match(r"Sneaker 0\.99.*\n.*\n.*\n\[\('dog', .*\nbroken.yaml 2 None\n", printed)


@pytest.mark.parametrize("block", blocks_in("cmake"), ids=str)
def test_cmake_is_what_the_installed_package_is_tested_with(block):
    tested = (ROOT / "packaging/consumer/CMakeLists.txt").read_text().splitlines()
    for line in block.text.replace("(app ", "(classify-c ").splitlines():
        assert line in tested
