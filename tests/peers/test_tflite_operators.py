"""Each TFLite builtin in a model of its own, against LiteRT: in floats, and quantised."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from tflite_models import (
    Model,
    Operator,
    Tensor,
    ask_litert,
    compare,
    fed,
    ints,
    noise,
    options,
    stored,
)

SAME, VALID = 0, 1
RELU, RELU_N1_TO_1, RELU6, TANH = 1, 2, 3, 4
I8, U8, I16, I32, I64 = np.int8, np.uint8, np.int16, np.int32, np.int64
CASES = []


def case(name, *inputs, kind=None, gives=(np.float32,), also=(), steps=1, **fields):
    """`also` lists the quantised types to try. With no `steps`, all tensors share one scale."""
    inputs = [ints(i) if isinstance(i, list | int) else i for i in inputs]
    operator = Operator(name, inputs, gives, options(kind, **fields) if kind else None)
    for dtype in (np.float32, *also):
        label = f"{name}-{np.dtype(dtype).name}"
        CASES.append(pytest.param(operator, dtype, steps, id=label))


def mover(name, *inputs, also=(I8,), **more):
    case(name, *inputs, also=also, steps=0, **more)


def real(number):
    return Tensor(np.array(number, np.float32), constant=True)


X, Y, ROW = fed(2, 6, 5, 4), fed(2, 6, 5, 4, seed=2), stored(4)
POSITIVE = Tensor(np.abs(X.data) + 0.5)
WHOLE, DIVISORS = fed(3, 4, dtype=I32), ints([7, -3, 2, -9])
FLAGS, OTHER_FLAGS = fed(3, 4, dtype=bool), fed(4, dtype=bool)
TWO = (np.float32,) * 2

for name in ["FLOOR", "CEIL", "ROUND", "SIN", "COS", "SQUARE", "SIGN", "NEG", "ZEROS_LIKE"]:
    case(name, X)
for name in ["RELU", "RELU6", "RELU_N1_TO_1", "RELU_0_TO_1", "HARD_SWISH", "ABS", "ELU", "EXP"]:
    case(name, X, also=[I8])
for name in ("LOGISTIC", "TANH"):
    case(name, X, also=[I8, U8])
case("LOG_SOFTMAX", X, also=[I8])
for name in ("LOG", "SQRT", "RSQRT"):
    case(name, POSITIVE, also=[I8])
case("LEAKY_RELU", X, kind="LeakyRelu", alpha=0.3, also=[I8, I16], steps=2)
case("GELU", X, kind="Gelu", also=[I8])
case("GELU", X, kind="Gelu", approximate=True)
case("PRELU", X, stored(1, 1, 4), also=[I8, U8])
case("SOFTMAX", X, kind="Softmax", beta=1.0, also=[I8, U8])
case("SOFTMAX", X, kind="Softmax", beta=0.4, also=[I8])
case("FAKE_QUANT", X, kind="FakeQuant", min=-1.1, max=1.7, numBits=5)

for name in ("ADD", "SUB", "MUL"):
    case(name, X, Y, kind=name.title(), also=[I8, U8, I16])
    case(name, X, ROW, kind=name.title(), fusedActivationFunction=RELU_N1_TO_1, also=[I8])
    case(name, WHOLE, DIVISORS, kind=name.title(), fusedActivationFunction=RELU6, gives=[I32])
case("DIV", X, POSITIVE, kind="Div", fusedActivationFunction=RELU)
case("DIV", WHOLE, DIVISORS, kind="Div", gives=[I32])
case("POW", POSITIVE, ROW)
case("ADD_N", X, Y, POSITIVE)
case("SQUARED_DIFFERENCE", X, ROW, also=[I8])
for name in ("MAXIMUM", "MINIMUM"):
    mover(name, X, ROW)
for name in ("FLOOR_DIV", "FLOOR_MOD"):
    case(name, X, ROW)
for name in ("FLOOR_DIV", "FLOOR_MOD", "BITWISE_XOR"):
    case(name, WHOLE, DIVISORS, gives=[I32])
case("RIGHT_SHIFT", WHOLE, [0, 1, 4, 31], gives=[I32])
case("RIGHT_SHIFT", WHOLE, ints([-(2**31), -1, 32, 2**31 - 1], constant=False), gives=[I32])
case("RIGHT_SHIFT", fed(4, dtype=U8), ints([0, 3, 8, 200], U8), gives=[U8])
case("STABLEHLO_SHIFT_LEFT", WHOLE, Tensor(abs(WHOLE.data) % 32), gives=[I32])
case("ATAN2", X, Y)
case("ATAN2", *(Tensor(t.data.astype(np.float64)) for t in (X, Y)), gives=[np.float64])
for dtype in (I32, U8, np.uint32):
    case("BITCAST", X, gives=[dtype])
case("BITCAST", fed(3, 2, dtype=I16), gives=[I32])
case(
    "HASHTABLE_LOOKUP",
    ints([7, 5, -2], constant=False),
    [-2, 3, 7],
    fed(3, 4),
    gives=[np.float32, U8],
)
for combiner in range(3):
    PLACES, WEIGHTS = [[0, 0, 0], [0, 0, 2], [1, 1, 1]], Tensor(np.float32([2, 0.5, 3]))
    SPARSE = [4, 0, 1], PLACES, [2, 2, 3], WEIGHTS, stored(5, 2, 3)
    case("EMBEDDING_LOOKUP_SPARSE", *SPARSE, kind="EmbeddingLookupSparse", combiner=combiner)
for name in ("ADD", "MULTIPLY", "MAXIMUM", "MINIMUM"):
    case("STABLEHLO_" + name, X, Y)
case("STABLEHLO_AND", WHOLE, fed(3, 4, dtype=I32, seed=2), gives=[I32])
for name in ["LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL", "EQUAL", "NOT_EQUAL"]:
    mover(name, Tensor(X.data.round()), real([0, 1, -1, 2]), gives=[bool])
for name in ("LOGICAL_AND", "LOGICAL_OR"):
    case(name, FLAGS, OTHER_FLAGS, gives=[bool])
case("LOGICAL_NOT", FLAGS, gives=[bool])
mover("SELECT", ints([True, False], bool), X, Y)
mover("SELECT_V2", OTHER_FLAGS, X, ROW)
for dtype in (I32, I64, bool):
    case("CAST", Tensor(X.data * 9), gives=[dtype])
case("BUCKETIZE", X, kind="Bucketize", boundaries=[-1.0, 0.0, 0.5], gives=[I32])

for name in ("MEAN", "SUM"):
    case(name, X, [1, 2], kind="Reducer", keepDims=True, also=[I8, U8])
    case(name, X, [3, -1, 0], kind="Reducer")
case("SUM", X, [], kind="Reducer")
case("REDUCE_PROD", X, 1, kind="Reducer")
for name in ("REDUCE_MAX", "REDUCE_MIN"):
    mover(name, X, [-1], kind="Reducer")
for name in ("REDUCE_ANY", "REDUCE_ALL"):
    case(name, FLAGS, [0], kind="Reducer", gives=[bool])
mover("ARG_MAX", X, 3, kind="ArgMax", outputType=2, gives=[I32])
mover("ARG_MIN", X, [1], kind="ArgMin", outputType=4, gives=[I64])
mover("TOPK_V2", X, 3, gives=[np.float32, I32])
case("CUMSUM", X, 1, kind="Cumsum", exclusive=True, reverse=True)

STRIDES = {"strideH": 2, "strideW": 1}
ALL = [I8, U8, I16]
FILTERS, BIAS = stored(8, 3, 2, 4), stored(8)
case("CONV_2D", X, FILTERS, BIAS, kind="Conv2D", fusedActivationFunction=RELU6, also=ALL, **STRIDES)
case("CONV_2D", X, stored(8, 3, 2, 2), BIAS, kind="Conv2D", padding=VALID, also=[I8], **STRIDES)
case("CONV_2D", X, FILTERS, BIAS, kind="Conv2D", dilationHFactor=2, also=[I8], **STRIDES)
for more in ({"dilationWFactor": 2}, {"fusedActivationFunction": RELU, "padding": VALID}):
    more |= {"kind": "DepthwiseConv2D", "depthMultiplier": 2, **STRIDES}
    case("DEPTHWISE_CONV_2D", X, stored(1, 3, 2, 8), BIAS, also=ALL, **more)
VOLUME = {"kind": "Conv3D", "strideD": 1, "strideH": 2, "strideW": 3}
case("CONV_3D", fed(1, 4, 6, 7, 2), stored(2, 3, 2, 2, 8), BIAS, dilationDFactor=2, **VOLUME)
case(
    "CONV_3D_TRANSPOSE", [1, 3, 4, 6, 8], stored(2, 3, 4, 8, 2), fed(1, 3, 2, 2, 2), BIAS, **VOLUME
)
for padding, shape in ((SAME, [12, 5]), (SAME, [11, 5]), (VALID, [13, 6]), (VALID, [14, 6])):
    more = {"kind": "TransposeConv", "padding": padding, "fusedActivationFunction": RELU}
    case("TRANSPOSE_CONV", [2, *shape, 8], FILTERS, X, BIAS, also=[I8], **more, **STRIDES)
case("FULLY_CONNECTED", X, stored(8, 20), BIAS, kind="FullyConnected", also=ALL)
case("FULLY_CONNECTED", X, stored(8, 4), None, kind="FullyConnected", keepNumDims=True, also=[I8])
case("BATCH_MATMUL", X, fed(4, 3), kind="BatchMatMul", also=[I8, I16])
case("BATCH_MATMUL", X, fed(6, 3, 5), kind="BatchMatMul", adjX=True, adjY=True, also=[I8])
POOL = {"kind": "Pool2D", "filterHeight": 3, "filterWidth": 2, **STRIDES}
for name in ("AVERAGE_POOL_2D", "MAX_POOL_2D"):
    case(name, X, also=ALL, **POOL)
    case(name, X, padding=VALID, fusedActivationFunction=RELU_N1_TO_1, also=[I8], **POOL)
case("L2_POOL_2D", X, **POOL)
case("L2_NORMALIZATION", X, kind="L2Norm", also=[I8])
LRN = {"kind": "LocalResponseNormalization", "radius": 1, "bias": 2.0, "alpha": 0.3, "beta": 0.6}
case("LOCAL_RESPONSE_NORMALIZATION", X, **LRN)
for more in ({}, {"alignCorners": True}, {"halfPixelCenters": True}):
    case("RESIZE_BILINEAR", X, [9, 4], kind="ResizeBilinear", also=[U8], **more)
    for size in ([11, 10], [3, 4]):
        mover("RESIZE_NEAREST_NEIGHBOR", X, size, kind="ResizeNearestNeighbor", **more)

mover("RESHAPE", X, [3, -1, 2])
mover("RESHAPE", X, kind="Reshape", newShape=[12, 20])
mover("SQUEEZE", fed(1, 3, 1, 2), kind="Squeeze", squeezeDims=[-2])
mover("SQUEEZE", fed(1, 3, 1, 2), kind="Squeeze")
mover("EXPAND_DIMS", X, -2)
mover("TRANSPOSE", X, [2, 0, -1, 1])
mover("CONCATENATION", X, Y, kind="Concatenation", axis=-2)
case("CONCATENATION", X, POSITIVE, kind="Concatenation", axis=3, also=[U8])
mover("PACK", X, Y, kind="Pack", valuesCount=2, axis=-2)
mover("UNPACK", fed(3, 2, 4), kind="Unpack", num=2, axis=1, gives=TWO)
mover("SPLIT", -1, X, kind="Split", numSplits=2, gives=TWO)
for sizes in ([2, 4], [-1, 1]):
    mover("SPLIT_V", X, sizes, 1, kind="SplitV", numSplits=2, gives=TWO)
PADS = [[0, 0], [1, 2], [3, 0], [0, 1]]
mover("PAD", X, PADS, also=ALL)
mover("PADV2", X, PADS, real(1.5))
for mode in (0, 1):
    mover("MIRROR_PAD", X, PADS, kind="MirrorPad", mode=mode)
mover("SLICE", X, [0, 2, 1, 0], [-1, 3, -1, 2])
for bounds, masks in (
    (([0, 5, 1], [2, 0, -1], [1, -2, 2]), {}),
    (([1, 3, 3, 1], [0, 2, 1, 3], [1, -1, -1, 1]), {"beginMask": 0b1010, "endMask": 0b0101}),
    (([1, -1, 2], [2, 0, 4], [1, 1, 1]), {"shrinkAxisMask": 0b011}),
    (([1, 0, 1], [2, 0, 3], [1, 1, 1]), {"ellipsisMask": 0b010}),
    (([0, 0, 2], [0, 0, 3], [1, 1, 1]), {"ellipsisMask": 1, "newAxisMask": 2, "shrinkAxisMask": 4}),
    (([0, 1], [0, 2], [1, 1]), {"newAxisMask": 0b01}),
    (([0, 2, 1, 1], [1, 3, 2, 2], [1, 1, 1, 1]), {"offset": True}),
    (([0], [0], [1]), {"beginMask": 1, "endMask": 1}),
):
    mover("STRIDED_SLICE", fed(2, 6, 5, 4), *bounds, kind="StridedSlice", **masks)
mover("REVERSE_V2", X, [1, 2])
mover("TILE", X, [1, 2, 1, 3])
mover("BROADCAST_TO", fed(3, 1), [2, 3, 4])
mover("DEPTH_TO_SPACE", fed(1, 2, 3, 8), kind="DepthToSpace", blockSize=2)
mover("SPACE_TO_DEPTH", fed(1, 4, 6, 3), kind="SpaceToDepth", blockSize=2)
mover("SPACE_TO_BATCH_ND", X, [2, 3], [[0, 2], [1, 0]])
mover("SPACE_TO_BATCH_ND", fed(1, 5, 2), [3], [[1, 0]])
mover("BATCH_TO_SPACE_ND", fed(6, 2, 3, 2), [2, 3], [[0, 1], [2, 0]])

mover("SHAPE", X, kind="Shape", outType=2, gives=[I32])
case("RANK", X, gives=[I32])
mover("FILL", [2, 3], Tensor(np.array(1.5, np.float32)))
case("RANGE", real(1), real(-2), real(-0.5))
case("RANGE", 2, 11, 3, gives=[I32])
case("BROADCAST_ARGS", [3, 1], [2, 1, 4], gives=[I32])
PICKS = ints([[3, 0, 1], [2, 2, 0]], constant=False)
for axis in (-1, 0, 1):
    case("ONE_HOT", PICKS, 4, real(2), real(-1), kind="OneHot", axis=axis)
WILD = ints([-(2**31), -1, 4, 2**31 - 1], constant=False)
case("ONE_HOT", WILD, 4, real(2), real(-1), kind="OneHot", axis=-1)
for axis, shared in ((2, 0), (1, 1), (-1, 1)):
    mover("GATHER", X, PICKS, kind="Gather", axis=axis, batchDims=shared)
mover("GATHER_ND", X, [[1, 4], [0, 2]])
case("EMBEDDING_LOOKUP", ints([4, 0, 4], constant=False), stored(5, 3))
case("SCATTER_ND", [[1], [3], [1]], fed(3, 2), [4, 2])
case("SPARSE_TO_DENSE", [[0, 1], [2, 2]], [3, 4], fed(2), real(7), kind="SparseToDense")
case("SPARSE_TO_DENSE", [1, 3], [5], Tensor(np.array(2, np.float32)), real(7), kind="SparseToDense")
case("SEGMENT_SUM", fed(4, 3), [0, 0, 1, 2])
for name in ("SUM", "PROD", "MAX", "MIN"):
    case("UNSORTED_SEGMENT_" + name, fed(4, 3), ints([2, -1, 0, 2], constant=False), 4)
case("MATRIX_DIAG", fed(2, 3))
case("MATRIX_SET_DIAG", fed(2, 5, 3), fed(2, 3))
case("MATRIX_SET_DIAG", fed(2, 3, 5), fed(2, 3))
case("REVERSE_SEQUENCE", X, [3, 5], kind="ReverseSequence", seqDim=2, batchDim=0)
case("DYNAMIC_UPDATE_SLICE", fed(4, 5), fed(2, 3), ints([1, 4], constant=False))

# Which inputs are x, the weights and the bias, and the weights' axis of channels.
LAYERS = {
    "CONV_2D": (0, 1, 2, 0),
    "DEPTHWISE_CONV_2D": (0, 1, 2, 3),
    "FULLY_CONNECTED": (0, 1, 2, 0),
    "TRANSPOSE_CONV": (2, 1, 3, 0),
}
# The scales and the i8 zero points that LiteRT insists on.
FIXED = {
    "LOGISTIC": (1 / 256, -128),
    "SOFTMAX": (1 / 256, -128),
    "TANH": (1 / 128, 0),
    "L2_NORMALIZATION": (1 / 128, 0),
    "LOG_SOFTMAX": (16 / 256, 127),
}
KEEP_THEIR_SCALE = {"AVERAGE_POOL_2D", "MAX_POOL_2D", "RESIZE_BILINEAR"}


def encoding_for(data, dtype):
    if dtype is I16:
        return float(np.abs(data).max()) / 32767, 0
    low, high = min(float(data.min()), 0), max(float(data.max()), 0)
    scale = (high - low) / 255
    return scale, round(-low / scale) + np.iinfo(dtype).min


def quantised(tensor, dtype, scale, zero_point, axis=0):
    spread = np.reshape(scale, (-1,) + (1,) * (tensor.data.ndim - axis - 1))
    steps = np.rint(tensor.data / (spread if np.ndim(scale) else scale)) + zero_point
    data = np.array(steps.clip(np.iinfo(dtype).min, np.iinfo(dtype).max), dtype)
    return replace(tensor, data=data, scale=scale, zero_point=zero_point, axis=axis)


def quantise_layer(operator, inputs, dtype):
    x, weight, bias, axis = LAYERS[operator.name]
    if dtype is not U8:
        data = operator.inputs[weight].data
        scales = np.abs(np.moveaxis(data, axis, 0)).reshape(data.shape[axis], -1).max(1) / 127
        inputs[weight] = quantised(operator.inputs[weight], I8, scales, 0, axis)
    if inputs[bias]:
        scales = inputs[x].scale * inputs[weight].scale
        inputs[bias] = quantised(operator.inputs[bias], I64 if dtype is I16 else I32, scales, 0)


def quantise(operator, answers, dtype, shares):
    floats = [t.data.ravel() for t in operator.inputs if t and t.dtype == np.float32]
    shared = encoding_for(np.concatenate(floats), dtype) if shares else None
    inputs = [
        quantised(t, dtype, *(shared or encoding_for(t.data, dtype)))
        if t and t.dtype == np.float32
        else t
        for t in operator.inputs
    ]
    if operator.name in LAYERS:
        quantise_layer(operator, inputs, dtype)
    outputs = list(operator.outputs)
    for i, answer in enumerate(answers):
        if answer.dtype == np.float32:
            scale, zero_point = shared or encoding_for(answer, dtype)
            if operator.name in FIXED:
                scale, zero_point = FIXED[operator.name]
                zero_point += 128 * (dtype is U8)
            outputs[i] = replace(outputs[i], dtype=dtype, scale=scale, zero_point=zero_point)
    return replace(operator, inputs=inputs, outputs=outputs)


@pytest.mark.parametrize(("operator", "dtype", "steps"), CASES)
def test_a_builtin_agrees_with_litert(tmp_path, operator, dtype, steps):
    inputs = [t and replace(t) for t in operator.inputs]
    operator = replace(operator, inputs=inputs, outputs=[Tensor(dtype=d) for d in operator.outputs])
    if dtype is not np.float32:
        answers = ask_litert(Model(operator)).values()
        shares = steps == 0 or operator.name in KEEP_THEIR_SCALE
        operator = quantise(operator, answers, dtype, shares)
    compare(tmp_path, Model(operator), steps if dtype is not np.float32 else 0)


@pytest.mark.parametrize(
    ("source", "target"), [(np.float32, I8), (np.float32, I16), (U8, I8), (I8, U8), (I16, I8)]
)
def test_quantize_and_dequantize_agree_with_litert(tmp_path, source, target):
    x = Tensor(noise(5, 7))
    middle = replace(quantised(x, target, *encoding_for(x.data * 0.8, target)), data=None)
    if source is not np.float32:
        x = quantised(x, source, *encoding_for(x.data, source))
    compare(tmp_path, Model(Operator("QUANTIZE", [x], [middle])), steps=1)
    middle = replace(middle, data=noise(5, 7, dtype=target), name="x")
    compare(tmp_path, Model(Operator("DEQUANTIZE", [middle], [Tensor()])))


def test_each_operator_of_the_table_is_tested_and_in_the_manual():
    root = Path(__file__).parents[2]
    table = (root / "engine/formats/tflite/table.c").read_text()
    mapped = set(re.findall(r'\{"(\w+)",\s+acl_tflite_', table))
    tested = {case.values[0].name for case in CASES} | {"QUANTIZE", "DEQUANTIZE"}
    for name in ("import", "dynamic", "layers", "mediapipe", "stablehlo"):
        text = (root / f"tests/peers/test_tflite_{name}.py").read_text()
        tested |= set(re.findall(r'"(\w+)"', text))
    assert len(mapped) > 100
    assert mapped <= tested
    assert mapped <= set(re.findall(r"\w+", (root / "docs/tflite.md").read_text()))
