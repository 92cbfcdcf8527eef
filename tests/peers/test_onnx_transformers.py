"""Narrow weights and fused attention, as ONNX Runtime's tools write them, against ONNX Runtime.

ACL_TEST_FLAGS adds options, such as `--backend opencl`.
"""

import itertools
import re
import subprocess

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper, parser
from safetensors.numpy import load_file, save_file

from test_onnx_operators import RNG, attempt, expect_agreement, f, i64, ints, name_of, ort

i32 = np.int32


def node(outputs, op, inputs, **attributes):
    """A case of com.microsoft. `inputs` is a dict, with None for one that is skipped."""
    settings = ", ".join(f"{key} = {value}" for key, value in attributes.items())
    names = ", ".join("" if x is None else name for name, x in inputs.items()).rstrip(", ")
    text = f"{outputs} = com.microsoft.{op}{f'<{settings}>' if settings else ''}({names})"
    return ort(21, text, *(x for x in inputs.values() if x is not None))


def changed(case, old, new):
    return ort(21, case.text.replace(old, new), *case.values)


def u8(*shape):
    return ints(0, 256, *shape, dtype=np.uint8)


def gains(*shape):
    return np.abs(f(*shape, scale=0.02)) + np.float32(2**-8)


@pytest.fixture
def steps(tool, tmp_path):
    """Runs a model on the cpu. Gives the algorithms of its steps, and its outputs."""

    def call(model, feed, *flags, written=False, external=False):
        tensors = {slot.name: feed[slot.name] for slot in model.graph.input if slot.name in feed}
        onnx.save(onnx.ModelProto.FromString(model.SerializeToString()), tmp_path / "m.onnx",
                  save_as_external_data=external, location="m.data")  # fmt: skip
        if written:
            subprocess.check_output(["acl-import", "m.onnx", "-o", "m.yaml"], cwd=tmp_path)
        save_file(tensors, tmp_path / "in.safetensors")
        report = tool("acl-run", "m.yaml" if written else "m.onnx", "in.safetensors", "--profile",
                      "--save", "out.safetensors", "--backend", "cpu", *flags)  # fmt: skip
        algorithms = [step["algorithm"] for step in report["profile"]]
        return algorithms, load_file(tmp_path / "out.safetensors")

    return call


@pytest.fixture
def aclengine():
    return pytest.importorskip("aclengine")


def error(got, want):
    assert got.shape == want.shape
    return np.linalg.norm(np.float32(got) - want) / np.linalg.norm(np.float32(want))


def answers(model, feed):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    results = session.run(None, {slot.name: feed[slot.name] for slot in model.graph.input})
    return {slot.name: x for slot, x in zip(model.graph.output, results, strict=True)}


# ---- Narrow weights -----------------------------------------------------------------------------


