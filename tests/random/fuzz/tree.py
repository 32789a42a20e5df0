"""Source text as a tree whose nodes can be cut out without making the program undefined.

Whatever keeps a program defined, such as a mask on a shift count, is in a node's own text, and so
holds for any children. The only other rule is that of scope, which `free_names` checks.
"""

import re
from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class Node:
    kind: str  # A node may stand in for any other of its kind.
    template: str  # `$0` is the first child.
    children: tuple = ()
    binds: frozenset = frozenset()  # For its children.
    uses: frozenset = frozenset()
    reach: tuple = ()  # An array's name, then the least extent of each axis, as formulas.
    trips: str = "1"  # How often its children may run.
    key: object = field(default_factory=object)  # Survives edits.

    def __str__(self):
        def child(match):
            indent = match[1] or ""
            return indent + str(self.children[int(match[2])]).replace("\n", "\n" + indent)

        return re.sub(r"(?m)(^ +)?\$(\d+)", child, self.template)

    def walk(self):
        yield self
        for child in self.children:
            yield from child.walk()

    def free_names(self):
        return self.uses.union(*(child.free_names() - self.binds for child in self.children))

    def work(self, sizes):
        return 1 + evaluate(self.trips, sizes) * sum(child.work(sizes) for child in self.children)

    def edited(self, edits):
        """`edits` maps a key to a new node, or to the position of the child that takes over."""
        edit = edits.get(self.key)
        if isinstance(edit, Node):
            return edit
        children = tuple(child.edited(edits) for child in self.children)
        return replace(self, children=children) if edit is None else children[edit]


def node(kind, template, *children, binds=(), uses=(), **rest):
    return Node(kind, template, children, frozenset(binds), frozenset(uses), **rest)


def statement(template, *children, **rest):
    return node("statement", template, *children, **rest)


def sequence(*statements):
    return statement("\n".join(f"${k}" for k in range(len(statements))) or "pass", *statements)


def evaluate(formula, sizes):
    return int(formula) if formula.isdigit() else eval(formula, {}, sizes)


def words(text):
    return set(re.findall(r"\w+", str(text)))


def tidy(text):
    """Without each `pass` that its block does not need."""
    text = re.sub(r"(?m)^( +)pass\n(?=\1\S)", "", text)
    return re.sub(r"(?<!:)\n +pass(?=\n)", "", text)
