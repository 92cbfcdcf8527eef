"""Time acl-run on a folder of photographs, beside Pillow with ONNX Runtime.

Both classify JPEG files with MobileNetV2 on two cores, from the start of the process to its end.
The peer is tried in several arrangements, and its best counts. The exit status is 1 if acl-run is
slower, if a top class differs, or if ten times the photographs take more memory.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

SIZES = {"small": (500, 375), "large": (2592, 1944)}
DISTINCT = 100  # the other files are links to these
ARRANGEMENTS = {"1 x 2 threads": (1, 2), "2 threads x 1": (2, 1), "2 processes x 1": (1, 1)}
MEAN, STD = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)
RESIZE, CROP = 232, 224  # as in graphs/mobilenet_v2.yaml
MB = 1e6
MEMORY_NOISE = 0.05  # the peak depends on which pictures happen to be held together


@dataclass(frozen=True)
class Outcome:
    seconds: float
    cpu_seconds: float
    lines: list[str]


def make_photographs(originals: Path, folder: Path, size: tuple[int, int], count: int) -> None:
    """Parts of the originals, with a sensor's noise so that enlarged ones compress no better."""
    files = sorted(path for path in originals.iterdir() if path.suffix in (".jpg", ".png"))
    choice, noise = random.Random(0), np.random.default_rng(0)
    grain = noise.integers(-4, 5, (size[1], size[0], 1), np.int16)
    folder.mkdir()
    for index in range(count):
        path = folder / f"{index:06}.jpg"
        if index >= DISTINCT:
            path.hardlink_to(folder / f"{index % DISTINCT:06}.jpg")
            continue
        whole = Image.open(files[index % len(files)]).convert("RGB")
        left, top, right, bottom = (choice.uniform(0, 0.15) * side for side in whole.size * 2)
        part = whole.resize(size, box=(left, top, whole.width - right, whole.height - bottom))
        pixels = np.clip(np.asarray(part) + grain, 0, 255).astype(np.uint8)
        Image.fromarray(pixels).save(path, quality=90)


def preprocess(path: Path) -> Any:
    picture = Image.open(path)
    width, height = (RESIZE * side // min(picture.size) for side in picture.size)
    left, top = round((width - CROP) / 2), round((height - CROP) / 2)
    resized = picture.resize((width, height), Image.Resampling.BILINEAR)
    planes = np.asarray(resized.crop((left, top, left + CROP, top + CROP))).transpose(2, 0, 1)
    scaled = planes.astype(np.float32, order="C")
    scaled *= (1 / (255 * STD))[:, None, None]
    scaled -= (MEAN / STD)[:, None, None]
    return scaled[None]


def be_the_peer(model: str, folder: str, *numbers: str) -> None:
    """Prints the name and the top class of each file of its share."""
    import onnxruntime

    workers, threads, share, shares = map(int, numbers)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])

    def classify(path: Path) -> str:
        return f"{path.name} {session.run(None, {'image': preprocess(path)})[0].argmax()}"

    with ThreadPoolExecutor(workers) as pool:
        print("\n".join(pool.map(classify, sorted(Path(folder).iterdir())[share::shares])))


def run_together(commands: list[list[str]]) -> Outcome:
    def run(command: list[str]) -> str:
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout

    before, start = os.times(), time.perf_counter()
    with ThreadPoolExecutor(len(commands)) as pool:
        text = "".join(pool.map(run, commands))
    seconds, after = time.perf_counter() - start, os.times()
    return Outcome(seconds, sum(after[2:4]) - sum(before[2:4]), text.splitlines())


def run_peer(model: Path, folder: Path, workers: int, threads: int) -> Outcome:
    shares = 2 // (workers * threads)
    command = [sys.executable, __file__, "--peer", str(model), str(folder)]
    numbers = [(workers, threads, share, shares) for share in range(shares)]
    return run_together([[*command, *map(str, each)] for each in numbers])


def top_class(line: str) -> str:
    result = json.loads(line)
    (output,) = result["outputs"].values()
    return f"{Path(result['input']).name} {output['classes'][0]['index']}"


def peak_bytes(command: list[str]) -> int:
    """From /proc, since getrusage() would count what this process held when it forked."""
    peak = 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            for line in Path(f"/proc/{process.pid}/status").read_text().splitlines():
                if line.startswith("VmHWM:"):
                    peak = int(line.split()[1]) * 1024
            time.sleep(0.02)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return peak


def compare_speed(ours: list[str], model: Path, folder: Path, rounds: int) -> bool:
    trials: dict[str, list[Outcome]] = {name: [] for name in ["aclengine", *ARRANGEMENTS]}
    for _ in range(rounds):
        trials["aclengine"].append(run_together([[*ours, str(folder)]]))
        for name, arrangement in ARRANGEMENTS.items():
            trials[name].append(run_peer(model, folder, *arrangement))
    best = {name: min(each, key=lambda trial: trial.seconds) for name, each in trials.items()}
    for name, outcome in best.items():
        print(f"  {name:16} {outcome.seconds:7.2f} s, {outcome.cpu_seconds:7.2f} s of CPU")
    own = best.pop("aclengine")
    peer = min(best.values(), key=lambda trial: trial.seconds)
    answers = set(map(top_class, own.lines))
    agreed = len(answers & set(peer.lines))
    print(
        f"  speed {peer.seconds / own.seconds:.2f}; {agreed} of {len(peer.lines)} top classes "
        f"agree, among {len({answer.split()[1] for answer in answers})} different ones"
    )
    return own.seconds <= peer.seconds and agreed == len(peer.lines)


def main() -> int:
    # Not at the top, where the peer would be charged for importing them.
    import subjects
    from compare import CACHE

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("originals", type=Path, help="a folder of real photographs")
    parser.add_argument("--acl-run", default=str(subjects.ROOT / "build/tools/acl-run"))
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=3, help="the quickest counts")
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--no-memory", action="store_true", help="skip the run on ten times more")
    flags = parser.parse_args()

    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    subject = subjects.network("mobilenet_v2", 1, False, CACHE)
    ours = [flags.acl_run, *subject.ours, "--backend", "cpu", "--threads", "2", "--json"]
    passed = True
    for name in flags.sizes:
        print("{} photographs of {} x {}".format(flags.count, *SIZES[name]), flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            few, many = Path(scratch, "few"), Path(scratch, "many")
            make_photographs(flags.originals, few, SIZES[name], flags.count)
            passed &= compare_speed(ours, subject.file, few, flags.rounds)
            if flags.no_memory:
                continue
            make_photographs(flags.originals, many, SIZES[name], 10 * flags.count)
            low, high = (peak_bytes([*ours, str(folder)]) for folder in (few, many))
            print(f"  peak memory {low / MB:.1f} MB, and {high / MB:.1f} MB for {10 * flags.count}")
            passed &= high <= low * (1 + MEMORY_NOISE)
    return 0 if passed else 1


if __name__ == "__main__":
    if sys.argv[1:2] == ["--peer"]:
        be_the_peer(*sys.argv[2:])
    else:
        sys.exit(main())
