"""A file that goes past each limit of docs/limits.md, and the words of its refusal."""

import operator
import struct
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from sketches import entry, onnx_input, onnx_model, onnx_node, safetensors

HEAD = "format: 1\ninputs: {x: {shape: [1, 3, 8, 8]}}\n"
TAIL = "outputs: [x]\n"


@dataclass(frozen=True)
class Excess:
    words: str
    contents: Callable[[], str | bytes]
    role: str = "model"  # or "weights", "labels" or "input"
    size: int = 0  # if the file goes on with zeros

    def command(self, folder: Path) -> list[str]:
        """Writes the files, and gives the tool's name and its arguments."""
        path, graph, contents = folder / "excess", folder / "net.yaml", self.contents()
        with path.open("wb") as file:
            file.write(contents.encode() if isinstance(contents, str) else contents)
            file.truncate(self.size or None)
        graph.write_text(
            HEAD + ("outputs: {x: {labels: excess}}" if self.role == "labels" else TAIL)
        )
        return {
            "model": ["acl-check", str(path)],
            "labels": ["acl-check", str(graph)],
            "weights": ["acl-check", str(graph), "--weights", str(path)],
            "input": ["acl-run", str(graph), str(path)],
        }[self.role]


def graph(words: str, body: Callable[[], str]) -> Excess:
    return Excess(words, lambda: HEAD + body() + "\n" + TAIL)


def doubling(line: str, count: int) -> str:
    """In each line, # is its number and < is the one before."""
    return "".join(line.replace("#", str(i + 1)).replace("<", str(i)) for i in range(count))


def evaluated(shape: str, nodes: str) -> Excess:
    """An attribute needs what the nodes make from ones of this shape."""
    return graph(
        "operations for checking a graph",
        lambda: (
            f"""\
constants: {{one: {{shape: [], value: 1.0}}}}
nodes: [{{name: ones, op: expand, in: one, shape: {shape}}}, {nodes},
        {{name: sum, op: reduce_sum}}, {{op: leaky_relu, in: x, alpha: {{from: sum}}}}]"""
        ),
    )


YAML = {
    "size": Excess("limit of 32 MB", lambda: HEAD, size=1 << 30),
    "items": graph("limit of 3000000 keys", lambda: "nodes: [" + "1," * 3_000_000 + "]"),
    "nesting": graph("limit of 64 levels", lambda: "nodes: " + "[" * 1_000_000),
    "aliases": graph(
        "limit of 20000000", lambda: "nodes:\n- &a0 [1]\n" + doubling("- &a# [*a<, *a<]\n", 40)
    ),
    "blocks": graph(
        "limit of 20000000",
        lambda: (
            "nodes: [{op: b30}]\nblocks:\n  b0: {nodes: []}\n"
            + doubling("  b#: {nodes: [{op: b<}, {op: b<}]}\n", 30)
        ),
    ),
    "block nesting": graph(
        "limit of 32 levels",
        lambda: "blocks: {b: {params: [p], nodes: [{op: $p, p: $p}]}}\nnodes: [{op: b, p: b}]",
    ),
    "block parameters": graph(
        "limit of 64 names",
        lambda: "blocks: {b: {nodes: [], params: [" + doubling("p#,", 65) + "]}}",
    ),
    "nodes": graph(
        "limit of 1000000 nodes",
        lambda: (
            "nodes: [{op: b20}]\nblocks:\n  b0: {nodes: [{op: relu}, {op: relu}]}\n"
            + doubling("  b#: {nodes: [{op: b<, repeat: 2}]}\n", 20)
        ),
    ),
    "name": graph("limit of 1024 bytes", lambda: f"nodes: [{{op: relu, name: {'a' * 1025}}}]"),
    "rank": graph("limit of 8", lambda: f"constants: {{c: {{shape: {[1] * 9}}}}}"),
    "tensor": graph(
        "bytes for a tensor", lambda: "nodes: [{op: expand, shape: [100000000, 3, 8, 8]}]"
    ),
    "values": graph(
        "limit of 128 MB",
        lambda: "constants:\n" + doubling("  c#: {shape: [1000, 1000], value: 1.0}\n", 100),
    ),
    "evaluation": evaluated("[1000, 1000]", "{op: tanh, repeat: 1000}"),
    "evaluation of products": evaluated("[1000, 1000]", "{op: matmul, in: [ones, ones]}"),
    "evaluation of windows": evaluated(
        "[1, 1, 800, 800]", "{op: avg_pool, kernel: 400, stride: 1}"
    ),
    "attributes from values": graph(
        "operations for checking a graph",
        lambda: (
            "constants: {c: {shape: [1000000], type: i8, value: 1}}\n"
            "nodes: [{op: reshape, in: x, shape: {from: c}}"
            + ", {op: reshape, in: x, shape: {from: c}}" * 1000
            + "]"
        ),
    ),
    "constant indices": graph(
        "indices and scales",
        lambda: (
            "constants: {c: {shape: [1000000], type: i32, value: 0}}\n"
            "nodes: [" + "{op: gather, in: [x, c]}, " * 10_000 + "]"
        ),
    ),
}

