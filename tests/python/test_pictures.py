"""Pictures in; classes, detections, masks and pictures out."""

import gc
import io
import pickle
import struct
import zlib

import numpy as np
import PIL.Image
import PIL.ImageOps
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


def saved_by_pillow(mode, kind, **options):
    random = np.random.default_rng(0)
    picture = PIL.Image.fromarray(random.integers(0, 256, (9, 14, 4), np.uint8))
    if mode == "I;16":
        picture = PIL.Image.fromarray(np.arange(0, 63000, 500, np.uint16).reshape(9, 14))
    elif mode == "P":
        picture = picture.convert("RGB").quantize(20)
    picture.convert(mode).save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


@pytest.mark.parametrize(
    ("mode", "kind", "options"),
    [
        *((mode, "PNG", {}) for mode in ("1", "L", "LA", "P", "RGB", "RGBA", "I;16")),
        *((mode, "PNG", {"transparency": 0}) for mode in ("1", "L", "P", "I;16")),
        ("P", "PNG", {"transparency": bytes(range(0, 200, 10))}),
        *((mode, "JPEG", {"subsampling": 0}) for mode in ("L", "RGB", "CMYK")),
        *((mode, "PPM", {}) for mode in ("1", "L", "RGB", "I;16")),
        *((mode, "BMP", {}) for mode in ("1", "P", "RGB")),
    ],
)
def test_a_pillow_image_gives_the_pixels_of_its_file(mode, kind, options):
    exif = PIL.Image.Exif()
    for exif[0x0112] in range(1, 9):
        file = saved_by_pillow(mode, kind, exif=exif, **options)
        got = aclengine.Image(PIL.Image.open(io.BytesIO(file))).to_array("rgba")
        want = aclengine.Image(file).to_array("rgba")
        assert got.shape == want.shape
        assert np.abs(got.astype(int) - want).max() <= (4 if kind == "JPEG" else 0)


@pytest.mark.parametrize(
    ("depth", "color_type", "row", "key"),
    [
        (2, 0, b"\x60", [2]),
        (4, 0, b"\x1f", [15]),
        (8, 0, b"\xff\x0f", [15]),
        (
            16,
            2,
            struct.pack(">6H", 0x3400, 0x7800, 0x100, 0x1234, 0x5678, 0x9A01),
            [0x1234, 0x5678, 0x9A01],
        ),
    ],
)
def test_a_transparent_level_is_found_at_any_depth(depth, color_type, row, key):
    """Of two pixels, the second has it."""
    chunks = {
        b"IHDR": struct.pack(">2I2B3x", 2, 1, depth, color_type),
        b"tRNS": struct.pack(f">{len(key)}H", *key),
        b"IDAT": zlib.compress(b"\0" + row),
        b"IEND": b"",
    }
    file = b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        for kind, data in chunks.items()
    )
    opened = PIL.Image.open(io.BytesIO(file))
    for source in (file, opened, opened):  # which the first use has loaded
        assert aclengine.Image(source).to_array("rgba")[0, :, 3].tolist() == [255, 0]


def test_a_pillow_image_is_turned_once_and_only_if_the_graph_asks(tmp_path):
    exif = PIL.Image.Exif()
    exif[0x0112] = 6
    stored = np.asarray(PIL.Image.open(io.BytesIO(saved_by_pillow("RGB", "PNG"))))
    for kind in ("TIFF", "PNG"):
        opened = PIL.Image.open(io.BytesIO(saved_by_pillow("RGB", kind, exif=exif)))
        for source in (opened, PIL.ImageOps.exif_transpose(opened)):
            assert np.array_equal(aclengine.Image(source), np.rot90(stored, -1))
    (tmp_path / "m.yaml").write_text(
        "{format: 1, inputs: {x: {shape: [9, 14, 3], type: u8, image: {exif: false}}},"
        " nodes: [{name: y, op: identity}], outputs: [y]}"
    )
    model = aclengine.Model(tmp_path / "m.yaml")
    assert np.array_equal(model.executor().run(opened)["y"], stored)


@pytest.mark.parametrize("mode", ["I", "F"])
def test_a_pillow_image_with_no_white_level_is_refused(mode):
    with pytest.raises(aclengine.ArgumentError, match=f"mode {mode} .* white"):
        aclengine.Image(PIL.Image.new(mode, (2, 2), 1))


def test_a_pickled_picture_keeps_its_alpha():
    pixels = np.arange(24, dtype=np.uint8).reshape(2, 3, 4)
    copy = pickle.loads(pickle.dumps(aclengine.Image(pixels)))
    assert np.array_equal(copy.to_array("rgba"), pixels)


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
