"""Opens the shared library, and owns its handles."""

import ctypes
import os
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

from ._header import FUNCTIONS

StrPath: TypeAlias = str | os.PathLike[str]

ADVICE = (
    "It needs libyaml, Jansson, libpng and usually libjpeg (Debian: libyaml-0-2 libjansson4 "
    "libpng16-16 libjpeg62-turbo; Fedora: libyaml jansson libpng libjpeg-turbo). "
    "ACLENGINE_LIBRARY names another "
    "libaclengine.so."
)


def _open() -> ctypes.CDLL:
    bundled = Path(__file__).with_name("libaclengine.so")
    path = os.environ.get("ACLENGINE_LIBRARY") or (
        str(bundled) if bundled.exists() else "libaclengine.so.0"
    )
    try:
        library = ctypes.CDLL(path)  # whose calls release the GIL
        for name, (result, *parameters) in FUNCTIONS.items():
            function = getattr(library, name)
            function.restype, function.argtypes = result, parameters
    except OSError as error:
        raise ImportError(f"aclengine cannot open its library: {error}. {ADVICE}") from None
    except AttributeError as error:
        raise ImportError(f"{path} is older than this package: {error}") from None
    return library


lib = _open()


def _release(destroy: Callable[[int], None], address: int, process: int, _kept: object) -> None:
    # A child of fork() has none of the threads that destroying would wait for.
    if os.getpid() == process:
        destroy(address)


class Handle:
    """A handle of the library's, destroyed with its last reference; `kept` outlives it.

    So closing an object only drops a reference, and never frees what another thread is using.
    """

    def __init__(
        self, address: int | None, destroy: Callable[[int], None] | None, kept: object = None
    ) -> None:
        if not address:
            raise MemoryError
        self._as_parameter_ = ctypes.c_void_p(address)
        self.kept = kept
        if destroy:
            weakref.finalize(self, _release, destroy, address, os.getpid(), kept).atexit = False


def listed(noun: str, handle: Handle, field: str = "") -> list[Any]:
    """The entries of acl_NOUN, which has an acl_NOUN_count. They last as long as the handle."""
    entry = getattr(lib, f"acl_{noun}{field}")
    return [entry(handle, index) for index in range(getattr(lib, f"acl_{noun}_count")(handle))]


def decode(text: bytes) -> str:
    return text.decode(errors="surrogateescape")


def decode_optional(text: bytes | None) -> str | None:
    return None if text is None else decode(text)


def encode(text: StrPath) -> bytes:
    encoded = os.fsencode(text)
    if b"\0" in encoded:
        raise ValueError(f"{text!r} holds a null character")
    return encoded
