"""acl-run's decoding and preprocessing against Pillow and OpenCV, on generated pictures."""

import io
import struct
import subprocess
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

PILLOW = {
    "nearest": Image.Resampling.NEAREST,
    "bilinear": Image.Resampling.BILINEAR,
    "bicubic": Image.Resampling.BICUBIC,
}
OPENCV = {"nearest": cv2.INTER_NEAREST, "bilinear": cv2.INTER_LINEAR, "bicubic": cv2.INTER_CUBIC}
SIZES = [
    (224, 224),
    (97, 31),
    (150, 100),
    (100, 200),
    (700, 333),
    (300, 7),
    (280, 50),
    (400, 150),
    (1, 1),
]


def noise(mode="RGB", size=(300, 200)):
    """Noise hides no error of position, and makes cubic filters overshoot."""
    pixels = np.random.default_rng(0).integers(0, 256, (size[1], size[0], 4), np.uint8)
    return Image.fromarray(pixels).convert(mode)


@pytest.fixture
def expect(tmp_path):
    """Saves a picture, feeds it to a graph that returns its input, and compares the levels."""

    def check(picture, settings, want, levels=0, name="in.png", **options):
        if isinstance(picture, bytes):
            (tmp_path / name).write_bytes(picture)
        else:
            picture.save(tmp_path / name, **options)
        want = np.atleast_3d(want(Image.open(tmp_path / name)) if callable(want) else want)
        want = (want if "nhwc" in settings else want.transpose(2, 0, 1))[None]
        (tmp_path / "m.yaml").write_text(
            "format: 1\n"
            f"inputs: {{x: {{shape: {list(want.shape)}, type: u8, image: {{{settings}}}}}}}\n"
            "nodes: [{name: y, op: identity}]\n"
            "outputs: [y]\n"
        )
        subprocess.run(["acl-run", "m.yaml", name, "--save", "y.npy"], cwd=tmp_path, check=True)
        got = np.load(tmp_path / "y.npy")
        assert got.shape == want.shape
        assert np.abs(got.astype(int) - want).max() <= levels

    return check


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("name", PILLOW)
@pytest.mark.parametrize("mode", ["RGB", "L", "RGBA", "LA"])
def test_resizing_equals_pillow(expect, mode, name, size):
    alpha = "keep" if "A" in mode else "drop"
    expect(noise(mode), f"filter: {name}, alpha: {alpha}", noise(mode).resize(size, PILLOW[name]))


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("name", OPENCV)
def test_resizing_is_within_a_level_of_opencv(expect, name, size):
    want = cv2.resize(np.asarray(noise())[:, :, ::-1], size, interpolation=OPENCV[name])
    expect(noise(), f"filter: {name}, like: opencv, color: bgr, layout: nhwc", want, 1)


def test_gray_equals_each_librarys_luma(expect):
    expect(noise(), "", noise().convert("L").resize((40, 50), PILLOW["bilinear"]))
    expect(noise(), "like: opencv", cv2.cvtColor(np.asarray(noise()), cv2.COLOR_RGB2GRAY))


@pytest.mark.parametrize("mode", ["RGBA", "LA"])
def test_alpha_is_dropped_or_blended(expect, mode):
    picture = noise(mode)
    expect(picture, "", picture.convert("RGB"))
    behind = Image.new("RGBA", picture.size, (255, 90, 0))
    want = Image.alpha_composite(behind, picture.convert("RGBA")).convert("RGB")
    expect(picture, "alpha: blend, fill: [255, 90, 0]", want)


@pytest.mark.parametrize("name", PILLOW)
@pytest.mark.parametrize(
    ("size", "scaled", "corner"),
    [
        ((300, 200), (96, 64), (20, 4)),
        ((101, 333), (64, 211), (4, 78)),
        ((40, 41), (64, 65), (4, 4)),
    ],
)
def test_a_crop_equals_the_middle_of_the_whole(expect, name, size, scaled, corner):
    picture = noise(size=size)
    want = picture.resize(scaled, PILLOW[name]).crop((*corner, corner[0] + 56, corner[1] + 56))
    expect(picture, f"fit: crop, resize: 64, filter: {name}", want)


