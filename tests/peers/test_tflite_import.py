"""The TFLite reader beyond single builtins: weights, subgraphs, custom operators and refusals."""

import struct
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import OpResolverType
from flatbuffers import flexbuffers
from PIL import Image

from tflite_models import (
    Model,
    Operator,
    Tensor,
    ask_engine,
    ask_litert,
    attempt,
    compare,
    compare_stream,
    expect_same,
    fed,
    filled,
    ints,
    noise,
    options,
    stored,
)

RELU, TANH = 1, 4


def dense(x, weight, bias=None, y=None, **fields):
    return Operator(
        "FULLY_CONNECTED", [x, weight, bias], [y or Tensor()], options("FullyConnected", **fields)
    )


def answer(folder, model):
    (only,) = ask_engine(folder, model.contents(), model.feed).values()
    return only


def errors(folder, model):
    (folder / "model.bin").write_bytes(model.contents())
    done = attempt(folder, "model.bin", model.feed)
    assert done.returncode == 1
    return [line for line in done.stderr.splitlines() if "error:" in line]


def test_weights_may_be_f16(tmp_path):
    weight = Tensor(shape=(3, 8))
    widen = Operator("DEQUANTIZE", [stored(3, 8, dtype=np.float16)], [weight])
    compare(tmp_path, Model(widen, dense(fed(2, 8), weight)))


@pytest.mark.parametrize("scale", [0.01, [0.01, 0.02, 0.005]])
def test_hybrid_weights_are_used_as_the_floats_they_stand_for(tmp_path, scale):
    x, weight = fed(2, 8), stored(3, 8, dtype=np.int8, scale=scale)
    want = x.data @ (weight.data * np.reshape(scale, (-1, 1))).T
    np.testing.assert_allclose(answer(tmp_path, Model(dense(x, weight))), want, atol=1e-5)


def test_weights_may_have_four_bits(tmp_path):
    x = fed(2, 6, dtype=np.int8, scale=0.1)
    weight = replace(ints(np.arange(-8, 10).reshape(3, 6) % 15 - 7, np.int8), scale=0.1)
    model = Model(dense(x, weight, y=Tensor(dtype=np.int8, scale=0.2)))
    nibbles = weight.data.ravel().view(np.uint8) & 15
    model.file.buffers[1].data = nibbles[::2] | nibbles[1::2] << 4
    model.file.subgraphs[0].tensors[1].type = schema.TensorType.INT4
    compare(tmp_path, model, steps=1)


def test_a_bias_in_other_steps_is_rescaled_and_tanh_is_applied(tmp_path):
    x, weight = fed(4, 8, dtype=np.int8, scale=0.01), stored(3, 8, dtype=np.int8, scale=0.002)
    bias = stored(3, dtype=np.int32, scale=0.005)
    sums = (x.data * 0.01) @ (weight.data * 0.002).T + bias.data * 0.005
    for activation, want in ((0, sums), (TANH, np.tanh(sums))):
        y = Tensor(dtype=np.int8, scale=0.01)
        got = answer(tmp_path, Model(dense(x, weight, bias, y, fusedActivationFunction=activation)))
        np.testing.assert_allclose(got, (want / 0.01).clip(-128, 127), atol=0.51)


def test_a_mover_keeps_the_integers_under_another_scale(tmp_path):
    moved, x = Tensor(dtype=np.uint8, scale=0.5, zero_point=3), fed(2, 3, dtype=np.uint8, scale=0.1)
    reshape = Operator("RESHAPE", [x, ints([6])], [moved])
    compare(tmp_path, Model(reshape, Operator("DEQUANTIZE", [moved], [Tensor()])))


def test_data_may_follow_the_flatbuffer(tmp_path):
    model = Model(dense(fed(2, 8), stored(3, 8)))
    want, data = ask_litert(model), model.file.buffers[1].data.tobytes()
    model.file.buffers[1] = filled(schema.BufferT(), offset=2001, size=len(data))
    contents = model.contents().ljust(2001, b"\0") + data
    expect_same(ask_engine(tmp_path, contents, model.feed), want)
    assert "cut off" in errors(tmp_path, model)[0]


