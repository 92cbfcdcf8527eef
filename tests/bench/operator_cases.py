"""The cases of operators.py: ONNX's operators, in the types and at the shapes that models use."""

from dataclasses import dataclass

# What the letters in shapes and attributes stand for. A large tensor has about a million elements.
SIZES = {
    "small": {"n": 32, "c": 8, "s": 12, "t": 8, "k": 4},
    "large": {"n": 1024, "c": 64, "s": 128, "t": 128, "k": 300},
}


@dataclass(frozen=True)
class Case:
    """`operands` are separated by spaces. Each is `-` if it is absent, `=` and a NumPy expression
    for a constant, or else an optional `=`, what it holds and its shape, as in `index(n)[k,n]`.
    Where an expression has `turn`, that is 0 and 1 by turns, so that no engine can keep its result.
    """

    op: str
    operands: str
    types: str = "f32"
    attributes: str = ""
    results: int = 1
    note: str = ""
    is_random: bool = False

    @property
    def name(self) -> str:
        return f"{self.op}, {self.note}" if self.note else self.op


def each(ops: str, *arguments: str, results: int = 1, note: str = "") -> list[Case]:
    return [Case(op, *arguments, results=results, note=note) for op in ops.split()]  # type: ignore[misc]


MATRIX, PAIR, IMAGE = "any[n,n]", "any[n,n] any[n,n]", "any[1,c,s,s]"
FLOATS, NUMBERS = "f32 f16 f64", "f32 f64 i32 i64"
MOVED = "f32 i64 u8"
ONE, LAST = "=i64([1])", "=i64([-1])"
HEADS = "any[1,8,t,c]"
SCALE = "=f32(0.05) =T(3)"

ELEMENTWISE = [
    *each("Add Sub Mul", PAIR, "f32 f16 f64 i32 i64 u8"),
    *each("Min Max", PAIR, NUMBERS),
    *each("Add Mul", "any[n,n] any[n]", NUMBERS, note="by a row"),
    *each("Add Mul", "any[n,n] any[n,1]", NUMBERS, note="by a column"),
    *each("Add Mul", "any[n,n] =T(3)", NUMBERS, note="by a number"),
    *each("Sum Mean", "any[n,n] any[n,n] any[n,n]"),
    Case("Div", "any[n,n] positive[n,n]", NUMBERS),
    Case("Div", "any[n,n] =T(7)", NUMBERS, note="by a number"),
    Case("Mod", "any[n,n] positive[n,n]", "i32 i64"),
    Case("Mod", "any[n,n] positive[n,n]", "f32", "fmod=1", note="fmod"),
    Case("Pow", "positive[n,n] any[n,n]", "f32 f64"),
    Case("Pow", "any[n,n] =T(2)", NUMBERS, note="square"),
    Case("PRelu", "any[1,c,s,s] =any[c,1,1]"),
    *each("Equal Less LessOrEqual Greater GreaterOrEqual", PAIR, NUMBERS),
    *each("And Or Xor", PAIR, "bool"),
    *each("BitwiseAnd BitwiseOr BitwiseXor", PAIR, "i32 i64 u8"),
    Case("BitShift", "any[n,n] =T(3)", "u8 u32", 'direction="LEFT"'),
    Case("BitwiseNot", MATRIX, "i32 i64 u8"),
    Case("Not", MATRIX, "bool"),
    Case("Where", "truth[n,n] any[n,n] any[n,n]", "f32 f64 i64 u8"),
    Case("Where", "truth[n] any[n,n] =T(0)", "f32 i64", note="by a row"),
    *each("Abs Neg Sign Relu", MATRIX, NUMBERS),
    Case("Clip", "any[n,n] =T(0) =T(6)", "f32 f16 f64 i32 i64 u8"),
    *each("Ceil Floor Round IsNaN IsInf Exp Sigmoid Tanh", MATRIX, FLOATS),
    *each("Sqrt Reciprocal Log", "positive[n,n]", FLOATS),
    *each("Sin Cos Erf", MATRIX, "f32 f64"),
    *each("Tan Atan Sinh Cosh Asinh Expm1 Celu Elu Selu Gelu Mish Swish", MATRIX),
    *each("HardSigmoid HardSwish LeakyRelu ThresholdedRelu Shrink Softplus Softsign", MATRIX),
    *each("Asin Acos Atanh Log1p", "unit[n,n]"),
    *each("SwiGLU GeGLU", PAIR),
    Case("Acosh", "positive[n,n]"),
    Case("Cast", MATRIX, "f16 f64 i32 i64 u8 bool", "to=1", note="to f32"),
    Case("Cast", MATRIX, "f32 i32 bool", "to=7", note="to i64"),
    Case("Cast", MATRIX, "f32 i64", "to=6", note="to i32"),
    Case("Cast", MATRIX, "f32 i64", "to=9", note="to bool"),
    Case("Cast", MATRIX, "f32", "to=10", note="to f16"),
    Case("Cast", MATRIX, "f32", "to=11", note="to f64"),
    Case("CastLike", "any[n,n] =f32(0)", "i64"),
    Case("BitCast", MATRIX, "f32", "to=6"),
]

