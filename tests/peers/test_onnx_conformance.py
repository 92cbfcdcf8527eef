"""ONNX's own node tests through acl-run, for the operators that docs/onnx.md lists.

ACL_TEST_FLAGS adds options, such as `--isa portable`.
"""

import os
import re
import shlex
import subprocess
import warnings
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from onnx.backend.test.case.node import collect_testcases
from safetensors.numpy import load_file, save_file

MANUAL = (Path(__file__).parents[2] / "docs/onnx.md").read_text()
OPERATORS = set(re.findall(r"\w+", MANUAL.split("## Operators\n\n")[1].split("\n\n")[0]))
DTYPES = ["f8", "f4", "f2", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "?"]
TYPES = {onnx.helper.np_dtype_to_tensor_dtype(np.dtype(name)) for name in DTYPES}

# Their answers differ from ONNX Runtime's, which the engine follows.
DISPUTED = re.compile(r"resize_downsample_scales_(linear|cubic)_align_corners")
CHANCE = re.compile(r"bernoulli|training_dropout(?!_zero_ratio)")
# Other files hold these: ONNX's cases are random, pass sequences in or out, or do not exist.
ELSEWHERE = re.compile(r"Bernoulli|Multinomial|Random|Sequence|^Optional$|MaxRoiPool")


def all_nodes(graph):
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            yield from all_nodes(attribute.g)


def is_covered(case):
    graph = case.model.graph
    types = [value.type.tensor_type.elem_type for value in (*graph.input, *graph.output)]
    for node in all_nodes(graph):
        if node.op_type not in OPERATORS or node.domain or CHANCE.search(case.name):
            return False
        types += [attribute.i for attribute in node.attribute if attribute.name == "to"]
    return TYPES.issuperset(types) and not DISPUTED.search(case.name)


with warnings.catch_warnings(action="ignore"):
    CASES = [case for case in collect_testcases(None) if is_covered(case)]


def as_array(value):
    return np.array(numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else value)


def by_name(slots, values):
    return {slot.name: as_array(value) for slot, value in zip(slots, values, strict=True)}


def attempt(case, varying, backend, folder):
    """Runs the case with its first inputs given at run time, and the others as initialisers."""
    model = onnx.ModelProto()
    model.CopyFrom(case.model)
    inputs = list(by_name(model.graph.input, case.data_sets[0][0]).items())
    model.graph.initializer.extend(numpy_helper.from_array(x, name) for name, x in inputs[varying:])
    onnx.save(model, folder / "model.onnx")
    save_file({name: x.copy() for name, x in inputs[:varying]}, folder / "in.safetensors")
    command = ["acl-run", "model.onnx", "in.safetensors", "--save", "out.safetensors"]
    command += ["--backend", backend, *shlex.split(os.environ.get("ACL_TEST_FLAGS", ""))]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


@pytest.mark.parametrize("backend", ["cpu", "reference"])
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_node(case, backend, tmp_path):
    # The cpu gets constant weights, as in a real model. The reference gets all at run time.
    done = attempt(case, 99 if backend == "reference" else 1, backend, tmp_path)
    assert done.returncode == 0, done.stderr
    got = load_file(tmp_path / "out.safetensors")
    for name, want in by_name(case.model.graph.output, case.data_sets[0][1]).items():
        if want.dtype.kind == "f":
            rtol, atol = (1e-2, 1e-2) if want.dtype == np.float16 else (1e-3, 1e-4)
            np.testing.assert_allclose(got[name], want, rtol, atol, strict=True)
        else:
            np.testing.assert_array_equal(got[name], want, strict=True)


def test_every_listed_operator_has_a_case():
    tested = {node.op_type for case in CASES for node in case.model.graph.node}
    assert [name for name in OPERATORS - tested if not ELSEWHERE.search(name)] == []
