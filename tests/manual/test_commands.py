"""Runs the manual's commands. One that cannot be run here is skipped with the reason."""

import re
from dataclasses import dataclass

import pytest

from pages import PAGES, ROOT, TOOLS, blocks_in

RUNNABLE = re.compile(r"(find .* \| |source <\(|build/tools/)?acl-")
SAMPLE = re.compile(r"python samples/transformers/|build/samples/")
DECIMAL = re.compile(r"\d+\.\d+")

NOT_RUN = {
    r"\./bootstrap|autoreconf|mkdir build|\.\./configure|make |cc |export PKG_CONFIG|pip .* \.$"
    r"|pip install (git\+|aclengine-)": "builds or installs the project, as CI's other stages do",
    r"\.ci/cross-configure": "builds for another processor, as CI's Arm stages do",
    r"\.ci/|(build/)?tests/|pytest ": "runs other tests",
    r"(sudo )?apt-get |pip install |graphs/fetch ": "downloads",
    r"(\S+ )?python3? tests/bench/|acl-tune gemm 4096 ": "is a long benchmark",
    r"tests/fuzz/run": "builds with clang, and fuzzes for minutes",
    r"python samples/fashion/": "needs the Fashion-MNIST data",
    r"python samples/ray/": "is run by tests/python/test_ray.py",
    r"acl-import yolox_nano|acl-run yolox.yaml pets.jpg --save": "is a walk-through's, which "
    "tests/peers/test_results.py runs",
    r"acl-quantize (graphs/smollm2.yaml|minilm.onnx) .*-i[48].yaml": "needs a large model; "
    "tests/peers/test_quantize.py converts small ones",
    r"acl-run detector.yaml threshold=": "needs a model with a second input",
    r"acl-run: error: .* diverges": "needs a faulty kernel, as in tests/tools/run_verify_test.c",
    r"model.tflite: error: ": "needs a model of refused operators, as in tests/peers",
}


@dataclass(frozen=True)
class Command:
    page: str
    text: str
    shown: str | None = None  # what it prints, if the page says

    def __str__(self):
        return f"{self.page}: {self.text.splitlines()[0]}"


def commands_of(block):
    text = re.sub(r" *\\\n *", " ", block.text)
    if text.startswith("$ "):
        steps = [step.partition("\n") for step in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]]
        return [Command(block.page, command, shown) for command, _, shown in steps]
    lines = re.split(r"\n(?=\S)", text.strip())
    return [Command(block.page, re.sub(r" +#.*", "", line)) for line in lines]


def is_whole(span):
    """Whether a span of code is a command with a file to work on, and nothing to fill in."""
    return RUNNABLE.match(span) and re.search(r"\.yaml", span) and not re.search("[A-Z]{2}", span)


LISTED = [command for block in blocks_in("", "sh") for command in commands_of(block)]
SYNOPSES = [command for command in LISTED if "[OPTION...]" in command.text]
COMMANDS = [command for command in LISTED if command not in SYNOPSES] + [
    Command(page.name, span) for page in PAGES.values() for span in page.spans if is_whole(span)
]


def why_not_run(command):
    if command.page == "docs/walkthroughs.md" and command.shown:
        return "is run by tests/peers/test_results.py"
    if command.text.endswith("graphs/resnet18.yaml parrot.jpg") and not all(
        (ROOT / "graphs" / name).exists() for name in ("resnet18.safetensors", "imagenet.txt")
    ):
        return "needs `graphs/fetch resnet18` first"
    if command.page == "docs/transformers.md" and not all(
        (ROOT / f"graphs/{name}_tokenizer.json").exists()
        for name in ("minilm", "smollm2", "whisper")
    ):
        return "needs `graphs/fetch minilm smollm2 whisper_decoder` first"
    text = command.text.removeprefix("build/tools/")
    return next((why for start, why in NOT_RUN.items() if re.match(start, text)), None)


def expect_usage_accepted(desk, line):
    """With no files and no device, a tool refuses a command that it understood with status 1."""
    command = re.search(r"acl-\w+ [^|>]*", line)[0]
    (desk.folder / "empty").mkdir(exist_ok=True)
    done = desk.run(f"cd empty && {command}", OCL_ICD_VENDORS=".", OCL_ICD_FILENAMES="")
    assert done.returncode == 1, f"{command}\n{done.stdout}"


@pytest.mark.parametrize("command", COMMANDS, ids=str)
def test_a_command_does_what_its_page_shows(desk, command):
    if why := why_not_run(command):
        if RUNNABLE.match(command.text) and ": error: " not in command.text:
            expect_usage_accepted(desk, command.text)
        pytest.skip(f"{command}: it {why}")
    is_ours = RUNNABLE.match(command.text) or SAMPLE.match(command.text)
    assert is_ours, "it is no tool's command, nor a sample's; give NOT_RUN the reason"

    if re.search("acl-tune|--backend opencl", command.text):
        desk.need_opencl()
    for program in re.findall(r"\| (\w+) ", command.text):
        if desk.run(f"command -v {program}").returncode:
            desk.provide(command.page, command.text)
            desk.succeed(command.text.rpartition("|")[0])
            pytest.skip(f"{command}: {program} is not installed, so only the rest was run")
    desk.provide(command.page, command.text)
    done = desk.run(command.text)

    assert done.returncode == (1 if ": error: " in (command.shown or "") else 0), done.stdout
    if command.shown is not None:
        printed = done.stdout.replace(str(desk.folder.resolve()), "/data")
        assert DECIMAL.sub("0.0", printed) == DECIMAL.sub("0.0", command.shown)
        got, shown = (list(map(float, DECIMAL.findall(t))) for t in (printed, command.shown))
        assert got == pytest.approx(shown, rel=2e-4, abs=2e-4)  # kernels round differently


@pytest.mark.parametrize("synopsis", SYNOPSES, ids=str)
def test_a_synopsis_is_the_tools_own(help_of, synopsis):
    assert help_of(synopsis.text.partition(" [")[0]).startswith(f"Usage: {synopsis.text}\n")


@pytest.mark.parametrize("tool", [*TOOLS, "acl-tune gemm"])
def test_the_examples_of_help_are_understood(desk, help_of, tool):
    examples = help_of(tool).partition("\nExamples:\n")[2].partition("\n\n")[0].splitlines()
    assert examples
    for example in examples:
        expect_usage_accepted(desk, example)
