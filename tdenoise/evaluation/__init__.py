"""Scoring results against references, and ablations. Needs the `train` extra."""

from importlib.util import find_spec

from tdenoise.errors import InputError


def require_extra() -> None:
    """Say in one line if the libraries that evaluation imports are missing."""
    for name in ("flip_evaluator", "jinja2", "jsonargparse", "lightning", "matplotlib", "skimage", "yaml"):
        if not find_spec(name):
            raise InputError(f"this command needs the `train` extra, for {name}: pip install 'tdenoise[train]'")
