"""ONNX models with sizes from data, control flow, sequences and chance, against ONNX Runtime.

ACL_TEST_FLAGS adds options, such as `--isa portable`.
"""

import os
import re
import shlex
import subprocess
import warnings

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
import torchvision
from onnx import helper, numpy_helper, parser
from safetensors.numpy import load_file, save_file

from onnx_dynamic import (
    CONSTANTS,
    CONTROL_FLOW,
    KNOWN_SEQUENCES,
    SEQUENCES,
    SIZED_BY_DATA,
    f32,
    i64,
    noise,
)

GRAPHS = SIZED_BY_DATA | CONTROL_FLOW | KNOWN_SEQUENCES | SEQUENCES


def model_of(nodes, feeds, opset=18):
    """An extent is free if the feeds differ in it."""
    model = parser.parse_model(
        f'<ir_version: 10, opset_import: ["": {opset}]> g () => () {{ {nodes} }}'
    )
    graph = model.graph
    for name, x in feeds[0].items():
        extents = zip(*(feed[name].shape for feed in feeds), strict=True)
        shape = [sizes[0] if len(set(sizes)) == 1 else None for sizes in extents]
        kind = helper.np_dtype_to_tensor_dtype(x.dtype)
        graph.input.append(helper.make_tensor_value_info(name, kind, shape))
    for name in [name for node in graph.node for name in node.output if name in list("yzwk")]:
        graph.output.add(name=name)
    for name in sorted(set(re.findall(r"\w+", nodes)) & CONSTANTS.keys()):
        graph.initializer.append(numpy_helper.from_array(np.asarray(CONSTANTS[name]), name))
    return model


class Folder:
    """Holds model.onnx, and runs the tools on it."""

    def __init__(self, path):
        self.path = path
        self.model = path / "model.onnx"

    def call(self, *words):
        return subprocess.run(words, cwd=self.path, capture_output=True, text=True)

    def attempt(self, feed, *flags, model="model.onnx"):
        save_file(
            {k: np.array(x, order="C") for k, x in feed.items()}, self.path / "in.safetensors"
        )
        flags = (*flags, *shlex.split(os.environ.get("ACL_TEST_FLAGS", "")))
        return self.call("acl-run", model, "in.safetensors", "--save", "out.safetensors", *flags)

    def run(self, feed, *flags, model="model.onnx"):
        done = self.attempt(feed, *flags, model=model)
        assert done.returncode == 0, done.stderr
        return load_file(self.path / "out.safetensors")

    def imported(self):
        done = self.call("acl-import", "model.onnx", "-o", "model.yaml")
        assert done.returncode == 0, done.stderr
        return (self.path / "model.yaml").read_text()

    def expect_agreement(self, feeds):
        """As ONNX on the cpu, and as acl-import wrote it on the reference back end."""
        session = onnxruntime.InferenceSession(self.model)
        names = [slot.name for slot in session.get_outputs()]
        self.imported()
        for feed in feeds:
            wanted = session.run(None, {k: np.array(x, order="C") for k, x in feed.items()})
            written = self.run(feed, "--backend", "reference", model="model.yaml")
            for got in self.run(feed), written:
                for name, want in zip(names, wanted, strict=True):
                    np.testing.assert_allclose(
                        got[name], want, 1e-4, 1e-4, err_msg=name, strict=True
                    )


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


@pytest.mark.parametrize("name", GRAPHS)
def test_graphs_agree_with_onnx_runtime(name, folder):
    nodes, feeds = GRAPHS[name]
    onnx.save(model_of(nodes, feeds), folder.model)
    folder.expect_agreement(feeds)
    assert folder.call("acl-check", "model.onnx").returncode == 0


def test_the_scan_and_the_scatter_of_old_opsets_agree_with_onnx_runtime(folder):
    feeds = [{"state": noise(2, 4), "x": noise(2, 3, 4), "i": i64([[1], [3]]), "u": noise(2, 1)}]
    scan = """y, z = Scan<num_scan_inputs = 1, directions = [1], body = b (float[4] s, float[4] p)
        => (float[4] t, float[4] v) { r = Mul(s, half) t = Add(r, p) v = Neg(t) }>("", state, x)"""
    for opset, nodes in (8, scan), (9, "y = Scatter<axis = 1>(state, i, u)"):
        onnx.save(model_of(nodes, feeds, opset), folder.model)
        folder.expect_agreement(feeds)


