"""Quantised ONNX against ONNX Runtime: networks from its quantiser, and the fold's corners."""

import subprocess

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper, parser
from onnxruntime import quantization
from onnxruntime.quantization import QuantFormat, QuantType
from safetensors.numpy import load_file, save_file

f32, u8, i8 = np.float32, np.uint8, np.int8


def noise(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape, f32)


def integers(dtype, *shape):
    limits = np.iinfo(dtype)
    return np.random.default_rng(shape).integers(limits.min, limits.max + 1, shape, dtype)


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


SCALES = f32([0.002, 0.003, 0.001, 0.004])
CONSTANTS = {
    "s": f32(0.031),
    "z": u8(120),
    "t": f32(0.047),
    "u": u8(90),
    "v": i8(-7),
    "wide": np.uint16(30000),
    "fine": f32(0.0003),
    "minus": f32(-0.031),
    "w": integers(i8, 4, 4, 3, 3),
    "wu": integers(u8, 4, 4, 3, 3),
    "wf": noise(4, 4, 3, 3) / 8,
    "ws": SCALES,
    "wz": i8([0, 0, 0, 0]),
    "wuz": u8([120, 128, 131, 99]),
    "one": f32(0.003),
    "m": integers(i8, 6, 6),
    "mu": integers(u8, 6, 6),
    "ms": np.linspace(0.002, 0.006, 6, dtype=f32),
    "muz": u8([128, 0, 255, 100, 131, 7]),  # without VNNI, the peer saturates u8 times i8
    "half": np.float16(0.0625),
    "halves": np.float16([2**-9, 2**-8, 2**-10, 2**-9]),
    "mz": i8([1, -2, 3, 0, 5, -6]),
    "blocks": np.abs(noise(3, 6)) / 50,
    "m4": helper.make_tensor("m4", TensorProto.INT4, [6, 6], integers(i8, 36) >> 4),
    "z4": helper.make_tensor("z4", TensorProto.UINT4, [], [8]),
    "b": np.int32([9000, -7000, 300, 12345]),
    "bs": SCALES * f32(0.031),
    "bf": noise(4),
    "huge": f32([1e9, -1e9, 0, 1]),
    "row": noise(6),
    "row_sums": np.int32([900, -700, 30, 1234, 0, -5]),
    "low": f32(-0.5),
    "high": f32(1.5),
    "pads": np.int64([0, 0, 1, 2, 0, 0, 2, 1]),
    "matrix": np.int64([-1, 6]),
    "twice": f32([1, 1, 2, 2]),
    "picks": np.int64([3, 0]),
    "yes": np.array(True),
}
CONV = "k = DequantizeLinear <axis = 0> (w, ws, wz)"
Q = "y = QuantizeLinear(r, t, u)"
MS = "com.microsoft."
LONE_OPERAND = """Abs Ceil Celu Cos Elu Erf Exp Floor Gelu GlobalMaxPool HardSigmoid HardSwish Mish
Neg ReduceMax ReduceMin ReduceSum Round Selu Sign Sin Softplus Softsign Tanh"""

