"""Aliases of inputs and outputs, wherever a name is given."""

import json
import pickle
import subprocess

import numpy as np
import pytest
from safetensors.numpy import save_file

import aclengine

GRAPH = """\
inputs:
  "args:1": {shape: [n], aliases: [b, "args:0"]}
  "args:0": {shape: [n], aliases: a}
nodes: [{name: d, op: sub, in: ["args:0", "args:1"]}, {name: s, op: add, in: ["args:0", "args:1"]}]
outputs:
  "call:0": {from: d, aliases: [difference, s]}
  "call:1": {from: s, aliases: next_b}
"""
A, B = np.float32([5, 7]), np.float32([2, 1])


def listed(outputs):
    return {name: array.tolist() for name, array in outputs.items()}


def test_python_takes_them_and_a_real_name_wins(graph):
    model = pickle.loads(pickle.dumps(aclengine.Model(graph(GRAPH))))
    assert model.input_aliases == {"a": "args:0", "b": "args:1"}
    executor, out = model.executor(), np.zeros(2, np.float32)
    for feeds in ({"a": A, "b": B}, {"args:0": A, "b": B}):
        outputs = executor.run(feeds, out={"difference": out})
        assert listed(outputs) == {"call:0": [3, 6], "call:1": [7, 8]}
        assert outputs["call:0"] is out
    with pytest.raises(aclengine.ArgumentError, match="name the same tensor"):
        executor.run({"a": A, "args:0": A, "b": B})
    with pytest.raises(aclengine.ArgumentError, match=r"aliases \['b', 'a'\]"):
        executor.run({"a": A, "c": B})


def test_edits_take_them_and_outputs_keep_their_names(graph):
    def run(feeds, **edits):
        executor = aclengine.Model(graph(GRAPH), **edits).executor()
        executor.run(feeds)
        return listed(executor.run(feeds))

    assert run(A, fix={"b": 1}, cut=["difference", "call:0"]) == {"call:0": [4, 6]}
    assert run(A, fix={"b": 1}, cut="s") == {"s": [6, 8]}
    assert run(A, state={"b": "next_b"}) == {"call:0": [0, 0]}
    assert run(A, state={"b*": "next_b*"}) == {"call:0": [0, 0]}


def test_the_tools_take_them_show_them_and_keep_them(graph, tmp_path, acl_run):
    subprocess.run(["acl-import", graph(GRAPH), "-o", tmp_path / "new.yaml"], check=True)
    path = tmp_path / "new.yaml"
    checked = json.loads(subprocess.check_output(["acl-check", "--json", "--dim", "n=2", path]))
    assert [each["aliases"] for each in checked["inputs"]] == [["b", "args:0"], ["a"]]
    assert [each["aliases"] for each in checked["outputs"]] == [["difference", "s"], ["next_b"]]
    assert b"args:0 (or a)" in subprocess.check_output(["acl-check", "--dim", "n=2", path])

    both, wanted = tmp_path / "both.safetensors", tmp_path / "wanted.safetensors"
    save_file({"a": A, "b": B}, both)
    np.save(tmp_path / "a.npy", A)
    for words in ([both], [f"a={tmp_path}/a.npy", f"b={both}"]):
        assert acl_run(path, *words)[0]["outputs"]["call:0"]["values"] == [3, 6]
    for offset in (0, 1):
        save_file({"difference": A - B + offset}, wanted)
        verify = ["acl-run", path, both, "--verify", "--expected", wanted]
        assert subprocess.run(verify, capture_output=True, check=False).returncode == offset

    save_file({"a": A, "args:0": A, "b": B}, both)
    refused = subprocess.run(["acl-run", path, both], capture_output=True, text=True, check=False)
    assert refused.returncode == 1
    assert "gives one input twice" in refused.stderr


def test_a_model_without_signatures_refuses_one(graph):
    assert aclengine.Model(graph(GRAPH)).signatures == ()
    with pytest.raises(aclengine.ArgumentError, match="no signature 'encode'; the model has none"):
        aclengine.Model(graph(GRAPH), signature="encode")


def test_two_inputs_cannot_share_one(graph):
    with pytest.raises(aclengine.InvalidError, match="the alias 'b' is given twice"):
        aclengine.Model(graph(GRAPH.replace("aliases: a}", "aliases: b}")))
