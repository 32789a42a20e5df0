"""HTML built as a tree, so that whatever a user wrote can only ever be text."""

from collections.abc import Iterable
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

Content = Element | str


def tag(name: str, /, *content: Content, **attributes: object) -> Element:
    """`name` may carry classes, as in "td.number"."""
    name, *classes = name.split(".")
    element = Element(name, {key: str(value) for key, value in attributes.items()})
    if classes:
        element.set("class", " ".join(classes))
    for part in content:
        if isinstance(part, Element):
            element.append(part)
        elif len(element):
            element[-1].tail = (element[-1].tail or "") + part
        else:
            element.text = (element.text or "") + part
    return element


def fragment(content: Iterable[Content]) -> str:
    """For a notebook's output. The last two classes keep MathJax away from dollar signs."""
    style = tag("style", Path(__file__).with_name("style.css").read_text())
    return _text(tag("div.cyoffload.tex2jax_ignore.mathjax_ignore", style, *content))


def page(title: str, body: str) -> str:
    """A whole document around a `fragment`."""
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("meta", name="color-scheme", content="light dark"),
        tag("title", title),
    )
    return f'<!DOCTYPE html>\n<html lang="en">{_text(head)}<body>{body}</body></html>'


def _text(element: Element) -> str:
    # In ASCII it survives any terminal's encoding, and so do paths that are not UTF-8.
    return ElementTree.tostring(element, encoding="ascii", method="html").decode()
