"""Getting data into kernels, without changing their code."""

from dataclasses import asdict
from types import SimpleNamespace
from typing import Any

import drjit as dr
import mitsuba as mi
import numpy as np

from tdenoise.errors import InputError
from tdenoise.training.scenes.dice import Array

Traced = Any
"""A Dr.Jit array, with one entry for each lane. Its class depends on the device."""


def use_device(device: str) -> None:
    """Trace on `cuda` or `cpu`, with one host thread."""
    try:
        mi.set_variant({"cuda": "cuda_ad_rgb", "cpu": "llvm_ad_rgb"}[device])
    except (ImportError, AttributeError) as error:
        raise InputError(f"Mitsuba cannot render on {device}: {' '.join(str(error).split())}") from error
    mi.set_log_level(mi.LogLevel.Error)
    dr.set_thread_count(1)


def constants(source: Any = None, **values: Any) -> SimpleNamespace:
    """Numbers, truth values and vectors, from a dataclass or by name, as arguments of the kernel."""

    def convert(value: Array) -> Traced:
        if value.ndim:
            return mi.Vector3f(*(dr.opaque(mi.Float, float(entry)) for entry in value))
        return dr.opaque({"b": mi.Bool, "i": mi.UInt32, "f": mi.Float}[value.dtype.kind], value.item())

    values |= asdict(source) if source else {}
    return SimpleNamespace(**{name: convert(np.asarray(value)) for name, value in values.items()})


def upload(array: Array) -> Traced:
    """A flat copy on the device, of floats or unsigned integers.

    It is aligned, because the CPU device uses the memory in place and compiles other code for memory that is not.
    """
    kind, dtype = (mi.Float, np.float32) if array.dtype.kind == "f" else (mi.UInt32, np.uint32)
    memory = np.empty(array.size + 16, dtype)
    aligned = memory[-memory.ctypes.data % 64 // 4 :][: array.size]
    aligned[:] = array.ravel()
    return kind(aligned)


class Table:
    """Rows of named numbers and vectors. Integer columns must stay below 2^24."""

    def __init__(self, **columns: Any) -> None:
        arrays = {name: np.asarray(column) for name, column in columns.items()}
        self._fields, end = {}, 0
        for name, array in arrays.items():
            start, end = end, end + (3 if array.ndim == 2 else 1)
            self._fields[name] = start, end, array.ndim == 1 and array.dtype.kind == "i"
        self._packets = -(-end // 4)
        rows = np.zeros((len(array), 4 * self._packets), np.float32)
        for name, (start, end, _) in self._fields.items():
            rows[:, start:end] = arrays[name].reshape(len(rows), -1)
        self._data = upload(rows)

    def __getitem__(self, index: Traced) -> SimpleNamespace:
        packets = [dr.gather(mi.Vector4f, self._data, index * self._packets + k) for k in range(self._packets)]
        row = [entry for packet in packets for entry in packet]
        values = {}
        for name, (start, end, whole) in self._fields.items():
            value = mi.Vector3f(*row[start:end]) if end - start == 3 else row[start]
            values[name] = mi.UInt32(value) if whole else value
        return SimpleNamespace(**values)


def columns(rows: list[Any], *names: str) -> dict[str, Array]:
    """These attributes of the rows, as columns of floats."""
    return {name: np.array([getattr(row, name) for row in rows], float) for name in names}


def ratio(numerator: Traced, denominator: Traced) -> Traced:
    """The quotient, or 0 where the denominator is not positive."""
    return dr.select(denominator > 0, numerator / denominator, 0)
