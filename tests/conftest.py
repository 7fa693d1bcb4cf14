import os

import pytest
import torch

if not torch.cuda.is_available():
    # Triton reads this when it is imported. The ops use it only within `kernels.interpreted()`.
    os.environ["TRITON_INTERPRET"] = "1"


@pytest.fixture
def device():
    """CUDA if there is one. Otherwise the CPU, where tests/kernels runs the twins in Triton's interpreter."""
    return torch.device("cuda", 0) if torch.cuda.is_available() else torch.device("cpu")


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)
