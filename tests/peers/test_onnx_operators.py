"""ONNX operators that become several of ours, at other shapes and attributes than in ONNX's tests.

The answers are ONNX Runtime's, or for what that lacks, those of ONNX's reference. ACL_TEST_FLAGS
adds options, such as `--backend opencl`.
"""

import itertools
import os
import re
import shlex
import subprocess
from dataclasses import dataclass

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper, numpy_helper, parser
from onnx.reference import ReferenceEvaluator
from safetensors.numpy import load_file, save_file

RNG = np.random.default_rng(15)
i64 = np.int64


def f(*shape, scale=1):
    """Numbers that every float type holds exactly."""
    return np.asarray(RNG.standard_normal(shape) * scale).astype(np.float16).astype(np.float32)


def ints(low, high, *shape, dtype=np.int64):
    return np.asarray(RNG.integers(low, high, shape)).astype(dtype)


@dataclass
class Case:
    """One node in ONNX's textual syntax, with the inputs that it names in order."""

    opset: int
    text: str
    values: list
    peer: str
    f32_only: bool

    def feed(self, dtype=np.float32):
        names = dict.fromkeys(re.findall(r"\w+", self.text.rsplit("(", 1)[1]))
        values = [np.array(x) for x in self.values]
        values = [x.astype(dtype) if x.dtype == np.float32 else x for x in values]
        return dict(zip(names, values, strict=True))

    def model(self, feed, varying=99, free=False):
        outputs = ", ".join(re.findall(r"\w+", self.text.split("=")[0]))
        head = f'<ir_version: 10, opset_import: ["": {self.opset}, "com.microsoft": 1]>'
        model = parser.parse_model(f"{head} g () => ({outputs}) {{ {self.text} }}")
        model.graph.node[-1].name = "mine"
        if "MultiHeadAttention" in self.text:  # the peer infers no type for its scores
            for slot in model.graph.output:
                slot.type.tensor_type.elem_type = onnx.TensorProto.FLOAT
        for name, x in list(feed.items())[:varying]:
            shape = [f"{name}_{i}" for i in range(x.ndim)] if free else x.shape
            kind = helper.np_dtype_to_tensor_dtype(x.dtype)
            model.graph.input.append(helper.make_tensor_value_info(name, kind, shape))
        for name, x in list(feed.items())[varying:]:
            model.graph.initializer.append(numpy_helper.from_array(x, name))
        return model

    def answers(self):
        feed = self.feed()
        model = self.model(feed)
        if self.peer == "reference":
            results = ReferenceEvaluator(model).run(None, feed)
        else:
            results = onnxruntime.InferenceSession(model.SerializeToString()).run(None, feed)
        return {slot.name: x for slot, x in zip(model.graph.output, results, strict=True)}


def ort(opset, text, *values, f32_only=False):
    return Case(opset, text, list(values), "runtime", f32_only)


def ref(opset, text, *values, f32_only=False):
    return Case(opset, text, list(values), "reference", f32_only)


