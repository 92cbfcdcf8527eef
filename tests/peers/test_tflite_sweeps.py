"""TFLite operators whose results turn on rounding or on edges, over seeded parameters."""

import itertools

import numpy as np
import pytest

from tflite_models import Model, Operator, Tensor, ask_engine, ask_litert, ints, options


def expect_equal(folder, operators, rtol=0):
    model = Model(*operators)
    want = ask_litert(model)
    got = ask_engine(folder, model.contents(), model.feed)
    for operator in operators:
        name = operator.outputs[0].name
        about = str([vars(operator.options), *(t.data for t in operator.inputs[1:])])
        np.testing.assert_allclose(got[name], want[name], rtol, err_msg=about, strict=True)
    return want


@pytest.mark.parametrize("dtype", [np.float32, np.uint8, np.int8, np.int16])
@pytest.mark.parametrize(("corners", "centres"), list(itertools.product([False, True], repeat=2)))
def test_nearest_resizing_picks_litert_s_pixels(tmp_path, corners, centres, dtype):
    random = np.random.default_rng(0)
    pairs = [(224, 96), (26, 22), (14, 46), (7, 7), (1, 5), (5, 1), (300, 1001), (719, 1280)]
    pairs += (random.integers(1, 60, (100, 2)) * random.integers(1, 12, (100, 1))).tolist()
    given = options("ResizeNearestNeighbor", alignCorners=corners, halfPixelCenters=centres)
    scale = None if dtype is np.float32 else 0.5
    operators = []
    for i, (before, after) in enumerate(pairs):
        order = 1 if i % 2 else -1
        shape = (1, *(before, 3)[::order], 2)
        x = Tensor(np.arange(np.prod(shape)).reshape(shape).astype(dtype), scale=scale)
        inputs, y = [x, ints((after, 2)[::order])], Tensor(dtype=dtype, scale=scale)
        operators.append(Operator("RESIZE_NEAREST_NEIGHBOR", inputs, [y], given))
    expect_equal(tmp_path, operators)


def test_l2_normalisation_has_litert_s_epsilon(tmp_path):
    random = np.random.default_rng(0)
    sizes = np.append(np.logspace(-12, 3, 61), 0)[:, None]
    rows = [np.float32(random.standard_normal((62, n)) * sizes) for n in (1, 2, 7, 64, 100)]
    operators = [
        Operator("L2_NORMALIZATION", [Tensor(x)], [Tensor()], options("L2Norm")) for x in rows
    ]
    expect_equal(tmp_path, operators, rtol=1e-5)


def test_fake_quantisation_takes_litert_s_level_at_and_beside_each_tie(tmp_path):
    random = np.random.default_rng(0)
    ranges = [(0, 255, 8), (-128, 127, 8), (-6, 6, 8), (0, 6, 4), (1, 4, 2), (-7, -1, 3)]
    ranges += [(-random.random() * 9, random.random() * 9, bits % 9 + 2) for bits in range(40)]
    operators = []
    for low, high, bits in ranges:
        ties = np.float32((np.arange(-(2**bits), 2**bits) + 0.5) * (high - low) / (2**bits - 1))
        x = Tensor(np.stack([ties, np.nextafter(ties, 999), np.nextafter(ties, -999)]))
        given = options("FakeQuant", min=low, max=high, numBits=bits)
        operators.append(Operator("FAKE_QUANT", [x], [Tensor()], given))
    model = Model(*operators)
    got = ask_engine(tmp_path, model.contents(), model.feed)
    for name, want in ask_litert(model).items():
        np.testing.assert_allclose(got[name], want, rtol=0, atol=np.ptp(want) * 1e-6)


@pytest.mark.parametrize("offset", [False, True])
def test_strided_slices_agree_with_litert(tmp_path, offset):
    random = np.random.default_rng(0)
    x = Tensor(np.arange(120, dtype=np.float32).reshape(4, 5, 6))
    operators = []
    for _ in range(600):
        count = 3 if offset else random.integers(1, 4)
        begins, ends = random.integers(-8, 9, (2, count))
        strides = random.choice([-3, -2, -1, 1, 1, 2], count)
        begin, end, shrink = (int(a & b) for a, b in random.integers(0, 2**count, (3, 2)))
        for axis in range(count):
            if shrink >> axis & 1:
                begins[axis], strides[axis] = random.integers(-4, 4), 1
            elif offset:
                # LiteRT's result has the length of the offset, written or not, so that must fit.
                extent, forwards = x.shape[axis], strides[axis] > 0
                begins[axis] = random.integers(-extent - 2 * forwards, extent + 2 * (not forwards))
                first = None if begin >> axis & 1 else begins[axis]
                start = slice(first, None, strides[axis]).indices(extent)[0]
                stop = random.integers(*((start + 1, extent + 1) if forwards else (0, start + 1)))
                ends[axis] = stop - start
        given = options("StridedSlice", beginMask=begin, shrinkAxisMask=shrink, offset=offset)
        given.endMask = 0 if offset else end
        inputs = [x, ints(begins), ints(ends), ints(strides)]
        operators.append(Operator("STRIDED_SLICE", inputs, [Tensor()], given))
    want = expect_equal(tmp_path, operators)
    assert 100 < sum(y.size > 0 for y in want.values()) < 590


def test_an_offset_may_run_backwards_through_the_first_element(tmp_path):
    """LiteRT gives this shape, and leaves the elements unwritten."""
    inputs = [Tensor(np.float32([1, 2, 3, 4])), ints([-2]), ints([-3]), ints([-1])]
    given = options("StridedSlice", offset=True)
    model = Model(Operator("STRIDED_SLICE", inputs, [Tensor(name="y")], given))
    assert ask_engine(tmp_path, model.contents(), model.feed)["y"].tolist() == [3, 2, 1]
