"""A model that does not say how pictures go in is told when it is loaded."""

import pickle

import numpy as np
import onnx.parser
import pytest

import aclengine

WHITE = aclengine.Image(np.full((4, 4, 3), 255, np.uint8))


@pytest.fixture
def means(tmp_path):
    """Gives the mean of each channel."""
    text = """<ir_version: 8, opset_import: ["": 17]>
        means (float[1,3,h,w] x) => (float[1,3] y) {
            pooled = GlobalAveragePool(x)
            y = Flatten(pooled)
        }"""
    onnx.save(onnx.parser.parse_model(text), tmp_path / "means.onnx")
    return tmp_path / "means.onnx"


def test_a_range_is_not_guessed(means):
    for model in (aclengine.Model(means), aclengine.Model.from_bytes(means.read_bytes())):
        with pytest.raises(aclengine.ArgumentError, match=r"preset.*range"):
            model.executor().classify(WHITE)
        assert model.executor().run(np.ones((1, 3, 2, 2), np.float32))["y"].tolist() == [[1, 1, 1]]


def test_image_keys_are_applied_and_pickled(means):
    keys = {"range": (0, 255), "mean": np.float32([5, 15, 25]), "std": 10, "exif": False}
    keys |= {"size": (8, 2), "input": ["x"], "fit": None}
    models = [
        aclengine.Model(means, image=keys),
        aclengine.Model.from_bytes(means.read_bytes(), image=keys),
    ]
    keys.clear()
    for model in models + pickle.loads(pickle.dumps(models)):
        executor = model.executor()
        assert executor.run(WHITE)["y"].tolist() == [[25, 24, 23]]
        assert executor.inputs[0].shape == (1, 3, 2, 8)


def test_a_preset_and_labels_are_applied_and_pickled(means, tmp_path_factory):
    labels = tmp_path_factory.mktemp("elsewhere") / "names.txt"
    labels.write_text("red\ngreen\nblue\n")
    pickled = pickle.dumps(aclengine.Model(means, preset="imagenet", labels=labels))
    labels.unlink()
    levels = (1 - np.array([0.485, 0.456, 0.406])) / [0.229, 0.224, 0.225]
    best = pickle.loads(pickled).executor().classify(WHITE)[0]
    assert best.label == "blue"
    assert best.score == pytest.approx(np.exp(levels[2]) / np.exp(levels).sum(), rel=1e-3)
    raw = aclengine.Model(means, preset="imagenet", result={"softmax": False})
    assert raw.executor().classify(WHITE)[0].score == pytest.approx(levels[2], rel=1e-3)


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"preset": "imagnet"}, "one of imagenet"),
        ({"image": {"rnage": (0, 1)}}, "did you mean 'range'"),
        ({"image": {"size": 0}}, "a width and a height"),
        ({"result": {"kind": "box"}}, "classes, boxes, mask or picture"),
        ({"result": {"softmax": 3}}, "true or false"),
    ],
)
def test_a_wrong_keyword_is_named(means, keywords, words):
    with pytest.raises(aclengine.ArgumentError, match=words):
        aclengine.Model(means, **keywords)


def test_a_check_takes_them_too(means):
    assert aclengine.check(means, preset="imagenet").plan.inputs[0].shape == (1, 3, 224, 224)
    assert not aclengine.check(means, preset="yolov5")


@pytest.mark.parametrize(
    ("shape", "keys"),
    [
        ("1,64", {"fit": "stretch"}),
        ("1,64", {"input": "x"}),
        ("1,2,8,8", {"alpha": "keep"}),
        ("1,4,8,8", {"alpha": "keep"}),
        ("1,8,8,4", {"alpha": "keep"}),
    ],
)
def test_nor_is_it_where_only_a_key_makes_room_for_a_picture(shape, keys, tmp_path):
    text = f"""<ir_version: 8, opset_import: ["": 17]>
        largest (float[{shape}] x) => (float y) {{ y = ReduceMax<keepdims=0>(x) }}"""
    onnx.save(onnx.parser.parse_model(text), path := tmp_path / "m.onnx")
    with pytest.raises(aclengine.ArgumentError, match=r"preset.*range"):
        aclengine.Model(path, image=keys).executor().run(WHITE)
    assert aclengine.Model(path, image=keys | {"range": (0, 7)}).executor().run(WHITE)["y"] == 7
