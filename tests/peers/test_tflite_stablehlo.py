"""The StableHLO operators that LiteRT runs, and the builtins that were made from them."""

from dataclasses import replace

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

from test_tflite_dynamic import Steps, add_first_values, reals
from test_tflite_import import answer, errors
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
    ints,
    noise,
    options,
    stored,
)

I64 = np.int64


def with_reducer(operator, name):
    """Subgraph 1 combines two numbers by that operator; with none, it gives the second."""
    model = Model(operator)
    a, b, y = (Tensor(dtype=operator.inputs[0].dtype) for _ in range(3))
    model.add_subgraph([Operator(name, [a, b], [y])] if name else [], [a, b], [y if name else b])
    return model


def expect_free_extents(folder, model_of, shape):
    """A model whose first input has only free extents, against one that was made for the shape."""
    small = fed(*[1] * len(shape), name="x", signature=[-1] * len(shape))
    free, fixed = model_of(small), model_of(fed(*shape, name="x"))
    expect_same(ask_engine(folder, free.contents(), fixed.feed), ask_litert(fixed))


@pytest.mark.parametrize("constant", [True, False])
@pytest.mark.parametrize("dilations", [[1, 1, 1], [2, 1, 3]])
def test_dilation_agrees_with_litert(tmp_path, dilations, constant):
    def model_of(x):
        inputs = [x, ints(dilations, constant=constant), reals(7)]
        return Model(Operator("DILATE", inputs, [Tensor()], options("Dilate")))

    compare(tmp_path, model_of(fed(3, 2, 4)))
    expect_free_extents(tmp_path, model_of, (2, 3, 2))


def padding(x, low, high, interior):
    given = options(
        "StablehloPad", edgePaddingLow=low, edgePaddingHigh=high, interiorPadding=interior
    )
    return Model(Operator("STABLEHLO_PAD", [x, reals(-3)], [Tensor()], given))


@pytest.mark.parametrize(
    "pads", [([1, 0], [2, 3], [0, 0]), ([1, 2], [0, 1], [2, 1]), ([-1, 2], [1, -3], [1, 2])]
)
def test_padding_agrees_with_litert(tmp_path, pads):
    compare(tmp_path, padding(fed(3, 4), *pads))
    expect_free_extents(tmp_path, lambda x: padding(x, *pads), (4, 5))


def test_a_cut_may_reach_into_the_padding_of_the_other_edge(tmp_path):
    np.testing.assert_array_equal(answer(tmp_path, padding(fed(2), [-3], [4], [0])), [-3] * 3)


def windows(x, first, function, sizes, strides, dilations):
    inputs = [x, ints(first, x.dtype), *(ints(each, I64) for each in (sizes, strides, dilations))]
    given = options("ReduceWindow", reduceFunction=getattr(schema.ReduceWindowFunction, function))
    return Model(Operator("REDUCE_WINDOW", inputs, [Tensor(dtype=x.dtype)], given))


@pytest.mark.parametrize(
    ("function", "dtype", "first"),
    [
        ("ADD", np.float32, 0.5),
        ("MUL", np.float32, 1),
        ("MINIMUM", np.int32, -80),
        ("MAXIMUM", np.int8, -128),
        ("ALL", bool, True),
        ("ANY", bool, False),
    ],
)
def test_reduced_windows_agree_with_litert(tmp_path, function, dtype, first):
    x = fed(9, 4, 15, dtype=dtype)
    compare(tmp_path, windows(x, first, function, [2, 1, 1], [3, 2, 1], [2, 1, 1]))
    compare(tmp_path, windows(x, first, function, [3, 1, 7], [1, 1, 2], [1, 5, 2]))


def stablehlo_windows(x, name, first, **fields):
    given = options("StablehloReduceWindow", bodySubgraphIndex=1, **fields)
    return with_reducer(
        Operator("STABLEHLO_REDUCE_WINDOW", [x, reals(first)], [Tensor()], given), name
    )


@pytest.mark.parametrize(("name", "first"), [("STABLEHLO_ADD", 0), ("MAXIMUM", -0.5)])
def test_dilated_and_padded_windows_agree_with_litert(tmp_path, name, first):
    def model_of(x):
        fields = {"windowDimensions": [3, 2], "windowStrides": [2, 1], "windowDilations": [1, 3]}
        return stablehlo_windows(
            x, name, first, baseDilations=[2, 1], padding=[1, 2, -1, 3], **fields
        )

    compare(tmp_path, model_of(fed(5, 6)))
    expect_free_extents(tmp_path, model_of, (4, 7))


