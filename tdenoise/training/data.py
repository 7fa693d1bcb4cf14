"""The Lightning data module. An epoch is a function of the seed and its number, so a resumed run is exact."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, cast

import lightning
import numpy as np
import torch
from torch.utils.data import DataLoader

from tdenoise.errors import InputError
from tdenoise.models import load
from tdenoise.training.batches import Batch, augment, gather
from tdenoise.training.clip import Clip
from tdenoise.training.episodes import Chances, lane
from tdenoise.training.merging import replayed
from tdenoise.training.pool import Pool
from tdenoise.training.sources import find_clips
from tdenoise.training.unroll import Unroll


class ClipData(lightning.LightningDataModule):
    """Batches of short windows. Each lane of a batch goes on where it stopped, so history is carried between steps.

    Args:
        train: Folders of clips or shots. They are searched anew for each epoch, so they may still be growing.
        validation: Folders of other scenes.
        lanes: The batch size on each device.
        window: The frames of one step, through which gradients flow.
        episodes: Lengths of episodes, in windows, to draw from.
        crop: The side of the crops that are trained on.
        clip_frames: The length of the clips that whole shots are cut into.
        clip_size: Their side.
        pool: The most clips that a device holds. Each epoch draws that many.
        steps_per_epoch: Checkpoints are written, and validation runs, between epochs.
        reuse: For a merge, how many steps draw on each window that its frozen network has run over.
        teacher: A model that denoises the references. Their own noise can be as large as the error that is left.
        chances: How often each augmentation is used.
        compile: Whether to fuse the augmentation with `torch.compile`.
        seed: Decides every draw.
    """

    def __init__(
        self,
        train: list[Path],
        validation: list[Path] | None = None,
        lanes: int = 24,
        window: int = 6,
        episodes: Sequence[int] = (1, 1, 1, 2, 2, 2, 2, 3, 3, 6),
        crop: int = 120,
        clip_frames: int = 12,
        clip_size: int = 128,
        pool: int = 3000,
        steps_per_epoch: int = 600,
        reuse: int = 10,
        teacher: str | None = None,
        chances: Chances = Chances(),  # noqa: B008
        compile: bool = False,
        seed: int = 0,
    ) -> None:
        super().__init__()
        self.train, self.validation = train, validation or []
        self.lanes, self.window, self.episodes, self.crop, self.chances = lanes, window, episodes, crop, chances
        self.clip_frames, self.clip_size, self.pool_size = clip_frames, clip_size, pool
        self.steps_per_epoch, self.reuse, self.seed = steps_per_epoch, reuse, seed
        self._augment = torch.compile(augment, dynamic=False) if compile else augment
        self._teacher = load(teacher) if teacher else None
        self._pool: Pool | None = None

    def setup(self, stage: str) -> None:
        if shared := self._find(self.train).keys() & self._find(self.validation).keys():
            raise InputError(f"{min(shared)} is in both the training and the validation data")

    def train_dataloader(self) -> "_Epochs":
        return _Epochs(self)

    def val_dataloader(self) -> DataLoader[Callable[[], Clip]]:
        readers: Any = list(self._find(self.validation).values())
        return DataLoader(readers, batch_size=None, collate_fn=_read_fields)

    def batches(self, epoch: int, rank: int, device: torch.device) -> Iterator[Batch]:
        """The batches of one epoch on one device."""
        rng = np.random.default_rng([self.seed, epoch, rank])
        readers = list(self._find(self.train).items())
        self._pool = self._pool or Pool(device, self._teacher)
        clips = self._pool.hold(dict(readers[i] for i in rng.permutation(len(readers))[: self.pool_size]))
        lanes = [lane(clips, self.window, self.episodes, self.crop, self.chances, rng) for _ in range(self.lanes)]
        for _ in range(self.steps_per_epoch):
            draws = [next(one) for _ in range(self.window) for one in lanes]
            batch = self._augment(*gather(draws, device), self.crop)
            yield Batch(*(field.unflatten(0, (self.window, self.lanes)) for field in batch))

    def _find(self, folders: list[Path]) -> dict[str, Callable[[], Clip]]:
        found = (find_clips(folder, self.clip_frames, self.clip_size) for folder in folders)
        return {name: read for clips in found for name, read in clips.items()}


def _read_fields(read: Any) -> dict[str, Any]:
    """A clip as a dictionary, which Lightning can move to the device."""
    return vars(read())


class _Epochs:
    """Yields the trainer's current epoch whenever it is iterated."""

    def __init__(self, data: ClipData) -> None:
        self.data = data

    def __len__(self) -> int:
        return self.data.steps_per_epoch

    def __iter__(self) -> Iterator[Batch]:
        trainer = self.data.trainer
        assert trainer is not None
        epoch = trainer.global_step // len(self)
        batches = self.data.batches(epoch, trainer.global_rank, trainer.strategy.root_device)
        if (unroll := cast(Unroll, trainer.lightning_module.unroll)).merge:
            windows = islice(batches, -(-len(self) // self.data.reuse))
            batches = replayed(unroll.denoiser, windows, len(self), seed=epoch)
        yield from batches
