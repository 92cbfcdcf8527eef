"""Fashion-MNIST, as Debian's dataset-fashion-mnist installs it."""

import gzip
import sys
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

FOLDER = Path("/usr/share/datasets/fashion-mnist")
SIDE = 28

Bytes = NDArray[np.uint8]


def read_idx(path: Path, header_bytes: int) -> Bytes:
    if not path.exists():
        sys.exit(f"{path} is missing: install dataset-fashion-mnist, or give --data FOLDER")
    return np.frombuffer(gzip.decompress(path.read_bytes()), np.uint8, offset=header_bytes).copy()


def load(folder: Path, part: str) -> tuple[Bytes, Bytes]:
    """The pictures, [count, 28, 28], and the labels of the part "train" or "t10k"."""
    pictures = read_idx(folder / f"{part}-images-idx3-ubyte.gz", header_bytes=16)
    labels = read_idx(folder / f"{part}-labels-idx1-ubyte.gz", header_bytes=8)
    return pictures.reshape(-1, SIDE, SIDE), labels