def indexing():
    for axis in (0, 1, -1, -2):
        yield ort(11, f"y = OneHot<axis = {axis}>(i, d, v)", ints(-7, 7, 3, 4), i64(5), f(2))
        yield ort(13, f"y = Hardmax<axis = {axis}>(x)", np.round(f(3, 4, 2)))
        yield ort(11, f"y = Hardmax<axis = {axis}>(x)", np.round(f(3, 4, 2)))
    yield ort(11, "y = OneHot(i, d, v)", np.float32([0, 2.5, 9]), np.float32([3]), f(2))
    yield ref(11, "y = OneHot(i, d, v)", i64(1), i64(3), i64([4, 7]))
    yield ort(11, "y = OneHot(i, d, v)", ints(0, 3, 0, 2), i64(3), f(2))
    yield ort(13, "y = Hardmax(x)", f(0, 3))
    yield ort(22, "y = EyeLike<k = -2>(x)", f(5, 3))
    yield ort(22, "y = EyeLike<k = 1, dtype = 6>(x)", f(2, 4))
    yield ref(18, "y = CenterCropPad(x, s)", f(5, 4, 3), i64([2, 7, 3]))
    yield ref(18, "y = CenterCropPad<axes = [-1, 0]>(x, s)", f(6, 4, 3), np.int32([6, 3]))
    yield ort(10, "y = ReverseSequence(x, n)", f(5, 3, 2, 2), i64([5, 1, 3]))
    batch_first = "y = ReverseSequence<batch_axis = 0, time_axis = 1>(x, n)"
    yield ref(10, batch_first, f(3, 4), i64([0, 4, 2]))
    yield ref(24, "y = TensorScatter(c, u)", f(2, 3, 5, 4), f(2, 3, 2, 4))
    yield ref(24, "y = TensorScatter(c, u, w)", f(2, 3, 5, 4), f(2, 3, 0, 4), i64([1, 3]))
    yield ref(24, "y = TensorScatter<axis = 1>(c, u, w)", f(2, 5, 3), f(2, 2, 3), i64([3, 0]))
    circular = 'y = TensorScatter<axis = -1, mode = "circular">(c, u, w)'
    yield ref(24, circular, f(2, 3, 4), f(2, 3, 3), i64([3, 9]))


def spatial():
    for align in (0, 1):
        node = f"y = AffineGrid<align_corners = {align}>(t, s)"
        yield ort(20, node, f(2, 2, 3), i64([2, 7, 3, 5]))
        yield ort(20, node, f(1, 3, 4), i64([1, 1, 2, 4, 3]))
    window = "strides = [2, 1], dilations = [1, 2], pads = [1, 0, 2, 1]"
    yield ort(18, f"y = Col2Im<{window}>(x, i, b)", f(2, 18, 16), i64([6, 5]), i64([3, 2]))
    yield ort(18, "y = Col2Im(x, i, b)", f(1, 8, 16), i64([3, 4, 3]), i64([2, 1, 2]))
    yield ort(18, "y = Col2Im<pads = [1, 0, 0, 0, 0, 0, 0, 1]>(x, i, b)",
              f(2, 4, 36), i64([2, 3, 2, 2]), i64([2, 1, 1, 1]))  # fmt: skip
    yield ref(18, "y = Col2Im(x, i, b)", ints(-9, 9, 1, 8, 6), i64([3, 4]), i64([2, 2]))
    at = RNG.permutation(2 * 3 * 5 * 4)[:36].reshape(2, 3, 3, 2)
    unpool = "y = MaxUnpool<kernel_shape = [3, 2], strides = [2, 2], pads = [1, 0, 1, 0]>"
    yield ort(22, f"{unpool}(x, i)", f(2, 3, 3, 2), at)
    yield ort(22, f"{unpool}(x, i, s)", f(2, 3, 3, 2), at, i64([2, 3, 6, 5]))
    yield ref(22, f"y = DeformConv<{window}, group = 2, offset_group = 3>(x, w, o, b, m)",
              f(2, 6, 6, 5), f(4, 3, 3, 2), f(2, 36, 4, 4, scale=2), f(4),
              f(2, 18, 4, 4))  # fmt: skip
    yield ref(22, "y = DeformConv(x, w, o)", f(1, 2, 4, 4), f(3, 2, 2, 2), f(1, 8, 3, 3, scale=3))
    for p in (1, 2, 3):
        yield ort(17, f"y = GlobalLpPool<p = {p}>(x)", f(2, 3, 4, 5))
    rois = np.float32([[1, 0, 0, 9, 7], [0, 3, 2, 4.5, 20], [0, 5, 5, 2, 2]])
    yield ort(17, "y = MaxRoiPool<pooled_shape = [2, 3], spatial_scale = 0.75>(x, r)",
              f(2, 3, 6, 8), rois)  # fmt: skip
    yield ref(22, "y = AveragePool<kernel_shape = [3], strides = [2], dilations = [2], "
              "ceil_mode = 1, count_include_pad = 1>(x)", f(1, 2, 8))  # fmt: skip


