"""Times each ONNX operator by itself beside ONNX Runtime, from Python, and compares their answers.

It exits 1 if an answer differs, if a large case is under 0.7 of ONNX Runtime's speed, or if the
geometric mean of the large cases is not over 1.3.
"""

import argparse
import re
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial

import numpy as np
import onnx
import onnxruntime as ort
from onnx import helper, numpy_helper

import aclengine
from operator_cases import CASES, SIZES, Case

Feed = dict[str, np.ndarray]
LEAST_SPEED, LEAST_MEAN = 0.7, 1.3
NEWEST_OPSET = 26  # that ONNX Runtime reads
TYPES = {"f16": np.float16, "f32": np.float32, "f64": np.float64, "bool": np.bool_}
TYPES |= {"i8": np.int8, "u8": np.uint8, "i32": np.int32, "u32": np.uint32, "i64": np.int64}


def filled(kind: str, shape: list[int], limit: int, dtype: type, seed: int) -> np.ndarray:
    random = np.random.default_rng(seed)
    if kind == "truth" or (kind == "any" and dtype is np.bool_):
        return random.random(shape) < 0.5
    if kind in ("index", "length"):
        return random.integers(0, limit, shape) + (kind == "length")
    if kind == "order":  # no index comes twice in a row of a matrix, or else in the whole
        square = len(shape) == 2 and shape[0] == shape[1]
        rows = np.broadcast_to(np.arange(shape[1]), shape) if square else np.arange(np.prod(shape))
        return random.permuted(rows, axis=-1).reshape(shape)
    if kind == "maxima":  # of windows of 2 by 2
        rows, columns = np.indices((np.prod(shape[:-1]), shape[-1])) * 2
        down, across = random.integers(0, 2, (2, *rows.shape))
        return ((rows + down) * 2 * shape[-1] + columns + across).reshape(shape)
    if kind == "boxes":  # a column before the corners is the picture's index
        corners = random.random((*shape[:-1], 2)) * limit * 0.75
        ends = corners + random.random(corners.shape) * limit * 0.25
        index = np.zeros((*shape[:-1], shape[-1] - 4))
        return np.concatenate([index, corners, ends], -1).astype(dtype)
    if kind == "signed":
        return random.integers(-63, 64, shape, np.int8)
    if kind == "real":
        dtype = np.float32
    if np.issubdtype(dtype, np.integer):
        least = 1 if kind == "positive" else max(np.iinfo(dtype).min, -100)
        return random.integers(least, 100, shape).astype(dtype)
    ranges = {"positive": (1, 4), "unit": (-0.99, 0.99), "chance": (0, 1), "weight": (-0.05, 0.05)}
    numbers = random.uniform(*ranges[kind], shape) if kind in ranges else random.normal(size=shape)
    return numbers.astype(dtype)


def operand(text: str, names: dict, seed: int) -> np.ndarray:
    found = re.fullmatch(r"([a-z]+)(?:\((\w+)\))?(\[.*\])", text)
    if not found:
        return np.asarray(eval(text, names))
    return filled(found[1], eval(found[3], names), eval(found[2] or "0", names), names["T"], seed)


def build(case: Case, dtype: str, size: str, turn: int = 0) -> tuple[bytes, Feed]:
    names = SIZES[size] | TYPES | {"T": TYPES[dtype], "turn": turn}
    inputs, feed, constants = [], {}, []
    for index, text in enumerate(case.operands.split()):
        inputs.append("" if text == "-" else f"x{index}")
        if text.startswith("="):
            constants.append(numpy_helper.from_array(operand(text[1:], names, index), inputs[-1]))
        elif text != "-":
            feed[inputs[-1]] = np.array(operand(text, names, index), order="C")
    outputs = [f"y{index}" for index in range(case.results)]
    nodes = [helper.make_node(case.op, inputs, outputs, **eval(f"dict({case.attributes})", names))]
    graph = helper.make_graph(
        nodes,
        case.op,
        [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in feed.items()
        ],
        list(map(helper.make_empty_tensor_value_info, outputs)),
        constants,
    )
    versions = [
        s.since_version for s in onnx.defs.get_all_schemas_with_history() if s.name == case.op
    ]
    opset = max([v for v in versions if v <= NEWEST_OPSET] or versions)
    model = helper.make_model(graph, ir_version=11, opset_imports=[helper.make_opsetid("", opset)])
    return model.SerializeToString(), feed


