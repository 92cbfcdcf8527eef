"""A folder like a reader's, in which the files that the manual's examples name are real."""

import functools
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from pages import PAGES, ROOT

BUILD = ROOT / "build"
DATA = Path(os.environ.get("ACL_SHARED", ROOT.parent / "shared")).resolve() / "data"
FASHION = ROOT / "samples/fashion"


class Desk:
    """The top of the tree, with the stand-ins of `provide` and the page's own named graphs."""

    def __init__(self, folder):
        self.folder = folder
        self.environment = os.environ | {
            "PATH": f"{BUILD / 'tools'}:{os.environ['PATH']}",
            "PYTHONPATH": str(ROOT / "tools/python"),
            "ACLENGINE_LIBRARY": str(BUILD / ".libs/libaclengine.so"),
        }
        for name in ("build", "graphs", "samples"):
            (folder / name).symlink_to(ROOT / name)

    def run(self, command, **variables):
        return subprocess.run(
            ["bash", "-o", "pipefail", "-c", command],
            cwd=self.folder,
            env=self.environment | variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=300,
        )

    def succeed(self, command):
        done = self.run(command)
        assert done.returncode == 0, f"{command}\n{done.stdout}"
        return done.stdout

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def provide(self, page, text):
        """Makes each file that `text` names."""
        for block in PAGES[page].blocks:
            if block.language == "yaml" and block.file:
                self.write(block.file, block.text)
                text += block.text
        for name, make in STAND_INS.items():
            if name in text and not (self.folder / name).exists():
                make(self, self.folder / name)

    def need_opencl(self):
        listed = self.succeed("acl-run --list-devices --json").splitlines()
        if not any(json.loads(line)["devices"] for line in listed if line.startswith("{")):
            assert not os.environ.get("ACL_TEST_NEEDS_OPENCL"), "there is no OpenCL device"
            pytest.skip("there is no OpenCL device")


def published(name):
    if not (DATA / name).exists():
        pytest.skip(f"there are no models in {DATA}; ACL_SHARED names the folder above it")
    return DATA / name


def copy_of(name):
    return lambda desk, path: shutil.copy(published(name), path)


def the_sample_model(desk, path):
    for name in ("fashion.safetensors", "labels.txt"):
        shutil.copy(FASHION / name, desk.folder)
    shutil.copy(FASHION / "fashion.yaml", path)


def photographs(desk, path):
    """Pictures are told by their content, whatever their names."""
    path.mkdir()
    for picture in FASHION.glob("pictures/*.png"):
        shutil.copy(picture, path / f"{picture.stem}.jpg")


def the_readmes_weights(desk, path):
    import numpy as np
    from safetensors.numpy import save_file

    shapes = {"stem.weight": (8, 3, 3, 3), "stem.bias": (8,)}
    save_file({name: np.zeros(shape, np.float32) for name, shape in shapes.items()}, path)


def folders_by_class(desk, path):
    for picture in FASHION.glob("pictures/*.png"):
        (path / picture.stem).mkdir(parents=True)
        shutil.copy(picture, path / picture.stem)


def an_input_for_the_model(desk, path):
    import numpy as np

    (model,) = [*desk.folder.glob("model.onnx"), *desk.folder.glob("model.tflite")]
    (tensor,) = json.loads(desk.succeed(f"acl-check --json {model}"))["inputs"]
    shape = [extent if isinstance(extent, int) else 1 for extent in tensor["shape"]]
    np.save(path, np.random.default_rng(0).random(shape, np.float32))


def a_classifier_that_ends_in_a_normalizer(desk, path):
    import onnx.parser

    text = """<ir_version: 8, opset_import: ["": 17, "ai.onnx.ml": 1]>
        classifier (float[1,9] x) => (float[1,9] best) {
            scores = Softmax(x)
            best = ai.onnx.ml.Normalizer(scores)
        }"""
    model = onnx.parser.parse_model(text)
    model.graph.node[1].name = "scale"
    onnx.save(model, path)


def a_model_with_weights_elsewhere(desk, path):
    graph = "inputs: {x: {shape: [1]}}\noutputs: [x]\n"
    desk.write(path, f"format: 1\nweights: ../store/w.safetensors\n{graph}")
    desk.write("store/w.safetensors", "")


def the_imported_yolox(desk, path):
    model, labels = published("models/yolox_nano.onnx"), published("labels/coco_80.txt")
    desk.succeed(f"acl-import {model} --preset yolox --labels {labels} -o {path}")


def the_references_values(desk, path):
    desk.succeed(f"acl-run model.onnx input.npy --backend reference --save {path}")


def a_spoken_sentence(desk, path):
    recordings = Path("/usr/share/pocketsphinx/test/data/librivox")
    if not recordings.exists():
        pytest.skip("the recording is in the package pocketsphinx-testdata")
    shutil.copy(next(recordings.glob("*0880.wav")), path)


STAND_INS = {
    "speech.wav": a_spoken_sentence,
    "model.yaml": the_sample_model,
    "net.yaml": the_sample_model,
    "broken.yaml": lambda desk, path: path.write_text("format: 1\noutputs: [absent]\n"),
    "picture.jpg": lambda desk, path: shutil.copy(FASHION / "pictures/sneaker.png", path),
    "photos": photographs,
    "net.safetensors": the_readmes_weights,
    "validation": folders_by_class,
    "model.onnx": copy_of("models/mnist-8.onnx"),
    "model.tflite": copy_of("models/resnet8_cifar10_fp32.tflite"),
    "input.npy": an_input_for_the_model,
    "values.safetensors": the_references_values,
    "pipeline.onnx": a_classifier_that_ends_in_a_normalizer,
    "models/small.yaml": a_model_with_weights_elsewhere,
    "yolox.yaml": the_imported_yolox,
    "parrot.jpg": copy_of("photos/parrot.jpg"),
    "pets.jpg": copy_of("photos/pets.jpg"),
}


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path)


@pytest.fixture(scope="session")
def help_of():
    @functools.cache
    def ask(tool):
        name, *words = tool.split()
        return subprocess.check_output([BUILD / "tools" / name, *words, "--help"], text=True)

    return ask
