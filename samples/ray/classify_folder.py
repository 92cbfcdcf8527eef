"""Classifies a folder of pictures on Ray Data, and prints a line of JSON for each.

    python classify_folder.py MODEL FOLDER [--workers N] [--top K]

It joins the cluster that RAY_ADDRESS names, or starts one on this machine. Each worker needs the
aclengine package and must reach the folder, but not the model: that travels in its pickle.
"""

import argparse
import dataclasses
import json
import sys
from typing import Any

import numpy as np
import ray

import aclengine

ENDINGS = ["jpg", "jpeg", "png", "bmp", "pgm", "ppm", "pnm"]


class Classifier:
    """One for each worker, so that the weights are packed once there."""

    def __init__(self, model: "ray.ObjectRef[aclengine.Model]", top: int) -> None:
        self.executor = ray.get(model).executor(threads=1)  # Ray gave this worker one processor
        self.top = top

    def classify(self, path: str, contents: bytes) -> dict[str, Any]:
        try:
            classes = self.executor.classify(contents, self.top)
        except aclengine.InvalidError as error:  # a bad picture must not end the job
            return {"input": path, "error": str(error)}
        return {"input": path, "classes": [dataclasses.asdict(each) for each in classes]}

    def __call__(self, batch: dict[str, Any]) -> dict[str, Any]:
        results = list(map(self.classify, batch["path"], batch["bytes"]))
        return {
            "line": np.array([json.dumps(result) for result in results], object),
            "failed": np.array(["error" in result for result in results]),
        }


def classify_folder(
    model: aclengine.Model, folder: str, workers: int, top: int
) -> ray.data.Dataset:
    pictures = ray.data.read_binary_files(folder, include_paths=True, file_extensions=ENDINGS)
    return pictures.map_batches(
        Classifier,
        fn_constructor_args=(ray.put(model), top),
        compute=ray.data.ActorPoolStrategy(min_size=1, max_size=workers, initial_size=workers),
        batch_size=16,
        num_cpus=1,
    )


def main() -> int:
    parser = argparse.ArgumentParser(description="Classifies a folder of pictures on Ray Data.")
    parser.add_argument("model")
    parser.add_argument("folder")
    parser.add_argument("--workers", type=int, help="by default, all processors but one")
    parser.add_argument("--top", type=int, default=5)
    arguments = parser.parse_args()
    try:
        model = aclengine.Model(arguments.model)
    except aclengine.Error as error:
        print(error, file=sys.stderr)
        return 1

    ray.init(log_to_driver=False)
    # Reading the files needs a processor too.
    workers = arguments.workers or max(int(ray.cluster_resources()["CPU"]) - 1, 1)
    failed = False
    for row in classify_folder(model, arguments.folder, workers, arguments.top).iter_rows():
        print(row["line"], file=sys.stderr if row["failed"] else sys.stdout)
        failed |= bool(row["failed"])
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
