"""Where each value of a YAML text begins and ends, and how it is written."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.scanner import ScannerError

from gitops.kube.yaml.reader import parser_events

_BETWEEN = re.compile(r"(?:\s+|#.*|[&!]\S*)*")


@dataclass
class Node:
    """A value. Its span holds its anchor and tag, and no comment or blank line after it."""

    event: Any
    start: int
    end: int
    entries: list["Entry"] = field(default_factory=list)

    @property
    def is_mapping(self) -> bool:
        return type(self.event) is events.MappingStartEvent

    @property
    def is_list(self) -> bool:
        return type(self.event) is events.SequenceStartEvent

    @property
    def is_alias(self) -> bool:
        return type(self.event) is events.AliasEvent

    @property
    def is_flow(self) -> bool:
        return (self.is_mapping or self.is_list) and bool(self.event.flow_style)

    @property
    def is_block(self) -> bool:
        return (self.is_mapping or self.is_list) and not self.event.flow_style

    @property
    def style(self) -> str:
        """A scalar's quote or block indicator, or nothing."""
        return (self.event.style or "") if type(self.event) is events.ScalarEvent else ""

    def entry(self, step: str | int) -> "Entry | None":
        return next((entry for entry in self.entries if entry.step == step), None)

    def walk(self) -> Iterator["Node"]:
        yield self
        for entry in self.entries:
            yield from entry.value.walk()


@dataclass
class Entry:
    """A key with its value, or an item of a list."""

    step: str | int
    #: Of the key, or of a block item's dash.
    start: int
    #: Just past the colon or the dash, if there is one.
    indicator: int
    value: Node


def column(text: str, index: int) -> int:
    return index - text.rfind("\n", 0, index) - 1


def starts_its_line(text: str, index: int) -> bool:
    return not text[index - column(text, index) : index].strip()


def line_end(text: str, index: int) -> int:
    end = text.find("\n", index)
    return len(text) if end < 0 else end


def next_token(text: str, index: int) -> int:
    """Skips white space, comments, anchors and tags."""
    skipped = _BETWEEN.match(text, index)
    return skipped.end() if skipped else index


class _Scan:
    def __init__(self, text: str, stream: Iterator[Any]) -> None:
        self._text, self._stream = text, stream

    def roots(self) -> list[Node]:
        starts = (e for e in self._stream if type(e) is events.DocumentStartEvent)
        return [self._node(next(self._stream), start.end_mark.index) for start in starts]

    def _node(self, event: Any, indicator: int) -> Node:
        node = Node(event, event.start_mark.index, event.end_mark.index)
        if node.is_mapping or node.is_list:
            self._read_entries(node)
        elif node.start == node.end:
            # The two parsers place an empty value differently.
            node.start = node.end = indicator
        elif node.style in ("|", ">"):
            source = self._text[node.start : node.end]
            keeps_blank_lines = event.value.endswith("\n\n")
            last = len(source.removesuffix("\n") if keeps_blank_lines else source.rstrip(" \n"))
            node.end = line_end(self._text, node.start + last)
        return node

    def _read_entries(self, node: Node) -> None:
        text, position = self._text, node.start
        while not isinstance(event := next(self._stream), events.CollectionEndEvent):
            step: str | int = len(node.entries)
            start = indicator = event.start_mark.index
            if node.is_mapping:
                step, colon = event.value, next_token(text, event.end_mark.index)
                indicator = colon + 1 if text.startswith(":", colon) else event.end_mark.index
                event = next(self._stream)
            elif node.is_block:
                start = next_token(text, position)
                indicator = start + 1
            node.entries.append(Entry(step, start, indicator, self._node(event, indicator)))
            position = node.entries[-1].value.end
        node.end = event.end_mark.index if node.is_flow else position


def read_layout(text: str) -> list[Node]:
    """Returns the top of each document, empty ones too. `read_documents` has taken the text."""
    try:
        return _Scan(text, parser_events(text)).roots()
    except ScannerError:
        return _Scan(text, iter(YAML(typ="safe", pure=True).parse(text))).roots()
