"""Noisebase and BMFR, on files in their formats. A camera slides along a patterned wall at z = -DISTANCE."""

import numpy as np
import pytest
import torch
import zarr
from zarr.storage import ZipStore

from tdenoise import InputError
from tdenoise.io import write_frame
from tdenoise.training.sources import find_clips

WIDTH, HEIGHT, FOCAL, DISTANCE = 64, 32, 40.0, 5.0
PIXEL = DISTANCE / FOCAL
SLIDE = np.array([3 * PIXEL, PIXEL, 0])
"""Right and up, so that the wall was 3 pixels further right and 1 higher a frame ago."""
LENS = np.array([[2 * FOCAL / WIDTH, 0, 0, 0], [0, 2 * FOCAL / HEIGHT, 0, 0], [0, 0, 1, -0.1], [0, 0, 1, 0]])


def wall(t, columns, rows):
    """The positions that frame t sees at points of the screen, with row 0 on top."""
    x, y = (columns - WIDTH / 2) * PIXEL, (HEIGHT / 2 - rows) * PIXEL
    return np.stack([x + t * SLIDE[0], y + t * SLIDE[1], np.full_like(x, -DISTANCE)])


def noisebase_frame(t, samples=16, size=16):
    """The crop moves down by 2 pixels a frame, the wall drifts right by 1, and the top row is sky."""
    rng, offset = np.random.default_rng(t), np.array([2 * t, 20])
    rows, columns, sample = np.indices((size, size, samples))
    position = wall(t, columns + offset[1] + rng.random(rows.shape), rows + offset[0] + rng.random(rows.shape))
    solid = rows > 0
    # Over the exposures 0 to log 256, the fourth byte 127 is a scale of 16, and 255 one of 256.
    rgbe = np.stack([sample + 1, 0 * sample + 51, 0 * sample, np.where(columns < 8, 127, 255)])
    numbers = {
        "exposure": [0, np.log(256)],
        "reference": np.full((3, size, size), 9),
        "position": position * solid,
        "motion": np.stack([-PIXEL * solid, 0 * solid, 0 * solid]),
        "camera_position": t * SLIDE,
        "camera_target": t * SLIDE - [0, 0, 2],
        "camera_up": [0, 1, 0],
        "proj_mat": LENS,
    }
    return {name: np.array(value, np.float32) for name, value in numbers.items()} | {
        "color": rgbe.astype(np.uint8),
        "normal": np.stack([0 * solid, 0 * solid, solid]).astype(np.float16),
        "diffuse": np.full((3, *rows.shape), 0.5, np.float16),
        "crop_offset": offset.astype(np.int32),
    }


def write_zarr(path, arrays):
    with ZipStore(path, mode="w") as store:
        file = zarr.create_group(store, zarr_format=2)
        for name, array in arrays.items():
            file.create_array(name, data=array, compressors={"id": "blosc", "cname": "lz4hc", "clevel": 9})


@pytest.mark.parametrize("form", ["a file for the sequence", "a file for each frame"])
def test_noisebase(tmp_path, form):
    frames = [noisebase_frame(t) for t in range(3)]
    if "sequence" in form:
        write_zarr(tmp_path / "scene0000.zip", {name: np.stack([f[name] for f in frames]) for name in frames[0]})
    else:
        for t, arrays in enumerate(frames):
            write_zarr(tmp_path / f"frame{t:04d}.zip", arrays)
    (clip,) = (read() for read in find_clips(tmp_path, 3, 16).values())

    radiance = 9 * clip.color.float() / clip.reference.float()
    # The means of samples 1 to 4, 5, 6 to 7, and 8 to 15: no sample serves twice.
    assert (radiance[:, 1, 0, 5, 0] * 255 / 16).tolist() == pytest.approx([2.5, 5, 6.5, 11.5], rel=2e-3)
    assert radiance[0, 1, 1, 5, [0, 15]].tolist() == pytest.approx([16 / 5, 256 / 5], rel=2e-3)
    assert (clip.albedo == 0.5).all() and clip.has_reference.all()
    assert not clip.depth[:, :, 0].any() and (clip.depth[:, :, 1:] == 1).all()
    assert (clip.motion[1:, :, 1:] - torch.tensor([3 - 1, -1 + 2]).view(2, 1, 1)).abs().max() < 0.05


