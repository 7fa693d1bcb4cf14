"""Filling a folder with a recipe's clips, in several processes."""

import multiprocessing
import os
import signal
from collections.abc import Iterable, Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, as_completed
from pathlib import Path
from threading import Thread

import torch

from tdenoise.training.scenes.generate import generate
from tdenoise.training.scenes.output import destination, write
from tdenoise.training.scenes.recipe import Recipe
from tdenoise.training.scenes.tracer.arrays import use_device


def missing(recipe: Recipe, folder: Path, indices: Iterable[int]) -> list[int]:
    """Those of the clips that are not in the folder yet."""
    return [index for index in indices if not destination(recipe, folder, index).exists()]


def render_clips(recipe: Recipe, folder: Path, indices: list[int], device: str, jobs: int) -> Iterator[Path]:
    """Start the clips in order, and yield each one's path when it is there."""
    folder.mkdir(parents=True, exist_ok=True)
    if jobs == 1:
        yield from (_render_clip(recipe, folder, index, device) for index in indices)
        return
    pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn"), _start_worker)
    try:
        for done in as_completed([pool.submit(_render_clip, recipe, folder, index, device) for index in indices]):
            yield done.result()
    except BrokenExecutor as error:
        raise ChildProcessError("a render process died, perhaps for lack of memory: run again to resume") from error
    finally:
        pool.shutdown(cancel_futures=True)


def _render_clip(recipe: Recipe, folder: Path, index: int, device: str) -> Path:
    path = destination(recipe, folder, index)
    if not path.exists():  # another command may have got there since this one began
        use_device(device)
        write(recipe, generate(recipe, index), path)
    return path


def _start_worker() -> None:
    """A worker keeps to one thread, and ends at once on Ctrl-C or when its command is killed."""
    torch.set_num_threads(1)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
