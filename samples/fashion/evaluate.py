"""Score fashion.yaml on the 10,000 test pictures, through acl-run. Needs numpy and pillow.

Other options go on to acl-run, as in `--backend reference`.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image

import dataset

GRAPH = Path(__file__).with_name("fashion.yaml")
CALIBRATION_PICTURES = 500


def save(pictures: dataset.Bytes, folder: Path) -> Path:
    folder.mkdir()
    for number, picture in enumerate(pictures):
        Image.fromarray(picture).save(folder / f"{number:05}.png")
    return folder


def output_of(command: list[str]) -> str:
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{command[0]} ended with status {done.returncode}")
    return done.stdout


def score(acl_run: list[str], graph: Path, folder: Path, labels: dataset.Bytes) -> int:
    """Prints and returns how many of the pictures the engine gets right."""
    lines = output_of([*acl_run, "--json", "--top", "1", str(graph), str(folder)]).splitlines()
    guesses = {
        int(Path(result["input"]).stem): result["outputs"]["clothing"]["classes"][0]["index"]
        for result in map(json.loads, lines)
    }
    if len(guesses) != len(labels):
        sys.exit(f"acl-run answered for {len(guesses)} of {len(labels)} pictures")
    right = sum(1 for number, label in enumerate(labels.tolist()) if guesses[number] == label)
    print(f"{graph.name}: {right} of {len(labels)} right: {100 * right / len(labels):.2f}%")
    return right


def quantize(acl_quantize: str, data: Path, scratch: Path) -> Path:
    """The int8 model, calibrated on training pictures alone."""
    pictures, _ = dataset.load(data, "train")
    folder = save(pictures[:CALIBRATION_PICTURES], scratch / "train")
    graph = scratch / "fashion-int8.yaml"
    output_of([acl_quantize, str(GRAPH), str(folder), "-o", str(graph)])
    return graph


def require(program: str, flag: str) -> None:
    if not shutil.which(program):
        sys.exit(f"{program} was not found: put it on PATH, or give {flag} PATH")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--data", type=Path, default=dataset.FOLDER, metavar="FOLDER")
    parser.add_argument("--acl-run", default="acl-run", metavar="PATH")
    parser.add_argument("--acl-quantize", default="acl-quantize", metavar="PATH")
    parser.add_argument("--at-least", type=float, default=0, metavar="PERCENT", help="or fail")
    parser.add_argument(
        "--int8-loses-at-most",
        type=float,
        metavar="POINTS",
        help="score the model from acl-quantize too, and fail if it loses more",
    )
    options, flags = parser.parse_known_args()
    require(options.acl_run, "--acl-run")
    acl_run = [options.acl_run, *flags]

    pictures, labels = dataset.load(options.data, "t10k")
    with tempfile.TemporaryDirectory() as scratch:
        folder = save(pictures, Path(scratch, "test"))
        right = score(acl_run, GRAPH, folder, labels)
        if 100 * right / len(labels) < options.at_least:
            sys.exit(f"that is below {options.at_least:g}%")
        if options.int8_loses_at_most is not None:
            require(options.acl_quantize, "--acl-quantize")
            graph = quantize(options.acl_quantize, options.data, Path(scratch))
            lost = 100 * (right - score(acl_run, graph, folder, labels)) / len(labels)
            if lost > options.int8_loses_at_most:
                sys.exit(f"it loses {lost:.2f} points, more than {options.int8_loses_at_most:g}")


if __name__ == "__main__":
    main()
