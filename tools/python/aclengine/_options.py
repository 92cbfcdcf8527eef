"""Turns keyword arguments into the library's options."""

import itertools
import operator
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, TypedDict

import numpy as np

from ._errors import ArgumentError, failure
from ._header import STATUSES
from ._library import Handle, StrPath, decode, encode, lib

Folders = StrPath | Iterable[StrPath] | None
Keys = Mapping[str, Any] | None


class Options(TypedDict, total=False):
    """The keyword arguments of Model.executor() and check(). None stands for the default."""

    backend: str | None
    fallback: bool | None
    isa: str | None
    threads: int | None
    device: str | int | None
    precision: Literal["f32", "f16"] | None
    tuning: StrPath | None
    simplify: bool | None
    low_memory: bool | None
    range_checks: bool | None
    profile: bool | None
    dims: Mapping[str, int] | None
    extra_outputs: Sequence[str] | None


def _names(function: Callable[[int], bytes | None]) -> tuple[str, ...]:
    names = itertools.takewhile(bool, map(function, itertools.count()))
    return tuple(decode(name) for name in names if name)


CHOICES = {
    "backend": _names(lib.acl_backend_name),
    "isa": _names(lib.acl_isa_name),
    "target": _names(lib.acl_target_name),
    "preset": _names(lib.acl_preset_name),
    "precision": ("f32", "f16"),
}


def _whole(value: Any, bits: int = 32) -> int:
    """ctypes would wrap a number that is too large; the setters refuse -1."""
    number = operator.index(value)
    return number if 0 <= number < 1 << (bits - 1) else -1


CONVERSIONS: dict[str, Callable[[Any], object]] = {
    **dict.fromkeys(("weights", "labels", "tuning", *CHOICES), encode),
    **dict.fromkeys(
        ("random_weights", "fallback", "simplify", "low_memory", "range_checks", "profile"), bool
    ),
    **dict.fromkeys(("threshold", "iou"), float),
    "threads": _whole,
    "device": lambda device: encode(str(device)),
}


def accept(status: int, name: str, value: object) -> None:
    """Raises unless a setter took the value."""
    if STATUSES[status] == "bad_argument":
        choices = f"; it is one of {', '.join(CHOICES[name])}" if name in CHOICES else ""
        raise ArgumentError(f"{name} cannot be {value!r}{choices}")
    if status:
        raise failure(status, [])


def set_dim(options: Handle, name: str, extent: int) -> None:
    status = lib.acl_options_set_dim(options, encode(name), _whole(extent, 64))
    accept(status, f"the extent '{name}'", extent)


def refuse_unknown(keywords: Iterable[str]) -> None:
    known = Options.__annotations__
    for keyword in keywords:
        if keyword not in known:
            raise TypeError(f"there is no option '{keyword}'; there are {', '.join(known)}")


def listed_folders(folders: Folders) -> list[StrPath]:
    """One path is not taken for its characters, of which "/" would allow every file."""
    return [folders] if isinstance(folders, str | bytes | os.PathLike) else list(folders or ())


def _is_list(value: Any) -> bool:
    return not isinstance(value, str) and np.ndim(value) > 0


def _key_text(key: str, value: Any) -> str:
    """A value as the command line spells it."""
    if not _is_list(value):
        return str(value)
    if key == "size":
        return "x".join(map(str, value))
    return f"[{', '.join(map(str, value))}]"


def spelt_keys(keys: Keys) -> dict[str, Any]:
    """A copy that holds only text, which later changes to the caller's do not reach."""
    return {
        key: list(value) if key == "input" and _is_list(value) else _key_text(key, value)
        for key, value in (keys or {}).items()
        if value is not None
    }


def make_options(**keywords: Any) -> Handle:
    options = Handle(lib.acl_options_create(), lib.acl_options_destroy)
    for folder in listed_folders(keywords.pop("allow_folders", None)):
        accept(lib.acl_options_allow_folder(options, encode(folder)), "allow_folders", folder)
    for end in ("image", "result"):
        set_key = getattr(lib, f"acl_options_set_{end}_key")
        for key, texts in spelt_keys(keywords.pop(end, None)).items():
            for text in [texts] if isinstance(texts, str) else texts:
                accept(set_key(options, encode(key), encode(text)), key, text)
    for name, extent in (keywords.pop("dims", None) or {}).items():
        set_dim(options, name, extent)
    values = keywords.pop("extra_outputs", None) or ()
    for value in [values] if isinstance(values, str) else values:
        accept(lib.acl_options_add_output(options, encode(value)), "extra_outputs", value)
    for name, value in keywords.items():
        if value is not None:
            setter = getattr(lib, f"acl_options_set_{name}")
            accept(setter(options, CONVERSIONS[name](value)), name, value)
    return options
