"""Small quantised ONNX graphs, each with the nodes that it must become."""

import numpy as np
from onnx import TensorProto, helper

f32, u8, i8 = np.float32, np.uint8, np.int8


def noise(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape, f32)


def integers(dtype, *shape):
    limits = np.iinfo(dtype)
    return np.random.default_rng(shape).integers(limits.min, limits.max + 1, shape, dtype)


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