@pytest.mark.parametrize("name", KNOWN_SEQUENCES)
def test_sequences_that_are_known_leave_none_to_run(name, folder):
    onnx.save(model_of(*KNOWN_SEQUENCES[name]), folder.model)
    assert not re.search(r"op: \w*sequence", folder.imported())


def test_a_loop_has_no_condition_that_is_always_true_and_carries_only_what_changes(folder):
    onnx.save(model_of(*CONTROL_FLOW["counted_loop"]), folder.model)
    (line,) = [line for line in folder.imported().splitlines() if "op: loop" in line]
    assert "in: [n, ~, x]" in line


BODY = "body = b (s, p) => (t) { t = Add(s, p) }"
REFUSED = [
    ("y = SequenceConstruct(x)", "output 'y' is a sequence"),
    ("a = SequenceConstruct(x) y = SequenceAt(a, two)", "2"),
    ("a = SequenceConstruct(x) b = SequenceConstruct(a) y = SequenceAt(b, zero)", "be a tensor"),
    ("a = SequenceConstruct(x) y = Relu(a)", "sequence"),
    ("a = SplitToSequence(x) y = SequenceAt(a, n)", "holds the index"),
    ("y = Loop(n, yes, x) <body = b (i, c) => (c, x) { }>", "a graph with 3 inputs and 2 outputs"),
    ('y = Loop("", "", x) <body = b (i, c, h) => (c, g) { g = Neg(h) }>', "never ends"),
    (f"y = Scan<num_scan_inputs = 3, {BODY}>(x, x)", "'num_scan_inputs' is 3"),
    (f"y = Scan<num_scan_inputs = 1, scan_input_axes = [0, 1], {BODY}>(x, x)", "hold 1 number"),
    (f"y = Scan<num_scan_inputs = 1, scan_input_axes = [2], {BODY}>(x, x)", "holds the index"),
    (
        "y = Scan<num_scan_inputs = 2, body = b (s, p) => (t) { t = Add(s, p) }>(x, matrix)",
        "holds the index",
    ),
    (
        "y = Scan<num_scan_inputs = 1, scan_output_axes = [2], body = b (p) => (p) { }>(x)",
        "holds the index",
    ),
    ("y = RandomNormalLike<dtype = 7>(x)", "f32, f16 or f64"),
]


@pytest.mark.parametrize(("nodes", "words"), REFUSED)
def test_what_means_nothing_is_one_error(nodes, words, folder):
    feed = {"x": noise(3, 4), "n": i64(3)}
    onnx.save(model_of(nodes, [feed]), folder.model)
    done = folder.attempt(feed)
    (error,) = [line for line in done.stderr.splitlines() if "error:" in line]
    assert done.returncode == 1
    assert words in error


def test_random_operators_have_their_distributions(folder):
    """Each bound is five standard errors."""
    nodes = """y = RandomNormal<shape = [100, 100], mean = 3.0, scale = 2.0, seed = 0.5>()
        z = RandomUniformLike<low = -1.0, high = 3.0, dtype = 10>(whole)
        w = Bernoulli(chance) k = Multinomial<sample_size = 10000, dtype = 7>(logits)"""
    chances = f32([[0.1, 0, 0.9], [0.25, 0.75, 0]])
    with np.errstate(divide="ignore"):
        feed = {"whole": np.zeros(10000, i64), "logits": np.log(chances) + 50}
    feed["chance"] = np.tile(chances[0], (10000, 1))
    onnx.save(model_of(nodes, [feed]), folder.model)
    got = folder.run(feed)
    peer = onnxruntime.InferenceSession(
        model_of(nodes.replace("10>", "1>"), [feed]).SerializeToString()
    )
    assert [got[name].shape for name in "yzwk"] == [x.shape for x in peer.run(None, feed)]
    assert [got[name].dtype for name in "yzwk"] == [f32, np.float16, f32, i64]
    np.testing.assert_allclose([got["y"].mean(), got["y"].std()], [3, 2], atol=0.1)
    assert -1 <= got["z"].min() < -0.99 < 2.99 < got["z"].max() < 3
    samples = [got["w"].mean(0), *(np.bincount(row, minlength=3) / 10000 for row in got["k"])]
    for shares, wanted in zip(samples, [chances[0], *chances], strict=True):
        assert (np.abs(shares - wanted) <= 5 * np.sqrt(wanted * (1 - wanted) / 10000)).all()


