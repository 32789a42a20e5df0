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


def describe_view(code: Any, name: str, view: Any) -> str:
    """Declares what a `cyoffload_view` points to, and returns its initialiser.

    Taking the address of Cython's own slice would keep all of it out of registers.
    """
    rank, result = view.type.ndim, view.result()
    numbers = (
        f"{result}.{field}[{axis}]" for field in ("shape", "strides") for axis in range(rank)
    )
    code.putln(f"const ptrdiff_t {name}[] = {{{', '.join(numbers)}}};")
    return f"{{{result}.data, {size_of(view.type.dtype)}, {rank}, {name}, {name} + {rank}}}"


def size_of(ctype: Any) -> str:
    return f"(ptrdiff_t)sizeof({ctype.empty_declaration_code()})"
