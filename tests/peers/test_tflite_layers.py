"""TFLite's rarer layers: recurrent ones beyond our operators, SVDF, and blockwise scales."""

import json
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import OpResolverType

from test_tflite_import import answer, dense, errors, lstm_weights, rnn_weights, sequence, state
from tflite_models import (
    Model,
    Operator,
    Tensor,
    ask_engine,
    ask_litert,
    compare,
    compare_stream,
    expect_same,
    fed,
    filled,
    ints,
    noise,
    options,
    stored,
    stream_litert,
)

NONE, RELU, RELU_N1_TO_1, RELU6, TANH = range(5)
SEQUENCE_LSTM = "UNIDIRECTIONAL_SEQUENCE_LSTM"


def lstm_inputs(*features, seed=1):
    """All but x, for 4 units; a projection makes 5 outputs of them."""
    coupled = "coupled" in features
    weights, hidden = lstm_weights(seed, coupled, "peepholes" in features), state()
    if "projection" in features:
        weights[4:8] = [t and stored(4, 5, seed=seed + 40 + i) for i, t in enumerate(weights[4:8])]
        weights[15:] = stored(5, 4, seed=seed), stored(5) if "projection bias" in features else None
        hidden = replace(hidden, shape=(2, 5))
    norms = [None if coupled and i == 0 else stored(4, seed=50 + i) for i in range(4)]
    return [*weights, hidden, state(), *(norms if "norm" in features else [])]


def sequence_lstm(x, inputs, y=None, **fields):
    given = options("UnidirectionalSequenceLSTM", **{"fusedActivationFunction": TANH} | fields)
    return Model(Operator(SEQUENCE_LSTM, [x, *inputs], [y or Tensor(name="y")], given))


FEATURES = [
    ["projection"],
    ["norm"],
    ["norm", "coupled", "peepholes"],
    ["projection", "projection bias", "norm", "peepholes"],
]


@pytest.mark.parametrize("features", FEATURES, ids=" ".join)
def test_a_projection_and_layer_norm_agree_with_litert(tmp_path, features):
    clips = {"cellClip": 0.8, "projClip": 0.7}
    for time_major in (True, False):
        model = sequence_lstm(
            sequence(time_major), lstm_inputs(*features), timeMajor=time_major, **clips
        )
        compare_stream(tmp_path, model)
    given = options("LSTM", fusedActivationFunction=TANH, **clips)
    step = Operator("LSTM", [fed(2, 3), *lstm_inputs(*features)], [Tensor()], given)
    assert "loop" not in compare_stream(tmp_path, Model(step))


def test_a_projected_lstm_takes_any_batch_and_steps(tmp_path):
    inputs = lstm_inputs("projection", "norm")
    single = [replace(t, shape=(1, t.shape[1])) if t and t.variable else t for t in inputs]
    free = sequence_lstm(fed(1, 1, 3, name="x", signature=[-1, -1, 3]), single)
    fixed = sequence_lstm(fed(2, 7, 3, name="x"), inputs)
    expect_same(ask_engine(tmp_path, free.contents(), fixed.feed), ask_litert(fixed))


@pytest.mark.parametrize("activation", [NONE, RELU_N1_TO_1, RELU6])
def test_a_recurrent_layer_takes_any_activation(tmp_path, activation):
    given = {"fusedActivationFunction": activation}
    if activation != NONE:  # with none, LiteRT's output is of its scratch, and not of the cell
        compare(tmp_path, sequence_lstm(sequence(False), lstm_inputs(), **given))
    inputs = [sequence(False), *rnn_weights(1)]
    compare(
        tmp_path,
        Model(
            Operator(
                "UNIDIRECTIONAL_SEQUENCE_RNN", inputs, [Tensor()], options("SequenceRNN", **given)
            )
        ),
    )


def test_a_recurrence_may_be_a_diagonal(tmp_path):
    inputs = lstm_inputs()
    inputs[4:8] = [stored(4, seed=i) for i in range(4)]
    compare_stream(tmp_path, sequence_lstm(sequence(False), inputs, diagonalRecurrentTensors=True))


