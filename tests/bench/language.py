"""Times SmolLM2-135M in 4-bit blocks of 32 beside llama.cpp and onnxruntime-genai.

Each reads a prompt of 256 tokens and generates 128 more, and then generates 32 after 2,000. It
exits 1 unless we read twice as fast as the better peer; generate twice as fast, or at 85% of the
memory's bandwidth; are ahead after 2,000 tokens; and peak within 1.25 times onnxruntime-genai's
file, plus the cache.
"""

import argparse
import json
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from huggingface_hub import snapshot_download

from compare import CACHE
from subjects import ROOT

REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"
FOLDER = CACHE / "smollm2"
PROMPT, GENERATED, LONG_PROMPT, LONG_GENERATED = 256, 128, 2000, 32
CACHE_BYTES_A_TOKEN = 30 * 2 * 3 * 64 * 4
GGUF_NAMES = {
    "model.layers": "blk",
    "model.embed_tokens": "token_embd",
    "model.norm": "output_norm",
    "input_layernorm": "attn_norm",
    "post_attention_layernorm": "ffn_norm",
    "self_attn.o_proj": "attn_output",
    "self_attn.": "attn_",
    "mlp.": "ffn_",
    "_proj": "",
}


class Rates(NamedTuple):
    """In tokens a second."""

    reading: float
    generating: float


def output_of(*command: object) -> str:
    return subprocess.check_output(list(map(str, command)), text=True, stderr=subprocess.DEVNULL)


def checkpoint() -> Path:
    patterns = ["model.safetensors", "*.json", "merges.txt"]
    return Path(snapshot_download(REPOSITORY, allow_patterns=patterns))


def our_model(build: Path) -> Path:
    path = FOLDER / "smollm2_i4.yaml"
    output_of(build / "tools/acl-quantize", ROOT / "graphs/smollm2.yaml", "--type", "i4", "--force",
              "--weights", checkpoint() / "model.safetensors", "-o", path)  # fmt: skip
    return path


def genai_model() -> Path:
    folder = FOLDER / "genai"
    if not (folder / "genai_config.json").exists():
        output_of(sys.executable, "-m", "onnxruntime_genai.models.builder", "-i", checkpoint(),
                  "-o", folder, "-p", "int4", "-e", "cpu", "-c", folder / "scratch",
                  "--extra_options", "hf_token=false")  # fmt: skip
    return folder


