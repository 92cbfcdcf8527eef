"""The networks as ONNX files, by each of PyTorch's exporters. Exporting is slow, so they are kept.

As a script, this makes those that the cache lacks, on every core.
"""

import argparse
import hashlib
import multiprocessing
import os
import shutil
import tempfile
import warnings
from concurrent.futures import ProcessPoolExecutor
from importlib.metadata import version
from pathlib import Path

import torch

import networks

EXPORTERS = ["dynamo", "torchscript"]
PACKAGES = ["onnx", "onnx-ir", "onnxscript", "timm", "torch", "torchvision"]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "aclengine/exports"

OPTIONS = {
    "dynamo": {"dynamo": True, "dynamic_shapes": ({0: "batch"},)},
    "torchscript": {"dynamo": False, "dynamic_axes": {"image": {0: "batch"}, "out": {0: "batch"}}},
}


def cache_folder():
    """Named after all that decides what an export holds."""
    recipe = [*map(version, PACKAGES), repr(OPTIONS), Path(networks.__file__).read_text()]
    return CACHE / hashlib.sha256("\n".join(recipe).encode()).hexdigest()[:16]


def exported(name, exporter):
    """The path of the model, whose input is `image`, with a free batch, and output `out`."""
    folder = cache_folder() / f"{name}-{exporter}"
    if not folder.is_dir():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            draft = Path(scratch) / "draft"
            draft.mkdir()
            export(name, exporter, draft / "model.onnx")
            if not folder.is_dir():  # another process may have been quicker
                draft.rename(folder)
    return folder / "model.onnx"


def export(name, exporter, path):
    example = networks.pictures(2)  # dynamo takes an extent of 1 to be fixed
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            networks.original(name),
            (example,),
            path,
            input_names=["image"],
            output_names=["out"],
            verbose=False,
            **OPTIONS[exporter],
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=min(4, len(os.sched_getaffinity(0))))
    parser.add_argument("--prune", action="store_true", help="delete other versions' exports")
    options = parser.parse_args()
    if options.prune:
        for stale in set(CACHE.glob("*")) - {cache_folder()}:
            shutil.rmtree(stale)

    spawn = multiprocessing.get_context("spawn")  # PyTorch's threads do not survive a fork
    with ProcessPoolExecutor(options.jobs, spawn, torch.set_num_threads, (1,)) as pool:
        jobs = [
            pool.submit(exported, name, exporter)
            for exporter in EXPORTERS
            for name in reversed(networks.NETWORKS)  # the slowest first
        ]
        for job in jobs:
            job.result()


if __name__ == "__main__":
    main()
