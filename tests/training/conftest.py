import pytest
import torch
import torch.nn.functional as F

from tdenoise.training.clip import Clip


def sliding_clip(seed, frames=4, size=24, renders=2):
    """A textured picture that slides by (2, 1) pixels a frame, with multiplicative noise."""
    generator = torch.Generator().manual_seed(seed)

    def smooth(channels, cells):
        return F.interpolate(
            torch.rand(1, channels, cells, cells, generator=generator), size + 2 * frames, mode="bicubic"
        )[0]

    world = torch.cat([smooth(3, 12).clamp(0.05, 1), smooth(1, 3).abs() + 0.1, smooth(3, 3), smooth(1, 2) + 2])
    views = torch.stack([world[:, t : t + size, 2 * t : 2 * t + size] for t in range(frames)])
    albedo, light, normal, depth = views.split((3, 1, 3, 1), 1)
    truth = albedo * light
    motion = torch.tensor([2.0, 1.0]).view(1, 2, 1, 1).expand(frames, 2, size, size)
    images = {
        "color": truth * 2 * torch.rand(renders, frames, 1, size, size, generator=generator),
        "albedo": albedo.expand(renders, *albedo.shape),
        "normal": normal.expand(renders, *normal.shape),
        "depth": depth,
        "motion": motion,
        "forward_motion": -motion,
        "reference": truth.expand(2, *truth.shape),
        "reference_albedo": albedo,
        "reference_normal": normal,
    }
    halves = {name: image.half() for name, image in images.items()}
    return Clip(**halves, has_reference=torch.ones(frames, dtype=torch.bool), fixed_seed=torch.tensor(False))


@pytest.fixture
def make_clip():
    return sliding_clip


@pytest.fixture(scope="session")
def clips(tmp_path_factory):
    """A folder with `train` and `validation` clips."""
    root = tmp_path_factory.mktemp("clips")
    for folder, seeds in (("train", range(4)), ("validation", [9])):
        (root / folder).mkdir()
        for seed in seeds:
            sliding_clip(seed).save(root / folder / f"{seed}.safetensors")
    return root