@pytest.mark.parametrize(("align", "height", "top"), [("center", 43, 10), ("top_left", 42, 0)])
def test_letterbox(expect, align, height, top):
    want = np.full((64, 64, 3), 114, np.uint8)
    want[top : top + height] = cv2.resize(np.asarray(noise()), (64, height))
    expect(noise(), f"fit: letterbox, align: {align}, fill: 114, like: opencv", want, 1)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_png_is_turned_before_it_is_resized(expect, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation

    def upright(saved):
        return ImageOps.exif_transpose(saved).resize((50, 70), PILLOW["bicubic"])

    expect(noise(), "filter: bicubic", upright, exif=exif)
    expect(noise(), "exif: false", noise(), exif=exif)


@pytest.mark.parametrize("mode", ["RGB", "L", "CMYK"])
@pytest.mark.parametrize(
    "options", [{"subsampling": 0}, {"progressive": True}, {"restart_marker_rows": 1}]
)
def test_jpeg(expect, mode, options):
    smooth = noise(size=(12, 9)).resize((131, 97)).convert(mode)
    expect(smooth, "", lambda saved: saved.convert("RGB"), 4, "in.jpg", quality=95, **options)


def encoded(picture, kind, **options):
    picture.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def exif_of(tags):
    exif = Image.Exif()
    exif.update(tags)
    return exif.tobytes()


XMP = ['<rdf:Description tiff:Orientation="{}"/>', "<tiff:Orientation>{}</tiff:Orientation>"]
ORIENTATION, MAKER = 0x0112, 0x010F


@pytest.mark.parametrize("xmp", XMP)
@pytest.mark.parametrize(
    ("tags", "orientation"),
    [
        (None, 6),
        ({MAKER: "a"}, 6),
        ({ORIENTATION: 1}, 1),
        ({ORIENTATION: 0}, 0),
        ({ORIENTATION: 3}, 3),
    ],
)
def test_a_jpeg_stands_as_its_xmp_says_unless_its_exif_does(expect, xmp, tags, orientation):
    smooth = noise(size=(12, 9)).resize((131, 97))
    file = encoded(smooth, "JPEG", xmp=xmp.format(6).encode(), exif=exif_of(tags) if tags else b"")
    assert Image.open(io.BytesIO(file)).getexif()[ORIENTATION] == orientation
    expect(file, "", ImageOps.exif_transpose, 4, "in.jpg")


def chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def text_chunk(kind, keyword, text):
    fields = {"tEXt": b"", "zTXt": b"\0", "iTXt": b"\0\0en\0a\0", "iTXt zipped": b"\1\0\0\0"}[kind]
    data = zlib.compress(text.encode()) if "z" in kind else text.encode()
    return chunk(kind[:4].encode(), keyword + b"\0" + fields + data)


@pytest.mark.parametrize("place", [33, -12], ids=["before the pixels", "after them"])
@pytest.mark.parametrize("kind", ["tEXt", "zTXt", "iTXt", "iTXt zipped"])
def test_a_png_stands_as_its_exif_its_raw_profile_or_its_xmp_says(expect, kind, place):
    def raw(tags):
        data = exif_of(tags)
        text = f"\nexif\n{len(data):8}\n{data.hex(chr(10), -9)}\n"
        return text_chunk(kind, b"Raw profile type exif", text)

    file = encoded(noise(size=(5, 3)), "PNG")
    xmp = text_chunk(kind, b"XML:com.adobe.xmp", XMP[0].format(6))
    for chunks, orientation in (
        (xmp, 6),
        (raw({MAKER: "a", ORIENTATION: 8}) + xmp, 8),
        (raw({MAKER: "a"}) + xmp, 6),
        (chunk(b"eXIf", exif_of({ORIENTATION: 3})[6:]) + raw({ORIENTATION: 8}) + xmp, 3),
        (chunk(b"eXIf", exif_of({MAKER: "a"})[6:]) + raw({ORIENTATION: 8}) + xmp, 6),
    ):
        whole = file[:place] + chunks + file[place:]
        assert Image.open(io.BytesIO(whole)).getexif()[ORIENTATION] == orientation
        expect(whole, "", ImageOps.exif_transpose)


ADAM7 = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2)]
DEPTHS = {0: (1, 2, 4, 8, 16), 2: (8, 16), 3: (1, 2, 4, 8), 4: (8, 16), 6: (8, 16)}


