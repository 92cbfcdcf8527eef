"""Shapes that change or depend on data, state, random numbers, and stopping a run."""

import copy
import multiprocessing
import os
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np
import pytest

import aclengine

FINDER = """\
inputs: {x: {shape: [n]}}
nodes: [{name: twice, op: add, in: [x, x]}, {name: at, op: non_zero}]
outputs: [twice, at]
"""

# It adds table[i] to its total.
ADDER = """\
inputs: {i: {shape: [batch], type: i64}}
constants: {table: {value: [1.0, 10.0, 100.0]}}
state: {total: {shape: [batch], next: sum}}
nodes:
  - {name: picked, op: gather, in: [table, i]}
  - {name: sum, op: add, in: [total, picked]}
outputs: [sum]
"""

# It counts its runs, each of which loops `count` times.
SPINNER = """\
inputs: {count: {shape: [], type: i64}}
state: {runs: {shape: [1], next: more}}
blocks:
  step: {inputs: [t, h], nodes: [{name: same, op: relu, in: h}], outputs: [same]}
nodes:
  - {name: last, op: loop, in: [count, ~, runs], body: step}
  - {name: more, op: add, in: [last, {value: 1.0}]}
outputs: [more]
"""
FOREVER, ONCE = np.array(2**62), np.array(1)


@pytest.fixture
def executor(graph):
    return lambda body, **options: aclengine.Model(graph(body)).executor(**options)


def test_outputs_that_a_run_sizes_are_the_callers(executor):
    finder = executor(FINDER)
    inputs = [np.float32(x) for x in ([0, 3, 4], [5, 0, 6], [0, 0], [], [1] * 5000, [7])]
    results = [finder.run(x) for x in inputs]
    assert finder.outputs[1].shape == (1, 1)
    finder.close()
    for x, result in zip(inputs, results, strict=True):
        assert list(result) == ["twice", "at"] and result["at"].flags.writeable
        np.testing.assert_array_equal(result["twice"], 2 * x, strict=True)
        np.testing.assert_array_equal(result["at"], np.int64(np.nonzero(x)), strict=True)


def test_a_first_axis_need_not_allow_one_item(executor):
    body = """\
inputs: {x: {shape: [boxes, 1]}}
nodes: [{name: [best, ~], op: top_k, k: 2, axis: 0}]
outputs: [best]
"""
    chooser = executor(body)
    with pytest.raises(aclengine.InvalidError, match="only 1 element"):
        chooser.run([[1]])
    assert chooser.run([[1], [5], [3]])["best"].tolist() == [[5], [3]]
    with pytest.raises(aclengine.InvalidError, match="only 1 element"):
        executor(body, dims={"boxes": 1})


@pytest.mark.parametrize("at", [0, 49_999, 50_016, 99_990])
def test_threads_that_share_the_indices_report_the_first_bad_one(executor, at):
    body = """\
inputs: {x: {shape: [4]}, i: {shape: [100000], type: i64}}
nodes: [{name: y, op: gather, in: [x, i]}]
outputs: [y]
"""
    indices = np.zeros(100_000, np.int64)
    indices[[at, -1]] = 7, 9
    with pytest.raises(aclengine.InvalidError, match="the index 7"):
        executor(body, threads=2).run({"x": np.zeros(4, np.float32), "i": indices})


@pytest.mark.parametrize("dtype", ["i32", "i64", "f32"])
def test_threads_share_a_range(executor, dtype):
    body = f"""\
inputs: {{n: {{shape: [], type: {dtype}}}}}
nodes: [{{name: y, op: range, in: [n], start: 5, delta: -3, limit: {{from: n}}}}]
outputs: [y]
"""
    got = executor(body, threads=2).run({"n": -3_000_017})["y"]
    np.testing.assert_array_equal(got, np.arange(5, -3_000_017, -3))


def test_an_output_that_a_run_sizes_needs_only_room(executor):
    finder, room = executor(FINDER), np.full((1, 3), -1)
    at = finder.run([0, 3, 0, 4], out={"at": room})["at"]
    assert at.tolist() == [[1, 3]] and np.shares_memory(at, room) and room[0, 2] == -1
    assert finder.run([1, 2, 3], out={"at": room})["at"] is room
    with pytest.raises(aclengine.ArgumentError, match=r"'at' is i64\[1,4\] in this run"):
        finder.run([1, 2, 3, 4], out={"at": room})
    assert finder.run([1, 2, 3, 4])["at"].tolist() == [[0, 1, 2, 3]]


def test_large_outputs_that_runs_size_are_each_the_callers_own(executor):
    finder = executor(FINDER)
    counts = [20_000, 21_000, 90_000, 80_000, 10_000, 3, 20_000]
    results = [finder.run(np.float32(np.arange(100_000) >= 100_000 - n))["at"] for n in counts]
    for count, at in zip(counts, results, strict=True):
        np.testing.assert_array_equal(at, [np.arange(100_000 - count, 100_000)])
        assert at.base is None or at.base.nbytes <= 2 * at.nbytes


@pytest.mark.parametrize("extent", ["100000", "n"])
def test_an_output_that_follows_from_shapes_is_there_after_every_run(executor, extent):
    body = f"""\
inputs: {{x: {{shape: [{extent}]}}}}
nodes:
  - {{name: count, op: size, in: [x]}}
  - {{name: alone, op: range, in: [x], limit: {{from: count}}}}
  - {{name: read, op: range, in: [x], limit: {{from: count}}, delta: 1}}
  - {{name: twice, op: add, in: [read, read]}}
outputs: [alone, read, twice]
"""
    counter, want = executor(body), np.arange(100_000)
    for _ in range(3):
        got = counter.run(np.zeros(100_000, np.float32))
        np.testing.assert_array_equal(list(got.values()), [want, want, 2 * want])