def peer(model: bytes, feed: Feed, threads: int) -> Callable[[Feed], list] | None:
    """None if ONNX Runtime lacks the operator in that type, at its opset and at older ones."""
    options = ort.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 4
    proto = onnx.load_from_string(model)
    for opset in proto.opset_import[0].version, 21, 18, 13:
        proto.opset_import[0].version = min(opset, proto.opset_import[0].version)
        try:
            run = partial(ort.InferenceSession(proto.SerializeToString(), options).run, None)
            run(feed)
            return run
        except Exception:  # its errors share no base class
            continue
    return None


def agree(got: np.ndarray, want: np.ndarray) -> bool:
    if (got.dtype, got.shape) != (want.dtype, want.shape):
        return False
    a, b = got.astype(np.float64), want.astype(np.float64)
    if got.dtype.kind != "f":  # a quantised result may round the other way
        return bool(np.abs(a - b).max(initial=0) <= (got.dtype in (np.int8, np.uint8)))
    limit = 1e-2 if got.dtype == np.float16 else 1e-3
    return bool(np.linalg.norm(a - b) <= limit * np.linalg.norm(b))


def is_busy() -> bool:
    """Whether an engine's threads still spin, as ONNX Runtime's do for 50 ms or more."""
    start = time.process_time()
    time.sleep(0.01)
    return time.process_time() - start > 0.001


def microseconds(run: Callable[[Feed], object], feeds: list[Feed], threads: int) -> float:
    """The median of the runs in 20 ms, and of at least three."""
    while threads > 1 and is_busy():
        continue
    run(feeds[-1])
    times: list[float] = []
    while (sum(times) < 0.02 and len(times) < 200) or len(times) < 3:
        feed = feeds[len(times) % len(feeds)]
        start = time.perf_counter()
        run(feed)
        times.append(time.perf_counter() - start)
    return 1e6 * statistics.median(times)


def measure(case: Case, dtype: str, size: str, options: argparse.Namespace) -> tuple[float, float]:
    """Our time and the peer's, which is NaN if it cannot run the case."""
    model, feed = build(case, dtype, size)
    executor = aclengine.Model.from_bytes(model).executor(
        backend=options.backend, threads=options.threads
    )
    feeds = [feed, build(case, dtype, size, 1)[1]] if "turn" in case.operands else [feed]
    ours, theirs = executor.run, peer(model, feed, options.threads)
    got = list(ours(feed).values())
    if not theirs:
        return microseconds(ours, feeds, options.threads), np.nan
    if not case.is_random and not all(map(agree, got, theirs(feed))):
        raise ValueError("its answer differs from ONNX Runtime's")
    rounds = [
        [microseconds(run, feeds, options.threads) for run in (ours, theirs)] for _ in range(3)
    ]
    own, other = np.min(rounds, axis=0)
    return own, other


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-k", default="", metavar="PATTERN", help="only the cases that match")
    parser.add_argument("--sizes", nargs="+", choices=list(SIZES), default=list(SIZES))
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--backend", default="cpu")
    options = parser.parse_args()
    ort.set_default_logger_severity(4)

    print("| Operator | Type | Size | us | ONNX Runtime | Speed |\n|---|---|---|---|---|---|")
    speeds: dict[str, dict[str, float]] = {size: {} for size in options.sizes}
    failures = 0
    for case in CASES:
        for dtype in case.types.split():
            name = f"{case.name} | {dtype}"
            for size in options.sizes if re.search(options.k, name) else []:
                try:
                    own, other = measure(case, dtype, size, options)
                except (aclengine.Error, ValueError) as error:
                    print(f"| {name} | {size} | failed: {str(error).splitlines()[0]} | | |")
                    failures += 1
                    continue
                beside = "lacks it | " if np.isnan(other) else f"{other:.1f} | {other / own:.2f}"
                print(f"| {name} | {size} | {own:.1f} | {beside} |", flush=True)
                speeds[size] |= {} if np.isnan(other) else {name: other / own}

    for size, found in speeds.items():
        if not found:
            continue
        mean, worst = (
            statistics.geometric_mean(found.values()),
            sorted(found, key=found.__getitem__),
        )
        print(f"\n{size}: a geometric mean of {mean:.2f} over {len(found)} cases. The slowest:")
        print("\n".join(f"  {found[name]:.2f} {name.replace(' |', ',')}" for name in worst[:5]))
        failures += size == "large" and (found[worst[0]] < LEAST_SPEED or mean <= LEAST_MEAN)
    sys.exit(1 if failures else 0)


if __name__ == "__main__":
    main()
