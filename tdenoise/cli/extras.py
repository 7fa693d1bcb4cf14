"""The libraries that only some commands need."""

from importlib.util import find_spec

from tdenoise.errors import InputError

RENDERING = ("jsonargparse", "mitsuba", "scipy", "yaml")
SCORING = ("flip_evaluator", "jinja2", "matplotlib", "skimage")
TRAINING = ("filelock", "jsonargparse", "lightning", "yaml")


def require_train_extra(*modules: str) -> None:
    """Say in one line if any of these modules of the `train` extra is missing."""
    for name in modules:
        if not find_spec(name):
            raise InputError(f"this command needs {name}, from the `train` extra: in a clone, pip install '.[train]'")