REDUCTIONS = [
    *each("ReduceSum ReduceMean ReduceMax ReduceMin", f"{MATRIX} {LAST}", NUMBERS, note="rows"),
    *each("ReduceSum ReduceMean ReduceMax", "any[n,n] =i64([0])", NUMBERS, note="columns"),
    *each("ReduceSum ReduceMax", MATRIX, NUMBERS, note="all"),
    *each("ReduceL1 ReduceL2 ReduceSumSquare ReduceLogSumExp", f"{MATRIX} {LAST}"),
    Case("ReduceLogSum", f"positive[n,n] {LAST}"),
    Case("ReduceProd", f"unit[n*n//4,4] {LAST}", "f32 i64"),
    Case("ReduceMax", f"{MATRIX} {LAST}", "bool u8", note="any"),
    *each("ArgMax ArgMin", MATRIX, "f32 i32", "axis=1", note="rows"),
    Case("ArgMax", IMAGE, "f32 u8", "axis=1", note="channels"),
    Case("CumSum", "any[n,n] =i64(1)", NUMBERS, note="rows"),
    Case("CumSum", "any[n,n] =i64(0)", "f32 i64", note="columns"),
    Case("CumProd", "unit[n*n//16,16] =i64(1)"),
    Case("LogCumSumExp", "any[n*n//16,16]", "f32", "axis=1"),
    Case("TopK", "any[1,n*n] =i64([k])", "f32 i64", results=2, note="of one long row"),
    Case("TopK", "any[n,n] =i64([5])", "f32 f64 i64", results=2, note="five of each row"),
    Case("TopK", "any[n//8,n] =i64([n])", "f32 i64", results=2, note="a whole sort"),
    *each("Softmax LogSoftmax", MATRIX, "f32 f16"),
    Case("Softmax", IMAGE, "f32", "axis=1", note="channels"),
    Case("Hardmax", MATRIX),
    *each("LayerNormalization RMSNormalization", "any[n,n] =any[n]", "f32 f16"),
    Case("LpNormalization", MATRIX),
    Case("MeanVarianceNormalization", IMAGE),
    Case("InstanceNormalization", f"{IMAGE} =any[c] =any[c]"),
    Case("GroupNormalization", f"{IMAGE} =any[c] =any[c]", "f32", "num_groups=4"),
    Case("BatchNormalization", f"{IMAGE} =any[c] =any[c] =any[c] =positive[c]"),
    Case("LRN", IMAGE, "f32", "size=5"),
]

