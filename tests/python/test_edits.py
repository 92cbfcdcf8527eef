"""State, fixed inputs and cuts, as keywords of a model and as flags of the tools."""

import pickle
import subprocess

import numpy as np
import onnx
import pytest
from onnx import helper

import aclengine
from conftest import FASHION

SCALED = """\
inputs: {x: {shape: [n]}, gain: {shape: [n]}, h: {shape: [1]}}
nodes:
  - {name: scaled, op: mul, in: [x, gain]}
  - {name: y, op: add, in: [scaled, h]}
  - {name: h_out, op: reduce_sum, in: y}
outputs: [y, h_out]
"""
X = np.float32([1, 2, 3])


@pytest.mark.parametrize(
    "gain", [2, 0.5, True, [1, 0, -1], np.arange(6.0)[::2], np.uint64([4, 5, 6])]
)
def test_fix_and_cut_survive_a_pickle(graph, gain):
    path = graph(SCALED)
    edits = {"fix": {"gain": gain}, "cut": "scaled"}
    assert aclengine.check(path, **edits).plan.output_names == ("scaled",)
    for model in (
        aclengine.Model(path, **edits),
        aclengine.Model.from_bytes(path.read_bytes(), **edits),
    ):
        copy = pickle.loads(pickle.dumps(model))
        assert [each.name for each in copy.inputs] == ["x"]
        np.testing.assert_array_equal(
            copy.executor(dims={"n": 3} if np.ndim(gain) == 0 else None).run(X)["scaled"], X * gain
        )


def test_a_pickle_keeps_the_state_and_not_later_changes_to_the_arguments(graph):
    state, gain = {"h": "h_out"}, X.copy()
    model = aclengine.Model(graph(SCALED), state=state, fix={"gain": gain})
    state.clear()
    gain.resize(5, refcheck=False)
    copy = pickle.loads(pickle.dumps(model))
    assert [str(each) for each in copy.inputs + copy.states] == ["float32[3]", "float32[1]"]
    assert copy.output_names == ("y",)


@pytest.mark.parametrize(
    ("edits", "error", "words"),
    [
        ({"fix": {"gain": "2"}}, TypeError, "can be fixed at numbers"),
        ({"fix": {"gain": 1e300}}, aclengine.InvalidError, "is f32, so it cannot be fixed at 1e"),
        ({"state": {"h*": "h_out"}}, aclengine.ArgumentError, r"one \* in each"),
        ({"cut": ["scaeld"]}, aclengine.Error, "did you mean 'scaled'"),
    ],
)
def test_mistakes_are_named(graph, edits, error, words):
    with pytest.raises(error, match=words):
        aclengine.Model(graph(SCALED), **edits)


@pytest.mark.parametrize(
    ("text", "gain"),
    [("2", 2), ("true", 1), ("1,0.5,-1", [1, 0.5, -1]), ("[3, 2, 1]", [3, 2, 1]), ("gain.npy", X)],
)
def test_the_tools_fix_and_cut_and_acl_import_writes_that(
    graph, acl_run, tmp_path, monkeypatch, text, gain
):
    monkeypatch.chdir(tmp_path)
    np.save("x.npy", X)
    np.save("gain.npy", X)
    flags = ["--fix", f"gain={text}", "--cut", "scaled"]
    subprocess.check_output(["acl-import", graph(SCALED), *flags, "-o", "out.yaml"])
    for words in ["net.yaml", *flags], ["out.yaml"]:
        (result,) = acl_run(*words, "x.npy")
        assert list(result["outputs"]) == ["scaled"]
        np.testing.assert_array_equal(result["outputs"]["scaled"]["values"], X * gain)


@pytest.mark.parametrize(
    "flag",
    ["--fix=gain", "--fix=gain=", "--fix=gain=1,,2", "--fix=gain=1O", "--state=h", "--state=h*=y"],
)
def test_a_flag_of_the_wrong_form_is_a_usage_error(graph, flag):
    done = subprocess.run(
        ["acl-check", flag, graph(SCALED)], capture_output=True, text=True, check=False
    )
    assert done.returncode == 2
    assert f"{flag.split('=')[0]} takes" in done.stderr


def test_the_weights_of_dropped_layers_are_not_called_unused():
    first = aclengine.check(FASHION / "fashion.yaml").plan.nodes[0].name
    verdict = aclengine.check(FASHION / "fashion.yaml", cut=[first])
    assert verdict.diagnostics == ()
    assert len(verdict.plan.nodes) == 1


@pytest.mark.parametrize("name", ["t", "relu_2"])
def test_a_cut_drops_an_unknown_onnx_operator_under_either_name(name):
    nodes = [
        helper.make_node("Relu", ["x"], ["s"]),
        helper.make_node("Neg", ["x"], ["n"]),
        helper.make_node("Relu", ["n"], ["t"]),
        helper.make_node("Mystery", ["s", "t"], ["y"], domain="com.example"),
    ]
    x, y = (helper.make_tensor_value_info(each, onnx.TensorProto.FLOAT, [3]) for each in "xy")
    contents = helper.make_model(helper.make_graph(nodes, "g", [x], [y])).SerializeToString()
    got = aclengine.Model.from_bytes(contents, cut=name).executor().run(X - 2)
    np.testing.assert_array_equal(got[name], [1, 0, 0])


def test_results_are_not_saved_over_the_file_of_a_fixed_input(graph, tmp_path):
    np.save(tmp_path / "x.npy", X)
    np.save(tmp_path / "gain.npy", X)
    flags = ["--fix", "gain=gain.npy", "--cut", "scaled", "--save", "gain.npy"]
    command = ["acl-run", graph(SCALED), "x.npy", *flags]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True, check=False).returncode == 1
    np.testing.assert_array_equal(np.load(tmp_path / "gain.npy"), X)
