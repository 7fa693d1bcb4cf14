"""The Lightning module."""

from pathlib import Path
from typing import Any

import lightning
import torch
from lightning.pytorch.callbacks import Timer
from lightning.pytorch.loggers import TensorBoardLogger
from torch import Tensor
from torchvision.utils import make_grid

from tdenoise import metrics, models
from tdenoise.errors import InputError
from tdenoise.models.constants import all_constants
from tdenoise.models.unet import UNet
from tdenoise.training.batches import Batch
from tdenoise.training.clip import Clip
from tdenoise.training.merging import new_merge
from tdenoise.training.optimizer import Muon
from tdenoise.training.unroll import Carry, Unroll, detached

COARSE_PACES = 0.4, 0.25
"""Factors on the learning rate of a U-Net's second level, and of all below. Their gradients are noisier, and at the
full rate a network learns to shut them out: whole blocks die."""


class Training(lightning.LightningModule):
    """Trains a denoiser or a merge, and writes `model.safetensors` or `merge.safetensors` after each epoch.

    Args:
        architecture: One of `tdenoise.models.ARCHITECTURES`, to train from scratch.
        options: Its constructor's arguments.
        start_from: A shipped name or a checkpoint, to fine-tune. It replaces the two above.
        merge: The arguments of a `Merge`, to train that instead, for the network `start_from`, which is frozen.
        learning_rate: The peak of the schedule.
        weight_decay: For convolutions.
        warmup_steps: The rate rises over these steps.
        decay_share: The rate falls to 0 over this last share of the trainer's `max_steps` or `max_time`.
        flicker_weight: Of the error's change along the motion.
        energy_weight: Of the error in local mean radiance.
        first_weight: How many frames the first of an episode counts for.
        compile: Whether to fuse the loss with `torch.compile`, which pays in long runs.
        cuda_graph: Whether a single GPU replays the forward and backward pass as CUDA graphs.
    """

    term_weights: Tensor

    def __init__(
        self,
        architecture: str = "kpcn",
        options: dict[str, Any] | None = None,
        start_from: str | None = None,
        merge: dict[str, Any] | None = None,
        learning_rate: float = 1.8e-3,
        weight_decay: float = 0.08,
        warmup_steps: int = 200,
        decay_share: float = 0.7,
        flicker_weight: float = 0.7,
        energy_weight: float = 2.0,
        first_weight: float = 2.0,
        compile: bool = False,
        cuda_graph: bool = True,
    ) -> None:
        super().__init__()
        self.save_hyperparameters()
        if architecture not in models.ARCHITECTURES:
            raise InputError(f"'architecture' is {architecture}, not one of {', '.join(models.ARCHITECTURES)}")
        try:
            denoiser = models.load(start_from) if start_from else models.ARCHITECTURES[architecture](**options or {})
        except TypeError as error:
            raise InputError(f"the options do not fit {architecture}: {error}") from error
        self.unroll = Unroll(denoiser, first_weight, compile, None if merge is None else new_merge(denoiser, merge))
        self.register_buffer("term_weights", torch.tensor([1, flicker_weight, energy_weight]), persistent=False)
        self._carry: Carry = {}

    @property
    def denoiser(self) -> models.Denoiser:
        return self.unroll.denoiser

    @property
    def trained(self) -> models.Denoiser | models.Merge:
        return self.unroll.merge or self.denoiser

    def configure_optimizers(self) -> Muon:
        learned = {name: weight for name, weight in self.trained.named_parameters() if weight.requires_grad}
        # An output layer's rows mean unlike things, and should not be forced to move alike.
        inner = [name for name, weight in learned.items() if weight.dim() > 1 and "head" not in name]
        rest = {"params": [weight for name, weight in learned.items() if name not in inner]}
        convolutions = {"params": [learned[name] for name in inner], "weight_decay": self.hparams["weight_decay"]}
        networks = (module for module in self.trained.modules() if isinstance(module, UNet))
        paces: dict[Tensor, float] = {
            weight: COARSE_PACES[level > 1]
            for network in networks
            for level in range(1, len(network.encode))
            for weight in network.level(level).parameters()
        }
        return Muon([rest, convolutions | {"orthogonal": True}], self.hparams["learning_rate"], paces)

    def training_step(self, batch: Batch, index: int) -> Tensor:
        if not self._carry and self.hparams["cuda_graph"] and batch.color.is_cuda and self.trainer.world_size == 1:
            self._record_graphs(batch)
        if index == 0 or not self._carry:
            self._carry = self.unroll.start(batch)
        # A replayed graph attaches all its outputs again, and each backward pass would then run through every step.
        terms, self._carry = self.unroll(batch, detached(self._carry))
        loss = (terms * self.term_weights).sum()
        if (self.global_step + 1) % self.trainer.log_every_n_steps == 0:  # type: ignore[attr-defined]
            self.log("loss", loss, prog_bar=True, batch_size=1)
            self.log_dict(dict(zip(("loss/error", "loss/flicker", "loss/energy"), terms, strict=True)), batch_size=1)
            self.log_dict({"learning_rate": self._learning_rate(), **self._constants()}, batch_size=1)
        return loss

    def on_before_optimizer_step(self, optimizer: torch.optim.Optimizer) -> None:
        for group in optimizer.param_groups:
            group["lr"] = self._learning_rate()
            for weight in group["params"]:
                if weight.grad is not None:  # one overflow must not end a run
                    weight.grad.nan_to_num_(0, 0, 0)

    def on_train_epoch_end(self) -> None:
        folder = Path(self.trainer.log_dir or self.trainer.default_root_dir)
        if self.trainer.is_global_zero:
            folder.mkdir(parents=True, exist_ok=True)
            models.save(self.trained, folder / f"{'merge' if self.unroll.merge else 'model'}.safetensors", half=True)

    def validation_step(self, clip: dict[str, Tensor], index: int) -> None:
        """Scores the first render of a clip: its first frame, and the last that has a reference."""
        color, motion = clip["color"][0, :, None].float(), clip["motion"][:, None].float()
        reference = clip["reference"].float().mean(0)[:, None]
        frames = [Clip(**clip).frame(t).map_images(Tensor.float) for t in range(len(color))]
        with torch.compiler.set_stance("force_eager"):
            images, _ = self.unroll.run(frames, None)
        known = clip["has_reference"].tolist()
        t = max(t for t, present in enumerate(known) if present)
        figures = {"psnr": metrics.psnr(images[t], reference[t]), "energy": metrics.energy(images[t], reference[t])}
        if known[0]:
            figures["first"] = metrics.psnr(images[0], reference[0])
        if t and known[t - 1]:
            figures["flicker"] = metrics.flicker(
                (images[t - 1], images[t]), (reference[t - 1], reference[t]), motion[t]
            )
        self.log_dict({f"validation/{name}": value for name, value in figures.items()}, batch_size=1)
        if index < 4 and isinstance(self.logger, TensorBoardLogger):
            grid = make_grid(metrics.tone(torch.cat([color[t], images[t], reference[t]])))
            self.logger.experiment.add_image(f"noisy, denoised, reference/{index}", grid, self.global_step)

    def _record_graphs(self, batch: Batch) -> None:
        """From here on, calling `unroll` replays them."""
        inputs: Any = Batch(*(field.clone() for field in batch)), self.unroll.start(batch)
        with torch.autocast("cuda", torch.get_autocast_dtype("cuda"), torch.is_autocast_enabled(), cache_enabled=False):
            torch.cuda.make_graphed_callables(self.unroll, inputs, allow_unused_input=True)

    def _learning_rate(self) -> float:
        progress = [self.global_step / self.trainer.max_steps] if self.trainer.max_steps > 0 else []
        for timer in self.trainer.callbacks:  # type: ignore[attr-defined]
            if isinstance(timer, Timer) and (remaining := timer.time_remaining()) is not None:
                progress.append(timer.time_elapsed() / (timer.time_elapsed() + remaining))
        rising = (self.global_step + 1) / self.hparams["warmup_steps"]
        falling = (1 - max(progress, default=0)) / self.hparams["decay_share"]
        return self.hparams["learning_rate"] * max(0, min(1, rising, falling))

    def _constants(self) -> dict[str, Tensor]:
        """Each sigma, alpha and threshold, with the number of its pass if it has one."""
        return {
            f"constants/{name}" + (f"/{i}" if values.dim() else ""): value
            for name, values in all_constants(self.denoiser).items()
            for i, value in enumerate(values.detach().flatten())
        }
