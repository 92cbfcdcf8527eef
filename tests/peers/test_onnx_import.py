"""The ONNX reader: older opsets against ONNX Runtime, and the parts of a file around its nodes."""

import itertools
import subprocess

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import numpy_helper, parser
from safetensors.numpy import load_file, save_file


def noise(*shape):
    return np.random.default_rng(sum(shape)).standard_normal(shape, np.float32)


def model_of(text, opset=17, **constants):
    """From ONNX's textual syntax."""
    model = parser.parse_model(f'<ir_version: 10, opset_import: ["": {opset}, "my": 1]> {text}')
    model.graph.initializer.extend(numpy_helper.from_array(x, k) for k, x in constants.items())
    return model


@pytest.fixture
def attempt(tmp_path):
    """Runs a model, or the path of one."""

    def call(model, **inputs):
        path = model
        if isinstance(model, onnx.ModelProto):
            path = tmp_path / "model.bin"
            path.write_bytes(model.SerializeToString())
        save_file(inputs, tmp_path / "in.safetensors")
        command = ["acl-run", path, "in.safetensors", "--save", "out.safetensors"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    return call


@pytest.fixture
def outputs(attempt, tmp_path):
    def call(model, **inputs):
        done = attempt(model, **inputs)
        assert done.returncode == 0, done.stderr
        return load_file(tmp_path / "out.safetensors")

    return call


@pytest.fixture
def errors(attempt):
    def call(model, **inputs):
        done = attempt(model, **inputs)
        assert done.returncode == 1
        return [line for line in done.stderr.splitlines() if "error:" in line]

    return call


CONSTANTS = {
    "channels": np.abs(noise(4)),
    "elements": np.abs(noise(4, 5, 6)),
    "grow": np.float32([1, 1, 1.7, 2]),
    "shrink": np.float32([1, 1, 0.6, 0.7]),
    "both": np.float32([1, 1, 0.6, 1.7]),
    "grid": noise(2, 3, 3, 2),
    "rois": np.float32([[0.5, 1, 4, 3.5]]),
    "first": np.int64([0]),
    "matrix": noise(7, 120),
    "row": noise(1, 7),
}
OLDER = [
    (11, "y = Softmax(x)"),
    (11, "y = LogSoftmax<axis = 2>(x)"),
    (7, "y = Clip<min = -0.5, max = 0.25>(x)"),
    (7, "y = Pad<pads = [0, 0, 1, 2, 0, 1, 0, 1], value = 1.5>(x)"),
    (9, "y = Slice<starts = [1, -3], ends = [3, 100], axes = [1, 3]>(x)"),
    (7, "y = Upsample<scales = [1.0, 1.0, 1.7, 2.0]>(x)"),
    (9, 'y = Upsample<mode = "linear">(x, grow)'),
    (10, "y = Resize(x, grow)"),
    (10, "y = Resize(x, shrink)"),
    (10, "y = Resize(x, both)"),
    (10, 'y = Resize<mode = "linear">(x, both)'),
    (11, "a, y = Split<axis = 1, split = [1, 3]>(x)"),
    (11, "y, b = Split(x)"),
    (11, "a = Unsqueeze<axes = [0, -1]>(x) y = Squeeze<axes = [0]>(a)"),
    (9, "y, i = TopK<k = 2, axis = 2>(x)"),
    (12, "y = ReduceSum<axes = [1], keepdims = 0>(x)"),
    (17, "y = ReduceMean<axes = [-1, 2]>(x)"),
    (7, "y = BatchNormalization(x, channels, channels, channels, channels)"),
    (7, "y = BatchNormalization<spatial = 0>(x, elements, elements, elements, elements)"),
    (7, "y = Dropout<ratio = 0.3>(x)"),
    (16, 'y = GridSample<mode = "bicubic">(x, grid)'),
    (10, "y = RoiAlign<output_height = 2, output_width = 3>(x, rois, first)"),
    (8, "y = MaxPool<kernel_shape = [2, 2]>(x)"),
    (7, "a = Flatten(x) y = Gemm<transB = 1>(a, matrix, row)"),
    (7, "a = Flatten(x) y = Gemm<transB = 1, alpha = 0.5, beta = 2.0>(a, matrix, row)"),
]


@pytest.mark.parametrize(("opset", "nodes"), OLDER)
def test_older_opsets_agree_with_onnx_runtime(opset, nodes, outputs):
    model = model_of(f"g (float[2,4,5,6] x) => (y) {{ {nodes} }}", opset, **CONSTANTS)
    x = noise(2, 4, 5, 6)
    (want,) = onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"x": x})
    np.testing.assert_allclose(outputs(model, x=x)["y"], want, 1e-4, 1e-5, strict=True)


