"""Boxes, masks and pictures against NumPy's decoding of other engines' outputs, and the
walk-throughs as their page gives them. `pytest -s` prints the measured figures."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import cv2
import numpy as np
import onnx
import onnxruntime
import pytest
from ai_edge_litert.interpreter import Interpreter
from onnx import TensorProto, helper, numpy_helper
from PIL import Image

ROOT = Path(__file__).resolve().parents[2]
DATA = Path(os.environ.get("ACL_SHARED", ROOT.parent / "shared")).resolve() / "data"
EDGES = ["left", "top", "right", "bottom"]
NUMBER = r"\d+(?:[.,]\d+)*"


# ---- Decoding, as each model's authors describe it ----


def ask_onnx_runtime(model, pixels):
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    planes = np.ascontiguousarray(pixels.transpose(2, 0, 1)[None], np.float32)
    return [output[0] for output in session.run(None, {session.get_inputs()[0].name: planes})]


def corners_of(centres, sizes):
    return np.hstack([centres - sizes / 2, centres + sizes / 2])


def overlap(a, b):
    both = np.clip(np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2]), 0, None).prod()
    return both / ((a[2:] - a[:2]).prod() + (b[2:] - b[:2]).prod() - both)


def detect(boxes, scores, picture, threshold, iou):
    """Each box's best class, suppressed within that class, and cut to the picture. Best first."""
    classes, best = scores.argmax(1), scores.max(1)
    shown = boxes.clip(0, picture.size * 2)
    candidates = np.flatnonzero((best >= threshold) & (shown[:, 2:] > shown[:, :2]).all(1))
    kept = []
    for i in sorted(candidates, key=lambda i: -best[i]):
        if all(classes[i] != classes[j] or overlap(boxes[i], boxes[j]) <= iou for j in kept):
            kept.append(i)
    return classes[kept], best[kept], shown[kept]


