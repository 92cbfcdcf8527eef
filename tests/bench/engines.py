"""acl-run and its peers behind one interface. Between calls none of them runs at all."""

import json
import signal
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Protocol

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save_file

import peers
from subjects import Subject


@dataclass(frozen=True)
class Start:
    """What a fresh process takes to load the model and to run it once."""

    first_result_ms: float
    peak_bytes: int


class Engine(Protocol):
    def start(self) -> Start: ...

    def outputs(self) -> list[NDArray[Any]]: ...

    def median_ms(self, seconds: float) -> float: ...

    def close(self) -> None: ...


class AclRun:
    def __init__(self, command: list[str], subject: Subject, threads: int, scratch: Path) -> None:
        self.saved, given = scratch / "ours.safetensors", scratch / "inputs.safetensors"
        save_file(subject.inputs, given)
        self.command = [*command, *subject.ours, str(given), "--json", "--threads", str(threads)]
        self.report = self.call("--bench", "3", "--profile", "--save", str(self.saved))

    def call(self, *flags: str) -> Any:
        done = subprocess.run([*self.command, *flags], capture_output=True, text=True, check=False)
        if done.returncode != 0:
            sys.exit(f"acl-run ended with status {done.returncode}:\n{done.stderr}")
        return json.loads(done.stdout)

    def multiply_adds(self) -> int:
        return sum(step["multiply_adds"] for step in self.report["profile"])

    def start(self) -> Start:
        report = self.call("--bench", "1")
        return Start(report["load_ms"] + report["first_run_ms"], report["peak_resident_bytes"])

    def outputs(self) -> list[NDArray[Any]]:
        saved = load_file(self.saved)
        return [saved[name] for name in self.report["outputs"]]

    def median_ms(self, seconds: float) -> float:
        runs = max(peers.LEAST_RUNS, round(1e3 * seconds / self.report["latency_ms"]["median"]))
        return float(self.call("--bench", str(runs))["latency_ms"]["median"])

    def close(self) -> None:
        """Each call is a process of its own."""


class Peer:
    """With its default settings, spinning threads included: it is stopped between its turns."""

    def __init__(self, name: str, subject: Subject, threads: int, scratch: Path) -> None:
        self.name, self.saved, given = name, scratch / f"{name}.npz", scratch / "inputs.npz"
        np.savez(given, **subject.inputs)
        operands = [peers.__file__, name, threads, subject.theirs(name), given, self.saved]
        self.command = [sys.executable, *map(str, operands)]
        self.process: subprocess.Popen[str] | None = None
        self.log: IO[str] = tempfile.TemporaryFile("w+", dir=scratch)  # noqa: SIM115

    def answer(self) -> Any:
        assert self.process and self.process.stdout
        line = self.process.stdout.readline()
        if not line:
            self.log.seek(0)
            sys.exit(f"{self.name} failed:\n{self.log.read()}")
        self.process.send_signal(signal.SIGSTOP)
        return json.loads(line)

    def start(self) -> Start:
        self.close()
        self.process = subprocess.Popen(
            self.command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self.log, text=True
        )
        return Start(**self.answer())

    def outputs(self) -> list[NDArray[Any]]:
        return list(np.load(self.saved).values())

    def median_ms(self, seconds: float) -> float:
        assert self.process and self.process.stdin
        self.process.send_signal(signal.SIGCONT)
        print(seconds, file=self.process.stdin, flush=True)
        return float(self.answer())

    def close(self) -> None:
        if self.process:
            self.process.kill()
            self.process.communicate()
            self.process = None
