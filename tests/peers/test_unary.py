"""Functions of one element against NumPy's in f64, in units in the last place (ulp) of f32."""

import re
import subprocess

import numpy as np
import onnx
import pytest
from onnx import helper

# For each ONNX operator, its peer and how many ulp it may be off.
FUNCTIONS = {
    "Abs": (np.abs, 0),
    "Acos": (np.arccos, 4),
    "Acosh": (np.arccosh, 4),
    "Asin": (np.arcsin, 4),
    "Asinh": (np.arcsinh, 4),
    "Atan": (np.arctan, 2),
    "Atanh": (np.arctanh, 5),
    "Ceil": (np.ceil, 0),
    "Cosh": (np.cosh, 4),
    "Exp": (np.exp, 3),
    "Floor": (np.floor, 0),
    "Log": (np.log, 3),
    "Neg": (np.negative, 0),
    "Reciprocal": (np.reciprocal, 3),
    "Round": (np.rint, 0),
    "Sinh": (np.sinh, 4),
    "Sqrt": (np.sqrt, 3),
    "Tan": (np.tan, 5),
}
PLACES = {
    "reference": ["--backend", "reference"],
    "opencl": ["--backend", "opencl", "--device", "0"],
    **{isa: ["--backend", "cpu", "--isa", isa] for isa in ("portable", "avx2", "avx512", "neon")},
}
TINY = np.finfo(np.float32).tiny  # some hardware flushes what is smaller to zero


def operands():
    """Every binade, more densely near 1, and the special values."""
    x = np.concatenate(
        [np.geomspace(TINY, 3e38, 20001), np.linspace(0, 4, 40001), [np.inf, np.nan]]
    )
    return np.concatenate([x, -x]).astype(np.float32)


def attempt(folder, operator, x, flags):
    given, result = (
        helper.make_tensor_value_info(n, onnx.TensorProto.FLOAT, x.shape) for n in "xy"
    )
    graph = helper.make_graph(
        [helper.make_node(operator, ["x"], ["y"])], "unary", [given], [result]
    )
    onnx.save(helper.make_model(graph), folder / "model.onnx")
    np.save(folder / "x.npy", x)
    command = ["acl-run", "model.onnx", "x.npy", "--save", "y.npy", "--no-fallback", *flags]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("operator", FUNCTIONS)
def test_a_function_is_within_its_ulps(tmp_path, operator, place):
    x = operands()
    done = attempt(tmp_path, operator, x, PLACES[place])
    if re.search("the most that this machine has|no OpenCL", done.stderr):
        pytest.skip(f"this machine lacks {place}")
    assert done.returncode == 0, done.stderr

    peer, ulps = FUNCTIONS[operator]
    with np.errstate(all="ignore"):
        want = peer(x.astype(np.float64)).astype(np.float32)
    got = np.load(tmp_path / "y.npy")
    special = ~np.isfinite(want)
    np.testing.assert_array_equal(got[special], want[special])
    np.testing.assert_array_equal(np.signbit(got[want == 0]), np.signbit(want[want == 0]))
    normal = ~special & ((np.abs(want) >= TINY) | (x == 0))
    np.testing.assert_array_max_ulp(got[normal], want[normal], ulps)