def test_windows_may_be_of_bools(tmp_path):
    given = options("StablehloReduceWindow", bodySubgraphIndex=1, windowDimensions=[2])
    inputs = [fed(20, dtype=bool), ints(False, bool)]
    operator = Operator("STABLEHLO_REDUCE_WINDOW", inputs, [Tensor(dtype=bool)], given)
    got = answer(tmp_path, with_reducer(operator, "STABLEHLO_OR"))
    np.testing.assert_array_equal(got, inputs[0].data[1:] | inputs[0].data[:-1])


def test_a_running_sum_as_jax_writes_it_takes_few_passes(tmp_path, tool):
    x = Tensor(noise(1000, dtype=np.int8).astype(np.float32))
    model = stablehlo_windows(x, "STABLEHLO_ADD", 0, windowDimensions=[1000], padding=[999, 0])
    np.testing.assert_array_equal(answer(tmp_path, model), np.cumsum(x.data))
    assert len(tool("acl-check", "model.bin", "--plan")["nodes"]) < 60


def places(*shape):
    """Some lie before the operand, and some past it."""
    return Tensor(np.resize(np.int32([4, -1, 2, 7, 1, 0, 3, 3, -2, 5, 1]), shape))


# The indices' shape, the axis of their tuples, the axes that those are for, the slices' sizes, the
# collapsed axes, and where the others lie in the slices.
SLICINGS = [
    ((4, 1), 1, [0], [1, 6, 3], [0], [1, 2]),
    ((4,), 1, [1], [5, 1, 3], [1], [0, 2]),
    ((2, 3, 2), 2, [1, 0], [1, 2, 2], [0], [2, 3]),
    ((2, 4), 0, [2, 0], [3, 4, 2], [], [0, 1, 3]),
    ((3,), 0, [0, 1, 2], [2, 3, 1], [], [0, 1, 2]),
    ((3, 1), 1, [1], [1, 1, 3], [0, 1], [1]),
]


def gathering(x, indices, tuples, started, sizes, collapsed, window):
    given = options("StablehloGather", indexVectorDim=tuples, startIndexMap=started)
    given.sliceSizes, given.collapsedSliceDims, given.offsetDims = sizes, collapsed, window
    y = Tensor(shape=[1] * (len(window) + len(indices.shape) - (tuples < len(indices.shape))))
    return Model(Operator("STABLEHLO_GATHER", [x, indices], [y], given))


def each_element(shape, indices, tuples, started, sizes, collapsed, window):
    """As the specification has it: the slices' shape, and each element's start and offset."""
    starts = indices[..., None] if tuples == indices.ndim else np.moveaxis(indices, tuples, -1)
    kept = [axis for axis in range(len(shape)) if axis not in collapsed]
    whole = list(starts.shape[:-1])
    for place, axis in zip(window, kept, strict=True):
        whole.insert(place, sizes[axis])
    elements = []
    for at in np.ndindex(*whole):
        start, offset = np.zeros((2, len(shape)), int)
        start[started] = starts[tuple(i for axis, i in enumerate(at) if axis not in window)]
        offset[kept] = [at[place] for place in window]
        elements.append((at, start, offset))
    return whole, elements


@pytest.mark.parametrize("free", [False, True])
@pytest.mark.parametrize("slicing", SLICINGS)
def test_a_gather_takes_the_slices_that_fit(tmp_path, slicing, free):
    x, indices, sizes = (
        fed(5, 6, 3, signature=[-1] * 3 if free else None),
        places(*slicing[0]),
        slicing[3],
    )
    shape, elements = each_element(x.shape, indices.data, *slicing[1:])
    want = np.empty(shape, np.float32)
    for at, start, offset in elements:
        want[at] = x.data[tuple(np.clip(start, 0, np.subtract(x.shape, sizes)) + offset)]
    np.testing.assert_array_equal(answer(tmp_path, gathering(x, indices, *slicing[1:])), want)
    if slicing[1] < len(slicing[0]):  # LiteRT crashes where the tuples have no axis
        compare(tmp_path, gathering(x, Tensor(abs(indices.data)), *slicing[1:]))


