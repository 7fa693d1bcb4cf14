"""Lightning's command line over `Training` and `ClipData`."""

import json
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from lightning.pytorch.cli import LightningCLI

from tdenoise.training.data import ClipData
from tdenoise.training.module import Training
from tdenoise.training.settings import blaming, read_settings

TRAINER_DEFAULTS: dict[str, Any] = {
    "benchmark": True,
    "default_root_dir": "runs",
    "gradient_clip_val": 1.0,
    "num_sanity_val_steps": 0,
    # Each process draws its own episodes, and validates on all clips.
    "use_distributed_sampler": False,
}


def launch(args: Sequence[str] | None = None) -> LightningCLI:
    """Run a command such as `["fit", "--config", "configs/kpcn.yaml"]`; by default, that of this process."""
    given = sys.argv[1:] if args is None else args
    words = [word for arg in given for word in (arg.split("=", 1) if arg.startswith("--config=") else [arg])]
    configs = {i + 1: Path(words[i + 1]) for i, word in enumerate(words[:-1]) if word in ("--config", "-c")}
    for i, path in configs.items():
        words[i] = json.dumps(read_settings(path), default=str)
    with blaming(*configs.values()), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "LightningCLI's args parameter")
        return LightningCLI(
            Training,
            ClipData,
            args=words,
            trainer_defaults=TRAINER_DEFAULTS,
            seed_everything_default=0,
            auto_configure_optimizers=False,
            parser_kwargs={"exit_on_error": False},
        )
