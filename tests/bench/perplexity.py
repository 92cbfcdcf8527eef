"""Gives SmolLM2-135M's perplexity in f32, in our 4-bit blocks, and in onnxruntime-genai's.

The texts are in the public domain: Ambrose Bierce's The Devil's Dictionary, from Debian's package
dict-devil, and the Constitution of the United States, from miscfiles. It exits 1 if ours is worse
than onnxruntime-genai's on any text.
"""

import argparse
import gzip
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

import aclengine
from language import checkpoint, genai_model, output_of
from subjects import ROOT

TEXTS = [Path("/usr/share/dictd/devil.dict.dz"), Path("/usr/share/state/us-constitution.gz")]
WINDOW = 512
OURS, THEIRS = "aclengine, i4", "onnxruntime-genai, int4"

Scorer = Callable[[np.ndarray], np.ndarray]  # from [1, tokens] to [1, tokens, vocabulary]


def windows_of(path: Path, count: int) -> np.ndarray:
    """Spread evenly over the text, whose lines are joined."""
    contents = path.read_bytes()
    text = gzip.decompress(contents) if path.suffix in {".gz", ".dz"} else contents
    tokenizer = Tokenizer.from_file(str(checkpoint() / "tokenizer.json"))
    tokens: np.ndarray = np.array(tokenizer.encode(" ".join(text.decode().split())).ids)
    stride = len(tokens) // count
    if stride < WINDOW:
        sys.exit(f"{path} has {len(tokens)} tokens, too few for {count} windows of {WINDOW}")
    starts = np.arange(count) * stride + (stride - WINDOW) // 2
    return tokens[starts[:, None] + np.arange(WINDOW)]


def ours(graph: Path, weights: Path | None = None) -> Scorer:
    executor = aclengine.Executor(aclengine.Model(graph, weights=weights), backend="cpu")

    def score(tokens: np.ndarray) -> np.ndarray:
        executor.reset()
        return executor.run({"input_ids": tokens})["logits"]

    return score


def theirs() -> Scorer:
    session = onnxruntime.InferenceSession(genai_model() / "model.onnx")
    empty = np.zeros((1, 3, 0, 64), np.float32)
    pasts = {each.name: empty for each in session.get_inputs() if each.name.startswith("past")}
    return lambda tokens: session.run(
        ["logits"], {"input_ids": tokens, "attention_mask": np.ones_like(tokens), **pasts}
    )[0]


def perplexity(score: Scorer, windows: np.ndarray) -> float:
    losses = []
    for tokens in windows:
        logits = score(tokens[None])[0, :-1]
        logits = logits - logits.max(axis=1, keepdims=True)
        losses.append(np.log(np.exp(logits).sum(axis=1)) - logits[range(WINDOW - 1), tokens[1:]])
    return float(np.exp(np.mean(losses)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("texts", type=Path, nargs="*", default=TEXTS, help="plain, or gzipped")
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--windows", type=int, default=4, help=f"of {WINDOW} tokens, in each text")
    options = parser.parse_args()
    for path in options.texts:
        if not path.is_file():
            sys.exit(f"{path} is absent; install dict-devil and miscfiles, or name other texts")
    texts = [windows_of(path, options.windows) for path in options.texts]

    print("| Perplexity |", " | ".join(path.name for path in options.texts), "|")
    print("|---" * (len(texts) + 1) + "|")
    figures = {}
    with tempfile.TemporaryDirectory() as folder:
        exact, rounded = Path(folder, "f32.yaml"), Path(folder, "i4.yaml")
        lines = (ROOT / "graphs/smollm2.yaml").read_text().splitlines(keepends=True)
        exact.write_text("".join(line for line in lines if "name: last," not in line))
        weights = checkpoint() / "model.safetensors"
        output_of(options.build / "tools/acl-quantize", exact, "--type", "i4",
                  "--weights", weights, "-o", rounded)  # fmt: skip
        scorers = {"aclengine, f32": ours(exact, weights), OURS: ours(rounded), THEIRS: theirs()}
        for name, score in scorers.items():
            figures[name] = np.array([perplexity(score, windows) for windows in texts])
            print(f"| {name} |", " | ".join(f"{x:.2f}" for x in figures[name]), "|", flush=True)
    holds = (figures[OURS] <= figures[THEIRS]).all()
    sys.exit(0 if holds else "our perplexity is worse than onnxruntime-genai's")


if __name__ == "__main__":
    main()
