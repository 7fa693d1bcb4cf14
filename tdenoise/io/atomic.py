"""Files that appear whole or not at all."""

import os
from collections.abc import Collection, Iterable
from pathlib import Path
from uuid import uuid4


def write_atomically(path: Path, pieces: Iterable[bytes]) -> None:
    """Write a hidden file beside `path`, and rename it once it is on the disk."""
    partial = path.with_name(f".{path.name}.{uuid4().hex[:8]}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("xb") as file:
            file.writelines(pieces)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        partial.unlink(missing_ok=True)


def remove_partials(folder: Path, names: Collection[str]) -> None:
    """Delete what a killed process left of the files with these names."""
    for partial in folder.glob(".*.*.partial"):
        if partial.name[1:].rsplit(".", 2)[0] in names:
            partial.unlink(missing_ok=True)
