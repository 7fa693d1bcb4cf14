"""Frame after frame, as fast as the device allows."""

import gc
import threading
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any, Protocol

import torch
from torch import Tensor, nn
from torch.utils import _pytree as pytree

from tdenoise import kernels
from tdenoise.errors import InputError
from tdenoise.frame import Frame, History
from tdenoise.inference.precision import half_precision
from tdenoise.kernels.memory import Pool

Result = tuple[Tensor, History]


class Stream:
    """Runs a model over a sequence: it keeps the history and records no gradients.

    Convolutions run in `half_precision`. On CUDA, once two frames in a row have had the same size and guides, the
    step is replayed as a CUDA graph. Frames may be on any device; the image is on the model's.
    """

    def __init__(self, model: nn.Module) -> None:
        self.model = model
        self._history: History | None = None
        self._signature: object = None
        self._ring: Ring | None = None
        self._recorded = False
        self._pool = Pool.shared()

    def __call__(self, frame: Frame) -> Tensor:
        """The denoised image. It stays valid after later calls."""
        if not isinstance(frame, Frame):
            raise InputError(f"a stream takes a Frame, not a {type(frame).__name__}")
        weights = list(chain(self.model.parameters(), self.model.buffers()))
        device = weights[0].device
        half, pool = half_precision(device), self._pool.step()
        with torch.inference_mode(False), torch.no_grad(), torch.cuda.device_of(weights[0]), half, pool:
            # Exposure and origin only align the history. That is done here, so that one graph serves all their values.
            past = self._history and self._history.aligned_to(frame)
            bare = replace(frame, exposure=None, origin=(0, 0))
            signature = (
                _signature(bare),
                [weight.data_ptr() for weight in weights],
                self.model.training,
                kernels.enabled(),
            )
            image, history = self._step(bare, past and replace(past, exposure=None, origin=(0, 0)), signature, device)
            exposure = frame.exposure.clone() if isinstance(frame.exposure, Tensor) else frame.exposure
            self._history = replace(history, exposure=exposure, origin=frame.origin)
        return image

    def reset(self) -> None:
        """Start a new sequence."""
        self._history = None

    @property
    def replaying(self) -> bool:
        """Whether a CUDA graph is ready for frames like the last."""
        return self._ring is not None

    def _step(self, frame: Frame, past: History | None, signature: object, device: torch.device) -> Result:
        steady = signature == self._signature
        if not steady:
            self._signature, self._ring, self._recorded = signature, None, False
        if self._ring and past and self._ring.takes(past):
            return self._ring(frame, past)
        frame, past = pytree.tree_map_only(Tensor, lambda tensor: tensor.to(device), (frame, past))
        image, history = self.model(frame, past)
        if steady and not self._recorded and _signature(past) == _signature(history) and (record := recorder(device)):
            self._recorded = True
            try:
                self._ring = Ring(self.model, frame, history, record)
            except RuntimeError as error:
                reason = str(error).partition("\n")[0]
                warnings.warn(f"running without a CUDA graph, which could not be recorded: {reason}", stacklevel=3)
        return image, history


class Recorder(Protocol):
    def __call__(self, step: Callable[[], Result]) -> tuple[Callable[[], None], Result]:
        """A function that does the work of `step` again, and the tensors that it writes its result to."""


class Ring:
    """A few recordings of a model's step, each of which reads the history where the one before left it.

    A recording has fixed addresses. Only the last has to copy its history, back to where the first reads it.
    """

    LENGTH = 4
    BYTES = 2**30
    """A ring is shorter if its histories would take more memory than this."""

    def __init__(self, model: nn.Module, frame: Frame, history: History, record: Recorder) -> None:
        self._frame = pytree.tree_map_only(Tensor, partial(Tensor.clone, memory_format=torch.contiguous_format), frame)
        self._inputs = _tensors(self._frame)
        self._start = pytree.tree_map_only(Tensor, Tensor.clone, history)
        self._turn = 0
        self._steps: list[tuple[Callable[[], None], Result]] = []
        size = sum(tensor.nbytes for tensor in _tensors(history))
        length = max(1, min(self.LENGTH, self.BYTES // (size + 1)))
        for i in range(length):
            past = self._steps[-1][1][1] if self._steps else self._start
            self._steps.append(record(partial(self._run, model, past, last=i == length - 1)))

    def takes(self, history: History) -> bool:
        """Whether `history` has the form that was recorded."""
        return self._holds(history) or _signature(history) == _signature(self._start)

    def __call__(self, frame: Frame, history: History) -> Result:
        """One step. The history that it returns is valid until the next."""
        _copy(self._inputs, _tensors(frame))
        if not self._holds(history):
            _copy(_tensors(self._start), _tensors(history))
            self._turn = 0
        replay, (image, history) = self._steps[self._turn]
        replay()
        self._turn = (self._turn + 1) % len(self._steps)
        return image.clone(), history

    def _holds(self, history: History) -> bool:
        return history.buffers is self._steps[self._turn - 1][1][1].buffers

    def _run(self, model: nn.Module, past: History, last: bool) -> Result:
        # What the model hands through from its inputs would be overwritten while it is still needed.
        borrowed = {tensor.untyped_storage().data_ptr() for tensor in _tensors((self._frame, past))}
        image, history = pytree.tree_map_only(
            Tensor, lambda t: t.clone() if t.untyped_storage().data_ptr() in borrowed else t, model(self._frame, past)
        )
        if last:
            _copy(_tensors(self._start), _tensors(history))
        return image, self._start if last else history


class CudaRecorder:
    """Records CUDA graphs that share their memory, and so must be replayed in the order of recording."""

    _one_at_a_time = threading.Lock()

    def __init__(self) -> None:
        self._pool = torch.cuda.graph_pool_handle()
        # Torch hands out streams from a small pool for each priority. Other threads are unlikely to draw on this one.
        self._stream = torch.cuda.Stream(priority=-1)
        self._warm = False

    def __call__(self, step: Callable[[], Result]) -> tuple[Callable[[], None], Result]:
        graph, collecting = torch.cuda.CUDAGraph(), gc.isenabled()
        self._stream.wait_stream(torch.cuda.current_stream())
        with self._one_at_a_time, torch.cuda.stream(self._stream):
            if not self._warm:
                step()  # Libraries set themselves up for a stream on its first use, which cannot be recorded.
                self._warm = True
            gc.disable()  # Nor can the freeing of some other graph.
            try:
                with torch.cuda.graph(graph, self._pool, self._stream, capture_error_mode="thread_local"):
                    result = step()
            finally:
                if collecting:
                    gc.enable()
        return graph.replay, result


def recorder(device: torch.device) -> Recorder | None:
    """A way to record steps on `device`, if it has one."""
    return CudaRecorder() if device.type == "cuda" and not torch.cuda.is_current_stream_capturing() else None


def _signature(tree: object) -> object:
    """All of a frame or a history but the values in its tensors."""
    leaves, structure = pytree.tree_flatten(tree)
    return structure, [(leaf.shape, leaf.dtype) if isinstance(leaf, Tensor) else leaf for leaf in leaves]


def _tensors(tree: Any) -> list[Tensor]:
    return [leaf for leaf in pytree.tree_leaves(tree) if isinstance(leaf, Tensor)]


def _copy(targets: list[Tensor], sources: list[Tensor]) -> None:
    for target, source in zip(targets, sources, strict=True):
        target.copy_(source)