@pytest.mark.parametrize(
    "equation",
    [
        "bhid,bhjd->bhij",
        "bchw,bdhw->bcd",
        "bqc,bchw->bqhw",
        "ij,jk,kl->li",
        "i,i",
        "i,j->ji",
        "ba, cb",
        "ij,ij->ij",
        "ijk,l->j",
        "ijk->ki",
        ",ij->j",
    ],
)
def test_einsum_agrees_with_numpy(equation, outputs):
    terms = equation.replace(" ", "").split("->")[0].split(",")
    shapes = [[2 + ord(letter) % 3 for letter in term] for term in terms]
    inputs = {f"x{i}": np.asarray(noise(*shape)) for i, shape in enumerate(shapes)}
    slots = ", ".join(f"float{list(x.shape) or ''} {name}" for name, x in inputs.items())
    node = f'y = Einsum<equation = "{equation}">({", ".join(inputs)})'
    got = outputs(model_of(f"g ({slots}) => (y) {{ {node} }}"), **inputs)["y"]
    np.testing.assert_allclose(got, np.einsum(equation, *inputs.values()), 1e-4, 1e-5, strict=True)


@pytest.mark.parametrize("equation", ["..i", "...i...", "ij->k", "ij,jk", "ij->ii", "ijk->i"])
def test_an_equation_that_does_not_suit_is_one_error(equation, errors):
    model = model_of(f'g (float[2,2] x) => (y) {{ y = Einsum<equation = "{equation}">(x) }}')
    assert len(errors(model, x=noise(2, 2))) == 1


def test_log_sum_exp_takes_large_and_infinite_numbers(outputs):
    model = model_of("g (float[3,2] x) => (y) { y = ReduceLogSumExp<axes = [1], keepdims = 0>(x) }")
    x = np.float32([[1000, 1000], [-np.inf, -np.inf], [np.inf, 0]])
    np.testing.assert_allclose(outputs(model, x=x)["y"], np.logaddexp(*x.T), 1e-6)


def adding(weights):
    return model_of("g (float[4] x) => (y) { y = Add(x, w) }", w=weights)


@pytest.mark.parametrize("name", ["FLOAT", "BFLOAT16"])
def test_typed_fields_and_bfloat16_become_f32(name, outputs):
    model = adding(noise(4))
    values = [1.5, -2, 0.25, 64]
    tensor = onnx.helper.make_tensor("w", getattr(onnx.TensorProto, name), [4], values)
    model.graph.initializer[0].CopyFrom(tensor)
    assert outputs(model, x=np.zeros(4, np.float32))["y"].tolist() == values


def test_doubles_stay_doubles(outputs):
    model = model_of(
        "g (double[1] x) => (y) { w = Constant<value = double[1] {1.7e9}>() y = Sub(x, w) }"
    )
    got = outputs(model, x=np.float64([1_700_000_030]))["y"]
    np.testing.assert_array_equal(got, np.float64([30]), strict=True)


@pytest.mark.parametrize("indices", [[1, 5], [[0, 1], [1, 2]], [1, 6], [[0, 3], [1, 2]], [1]])
def test_a_sparse_constant_is_made_dense(indices, attempt, outputs):
    model = model_of("g (float[2,3] x) => (y) { y = Add(x, w) }")
    values = numpy_helper.from_array(np.float32([7, 9]), "w")
    sparse = onnx.helper.make_sparse_tensor(
        values, numpy_helper.from_array(np.int64(indices)), [2, 3]
    )
    model.graph.sparse_initializer.append(sparse)
    x = np.zeros((2, 3), np.float32)
    if indices in ([1, 5], [[0, 1], [1, 2]]):
        assert outputs(model, x=x)["y"].tolist() == [[0, 7, 0], [0, 0, 9]]
    else:
        assert "the indices of the sparse tensor 'w' do not suit" in attempt(model, x=x).stderr


