"""Train a denoiser: `python train.py fit --config configs/kpcn.yaml`. See docs/training.md."""

from tdenoise import InputError
from tdenoise.training.command import launch

if __name__ == "__main__":
    try:
        launch()
    except (InputError, OSError) as error:
        raise SystemExit(f"train.py: {error}") from None
