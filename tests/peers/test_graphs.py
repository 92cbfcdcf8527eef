"""Each graph of graphs/, loaded with a state dict of the PyTorch original, against PyTorch."""

import shutil
from pathlib import Path

import pytest
import torch
from safetensors.torch import save_model

import networks

GRAPHS = Path(__file__).resolve().parents[2] / "graphs"


def test_every_graph_has_an_original():
    assert {graph.stem for graph in GRAPHS.glob("*.yaml")} == set(networks.GRAPHS)


@pytest.fixture
def weights(name, tmp_path):
    """Where the graph looks for them. They are large, so they do not outlive the test."""
    path = tmp_path / f"{name}.safetensors"
    yield path
    path.unlink(missing_ok=True)


@pytest.mark.parametrize("name", networks.GRAPHS)
def test_logits_equal_pytorchs(name, weights, tmp_path, tool, run, expect_close):
    module = networks.original(name)
    graph = shutil.copy(GRAPHS / f"{name}.yaml", tmp_path)
    save_model(module, str(weights))
    (tmp_path / "imagenet.txt").write_text("".join(f"class {i}\n" for i in range(1000)))

    # A tensor that the graph leaves unused is a warning.
    assert tool("acl-check", graph)["diagnostics"] == []

    pictures = networks.samples(2)
    with torch.no_grad():
        logits = module(pictures)
    expect_close(run(graph, pictures.numpy()), logits.numpy())
