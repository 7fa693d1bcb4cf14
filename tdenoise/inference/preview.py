"""A before/after flip-book for the browser: a page, and two JPEGs for each picture."""

import json
import os
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

import cv2
import torch

from tdenoise import ops
from tdenoise.errors import InputError
from tdenoise.inference.outputs import Outputs
from tdenoise.inference.sheet import write_image
from tdenoise.io import Shot
from tdenoise.io.atomic import write_atomically
from tdenoise.io.exr import RGB, Exr

_TEMPLATE = Path(__file__).with_suffix(".html")
_MARK = b'<meta name="generator" content="tdenoise">'
_SIDES = ("before", "after")
_WIDEST = 2048
"""Larger frames are thinned, not averaged, which would hide their noise."""
_JPEG = cv2.IMWRITE_JPEG_QUALITY, 95, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444


class Preview:
    """The flip-book of a folder of results. It also shows the frames that other chunks and ranks have added."""

    def __init__(self, outputs: Outputs, shots: Sequence[Shot], *, overwrite: bool = False) -> None:
        self.outputs, self.shots = outputs, shots
        self.page = outputs.folder / "preview" / "index.html"
        if self.page.parent.exists() and not self.page.parent.is_dir():
            raise InputError(f"{self.page.parent} is not a folder")
        if self.page.exists() and _MARK not in self.page.read_bytes() and not overwrite:
            raise InputError(f"{self.page} exists and is not a preview of tdenoise: pass --overwrite to replace it")

    def add(self, shot: Shot, number: int) -> None:
        """Draw a frame whose result is finished."""
        before, after = Exr(shot.files.paths[number]), Exr(self.outputs.path(shot, number))
        for index, binding in enumerate(shot.bindings(number)):
            display = before.parts[binding.target.part].window("displayWindow")
            step = -(-max(display.width, display.height) // _WIDEST)
            sides = (before, binding.sources["color"]), (after, binding.target)
            for path, (exr, layer) in zip(self._images(shot, number, index), sides, strict=True):
                color = torch.from_numpy(exr.read(layer, RGB, display)[:, ::step, ::step])
                write_image(path, ops.tone(ops.finite(color)), *_JPEG)

    def save(self) -> Path:
        """Write the page, and return its path."""
        books = defaultdict(list)
        for shot in self.shots:
            for number in (n for n in shot.numbers if self._images(shot, n, 0)[-1].exists()):
                with suppress(InputError):
                    for index, binding in enumerate(shot.bindings(number)):
                        urls = [quote(os.fsencode(path.name)) for path in self._images(shot, number, index)]
                        books[f"{shot.files}: {binding.name}"].append([number, *urls])
        # Without a `<`, no name can end the script that holds it.
        data = json.dumps(list(books.items())).replace("<", "\\u003c")
        write_atomically(self.page, [_TEMPLATE.read_bytes().replace(b"$BOOKS", data.encode())])
        return self.page

    def _images(self, shot: Shot, number: int, index: int) -> list[Path]:
        return [self.page.with_name(f"{shot.files.paths[number].name}.{index}.{side}.jpg") for side in _SIDES]
