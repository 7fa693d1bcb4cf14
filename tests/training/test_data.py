from dataclasses import fields, replace
from itertools import pairwise

import pytest
import torch

from tdenoise import InputError, ops
from tdenoise.training.clip import Clip
from tdenoise.training.data import ClipData
from tdenoise.training.episodes import Chances

PLAIN = Chances(**{field.name: 0 for field in fields(Chances)})
CPU = torch.device("cpu")


def batches(folder, epoch=0, rank=0, **options):
    options = {"lanes": 8, "window": 3, "crop": 16, "steps_per_epoch": 6, "chances": PLAIN} | options
    return list(ClipData([folder], **options).batches(epoch, rank, CPU))


def joined(windows):
    return type(windows[0])(*(torch.cat(field) for field in zip(*windows, strict=True))).unbind()


def test_motion_stays_right_under_flips_transposes_and_reversal(clips):
    frames = joined(batches(clips / "train", episodes=[6], lanes=32))
    assert len({tuple(frame.motion[i, :, 0, 0].tolist()) for frame in frames for i in range(32)}) == 8
    for before, now in pairwise(frames):
        difference = ops.warp(before.targets, now.motion) - now.targets
        assert difference[..., 2:-2, 2:-2].abs().max() < 1e-4


def test_history_is_kept_within_an_episode_only(clips):
    windows = batches(clips / "train", episodes=[2])
    assert [int(window.keep_history[0].sum()) for window in windows] == [0, 8] * 3
    assert [int(window.first.sum()) for window in windows] == [8, 0] * 3


def test_an_epoch_depends_on_its_number_and_rank_alone(clips):
    def colors(epoch, rank):
        return batches(clips / "train", epoch, rank, chances=Chances())[-1].color

    assert torch.equal(colors(1, 0), colors(1, 0))
    assert not torch.equal(colors(1, 0), colors(2, 0))
    assert not torch.equal(colors(1, 0), colors(1, 1))


def test_a_frame_seen_again_has_new_noise(clips):
    frames = joined(batches(clips / "train", episodes=[2], lanes=1))[:6]
    again = [(a, b) for i, a in enumerate(frames) for b in frames[:i] if torch.equal(a.targets, b.targets)]
    assert again
    assert not any(torch.equal(a.color, b.color) for a, b in again)


def test_missing_guides_look_as_they_do_to_a_model(clips):
    batch = batches(clips / "train", chances=replace(PLAIN, color_only=1))[0]
    assert (batch.albedo == 1).all()
    assert not batch.normal.any() and not batch.depth.any() and not batch.motion.any()
    assert batch.true_motion.all()


def test_frames_without_a_reference_are_not_scored(make_clip, tmp_path):
    known = torch.tensor([False, False, True])
    clip = replace(make_clip(0, frames=3), has_reference=known, forward_motion=None)
    clip.save(tmp_path / "a.safetensors")
    for batch in batches(tmp_path):
        assert torch.equal(batch.scored, known[:, None].expand(3, 8).float())


def test_validation_clips_cannot_be_trained_on(clips):
    with pytest.raises(InputError, match="both the training and the validation"):
        ClipData([clips / "train", clips / "validation"], [clips / "validation"]).setup("fit")


def test_a_crop_too_large_is_named(clips):
    with pytest.raises(InputError, match="crop of 99"):
        batches(clips / "train", crop=99)


def test_a_foreign_file_is_named(tmp_path):
    (tmp_path / "a.safetensors").write_text("hello")
    with pytest.raises(InputError, match=r"a\.safetensors"):
        Clip.load(tmp_path / "a.safetensors")


def test_a_teacher_cleans_the_references(make_clip, tmp_path):
    clip = make_clip(0)
    replace(clip, reference=clip.color.flip(0), has_reference=torch.tensor([False, True, True, True])).save(
        tmp_path / "a.safetensors"
    )
    (noisy,), (cleaned,) = (batches(tmp_path, steps_per_epoch=1, teacher=name) for name in (None, "kpcn-fast"))
    before, after = (batch.targets[batch.scored > 0].chunk(2, 1) for batch in (noisy, cleaned))
    assert torch.equal(noisy.color, cleaned.color)
    assert (after[0] - after[1]).std() < 0.5 * (before[0] - before[1]).std()


def test_quiet_episodes_scale_the_noise_down(clips):
    def noise(quiet):
        (batch,) = batches(clips / "train", steps_per_epoch=1, lanes=32, chances=replace(PLAIN, quiet=quiet))
        return (batch.color / batch.targets.unflatten(2, (2, 3)).mean(2)).std((0, 2, 3, 4))

    shares = noise(1) / noise(0).mean()
    fine = shares < 0.01  # these clips' references have no noise
    assert 0.15 < fine.float().mean() < 0.65
    assert shares[~fine].min() > 0.035 and shares.max() < 0.65 and shares[~fine].std() > 0.05
