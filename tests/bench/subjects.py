"""What is timed: a model with its inputs, in the forms that the engines read."""

import hashlib
import subprocess
import sys
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from peers import Arrays

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "tests/peers"))

PNNX = "import os, sys, pnnx; os.execv(pnnx.EXEC_PATH, sys.argv)"
# The converter's own entry point, without the usage reports of the `mnnconvert` script.
MNN_CONVERT = "import sys, MNN, _tools; _tools.mnnconvert(sys.argv)"


@dataclass(frozen=True)
class Subject:
    name: str
    ours: list[str]  # the model, as acl-run's arguments
    file: Path  # ONNX or TFLite
    inputs: Arrays

    def theirs(self, peer: str) -> Path:
        """Converts the model if the peer has a format of its own."""
        if peer == "ncnn":
            converted = self.file.with_suffix(".ncnn.param")
            shape = ",".join(map(str, next(iter(self.inputs.values())).shape))
            command = [
                sys.executable,
                "-c",
                PNNX,
                self.file.name,
                f"inputshape=[{shape}]",
                "fp16=0",
            ]
        elif peer == "mnn":
            converted = self.file.with_suffix(".mnn")
            command = [sys.executable, "-c", MNN_CONVERT, "-f", "ONNX", "--bizCode", "bench"]
            command += ["--modelFile", self.file.name, "--MNNModel", converted.name]
        else:
            return self.file
        if not converted.exists():
            subprocess.run(command, cwd=self.file.parent, check=True, capture_output=True)
        return converted


def export(name: str, batch: int, folder: Path) -> None:
    import torch
    from safetensors.torch import save_file

    import networks

    torch.set_num_threads(1)  # a pool of its own would spin
    networks.NETWORKS.setdefault(name, ("torchvision", name))
    module, example = networks.original(name), networks.pictures(batch)
    folder.mkdir(parents=True, exist_ok=True)
    save_file(module.state_dict(), folder / "weights.safetensors")
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            module, (example,), folder / "model.onnx", input_names=["image"], dynamo=False
        )
    np.save(folder / "input.npy", example.numpy())  # last, as the mark of a whole export


def network(name: str, batch: int, from_onnx: bool, cache: Path) -> Subject:
    """One of networks.py, or any of torchvision. Ours is its graph in graphs/, if it has one."""
    recipe = hashlib.sha256((ROOT / "tests/peers/networks.py").read_bytes()).hexdigest()[:8]
    folder = cache / f"{name}-{batch}-{recipe}"
    if not (folder / "input.npy").exists():
        export(name, batch, folder)
    graph, file = ROOT / "graphs" / f"{name}.yaml", folder / "model.onnx"
    ours = [str(graph), "--weights", str(folder / "weights.safetensors")]
    inputs = {"image": np.load(folder / "input.npy")}
    return Subject(name, [str(file)] if from_onnx or not graph.exists() else ours, file, inputs)


def declared_inputs(file: Path) -> list[tuple[str, list[int], Any]]:
    """Names, shapes and types. A free extent is 1."""
    if file.suffix == ".tflite":
        from ai_edge_litert.interpreter import Interpreter

        slots = Interpreter(str(file)).get_input_details()
        return [(slot["name"], slot["shape"].tolist(), slot["dtype"]) for slot in slots]
    import onnx

    graph = onnx.load(file, load_external_data=False).graph
    weights = {tensor.name for tensor in graph.initializer}
    return [
        (
            slot.name,
            [max(extent.dim_value, 1) for extent in slot.type.tensor_type.shape.dim],
            onnx.helper.tensor_dtype_to_np_dtype(slot.type.tensor_type.elem_type),
        )
        for slot in graph.input
        if slot.name not in weights
    ]


def model_file(text: str) -> Subject:
    """From FILE[:INPUT=SHAPE]..., as in net.onnx:x=1,3,224,320. A scalar takes its value there."""
    path, *settings = text.split(":")
    given = {key: list(map(int, v.split(","))) for key, v in (s.split("=") for s in settings)}
    random = np.random.default_rng(0)
    inputs = {}
    for name, shape, dtype in declared_inputs(Path(path)):
        if not shape and name in given:
            inputs[name] = np.array(given[name][0], dtype)
        elif np.issubdtype(dtype, np.floating):
            inputs[name] = random.random(given.get(name, shape)).astype(dtype)
        else:
            inputs[name] = random.integers(0, 256, given.get(name, shape)).astype(dtype)
    return Subject(Path(path).stem, [path], Path(path), inputs)