MOVEMENT = [
    *each("Identity Dropout Flatten Shape Size", MATRIX),
    Case("Reshape", f"{MATRIX} {LAST}"),
    Case("Squeeze", "any[1,n,n] =i64([0])"),
    Case("Unsqueeze", f"{MATRIX} {ONE}"),
    Case("Transpose", MATRIX, MOVED),
    Case("Transpose", IMAGE, MOVED, "perm=[0,2,3,1]", note="to channels last"),
    Case("Transpose", "any[1,n,16,c]", MOVED, "perm=[0,2,1,3]", note="heads"),
    Case("Concat", PAIR, MOVED, "axis=1"),
    Case("Concat", "any[n*n//4,1] any[n*n//4,3]", MOVED, "axis=1", note="narrow"),
    Case("Split", MATRIX, MOVED, "axis=1, num_outputs=2", results=2),
    Case("Slice", f"{MATRIX} {ONE} {LAST} {ONE}", MOVED),
    Case("Slice", f"{MATRIX} =i64([0]) =i64([n]) {ONE} =i64([2])", MOVED, note="every other"),
    Case("Slice", f"{MATRIX} {LAST} =i64([-n-1]) {ONE} {LAST}", MOVED, note="backwards"),
    Case("Expand", "any[n,1] =i64([n,n])", MOVED),
    Case("Tile", "any[n//4,n//4] =i64([4,4])", MOVED),
    Case("Pad", f"{IMAGE} =i64([0,0,1,1,0,0,1,1])", MOVED),
    Case("Pad", f"{IMAGE} =i64([0,0,2,2,0,0,2,2])", "f32", 'mode="reflect"', note="reflect"),
    Case("CenterCropPad", f"{IMAGE} =i64([1,c,s-4,s+4])"),
    *each("DepthToSpace SpaceToDepth", IMAGE, "f32", "blocksize=2"),
    Case("Trilu", MATRIX, "f32 i64 bool"),
    Case("ReverseSequence", "any[t,c,t] length(t)[c]"),
    Case("Gather", "any[n,n] index(n)[n]", MOVED, note="rows"),
    Case("Gather", "any[n,n] index(n)[n]", MOVED, "axis=1", note="columns"),
    Case("GatherElements", "any[n,n] index(n)[n,n]", MOVED, "axis=1"),
    Case("GatherElements", "any[n,n] index(n)[n,n]", "f32", "axis=0", note="down columns"),
    Case("GatherND", "any[n,n] index(n)[n*n//4,2]", MOVED, note="elements"),
    Case("GatherND", "any[n,n] index(n)[n,1]", MOVED, note="rows"),
    Case("ScatterElements", "any[n,n] order[n,n] any[n,n]", MOVED, "axis=1"),
    Case(
        "ScatterElements",
        "any[n,n] index(n)[n,n] any[n,n]",
        "f32 i64",
        'reduction="add"',
        note="add",
    ),
    Case("ScatterND", "any[n*n] order[n*n//4,1] any[n*n//4]", MOVED, note="elements"),
    Case("ScatterND", "any[n,n] order[n//2,1] any[n//2,n]", MOVED, note="rows"),
    Case("TensorScatter", "any[1,8,n,t] any[1,8,1,t] index(n)[1]"),
    Case("OneHot", "index(n)[n] =i64(n) =T([0,1])", "f32 i64"),
    Case("EyeLike", MATRIX, "f32 i64"),
    Case("ConstantOfShape", "i64([n+turn,n])"),
    Case("Range", "T(0) T(n*n+turn) =T(1)", "f32 i32 i64"),
    Case("NonZero", MATRIX, "f32 i64 bool"),
    Case("Compress", "any[n*n] truth[n*n]", "f32 i64"),
    Case("Compress", "any[n,n] truth[n]", "f32", "axis=0", note="rows"),
    Case("Unique", "any[n*n//8]", "f32 i64", results=4),
]

WINDOW = "kernel_shape=[3,3], pads=[1,1,1,1]"
HALVING = "kernel_shape=[2,2], strides=[2,2]"
SPATIAL = [
    Case("Conv", f"{IMAGE} =any[c,c,3,3]", "f32 f16", WINDOW),
    Case("Conv", f"{IMAGE} =any[c,c,1,1]", note="pointwise"),
    Case("Conv", f"{IMAGE} =any[c,1,3,3]", "f32", f"{WINDOW}, group=c", note="depthwise"),
    Case("Conv", "any[1,c,s*s] =any[c,c,5]", note="1-D"),
    Case("Conv", "any[1,c//2,max(s//8,3),s//4,s//4] =any[c//2,c//2,3,3,3]", note="3-D"),
    Case("ConvTranspose", "any[1,c,s//2,s//2] =any[c,c,4,4]", "f32", "strides=[2,2]"),
    Case("DeformConv", "any[1,c,s//2,s//2] =any[c,c,3,3] any[1,18,s//2,s//2]", "f32", WINDOW),
    Case("CausalConvWithState", "any[1,n,n] =any[n,1,4]", results=2),
    Case("MaxPool", IMAGE, "f32 u8", f"{WINDOW}, strides=[2,2]"),
    Case("MaxPool", IMAGE, "f32", HALVING, results=2, note="with indices"),
    *each("AveragePool LpPool", IMAGE, "f32", WINDOW),
    *each("GlobalAveragePool GlobalMaxPool GlobalLpPool", IMAGE),
    Case("MaxUnpool", "any[1,c,s//2,s//2] maxima[1,c,s//2,s//2]", "f32", HALVING),
    Case("Col2Im", "any[1,c*9//4,s*s//4] =i64([s//2,s//2]) =i64([3,3])", "f32", "pads=[1,1,1,1]"),
    *[
        Case("Resize", "any[1,c,s//2,s//2] - =f32([1,1,2,2])", types, f'mode="{mode}"', note=mode)
        for mode, types in {"nearest": "f32 u8", "linear": "f32", "cubic": "f32"}.items()
    ],
    Case(
        "Resize",
        f"{IMAGE} - =f32([1,1,.3,.3])",
        "f32",
        'mode="linear", antialias=1',
        note="antialias",
    ),
    *[
        Case("GridSample", f"{IMAGE} unit[1,s,s,2]", "f32", f'mode="{mode}"', note=mode)
        for mode in ("linear", "nearest", "cubic")
    ],
    Case("GridSample", "any[1,8,s//2,s//2,s//4] unit[1,s//2,s//2,s//4,3]", note="3-D"),
    Case("AffineGrid", "any[1,2,3] =i64([1,1,n,n//2])"),
    Case(
        "RoiAlign", f"{IMAGE} boxes(s)[k,4] index(1)[k]", "f32", "output_height=7, output_width=7"
    ),
    Case("MaxRoiPool", f"{IMAGE} boxes(s)[k,5]", "f32", "pooled_shape=[7,7]"),
    Case("NonMaxSuppression", "boxes(n)[1,8*n,4] any[1,8,8*n] =i64([k]) =f32([.5]) =f32([0])"),
]

