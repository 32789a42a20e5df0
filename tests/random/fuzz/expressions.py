"""Expressions whose value C defines for all operands, and that every device must match exactly.

Only `int` and `float` are told apart here. The exact types are for Cython and C to work out, since
that is among the things under test.
"""

from . import places
from .scope import SIZES, kind_of
from .tree import node

# `$0` is never a literal, so that Cython folds nothing into a Python object.
# Letters give the operands: an int, a float, a condition; capitals may be literals.
_INT = {
    ("($0 + $1)", "iI"): 6,
    ("($0 - $1)", "iI"): 4,
    ("($1 - $0)", "iI"): 1,
    ("($0 * $1)", "iI"): 4,
    ("($0 & $1)", "iI"): 1,
    ("($0 | $1)", "iI"): 1,
    ("($0 ^ $1)", "iI"): 2,
    ("($0 << ($1 & 31))", "ii"): 1,
    ("($0 >> ($1 & 31))", "ii"): 1,
    ("(<unsigned long>$0 << ($1 & 63))", "ii"): 0.3,
    ("(<long>$0 >> ($1 & 63))", "ii"): 0.3,
    ("($0 << 3)", "i"): 0.5,
    ("($0 >> 5)", "i"): 1,
    ("(-$0)", "i"): 1,
    ("(<long>$0 ** 2)", "i"): 0.3,
    ("(<int>(log(($0 & 31) + 1.0) / log(3.0)))", "i"): 0.05,  # Must decide as the host's libm.
    ("(~$0)", "i"): 1,
    ("abs(<long><int>$0)", "i"): 0.5,
    ("abs(<int><short>$0)", "i"): 0.5,
    ("min($0, $1)", "iI"): 1.5,
    ("max($0, $1)", "iI"): 1.5,
    ("($0 if $2 else $1)", "iIc"): 2,
    ("(<int>$0)", "c"): 1,
    ("($0 or $1)", "ii"): 0.3,
    ("($0 and $1)", "ii"): 0.3,
    ("(<int>fmin(fmax($0, -2e9), 2e9))", "f"): 1,
    ("(<long>fmin(fmax($0, -9e18), 9e18))", "f"): 0.5,
    ("(<unsigned int>fmin(fabs($0), 4e9))", "f"): 0.3,
    ("(<unsigned long>fmin(fabs($0), 1.8e19))", "f"): 0.3,
}
_FLOAT = {
    ("($0 + $1)", "fF"): 7,
    ("($0 - $1)", "fF"): 5,
    ("($1 - $0)", "fF"): 1,
    ("($0 * $1)", "fF"): 7,
    ("($0 * $1)", "fI"): 1,
    ("($1 + $0)", "fI"): 1,
    ("(-$0)", "f"): 1,
    ("($0 / 3)", "f"): 0.5,
    ("($0 / 4.0)", "f"): 0.5,
    ("($0 / (fabs($1) + 0.5))", "ff"): 1,
    ("abs($0)", "f"): 0.5,
    ("min($0, $1)", "fF"): 1.5,
    ("max($0, $1)", "fF"): 1.5,
    ("($0 if $2 else $1)", "fFc"): 2,
    ("(<double>$0)", "i"): 1.5,
    ("(<float>$0)", "i"): 1,
    # C leaves open which zero these return, and what sign a NaN has.
    ("(fmin($0, $1) + 0.0)", "fF"): 0.4,
    ("(fmax($0, $1) + 0.0)", "fF"): 0.4,
    ("copysign($0, fmax($1, -1.0))", "ff"): 0.4,
    ("fmod($0, $1)", "fF"): 0.3,
    ("(($0 + 2j) * ($1 - 1j)).real", "ff"): 0.15,
    ("(($0 * 1j + 1) * ($1 + 0.5j)).imag", "ff"): 0.15,
    ("sqrtf(fabsf($0))", "f"): 0.5,
    **{
        (f"{name}($0)", "f"): 0.4
        for name in ("sqrt", "fabs", "floor", "ceil", "trunc", "round", "rint", "floorf")
    },
}
_CONDITION = {
    **{(f"($0 {op} $1)", "iI"): 1 for op in ("<", "<=", ">", ">=", "==", "!=")},
    **{(f"($0 {op} $1)", "fF"): 1 for op in ("<", "<=", ">", ">=", "==", "!=")},
    ("($0 < $1)", "if"): 0.5,
    ("($1 < $0 <= $2)", "iIi"): 0.5,
    ("(($0 & 3) == 1)", "i"): 2,
    ("(<int>$0 in (0, 2, 5))", "i"): 0.3,
    ("(isnan($0) != 0)", "f"): 0.3,
    ("($0 and $1)", "cc"): 2,
    ("($0 or $1)", "cc"): 2,
    ("(not $0)", "c"): 1,
}
_FORMS = {"int": _INT, "float": _FLOAT, "condition": _CONDITION}
_KINDS = {"i": "int", "f": "float", "c": "condition"}
_LITERALS = {
    "int": "0 1 1 2 3 7 (-1) (-5) 127 128 255 256 65535 2147483647 3U 5L 4294967295U 9UL",
    "float": "0.0 1.0 2.0 0.5 0.1 (-1.0) (-2.5) 1e-30 1e30 3.0 (<float>0.3)",
}
# Never -1, which traps when it divides the lowest integer.
_DIVISORS = ("(($1 & 15) + 1)", "(($1 & -4) | 2)", "3", "8", "(-7)", "(m + 1)")


