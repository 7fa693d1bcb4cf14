import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import tdenoise
from tdenoise.models import ARCHITECTURES, KPCN, load_merge
from tdenoise.models.constants import all_constants
from tdenoise.training.command import launch

ROOT = Path(__file__).parents[2]


def arguments(clips, folder, *more, config="tiny", steps=6):
    return [
        *("fit", "--config", str(ROOT / "configs" / f"{config}.yaml")),
        *(f"--data.{name}={json.dumps([str(clips / name)])}" for name in ("train", "validation")),
        *("--data.crop=16", "--data.lanes=2", "--data.window=3", "--data.steps_per_epoch=3", "--data.compile=false"),
        *(f"--trainer.default_root_dir={folder}", f"--trainer.max_steps={steps}", "--trainer.log_every_n_steps=1"),
        *("--trainer.accelerator=cpu", "--trainer.enable_progress_bar=false", "--trainer.check_val_every_n_epoch=1"),
        "--model.compile=false",
        *more,
    ]


def test_training_lowers_the_error_and_writes_a_model(clips, tmp_path):
    untrained = launch(arguments(clips, tmp_path, "--model.learning_rate=0", steps=3)).trainer.callback_metrics
    trainer = launch(arguments(clips, tmp_path, "--data.steps_per_epoch=40", steps=40)).trainer
    assert trainer.callback_metrics["validation/psnr"] > untrained["validation/psnr"] + 0.5
    assert tdenoise.load(Path(trainer.log_dir) / "model.safetensors").config["widths"] == [16, 24]


def test_resuming_is_exact(clips, tmp_path):
    keep_all = {"class_path": "ModelCheckpoint", "init_args": {"save_top_k": -1}}
    whole = launch(arguments(clips, tmp_path / "whole", f"--trainer.callbacks={json.dumps([keep_all])}"))
    halfway = next((tmp_path / "whole").rglob("*step=3.ckpt"))
    resumed = launch(arguments(clips, tmp_path / "resumed", f"--ckpt_path={halfway}"))
    torch.testing.assert_close(resumed.model.state_dict(), whole.model.state_dict(), rtol=0, atol=0)


def test_fine_tuning_moves_every_sigma_and_logs_it(clips, tmp_path):
    run = launch(arguments(clips, tmp_path, "--model.start_from=svgf", config="learned"))
    before, after = tdenoise.load("svgf").constants(), run.model.denoiser.constants()
    assert all((before[name] != after[name]).all() for name in before if "sigma" in name)
    tags = EventAccumulator(run.trainer.log_dir).Reload().Tags()
    assert {"loss", "constants/alpha", "constants/luminance_sigma/0", "validation/flicker"} <= set(tags["scalars"])
    assert tags["images"]


@pytest.mark.parametrize("config", ["kpcn", "kpcn-fast", "merge", "autoencoder"])
def test_the_shipped_configs_run_in_mixed_precision(clips, tmp_path, config):
    run = launch(arguments(clips, tmp_path, config=config, steps=1))
    assert run.trainer.precision == "bf16-mixed"
    assert all(weight.grad is not None and weight.grad.any() for weight in run.model.trained.parameters())


@pytest.mark.parametrize(
    ("architecture", "constant"),
    [("taa", "clamp_k"), ("regression", "pilot_ridge"), ("relax", "specular.luminance_sigma")],
)
def test_the_other_classic_models_learn(make_clip, tmp_path, architecture, constant):
    for seed, folder in enumerate(("train", "validation")):
        clip = make_clip(seed)
        guides = torch.rand(2, 4, 7, 24, 24).half()
        (tmp_path / folder).mkdir()
        replace(clip, passes=torch.cat([clip.color / 3, clip.color / 4, guides], 2)).save(
            tmp_path / folder / "a.safetensors"
        )
    run = launch(arguments(tmp_path, tmp_path, f"--model.architecture={architecture}", config="relax", steps=3))
    trained = tdenoise.load(Path(run.trainer.log_dir) / "model.safetensors")
    before, after = (all_constants(model) for model in (ARCHITECTURES[architecture](), trained))
    assert (before[constant] != after[constant]).all()


def test_a_merge_learns_while_its_network_stays_frozen(clips, tmp_path):
    tdenoise.save(network := KPCN([8, 8], 4, [1]), tmp_path / "network.safetensors")
    options = f"--model.start_from={tmp_path / 'network.safetensors'}", "--model.merge.widths=[8, 8]"
    options += ("--trainer.precision=32", "--model.warmup_steps=2", "--model.learning_rate=0.02", "--data.reuse=5")
    untrained = launch(arguments(clips, tmp_path, *options, "--model.learning_rate=0", config="merge", steps=3))
    run = launch(arguments(clips, tmp_path, *options, "--data.steps_per_epoch=50", config="merge", steps=50))
    before, after = (each.trainer.callback_metrics["validation/psnr"] for each in (untrained, run))
    assert after > before + 0.3
    torch.testing.assert_close(run.model.denoiser.state_dict(), network.state_dict(), rtol=0, atol=0)
    assert load_merge(Path(run.trainer.log_dir) / "merge.safetensors").config["widths"] == [8, 8]


def test_two_processes_train_together(clips, tmp_path):
    command = [sys.executable, ROOT / "train.py", *arguments(clips, tmp_path, "--trainer.devices=2", steps=3)]
    subprocess.run([*command, "--trainer.strategy=ddp"], check=True, timeout=200, capture_output=True)
    together = tdenoise.load(next(tmp_path.rglob("model.safetensors")))
    alone = launch(arguments(clips, tmp_path / "alone", steps=3)).model.denoiser
    difference = (together.network.unet.stem.weight - alone.network.unet.stem.weight).abs().max()
    assert 1e-3 < difference < 0.05  # the same start, but the second process's batches have counted
