"""Hold the cpu back end's memory to its bounds, and exit with 1 if one is broken.

The peak resident memory is at most the packed weights, the arena and 10 MB. Under --low-memory,
the packed weights are also at most 1.1 times the file. Each network is loaded from its graph with
a weights file, from its graph with made-up weights, and from ONNX.
"""

import argparse
import json
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import subjects
from compare import CACHE, NETWORKS
from subjects import ROOT

MB = 1e6
MOST_OVERHEAD = 10 * MB
MOST_GROWTH = 1.1
COLUMNS = ["Model", "From", "File", "Packed", "Arena", "Peak", "The rest", "--low-memory / file"]


@dataclass(frozen=True)
class Source:
    name: str
    form: str
    arguments: list[str]
    file: Path  # of the weights


@dataclass(frozen=True)
class Memory:
    packed: int
    arena: int
    peak: int

    @property
    def overhead(self) -> int:
        return self.peak - self.packed - self.arena


def measure(command: list[str]) -> Memory:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"acl-run ended with status {done.returncode}:\n{done.stderr}")
    report = json.loads(done.stdout)
    return Memory(
        report["packed_weight_bytes"], report["arena_bytes"], report["peak_resident_bytes"]
    )


def sources(networks: list[str], models: list[Path]) -> Iterator[Source]:
    for name in networks:
        subject = subjects.network(name, 1, False, CACHE)
        if "--weights" in subject.ours:
            graph, weights = subject.ours[0], Path(subject.ours[-1])
            yield Source(name, "safetensors", subject.ours, weights)
            yield Source(name, "made up", [graph, "--random-weights"], weights)
        yield Source(name, "onnx", [str(subject.file)], subject.file)
    for file in models:
        yield Source(file.stem, file.suffix[1:], [str(file)], file)


def check(source: Source, command: list[str]) -> Iterator[str]:
    """Prints a row, and gives the bounds that are broken."""
    usual = measure([*command, *source.arguments])
    low = measure([*command, *source.arguments, "--low-memory"])
    file = source.file.stat().st_size
    sizes = [f"{n / MB:.1f}" for n in (file, usual.packed, usual.arena, usual.peak, usual.overhead)]
    print_row([source.name, source.form, *sizes, f"{low.packed / file:.2f}"])

    title = f"{source.name} ({source.form})"
    for memory, mode in ((usual, ""), (low, " under --low-memory")):
        if memory.overhead > MOST_OVERHEAD:
            yield f"{title} needs {memory.overhead / MB:.1f} MB beyond weights and arena{mode}"
    if low.packed > MOST_GROWTH * file:
        yield f"{title} packs {low.packed / file:.2f} times its file under --low-memory"


def print_row(cells: list[str]) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="Other options go on to acl-run.", allow_abbrev=False
    )
    add = parser.add_argument
    add("--acl-run", default=str(ROOT / "build/tools/acl-run"), metavar="PATH")
    add("--networks", nargs="+", metavar="NAME", help="those of graphs/, or torchvision's")
    add("--models", nargs="+", type=Path, default=[], metavar="FILE", help="ONNX or TFLite")
    options, flags = parser.parse_known_args()
    networks = options.networks or ([] if options.models else NETWORKS)
    command = [options.acl_run, "--backend", "cpu", "--bench", "1", "--json", *flags]

    print("Sizes are in MB.\n")
    print_row(COLUMNS)
    print_row(["---"] * len(COLUMNS))
    broken = [line for each in sources(networks, options.models) for line in check(each, command)]
    if broken:
        sys.exit("\n".join(broken))


if __name__ == "__main__":
    main()
