"""Quantised ONNX against ONNX Runtime: networks from its quantiser, and QDQ fusion's corners."""

import subprocess

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, numpy_helper, parser
from onnxruntime import quantization
from onnxruntime.quantization import QuantFormat, QuantType
from safetensors.numpy import load_file, save_file

from onnx_corners import CONSTANTS, CORNERS, MS, f32, integers, noise, u8


def model_of(text, constants, opset=21):
    header = f'<ir_version: 10, opset_import: ["": {opset}, "com.microsoft": 1]>'
    model = parser.parse_model(f"{header} {text}")
    read = {name for node in model.graph.node for name in node.input}
    for name in sorted(read & constants.keys()):
        x = constants[name]
        tensor = x if isinstance(x, TensorProto) else numpy_helper.from_array(np.array(x), name)
        model.graph.initializer.append(tensor)
    return model


def peer(path, x, optimise):
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.x64quantprecision", "1")
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    if not optimise:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(path, options)
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(None, {"x": x}), strict=True))


@pytest.fixture
def ours(tool, tmp_path):
    """The outputs of model.onnx, and its nodes. Its YAML must give the same bytes."""

    def call(x):
        save_file({"x": x}, tmp_path / "in.safetensors")
        subprocess.run(["acl-import", "model.onnx", "-o", "model.yaml"], cwd=tmp_path, check=True)
        for kind in ("onnx", "yaml"):
            tool("acl-run", f"model.{kind}", "in.safetensors", "--save", f"{kind}.safetensors")
        saved = tmp_path / "onnx.safetensors"
        assert saved.read_bytes() == (tmp_path / "yaml.safetensors").read_bytes()
        nodes = tool("acl-check", "model.onnx")["nodes"]
        return load_file(saved), [f"{node['op']}:{node['type']}" for node in nodes]

    return call


NETWORK = """
network (float[2,3,12,12] x) => (float[2,10] logits, float[2,10] y) {
    c1 = Conv <pads = [1,1,1,1]> (x, w1, b1)
    r1 = Relu(c1)
    p1 = MaxPool <kernel_shape = [2,2], strides = [2,2]> (r1)
    c2 = Conv <pads = [1,1,1,1], group = 8> (p1, w2, b2)
    r2 = Clip(c2, zero, six)
    c3 = Conv(r2, w3)
    sum = Add(c3, p1)
    gate = Sigmoid(sum)
    gated = Mul(sum, gate)
    leaky = LeakyRelu <alpha = 0.1> (c3)
    both = Concat <axis = 1> (gated, leaky)
    p2 = AveragePool <kernel_shape = [2,2], strides = [2,2]> (both)
    p3 = GlobalAveragePool(p2)
    flat = Flatten(p3)
    hidden = Gemm <transB = 1> (flat, w4, b4)
    product = MatMul(hidden, w5)
    logits = Add(product, b5)
    y = Softmax(logits)
}"""
WEIGHTS = {
    "w1": noise(8, 3, 3, 3) / 5,
    "w2": noise(8, 1, 3, 3) / 3,
    "w3": noise(8, 8, 1, 1) / 3,
    "w4": noise(12, 16) / 4,
    "w5": noise(12, 10) / 3,
    "b1": noise(8),
    "b2": noise(8, seed=1),
    "b4": noise(12),
    "b5": noise(10),
    "zero": f32(0),
    "six": f32(6),
}
PICTURE = noise(2, 3, 12, 12)


class Pictures(quantization.CalibrationDataReader):
    def __init__(self):
        self.left = iter({"x": noise(*PICTURE.shape, seed=seed)} for seed in range(4))

    def get_next(self):
        return next(self.left, None)


@pytest.mark.parametrize("per_channel", [False, True])
@pytest.mark.parametrize(
    ("form", "kind"),
    [(form, kind) for form in QuantFormat for kind in (QuantType.QUInt8, QuantType.QInt8)],
    ids=str,
)
def test_a_statically_quantised_network_runs_on_integers(form, kind, per_channel, ours, tmp_path):
    path = tmp_path / "model.onnx"
    quantization.quantize_static(
        model_of(NETWORK, WEIGHTS, 17),
        path,
        Pictures(),
        form,
        per_channel=per_channel,
        activation_type=kind,
    )
    got, nodes = ours(PICTURE)
    stored = "u8" if kind == QuantType.QUInt8 else "i8"
    assert nodes.count(f"conv:{stored}") == 3
    assert nodes.count(f"fully_connected:{stored}") == 2
    assert [node for node in nodes if not node.endswith(stored)] == ["dequantize:f32"] * 2
    assert f"reinterpret:{stored}" not in nodes
    # The peer's remedy for saturation makes the weights u8, which its QGemm of i8 then refuses.
    optimise = form == QuantFormat.QDQ or stored == "u8"
    for name, want in peer(path, PICTURE, optimise).items():
        step = np.ptp(np.append(want, 0)) / 255
        np.testing.assert_allclose(got[name], want, atol=max(2.5 * step, 1.01 / 255))


