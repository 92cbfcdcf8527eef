"""The functions of an aarch64 object, and the loops in them."""

import re
import subprocess
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

BRANCH = re.compile(r"(b|b\.\w+|cbn?z|tbn?z) (.*?)([0-9a-f]+) <.*>")
ENDS_THE_FLOW = re.compile(r"(b|br|ret)( |$)")


class Instruction(NamedTuple):
    text: str  # a branch leads to `.`, which llvm-mca can read
    successors: tuple[int, ...]  # indices in the function


Function = list[Instruction]


def parse(lines: list[tuple[int, str]]) -> Function:
    index_of = {address: index for index, (address, _) in enumerate(lines)}
    function = []
    for index, (_, text) in enumerate(lines):
        successors = [] if ENDS_THE_FLOW.match(text) or index + 1 == len(lines) else [index + 1]
        if (branch := BRANCH.fullmatch(text)) and int(branch[3], 16) in index_of:
            successors.append(index_of[int(branch[3], 16)])
        function.append(Instruction(re.sub(r"[0-9a-f]+ <.*>", ".", text), tuple(successors)))
    return function


def functions(path: Path) -> Iterator[tuple[str, Function]]:
    command = ["aarch64-linux-gnu-objdump", "-d", "--no-show-raw-insn", str(path)]
    for paragraph in subprocess.check_output(command, text=True).split("\n\n"):
        if title := re.match(r"[0-9a-f]+ <(.*)>:", paragraph):
            lines = re.findall(r"^ *([0-9a-f]+):\t(.*?)\s*(?://.*)?$", paragraph, re.MULTILINE)
            yield title[1], parse([(int(at, 16), " ".join(text.split())) for at, text in lines])


def straight_loops(function: Function) -> Iterator[range]:
    """The loops that have no branch but the one that closes them."""
    last_branch = -1
    for index, instruction in enumerate(function):
        if instruction.successors != (index + 1,):
            starts = [start for start in instruction.successors if last_branch < start <= index]
            yield from (range(start, index + 1) for start in starts)
            last_branch = index


def detour(function: Function, loop: range, through: str) -> list[int]:
    """The shortest way from the end of a loop back to its start that passes an instruction which
    matches `through`. Empty if there is none."""
    seen = set()
    frontier = deque([([loop.stop], False)])
    while frontier:
        path, has_passed = frontier.popleft()
        index = path[-1]
        if index == loop.start and has_passed:
            return path[:-1]
        if index in loop or (index, has_passed) in seen:
            continue
        seen.add((index, has_passed))
        has_passed = has_passed or bool(re.match(through, function[index].text))
        frontier.extend(([*path, step], has_passed) for step in function[index].successors)
    return []
