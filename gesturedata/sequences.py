"""Taking items in batches, in turn, or from all over."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, zip_longest
from typing import TypeVar

Item = TypeVar("Item")


def batched(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    """As `itertools.batched`, which Python 3.11 lacks."""
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


def interleaved(piles: Iterable[Iterable[Item]]) -> Iterator[Item]:
    """The first of each pile, then the second of each, and so on. None is no item."""
    return (item for item in chain.from_iterable(zip_longest(*piles)) if item is not None)


def evenly(items: Sequence[Item], most: int) -> list[Item]:
    """At most so many, two or more, at even steps from the first to the last."""
    if len(items) <= most:
        return list(items)
    step = (len(items) - 1) / (most - 1)
    return [*(items[int(number * step)] for number in range(most - 1)), items[-1]]