def letterbox(picture, size, centred):
    """The padded pixels, and a function that takes boxes back to the picture."""
    ratio = min(size[0] / picture.width, size[1] / picture.height)
    inner = [(round if centred else int)(side * ratio) for side in picture.size]
    left, top = [(size[axis] - inner[axis]) // 2 * centred for axis in (0, 1)]
    pixels = np.full((size[1], size[0], 3), 114, np.uint8)
    pixels[top : top + inner[1], left : left + inner[0]] = cv2.resize(np.array(picture), inner)
    return pixels, lambda boxes: (boxes - [left, top] * 2) / ratio


def expect_detections(name, answer, want, score_tolerance):
    classes, scores, boxes = want
    (got,) = [output["detections"] for output in answer["outputs"].values() if "width" in output]
    assert len(classes) > 0
    assert sorted(found["index"] for found in got) == sorted(classes)
    distances = np.abs(
        np.array([[found[edge] for edge in EDGES] for found in got]) - boxes[:, None]
    )
    distances = distances.max(2) + 1e9 * (classes[:, None] != [found["index"] for found in got])
    partners = distances.argmin(1)
    error = np.abs(scores - [got[i]["score"] for i in partners]).max()
    print(
        f"{name}: {len(got)} boxes within {distances.min(1).max():.4f} pixels, scores {error:.5f}"
    )
    assert sorted(partners) == list(range(len(got)))
    assert distances.min(1).max() <= 1
    assert error <= score_tolerance


# ---- The walk-throughs ----


def read_walkthroughs():
    """By heading, each command with the output that the page shows for it."""
    pages = {}
    for section in (ROOT / "docs/walkthroughs.md").read_text().split("\n## ")[1:]:
        code = "".join(re.findall(r"^    (.*\n)", section, re.MULTILINE)).replace("\\\n", "")
        if steps := [step.split("\n", 1) for step in ("\n" + code).split("\n$ ")[1:]]:
            pages[section.split("\n")[0]] = [[*step, ""][:2] for step in steps]
    return pages


WALKTHROUGHS = read_walkthroughs()


@pytest.fixture
def follow(tmp_path):
    """Runs a walk-through among the files that it names, and returns what each command printed."""
    if not (DATA / "models").is_dir():
        pytest.skip(f"there are no models in {DATA}; ACL_SHARED names the folder above it")
    for kind in ("models", "photos", "labels"):
        for path in (DATA / kind).iterdir():
            (tmp_path / path.name).symlink_to(path)

    def call(heading):
        printed = []
        for command, _ in WALKTHROUGHS[heading]:
            done = subprocess.run(
                shlex.split(command), cwd=tmp_path, capture_output=True, text=True
            )
            assert (done.returncode, done.stderr) == (0, ""), command
            printed.append(done.stdout)
        return printed

    return call


def photograph(name):
    return Image.open(DATA / "photos" / name).convert("RGB")


@pytest.mark.parametrize("heading", WALKTHROUGHS)
def test_a_walkthrough_prints_what_its_page_shows(follow, heading):
    for printed, (command, shown) in zip(follow(heading), WALKTHROUGHS[heading], strict=True):
        assert re.sub(NUMBER, "0", printed).split() == re.sub(NUMBER, "0", shown).split(), command
        for got, want in zip(re.findall(NUMBER, printed), re.findall(NUMBER, shown), strict=True):
            if got != want:  # instruction sets may round a score differently
                assert abs(float(got) - float(want)) <= 2e-4, command


def test_yolox_finds_the_dogs(follow, tool):
    follow("Objects")
    answer = tool("acl-run", "yolox.yaml", "pets.jpg", "--threshold=0.3", "--iou=0.45")
    picture = photograph("pets.jpg")
    pixels, undo = letterbox(picture, (416, 416), centred=False)
    (rows,) = ask_onnx_runtime(DATA / "models/yolox_nano.onnx", pixels[..., ::-1])
    cells = np.array([(x, y, s) for s in (8, 16, 32) for y, x in np.ndindex(416 // s, 416 // s)])
    boxes = corners_of(rows[:, :2] + cells[:, :2], np.exp(rows[:, 2:4])) * cells[:, 2:]
    want = detect(undo(boxes), rows[:, 4:5] * rows[:, 5:], picture, 0.3, 0.45)
    expect_detections("yolox_nano", answer, want, 0.01)
    assert [found["label"] for found in answer["outputs"]["output"]["detections"]].count("dog") > 1


def test_ultraface_finds_the_face(follow, tool):
    follow("Faces")
    answer = tool("acl-run", "ultraface.yaml", "grace_hopper.png")
    picture = photograph("grace_hopper.png")
    pixels = (cv2.resize(np.array(picture), (320, 240)) - 127.0) / 128
    scores, boxes = ask_onnx_runtime(DATA / "models/ultraface_rfb_320.onnx", pixels)
    want = detect(boxes * (picture.size * 2), scores * [0, 1], picture, 0.7, 0.3)
    expect_detections("ultraface", answer, want, 0.001)
    assert len(want[0]) == 1


def test_deeplab_outlines_the_bird(follow, tool, tmp_path):
    follow("A mask")
    answer = tool("acl-run", "deeplab.yaml", "bird_segmentation.png", "--save", "mask.npy")
    mask = np.load(tmp_path / "mask.npy").reshape(513, 513)
    (output,) = answer["outputs"].values()
    areas = {segment["index"]: segment["pixels"] for segment in output["segments"]}
    assert areas == dict(zip(*np.unique(mask, return_counts=True), strict=True))

    pixels = np.array(photograph("bird_segmentation.png"))
    tinted = (np.array(Image.open(tmp_path / "bird.png")) != pixels).any(2)
    assert tinted[mask != 0].all()
    assert tinted[mask == 0].mean() < 0.03  # the legend

    peer = Interpreter(str(DATA / "models/deeplabv3_mnv2_dm05_pascal_quant.tflite"))
    peer.allocate_tensors()
    peer.set_tensor(peer.get_input_details()[0]["index"], pixels[None])
    peer.invoke()
    peers_mask = peer.get_tensor(peer.get_output_details()[0]["index"]).reshape(513, 513)
    bird = np.array(Image.open(DATA / "photos/bird_segmentation_mask.png")) == 3
    ours, theirs = [((m == 3) & bird).sum() / ((m == 3) | bird).sum() for m in (mask, peers_mask)]
    print(f"deeplab: IoU {ours:.4f}, and LiteRT's {theirs:.4f}")
    assert ours >= 0.8 or abs(ours - theirs) <= 0.02


def test_mobilenet_says_macaw(follow):
    assert "macaw" in follow("Classes")[-1].splitlines()[2]


def test_super_resolution_gives_onnx_runtimes_picture(follow, tmp_path):
    follow("A picture")
    luma = Image.new("L", (224, 224))
    cat = photograph("chelsea.png").convert("L").resize((224, 149), Image.Resampling.BILINEAR)
    luma.paste(cat, (0, 37))
    (want,) = ask_onnx_runtime(DATA / "models/super_resolution.onnx", np.atleast_3d(luma) / 255)
    levels = (want[0, 3 * 37 : 3 * (37 + 149)] * 255).clip(0, 255)
    errors = np.abs(np.array(Image.open(tmp_path / "large.png")) - levels)
    print(f"super_resolution: within {errors.max():.2f} levels")
    assert errors.max() <= 1


# ---- Small detectors with random weights ----

SIZE = (96, 64)  # of their input: width and height


def head(name, stride, anchors, scales, offsets):
    """A convolution with a row for each anchor of each cell, times `scales`, plus `offsets`."""
    rng = np.random.default_rng([stride, len(scales)])
    weights = rng.normal(size=(anchors * len(scales), 3, stride, stride))
    constants = {
        "weights": np.float32((weights - weights.mean((1, 2, 3), keepdims=True)) * 3 / stride),
        "shape": np.int64([1, -1, len(scales)]),
        "scales": np.float32(scales),
        "offsets": np.float32(offsets),
    }
    steps = [
        ("Conv", ["weights"], {"strides": [stride] * 2}),
        ("Transpose", [], {"perm": [0, 2, 3, 1]}),
        ("Reshape", ["shape"], {}),
        ("Sigmoid", [], {}),
        ("Mul", ["scales"], {}),
        ("Add", ["offsets"], {}),
    ]
    values = ["images", *[f"{name}_{i}" for i in range(1, len(steps))], name]
    nodes = [
        helper.make_node(op, [values[i], *[f"{name}_{c}" for c in more]], [values[i + 1]], **keys)
        for i, (op, more, keys) in enumerate(steps)
    ]
    return nodes, [numpy_helper.from_array(v, f"{name}_{k}") for k, v in constants.items()]


def save_detector(path, heads, last_nodes):
    graph = helper.make_graph(
        [node for nodes, _ in heads for node in nodes] + last_nodes,
        "detector",
        [helper.make_tensor_value_info("images", TensorProto.FLOAT, [1, 3, *SIZE[::-1]])],
        [helper.make_tensor_value_info(n.output[0], TensorProto.FLOAT, None) for n in last_nodes],
        [constant for _, constants in heads for constant in constants],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=9)
    onnx.save(model, path)
    return path


@pytest.fixture(params=[(192, 64), (96, 192)], ids=["wide", "tall"])
def picture(request, tmp_path):
    """It shrinks by whole factors, which resize exactly: one level could change what survives."""
    noise = np.random.default_rng(1).integers(0, 256, (*request.param[::-1], 3), np.uint8)
    Image.fromarray(noise).save(tmp_path / "noise.png")
    return Image.fromarray(noise)


def import_and_run(tool, model, *flags):
    words = ["acl-import", model, "-o", "net.yaml", *flags]
    subprocess.run(words, cwd=model.parent, check=True, stdout=subprocess.DEVNULL)
    return tool("acl-run", "net.yaml", "noise.png", "--threshold=0.5", "--iou=0.3")


@pytest.mark.parametrize("version", ["yolov5", "yolov8"])
def test_yolo_decoding(tool, tmp_path, picture, version):
    has_objectness = version == "yolov5"
    fields = 3 + has_objectness
    heads = [head("rows", 8, 2, [*SIZE, 30, 30] + [1] * fields, [0, 0, 8, 8] + [0] * fields)]
    perm = [0, 1, 2] if has_objectness else [0, 2, 1]
    last = helper.make_node("Transpose", ["rows"], ["output"], perm=perm)
    model = save_detector(tmp_path / "net.onnx", heads, [last])

    pixels, undo = letterbox(picture, SIZE, centred=True)
    (rows,) = ask_onnx_runtime(model, pixels / 255)
    rows = rows if has_objectness else rows.T
    scores = rows[:, 4:5] * rows[:, 5:] if has_objectness else rows[:, 4:]
    want = detect(undo(corners_of(rows[:, :2], rows[:, 2:4])), scores, picture, 0.5, 0.3)
    expect_detections(version, import_and_run(tool, model, "--preset", version), want, 1e-4)


def ssd_anchors(strides):
    """TensorFlow's, from sizes 0.2 to 0.95: y, x, height and width, as fractions of the input."""
    sizes = [*np.linspace(0.2, 0.95, len(strides)), 1]
    unit = min(SIZE) / np.array(SIZE[::-1])
    for layer, stride in enumerate(strides):
        shapes = [(sizes[layer], ratio) for ratio in (1, 2, 1 / 2, 3, 1 / 3)]
        shapes.append((np.sqrt(sizes[layer] * sizes[layer + 1]), 1))
        grid = np.array(SIZE[::-1]) // stride
        for cell in np.ndindex(*grid):
            for size, ratio in shapes if layer else [(0.1, 1), *shapes[1:3]]:
                yield [*(np.add(cell, 0.5) / grid), *(size * unit * ratio ** np.array([-0.5, 0.5]))]


def test_ssd_decoding(tool, tmp_path, picture):
    layers = {8: 3, 16: 6, 32: 6}  # the anchors in a cell, by stride
    heads, last = [], []
    for name, scales in {"boxes": [8] * 4, "scores": [8] * 3}.items():
        heads += [head(f"{name}{s}", s, n, scales, [-4] * len(scales)) for s, n in layers.items()]
        last.append(helper.make_node("Concat", [f"{name}{s}" for s in layers], [name], axis=1))
    model = save_detector(tmp_path / "net.onnx", heads, last)

    offsets, logits = ask_onnx_runtime(model, cv2.resize(np.array(picture), SIZE) / 255)
    anchors = np.array(list(ssd_anchors(layers)))
    centres = anchors[:, :2] + offsets[:, :2] / 10 * anchors[:, 2:]
    sizes = np.exp(offsets[:, 2:] / 5) * anchors[:, 2:]
    boxes = corners_of(centres[:, ::-1], sizes[:, ::-1]) * (picture.size * 2)
    scores = np.exp(logits) / np.exp(logits).sum(1, keepdims=True) * [0, 1, 1]
    flags = "--preset=ssd --range=0,1 --with=strides=8,16,32 --with=activation=softmax"
    answer = import_and_run(tool, model, *flags.split())
    expect_detections("ssd", answer, detect(boxes, scores, picture, 0.5, 0.3), 1e-4)


def test_the_readme_shows_the_walkthroughs_dogs():
    shown = WALKTHROUGHS["Objects"][-1][1].strip()
    assert shown in (ROOT / "README.md").read_text().replace("\n    ", "\n")
