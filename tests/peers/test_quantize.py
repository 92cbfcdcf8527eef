"""acl-quantize and the 4-bit constants that it writes, against NumPy and the peers' float runs."""

import json
import subprocess

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from test_tflite_import import TANH, lstm_weights, sequence, state
from tflite_models import Model, Operator, Tensor, noise, numbers_of, options, stored, stream_litert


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