def signal():
    for n, onesided in itertools.product((12, 7), (0, 1)):
        yield ref(20, f"y = DFT<onesided = {onesided}>(x, n, a)", f(2, 9, 3, 1), i64(n), i64(1))
    yield ref(17, "y = DFT<inverse = 1>(x)", f(2, 6, 3, 2))
    yield ort(17, "y = STFT(x, s, w)", f(2, 50, 1), i64(3), f(8))
    yield ort(17, "y = STFT(x, s, w, n)", f(2, 41), i64(5), f(20), i64(20))
    yield ref(17, "y = STFT<onesided = 0>(x, s, , n)", f(1, 30, 2), i64(9), i64(4))
    yield ort(17, "y = STFT(x, s, w)", f(1, 16, 1), np.int32(4), f(16))
    for name, periodic in itertools.product(("Hann", "Hamming", "Blackman"), (0, 1)):
        yield ort(17, f"y = {name}Window<periodic = {periodic}>(n)", i64(13))
    for bands, length in ((20, 400), (30, 32)):
        yield ort(17, "y = MelWeightMatrix(b, n, r, low, high)", i64(bands), i64(length),
                  i64(16000), np.float32(20), np.float32(7000), f32_only=True)  # fmt: skip


def attention():
    q, k, v = f(2, 4, 3, 8), f(2, 2, 5, 8), f(2, 2, 5, 6)
    packed = [x.transpose(0, 2, 1, 3).reshape(2, x.shape[2], -1) for x in (q, k, v)]
    past = f(2, 2, 4, 8), f(2, 2, 4, 6)
    heads = "q_num_heads = 4, kv_num_heads = 2"
    options = ["", ", softcap = 1.5", ", left_window_size = 1"]
    options += [", right_window_size = 0", ", left_window_size = 0, right_window_size = 2"]
    for given, causal, more in itertools.product((packed, (q, k, v)), (0, 1), options):
        node = f"Attention<{heads + ', ' if given is packed else ''}is_causal = {causal}{more}>"
        yield ref(25, f"y, a, b = {node}(q, k, v, m, pk, pv)", *given, f(3, 9) > -0.5, *past)
        yield ref(25, f"y = {node}(q, k, v, m, , , n)", *given, f(2, 1, 3, 4), i64([4, 2]))
    for mode in range(4):
        node = f"Attention<qk_matmul_output_mode = {mode}, scale = 0.25, right_window_size = 1>"
        yield ref(25, f"y, a, b, s = {node}(q, k, v, m)", q, k, v, f(4, 3, 5))
    yield ort(23, f"y, a, b = Attention<{heads}>(q, k, v, , pk, pv)", q, k, v, *past)
    yield ref(23, "y, a, b = Attention<is_causal = 1>(q, k, v, , pk, pv)",
              q, k, v, f(2, 2, 0, 8), f(2, 2, 0, 6))  # fmt: skip

    for interleaved, turned in itertools.product((0, 1), (0, 4)):
        node = f"RotaryEmbedding<interleaved = {interleaved}, rotary_embedding_dim = {turned}"
        half = (turned or 8) // 2
        yield ort(23, f"y = {node}>(x, c, s, p)", q, f(9, half), f(9, half), ints(0, 9, 2, 3))
        yield ort(23, f"y = {node}, num_heads = 4>(x, c, s)",
                  packed[0], f(2, 3, half), f(2, 3, half))  # fmt: skip

    for length in (0, 1, 7):
        node = 'y, s = CausalConvWithState<dilation = 2, activation = "swish">(x, w, b, p)'
        yield ref(29, node, f(2, 3, length), f(3, 1, 3), f(3), f(2, 3, 4))
    yield ref(27, "y, s = CausalConvWithState(x, w)", f(1, 4, 2), f(4, 1, 4))
    for tokens in (0, 4):
        yield ref(29, f"y, s, all = LinearAttention<{heads}>(q, k, v, p, d, b)",
                  f(2, tokens, 12), f(2, tokens, 6, scale=0.4), f(2, tokens, 10), f(2, 2, 3, 5),
                  -abs(f(2, tokens, 6)), abs(f(2, tokens, 1, scale=0.4)))  # fmt: skip
    yield ref(29, 'y, s = LinearAttention<q_num_heads = 2, kv_num_heads = 2, v_num_heads = 4, '
              'update_rule = "gated", scale = 0.5>(q, k, v, , d)',
              f(1, 3, 6), f(1, 3, 6), f(1, 3, 8), -abs(f(1, 3, 4)))  # fmt: skip
    yield ref(29, "y = GroupedMatMul(x, w, g, b)", f(7, 5), f(6, 5, 3), ints(1, 5, 7, 2), f(6, 3))
    yield ref(29, "y = GroupedMatMul<transB = 1>(x, w, g)", f(1, 5), f(4, 3, 5), np.int32([[3, 3]]))
    yield ref(29, "y = GroupedMatMul(x, w, g)", f(0, 5), f(4, 5, 3), ints(0, 4, 0, 2))


