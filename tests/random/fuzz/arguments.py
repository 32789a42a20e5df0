"""Random arguments for a program: sizes near the edges of lanes and tiles, and awkward views."""

import copy
import math
from dataclasses import dataclass
from random import Random

import numpy as np

from .program import SCALARS
from .scope import DTYPES, SIZES
from .tree import evaluate

_EDGES = (0, 1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 47, 63, 64, 65, 127, 129, 256, 257)
_LARGE = (300, 511, 1025, 4099, 20011, 70001)
# So few updates that every sum of small whole numbers is exact in a `float`.
_MOST_WORK = 4_000_000
_MOST_ITEMS = 400_000  # In all of its arrays.
_PERIOD = 10_007  # Contents repeat, which is quicker. No wrong index is likely to be off by this.
_MARGIN = 4  # Items on each side of a view, to show stray writes.


@dataclass(frozen=True)
class Call:
    """Each array's contents and layout depend on its name, so they survive shrinking."""

    seed: str
    sizes: dict
    on_arrays: bool  # With cyoffload's Arrays, for the arguments that can be.


def choose_call(program, seed):
    random = Random(seed)
    sizes = {name: random.choice(_EDGES) for name in SIZES}
    sizes["n"] = random.choice(random.choice((_EDGES, _EDGES[9:], _EDGES[9:], _LARGE, _LARGE)))
    if random.random() < 0.15:
        sizes["m"] = sizes["n"]
    sizes["d"] = random.choice((0, 1, 1, 2, 3, 8))
    while (
        program.loop.work(sizes) > _MOST_WORK
        or sum(map(_room, _shapes(program, sizes).values())) > _MOST_ITEMS
    ):
        name = random.choices(SIZES, [sizes[name] for name in SIZES])[0]
        sizes[name] = max((edge for edge in _EDGES + _LARGE if edge < sizes[name]), default=0)
    return Call(seed, sizes, random.random() < 0.2)


def _room(shape):
    return math.prod(max(extent, 1) for extent in shape)


def _shapes(program, sizes):
    shapes = {array.name: [0] * array.rank for array in program.arrays}
    for part in program.loop.walk():
        if part.reach and part.reach[0] in shapes:
            name, *extents = part.reach
            shapes[name] = list(map(max, shapes[name], (evaluate(e, sizes) for e in extents)))
    return shapes


