"""Networks as PyTorch's two ONNX exporters write them, against ONNX Runtime."""

import onnxruntime
import pytest

import exports
import networks

pytestmark = [
    pytest.mark.parametrize("exporter", exports.EXPORTERS),
    pytest.mark.parametrize("name", networks.NETWORKS),
]


def test_outputs_equal_onnx_runtimes(name, exporter, run, expect_close):
    model = exports.exported(name, exporter)
    session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
    for batch in (1, 3):
        pictures = networks.samples(batch).numpy()
        (want,) = session.run(None, {"image": pictures})
        expect_close(run(model, pictures), want)


def test_no_step_is_left_to_the_reference(name, exporter, tool):
    model = exports.exported(name, exporter)
    plan = tool("acl-check", model, "--plan", "--backend", "cpu", "--dim", "batch=3")
    assert plan["outputs"][0]["shape"][0] == 3
    steps = [node for node in plan["nodes"] if node["backend"]]
    assert steps
    assert [step for step in steps if step["backend"] != "cpu"] == []
