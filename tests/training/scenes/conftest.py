import pytest

from tdenoise.errors import InputError


@pytest.fixture(scope="session")
def tracer():
    """Mitsuba on the CPU."""
    pytest.importorskip("mitsuba")
    from tdenoise.training.scenes.tracer.arrays import use_device

    try:
        use_device("cpu")
    except InputError as error:
        pytest.skip(str(error))
