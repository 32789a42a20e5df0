"""Copies and compares large arrays on all cores, so that checking costs less than measuring."""

import os
import timeit
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

CORES = len(os.sched_getaffinity(0))
PIECE_BYTES = 2**20


def plain(value: Any) -> Any:
    """An array of one-field structs as the array of numbers that it holds."""
    is_structured = isinstance(value, np.ndarray) and value.dtype.names
    return value[value.dtype.names[0]] if is_structured else value


def in_pieces(operation: Callable[..., Any], *arrays: np.ndarray, pieces: int = 0) -> list[Any]:
    pieces = pieces or arrays[0].nbytes // PIECE_BYTES + 1
    with ThreadPoolExecutor(CORES) as pool:
        return list(pool.map(operation, *(np.array_split(array, pieces) for array in arrays)))


def copy(target: np.ndarray, source: np.ndarray) -> None:
    in_pieces(np.copyto, target, source, pieces=CORES)


def copy_of(source: np.ndarray) -> np.ndarray:
    target = np.empty(source.shape, source.dtype)
    copy(target, source)
    return target


def differing_share(actual: np.ndarray, expected: np.ndarray, rtol: float, atol: float) -> float:
    def count(a: np.ndarray, b: np.ndarray) -> int:
        if np.array_equal(a, b):  # The usual case, and ten times as quick.
            return 0
        return int(np.count_nonzero(~np.isclose(a, b, rtol, atol)))

    return sum(in_pieces(count, actual, expected)) / expected.size


def memory_bandwidth() -> float:
    """Bytes read and written a second by `a += b`, on arrays far larger than the caches."""
    a, b = (copy_of(np.broadcast_to(1.0, CORES * 2**23)) for _ in range(2))
    times = timeit.repeat(lambda: in_pieces(np.add, a, b, a, pieces=CORES), number=1, repeat=5)
    return 3 * a.nbytes / min(times)
