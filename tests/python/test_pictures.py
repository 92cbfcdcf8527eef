"""Pictures in; classes, detections, masks and pictures out."""

import gc
import pickle

import numpy as np
import PIL.Image
import pytest

import aclengine
from conftest import FASHION

PIXELS = np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8)


@pytest.fixture
def copier(graph):
    """A model whose output is its input, of any size, presented as `kind`."""

    def make(kind):
        return aclengine.Model(
            graph(f"""\
inputs: {{x: {{shape: [1, 3, h, w], image: {{}}}}}}
nodes: [{{name: y, op: relu}}]
outputs: {{y: {{{kind}}}}}
""")
        ).executor()

    return make


def test_classes_are_acl_runs_from_any_source(fashion, pictures, acl_run):
    executor = fashion.executor()
    for path, result in zip(pictures, acl_run(FASHION / "fashion.yaml", *pictures), strict=True):
        due = result["outputs"]["clothing"]["classes"]
        best = executor.classify(path)
        assert best[0].label.lower() == path.stem
        assert [(each.index, np.float32(each.score)) for each in best] == [
            (each["index"], np.float32(each["score"])) for each in due
        ]
        with PIL.Image.open(path) as pillow:
            for source in (str(path), path.read_bytes(), pillow, np.asarray(pillow)):
                assert executor.classify(source) == best
    assert len(executor.classify(pictures[0], top=2**70)) == 10


def test_a_list_goes_through_in_batches(fashion, pictures):
    found = fashion.executor(dims={"batch": 2}).classify(pictures, top=1)
    assert [best.label.lower() for (best,) in found] == [path.stem for path in pictures]
    executor = fashion.executor()
    assert executor.classify([]) == []
    scores = executor.run(pictures)["clothing"]
    assert scores.argmax(1).tolist() == [best.index for (best,) in found]
    assert executor.classify(pictures[0])[0].index == found[0][0].index


def test_arrays_are_wrapped_whatever_their_strides():
    for pixels in (PIXELS, PIXELS[1:4, 2:7], PIXELS[::-1], PIXELS[:, ::2], PIXELS[:1, :1]):
        assert (aclengine.Image(pixels).to_array() == pixels).all()
    assert (np.asarray(aclengine.Image(PIXELS, "bgr")) == PIXELS[..., ::-1]).all()

    frame = PIXELS.copy()
    window = aclengine.Image(frame[1:4, 2:7])
    frame[:] = 7
    del frame
    assert (window.width, window.height) == (5, 3) and (window.to_array() == 7).all()


def test_nv12_without_colour_is_gray():
    luma, chroma = PIXELS[..., 0], np.full((3, 8), 128, np.uint8)
    frame = aclengine.Image.from_nv12(luma, chroma, "bt601_full")
    assert (frame.to_array() == luma[..., None]).all()
    with pytest.raises(ValueError, match="3 rows of 8"):
        aclengine.Image.from_nv12(luma, chroma[:2])


def test_what_is_no_picture_raises(fashion, pictures):
    executor = fashion.executor()
    for source in (None, b"", b"text", PIXELS / 255, PIXELS[None], PIXELS[:0], PIXELS[..., :2]):
        with pytest.raises((TypeError, ValueError)):
            executor.classify(source)
    with pytest.raises(ValueError, match="4 channels"):
        aclengine.Image(PIXELS, "rgba")
    with pytest.raises(aclengine.ArgumentError, match=r"'clothing' \(classes\)"):
        executor.detect(pictures[0])


def test_pictures_of_several_sizes_come_back(copier, tmp_path):
    given = [PIXELS, PIXELS[:4], PIXELS[2:]]
    made = copier("picture: true").transform(given)
    gc.collect()
    for picture, pixels in zip(made, given, strict=True):
        picture.save(tmp_path / "made.png")
        with PIL.Image.open(tmp_path / "made.png") as saved:
            assert (np.asarray(saved) == pixels).all()


def test_a_mask_has_each_pixels_best_class(copier):
    mask = copier("mask: true, labels: [red, green, blue]").segment(PIXELS)
    classes = mask.classes
    counts = dict(zip(("red", "green", "blue"), np.bincount(PIXELS.argmax(2).flat), strict=True))
    assert {each.label: each.pixels for each in mask.segments} == counts
    assert (mask.draw().to_array() != PIXELS).any()
    assert pickle.loads(pickle.dumps(mask)).segments == mask.segments
    del mask
    gc.collect()
    assert (classes == PIXELS.argmax(2)).all()


def test_detections_lie_on_the_picture_given(graph):
    body = """\
inputs: {x: {shape: [1, 3, 100, 100], image: {}}}
constants:
  found: {shape: [1, 2, 6], value: [10, 20, 50, 60, 0.75, 1, 70, 70, 90, 90, 0.5, 0]}
nodes: [{name: y, op: identity, in: found}, {name: z, op: relu, in: x}]
outputs: {z: {}, y: {boxes: true, labels: [cat, dog]}}
"""
    black = np.zeros((200, 400, 3), np.uint8)
    with aclengine.Model(graph(body)).executor() as executor:
        found = executor.detect(black)
        assert executor.detect(black, threshold=0.6) == found[:1]
    assert [(each.label, each.score) for each in found] == [("dog", 0.75), ("cat", 0.5)]
    assert found[0].box == pytest.approx((40, 40, 200, 120))
    drawn = found.draw().to_array()
    assert drawn[100, 38:43].any() and not drawn[100, 120].any() and not black.any()

    travelled = pickle.loads(pickle.dumps(found))
    assert travelled == found
    with pytest.raises(aclengine.ArgumentError, match="pickled"):
        travelled.draw()