@pytest.mark.parametrize(("samples", "renders"), [(2, 1), (8, 3)])
def test_noisebase_with_few_samples(tmp_path, samples, renders):
    write_zarr(tmp_path / "frame0000.zip", noisebase_frame(0, samples))
    assert [len(read().color) for read in find_clips(tmp_path, 3, 16).values()] == [renders]


def test_bad_noisebase_files(tmp_path):
    path, arrays = tmp_path / "frame0000.zip", noisebase_frame(0)
    shuffled = np.random.default_rng(0).permuted(arrays["position"], axis=2)
    for write, message in [
        (lambda: path.write_text("half a download"), "not a zip file"),
        (lambda: write_zarr(path, {"color": arrays["color"]}), "no array 'diffuse'"),
        (lambda: write_zarr(path, arrays | {"position": shuffled}), "do not fit its camera"),
    ]:
        write()
        with pytest.raises(InputError, match=rf"frame0000\.zip.*{message}"):
            next(iter(find_clips(tmp_path, 3, 16).values()))()


def write_bmfr(folder, frames=11, matrices=11, upside_down=False):
    rng, blocks = np.random.default_rng(0), []
    rows, columns = np.indices((HEIGHT, WIDTH))
    for t in range(frames):
        position = wall(t, columns + rng.random(), (rows[::-1] if upside_down else rows) + rng.random())
        albedo = 0.5 + 0.4 * np.sin(position)
        images = {"color": 0 * albedo + 2, "albedo": albedo, "reference": 2 * albedo, "world_position": position}
        for name, image in (images | {"shading_normal": np.stack([0 * rows, 0 * rows, 0 * rows + 1])}).items():
            write_frame(folder / f"{name}{t}.exr", torch.tensor(image[None], dtype=torch.float32), half=False)
        view = np.diag([1.0, 1, -1, 1])
        view[:3, 3] = -t * SLIDE
        lines = ("{" + ", ".join(f"{x:.6f}" for x in row) + "}," for row in (LENS @ view).T)
        blocks.append(f"{{ // frame {t}\n" + "\n".join(lines) + "\n},\n")
    (folder / "camera_matrices.h").write_text(
        "const float position_limit_squared = 0.010000;\n"
        f"const float camera_matrices[{matrices}][4][4] = {{\n{''.join(blocks[:matrices])}}};\n"
        "const float pixel_offsets[1][2] = {\n{0.5, 0.5}, // frame 0\n};\n"
    )


@pytest.mark.parametrize("upside_down", [False, True])
def test_bmfr(tmp_path, upside_down):
    write_bmfr(tmp_path / "sponza" / "inputs", upside_down=upside_down)
    left, right = (read() for read in find_clips(tmp_path, 11, 32).values())
    for clip in (left, right):
        torch.testing.assert_close(clip.color, clip.reference)
        assert (clip.depth == 1).all()
        assert (clip.motion[1:] - torch.tensor([3, 1 if upside_down else -1]).view(2, 1, 1)).abs().max() < 0.01
    assert (left.albedo[0, 10, 0, :, 0] - left.albedo[0, 9, 0, :, 3]).abs().max() < 0.06  # 10 follows 9, not 1


def test_bad_bmfr_scenes(tmp_path):
    write_bmfr(tmp_path, frames=3, matrices=2)
    with pytest.raises(InputError, match="none for frame 2"):
        find_clips(tmp_path, 3, 32)
    (tmp_path / "camera_matrices.h").write_text("// camera_matrices = 1;")
    with pytest.raises(InputError, match="does not define camera_matrices"):
        find_clips(tmp_path, 3, 32)
