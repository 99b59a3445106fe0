"""Grouping and cutting up iterables."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from itertools import islice
from typing import TypeVar

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)

_KEYS_PER_READ = 250


def grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    """Group `items` by `key`, keeping their order."""
    groups: dict[K, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def chunks(items: Iterable[T], size: int = _KEYS_PER_READ) -> Iterator[list[T]]:
    """Cut `items` into lists of `size`: by default, as many topics or claims as can be read at once."""
    rest = iter(items)
    while some := list(islice(rest, size)):
        yield some
