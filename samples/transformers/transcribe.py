"""Transcribes a sound file with Whisper-tiny, and prints a line for each piece of up to 30 s."""

import argparse
import json
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import soundfile  # type: ignore[import-untyped]
import soxr  # type: ignore[import-untyped]
from numpy.typing import NDArray
from tokenizers import Tokenizer

import aclengine

GRAPHS = Path(__file__).resolve().parents[2] / "graphs"
RATE = 16000
WINDOW = 30 * RATE

Floats = NDArray[np.float32]
Step = Callable[[list[int]], Floats]  # from the tokens that follow, the logits of the next


def read_sound(path: Path) -> Floats:
    """Mono, at Whisper's rate."""
    with path.open("rb") as file:
        channels, rate = soundfile.read(file, dtype="float32", always_2d=True)
    return np.asarray(soxr.resample(channels.mean(axis=1), rate, RATE))


def pieces(sound: Floats) -> Iterator[Floats]:
    """Each ends in the quietest fifth of a second of its last five, so that no word is cut."""
    moment = RATE // 5
    while len(sound) > WINDOW:
        loudness = sound[WINDOW - 5 * RATE : WINDOW].reshape(-1, moment).var(axis=1)
        end = WINDOW - 5 * RATE + int(loudness.argmin()) * moment + moment // 2
        yield sound[:end]
        sound = sound[end:]
    yield sound


def decode_greedily(step: Step, rules: dict[str, Any], language: int | None) -> list[int]:
    """The tokens of the text. `rules` are the checkpoint's generation_config.json."""
    start = [rules["decoder_start_token_id"]]
    if language is None:  # the model names it first
        languages = list(rules["lang_to_id"].values())
        start, language = [], languages[step(start)[languages].argmax()]
    unseen = [*start, language, rules["task_to_id"]["transcribe"], rules["no_timestamps_token_id"]]
    barred = np.array(rules["suppress_tokens"])
    tokens: list[int] = []
    while len(tokens) < rules["max_length"] - 4:
        logits = step(unseen)
        logits[barred] = -np.inf
        if not tokens:
            logits[rules["begin_suppress_tokens"]] = -np.inf
        unseen = [int(logits.argmax())]
        if unseen == [rules["eos_token_id"]]:
            break
        tokens += unseen
    return tokens


class Whisper:
    def __init__(self, weights: Path | None = None, threads: int | None = None) -> None:
        self.features, self.encoder, self.decoder = (
            aclengine.Model(GRAPHS / f"whisper_{part}.yaml", weights=own).executor(threads=threads)
            for part, own in (("features", None), ("encoder", weights), ("decoder", weights))
        )

    def spectrogram(self, sound: Floats) -> Floats:
        return self.features.run(np.pad(sound, (0, WINDOW - len(sound)))[None])["input_features"]

    def listen(self, spectrogram: Floats) -> Step:
        """Runs the encoder, and starts the decoder again."""
        heard = self.encoder.run(spectrogram)
        self.decoder.reset()
        return lambda ids: self.decoder.run({"input_ids": np.array([ids]), **heard})["logits"][0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sound", type=Path, help="WAV, FLAC, Ogg or MP3")
    parser.add_argument("--language", help="such as en or de; by default it is detected")
    options = parser.parse_args()

    try:
        sound = read_sound(options.sound)
    except OSError as error:
        sys.exit(f"error: cannot read {options.sound}: {error.strerror}")
    except soundfile.LibsndfileError as error:
        sys.exit(f"error: cannot read {options.sound}: {error.error_string}")
    if not np.isfinite(sound).all():
        sys.exit(f"error: {options.sound} has samples that are not finite")
    tokenizer = Tokenizer.from_buffer((GRAPHS / "whisper_tokenizer.json").read_bytes())
    rules = json.loads((GRAPHS / "whisper_generation.json").read_bytes())
    languages = {name.strip("<|>"): token for name, token in rules["lang_to_id"].items()}
    if options.language not in (None, *languages):
        parser.error(f"--language takes one of {', '.join(sorted(languages))}")

    whisper = Whisper()
    for piece in pieces(sound):
        if piece.any():  # given silence, the model makes up words
            step = whisper.listen(whisper.spectrogram(piece))
            tokens = decode_greedily(step, rules, languages.get(options.language))
            print(tokenizer.decode(tokens).strip(), flush=True)


if __name__ == "__main__":
    try:
        main()
    except FileNotFoundError as error:
        sys.exit(f"error: {error.filename} is absent; run graphs/fetch whisper_decoder")
    except aclengine.Error as error:
        sys.exit(str(error))