@pytest.mark.parametrize("time_major", [True, False])
@pytest.mark.parametrize("auxiliary", [True, False])
def test_bidirectional_layers_have_projections_and_auxiliary_weights(
    tmp_path, time_major, auxiliary
):
    x = sequence(time_major)
    forward, backward = lstm_inputs("projection"), lstm_inputs("projection", "peepholes", seed=20)
    lstm = forward[:17] + backward[:17] + forward[17:] + backward[17:]
    for kind, inputs, count in (("LSTM", lstm, 8), ("RNN", rnn_weights(1) + rnn_weights(2), 2)):
        more = [stored(*x.shape, seed=9), *(stored(4, 3, seed=70 + i) for i in range(count))]
        given = options("BidirectionalSequence" + kind, timeMajor=time_major)
        given.fusedActivationFunction = TANH
        inputs = [x, *inputs, *(more if auxiliary else [None] * len(more))]
        outputs = [Tensor(name="a"), Tensor(name="b")]
        compare_stream(
            tmp_path, Model(Operator("BIDIRECTIONAL_SEQUENCE_" + kind, inputs, outputs, given))
        )


def test_the_basic_kernel_agrees_with_litert(tmp_path):
    inputs = [fed(2, 3), state(), stored(16, 7), stored(16), state()]
    given = options("LSTM", fusedActivationFunction=TANH, kernelType=1)
    compare_stream(tmp_path, Model(Operator("LSTM", inputs, [Tensor() for _ in range(4)], given)))


def narrow(t, dtype, scale, zero_point=0):
    limits = np.iinfo(dtype)
    data = np.rint(t.data / scale + zero_point).clip(limits.min, limits.max).astype(dtype)
    return replace(t, data=data, scale=scale, zero_point=zero_point)


def widen(t):
    return replace(t, data=np.float32(t.data * t.scale), scale=None) if t and t.scale else t


def test_a_hybrid_lstm_has_a_projection_and_layer_norm(tmp_path):
    inputs = lstm_inputs("projection", "norm")
    small = [
        narrow(t, np.int8, 0.03) if t and t.constant and t.data.ndim == 2 else t for t in inputs
    ]
    model = sequence_lstm(sequence(False), small)
    got = ask_engine(tmp_path, model.contents(), model.feed)
    expect_same(got, ask_litert(sequence_lstm(sequence(False), [widen(t) for t in small])))
    # LiteRT also quantises the activations.
    np.testing.assert_allclose(got["y"], ask_litert(model)["y"], atol=0.03 * np.ptp(got["y"]))


def test_an_integer_lstm_has_a_projection_and_layer_norm(tmp_path):
    """The scales are tied to one another as the converter ties them."""
    real, x_scale, hidden_scale, y_scale = (
        lstm_inputs("projection", "projection bias", "norm"),
        0.03,
        1 / 128,
        0.025,
    )
    inputs = [t and narrow(t, np.int8, 0.03) for t in real[:11]]
    inputs += [narrow(t, np.int32, 2**-13 / 1024) for t in real[11:15]]
    inputs += [narrow(real[15], np.int8, 0.02), narrow(real[16], np.int32, 0.02 * hidden_scale)]
    inputs += [replace(real[17], dtype=np.int8, scale=y_scale, zero_point=3)]
    inputs += [replace(real[18], dtype=np.int16, scale=2**-11)]
    inputs += [narrow(t, np.int16, 2**-13) for t in real[19:]]
    y = Tensor(name="y", dtype=np.int8, scale=y_scale, zero_point=3)
    model = sequence_lstm(narrow(fed(2, 3, 3), np.int8, x_scale), inputs, y)
    graph = model.file.subgraphs[0]
    graph.operators[0].intermediates = list(range(len(graph.tensors), len(graph.tensors) + 5))
    for dtype, scale in [(np.int16, 2**-10)] * 4 + [(np.int8, hidden_scale)]:
        graph.tensors.append(model.tensor(Tensor(dtype=dtype, scale=scale), len(graph.tensors)))
    # LiteRT rounds each step's state to 8 bits, and so drifts from the real numbers.
    assert np.ptp(compare(tmp_path, model, steps=3)["y"].astype(int)) > 100


