"""The slice statements of stock Cython, with the hook and without it."""

from collections.abc import Callable
from functools import partial

import numpy as np

from .common import best_in_turns, heading, load, row

Layout = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]
STATEMENTS: dict[str, tuple[str, Layout]] = {
    "copy": ("copy", lambda out, a: (out, a)),
    "transposing copy": ("copy", lambda out, a: (out, a.T)),
    "strided copy": ("copy", lambda out, a: (out[:, 1::2], a[:, :-1:2])),
    "overlapping copy": ("copy", lambda out, a: (out[1:], out[:-1])),
    "fill": ("fill", lambda out, a: (out, a)),
    "fill each row": ("clear_rows", lambda out, a: (out, a)),
    "`.copy()`": ("new_copy", lambda out, a: (out, a)),
    "`.copy_fortran()`": ("new_fortran_copy", lambda out, a: (out, a)),
}


def statements(count: int, seconds: float) -> None:
    sides = (3, 10, 100, 400, round(count**0.5))
    heading("Times as fast as stock Cython", "Statement", *(f"{side}²" for side in sides))
    arrays = [np.random.default_rng(0).random((2, side, side)) for side in sides]
    for name, (function, layout) in STATEMENTS.items():
        stock, ours = (getattr(load("statements", way), function) for way in (False, True))
        gains = []
        for pair in arrays:
            expected = pair.copy()
            stock(*layout(*expected), 1)
            ours(*layout(*pair), 1)
            if not np.array_equal(pair, expected):
                raise ArithmeticError(f"wrong result for the {name}")
            arguments = (*layout(*pair), 1 + 20_000 // pair[0].size)
            times = best_in_turns([partial(way, *arguments) for way in (stock, ours)], seconds / 4)
            gains.append(times[0] / times[1])
        row(name, *gains)
