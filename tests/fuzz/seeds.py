"""usage: seeds.py FOLDER

Makes each target's seeds in FOLDER/seeds/TARGET and its dictionary in FOLDER/TARGET.dict, from the
project's graphs, docs and tests. acl-import must be on PATH.
"""

import hashlib
import io
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import flatbuffers
import numpy as np
import onnx
import pytest
from PIL import Image
from safetensors.numpy import save

ROOT = Path(__file__).resolve().parents[2]
PEERS = ROOT / "tests/peers"
MOST_BYTES = 8192
DTYPES = ["f4", "f2", "f8", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "?"]
SHAPES = [(), (0, 2), (5,), (2, 1, 3)]
C_STRING = r'"((?:[^"\\\n]|\\.)*)"'


def read_all(*patterns: str) -> str:
    return "\n".join(path.read_text() for each in patterns for path in sorted(ROOT.glob(each)))


def peers_models() -> list[bytes]:
    """What the tests of the importers would hand to the tools. Each test ends there."""
    models = []

    def take_model(command: list[Any], cwd: Path = ROOT, **_: Any) -> None:
        models.append((cwd / command[1]).read_bytes())
        pytest.skip()

    class Builder(flatbuffers.Builder):
        """Writes the fields that hold their defaults too, so that they can be mutated in place."""

        def __init__(self) -> None:
            super().__init__()
            self.ForceDefaults(True)

    names = ["onnx_import", "onnx_quantised", "tflite_import", "tflite_operators"]
    names += ["tflite_dynamic", "onnx_transformers"]
    files = [str(PEERS / f"test_{name}.py") for name in names]
    with mock.patch("subprocess.run", take_model), mock.patch("flatbuffers.Builder", Builder):
        pytest.main(["-q", "--no-summary", "-p", "no:cacheprovider", *files])
    return models


def onnx_node_tests() -> Iterator[bytes]:
    """With all inputs but the first as constants, and with that one too."""
    sys.path.insert(0, str(PEERS))
    from test_onnx_conformance import CASES, by_name

    for case in CASES:
        inputs = list(by_name(case.model.graph.input, case.data_sets[0][0]).items())
        for varying in (1, 0):
            model = onnx.ModelProto()
            model.CopyFrom(case.model)
            for name, x in inputs[varying:]:
                model.graph.initializer.append(onnx.numpy_helper.from_array(x, name))
            yield model.SerializeToString()


def imported(models: list[bytes]) -> Iterator[bytes]:
    with tempfile.TemporaryDirectory() as folder:
        model, graph = Path(folder, "model"), Path(folder, "graph.yaml")
        for contents in models:
            model.write_bytes(contents)
            subprocess.run(["acl-import", model, "-o", graph], capture_output=True)
            if graph.exists():
                yield re.sub(rb"(?m)^ *#.*\n", b"", graph.read_bytes())
            for path in Path(folder).iterdir():
                path.unlink()


def written_graphs() -> Iterator[bytes]:
    for pattern in ("graphs/*.yaml", "samples/*/*.yaml", "tests/fuzz/starts/*.yaml"):
        yield from (path.read_bytes() for path in ROOT.glob(pattern))
    texts = re.findall(r"(?s)```yaml\n(.*?)```", read_all("README.md", "docs/*.md"))
    for strings in re.finditer(rf"(?:{C_STRING}\s*)+", read_all("tests/*/*.c")):
        text = "".join(re.findall(C_STRING, strings[0])).replace("\\n", "\n").replace('\\"', '"')
        if "inputs:" in text or "nodes:" in text:
            texts.append(text.replace("%s", "").replace("%d", "4"))
    for text in texts:
        yield (text if "format:" in text else "format: 1\n" + text).encode()


def arrays() -> Iterator[np.ndarray]:
    for dtype in DTYPES:
        for shape in SHAPES:
            yield np.arange(np.prod(shape)).astype(dtype).reshape(shape)


def npy_files() -> Iterator[bytes]:
    for x in arrays():
        swapped = x.astype(x.dtype.newbyteorder(">"), order="F")
        for version, array in (((1, 0), x), ((2, 0), swapped)):
            file = io.BytesIO()
            np.lib.format.write_array(file, array, version)
            yield file.getvalue()


def safetensors_files() -> Iterator[bytes]:
    for x in arrays():
        yield save({"x": x}, {"format": "pt"})
        yield save({"x": x, "y": np.ones(3, "u1")}).replace(b'"F16",', b'"BF16",')
    for dtype in ("f4", "f2", "f8"):
        names = ["n.weight", "n.bias", "n.running_mean", "n.running_var"]
        weights = {name: np.ones(2, dtype) for name in names}
        yield save(weights | {"c.weight": np.ones((2, 2, 1, 1), dtype)})


def pnm_files() -> Iterator[bytes]:
    for width, height in ((1, 1), (9, 4), (3, 40), (700, 1)):
        count, size = width * height, b"%d %d" % (width, height)
        yield b"P1\n# a comment\n%s\n" % size + b"01" * count
        yield b"P4 %s\n" % size + b"\x5a" * count
        for kind, samples in ((2, count), (3, 3 * count)):
            yield b"P%d %s 300\n" % (kind, size) + b"77 " * samples
            yield b"P%d %s 255\r\n" % (kind + 3, size) + b"\x99" * samples
            yield b"P%d %s 65535\n" % (kind + 3, size) + b"\x99\1" * samples


def exif_blocks() -> Iterator[bytes]:
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif.endian = "<>"[orientation % 2]
        exif.update({0x010F: "maker", 0x0112: orientation, 0x011A: 72.0})
        yield exif.tobytes()
        yield exif.tobytes().removeprefix(b"Exif\0\0")


def write(folder: Path, target: str, seeds: list[bytes], *sources: str) -> None:
    """The dictionary has the words that the sources hold as strings."""
    (folder / "seeds" / target).mkdir(parents=True, exist_ok=True)
    small = {seed for seed in seeds if len(seed) <= MOST_BYTES}
    for seed in small:
        (folder / "seeds" / target / hashlib.sha1(seed).hexdigest()).write_bytes(seed)
    words = set(re.findall(r'"[\w.<>|=*]{2,32}"', read_all(*sources)))
    (folder / f"{target}.dict").write_text("\n".join(sorted(words)) + "\n")
    print(f"{target}: {len(small)} seeds, {len(words)} words")


def main(folder: Path) -> None:
    models = [m for m in [*peers_models(), *onnx_node_tests()] if len(m) <= MOST_BYTES]
    graphs = [*written_graphs(), *imported(models)]
    formats = "engine/formats/"
    tables = ["engine/ops/*/*.c", formats + "yaml/*.c", "engine/graph/result_keys.c"]
    write(folder, "yaml", graphs, *tables, "engine/vision/spec.c")
    write(folder, "onnx", [m for m in models if m[4:8] != b"TFL3"], formats + "onnx/*.c")
    write(folder, "tflite", [m for m in models if m[4:8] == b"TFL3"], formats + "tflite/*.c")
    write(folder, "safetensors", [*safetensors_files()], formats + "s*.c")
    write(folder, "npy", [*npy_files()], formats + "npy.c", formats + "stored.c")
    write(folder, "pnm", [*pnm_files()], "engine/vision/image.c")
    write(folder, "exif", [*exif_blocks()], "engine/vision/codecs/containers.c")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
