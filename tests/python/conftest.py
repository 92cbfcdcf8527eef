"""Fixtures of the binding's tests. ACLENGINE_LIBRARY names the library, and PATH has the tools."""

import json
import subprocess
from pathlib import Path

import pytest

import aclengine

ROOT = Path(__file__).resolve().parents[2]
FASHION = ROOT / "samples/fashion"


@pytest.fixture
def fashion():
    return aclengine.Model(FASHION / "fashion.yaml")


@pytest.fixture
def pictures():
    return sorted((FASHION / "pictures").glob("*.png"))


@pytest.fixture
def graph(tmp_path):
    """Writes a graph, given all that follows its first line."""

    def write(body, name="net.yaml"):
        (tmp_path / name).write_text("format: 1\n" + body)
        return tmp_path / name

    return write


@pytest.fixture
def doubler(graph):
    body = """\
inputs: {x: {shape: [batch, 3]}}
nodes: [{name: y, op: add, in: [x, x]}]
outputs: [y]
"""
    return aclengine.Model(graph(body))


@pytest.fixture
def acl_run():
    """The JSON results of acl-run."""

    def run(*words):
        text = subprocess.check_output(["acl-run", "--json", *map(str, words)], text=True)
        return [json.loads(line) for line in text.splitlines()]

    return run
