"""A sequence of frames on disk."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, pairwise
from pathlib import Path

from tdenoise.errors import InputError
from tdenoise.frame import Frame
from tdenoise.io.binding import Binding, bind
from tdenoise.io.coarse import with_coarse_color
from tdenoise.io.container import Part, read_headers
from tdenoise.io.exr import Exr
from tdenoise.io.layers import Layer, find_layers
from tdenoise.io.motion import MotionTracker
from tdenoise.io.numbering import Files
from tdenoise.io.passes import Extras
from tdenoise.io.picture import Picture, read_picture


@dataclass(frozen=True, eq=False)
class Render:
    """One frame of a shot: its file, and the pictures in it."""

    number: int
    exr: Exr
    pictures: list[Picture]


@dataclass(frozen=True, eq=False)
class Shot:
    """Numbered EXR files of any known layout. Its `Frame`s are float32 on the CPU, with a batch of 1."""

    files: Files
    companions: Mapping[str, Files] = field(default_factory=dict)
    """Guides in separate files, by the name of their pass."""
    overrides: Mapping[str, str] = field(default_factory=dict)
    """For a role, the name of the layer or companion to read."""
    extras: Extras = field(default_factory=Extras)
    coarse: "Shot | None" = None
    """A smaller render, whose colour stands in for this shot's own."""

    @property
    def numbers(self) -> list[int]:
        """The frame numbers, ascending."""
        return list(self.files.paths)

    def __len__(self) -> int:
        return len(self.files.paths)

    def __iter__(self) -> Iterator[Frame]:
        """The frames in order, with their motion checked, corrected or estimated."""
        tracker = MotionTracker(forward=True)
        pictures = (tracker.update(_only_picture(self.load(number)), number) for number in self.numbers)
        yield from (picture.frame_before(later) for picture, later in pairwise(chain(pictures, [None])) if picture)

    def read(self, number: int) -> Frame:
        """One frame, with the motion that its file states. Of several view layers, `color=` must have chosen one."""
        return _only_picture(self.load(number)).frame()

    def paths(self, number: int) -> list[Path]:
        """The files of one frame, the colour's first."""
        if number not in self.files.paths:
            raise InputError(f"{self.files} has no frame {number}")
        sequences = self.files, *self.companions.values(), *([self.coarse.files] if self.coarse else [])
        return [files.paths[number] for files in sequences if number in files.paths]

    def bindings(self, number: int) -> list[Binding]:
        """How a frame will be read, from its headers alone."""
        return self._bind(number, {path: read_headers(path) for path in self.paths(number)})

    def problem(self, number: int) -> str:
        """Why a frame's headers cannot be read as asked, or nothing."""
        try:
            self.bindings(number)
        except InputError as error:
            return str(error)
        return ""

    def load(self, number: int) -> Render:
        """Every picture of one frame."""
        files = {path: Exr(path) for path in self.paths(number)}
        bindings = self._bind(number, {path: exr.parts for path, exr in files.items()})
        pictures, exr = [read_picture(binding, files) for binding in bindings], files[self.files.paths[number]]
        render = Render(number, _editable(exr, bindings), pictures)
        if self.coarse:
            return replace(
                render, pictures=[with_coarse_color(*map(_only_picture, (render, self.coarse.load(number))))]
            )
        return render

    def open(self, number: int) -> Exr:
        """The file of `load` alone, ready for its results."""
        return _editable(Exr(self.files.paths[number]), self.bindings(number))

    def _bind(self, number: int, headers: Mapping[Path, Sequence[Part]]) -> list[Binding]:
        path = self.files.paths[number]
        layers = find_layers(path, headers[path])
        if not layers:
            raise InputError(f"{path} has no channels")
        overrides = dict(self.overrides)
        for name, files in self.companions.items():
            if companion := files.paths.get(number):
                layers += _called(name, find_layers(companion, headers[companion]))
            else:
                overrides = {role: layer for role, layer in overrides.items() if layer != name}
        return bind(layers, headers[path][0].attributes, overrides, self.extras)


def _editable(exr: Exr, bindings: Sequence[Binding]) -> Exr:
    exr.edit({part for binding in bindings for part in binding.parts})
    return exr


def _called(name: str, layers: list[Layer]) -> list[Layer]:
    """The layers of a companion file. Its only pass takes the companion's name, whatever its channels are called."""
    if len({layer.name for layer in layers}) > 1:
        return layers
    return [replace(layer, scope="", name=name) for layer in layers]


def _only_picture(render: Render) -> Picture:
    if len(render.pictures) > 1:
        names = ", ".join(picture.binding.name for picture in render.pictures)
        raise InputError(f"{render.exr.path} holds several pictures: choose the colour from {names}")
    return render.pictures[0]
