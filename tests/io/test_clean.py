import numpy as np
import pytest

from tdenoise.io import open_shot
from tests.io.renders import channels, scene, write


def picture(tmp_path, images):
    return open_shot(write(tmp_path / "a.exr", channels(images))).load(0).pictures[0]


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf, 3e38])
def test_bad_values_are_filled_from_their_neighbours_and_counted(tmp_path, bad):
    images = scene(1)
    for image in images.values():
        image[:, 0, 0] = image[:, 20, 30] = bad
    found = picture(tmp_path, images)
    assert found.non_finite == 24
    for role in ("albedo", "normal", "depth", "motion"):
        np.testing.assert_allclose(found.images[role], scene(1)[role], atol=0.2)
    assert found.images["color"].min() > 0


def test_a_patch_of_bad_values_leaves_no_hole(tmp_path):
    images = scene(1)
    images["color"][:, 10:20, 10:20] = np.nan
    assert picture(tmp_path, images).images["color"].min() > 0


@pytest.mark.parametrize("sentinel", [0, 1e10, 1e8, 1e30, np.inf, 65504, 1000])
@pytest.mark.parametrize("sign", [1, -1])
def test_the_sky_is_a_mask_not_a_distance(tmp_path, sentinel, sign):
    images, expected = scene(1), scene(1)["depth"]
    images["depth"][:, :10], images["normal"][:, :10], expected[:, :10] = sentinel, 0, 0
    images["depth"] *= sign
    found = picture(tmp_path, images)
    np.testing.assert_array_equal(found.images["depth"], expected)
    assert found.non_finite == 0


def test_normals_stored_as_colours_are_remapped(tmp_path):
    normal = scene(1)["normal"]
    normal[:, :10] = 0
    found = picture(tmp_path, scene(1) | {"normal": (normal / 2 + 0.5) * normal.any(0)})
    np.testing.assert_allclose(found.images["normal"], normal, atol=1e-6)
    assert "0 to 1" in found.notes[0]


def test_normals_that_happen_to_be_positive_are_kept(tmp_path):
    normal = np.abs(scene(1)["normal"])
    np.testing.assert_array_equal(picture(tmp_path, scene(1) | {"normal": normal}).images["normal"], normal)


@pytest.mark.parametrize("role", ["albedo", "normal", "depth"])
@pytest.mark.parametrize("value", [0, np.nan])
def test_an_empty_guide_is_absent_and_said(tmp_path, role, value):
    found = picture(tmp_path, scene(1) | {role: np.full_like(scene(1)[role], value)})
    assert getattr(found.frame(), role) is None
    assert found.notes == [f"{role} ({role}) is empty, and is not used"]
