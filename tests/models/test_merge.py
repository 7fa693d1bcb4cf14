import pytest
import torch

import tdenoise
from tdenoise.models import Merge, load_merge
from tdenoise.models.base import complete
from tdenoise.models.merge import Estimate, Side
from tests.inference.networks import small_merge


def merged(merge, color, lengths=(4, 4), scale=1):
    torch.manual_seed(1)
    past, future = (
        Side(*(scale * (1 + 0.1 * torch.rand(2, *color.shape))), 0.5 + 0 * color, n + 0 * color[:, :1]) for n in lengths
    )
    image, weights = merge(complete(tdenoise.Frame(scale * color), None, color.dtype), past, future)
    return image, weights, past, future


def test_the_prior_trusts_the_longer_history_and_training_starts_near_it():
    color = 2 * torch.rand(1, 3, 20, 20)
    image, _, past, future = merged(Merge(), color, lengths=(1, 20))
    assert (image - future.image).abs().max() < 0.1 * (past.image - future.image).abs().max()
    assert (merged(Merge([8, 8]), color, lengths=(1, 20))[0] - image).abs().mean() < 0.06


@pytest.mark.parametrize("size", [(1, 1), (13, 7)])
def test_applying_is_linear_and_exposure_does_not_matter(size):
    merge, color = small_merge(), torch.rand(2, 3, *size)
    image, weights, past, future = merged(merge, color)
    torch.testing.assert_close(weights.apply(color, past, future), image)
    torch.testing.assert_close(merged(merge, color, scale=1e-4)[0], 1e-4 * image, rtol=1e-4, atol=0)
    a, b = torch.randn(2, 5, *color.shape)
    of_a, of_b, of_both = (weights.apply(x[0], Estimate(*x[1:3]), Estimate(*x[3:])) for x in (a, b, a - 2 * b))
    torch.testing.assert_close(of_both, of_a - 2 * of_b)


def test_a_merge_is_saved_and_is_not_taken_for_a_model(tmp_path):
    merge, path = small_merge(), tmp_path / "merge.safetensors"
    tdenoise.save(merge, path)
    torch.testing.assert_close(load_merge(path).state_dict(), merge.state_dict())
    with pytest.raises(tdenoise.InputError, match="its architecture is merge"):
        tdenoise.load(path)
    with pytest.raises(tdenoise.InputError, match=r"best is neither.*prior"):
        load_merge("best")
