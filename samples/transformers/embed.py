"""Embeds sentences with all-MiniLM-L6-v2, and ranks the others by their likeness to the first."""

import argparse
import sys
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

import aclengine

GRAPHS = Path(__file__).resolve().parents[2] / "graphs"
MOST_TOKENS = 256  # as sentence-transformers has it for this model


def embed(
    executor: aclengine.Executor, tokenizer: Tokenizer, sentences: list[str]
) -> NDArray[np.float32]:
    """A row of length 1 for each sentence."""
    tokenizer.enable_truncation(MOST_TOKENS)
    tokenizer.enable_padding()  # to the longest
    tokenizer.encode_special_tokens = True  # a sentence that says "[SEP]" is just text
    encodings = tokenizer.encode_batch(sentences)
    for number, encoding in enumerate(encodings, 1):
        if encoding.overflowing:
            print(f"warning: sentence {number} is cut to {MOST_TOKENS} tokens", file=sys.stderr)
    inputs = {
        "input_ids": np.array([encoding.ids for encoding in encodings]),
        "attention_mask": np.array([encoding.attention_mask for encoding in encodings]),
    }
    return executor.run(inputs)["embedding"]


def utf8(text: str) -> str:
    """Refuses an argument in another encoding, as the tokenizer would."""
    return text.encode().decode()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("query", type=utf8)
    parser.add_argument("sentences", nargs="+", type=utf8)
    parser.add_argument("--graph", type=Path, default=GRAPHS / "minilm.yaml")
    options = parser.parse_args()

    tokenizer = Tokenizer.from_buffer((GRAPHS / "minilm_tokenizer.json").read_bytes())
    executor = aclengine.Model(options.graph).executor()
    vectors = embed(executor, tokenizer, [options.query, *options.sentences])
    cosines = vectors[1:] @ vectors[0]
    for index in np.argsort(-cosines):
        print(f"{cosines[index]:7.4f}  {options.sentences[index]}")


if __name__ == "__main__":
    try:
        main()
    except FileNotFoundError as error:
        sys.exit(f"error: {error.filename} is absent; run graphs/fetch minilm")
    except aclengine.Error as error:
        sys.exit(str(error))
