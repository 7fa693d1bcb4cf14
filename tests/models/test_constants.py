import json

import pytest
import torch

from tdenoise import InputError
from tdenoise.models.constants import Constant, Constants

TABLE = {"alpha": Constant(0.2, 0.02, 1), "sigma": Constant((4.0, 2.0), 0.1, 100)}


def test_starts_at_the_given_values():
    values = json.loads(json.dumps(Constants(TABLE, {"alpha": 0.5}, {}).as_dict()))
    assert values == {"alpha": pytest.approx(0.5), "sigma": pytest.approx([4, 2], rel=1e-5)}


@pytest.mark.parametrize("direction", [-1, 1])
def test_training_cannot_leave_the_range(direction):
    constants = Constants(TABLE, {}, {})
    optimizer = torch.optim.SGD(constants.parameters(), lr=1e6)
    for _ in range(3):
        sum(direction * value.sum() for value in constants().values()).backward()
        optimizer.step()
    for name, value in constants().items():
        bound = TABLE[name].low if direction == 1 else TABLE[name].high
        torch.testing.assert_close(value, torch.full_like(value, bound))


def test_pinned_values_may_lie_outside_and_are_not_learned():
    constants = Constants(TABLE, {}, {"sigma": 0})
    assert constants.as_dict()["sigma"] == [0, 0]
    assert [name for name, raw in constants.raw.items() if raw.requires_grad] == ["alpha"]


@pytest.mark.parametrize(
    ("initial", "message"),
    [({"beta": 1}, "no constant is named beta"), ({"alpha": 2}, "between"), ({"sigma": [1, 2, 3]}, "takes 2 values")],
)
def test_bad_values(initial, message):
    with pytest.raises(InputError, match=message):
        Constants(TABLE, initial, {})
