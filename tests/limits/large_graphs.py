"""Graphs of about `count` nodes, in the shapes that tempt a pass to take quadratic time."""

from collections.abc import Callable
from pathlib import Path

from sketches import Sketch


def repeated(layer: Callable[[Sketch, str], str]) -> Callable[[int], Sketch]:
    def build(count: int) -> Sketch:
        graph, x = Sketch(), "x"
        while len(graph.nodes) < count:
            x = layer(graph, x)
        return graph

    return build


def residual(graph: Sketch, x: str) -> str:
    y = graph.add("conv", x, graph.weight(4, 4, 1, 1), graph.weight(4))
    y = graph.add("batch_norm", y, *(graph.weight(4) for _ in range(4)))
    return graph.add("relu", graph.add("add", y, x))


def gated(graph: Sketch, x: str) -> str:
    """Simplifying it adds a node."""
    gate = graph.add("conv", x, graph.weight(4, 4, 4, 4), graph.weight(4))
    return graph.add("add", graph.add("mul", x, gate), x)


def attention(graph: Sketch, x: str) -> str:
    scores = graph.add("matmul", x, graph.add("transpose", x, perm=[0, 1, 3, 2]))
    return graph.add("matmul", graph.add("softmax", scores, axis=3), x)


def fan_out(count: int) -> Sketch:
    graph = Sketch()
    graph.add("concat", *[graph.add("relu", "x") for _ in range(count)], axis=1)
    return graph


def live_values(count: int) -> Sketch:
    """Every other value dies first, which leaves the arena full of holes."""
    graph = Sketch()
    values = [graph.add("relu", "x") for _ in range(count // 2)]
    total = "x"
    for value in values[::2] + values[1::2]:
        total = graph.add("add", total, value)
    return graph


def outputs(count: int) -> Sketch:
    graph = Sketch()
    graph.outputs = [graph.add("relu", "x") for _ in range(count)]
    return graph


def folded(count: int) -> Sketch:
    graph = Sketch()
    constant = graph.weight(4)
    for _ in range(count):
        constant = graph.add("neg", constant)
    graph.add("add", "x", constant)
    return graph


SKETCHES = {
    "chain": repeated(lambda graph, x: graph.add("tanh", x)),
    "views": repeated(lambda graph, x: graph.add("flatten", x)),
    "transposes": repeated(lambda graph, x: graph.add("transpose", x, perm=[0, 2, 3, 1])),
    "residual": repeated(residual),
    "gated": repeated(gated),
    "attention": repeated(attention),
    "fan-out": fan_out,
    "live values": live_values,
    "outputs": outputs,
    "weights": repeated(
        lambda graph, x: graph.add("add", graph.add("mul", x, graph.weight(4)), graph.weight(4))
    ),
    "folded": folded,
    "unknown values": repeated(lambda graph, x: graph.add("relu", x + "z")),
    "unknown operators": repeated(lambda graph, x: graph.add(f"relux{len(graph.nodes)}", x)),
    "wrong shapes": repeated(lambda graph, x: graph.add("add", x, graph.add("flatten", "x"))),
}
WRONG = {"unknown values", "unknown operators", "wrong shapes", "unknown weights"}


def write_blocks(path: Path, count: int) -> None:
    path.write_text(f"""\
format: 1
inputs: {{x: {{shape: [1, 4, 4, 4]}}}}
blocks:
  unit:
    nodes:
      - {{name: c, op: conv, filters: 4, kernel: 3, pad: 1}}
      - {{name: b, op: batch_norm}}
      - {{op: add, in: [b, input]}}
      - {{op: relu}}
  stage: {{nodes: [{{name: u, op: unit, repeat: 25}}]}}
nodes: [{{name: y, op: stage, repeat: {count // 100}}}]
outputs: [y]
""")


def write_unknown_weights(path: Path, count: int) -> None:
    SKETCHES["weights"](count).write_yaml(path)
    text = path.read_text()
    path.write_text(text.replace("  w", "  v").replace(", w", ", v"))


def writers() -> dict[tuple[str, str], Callable[[Path, int], None]]:
    """By the shape and the format."""
    found = {("blocks", "yaml"): write_blocks, ("unknown weights", "yaml"): write_unknown_weights}
    for name, build in SKETCHES.items():
        found[name, "yaml"] = lambda path, count, build=build: build(count).write_yaml(path)
        found[name, "onnx"] = lambda path, count, build=build: build(count).write_onnx(path)
    return found
