"""Why a loop is left to Cython."""

from typing import Any

MOVE_IT_OUT = "Move it out of the loop."


class Unsupported(Exception):
    """The loop holds something that the IR cannot express."""

    def __init__(self, cause: str, way_out: str = MOVE_IT_OUT) -> None:
        super().__init__(f"{cause}.\n{way_out}")
        self.line = 0  # Filled in on the way out, by the innermost statement of the loop's file.


def unsupported_type(ctype: Any) -> Unsupported:
    if ctype.is_pyobject:
        return Unsupported("uses a Python object", "Use C types and memoryviews in the loop.")
    if ctype.is_cpp_class:
        return Unsupported(
            f"uses the C++ class {ctype}", "Take a pointer to its data before the loop."
        )
    return Unsupported(
        f"uses the type {ctype}, which devices do not have",
        "Use integers of up to 64 bits, float or double.",
    )


def unsupported_node(node: Any) -> Unsupported:
    ctype = getattr(node, "type", None)
    if ctype is not None and (ctype.is_pyobject or ctype.is_cpp_class):
        return unsupported_type(ctype)
    return Unsupported(f"uses a construct that cyoffload does not take ({type(node).__name__})")