def nbits(bits=4, depth=128, block=32, points=None, groups=None, bias=False, units=80, **more):
    blocks = -(-depth // block)
    zero_points = {
        None: None,
        "packed": u8(units, -(-blocks * bits // 8)),
        "float": np.abs(f(units, blocks)) * 2**bits / 4,
    }
    inputs = {
        "x": f(2, 3, depth),
        "w": u8(units, blocks, block * bits // 8),
        "s": gains(units * blocks) / 2 ** (bits - 4),
        "z": zero_points[points],
        "g": groups if groups is None else i32(groups),
        "b": f(units) if bias else None,
    }
    return node("y", "MatMulNBits", inputs, K=depth, N=units, bits=bits, block_size=block, **more)


LAYERS = {
    **{
        f"{bits} bits, {points} zero points": nbits(bits, 96, 32, points, bias=bits == 4)
        for bits, points in itertools.product((2, 4, 8), (None, "packed"))
    },
    "float zero points": nbits(points="float", bias=True),
    "a part of a block": nbits(depth=100, block=16, points="packed"),
    "less than a block": nbits(depth=70, block=128),
    "a part of a block, with float zero points": nbits(depth=70, block=64, points="float"),
    "groups in order": nbits(groups=np.arange(128) // 32),
    "shuffled groups": nbits(groups=RNG.permutation(128) // 32),
    "uneven groups": nbits(groups=ints(0, 3, 128)),
}


@pytest.mark.parametrize("case", LAYERS.values(), ids=list(LAYERS))
def test_matmul_nbits_stays_narrow(case, steps):
    kernel = f"gemm on {8 if 'bits = 8' in case.text else 4}-bit weights"
    want = case.answers()["y"]
    for dtype, limit, options in (
        (np.float32, 1e-5, {"external": True}),
        (np.float32, 1e-5, {"written": True}),
        (np.float16, 2e-3, {}),
    ):
        feed = case.feed(dtype)
        algorithms, got = steps(case.model(feed, 1), feed, **options)
        assert kernel in algorithms
        assert got["y"].dtype == dtype
        assert error(got["y"], want) < limit


def test_groups_have_their_own_zero_points(steps):
    """ONNX Runtime passes over packed zero points where there is a g_idx."""
    case = nbits(points="packed", groups=RNG.permutation(128) // 32)
    feed = case.feed()
    w, z = (np.float32(np.stack([feed[n] & 15, feed[n] >> 4], -1)).reshape(80, -1) for n in "wz")
    real = (w - z[:, feed["g"]]) * feed["s"].reshape(80, -1)[:, feed["g"]]
    algorithms, got = steps(case.model(feed, 1), feed)
    assert "gemm on 4-bit weights" in algorithms
    assert error(got["y"], feed["x"] @ real.T) < 1e-5


@pytest.mark.parametrize("level", [1, 3, 4])
def test_only_accuracy_level_4_rounds_the_activations(level, steps):
    case = nbits(accuracy_level=level)
    feed = case.feed()
    exact = ort(21, case.text.replace(f"level = {level}", "level = 1"), *case.values).answers()
    (algorithm,), got = steps(case.model(feed, 1), feed)
    assert (algorithm == "gemm on 4-bit weights") == (level < 4)
    assert algorithm.endswith("gemm on 4-bit weights")
    assert error(got["y"], exact["y"]) < (1e-5 if level < 4 else 1e-2)


@pytest.mark.parametrize("name", [name for name in LAYERS if "groups" not in name])
def test_matmul_nbits_takes_weights_that_are_inputs(name, tmp_path):
    expect_agreement(LAYERS[name], tmp_path, {"inputs": (np.float32, 99, False, False)})


def model_of(text, inputs, constants):
    head = '<ir_version: 10, opset_import: ["": 24, "com.microsoft": 1]>'
    model = parser.parse_model(f"{head} g () => () {{ {text} }}")
    for name, (x, shape) in inputs.items():
        kind = helper.np_dtype_to_tensor_dtype(x.dtype)
        model.graph.input.append(helper.make_tensor_value_info(name, kind, shape or x.shape))
    for name, x in constants.items():
        tensor = x if isinstance(x, TensorProto) else numpy_helper.from_array(np.asarray(x))
        tensor.name = name
        model.graph.initializer.append(tensor)
    for made in model.graph.node:
        for name in made.output:
            if re.fullmatch(r"y|present\w*", name):
                model.graph.output.add(name=name)
    return model


def codes(kind, *shape):
    if kind in (TensorProto.INT8, TensorProto.UINT8):
        return u8(*shape).view(helper.tensor_dtype_to_np_dtype(kind))
    raw = u8(-(-int(np.prod(shape)) // 2)).tobytes()
    return TensorProto(data_type=kind, dims=shape, raw_data=raw)


I4, U4, I8, U8 = TensorProto.INT4, TensorProto.UINT4, TensorProto.INT8, TensorProto.UINT8
IDS = i64([[3, 70, -1], [0, 3, 41]])


@pytest.mark.parametrize("has_points", [False, True])
@pytest.mark.parametrize(("kind", "bits"), [(I4, 4), (U4, 4), (U8, 2), (U8, 4), (U8, 8)])
def test_a_quantised_table_stays_narrow(kind, bits, has_points, steps):
    each = 8 // bits if kind == U8 else 1
    constants = {"w": codes(kind, 75, 96 // each), "s": gains(75, 3)}
    if has_points:
        constants["z"] = codes(kind, 75, -(-3 // each))
    text = f"y = com.microsoft.GatherBlockQuantized<bits = {bits}, block_size = 32>"
    model = model_of(f"{text}(w, i, s{', z' * has_points})", {"i": (IDS, None)}, constants)
    algorithms, got = steps(model, {"i": IDS})
    assert algorithms == [f"rows of {max(bits, 4)}-bit weights"]
    assert error(got["y"], answers(model, {"i": IDS})["y"]) < 1e-6


@pytest.mark.parametrize(("gathered", "quantised"), [(0, 2), (1, 0), (-1, -2), (1, 1)])
def test_a_quantised_table_has_any_axes(gathered, quantised, steps):
    grid = [20, 17, 33]
    constants = {"w": codes(I4, *grid)}
    grid[quantised] = -(-grid[quantised] // 16)
    constants |= {"s": gains(*grid), "z": codes(I4, *grid)}
    axes = f"gather_axis = {gathered}, quantize_axis = {quantised}, block_size = 16"
    feed = {"i": IDS % 17}
    model = model_of(f"y = com.microsoft.GatherBlockQuantized<{axes}>(w, i, s, z)",
                     {"i": (feed["i"], None)}, constants)  # fmt: skip
    assert error(steps(model, feed)[1]["y"], answers(model, feed)["y"]) < 1e-6


def test_a_tied_table_is_held_once(steps, tmp_path):
    model = model_of(
        """t = Reshape(w, rows)
           x = com.microsoft.GatherBlockQuantized<bits = 4, block_size = 32>(t, i, s, z)
           y = com.microsoft.MatMulNBits<K = 96, N = 75, bits = 4, block_size = 32>(x, w, s, z)""",
        {"i": (IDS, None)},
        {"w": u8(75, 3, 16), "rows": i64([0, -1]), "s": gains(75, 3), "z": u8(75, 2)},
    )
    algorithms, got = steps(model, {"i": IDS}, written=True)
    assert algorithms == ["rows of 4-bit weights", "gemm on 4-bit weights"]
    assert error(got["y"], answers(model, {"i": IDS})["y"]) < 1e-5
    assert (tmp_path / "m.yaml").read_text().count("op: dequantize") == 1
    assert (tmp_path / "m.safetensors").stat().st_size < 2 * 75 * 48


# Each reads weights of [units, inputs] or [inputs, units]; this is the axis of the units.
READERS = {
    "y = MatMul(x, d)": 1,
    "t = Transpose(d) y = MatMul(x, t)": 0,
    "y = Gemm<alpha = 0.5>(x, d, b)": 1,
    "y = Gemm<transB = 1>(x, d, b)": 0,
    "y = Gather(d, i)": 0,
}


@pytest.mark.parametrize("block", [None, 0, 32], ids=["tensor", "channels", "blocks"])
@pytest.mark.parametrize(("kind", "dtype"), [(I4, np.float32), (U4, np.float16), (I8, np.float16),
                                             (U8, np.float32)])  # fmt: skip
@pytest.mark.parametrize("reader", READERS)
def test_dequantised_weights_stay_narrow(reader, kind, dtype, block, steps):
    units = READERS[reader]
    shape, grid = ([75, 80], [75, 3]) if units == 0 else ([80, 75], [3, 75])
    grid = {None: [], 0: [75]}.get(block, grid)
    axis = f"axis = {1 - units}, block_size = {block}" if block else f"axis = {units}"
    feed = {"i": IDS} if "Gather" in reader else {"x": f(5, 80).astype(dtype)}
    constants = {"w": codes(kind, *shape), "s": gains(*grid).astype(dtype), "z": codes(kind, *grid)}
    constants |= {"b": f(75).astype(dtype)} if "Gemm" in reader else {}
    model = model_of(f"d = DequantizeLinear<{axis}>(w, s, z) {reader}",
                     {name: (x, None) for name, x in feed.items()}, constants)  # fmt: skip
    algorithms, got = steps(model, feed, written=kind == I4)
    bits = 4 if kind in (I4, U4) else 8
    kernel = f"{'rows of' if 'Gather' in reader else 'gemm on'} {bits}-bit weights"
    if kernel == "rows of 8-bit weights" and block is None:  # the bytes are gathered as they are
        assert algorithms == ["gathered cells", "rescale"]
    else:
        assert kernel in algorithms
    assert error(got["y"], answers(model, feed)["y"]) < (1e-5 if dtype == np.float32 else 2e-3)


def test_4_bit_weights_multiply_quantised_activations_as_integers(steps, tmp_path):
    feed = {"x": f(5, 80)}
    model = model_of(
        """q = QuantizeLinear(x, step, zero) a = DequantizeLinear(q, step, zero)
           d = DequantizeLinear<axis = 1>(w, s) y = MatMul(a, d)""",
        {"x": (feed["x"], None)},
        {"w": codes(I4, 80, 75), "s": gains(75), "step": np.float32(0.03), "zero": np.uint8(128)},
    )
    for written in False, True:
        assert error(steps(model, feed, written=written)[1]["y"], answers(model, feed)["y"]) < 1e-5
    assert "op: dequantize" not in (tmp_path / "m.yaml").read_text()


# ---- Fused operators ----------------------------------------------------------------------------


def gqa(held, tokens, past, packed=False, total=None, inputs=None, **attributes):
    """`held` is how many tokens each item has afterwards."""
    batch = len(held)
    angles = f(20, 8, scale=3) if attributes.get("do_rotary") else None
    given = {
        "q": f(batch, tokens, 128 if packed else 64),
        "k": None if packed else f(batch, tokens, 32),
        "v": None if packed else f(batch, tokens, 32),
        "pk": None if past is None else f(batch, 2, past, 16),
        "pv": None if past is None else f(batch, 2, past, 16),
        "held": i32(held) - 1,
        "total": i32(total or max(held)),
        "c": angles if angles is None else np.cos(angles),
        "s": angles if angles is None else np.sin(angles),
    } | dict.fromkeys(["at", "bias", "sink", "ks", "vs", "qn", "kn", "counts"])
    return node("y, a, b", "GroupQueryAttention", given | (inputs or {}),
                num_heads=4, kv_num_heads=2, **attributes)  # fmt: skip


def grouped_attention():
    for packed, (held, tokens, past) in itertools.product(
        (False, True), (([5, 5], 5, 0), ([4], 4, None), ([7, 7], 1, 6), ([9], 3, 6))
    ):
        yield gqa(held, tokens, past, packed, do_rotary=1, rotary_interleaved=int(packed))
        yield gqa(held, tokens, past, packed, local_window_size=3, softcap=1.5, scale=0.5)
        yield gqa(held, tokens, past, packed, inputs={"bias": f(1, 4, tokens, held[0])})
        yield gqa(held, tokens, past, packed, do_rotary=1,
                  inputs={"at": ints(0, 12, len(held), tokens)})  # fmt: skip
    yield gqa([5], 5, 0, causal=0)
    half_turned = gqa([4], 4, None, do_rotary=1)
    yield changed(half_turned, "= 4, kv_num_heads = 2", "= 2, kv_num_heads = 1")
    yield gqa([4, 4], 4, 0, do_rotary=1, inputs={"at": ints(0, 12, 2, 4), "counts": i32([4, 4])})


def masks(tokens, keys):
    yield None
    yield i32([keys, 2])
    yield i32([keys, 3, 1, 0])
    yield i32(np.arange(keys) < [[2], [keys]])
    yield ints(0, 2, 2, tokens, keys, dtype=i32) | i32(np.arange(keys) == 0)


def attention():
    x, w, b = f(2, 4, 12), f(12, 48, scale=0.3), f(48)
    for mask in masks(4, 4):
        yield node("y", "Attention", {"x": x, "w": w, "b": b, "m": mask}, num_heads=2)
    for mask in masks(4, 7):
        inputs = {"x": x, "w": w, "b": b, "m": mask, "p": f(2, 2, 2, 3, 8)}
        yield node("y, present", "Attention", inputs, num_heads=2, unidirectional=1)
    inputs = {"x": x, "w": w, "b": b, "m": i32([0, 3]), "p": None, "r": f(1, 2, 4, 4)}
    yield node("y", "Attention", inputs, num_heads=2, mask_filter_value=-2.0, scale=0.5)
    yield node("y", "Attention", inputs, num_heads=2, qkv_hidden_sizes=[20, 20, 8],
               mask_filter_value=-100.0)  # fmt: skip
    yield node("y, present", "Attention", {"x": x, "w": w, "b": b}, num_heads=4, unidirectional=1)

    for weights, count in (u8(12, 48), ()), (u8(12, 48).view(np.int8) // 2, (48,)):
        inputs = {"x": u8(2, 4, 12), "w": weights, "b": b, "xs": gains(), "ws": gains(*count) / 4,
                  "m": i32([4, 2]), "xz": np.uint8(120), "wz": weights[0, : len(count) * 47 + 1]
                  .reshape(count)}  # fmt: skip
        yield node("y", "QAttention", inputs, num_heads=2)
        inputs |= {"m": None, "p": f(2, 2, 2, 3, 8)}
        yield node("y, present", "QAttention", inputs, num_heads=2, unidirectional=1)

    given = {"q": f(2, 4, 16), "k": f(2, 6, 16), "v": f(2, 6, 10), "b": f(42)}
    for mask in masks(4, 6):
        if mask is None or mask.shape != (4,):
            yield node("y", "MultiHeadAttention", given | {"m": mask}, num_heads=2)
    for past in None, f(2, 2, 5, 8):
        inputs = {"q": f(2, 1, 16), "k": f(2, 4, 16), "v": f(2, 4, 16)}
        inputs |= dict.fromkeys("bmr") | {"pk": past, "pv": past}
        yield node("y, a, c", "MultiHeadAttention", inputs, num_heads=2, unidirectional=1)
    for bias in None, f(48):
        cached = {"q": f(2, 1, 16), "k": f(2, 2, 6, 8), "v": f(2, 2, 6, 8), "b": bias}
        yield node("y", "MultiHeadAttention", cached, num_heads=2)
        for tokens in 1, 3:
            inputs = {name: f(2, tokens, 16) for name in "qkv"} | {"b": bias}
            yield node("y, a, c", "MultiHeadAttention", inputs, num_heads=2, unidirectional=1)
            inputs |= {"m": i32([5 + tokens, 4]), "r": f(2, 1, tokens, 5 + tokens)}
            inputs |= {"pk": f(2, 2, 5, 8), "pv": f(2, 2, 5, 8)}
            yield node("y, a, c", "MultiHeadAttention", inputs, num_heads=2, unidirectional=1)
            yield node("y, a, c, s", "MultiHeadAttention", inputs, num_heads=2, scale=0.25,
                       mask_filter_value=-3.0)  # fmt: skip


def rotary():
    for x, at in itertools.product((f(2, 3, 32), f(2, 4, 3, 8)), (i64([4]), ints(0, 9, 2, 3))):
        yield node("y", "RotaryEmbedding", {"x": x, "p": at, "c": f(9, 4), "s": f(9, 4)})
        yield node("y", "RotaryEmbedding", {"x": x, "p": at, "c": f(9, 2), "s": f(9, 2)},
                   interleaved=1, num_heads=4, rotary_embedding_dim=4)  # fmt: skip


def norms():
    for skip, bias in (f(2, 3, 8), None), (f(3, 8), f(8)):
        inputs = {"x": f(2, 3, 8), "skip": skip, "g": f(8)}
        yield node("y", "SkipLayerNormalization", inputs)
        yield node("y, m, r, sum", "SkipSimplifiedLayerNormalization", inputs | {"b": bias})
        yield node("y, m, r, sum", "SkipLayerNormalization", inputs | {"e": bias, "b": bias},
                   epsilon=0.25)  # fmt: skip
    yield ort(21, "y = SimplifiedLayerNormalization<epsilon = 0.5>(x, g)", f(2, 3, 8), f(8))

    ids, kinds = ints(0, 9, 2, 3, dtype=i32), ints(0, 2, 2, 3, dtype=i32)
    inputs = {"i": ids, "k": kinds, "w": f(9, 8), "p": f(5, 8), "t": f(2, 8), "g": f(8), "b": f(8)}
    mask = {"m": i32([[1, 1, 0], [1, 1, 1]])}
    yield node("y, n, sum", "EmbedLayerNormalization", inputs | mask)
    yield node("y, n", "EmbedLayerNormalization",
               inputs | {"k": None, "t": None, "m": None, "at": i32([[4, 0, 2]])})  # fmt: skip
    inputs |= {name: u8(*inputs[name].shape) for name in "wptgb"} | mask
    inputs |= {f"{name}s": gains() for name in "wptgb"} | {f"{name}z": u8() for name in "wptgb"}
    yield node("y, n", "QEmbedLayerNormalization", inputs)


def activations():
    x = {"x": f(2, 3, 8)}
    for op in "Gelu", "FastGelu", "QuickGelu":
        yield node("y", op, x)
    for op in "BiasGelu", "FastGelu":
        yield node("y", op, x | {"b": f(8)})
    yield node("y", "QuickGelu", x, alpha=1.0)
    yield node("y", "FusedMatMul", x | {"w": f(5, 8)}, transB=1, alpha=0.5)
    yield node("y", "FusedMatMul", x | {"w": f(2, 5, 3)}, transA=1, transB=1)


FAMILIES = grouped_attention, attention, rotary, norms, activations
CASES = [case for family in FAMILIES for case in family()]


@pytest.mark.parametrize("case", CASES, ids=name_of)
def test_agrees_with_the_peer(case, tmp_path):
    forms = {"weights": (np.float32, 1, False, False), "written": (np.float32, 99, False, True)}
    if not re.search(r"\.Q[A-Z]|^y, m, r", case.text):  # those have results of f32 alone
        forms["f16"] = np.float16, 99, True, False
    expect_agreement(case, tmp_path, forms)


def test_gelus_that_the_peer_lacks_on_the_cpu_are_as_they_are_defined(steps):
    feed, constants = {"x": f(2, 3, 8)}, {"w": f(8, 8), "b": f(8)}
    for fused, defined in {
        "GemmFastGelu(x, w, b)": 'p = MatMul(x, w) q = Add(p, b) y = Gelu<approximate = "tanh">(q)',
        "BiasSplitGelu(x, b)": "p = Add(x, b) l, r = Split<axis = 2, num_outputs = 2>(p) "
        "g = Gelu(r) y = Mul(l, g)",
    }.items():
        ours, theirs = (
            model_of(text, {"x": (feed["x"], None)}, constants)
            for text in (f"y = com.microsoft.{fused}", defined)
        )
        assert error(steps(ours, feed)[1]["y"], answers(theirs, feed)["y"]) < 1e-5


# The items' tokens afterwards and in the query, the query's length, and the capacity of the past.
RAGGED = [([5, 2], [5, 2], 5, 0), ([5, 2], [5, 2], 5, 12), ([7, 3], [1, 1], 1, 6),
          ([7, 3], [1, 1], 1, 12), ([9], [3], 3, 12), ([8, 5], [4, 2], 4, 12)]  # fmt: skip


@pytest.mark.parametrize(("held", "new", "tokens", "capacity"), RAGGED)
def test_padded_batches_and_buffers_agree_where_they_hold_tokens(
    held, new, tokens, capacity, tmp_path
):
    is_chunk = 1 < tokens < max(held) and len(held) > 1
    inputs = {"bias": f(len(held), 1, tokens, max(held)), "counts": i32(new) if is_chunk else None}
    case = gqa(held, tokens, capacity, inputs=inputs, do_rotary=1, local_window_size=4)
    feed, want = case.feed(), case.answers()
    done = attempt(tmp_path, case.model(feed), feed)
    assert done.returncode == 0, done.stderr
    got = load_file(tmp_path / "out.safetensors")
    assert all(got[name].shape == x.shape for name, x in want.items())
    for item, (total, count) in enumerate(zip(held, new, strict=True)):
        assert error(got["y"][item, :count], want["y"][item, :count]) < 1e-5
        for name in "ab":
            assert error(got[name][item, :, :total], want[name][item, :, :total]) < 1e-5


def test_heads_are_normalised_before_they_turn(steps):
    weights = {"qn": f(16), "kn": f(16)}
    case = gqa([7], 1, 6, do_rotary=1, inputs=weights, qk_norm_epsilon=0.5, k_norm_epsilon=2.0)
    feed = case.feed()
    plain = dict(feed)
    for name, epsilon in ("q", 0.5), ("k", 2):
        x = feed[name].reshape(-1, 16)
        x = x / np.sqrt(np.mean(x * x, 1, keepdims=True) + epsilon) * plain.pop(f"{name}n")
        plain[name] = x.reshape(feed[name].shape)
    want = answers(gqa([7], 1, 6, do_rotary=1).model(plain), plain)
    assert error(steps(case.model(feed), feed)[1]["y"], want["y"]) < 1e-5


# ---- Decoders -----------------------------------------------------------------------------------

SPLIT = """p = MatMul(x, w) r = Reshape(p, heads) t = Transpose<perm = [0, 2, 1, 3]>(r)
           q, k, v = Split<axis = 1>(t, sizes)"""
DECODERS = {
    "GroupQueryAttention": (
        """n = ReduceSum<keepdims = 0>(mask, one) l = Sub(n, one) held = Cast<to = 6>(l)
           all = Shape<start = 1>(mask) total = Cast<to = 6>(all) p = MatMul(x, w)
           y, present_k, present_v = com.microsoft.GroupQueryAttention
               <num_heads = 4, kv_num_heads = 2, do_rotary = 1>
               (p, , , past_k, past_v, held, total, c, s)""",
        "size",
    ),
    "Attention": (
        f"""{SPLIT} y, present_k, present_v = Attention<is_causal = 1, softcap = 2.0>
                (q, k, v, , past_k, past_v)""",
        16,
    ),
}


@pytest.mark.parametrize("name", DECODERS)
def test_a_decoder_keeps_its_cache_as_state(name, aclengine):
    text, size = DECODERS[name]
    x, past = f(1, 2, 8), f(1, 2, 0, 16)
    inputs = {"x": (x, [1, "tokens", 8])}
    inputs |= {"mask": (i64([[1]]), [1, "total"])} if "mask" in text else {}
    inputs |= {name: (past, [1, 2, "past", size]) for name in ("past_k", "past_v")}
    constants = {"w": f(8, 128), "c": f(9, 8), "s": f(9, 8), "one": i64([1]),
                 "heads": i64([0, 0, 8, 16]), "sizes": i64([4, 2, 2])}  # fmt: skip
    used = set(re.findall(r"\w+", text))
    model = model_of(text, inputs, {name: x for name, x in constants.items() if name in used})
    loaded = aclengine.Model.from_bytes(model.SerializeToString(), state={"past*": "present*"})
    executor = loaded.executor(backend="cpu")

    cache, total = {"past_k": past, "past_v": past}, 0
    for tokens in 3, 1, 1, 2:
        total += tokens
        feed = {"x": f(1, tokens, 8), "mask": np.ones((1, total), i64)}
        want = answers(model, feed | cache)
        cache = {name: want[name.replace("past", "present")] for name in cache}
        got = executor.run({name: x for name, x in feed.items() if name in inputs})
        assert error(got["y"], want["y"]) < 1e-5

    # A cache that was not stored tokens first would be transposed on its way in or out.
    moves = [step.nodes for step in executor.plan.steps if "transpose" in step.algorithm]
    assert moves in ([], [("y",)])
    assert [step.algorithm for step in executor.plan.steps].count("decoding attention") == 1


def test_weights_in_memory_stay_narrow(aclengine):
    case = nbits(points="packed")
    feed = case.feed()
    executor = aclengine.Model.from_bytes(case.model(feed, 1).SerializeToString()).executor(
        backend="cpu"
    )
    assert error(executor.run(feed["x"])["y"], case.answers()["y"]) < 1e-5
    assert [step.algorithm for step in executor.plan.steps] == ["gemm on 4-bit weights"]


BAD = [
    (changed(nbits(), "bits = 4", "bits = 3"), "'bits' must be 2, 4 or 8, not 3"),
    (changed(nbits(), "N = 80", "N = 81"), "weights must be 5184 bytes, but 'w' is u8[80,4,16]"),
    (changed(nbits(), "K = 128, ", ""), "'K' must be an integer from 1"),
    (changed(nbits(), "size = 32", "size = 64"), "its scales must be 160 numbers"),
    (nbits(groups=[4] * 128), "'g_idx' must hold an int32 from 0 to 3"),
    (nbits(weight_prepacked=1), "export it for the cpu"),
    (ort(21, "y = com.microsoft.GatherBlockQuantized(w, i, s)", u8(2, 64), IDS, f(2, 1)),
     "its table must be a constant"),
    (gqa([3], 3, 0, inputs={"sink": f(4)}), "lacks its option 'head_sink'"),
    (gqa([3], 3, 0, k_quant_type='"PER_TENSOR"'), "has only NONE"),
    (gqa([3], 3, 0, inputs={"pv": None}), "only one of 'past_key' and 'past_value'"),
    (gqa([3], 3, 0, do_rotary=1, inputs={"c": None}), "'do_rotary' needs"),
    (gqa([9], 1, 4, total=5), "position"),
    (node("y", "MultiHeadAttention", {"q": f(1, 2, 2, 3, 4)}, num_heads=2), "packed forms"),
    (node("y", "MultiHeadAttention", {"q": f(1, 2, 4), "k": f(1, 3, 4), "v": f(1, 3, 4)},
          num_heads=2, unidirectional=1), "must have the shape [any, any, 2, any]"),
    (node("y", "Attention", {"x": f(1, 2, 4), "w": f(4, 12)}), "'num_heads' must be"),
]  # fmt: skip


@pytest.mark.parametrize(("case", "words"), BAD, ids=[words for _, words in BAD])
def test_a_mistake_is_named(case, words, tmp_path):
    feed = case.feed()
    done = attempt(tmp_path, case.model(feed, 1), feed)
    assert done.returncode == 1
    assert words in done.stderr
