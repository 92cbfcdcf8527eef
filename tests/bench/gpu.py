"""Time the OpenCL back end beside PyTorch with cuDNN, on an NVIDIA GPU.

Both get the same seeded weights and input, and keep their tensors on the device: our figure is
compute_ms. PyTorch has batch norm folded, TF32 off, cuDNN's autotuner on, and the faster of its two
memory formats. The engines take turns, and a figure is the median of the rounds' medians. Before
anything is timed, the GPU's output is held against the cpu back end's and PyTorch's.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torchvision  # type: ignore[import-untyped]
from safetensors.torch import save_file
from torch.fx.experimental.optimization import fuse

ROOT = Path(__file__).resolve().parents[2]
NETWORKS = ["resnet18", "resnet50", "mobilenet_v2"]
TYPES = {"f32": torch.float32, "f16": torch.float16}
TOLERANCES = {"f32": 1e-4, "f16": 2e-2}  # the norm of a difference, over the norm of the output


def seeded_network(name: str, pictures: torch.Tensor) -> torch.nn.Module:
    """With the batch statistics of the pictures, so that the signal keeps its size."""
    torch.manual_seed(0)
    network: torch.nn.Module = torchvision.models.get_model(name).cuda()
    for layer in network.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1
            torch.nn.init.uniform_(layer.weight, 0.2, 0.6)
            torch.nn.init.uniform_(layer.bias, 0.1, 0.5)
    with torch.no_grad():
        network.train()(pictures)
    return network.eval()


def median_ms(call: Callable[[], object], runs: int) -> float:
    def once() -> float:
        start = time.perf_counter()
        call()
        torch.cuda.synchronize()
        return time.perf_counter() - start

    return 1e3 * statistics.median([once() for _ in range(runs + 3)][3:])


class Peer:
    """The network in both memory formats, eager and captured as a CUDA graph."""

    def __init__(self, network: torch.nn.Module, x: torch.Tensor, precision: str) -> None:
        self.eager: list[Callable[[], object]] = []
        self.graphs: list[Callable[[], object]] = []
        for layout in (torch.contiguous_format, torch.channels_last):
            folded: Any = fuse(network)
            folded = folded.to(TYPES[precision], memory_format=layout)
            self.add(folded, x.to(TYPES[precision], memory_format=layout))

    def add(self, network: torch.nn.Module, x: torch.Tensor) -> None:
        self.eager.append(lambda: network(x))
        median_ms(self.eager[-1], 1)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            network(x)
        self.graphs.append(graph.replay)


def acl_run(name: str, folder: Path, *flags: object) -> Any:
    files = [ROOT / "graphs" / f"{name}.yaml", folder / "x.npy", "--weights", folder / "weights"]
    command = [str(word) for word in ("acl-run", *files, "--json", "--no-fallback", *flags)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"acl-run ended with status {done.returncode}:\n{done.stderr}")
    return json.loads(done.stdout)


def error_of(name: str, folder: Path, flags: list[str], wanted: Any, precision: str) -> float:
    """The larger of the errors against the cpu back end and against PyTorch."""
    outputs = []
    for choice in (flags, ["--backend", "cpu"]):
        acl_run(name, folder, *choice, "--save", folder / "y.npy")
        outputs.append(np.load(folder / "y.npy"))
    errors = [np.linalg.norm(outputs[0] - y) / np.linalg.norm(y) for y in (outputs[1], wanted)]
    if not all(error <= TOLERANCES[precision] for error in errors):
        sys.exit(f"{name} in {precision} is off by {errors} of the cpu's and PyTorch's norms")
    return float(max(errors))


def compare(name: str, batch: int, precision: str, folder: Path, options: Any) -> None:
    generator = torch.Generator().manual_seed(1)
    pictures = torch.randn(max(batch, 8), 3, 224, 224, generator=generator).cuda()
    network, x = seeded_network(name, pictures), pictures[:batch]
    save_file(network.state_dict(), folder / "weights")
    np.save(folder / "x.npy", x.cpu().numpy())
    flags = ["--backend", "opencl", "--precision", precision, *options.flags]
    error = error_of(name, folder, flags, network(x).cpu().numpy(), precision)

    peer = Peer(network, x, precision)
    rounds = []
    for _ in range(options.rounds):
        result = acl_run(name, folder, *flags, "--bench", options.runs)
        theirs = [
            min(median_ms(call, options.runs) for call in calls)
            for calls in (peer.eager, peer.graphs)
        ]
        rounds.append([result["compute_ms"]["median"], *theirs])
    ours, eager, graph = np.median(rounds, axis=0)
    print(
        f"| {name} | {batch} | {precision} | {ours:.2f} | {eager:.2f} | {eager / ours:.2f}"
        f" | {graph:.2f} | {graph / ours:.2f} | {error:.1g} | {result['device']} |",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="Other options go on to acl-run.", allow_abbrev=False
    )
    parser.add_argument("--networks", nargs="+", choices=NETWORKS, default=NETWORKS)
    parser.add_argument("--batches", nargs="+", type=int, default=[1, 32], metavar="N")
    parser.add_argument("--precisions", nargs="+", choices=TYPES, default=list(TYPES))
    parser.add_argument("--rounds", type=int, default=3, metavar="N")
    parser.add_argument("--runs", type=int, default=30, metavar="N", help="in each turn")
    options, flags = parser.parse_known_args()
    options.flags = flags

    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    torch.set_grad_enabled(False)
    print(f"PyTorch {torch.__version__} on {torch.cuda.get_device_name()}; times in ms\n")
    print("| Network | Batch | Type | Ours | Eager | Speed | Graph | Speed | Error | Device |")
    print("|---" * 10 + "|")
    with tempfile.TemporaryDirectory() as folder:
        for precision in options.precisions:
            for name in options.networks:
                for batch in options.batches:
                    compare(name, batch, precision, Path(folder), options)


if __name__ == "__main__":
    main()
