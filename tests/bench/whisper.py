"""Times Whisper-tiny transcribing 25 s of speech beside ONNX Runtime, both in f32.

ONNX Runtime has the export of its own model builder, with fused attention and a cache. Each engine
runs its encoder, and then its decoder under the loop of samples/transformers/transcribe.py. The
spectrogram counts against us alone. It exits 1 unless the texts are the same, and we are 1.5 times
as fast.
"""

import argparse
import json
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import snapshot_download
from tokenizers import Tokenizer

from compare import CACHE
from subjects import ROOT

sys.path += [str(ROOT / "samples/transformers"), str(ROOT / "tools/python")]
from transcribe import RATE, WINDOW, Floats, Step, Whisper, decode_greedily, read_sound

# A LibriVox reading of Sense and Sensibility, in Debian's pocketsphinx-testdata.
SPEECH = Path("/usr/share/pocketsphinx/test/data/librivox")
TARGET = 1.5


def exported(checkpoint: Path) -> Path:
    folder = CACHE / "whisper"
    if not (folder / "tokenizer.json").exists():  # which is written after the models
        command = [sys.executable, "-m", "onnxruntime_genai.models.builder", "-i", checkpoint,
                   "-o", folder, "-p", "fp32", "-e", "cpu", "-c", folder / "scratch",
                   "--extra_options", "hf_token=false"]  # fmt: skip
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            sys.exit(done.stderr)
    return folder


def session_of(path: Path, threads: int, spins: bool) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.force_spinning_stop", "0" if spins else "1")
    return onnxruntime.InferenceSession(path, options)


class OnnxRuntime:
    def __init__(self, folder: Path, threads: int) -> None:
        # After its run, the encoder's workers would spin on the cores that the decoder's need.
        self.encoder = session_of(folder / "encoder.onnx", threads, spins=False)
        self.decoder = session_of(folder / "decoder.onnx", threads, spins=True)

    def listen(self, spectrogram: Floats) -> Step:
        def pasts(session: onnxruntime.InferenceSession) -> list[str]:
            return [output.name.replace("present", "past") for output in session.get_outputs()[1:]]

        _, *heard = self.encoder.run(None, {"audio_features": spectrogram})
        cached = pasts(self.decoder)
        feeds = dict(zip(pasts(self.encoder), heard, strict=True))
        feeds |= dict.fromkeys(cached, np.zeros((1, 6, 0, 64), np.float32))

        def step(ids: list[int]) -> Floats:
            logits, *caches = self.decoder.run(None, {"input_ids": np.int32([ids]), **feeds})
            feeds.update(zip(cached, caches, strict=True))
            return logits[0, -1]

        return step


def timed(listen: Callable[[], Step], rules: dict) -> tuple[list[int], list[float]]:
    """The tokens, and the milliseconds of the encoder, of the decoder and of both."""
    time.sleep(0.3)  # for the other engine's workers to stop spinning
    start = time.perf_counter()
    step = listen()
    middle = time.perf_counter()
    tokens = decode_greedily(step, rules, None)
    end = time.perf_counter()
    return tokens, [1e3 * (middle - start), 1e3 * (end - middle), 1e3 * (end - start)]


def compare(checkpoint: Path, sound: Floats, threads: int, rounds: int) -> list[str]:
    """Prints the rows of one thread count, and returns what falls short."""
    rules = json.loads((checkpoint / "generation_config.json").read_bytes())
    ours = Whisper(checkpoint / "model.safetensors", threads)
    peer = OnnxRuntime(exported(checkpoint), threads)
    engines = {
        "aclengine": lambda: ours.listen(ours.spectrogram(sound)),
        "ONNX Runtime": partial(peer.listen, ours.spectrogram(sound)),
    }
    tokens, peers_tokens = (timed(listen, rules)[0] for listen in engines.values())
    taken = [[timed(listen, rules)[1] for listen in engines.values()] for _ in range(rounds)]
    medians = np.median(taken, axis=0)
    for name, times in zip(engines, medians, strict=True):
        print(f"| {threads} | {name} |", " | ".join(f"{ms:.0f}" for ms in times), "|")
    speeds = medians[1] / medians[0]
    print(f"| {threads} | our speed |", " | ".join(f"{x:.2f}" for x in speeds), "|", flush=True)

    decode = Tokenizer.from_file(str(checkpoint / "tokenizer.json")).decode
    print(f"{len(tokens)} tokens:{decode(tokens)}", file=sys.stderr)
    misses = [f"{speeds[2]:.2f} times as fast on {threads}"] if speeds[2] < TARGET else []
    if tokens != peers_tokens:
        misses.append(f"on {threads}, ONNX Runtime's text is:{decode(peers_tokens)}")
    return misses


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sounds", type=Path, nargs="*", default=sorted(SPEECH.glob("*.wav")))
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    if not options.sounds:
        parser.error("name sound files, or install the package pocketsphinx-testdata")
    sound = np.concatenate([read_sound(path) for path in options.sounds])
    if len(sound) > WINDOW:
        parser.error(f"the sounds last {len(sound) / RATE:.1f} s, and Whisper takes 30")
    patterns = ["model.safetensors", "*.json", "merges.txt"]
    checkpoint = Path(snapshot_download("openai/whisper-tiny", allow_patterns=patterns))

    print("| Threads | Milliseconds | Encoder | Decoder | Both |\n|---|---|---|---|---|")
    misses = [
        miss
        for threads in options.threads
        for miss in compare(checkpoint, sound, threads, options.rounds)
    ]
    sys.exit("\n".join(misses) or 0)


if __name__ == "__main__":
    main()