def test_optional_values_are_settled_on_loading(outputs):
    model = model_of("""g (optional(float[2]) x) => (y, has) {
        none = Optional() has = OptionalHasElement(none)
        y = If(has) <
            then_branch = t () => (r) { r = OptionalGetElement(none) },
            else_branch = e () => (r) {
                a = OptionalGetElement(x) b = Optional(a) c = OptionalGetElement(b) r = Neg(c) }>
    }""")
    got = outputs(model, x=np.float32([1, 2]))
    assert (got["y"].tolist(), got["has"].tolist()) == ([-1, -2], False)


def test_scan_in_opset_8_stops_at_each_length(outputs):
    model = model_of(
        """g (int64[2] n, float[2,1] first, float[2,3,1] x) => (last, sums) {
        last, sums = Scan(n, first, x) <num_scan_inputs = 1, directions = [1],
            body = b (float[1] s, float[1] t) => (next, out) {
                next = Add(s, t) out = Identity(next) }>
    }""",
        8,
    )
    x = np.float32([[1, 2, 4], [8, 16, 32]])[..., None]
    got = outputs(model, n=np.int64([2, 3]), first=np.zeros((2, 1), np.float32), x=x)
    assert got["sums"][..., 0].tolist() == [[2, 3, 0], [32, 48, 56]]
    assert got["last"].tolist() == [[3], [56]]


def test_dropout_in_training_drops_its_share_and_scales_the_rest(outputs):
    model = model_of(
        "g (float[4000] x, bool on) => (y, kept) { y, kept = Dropout(x, r, on) }",
        r=np.array(0.75, np.float32),
    )
    got = outputs(model, x=noise(4000), on=np.array(True))
    assert 850 < got["kept"].sum() < 1150  # 1000, with a deviation of 27
    np.testing.assert_array_equal(got["y"], noise(4000) * got["kept"] * 4)


def test_an_lstm_with_quantised_weights_is_the_fused_layer(outputs, tool, tmp_path):
    weights = {"w": np.int8(noise(2, 5, 12) * 30), "r": np.int8(noise(2, 3, 12) * 30)}
    scales = {
        "s": np.abs(noise(2, 12)) / 50,
        "z": np.zeros((2, 12), np.int8),
        "t": np.float32([0.01, 0.02]),
        "u": np.int8([3, -5]),
    }
    node = '<hidden_size = 3, direction = "bidirectional">(x, w, r'
    model = model_of(
        "g (float[4,2,5] x) => (y) "
        f"{{ y = com.microsoft.DynamicQuantizeLSTM{node}, , , , , , s, z, t, u) }}",
        **weights,
        **scales,
    )
    model.opset_import.add(domain="com.microsoft", version=1)
    w = weights["w"] * scales["s"][:, None]
    r = (np.float32(weights["r"]) - scales["u"][:, None, None]) * scales["t"][:, None, None]
    floats = model_of(
        f"g (float[4,2,5] x) => (y) {{ y = LSTM{node}) }}", w=w.swapaxes(1, 2), r=r.swapaxes(1, 2)
    )
    x = noise(4, 2, 5)
    got = outputs(model, x=x)["y"]
    # ONNX Runtime also rounds the activations to 8 bits.
    for peer, limit in ((floats, 1e-5), (model, 0.05)):
        (want,) = onnxruntime.InferenceSession(peer.SerializeToString()).run(None, {"x": x})
        np.testing.assert_allclose(got, want, atol=limit, strict=True)
    nodes = tool("acl-check", "model.bin", "--plan", "--backend", "cpu")["nodes"]
    assert [(n["op"], n["backend"]) for n in nodes if n["backend"]] == [("lstm", "cpu")]


