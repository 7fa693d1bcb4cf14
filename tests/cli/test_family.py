"""`--upsample`, `--sample-map`, and the passes that `relax` reads."""

import numpy as np
import pytest

from tdenoise.io import open_shot, write_frame
from tests.io.renders import (
    HEIGHT,
    PLAIN,
    SHARED,
    WIDTH,
    changed_channels,
    channels,
    denoise,
    needs_shared,
    read,
    rgb,
    rms,
    scene,
    write,
    write_shot,
)
from tests.models.test_family import noisy_frame


def write_small(folder, numbers=(1, 2, 3), width=WIDTH):
    for n in numbers:
        color = scene(n)["color"][..., :width].reshape(3, HEIGHT // 2, 2, -1, 2).mean((2, 4))
        write(folder / f"small.{n}.exr", channels({"color": color}))
    return folder


@pytest.mark.parametrize("model", ["svgf", "kpcn-fast"])
def test_upsampling_takes_the_colour_from_the_small_render(tmp_path, model):
    guides = write_shot(tmp_path / "in", change=lambda images: images | {"color": 0 * images["color"]})
    assert denoise(guides, tmp_path / "out", "--upsample", write_small(tmp_path / "small"), "--model", model) == 0
    assert changed_channels(guides / "shot.0003.exr", tmp_path / "out/shot.0003.exr") == {"R", "G", "B"}
    assert rms(rgb(tmp_path / "out/shot.0003.exr"), scene(3)["albedo"]) < rms(scene(3)["color"], scene(3)["albedo"]) / 3


def test_upsampling_refuses_what_does_not_fit(tmp_path, capsys):
    guides, small = write_shot(tmp_path / "in"), write_small(tmp_path / "small", (1, 2))
    for source, options, message in [
        (guides, [write_small(tmp_path / "narrow", width=60)], "is not a smaller render"),
        (guides, [small], "has no frame 3"),
        (guides, [small, "--alpha"], "for the beauty alone"),
        (small, [small], "neither albedo nor normals"),
    ]:
        assert denoise(source, tmp_path / "out", "--overwrite", "--upsample", *options) == 1
        assert message in capsys.readouterr().err


@pytest.mark.parametrize("layer", ["", "View."])
def test_the_sample_map_is_a_further_layer(tmp_path, layer):
    images = scene(1)
    images["color"][..., 40:] = images["albedo"][..., 40:]
    names = {"color": "View.Combined.RGB", "albedo": "View.Denoising Albedo.RGB"} if layer else PLAIN
    source = write(tmp_path / "in/a.exr", channels(images, names))
    assert denoise(source, tmp_path / "out", "--sample-map") == 0
    planes = read(tmp_path / "out/a.exr").channels()
    assert planes.keys() - read(source).channels().keys() == {f"{layer}sample_density.Y"}
    density = planes[f"{layer}sample_density.Y"].pixels.astype(np.float32)
    assert density.mean() == pytest.approx(1, abs=0.01)
    assert density[:, :36].mean() > 3 * density[:, 46:].mean()
    assert denoise(tmp_path / "out/a.exr", tmp_path / "again", "--sample-map") == 1


def test_passes_are_written_and_read_back_only_when_asked(tmp_path):
    write_frame(tmp_path / "a.exr", frame := noisy_frame(), half=False)
    (plain,), (split,) = open_shot(tmp_path), open_shot(tmp_path, split=True)
    assert plain.specular is None
    for name in ("specular", "key_light", "roughness", "hit_distance", "penumbra", "shadow_motion"):
        np.testing.assert_array_equal(getattr(split, name), getattr(frame, name))


@needs_shared
def test_cycles_glossy_passes_become_the_specular_share():
    frame = next(iter(open_shot(SHARED / "files" / "blender-5.0-passes", split=True)))
    assert 0.01 < frame.specular.mean() / frame.color.mean() < 0.9
    assert (frame.color - frame.specular).quantile(0.01) > -0.01
