"""`--passes`, `--alpha` and `--strength`."""

import numpy as np
import pytest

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

FAST = "--model", "kpcn-fast"
MODES = {"svgf": (), "two-way": FAST, "causal, tiled": (*FAST, "--causal", "--max-memory", "1M")}
every_mode = pytest.mark.parametrize("mode", MODES.values(), ids=MODES)


def write_passes(folder, names):
    """Two frames whose colour is `direct` times `paint`, plus `glow`."""
    for n in (1, 2):
        images = scene(n)
        paint = images["albedo"] * (np.arange(WIDTH) < 60).astype("f")
        direct = 0.7 * images["color"] / images["albedo"]
        passes = {"direct": direct, "paint": paint, "lit": direct * paint, "glow": images["color"] - direct * paint}
        write(folder / f"a.{n}.exr", channels(images | passes, names))
    return folder


@every_mode
def test_cycles_passes_recombine_to_the_beauty(tmp_path, mode):
    layers = {"color": "Combined", "albedo": "Denoising Albedo", "direct": "DiffDir", "paint": "DiffCol"}
    layers |= {"glow": "Emit", "lit": "Combined_key"}
    shot = write_passes(tmp_path / "in", {role: f"L.{layer}.RGB" for role, layer in layers.items()})
    assert denoise(shot, tmp_path, "--passes", *mode) == 0
    out = {role: rgb(tmp_path / "a.2.exr", f"L.{layer}.") for role, layer in layers.items()}
    assert rms(out["direct"] * out["paint"] + out["glow"], out["color"]) < 1e-4
    assert rms(out["lit"] + out["glow"], out["color"]) < 1e-5
    assert rms(out["direct"][..., :60], 0.7) < 0.1
    np.testing.assert_array_equal(out["albedo"], scene(2)["albedo"])


def test_only_known_or_named_passes_change_and_the_beauty_is_the_same(tmp_path):
    shot = write_passes(tmp_path / "in", PLAIN | {"lit": "diffuse.RGB", "glow": "neon.RGB", "paint": "matte.RGB"})
    runs = {(): "", ("--passes",): "diffuse", ("--pass", "ne*"): "neon", ("--passes", "--pass", "neon"): "diffuse neon"}
    for i, (options, layers) in enumerate(runs.items()):
        assert denoise(shot, tmp_path / str(i), *options) == 0
        changed = changed_channels(shot / "a.2.exr", tmp_path / f"{i}/a.2.exr")
        assert {name.rpartition(".")[0] for name in changed} == {"", *layers.split()}
        np.testing.assert_array_equal(rgb(tmp_path / f"{i}/a.2.exr"), rgb(tmp_path / "0/a.2.exr"))
    assert denoise(shot, tmp_path / "0", "--passes") == 1  # those results are of other settings


@every_mode
def test_alpha_gets_cleaner_and_stays_exact_where_it_was(tmp_path, mode):
    coverage = np.broadcast_to(np.clip((np.arange(WIDTH) - 25) / 30, 0, 1), (1, HEIGHT, WIDTH))
    for n in (1, 2, 3):
        images, alpha = scene(n, (0, 0)), np.float32(np.random.default_rng(n).binomial(4, coverage) / 4)
        images |= {role: images[role] * alpha for role in ("color", "albedo", "normal")} | {"alpha": alpha}
        write(tmp_path / f"in/a.{n}.exr", channels(images, PLAIN | {"alpha": ".A"}))
    assert denoise(tmp_path / "in", tmp_path, "--alpha", *mode) == 0
    filtered = read(tmp_path / "a.3.exr").channels()["A"].pixels
    assert rms(filtered, coverage) < 0.6 * rms(alpha, coverage)
    assert (filtered[:, 58:] == 1).all()
    assert not filtered[:, :22].any()
    assert not rgb(tmp_path / "a.3.exr")[..., :22].any()


def test_strength_blends_the_input_back_but_not_into_the_history(tmp_path):
    shot = write_passes(tmp_path / "in", PLAIN | {"lit": "diffuse.RGB"})
    for strength in ("1", "0.25"):
        assert denoise(shot, tmp_path / strength, "--passes", "--strength", strength) == 0
    for layer in ("", "diffuse."):
        noisy, full, weak = (rgb(tmp_path / folder / "a.2.exr", layer) for folder in ("in", "1", "0.25"))
        assert rms(weak, 0.75 * noisy + 0.25 * full) < 1e-6
    assert denoise(shot, tmp_path / "1", "--passes", "--strength", "0.25") == 1
    with pytest.raises(SystemExit):
        denoise(shot, tmp_path / "out", "--strength", "1.5")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--passes"], "no known light pass"),
        (["--pass", "albedo"], "no light layer 'albedo'"),
        (["--alpha"], "has no alpha"),
        (["--merge", "prior"], "a merge has no use here"),
    ],
)
def test_what_is_not_there_is_refused(tmp_path, capsys, options, cause):
    assert denoise(write_shot(tmp_path / "in", [1]), tmp_path / "out", *options) == 1
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_direct_light_needs_its_colour(tmp_path, capsys):
    shot = write_passes(tmp_path / "in", {"color": "L.Combined.RGB", "direct": "L.Glossy Direct.RGB"})
    assert denoise(shot, tmp_path / "out", "--passes") == 1
    assert "lacks the pass Glossy Color" in capsys.readouterr().err


@needs_shared
def test_blenders_own_passes_recombine(tmp_path):
    assert denoise(SHARED / "files/blender-5.0-passes", tmp_path, "--passes", "--alpha", *FAST) == 0
    planes = {name: x.pixels for part in read(tmp_path / "garden.0002.exr").parts for name, x in part.channels.items()}

    def layer(name):
        return np.float32([planes[f"ViewLayer.{name}.{component}"] for component in "RGB"])

    lobes = ("Diffuse", "Glossy", "Transmission")
    lit = sum((layer(f"{x} Direct") + layer(f"{x} Indirect")) * layer(f"{x} Color") for x in lobes)
    assert rms(lit + layer("Emission") + layer("Environment"), layer("Combined")) < 0.02
    assert (planes["ViewLayer.Combined.A"][-20:] == 1).all()  # the ground
