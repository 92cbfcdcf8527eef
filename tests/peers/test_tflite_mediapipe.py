"""MediaPipe's custom operators, which LiteRT lacks, against their arithmetic."""

import struct

import numpy as np
import pytest
from flatbuffers import flexbuffers

from test_tflite_import import answer, errors
from tflite_models import Model, Operator, Tensor, ask_engine, expect_same, fed, noise

SAME, VALID = 1, 2


def custom(name, inputs, given=None, version=1, outputs=None):
    given = flexbuffers.Dumps(given) if isinstance(given, dict) else given
    model = Model(Operator(name, inputs, outputs or [Tensor()], given))
    model.file.operatorCodes[0].version = version
    return model


def expect(folder, model, want):
    np.testing.assert_allclose(answer(folder, model), want, rtol=1e-4, atol=1e-4)


def window(padding, strides, kernel, activation=0):
    return struct.pack("<10i", padding, *strides[::-1], *kernel[::-1], activation, 0, 0, 0, 0)


@pytest.mark.parametrize(
    ("padding", "strides", "kernel"),
    [
        (SAME, (2, 2), (2, 2)),
        (SAME, (1, 2), (3, 5)),
        (VALID, (2, 3), (3, 2)),
        (SAME, (1, 1), (9, 9)),
    ],
)
def test_pooling_gives_each_maximums_place_in_its_window(tmp_path, padding, strides, kernel):
    x = fed(2, 7, 8, 3, signature=[-1, -1, -1, 3])
    totals = [
        max((-(-n // s) - 1) * s + k - n, 0) * (padding == SAME)
        for n, s, k in zip(x.shape[1:3], strides, kernel, strict=True)
    ]
    pads = [(0, 0), *((total // 2, total - total // 2) for total in totals), (0, 0)]
    padded = np.pad(x.data, pads, constant_values=-np.inf)
    windows = np.lib.stride_tricks.sliding_window_view(padded, kernel, (1, 2))
    windows = windows[:, :: strides[0], :: strides[1]]
    windows = windows.reshape(*windows.shape[:4], -1)
    outputs = [Tensor(name="y"), Tensor(name="places")]
    model = custom("MaxPoolingWithArgmax2D", [x], window(padding, strides, kernel, 2), 1, outputs)
    want = {"y": windows.max(-1).clip(-1, 1), "places": np.float32(windows.argmax(-1) + 0.1)}
    expect_same(ask_engine(tmp_path, model.contents(), model.feed), want)


def test_unpooling_puts_each_element_in_its_place(tmp_path):
    x, places = fed(2, 3, 4, 5, signature=[-1, 3, 4, 5]), abs(noise(2, 3, 4, 5, dtype=np.int32)) % 6
    want = np.zeros((2, 6, 12, 5))
    for (n, row, column, c), place in np.ndenumerate(places):
        want[n, 2 * row + place // 3, 3 * column + place % 3, c] = x.data[n, row, column, c]
    inputs = [x, Tensor(np.float32(places + 0.1))]
    expect(tmp_path, custom("MaxUnpooling2D", inputs, window(SAME, (2, 3), (2, 3))), want)


def interpolate(picture, points):
    """Each pixel counts by how near it is, along x and along y."""
    across, down = (
        np.maximum(1 - abs(points[..., i, None] - np.arange(picture.shape[1 - i])), 0)
        for i in (0, 1)
    )
    return np.einsum("ijy,ijx,yxc->ijc", down, across, picture)


@pytest.mark.parametrize("height", [1, 5])
def test_the_resampler_has_zeros_around_the_picture(tmp_path, height):
    x, points = fed(2, height, 6, 3), noise(2, height, 6, 2) * 2 + np.float32([3, height // 2])
    want = [interpolate(*pair) for pair in zip(x.data, points, strict=True)]
    expect(tmp_path, custom("Resampler", [x, Tensor(points)]), want)


MATRIX = np.float32([[[0.9, -0.4, 7, 0.35], [0.3, 1.1, 7, -1.25], [0, 0, 1, 0], [0, 0, 0, 1]]])


def moved(points, scale=1):
    return points @ MATRIX[0, :2, :2].T + scale * MATRIX[0, :2, 3]


@pytest.mark.parametrize(
    ("name", "version"),
    [("TransformTensor", 1), ("TransformTensorBilinear", 1), ("TransformTensorBilinear", 2)],
)
def test_a_transformed_picture_is_zero_beyond_the_outer_centres(tmp_path, name, version):
    x, half = fed(1, 5, 6, 3), 0.5 * (version == 2)
    points = moved(np.dstack(np.meshgrid(range(8), range(7))) + half) - half
    inside = ((points >= 0) & (points <= [5, 4])).all(-1, keepdims=True)
    model = custom(name, [x, Tensor(MATRIX)], None, version, [Tensor(shape=(1, 7, 8, 3))])
    expect(tmp_path, model, [interpolate(x.data[0], points) * inside])


@pytest.mark.parametrize("coordinates", [2, 3])
def test_transformed_landmarks_keep_their_depth(tmp_path, coordinates):
    points = noise(1, 5, coordinates)
    for version, shape, scale in ((1, (1, 1, 1, -1), 2.5), (2, points.shape, 1)):
        given = {"dimensions": coordinates, "scale": scale} if version == 1 else None
        inputs = [Tensor(points.reshape(shape)), Tensor(MATRIX)]
        want = np.concatenate([moved(points[..., :2], scale), points[..., 2:]], -1)
        expect(tmp_path, custom("TransformLandmarks", inputs, given, version), want.reshape(shape))


# Landmarks 0 to 3 are the corners of a rectangle, 10 by 4, whose long sides run along (-0.8, 0.6).
ALONG, ACROSS, CENTRE = np.array([[-0.8, 0.6], [-0.6, -0.8], [20, 30]])
SPOTS = [(-5, -2), (5, -2), (5, 2), (-5, 2), (1, 1), (40, 40)]
LANDMARKS = np.float32([[[*(CENTRE + a * ALONG + b * ACROSS), 9] for a, b in SPOTS]])
ENDS = {"left_rotation_idx": 0, "right_rotation_idx": 1}
CROP = ENDS | {"subset_idxs": [0, 1, 2, 3, 4], "output_width": 8, "output_height": 16}
CROP |= {"scale_x": 1.5, "scale_y": 2, "target_rotation_radians": 0.0}


def crop(given, version=2):
    x = Tensor(LANDMARKS if version == 2 else LANDMARKS.reshape(1, 1, 1, -1))
    return custom("Landmarks2TransformMatrix", [x], given, version)


def matrix_of(width, height, steps, gain=1):
    """Of the crop around the centre that has these vectors as its sides."""
    want = np.eye(4)
    want[:2, :2] = np.transpose([width / steps[0] * gain, height / steps[1] * gain])
    want[:2, 3] = (CENTRE - width / 2 - height / 2) * gain
    return [want]


def test_a_crop_lies_along_two_landmarks_and_around_the_others(tmp_path):
    expect(tmp_path, crop(CROP), matrix_of(15 * ALONG, 8 * ACROSS, (8, 16)))
    turned = crop(CROP | {"target_rotation_radians": np.pi / 2})
    expect(tmp_path, turned, matrix_of(-6 * ACROSS, 20 * ALONG, (8, 16)))


def test_a_crop_of_the_first_version_is_never_upside_down(tmp_path):
    given = ENDS | {"dimensions": 3, "landmarks_range": 50, "bbox_size_multiplier": 1.5}
    given |= {"input_hw": [101, 26], "output_hw": [16, 8], "subset": [0, 1, 2, 3]}
    want = matrix_of(-15 * ALONG, -6 * ACROSS, (7, 15), np.array([0.5, 2]))
    expect(tmp_path, crop(given, 1), want)


@pytest.mark.parametrize("vector", ["TypedVectorFromElements", "FixedTypedVectorFromElements"])
def test_options_may_be_written_in_any_way(tmp_path, vector):
    writer = flexbuffers.Builder()
    with writer.Map():
        for key, value in CROP.items():
            if key == "subset_idxs":
                getattr(writer, vector)(key, [0, 1, 2, 3])
            else:
                (writer.IndirectUInt if isinstance(value, int) else writer.IndirectFloat)(
                    key, value
                )
        writer.String("note", "text")
    expect(tmp_path, crop(writer.Finish()), matrix_of(15 * ALONG, 8 * ACROSS, (8, 16)))


PICTURE = fed(1, 4, 4, 2)


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (crop(CROP, 3), "versions 1 and 2, not 3"),
        (crop(b"\x01\x02\x03"), "lack the number 'scale_x'"),
        (crop(CROP | {"output_width": 0}), "'output_width' is 0"),
        (crop(CROP | {"subset_idxs": []}), "'subset_idxs'"),
        (crop(CROP | {"subset_idxs": [0, 6]}), "6"),
        (custom("TransformLandmarks", [fed(1, 5, 4), Tensor(MATRIX)], None, 2), "2 or 3"),
        (custom("TransformTensorBilinear", [PICTURE, Tensor(MATRIX)], None, 2), "of rank 4"),
        (custom("MaxPoolingWithArgmax2D", [PICTURE], b"\x01"), "options are cut off"),
        (custom("MaxUnpooling2D", [PICTURE] * 2, window(SAME, (1, 1), (2, 2))), "strides"),
    ],
)
def test_options_that_do_not_fit_are_refused(tmp_path, model, words):
    assert words in errors(tmp_path, model)[0]