ENDS = onnx_input("x", [1]) + entry(12, entry(1, "y"))
RELU = onnx_node("Relu", ["x"], ["y"])


def nested_graphs() -> bytes:
    inner = b""
    for _ in range(1000):
        inner = entry(1, onnx_node("If", ["x"], ["y"], then_branch=entry(6, inner)))
    return onnx_model(inner + ENDS)


def calls(depth: int, *leaf: bytes) -> bytes:
    """Each function calls the one before it twice."""
    bodies = [leaf] + [
        (onnx_node(f"f{i}", ["x"], ["t"]), onnx_node(f"f{i}", ["t"], ["y"])) for i in range(depth)
    ]
    functions = (
        entry(1, f"f{i}") + entry(4, "x") + entry(5, "y") + entry(7, *body)
        for i, body in enumerate(bodies)
    )
    return onnx_model(entry(1, onnx_node(f"f{depth}", ["x"], ["y"])) + ENDS, entry(25, *functions))


def with_constant(shape: list[int]) -> bytes:
    tensor = entry(1, *shape) + entry(2, 1) + entry(8, "w")
    return onnx_model(entry(1, onnx_node("Add", ["x", "w"], ["y"])) + entry(5, tensor) + ENDS)


def repeated_constant() -> bytes:
    tensor = entry(1, 100_000) + entry(2, 7) + entry(7, bytes(100_000))
    constant = onnx_node("Constant", [], ["c"], value=entry(5, tensor))
    return calls(10, constant, onnx_node("Gather", ["x", "c"], ["y"]))


ONNX = {
    "nodes": Excess("limit of 1000000 nodes", lambda: onnx_model(entry(1, RELU) * 1_000_001)),
    "entries": Excess(
        "limit of 20000000 names, numbers",
        lambda: onnx_model(entry(1, RELU + entry(5, entry(8, bytes(20_000_001))))),
    ),
    "nesting": Excess("nest more than 64", nested_graphs),
    "functions": Excess("limit of 1000000 nodes", lambda: calls(40, RELU)),
    "recursion": Excess("may not call itself", lambda: calls(1, onnx_node("f1", ["x"], ["y"]))),
    "functions with long names": Excess(
        "limit of 1000000 nodes", lambda: calls(17, RELU + entry(3, "n" * 1_000_000))
    ),
    "functions with long lists": Excess(
        "limit of 1000000 nodes",
        lambda: calls(17, onnx_node("Transpose", ["x"], ["y"], perm=entry(8, bytes(100_000)))),
    ),
    "decoded constants": Excess("16 times the size", repeated_constant),
    "rank": Excess("limit of 8", lambda: with_constant([1] * 9)),
    "tensor": Excess("limit of 68719476736 bytes", lambda: with_constant([1 << 32, 1 << 32])),
}