def test_a_recurrent_layer_without_all_its_parts_is_refused(tmp_path):
    inputs = lstm_inputs("projection")
    for missing, words in ((6, "lacks some of its weights"), (18, "lacks its state")):
        model = sequence_lstm(
            sequence(False), [None if i == missing else t for i, t in enumerate(inputs)]
        )
        assert words in errors(tmp_path, model)[0]


def svdf(x, feature, time, bias, memory, rank=2, activation=RELU):
    given = options("SVDF", rank=rank, fusedActivationFunction=activation)
    return Model(Operator("SVDF", [x, feature, time, bias, memory], [Tensor(name="y")], given))


def memory(batch=2, steps=3, **more):
    return Tensor(shape=(batch, 6 * steps), variable=True, **more)


@pytest.mark.parametrize(
    ("rank", "steps", "activation"), [(1, 3, NONE), (2, 3, RELU), (3, 1, TANH)]
)
def test_svdf_agrees_with_litert_from_run_to_run(tmp_path, rank, steps, activation):
    bias = stored(6 // rank) if rank > 1 else None
    inputs = fed(2, 5), stored(6, 5), stored(6, steps), bias, memory(steps=steps)
    compare_stream(tmp_path, svdf(*inputs, rank=rank, activation=activation))


def test_the_memory_of_svdf_follows_a_free_batch(tmp_path):
    weights = stored(6, 5), stored(6, 3), stored(3)
    free = svdf(fed(1, 5, name="x", signature=[-1, 5]), *weights, memory(1))
    feeds = [{"x": noise(3, 5, seed=seed)} for seed in range(4)]
    wanted = list(stream_litert(svdf(fed(3, 5, name="x"), *weights, memory(3)), feeds))
    compare_stream(tmp_path, free, feeds, wanted)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
def test_hybrid_svdf_uses_the_floats_that_its_weights_stand_for(tmp_path, dtype):
    weights = [narrow(stored(6, n), np.int8, 0.03) for n in (5, 3)]
    feeds = [{"x": noise(2, 5, seed=seed)} for seed in range(4)]
    x, bias = fed(2, 5, name="x"), stored(3)
    wanted = list(stream_litert(svdf(x, *map(widen, weights), bias, memory()), feeds))
    model = svdf(x, *(replace(t, data=t.data.view(dtype)) for t in weights), bias, memory())
    compare_stream(tmp_path, model, feeds, wanted)


@pytest.mark.parametrize("zero_point", [-128, 5])
def test_integer_svdf_agrees_with_litert_where_its_memory_saturates(tmp_path, zero_point):
    x = fed(2, 5, dtype=np.int8, name="x", scale=0.02, zero_point=-9)
    weights = narrow(stored(6, 5), np.int8, 0.02), narrow(stored(6, 3), np.int16, 0.005)
    y = Tensor(name="y", dtype=np.int8, scale=0.08, zero_point=zero_point)
    bias = narrow(stored(3), np.int32, 0.005 * 2**-13)
    inputs = [x, *weights, bias, memory(dtype=np.int16, scale=2**-13)]
    layer = Operator("SVDF", inputs, [y], options("SVDF", rank=2, fusedActivationFunction=RELU))
    compare_stream(tmp_path, Model(layer, Operator("DEQUANTIZE", [y], [Tensor()])), within=y.scale)


def test_svdf_whose_rank_does_not_divide_its_filters_is_refused(tmp_path):
    for rank in (0, 4):
        model = svdf(fed(2, 5), stored(6, 5), stored(6, 3), None, memory(), rank=rank)
        assert f"its rank {rank} does not suit" in errors(tmp_path, model)[0]


def make_blockwise(model, weight, bits, block, scale_type=np.float16, has_zero_points=False):
    """Gives it scales for blocks of this shape. Returns their details, and its real values."""
    graph = model.file.subgraphs[0]
    tensor = next(t for t in graph.tensors if t.name == weight.name)
    whole = weight.data >> (8 - bits)
    if bits < 8:
        fields = whole.reshape(-1, 8 // bits).view(np.uint8) % 2**bits << np.arange(0, 8, bits)
        model.file.buffers[tensor.buffer].data = fields.sum(axis=1).astype(np.uint8)
        tensor.type = getattr(schema.TensorType, f"INT{bits}")
    grid = [-(-extent // size) for extent, size in zip(whole.shape, block, strict=True)]
    scales = (np.abs(noise(*grid)) * 32 + 1).round().astype(scale_type) / 512
    zeros = noise(*grid, dtype=np.int32) // 16 * has_zero_points
    details = filled(schema.BlockwiseQuantizationT(), scales=len(graph.tensors), zeroPoints=-1)
    details.blockSize, details.blockShape = block[-1], block if block[0] > 1 else None
    graph.tensors.append(model.tensor(Tensor(scales, constant=True), len(graph.tensors)))
    if has_zero_points:
        details.zeroPoints = len(graph.tensors)
        graph.tensors.append(model.tensor(Tensor(zeros, constant=True), len(graph.tensors)))
    tensor.quantization = filled(schema.QuantizationParametersT(), details=details)
    tensor.quantization.detailsType = schema.QuantizationDetails.BlockwiseQuantization
    at = np.ix_(
        *(np.arange(extent) // size for extent, size in zip(whole.shape, block, strict=True))
    )
    return details, np.float32(whole - zeros[at]) * np.float32(scales[at])


BLOCKS = [
    (4, [1, 32], np.float16, False),
    (8, [1, 32], np.float32, False),
    (2, [1, 64], np.float16, False),
    (4, [1, 48], np.float16, True),
    (8, [3, 16], np.float32, True),
]


def on_cpu(folder, *flags):
    """The algorithms that the last model of `answer` takes there, and its result."""
    command = ["acl-run", "model.bin", "in.safetensors", "--save", "y.npy", "--profile", "--json"]
    report = json.loads(subprocess.check_output([*command, "--backend", "cpu", *flags], cwd=folder))
    return [step["algorithm"] for step in report["profile"]], np.load(folder / "y.npy")


def expect_hybrid_product(folder, model, want, bits):
    """The reference is exact, and the cpu rounds the activations to 8 bits."""
    np.testing.assert_allclose(answer(folder, model), want, atol=0.01 * np.ptp(want))
    (algorithm,), _ = on_cpu(folder)
    assert algorithm.endswith(f" gemm on {bits}-bit weights")
    _, exact = on_cpu(folder, "--backend", "reference")
    np.testing.assert_allclose(exact, want, atol=1e-6 * np.ptp(want))


@pytest.mark.parametrize("blocks", BLOCKS)
def test_blockwise_weights_stay_narrow(tmp_path, blocks):
    x, weight, bias = fed(3, 128), stored(40, 128, dtype=np.int8), stored(40)
    model = Model(dense(x, weight, bias))
    want = np.float64(x.data) @ make_blockwise(model, weight, *blocks)[1].T + bias.data
    expect_hybrid_product(tmp_path, model, want, max(blocks[0], 4))
    if blocks == BLOCKS[0]:
        (peer,) = ask_litert(model, kernels=OpResolverType.AUTO).values()
        np.testing.assert_allclose(peer, want, atol=0.01 * np.ptp(want))


def narrowed(model, weight, bits):
    """Keeps the high bits of its integers. Returns its real values."""
    whole = weight.data >> (8 - bits)
    tensor = next(t for t in model.file.subgraphs[0].tensors if t.name == weight.name)
    if bits == 4:
        nibbles = whole.ravel().view(np.uint8) & 15
        model.file.buffers[tensor.buffer].data = nibbles[::2] | nibbles[1::2] << 4
        tensor.type = schema.TensorType.INT4
    return whole * np.float32(np.expand_dims(np.ravel(weight.scale), 1 - weight.axis))


SCALES = {"per tensor": 0.01, "per channel": np.linspace(0.005, 0.02, 40)}


@pytest.mark.parametrize("scale", SCALES)
@pytest.mark.parametrize("bits", [4, 8])
def test_a_hybrid_dense_layer_stays_narrow(tmp_path, bits, scale):
    x, weight, bias = fed(3, 120), stored(40, 120, dtype=np.int8, scale=SCALES[scale]), stored(40)
    model = Model(dense(x, weight, bias))
    want = np.float64(x.data) @ narrowed(model, weight, bits).T + bias.data
    expect_hybrid_product(tmp_path, model, want, bits)
    np.testing.assert_allclose(*ask_litert(model).values(), want, atol=0.01 * np.ptp(want))


@pytest.mark.parametrize("adjoint", [False, True])
def test_a_hybrid_batch_matmul_stays_narrow(tmp_path, adjoint):
    x = fed(2, 3, 120)
    weight = stored(*((40, 120) if adjoint else (120, 40)), dtype=np.int8, scale=0.01)
    given = options("BatchMatMul", adjY=adjoint)
    model = Model(Operator("BATCH_MATMUL", [x, weight], [Tensor()], given))
    want = np.float64(x.data) @ (weight.data.T if adjoint else weight.data) * 0.01
    expect_hybrid_product(tmp_path, model, want, 8)
    np.testing.assert_allclose(*ask_litert(model).values(), want, atol=0.01 * np.ptp(want))


@pytest.mark.parametrize("scale", SCALES)
@pytest.mark.parametrize("bits", [4, 8])
def test_a_hybrid_table_stays_narrow(tmp_path, bits, scale):
    table = stored(40, 120, dtype=np.int8, scale=SCALES[scale])
    model = Model(Operator("EMBEDDING_LOOKUP", [ints([39, 0], constant=False), table], [Tensor()]))
    narrowed(model, table, bits)
    compare(tmp_path, model)
    assert on_cpu(tmp_path)[0] == [f"rows of {bits}-bit weights"]


def test_weights_that_the_model_dequantises_multiply_floats(tmp_path):
    weight, real = stored(40, 120, dtype=np.int8, scale=0.01), Tensor(shape=(40, 120))
    compare(tmp_path, Model(Operator("DEQUANTIZE", [weight], [real]), dense(fed(3, 120), real)))
    assert on_cpu(tmp_path)[0] == ["gemm on 8-bit weights"]


@pytest.mark.parametrize("blocks", [*BLOCKS, (4, [1, 8], np.float16, True)])
def test_a_blockwise_table_gives_its_rows_in_floats(tmp_path, blocks):
    rows, table = ints([39, 0, 4, 4], constant=False), stored(40, 128, dtype=np.int8)
    model = Model(Operator("EMBEDDING_LOOKUP", [rows, table], [Tensor()]))
    want = make_blockwise(model, table, *blocks)[1][rows.data]
    np.testing.assert_array_equal(answer(tmp_path, model), want)
    if blocks in BLOCKS:
        assert on_cpu(tmp_path)[0] == [f"rows of {max(blocks[0], 4)}-bit weights"]
    if blocks in (BLOCKS[0], BLOCKS[2]):
        np.testing.assert_array_equal(*ask_litert(model).values(), want)


def test_a_blockwise_table_may_give_f16(tmp_path):
    inputs = [ints([2, 0], constant=False), stored(3, 64, dtype=np.int8)]
    model = Model(Operator("EMBEDDING_LOOKUP", inputs, [Tensor(dtype=np.float16)]))
    make_blockwise(model, inputs[1], 4, [1, 32])
    compare(tmp_path, model)


def test_blockwise_weights_may_be_dequantised_by_the_model(tmp_path):
    weight, real = stored(4, 64, dtype=np.int8), Tensor(shape=(4, 64))
    x = fed(4, 64)
    model = Model(Operator("DEQUANTIZE", [weight], [real]), Operator("MUL", [x, real], [Tensor()]))
    details, want = make_blockwise(model, weight, 4, [1, 32])
    details.zeroPoints = 0  # as writers leave it that know of none
    np.testing.assert_array_equal(answer(tmp_path, model), x.data * want)


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ({"blockSize": 0}, "blocks do not suit"),
        ({"blockShape": [1]}, "blocks do not suit"),
        ({"blockSize": 16}, "a scale for each of its 16 blocks"),
        ({"scales": 1}, "a scale for each"),
        ({"scales": 99}, "a scale for each"),
        ({"zeroPoints": 2}, "a zero point for each"),
    ],
)
def test_blockwise_scales_that_do_not_fit_are_refused(tmp_path, fault, words):
    weight = stored(4, 64, dtype=np.int8)
    model = Model(dense(fed(1, 64), weight))
    filled(make_blockwise(model, weight, 4, [1, 32])[0], **fault)
    assert words in errors(tmp_path, model)[0]