def recurrent():
    x, lengths = f(4, 3, 5), np.int32([4, 1, 3])
    both = 'hidden_size = 2, direction = "bidirectional"'
    yield ort(14, f'y, h, c = LSTM<{both}, activations = ["HardSigmoid", "Elu", "ScaledTanh", '
              '"Sigmoid", "Softsign", "Affine"], activation_alpha = [0.3, 0.7, 1.5, 0.5], '
              "activation_beta = [0.4, 0.8, 0.1]>(x, w, r, b, n, h0, c0, p)",
              x, f(2, 8, 5), f(2, 8, 2), f(2, 16), lengths, f(2, 3, 2), f(2, 3, 2),
              f(2, 6))  # fmt: skip
    yield ort(14, 'y, h = GRU<hidden_size = 2, activations = ["HardSigmoid", "LeakyRelu"], '
              "activation_alpha = [0.25, 0.1], activation_beta = [0.6]>(x, w, r)",
              x, f(1, 6, 5), f(1, 6, 2))  # fmt: skip
    yield ort(14, f'y, h = RNN<{both}, activations = ["Tanh", "Relu"]>(x, w, r)',
              x, f(2, 2, 5), f(2, 2, 2))  # fmt: skip


def packing():
    for code, radix in (("bits = 3", 8), ("bits = 8", 256), ("radix = 3, group_size = 39", 3)):
        for kind, axis in ((2, -1), (12, 0)):
            x = ints(0, radix, 41, 2, 45, dtype=np.uint8)
            pack = ref(29, f"y = Pack<{code}, output_type = {kind}, axis = {axis}>(x)", x)
            yield pack
            words = pack.answers()["y"]
            yield ref(29, f"y = Unpack<{code}, axis = {axis}>(x, n)", words, i64(x.shape[axis]))
    table = re.findall(
        r"(gguf:\w+) \| \w+ \| (\d+) \| (\d+)", onnx.defs.get_schema("DequantizePacked").doc
    )
    for name, elements, size in table:
        if not re.search(r"iq[123]|tq1|nvfp4", name):
            # Any other bytes may be the exponent of a scale that is not finite.
            x = ints(0, 124, 4 * int(size), dtype=np.uint8)
            x[RNG.random(x.size) < 0.5] += 128
            node = f'y = DequantizePacked<format = "{name}", shape = [2, {2 * int(elements)}]>(x)'
            yield ref(29, node, x, f32_only=True)


