import numpy as np
import OpenEXR
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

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
    window,
    write,
    write_parts,
    write_shot,
)


def last_image(folder, name, numbers=(1, 2, 3), change=lambda images: images, **options):
    assert denoise(write_shot(folder / f"{name}-in", numbers, change, **options), folder / name) == 0
    return rgb(folder / name / f"shot.{numbers[-1]:04d}.exr")


@pytest.mark.parametrize("numbers", [[1], [-1, 0, 1], [9, 10, 14]])
def test_every_frame_is_written_cleaner(tmp_path, capsys, numbers):
    last_image(tmp_path, "out", numbers)
    assert capsys.readouterr().out == f"{tmp_path / 'out'}: {len(numbers)} frame{'s' * (len(numbers) > 1)} written\n"
    for n in numbers:
        images = scene(n)
        assert rms(rgb(tmp_path / f"out/shot.{n:04d}.exr"), images["albedo"]) < 0.4 * rms(
            images["color"], images["albedo"]
        )


def test_bad_pixels_do_not_spread(tmp_path, capsys):
    def spoiled(images):
        for i, image in enumerate(images.values()):
            image[:, 10 + i, 10], image[:, 30, 40 + i] = np.nan, np.inf
        return images

    assert rms(last_image(tmp_path, "bad", change=spoiled), last_image(tmp_path, "good")) < 2e-3
    assert "72 NaN or infinite values" in capsys.readouterr().out


def test_negative_values_keep_their_sign(tmp_path):
    gamut = np.float32([1, 1, -0.3]).reshape(3, 1, 1)
    image = last_image(tmp_path, "out", change=lambda images: images | {"color": images["color"] * gamut})
    assert rms(image[2], -0.3 * scene(3)["albedo"][2]) < 0.04


def test_dark_frames_are_as_clean_as_bright_ones(tmp_path):
    dark = last_image(tmp_path, "dark", change=lambda images: images | {"color": images["color"] * 1e-4, "motion": ()})
    assert rms(dark * 1e4, last_image(tmp_path, "bright", change=lambda images: images | {"motion": ()})) < 1e-3


def test_one_seed_is_no_worse_than_single_frames_and_gets_a_hint(tmp_path, capsys):
    still = {"seed": 0, "pan": (0, 0)}
    clean, single = scene(0)["albedo"], last_image(tmp_path, "single", [1], **still)
    assert rms(last_image(tmp_path, "out", range(5), **still), clean) <= 1.02 * rms(single, clean)
    assert "animate the seed" in capsys.readouterr().out


def test_a_moving_reflection_leaves_no_trail(tmp_path):
    for n in range(4):
        images = scene(n, (0, 0))
        images["color"][:, 16:32, 16 * n : 16 * n + 16] *= 10
        write(tmp_path / f"in/a.{n}.exr", channels(images))
    assert denoise(tmp_path / "in", tmp_path) == 0
    left_behind = np.s_[:, 18:30, 18:42]
    assert rgb(tmp_path / "a.3.exr")[left_behind].mean() < 1.15 * images["albedo"][left_behind].mean()


@settings(derandomize=True, database=None, deadline=None, max_examples=6)
@given(margins=st.lists(st.tuples(*[st.sampled_from([0, 1, 6])] * 4), min_size=4, max_size=4))
def test_history_follows_a_changing_data_window(tmp_path_factory, margins):
    folder = tmp_path_factory.mktemp("windows")
    for n, (left, top, right, bottom) in enumerate(margins):
        inside = np.s_[:, top : HEIGHT - bottom, left : WIDTH - right]
        data = window(left, top, WIDTH - left - right, HEIGHT - top - bottom)
        planes = channels({role: image[inside] for role, image in scene(n).items()})
        write(folder / f"in/a.{n}.exr", planes, dataWindow=data, displayWindow=window(0, 0, WIDTH, HEIGHT))
    assert denoise(folder / "in", folder) == 0
    assert changed_channels(folder / "in/a.3.exr", folder / "a.3.exr") == {"R", "G", "B"}
    middle = np.s_[:, 20:28, 20:50]
    found = np.pad(rgb(folder / "a.3.exr"), ((0, 0), (top, bottom), (left, right)))[middle]
    whole, fresh = (last_image(folder, name, numbers)[middle] for name, numbers in (("all", range(4)), ("one", [3])))
    assert rms(found, whole) < 0.2 * rms(fresh, whole)


