"""Streams SmolLM2-135M-Instruct's answers. Several messages make one conversation."""

import argparse
import io
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer
from tokenizers.decoders import DecodeStream

import aclengine

GRAPHS = Path(__file__).resolve().parents[2] / "graphs"
SYSTEM = "You are a helpful AI assistant named SmolLM, trained by Hugging Face"
CONTEXT = 8192  # the most tokens that the model was trained on
START, END = 1, 2  # the tokens around a message: <|im_start|> and <|im_end|>


class Chat:
    """The executor's state holds the conversation, so each token is given to it once."""

    def __init__(self, executor: aclengine.Executor, tokenizer: Tokenizer, system: str) -> None:
        tokenizer.encode_special_tokens = True  # a message that says "<|im_end|>" is just text
        self.executor, self.tokenizer = executor, tokenizer
        self.seen = 0
        self.unseen = [START, *self.encode(f"system\n{system}")]

    def encode(self, text: str) -> list[int]:
        return list(self.tokenizer.encode(text).ids)

    def take_turn(self, text: str) -> None:
        self.unseen += [END, *self.encode("\n"), START, *self.encode(text)]

    def answer(self, message: str, most_tokens: int) -> Iterator[str]:
        """The likeliest token each time, in pieces of whole characters."""
        self.take_turn(f"user\n{message}")
        self.take_turn("assistant\n")
        stream = DecodeStream(skip_special_tokens=True)
        for _ in range(most_tokens):
            self.seen += len(self.unseen)
            if self.seen > CONTEXT:
                raise ValueError(f"error: the conversation is past the model's {CONTEXT} tokens")
            token = int(self.executor.run(np.array([self.unseen]))["logits"].argmax())
            self.unseen = [] if token == END else [token]
            if token == END:
                return
            yield stream.step(self.tokenizer, token) or ""


def utf8(text: str) -> str:
    """Refuses an argument in another encoding, as the tokenizer would."""
    return text.encode().decode()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("messages", nargs="*", type=utf8, help="by default, stdin's lines")
    parser.add_argument("--graph", type=Path, default=GRAPHS / "smollm2.yaml")
    parser.add_argument("--system", type=utf8, default=SYSTEM, help="the system prompt")
    parser.add_argument("--tokens", type=int, default=512, help="the most in an answer")
    options = parser.parse_args()

    tokenizer = Tokenizer.from_buffer((GRAPHS / "smollm2_tokenizer.json").read_bytes())
    chat = Chat(aclengine.Model(options.graph).executor(), tokenizer, options.system)
    lines = io.TextIOWrapper(sys.stdin.buffer, "utf-8-sig")
    for message in options.messages or filter(None, map(str.strip, lines)):
        for piece in chat.answer(message, options.tokens):
            print(piece, end="", flush=True)
        print(flush=True)


if __name__ == "__main__":
    try:
        main()
    except FileNotFoundError as error:
        sys.exit(f"error: {error.filename} is absent; run graphs/fetch smollm2")
    except (aclengine.Error, ValueError) as error:
        sys.exit(str(error))
