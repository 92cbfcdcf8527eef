"""Times models that lean on the rarer operators beside ONNX Runtime, and compares their answers.

Each is exported once, into the cache. RT-DETR, YOLO26 and SAM's decoder have random weights.
"""

import argparse
import os
import shutil
import statistics
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort
from onnx import numpy_helper

import aclengine

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "aclengine/families"
Feed = dict[str, np.ndarray]
f32 = np.float32


def ultralytics(config: str, path: Path) -> None:
    os.environ |= {"YOLO_OFFLINE": "true", "YOLO_AUTOINSTALL": "false"}
    import torch
    from ultralytics import RTDETR, YOLO

    torch.manual_seed(0)
    detector = (RTDETR if "detr" in config else YOLO)(config)
    with torch.no_grad():  # or the scores would all tie
        for layer in detector.model.modules():
            if isinstance(layer, torch.nn.BatchNorm2d):
                layer.train().momentum = 1.0
                torch.nn.init.uniform_(layer.weight, 0.2, 0.6)
            else:
                layer.training = False
            if isinstance(layer, torch.nn.Linear) and not layer.weight.any():
                torch.nn.init.normal_(layer.weight, std=0.01)
        detector.model(torch.rand(2, 3, 640, 640))
    detector.model.eval().pt_path = str(path.with_suffix(".pt"))
    detector.export(format="onnx", imgsz=640, simplify=False, nms=False)


def export(module: object, feed: Feed, path: Path) -> None:
    import torch

    example = tuple(map(torch.from_numpy, feed.values()))
    torch.onnx.export(module, example, path, input_names=list(feed), dynamo=False, opset_version=17)