@pytest.mark.parametrize("interlaced", [False, True])
@pytest.mark.parametrize(("color", "depth"), [(c, d) for c in DEPTHS for d in DEPTHS[c]])
def test_png_of_every_type_and_depth(expect, color, depth, interlaced):
    random = np.random.default_rng(0)
    samples = random.integers(0, 2**depth, (11, 13, {2: 3, 4: 2, 6: 4}.get(color, 1)))
    palette = random.integers(0, 256, (256, 3), np.uint8)[: 2**depth]
    passes = [*ADAM7, (1, 0, 2, 1)] if interlaced else [(0, 0, 1, 1)]
    rows = [row for y, x, down, across in passes for row in samples[y::down, x::across]]
    bits = [row.reshape(-1, 1) >> np.arange(depth)[::-1] & 1 for row in rows]
    data = zlib.compress(b"".join(b"\0" + np.packbits(row).tobytes() for row in bits))
    chunks = [chunk(b"IHDR", struct.pack(">2I2B2xB", 13, 11, depth, color, interlaced))]
    chunks += [chunk(b"PLTE", palette.tobytes())] * (color == 3)
    chunks += [chunk(b"teSt", bytes(9_000_000 * interlaced)), chunk(b"IDAT", data[:9])]
    chunks += [chunk(b"IDAT", data[9:] + b"padding"), chunk(b"IDAT", b""), chunk(b"IEND", b"")]
    levels = samples >> 8 if depth == 16 else samples * 255 // (2**depth - 1)
    want = palette[samples[..., 0]] if color == 3 else levels
    expect(b"\x89PNG\r\n\x1a\n" + b"".join(chunks), "alpha: keep" if color > 3 else "", want)


@pytest.mark.parametrize("mode", ["RGB", "L"])
@pytest.mark.parametrize("quality", [30, 100])
def test_a_webcams_jpeg_has_no_huffman_tables(expect, mode, quality):
    webcam = whole = encoded(noise(mode), "JPEG", quality=quality, subsampling=0)
    while (at := webcam.find(b"\xff\xc4")) > 0:
        webcam = webcam[:at] + webcam[at + 2 + int.from_bytes(webcam[at + 2 : at + 4]) :]
    assert len(webcam) < len(whole)
    expect(webcam, "", Image.open(io.BytesIO(whole)), 4, "in.jpg")


@pytest.mark.parametrize("gap", [1, 2, 84, 5000])
@pytest.mark.parametrize("mode", ["1", "L", "P", "RGB", "RGBA", "bit fields"])
def test_a_bmp_may_have_a_gap_before_its_pixels(expect, mode, gap):
    picture = noise(size=(37, 11))
    picture = (
        picture.quantize(9) if mode == "P" else picture.convert(mode.replace("bit fields", "RGBA"))
    )
    file, inserted = bytearray(encoded(picture, "BMP")), b"\x55" * gap
    if mode == "bit fields":
        file[30], inserted = 3, struct.pack("<3I", 0xFF0000, 0xFF00, 0xFF) + inserted
    (start,) = struct.unpack_from("<I", file, 10)
    file[start:start] = inserted
    struct.pack_into("<I", file, 10, start + len(inserted))
    expect(bytes(file), "", picture.convert("RGB"), name="in.bmp")


@pytest.mark.parametrize("mode", ["1", "L", "P", "RGB", "RGBA"])
def test_bmp(expect, mode):
    picture = noise().resize((37, 11)).convert("RGB").convert(mode)
    expect(picture, "", lambda saved: saved.convert("RGB"), name="in.bmp")


@pytest.mark.parametrize("mode", ["1", "L", "RGB"])
def test_pnm_as_bytes(expect, mode):
    picture = noise(mode, (37, 11))
    expect(picture, "", picture.convert("RGB"), name="in.pnm")


@pytest.mark.parametrize(("kind", "most"), [("P2", 31), ("P3", 255), ("P3", 1023), ("P6", 65535)])
def test_pnm_as_text_and_with_other_maxima(expect, kind, most):
    samples = np.random.default_rng(0).integers(0, most + 1, 35 * (1 if kind == "P2" else 3))
    text = " ".join(map(str, samples)).encode()
    body = samples.astype(">u2").tobytes() if kind == "P6" else text
    file = f"{kind}\n# a comment\n7 5\n{most}\n".encode() + body
    expect(file, "", lambda saved: saved.convert("RGB"), name="in.pnm")
