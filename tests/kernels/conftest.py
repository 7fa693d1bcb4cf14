import pytest
from triton.runtime import interpreter

from tdenoise import kernels


@pytest.fixture(autouse=True)
def twins(device):
    """Every test here runs the twins, and fails rather than compare torch with itself."""
    with kernels.interpreted():
        assert kernels.available(device)
        yield


@pytest.fixture(autouse=True)
def quick_helpers(monkeypatch):
    """The interpreter sets itself up again for every call of a helper, which takes most of its time. Once is enough."""
    call = interpreter.InterpretedFunction.__call__

    def quick(self, *args, **kwargs):
        ours = self.fn.__module__.startswith("tdenoise.")
        return self.rewrite()(*args, **kwargs) if ours else call(self, *args, **kwargs)

    monkeypatch.setattr(interpreter.InterpretedFunction, "__call__", quick)