def detr(path: Path) -> None:
    import torch
    from transformers import DetrForObjectDetection

    class Detector(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.model = DetrForObjectDetection.from_pretrained("facebook/detr-resnet-50")

        def forward(self, images: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
            found = self.model(images)
            return found.logits, found.pred_boxes

    export(Detector().eval(), picture(), path)


def sam_decoder(path: Path) -> None:
    import torch
    from transformers import SamConfig, SamModel

    class Decoder(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.model = SamModel(SamConfig(vision_config={"num_hidden_layers": 1}))
            for weight in self.parameters():
                if weight.ndim > 1:
                    torch.nn.init.normal_(weight, std=weight[0].numel() ** -0.5)

        def forward(self, *prompt: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
            found = self.model(**dict(zip(clicks(), prompt, strict=True)))
            return found.iou_scores, found.pred_masks

    torch.manual_seed(0)
    export(Decoder().eval(), clicks(), path)


def kokoro(path: Path) -> None:
    from huggingface_hub import hf_hub_download

    shutil.copy(hf_hub_download("onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model.onnx"), path)


def picture() -> Feed:
    return {"images": np.random.default_rng(0).random((1, 3, 640, 640), f32)}


def clicks() -> Feed:
    random = np.random.default_rng(0)
    return {
        "image_embeddings": random.standard_normal((1, 256, 64, 64), f32),
        "input_points": random.random((1, 1, 2, 2), f32) * 1024,
        "input_labels": np.array([[[1, 0]]]),
    }


def mean_voice() -> np.ndarray:
    """Training moved each style layer's weights by its bias's step times the voice. So the weights
    and the biases tell the mean voice, and no voice file is needed.
    """
    graph = onnx.load(cached("kokoro")).graph
    weights = {tensor.name: tensor for tensor in graph.initializer}
    halves = []
    for part in "/decoder/Slice_output_0", "/encoder/Slice_output_0":
        layers = [node for node in graph.node if node.op_type == "Gemm" and node.input[0] == part]
        pairs = [
            [numpy_helper.to_array(weights[name]) for name in node.input[1:]] for node in layers
        ]
        direction = sum(bias @ weight / np.linalg.norm(bias @ weight) for weight, bias in pairs)
        halves.append(direction / np.linalg.norm(direction))
    return np.concatenate(halves)[None]


def phonemes() -> Feed:
    """Those of "Hello world, this is a test."."""
    ids = [0, 50, 83, 54, 156, 31, 16, 65, 156, 87, 123, 54, 46, 3, 16, 81, 102, 61, 16, 102, 68]
    return {
        "input_ids": np.array([[*ids, 16, 70, 16, 62, 156, 86, 61, 62, 4, 0]]),
        "style": mean_voice(),
        "speed": np.ones(1, f32),
    }


def tensor_error(got: np.ndarray, want: np.ndarray) -> float:
    return float(np.linalg.norm(got - want) / np.linalg.norm(want))


def row_error(got: np.ndarray, want: np.ndarray) -> float:
    """Of each detection against the nearest of the peer's, since close scores may swap."""
    distances = np.linalg.norm(got[0, :, None] - want[0, None], axis=-1)
    return float(np.linalg.norm(distances.min(axis=1)) / np.linalg.norm(want))


def spectrum_error(got: np.ndarray, want: np.ndarray) -> float:
    """Kokoro listens to the phases of bins that hold only rounding noise, so samples differ."""

    def magnitudes(sound: np.ndarray) -> np.ndarray:
        frames = np.lib.stride_tricks.sliding_window_view(sound.ravel(), 512)[::128]
        return np.abs(np.fft.rfft(frames * np.hanning(512)))

    return tensor_error(magnitudes(got), magnitudes(want))


# How each is made and fed, its error and the limit of that, and the least speed.
MODELS: dict[str, tuple[Callable[[Path], None], Callable[[], Feed], Callable, float, float]] = {
    "rtdetr": (partial(ultralytics, "rtdetr-l.yaml"), picture, row_error, 1e-3, 1.2),
    "yolo26": (partial(ultralytics, "yolo26n.yaml"), picture, row_error, 1e-3, 1.2),
    "detr": (detr, picture, tensor_error, 1e-3, 1.2),
    "sam_decoder": (sam_decoder, clicks, tensor_error, 1e-3, 1.2),
    "kokoro": (kokoro, phonemes, spectrum_error, 0.1, 1.1),
}


def cached(name: str) -> Path:
    path = CACHE / f"{name}.onnx"
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as draft:
            with warnings.catch_warnings(action="ignore"):
                MODELS[name][0](Path(draft) / path.name)
            (Path(draft) / path.name).rename(path)
    return path


def milliseconds(run: Callable[[], object], runs: int) -> float:
    time.sleep(0.3)  # until the other engine's threads stop spinning
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times)


def compare(name: str, threads: int, backend: str) -> bool:
    _, make_feed, error_of, limit, least_speed = MODELS[name]
    path, feed = cached(name), make_feed()
    options = ort.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 3
    theirs = partial(ort.InferenceSession(path, options).run, None, feed)
    model = aclengine.Model(path)
    ours = partial(model.executor(backend=backend, threads=threads).run, feed)
    pairs = list(zip(ours().values(), theirs(), strict=True))
    error = max(error_of(a, b) if a.shape == b.shape else np.inf for a, b in pairs)

    runs = int(np.clip(500 / milliseconds(theirs, 1), 1, 20))
    rounds = [(milliseconds(theirs, runs), milliseconds(ours, runs)) for _ in range(3)]
    peer, own = np.median(rounds, axis=0)
    profiled = model.executor(backend=backend, threads=threads, profile=True)
    for _ in range(2):
        profiled.run(feed)
    steps = profiled.plan.steps
    left = sum(step.mean_milliseconds for step in steps if step.backend == "reference")
    share = 100 * left / sum(step.mean_milliseconds for step in steps)
    print(
        f"| {name} | {threads} | {own:.1f} | {peer:.1f} | {peer / own:.2f} | {share:.2f}%"
        f" | {error:.1e} |",
        flush=True,
    )
    return error <= limit and peer / own >= least_speed and share < 1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=list(MODELS), default=list(MODELS))
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--backend", default="cpu")
    options = parser.parse_args()
    print("| Model | Threads | ms | ONNX Runtime | Speed | On the reference | Error |")
    print("|---|---|---|---|---|---|---|")
    held = [
        compare(name, threads, options.backend)
        for name in options.models
        for threads in options.threads
    ]
    sys.exit(0 if all(held) else 1)


if __name__ == "__main__":
    main()