class Arguments:
    """`values` are for the function. `memory` is all that lies under and around its arrays."""

    def __init__(self, program, call):
        self._call = call
        self._tidy = self._random("tidy").random() < 0.4  # Fast code asks for plain layouts.
        self.memory = {}
        self.named = {}
        shapes = _shapes(program, call.sizes)
        for group in self._groups(program.arrays):
            self._place(group, [self._shape(program, a, shapes[a.name]) for a in group])
        self.named |= call.sizes
        for name in ("k", "x"):
            dtype = np.dtype(DTYPES[program.variables[name]])
            self.named[name] = _numbers(self._random(name), dtype, 1).item()
        self._order = [*(array.name for array in program.arrays), *SCALARS]

    @property
    def values(self):
        return [self.named[name] for name in self._order]

    def copy(self):
        twin = copy.copy(self)
        raws = {id(items.base): items.base.copy() for items in self.memory.values()}

        def moved(view):
            if not isinstance(view, np.ndarray):
                return view
            offset = view.ctypes.data - view.base.ctypes.data
            return np.ndarray(view.shape, view.dtype, raws[id(view.base)], offset, view.strides)

        twin.memory = {name: moved(items) for name, items in self.memory.items()}
        twin.named = {name: moved(value) for name, value in self.named.items()}
        return twin

    def __str__(self):
        def describe(name, value):
            if not isinstance(value, np.ndarray):
                return f"{name}={value}"
            owner = next(key for key in self.memory if name in key.split("+"))
            offset = value.ctypes.data - self.memory[owner].ctypes.data
            shared = f" at {offset} in {owner}" if owner != name else ""
            odd = "" if value.flags.aligned else " misaligned"
            return f"{name}: shape {value.shape} strides {value.strides}{shared}{odd};"

        text = " ".join(describe(*item) for item in self.named.items())
        return text + " as Arrays" * self._call.on_arrays

    def _random(self, purpose):
        return Random(f"{self._call.seed} {purpose}")

    def _groups(self, arrays):
        """The arrays of a group overlap."""
        groups, overlap = {}, self._random("overlap").random() < 0.06
        for array in arrays:
            shares = array.role in ("input", "output") and self._random(array.name).random() < 0.7
            key = (array.ctype, array.record) if overlap and shares else array.name
            groups.setdefault(key, []).append(array)
        return groups.values()

    def _shape(self, program, array, least):
        random = self._random(f"shape {array.name}")
        slack = (0, 0, 0, 0, 1, 3) + (-1,) * (program.may_overrun and not array.unchecked)
        return [max(extent + random.choice(slack), 0) for extent in least]

    def _place(self, group, shapes):
        first = group[0]
        random, dtype = self._random(f"place {first.name}"), np.dtype(DTYPES[first.ctype])
        awkward = not self._tidy and random.random() < 0.2
        record = np.dtype([("before", "i2"), ("v", dtype), ("after", "i1")], align=True)
        element, member = (record, record.fields["v"][1]) if first.record else (dtype, 0)
        pitch = element.itemsize + (awkward and not any(array.order for array in group))
        layouts = [
            self._layout(array, shape, self._random(f"layout {first.name}"), len(group) > 1)
            for array, shape in zip(group, shapes, strict=True)
        ]
        count = max(end for _, _, end in layouts) + _MARGIN
        start = random.choice((1, 2, 4)) if awkward else 0
        raw = np.full(count * pitch + start, 0x5A, np.uint8)
        items = np.ndarray(count, dtype, raw, start + member, (pitch,))
        items[:] = self._contents(first, random, dtype, count)
        self.memory["+".join(array.name for array in group)] = items
        for array, shape, (strides, origin, _) in zip(group, shapes, layouts, strict=True):
            steps = [stride * pitch for stride in strides]
            view = np.ndarray(shape, element, raw, start + origin * pitch, steps)
            if array.role in ("index", "starts"):
                indexes = view["v"] if array.record else view
                indexes[:] = _indexes(random, array, len(view), self._call.sizes[array.below])
            self.named[array.name] = view

    def _layout(self, array, shape, random, overlaps):
        """Strides, the position of element 0 and the end, all in items."""
        free = not array.order and not self._tidy
        axes = list(range(array.rank))[:: 1 if array.order == "F" else -1]
        if free and random.random() < 0.4:
            random.shuffle(axes)
        strides, span = [0] * array.rank, 1
        origin = _MARGIN + self._random(f"shift {array.name}").choice((0, 0, 1, 5)) * overlaps
        for axis in axes:
            step = random.choice((1, 1, 1, 1, -1, 2, -2, 3)) if free else 1
            if (
                abs(step) * span * math.prod(shape[a] for a in axes[axes.index(axis) :])
                > _MOST_ITEMS
            ):
                step //= abs(step)
            if free and array.role in ("input", "output") and random.random() < 0.02:
                continue
            strides[axis] = step * span
            span *= abs(step) * max(shape[axis], 1)
            span += free and random.random() < 0.2
            origin -= min(strides[axis], 0) * max(shape[axis] - 1, 0)
        return strides, origin, span + _MARGIN + 5

    @staticmethod
    def _contents(array, random, dtype, count):
        if array.role in ("input", "output", "marks"):
            return np.resize(_numbers(random, dtype, min(count, _PERIOD)), count)
        return _generator(random).integers(1, 9, count)


def _generator(random):
    return np.random.default_rng(random.getrandbits(64))


def _numbers(random, dtype, count):
    generator, style = _generator(random), random.choice(("small", "small", "wide", "edges"))
    if dtype.kind == "f":
        info = np.finfo(dtype)
        edges = [0.0, -0.0, 1, -1, 0.5, 2.5, np.nan, np.inf, -np.inf, info.max, info.tiny / 4]
        wide = generator.normal(0, 10, count)
    else:
        info = np.iinfo(dtype)
        edges = [0, 1, info.min, info.min + 1, info.max, info.max - 1, info.max // 2 + 1]
        wide = generator.integers(info.min, info.max, count, dtype, endpoint=True)
    if style == "small":
        return generator.integers(0 if dtype.kind == "u" else -4, 12, count).astype(dtype)
    chosen = generator.random(count) < (style == "edges") * random.choice((0.02, 0.5))
    return np.where(chosen, generator.choice(np.array(edges, dtype), count), wide.astype(dtype))


def _indexes(random, array, count, below):
    generator = _generator(random)
    if array.role == "starts":
        starts = generator.integers(0, below + 1, count)
        return np.sort(starts) if random.random() < 0.85 else starts
    below = max(below, 1)
    values = np.resize(generator.permutation(below), count)
    style = random.choice(("distinct", "distinct", "distinct", "one repeat", "any"))
    if style == "any":
        values = generator.integers(0, below, count)
    elif style == "one repeat" and count:
        values[random.randrange(count)] = values[random.randrange(count)]
    return values - below * generator.integers(0, 2, count) if array.negative else values