def arithmetic():
    x = f(2, 3, 4, 2, scale=2)
    yield ort(9, "y = Shrink<lambd = 1.0, bias = 0.25>(x)", x)
    yield ort(9, "y = Shrink<lambd = 1.5, bias = 1.0>(x)", ints(-5, 5, 9, dtype=np.int8))
    yield ort(13, "y = MeanVarianceNormalization(x)", x)
    yield ort(13, "y = MeanVarianceNormalization<axes = [1, 2]>(x)", x)
    yield ort(7, "y = MeanVarianceNormalization<across_channels = 1>(x)", x)
    yield ort(7, "y = MeanVarianceNormalization<normalize_variance = 0>(x)", x)
    yield ref(28, "y = SwiGLU<alpha = 1.5>(a, b)", x, f(*x.shape))
    yield ref(29, 'y = GeGLU<approximate = "tanh">(a, b)', x, f(*x.shape))
    yield ref(29, "y = LogCumSumExp<axis = -2>(x)", x)
    yield ort(18, "y = ReduceLogSumExp<keepdims = 0>(x, a)", x, i64([1, -1]))
    yield ort(13, "y = ReduceLogSum<axes = [2]>(x)", abs(x))
    yield ort(7, "y = ImageScaler<scale = 0.5, bias = [1.0, -2.0, 3.0]>(x)", x)
    yield ort(7, "y = Crop<border = [1, 2, 0, 1]>(x)", x)
    yield ort(7, "y = Crop<border = [0, 1, 0, 0], scale = [2, 1]>(x)", x)
    yield ort(7, "y = Affine<alpha = 0.5, beta = 3.0>(x)", x)
    yield ort(7, "y = Scale<scale = 0.5>(x)", x)
    yield ort(7, "y = ScaledTanh<alpha = 0.5, beta = 3.0>(x)", x)
    yield ort(7, "y = ParametricSoftplus<alpha = 0.5, beta = 3.0>(x)", x)
    yield ort(9, "y = DynamicSlice(x, s, e, a)", x, i64([1]), i64([3]), i64([2]))
    yield ort(17, "y = SimplifiedLayerNormalization<epsilon = 0.5>(x, w)", x, f(2))
    yield ort(15, "y, a, b = BatchNormalization<training_mode = 1, momentum = 0.75>(x, w, c, m, v)",
              x, f(3), f(3), f(3), abs(f(3)))  # fmt: skip
    yield ort(13, "y, m = Dropout(x, r, t)", x, np.float32(0.5), np.bool_(False))
    for name, reduction in itertools.product(
        ("NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss"), ("mean", "sum", "none")
    ):
        node = f'y = {name}<reduction = "{reduction}", ignore_index = -1>(x, t, w)'
        yield ref(13, node, x, ints(-1, 3, 2, 4, 2), abs(f(3)))
    yield ref(13, "y, p = SoftmaxCrossEntropyLoss(x, t)", f(4, 3), ints(0, 3, 4, dtype=np.int32))
    for dtype in (np.int8, np.uint16, np.int64):
        a, b = ints(-99, 99, 3, 4, dtype=dtype), ints(0, 8, 4, dtype=dtype)
        yield ref(28, 'y = BitShift<direction = "RIGHT">(a, b)', a, b)
        yield ref(18, "y = BitwiseXor(a, b)", a, b)
    yield ref(26, "y = BitCast<to = 9>(x)", ints(0, 2, 5, dtype=np.uint8))


def einsum():
    for equation, *shapes in [
        ("...ij,...jk", (2, 1, 3, 4), (5, 4, 2)),
        ("i...j,j->...i", (2, 3, 4, 5), (5,)),
        ("b...d,b...d->b...", (2, 3), (2, 3)),
        ("i...,j...->ij...", (2, 3), (4, 5, 1)),
        ("...i,ij->j...", (0, 3), (3, 2)),
        ("ii", (3, 3)),
        ("iji->ji", (3, 2, 3)),
        ("i...ii,ij->j...", (3, 2, 3, 3), (3, 4)),
    ]:
        names = ", ".join("ab"[: len(shapes)])
        yield ref(12, f'y = Einsum<equation = "{equation}">({names})', *(f(*s) for s in shapes))


FAMILIES = (indexing, spatial, signal, attention, recurrent, packing, arithmetic, einsum)
CASES = [case for family in FAMILIES for case in family()]


def name_of(case):
    return re.search(r"= ([\w.]+)", case.text)[1]


