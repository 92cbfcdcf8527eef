"""Model the hot loops of an aarch64 build with llvm-mca, beside the bound of their multiplications.

A loop's bound is what the same model takes for its multiplications alone, made independent of each
other. Exits 1 if a GEMM loop touches the stack, or is more than 10% over its bound on the first
Neoverse model that has its instruction. The other figures are for information.
"""

import argparse
import math
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from disassembly import Function, detour, functions, straight_loops

ROOT = Path(__file__).resolve().parents[3]
MODELS = ["neoverse-n1", "neoverse-v1", "cortex-a55"]
LIMIT = 1.1


class Kernel(NamedTuple):
    name: str
    source: str
    function: str  # a pattern of its name
    work: str  # a pattern of the instructions that bound it; its loop is the one with the most
    is_gated: bool = False
    models: list[str] = MODELS
    lacks: str = "$^"  # a pattern that no instruction of its loop matches
    has: str = ""  # and one that some instruction does


LONG = "(smlal2?|smull2?|fmla) "
F16_GEMM = Kernel("f16 GEMM", "fp16", "^gemm_(strips|ukernel)", r"fmla .*\.h\[", is_gated=True)
KERNELS = [
    Kernel("f32 GEMM", "neon", "^gemm_(strips|ukernel)", r"fmla .*\.s\[", is_gated=True),
    F16_GEMM,
    Kernel("int8 GEMM, sdot", "dotprod", "gemm_int8", "sdot ", is_gated=True),
    Kernel(
        "int8 GEMM, smmla", "i8mm", "gemm_int8", "smmla ", is_gated=True, models=["neoverse-v1"]
    ),
    Kernel("int8 GEMM, smlal", "neon", "gemm_int8", "smlal2? ", is_gated=True),
    # Each block's sum takes two more multiplications, by its scales.
    Kernel("blocks GEMM, sdot", "dotprod_strips", "blocks_tile", "(sdot|fmla) ", is_gated=True),
    Kernel("blocks GEMM, smmla", "i8mm_strips", "blocks_tile", "(smmla|fmla) ", True, MODELS[1:2]),
    Kernel("4-bit blocks GEMM, smlal", "neon_strips", "blocks_tile", LONG, True, lacks="saddlp"),
    Kernel("8-bit blocks GEMM, smlal", "neon_strips", "blocks_tile", LONG, True, has="saddlp"),
    Kernel("blocks GEMV, sdot", "dotprod_strips", "gemv_blocks", "(sdot|fmla|fmul) "),
    Kernel("f32 depthwise 3x3", "neon", "slide_3_by_1", "fmla "),
    Kernel("f32 depthwise 3x3, stride 2", "neon", "slide_3_by_2", "fmla "),
    Kernel("f32 Winograd F(4,3), input", "neon", "winograd_inputs_6", "f(mla|mls|mul|add|sub) "),
    Kernel("f32 Winograd F(4,3), output", "neon", "winograd_sums_4_3", "f(mla|mls|mul|add|sub) "),
]


def matching(pattern: str, code: list[str]) -> list[str]:
    return [text for text in code if re.match(pattern, text)]


def texts(function: Function, indices: range | list[int]) -> list[str]:
    return [function[index].text for index in indices]


def hot_loop(build: Path, kernel: Kernel) -> tuple[Function, range] | None:
    """For a GEMM, that of the largest tile. Of instances with equal work, the longest."""
    objects = list(build.glob(f"backends/cpu/arch/**/*_la-{kernel.source}.o"))
    if len(objects) != 1:
        sys.exit(f"{build} has no object of {kernel.source}.c: build it for aarch64 first")
    best, found = (1, 0, 0), None
    for name, function in functions(objects[0]):
        if re.search(kernel.function, name):
            for loop in straight_loops(function):
                code = texts(function, loop)
                if matching(kernel.lacks, code) or not matching(kernel.has, code):
                    continue
                work = matching(kernel.work, code)
                sums = {text.split()[1] for text in work if kernel.is_gated}
                merit = len(work), len(sums), len(loop)
                if merit > best:
                    best, found = merit, (function, loop)
    return found


