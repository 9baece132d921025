"""Writes a value for a place inside an existing file, in that file's manner."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Self

from gitops.kube.yaml.layout import Node, column
from gitops.kube.yaml.writer import write_yaml

_ENDS_A_FLOW_SCALAR = re.compile(r"[,\[\]{}:?]")
#: Whether a block is a list, and how far it stands to the right of its key.
Indent = tuple[bool, int]


def indents_in(text: str, root: Node) -> Iterator[Indent]:
    for parent in (node for node in root.walk() if node.is_mapping):
        for entry in (entry for entry in parent.entries if entry.value.is_block):
            indent = column(text, entry.value.entries[0].start) - column(text, entry.start)
            yield entry.value.is_list, indent


@dataclass(frozen=True)
class Manner:
    #: How far a key, and a list's dash, stand to the right of the key above them.
    key_indent: int = 2
    dash_indent: int = 2
    is_json: bool = False
    #: Whether text of several lines may be a literal block.
    has_literals: bool = True

    @classmethod
    def of(cls, text: str, root: Node, elsewhere: Iterable[Indent] = ()) -> Self:
        """`elsewhere` are the indents of the rest of the file, if the text is a part of one."""
        indents = dict(reversed([*indents_in(text, root), *elsewhere]))
        keys = (entry for node in root.walk() if node.is_mapping for entry in node.entries)
        is_json = root.is_flow and all(text[key.start] == '"' for key in keys)
        key_indent = indents.get(False, 2)
        return cls(key_indent, indents.get(True, key_indent), is_json)

    def inline(self, value: Any, quote: str = "", *, in_flow: bool = False) -> str:
        """The value on one line. Text takes `quote`, if that can hold it."""
        if self.is_json:
            return json.dumps(value, ensure_ascii=False)
        if isinstance(value, dict):
            pairs = (self.flow_entry(key, child) for key, child in value.items())
            return "{" + ", ".join(pairs) + "}"
        if isinstance(value, list):
            return "[" + ", ".join(self.inline(item, in_flow=True) for item in value) + "]"
        if not isinstance(value, str):
            return write_yaml([value])[2:-1]
        if quote == "'" and value.isprintable():
            return "'" + value.replace("'", "''") + "'"
        is_quoted = quote == '"' or not value.isprintable()
        is_quoted = is_quoted or (in_flow and _ENDS_A_FLOW_SCALAR.search(value) is not None)
        return write_yaml([value], quote_if=_always if is_quoted else None)[2:-1]

    def flow_entry(self, step: str | int, value: Any, quote: str = "") -> str:
        key = "" if isinstance(step, int) else f"{self.inline(step, in_flow=True)}: "
        return key + self.inline(value, quote, in_flow=True)

    def block_entry(self, step: str | int, value: Any, at: int, quote: str = "") -> str:
        """A key or an item that starts in column `at`. Its first line has no indentation."""
        is_item = isinstance(step, int)
        lead = "-" if is_item else f"{self.inline(step)}:"
        return lead + self.after_indicator(value, at, is_item, quote)

    def after_indicator(self, value: Any, at: int, is_item: bool, quote: str = "") -> str:
        """What follows the colon of a key, or the dash of an item, that starts in column `at`."""
        if isinstance(value, dict | list) and value:
            indent = self.key_indent if isinstance(value, dict) else self.dash_indent
            inner = at + (2 if is_item else indent)
            return (" " if is_item else "\n" + " " * inner) + self.block(value, inner)
        if self.is_literal(value):
            return " " + literal(value, at + (2 if is_item else self.key_indent))
        return " " + self.inline(value, quote)

    def block(self, value: dict[str, Any] | list[Any], at: int) -> str:
        pairs = value.items() if isinstance(value, dict) else enumerate(value)
        return ("\n" + " " * at).join(self.block_entry(step, child, at) for step, child in pairs)

    def is_literal(self, value: Any) -> bool:
        if not (self.has_literals and isinstance(value, str) and "\n" in value):
            return False
        is_plain = re.sub(r"[\n\t]", "", value).isprintable()
        return is_plain and not value[0].isspace() and not value.endswith("\n\n")


def _always(_: str) -> bool:
    return True


def literal(value: str, at: int) -> str:
    """A literal block whose lines start in column `at`."""
    lines = (line and " " * at + line for line in value.removesuffix("\n").split("\n"))
    return "\n".join(["|" if value.endswith("\n") else "|-", *lines])