def save_with_data_in(location, folder, offset=0):
    model = adding(noise(4))
    onnx.external_data_helper.set_external_data(model.graph.initializer[0], location, offset, 16)
    model.graph.initializer[0].ClearField("raw_data")
    folder.mkdir(exist_ok=True)
    (folder / "m.onnx").write_bytes(model.SerializeToString())
    return folder / "m.onnx"


def test_external_data_is_read_at_any_offset(outputs, errors, tmp_path):
    path = save_with_data_in("data", tmp_path / "model", offset=3)
    assert "is absent" in errors(path, x=noise(4))[0]
    (path.parent / "data").write_bytes(b"abc" + noise(4).tobytes()[:-1])
    assert "cut off" in errors(path, x=noise(4))[0]
    (path.parent / "data").write_bytes(b"abc" + noise(4).tobytes())
    np.testing.assert_array_equal(outputs(path, x=noise(4))["y"], 2 * noise(4))


@pytest.mark.parametrize("location", ["../model-data", "link", "{outside}"])
def test_external_data_stays_inside_the_folder(location, errors, tmp_path):
    outside = tmp_path / "model-data"
    outside.write_bytes(noise(4).tobytes())
    path = save_with_data_in(location.format(outside=outside), tmp_path / "model")
    (path.parent / "link").symlink_to(outside)
    (error,) = errors(path, x=noise(4))
    assert "outside the model's folder" in error


def test_functions_take_attributes_defaults_and_overloads(outputs):
    model = model_of("""
        g (float[2] x) => (a, b, c, d) {
            a = my.Outer<slope = 0.5>(x) b = my.Outer(x) c = my.Inner(x) d = my.Inner:other(x)
        }
        <domain: "my", opset_import: ["": 17, "my": 1]>
        Outer <slope: float = 0.25> (p) => (q) { q = my.Inner<s: float = @slope>(p) }
        <domain: "my", opset_import: ["": 17]>
        Inner <s> (p, low) => (q) { t = LeakyRelu<alpha: float = @s>(p) q = Clip(t, low) }
        <domain: "my", overload: "other", opset_import: ["": 17]>
        Inner (p) => (q) { q = Neg(p) }""")
    got = outputs(model, x=np.float32([-100, 3]))
    want = [[-50, 3], [-25, 3], [-1, 3], [100, -3]]
    np.testing.assert_allclose([got[name] for name in "abcd"], want, 1e-6)


def test_a_function_that_calls_itself_is_refused(errors):
    model = model_of("""g (float[2] x) => (y) { y = my.F(x) }
        <domain: "my", opset_import: ["my": 1]> F (p) => (q) { t = my.F(p) q = my.F(t) }""")
    (error,) = errors(model, x=noise(2))
    assert "may not call itself" in error


def test_if_follows_the_extents_and_sees_outer_values(outputs):
    model = model_of("""g (float[n] x) => (y) {
        n = Size(x) two = Constant<value_int = 2>() short = Less(n, two) negated = Neg(x)
        y = If(short) <
            then_branch = t () => (r) { r = Identity(negated) },
            else_branch = e () => (r) { ten = Constant<value_float = 10.0>() r = Mul(x, ten) }>
    }""")
    assert outputs(model, x=np.float32([1]))["y"].tolist() == [-1]
    assert outputs(model, x=np.float32([1, 2]))["y"].tolist() == [10, 20]


@pytest.mark.parametrize("name", ["", "?", "-1", "None"])
def test_extents_without_a_real_name_are_unrelated(name, outputs):
    model = model_of("g (float[a, b, c] x) => (y) { y = Relu(x) }")
    for dim in model.graph.input[0].type.tensor_type.shape.dim:
        dim.dim_param = name
    assert outputs(model, x=noise(1, 2, 3))["y"].shape == (1, 2, 3)


def test_one_name_may_stand_for_two_extents_of_an_input(outputs):
    model = model_of('g (float["2*n", "2*n"] x) => (y) { y = Relu(x) }')
    assert outputs(model, x=noise(2, 4))["y"].shape == (2, 4)


