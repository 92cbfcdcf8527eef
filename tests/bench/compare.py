"""Time acl-run beside other engines, with the same weights and the same input.

Outputs are compared before anything is timed. The engines then take turns for several rounds, so
that a busy spell of the machine falls on all. A figure is the median of the rounds' medians.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import asdict
from pathlib import Path

import numpy as np

import report
import subjects
from engines import AclRun, Engine, Peer
from peers import PEERS
from report import OURS, Figures, Row
from subjects import ROOT, Subject

NETWORKS = [
    "resnet18",
    "resnet50",
    "mobilenet_v2",
    "mobilenet_v3_large",
    "efficientnet_b0",
    "squeezenet1_1",
    "shufflenet_v2",
    "vit_small",
]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "aclengine/bench"


def check_agreement(ours: Engine, name: str, peer: Engine, tolerance: float) -> None:
    for mine, theirs in zip(ours.outputs(), peer.outputs(), strict=True):
        if mine.shape != theirs.shape:
            sys.exit(f"acl-run's output is {mine.shape}, and {name}'s is {theirs.shape}")
        wanted = theirs.astype(np.float64)
        error = np.linalg.norm(mine - wanted) / max(float(np.linalg.norm(wanted)), 1e-3)
        if not error <= tolerance:
            sys.exit(f"acl-run and {name} differ by {error:.2g} of the norm, over {tolerance}")


def turns(engines: dict[str, Engine], rounds: int) -> Iterator[tuple[str, Engine]]:
    """Who goes first rotates."""
    order = list(engines.items())
    for first in range(rounds):
        for turn in range(len(order)):
            yield order[(first + turn) % len(order)]


def compare(subject: Subject, threads: int, options: argparse.Namespace) -> Row:
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        ours = AclRun([options.acl_run, *options.flags], subject, threads, scratch)
        engines: dict[str, Engine] = {OURS: ours}
        for name in options.peers:
            engines[name] = stack.enter_context(closing(Peer(name, subject, threads, scratch)))

        starts = [(name, engine.start()) for name, engine in turns(engines, options.starts)]
        # The first peer vouches for our accuracy. The others need only run the same network:
        # MNN is 1.7e-3 from us on ResNet-50, where ONNX Runtime is within 1e-4.
        for place, name in enumerate(options.peers):
            check_agreement(ours, name, engines[name], options.tolerance * (100 if place else 1))
        times = [(name, e.median_ms(options.seconds)) for name, e in turns(engines, options.rounds)]

    figures = {
        name: Figures(
            statistics.median(ms for who, ms in times if who == name),
            statistics.median(start.first_result_ms for who, start in starts if who == name),
            statistics.median(start.peak_bytes for who, start in starts if who == name),
        )
        for name in engines
    }
    return Row(subject.name, threads, ours.multiply_adds(), figures)


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not 1 or more")
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="Other options go on to acl-run.", allow_abbrev=False
    )
    add = parser.add_argument
    add("--acl-run", default=str(ROOT / "build/tools/acl-run"), metavar="PATH")
    add("--ceiling", default=str(ROOT / "build/tests/bench/ceiling"), metavar="PATH")
    add("--networks", nargs="+", metavar="NAME", help="those of graphs/, or torchvision's")
    add("--models", nargs="+", default=[], metavar="FILE[:INPUT=SHAPE]", help="ONNX or TFLite")
    add("--from-onnx", action="store_true", help="give acl-run the ONNX export, not the graph")
    add("--batch", type=positive, default=1, metavar="N", help="of the networks")
    add("--peers", nargs="+", choices=PEERS, default=["onnxruntime", "openvino", "ncnn", "mnn"])
    add("--threads", nargs="+", type=positive, default=[1, 2], metavar="N")
    add("--rounds", type=positive, default=5, metavar="N")
    add("--seconds", type=float, default=0.3, help="of each turn")
    add("--starts", type=positive, default=3, metavar="N", help="fresh processes for each engine")
    add("--tolerance", type=float, default=1e-4, help="for outputs, as a share of their norm")
    add("--json", type=Path, metavar="FILE", help="save the figures")
    add("--chart", type=Path, metavar="FILE.svg", help="draw the figures")
    options, flags = parser.parse_known_args()
    options.flags = ["--backend", "cpu", *flags]
    options.networks = options.networks or ([] if options.models else NETWORKS)
    for program in (options.acl_run, options.ceiling):
        if not shutil.which(program):
            parser.error(f"{program} was not found: build it, or name its place with an option")
    return options


def main() -> None:
    options = parse_arguments()
    chosen = [
        subjects.network(name, options.batch, options.from_onnx, CACHE) for name in options.networks
    ]
    chosen += map(subjects.model_file, options.models)
    ceiling = float(subprocess.check_output(options.ceiling))
    rows = []
    for subject in chosen:
        for threads in options.threads:
            print(f"{subject.name}, threads: {threads}", file=sys.stderr)
            rows.append(compare(subject, threads, options))
    report.print_tables(rows, ceiling)
    if options.json:
        options.json.write_text(json.dumps({"ceiling": ceiling, "rows": list(map(asdict, rows))}))
    if options.chart:
        report.draw(rows, options.chart)


if __name__ == "__main__":
    main()