def test_two_random_nodes_differ_and_the_default_seed_repeats_them(folder):
    feed = {"x": noise(3, 4)}
    onnx.save(model_of("y = RandomNormalLike(x) z = RandomNormalLike(x)", [feed]), folder.model)
    first, again = folder.run(feed), folder.run(feed)
    assert (first["y"] == again["y"]).all()
    assert (first["y"] != first["z"]).all()


@torch.jit.script_if_tracing
def kept_states(x):
    rows = []
    state = torch.zeros(x.shape[1])
    for row in x.unbind(0):
        state = torch.tanh(state + row)
        if state.sum() > 0:
            rows.append(state)
    rows.append(-state)
    return torch.stack(rows), x.split(2, 1)[1]


class Lists(torch.nn.Module):
    def forward(self, x):
        return kept_states(x)


def export(network, example, path, **options):
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(network, (example,), path, dynamo=False, input_names=["x"], **options)


def test_a_scripted_loop_over_lists_agrees_with_onnx_runtime(folder):
    export(Lists(), torch.ones(3, 4), folder.model, dynamic_axes={"x": {0: "rows"}})
    folder.expect_agreement([{"x": noise(9, 4)}, {"x": -np.abs(noise(2, 4))}])


def test_a_mask_r_cnn_agrees_with_onnx_runtime_with_boxes_and_with_none(folder):
    """torchvision's own heads, on a backbone of one layer. A black picture scores too low."""
    torch.manual_seed(0)
    detection = torchvision.models.detection
    backbone = torch.nn.Conv2d(3, 8, 8, 8, bias=False)
    backbone.out_channels = 8
    box_predictor = detection.faster_rcnn.FastRCNNPredictor(16, 3)
    box_predictor.cls_score.weight.data *= 30
    network = detection.MaskRCNN(
        backbone,
        min_size=64,
        max_size=80,
        image_mean=[0, 0, 0],
        rpn_anchor_generator=detection.rpn.AnchorGenerator(((16, 32),), ((0.5, 1.0),)),
        rpn_post_nms_top_n_test=20,
        box_head=detection.faster_rcnn.TwoMLPHead(8 * 7 * 7, 16),
        box_predictor=box_predictor,
        box_score_thresh=0.6,
        box_detections_per_img=5,
        mask_head=torch.nn.Conv2d(8, 8, 3, padding=1),
        mask_predictor=detection.mask_rcnn.MaskRCNNPredictor(8, 8, 3),
    ).eval()
    with torch.no_grad():
        for layer in [*network.roi_heads.box_head.children(), box_predictor.cls_score]:
            layer.bias.zero_()
    pictures = [np.abs(noise(1, 3, 64, 80)), np.zeros((1, 3, 64, 80), f32)]
    export(network, torch.from_numpy(pictures[0]), folder.model, opset_version=17)
    session = onnxruntime.InferenceSession(folder.model)
    assert [len(session.run(None, {"x": x})[0]) for x in pictures] == [5, 0]
    folder.expect_agreement([{"x": x} for x in pictures])


def test_what_a_cut_does_not_need_is_dropped_before_it_is_refused(folder):
    feed = {"x": noise(3, 4), "sum": noise(3, 4)}
    nodes = "a = Relu(x) aside = Neg(a) next = Add(sum, a) b = Unheard(a) y = StringConcat(b, text)"
    model = model_of(nodes, [feed])
    model.graph.input.append(helper.make_tensor_value_info("text", onnx.TensorProto.STRING, [1]))
    onnx.save(model, folder.model)
    x = {"x": feed["x"]}
    got = folder.run(x, "--cut", "a", "--cut", "aside")
    np.testing.assert_equal(got, {"a": feed["x"].clip(0), "aside": -feed["x"].clip(0)})
    assert list(folder.run(x, "--cut", "a", "--state", "sum=next")) == ["a"]
    errors = [
        line for line in folder.attempt(x, "--cut", "b").stderr.splitlines() if "error" in line
    ]
    assert len(errors) == 1
    assert "(Unheard, opset 18) cannot be imported" in errors[0]


def test_a_cut_may_mix_the_files_names_with_the_short_ones(folder):
    feed = {"x": noise(3, 4)}
    onnx.save(model_of("a = Relu(x) aside = Neg(x) y = Exp(a)", [feed]), folder.model)
    got = folder.run(feed, "--cut", "relu", "--cut", "aside")
    np.testing.assert_equal(got, {"relu": feed["x"].clip(0), "aside": -feed["x"]})