# Each follows `q = QuantizeLinear(x, s, z)` and `d = DequantizeLinear(q, s, z)`. It has its
# outputs, its nodes, and some that it must become.
CORNERS = {
    "a clamp joins its convolution": (
        "uint8 y",
        f"{CONV} e = DequantizeLinear <axis = 0> (b, bs) "
        f"c = Conv(d, k, e) r = Clip(c, low, high) {Q}",
        "conv:u8 -clip:u8",
    ),
    "float weights behind a quantize": (
        "uint8 y",
        "j = QuantizeLinear <axis = 0> (wf, ws, wz) k = DequantizeLinear <axis = 0> (j, ws, wz) "
        f"c = Conv(d, k, bf) r = Relu(c) {Q}",
        "conv:u8 -relu:u8",
    ),
    "a bias with a scale of its own": (
        "uint8 y",
        f"{CONV} e = DequantizeLinear(b, fine) r = Conv(d, k, e) {Q}",
        "conv:u8",
    ),
    "a bias beyond 32 bits": ("uint8 y", f"{CONV} r = Conv(d, k, huge) {Q}", "conv:f32"),
    "PyTorch's casts": (
        "uint8 y",
        f"{CONV} n = Constant <value = int64[1] {{4}}> () "
        "o = ConstantOfShape <value = int32[1] {0}> (n) p = Cast <to = 6> (o) "
        "e = DequantizeLinear <axis = 0> (b, bs, p) g = Cast <to = 2> (q) "
        f"h = DequantizeLinear(g, s, z) r = Conv(h, k, e) {Q}",
        "conv:u8 -cast:u8",
    ),
    "a product with no quantize": (
        "float y",
        f"{CONV} y = Conv(d, k, bf)",
        "conv:f32 -dequantize:f32",
    ),
    "a clamp with one bound": ("uint8 y", f"{CONV} c = Conv(d, k) r = Clip(c, low) {Q}", "conv:u8"),
    "float layers after a product": (
        "float y",
        f"{CONV} c = Conv <pads = [1,1,1,1]> (d, k) n = BatchNormalization(c, bf, bf, bf, ws) "
        "e = Conv <pads = [1,1,1,1]> (d, k, bf) a = Add(e, n) r = Sigmoid(a) "
        "g = Conv <pads = [1,1,1,1]> (d, k) h = Mul(g, high) y = Add(h, r)",
        "conv:f32",
    ),
    "scales in f16": (
        "uint8 y",
        "h = DequantizeLinear(q, half, z) k = DequantizeLinear <axis = 0> (w, halves, wz) "
        "r = Conv(h, k, halves) y = QuantizeLinear(r, half, u)",
        "conv:u8",
    ),
    "a scale from the data": (
        "float y",
        "g, scale, zero = DynamicQuantizeLinear(x) y = DequantizeLinear(g, scale, zero)",
        "dynamic_quantize:u8",
    ),
    "values that are outputs too": (
        "uint8 y, float r, float d, uint8 q",
        f"{CONV} r = Conv(d, k, bf) {Q}",
        "conv:f32",
    ),
    "signed values and unsigned weights": (
        "float y",
        "g = QuantizeLinear(x, s, v) h = DequantizeLinear(g, s, v) "
        "k = DequantizeLinear <axis = 0> (wu, ws, wuz) y = Conv(h, k)",
        "conv:f32",
    ),
    "weights with scales for their inputs": (
        "uint8 y",
        f"k = DequantizeLinear <axis = 1> (w, ws, wz) r = Conv(d, k) {Q}",
        "conv:f32",
    ),
    "values with a scale for each channel": (
        "uint8 y",
        f"{CONV} h = DequantizeLinear(q, ws, wuz) r = Conv(h, k) {Q}",
        "conv:f32",
    ),
    "16-bit values": (
        "uint16 y",
        f"{CONV} g = QuantizeLinear(x, fine, wide) h = DequantizeLinear(g, fine, wide) "
        "r = Conv(h, k) y = QuantizeLinear(r, fine, wide)",
        "conv:f32",
    ),
    "a negative scale": (
        "uint8 y",
        f"h = DequantizeLinear(q, minus, z) r = Relu(h) {Q}",
        "relu:f32",
    ),
    "other scales for the same integers": (
        "uint8 y",
        f"h = DequantizeLinear(q, t, u) r = Sub(d, h) {Q}",
        "sub:u8",
    ),
    "a sum of signed and unsigned": (
        "uint8 y",
        f"g = QuantizeLinear(x, t, v) h = DequantizeLinear(g, t, v) a = Add(d, h) r = Relu(a) {Q}",
        "add:u8 -relu:u8",
    ),
    "a matrix product and its bias": (
        "uint8 y",
        f"k = DequantizeLinear(m, ms, mz) p = MatMul(d, k) r = Add(row, p) {Q}",
        "fully_connected:u8",
    ),
    "transposed weights": (
        "uint8 y",
        f"k = DequantizeLinear <axis = 0> (m, ms) j = Transpose(k) r = MatMul(d, j) {Q}",
        "fully_connected:u8",
    ),
    "a matrix with scales along its depth": (
        "uint8 y",
        f"k = DequantizeLinear <axis = 0> (m, ms) r = MatMul(d, k) {Q}",
        "-fully_connected:u8",
    ),
    "a product of two values": (
        "uint8 y",
        f"h = Transpose <perm = [0,1,3,2]> (d) r = MatMul(d, h) {Q}",
        "transpose:u8 matmul:u8",
    ),
    "4-bit weights in blocks": (
        "float y",
        "k = DequantizeLinear <axis = 0, block_size = 2> (m4, blocks) y = MatMul(x, k)",
        "dequantize:f32",
    ),
    "movers around a concat": (
        "uint8 y",
        "g = Gather <axis = 1> (d, picks) h = Sin(x) c = Concat <axis = 1> (g, h) "
        f"p = Pad(c, pads) r = Transpose(p) {Q}",
        "gather:u8 concat:u8 pad:u8 transpose:u8",
    ),
    "padding with a number": ("uint8 y", f"r = Pad(d, pads, high) {Q}", "pad:f32"),
    "padding stored integers": (
        "float y, float r",
        "p = Pad(q, pads) y = DequantizeLinear(p, s, z) "
        "o = Pad(q, pads, z) r = DequantizeLinear(o, s, z)",
        "pad:u8",
    ),
    "a clamp after a mean": (
        "uint8 y",
        f"a = ReduceMean(d, picks) r = Relu(a) {Q}",
        "reduce_mean:u8 relu:u8",
    ),
    **{
        f"{mode} resizing": ("uint8 y", f'r = Resize <mode = "{mode}"> (d, , twice) {Q}', nodes)
        for mode, nodes in [("nearest", "resize:u8"), ("linear", "resize:u8"), ("cubic", "")]
    },
    **{
        name: ("uint8 y", f"r = {name}(d) {Q}", f"-dequantize:f32 -{name.lower()}:f32")
        for name in LONE_OPERAND.split()
    },
    "a branch that reads a dequantised value": (
        "float y",
        "y = If (yes) <then_branch = a () => (float p) { p = Neg(d) }, "
        "else_branch = b () => (float o) { o = Abs(d) }>",
        "neg:f32",
    ),
    "QLinearConv with unsigned weights": (
        "uint8 y",
        "y = QLinearConv <pads = [1,1,1,1]> (q, s, z, wu, ws, wuz, t, u, b)",
        "conv:u8",
    ),
    "QLinearAdd with no zero point for its result": (
        "uint8 y",
        f"y = {MS}QLinearAdd(q, s, z, q, t, u, t)",
        "add:u8",
    ),
    "pools with their channels last": (
        "uint8 y, uint8 p",
        f"y = {MS}QLinearGlobalAveragePool <channels_last = 1> (q, s, z, s, u) "
        f"p = {MS}QLinearAveragePool <channels_last = 1, kernel_shape = [2,3]> (q, s, z, t, u)",
        "global_avg_pool:u8 avg_pool:u8",
    ),
    "QGemm with a float result": (
        "float y",
        f"a = Reshape(q, matrix) y = {MS}QGemm <transB = 1, alpha = 0.5> "
        "(a, s, z, mu, ms, muz, row_sums)",
        "fully_connected:f32",
    ),
    "MatMulInteger with zero points for its columns": (
        "int32 y",
        "y = MatMulInteger(q, mu, z, muz)",
        "gemm_lowp:i32",
    ),
    "MatMulIntegerToFloat": (
        "float y",
        f"y = {MS}MatMulIntegerToFloat(q, mu, s, ms, z, muz, row)",
        "gemm_lowp:i32",
    ),
    "DynamicQuantizeMatMul": (
        "float y",
        f"y = {MS}DynamicQuantizeMatMul(x, mu, one, z, row)",
        "gemm_lowp:i32",
    ),
}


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
