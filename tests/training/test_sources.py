import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch

from tdenoise import InputError, ops
from tdenoise.io import Shot, open_shot, write_frame
from tdenoise.training.data import ClipData
from tdenoise.training.sources import find_clips
from tdenoise.training.sources.stash import Stash
from tests.evaluation.shots import write_shot

BLENDER = Path(__file__).parents[3] / "shared" / "files" / "blender-5.0"


def read_all(folder, frames, size):
    return [read() for read in find_clips(folder, frames, size).values()]


def test_clip_files_are_found_in_order_unread_and_without_heavy_imports(tmp_path):
    names = ["b.safetensors", "a.safetensors", "more/c.safetensors"]
    for name in (*names, "d.partial", ".growing/noisy/1.exr"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "more" / "loop").symlink_to(tmp_path)
    script = (
        "import sys, pathlib; from tdenoise.training.sources import find_clips;"
        "print(*find_clips(pathlib.Path(sys.argv[1]), 4, 8), *{'tdenoise.io', 'zarr', 'cv2'} & sys.modules.keys())"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True)
    assert printed.split() == [str(tmp_path / name) for name in sorted(names)]


def test_tiles_cover_the_shot_and_keep_its_pixels(tmp_path):
    whole = write_shot(tmp_path / "shot", size=24)
    clips = read_all(tmp_path, frames=4, size=16)
    assert len(clips) == 4
    for clip, (y, x) in zip(clips, [(0, 0), (0, 8), (8, 0), (8, 8)], strict=True):
        tile = (..., slice(y, y + 16), slice(x, x + 16))
        gain = clips[0].color.float().mean() / whole.color[:1, ..., :16, :16].float().mean()
        assert clip.has_reference.tolist() == [True, False, True, True]
        assert clip.albedo.equal(whole.albedo[:1][tile]) and clip.motion.equal(whole.motion[tile])
        torch.testing.assert_close(clip.color, gain * whole.color[:1][tile], atol=1e-4, rtol=2e-3)
        torch.testing.assert_close(clip.reference[:, 2:], gain * whole.reference[:1, 2:][tile], atol=1e-4, rtol=2e-3)


def test_clips_end_on_the_references(tmp_path):
    write_shot(tmp_path, frames=12, referenced=[1, 9, 10])
    known = [clip.has_reference.tolist() for clip in read_all(tmp_path, frames=3, size=24)]
    assert known == [[True, False, False], [False, True, True]]


@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_any_exposure_and_unit_fit_half_floats(tmp_path, scale):
    write_shot(tmp_path / "a")
    write_shot(tmp_path / "b", scale=scale, depth_scale=scale)
    usual, scaled = read_all(tmp_path, frames=4, size=24)
    assert ops.brightness(scaled.reference[0, scaled.has_reference].float()).max().item() == pytest.approx(
        0.18, rel=0.01
    )
    torch.testing.assert_close((scaled.color, scaled.depth), (usual.color, usual.depth), atol=1e-4, rtol=2e-3)


def test_colour_alone_is_enough(tmp_path):
    for t, color in enumerate(write_shot(tmp_path).color[0], 1):
        write_frame(tmp_path / "noisy" / f"shot.{t:04d}.exr", color[None])
    (clip,) = read_all(tmp_path, frames=4, size=24)
    assert (clip.albedo == 1).all() and not clip.normal.any() and not clip.depth.any()
    assert clip.motion[1:, 0].median() > 0.5


@pytest.mark.skipif(not BLENDER.is_dir(), reason="needs files that Blender wrote")
def test_a_renderers_own_layout(tmp_path):
    shutil.copytree(BLENDER, tmp_path / "noisy")
    *_, frame = open_shot(BLENDER)
    write_frame(tmp_path / "reference" / "3.exr", ops.box_mean(frame.color, 1))
    clip = next(iter(find_clips(tmp_path, 3, 16).values()))()
    assert clip.motion[2].equal(frame.motion[0, :, :16, :16].half())
    assert clip.normal[0, 2].equal(frame.normal[0, :, :16, :16].half())


def test_each_file_is_decoded_once_and_only_when_asked_for(tmp_path, monkeypatch):
    for name in "ab":
        write_shot(tmp_path / name)
    decoded, load = [], Shot.load
    monkeypatch.setattr(Shot, "load", lambda shot, n: decoded.append(shot.files.paths[n]) or load(shot, n))
    readers = list(find_clips(tmp_path, 4, 8).values())
    assert len(readers) == 18 and not decoded
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda i: readers[i](), torch.randperm(18).tolist()))
    assert sorted(decoded) == sorted(tmp_path.rglob("*.exr"))


def test_a_full_stash_drops_its_oldest_files(make_clip, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    stash = Stash(share=0)
    for seed in (0, 1, 0):
        assert stash.take(str(seed), 0, lambda seed=seed: [make_clip(seed)]).color.equal(make_clip(seed).color)
        assert len(list(tmp_path.iterdir())) == 1
    del stash
    assert not list(tmp_path.iterdir())


def test_shots_train_and_an_overlap_with_validation_shows_through_links(tmp_path):
    for seed, name in enumerate(["train/a", "train/b", "validation/c"]):
        write_shot(tmp_path / name, seed)
    folders = [tmp_path / "train"], [tmp_path / "validation"]
    data = ClipData(*folders, lanes=2, window=2, crop=12, clip_frames=4, clip_size=16, steps_per_epoch=2)
    data.setup("fit")
    assert sum(batch.scored.sum() for batch in data.batches(0, 0, torch.device("cpu"))) > 0
    (tmp_path / "validation" / "other").symlink_to(tmp_path / "train" / "b")
    with pytest.raises(InputError, match=r"train/b/noisy.* both"):
        data.setup("fit")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (shutil.rmtree, "holds no training data"),
        (lambda shot: shutil.rmtree(shot / "reference"), "has no folder reference"),
        (lambda shot: (shot / "noisy/shot.0003.exr").unlink(), "lacks frame 3"),
        (lambda shot: shutil.copy(shot / "noisy/shot.0003.exr", shot / "reference"), "another seed"),
        (lambda shot: write_frame(shot / "reference/shot.0003.exr", torch.ones(1, 3, 9, 9)), "frame 3 .* is 9×9"),
        (lambda shot: write_shot(shot, size=8), "smaller than the clip_size"),
    ],
)
def test_bad_shots(tmp_path, spoil, message):
    write_shot(tmp_path / "shot")
    spoil(tmp_path / "shot")
    with pytest.raises(InputError, match=message):
        read_all(tmp_path, frames=4, size=16)
