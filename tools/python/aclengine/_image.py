"""Pictures from files, bytes and arrays."""

import os
import struct
import zlib
from typing import Any, Literal, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._errors import ArgumentError, call, create
from ._header import PIXEL_FORMATS, YUV_SPACES
from ._library import Handle, StrPath, encode, lib

PixelFormat: TypeAlias = Literal["gray", "rgb", "bgr", "rgba", "bgra"]
YuvSpace: TypeAlias = Literal["bt601", "bt601_full", "bt709", "bt709_full"]
Pixels: TypeAlias = NDArray[np.uint8]


class PillowImage(Protocol):
    @property
    def __array_interface__(self) -> Any: ...
    def convert(self, mode: str, /) -> Any: ...


Picture: TypeAlias = "Image | StrPath | bytes | bytearray | memoryview | Pixels | PillowImage"

CHANNELS = {"gray": 1, "rgb": 3, "bgr": 3, "rgba": 4, "bgra": 4}
USUAL_FORMATS = {1: "gray", 3: "rgb", 4: "rgba"}
LONGEST_SIDE = 2**31 - 1
ORIENTATION_TAG = 0x0112


def _index(value: str, choices: tuple[str, ...], name: str) -> int:
    if value not in choices:
        raise ArgumentError(f"{name} cannot be {value!r}; it is one of {', '.join(choices)}")
    return choices.index(value)


def _is_pillow(source: object) -> bool:
    return hasattr(source, "convert") and hasattr(type(source), "__array_interface__")


def _rows(source: object) -> Pixels:
    """[height, width, channels], copied only if there are gaps within a row or rows overlap."""
    array = np.asarray(source)
    if array.dtype != np.uint8:
        what = f"an array of {array.dtype}" if array.ndim else type(source).__name__
        raise TypeError(f"a picture is a path, a file's bytes or an array of uint8, not {what}")
    if array.ndim not in (2, 3) or not array.size or max(array.shape) > LONGEST_SIDE:
        raise ArgumentError(
            f"a picture is [height, width] or [height, width, channels], not {list(array.shape)}"
        )
    array = np.atleast_3d(array)
    in_place = array[0].flags.c_contiguous and array.strides[0] >= array[0].size
    return array if in_place else array.copy()


def _wrap(source: object, format: str | None) -> Handle:
    pixels = _rows(source)
    height, width, channels = pixels.shape
    if channels not in USUAL_FORMATS:
        raise ArgumentError(f"a picture's last axis has 1, 3 or 4 channels, not {channels}")
    format = format or USUAL_FORMATS[channels]
    index = _index(format, PIXEL_FORMATS, "format")
    if CHANNELS[format] != channels:
        raise ArgumentError(f"{format} has {CHANNELS[format]} channels, not {channels}")
    arguments = (index, width, height, pixels.ctypes.data, pixels.strides[0])
    return create(lib.acl_image_wrap, lib.acl_image_destroy, *arguments, kept=pixels)


def _load(data: bytes) -> Handle:
    return create(lib.acl_image_load_memory, lib.acl_image_destroy, data, len(data))


def _transparent_levels(source: Any, raw_mode: str | None) -> Any:
    """Pillow scales a PNG's samples to 8 bits, but not the gray or colour that is transparent.

    `raw_mode` has the file's depth. Pillow forgets it on loading, and then only the levels tell.
    """
    key = np.asarray(source.info["transparency"])
    if source.mode == "RGB":
        return key >> 8 if raw_mode == "RGB;16B" or key.max() > 255 else key
    for mode, step in (("L;2", 85), ("L;4", 17)):
        fits = not raw_mode and key * step <= 255 and not (np.asarray(source) % step).any()
        if raw_mode == mode or fits:
            return key * step
    return key