PRODUCTS = [
    Case("MatMul", "any[n//2,n//2] any[n//2,n//2]", "f32 f16 f64 i32 i64"),
    Case("MatMul", "any[1,n] =any[n,n]", "f32 f64", note="one row"),
    Case("MatMul", f"{HEADS} any[1,8,c,t]", "f32 f64", note="batched"),
    Case("Gemm", "any[t,n] =any[n,n] =any[n]", "f32 f64", "transB=1"),
    Case("Einsum", f"{HEADS} {HEADS}", "f32", 'equation="...qd,...kd->...qk"'),
    Case("Attention", "any[1,8,4*t,c] any[1,8,4*t,c] any[1,8,4*t,c]"),
    Case(
        "Attention",
        "any[1,8,1,c] any[1,8,1,c] any[1,8,1,c] - any[1,8,n,c] any[1,8,n,c]",
        results=3,
        note="cached",
    ),
    Case("RotaryEmbedding", "any[1,16,n,c] =any[n,c//2] =any[n,c//2] index(n)[1,n]"),
    *[
        Case(
            op,
            f"any[t,1,t] =weight[1,{gates}*2*t,t] =weight[1,{gates}*2*t,2*t]",
            "f32",
            "hidden_size=2*t",
        )
        for op, gates in {"RNN": 1, "GRU": 3, "LSTM": 4}.items()
    ],
    Case("Det", "any[n,16,16]"),
    Case("DFT", "any[t,n,1]", "f32", "onesided=1"),
    Case("DFT", "any[t,n-24,2]", note="complex, of another length"),
    Case("STFT", "any[1,n*t,1] =i64(t) =positive[4*t]"),
    *each("HannWindow HammingWindow BlackmanWindow", "i64(n*n+turn)"),
    Case("MelWeightMatrix", "i64(t+turn) =i64(16*n) =i64(16000) =f32(0) =f32(8000)"),
    *each("NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss", "any[n,n] index(n)[n]"),
    Case("GroupedMatMul", "any[n,4*c] =any[8,4*c,4*c] index(8)[n,2]"),
    Case(
        "LinearAttention",
        "unit[1,t,8*c] unit[1,t,8*c] unit[1,t,8*c]",
        attributes='q_num_heads=8, kv_num_heads=8, update_rule="linear"',
        results=2,
    ),
    Case("Pack", MATRIX, "u8", "bits=8"),
]

QUANTISED = [
    Case("QuantizeLinear", "real[n,n] " + SCALE, "u8 i8"),
    Case("DequantizeLinear", f"{MATRIX} {SCALE}", "u8 i8"),
    Case("DynamicQuantizeLinear", MATRIX, results=3),
    Case("MatMulInteger", "any[t,n] =signed[n,n] =T(3)", "u8"),
    Case("QLinearMatMul", f"any[t,n] {SCALE} =signed[n,n] =f32(.01) =i8(0) =f32(9) =T(3)", "u8"),
    Case("ConvInteger", f"{IMAGE} =any[c,c,3,3] =T(3)", "u8"),
    Case("QLinearConv", f"{IMAGE} {SCALE} =signed[c,c,3,3] =f32(.01) =i8(0) =f32(9) =T(3)", "u8"),
]

RANDOM = [
    *[
        Case(op, "", "f32", "shape=[n,n]", is_random=True)
        for op in ("RandomNormal", "RandomUniform")
    ],
    *[Case(op, MATRIX, is_random=True) for op in ("RandomNormalLike", "RandomUniformLike")],
    Case("Bernoulli", "chance[n,n]", is_random=True),
    Case("Multinomial", "any[8,32*n]", is_random=True),
]

CASES = ELEMENTWISE + REDUCTIONS + MOVEMENT + SPATIAL + PRODUCTS + QUANTISED + RANDOM