@pytest.mark.parametrize("file", ["m.onnx", "m.yaml"])
def test_inputs_that_share_a_name_run_as_in_onnx_runtime(file, outputs, errors, tool, tmp_path):
    model = model_of("g (float[n, 1, h, w] x, float[n, 1, h, w] s) => (y) { y = Add(x, s) }")
    onnx.save(model, tmp_path / "m.onnx")
    subprocess.run(["acl-import", "m.onnx", "-o", "m.yaml"], cwd=tmp_path, check=True)
    peer = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    for x, s in itertools.permutations(
        [noise(2, 1, 3, 4), noise(1, 1, 1, 1), noise(1, 1, 3, 1)], 2
    ):
        np.testing.assert_array_equal(
            outputs(file, x=x, s=s)["y"], peer.run(None, {"x": x, "s": s})[0], strict=True
        )
    assert "broadcast" in errors(file, x=noise(1, 1, 3, 4), s=noise(1, 1, 2, 4))[0]

    np.save(tmp_path / "one.npy", noise(2, 1, 3, 4))
    tool("acl-run", file, "--dim=n=2", "--dim=h=3", "--dim=w=4", "--bench=1", "--save=y.npy")
    assert np.load(tmp_path / "y.npy").shape == (2, 1, 3, 4)
    command = ["acl-run", file, "x=one.npy", "s=one.npy", "--dim", "h=1"]
    assert "h = 1" in subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stderr


def test_nodes_are_sorted_and_the_unneeded_dropped(outputs):
    model = model_of('g (float[2] "in:0") => ("out/0") { "out/0" = Neg(a) b = Unheard(a) '
                     'a = Relu("in:0") }')  # fmt: skip
    assert outputs(model, **{"in:0": np.float32([-1, 2])})["out/0"].tolist() == [0, -2]


def test_each_refused_operator_is_listed_once_and_none_cascades(errors):
    model = model_of("""g (float[2] x) => (y) {
        start = Abs(x) a = Unheard(start) b = Unheard(a) c = Relu<slope = 2.0>(b) d = my.Thing(c)
        e = ai.onnx.ml.Normalizer(d) f = Neg(e, x) words = Constant<value = string[1] {"a"}>()
        g = Equal(f, words) h = StringSplit(words) y = Where(g, h, x)
    }""")
    expected = [
        ("2 nodes (Unheard, opset 17)", "no such operator; --cut start gives"),
        ("'c' (Relu, opset 17)", "no attribute 'slope'"),
        ("'d' (my.Thing, opset 1)", "custom operator"),
        ("'e' (ai.onnx.ml.Normalizer", "neural networks"),
        ("'f' (Neg, opset 17)", "no input 2"),
        ("'g' (Equal, opset 17)", "'words' has the type string"),
        ("'h' (StringSplit, opset 17)", "neural networks"),
    ]
    for error, (node, reason) in zip(errors(model, x=noise(2)), expected, strict=True):
        assert node in error
        assert reason in error


@pytest.mark.parametrize(
    "refused", ["Unheard(x)", "Hardmax<odd = 1>(x)", "ConcatFromSequence<axis = 0, odd = 1>(both)"]
)
def test_a_branch_that_is_not_taken_refuses_nothing(refused, outputs, errors):
    model = model_of(f"""g (float[2] x, bool odd) => (y) {{
        both = SequenceConstruct(x, x)
        y = If(odd) <then_branch = t () => (r) {{ r = {refused} }},
                     else_branch = e () => (r) {{ r = ConcatFromSequence<axis = 0>(both) }}>
    }}""")
    assert outputs(model, x=np.float32([1, 2]), odd=np.array(False))["y"].tolist() == [1, 2, 1, 2]
    (error,) = errors(model, x=noise(2), odd=np.array(True))
    assert refused.split("(")[0].split("<")[0] in error


def test_a_cycle_is_refused(errors):
    (error,) = errors(model_of("g (float[2] x) => (y) { a = Add(x, y) y = Neg(a) }"), x=noise(2))
    assert "cycle" in error


def test_a_newer_opset_is_only_a_warning(attempt):
    done = attempt(model_of("g (float[2] x) => (y) { y = Neg(x) }", opset=99), x=noise(2))
    assert done.returncode == 0
    assert "warning: the model has opset 99" in done.stderr
