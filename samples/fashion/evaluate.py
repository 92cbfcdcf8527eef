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


def classify(acl_run: list[str], pictures: dataset.Bytes) -> dict[int, int]:
    """The class that the engine gives each picture, by the picture's number."""
    with tempfile.TemporaryDirectory() as folder:
        for number, picture in enumerate(pictures):
            Image.fromarray(picture).save(Path(folder, f"{number:05}.png"))
        command = [*acl_run, "--json", "--top", "1", str(GRAPH), folder]
        done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"acl-run ended with status {done.returncode}")
    return {
        int(Path(result["input"]).stem): result["outputs"]["clothing"]["classes"][0]["index"]
        for result in map(json.loads, done.stdout.splitlines())
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--data", type=Path, default=dataset.FOLDER, metavar="FOLDER")
    parser.add_argument("--acl-run", default="acl-run", metavar="PATH")
    parser.add_argument("--at-least", type=float, default=0, metavar="PERCENT", help="or fail")
    options, flags = parser.parse_known_args()
    if not shutil.which(options.acl_run):
        sys.exit(f"{options.acl_run} was not found: put it on PATH, or give --acl-run PATH")

    pictures, labels = dataset.load(options.data, "t10k")
    guesses = classify([options.acl_run, *flags], pictures)
    if len(guesses) != len(labels):
        sys.exit(f"acl-run answered for {len(guesses)} of {len(labels)} pictures")
    right = sum(guesses[number] == label for number, label in enumerate(labels.tolist()))
    percent = 100 * right / len(labels)
    print(f"{right} of {len(labels)} right: {percent:.2f}%")
    if percent < options.at_least:
        sys.exit(f"that is below {options.at_least:g}%")


if __name__ == "__main__":
    main()
