"""Whole-slice expressions against NumPy, numexpr and CuPy."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

import cyoffload

from .common import best, conclude, heading, load, row

FUNCTIONS = ("sqrt", "exp", "log", "sin", "cos", "tanh")


@dataclass(frozen=True)
class Expression:
    """Of the arrays `a`, `b` and `c`. The formula is as NumPy and numexpr take it."""

    formula: str
    rank: int = 1
    target: str = "out[...]"
    views: dict[str, str] = field(default_factory=dict)  # numexpr cannot slice.
    in_cython: str = ""
    is_heavy: bool = False

    def statement(self, formula: str) -> str:
        spelled = re.sub(r"\w+", lambda name: self.views.get(name[0], name[0]), formula)
        return f"{self.target} = {spelled}"


_NEIGHBOURS = {"n": "a[:-2, 1:-1]", "s": "a[2:, 1:-1]", "w": "a[1:-1, :-2]", "e": "a[1:-1, 2:]"}
EXPRESSIONS = {
    "add": Expression("a + b"),
    "triad": Expression("a + 3 * b * c"),
    "polynomial": Expression("((0.25 * a + 0.75) * a - 1.5) * a - 2"),
    "smooth": Expression("0.5 * (l + r)", 1, "out[1:-1]", {"l": "a[:-2]", "r": "a[2:]"}),
    "five points": Expression("0.25 * (n + s + w + e)", 2, "out[1:-1, 1:-1]", _NEIGHBOURS),
    "broadcast": Expression("(a - r) * k", 2, views={"r": "b[0]", "k": "c[:, :1]"}),
    "transpose": Expression("a + t", 2, views={"t": "b.T"}),
    "choice": Expression("where(a > b, a * c, b)", in_cython="a * c if a > b else b"),
    "norm": Expression("sqrt(a * a + b * b)"),
    "decay": Expression("a + b * exp(-c)", is_heavy=True),
    "waves": Expression("sin(a) * cos(b) + exp(-c * c) * log(1 + a)", is_heavy=True),
    "gate": Expression("a * tanh(log(1 + exp(a))) + sin(3 * a)", is_heavy=True),
}


def _function(name: str) -> str:
    return name.replace(" ", "_")


def source() -> str:
    text = f"from libc.math cimport {', '.join(FUNCTIONS)}\n"
    for name, expression in EXPRESSIONS.items():
        view = f"double[{', '.join(':' * expression.rank)}]"
        arrays = ", ".join(f"{view} {array}" for array in ("out", "a", "b", "c"))
        text += (
            f"def {_function(name)}({arrays}, int repeats=1):\n"
            f"    for _ in range(repeats):\n"
            f"        {expression.statement(expression.in_cython or expression.formula)}\n"
        )
    return text


class Problem:
    def __init__(self, name: str, arrays: np.ndarray) -> None:
        """`arrays` has four rows, whose length is a square."""
        self.expression = EXPRESSIONS[name]
        side = round(arrays.shape[1] ** 0.5)
        shape = (side, side) if self.expression.rank == 2 else (-1,)
        self.arrays = {key: arrays[k].reshape(shape) for k, key in enumerate(("out", *"abc"))}
        self.ours = partial(
            getattr(load("expressions", True), _function(name)), *self.arrays.values()
        )
        self.numpy = self.through(np, self.arrays)
        self.numpy()
        self.expected = self.arrays["out"].copy()

    def through(self, library: Any, arrays: dict[str, Any]) -> Callable[[], None]:
        names = {name: getattr(library, name) for name in (*FUNCTIONS, "where")} | arrays
        exec(f"def call(): {self.expression.statement(self.expression.formula)}", names)
        call: Callable[[], None] = names["call"]
        return call

    def numexpr(self) -> Callable[[], Any]:
        import numexpr

        views = {name: eval(text, {}, self.arrays) for name, text in self.expression.views.items()}
        out = eval(self.expression.target, {}, self.arrays)
        return partial(numexpr.evaluate, self.expression.formula, self.arrays | views, out=out)

    def cupy(self) -> Callable[[], None]:
        """Host to host, with only the copies that it needs, into memory allocated beforehand."""
        import cupy

        device = {name: cupy.empty_like(array) for name, array in self.arrays.items()}
        compute = self.through(cupy, device)
        read = {*re.findall(r"\b[abc]\b", self.expression.formula)}

        def call() -> None:
            for name in read:
                device[name].set(self.arrays[name])
            compute()
            device["out"].get(out=self.arrays["out"])

        return call

    def time(self, call: Callable[[], Any], seconds: float) -> float:
        eval(self.expression.target, {}, self.arrays).fill(0)
        call()
        if not np.allclose(self.arrays["out"].flat[::7], self.expected.flat[::7], 1e-12, 1e-14):
            raise ArithmeticError(f"wrong result for {self.expression.formula}")
        return best(call, seconds)


def _arrays(count: int) -> np.ndarray:
    return np.random.default_rng(0).random((4, round(count**0.5) ** 2))


def large(count: int, seconds: float) -> None:
    heading(
        f"{count:,} doubles on the CPU, in ms", "Expression", "Ours", "NumPy", "numexpr", "Gain"
    )
    arrays, gains = _arrays(count), []
    for name in EXPRESSIONS:
        problem = Problem(name, arrays)
        with cyoffload.device("cpu"):
            ours = problem.time(problem.ours, seconds)
        peers = [best(problem.numpy, 0), problem.time(problem.numexpr(), seconds)]
        gains.append(min(peers) / ours)
        row(name, *(1e3 * time for time in (ours, *peers)), gains[-1])
    conclude("over the faster peer", gains)


def small(count: int, seconds: float) -> None:
    """A call from Python also pays for Cython to take four memoryviews."""
    heading("100 doubles, in ns", "Expression", "Ours", "With the call", "NumPy", "Gain")
    gains, repeats = [], 200
    for name in EXPRESSIONS:
        problem = Problem(name, _arrays(100))
        ours = problem.time(partial(problem.ours, repeats), seconds) / repeats
        called, numpy = best(problem.ours, seconds / 4), best(problem.numpy, seconds / 4)
        gains.append((numpy / ours, numpy / called))
        row(name, *(1e9 * time for time in (ours, called, numpy)), gains[-1][0])
    conclude("over NumPy", (gain for gain, _ in gains))
    conclude("with the call", (gain for _, gain in gains))


def against_cupy(count: int, seconds: float) -> None:
    heading(
        f"{count:,} doubles, host to host, in ms", "Expression", "No pin", "cuda", "CuPy", "Gain"
    )
    arrays = _arrays(count)
    for name in (name for name, expression in EXPRESSIONS.items() if expression.is_heavy):
        problem = Problem(name, arrays)
        ours = problem.time(problem.ours, seconds)
        with cyoffload.device("cuda"):
            pinned = problem.time(problem.ours, seconds)
        peer = problem.time(problem.cupy(), seconds)
        row(name, *(1e3 * time for time in (ours, pinned, peer)), peer / ours)
