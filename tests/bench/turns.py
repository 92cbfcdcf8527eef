"""What the comparisons share: timing engines in turn, and calling acl-run."""

import argparse
import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

WARM_UP_RUNS = 10
WARM_UP_SECONDS = 0.2  # whichever ends first, as in acl-run

Floats = NDArray[np.float32]


class Engine(Protocol):
    """Between calls an engine leaves nothing running, which would slow the next one's turn."""

    def output(self) -> Floats: ...

    def median_ms(self, runs: int) -> float: ...


def acl_run(command: list[str], *flags: str) -> Any:
    """What a command that has --json prints."""
    done = subprocess.run([*command, *flags], capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"acl-run ended with status {done.returncode}:\n{done.stderr}")
    return json.loads(done.stdout)


def time_calls(call: Callable[[], object], runs: int) -> float:
    """The median, in milliseconds, after a cold run and a warm-up."""

    def seconds() -> float:
        start = time.perf_counter()
        call()
        return time.perf_counter() - start

    call()
    spent = 0.0
    for _ in range(WARM_UP_RUNS):
        if spent < WARM_UP_SECONDS:
            spent += seconds()
    return 1e3 * statistics.median(seconds() for _ in range(runs))


def take_turns(engines: list[Engine], rounds: int, runs: int) -> list[list[float]]:
    """Each engine's median in each round. Who goes first rotates."""
    medians: list[list[float]] = [[] for _ in engines]
    for round_number in range(rounds):
        for turn in range(len(engines)):
            index = (round_number + turn) % len(engines)
            medians[index].append(engines[index].median_ms(runs))
    return medians


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not 1 or more")
    return int(text)
