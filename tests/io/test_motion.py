import numpy as np
import pytest

from tdenoise.io import open_shot
from tests.io.renders import HEIGHT, PAN, SHARED, WIDTH, channels, needs_shared, scene, write, write_shot

SIZE = np.float32([WIDTH, HEIGHT]).reshape(2, 1, 1)
Y_UP = np.float32([1, -1]).reshape(2, 1, 1)
MISTAKES = {
    "negated": lambda m: -m,
    "y up": lambda m: m * Y_UP,
    "uv": lambda m: m / SIZE,
    "ndc": lambda m: 2 * m * Y_UP / SIZE,
    "quarter": lambda m: m / 4,
    "swapped": lambda m: m[::-1],
    "around grey": lambda m: 0.5 - m / SIZE,
}


def last_motion(folder):
    return list(open_shot(folder))[-1].motion[0].numpy()


def miss(motion, expected=PAN):
    """The typical distance from the truth, in pixels."""
    return np.median(np.linalg.norm(np.moveaxis(motion, 0, -1) - expected, axis=-1))


@pytest.mark.parametrize("mistake", MISTAKES)
def test_wrong_conventions_are_corrected(tmp_path, mistake):
    write_shot(tmp_path, (1, 2), lambda images: images | {"motion": MISTAKES[mistake](images["motion"])})
    assert miss(last_motion(tmp_path)) < 1e-3


def test_an_odd_scale_is_measured(tmp_path):
    write_shot(tmp_path, (1, 2), lambda images: images | {"motion": images["motion"] * 24})
    assert miss(last_motion(tmp_path)) < 0.1


def test_a_sign_that_shows_only_later_is_corrected_then(tmp_path):
    for n, (position, pan) in enumerate([((0, 0), (3, 0)), ((3, 0), (3, 0)), ((6, 2), (3, 2))]):
        motion = scene(1, pan)["motion"] * Y_UP
        write(tmp_path / f"a.{n}.exr", channels(scene(1, position, seed=n) | {"motion": motion}))
    assert miss(last_motion(tmp_path), (3, 2)) == 0


def with_mover(number, side):
    images, mover = scene(number, (0, 0)), scene(30)
    images["motion"][0, 10 : 10 + side, 10 + 2 * number : 10 + 2 * number + side] = -2
    for role in ("color", "albedo", "normal"):
        images[role][:, 10 : 10 + side, 10 + 2 * number : 10 + 2 * number + side] = mover[role][:, :side, :side]
    return images


def with_noisy_guides(number):
    images, random = scene(number, (1, 0)), np.random.default_rng(number)
    return images | {
        role: images[role] + random.normal(0, 0.5, (3, HEIGHT, WIDTH)).astype("f") for role in ("albedo", "normal")
    }


@pytest.mark.parametrize(
    "frame",
    [
        scene,
        lambda n: with_mover(n, 3),
        lambda n: with_mover(n, 12),
        with_noisy_guides,
        lambda n: {role: scene(n)[role] for role in ("color", "motion")},
        lambda n: {role: scene(n, seed=0)[role] for role in ("color", "motion")},
        lambda n: scene(n + 20 * (n > 1)),
        lambda n: scene(n, (20, 0)),
    ],
    ids=["pan", "tiny mover", "mover", "noisy guides", "no guides", "one seed", "cut", "fast"],
)
def test_right_vectors_are_left_alone(tmp_path, frame):
    for n in range(4):
        write(tmp_path / f"a.{n}.exr", channels(frame(n)))
    for n, found in enumerate(open_shot(tmp_path)):
        np.testing.assert_array_equal(found.motion[0], frame(n)["motion"])


@pytest.mark.parametrize(
    "motion",
    [(), np.zeros((2, HEIGHT, WIDTH), "f"), np.random.default_rng(0).normal(0, 5, (2, HEIGHT, WIDTH)).astype("f")],
    ids=["absent", "zero", "junk"],
)
def test_flow_stands_in_for_useless_vectors(tmp_path, motion):
    write_shot(tmp_path, change=lambda images: images | {"motion": motion})
    assert miss(last_motion(tmp_path)) < 0.1


