"""Builds small TFLite models through LiteRT's schema, and runs them there and in acl-run."""

import json
import os
import shlex
import subprocess
import warnings
from dataclasses import dataclass
from operator import itemgetter

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from safetensors.numpy import load_file, save_file

RESOURCE = object  # as a dtype: the handle of a variable


@dataclass(eq=False)
class Tensor:
    """With `data` it is fed or, if `constant`, stored. Without, an operator writes it."""

    data: np.ndarray | None = None
    dtype: type = np.float32
    shape: tuple = ()
    scale: object = None
    zero_point: int = 0
    axis: int = 0
    constant: bool = False
    variable: bool = False
    name: str | None = None
    signature: list | None = None

    def __post_init__(self):
        if self.data is not None:
            self.dtype, self.shape = self.data.dtype, self.data.shape


def noise(*shape, dtype=np.float32, seed=0):
    random = np.random.default_rng([seed, *shape])
    if np.dtype(dtype).kind == "f":
        return random.standard_normal(shape).astype(dtype)
    if dtype is bool:
        return random.random(shape) < 0.5
    most = np.iinfo(dtype).max if np.dtype(dtype).itemsize <= 2 else 100
    return random.integers(0 if np.dtype(dtype).kind == "u" else -most, most + 1, shape, dtype)


def fed(*shape, dtype=np.float32, seed=0, **more):
    return Tensor(noise(*shape, dtype=dtype, seed=seed), **more)


def stored(*shape, dtype=np.float32, seed=1, **more):
    return fed(*shape, dtype=dtype, seed=seed, constant=True, **more)


def ints(numbers, dtype=np.int32, constant=True):
    return Tensor(np.array(numbers, dtype), constant=constant)


@dataclass
class Operator:
    name: str
    inputs: list
    outputs: list
    options: object = None  # from options(), or a custom operator's bytes


def options(kind, **fields):
    made = getattr(schema, kind + "OptionsT")()
    for key, value in fields.items():
        assert hasattr(made, key), key
        setattr(made, key, value)
    return made


def filled(made, **fields):
    vars(made).update(fields)
    return made


class Model:
    """Its inputs are the tensors that are fed, and its outputs by default the unread ones."""

    def __init__(self, *operators, outputs=None):
        self.file = filled(schema.ModelT(), version=3, operatorCodes=[], subgraphs=[])
        self.file.buffers = [schema.BufferT()]
        read = [t for operator in operators for t in operator.inputs if t]
        inputs = list(dict.fromkeys(t for t in read if t.data is not None and not t.constant))
        written = [t for operator in operators for t in operator.outputs]
        self.outputs = outputs or [t for t in written if t not in read]
        self.add_subgraph(operators, inputs, self.outputs)
        self.feed = {t.name: t.data for t in inputs}

    def add_subgraph(self, operators, inputs, outputs):
        used = [t for operator in operators for t in operator.inputs + operator.outputs if t]
        places = {t: i for i, t in enumerate(dict.fromkeys(inputs + used + outputs))} | {None: -1}
        graph = schema.SubGraphT()
        graph.tensors = [self.tensor(t, i) for t, i in places.items() if t]
        graph.inputs, graph.outputs = [places[t] for t in inputs], [places[t] for t in outputs]
        graph.operators = [self.operator(operator, places) for operator in operators]
        self.file.subgraphs.append(graph)
        return len(self.file.subgraphs) - 1

    def tensor(self, t, place):
        t.name = t.name or f"net/t{place}:0"
        made = filled(schema.TensorT(), name=t.name, shape=list(t.shape), isVariable=t.variable)
        kind = "resource" if t.dtype is RESOURCE else np.dtype(t.dtype).name
        made.type = getattr(schema.TensorType, kind.upper())
        made.shapeSignature = t.signature
        if t.scale is not None:
            scales = np.ravel(t.scale).tolist()
            made.quantization = filled(schema.QuantizationParametersT(), scale=scales)
            made.quantization.zeroPoint = [t.zero_point] * len(scales)
            made.quantization.quantizedDimension = t.axis
        if t.constant:
            made.buffer = len(self.file.buffers)
            data = np.frombuffer(t.data.tobytes(), np.uint8)
            self.file.buffers.append(filled(schema.BufferT(), data=data))
        return made

    def operator(self, operator, places):
        number = getattr(schema.BuiltinOperator, operator.name, schema.BuiltinOperator.CUSTOM)
        code = filled(schema.OperatorCodeT(), builtinCode=number)
        code.deprecatedBuiltinCode = min(number, 127)
        code.version = {"BROADCAST_TO": 2}.get(operator.name, 1)
        made = filled(schema.OperatorT(), opcodeIndex=len(self.file.operatorCodes))
        self.file.operatorCodes.append(code)
        made.inputs = [places[t] for t in operator.inputs]
        made.outputs = [places[t] for t in operator.outputs]
        kind = type(operator.options).__name__[:-1]
        if number == schema.BuiltinOperator.CUSTOM:
            code.customCode = operator.name
            made.customOptions = list(operator.options or b"")
        elif hasattr(schema.BuiltinOptions, kind):
            made.builtinOptionsType = getattr(schema.BuiltinOptions, kind)
            made.builtinOptions = operator.options
        elif operator.options:
            made.builtinOptions2Type = getattr(schema.BuiltinOptions2, kind)
            made.builtinOptions2 = operator.options
        return made

    def contents(self):
        builder = flatbuffers.Builder()
        builder.Finish(self.file.Pack(builder), b"TFL3")
        return bytes(builder.Output())


