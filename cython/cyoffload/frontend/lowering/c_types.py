"""What the C compiler makes of Cython's types. A launch checks what Cython can only guess."""

import ctypes
import re
from typing import Any

from ..refusal import Unsupported, unsupported_type
from .ir import bits, is_float, is_signed

_POINTER_BYTES = ctypes.sizeof(ctypes.c_void_p)
_LONG_BITS = 8 * ctypes.sizeof(ctypes.c_long)
_BITS_BY_RANK = {0: 8, 1: 16, 2: 32, 3: _LONG_BITS, 4: 64}

# A `ctypedef` in an extern block need not give the true size, and those of libc and NumPy do not.
_SIZED_INTEGER = re.compile(r"(?:npy_|std::)?(u?)int(?:_least)?(8|16|32|64)(?:_t)?")
_POINTER_SIZED = re.compile(r"(?:npy_|Py_|std::)?(u?)(?:intp|intptr_t|intmax_t|ptrdiff_t)")
_NAMED = {"bool": "bool", "npy_bool": "u8", "npy_float32": "f32", "npy_float64": "f64"}

# Nor need the declaration of a constant: libc's DBL_MAX is declared `float`.
_MACROS = {
    r"(FLT_(MAX|MIN|EPSILON)|HUGE_VALF|INFINITY|NAN|NPY_(INFINITY|NAN)F)": "f32",
    r"(DBL_(MAX|MIN|EPSILON)|HUGE_VAL|NPY_(INFINITY|NAN|EULER))": "f64",
    r"(M|NPY)_(E|PI(_[24])?|[12]_PI|2_SQRTPI|SQRT(1_)?2|LN(2|10)|LOG(2|10)E)": "f64",
    r"(S?CHAR|UCHAR|U?SHRT|INT|U?INT(8|16)|INT32)_(MAX|MIN)": "i32",
    r"UINT(32)?_MAX": "u32",
    r"(L?LONG|INT64|PY_SSIZE_T)_(MAX|MIN)": "i64",
    r"(UL?LONG|UINT64|SIZE)_MAX": "u64",
}


def layers(ctype: Any) -> list[Any]:
    """The type, then what is under each `const`, reference and `ctypedef` in turn."""
    for attribute in ("cv_base_type", "ref_base_type", "typedef_base_type"):
        if inner := vars(ctype).get(attribute):
            return [ctype, *layers(inner)]
    return [ctype]


def bare(ctype: Any) -> Any:
    return layers(ctype)[-1]


def is_scalar(ctype: Any) -> bool:
    ctype = bare(ctype)
    is_number = ctype.is_numeric and not ctype.is_complex
    return bool(is_number or ctype.is_enum or ctype.is_cpp_enum or ctype.is_returncode)


def is_record(ctype: Any) -> bool:
    ctype = bare(ctype)
    return bool(ctype.is_complex or ctype.is_ctuple or ctype.is_struct)


def extern_names(ctype: Any) -> list[str]:
    return [t.typedef_cname for t in layers(ctype) if vars(t).get("typedef_is_external")]


def scalar_type(ctype: Any, cplus: bool) -> str:
    if any(vars(layer).get("is_volatile") for layer in layers(ctype)):
        raise Unsupported("uses a volatile variable", "Read it into a variable before the loop.")
    for name in extern_names(ctype):
        if match := _SIZED_INTEGER.fullmatch(name):
            return f"{match[1] or 'i'}{match[2]}"
        if match := _POINTER_SIZED.fullmatch(name):
            return f"{match[1] or 'i'}{8 * _POINTER_BYTES}"
        if name in _NAMED:
            return _NAMED[name]
    ctype = bare(ctype)
    if ctype.is_enum or ctype.is_cpp_enum:
        values = getattr(getattr(ctype, "entry", None), "enum_values", [])
        negative = any((entry.enum_int_value or 0) < 0 for entry in values)
        return "i32" if cplus or negative or not values else "u32"
    if ctype.is_float and ctype.math_h_modifier != "l":
        return "f32" if ctype.math_h_modifier == "f" else "f64"
    if ctype.is_returncode:
        return "i32"
    if ctype.is_int:
        # Py_UCS4 and the sizes have ranks between those of the standard types.
        width = _BITS_BY_RANK.get(ctype.rank, 32 if ctype.is_unicode_char else 8 * _POINTER_BYTES)
        return f"{'i' if ctype.signed else 'u'}{width}"
    raise unsupported_type(ctype)


def macro_type(name: str) -> str | None:
    return next((type for pattern, type in _MACROS.items() if re.fullmatch(pattern, name)), None)


def promoted(type: str) -> str:
    return "i32" if bits(type) < 32 else type


def common_type(a: str, b: str) -> str:
    """C's usual arithmetic conversions."""
    return max(promoted(a), promoted(b), key=lambda t: (is_float(t), bits(t), not is_signed(t)))


def members(ctype: Any) -> dict[str, tuple[str, Any]]:
    """The C name and the type of each member of a struct, union, ctuple or complex number."""
    ctype = bare(ctype)
    if ctype.is_complex:
        if not ctype.real_type.is_float or extern_names(ctype.real_type):
            raise Unsupported(f"uses the type {ctype}", "Use float complex or double complex.")
        return {name: (name, ctype.real_type) for name in ("real", "imag")}
    if ctype.is_ctuple:
        return {f"f{n}": (f"f{n}", member) for n, member in enumerate(ctype.components)}
    if ctype.scope is None:
        raise unsupported_type(ctype)
    return {entry.name: (entry.cname, entry.type) for entry in ctype.scope.var_entries}


def array_length(ctype: Any) -> int | None:
    """None when only the C compiler knows it."""
    try:
        return int(str(bare(ctype).size), 0)
    except ValueError:
        return None


def layout(ctype: Any, cplus: bool) -> tuple[int, int, dict[str, int]] | None:
    """The size, alignment and members' offsets; None when only the C compiler knows them."""
    if is_scalar(ctype):
        size = bits(scalar_type(ctype, cplus)) // 8
        return size, size, {}
    ctype = bare(ctype)
    if ctype.is_ptr:
        return _POINTER_BYTES, _POINTER_BYTES, {}
    if ctype.is_array:
        item, length = layout(ctype.base_type, cplus), array_length(ctype)
        return None if item is None or length is None else (item[0] * length, item[1], {})
    is_union = ctype.is_struct_or_union and not ctype.is_struct
    if not (is_record(ctype) or is_union) or (ctype.is_struct_or_union and _is_extern(ctype)):
        return None
    size, alignment, offsets = 0, 1, {}
    for name, (_, member) in members(ctype).items():
        if (inner := layout(member, cplus)) is None:
            return None
        step = 1 if getattr(ctype, "packed", False) else inner[1]
        offsets[name] = 0 if is_union else size + -size % step
        size, alignment = max(size, offsets[name] + inner[0]), max(alignment, step)
    return size + -size % alignment, alignment, offsets


def _is_extern(struct: Any) -> bool:
    return bool(struct.entry.visibility == "extern")


def unqualified(ctype: Any) -> Any:
    """The type of a variable that can be set to a value of this type."""
    ctype = ctype.ref_base_type if ctype.is_reference else ctype
    ctype = ctype.cv_base_type if ctype.is_cv_qualified else ctype
    return ctype.element_ptr_type() if ctype.is_array else ctype
