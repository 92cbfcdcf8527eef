"""Count the instructions of single layers under qemu, beside Arm Compute Library and XNNPACK.

Exits 1 if a layer takes more than on the better peer. The peers are Debian 12's arm64 packages,
unpacked in a sysroot of their own. Their programs and counts are kept in BUILD/neon-bench.
"""

import argparse
import json
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[2]
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "aclengine"
PACKAGES = "libc6-dev libarm-compute-dev libxnnpack-dev libpthreadpool-dev libstdc++-12-dev"
NOT_APPLICABLE = 77


class Layer(NamedTuple):
    height: int
    width: int
    channels: int
    filters: int
    kernel: int = 1
    stride: int = 1
    groups: int = 1

    def __str__(self) -> str:
        kind = "Depthwise " if self.groups > 1 else ""
        stride = f", stride {self.stride}" if self.stride > 1 else ""
        filters = f" to {self.filters}" if self.groups == 1 else ""
        picture = f"{self.height}x{self.width}x{self.channels}"
        return f"{kind}{self.kernel}x{self.kernel}{stride}, {picture}{filters}"


LAYERS = [
    Layer(12, 16, 192, 192),  # a GEMM of 192 cubed
    Layer(56, 56, 64, 256),  # ResNet-50
    Layer(14, 14, 1024, 256),
    Layer(112, 112, 16, 96),  # MobileNetV2
    Layer(56, 56, 144, 24),
    Layer(14, 14, 384, 64),
    Layer(56, 56, 64, 64, kernel=3),  # ResNet-18
    Layer(14, 14, 256, 256, kernel=3),
    Layer(56, 56, 64, 128, kernel=3, stride=2),
    Layer(224, 224, 3, 32, kernel=3, stride=2),  # MobileNetV2
    Layer(112, 112, 32, 32, kernel=3, groups=32),
    Layer(14, 14, 384, 384, kernel=3, groups=384),
    Layer(56, 56, 144, 144, kernel=3, stride=2, groups=144),
]
PEERS = {"compute_library": ["gemm", "winograd", "depthwise"], "xnnpack": ["any"]}
PEER_LIBRARIES = {
    "compute_library": ["-larm_compute", "-larm_compute_core"],
    "xnnpack": ["-lXNNPACK"],
}


def output_of(*command: str | Path, **variables: str) -> str:
    return subprocess.check_output(command, env=os.environ | variables, text=True).strip()


def is_stale(target: Path, *sources: Path) -> bool:
    return not target.exists() or any(s.stat().st_mtime > target.stat().st_mtime for s in sources)


class Bench:
    def __init__(self, build: Path) -> None:
        self.build = build
        self.folder = build / "neon-bench"
        self.folder.mkdir(exist_ok=True)
        self.sysroot = output_of(
            ROOT / ".ci/sysroot",
            "arm64",
            *PACKAGES.split(),
            XDG_CACHE_HOME=str(CACHE / "arm-peers"),
        )
        self.plugin = self.folder / "counter.so"
        output_of("cc", "-O2", "-shared", "-fPIC", HERE / "counter.c", "-o", self.plugin)

    def compiled(self, source: Path) -> Path:
        target = self.folder / f"{source.stem}.o"
        if source.suffix == ".c" or is_stale(target, source, HERE / "layer.h"):
            flags = ["-O1", "-D_GNU_SOURCE", f"--sysroot={self.sysroot}"]
            flags += [f"-I{ROOT / folder}" for folder in (".", "engine", "engine/include")]
            output_of("aarch64-linux-gnu-gcc", *flags, "-c", source, "-o", target)
        return target

    def link(self, name: str, sources: list[Path], libraries: list[str]) -> None:
        objects = [self.compiled(source) for source in [HERE / "layer.c", *sources]]
        flags = [f"--sysroot={self.sysroot}", "-pthread", "-Wl,--gc-sections"]
        flags += [f"-Wl,-rpath-link,{self.sysroot}/usr/lib/aarch64-linux-gnu"]
        output_of("aarch64-linux-gnu-g++", *flags, *objects, *libraries, "-o", self.folder / name)

    def link_ours(self) -> None:
        output_of("make", "-s", "-C", self.build, "libengine.la")
        harness = [
            ROOT / "tests" / name for name in ("cpu/build.c", "cpu/trial.c", "support/node.c")
        ]
        self.link("ours", [HERE / "ours.c", *harness], [str(self.build / ".libs/libengine.a")])

    def count(self, engine: str, algorithms: list[str], layer: Layer) -> tuple[int, str]:
        """The fewest instructions that one of the algorithms takes, and its name."""
        qemu = ["qemu-aarch64", "-cpu", "cortex-a76", "-L", self.sysroot, "-E", "LD_BIND_NOW=1"]
        qemu += ["-plugin", str(self.plugin), str(self.folder / engine)]
        counts = []
        for algorithm in algorithms:
            command = [*qemu, algorithm, *map(str, layer)]
            done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
            if done.returncode == NOT_APPLICABLE:
                continue
            if done.returncode != 0:
                sys.exit(f"{engine} failed on {layer}, with status {done.returncode}")
            fields = dict(re.findall(r"^(\w+) (.*)", done.stdout, re.MULTILINE))  # the last mark
            counts.append((int(fields["instructions"]), fields["algorithm"]))
        if not counts:
            sys.exit(f"{engine} has no algorithm for {layer}")
        return min(counts)

    def count_peer(self, peer: str, layer: Layer) -> tuple[int, str]:
        source, program = HERE / f"{peer}.cpp", self.folder / peer
        record = self.folder / f"{peer}-{'-'.join(map(str, layer))}.json"
        if is_stale(program, source, HERE / "layer.c"):
            self.link(peer, [source], PEER_LIBRARIES[peer])
        if is_stale(record, program):
            record.write_text(json.dumps(self.count(peer, PEERS[peer], layer)))
        count, algorithm = json.loads(record.read_text())
        return count, algorithm


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a folder made by .ci/cross-configure aarch64")
    parser.add_argument("--only", default="", metavar="TEXT", help="layers whose name holds this")
    options = parser.parse_args()
    layers = [layer for layer in LAYERS if options.only in str(layer)]
    if not layers:
        parser.error(f"no layer's name holds '{options.only}'")

    bench = Bench(options.build.resolve())
    bench.link_ours()
    print("| Layer | Algorithm | aclengine | Compute Library | XNNPACK | Ours over the better |")
    print("|---|---|---|---|---|---|")
    ratios = []
    for layer in layers:
        ours, algorithm = bench.count("ours", ["any"], layer)
        library, its_algorithm = bench.count_peer("compute_library", layer)
        xnnpack, _ = bench.count_peer("xnnpack", layer)
        ratios.append(ours / min(library, xnnpack))
        print(
            f"| {layer} | {algorithm} | {ours / 1e6:.3f} | {library / 1e6:.3f} ({its_algorithm})"
            f" | {xnnpack / 1e6:.3f} | {ratios[-1]:.3f} |",
            flush=True,
        )
    sys.exit(max(ratios) > 1)


if __name__ == "__main__":
    main()