@pytest.mark.parametrize("storage", ["view layers", "multi-view", "a part an eye", "a part a layer"])
def test_every_layer_and_eye_has_its_own_guides_and_history(tmp_path, storage):
    names = {
        "color": "Combined",
        "albedo": "Denoising Albedo",
        "normal": "Normal",
        "depth": "Depth",
        "motion": "motion",
    }
    for n in (1, 2):
        left, right, path = scene(n), scene(n + 20), tmp_path / f"in/a.{n}.exr"
        if storage == "view layers":
            a, b = (
                {role: f"{s}.{name}.{PLAIN[role].split('.')[1]}" for role, name in names.items()} for s in ("a", "b.1")
            )
            write(path, channels(left, a) | channels(right, b))
            results = [("a.Combined.", 0), ("b.1.Combined.", 0)]
        elif storage == "multi-view":
            of_right = {role: name.replace(".", ".right.").lstrip(".") for role, name in PLAIN.items()}
            write(path, channels(left) | channels(right, of_right), multiView=["left", "right"])
            results = [("", 0), ("right.", 0)]
        else:
            views = [{"view": eye} if storage == "a part an eye" else {} for eye in ("left", "right")]
            write_parts(path, [("left", channels(left), views[0]), ("right", channels(right), views[1])])
            results = [("", 0), ("", 1)]
    assert denoise(tmp_path / "in", tmp_path) == 0
    for first, result in zip((1, 21), results, strict=True):
        np.testing.assert_array_equal(
            rgb(tmp_path / "a.2.exr", *result), last_image(tmp_path, f"alone{first}", (first, first + 1))
        )


def test_noisy_image_is_read_and_kept(tmp_path):
    images = scene(1) | {"theirs": np.zeros((3, HEIGHT, WIDTH), "f")}
    names = {"color": "L.Noisy Image.RGB", "theirs": "L.Combined.RGB", "albedo": "L.Denoising Albedo.RGB"}
    path = write(tmp_path / "in/a.exr", channels(images, names))
    assert denoise(path, tmp_path) == 0
    assert changed_channels(path, tmp_path / "a.exr") == {f"L.Combined.{c}" for c in "RGB"}
    assert rms(rgb(tmp_path / "a.exr", "L.Combined."), images["albedo"]) < 0.1


def test_missing_guides_get_one_line_of_advice(tmp_path, capsys):
    for n in (1, 2):
        write(tmp_path / f"in/a.{n}.exr", channels(scene(n), {"color": "ViewLayer.Combined.RGB"}))
    assert denoise(tmp_path / "in", tmp_path) == 0
    (advice,) = [line for line in capsys.readouterr().out.splitlines() if "Denoising Data" in line]
    assert "no albedo, normal, depth, motion" in advice


def test_a_still_shot_with_vectors_needs_no_advice(tmp_path, capsys):
    last_image(tmp_path, "out", pan=(0, 0))
    assert len(capsys.readouterr().out.splitlines()) == 1


@pytest.mark.parametrize("damage", [lambda data: data[:-100], lambda data: b"", lambda data: b"\x89PNG" + data])
def test_a_bad_file_is_named_and_the_others_are_written(tmp_path, capsys, damage):
    path = write_shot(tmp_path / "in") / "shot.0002.exr"
    path.write_bytes(damage(path.read_bytes()))
    assert denoise(tmp_path / "in", tmp_path) == 1
    assert sorted(path.name for path in tmp_path.glob("*.exr")) == ["shot.0001.exr", "shot.0003.exr"]
    (line,) = capsys.readouterr().err.splitlines()
    assert str(path) in line


@pytest.mark.parametrize(
    ("source", "options", "cause"),
    [
        ("nowhere", [], "matches no file"),
        ("in/other.####.exr", [], "matches no file"),
        ("empty", [], "holds no EXR files"),
        ("in", ["--frames", "7-9"], "has only frames 1 to 3"),
        ("in", ["--device", "tpu"], "no device tpu"),
        ("in", ["--model", "best"], "best"),
        ("in", ["--albedo", "paint"], "no albedo layer 'paint'"),
        ("in", ["--albedo", "paint.####.exr"], "matches no file"),
    ],
)
def test_bad_arguments_get_one_line(tmp_path, capsys, source, options, cause):
    write_shot(tmp_path / "in")
    (tmp_path / "empty").mkdir()
    assert denoise(tmp_path / source, tmp_path / "out", *options) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert not (tmp_path / "out").exists()


def test_deep_files_are_refused(tmp_path, capsys):
    samples = np.empty((2, 2), object)
    for index in np.ndindex(2, 2):
        samples[index] = np.ones(2, "f")
    header = {"type": OpenEXR.deepscanline, "compression": OpenEXR.ZIPS_COMPRESSION}
    assert denoise(write(tmp_path / "in/a.exr", dict.fromkeys("RGBZ", samples), **header), tmp_path) == 1
    assert "a.exr is a deep image" in capsys.readouterr().err


@needs_shared
@pytest.mark.parametrize("folder", sorted(SHARED.glob("files/*")), ids=lambda folder: folder.name)
def test_real_files_lose_nothing(tmp_path, capsys, folder):
    assert denoise(folder, tmp_path) == int(folder.name == "arnold")
    assert ("deep.exr" in capsys.readouterr().err) == (folder.name == "arnold")
    for path in set(folder.iterdir()) - {folder / "deep.exr"}:
        names = {name for part in read(path).parts for name in part.channels}
        beauty = {name for name in names if name.split("Combined.")[-1] in ("R", "G", "B")}
        assert changed_channels(path, tmp_path / path.name) == (
            set() if folder.name == "vray" else beauty
        )  # it is black
