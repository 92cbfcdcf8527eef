"""A pickled model works where its files are not."""

import pickle
import shutil
import subprocess
import sys

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from safetensors.numpy import save_file

import aclengine
from conftest import FASHION


def twice_pickled(thing):
    return pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(thing))))


@pytest.mark.parametrize("naming", ["beside", "above", "absolute", "option"])
def test_weights_and_labels_travel(tmp_path, fashion, pictures, naming):
    home = tmp_path / "home"
    (home / "graphs").mkdir(parents=True)
    folder = home / "graphs" if naming in ("beside", "absolute") else home
    prefix = {"beside": "", "absolute": f"{folder}/"}.get(naming, "../")
    text = (FASHION / "fashion.yaml").read_text()
    for name in ("fashion.safetensors", "labels.txt"):
        shutil.copy(FASHION / name, folder)
        text = text.replace(name, prefix + name)
    (home / "graphs/net.yaml").write_text(text)
    weights = (home / "fashion.safetensors").rename(home / "w") if naming == "option" else None

    allowed = None
    if folder == home:
        refused = aclengine.check(home / "graphs/net.yaml", allow_folders=str(tmp_path / "other"))
        assert "outside the model's folder" in refused.diagnostics[0].message
        allowed = [home]
    assert aclengine.check(home / "graphs/net.yaml", weights=weights, allow_folders=allowed)
    model = aclengine.Model(home / "graphs/net.yaml", weights=weights, allow_folders=allowed)
    shutil.rmtree(home)
    assert twice_pickled(model).executor().classify(pictures) == fashion.executor().classify(
        pictures
    )


@pytest.mark.parametrize("is_given", [False, True])
def test_shards_travel(tmp_path, is_given):
    home = tmp_path / "home"
    folder = tmp_path / "elsewhere" if is_given else home / "shards"
    for each in (home, folder):
        each.mkdir()
    for name, value in (("a", 2), ("b", 3)):
        save_file({name: np.float32([value])}, folder / f"{name}.safetensors")
    index = folder / "index.json"
    index.write_text('{"weight_map": {"a": "a.safetensors", "b": "b.safetensors"}}')
    (home / "net.yaml").write_text(
        "{format: 1, weights: shards/index.json, inputs: {x: {shape: [1]}}, outputs: [a, b],"
        " constants: {a: {shape: [1]}, b: {shape: [1]}}}"
    )
    model = aclengine.Model(home / "net.yaml", weights=index if is_given else None)
    shutil.rmtree(folder)
    assert twice_pickled(model).executor().run([0.0]) == {"a": 2, "b": 3}


def test_external_data_travels_to_another_process(tmp_path):
    weights = np.arange(600 * 600, dtype=np.float32).reshape(600, 600)  # too large to be read ahead
    x, y = (helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1, 600]) for name in "xy")
    node = helper.make_node("MatMul", ["x", "w"], ["y"])
    graph = helper.make_graph([node], "net", [x], [y], [numpy_helper.from_array(weights, "w")])
    (tmp_path / "home/data").mkdir(parents=True)
    proto = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)])
    onnx.save(proto, tmp_path / "home/net.onnx", save_as_external_data=True, location="data/w")

    executor = aclengine.Model(tmp_path / "home/net.onnx").executor(threads=1)
    shutil.rmtree(tmp_path / "home")
    script = """\
import pickle, sys, numpy
executor = pickle.load(sys.stdin.buffer)
print(executor.plan.threads, executor.run(numpy.eye(1, 600, 2))["y"][0, 5])
"""
    pickled = pickle.dumps(twice_pickled(executor))
    assert subprocess.check_output([sys.executable, "-c", script], input=pickled) == b"1 1205.0\n"


def test_a_model_from_bytes_pickles(fashion, pictures):
    graph = (FASHION / "fashion.yaml").read_bytes().replace(b"labels: labels.txt, ", b"")
    weights = bytearray((FASHION / "fashion.safetensors").read_bytes())
    model = aclengine.Model.from_bytes(graph, weights)
    weights.clear()
    expected = fashion.executor().run(pictures)
    np.testing.assert_equal(twice_pickled(model).executor().run(pictures), expected)
