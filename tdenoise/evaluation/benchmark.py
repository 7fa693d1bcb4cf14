"""Models beside their peers, in one run and on the same rendered frames."""

import shutil
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path

import torch
from torch import Tensor

from tdenoise.errors import InputError
from tdenoise.evaluation import contenders, meters, oidn, optix
from tdenoise.frame import Frame
from tdenoise.io import open_shot, write_frame

Size = tuple[int, int]
"""Width and height."""

SAMPLE = Path(__file__).parents[2] / "datasets" / "sample" / "noisy"
DEFINITIONS = "plain torch ops"
FRAMES = 4
CROP = 120
"""The side of the images that training is timed on."""


@dataclass(frozen=True)
class Row:
    """One measurement. Those of one `task` and `size` did the same work."""

    task: str
    size: str
    name: str
    seconds: float | None = None
    """For a frame, or for a whole step of training."""
    peak_bytes: int | None = None
    bandwidth_share: float | None = None
    """Of what a plain copy reaches, counting only the bytes that no way of doing the work could avoid."""
    failure: str | None = None

    @property
    def is_peer(self) -> bool:
        return self.name in (oidn.NAME, optix.NAME, DEFINITIONS)


class Benchmark:
    """Times things on `device`, with the first frames of the shot at `path`, repeated to fill each size."""

    def __init__(self, path: Path | None, device: torch.device) -> None:
        if path is None and not SAMPLE.is_dir():
            raise InputError("the sample shot comes only with a clone: name a sequence to time")
        self.device, self._frames = device, [_guided(frame) for frame in islice(open_shot(path or SAMPLE), FRAMES)]
        self.bandwidth = meters.bandwidth(device)

    def streams(self, names: Sequence[str], size: Size) -> Iterator[Row]:
        """Each peer and each model, frame after frame."""
        frames = [_tiled(frame.to(self.device), size) for frame in self._frames]
        peers = [oidn.NAME] * oidn.installed() + [optix.NAME] * (self.device.type == "cuda" and optix.installed())
        for name in (*peers, *names):
            yield self._measure(Row("stream", _label(size), name), partial(contenders.streaming, name, frames))

    def training(self, name: str, batch: int) -> Iterator[Row]:
        """A model's forward and backward pass through a few frames, without and with its twins."""
        strips = (_tiled(frame.to(self.device), (CROP * batch, CROP)) for frame in self._frames)
        frames = [strip.map_images(lambda image: torch.cat(image.split(CROP, -1))) for strip in strips]
        row = Row(f"train {name}", f"{len(frames)} × {batch} × {CROP}²", name)
        yield self._measure(replace(row, name=DEFINITIONS), partial(contenders.training, name, frames, fused=False))
        yield self._measure(row, partial(contenders.training, name, frames, fused=True))

    def commands(self, options: Sequence[Sequence[str]], size: Size, count: int) -> Iterator[Row]:
        """From files to files: a loop around OIDN, and `tdenoise denoise` with each of the `options`."""
        runs: dict[str, Callable[..., None]] = {oidn.NAME: contenders.run_oidn_loop} if oidn.installed() else {}
        runs |= {" ".join(each) or "default options": partial(contenders.run_command, each) for each in options}
        with tempfile.TemporaryDirectory() as root:
            folder = self._write_shot(Path(root, "noisy"), size, count)
            for name, run in runs.items():
                row = Row(f"{count} files", _label(size), name)
                with tempfile.TemporaryDirectory(dir=root) as output:
                    start = time.perf_counter()
                    try:
                        run(folder, Path(output), self.device)
                        row = replace(row, seconds=(time.perf_counter() - start) / count)
                    except RuntimeError as error:
                        row = _failed(row, error)
                yield row

    def _measure(self, row: Row, prepare: Callable[[], contenders.Work]) -> Row:
        try:
            work = prepare()
            memory = meters.PeakMemory(self.device)
            seconds = meters.seconds(step := work.start(), self.device)
            peak_bytes = memory.read()
            del step  # only now, for a peer's memory goes with it
        except InputError:
            raise
        except Exception as error:  # Each peer has errors of its own. They, or a full memory, should not end the run.
            return _failed(row, error)
        share = work.least_bytes and work.least_bytes / seconds / self.bandwidth
        return replace(row, seconds=seconds, peak_bytes=peak_bytes, bandwidth_share=share)

    def _write_shot(self, folder: Path, size: Size, count: int) -> Path:
        folder.mkdir()
        paths = [folder / f"shot.{number:04d}.exr" for number in range(1, count + 1)]
        for frame, path in zip(self._frames, paths, strict=False):
            write_frame(path, _tiled(frame, size))
        for earlier, path in zip(paths, paths[len(self._frames) :], strict=False):
            shutil.copyfile(earlier, path)
        return folder


def speed_ups(row: Row, rows: Sequence[Row]) -> dict[str, float]:
    """How many times as fast as each peer that did the same work."""
    peers = [] if row.is_peer else [x for x in rows if x.is_peer and (x.task, x.size) == (row.task, row.size)]
    return {peer.name: peer.seconds / row.seconds for peer in peers if peer.seconds and row.seconds}


def _guided(frame: Frame) -> Frame:
    """Just what every contender can use."""
    if any(guide is None for guide in (frame.albedo, frame.normal, frame.depth, frame.motion)):
        raise InputError("the frames to time need albedo, normal, depth and motion")
    return Frame(frame.color, frame.albedo, frame.normal, frame.depth, frame.motion)


def _tiled(frame: Frame, size: Size) -> Frame:
    """Each column of tiles starts some rows further down, or compression would find the repeats."""
    (width, height), (rows, columns) = size, frame.color.shape[-2:]
    y, x = (torch.arange(count, device=frame.color.device) for count in (height, width))
    index = ((y[:, None] + x // columns * 17) % rows * columns + x % columns).flatten()

    def tile(image: Tensor) -> Tensor:
        return image.flatten(2).index_select(2, index).unflatten(2, (height, width))

    return frame.map_images(tile)


def _label(size: Size) -> str:
    return f"{size[0]}×{size[1]}"


def _failed(row: Row, error: Exception) -> Row:
    return replace(row, failure=str(error).strip().partition("\n")[0] or type(error).__name__)
