"""Doubles from end to end, and what an explicit precision makes of them."""

import json
import subprocess

import numpy as np
import pytest
from safetensors.numpy import save_file

import aclengine

ELAPSED = """\
inputs: {t: {shape: [batch, 2], type: f64}}
nodes: [{name: y, op: sub, in: [t, {value: 1700000000.1}]}]
outputs: [y]
"""
T = np.float64([[1700000030, 1700000000.3]])
EXACT = T - 1700000000.1
NARROW = np.float32(T) - np.float32(1700000000.1)

# Doubles in each place that can name them.
EVERYWHERE = """\
weights: w.safetensors
inputs: {t: {shape: [5000], type: f64}, k: {shape: [], type: i32}}
constants: {w: {shape: [5000], type: f64}, third: {value: 0.3333333333333333, type: f64}}
state: {total: {shape: [], type: f64, value: 0.1, next: sum}}
blocks:
  step:
    inputs: [i, h]
    nodes: [{name: wide, op: cast, in: i, to: f64}, {op: add, in: [h, wide], out: {type: f64}}]
nodes:
  - {name: folded, op: mul, in: [w, third]}
  - {name: moved, op: add, in: [t, folded]}
  - {name: y, op: loop, in: [k, ~, moved], body: step}
  - {name: sum, op: add, in: [total, third]}
outputs: [y, sum]
"""


def same(got, wanted):
    np.testing.assert_array_equal(got, wanted, strict=True)


def tool(*words):
    return subprocess.check_output(list(map(str, words)), text=True)


@pytest.mark.parametrize("backend", ["cpu", "reference"])
def test_one_model_keeps_its_doubles_or_narrows_them_for_each_executor(graph, backend):
    model = aclengine.Model(graph(ELAPSED))
    same(model.executor(backend=backend).run(T)["y"], EXACT)
    for precision in ("f32", "f16"):
        executor = model.executor(backend=backend, precision=precision)
        assert executor.inputs[0].dtype == executor.outputs[0].dtype == np.float32
        for each in (executor, executor, executor.clone()):
            same(each.run(T)["y"], NARROW)
            same(each.run(np.float32(T))["y"], NARROW)
    same(model.executor(backend=backend).run(T)["y"], EXACT)


@pytest.mark.parametrize(("precision", "kind"), [(None, np.float64), ("f32", np.float32)])
@pytest.mark.parametrize("imported", [False, True])
def test_weights_constants_state_and_loops_hold_them(graph, tmp_path, precision, kind, imported):
    t, w = np.random.default_rng(0).normal(size=(2, 5000))
    save_file({"w": w}, tmp_path / "w.safetensors")
    path = graph(EVERYWHERE)
    if imported:
        flags = ["--precision", precision] if precision else []
        tool("acl-import", path, *flags, "-o", tmp_path / "new.yaml")
        path, precision = tmp_path / "new.yaml", None
    executor = aclengine.Model(path).executor(precision=precision, simplify=False)
    third, total = kind(1 / 3), kind(0.1)
    for _ in range(2):
        outputs = executor.run({"t": t, "k": np.int32(2)})
        total += third
        same(outputs["y"], kind(t) + kind(w) * third + kind(1))
        same(outputs["sum"], np.asarray(total))


def test_a_graph_of_f32_still_takes_files_and_arrays_of_doubles(graph, tmp_path, acl_run):
    x, w = np.random.default_rng(0).normal(size=(2, 5000))
    save_file({"w": w}, tmp_path / "w.safetensors")
    np.save(tmp_path / "x.npy", x)
    path = graph("""\
weights: w.safetensors
inputs: {x: {shape: [5000]}}
constants: {w: {shape: [5000]}}
nodes: [{name: y, op: add, in: [x, w]}]
outputs: [y]
""")
    wanted = np.float32(x) + np.float32(w)
    same(aclengine.Model(path).executor().run(x)["y"], wanted)
    acl_run(path, tmp_path / "x.npy", "--save", tmp_path / "y.npy")
    same(np.load(tmp_path / "y.npy"), wanted)


def test_acl_run_prints_saves_fixes_and_verifies_them(graph, tmp_path, acl_run):
    path, given = (
        graph(ELAPSED.replace("[y]", "{y: y, t: t}").replace("batch, 2", "2")),
        tmp_path / "t.npy",
    )
    np.save(given, T[0])
    (line,) = acl_run(path, given, "--save", tmp_path / "y.safetensors")
    assert line["outputs"]["y"]["values"] == EXACT.ravel().tolist()
    same(aclengine.load_tensors(tmp_path / "y.safetensors")["y"], EXACT[0])
    assert "1700000030 1700000000.3\n" in tool("acl-run", path, given)
    assert "verified" in tool("acl-run", path, given, "--verify")
    tool("acl-run", path, "--fix", "t=1700000030,1700000000.3", "--cut", "y", "--save", given)
    same(np.load(given), EXACT[0])
    np.save(given, T[0])
    (line,) = acl_run(path, given, "--precision", "f32")
    assert line["outputs"]["y"]["type"] == "f32"
    assert line["outputs"]["y"]["values"] == NARROW.ravel().tolist()
    assert json.loads(tool("acl-check", path, "--json"))["inputs"][0]["type"] == "f64"


def test_acl_import_writes_a_literal_with_all_its_digits(graph, tmp_path):
    tool("acl-import", graph(ELAPSED), "-o", tmp_path / "new.yaml")
    same(aclengine.Model(tmp_path / "new.yaml").executor().run(T)["y"], EXACT)


def test_a_literal_may_be_too_large_for_f32_only_beside_doubles(graph):
    huge = ELAPSED.replace("1700000000.1", "1.0e300")
    same(aclengine.Model(graph(huge)).executor().run(T)["y"], T - 1e300)
    with pytest.raises(aclengine.InvalidError, match="too large for f32"):
        aclengine.Model(graph(huge.replace("f64", "f32"))).executor()


def test_a_graph_that_reads_their_bits_keeps_them(graph):
    body = ELAPSED.replace("sub, in: [t, {value: 1700000000.1}]", "bitcast, to: i64")
    same(aclengine.Model(graph(body)).executor(precision="f32").run(T)["y"], T.view(np.int64))


def test_acl_quantize_converts_them_only_once_they_are_narrowed(graph, tmp_path):
    path = graph("""\
inputs: {x: {shape: [1, 2], type: f64}}
constants: {w: {value: [[1, 0.5], [-1, 0.25]], type: f64}}
nodes: [{name: y, op: fully_connected, in: [x, w], bias: false}]
outputs: [y]
""")
    np.save(tmp_path / "x.npy", np.float64([[1, -1]]))
    words = ["acl-quantize", path, tmp_path / "x.npy", "-o", tmp_path / "i8.yaml", "--json"]
    kept = subprocess.run(words, capture_output=True, text=True, check=True)
    assert json.loads(kept.stdout)["converted_count"] == 0
    assert "--precision f32" in kept.stderr
    assert json.loads(tool(*words, "--precision", "f32"))["converted_count"] == 1
