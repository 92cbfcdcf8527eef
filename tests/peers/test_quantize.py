"""acl-quantize and the 4-bit constants that it writes, against NumPy and the peers' float runs."""

import json
import subprocess

import numpy as np
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file, save_file

from test_tflite_import import TANH, lstm_weights, sequence, state
from tflite_models import (
    Model,
    Operator,
    Tensor,
    fed,
    noise,
    numbers_of,
    options,
    stored,
    stream_litert,
)


@pytest.mark.parametrize(("kind", "share"), [("i8", 0.03), ("f16", 0.005)])
def test_a_converted_lstm_keeps_its_state(tmp_path, kind, share):
    inputs = [sequence(False), *lstm_weights(1), state(), state()]
    given = options("UnidirectionalSequenceLSTM", fusedActivationFunction=TANH)
    hidden, units = Tensor(), inputs[1].shape[0]
    dense = [hidden, stored(3, units), None]
    model = Model(
        Operator("UNIDIRECTIONAL_SEQUENCE_LSTM", inputs, [hidden], given),
        Operator("FULLY_CONNECTED", dense, [Tensor(name="y")], options("FullyConnected")),
    )
    feeds = [{name: noise(*x.shape, seed=1) for name, x in model.feed.items()}] * 3
    wanted = [outputs["y"].ravel() for outputs in stream_litert(model, feeds)]
    allowed = share * np.abs(wanted).max()
    assert np.abs(wanted[1] - wanted[0]).max() > 2 * allowed  # which is the state's doing

    (tmp_path / "model.tflite").write_bytes(model.contents())
    save_file(feeds[0], tmp_path / "x.safetensors")
    files = ["x.safetensors"] * len(feeds)
    command = ["acl-quantize", "model.tflite", *files, "--type", kind, "-o", "q.yaml", "--json"]
    assert json.loads(subprocess.check_output(command, cwd=tmp_path))["converted_count"] > 0
    lines = subprocess.check_output(["acl-run", "q.yaml", *files, "--json"], cwd=tmp_path)
    got = [numbers_of(json.loads(line)["outputs"]["y"]) for line in lines.splitlines()]
    np.testing.assert_allclose(got, wanted, 0, allowed)


