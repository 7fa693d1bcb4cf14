"""The envelope of an EXR file: headers and compressed chunks, as bytes.

OpenEXR's binding decodes every part and attribute, and writes back only what it understood. Moving them as bytes
keeps them bit for bit, finds truncated files, and spares decoding the parts that nobody reads.
"""

import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import Path
from typing import BinaryIO, NamedTuple

from tdenoise.errors import InputError

MAX_SIDE = 20480
"""The widest and tallest image that is read."""

_MAGIC = b"v/1\x01"
_VERSION, _TILED, _LONG_NAMES, _DEEP, _MULTIPART = 2, 0x200, 0x400, 0x800, 0x1000
_REQUIRED = {"channels": "chlist", "compression": "compression", "dataWindow": "box2i", "displayWindow": "box2i"}


class Attribute(NamedTuple):
    """The name of an attribute's type, and its value as stored."""

    type: str
    value: bytes


class Window(NamedTuple):
    """A rectangle of pixels."""

    left: int
    top: int
    width: int
    height: int

    @property
    def area(self) -> int:
        """The number of pixels."""
        return self.width * self.height

    def overlap(self, other: "Window") -> tuple[slice, slice]:
        """The rows and columns of this window that `other` covers."""
        top, left = other.top - self.top, other.left - self.left
        return slice(max(top, 0), max(top + other.height, 0)), slice(max(left, 0), max(left + other.width, 0))


@dataclass(frozen=True, eq=False)
class Part:
    """One image of a file."""

    attributes: dict[str, Attribute]
    chunks: list[bytes] = field(default_factory=list)
    """In the order of the offset table, each with its coordinates and size."""
    tiled: bool = False

    def window(self, name: str = "dataWindow") -> Window:
        """The data window, or another."""
        left, top, right, bottom = struct.unpack("<4i", self.attributes[name].value)
        return Window(left, top, right - left + 1, bottom - top + 1)

    def text(self, name: str) -> str:
        """A string attribute, empty if there is none."""
        return _decode(self.attributes[name].value) if name in self.attributes else ""

    def texts(self, name: str) -> list[str]:
        """A string vector attribute, empty if there is none."""
        texts, rest = [], self.attributes[name].value if name in self.attributes else b""
        while rest:
            end = 4 + int.from_bytes(rest[:4], "little")
            texts.append(_decode(rest[4:end]))
            rest = rest[end:]
        return texts

    def channels(self) -> dict[str, tuple[int, int]]:
        """The channels' names, and their sampling along x and y."""
        channels, rest = {}, self.attributes["channels"].value
        while len(rest) > 1:
            name, _, rest = rest.partition(b"\0")
            channels[_decode(name)] = int.from_bytes(rest[8:12], "little"), int.from_bytes(rest[12:16], "little")
            rest = rest[16:]
        return channels


def read_headers(path: Path) -> list[Part]:
    """The parts of a file, without their pixels."""
    with _opened(path) as file:
        return _read_headers(file)[0]


def read_parts(path: Path) -> list[Part]:
    """The parts of a file, which is checked to be whole."""
    with _opened(path) as file:
        return parse(file)


def parse(file: BinaryIO) -> list[Part]:
    """The parts of the EXR in a stream."""
    parts, multipart = _read_headers(file)
    tables = [_read_offsets(file, part) for part in parts]
    for part, offsets in zip(parts, tables, strict=True):
        prefix = 20 if part.tiled else 8
        for offset in offsets:
            file.seek(offset + 4 * multipart)
            size = int.from_bytes(_read(file, prefix)[-4:], "little")
            file.seek(-prefix, 1)
            part.chunks.append(_read(file, prefix + size))
    return parts


