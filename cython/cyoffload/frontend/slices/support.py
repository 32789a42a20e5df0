"""The C that slice statements share."""

from functools import cache
from pathlib import Path
from typing import Any

from ... import _runtime
from ..launch import put_support


@cache
def header(name: str) -> str:
    return Path(__file__).with_name(name).read_text()


def use(code: Any, *headers: str) -> None:
    put_support(code, _runtime.module_prelude(), *map(header, ("copies.h", *headers)))


def describe_view(code: Any, name: str, view: Any, is_passed_whole: bool = False) -> str:
    """Declares what a `cyoffload_view` points to, and returns its initialiser.

    Handing out the address of Cython's own slice would keep all of it out of registers.
    """
    rank = view.type.ndim
    numbers = (*axes(view, "shape", is_passed_whole), *axes(view, "strides", is_passed_whole))
    code.putln(f"const ptrdiff_t {name}[] = {{{', '.join(numbers)}}};")
    return f"{{{view.result()}.data, {size_of(view.type.dtype)}, {rank}, {name}, {name} + {rank}}}"


def axes(view: Any, field: str, is_passed_whole: bool) -> list[str]:
    """Plain reads make GCC split a slice up, and putting it together again for a call is slow."""
    read = "*(const volatile Py_ssize_t*)&" if is_passed_whole else ""
    return [f"{read}{view.result()}.{field}[{axis}]" for axis in range(view.type.ndim)]


def size_of(ctype: Any) -> str:
    return f"(ptrdiff_t)sizeof({ctype.empty_declaration_code()})"
