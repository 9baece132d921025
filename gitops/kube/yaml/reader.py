"""Reads YAML into plain values, within limits, and can record where each value stands.

Values are built from the C parser's events. That is several times as fast as a full load, and
lets nesting and aliases be counted before they cost anything.
"""

import copy
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.scanner import ScannerError

from gitops.errors import BadInputError, Problem
from gitops.kube import limits
from gitops.kube.yaml.scalars import Dialect, as_kubectl

FieldPath = tuple[str | int, ...]
_TEXT_TAGS = ("!", "tag:yaml.org,2002:str", "tag:yaml.org,2002:binary")
_CParser = YAML(typ="safe").Parser


@dataclass(frozen=True)
class Document:
    value: Any
    line: int
    #: The line of each key and list item, if asked for.
    lines: dict[FieldPath, int] = field(default_factory=dict)

    def line_of(self, path: FieldPath) -> int:
        """Returns the line of a value, or of the nearest thing that holds it."""
        while path and path not in self.lines:
            path = path[:-1]
        return self.lines.get(path, self.line)


def _weight(value: Any) -> int:
    """Returns what a value adds to the limit on aliases. Long text counts as many values."""
    texts = [value] if type(value) is str else value if type(value) is dict else ()
    return 1 + sum(map(len, texts)) // limits.ALIAS_VALUE_LENGTH


class _Builder:
    def __init__(
        self, stream: Iterator[Any], file: str, dialect: Dialect, with_lines: bool
    ) -> None:
        self._next = partial(next, stream, None)
        self._file = file
        self._dialect = dialect
        self._with_lines = with_lines
        self._lines: dict[FieldPath, int] = {}
        self._anchors: dict[str, Any] = {}
        self._aliased = 0

    def documents(self) -> list[Document]:
        found = []
        while (event := self._next()) is not None:
            if type(event) is events.DocumentStartEvent:
                self._lines, first = {}, self._next()
                if (value := self._value(first, ())) is not None:
                    found.append(Document(value, first.start_mark.line + 1, self._lines))
        return found

    def _refusal(self, event: Any, message: str, hint: str = "") -> BadInputError:
        return BadInputError(Problem(message, self._file, event.start_mark.line + 1, hint))

    def _check_depth(self, event: Any, depth: int) -> None:
        if depth > limits.NESTING:
            raise self._refusal(event, f"nested deeper than the limit of {limits.NESTING} levels")

    def _value(self, event: Any, path: FieldPath) -> Any:
        value: Any
        if type(event) is events.ScalarEvent:
            tag = event.ctag
            bare = not event.style if tag is None else str(tag) not in _TEXT_TAGS
            value = self._dialect(event.value) if bare else event.value
        elif type(event) is events.AliasEvent:
            return self._alias(event, len(path))
        else:
            self._check_depth(event, len(path))
            is_mapping = type(event) is events.MappingStartEvent
            value = self._mapping(path) if is_mapping else self._sequence(path)
        if event.anchor:
            self._anchors[event.anchor] = value
        return value

    def _alias(self, event: Any, depth: int) -> Any:
        if event.anchor not in self._anchors:
            raise self._refusal(event, f"alias *{event.anchor} has no complete anchor before it")
        level = [self._anchors[event.anchor]]
        while level:
            self._aliased += sum(map(_weight, level))
            if self._aliased > limits.ALIAS_VALUES:
                limit = f"{limits.ALIAS_VALUES:,} values"
                raise self._refusal(event, f"aliases expand past the limit of {limit}")
            self._check_depth(event, depth)
            nested = (
                v.values() if type(v) is dict else v for v in level if type(v) in (dict, list)
            )
            level, depth = [child for children in nested for child in children], depth + 1
        return copy.deepcopy(self._anchors[event.anchor])

    def _sequence(self, path: FieldPath) -> list[Any]:
        values: list[Any] = []
        while type(event := self._next()) is not events.SequenceEndEvent:
            place = (*path, len(values))
            if self._with_lines:
                self._lines[place] = event.start_mark.line + 1
            values.append(self._value(event, place))
        return values

    def _mapping(self, path: FieldPath) -> dict[str, Any]:
        values: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        while type(event := self._next()) is not events.MappingEndEvent:
            if type(event) is not events.ScalarEvent:
                hint = "quote text that starts with { or [, and render templates first"
                raise self._refusal(event, "a key that is not plain text", hint)
            key = event.value
            if key == "<<" and not event.style:
                merged = self._merged(event, path) | merged
                continue
            if key in values:
                raise self._refusal(event, f"duplicate key {key!r}", "keep one of the two")
            place = (*path, key)
            if self._with_lines:
                self._lines[place] = event.start_mark.line + 1
            values[key] = self._value(self._next(), place)
        return merged | values if merged else values

    def _merged(self, key_event: Any, path: FieldPath) -> dict[str, Any]:
        value = self._value(self._next(), (*path, "<<"))
        merged: dict[str, Any] = {}
        for source in value if isinstance(value, list) else [value]:
            if not isinstance(source, dict):
                raise self._refusal(key_event, "<< takes a mapping or a list of mappings")
            merged = source | merged
        return merged