def expression(scope, kind, depth=None):
    depth = scope.pick(1, 1, 2, 2, 3) if depth is None else depth
    if kind != "condition":
        if depth <= 0 or scope.chance(0.15):
            return _leaf(scope, kind)
        if scope.chance(0.12):
            return node(kind, f"(<{scope.ctype(kind)}>$0)", expression(scope, kind, depth - 1))
        if scope.chance(0.08):
            return _division(scope, kind, depth)
    template, operands = scope.weighted(_FORMS[kind])
    if kind == "condition" and depth < 0 and "c" in operands:
        template, operands = "($0 > $1)", "iI"
    return node(kind, template, *(_operand(scope, letter, depth - 1) for letter in operands))


def condition(scope):
    return expression(scope, "condition", scope.pick(1, 1, 2))


def value_for(scope, ctype):
    """An expression that may be assigned to that type."""
    return expression(scope, "int" if scope.chance(0.1) else kind_of(ctype))


def whole(scope, ctype, operator):
    """An operand for updates that give the same bits in any order."""
    if kind_of(ctype) == "int":
        return node("operand", "($0 | 1)" if operator == "*=" else "$0", expression(scope, "int"))
    template = "(1 - <int>($0 & 2))" if operator == "*=" else "(<int>($0 & 7) - 3)"
    return node("operand", f"<{ctype}>{template}", expression(scope, "int"))


def _operand(scope, letter, depth):
    kind = _KINDS[letter.lower()]
    if letter.isupper() and scope.chance(0.3):
        return node("literal", scope.pick(*_LITERALS[kind].split()))
    return expression(scope, kind, depth)


def _division(scope, kind, depth):
    operands = [expression(scope, kind, depth - 1)]
    unsafe = scope.may_raise and not scope.cdivision
    if kind == "int":
        operator = scope.pick("//", "%")
        divisor = scope.pick(*_DIVISORS, *["($1 & 1022)"] * (3 * unsafe))
    else:
        operator = scope.pick("/", "/", "/", "%", "//")
        divisor = "$1" if scope.cdivision or unsafe else scope.pick("(fabs($1) + 1)", "(-0.75)")
    if "$1" in divisor:
        operands.append(expression(scope, kind, depth - 1))
    return node(kind, f"($0 {operator} {divisor})", *operands)


def _leaf(scope, kind):
    known = [name for name in scope.locals if kind_of(scope.names.variables[name]) == kind]
    source = scope.weighted({"local": 5 * bool(known), "array": 6, "counter": 1.5, "argument": 1})
    if source == "array":
        return node(kind, "$0", places.readable(scope, kind))
    if source == "local":
        name = scope.pick(*known, known[-1])
        return node(kind, name, uses=[name])
    if source == "counter" and kind == "int":
        name = scope.pick(*scope.counters).text
        return node(kind, name, uses=[name])
    return node(kind, scope.pick("k", "k", "d", *SIZES) if kind == "int" else "x")