def _pillow_pixels(source: Any, raw_mode: str | None) -> Pixels:
    """Gray, RGB or RGBA, with the levels that the library reads from such a file."""
    mode, format = source.mode, source.format
    if mode == "I" and format == "PPM":
        return np.asarray((np.asarray(source) + 128) // 257, np.uint8)
    if mode.startswith("I;16") or (mode == "I" and format == "PNG"):
        samples = np.asarray(source)
        gray: Pixels = (samples >> 8).astype(np.uint8)
        if "transparency" not in source.info:
            return gray
        alpha = np.where(samples == source.info["transparency"], 0, 255).astype(np.uint8)
        return np.dstack([gray, gray, gray, alpha])
    if mode in ("I", "F"):
        raise ArgumentError(
            f"a Pillow image of mode {mode} does not say which level is white; "
            "scale it to an array of uint8"
        )
    if mode in ("L", "RGB") and "transparency" in source.info:
        colors = np.atleast_3d(source)
        is_opaque = (colors != _transparent_levels(source, raw_mode)).any(axis=2)
        colors = np.broadcast_to(colors, (*is_opaque.shape, 3))
        return np.dstack([colors, is_opaque * np.uint8(255)])
    if mode == "La":  # Pillow converts it to nothing else
        source = source.convert("LA")
    if mode in ("LA", "La", "P", "PA", "RGBA", "RGBa") or "transparency" in source.info:
        wanted = "RGBA"
    else:
        wanted = "L" if mode in ("1", "L") else "RGB"
    return np.asarray(source if mode == wanted else source.convert(wanted))


def _as_png(pixels: Pixels, orientation: int) -> bytes:
    """Neither filtered nor compressed, which Pillow's encoder is several times slower at."""
    height, width, channels = pixels.shape
    rows = np.pad(pixels.reshape(height, -1), ((0, 0), (1, 0)))
    chunks = {
        b"IHDR": struct.pack(">2I2B3x", width, height, 8, {1: 0, 3: 2, 4: 6}[channels]),
        b"eXIf": struct.pack(">4sI3HIH6x", b"MM\0*", 8, 1, ORIENTATION_TAG, 3, 1, orientation),
        b"IDAT": zlib.compress(rows.data, 0),
        b"IEND": b"",
    }
    parts = [b"\x89PNG\r\n\x1a\n"]
    for kind, data in chunks.items():
        checksum = zlib.crc32(data, zlib.crc32(kind))
        parts += [struct.pack(">I", len(data)), kind, data, struct.pack(">I", checksum)]
    return b"".join(parts)


def _from_pillow(source: Any) -> Handle:
    """Only a file carries an orientation, which the graph's `exif` then applies or ignores."""
    raw_mode = source.tile[0][3] if source.format == "PNG" and source.tile else None
    source.load()  # which turns a TIFF, and drops its tag
    pixels = _rows(_pillow_pixels(source, raw_mode))
    orientation = source.getexif().get(ORIENTATION_TAG)
    if orientation in range(2, 9):
        return _load(_as_png(pixels, int(orientation)))
    return _wrap(pixels, None)


def _open(source: Any, format: str | None) -> Handle:
    if format is not None and is_picture(source):
        raise ArgumentError("only an array has a format")
    if isinstance(source, Image):
        return source._handle
    if isinstance(source, str | os.PathLike):
        return create(lib.acl_image_load, lib.acl_image_destroy, encode(source))
    if isinstance(source, bytes | bytearray | memoryview):
        return _load(bytes(source))
    return _from_pillow(source) if _is_pillow(source) else _wrap(source, format)


class Image:
    """A picture: a PNG, JPEG, BMP or PNM file's path or bytes, or an array of uint8.

    A Pillow image gives the pixels and the orientation that its file would.

    An array is [height, width] or [height, width, channels]; `format` names the order of its
    channels, if that is not gray, RGB or RGBA. Where its rows are contiguous it is not copied, and
    the picture shows whatever it holds when it is used. Threads may share a picture.
    """

    def __init__(self, source: Picture, format: PixelFormat | None = None) -> None:
        self._handle: Handle = _open(source, format)

    @classmethod
    def from_nv12(cls, luma: Pixels, chroma: Pixels, space: YuvSpace = "bt601") -> "Image":
        """A camera's frame. `chroma` has half the rows, with a U and a V for every two pixels."""
        luma, chroma = _rows(luma), _rows(chroma)
        height, width, channels = luma.shape
        needed = ((height + 1) // 2, (width + 1) // 2 * 2)
        if channels != 1 or (len(chroma), chroma[0].size) != needed:
            raise ArgumentError(
                f"luma must be [height, width], and its chroma then {needed[0]} rows of "
                f"{needed[1]} bytes"
            )
        planes = (luma.ctypes.data, luma.strides[0], chroma.ctypes.data, chroma.strides[0])
        arguments = (_index(space, YUV_SPACES, "space"), width, height, *planes)
        wrap = lib.acl_image_wrap_nv12
        return image_of(create(wrap, lib.acl_image_destroy, *arguments, kept=(luma, chroma)))

    @property
    def width(self) -> int:
        """As it is shown, after EXIF orientation."""
        return int(lib.acl_image_width(self._handle))

    @property
    def height(self) -> int:
        return int(lib.acl_image_height(self._handle))

    def to_array(self, format: PixelFormat = "rgb") -> Pixels:
        """A new array: [height, width, channels], or [height, width] for gray."""
        index = _index(format, PIXEL_FORMATS, "format")
        channels = () if format == "gray" else (CHANNELS[format],)
        pixels = np.empty((self.height, self.width, *channels), np.uint8)
        call(lib.acl_image_copy_pixels, self._handle, index, pixels.ctypes.data, 0)
        return pixels

    def save(self, path: StrPath) -> None:
        """Writes a PNG file."""
        call(lib.acl_image_save, self._handle, encode(path))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a picture's pixels can only be copied")
        return np.asarray(self.to_array(), dtype)

    def __reduce__(self) -> tuple[Any, ...]:
        return Image, (self.to_array("rgba"),)

    def __repr__(self) -> str:
        return f"<aclengine.Image {self.width}x{self.height}>"


def image_of(handle: Handle) -> Image:
    image = Image.__new__(Image)
    image._handle = handle
    return image


def is_picture(value: object) -> bool:
    """Whether it can only be a picture, which is not so of an array."""
    kinds = (Image, str, os.PathLike, bytes, bytearray, memoryview)
    return isinstance(value, kinds) or _is_pillow(value)
