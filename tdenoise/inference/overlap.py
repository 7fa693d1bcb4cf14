"""Running the stages of a pipeline at the same time."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor


def overlapped[A, B](function: Callable[[A], B], items: Iterable[A], threads: int) -> Iterator[B]:
    """`map`, with up to `threads` items in the works while the caller is busy. With none, nothing is read ahead."""
    if not threads:
        yield from map(function, items)
        return
    with ThreadPoolExecutor(threads) as pool:
        pending: deque[Future[B]] = deque()
        for future in (pool.submit(function, item) for item in items):
            pending.append(future)
            if len(pending) > threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