class Flatbuffer:
    """Written from the end, so that a table points forward to what was added before it."""

    def __init__(self) -> None:
        self.data = b""

    def put(self, data: bytes) -> int:
        self.data = data + self.data
        return len(self.data)

    def numbers(self, *numbers: int) -> int:
        return self.put(struct.pack(f"<I{len(numbers)}i", len(numbers), *numbers))

    def tables(self, places: list[int]) -> int:
        end = len(self.data) + 4 * len(places)
        return self.numbers(*map(operator.sub, range(end, 0, -4), places))

    def table(self, numbers: dict[int, int], places: dict[int, int]) -> int:
        """Fields of four bytes, by their index."""
        count = 2 + max([*numbers, *places], default=0) | 1
        start = len(self.data) + 4 + 4 * count
        fields = numbers | {i: start - 4 - 4 * i - place for i, place in places.items()}
        offsets = [4 + 4 * i if i in fields else 0 for i in range(count + 1)]
        directory = struct.pack(f"<{count + 3}H", 2 * count + 6, 4 + 4 * count, *offsets)
        self.put(
            struct.pack(
                f"<{count + 1}i", len(directory), *map(fields.get, range(count), [0] * count)
            )
        )
        self.put(directory)
        return start


def tflite(
    shape: list[int], tensors: int = 4, depth: int = 0, loops: bool = False, padding: int = 0
) -> bytes:
    """Each subgraph but the last calls the next twice, as a composite operator."""
    file = Flatbuffer()
    listed = file.tables([file.table({}, {0: file.numbers(*shape)})] * tensors)
    ends = [file.numbers(i) for i in range(3)]
    subgraphs = []
    for level in range(depth + 1):
        options = file.table({1: level + (not loops)}, {})
        kind = {0: 1, 11: 21} if level < depth else {}
        operators = [file.table(kind, {1: ends[i], 2: ends[i + 1], 12: options}) for i in (0, 1)]
        subgraphs.append(
            file.table({}, {0: listed, 1: ends[0], 2: ends[2], 3: file.tables(operators)})
        )
    codes = file.tables([file.table({0: min(code, 127), 3: code}, {}) for code in (19, 206)])
    root = file.table({0: 3}, {1: codes, 2: file.tables(subgraphs)})
    return struct.pack("<I", len(file.data) + 8 - root) + b"TFL3" + file.data + bytes(padding)


def repeated_calls(padding: int) -> bytes:
    return tflite([1], tensors=100, depth=15, padding=padding)


TFLITE = {
    "tensors": Excess("limit of 1000000 tensors", lambda: tflite([1], tensors=1_000_001)),
    "nesting": Excess("may not call itself", lambda: tflite([1], depth=1, loops=True)),
    "calls": Excess("called again", lambda: repeated_calls(10_000_000)),
    "shared parts": Excess("16 times its", lambda: repeated_calls(0)),
    "rank": Excess("limit of 8", lambda: tflite([1] * 9)),
    "tensor": Excess("which no tensor can have", lambda: tflite([1 << 30] * 2)),
}


def weights(shape: list[int]) -> bytes:
    return safetensors({"w": {"dtype": "F32", "shape": shape, "data_offsets": [0, 0]}})


def npy(shape: tuple[int, ...]) -> bytes:
    header = f"{{'descr': '<f4', 'fortran_order': False, 'shape': {shape}}}\n".encode()
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header


def png(width: int, height: int) -> bytes:
    header = struct.pack(">I4sIIB8x", 13, b"IHDR", width, height, 8)
    return b"\x89PNG\r\n\x1a\n" + header + struct.pack(">I4s4x", 0, b"IEND")


OTHERS = {
    "safetensors header": Excess(
        "the format allows", lambda: struct.pack("<Q", 100_000_001) + b"{", "weights", 1 << 30
    ),
    "safetensors rank": Excess("the most is 8", lambda: weights([1] * 9), "weights"),
    "safetensors tensor": Excess("limit of 68719476736", lambda: weights([1 << 40]), "weights"),
    "labels size": Excess("a label file may have", lambda: "cat\n", "labels", 1 << 30),
    "npy tensor": Excess("limit of 68719476736", lambda: npy((1 << 20, 1 << 20)), "input"),
    "PNG pixels": Excess("scale it down", lambda: png(20_000, 20_000), "input"),
    "PNM side": Excess("scale it down", lambda: b"P5 2000000 1 255\n", "input", 1 << 22),
}

EXCESSES = {
    f"{kind}{name}": excess
    for kind, listed in {"YAML ": YAML, "ONNX ": ONNX, "TFLite ": TFLITE, "": OTHERS}.items()
    for name, excess in listed.items()
}
