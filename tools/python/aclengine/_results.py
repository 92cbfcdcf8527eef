"""What outputs stand for: classes, detections, masks and pictures."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _header
from ._errors import ArgumentError, create
from ._image import Image, Picture, image_of
from ._library import Handle, decode_optional, lib, listed
from ._tensors import view


@dataclass(frozen=True)
class Class:
    index: int
    label: str | None  # None if the graph gives no labels
    score: float


@dataclass(frozen=True)
class Detection:
    """An object that was found. Its edges are in the pixels of the picture given."""

    index: int
    label: str | None
    score: float
    left: float
    top: float
    right: float
    bottom: float

    @property
    def box(self) -> tuple[float, float, float, float]:
        return self.left, self.top, self.right, self.bottom


@dataclass(frozen=True)
class Segment:
    """How many pixels of a mask have one class."""

    index: int
    label: str | None
    pixels: int


class _Drawing:
    """A result of the library's with its picture. Neither goes into a pickle."""

    def __init__(self, parts: tuple[Handle, Image] | None = None) -> None:
        self.parts = parts

    def __reduce__(self) -> tuple[Any, ...]:
        return _Drawing, ()

    def draw(self, picture: "Picture | None") -> Image:
        if not self.parts:
            raise ArgumentError("this result cannot be drawn; draw it before it is pickled")
        result, original = self.parts
        canvas = original if picture is None else Image(picture)
        return image_of(create(lib.acl_result_draw, lib.acl_image_destroy, result, canvas._handle))


class Detections(tuple[Detection, ...]):
    """The objects in a picture, best first."""

    _drawing = _Drawing()

    def draw(self, picture: "Picture | None" = None) -> Image:
        """A copy of the picture, or of another of its size, with the labelled boxes on it."""
        return self._drawing.draw(picture)


@dataclass(frozen=True, eq=False)
class Mask:
    """Each pixel's class, with -1 where a crop hid the picture; and the classes, largest first."""

    classes: NDArray[np.int32]
    segments: tuple[Segment, ...]
    _drawing: _Drawing = field(repr=False)

    def draw(self, picture: "Picture | None" = None) -> Image:
        """A copy of the picture, or of another of its size, with the mask in colours on it."""
        return self._drawing.draw(picture)


def _contents(pointers: Iterable[Any]) -> list[Any]:
    return [pointer.contents for pointer in pointers]


def top_classes(executor: Handle, output: int, item: int, top: int) -> list[Class]:
    best = (_header.Class * min(top, lib.acl_executor_output(executor, output).contents.count))()
    count = lib.acl_executor_top_classes(executor, output, item, best, len(best))
    return [Class(raw.index, decode_optional(raw.label), raw.score) for raw in best[:count]]


def detections_of(result: Handle, image: Image) -> Detections:
    detections = Detections(
        Detection(r.index, decode_optional(r.label), r.score, r.left, r.top, r.right, r.bottom)
        for r in _contents(listed("result_detection", result))
    )
    detections._drawing = _Drawing((result, image))
    return detections


def mask_of(result: Handle, image: Image) -> Mask:
    segments = tuple(
        Segment(raw.index, decode_optional(raw.label), raw.pixels)
        for raw in _contents(listed("result_segment", result))
    )
    classes = view(lib.acl_result_mask(result).contents, result)
    return Mask(classes, segments, _Drawing((result, image)))


def picture_of(result: Handle, _image: Image) -> Image:
    return image_of(Handle(lib.acl_result_picture(result), None, kept=result))
