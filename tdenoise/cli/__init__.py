"""The command line: arguments in, progress and messages out.

Each module of `commands` is a command. Its docstring is the help, `configure(parser)` declares the arguments
and `run(args)` returns the exit status. Heavy imports belong inside `run`, so that help is instant.
"""

import argparse
import pkgutil
import sys
from collections.abc import Sequence
from importlib import import_module

from tdenoise.cli import commands
from tdenoise.errors import InputError


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    parser = argparse.ArgumentParser(prog="tdenoise", description="Denoise path-traced animation.")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for _, name, _ in pkgutil.iter_modules(commands.__path__):
        command = import_module(f"{commands.__name__}.{name}")
        subparser = subparsers.add_parser(name, help=command.__doc__, description=command.__doc__)
        command.configure(subparser)
        subparser.set_defaults(run=command.run)
    args = parser.parse_args(argv)
    try:
        return args.run(args)
    except (InputError, OSError) as error:
        print(f"tdenoise: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
