"""The arguments that say which files are read, and how."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

ROLES = ("color", "albedo", "normal", "depth", "motion")


def add_input_arguments(parser: ArgumentParser) -> None:
    """Declare INPUT, and an option for each role."""
    parser.add_argument("input", type=Path, metavar="INPUT", help="a folder, a file, or a pattern like shot.####.exr")
    group = parser.add_argument_group("passes", "X is a layer's name, a pattern of separate files, or `none`.")
    for role in ROLES:
        group.add_argument(f"--{role}", metavar="X", help=f"read the {role} from X")


def overrides(args: Namespace) -> dict[str, str | None]:
    """What the user chose for each role."""
    return {role: getattr(args, role) for role in ROLES}
