"""acl-run --expected, with values that ONNX Runtime computed."""

import json
import subprocess

import numpy as np
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper


def network(outputs):
    random = np.random.default_rng(1)
    weights = {"w": random.normal(size=(5, 3, 3, 3)), "gain": random.normal(size=(5, 1, 1))}
    graph = helper.make_graph(
        [
            helper.make_node("Conv", ["x", "w"], ["sums"], "sums"),
            helper.make_node("Mul", ["sums", "gain"], ["scaled"], "scaled"),
            helper.make_node("Relu", ["scaled"], ["active"], "active"),
            helper.make_node("MaxPool", ["active"], ["y"], kernel_shape=[2, 2]),
        ],
        "network",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, [1, 3, 7, 9])],
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs],
        [numpy_helper.from_array(data.astype("f"), name) for name, data in weights.items()],
    )
    opsets = [helper.make_opsetid("", 13)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString()


def write_safetensors(path, tensors):
    header, data = {}, b""
    for name, tensor in tensors.items():
        ends = [len(data), len(data) + tensor.nbytes]
        header[name] = {"dtype": "F32", "shape": tensor.shape, "data_offsets": ends}
        data += tensor.tobytes()
    text = json.dumps(header).encode()
    path.write_bytes(len(text).to_bytes(8, "little") + text + data)


@pytest.mark.parametrize("spoilt", [None, "sums", "active", "y"])
def test_the_value_that_differs_from_onnx_runtime_is_named(tmp_path, spoilt):
    names = ["sums", "scaled", "active", "y"]
    x = np.random.default_rng(2).normal(size=(1, 3, 7, 9)).astype("f")
    session = onnxruntime.InferenceSession(network(names))
    values = dict(zip(names, session.run(names, {"x": x}), strict=True))
    if spoilt:
        values[spoilt][0, 3, 1, 2] += 1
    write_safetensors(tmp_path / "values.safetensors", values)
    np.save(tmp_path / "x.npy", x)
    (tmp_path / "net.onnx").write_bytes(network(["y"]))

    words = ["acl-run", "net.onnx", "x.npy", "--expected", "values.safetensors", "--json"]
    done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == (1 if spoilt else 0), done.stderr
    verdict = json.loads(done.stdout.splitlines()[-1])["verify"]
    if spoilt:
        assert (verdict["fault"]["value"], verdict["fault"]["index"]) == (spoilt, [0, 3, 1, 2])
    else:
        assert verdict == {"passed": True, "compared": len(names), "fault": None}