def sparse_model(block):
    """Rows of blocks, of which some are left out."""
    blocks = noise(4 // block[0], 8 // block[1], *block)
    kept = noise(*blocks.shape[:2], dtype=bool)
    weight, filled_in = Tensor(blocks[kept], constant=True), Tensor(shape=(4, 8))
    weight.shape = (4, 8)
    model = Model(Operator("DENSIFY", [weight], [filled_in]), dense(fed(2, 8), filled_in))
    listed = filled(schema.DimensionMetadataT(), format=1, arraySegmentsType=2, arrayIndicesType=3)
    listed.arraySegments = filled(schema.Uint16VectorT(), values=[0, *kept.sum(1).cumsum()])
    listed.arrayIndices = filled(schema.Uint8VectorT(), values=list(kept.nonzero()[1]))
    axes = [axis for axis in (0, 1) if block[axis] > 1]
    sizes = [len(blocks)] + [block[axis] for axis in axes]
    levels = [filled(schema.DimensionMetadataT(), denseSize=size) for size in sizes]
    sparsity = filled(schema.SparsityParametersT(), blockMap=axes)
    sparsity.dimMetadata = [levels[0], listed, *levels[1:]]
    sparsity.traversalOrder = list(range(2 + len(axes)))
    model.file.subgraphs[0].tensors[1].sparsity = sparsity
    return model, listed


@pytest.mark.parametrize("block", [(1, 1), (1, 4), (2, 2)])
def test_sparse_weights_are_filled_in(tmp_path, block):
    model, listed = sparse_model(block)
    compare(tmp_path, model)
    listed.arrayIndices.values[-1] = 8
    assert "sparse tensor" in errors(tmp_path, model)[0]


def test_free_extents_stay_free_through_shape_arithmetic(tmp_path):
    x = fed(1, 1, 4, signature=[-1, -1, 4], name="x")
    shape, batch, flat = (Tensor(dtype=np.int32, shape=s) for s in ((3,), (), (2,)))
    first = options("StridedSlice", shrinkAxisMask=1)
    model = Model(
        Operator("SHAPE", [x], [shape], options("Shape", outType=2)),
        Operator("STRIDED_SLICE", [shape, ints([0]), ints([1]), ints([1])], [batch], first),
        Operator("PACK", [batch, ints(-1)], [flat], options("Pack", valuesCount=2)),
        Operator("RESHAPE", [x, flat], [Tensor()]),
    )
    (y,) = compare(tmp_path, model, feed={"x": noise(3, 5, 4)}).values()
    assert y.shape == (3, 20)


@pytest.mark.parametrize("constant", [True, False])
@pytest.mark.parametrize(
    "name", ["GATHER", "batched", "GATHER_ND", "EMBEDDING_LOOKUP", "SCATTER_ND"]
)
def test_no_index_counts_from_the_end(tmp_path, name, constant):
    def model(index):
        flat, tuples = ints([0, index], constant=constant), ints([[0], [index]], constant=constant)
        kind, inputs, settings = {
            "GATHER": (name, [fed(4, 2), flat], options("Gather")),
            "batched": ("GATHER", [fed(2, 4), tuples], options("Gather", axis=1, batchDims=1)),
            "GATHER_ND": (name, [fed(4, 2), tuples], None),
            "EMBEDDING_LOOKUP": (name, [flat, fed(4, 2)], None),
            "SCATTER_ND": (name, [tuples, fed(2, 3), ints([4, 3])], None),
        }[name]
        return Model(Operator(kind, inputs, [Tensor()], settings))

    compare(tmp_path, model(3))
    with pytest.raises(RuntimeError):
        ask_litert(model(-1))
    (error,) = errors(tmp_path, model(-1))
    assert "index" in error
    assert "-1" in error


def add_arm(model, name):
    a, y = Tensor(shape=(2, 3)), Tensor(shape=(2, 3))
    model.add_subgraph([Operator(name, [a, stored(3)], [y])], [a], [y])


@pytest.mark.parametrize("is_constant", [True, False])
@pytest.mark.parametrize("holds", [True, False])
def test_if_takes_the_arm_that_its_condition_says(tmp_path, holds, is_constant):
    arms = options("If", thenSubgraphIndex=1, elseSubgraphIndex=2)
    model = Model(Operator("IF", [ints([holds], bool, is_constant), fed(2, 3)], [Tensor()], arms))
    add_arm(model, "ADD")
    add_arm(model, "MUL")
    compare(tmp_path, model)


def test_a_composite_is_its_decomposition_and_may_not_call_itself(tmp_path):
    x, called = fed(2, 3), options("StableHLOComposite", name="my.op", decompositionSubgraphIndex=1)
    model = Model(Operator("STABLEHLO_COMPOSITE", [x], [Tensor()], called))
    add_arm(model, "MUL")
    np.testing.assert_array_equal(answer(tmp_path, model), x.data * stored(3).data)
    called.decompositionSubgraphIndex = 0
    assert "may not call itself" in errors(tmp_path, model)[0]


def state():
    return Tensor(shape=(2, 4), variable=True)


def lstm_weights(seed, coupled=False, peepholes=False):
    shapes = [(4, 3)] * 4 + [(4, 4)] * 4 + [(4,)] * 7
    absent = [0, 4, 8, 11] * coupled + [8, 9, 10] * (not peepholes)
    gates = [None if i in absent else stored(*s, seed=seed + i) for i, s in enumerate(shapes)]
    return [*gates, None, None]


def rnn_weights(seed):
    return [stored(4, 3, seed=seed), stored(4, 4, seed=seed), stored(4, seed=seed), state()]


def sequence(time_major):
    return fed(5, 2, 3) if time_major else fed(2, 5, 3)


@pytest.mark.parametrize("time_major", [True, False])
@pytest.mark.parametrize(("coupled", "peepholes"), [(False, False), (True, False), (True, True)])
def test_a_sequence_lstm_agrees_with_litert(tmp_path, time_major, coupled, peepholes):
    inputs = [sequence(time_major), *lstm_weights(1, coupled, peepholes), state(), state()]
    given = options("UnidirectionalSequenceLSTM", fusedActivationFunction=TANH, cellClip=0.6)
    given.timeMajor = time_major
    compare_stream(
        tmp_path, Model(Operator("UNIDIRECTIONAL_SEQUENCE_LSTM", inputs, [Tensor()], given))
    )


@pytest.mark.parametrize("time_major", [True, False])
@pytest.mark.parametrize("merged", [True, False])
def test_bidirectional_layers_agree_with_litert(tmp_path, time_major, merged):
    lstm = lstm_weights(1) + lstm_weights(30, peepholes=True) + [state() for _ in range(4)]
    for name, kind, inputs in (
        ("BIDIRECTIONAL_SEQUENCE_LSTM", "LSTM", lstm + [None] * 9),
        ("BIDIRECTIONAL_SEQUENCE_RNN", "RNN", rnn_weights(1) + rnn_weights(2) + [None] * 3),
    ):
        given = options("BidirectionalSequence" + kind, timeMajor=time_major, mergeOutputs=merged)
        given.fusedActivationFunction = TANH
        outputs = [Tensor() for _ in range(2 - merged)]
        operator = Operator(name, [sequence(time_major), *inputs], outputs, given)
        if time_major or not merged:
            compare_stream(tmp_path, Model(operator))
            continue
        # LiteRT's merged, batch-major LSTM differs from run to run past the first of the batch.
        got = answer(tmp_path, Model(operator))
        given.mergeOutputs = False
        apart = ask_litert(Model(replace(operator, outputs=[Tensor(name="a"), Tensor(name="b")])))
        expect_same({"y": got}, {"y": np.concatenate([apart["a"], apart["b"]], axis=-1)})


def test_other_recurrent_layers_agree_with_litert(tmp_path):
    for name, kind, inputs in (
        ("UNIDIRECTIONAL_SEQUENCE_RNN", "SequenceRNN", [sequence(False), *rnn_weights(1)]),
        ("RNN", "RNN", [fed(2, 3), *rnn_weights(1)]),
        ("LSTM", "LSTM", [fed(2, 3), *lstm_weights(1), state(), state()]),
    ):
        given = options(kind, fusedActivationFunction=RELU)
        compare_stream(tmp_path, Model(Operator(name, inputs, [Tensor()], given)))


def test_a_quantised_lstm_runs_on_the_floats_that_its_tensors_stand_for(tmp_path):
    def model_of(inputs):
        given = options("UnidirectionalSequenceLSTM", fusedActivationFunction=TANH)
        return Model(Operator("UNIDIRECTIONAL_SEQUENCE_LSTM", inputs, [Tensor(name="y")], given))

    def narrow(t):
        dtype = np.int32 if t.data.ndim == 1 else np.int8
        return replace(t, data=np.rint(t.data * 16).astype(dtype), scale=1 / 16)

    small = [t and narrow(t) for t in [sequence(False), *lstm_weights(1)]]
    floats = [t and replace(t, data=np.float32(t.data / 16), scale=None) for t in small]
    model = model_of(small + [replace(state(), dtype=d, scale=0.1) for d in (np.int8, np.int16)])
    want = ask_litert(model_of([*floats, state(), state()]))
    expect_same(ask_engine(tmp_path, model.contents(), model.feed), want)


def test_a_quantised_cell_saturates_as_it_does_in_litert(tmp_path):
    """Every gate is open and the candidate is 1, so the cell grows by 1 a step, up to 2."""
    weights = [Tensor(np.zeros((1, 1), np.float32), constant=True) for _ in range(8)]
    biases = [Tensor(np.float32([30]), constant=True) for _ in range(4)]
    hidden, cell = (
        Tensor(dtype=d, shape=(1, 1), variable=True, scale=2**-14) for d in (np.int8, np.int16)
    )
    inputs = [fed(1, 4, 1), *weights, None, None, None, *biases, None, None, hidden, cell]
    given = options("UnidirectionalSequenceLSTM", fusedActivationFunction=TANH, cellClip=10)
    got = answer(
        tmp_path, Model(Operator("UNIDIRECTIONAL_SEQUENCE_LSTM", inputs, [Tensor()], given))
    )
    np.testing.assert_allclose(got.ravel(), np.tanh([1, 2, 2, 2]), atol=1e-4)


def test_the_state_of_a_layer_follows_a_free_batch(tmp_path):
    def model_of(x, batch):
        inputs = [x, *rnn_weights(1)[:3], Tensor(shape=(batch, 4), variable=True)]
        given = options("SequenceRNN", fusedActivationFunction=TANH)
        return Model(Operator("UNIDIRECTIONAL_SEQUENCE_RNN", inputs, [Tensor(name="y")], given))

    free, fixed = model_of(fed(1, 5, 3, signature=[-1, 5, 3]), 1), model_of(fed(3, 5, 3), 3)
    expect_same(ask_engine(tmp_path, free.contents(), fixed.feed), ask_litert(fixed))


def hybrid_layers():
    conv = {"strideH": 1, "strideW": 1}
    tanh = {"fusedActivationFunction": TANH}
    lstm = [*lstm_weights(1, peepholes=True), state(), state()]
    both = lstm_weights(1) + lstm_weights(30) + [state() for _ in range(4)] + [None] * 9
    rnns = rnn_weights(1) + rnn_weights(2) + [None] * 3
    merged = tanh | {"timeMajor": True, "mergeOutputs": True}
    x = sequence(True)
    return [
        ("FULLY_CONNECTED", "FullyConnected", {}, [fed(2, 8), stored(3, 8), stored(3)]),
        ("CONV_2D", "Conv2D", conv, [fed(1, 5, 5, 4), stored(3, 2, 2, 4), stored(3)]),
        ("EMBEDDING_LOOKUP", None, {}, [ints([4, 0, 2], constant=False), stored(5, 3)]),
        ("RNN", "RNN", tanh, [fed(2, 3), *rnn_weights(1)]),
        ("UNIDIRECTIONAL_SEQUENCE_RNN", "SequenceRNN", tanh, [sequence(False), *rnn_weights(1)]),
        ("BIDIRECTIONAL_SEQUENCE_RNN", "BidirectionalSequenceRNN", merged, [x, *rnns]),
        ("LSTM", "LSTM", tanh, [fed(2, 3), *lstm]),
        ("UNIDIRECTIONAL_SEQUENCE_LSTM", "UnidirectionalSequenceLSTM", tanh, [fed(2, 5, 3), *lstm]),
        ("BIDIRECTIONAL_SEQUENCE_LSTM", "BidirectionalSequenceLSTM", merged, [x, *both]),
    ]


@pytest.mark.parametrize("layer", hybrid_layers(), ids=lambda layer: layer[0])
def test_old_hybrid_layers_keep_signed_weights_in_uint8(tmp_path, layer):
    name, kind, fields, inputs = layer
    peepholes = inputs[9:12] if name.endswith("LSTM") else []

    def model_of(store):
        def narrow(t):
            if t and t.constant and (t.data.ndim > 1 or t in peepholes):
                return store(np.rint(t.data * 30).astype(np.int8))
            return t and replace(t)

        given = kind and options(kind, **fields)
        return Model(Operator(name, [narrow(t) for t in inputs], [Tensor(name="y")], given))

    old = model_of(lambda w: Tensor(w.view(np.uint8), scale=0.01, constant=True))
    floats = model_of(lambda w: Tensor(w * np.float32(0.01), constant=True))
    got = ask_engine(tmp_path, old.contents(), old.feed)
    expect_same(got, ask_litert(floats))
    if name != "BIDIRECTIONAL_SEQUENCE_RNN":  # LiteRT crashes on this one
        # It also quantises the activations.
        np.testing.assert_allclose(got["y"], ask_litert(old)["y"], atol=0.01 * np.ptp(got["y"]))


def test_hybrid_uint8_weights_with_a_zero_point_are_refused(tmp_path):
    weight = stored(3, 8, dtype=np.uint8, scale=0.01, zero_point=128)
    assert "no zero point" in errors(tmp_path, Model(dense(fed(2, 8), weight)))[0]


@pytest.mark.parametrize(("rows", "lengths"), [(1, [1, 16]), (3, [4, 8]), (3, [1, 8])])
def test_a_spectrum_agrees_with_litert(tmp_path, rows, lengths):
    spectrum, flat = Tensor(dtype=np.complex64), Tensor(dtype=np.complex64)
    model = Model(
        Operator("RFFT2D", [fed(2, rows, 12), ints(lengths)], [spectrum]),
        Operator("RESHAPE", [spectrum, ints([2, -1])], [flat]),
        *(Operator(name, [flat], [Tensor()]) for name in ("COMPLEX_ABS", "REAL", "IMAG")),
    )
    compare(tmp_path, model)


def spectrum_of(x, lengths):
    spectrum = Tensor(dtype=np.complex64)
    parts = [Operator(name, [spectrum], [Tensor(name=name)]) for name in ("REAL", "IMAG")]
    return Model(Operator("RFFT2D", [x, lengths], [spectrum]), *parts)


@pytest.mark.parametrize("constant", [True, False])
@pytest.mark.parametrize("lengths", [(1, 400), (3, 7), (5, 1)])
def test_a_spectrum_has_any_lengths_and_any_frames(tmp_path, lengths, constant):
    x = noise(3, 2, 50)
    model = spectrum_of(
        fed(1, 1, 1, name="x", signature=[-1] * 3), ints(lengths, constant=constant)
    )
    want = np.fft.rfft2(x, lengths)
    got = ask_engine(tmp_path, model.contents(), model.feed | {"x": x})
    expect_same(got, {"REAL": np.float32(want.real), "IMAG": np.float32(want.imag)})


def test_complex_numbers_are_multiplied_added_and_cast(tmp_path):
    x, turns = fed(2, 1, 8), Tensor(np.complex64(np.exp(1j * np.arange(5))), constant=True)
    spectrum, turned, level, less = (Tensor(dtype=np.complex64) for _ in range(4))
    model = Model(
        Operator("RFFT2D", [x, ints([1, 8])], [spectrum]),
        Operator("MUL", [spectrum, turns], [turned]),
        Operator("CAST", [fed(5)], [level]),
        Operator("SUB", [turned, level], [less]),
        *(Operator(name, [less], [Tensor(name=name)]) for name in ("CAST", "IMAG")),
    )
    want = np.fft.rfft(x.data) * turns.data - noise(5)
    got = ask_engine(tmp_path, model.contents(), model.feed)
    expect_same(got, {"CAST": np.float32(want.real), "IMAG": np.float32(want.imag)})


def test_doubles_stay_doubles(tmp_path):
    inputs = [
        Tensor(np.float64([1_700_000_030])),
        Tensor(np.float64([1_700_000_029]), constant=True),
    ]
    y = answer(tmp_path, Model(Operator("SUB", inputs, [Tensor(dtype=np.float64)])))
    assert (y.dtype, y.tolist()) == (np.float64, [1])


@pytest.mark.parametrize("kernel", [2, 3])
def test_mediapipes_transposed_convolution_agrees_with_xnnpack(tmp_path, kernel):
    inputs = [fed(1, 4, 5, 3), stored(2, kernel, kernel, 3), stored(2)]
    y, same = Tensor(shape=(1, 8, 10, 2)), struct.pack("<5i", 1, 2, 2, 0, 0)
    model = Model(Operator("Convolution2DTransposeBias", inputs, [y], same))
    want = ask_litert(model, kernels=OpResolverType.AUTO)
    expect_same(ask_engine(tmp_path, model.contents(), model.feed), want)


def detection(scores, **more):
    given = {"max_detections": 12, "max_classes_per_detection": 1, "num_classes": 3}
    given |= {"nms_score_threshold": 0.3, "nms_iou_threshold": 0.4}
    given |= {"y_scale": 10.0, "x_scale": 8.0, "h_scale": 5.0, "w_scale": 4.0} | more
    anchors = np.random.default_rng(0).uniform(0.2, 0.6, (60, 4)).astype(np.float32)
    inputs = [fed(1, 60, 6), scores, Tensor(anchors, constant=True)]
    if scores.scale:
        inputs[0] = fed(1, 60, 4, dtype=np.uint8, scale=0.02, zero_point=128)
        inputs[2] = Tensor(np.uint8(anchors * 256), constant=True, scale=1 / 256)
    packed = flexbuffers.Dumps({key: value for key, value in given.items() if value is not None})
    outputs = [Tensor(name=name) for name in ("boxes", "classes", "scores", "count")]
    return Operator("TFLite_Detection_PostProcess", inputs, outputs, bytes(packed))


def detector(scores, **more):
    return Model(detection(scores, **more))


@pytest.mark.parametrize("kind", ["floats", "no background", "bytes"])
@pytest.mark.parametrize(
    "more",
    [
        {},
        {"max_detections": 70},
        {"max_classes_per_detection": 2},
        {"use_regular_nms": True, "detections_per_class": 3},
        {"use_regular_nms": True},
    ],
)
def test_detections_agree_with_litert(tmp_path, kind, more):
    scores = fed(1, 60, 3 if kind == "no background" else 4)
    if kind == "bytes":
        scores = fed(1, 60, 4, dtype=np.uint8, scale=1 / 256)
    model = detector(scores, **more)
    want = ask_litert(model)
    rows = int(want["count"][0]) * more.get("max_classes_per_detection", 1)
    assert 5 < want["count"][0] < 60
    for name in ("boxes", "classes", "scores"):
        want[name][:, rows:] = 0  # LiteRT leaves them unwritten
    expect_same(ask_engine(tmp_path, model.contents(), model.feed), want)


def test_each_item_of_a_batch_gets_its_own_detections(tmp_path):
    model = detector(fed(1, 60, 4))
    feed = {name: noise(2, *x.shape[1:]) for name, x in model.feed.items()}
    items = [ask_litert(model, {name: x[[i]] for name, x in feed.items()}) for i in range(2)]
    for tensor in model.file.subgraphs[0].tensors[:2]:
        tensor.shapeSignature = [-1, *tensor.shape[1:]]
    want = {name: np.concatenate([item[name] for item in items]) for name in items[0]}
    expect_same(ask_engine(tmp_path, model.contents(), feed), want)


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (2, 0, 3, 1), (0, 1, 2)])
@pytest.mark.parametrize(
    ("flags", "more"),
    [
        ("--preset ssd", {}),
        ("--kind boxes --range -1,1", {"use_regular_nms": True, "max_detections": 4}),
        ("--preset ssd", {"max_classes_per_detection": 2}),
    ],
)
def test_acl_import_makes_boxes_of_a_detectors_outputs(tmp_path, tool, order, flags, more):
    pixels = noise(10, 16, 3, dtype=np.uint8)
    Image.fromarray(pixels).save(tmp_path / "in.png")
    x, rows = Tensor(np.float32(pixels[None] / 127.5 - 1)), Tensor(shape=(1, 60, 8))
    last = detection(fed(1, 60, 4), **more)
    last.inputs[:2] = Tensor(shape=(1, 60, 4)), Tensor(shape=(1, 60, 4))
    model = Model(
        Operator("RESHAPE", [x, ints(rows.shape)], [rows]),
        Operator("SPLIT", [ints(2), rows], last.inputs[:2], options("Split", numSplits=2)),
        last,
    )
    want = ask_litert(model)
    graph = model.file.subgraphs[0]
    graph.outputs = [graph.outputs[i] for i in order]
    (tmp_path / "ssd.tflite").write_bytes(model.contents())
    (tmp_path / "labels.txt").write_text("cat\ndog\nbird\n")
    command = f"acl-import ssd.tflite {flags} --threshold 0.5 --labels labels.txt -o ssd.yaml"
    done = subprocess.run(command.split(), cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")

    count = int(want["count"][0]) * more.get("max_classes_per_detection", 1)
    corners = want["boxes"][0][:, [1, 0, 3, 2]].clip(0, 1) * [16, 10, 16, 10]
    table = np.column_stack([want["scores"][0], want["classes"][0], corners])[:count]
    kept = [row for row in table.tolist() if row[0] >= 0.5]
    found = tool("acl-run", "ssd.yaml", "in.png")["outputs"]["boxes"]["detections"]
    got = [[box[k] for k in ("score", "index", "left", "top", "right", "bottom")] for box in found]
    assert len(kept) > 3
    np.testing.assert_allclose(sorted(got), sorted(kept), atol=1e-3)
    assert all(box["label"] == ["cat", "dog", "bird"][box["index"]] for box in found)


def test_a_detector_needs_no_fallback(tmp_path, tool):
    (tmp_path / "ssd.tflite").write_bytes(detector(fed(1, 60, 4)).contents())
    plan = tool("acl-check", "ssd.tflite", "--plan", "--backend", "cpu", "--no-fallback")
    assert {node["backend"] for node in plan["nodes"]} == {"cpu"}


def test_a_detector_with_wrong_options_is_refused(tmp_path):
    assert "'y_scale'" in errors(tmp_path, detector(fed(1, 60, 4), y_scale=None))[0]
    assert "`classes` is 3" in errors(tmp_path, detector(fed(1, 60, 7)))[0]


def test_all_that_the_engine_lacks_is_named_once_with_a_count(tmp_path):
    names = ["RELU", *["MyOp"] * 200, "SKIP_GRAM", "FlexErf", "TANH", "edgetpu-custom-op"]
    tensors = [fed(4)] + [Tensor() for _ in names]
    lines = errors(
        tmp_path, Model(*(Operator(n, [tensors[i]], [tensors[i + 1]]) for i, n in enumerate(names)))
    )
    wanted = ["200 nodes (MyOp)", "(SKIP_GRAM)", "(FlexErf)", "without '_edgetpu'"]
    for words, line in zip(wanted, lines, strict=True):
        assert words in line
    assert "--cut net/t1:0 gives what comes before it" in lines[0]
    subprocess.check_output(["acl-check", "model.bin", "--cut", "net/t1:0"], cwd=tmp_path)


def test_a_type_that_the_engine_lacks_is_named_once_for_each_operator(tmp_path):
    tensors = [fed(4), *(Tensor(dtype=np.uint64) for _ in range(50)), Tensor()]
    names = ["CAST", *["ABS"] * 49, "CAST"]
    lines = errors(
        tmp_path, Model(*(Operator(n, [tensors[i]], [tensors[i + 1]]) for i, n in enumerate(names)))
    )
    for words, line in zip(["2 nodes (CAST)", "49 nodes (ABS)"], lines, strict=True):
        assert words in line
        assert "lacks the type UINT64" in line


@pytest.mark.parametrize("is_constant", [True, False])
def test_an_operator_in_an_arm_refuses_only_what_takes_that_arm(tmp_path, is_constant):
    def model_of(holds):
        arms = options("If", thenSubgraphIndex=1, elseSubgraphIndex=2)
        model = Model(Operator("IF", [ints([holds], bool, is_constant), x], [Tensor()], arms))
        add_arm(model, "ADD")
        add_arm(model, "MyOp")
        return model

    x = fed(2, 3)
    np.testing.assert_array_equal(answer(tmp_path, model_of(True)), x.data + stored(3).data)
    assert "(MyOp)" in errors(tmp_path, model_of(False))[0]


def test_a_custom_operators_options_are_its_attributes(tmp_path):
    given = flexbuffers.Dumps({"count": -3, "gains": [0.5, 2], "mode": "fast", "nested": {"a": 1}})
    arms = options("If", thenSubgraphIndex=1, elseSubgraphIndex=2)
    model = Model(Operator("IF", [ints([True], bool), fed(2, 3)], [Tensor()], arms))
    add_arm(model, "ADD")
    add_arm(model, "MyOp")
    model.file.subgraphs[2].operators[0].customOptions = list(given)
    (tmp_path / "m.tflite").write_bytes(model.contents())
    subprocess.check_output(["acl-import", "m.tflite", "-o", "m.yaml"], cwd=tmp_path)
    text = (tmp_path / "m.yaml").read_text()
    for words in ("MyOp", "count: -3", "gains: [0.5, 2", 'mode: "fast"', "custom_options"):
        assert words in text
    assert "nested:" not in text


def test_a_mean_or_a_deviation_gives_quantised_bytes_no_range(tmp_path, tool):
    x = fed(1, 1, 1, 1, dtype=np.uint8, scale=0.5)
    model = Model(Operator("DEQUANTIZE", [x], [Tensor(name="y")]))
    (tmp_path / "m.tflite").write_bytes(model.contents())
    Image.new("L", (1, 1), 255).save(tmp_path / "white.png")
    words = ["acl-run", "m.tflite", "white.png"]
    refusal = subprocess.run([*words, "--std=1"], cwd=tmp_path, capture_output=True, text=True)
    assert refusal.returncode == 1
    assert refusal.stderr.startswith("m.tflite: error: nothing says which range")
    for keys, white in (([], 127.5), (["--std=0.5"], 2), (["--std=1", "--range=0,7"], 7)):
        assert tool(*words, *keys)["outputs"]["y"]["values"] == [white]
