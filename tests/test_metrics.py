import pytest
import torch

from tdenoise import metrics


def radiance(shown):
    """The inverse of the tone curve."""
    return shown**2.2 / (1 - shown**2.2)


def test_tone_maps_all_radiance_into_the_display_range():
    shown = metrics.tone(torch.tensor([-5.0, 0, 1, 1e30]))
    assert shown.tolist() == pytest.approx([0, 0, 0.5 ** (1 / 2.2), 1])


def test_psnr_and_energy_are_of_each_image():
    shown = torch.full((2, 3, 4, 4), 0.5)
    errors = torch.tensor([0.1, 0.01]).view(2, 1, 1, 1)
    assert metrics.psnr(radiance(shown + errors), radiance(shown)).tolist() == pytest.approx([20, 40], abs=0.01)
    assert metrics.energy(shown * (1 + errors), shown).tolist() == pytest.approx([1.1, 1.01])


def test_flicker_is_the_change_of_the_error_along_the_motion():
    shown, error = torch.full((1, 3, 8, 8), 0.5), 0.1 * torch.rand(1, 3, 8, 8)
    references = radiance(shown), radiance(shown)
    motion = torch.tensor([2.0, 0]).view(1, 2, 1, 1).expand(1, 2, 8, 8)
    moved = error.roll(-2, -1)

    def flicker(after, motion):
        return metrics.flicker((radiance(shown + error), radiance(shown + after)), references, motion).item()

    assert flicker(moved, motion) == pytest.approx(0, abs=1e-3)
    assert flicker(moved + 3 / 255, motion) == pytest.approx(3, abs=1e-3)
    assert flicker(moved, 0 * motion) > 5
    assert flicker(error, 100 * motion) == 0
