"""Compiles the shared library for a wheel. pyproject.toml has Hatchling call it.

CC, CFLAGS and the like go to configure, as do the options in ACLENGINE_CONFIGURE. JOBS limits the
parallel jobs.
"""

import os
import re
import shlex
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# Debian's name for a package, Fedora's, and a command that succeeds where it is installed.
COMPILES = 'echo "#include <{}>" | ${{CC:-cc}} $CPPFLAGS $CFLAGS {} -E - || ! ${{CC:-cc}} --version'
STB_FLAGS = "$STB_CFLAGS $(${PKG_CONFIG:-pkg-config} --cflags stb) -I/usr/include/stb"
LIBRARY = 'test -n "${}_LIBS" || ${{PKG_CONFIG:-pkg-config}} --exists {}'
NEEDS = [
    ("gcc", "gcc", "${CC:-cc} --version"),
    ("libc6-dev", "glibc-devel", COMPILES.format("stdio.h", "")),
    ("make", "make", "make --version"),
    ("pkg-config", "pkgconf-pkg-config", "${PKG_CONFIG:-pkg-config} --version"),
    ("libyaml-dev", "libyaml-devel", LIBRARY.format("YAML", "yaml-0.1")),
    ("libjansson-dev", "jansson-devel", LIBRARY.format("JANSSON", "jansson")),
    ("libpng-dev", "libpng-devel", LIBRARY.format("PNG", "libpng")),
    ("libstb-dev", "stb-devel", COMPILES.format("stb_image.h", STB_FLAGS)),
]
NEEDS_OF_A_CHECKOUT = [
    ("autoconf", "autoconf", "autoreconf --version"),
    ("automake", "automake", "automake --version"),
    ("libtool", "libtool", "libtoolize --version"),
]


def require_packages(is_checkout: bool) -> None:
    """Names all that is missing at once, where configure would stop at the first."""
    missing = [
        (debian, fedora)
        for debian, fedora, probe in NEEDS + (NEEDS_OF_A_CHECKOUT if is_checkout else [])
        if subprocess.run(probe, shell=True, capture_output=True).returncode
    ]
    if missing:
        debian, fedora = (" ".join(names) for names in zip(*missing, strict=True))
        raise SystemExit(
            "error: aclengine compiles its library, and system packages are missing. "
            "Install them, then try again:\n"
            f"    Debian, Ubuntu:  apt-get install {debian}\n"
            f"    Fedora:          dnf install {fedora}\n"
            "For GPUs, add opencl-c-headers (Fedora: opencl-headers); for faster JPEG decoding, "
            "libjpeg-dev (Fedora: libjpeg-turbo-devel)."
        )


def copy_sources(root: Path, copy: Path) -> None:
    """The tree itself may be read-only, or hold a build already."""
    modules = re.findall(r"^include ([\w-]+)/", (root / "Makefile.am").read_text(), re.MULTILINE)
    built = shutil.ignore_patterns("*.o", "*.lo", "*.la", ".libs", ".deps", "*.safetensors")
    left_out = {"config.status", "Makefile", *built(root, [each.name for each in root.iterdir()])}
    for entry in root.iterdir():
        if entry.name in {*modules, "build-aux"}:
            shutil.copytree(entry, copy / entry.name, ignore=built)
        elif entry.is_file() and entry.name not in left_out:
            shutil.copy2(entry, copy)


def run(folder: Path, *command: str) -> None:
    if subprocess.run(command, cwd=folder).returncode:
        raise SystemExit(f"error: `{shlex.join(command)}` failed; its messages are above")


def compile_library(root: Path, scratch: Path) -> Path:
    is_checkout = not all((root / name).exists() for name in ("configure", "Makefile.in"))
    require_packages(is_checkout)
    copy_sources(root, scratch)
    if is_checkout:
        run(scratch, "autoreconf", "--install")
    build = scratch / "build"
    build.mkdir()
    options = shlex.split(os.environ.get("ACLENGINE_CONFIGURE", ""))
    jobs = os.environ.get("JOBS") or len(os.sched_getaffinity(0))
    run(build, "sh", "../configure", "--quiet", *options, "--enable-shared", "--without-criterion")
    run(build, "make", "--silent", f"-j{jobs}", "libaclengine.la")

    library = Path(shutil.copy(build / ".libs" / "libaclengine.so", scratch))
    if shutil.which("strip"):
        run(scratch, "strip", "--strip-unneeded", library.name)
    return library


class LibraryHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":  # which uses ACLENGINE_LIBRARY, or the system's library
            return
        self.scratch = tempfile.TemporaryDirectory(prefix="aclengine-")
        library = compile_library(Path(self.root), Path(self.scratch.name))
        build_data["force_include"][str(library)] = "aclengine/libaclengine.so"
        build_data["pure_python"] = False
        # ctypes suits any Python, so only the platform is named.
        build_data["tag"] = "py3-none-" + re.sub(r"[-.]", "_", sysconfig.get_platform())
