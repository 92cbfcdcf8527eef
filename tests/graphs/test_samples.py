"""The samples on language and speech, run as a user would, after graphs/fetch."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr

ROOT = Path(__file__).resolve().parents[2]
SPEECH = Path("/usr/share/pocketsphinx/test/data/librivox")  # of pocketsphinx-testdata
SENTENCE = "he might even have been made amiable himself"


def sample(name, *words, status=0, stdin=""):
    command = [sys.executable, ROOT / f"samples/transformers/{name}.py", *words]
    done = subprocess.run(command, input=stdin, capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def transcript(path, *words):
    done = sample("transcribe", path, *words)
    assert done.stderr == ""
    return re.sub(r"[^a-z \n]", "", done.stdout.lower()).splitlines()


@pytest.fixture(scope="module")
def speech():
    (path,) = SPEECH.glob("*0930.wav")
    return soundfile.read(path)[0]


def test_embed_ranks_by_meaning_and_warns_of_a_cut():
    done = sample("embed", "A cat sleeps.", "Rates rose. " * 100, "A kitten naps.", "A cat sleeps.")
    lines = done.stdout.splitlines()
    assert lines[0] == " 1.0000  A cat sleeps."
    assert lines[1].endswith("A kitten naps.")
    assert done.stderr == "warning: sentence 2 is cut to 256 tokens\n"


def test_chat_answers_as_transformers_does_through_two_turns():
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    tokenizer = AutoTokenizer.from_pretrained(name)
    model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    questions, messages = ["My name is Zoë. Say hello.", "What is my name?"], []
    for question in questions:
        messages.append({"role": "user", "content": question})
        prompt = tokenizer.apply_chat_template(
            messages, add_generation_prompt=True, return_tensors="pt", return_dict=True
        )
        tokens = model.generate(**prompt, max_new_tokens=16, do_sample=False)[0]
        text = tokenizer.decode(tokens[prompt["input_ids"].shape[1] :], skip_special_tokens=True)
        messages.append({"role": "assistant", "content": text})
    answers = "".join(f"{message['content']}\n" for message in messages[1::2])
    saved = "\ufeff" + "\r\n".join(questions)
    assert sample("chat", "--tokens", "16", stdin=saved).stdout == answers


@pytest.mark.parametrize(
    ("rate", "gains", "subtype"),
    [(44100, [1, 1], "PCM_16"), (48000, [0, 1], "PCM_24"), (22050, [1], "FLOAT")],
)
def test_a_recording_gives_the_same_text_however_it_is_saved(
    speech, tmp_path, rate, gains, subtype
):
    soundfile.write(tmp_path / "plain.wav", speech, 16000)
    channels = np.outer(soxr.resample(speech, 16000, rate), gains)
    soundfile.write(tmp_path / "other.wav", channels, rate, subtype)
    assert transcript(tmp_path / "other.wav") == transcript(tmp_path / "plain.wav")


def test_no_word_is_lost_at_30_seconds(speech, tmp_path):
    soundfile.write(tmp_path / "long.wav", np.pad(speech, (16000 * 57 // 2, 16000 * 40)), 16000)
    assert transcript(tmp_path / "long.wav", "--language", "en") == [SENTENCE]


def test_a_file_without_sound_has_no_text(tmp_path):
    soundfile.write(tmp_path / "empty.wav", np.zeros((0, 2)), 44100)
    assert transcript(tmp_path / "empty.wav") == []


def test_bad_input_gets_a_message(tmp_path):
    assert "No such file" in sample("transcribe", tmp_path / "absent.wav", status=1).stderr
    assert "cannot read" in sample("transcribe", __file__, status=1).stderr
    assert "absent.yaml" in sample("chat", "Hi", "--graph", "absent.yaml", status=1).stderr
    assert "8192 tokens" in sample("chat", "word " * 9000, status=1).stderr
    for name in ("chat", "embed"):
        assert "invalid utf8" in sample(name, "Hi", "café".encode("latin-1"), status=2).stderr
