"""Turns keyword arguments into the library's options."""

import itertools
import operator
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from ._errors import ArgumentError, failure
from ._header import MAX_RANK, STATUSES, Tensor
from ._library import Handle, StrPath, decode, encode, lib
from ._tensors import DTYPES, Array

Folders = StrPath | Iterable[StrPath] | None
Keys = Mapping[str, Any] | None
Ties = Mapping[str, str] | None
Fixes = Mapping[str, ArrayLike] | None
Names = str | Sequence[str] | None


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
    seed: int | None
    dims: Mapping[str, int] | None
    extra_outputs: Sequence[str] | None


def all_names(function: Callable[[int], bytes | None]) -> tuple[str, ...]:
    """Those that a function of the library's gives for 0, 1... until it has no more."""
    names = itertools.takewhile(lambda name: name is not None, map(function, itertools.count()))
    return tuple(decode(name or b"") for name in names)


CHOICES = {
    "backend": all_names(lib.acl_backend_name),
    "isa": all_names(lib.acl_isa_name),
    "target": all_names(lib.acl_target_name),
    "preset": all_names(lib.acl_preset_name),
    "precision": ("f32", "f16"),
}


def _whole(value: Any, bits: int = 32) -> int:
    """ctypes would wrap a number that is too large; the setters refuse -1."""
    number = operator.index(value)
    return number if 0 <= number < 1 << (bits - 1) else -1


def _seed(value: Any) -> int:
    number = operator.index(value)
    if not 0 <= number < 1 << 64:
        raise ArgumentError(f"seed cannot be {value!r}; it is from 0 to 2**64 - 1")
    return number


CONVERSIONS: dict[str, Callable[[Any], object]] = {
    **dict.fromkeys(("weights", "labels", "tuning", "signature", *CHOICES), encode),
    **dict.fromkeys(
        ("random_weights", "fallback", "simplify", "low_memory", "range_checks", "profile"), bool
    ),
    **dict.fromkeys(("threshold", "iou"), float),
    "threads": _whole,
    "seed": _seed,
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


def listed_names(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())


def fixed_array(name: str, value: ArrayLike) -> Array:
    """A copy in a type that the library has. It converts that to the input's."""
    array = np.asarray(value)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"input '{name}' can be fixed at numbers, not at {array.dtype}")
    if array.ndim > MAX_RANK:
        raise ArgumentError(f"input '{name}' cannot be fixed at an array of rank {array.ndim}")
    is_float = array.dtype.kind == "f"
    dtype = array.dtype if array.dtype in DTYPES else np.float64 if is_float else np.int64
    with np.errstate(over="ignore"):
        copy = np.array(array, dtype, order="C")
    if np.any(np.isinf(copy) != np.isinf(array) if is_float else (copy < 0) != (array < 0)):
        raise ArgumentError(f"input '{name}' cannot be fixed at numbers that overflow {copy.dtype}")
    return copy


def _set_edits(options: Handle, state: Ties, fix: Fixes, cut: Names) -> None:
    for name, output in (state or {}).items():
        status = lib.acl_options_add_state(options, encode(name), encode(output))
        if STATUSES[status] == "bad_argument":
            raise ArgumentError(f"state takes one * in each of {name!r} and {output!r}, or none")
        accept(status, "state", output)
    for name, value in (fix or {}).items():
        array = fixed_array(name, value)
        tensor = Tensor(type=DTYPES.index(array.dtype), rank=array.ndim, data=array.ctypes.data)
        tensor.shape[: array.ndim] = array.shape
        accept(lib.acl_options_fix_input(options, encode(name), tensor), "fix", name)
    for name in listed_names(cut):
        accept(lib.acl_options_add_cut(options, encode(name)), "cut", name)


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
    _set_edits(options, *(keywords.pop(edit, None) for edit in ("state", "fix", "cut")))
    for value in listed_names(keywords.pop("extra_outputs", None)):
        accept(lib.acl_options_add_output(options, encode(value)), "extra_outputs", value)
    for name, value in keywords.items():
        if value is not None:
            setter = getattr(lib, f"acl_options_set_{name}")
            accept(setter(options, CONVERSIONS[name](value)), name, value)
    return options
