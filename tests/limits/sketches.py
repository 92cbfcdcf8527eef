"""Graphs that are described once, and written as YAML or as ONNX, at any size and quickly."""

import json
import math
import struct
from dataclasses import dataclass, field
from pathlib import Path

ONNX_NAMES = {"batch_norm": "BatchNormalization", "matmul": "MatMul"}


def varint(number: int) -> bytes:
    encoded = bytearray()
    while number > 127:
        encoded.append(number & 127 | 128)
        number >>= 7
    return bytes([*encoded, number])


def entry(number: int, *values: int | str | bytes) -> bytes:
    """A protobuf field, once for each value."""
    pieces = []
    for value in values:
        if isinstance(value, int):
            pieces += [varint(number << 3), varint(value)]
        else:
            data = value.encode() if isinstance(value, str) else value
            pieces += [varint(number << 3 | 2), varint(len(data)), data]
    return b"".join(pieces)


def onnx_node(op: str, inputs: list[str], outputs: list[str], **settings: object) -> bytes:
    """A setting is a number, a list of numbers, or the other fields of an attribute."""
    encoded = entry(1, *inputs) + entry(2, *outputs) + entry(4, op)
    for key, value in settings.items():
        if not isinstance(value, bytes):
            value = entry(8, *value) if isinstance(value, list) else entry(3, value)
        encoded += entry(5, entry(1, key) + value)
    return encoded


def onnx_input(name: str, shape: list[int]) -> bytes:
    extents = entry(1, *(entry(1, extent) for extent in shape))
    return entry(11, entry(1, name) + entry(2, entry(1, entry(1, 1) + entry(2, extents))))


def onnx_model(graph: bytes, functions: bytes = b"") -> bytes:
    return entry(1, 8) + entry(7, graph) + entry(8, entry(2, 17)) + functions


def safetensors(header: object, data: bytes = b"") -> bytes:
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    return struct.pack("<Q", len(text)) + text + data


def halves(shape: list[int]) -> bytes:
    return struct.pack("<f", 0.5) * math.prod(shape)


@dataclass
class Sketch:
    """Its input is `x`. All its tensors are f32, and all its weights 0.5."""

    shape: list[int] = field(default_factory=lambda: [1, 4, 4, 4])
    nodes: list[tuple[str, str, list[str], dict[str, object]]] = field(default_factory=list)
    weights: dict[str, list[int]] = field(default_factory=dict)
    outputs: list[str] = field(default_factory=list)

    def add(self, op: str, *inputs: str, **settings: object) -> str:
        self.nodes.append((f"n{len(self.nodes)}", op, list(inputs), settings))
        return self.nodes[-1][0]

    def weight(self, *shape: int) -> str:
        name = f"w{len(self.weights)}"
        self.weights[name] = list(shape)
        return name

    def results(self) -> list[str]:
        return self.outputs or [self.nodes[-1][0]]

    def write_yaml(self, path: Path) -> None:
        header, end = {}, 0
        for name, shape in self.weights.items():
            offsets = [end, end := end + 4 * math.prod(shape)]
            header[name] = {"dtype": "F32", "shape": shape, "data_offsets": offsets}
        data = b"".join(map(halves, self.weights.values()))
        path.with_suffix(".safetensors").write_bytes(safetensors(header, data))
        lines = ["format: 1", f"weights: {path.stem}.safetensors"]
        lines += [f"inputs: {{x: {{shape: {self.shape}}}}}", "constants:"]
        lines += [f"  {name}: {{shape: {shape}}}" for name, shape in self.weights.items()]
        lines.append("nodes:")
        for name, op, inputs, settings in self.nodes:
            more = "".join(f", {key}: {value}" for key, value in settings.items())
            lines.append(f"- {{name: {name}, op: {op}, in: [{', '.join(inputs)}]{more}}}")
        path.write_text("\n".join([*lines, f"outputs: [{', '.join(self.results())}]\n"]))

    def write_onnx(self, path: Path) -> None:
        nodes = (
            onnx_node(ONNX_NAMES.get(op, op.title()), inputs, [name], **settings)
            for name, op, inputs, settings in self.nodes
        )
        weights = (
            entry(1, *shape) + entry(2, 1) + entry(8, name) + entry(9, halves(shape))
            for name, shape in self.weights.items()
        )
        ends = onnx_input("x", self.shape) + entry(12, *(entry(1, y) for y in self.results()))
        path.write_bytes(onnx_model(entry(1, *nodes) + entry(5, *weights) + ends))