def gguf_model() -> Path:
    """Every matrix in Q4_0, the table too. It serves only for timing, and so has no vocabulary."""
    import gguf
    from safetensors.torch import load_file

    path = FOLDER / "smollm2_q4_0.gguf"
    if path.exists():
        return path
    config = json.loads((checkpoint() / "config.json").read_text())
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_vocab_size(config["vocab_size"])
    writer.add_tokenizer_model("none")
    for name, tensor in load_file(checkpoint() / "model.safetensors").items():
        for old, new in GGUF_NAMES.items():
            name = name.replace(old, new)
        numbers, kind = tensor.float().numpy(), gguf.GGMLQuantizationType.Q4_0
        if numbers.ndim == 1:
            writer.add_tensor(name, numbers)
        else:
            writer.add_tensor(name, gguf.quantize(numbers, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def ours(program: Path, model: Path, threads: int, prompt: int, generated: int) -> list[float]:
    """The two rates, and then the bytes of the packed weights and of the peak."""
    return list(map(float, output_of(program, model, threads, prompt, generated).split()))


def llama_cpp(program: Path, model: Path, threads: int, prompt: int, generated: int) -> Rates:
    def rate(*test: object) -> float:
        printed = output_of(program, "-m", model, "-t", threads, "-r", 1, "-o", "json", *test)
        return json.loads(printed)[0]["avg_ts"]

    reading = rate("-p", prompt, "-n", 0) if prompt == PROMPT else np.nan
    return Rates(reading, rate("-p", 0, "-d", prompt, "-n", generated))


def genai(folder: Path, threads: int, prompt: int, generated: int) -> Rates:
    """Tokens are appended, so that none is sampled here either."""
    import onnxruntime_genai as og

    config = og.Config(str(folder))
    options = {"session_options": {"intra_op_num_threads": threads}}
    config.overlay(json.dumps({"model": {"decoder": options}}))
    model = og.Model(config)
    settings = og.GeneratorParams(model)
    settings.set_search_options(max_length=prompt + generated + 1)
    tokens = (300 + np.arange(prompt + generated) * 7919 % 2700).astype(np.int32)
    og.Generator(model, settings).append_tokens(tokens[:PROMPT])  # to warm up
    generator = og.Generator(model, settings)
    times = [time.perf_counter()]
    generator.append_tokens(tokens[:prompt])
    times.append(time.perf_counter())
    for at in range(prompt, prompt + generated):
        generator.append_tokens(tokens[at : at + 1])
    return Rates(prompt / (times[1] - times[0]), generated / (time.perf_counter() - times[1]))


def medians(rounds: int, **trials: Callable[[], object]) -> dict[str, np.ndarray]:
    """The trials take turns, so that each meets the same state of the machine."""
    taken = [{name: trial() for name, trial in trials.items()} for _ in range(rounds)]
    return {name: np.median([each[name] for each in taken], axis=0) for name in trials}


def compare(threads: int, engines: dict[str, Callable], options: argparse.Namespace) -> list[str]:
    """Prints the rows of one thread count, and returns what falls short."""
    weights = engines["aclengine"](threads, 1, 1)[2]
    read_bytes = weights + CACHE_BYTES_A_TOKEN * (PROMPT + GENERATED / 2)
    probe = partial(output_of, options.build / "tests/bench/bandwidth", threads, int(read_bytes))
    short = medians(
        options.rounds,
        bandwidth=lambda: float(probe()),
        **{name: partial(run, threads, PROMPT, GENERATED) for name, run in engines.items()},
    )
    long = {name: run(threads, LONG_PROMPT, LONG_GENERATED)[1] for name, run in engines.items()}
    bandwidth, (reading, generating, _, peak) = short.pop("bandwidth"), short["aclengine"]
    for name, rates in short.items():
        print(f"| {threads} | {name} | {rates[0]:.0f} | {rates[1]:.0f} | {long[name]:.0f} |")
    peers = [name for name in engines if name != "aclengine"]
    speeds = [
        own / max(short[name][i] for name in peers) for i, own in enumerate((reading, generating))
    ]
    speeds.append(long["aclengine"] / max(long[name] for name in peers))
    print(f"| {threads} | over the better peer |", " | ".join(f"{x:.2f}" for x in speeds), "|")

    share = generating * read_bytes / 1e9 / bandwidth
    most = 1.25 * (genai_model() / "model.onnx.data").stat().st_size
    most += CACHE_BYTES_A_TOKEN * (PROMPT + GENERATED)
    print(f"| {threads} | weights and cache read at | | {share:.0%} of {bandwidth:.0f} GB/s | |")
    print(f"| {threads} | peak memory | | {peak / 1e6:.0f} MB, of {most / 1e6:.0f} | |", flush=True)
    holds = {
        "reading": speeds[0] >= 2,
        "generating": speeds[1] >= 2 or share >= 0.85,
        "after 2,000": speeds[2] > 1,
        "memory": peak <= most,
    }
    return [f"{name} on {threads}" for name, does in holds.items() if not does]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("llama_bench", type=Path, help="llama.cpp's llama-bench, built natively")
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--model", type=Path, help="in place of graphs/smollm2.yaml, quantised")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    FOLDER.mkdir(parents=True, exist_ok=True)
    model = options.model or our_model(options.build)
    engines: dict[str, Callable] = {
        "aclengine": partial(ours, options.build / "tests/bench/generate", model),
        "llama.cpp": partial(llama_cpp, options.llama_bench, gguf_model()),
        "onnxruntime-genai": partial(genai, genai_model()),
    }
    print(
        "| Threads | Tokens a second | Prompt | Generating | After 2,000 |\n|---|---|---|---|---|"
    )
    misses = [miss for threads in options.threads for miss in compare(threads, engines, options)]
    sys.exit(f"too slow or too large: {'; '.join(misses)}" if misses else 0)


if __name__ == "__main__":
    main()