def attempt(folder, model, feed, written=False):
    onnx.save(model, folder / "m.onnx")
    if written:
        subprocess.run(
            ["acl-import", "m.onnx", "-o", "m.yaml"],
            cwd=folder,
            check=True,
            stdout=subprocess.DEVNULL,
        )
    save_file({s.name: feed[s.name].copy() for s in model.graph.input}, folder / "in.safetensors")
    command = ["acl-run", "m.yaml" if written else "m.onnx", "in.safetensors"]
    command += ["--save", "out.safetensors", *shlex.split(os.environ.get("ACL_TEST_FLAGS", ""))]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


# The type of the floats; how many inputs are no constants; whether their extents are free; and
# whether the model runs as acl-import writes it.
FORMS = {
    "weights": (np.float32, 1, False, False),
    "free_and_written": (np.float32, 99, True, True),
    "f16": (np.float16, 99, False, False),
    "f64_constants": (np.float64, 0, False, True),
}


def expect_agreement(case, tmp_path, forms):
    answers = case.answers()
    for form, (dtype, varying, free, written) in forms.items():
        has_floats = any(np.asarray(x).dtype == np.float32 for x in case.values)
        dtype = dtype if has_floats and not case.f32_only else np.float32
        feed = case.feed(dtype)
        done = attempt(tmp_path, case.model(feed, varying, free), feed, written)
        assert done.returncode == 0, (form, done.stderr)
        got = load_file(tmp_path / "out.safetensors")
        for name, want in answers.items():
            if want.dtype.kind != "f":
                np.testing.assert_array_equal(got[name], want, form, strict=True)
                continue
            limit = 1e-2 if dtype == np.float16 else 1e-4
            want = want.astype(dtype)
            np.testing.assert_allclose(got[name], want, limit, limit, err_msg=form, strict=True)


@pytest.mark.parametrize("case", CASES, ids=name_of)
def test_agrees_with_the_peer(case, tmp_path):
    expect_agreement(case, tmp_path, FORMS)


