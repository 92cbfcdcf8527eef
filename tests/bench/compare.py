"""Time acl-run beside other engines, on the networks of graphs/, with the same seeded weights.

The engines take turns for several rounds, so that a busy spell of the machine falls on all of
them. A figure is the median of the rounds' medians. Outputs are compared before anything is timed.
"""

import argparse
import shutil
import statistics
import sys
import tempfile
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime  # type: ignore[import-untyped]
import torch
from safetensors.torch import save_file

from turns import Engine, Floats, acl_run, positive, take_turns, time_calls

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "tests/peers"))

import networks  # noqa: E402

TOLERANCE = 1e-4  # the norm of two engines' difference, over the norm of the peer's output


@dataclass(frozen=True)
class Files:
    """One network and one input, in the forms that the engines read."""

    graph: Path
    weights: Path
    onnx: Path
    input: Path


class AclRun:
    def __init__(self, command: list[str], files: Files, threads: int) -> None:
        self.saved = files.input.with_name("output.npy")
        self.command = [*command, str(files.graph), str(files.input), "--json", "--no-fallback"]
        self.command += ["--weights", str(files.weights), "--threads", str(threads)]

    def output(self) -> Floats:
        acl_run(self.command, "--save", str(self.saved))
        return np.asarray(np.load(self.saved), np.float32)

    def median_ms(self, runs: int) -> float:
        return float(acl_run(self.command, "--bench", str(runs))["latency_ms"]["median"])


class OnnxRuntime:
    """With its default settings, spinning threads included: a session lasts for one turn only."""

    def __init__(self, files: Files, threads: int) -> None:
        self.model = str(files.onnx)
        self.feed = {"input": np.load(files.input)}
        self.options = onnxruntime.SessionOptions()
        self.options.intra_op_num_threads = threads

    def session(self) -> Any:
        return onnxruntime.InferenceSession(self.model, self.options, ["CPUExecutionProvider"])

    def output(self) -> Floats:
        return np.asarray(self.session().run(None, self.feed)[0], np.float32)

    def median_ms(self, runs: int) -> float:
        session = self.session()
        return time_calls(lambda: session.run(None, self.feed), runs)


PEERS: dict[str, Callable[[Files, int], Engine]] = {
    "onnxruntime": OnnxRuntime,
}


def export(name: str, folder: Path) -> Files:
    files = Files(
        graph=ROOT / "graphs" / f"{name}.yaml",
        weights=folder / "weights.safetensors",
        onnx=folder / "model.onnx",
        input=folder / "input.npy",
    )
    module = networks.original(name)
    example = networks.pictures(1)
    save_file(module.state_dict(), files.weights)
    np.save(files.input, example.numpy())
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(module, (example,), files.onnx, input_names=["input"], dynamo=False)
    return files


def check_agreement(ours: Floats, peer: str, theirs: Floats) -> None:
    if ours.shape != theirs.shape:
        sys.exit(f"acl-run's output is {ours.shape}, and {peer}'s is {theirs.shape}")
    error = np.linalg.norm(ours - theirs) / np.linalg.norm(theirs)
    if not error <= TOLERANCE:
        sys.exit(f"acl-run and {peer} differ by {error:.2g} of the norm; the limit is {TOLERANCE}")


def compare(name: str, files: Files, threads: int, options: argparse.Namespace) -> list[float]:
    """Print a row for each peer, and return our speed as a multiple of each one's."""
    engine = AclRun([options.acl_run, *options.flags], files, threads)
    peers = {peer: PEERS[peer](files, threads) for peer in options.peers}
    output = engine.output()
    for peer, other in peers.items():
        check_agreement(output, peer, other.output())

    ours, *others = take_turns([engine, *peers.values()], options.rounds, options.runs)
    speeds = []
    for peer, theirs in zip(peers, others, strict=True):
        our_ms, their_ms = statistics.median(ours), statistics.median(theirs)
        by_round = [b / a for a, b in zip(ours, theirs, strict=True)]
        speeds.append(their_ms / our_ms)
        print(
            f"| {name} | {threads} | {our_ms:.2f} | {peer} | {their_ms:.2f} | {speeds[-1]:.2f}"
            f" | {min(by_round):.2f} to {max(by_round):.2f} |",
            flush=True,
        )
    return speeds


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="Other options go on to acl-run.", allow_abbrev=False
    )
    names = list(networks.GRAPHS)
    parser.add_argument("--acl-run", default=str(ROOT / "build/tools/acl-run"), metavar="PATH")
    parser.add_argument("--networks", nargs="+", choices=names, default=names)
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=list(PEERS))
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
    return options


def main() -> None:
    options = parse_arguments()
    torch.set_num_threads(1)  # it only exports, and a pool of its own would spin
    print("| Network | Threads | acl-run, ms | Peer | Peer, ms | Speed | Speed by round |")
    print("|---|---|---|---|---|---|---|")
    speeds = []
    for name in options.networks:
        with tempfile.TemporaryDirectory() as folder:
            files = export(name, Path(folder))
            for threads in options.threads:
                speeds += compare(name, files, threads, options)
    if min(speeds) < options.at_least:
        sys.exit(f"the lowest speed, {min(speeds):.2f} of a peer's, is under {options.at_least}")


if __name__ == "__main__":
    main()
