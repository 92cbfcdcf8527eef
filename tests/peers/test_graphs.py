"""Each graph of graphs/, loaded with a state dict of the PyTorch original, against PyTorch."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from huggingface_hub import hf_hub_download
from safetensors.torch import save_model

import aclengine
import networks

GRAPHS = Path(__file__).resolve().parents[2] / "graphs"

# These are tested on their published checkpoints, which are downloaded.
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
WHISPER = "openai/whisper-tiny"
TRANSFORMERS = {"minilm", "smollm2", "whisper_features", "whisper_encoder", "whisper_decoder"}


def test_every_graph_has_an_original():
    assert {graph.stem for graph in GRAPHS.glob("*.yaml")} == {*networks.GRAPHS, *TRANSFORMERS}


@pytest.fixture
def weights(name, tmp_path):
    """Where the graph looks for them. They are large, so they do not outlive the test."""
    path = tmp_path / f"{name}.safetensors"
    yield path
    path.unlink(missing_ok=True)


@pytest.mark.parametrize("name", networks.GRAPHS)
def test_logits_equal_pytorchs(name, weights, tmp_path, tool, run, expect_close):
    module = networks.original(name)
    graph = shutil.copy(GRAPHS / f"{name}.yaml", tmp_path)
    save_model(module, str(weights))
    (tmp_path / "imagenet.txt").write_text("".join(f"class {i}\n" for i in range(1000)))

    # A tensor that the graph leaves unused is a warning.
    assert tool("acl-check", graph)["diagnostics"] == []

    pictures = networks.samples(2)
    with torch.no_grad():
        logits = module(pictures)
    expect_close(run(graph, pictures.numpy()), logits.numpy())


def checkpoint(repository):
    return hf_hub_download(repository, "model.safetensors")


def executor_of(name, weights=None):
    graph = GRAPHS / f"{name}.yaml"
    assert list(aclengine.check(graph, weights=weights).diagnostics) == []
    return aclengine.Model(graph, weights=weights).executor(fallback=False)


def random_tokens(batch, count):
    return torch.randint(1000, 20000, (batch, count), generator=torch.Generator().manual_seed(0))


@pytest.mark.parametrize("in_shards", [False, True])
def test_minilm_embeds_as_transformers_does(in_shards, tmp_path, expect_close):
    module = transformers.AutoModel.from_pretrained(MINILM)
    weights = checkpoint(MINILM)
    if in_shards:
        module.save_pretrained(tmp_path, max_shard_size="20MB")
        weights = tmp_path / "model.safetensors.index.json"
    ids, mask = random_tokens(3, 40), (torch.arange(40) < torch.tensor([[40], [7], [23]])).long()
    with torch.no_grad():
        tokens = module(ids, mask).last_hidden_state
    means = (tokens * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)

    got = executor_of("minilm", weights).run(
        {"input_ids": ids.numpy(), "attention_mask": mask.numpy()}
    )
    expect_close(got["embedding"], torch.nn.functional.normalize(means).numpy())


def expect_a_cache_to_change_nothing(executor, ids, logits, others, expect_close):
    """A prompt, single tokens and several more, against one pass over all; then after a reset."""
    for ends in ([9, 10, 11, 16, 17], [1, 2]):
        executor.reset()
        for start, end in zip([0, *ends], ends, strict=False):
            got = executor.run({"input_ids": ids[:, start:end].numpy(), **others})
            expect_close(got["logits"], logits[:, end - 1].numpy())


def test_smollm2_decodes_as_transformers_does(expect_close):
    module = transformers.AutoModelForCausalLM.from_pretrained(SMOLLM2, dtype=torch.float32)
    ids = random_tokens(2, 17)
    with torch.no_grad():
        logits = module(ids).logits
    executor = executor_of("smollm2", checkpoint(SMOLLM2))
    expect_a_cache_to_change_nothing(executor, ids, logits, {}, expect_close)


@pytest.fixture(scope="module")
def sounds():
    """A sweep through every band, up to the last sample; and a faint noise, followed by silence."""
    time = np.arange(480000) / 16000
    noise = np.random.default_rng(0).normal(0, 0.001, len(time))
    return np.float32([0.5 * np.sin(np.pi * 8000 / 30 * time**2), noise * (time < 11)])


@pytest.fixture(scope="module")
def spectrograms(sounds):
    extractor = transformers.WhisperFeatureExtractor.from_pretrained(WHISPER)
    return extractor(list(sounds), sampling_rate=16000, return_tensors="pt").input_features


def test_whispers_features_are_those_of_transformers(sounds, spectrograms, expect_close):
    got = executor_of("whisper_features").run(sounds)["input_features"]
    expect_close(got, spectrograms.numpy())


def test_whisper_decodes_as_transformers_does(spectrograms, expect_close):
    module = transformers.WhisperForConditionalGeneration.from_pretrained(WHISPER)
    ids = random_tokens(2, 17)
    with torch.no_grad():
        logits = module(spectrograms, decoder_input_ids=ids).logits
    heard = executor_of("whisper_encoder", checkpoint(WHISPER)).run(spectrograms.numpy())
    decoder = executor_of("whisper_decoder", checkpoint(WHISPER))
    expect_a_cache_to_change_nothing(decoder, ids, logits, heard, expect_close)