def refusal(folder, *words, status=1):
    done = subprocess.run(words, cwd=folder, capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return " ".join(done.stderr.split())


def kernels(folder, *words):
    return subprocess.check_output(["acl-run", *words, "--profile"], cwd=folder, text=True)


def packed(codes):
    even = np.pad(codes.astype(np.uint8) & 15, [(0, 0), (0, codes.shape[1] % 2)])
    return np.ascontiguousarray(even[:, ::2] | even[:, 1::2] << 4)


def write_block_layer(folder, kind, depth, is_listed=False):
    """Returns the weights that it stands for."""
    random = np.random.default_rng(depth)
    low, blocks = -8 if kind == "i4" else 0, -(-depth // 32)
    codes, zeros = (random.integers(low, low + 16, (50, n)) for n in (depth, blocks))
    scales = random.uniform(0.5, 2, zeros.shape).astype(np.float16)
    stored = {"s": scales, "z": packed(zeros)} | ({} if is_listed else {"q": packed(codes)})
    save_file(stored, folder / "w.safetensors")
    value = f"value: {codes.tolist()}" if is_listed else f"shape: [50, {depth}]"
    (folder / "g.yaml").write_text(f"""format: 1
weights: w.safetensors
inputs: {{x: {{shape: [3, {depth}]}}}}
constants:
  q: {{type: {kind}, {value}}}
  z: {{type: {kind}, shape: [50, {blocks}]}}
  s: {{shape: [50, {blocks}]}}
nodes:
  - {{name: w, op: dequantize, in: [q, s, z], block_size: 32}}
  - {{name: y, op: fully_connected, in: [x, w], bias: false}}
outputs: [y]
""")
    block = np.arange(depth) // 32
    return (codes - zeros[:, block]) * scales[:, block].astype(np.float64)


@pytest.mark.parametrize("is_listed", [False, True])
@pytest.mark.parametrize(("kind", "depth"), [("i4", 128), ("u4", 128), ("i4", 97), ("u4", 701)])
def test_4_bit_constants_reach_the_kernel_also_once_they_are_written_again(
    tmp_path, run, kind, depth, is_listed
):
    weights, x = write_block_layer(tmp_path, kind, depth, is_listed), noise(3, depth, seed=1)
    subprocess.check_call(["acl-import", "g.yaml", "-o", "again.yaml"], cwd=tmp_path)
    assert load_file(tmp_path / "again.safetensors")["q"].shape == (50, (depth + 1) // 2)
    for graph in "g.yaml", "again.yaml":
        np.testing.assert_allclose(run(graph, x), x @ weights.T, 1e-4, 2e-3)
        assert "on 4-bit weights" in kernels(tmp_path, graph, "in.npy", "--backend", "cpu")


def test_4_bit_constants_count_as_half_a_byte_and_are_not_converted_again(tmp_path):
    write_block_layer(tmp_path, "i4", 128)
    summary = json.loads(subprocess.check_output(["acl-check", "g.yaml", "--json"], cwd=tmp_path))
    assert summary["totals"]["weight_bytes"] == 50 * 128 / 2 + 50 * 4 / 2 + 50 * 4 * 4
    said = refusal(tmp_path, "acl-quantize", "g.yaml", "--type", "f16", "-o", "h.yaml")
    assert "quantised already" in said
    assert not (tmp_path / "h.yaml").exists()


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ("[3, 64]}", "[3, 64], type: i4}", 3, "only a constant can be i4"),
        ("[50, 64]", "[50, 32]", 5, "must be stored as u8[50,16], but it is u8[50,32]"),
        ("shape: [50, 64]", "value: [7, 8]", 5, "8 does not fit i4, which holds -8 to 7"),
        ("[50, 64]", "[50, 64], scale: 1, zero_point: 9", 5, "zero point 9, which i4 cannot hold"),
    ],
)
def test_a_wrong_4_bit_declaration_is_refused_at_its_line(tmp_path, old, new, line, words):
    write_block_layer(tmp_path, "i4", 64)
    (tmp_path / "g.yaml").write_text((tmp_path / "g.yaml").read_text().replace(old, new))
    said = refusal(tmp_path, "acl-check", "g.yaml")
    assert f"g.yaml:{line}:" in said
    assert words in said


node = helper.make_node
WORDS, WIDTH = 200, 64
IDS = np.arange(12).reshape(2, 6) * 13


def decibels(got, wanted):
    return 10 * np.log10(np.square(wanted, dtype=float).sum() / np.square(got - wanted).sum())


def write_layer(folder, weights, lead=""):
    """Its weights are implied, and an identity matrix shows them."""
    units, depth = weights.shape
    save_file({"y.weight": weights}, folder / "w.safetensors")
    (folder / "g.yaml").write_text(f"""format: 1
weights: w.safetensors
inputs: {{x: {{shape: [rows, {depth}]}}}}
nodes: [{lead}{{name: y, op: fully_connected, units: {units}, bias: false}}]
outputs: [y]
""")


def weights_in(path, depth, block):
    """Read as the manual says, and without the engine."""
    file = {name.split(".")[-1]: tensor for name, tensor in load_file(path).items()}

    def integers(tensor):
        if tensor.dtype == np.int8:
            return tensor.astype(float)
        halves = np.stack([tensor & 15, tensor >> 4], -1).reshape(len(tensor), -1)
        return (halves ^ 8) - 8.0

    blocks = np.arange(depth) // block
    zeros = integers(file["zero_points"])[:, blocks] if "zero_points" in file else 0
    return (integers(file["codes"])[:, :depth] - zeros) * file["scales"][:, blocks]


def nearest_by_peak(weights, bits, block):
    half, rounded = 2 ** (bits - 1), []
    for part in np.split(weights, range(block, weights.shape[1], block), 1):
        scale = np.take_along_axis(part, abs(part).argmax(1)[:, None], 1) / -half
        rounded.append(np.clip(np.rint(part / scale), -half, half - 1) * scale)
    return np.concatenate(rounded, 1)


@pytest.mark.parametrize("zero_points", [[], ["--zero-points"]])
@pytest.mark.parametrize(
    ("bits", "block", "depth"),
    [(4, 32, 128), (4, 16, 99), (4, 256, 300), (4, 48, 96), (8, 64, 130)],
)
def test_blocks_beat_rounding_by_the_peak_and_run_as_the_file_says(
    tmp_path, tool, run, bits, block, depth, zero_points
):
    weights = noise(70, depth)
    write_layer(tmp_path, weights)
    words = ["--type", f"i{bits}", "--weights-only", "--block-size", str(block), *zero_points]
    report = tool("acl-quantize", "g.yaml", *words, "--arithmetic", "float", "-o", "q.yaml")
    rounded = weights_in(tmp_path / "q.safetensors", depth, block)
    assert decibels(rounded, weights) > decibels(nearest_by_peak(weights, bits, block), weights)
    assert report["weight_snr_db"] == pytest.approx(decibels(rounded, weights), abs=0.1)
    assert (rounded * weights).sum() / (weights * weights).sum() == pytest.approx(1, abs=1e-3)
    stored_bytes = sum(each.nbytes for each in load_file(tmp_path / "q.safetensors").values())
    assert report["weight_bytes_after"] == stored_bytes
    assert stored_bytes <= 70 * ((depth * bits + 7) // 8 + -(-depth // block) * 3)
    np.testing.assert_allclose(run("q.yaml", np.eye(depth, dtype="f")).T, rounded, 1e-5, 1e-6)
    assert f"on {bits}-bit weights" in kernels(tmp_path, "q.yaml", "in.npy", "--backend", "cpu")


def test_zero_points_follow_weights_of_one_sign(tmp_path, tool):
    write_layer(tmp_path, abs(noise(70, 128)))
    plain, moved = (
        tool("acl-quantize", "g.yaml", "--type", "i4", *more, "-o", "q.yaml")["weight_snr_db"]
        for more in ([], ["--zero-points"])
    )
    assert moved > plain + 4  # 15 steps in place of 8 are worth 5.5 dB


@pytest.mark.parametrize("size", [1e-30, 1e-7, 1e8])
def test_weights_of_any_size_keep_their_precision_in_16_bit_scales(tmp_path, tool, size):
    weights = noise(70, 128)
    weights[3] *= size
    weights[4] = 0
    write_layer(tmp_path, weights)
    tool("acl-quantize", "g.yaml", "--type", "i4", "-o", "q.yaml")
    rounded = weights_in(tmp_path / "q.safetensors", 128, 32)
    assert decibels(rounded[3], weights[3]) > 19
    assert not rounded[4].any()
    assert not (load_file(tmp_path / "q.safetensors")["y.weight.scales"].view("u4") & 0xFFFF).any()


@pytest.mark.parametrize("number", [np.nan, -np.inf, np.finfo("f").min])
def test_a_matrix_that_blocks_cannot_hold_stays_as_it_is(tmp_path, tool, number):
    weights = noise(70, 128)
    weights[5, 6] = number
    write_layer(tmp_path, weights)
    assert tool("acl-quantize", "g.yaml", "--type", "i4", "-o", "q.yaml")["float_nodes"] == ["y"]
    np.testing.assert_array_equal(load_file(tmp_path / "q.safetensors")["y.weight"], weights)


def test_a_channel_that_the_graph_makes_large_is_rounded_with_more_care(tmp_path, tool):
    weights, gains = noise(300, 64), [30 if i % 32 == 5 else 1 for i in range(64)]
    write_layer(tmp_path, weights, f"{{op: mul, in: [x, {{value: {gains}}}]}}, ")
    tool("acl-quantize", "g.yaml", "--type", "i4", "-o", "q.yaml")
    errors = np.square(weights_in(tmp_path / "q.safetensors", 64, 32) - weights).mean(0)
    assert errors[5::32].max() < np.delete(errors, [5, 37]).min() / 2


def write_onnx(folder, nodes, constants, feed, dtype=np.float32):
    """Returns ONNX Runtime's y. The first extent of each input is free."""
    kind = helper.np_dtype_to_tensor_dtype
    inputs = [
        helper.make_tensor_value_info(name, kind(x.dtype), ["n", *x.shape[1:]][: x.ndim])
        for name, x in feed.items()
    ]
    tensors = [
        numpy_helper.from_array(x.astype(dtype) if x.dtype.kind == "f" else x, name)
        for name, x in constants.items()
    ]
    graph = helper.make_graph(
        nodes, "g", inputs, [helper.make_empty_tensor_value_info("y")], tensors
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    (folder / "g.onnx").write_bytes(model.SerializeToString())
    save_file(feed, folder / "x.safetensors")
    return onnxruntime.InferenceSession(model.SerializeToString()).run(None, feed)[0]


@pytest.fixture
def convert(tmp_path, tool):
    """Quantises a model, and holds its y against the peer's. Returns the report and the shapes."""

    def call(model, wanted, *more):
        report = tool("acl-quantize", model, "x.safetensors", "--type", "i4", "-o", "q.yaml", *more)
        tool("acl-run", "q.yaml", "x.safetensors", "--save", "y.npy")
        measured = decibels(np.load(tmp_path / "y.npy").astype(float), wanted)
        assert measured > 13  # each of up to four matrices in a row loses about 21 dB
        assert report["outputs"]["y"]["snr_db"] == pytest.approx(measured, abs=0.1)
        stored = load_file(tmp_path / "q.safetensors").values()
        return report, sorted(each.shape for each in stored if each.size > 2000)

    return call


def write_tied_model(folder, tie, dtype=np.float32):
    table = noise(WORDS, WIDTH)
    constants = {"table": table, "w": noise(WIDTH, WIDTH) / 8, "b": noise(WIDTH)}
    nodes = [
        node("Gather", ["table", "ids"], ["rows"], "embed"),
        node("MatMul", ["rows", "w"], ["product"], "mix"),
        node("Add", ["product", "b"], ["hidden"]),
        node("MatMul", ["hidden", "head"], ["y"], "y"),
    ]
    if tie == "copy":
        constants["head"] = np.ascontiguousarray(table.T)
    else:
        nodes.insert(0, node("Transpose", ["table"], ["head"]))
    return write_onnx(folder, nodes, constants, {"ids": IDS}, dtype)


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize("tie", ["copy", "transpose"])
def test_a_tied_table_is_stored_once(tmp_path, convert, tie, dtype):
    report, shapes = convert("g.onnx", write_tied_model(tmp_path, tie, dtype))
    assert (report["converted_count"], shapes) == (3, [(WIDTH, WIDTH // 2), (WORDS, WIDTH // 2)])
    steps = kernels(tmp_path, "q.yaml", "x.safetensors", "--backend", "cpu")
    assert "rows of 4-bit weights" in steps
    assert "gemm on 4-bit weights" in steps
    assert (tmp_path / "q.yaml").read_text().count("arithmetic: int8") == 2


def test_keeping_one_reader_of_a_table_keeps_the_table(tmp_path, convert):
    report, shapes = convert("g.onnx", write_tied_model(tmp_path, "transpose"), "--keep-float", "y")
    assert report["float_nodes"] == ["embed", "y"]
    assert shapes == [(WIDTH, WIDTH // 2), (WORDS, WIDTH)]


def test_a_table_of_factors_stays_float(tmp_path, convert):
    nodes = [
        node("Gather", ["table", "ids"], ["rows"]),
        node("Gather", ["cosines", "ids"], ["turns"]),
        node("MatMul", ["rows", "w"], ["queries"]),
        node("Mul", ["queries", "turns"], ["y"]),
    ]
    tables = {"table": noise(WORDS, WIDTH), "cosines": np.cos(noise(300, 80))}
    wanted = write_onnx(tmp_path, nodes, tables | {"w": noise(WIDTH, 80)}, {"ids": IDS})
    assert convert("g.onnx", wanted)[1] == [(80, 32), (WORDS, 32), (300, 80)]


def test_tables_whose_rows_multiply_each_other_are_quantised(tmp_path, convert):
    nodes = [
        node("Gather", ["users", "ids"], ["a"]),
        node("Gather", ["items", "ids"], ["b"]),
        node("Mul", ["a", "b"], ["y"]),
    ]
    tables = {"users": noise(WORDS, 64), "items": noise(WORDS, 64, seed=1)}
    wanted = write_onnx(tmp_path, nodes, tables, {"ids": IDS})
    assert convert("g.onnx", wanted)[1] == [(WORDS, 32), (WORDS, 32)]


def test_weights_that_are_made_of_constants_are_quantised(tmp_path, convert):
    nodes = [
        node("Concat", ["a", "b"], ["both"], axis=0),
        node("Mul", ["both", "half"], ["w"]),
        node("Gemm", ["x", "w", "bias"], ["y"], transB=1),
    ]
    constants = {"a": noise(50, 64), "b": noise(40, 64), "half": np.array(0.5), "bias": noise(90)}
    wanted = write_onnx(tmp_path, nodes, constants, {"x": noise(3, 64)})
    assert convert("g.onnx", wanted)[1] == [(90, 32)]


def test_a_layer_in_a_loop_is_quantised(tmp_path, convert):
    kinds = [
        ("i", TensorProto.INT64, []),
        ("go", TensorProto.BOOL, []),
        ("h", TensorProto.FLOAT, None),
    ]
    body = helper.make_graph(
        [node("MatMul", ["h", "w"], ["next"]), node("Identity", ["go"], ["again"])],
        "body",
        [helper.make_tensor_value_info(*each) for each in kinds],
        [helper.make_empty_tensor_value_info(name) for name in ("again", "next")],
    )
    nodes = [node("Loop", ["count", "", "x"], ["y"], body=body)]
    feed = {"x": noise(3, 96), "count": np.array(2)}
    wanted = write_onnx(tmp_path, nodes, {"w": noise(96, 96) / 10}, feed)
    assert convert("g.onnx", wanted)[1] == [(96, 48)]
    assert "on 4-bit weights" in kernels(tmp_path, "q.yaml", "x.safetensors", "--backend", "cpu")


def test_a_tflite_layer_with_f16_weights_is_quantised(tmp_path, convert):
    weights = Tensor(shape=(80, 64))
    dense = [fed(3, 64), weights, stored(80)]
    model = Model(
        Operator("DEQUANTIZE", [stored(80, 64, dtype=np.float16)], [weights]),
        Operator("FULLY_CONNECTED", dense, [Tensor(name="y")], options("FullyConnected")),
    )
    (tmp_path / "g.tflite").write_bytes(model.contents())
    save_file(model.feed, tmp_path / "x.safetensors")
    assert convert("g.tflite", next(stream_litert(model, [model.feed]))["y"])[1] == [(80, 32)]


def test_state_and_both_branches_on_a_free_extent_are_kept(tmp_path, tool):
    weights = {"pick.then.fc.weight": noise(80, 64), "pick.else.fc.weight": noise(80, 64, seed=1)}
    save_file(weights, tmp_path / "w.safetensors")
    (tmp_path / "g.yaml").write_text("""format: 1
weights: w.safetensors
inputs: {x: {shape: [rows, 64], defaults: {rows: 1}}}
state: {past: {shape: [seen, 80], next: y}}
blocks:
  layer: {nodes: [{name: fc, op: fully_connected, in: x, units: 80, bias: false}]}
nodes:
  - {op: size, in: x, name: count}
  - {op: equal, in: [count, {value: 64}]}
  - {name: pick, op: if, then: layer, else: layer}
  - {name: y, op: concat, in: [past, pick], axis: 0}
outputs: [y]
""")
    assert tool("acl-quantize", "g.yaml", "--type", "i4", "-o", "q.yaml")["converted_count"] == 2
    np.save(tmp_path / "a.npy", noise(1, 64))
    np.save(tmp_path / "b.npy", noise(2, 64))
    lines = subprocess.check_output(["acl-run", "q.yaml", "a.npy", "b.npy", "--json"], cwd=tmp_path)
    got = numbers_of(json.loads(lines.splitlines()[1])["outputs"]["y"])
    wanted = np.concatenate([noise(n + 1, 64) @ w.T for n, w in enumerate(weights.values())])
    assert decibels(got, wanted.ravel()) > 18


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ([], "--weights-only and --type i4 need none"),
        (["--type", "i4", "--block-size", "24"], "a multiple of 16 up to 256, not 24"),
        (["--type", "i4", "--block-size", "512"], "a multiple of 16 up to 256, not 512"),
        (["--type", "f16", "--weights-only"], "--weights-only is for --type i8 and i4"),
        (["x.npy", "--zero-points"], "for --type i8 with --weights-only"),
    ],
)
def test_options_that_do_not_fit_are_refused(tmp_path, words, said):
    assert said in refusal(tmp_path, "acl-quantize", "g.yaml", "-o", "q.yaml", *words, status=2)


def test_a_layer_of_f16_keeps_its_bias(tmp_path, convert):
    nodes = [node("Gemm", ["x", "w", "bias"], ["y"])]
    constants, feed = {"w": noise(64, 90), "bias": 8 * noise(90)}, {"x": noise(3, 64, dtype="f2")}
    assert convert("g.onnx", write_onnx(tmp_path, nodes, constants, feed, "f2"))[1] == [(90, 32)]


def test_a_graph_that_takes_no_trial_size_is_quantised_with_a_warning(tmp_path):
    write_layer(tmp_path, noise(70, 64), "{op: reshape, shape: [1013, 64]}, ")
    said = refusal(tmp_path, "acl-quantize", "g.yaml", "--type", "i4", "-o", "q.yaml", status=0)
    assert "give --dim" in said
    assert decibels(weights_in(tmp_path / "q.safetensors", 64, 32), noise(70, 64)) > 20


def test_the_cache_of_three_heads_is_not_taken_for_a_picture(tmp_path):
    feed = {"past": noise(1, 3, 16, 64), "new": noise(1, 3, 1, 64)}
    for order, is_advised in (["past", "new"], False), (["new", "past"], True):
        write_onnx(tmp_path, [node("Concat", order, ["y"], axis=2)], {}, feed)
        said = subprocess.check_output(["acl-import", "g.onnx", "-o", "g.yaml"], cwd=tmp_path)
        assert (b"--preset" in said) == is_advised
