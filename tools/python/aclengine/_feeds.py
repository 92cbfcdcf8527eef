"""What a run is given: an array or some pictures for each input, and the extents that they bind."""

import ctypes
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ._errors import ArgumentError
from ._header import MAX_RANK
from ._image import Image, Picture, is_picture
from ._library import Handle, encode, lib
from ._options import accept, set_dim
from ._tensors import Array, TensorInfo, as_input

Input: TypeAlias = "ArrayLike | Picture | Sequence[Picture]"
Inputs: TypeAlias = "Input | Mapping[str, Input]"
Feed: TypeAlias = Array | list[Image]


def _feed(value: Any, info: TensorInfo) -> Feed:
    if is_picture(value):
        return [Image(value)]
    if isinstance(value, list | tuple) and any(map(is_picture, value)):
        return [Image(each) for each in value]
    return as_input(value, info)


def by_own_names(given: Mapping[str, Any], aliases: Mapping[str, str]) -> dict[str, Any]:
    renamed = {aliases.get(name, name): value for name, value in given.items()}
    if len(renamed) < len(given):
        raise ArgumentError(f"two of {list(given)} name the same tensor; the aliases are {aliases}")
    return renamed


def gather(given: Any, inputs: Sequence[TensorInfo], aliases: Mapping[str, str]) -> list[Feed]:
    """A feed for each input, in the model's order."""
    if type(given) is not dict:
        if type(given) is not np.ndarray and isinstance(given, Mapping):
            given = dict(given)
        elif len(inputs) == 1:
            given = {inputs[0].name: given}
        else:
            raise ArgumentError(f"{_expected(inputs, aliases)}; give a dict of them by name")
    if aliases:
        given = by_own_names(given, aliases)
    feeds: list[Feed] = []
    for info in inputs:
        value = given.get(info.name)
        if type(value) is np.ndarray and value.dtype is info.dtype and value.flags.carray:
            feeds.append(value)
        elif info.name in given:
            feeds.append(_feed(value, info))
    if not len(feeds) == len(inputs) == len(given):
        raise ArgumentError(f"{_expected(inputs, aliases)}, but it is given {list(given)}")
    return feeds


def _expected(inputs: Sequence[TensorInfo], aliases: Mapping[str, str]) -> str:
    others = f" (with the aliases {list(aliases)})" if aliases else ""
    return f"the model's inputs are {[info.name for info in inputs]}{others}"


def is_batch(info: TensorInfo, axis: int) -> bool:
    """Whether the library takes this extent as 1 where nothing binds it."""
    return (axis == 0 and len(info.shape) > 1) or str(info.shape[axis]).startswith("batch")


def free_axes(info: TensorInfo, dims: Mapping[str, int]) -> list[int]:
    return [
        axis
        for axis, extent in enumerate(info.shape)
        if isinstance(extent, str) and extent not in dims
    ]


def extents(feed: Feed, info: TensorInfo, dims: Mapping[str, int]) -> tuple[object, ...]:
    """All that a feed says of extents: feeds that agree in it need no reshape between them."""
    if isinstance(feed, np.ndarray):
        return feed.shape
    free = free_axes(info, dims)
    if not free or (free == [0] and len(feed) == 1):
        return ("pictures",)  # as a free batch is 1 by itself
    size = (feed[0].width, feed[0].height) if any(free) else None
    return ("pictures", len(feed) if 0 in free else None, size)


def bind(options: Handle, feed: Feed, info: TensorInfo, dims: Mapping[str, int]) -> None:
    free, name = free_axes(info, dims), encode(info.name)
    if isinstance(feed, np.ndarray):
        if feed.ndim > MAX_RANK:
            raise ArgumentError(f"input '{info.name}' is {info}, but it is given {feed.ndim} axes")
        shape = (ctypes.c_int64 * feed.ndim)(*feed.shape)
        status = lib.acl_options_set_input_shape(options, name, feed.ndim, shape)
        accept(status, f"the shape of '{info.name}'", feed.shape)
    elif free:
        if 0 in free and len(info.shape) == 4:
            set_dim(options, str(info.shape[0]), len(feed))
        if any(free):
            status = lib.acl_options_set_input_shape_from_image(options, name, feed[0]._handle)
            accept(status, f"the picture for '{info.name}'", feed[0])


def batches(
    images: list[Image], info: TensorInfo, dims: Mapping[str, int]
) -> Iterator[list[Image]]:
    """Runs of pictures that one set of extents suits, so that each fares as it would alone."""
    for _, alike in itertools.groupby(images, lambda image: extents([image], info, dims)):
        yield list(alike)
