import pytest

from tdenoise.inference.overlap import overlapped


@pytest.mark.parametrize("threads", [0, 1, 3])
def test_results_keep_their_order_and_few_items_are_in_flight(threads):
    taken = []
    items = (taken.append(i) or i for i in range(20))
    for i, result in enumerate(overlapped(lambda x: x * x, items, threads)):
        assert result == i * i
        assert len(taken) <= i + 1 + threads
    assert len(taken) == 20


def test_errors_reach_the_caller():
    with pytest.raises(ZeroDivisionError):
        list(overlapped(lambda x: 1 / x, [1, 0, 1], 2))
