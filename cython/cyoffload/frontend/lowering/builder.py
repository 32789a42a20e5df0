"""Collects a region's declarations and statements, and prints them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from ..refusal import Unsupported
from .ir import Scalar, is_cheap

_MOST_STATEMENTS = 20_000


@dataclass
class Block:
    lines: list[str] = field(default_factory=list)
    harmless: bool = True  # It only computes cheap temporaries, so it needs no branch around it.
    line: int = 0  # In the source, of its last statement.


@dataclass
class Label:
    number: int
    used: bool = False


class Builder:
    def __init__(self) -> None:
        self.variables: dict[str, str] = {}  # The type of each.
        self.arrays: dict[str, str] = {}  # The rest of each declaration.
        self.assigned: set[str] = set()
        self.body = Block()
        self._names: Counter[str] = Counter()
        self._statements = 0
        self._labels = 0

    def name(self, hint: str) -> str:
        """A name that no other variable or array has."""
        hint = re.sub(r"[\s()#]", "_", hint)
        self._names[hint] += 1
        return hint if self._names[hint] == 1 else f"{hint}#{self._names[hint]}"

    def variable(self, hint: str, type: str, op: str = "var") -> Scalar:
        name = self.name(hint)
        self.variables[name] = type
        return Scalar(op, type, (name,))

    def emit(self, *words: object, harmless: bool = False) -> None:
        self._statements += 1
        _limit(self._statements)
        self.body.lines.append(f"({' '.join(map(str, words))})")
        self.body.harmless &= harmless

    def mark_line(self, line: int) -> None:
        if line != self.body.line:
            self.body.line = line
            self.body.lines.append(f"(line {line})")

    def set(self, variable: Scalar, value: Scalar) -> None:
        self.assigned.add(str(variable))
        self.emit("set", variable, value, harmless=variable.op == "temp" and is_cheap(value))

    def keep(self, value: Scalar) -> Scalar:
        """The value as it is now, cheap to use again whatever is assigned later."""
        if value.op in ("const", "temp"):
            return value
        temp = self.variable("t", value.type, "temp")
        self.set(temp, value)
        return temp

    def copy(self, hint: str, value: Scalar) -> Scalar:
        variable = self.variable(hint, value.type)
        self.set(variable, value)
        return variable

    @contextmanager
    def aside(self, block: Block | None = None) -> Iterator[Block]:
        """Sends statements to a block of their own, which the caller then places."""
        outer, self.body = self.body, block or Block()
        try:
            yield self.body
        finally:
            self.body = outer

    def splice(self, block: Block) -> None:
        self.body.lines += block.lines
        self.body.line = block.line or self.body.line
        self.body.harmless &= block.harmless

    def nest(self, head: str, block: Block) -> None:
        self.emit(head + _indented(block))
        self.body.line = 0 if block.line else self.body.line

    @contextmanager
    def inside(self, *head: object) -> Iterator[None]:
        with self.aside() as block:
            yield
        self.nest(" ".join(map(str, head)), block)

    def guard(self, condition: Scalar, action: Callable[[], object]) -> None:
        if condition.value != 0:
            with self.inside("guard", condition):
                action()

    def place_branches(self, condition: Scalar, then: Block, otherwise: Block) -> None:
        if then.lines or otherwise.lines:
            self.emit("if", condition, f"({_indented(then)})", f"({_indented(otherwise)})")

    def branch(
        self,
        condition: Scalar,
        then: Callable[[], object],
        otherwise: Callable[[], object] = lambda: None,
    ) -> None:
        """An `if`. A side that cannot run is not lowered, so it may hold anything."""
        if condition.value is not None:
            (then if condition.value else otherwise)()
            return
        with self.aside() as taken:
            then()
        with self.aside() as skipped:
            otherwise()
        self.place_branches(condition, taken, skipped)

    @contextmanager
    def labelled(self) -> Iterator[Label]:
        self._labels += 1
        _limit(self._labels)  # Inlining takes time even where the helpers leave no statement.
        label = Label(self._labels)
        with self.aside() as block:
            yield label
        if label.used:
            self.nest(f"block {label.number}", block)
        else:
            self.splice(block)

    def exit(self, label: Label) -> None:
        label.used = True
        self.emit("exit", label.number)

    def text(self, options: list[str], flags: Callable[[str], str]) -> str:
        lines = [f"(option {option})" for option in options]
        lines += [f"(var {name} {type}{flags(name)})" for name, type in self.variables.items()]
        lines += [f"(array {name} {rest})" for name, rest in self.arrays.items()]
        return f"(region 1{_indented(Block(lines + self.body.lines))})\n"


def _limit(count: int) -> None:
    if count > _MOST_STATEMENTS:
        raise Unsupported(
            f"has more than {_MOST_STATEMENTS:,} statements once its helpers are inlined",
            "Split the loop into smaller ones.",
        )


def _indented(block: Block) -> str:
    return "".join("\n" + line for line in block.lines).replace("\n", "\n  ")
