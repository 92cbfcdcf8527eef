"""Follows docs/extending.md on copies of the files that it changes, and links them in front of the
built engine, whose own definitions of the same names then go unused."""

import pytest

from conftest import BUILD, Desk
from pages import PAGES, ROOT

PAGE = PAGES["docs/extending.md"]

# The sources that are made from the lists which the page adds to.
INCLUDERS = ["engine/ops/registry.c", "backends/opencl/opencl.c"]
PROGRAMS, EMBEDDED = "backends/opencl/runtime/programs.c", "backends/opencl/kernels.inc"
TEST_SUPPORT = ["tests/ops/expect.c", "tests/support/node.c"]

SHRINK = """
import sys, aclengine, numpy
for backend in sys.argv[1:]:
    executor = aclengine.Model("shrink.yaml").executor(backend=backend, fallback=False)
    y = executor.run(numpy.float32([-2, -1, 0.5, 3]))["y"]
    print(*y, *{step.backend for step in executor.plan.steps if "y" in step.nodes})
"""


def expand(desk, text):
    """`text`, with the variables of build/Makefile filled in."""
    rule = f"show: ; $(info {text})"
    return desk.succeed(f"make -s -C build -o Makefile --eval '{rule}' show").strip()


def apply_diff(desk, block):
    copy = desk.folder / block.file
    text = (copy if copy.exists() else ROOT / block.file).read_text()
    lines = block.text.splitlines(keepends=True)
    old, new = ("".join(line[1:] for line in lines if line[0] != sign) for sign in "+-")
    assert text.count(old) == 1, f"{block} does not apply to {block.file}"
    desk.write(block.file, text.replace(old, new))


def compile_command(desk):
    here = "-iquote . -iquote engine -iquote build -O0 -Werror"
    return expand(desk, f"$(COMPILE) {here} -fPIC")


@pytest.fixture(scope="module")
def extended(tmp_path_factory):
    """A desk with the page's files, their objects, and the library that they make."""
    desk = Desk(tmp_path_factory.mktemp("extended"))
    for block in PAGE.blocks:
        if block.language == "diff":
            apply_diff(desk, block)
        else:
            desk.write(block.file, block.text)

    sources = [ROOT / name for name in INCLUDERS]
    sources += [*desk.folder.glob("engine/**/*.c"), *desk.folder.glob("backends/**/*.c")]
    if (BUILD / EMBEDDED).exists():
        added = desk.succeed(f"{ROOT}/backends/opencl/embed-kernels backends/opencl/*/*.cl")
        desk.write(EMBEDDED, (BUILD / EMBEDDED).read_text() + added)
        sources.append(ROOT / PROGRAMS)
    compiler = compile_command(desk)
    for number, source in enumerate(sources):
        desk.succeed(f"{compiler} -c {source} -o {number}.o")
    desk.succeed(
        f". build/libengine.la && {compiler} -shared -o extended.so *.o "
        "-Wl,--allow-multiple-definition,--whole-archive build/.libs/libengine.a "
        "-Wl,--no-whole-archive $dependency_libs"
    )
    desk.environment["ACLENGINE_LIBRARY"] = str(desk.folder / "extended.so")
    desk.write("shrink.py", SHRINK)
    return desk


@pytest.mark.parametrize("backends", ["reference cpu vendor", "opencl"])
def test_the_new_operator_runs(extended, backends):
    if backends == "opencl":
        extended.need_opencl()
    printed = extended.succeed(f"python shrink.py {backends}").splitlines()
    assert printed == [f"-2.0 0.0 0.0 3.0 {backend}" for backend in backends.split()]


def test_the_new_operators_test_passes(extended):
    criterion = expand(extended, "$(CRITERION_LIBS)")
    if not criterion:
        pytest.skip("build/ was configured without Criterion")
    support = " ".join(str(ROOT / name) for name in TEST_SUPPORT)
    extended.succeed(
        f". build/libengine.la && {compile_command(extended)} -o unit tests/ops/*.c {support} *.o "
        f"build/.libs/libengine.a $dependency_libs {criterion}"
    )
    assert "Passing: 1 " in extended.succeed("./unit --color=never")
