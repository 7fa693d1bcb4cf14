"""Reading the YAML that users write: training configs, recipes and ablations."""

import re
from argparse import ArgumentError
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from tdenoise.errors import InputError


def read_settings(path: Path) -> dict[str, Any]:
    """The mapping in a YAML file."""
    data = path.read_bytes()
    try:
        settings = yaml.safe_load(data) or {}
    except yaml.reader.ReaderError as error:
        line = data[: error.position].count(b"\n") + 1
        raise InputError(f"{path}, line {line}: {error.reason}; save the file as UTF-8") from error
    except yaml.YAMLError as error:
        raise InputError(f"{path}: {' '.join(str(error).split())}") from error
    if not isinstance(settings, dict):
        raise InputError(f"{path} must be a mapping of keys to values")
    return settings


@contextmanager
def blaming(*paths: Path, otherwise: Path | None = None) -> Iterator[None]:
    """Give an error that quotes a key of one of these files the file and the line, and any other `otherwise`."""
    try:
        yield
    except (ArgumentError, InputError) as error:
        message = " ".join(str(error).split())
        places = [
            f"{path}, line {line}: "
            for quoted in re.findall(r"""['"]([\w.]+)['"]""", message)
            for path in reversed(paths)
            for key, line in _keys(yaml.compose(path.read_bytes()))
            if key.endswith(f".{quoted}")
        ]
        raise InputError(next(iter(places), f"{otherwise}: " if otherwise else "") + message) from error


def _keys(node: yaml.Node | None, prefix: str = "") -> Iterator[tuple[str, int]]:
    for key, value in node.value if isinstance(node, yaml.MappingNode) else ():
        yield f"{prefix}.{key.value}", key.start_mark.line + 1
        yield from _keys(value, f"{prefix}.{key.value}")
