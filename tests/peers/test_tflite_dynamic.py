"""TFLite's variables, signatures, loops and branches, and its shapes that depend on data."""

import subprocess
from dataclasses import replace

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter
from safetensors.numpy import load_file, save_file

from tflite_models import (
    RESOURCE,
    Model,
    Operator,
    Tensor,
    ask_engine,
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

f32, i32 = np.float32, np.int32


class Steps(list):
    """Operators in order. A call adds one, and gives its result, which is like `like`."""

    def __call__(self, name, *inputs, like=None, given=None):
        like = like or inputs[0]
        result = replace(like, data=None, constant=False, name=None)
        self.append(Operator(name, list(inputs), [result], given))
        return result

    def handle(self, name):
        given = options("VarHandle", container="", sharedName=name)
        return self("VAR_HANDLE", like=Tensor(dtype=RESOURCE), given=given)

    def read(self, handle, like):
        return self("READ_VARIABLE", handle, like=like)

    def assign(self, handle, x):
        self.append(Operator("ASSIGN_VARIABLE", [handle, x], []))

    def initialise(self):
        self.append(Operator("CALL_ONCE", [], [], options("CallOnce", initSubgraphIndex=1)))

    def less(self, a, b):
        return self("LESS", a, b, like=Tensor(dtype=bool))

    def total(self, x):
        return self("SUM", x, ints(range(len(x.shape))), like=Tensor(), given=options("Reducer"))

    def join(self, *parts, like):
        return self("CONCATENATION", *parts, like=like, given=options("Concatenation"))

    def call(self, name, inputs, results, given):
        results = slots(results)
        self.append(Operator(name, inputs, results, given))
        return results

    def repeat(self, values, condition, body):
        given = options("While", condSubgraphIndex=condition, bodySubgraphIndex=body)
        return self.call("WHILE", values, values, given)


def slots(tensors):
    return [replace(t, data=None, constant=False, name=None) for t in tensors]


def reals(numbers):
    return Tensor(f32(numbers), constant=True)


def add(model, like, build):
    """A subgraph from a function of its steps and its inputs."""
    steps, inputs = Steps(), slots(like)
    outputs = build(steps, *inputs)
    model.add_subgraph(steps, inputs, list(outputs or []))


def add_first_values(model, **values):
    def build(do):
        for name, value in values.items():
            do.assign(do.handle(name), value(do) if callable(value) else value)

    add(model, [], build)


def tool(folder, *words):
    return subprocess.run(words, cwd=folder, capture_output=True, text=True)


# ---- Variables


@pytest.mark.parametrize(
    "first",
    [
        reals([0] * 12),
        reals([2.5] * 12),
        stored(12),
        lambda do: do("DEQUANTIZE", stored(12, dtype=np.float16), like=Tensor(shape=(12,))),
        lambda do: do("FILL", ints([12]), reals(3), like=Tensor(shape=(12,))),
    ],
)
def test_a_variable_lasts_from_run_to_run_and_one_that_is_only_read_is_a_constant(tmp_path, first):
    do, x = Steps(), fed(12)
    do.initialise()
    total = do.handle("total")
    do.assign(total, do("ADD", do.read(total, x), x))
    y = do("MUL", do.read(do.handle("total"), x), do.read(do.handle("gain"), x))
    model = Model(*do, outputs=[y])
    add_first_values(model, total=first, gain=stored(12, seed=5))
    text = compare_stream(tmp_path, model)
    assert "state:\n  total: {shape: [12], " in text
    assert text.count("next:") == 1


def test_a_quantised_variable_is_a_ring_buffer(tmp_path):
    do, x = Steps(), fed(2, dtype=np.int8, scale=1, zero_point=-3)
    do.initialise()
    ring, old = do.handle("ring"), replace(x, data=None, shape=(5,))
    joined = do.join(do.read(ring, old), x, like=replace(old, shape=(7,)))
    do.assign(ring, do("SLICE", joined, ints([2]), ints([5]), like=old))
    y = do("DEQUANTIZE", joined, like=Tensor(shape=(7,)))
    model = Model(*do, outputs=[y])
    add_first_values(model, ring=replace(old, data=np.zeros(5, np.int8), constant=True))
    compare_stream(tmp_path, model)


@pytest.mark.parametrize("first", [[], [7], [0, 0, 0]])
def test_a_variable_may_grow(tmp_path, first):
    do, x = Steps(), fed(2)
    do.initialise()
    seen, free = do.handle("seen"), Tensor(shape=(1,), signature=[-1])
    y = do.join(do.read(seen, free), x, like=free)
    do.assign(seen, y)
    model = Model(*do, outputs=[y])
    add_first_values(model, seen=reals(first))
    wanted = [{y.name: f32([*first, *np.tile(x.data, runs)])} for runs in (1, 2, 3)]
    compare_stream(tmp_path, model, [model.feed] * 3, wanted)


def test_arms_assign_variables_by_a_handle_that_they_get_or_make(tmp_path):
    do, x = Steps(), fed(3)
    do.initialise()
    up = do.handle("up")
    arms = options("If", thenSubgraphIndex=2, elseSubgraphIndex=3)
    (y,) = do.call("IF", [do.less(reals(0), do.total(x)), up, x], [x], arms)
    after = [do.read(up, x), do.read(do.handle("down"), x)]
    model = Model(*do, outputs=[y, *after])
    add_first_values(model, up=stored(3), down=stored(3, seed=2))

    def rise(do, up, x):
        do.assign(up, do("ADD", do.read(up, x), x))
        return [x]

    def fall(do, up, x):
        do.assign(do.handle("down"), do("MUL", do.read(up, x), x))
        return [do("NEG", x)]

    add(model, [up, x], rise)
    add(model, [up, x], fall)
    feeds = [{x.name: f32([sign, 2 * sign, 0.5])} for sign in (1, -1, -2, 3, 1)]
    compare_stream(tmp_path, model, feeds)


def test_a_loop_carries_the_variable_that_it_assigns_and_its_condition_reads(tmp_path):
    do, x = Steps(), fed(2)
    do.initialise()
    values = [ints(0), do.handle("total"), x]
    turns, total, _ = do.repeat(values, 2, 3)
    y = do.read(total, x)
    model = Model(*do, outputs=[turns, y])
    add_first_values(model, total=reals([1, 2]), step=reals([0.5, 1]))

    def condition(do, i, total, x):
        return [do.less(do.total(do.read(total, x)), do.total(x))]

    def body(do, i, total, x):
        do.assign(total, do("ADD", do.read(total, x), do.read(do.handle("step"), x)))
        return [do("ADD", i, ints(1)), total, x]

    add(model, values, condition)
    add(model, values, body)
    compare_stream(tmp_path, model, [{x.name: f32([n, 0])} for n in (8, 2, 20, 20.5)])


def test_a_cut_drops_an_unknown_operator_unless_a_variable_needs_it(tmp_path):
    do, x = Steps(), fed(2, name="x")
    do.initialise()
    old = do.read(do.handle("v"), x)
    early, late = do("RELU", x), do("ADD", old, x)
    early.name, late.name = "early", "late"
    do.assign(do.handle("v"), do("Mystery", early))
    model = Model(*do, outputs=[do[-1].inputs[1]])
    add_first_values(model, v=reals([1, 2]))
    (tmp_path / "m.tflite").write_bytes(model.contents())
    assert tool(tmp_path, "acl-check", "m.tflite", "--strict", "--cut", "early").returncode == 0
    done = tool(tmp_path, "acl-check", "m.tflite", "--cut", "late")
    assert done.returncode == 1
    assert "(Mystery) cannot be imported" in done.stderr


@pytest.mark.parametrize(
    ("misuse", "words"),
    [
        (lambda do, x: do("RELU", do.handle("v"), like=x), "which is a resource"),
        (lambda do, x: do.read(x, x), "it must read a variable"),
        (lambda do, x: do.read(do.handle("v"), ints([1])), "holds f32, not i32"),
        (lambda do, x: do.handle("v"), "is a resource"),
    ],
)
def test_a_misused_resource_is_refused(tmp_path, misuse, words):
    do, x = Steps(), fed(2)
    do.assign(do.handle("v"), x)
    y = misuse(do, x)
    (tmp_path / "m.tflite").write_bytes(Model(*do, outputs=[y]).contents())
    done = tool(tmp_path, "acl-check", "m.tflite")
    assert done.returncode == 1
    assert words in done.stderr


# ---- Loops and branches


def write_by_slices(do, items, i, item):
    free = replace(items, signature=[-1] * 3)
    one, three = Tensor(dtype=i32, shape=(1,)), Tensor(dtype=i32, shape=(3,))
    sizes = do.join(do("RESHAPE", i, ints([1]), like=one), ints([-1, -1]), like=three)
    after = do("RESHAPE", do("ADD", i, ints(1)), ints([1]), like=one)
    starts = do.join(after, ints([0, 0]), like=three)
    head = do("SLICE", items, ints([0, 0, 0]), sizes, like=free)
    return do.join(head, item, do("SLICE", items, starts, ints([-1] * 3), like=free), like=items)


def write_by_update(do, items, i, item):
    place = do("RESHAPE", i, ints([1]), like=Tensor(dtype=i32, shape=(1,)))
    starts = do.join(place, ints([0, 0]), like=Tensor(dtype=i32, shape=(3,)))
    return do("DYNAMIC_UPDATE_SLICE", items, item, starts)


def recurrent(write, steps, reads_list=False):
    """A recurrent layer as the converter writes one of Keras."""
    do, rows = Steps(), fed(5, 2, 3)
    values = [ints(0), ints(0), stored(5, 2, 4), stored(2, 4), steps, rows]
    results = do.repeat(values, 1, 2)
    model = Model(*do, outputs=results)

    def condition(do, i, t, items, h, steps, rows):
        return [do("LOGICAL_AND", do.less(i, ints(5)), do.less(t, steps))]

    def body(do, i, t, items, h, steps, rows):
        row = do("GATHER", rows, t, like=Tensor(shape=(2, 3)), given=options("Gather"))
        dense = options("FullyConnected")
        total = do("ADD", do("FULLY_CONNECTED", row, stored(4, 3), None, like=h, given=dense), h)
        h = do("TANH", do("MUL", total, do.total(items)) if reads_list else total)
        item = do("RESHAPE", h, ints([1, 2, 4]), like=Tensor(shape=(1, 2, 4)))
        i, after = do("ADD", i, ints(1)), do("ADD", ints(1), t)
        return [i, after, write(do, items, t, item), h, steps, rows]

    add(model, values, condition)
    add(model, values, body)
    return model


@pytest.mark.parametrize("write", [write_by_slices, write_by_update])
@pytest.mark.parametrize("constant", [True, False])
@pytest.mark.parametrize("steps", [5, 3, 9, 0, -2])
def test_a_counted_loop_uses_its_index_and_stacks_its_list(tmp_path, write, constant, steps):
    model = recurrent(write, ints(steps, constant=constant))
    text = compare_stream(tmp_path, model, [model.feed])
    assert "inputs: [index, carried]\n" in text
    assert "op: less" not in text


def test_a_list_that_the_body_reads_is_carried(tmp_path):
    model = recurrent(write_by_slices, ints(5), reads_list=True)
    assert "inputs: [index, carried, carried_2]\n" in compare_stream(tmp_path, model, [model.feed])


@pytest.mark.parametrize(("start", "step"), [(0, 1), (1, 1), (0, 2), (7, 1)])
@pytest.mark.parametrize("shape", [(), (1,)])
def test_any_counter_counts_and_a_carried_value_may_grow(tmp_path, start, step, shape):
    do, x = Steps(), fed(2, signature=[-1])
    values = [ints(np.full(shape, start)), x]
    results = do.repeat(values, 1, 2)
    model = Model(*do, outputs=results)
    add(model, values, lambda do, i, x: [do.less(i, ints(4))])

    def body(do, i, x):
        number = do("RESHAPE", do("CAST", i, like=Tensor(shape=shape)), ints([1]), like=x)
        return [do("ADD", i, ints(step)), do.join(x, number, like=x)]

    add(model, values, body)
    compare(tmp_path, model)


def test_a_carried_value_keeps_its_integers_under_each_subgraphs_scale(tmp_path):
    do, x = Steps(), Tensor(np.int8([-9, 0, 20]), scale=0.5, zero_point=1)
    results = do.repeat([ints(0), x], 1, 2)
    model = Model(*do, outputs=results)
    inside = [ints(0), replace(x, scale=0.25, zero_point=-2)]
    add(model, inside, lambda do, i, x: [do.less(i, ints(2))])
    add(model, inside, lambda do, i, x: [do("ADD", i, ints(1)), do("ADD", x, x)])
    compare(tmp_path, model)


def test_loops_and_branches_nest_and_arms_may_differ_in_shape(tmp_path):
    do, x = Steps(), fed(4, signature=[-1])
    values = [ints(0), x]
    _, y = do.repeat(values, 1, 2)
    model = Model(*do, outputs=[y])
    add(model, values, lambda do, i, x: [do.less(i, ints(3))])

    def outer(do, i, x):
        _, _, y = do.repeat([ints(0), i, x], 3, 4)
        return [do("ADD", i, ints(1)), y]

    def inner(do, j, i, x):
        arms = options("If", thenSubgraphIndex=5, elseSubgraphIndex=6)
        return [
            do("ADD", j, ints(1)),
            i,
            *do.call("IF", [do.less(do.total(x), reals(0)), x], [x], arms),
        ]

    add(model, values, outer)
    add(model, [ints(0), *values], lambda do, j, i, x: [do.less(j, i)])
    add(model, [ints(0), *values], inner)
    add(model, [x], lambda do, x: [do.join(x, do("ABS", x), reals([1]), like=x)])
    add(model, [x], lambda do, x: [do("SUB", x, reals(2))])
    compare_stream(tmp_path, model)


# ---- Shapes from data


@pytest.mark.parametrize("x", [noise(3, 4, dtype=bool), np.zeros((2, 2), bool), f32([0, 2, 0, -1])])
def test_where_lists_the_places(tmp_path, x):
    model = Model(Operator("WHERE", [Tensor(x)], [Tensor(dtype=np.int64, name="y")]))
    expect_same(ask_engine(tmp_path, model.contents(), model.feed), {"y": np.argwhere(x)})


@pytest.mark.parametrize("dtype", [f32, i32, np.int8])
@pytest.mark.parametrize(("index", "code"), [(i32, 2), (np.int64, 4)])
def test_unique_keeps_the_order(tmp_path, dtype, index, code):
    x, results = (
        Tensor(np.array([5, 1, 5, -2, 1, 1], dtype)),
        [Tensor(dtype=dtype), Tensor(dtype=index)],
    )
    compare(tmp_path, Model(Operator("UNIQUE", [x], results, options("Unique", idxOutType=code))))


@pytest.mark.parametrize("sigma", [None, 0, 0.5])
@pytest.mark.parametrize(("most", "least"), [(5, 0), (40, 0.3), (6, 9)])
@pytest.mark.parametrize("constant", [True, False])
def test_suppression_agrees_with_litert(tmp_path, sigma, most, least, constant):
    corners = noise(30, 2)
    boxes = Tensor(np.concatenate([corners, corners + 1 + abs(noise(30, 2, seed=1))], axis=1))
    numbers = [
        Tensor(np.array(n, f32), constant=constant) for n in (0.4, least, sigma) if n is not None
    ]
    results = [Tensor(dtype=i32), *[Tensor()] * (sigma is not None), Tensor(dtype=i32)]
    name = "NON_MAX_SUPPRESSION_V4" if sigma is None else "NON_MAX_SUPPRESSION_V5"
    compare(
        tmp_path,
        Model(Operator(name, [boxes, fed(30), ints(most, constant=constant), *numbers], results)),
    )


def given(numbers):
    return ints(numbers, constant=False)


@pytest.mark.parametrize(
    ("name", "inputs", "kind"),
    [
        ("RESHAPE", [fed(2, 6), given([3, -1])], None),
        ("SLICE", [fed(4, 6), given([1, 2]), given([2, -1])], None),
        ("STRIDED_SLICE", [fed(4, 6), given([1, -4]), given([3, 6]), ints([1, 2])], "StridedSlice"),
        ("TILE", [fed(2, 3), given([2, 3])], None),
        ("PAD", [fed(2, 3), given([[1, 0], [2, 1]])], None),
        ("FILL", [given([2, 3]), reals(1.5)], None),
        ("BROADCAST_TO", [fed(1, 3), given([4, 3])], None),
        ("TRANSPOSE", [fed(2, 3, 4), given([2, 0, 1])], None),
        ("EXPAND_DIMS", [fed(2, 3), given(1)], None),
        ("SUM", [fed(2, 3, 4), given([0, 2])], "Reducer"),
        ("CUMSUM", [fed(2, 3), given(1)], "Cumsum"),
        ("RANGE", [reals(1), Tensor(np.array(4.5, f32)), reals(0.5)], None),
        ("RESIZE_BILINEAR", [fed(1, 3, 4, 2), given([5, 7])], "ResizeBilinear"),
        ("RESIZE_NEAREST_NEIGHBOR", [fed(1, 3, 4, 2), given([5, 7])], "ResizeNearestNeighbor"),
        ("SEGMENT_SUM", [fed(4, 2), given([0, 0, 1, 2])], None),
        ("ONE_HOT", [given([0, 2]), given(4), reals(1), reals(0)], "OneHot"),
    ],
)
def test_parameters_may_arrive_at_run_time(tmp_path, name, inputs, kind):
    compare(tmp_path, Model(Operator(name, inputs, [Tensor()], kind and options(kind))))


@pytest.mark.parametrize(
    ("name", "mean", "deviation"),
    [("RANDOM_UNIFORM", 0.5, 12**-0.5), ("RANDOM_STANDARD_NORMAL", 0, 1)],
)
def test_random_numbers_have_their_distribution(tmp_path, name, mean, deviation):
    model = Model(
        Operator(name, [given([100, 200])], [Tensor(name="y")], options("Random", seed=3))
    )
    y = ask_engine(tmp_path, model.contents(), model.feed)["y"]
    assert y.shape == (100, 200)
    np.testing.assert_allclose([y.mean(), y.std()], [mean, deviation], atol=0.03 * deviation)


def test_multinomial_draws_by_the_softmax(tmp_path):
    shares = f32([[0.1, 0.6, 0.3], [0.5, 0.25, 0.25]])
    inputs = [Tensor(np.log(shares) + 4), ints(10000)]
    model = Model(Operator("MULTINOMIAL", inputs, [Tensor(dtype=i32, name="y")], options("Random")))
    y = ask_engine(tmp_path, model.contents(), model.feed)["y"]
    assert (y.shape, y.dtype) == ((2, 10000), i32)
    np.testing.assert_allclose([np.bincount(row) / 10000 for row in y], shares, atol=0.02)


# ---- Signatures


def sign(model, key, subgraph, inputs, outputs):
    """Names that subgraph's inputs and outputs, in their order."""
    graph = model.file.subgraphs[subgraph]
    made = filled(schema.SignatureDefT(), signatureKey=key, subgraphIndex=subgraph)
    made.inputs, made.outputs = (
        [filled(schema.TensorMapT(), name=n, tensorIndex=i) for n, i in zip(names, at, strict=True)]
        for names, at in ((inputs, graph.inputs), (outputs, graph.outputs))
    )
    model.file.signatureDefs = [made, *(model.file.signatureDefs or [])]


def run_signed(folder, file, feed, *flags):
    save_file(feed, folder / "in.safetensors")
    done = tool(folder, "acl-run", file, "in.safetensors", "--save", "out.safetensors", *flags)
    assert done.returncode == 0, done.stderr
    return {name: y.tolist() for name, y in load_file(folder / "out.safetensors").items()}


def two_signatures(folder, first_values=True):
    """`add` adds its input to a variable, and `read` multiplies by that."""
    do, x = Steps(), fed(1, name="add_x:0")
    do.initialise()
    total = do("ADD", do.read(do.handle("v"), x), x)
    total.name = "Call:0"
    do.assign(do.handle("v"), total)
    model = Model(*do, outputs=[total])
    add_first_values(model, **({"v": reals([10])} if first_values else {}))

    def read(do, a, b):
        do.initialise()
        y = do("MUL", do("SUB", a, b), do.read(do.handle("v"), x))
        y.name = "Call_1:0"
        return [y]

    add(model, [x, x], read)
    sign(model, "add", 0, ["x"], ["total"])
    sign(model, "read", 2, ["b", "a"], ["y"])
    (folder / "m.tflite").write_bytes(model.contents())
    return model


def test_a_signature_is_chosen_by_its_key_and_its_names_are_aliases(tmp_path):
    peer = Interpreter(model_content=two_signatures(tmp_path).contents())
    feed = {"a": f32([2]), "b": f32([5])}
    want = {"Call_1:0": peer.get_signature_runner("read")(**feed)["y"].tolist()}
    assert (
        run_signed(tmp_path, "m.tflite", feed, "--signature", "read") == want == {"Call_1:0": [30]}
    )
    assert run_signed(tmp_path, "m.tflite", feed, "--signature", "read", "--cut", "y") == want
    assert (
        tool(tmp_path, "acl-import", "m.tflite", "--signature=read", "-o", "m.yaml").returncode == 0
    )
    assert run_signed(tmp_path, "m.yaml", feed) == want


def test_the_first_subgraph_is_the_default_wherever_its_signature_is_listed(tmp_path):
    two_signatures(tmp_path)
    for name in ("x", "add_x:0"):
        assert run_signed(tmp_path, "m.tflite", {name: f32([1])}) == {"Call:0": [11]}
    done = tool(tmp_path, "acl-check", "m.tflite", "--signature", "train")
    assert "no signature 'train'; the model has 'read', 'add'" in done.stderr


def test_a_variable_that_only_another_signature_sets_is_refused(tmp_path):
    two_signatures(tmp_path, first_values=False)
    done = tool(tmp_path, "acl-check", "m.tflite", "--signature", "read")
    assert done.returncode == 1
    assert "'v' has no first value" in done.stderr


def test_a_signature_of_a_subgraph_that_is_absent_is_refused(tmp_path):
    model = two_signatures(tmp_path)
    model.file.signatureDefs[0].subgraphIndex = 7
    (tmp_path / "m.tflite").write_bytes(model.contents())
    done = tool(tmp_path, "acl-check", "m.tflite", "--signature", "read")
    assert "names subgraph 7, but there are 3" in done.stderr