def scattering(name, x, indices, updates, tuples, started, collapsed, window):
    given = options("StablehloScatter", indexVectorDim=tuples, scatterDimsToOperandDims=started)
    given.insertedWindowDims, given.updateWindowDims = collapsed, window
    given.updateComputationSubgraphIndex = 1
    return with_reducer(
        Operator("STABLEHLO_SCATTER", [x, indices, updates], [Tensor()], given), name
    )


@pytest.mark.parametrize("name", ["STABLEHLO_ADD", "STABLEHLO_MAXIMUM", None])
@pytest.mark.parametrize("slicing", SLICINGS)
def test_a_scatter_leaves_out_what_falls_outside(tmp_path, slicing, name):
    shape, tuples, started, _, collapsed, window = slicing
    indices = places(*shape)
    updates = fed(*each_element((5, 6, 3), indices.data, *slicing[1:])[0], seed=4)

    def model_of(x):
        return scattering(name, x, indices, updates, tuples, started, collapsed, window)

    (y,) = compare(tmp_path, model_of(fed(5, 6, 3))).values()
    assert (y != noise(5, 6, 3)).any()
    if name == "STABLEHLO_ADD":
        expect_free_extents(tmp_path, model_of, (6, 7, 3))


@pytest.mark.parametrize("count", [1, 2, 5])
def test_a_case_takes_its_last_branch_for_an_index_that_it_lacks(tmp_path, count):
    branches = options("StablehloCase", branchSubgraphIndices=list(range(1, count + 1)))
    inputs = [ints(0, constant=False), fed(3)]
    model = Model(Operator("STABLEHLO_CASE", inputs, [Tensor(shape=(3,))], branches))
    for i in range(count):
        x, y = Tensor(shape=(3,)), Tensor(shape=(3,))
        model.add_subgraph([Operator("MUL", [x, stored(3, seed=i)], [y])], [x], [y])
    for index in range(-1, count + 1):
        compare(tmp_path, model, feed=model.feed | {inputs[0].name: np.array(index, np.int32)})


def test_the_branches_of_a_case_may_assign_a_variable(tmp_path):
    do, index = Steps(), ints(0, constant=False)
    do.initialise()
    branches = options("StablehloCase", branchSubgraphIndices=[2, 3, 4])
    model = Model(*do, Operator("STABLEHLO_CASE", [index], [Tensor(name="y")], branches))
    add_first_values(model, v=reals(0))
    for added in (1, None, 100):
        do = Steps()
        y = do.read(do.handle("v"), Tensor())
        if added:
            do.assign(do.handle("v"), do("ADD", y, reals(added)))
        model.add_subgraph(do, [], [y])
    feeds = [{index.name: np.array(i, np.int32)} for i in (0, 2, 1, 2, 0)]
    compare_stream(tmp_path, model, feeds, [{"y": np.float32(y)} for y in (0, 1, 101, 101, 201)])


X, AT = fed(5, 6), places(4, 1)


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (padding(X, [1], [1, 1], [0, 0]), "1 low pads for rank 2"),
        (padding(X, [1, 1], [1, 1], [0, -1]), "interior pads cannot have -1"),
        (padding(X, [1, 1], [1, 1], [2**31 - 1] * 2), "limit"),
        (windows(X, 0, "UNSUPPORTED", [1, 1], [1, 1], [1, 1]), "unknown function"),
        (windows(X, 0, "ADD", [2, 0], [1, 1], [1, 1]), "cannot have 0"),
        (windows(X, 0, "ADD", [2], [1, 1], [1, 1]), "must be 2 integers"),
        (stablehlo_windows(X, "SUB", 0, windowDimensions=[2, 2]), "must be one sum"),
        (gathering(X, AT, 1, [2], [1, 6], [0], [1]), "axis 2"),
        (gathering(X, AT, 1, [0], [2, 6], [0], [1]), "sizes of its slices"),
        (gathering(X, AT, 1, [0], [1, 6], [0], []), "axes do not suit"),
        (gathering(X, AT, 0, [0], [1, 6], [0], [1]), "must have 1 integers along axis 0"),
        (scattering(None, X, AT, replace(X), 1, [0], [0], [1]), "updates"),
    ],
)
def test_options_that_do_not_fit_are_refused(tmp_path, model, words):
    assert words in errors(tmp_path, model)[0]
