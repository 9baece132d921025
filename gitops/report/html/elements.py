"""HTML in which text stays text: a string is escaped unless it was made here."""

from collections.abc import Iterable, Sequence
from html import escape
from typing import NamedTuple, TypeAlias

from gitops.kube.quoting import one_line


class Element(NamedTuple):
    html: str


Content: TypeAlias = "Element | str | Iterable[Content] | None"


def _html(content: Content) -> str:
    if isinstance(content, Element):
        return content.html
    if isinstance(content, str):
        # The spaces at its ends part it from its neighbours.
        return escape(one_line(f"({content})")[1:-1])
    return "".join(map(_html, content or ()))


def tag(name: str, *content: Content, **attributes: str | None) -> Element:
    """`name` may carry classes, as `div.node.Ready`. It is never text from outside."""
    name, *classes = name.split(".")
    named = {key.replace("_", "-"): value for key, value in attributes.items()}
    named["class"] = " ".join(classes) or None
    listed = "".join(f' {key}="{_html(v)}"' for key, v in named.items() if v is not None)
    return Element(f"<{name}{listed}>{_html(content)}</{name}>")


def table(header: Sequence[str], rows: Iterable[Iterable[Content]]) -> Element | None:
    """Each cell carries its column's title, which a narrow screen shows beside it."""
    body = [
        tag("tr", (tag("td", cell, data_title=t) for t, cell in zip(header, row, strict=True)))
        for row in rows
    ]
    head = tag("thead", tag("tr", (tag("th", title) for title in header)))
    return tag("table", head, tag("tbody", body)) if body else None
