from dataclasses import replace

import pytest
import torch

pytest.importorskip("mitsuba")

import drjit as dr

from tdenoise.training.scenes.generate import generate
from tdenoise.training.scenes.recipe import Chances, Recipe

pytestmark = pytest.mark.usefixtures("tracer")

RECIPE = Recipe(width=20, height=12, frames=3, renders=2, spp={4: 1}, reference_spp=16)


def pinned(chance, **others):
    return replace(RECIPE, chances=Chances(**dict.fromkeys(vars(Chances()), chance) | others))


def test_a_clip_depends_only_on_its_split_seed_and_index():
    first = generate(RECIPE, 0)
    others = [generate(RECIPE, 1), generate(replace(RECIPE, seed=1), 0), generate(replace(RECIPE, split="test"), 0)]
    assert not any(torch.equal(other.depth, first.depth) for other in others)
    torch.testing.assert_close(vars(generate(RECIPE, 0)), vars(first), rtol=0, atol=0)


@pytest.mark.parametrize("recipe", [pinned(0), pinned(1), pinned(0, interior=1), pinned(1, interior=0)])
def test_every_field_is_filled_and_well_exposed(recipe):
    clip = generate(recipe, 0)
    assert clip.color.shape == clip.albedo.shape == clip.normal.shape == clip.reference.shape == (2, 3, 3, 12, 20)
    assert clip.motion.shape == clip.forward_motion.shape == (3, 2, 12, 20)
    assert clip.reference_albedo.shape == clip.reference_normal.shape == (3, 3, 12, 20)
    assert all(tensor.isfinite().all() for tensor in vars(clip).values() if tensor is not None)
    assert clip.fixed_seed == recipe.chances.fixed_seed
    assert 0.02 < clip.reference.float().flatten(2).median(2).values.max() < 1
    assert not torch.equal(*clip.color)
    assert not torch.equal(*clip.reference)


def test_the_ends_of_a_clip_have_motion_and_references_are_where_asked():
    clip = generate(replace(pinned(0), speed=(1, 1), reference_frames=[3]), 0)
    assert clip.motion[0].abs().max() > 0.1
    assert clip.forward_motion[-1].abs().max() > 0.1
    assert clip.has_reference.tolist() == clip.reference[0].flatten(1).any(1).tolist() == [False, False, True]


def test_passes_are_shares_of_the_same_colour_and_a_still_world_has_no_motion_of_its_own():
    recipe = replace(pinned(0, sun=1, still_camera=1), glossy=True)
    plain, frame = generate(recipe, 0).frame(1), generate(replace(recipe, passes=True), 0).frame(1)
    torch.testing.assert_close(frame.color, plain.color, rtol=0.02, atol=1e-3)
    assert (frame.specular + frame.key_light <= 1.002 * frame.color + 1e-4).all()
    assert min(frame.specular.sum(), frame.key_light.sum()) > 0.02 * frame.color.sum()
    assert frame.hit_distance.any()
    assert max(frame.specular_motion.abs().median(), frame.shadow_motion.abs().median()) < 0.01


def test_all_scenes_share_two_ray_tracing_kernels():
    with dr.scoped_set_flag(dr.JitFlag.KernelHistory):
        for index, recipe in enumerate([pinned(0), pinned(1), replace(RECIPE, width=9, frames=2, spp={1: 1})]):
            generate(recipe, index)
        launches = dr.kernel_history([dr.KernelType.JIT])
    assert len({launch["hash"] for launch in launches if launch["operation_count"] > 1000}) == 2