def cycles(code: list[str], model: str) -> float:
    """Of one turn in the steady state: the difference of two runs leaves out the start."""

    def total(turns: int) -> int:
        command = ["llvm-mca-19", "-mtriple=aarch64", f"-mcpu={model}", f"-iterations={turns}"]
        command += ["-all-views=false", "-summary-view"]
        report = subprocess.check_output(command, input="\n".join(code), text=True)
        return int(re.findall(r"Total Cycles: +(\d+)", report)[0])

    turns = max(4, 4000 // len(code))
    return (total(2 * turns) - total(turns)) / turns


def bound(work: list[str], model: str) -> float:
    """The same instructions, on 28 sums in turn and with factors that never change."""
    free = []
    for index, text in enumerate(work * (28 // math.gcd(len(work), 28))):
        free.append(re.sub(r"v\d+", f"v{4 + index % 28}", re.sub(r"v\d+", "v0", text), count=1))
    return cycles(free, model) * len(work) / len(free)


def with_carries(function: Function, loop: range) -> list[str]:
    """All that the f16 GEMM runs from one carry into f32 to the next; see arch/arm/fp16.c."""
    header = (ROOT / "backends/cpu/dispatch.h").read_text()
    short, middle = (
        int(re.findall(rf"ACL_{n}_SUM = (\d+)", header)[0]) for n in ("SHORT", "MIDDLE")
    )
    body = texts(function, loop)
    depth = len(set(re.findall(r"\.h\[(\d)\]", " ".join(body))))
    stretch = body * (short // depth)
    narrow, wide = (texts(function, detour(function, loop, op)) for op in (r"fadd .*8h", "fcvtl"))
    if not narrow or not wide:
        sys.exit("found no carries between the turns of the f16 GEMM's loop")
    return (stretch + narrow) * (middle // short - 1) + stretch + wide


def report(kernel: Kernel, code: list[str], spills: list[str]) -> bool:
    """Prints a row, and says whether it passes."""
    work = matching(kernel.work, code)
    cells, ratios = dict.fromkeys(MODELS, ""), []
    for model in kernel.models:
        taken, least = cycles(code, model), bound(work, model)
        ratios.append(taken / least)
        cells[model] = f"{taken:.0f} / {least:.0f} = {taken / least:.2f}"
    row = [kernel.name, len(code), len(work), *cells.values(), len(spills)]
    print("|", " | ".join(map(str, row)), "|", flush=True)
    return not kernel.is_gated or (ratios[0] <= LIMIT and not spills)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a folder made by .ci/cross-configure aarch64")
    parser.add_argument("--only", default="", metavar="TEXT", help="loops whose name holds this")
    parser.add_argument("--show", action="store_true", help="print each loop's instructions")
    options = parser.parse_args()
    kernels = [kernel for kernel in KERNELS if options.only in kernel.name]
    if not kernels:
        parser.error(f"no loop's name holds '{options.only}'")

    print("| Loop | Instructions | Arithmetic |", " | ".join(MODELS), "| On the stack |")
    print("|---" * (len(MODELS) + 4) + "|")
    misses = []
    for kernel in kernels:
        found = hot_loop(options.build, kernel)
        if not found:
            print(f"| {kernel.name} | no loop without branches |")
            misses += [kernel.name] * kernel.is_gated
            continue
        body = texts(*found)
        spills = matching(r".*\b(sp|x29)\b.*\]", body)
        variants = [(kernel, body)]
        if kernel is F16_GEMM:
            variants.append((kernel._replace(name="f16 GEMM, with carries"), with_carries(*found)))
        for variant, code in variants:
            if options.show:
                print(*code, sep="\n")
            if not report(variant, code, spills):
                misses.append(variant.name)
    if misses:
        sys.exit(f"over the bound, spilling or not found: {'; '.join(misses)}")


if __name__ == "__main__":
    main()
