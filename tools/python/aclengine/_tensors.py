"""Tensors as NumPy arrays, and their descriptions."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _header
from ._errors import ArgumentError, create
from ._library import Handle, StrPath, decode, encode, lib, listed

Array: TypeAlias = NDArray[Any]

DTYPES: tuple[np.dtype[Any], ...] = tuple(
    np.dtype(name if name == "bool" else f"{name[0]}{int(name[1:]) // 8}") for name in _header.TYPES
)


@dataclass(frozen=True)
class TensorInfo:
    """An input, an output or a node's result. A free extent is given by its name."""

    name: str
    dtype: np.dtype[Any]
    shape: tuple[int | str, ...]
    scales: tuple[float, ...] = ()  # none, one, or one for each index of channel_axis
    zero_points: tuple[int, ...] = ()
    channel_axis: int | None = None

    def dequantize(self, array: ArrayLike) -> NDArray[np.float32]:
        """The numbers that the elements of such a tensor stand for."""
        numbers = np.asarray(array, np.float32)
        if not self.scales:
            return numbers
        shape = [-1 if axis == self.channel_axis else 1 for axis in range(numbers.ndim)]
        scales = np.array(self.scales, np.float32).reshape(shape)
        return (numbers - np.array(self.zero_points, np.float32).reshape(shape)) * scales

    def __str__(self) -> str:
        return f"{self.dtype}[{','.join(map(str, self.shape))}]"


def shape_of(raw: _header.Tensor) -> tuple[int, ...]:
    return tuple(raw.shape[: raw.rank])


def describe(raw: _header.Tensor) -> TensorInfo:
    extents = zip(shape_of(raw), raw.extent_names, strict=False)
    count = raw.scale_count
    return TensorInfo(
        name=decode(raw.name or b""),
        dtype=DTYPES[raw.type],
        shape=tuple(decode(name or b"?") if extent < 0 else extent for extent, name in extents),
        scales=tuple(raw.scales[:count]) if count else (),
        zero_points=tuple(raw.zero_points[:count]) if count and raw.zero_points else (0,) * count,
        channel_axis=raw.channel_axis if count > 1 else None,
    )


class _Memory:
    """What a view has for its base: it keeps the handle that owns the elements."""

    def __init__(self, raw: _header.Tensor, owner: Handle | None) -> None:
        self.owner = owner
        self.__array_interface__ = {
            "version": 3,
            "shape": shape_of(raw),
            "typestr": DTYPES[raw.type].str,
            "data": (raw.data, True),
        }


def view(raw: _header.Tensor, owner: Handle | None) -> Array:
    """A read-only array on the library's memory."""
    if not raw.count:
        return np.empty(shape_of(raw), DTYPES[raw.type])
    return np.asarray(_Memory(raw, owner))


def as_input(value: ArrayLike, info: TensorInfo) -> Array:
    """The array itself if a run can read it where it lies; else a copy with the same meaning."""
    array = np.asarray(value)
    given, wanted = array.dtype, info.dtype
    if given.kind in "iu" and wanted.kind in "iu":
        limits = np.iinfo(wanted)
        may_not_fit = array.size and not np.can_cast(given, wanted)
        if may_not_fit and not limits.min <= int(array.min()) <= int(array.max()) <= limits.max:
            raise ArgumentError(f"input '{info.name}' is {info}, and the values given do not fit")
    elif given.kind != wanted.kind and not (isinstance(value, list | int) and given.kind == "i"):
        advice = "wrap a picture in aclengine.Image, or " if given == np.uint8 else ""
        raise TypeError(
            f"input '{info.name}' is {info}, but it is given {given}; "
            f"{advice}convert the array with astype()"
        )
    return np.require(array, wanted, ["C_CONTIGUOUS", "ALIGNED"])


def check_output(array: object, raw: _header.Tensor, others: list[Array]) -> None:
    """Raises unless a run can write the output into the array, but for room if the run sizes it."""
    info = describe(raw)
    if not isinstance(array, np.ndarray) or array.dtype != info.dtype:
        raise TypeError(f"output '{info.name}' needs an array of {info}")
    if array.shape != info.shape and not raw.is_sized_by_run:
        raise ArgumentError(f"output '{info.name}' is {info}, but its array is {array.shape}")
    if not (array.flags.c_contiguous and array.flags.aligned and array.flags.writeable):
        raise ArgumentError(f"output '{info.name}' needs a contiguous, aligned, writeable array")
    if any(np.may_share_memory(array, other) for other in others):
        raise ArgumentError(f"the array for output '{info.name}' overlaps another of this run")


def load_tensors(path: StrPath) -> dict[str, Array]:
    """The tensors of a .safetensors file by name, as read-only arrays on the mapped file."""
    file = create(lib.acl_tensor_file_load, lib.acl_tensor_file_destroy, encode(path))
    tensors = [pointer.contents for pointer in listed("tensor_file", file, "_tensor")]
    return {decode(raw.name): view(raw, file) for raw in tensors}