def test_state_lasts_until_a_reset_and_copies_start_afresh(executor):
    adder = executor(ADDER)
    assert [adder.run([i])["sum"].item() for i in (0, 1, 2)] == [1, 11, 111]
    assert adder.clone().run([0])["sum"] == 1 and copy.copy(adder).run([0])["sum"] == 1
    assert adder.observe([1])["sum"] == 121 and adder.run([0])["sum"] == 122
    adder.reset()
    assert adder.run([1, 2])["sum"].tolist() == [10, 100]


def test_errors_leave_the_state_as_it_was(executor):
    adder = executor(ADDER)
    adder.run([1])
    for wrong, words in ([3], "index"), ([0, 0], "until the state is reset"), ([[0]], "net.yaml:2"):
        with pytest.raises(aclengine.InvalidError, match=words):
            adder.run(wrong)
    assert adder.run([0])["sum"] == 11


def test_state_may_grow(executor):
    log = executor("""\
inputs: {x: {shape: [n]}}
state: {past: {shape: [length], next: all}}
nodes: [{name: all, op: concat, in: [past, x], axis: 0}]
outputs: [all]
""")
    results = [log.run(x)["all"] for x in ([1], [2, 3], [4, 5])]
    assert [each.tolist() for each in results] == [[1], [1, 2, 3], [1, 2, 3, 4, 5]]
    assert log.clone().run([6, 7])["all"].tolist() == [6, 7]


def test_a_child_of_fork_must_reset_a_state_that_it_has_lost(executor):
    used, fresh = executor(ADDER), executor(ADDER)
    used.run([2])

    def work():
        with pytest.raises(aclengine.ArgumentError, match=r"reset\(\)"):
            used.run([0])
        used.reset()
        sys.exit(not used.run([0])["sum"] == fresh.run([0])["sum"] == 1)

    child = multiprocessing.get_context("fork").Process(target=work, daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0 and used.run([0])["sum"] == 101


@pytest.mark.parametrize("method", ["run", "observe"])
def test_another_thread_can_cancel_a_run(executor, method):
    spinner = executor(SPINNER)
    spinner.cancel()  # with no run under way, it does nothing
    assert spinner.run(ONCE)["more"] == 1
    with ThreadPoolExecutor(1) as pool:
        run = pool.submit(getattr(spinner, method), FOREVER)
        while not wait([run], 0.05).done:
            spinner.cancel()
    assert isinstance(run.exception(), aclengine.CancelledError)
    assert spinner.run(ONCE)["more"] == 2


@pytest.mark.parametrize("method", ["run", "observe"])
def test_ctrl_c_stops_an_endless_run(executor, method):
    spinner = executor(SPINNER)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    for runs in 1, 2:
        threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
        with pytest.raises(KeyboardInterrupt):
            getattr(spinner, method)(FOREVER)
        assert spinner.run(ONCE)["more"] == runs
    signal.signal(signal.SIGINT, before)


def test_a_run_goes_on_past_a_handler_that_does_not_raise(executor):
    spinner, calls = executor(SPINNER), []

    def handle(*_):
        calls.append(None)
        if len(calls) == 3:
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise TimeoutError

    before = signal.signal(signal.SIGALRM, handle)
    signal.setitimer(signal.ITIMER_REAL, 0.05, 0.05)
    with pytest.raises(TimeoutError):
        spinner.run(FOREVER)
    signal.signal(signal.SIGALRM, before)


def test_a_seed_settles_the_random_numbers(executor):
    body = "inputs: {x: {shape: [64]}}\nnodes: [{name: y, op: random_uniform}]\noutputs: [y]\n"

    def draws(source):
        return [source.run(np.zeros(64))["y"].tobytes() for _ in range(2)]

    seeded = executor(body, seed=2**64 - 1)
    first = draws(seeded)
    assert len({*first, *draws(seeded), *draws(executor(body))}) == 6
    assert draws(seeded.clone()) == draws(copy.copy(seeded)) == first
    seeded.reset()
    assert draws(seeded) == first
    for seed in -1, 2**64:
        with pytest.raises(aclengine.ArgumentError, match="seed"):
            executor(body, seed=seed)


def test_a_check_gives_the_state_and_names_what_data_sizes(graph):
    assert str(aclengine.check(graph(SPINNER)).plan.states[0]) == "float32[1]"
    plan = aclengine.check(graph(FINDER), dims={"n": 9}).plan
    assert plan.nodes[1].results[0].shape == (1, "at.1")


def test_results_come_from_outputs_that_a_run_sizes(executor):
    """The brighter the picture, the more of its boxes it keeps."""
    detector = executor("""\
inputs: {x: {shape: [1, 1, 8, 8], image: {}}}
constants: {all: {value: [[[1, 2, 6, 7, 0.75], [0, 0, 3, 3, 0.5], [4, 4, 8, 8, 0.625]]]}}
nodes:
  - {op: global_avg_pool}
  - {name: level, op: reshape, shape: [1]}
  - {name: keep, op: greater, in: [level, {value: [0.25, 0.5, 2]}]}
  - {name: found, op: compress, in: [all, keep], axis: 1}
outputs: {found: {boxes: {decode: corners, units: pixels}}}
""")
    pictures = [np.full((8, 8), level, np.uint8) for level in (255, 0, 100)]
    boxes = [[each.box for each in found] for found in detector.detect(pictures)]
    assert boxes == [[(1, 2, 6, 7), (0, 0, 3, 3)], [], [(1, 2, 6, 7)]]