def serialize(parts: Sequence[Part]) -> Iterator[bytes]:
    """The bytes of a file with these parts, piece by piece."""
    multipart = len(parts) > 1
    flags = _VERSION | _LONG_NAMES | (_MULTIPART if multipart else _TILED * parts[0].tiled)
    head = _MAGIC + struct.pack("<i", flags) + b"".join(map(_header_bytes, parts)) + b"\0" * multipart
    sizes = [len(chunk) + 4 * multipart for part in parts for chunk in part.chunks]
    yield head
    yield struct.pack(f"<{len(sizes)}Q", *accumulate(sizes[:-1], initial=len(head) + 8 * len(sizes)))
    for index, part in enumerate(parts):
        for chunk in part.chunks:
            yield struct.pack("<i", index) * multipart
            yield chunk


@contextmanager
def _opened(path: Path) -> Iterator[BinaryIO]:
    """The open file. Whatever goes wrong in reading it is told with its name."""
    try:
        with path.open("rb") as file:
            yield file
    except InputError as error:
        raise InputError(f"{path} {error}") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from None
    except (struct.error, ValueError, OverflowError, MemoryError):
        raise InputError(f"{path} is truncated or damaged") from None


def _read_headers(file: BinaryIO) -> tuple[list[Part], bool]:
    if file.read(4) != _MAGIC:
        raise InputError("is not an OpenEXR file")
    (flags,) = struct.unpack("<i", file.read(4))
    if flags & _DEEP:
        raise InputError("is a deep image: only flat images can be denoised")
    multipart = bool(flags & _MULTIPART)
    headers = list(iter(lambda: _read_attributes(file), {})) if multipart else [_read_attributes(file)]
    if not headers or any(name not in h or h[name].type != kind for h in headers for name, kind in _REQUIRED.items()):
        raise ValueError("a required attribute is missing")
    tiled = Attribute("string", b"tiledimage")
    parts = [Part(header, tiled=bool(flags & _TILED) or header.get("type") == tiled) for header in headers]
    for part in parts:
        for _, _, width, height in (part.window(), part.window("displayWindow")):
            if min(width, height) < 1 or max(width, height) > MAX_SIDE:
                raise InputError(f"claims {width}x{height} pixels: each side must be from 1 to {MAX_SIDE}")
    return parts, multipart


def _read_attributes(file: BinaryIO) -> dict[str, Attribute]:
    attributes = {}
    while name := _read_name(file):
        kind = _read_name(file)
        attributes[name] = Attribute(kind, _read(file, *struct.unpack("<i", file.read(4))))
    return attributes


def _read_offsets(file: BinaryIO, part: Part) -> list[int]:
    """A part's offset table. Where no count is stated, the table ends at the first chunk."""
    if "chunkCount" in part.attributes:
        (count,) = struct.unpack("<i", part.attributes["chunkCount"].value)
        offsets = list(struct.unpack(f"<{count}Q", _read(file, 8 * count)))
    else:
        offsets = list(struct.unpack("<Q", file.read(8)))
        first = offsets[0]
        while file.tell() < first:
            offsets += struct.unpack("<Q", file.read(8))
            first = min(first, offsets[-1])
    if min(offsets) < file.tell():
        raise ValueError("the writer never filled in the offsets")
    return offsets


def _read_name(file: BinaryIO) -> str:
    return _decode(b"".join(iter(lambda: _read(file, 1), b"\0")))


def _read(file: BinaryIO, size: int) -> bytes:
    data = file.read(max(size, 0))
    if len(data) != size:
        raise ValueError("the file ends early")
    return data


def _header_bytes(part: Part) -> bytes:
    attributes = dict(part.attributes)
    if "chunkCount" in attributes:
        attributes["chunkCount"] = Attribute("int", struct.pack("<i", len(part.chunks)))
    fields = (
        f"{name}\0{kind}\0".encode(errors="surrogateescape") + struct.pack("<i", len(value)) + value
        for name, (kind, value) in attributes.items()
    )
    return b"".join(fields) + b"\0"


def _decode(text: bytes) -> str:
    return text.decode(errors="surrogateescape")
