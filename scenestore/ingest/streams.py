"""Batches and look-ahead over streams of any length."""

import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack
from typing import TypeVar

T = TypeVar("T")
U = TypeVar("U")


def thread_pool(stack: ExitStack, threads: int) -> Executor:
    pool = ThreadPoolExecutor(threads)
    stack.callback(pool.shutdown, cancel_futures=True)
    return pool


def ahead(pool: Executor, work: Callable[[T], U], items: Iterable[T], window: int) -> Iterator[U]:
    """``map`` in order, with at most ``window`` items begun and not yet taken."""
    begun: deque[Future[U]] = deque()
    for item in items:
        begun.append(pool.submit(work, item))
        while begun and (len(begun) >= window or begun[0].done()):
            yield begun.popleft().result()
    while begun:
        yield begun.popleft().result()


def batches(items: Iterable[T], size: int) -> Iterator[list[T]]:
    source = iter(items)
    while batch := list(itertools.islice(source, size)):
        yield batch
