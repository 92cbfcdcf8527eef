"""acl-run --expected and --dump, with the values and names of ONNX Runtime and LiteRT."""

import json
import subprocess

import numpy as np
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file, save_file

from tflite_models import Model, Operator, Tensor, ask_litert, fed, ints, stored

node = helper.make_node
X = np.random.default_rng(2).normal(size=(1, 3, 7, 9)).astype("f")
SUMS = "/layer1/layer1.0/conv1/Conv_output_0"


def write_onnx(folder, nodes, constants, names):
    """The model gives only y. Returns what ONNX Runtime has for the names."""

    def contents(outputs):
        graph = helper.make_graph(
            nodes,
            "network",
            [helper.make_tensor_value_info("x", TensorProto.FLOAT, X.shape)],
            [helper.make_empty_tensor_value_info(name) for name in outputs],
            [numpy_helper.from_array(np.asarray(data), name) for name, data in constants.items()],
        )
        opsets = [helper.make_opsetid("", 13)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString()

    (folder / "net").write_bytes(contents(["y"]))
    np.save(folder / "x.npy", X)
    literal = onnxruntime.SessionOptions()
    literal.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(contents(names), literal)
    return dict(zip(names, session.run(names, {"x": X}), strict=True))


def write_floats(folder):
    """The short name of the Mul is the file's name for the Relu's result."""
    random = np.random.default_rng(1)
    shapes = {"onnx::Conv_1": (5, 3, 3, 3), "gain": (5, 1, 1)}
    weights = {name: random.normal(size=shape).astype("f") for name, shape in shapes.items()}
    nodes = [
        node("Conv", ["x", "onnx::Conv_1"], [SUMS], "/layer1/layer1.0/conv1/Conv"),
        node("Mul", [SUMS, "gain"], ["scaled"], "active"),
        node("Relu", ["scaled"], ["active"], "relu"),
        node("Identity", ["active"], ["again"]),
        node("MaxPool", ["again"], ["y"], kernel_shape=[2, 2]),
    ]
    names = [SUMS, "scaled", "active", "again", "y"]
    return write_onnx(folder, nodes, weights, names) | weights


def acl_run(folder, *words):
    words = ["acl-run", "net", "x.npy", *words]
    return subprocess.run(words, cwd=folder, capture_output=True, text=True)


def verdict_on(folder, values):
    save_file(values, folder / "values.safetensors")
    done = acl_run(folder, "--expected", "values.safetensors", "--json")
    assert done.stdout, done.stderr
    verdict = json.loads(done.stdout.splitlines()[-1])["verify"]
    assert done.returncode == (0 if verdict["ok"] else 1)
    return verdict


def expect_dumped(folder, values, atol):
    done = acl_run(folder, *(f"--dump={name}" for name in values), "--save=out.safetensors")
    assert done.returncode == 0, done.stderr
    got = load_file(folder / "out.safetensors")
    assert got.keys() == values.keys()
    for name, want in values.items():
        assert (got[name].dtype, got[name].shape) == (want.dtype, want.shape)
        np.testing.assert_allclose(got[name], want, atol=atol, err_msg=name)


def expect_refused(folder, name, reason):
    done = acl_run(folder, "--dump", name)
    assert done.returncode == 1
    assert f"'{name}'" in done.stderr
    assert reason in done.stderr


@pytest.mark.parametrize(
    ("spoilt", "short"),
    [(SUMS, "layer1.0.conv1"), ("active", "relu"), ("again", "relu"), ("y", "y")],
)
def test_the_value_that_differs_from_onnx_runtime_is_named(tmp_path, spoilt, short):
    values = {name: value.copy() for name, value in write_floats(tmp_path).items()}
    values[spoilt][0, 3, 1, 2] += 1
    fault = verdict_on(tmp_path, values)["fault"]
    assert (fault["name_in_file"], fault["value"], fault["element"]) == (
        spoilt,
        short,
        [0, 3, 1, 2],
    )


def test_onnx_values_go_by_the_files_names_and_by_short_ones(tmp_path):
    values = write_floats(tmp_path)
    values |= {"layer1.0.conv1": values[SUMS], "x": X}
    assert verdict_on(tmp_path, values) == {"ok": True, "compared": len(values), "fault": None}
    expect_dumped(tmp_path, values, 1e-4)
    expect_refused(tmp_path, SUMS[:-1], f"did you mean '{SUMS}'")


def test_folded_integers_keep_their_names_and_folded_floats_are_refused(tmp_path):
    weight = np.random.default_rng(1).integers(-20, 20, (5, 3, 3, 3), np.int8)
    constants = {"w": weight, "step": np.float32(2**-5), "middle": np.uint8(128), "nil": np.int8(0)}
    nodes = [
        node("QuantizeLinear", ["x", "step", "middle"], ["x/q"]),
        node("DequantizeLinear", ["x/q", "step", "middle"], ["x/real"]),
        node("DequantizeLinear", ["w", "step", "nil"], ["w/real"]),
        node("Conv", ["x/real", "w/real"], ["sums"], "sums"),
        node("Relu", ["sums"], ["active"]),
        node("QuantizeLinear", ["active", "step", "middle"], ["y/q"]),
        node("DequantizeLinear", ["y/q", "step", "middle"], ["y"]),
    ]
    values = write_onnx(tmp_path, nodes, constants, ["x/q", "y/q", "y"]) | {"w": weight}
    assert verdict_on(tmp_path, values) == {"ok": True, "compared": len(values), "fault": None}
    expect_dumped(tmp_path, values, 1)
    for name in ("x/real", "w/real", "sums", "active", "step"):
        expect_refused(tmp_path, name, "folded into a quantised operator")


def test_tflite_values_go_by_the_files_names(tmp_path):
    x, gain = fed(2, 3, name="x"), stored(3, name="net/Mul/ReadVariableOp")
    scaled, shape = Tensor(name="net/Mul;net/Bias:0"), ints([6])
    twins = [Tensor(name="twin") for _ in range(2)]
    first = Operator("MUL", [x, gain], [scaled])
    values = ask_litert(Model(first)) | {gain.name: gain.data}
    model = Model(
        first,
        Operator("NEG", [scaled], twins[:1]),
        Operator("ABS", twins[:1], twins[1:]),
        Operator("RESHAPE", [twins[1], shape], [Tensor(name="y")]),
    )
    values |= ask_litert(model)
    (tmp_path / "net").write_bytes(model.contents())
    np.save(tmp_path / "x.npy", x.data)
    assert verdict_on(tmp_path, values) == {"ok": True, "compared": len(values), "fault": None}
    expect_dumped(tmp_path, values, 1e-6)
    expect_refused(tmp_path, "twin", "several tensors")
    expect_refused(tmp_path, shape.name, "made an attribute")


@pytest.mark.parametrize("block", [16, 32, 128])
def test_int8_arithmetic_is_judged_by_what_its_rounding_costs(tmp_path, tool, block):
    """A large channel that the weights ignore costs more than any fixed share would allow."""
    random = np.random.default_rng(block)
    shapes = {"gate": (96, 128), "up": (96, 128), "down": (128, 96)}
    weights = {f"{name}.weight": random.normal(size=shape) / 10 for name, shape in shapes.items()}
    weights["gate.weight"][:, 7] = weights["up.weight"][:, 7] = 0
    save_file({name: w.astype("f") for name, w in weights.items()}, tmp_path / "w.safetensors")
    (tmp_path / "g.yaml").write_text("""format: 1
weights: w.safetensors
inputs: {x: {shape: [2, 128]}}
state: {last: {shape: [2, 128], next: y}}
nodes:
  - {name: gate, op: fully_connected, in: x, units: 96, bias: false, activation: silu}
  - {name: up, op: fully_connected, in: last, units: 96, bias: false}
  - {op: mul, in: [gate, up]}
  - {name: down, op: fully_connected, units: 128, bias: false}
  - {name: y, op: add, in: [down, x]}
outputs: [y]
""")
    np.save(tmp_path / "x.npy", (random.normal(size=(2, 128)) + 300 * np.eye(128)[7]).astype("f"))
    tool("acl-quantize", "g.yaml", "--type", "i4", "--block-size", str(block), "-o", "q.yaml")
    words = ["acl-run", "q.yaml", *["x.npy"] * 3, "--backend", "cpu", "--verify"]
    assert subprocess.check_output(words, cwd=tmp_path, text=True).count("verified:") == 3
    fixed = subprocess.run([*words, "--tolerance", "0.05"], cwd=tmp_path, capture_output=True)
    assert b"diverges" in fixed.stderr
