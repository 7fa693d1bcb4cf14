"""Lightning's command line over `Training` and `ClipData`."""

from typing import Any

from lightning.pytorch.cli import ArgsType, LightningCLI

from tdenoise.training.data import ClipData
from tdenoise.training.module import Training

TRAINER_DEFAULTS: dict[str, Any] = {
    "benchmark": True,
    "default_root_dir": "runs",
    "gradient_clip_val": 1.0,
    "num_sanity_val_steps": 0,
    # Each process draws its own episodes, and validates on all clips.
    "use_distributed_sampler": False,
}


def launch(args: ArgsType = None) -> LightningCLI:
    """Run a command such as `["fit", "--config", "configs/kpcn.yaml"]`; by default, that of this process."""
    return LightningCLI(
        Training,
        ClipData,
        args=args,
        trainer_defaults=TRAINER_DEFAULTS,
        seed_everything_default=0,
        auto_configure_optimizers=False,
    )
