"""A binary heap of numbered items, for kernels. An item is in it at most once."""

from typing import Any, NamedTuple

import numpy as np

from surffeat._kernels.jit import step
from surffeat._types import Floats, Ints


class Heap(NamedTuple):
    """Its places count from 1, and `items[0]` is how many are filled."""

    items: Ints  # by place
    keys: Floats  # by place
    places: Ints  # by item, or 0


def empty_heap(n_items: int) -> Heap:
    return Heap(np.zeros(n_items + 1, np.uint32), np.empty(n_items + 1), np.zeros(n_items, np.uint32))


@step
def _put(heap: Heap, place: Any, item: Any, key: float) -> None:
    heap.items[place], heap.keys[place], heap.places[item] = item, key, place


@step
def push(heap: Heap, item: Any, key: float) -> None:
    """Add the item, or lower its key."""
    items, keys, places = heap
    place = places[item]
    if not place:
        items[0] += 1
        place = items[0]
    elif keys[place] <= key:
        return
    while place > 1:
        parent = np.uint32(place >> 1)
        if keys[parent] <= key:
            break
        _put(heap, place, items[parent], keys[parent])
        place = parent
    _put(heap, place, item, key)


@step
def pop(heap: Heap) -> Any:
    """Remove the item with the least key, and return it."""
    items, keys, places = heap
    first, last, key, place = items[1], items[items[0]], keys[items[0]], np.uint32(1)
    items[0] -= 1
    while 2 * place <= items[0]:
        child = np.uint32(2 * place + (keys[np.uint32(2 * place + 1)] < keys[np.uint32(2 * place)]))
        if keys[child] >= key:
            break
        _put(heap, place, items[child], keys[child])
        place = child
    _put(heap, place, last, key)
    places[first] = 0
    return first
