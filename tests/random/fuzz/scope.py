"""What the generator knows at one point of a program."""

import itertools
from dataclasses import dataclass, field, replace
from random import Random

INTEGERS = {
    "signed char": "i1",
    "unsigned char": "u1",
    "short": "i2",
    "unsigned short": "u2",
    "int": "i4",
    "unsigned int": "u4",
    "long": "i8",
    "unsigned long": "u8",
    "long long": "q",
    "Py_ssize_t": "i8",
}
FLOATS = {"float": "f4", "double": "f8"}
DTYPES = INTEGERS | FLOATS
SIZES = ("n", "m", "p")


def kind_of(ctype):
    return "float" if ctype in FLOATS else "int"


def record_of(ctype):
    return f"with_{ctype.replace(' ', '_')}"


@dataclass
class Array:
    """An argument. Its extents are chosen at each call, to fit the accesses."""

    name: str
    ctype: str
    rank: int
    role: str  # input, output, marks, bins (small whole numbers), index, or starts (rising).
    order: str = ""  # C or F, if it is declared contiguous.
    below: str = ""  # The size that bounds an index array's values.
    negative: bool = False  # Those may also count from the end.
    unchecked: bool = False  # A pointer reaches it.
    separate: bool = False  # No two iterations write the same element.
    record: bool = False  # Its elements are structs, of which the member `v` is used.

    def declaration(self):
        axes = [":"] * self.rank
        if self.order:
            axes[-1 if self.order == "C" else 0] = "::1"
        const = "" if self.role in ("output", "marks", "bins") else "const "
        element = record_of(self.ctype) if self.record else self.ctype
        return f"{const}{element}[{', '.join(axes)}] {self.name}"


@dataclass(frozen=True)
class Counter:
    """An integer that is at least 0 and below a size."""

    text: str
    below: str
    signed: bool = True


@dataclass(frozen=True)
class Row:
    """Initialised elements that one iteration has to itself, indexed from 0."""

    name: str
    ctype: str
    below: str
    writable: bool = True
    prefix: str = ""  # Indexes before the one that varies.


@dataclass
class Names:
    """Everything that one program declares."""

    variables: dict = field(default_factory=dict)  # Name to type.
    arrays: dict = field(default_factory=dict)
    results: dict = field(default_factory=dict)  # Name to first value.
    owned: list = field(default_factory=list)  # Places that belong to one iteration each.
    numbers: itertools.count = field(default_factory=itertools.count)


@dataclass(frozen=True)
class Scope:
    random: Random
    names: Names
    palette: tuple  # The types that this program favours.
    boundscheck: bool
    wraparound: bool
    cdivision: bool
    may_raise: bool
    hazard: float  # How often an access ignores which iteration owns the element.
    counters: tuple = ()  # The prange's comes first.
    locals: tuple = ()
    rows: tuple = ()
    exits: tuple = ()  # Statements that may end a branch.
    returns: str = ""  # Inside a helper, its type.
    loops: int = 0

    def chance(self, probability):
        return self.random.random() < probability

    def pick(self, *choices):
        return self.random.choice(choices)

    def weighted(self, weights):
        return self.random.choices(list(weights), list(weights.values()))[0]

    def ctype(self, kind=None):
        types = [t for t in DTYPES if kind in (None, kind_of(t))]
        favoured = [t for t in self.palette if t in types]
        return self.pick(*(favoured if favoured and self.chance(0.85) else types))

    def name(self, prefix):
        return f"{prefix}{next(self.names.numbers)}"

    def variable(self, prefix, ctype):
        name = self.name(prefix)
        self.names.variables[name] = ctype
        return name

    def result(self, ctype, first):
        name = self.variable("r", ctype)
        self.names.results[name] = first
        return name

    def array(self, role, ctype, rank, **rest):
        rest.setdefault("order", self.pick("", "", "", "C", "C", "F"))
        rest.setdefault("record", self.chance(0.08))
        array = Array(self.name("a"), ctype, rank, role, **rest)
        self.names.arrays[array.name] = array
        return array

    def arrays(self, role):
        return [array for array in self.names.arrays.values() if array.role == role]

    def plus(self, **more):
        return replace(self, **{key: getattr(self, key) + value for key, value in more.items()})

    def decorators(self):
        directives = ("boundscheck", "wraparound", "cdivision")
        return "".join(f"@cython.{name}({getattr(self, name)})\n" for name in directives)