def _syntax_problem(error: Exception, content: str, file: str) -> Problem:
    if isinstance(error, MarkedYAMLError) and error.problem_mark is not None:
        line = error.problem_mark.line + 1
        source = content.split("\n", line)[line - 1 : line]
        if source and "\t" in source[0][: error.problem_mark.column + 1]:
            return Problem("a tab in the indentation", file, line, "YAML indents with spaces")
        if source and source[0].startswith("```"):
            return Problem("a Markdown code fence", file, line, "remove the line")
        # The parser may stumble only on the line after one.
        for number, text in list(enumerate(content.split("\n", line)[:line], 1))[-2:]:
            if "\u00a0" in text:
                return Problem("a non-breaking space", file, number, "type a plain space")
        return Problem(f"not valid YAML: {error.problem}", file, line)
    line = content.encode(errors="replace").count(b"\n", 0, getattr(error, "position", 0)) + 1
    return Problem("not valid YAML: a character that YAML does not allow", file, line)


def parser_events(content: str) -> Iterator[Any]:
    """Returns the C parser's events for the text. Taking one may raise YAMLError."""
    return iter(_CParser(content).get_event, None)


def _stopped_at_colon(error: ScannerError, content: str) -> bool:
    """Whether the parser gave up at a colon within a value, as in `[quay.io/a:b]`."""
    # The parser does not count a BOM, which text embedded in a manifest may still have.
    index = error.problem_mark.index + (1 if content.startswith("\ufeff") else 0)
    return error.context_mark is not None and content.startswith(":", index)


def read_documents(
    content: str, file: str = "", dialect: Dialect = as_kubectl, *, with_lines: bool = False
) -> list[Document]:
    """Returns every document that is not empty. `dialect` gives each unquoted value its meaning."""

    try:
        try:
            return _Builder(parser_events(content), file, dialect, with_lines).documents()
        except ScannerError as error:
            if not _stopped_at_colon(error, content):
                raise
        # kubectl reads such a colon. Of ruamel.yaml's two parsers, only the slow one does.
        slow = YAML(typ="safe", pure=True).parse(content)
        return _Builder(slow, file, dialect, with_lines).documents()
    except (YAMLError, ValueError, AssertionError) as error:
        raise BadInputError(_syntax_problem(error, content, file)) from error


def read_value(content: str, file: str = "", dialect: Dialect = as_kubectl) -> Any:
    """Returns the one document of a file or of an embedded string, or None if it is empty."""
    documents = read_documents(content, file, dialect)
    if len(documents) > 1:
        raise BadInputError(Problem("holds more than one document", file, documents[1].line))
    return documents[0].value if documents else None