def stream_litert(model, feeds, kernels=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES):
    """The outputs of one interpreter for each feed in turn."""
    with warnings.catch_warnings(action="ignore"):
        peer = Interpreter(model_content=model.contents(), experimental_op_resolver_type=kernels)
    for slot in peer.get_input_details():
        peer.resize_tensor_input(slot["index"], feeds[0][slot["name"]].shape)
    peer.allocate_tensors()
    for feed in feeds:
        for slot in peer.get_input_details():
            peer.set_tensor(slot["index"], feed[slot["name"]])
        peer.invoke()
        yield {slot["name"]: peer.get_tensor(slot["index"]) for slot in peer.get_output_details()}


def ask_litert(model, feed=None, kernels=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES):
    return next(stream_litert(model, [feed or model.feed], kernels))


def attempt(folder, file, feed):
    save_file(feed, folder / "in.safetensors")
    command = ["acl-run", file, "in.safetensors", "--save", "out.safetensors"]
    command += shlex.split(os.environ.get("ACL_TEST_FLAGS", ""))
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def ask_engine(folder, contents, feed):
    """The outputs, which must be the same bytes after acl-import."""
    (folder / "model.bin").write_bytes(contents)
    command = ["acl-import", "model.bin", "-o", "model.yaml"]
    imported = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert imported.returncode == 0, imported.stderr
    saved = []
    for file in ("model.bin", "model.yaml"):
        done = attempt(folder, file, feed)
        assert done.returncode == 0, done.stderr
        saved.append((folder / "out.safetensors").read_bytes())
    assert saved[0] == saved[1]
    (folder / "model.yaml").unlink()
    (folder / "model.safetensors").unlink(missing_ok=True)
    return load_file(folder / "out.safetensors")


def expect_same(got, want, steps=0):
    """Quantised results may be `steps` apart, since LiteRT rounds by other rules."""
    assert got.keys() == want.keys()
    for name, value in want.items():
        assert (got[name].dtype, got[name].shape) == (value.dtype, value.shape)
        if value.dtype.kind == "f":
            np.testing.assert_allclose(got[name], value, rtol=1e-4, atol=2e-5)
        else:
            np.testing.assert_allclose(got[name].astype(np.int64), value, rtol=0, atol=steps)


def compare(folder, model, steps=0, feed=None):
    want = ask_litert(model, feed)
    expect_same(ask_engine(folder, model.contents(), feed or model.feed), want, steps)
    return want


def numbers_of(output):
    """acl-run's JSON lists a matrix as scores of classes, best first."""
    if output["kind"] != "classes":
        return output["values"]
    return [each["score"] for each in sorted(output["classes"], key=itemgetter("item", "index"))]


def compare_stream(folder, model, feeds=None, wanted=None, within=2e-5):
    """Several runs of one executor, before and after acl-import. Returns the graph's text."""
    feeds = feeds or [
        {name: noise(*x.shape, dtype=x.dtype, seed=seed) for name, x in model.feed.items()}
        for seed in range(4)
    ]
    (folder / "model.bin").write_bytes(model.contents())
    subprocess.check_output(["acl-import", "model.bin", "-o", "model.yaml"], cwd=folder)
    files = [f"in{i}.safetensors" for i in range(len(feeds))]
    for file, feed in zip(files, feeds, strict=True):
        save_file(feed, folder / file)
    flags = ["--json", "--top", "99", *shlex.split(os.environ.get("ACL_TEST_FLAGS", ""))]
    for file in ("model.bin", "model.yaml"):
        lines = subprocess.check_output(["acl-run", file, *files, *flags], cwd=folder).splitlines()
        for line, want in zip(lines, wanted or stream_litert(model, feeds), strict=True):
            got = json.loads(line)["outputs"]
            assert got.keys() == want.keys()
            for name, value in want.items():
                assert got[name]["shape"] == list(value.shape)
                np.testing.assert_allclose(numbers_of(got[name]), value.ravel(), 1e-4, within)
    return (folder / "model.yaml").read_text()
