"""Training each variant again. Any number of processes may share one folder, and may be stopped and started."""

import gc
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote_plus

import torch
from filelock import FileLock, Timeout

from tdenoise import models
from tdenoise.errors import InputError
from tdenoise.evaluation.variants import Variant

QUIET = ("logger", "enable_checkpointing", "enable_model_summary", "enable_progress_bar")


@dataclass(frozen=True)
class Retraining:
    """The checkpoints of `variants` in `folder`, one for each seed."""

    folder: Path
    variants: Mapping[str, Variant]
    seeds: int
    config: Path
    overrides: Sequence[str] = ()
    """Of the config, such as `trainer.max_steps=100`."""

    def train(self) -> Iterator[Path]:
        """Train what is missing, and yield each new checkpoint. It ends when all are there, whoever trained them."""
        runs = [(label, seed) for seed in range(self.seeds) for label in self.variants]
        missing = [run for run in runs if not self._path(*run).exists()]
        if missing or self.overrides:
            self._require_same_settings()
        for wait in (False, True):
            for label, seed in missing:
                path = self._path(label, seed)
                try:
                    with FileLock(path.with_name(f".{path.stem}.lock"), blocking=wait):
                        if not path.exists():
                            self._fit(self.variants[label], seed, path)
                            yield path
                except Timeout:
                    continue

    def load(self, label: str) -> list[models.Denoiser]:
        """One variant's models."""
        found = [models.load(self._path(label, seed)) for seed in range(self.seeds)]
        for seed, model in enumerate(found):
            if model.config | self.variants[label].options != model.config:
                raise InputError(f"{self._path(label, seed)} was trained with other options: delete it")
        return found

    def _path(self, label: str, seed: int) -> Path:
        return self.folder / f"{quote_plus(label)}.{seed}.safetensors"

    def _require_same_settings(self) -> None:
        """Variants that were trained differently cannot be compared."""
        settings = {"config": self.config.read_text("utf-8", "replace"), "overrides": list(self.overrides)}
        record = self.folder / "settings.json"
        self.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self.folder / ".settings.lock"):
            if not record.exists() or not any(self.folder.glob("*.safetensors")):
                record.write_text(json.dumps(settings, indent=2))
            elif json.loads(record.read_bytes()) != settings:
                raise InputError(f"the runs so far have the settings in {record}: use those, or other --runs")

    def _fit(self, variant: Variant, seed: int, path: Path) -> None:
        from tdenoise.training.command import launch

        with TemporaryDirectory(prefix=".", dir=self.folder) as scratch:
            arguments = [
                *(f"config={self.config}", "data.validation=[]", "trainer.limit_val_batches=0", "trainer.devices=1"),
                *(f"trainer.{name}=false" for name in QUIET),
                *self.overrides,
                *(f"model.options.{name}={json.dumps(value)}" for name, value in variant.options.items()),
                *(f"seed_everything={seed}", f"data.seed={seed}", f"trainer.default_root_dir={scratch}"),
            ]
            run = launch(["fit", *(f"--{argument}" for argument in arguments)])
            Path(run.trainer.log_dir or scratch, "config.yaml").replace(path.with_suffix(".yaml"))
            models.save(run.model.denoiser, path)
        del run
        gc.collect()  # a run holds its clips on the device, in cycles of references
        torch.cuda.empty_cache()
