"""Helpers for nodes that write C."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any


def declare(code: Any, *texts: str, part: str = "decls") -> None:
    """Puts each text in the module once, by default before its functions."""
    state = code.globalstate
    # Written as it is: Cython would expand templates in utility code, and in users' names.
    for text in texts:
        if text not in state.utility_codes:
            state.utility_codes.add(text)
            state[part].write(f"{text}\n")


@contextmanager
def on_every_exit(code: Any, put: Callable[[bool], None]) -> Iterator[None]:
    """Calls `put` on each way out of the code written inside, with whether an error takes it."""
    outer = code.all_new_labels()
    inner, error = code.get_all_labels(), code.error_label
    yield
    code.set_all_labels(outer)
    put(False)
    for label, destination in zip(inner, outer, strict=True):
        if code.label_used(label):
            code.putln("if (0) {")
            code.put_label(label)
            put(label == error)
            code.put_goto(destination)
            code.putln("}")
