"""gemm_lowp as a graph file spells it, against NumPy, through the tools."""

import itertools
import json
import subprocess

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

TYPES = {"u8": np.uint8, "i8": np.int8, "i32": np.int32, "f32": np.float32, "f16": np.float16}
SHAPES = [
    ((5, 19), (19, 7)),
    ((2, 3, 9, 33), (33, 17)),
    ((2, 1, 4, 6), (3, 6, 5)),
    ((3, 0), (0, 4)),
    ((0, 8), (8, 4)),
]
RANDOM = np.random.default_rng(1)


def draw(kind, shape):
    limits = np.iinfo(TYPES[kind])
    return RANDOM.integers(limits.min, limits.max, shape, TYPES[kind], endpoint=True)


def expect(tool, folder, graph, tensors, want):
    """On both back ends, and after a round trip through acl-import."""
    graph = {"format": 1, "weights": "g.safetensors", "outputs": ["y"], **graph}
    (folder / "g.yaml").write_text(json.dumps(graph))
    for file, part in [("in", "inputs"), ("g", "constants")]:
        save_file({name: tensors[name] for name in graph[part]}, folder / f"{file}.safetensors")
    subprocess.run(["acl-import", "g.yaml", "-o", "again.yaml"], cwd=folder, check=True)
    for model, backend in [("g", "reference"), ("g", "cpu"), ("again", "cpu")]:
        flags = ["--backend", backend, "--no-fallback", "--save", "y.safetensors"]
        tool("acl-run", f"{model}.yaml", "in.safetensors", *flags)
        np.testing.assert_array_equal(load_file(folder / "y.safetensors")["y"], want, strict=True)


@pytest.mark.parametrize(
    ("shapes", "result", "b_part"),
    list(itertools.product(SHAPES, TYPES, ["inputs", "constants"])),
    ids=str,
)
def test_each_result_follows_the_rounding_rule(tool, tmp_path, shapes, result, b_part):
    a_kind = str(RANDOM.choice(["u8", "i8"]))
    per_column = RANDOM.random() < 0.5
    b_kind = "i8" if per_column or (a_kind == "i8" and result[0] == "f") else "u8"
    a, b = draw(a_kind, shapes[0]), draw(b_kind, shapes[1])
    a_zero, b_zero = int(draw(a_kind, ())), 0 if per_column else int(draw(b_kind, ()))
    columns = b.shape[-1]
    a_scale = np.float32(0.03)
    b_scale = RANDOM.uniform(0.001, 0.01, columns if per_column else ()).astype(np.float32)

    tensors = {"a": a, "b": b, "scales": b_scale}
    node = {"name": "y", "op": "gemm_lowp", "in": ["a", "b"], "out": {"type": result}}
    inputs = {"a": {"shape": a.shape, "type": a_kind, "scale": 0.03, "zero_point": a_zero}}
    graph = {"inputs": inputs, "constants": {}, "nodes": [node]}
    scale = {"scale": float(b_scale.flat[0]), "zero_point": b_zero}
    if per_column:
        graph["constants"]["scales"] = {"shape": [columns]}
        scale = {"scale": "scales", "axis": b.ndim - 1}
    graph[b_part]["b"] = {"shape": b.shape, "type": b_kind, **scale}

    sums = (a.astype(np.int64) - a_zero) @ (b.astype(np.int64) - b_zero)
    if result == "i32":
        tensors["c"] = draw("i32", sums.shape)
        inputs["c"] = {"shape": sums.shape, "type": "i32"}
        node["accumulate"] = "c"
        want = sums + tensors["c"]
    elif result == "f16":
        want = sums.astype(np.float32) * (a_scale * b_scale)
    elif result == "f32":
        tensors["bias"] = RANDOM.normal(size=columns).astype(np.float32)
        graph[b_part]["bias"] = {"shape": [columns]}
        node["in"].append("bias")
        want = sums.astype(np.float32) * (a_scale * b_scale) + tensors["bias"]
    else:
        tensors["bias"] = RANDOM.integers(-9999, 9999, columns, np.int32)
        graph[b_part]["bias"] = {"shape": [columns], "type": "i32"}
        node["in"].append("bias")
        node["out"] |= {"scale": 0.04, "zero_point": 3}
        node["activation"] = "relu"
        multiplier = a_scale * b_scale / np.float32(0.04)
        steps = np.rint((sums + tensors["bias"]).astype(np.float32) * multiplier)
        want = np.clip(steps + 3, 3, np.iinfo(TYPES[result]).max)
    expect(tool, tmp_path, graph, tensors, want.astype(TYPES[result]))


@pytest.mark.parametrize("shapes", SHAPES, ids=str)
def test_zero_points_may_arrive_at_run_time(tool, tmp_path, shapes):
    kinds = {"a": "u8", "za": "u8", "b": "i8", "zb": "i8"}
    sizes = {"a": shapes[0], "za": (1,), "b": shapes[1], "zb": shapes[1][-1:]}
    tensors = {name: draw(kind, sizes[name]) for name, kind in kinds.items()}
    node = {"op": "gemm_lowp", "in": ["a", "b"], "a_zero_point": "za", "b_zero_point": "zb"}
    graph = {
        "inputs": {name: {"shape": sizes[name], "type": kind} for name, kind in kinds.items()},
        "constants": {},
        "nodes": [{"name": "y", **node}],
    }
    a, za, b, zb = (tensor.astype(np.int32) for tensor in tensors.values())
    expect(tool, tmp_path, graph, tensors, (a - za) @ (b - zb))