def test_flow_finds_a_mover_and_keeps_the_rest_still(tmp_path):
    for n in (1, 2):
        write(tmp_path / f"a.{n}.exr", channels(with_mover(n, 20) | {"motion": ()}))
    motion = last_motion(tmp_path)
    assert miss(motion[:, 14:26, 18:30], (-2, 0)) < 0.4
    assert not motion[:, :, 50:].any()


def test_a_sky_without_vectors_gets_its_motion(tmp_path):
    def with_sky(images):
        images["depth"][:, :24], images["normal"][:, :24], images["motion"][:, :24] = 1e10, 0, 0
        return images

    motion = last_motion(write_shot(tmp_path, (1, 2), with_sky))
    assert miss(motion[:, :24]) < 0.2
    assert miss(motion[:, 24:]) == 0


def test_vectors_span_a_gap_in_the_numbers(tmp_path):
    assert miss(last_motion(write_shot(tmp_path, (1, 2, 4))), 2 * np.array(PAN)) == 0


@pytest.mark.parametrize("space", ["world", "camera"])
@pytest.mark.parametrize("ndc", ["0 to 1, y down", "-1 to 1, y up"])
def test_motion_and_depth_come_from_positions_and_matrices(tmp_path, space, ndc):
    y, x = np.indices((HEIGHT, WIDTH)) + 0.5
    seen = np.stack([(x - WIDTH / 2) / 20, (HEIGHT / 2 - y) / 20, np.full_like(x, 5)])
    projection = np.array([[200 / WIDTH, 0, 0, 0], [0, 200 / HEIGHT, 0, 0], [0, 0, 1, -1], [0, 0, 1, 0]])
    if ndc.startswith("0"):
        projection[:2] = projection[:2] * [[0.5], [-0.5]] + 0.5 * projection[3]
    for n in (1, 2):
        camera, world_to_camera = np.array([PAN[0], -PAN[1], 0]) * n / 20, np.eye(4)
        world_to_camera[:3, 3] = -camera
        position = seen + camera[:, None, None] * (space == "world")
        planes = channels(
            {"color": np.ones_like(seen, "f"), "P": position.astype("f")}, {"color": ".RGB", "P": "P.XYZ"}
        )
        matrices = {"worldToCamera": world_to_camera, "worldToNDC": projection @ world_to_camera}
        write(tmp_path / f"a.{n}.exr", planes, **{k: m.T.astype("f", order="C") for k, m in matrices.items()})
    frame = list(open_shot(tmp_path))[-1]
    np.testing.assert_allclose(frame.motion[0], scene(2)["motion"], atol=1e-2)
    np.testing.assert_allclose(frame.depth, 5, atol=1e-4)


@pytest.mark.parametrize("size", [(1, 1), (2, 70), (40, 3)])
@pytest.mark.parametrize("vectors", [True, False])
def test_tiny_frames_get_finite_motion(tmp_path, size, vectors):
    write_shot(tmp_path, change=lambda images: images | ({} if vectors else {"motion": ()}), size=size)
    assert np.isfinite(last_motion(tmp_path)).all()


@needs_shared
@pytest.mark.parametrize("name", ["classroom", "fence", "garden", "living-room"])
def test_real_vectors_are_kept_and_recovered(tmp_path, name):
    shot = open_shot(SHARED / "shots" / name / "noisy")
    for factor in (1, -0.25):
        for n in (1, 2):
            images = shot.load(n).pictures[0].images
            write(tmp_path / f"a.{n}.exr", channels(images | {"motion": images["motion"] * factor}))
        surface = images["depth"][0] > 0
        np.testing.assert_array_equal(last_motion(tmp_path)[:, surface], images["motion"][:, surface])


@needs_shared
def test_cycles_forward_vectors_oppose_the_backward_ones():
    frame = open_shot(SHARED / "files/blender-5.0").read(2)
    assert (frame.motion + frame.forward_motion).abs().mean() < 0.05 * frame.motion.abs().mean()


@needs_shared
def test_arnolds_camera_explains_its_positions():
    frame = open_shot(SHARED / "files/arnold/normals.exr").read(0)
    assert 5 < frame.depth[frame.depth > 0].median() < 20
