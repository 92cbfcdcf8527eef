"""Hold the tools to what docs/limits.md promises, and exit with 1 if a promise is broken.

Past each limit the refusal comes within a second and under 256 MB. Below them, ten times the
nodes take about ten times as long to check and to load.
"""

import argparse
import json
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "tests/limits"))

import large_graphs  # noqa: E402
from excesses import EXCESSES  # noqa: E402

MOST_SECONDS = 1
MOST_MB = 256
MOST_RATIO = 15  # 10 is linear, 100 is quadratic, and the larger graph leaves the caches
COMMANDS = {
    "check": ["acl-check", "--backend", "cpu"],
    "run": ["acl-run", "--backend", "cpu", "--threads", "1", "--bench", "1"],
    "opencl": ["acl-check", "--backend", "opencl", "--target", "mali-g610", "--json"],
}

# A child's peak memory starts at that of its parent, so a small process stands between.
STOPWATCH = """
import os, resource, sys, time
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
resource.setrlimit(resource.RLIMIT_AS, (3 << 30, 3 << 30))
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
start = time.perf_counter()
child = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet)
_, status, use = os.wait4(child, 0)
wall, cpu = time.perf_counter() - start, use.ru_utime + use.ru_stime
print([os.waitstatus_to_exitcode(status), wall, cpu, use.ru_maxrss * 1024 / 1e6])
"""


@dataclass(frozen=True)
class Outcome:
    status: int
    seconds: float
    megabytes: float
    messages: str


def measure(words: list[str], flags: argparse.Namespace) -> Outcome:
    """The quickest of the rounds."""
    tool = shutil.which(words[0], path=f"{flags.build}/tools")
    if not tool:
        sys.exit(f"there is no {words[0]} in {flags.build}")
    command = [sys.executable, "-I", "-S", "-c", STOPWATCH, tool, *words[1:]]
    outcomes = []
    for _ in range(flags.rounds):
        done = subprocess.run(command, capture_output=True, text=True, check=True)
        status, wall, cpu, megabytes = json.loads(done.stdout)
        outcomes.append(Outcome(status, cpu if flags.cpu_time else wall, megabytes, done.stderr))
    return min(outcomes, key=lambda outcome: outcome.seconds)


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def refusals(folder: Path, flags: argparse.Namespace) -> Iterator[str]:
    print_row("Past the limit of", "Seconds", "Peak, MB")
    print_row("---", "--:", "--:")
    for name, excess in EXCESSES.items():
        if not re.search(flags.only, name):
            continue
        outcome = measure(excess.command(folder), flags)
        print_row(name, f"{outcome.seconds:.2f}", f"{outcome.megabytes:.0f}")
        if outcome.status != 1 or excess.words not in outcome.messages:
            yield f"{name}: status {outcome.status}, after: {outcome.messages[:200]}"
        elif outcome.seconds > MOST_SECONDS or outcome.megabytes > MOST_MB:
            yield f"{name}: the refusal takes over {MOST_SECONDS} s or {MOST_MB} MB"


def growth(folder: Path, flags: argparse.Namespace) -> Iterator[str]:
    sizes = (flags.nodes, 10 * flags.nodes)
    print_row("Graph", *(f"{command}: seconds, and their ratio" for command in flags.commands))
    print_row("---", *["--:"] * len(flags.commands))
    for (shape, kind), write in large_graphs.writers().items():
        name = f"{shape}, {kind}"
        if not re.search(flags.only, name):
            continue
        paths = [folder / f"{size}.{kind}" for size in sizes]
        for path, size in zip(paths, sizes, strict=True):
            write(path, size)
        cells = []
        for command in flags.commands:
            words = COMMANDS[command] + ["--random-weights"] * (
                (shape, command) == ("blocks", "run")
            )
            small, large = (measure([*words, str(path)], flags) for path in paths)
            ratio = large.seconds / small.seconds
            cells.append(f"{small.seconds:.3f}, {large.seconds:.2f}: {ratio:.1f}")
            if {small.status, large.status} != {int(shape in large_graphs.WRONG)}:
                yield f"{name}, {command}: status {large.status}, after: {large.messages[:200]}"
            elif ratio > MOST_RATIO:
                yield f"{name}, {command}: ten times the nodes take {ratio:.0f} times as long"
        print_row(name, *cells)


def main() -> None:
    parts = {"refusals": refusals, "growth": growth}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--commands", nargs="+", choices=COMMANDS, default=list(COMMANDS))
    parser.add_argument("--only", default="", help="a regular expression for the rows' names")
    parser.add_argument("--nodes", type=int, default=10_000, help="in the smaller graph")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine")
    flags = parser.parse_args()
    broken: list[str] = []
    with tempfile.TemporaryDirectory() as folder:
        for part in flags.parts:
            broken += parts[part](Path(folder), flags)
            print()
    sys.exit("\n".join(broken) or 0)


if __name__ == "__main__":
    main()