@pytest.mark.parametrize("per_channel", [False, True])
@pytest.mark.parametrize("kind", [QuantType.QUInt8, QuantType.QInt8], ids=str)
def test_a_dynamically_quantised_network_sums_integers(kind, per_channel, ours, tmp_path):
    path = tmp_path / "model.onnx"
    model = model_of(NETWORK, WEIGHTS, 17)
    quantization.quantize_dynamic(model, path, per_channel=per_channel, weight_type=kind)
    got, nodes = ours(PICTURE)
    assert nodes.count("conv:i32") == 3
    assert nodes.count("gemm_lowp:i32") == 2
    for name, want in peer(path, PICTURE, optimise=False).items():
        np.testing.assert_allclose(got[name], want, atol=np.ptp(want) / 255)


def corner(outputs, body):
    start = "q = QuantizeLinear(x, s, z) d = DequantizeLinear(q, s, z)"
    model = model_of(f"corner (float[2,4,6,6] x) => ({outputs}) {{ {start} {body} }}", CONSTANTS)
    for output in model.graph.output:
        output.type.tensor_type.ClearField("shape")
    return model


@pytest.mark.parametrize("name", CORNERS)
def test_corner(name, ours, tmp_path):
    outputs, body, expected = CORNERS[name]
    onnx.save(corner(outputs, body), tmp_path / "model.onnx")
    x = noise(2, 4, 6, 6)
    got, nodes = ours(x)
    for node in expected.split():
        assert (node.lstrip("-") in nodes) != node.startswith("-"), nodes
    for key, want in peer(tmp_path / "model.onnx", x, optimise=False).items():
        assert (got[key].dtype, got[key].shape) == (want.dtype, want.shape)
        if want.dtype == f32:
            np.testing.assert_allclose(got[key], want, rtol=1e-4, atol=1e-4)
        else:  # a number that is all but a tie may round either way
            errors = np.abs(got[key].astype(np.int64) - want)
            assert errors.max() <= (want.dtype != np.int32)
            assert errors.mean() <= 0.02


@pytest.mark.parametrize("channels_last", [0, 1])
@pytest.mark.parametrize("rank", [1, 2, 3])
def test_qlinear_average_pool_divides_as_onnx_runtime_does(rank, channels_last, ours, tmp_path):
    random = np.random.default_rng(rank)
    x = integers(u8, *(2, 9, 8, 7, 10)[: rank + 2])
    lines = []
    for i in range(60):
        kernel, strides = random.integers(1, 5, (2, rank))
        pads = random.integers(np.tile(kernel, 2))
        lines.append(
            f"y{i} = {MS}QLinearAveragePool <kernel_shape = {kernel.tolist()},"
            f" strides = {strides.tolist()}, pads = {pads.tolist()}, ceil_mode = {int(i % 4 > 0)},"
            f" count_include_pad = {int(i % 3 > 0)}, channels_last = {channels_last}>"
            " (x, s, z, s, z)"
        )
    outputs = ", ".join(f"uint8 y{i}" for i in range(len(lines)))
    text = f"pools (uint8{list(x.shape)} x) => ({outputs}) {{ {' '.join(lines)} }}"
    model = model_of(text, CONSTANTS)
    for output in model.graph.output:
        output.type.tensor_type.ClearField("shape")
    onnx.save(model, tmp_path / "model.onnx")
    got, nodes = ours(x)
    assert set(nodes) <= {"avg_pool:u8", "reinterpret:u8"}
    for name, want in peer(tmp_path / "model.onnx", x, optimise=False).items():
        # A tie may round either way.
        np.testing.assert_allclose(np.int64(got[name]), want, 0, 1, err_msg=lines[int(name[1:])])


def test_matmul_integer_takes_a_zero_point_for_each_row(ours, tmp_path):
    x, rows, m, columns = integers(u8, 3, 6), u8([1, 200, 77]), CONSTANTS["m"], CONSTANTS["mz"]
    text = "rows (uint8[3,6] x) => (int32[3,6] y) { y = MatMulInteger(x, m, rows, mz) }"
    onnx.save(model_of(text, {**CONSTANTS, "rows": rows}), tmp_path / "model.onnx")
    want = (np.int32(x) - rows[:, None]) @ (np.int32(m) - columns)
    np.testing.assert_array_equal(ours(x)[0]["y"], want)


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("y = QuantizeLinear(x, s, z4)", "uint4"),
        ("y = QuantizeLinear <output_dtype = 17> (x, s)", "float8e4m3fn"),
        ("y = QuantizeLinear(x)", "lacks its scale"),
        (f"y = {MS}QLinearAdd(q, s, z)", "lacks the input"),
        ("y = DequantizeLinear(q, s, v)", "i8"),
    ],
)
def test_what_cannot_be_imported_is_named(body, words, tmp_path):
    onnx.save(corner("uint8 y", body), tmp_path / "model.onnx")
    done = subprocess.run(["acl-check", tmp_path / "model.onnx"], capture_output=True, text=True)
    assert done.returncode == 1
    assert words in done.stderr