Q, W = f(1, 2, 3, 4), f(2, 2, 2, 2)
BAD = [
    (ref(11, "y = OneHot(i, d, v)", i64([1]), i64(3), f(3)), "must have the shape [2]"),
    (ref(11, "y = OneHot<axis = 2>(i, d, v)", i64([1]), i64(3), f(2)), "ax"),
    (ref(11, "y = OneHot(i, d, v)", i64([1]), i64(-3), f(2)), "-3"),
    (ref(11, "y = OneHot(i, d)", i64([1]), i64(3)), "lacks input 3, 'values'"),
    (ref(22, "y = EyeLike(x)", f(2, 2, 2)), "must have the shape [any, any]"),
    (ref(18, "y = CenterCropPad(x, s)", f(5, 4), i64([2])), "must have the shape [2]"),
    (ref(10, "y = ReverseSequence(x, n)", f(3, 2), i64([4, 1])), "0 to 3"),
    (ref(10, "y = ReverseSequence<time_axis = 1>(x, n)", f(2, 2), i64([1, 1])), "one must be 0"),
    (ref(24, "y = TensorScatter(c, u, w)", f(2, 3, 1), f(2, 2, 1), i64([2, 0])), "0 to 1"),
    (ref(24, "y = TensorScatter(c, u)", f(2, 3, 4), f(4, 2, 2)), "but for axis 1"),
    (ref(24, 'y = TensorScatter<mode = "ring">(c, u)', Q, Q), "only linear or circular"),
    (ref(20, "y = AffineGrid(t, s)", f(2, 3, 2), i64([2, 1, 3, 3])), "the shape [2, 2, 3]"),
    (ref(18, "y = Col2Im(x, i, b)", f(1, 4, 5), i64([3, 3]), i64([2, 2])), "channels * 4, 4]"),
    (ref(18, "y = Col2Im<strides = [0, 1]>(x, i, b)", Q, i64([3]), i64([2])), "stride"),
    (ref(22, "y = MaxUnpool<kernel_shape = [1]>(x, i)", f(1, 1, 2), i64([[[0, 2]]])), "0 to 1"),
    (ref(22, "y = DeformConv(x, w, o)", Q, W, f(1, 8, 3, 2)), "the shape [1, 8, 2, 3]"),
    (ref(22, "y = DeformConv<group = 0>(x, w, o)", Q, W, Q), "'group' must be an integer from 1"),
    (ref(17, "y = STFT(x, s, w, n)", f(1, 9, 1), i64(2), f(3), i64(4)), "must have the shape [4]"),
    (ref(17, "y = STFT(x, s, w)", f(1, 9, 1), i64(0), f(3)), "zero"),
    (ref(17, "y = STFT(x, s, w)", f(1, 9, 1), i64(-2), f(3)), "mine"),
    (ref(23, "y = Attention(q, k, v, , p)", Q, Q, Q, Q), "only one of 'past_key' and 'past_value'"),
    (ref(23, "y = Attention<softcap = 1.0>(q, k, v, m)", Q, Q, Q, f(5, 1, 3, 3)), "broadcast"),
    (ref(23, "y, a, b, s = Attention(q, k, v, m)", Q, Q, Q, f(5, 1, 3, 3)), "the shape"),
    (ref(23, "y, a, b, s = Attention(q, k, v)", f(1, 3, 3, 4), Q, Q), "elements"),
    (ref(23, "y = RotaryEmbedding(x, c, s)", Q, f(1, 3, 1), f(1, 3, 1)), "the shape [any, 3, 2]"),
    (ref(23, "y = RotaryEmbedding(x, c, s, p)", Q, f(2, 2), f(2, 2), i64([[0, 1, 2]])), "0 to 1"),
    (ref(27, "y, s = CausalConvWithState(x, w)", f(1, 4, 3), f(2, 2, 2)), "the shape [4, 1, any]"),
    (ref(27, "y, s = LinearAttention<q_num_heads = 1, kv_num_heads = 1>(q, k, v)", Q, Q, Q),
     "takes a 'decay' and a 'beta'"),
    (ref(29, "y = GroupedMatMul(x, w, g)", f(1, 2), f(2, 2, 2), i64([[-1]])), "0 to 1"),
    (ref(29, "y = Pack<bits = 9>(x)", np.uint8([1])), "'bits', from 1 to 8"),
    (ref(29, "y = Pack<radix = 2, group_size = 63>(x)", np.uint8([1])), "below 2^63"),
    (ref(29, "y = Unpack<bits = 4>(x, n)", np.uint8([1]), i64(3)), "must have the shape [2]"),
    (ref(29, 'y = DequantizePacked<format = "gguf:q4_0", shape = [32]>(x)', np.uint8([1])), "[18]"),
    (ref(29, 'y = DequantizePacked<format = "gguf:iq1_s", shape = [0]>(x)', np.uint8([])), "q2_0"),
    (ref(28, "y = SwiGLU(a, b)", f(2, 3), f(3)), "must have the shape [2, 3]"),
    (ref(26, "y = BitCast<to = 2>(x)", f(2)), "must have the shape [2]"),
    (ref(14, 'y = GRU<activations = ["Relu"]>(x, w, r)', Q, Q, Q), "needs 2 for each direction"),
    (ref(12, 'y = Einsum<equation = "ii">(x)', f(2, 3)), "must have the shape [3, 3]"),
    (ref(12, 'y = Einsum<equation = "ij,j">(a, b)', f(2, 2, 2), f(2)), "the shape [any, any]"),
    (ref(12, 'y = Einsum<equation = "i...jk">(x)', f(2, 2)), "the shape [any, any, any]"),
]  # fmt: skip


@pytest.mark.parametrize("varying", [1, 99])
@pytest.mark.parametrize(("case", "words"), BAD, ids=[name_of(case) for case, _ in BAD])
def test_a_mistake_names_the_node(case, words, varying, tmp_path):
    feed = case.feed()
    done = attempt(tmp_path, case.model(feed, varying), feed)
    assert done.returncode == 1
    assert re.search(r"'(mine|y')", done.stderr)  # the step that gives an output has its name
    assert words in done.stderr
