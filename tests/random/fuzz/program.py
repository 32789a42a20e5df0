"""A random function with a `prange` loop or two, and the module that holds many."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from random import Random

from . import loops, nests, statements
from .expressions import condition
from .scope import DTYPES, SIZES, Names, Scope, record_of
from .tree import Node, sequence, statement, tidy, words

_HEADER = """# cython: binding=False, emit_code_comments=False
cimport cython
from cython.parallel cimport parallel, prange, threadid
from libc.math cimport (
    ceil, copysign, fabs, fabsf, floor, floorf, fmax, fmin, fmod, isnan, log, rint, round, sqrt,
    sqrtf, trunc)
from libc.stdlib cimport free, malloc
"""
_RECORD = """ctypedef struct {}:
    short before
    {} v
    signed char after
"""
SCALARS = (*SIZES, "d", "k", "x")  # Three sizes, a short distance, any integer, any float.
_SHAPES = {
    statements.block: 8,
    nests.all_pairs: 1,
    statements.fold: 1,
    nests.totals: 2,
    nests.border_filter: 0.8,
    nests.few_cells: 0.5,
    statements.leader: 0.4,
}
_PRANGES = {
    "for {} in prange({}, nogil=True):\n    $0": 16,
    "for {} in prange({}, nogil=True, schedule='dynamic', chunksize=3):\n    $0": 1,
    "for {} in prange({}, nogil=True, num_threads=2):\n    $0": 1,
    "with nogil, parallel():\n    for {} in prange({}):\n        $0": 2,
}


@dataclass(frozen=True, eq=False)
class Program:
    seed: str
    loop: Node
    decorators: str
    variables: dict
    results: dict
    all_arrays: dict
    may_overrun: bool  # Checks are on, so that arrays may be too short.
    returns: bool  # The loop may, so it stands in a C function.

    @cached_property
    def arrays(self):
        named = words(self.loop)
        return [array for name, array in self.all_arrays.items() if name in named]

    def edited(self, edits):
        return replace(self, loop=self.loop.edited(edits))

    def source(self, function="f"):
        named = words(self.loop)
        parameters = [array.declaration() for array in self.arrays]
        parameters += [f"{self.variables[name]} {name}" for name in SCALARS]
        head = f"def FUNCTION({', '.join(parameters)}):"
        c_head = f"cdef long FUNCTION_h0({', '.join(parameters)}) except -2:"
        lines = [self.decorators + (c_head if self.returns else head)]
        for name, ctype in self.variables.items():
            if name in named and name not in SCALARS:
                first = f" = {self.results[name]}" if name in self.results else ""
                lines.append(f"    cdef {ctype} {name}{first}")
        lines.append(str(statement("    $0", self.loop)))
        if self.returns:
            names = ", ".join([*(array.name for array in self.arrays), *SCALARS])
            lines.append(f"    return -1\n\n{head}\n    return FUNCTION_h0({names})\n")
        else:
            lines.append(f"    return [{', '.join(r for r in self.results if r in named)}]\n")
        helpers = [f"{part}\n\n" for part in self.loop.walk() if part.kind == "helper"]
        return tidy("".join(helpers[::-1]) + "\n".join(lines)).replace("FUNCTION", function)


def generate(seed):
    scope = _first_scope(Random(seed))
    steps, returns = scope.chance(0.1 if scope.hazard else 0.2), scope.chance(0.06)
    loop = _time_steps(scope) if steps else _region(scope, returns=returns)
    names, may_overrun = scope.names, scope.may_raise and scope.boundscheck
    declared = names.variables, names.results, names.arrays
    return Program(seed, loop, scope.decorators(), *declared, may_overrun, returns and not steps)


def _first_scope(random):
    types = [*DTYPES, *["double"] * 5, *["float", "int"] * 2]
    scope = Scope(
        random,
        Names(),
        palette=tuple(random.sample(types, random.choice((1, 2, 3)))),
        boundscheck=random.random() < 0.5,
        wraparound=random.random() < 0.5,
        cdivision=random.random() < 0.5,
        may_raise=random.random() < 0.2,
        hazard=0.4 * (random.random() < 0.1),
    )
    size_type = scope.pick("int", "Py_ssize_t")
    scope.names.variables |= dict.fromkeys((*SIZES, "d"), size_type)
    scope.names.variables |= {"k": scope.ctype("int"), "x": scope.ctype("float")}
    return scope


def _region(scope, function="prange", returns=False):
    counter, arguments = loops.counted(scope, "i" if function == "prange" else "j", "n")
    if scope.chance(0.3):
        scope.names.results[counter.text] = "77"
    leaves = f"if ({counter.text} & 15) == 13:\n        return {counter.text}"
    scope = scope.plus(counters=(counter,), loops=1, exits=("continue", *[leaves] * 6 * returns))
    form = scope.weighted(_PRANGES) if function == "prange" else "for {} in range({}):\n    $0"
    template = form.format(counter.text, arguments)
    body = sequence() if returns and scope.chance(0.3) else _body(scope)
    if returns and "return i" not in str(body):
        search = loops.rectangular(scope, statements.exit_on_condition)
        body = sequence(*scope.random.sample([search, body], 2))
    return statement(template, body, binds=[counter.text, "loop", *["helper"] * returns], trips="n")


def _time_steps(scope):
    """A host loop, through which arrays may stay on a device. Its loops feed one another."""
    first = _region(scope)
    inputs, outputs = scope.arrays("input"), scope.arrays("output")
    scope.names.owned.clear()
    for role, arrays in (("target", inputs), ("input", outputs)):
        for array in arrays:
            array.role = role
    second = _region(scope, scope.pick(*["prange"] * 6, "range"))
    for array in inputs + outputs:
        array.role = "output"
    step = scope.variable("s", "int")
    return statement(f"for {step} in range(3):\n    $0", sequence(first, second), trips="3")


def _body(scope):
    # One certain dependence would hide a wrong verdict on another, so those loops are short.
    budget = scope.pick(2, 3, 4) if scope.hazard else scope.pick(1, 2, 3, 4, 6, 8, 12)
    shape = scope.weighted(_SHAPES)
    if scope.chance(0.02):
        return statements.let(scope, lambda inner, _: _leave(inner))
    parts = [shape(scope, budget)]
    if scope.chance(0.4):
        parts.append(statements.store(scope))
    if scope.chance(0.06):
        parts.insert(scope.pick(0, len(parts)), _leave(scope))
    return sequence(*parts)


def _leave(scope):
    i = scope.counters[0].text
    return statement(f"if $0 and {i} % 16 == 13:\n    break", condition(scope), uses=[i, "loop"])


def module_source(programs):
    """`programs` maps functions' names to programs."""
    records = [_RECORD.format(record_of(ctype), ctype) for ctype in DTYPES]
    functions = [program.source(name) for name, program in programs.items()]
    return "\n\n".join([_HEADER, *records, *functions])


def functions_at(source, lines):
    """The functions that those lines of a module, or their helpers, belong to."""
    heads = re.finditer(r"(?m)^c?def .*?\b(f\d+)(_h\d+)?\(", source)
    starts = [(source.count("\n", 0, head.start()) + 1, head[1]) for head in heads]
    return {max(start for start in starts if start[0] <= line)[1] for line in lines}
