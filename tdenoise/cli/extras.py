"""The libraries that only some commands need."""

from importlib.util import find_spec

from tdenoise.errors import InputError


def require_train_extra() -> None:
    """Say in one line if the `train` extra is missing."""
    for name in ("flip_evaluator", "jinja2", "jsonargparse", "lightning", "matplotlib", "mitsuba", "skimage", "yaml"):
        if not find_spec(name):
            raise InputError(f"this command needs {name}, from the `train` extra: in a clone, pip install '.[train]'")
