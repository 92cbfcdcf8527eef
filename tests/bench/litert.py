"""Time acl-run beside LiteRT with XNNPACK, on TFLite models of one input and one output.

The engines take turns for several rounds, so that a busy spell of the machine falls on both. A
figure is the median of the rounds' medians. Outputs are compared before anything is timed.
"""

import argparse
import shutil
import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter  # type: ignore[import-untyped]
from numpy.typing import NDArray

from turns import Floats, acl_run, positive, take_turns, time_calls

ROOT = Path(__file__).resolve().parents[2]

# The norm of the engines' difference, over the norm of LiteRT's output. Quantised layers may round
# a step apart, as LiteRT's own kernels do among themselves, and each passes that on to the next.
FLOAT_TOLERANCE = 1e-4
QUANTISED_TOLERANCE = 0.05


class LiteRt:
    """An interpreter lasts for one turn only, because its threads spin."""

    def __init__(self, model: Path, threads: int) -> None:
        self.model, self.threads = model, threads
        interpreter = self.interpreter()
        inputs, outputs = interpreter.get_input_details(), interpreter.get_output_details()
        if len(inputs) != 1 or len(outputs) != 1:
            sys.exit(f"{model} has {len(inputs)} inputs and {len(outputs)} outputs, not 1 and 1")
        self.input, self.result = inputs[0], outputs[0]
        self.example = example_for(self.input["shape"], self.input["dtype"])
        self.is_quantised = any(t["quantization"][0] for t in interpreter.get_tensor_details())

    def interpreter(self) -> Any:
        interpreter = Interpreter(str(self.model), num_threads=self.threads)
        interpreter.allocate_tensors()
        return interpreter

    def run(self, interpreter: Any) -> Any:
        interpreter.set_tensor(self.input["index"], self.example)
        interpreter.invoke()
        return interpreter.get_tensor(self.result["index"])

    def from_zero(self, output: NDArray[Any]) -> Floats:
        return np.asarray(output.astype(np.float32) - self.result["quantization"][1], np.float32)

    def output(self) -> Floats:
        return self.from_zero(self.run(self.interpreter()))

    def median_ms(self, runs: int) -> float:
        interpreter = self.interpreter()
        return time_calls(lambda: self.run(interpreter), runs)


class AclRun:
    def __init__(self, command: list[str], peer: LiteRt, folder: Path) -> None:
        example, self.saved, self.peer = folder / "input.npy", folder / "output.npy", peer
        np.save(example, peer.example)
        self.command = [*command, str(peer.model), str(example), "--json"]
        self.command += ["--threads", str(peer.threads)]

    def output(self) -> Floats:
        acl_run(self.command, "--save", str(self.saved))
        return self.peer.from_zero(np.load(self.saved))

    def median_ms(self, runs: int) -> float:
        return float(acl_run(self.command, "--bench", str(runs))["latency_ms"]["median"])


def example_for(shape: NDArray[np.int32], dtype: Any) -> NDArray[Any]:
    random = np.random.default_rng(1)
    if np.issubdtype(dtype, np.integer):
        limits = np.iinfo(dtype)
        return np.asarray(random.integers(limits.min, limits.max, shape, dtype, endpoint=True))
    return np.asarray(random.uniform(-1, 1, shape), dtype)


def difference(ours: AclRun, peer: LiteRt) -> float:
    mine, theirs = ours.output(), peer.output()
    if mine.shape != theirs.shape:
        sys.exit(f"{peer.model}: acl-run's output is {mine.shape}, and LiteRT's is {theirs.shape}")
    error = float(np.linalg.norm(mine - theirs) / max(float(np.linalg.norm(theirs)), 1e-30))
    limit = QUANTISED_TOLERANCE if peer.is_quantised else FLOAT_TOLERANCE
    if not error <= limit:
        sys.exit(f"{peer.model}: the outputs differ by {error:.2g} of the norm, over {limit}")
    return error


def compare(model: Path, threads: int, options: argparse.Namespace) -> float:
    """Print a row, and return our speed as a multiple of LiteRT's."""
    peer = LiteRt(model, threads)
    with tempfile.TemporaryDirectory() as folder:
        engine = AclRun([options.acl_run, *options.flags], peer, Path(folder))
        error = difference(engine, peer)
        ours, theirs = take_turns([engine, peer], options.rounds, options.runs)
    our_ms, their_ms = statistics.median(ours), statistics.median(theirs)
    by_round = [b / a for a, b in zip(ours, theirs, strict=True)]
    print(
        f"| {model.stem} | {threads} | {our_ms:.2f} | {their_ms:.2f} | {their_ms / our_ms:.2f}"
        f" | {min(by_round):.2f} to {max(by_round):.2f} | {error:.2g} |",
        flush=True,
    )
    return their_ms / our_ms


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="Other options go on to acl-run.", allow_abbrev=False
    )
    parser.add_argument("models", nargs="+", type=Path, metavar="MODEL.tflite")
    parser.add_argument("--acl-run", default=str(ROOT / "build/tools/acl-run"), metavar="PATH")
    parser.add_argument("--threads", nargs="+", type=positive, default=[1, 2], metavar="N")
    parser.add_argument("--rounds", type=positive, default=7, metavar="N")
    parser.add_argument("--runs", type=positive, default=30, metavar="N", help="in each turn")
    parser.add_argument(
        "--at-least", type=float, default=0, metavar="SPEED", help="exit 1 if a speed is lower"
    )
    options, flags = parser.parse_known_args()
    options.flags = flags
    if not shutil.which(options.acl_run):
        parser.error(f"{options.acl_run} was not found: build it, or give --acl-run PATH")
    for model in options.models:
        if not model.is_file():
            parser.error(f"{model} was not found")
    return options


def main() -> None:
    options = parse_arguments()
    print("| Model | Threads | acl-run, ms | LiteRT, ms | Speed | Speed by round | Difference |")
    print("|---|---|---|---|---|---|---|")
    speeds = [compare(m, threads, options) for m in options.models for threads in options.threads]
    if min(speeds) < options.at_least:
        sys.exit(f"the lowest speed, {min(speeds):.2f} of LiteRT's, is under {options.at_least}")


if __name__ == "__main__":
    main()
