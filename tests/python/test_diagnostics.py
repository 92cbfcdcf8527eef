"""Exceptions, warnings, the log, checks and plans."""

import logging
import pickle

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

import aclengine
from conftest import FASHION

WRONG = """\
inputs: {x: {shape: [1, 6, 8, 8]}}
nodes:
  - {name: stem, op: conv, filters: 8, kernel: 3, groups: 4}
outputs: [stem]
"""


def test_an_error_has_its_place_and_pickles(graph):
    path = graph(WRONG)
    with pytest.raises(aclengine.InvalidError, match="4 groups") as caught:
        aclengine.Model(path, random_weights=True)
    for error in (caught.value, pickle.loads(pickle.dumps(caught.value))):
        assert (error.file, error.line, error.column, error.node) == (str(path), 4, 51, "stem")
        assert "groups: 4}" in str(error)


def test_an_absent_file_is_an_os_error(tmp_path):
    with pytest.raises(OSError, match=r"absent\.yaml") as caught:
        aclengine.Model(tmp_path / "absent.yaml")
    assert pickle.loads(pickle.dumps(caught.value)).diagnostics == caught.value.diagnostics != ()


@pytest.mark.parametrize("level", [logging.WARNING, logging.DEBUG])
def test_a_warning_blames_the_caller(graph, caplog, level):
    caplog.set_level(level, "aclengine")
    body = "inputs: {x: {shape: [1, 2]}}\nnodes: [{name: y, op: relu}]\n"
    with pytest.warns(aclengine.EngineWarning, match=r"absent\.txt") as caught:
        aclengine.Model(graph(body + "outputs: {y: {labels: absent.txt}}\n"))
    assert (caught[0].filename, caught[0].message.line) == (__file__, 4)


def test_notes_go_to_the_logger(fashion, caplog):
    caplog.set_level(logging.DEBUG, "aclengine")
    fashion.executor()
    assert caplog.records


def test_a_check_gives_a_verdict_and_a_plan(graph, tmp_path):
    verdict = aclengine.check(graph(WRONG))
    assert not verdict and verdict.diagnostics[0].node == "stem"
    assert verdict.plan.nodes[0].results == (None,)
    assert aclengine.check(tmp_path / "absent.yaml").plan is None

    right = graph(WRONG.replace("groups: 4", "groups: 2"))
    verdict = aclengine.check(right, target="cortex-a53")
    (node,) = verdict.plan.nodes
    assert verdict and verdict.plan.isa == "neon"
    assert (node.op, node.line, node.inputs) == ("conv", 4, ("x",))
    assert node.results[0].shape == (1, 8, 6, 6) and node.multiply_adds == 8 * 36 * 27


def test_an_executors_plan_has_its_steps_times(fashion):
    executor = fashion.executor(profile=True, threads=1, backend="cpu")
    executor.run(np.zeros((1, 1, 28, 28)))
    plan = executor.plan
    (stem,) = (step for step in plan.steps if step.multiply_adds and "stem.conv" in step.nodes)
    assert plan.threads == 1 and stem.backend == "cpu" and stem.mean_milliseconds > 0


def test_tensor_files_are_read():
    expected = load_file(FASHION / "fashion.safetensors")
    np.testing.assert_equal(aclengine.load_tensors(FASHION / "fashion.safetensors"), expected)


@pytest.mark.parametrize("shape", ["[2]", "[n]"])
def test_weights_that_no_node_reads_get_one_warning(graph, tmp_path, shape):
    save_file({"forgotten": np.ones(2, np.float32)}, tmp_path / "w.safetensors")
    path = graph(f"weights: w.safetensors\ninputs: {{x: {{shape: {shape}}}}}\noutputs: [x]\n")
    with pytest.warns(aclengine.EngineWarning, match="unused: 'forgotten'") as caught:
        aclengine.Model(path).executor().run(np.ones(2, np.float32))
    assert len(caught) == 1
