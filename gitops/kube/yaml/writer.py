"""Writes YAML that means the same to every reader, in the same bytes every time."""

import io
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from ruamel.yaml import YAML, events

from gitops.kube.yaml.scalars import needs_quotes

_Test = Callable[[str], bool]

_CEmitter: Any = YAML(typ="safe").Emitter
_NEVER_FOLD = 2**30
_BARE_OR_QUOTED = (True, True)
_MAPPING_START = events.MappingStartEvent(None, None, True, flow_style=False)
_MAPPING_END = events.MappingEndEvent()
_SEQUENCE_START = events.SequenceStartEvent(None, None, True, flow_style=False)
_SEQUENCE_END = events.SequenceEndEvent()


@lru_cache(maxsize=4096, typed=True)
def _scalar(value: str | float | None, quote_if: _Test | None) -> events.ScalarEvent:
    style = None
    if isinstance(value, str):
        literal = str(value)
        style = "|" if "\n" in value else '"' if needs_quotes(value) else None
        if quote_if and quote_if(value):
            style = '"'
    else:
        literal = "null" if value is None else str(value).lower()
        if isinstance(value, float) and "." not in literal:
            # YAML 1.1 wants a point in every fraction.
            literal = literal.replace("e", ".0e")
    return events.ScalarEvent(None, None, _BARE_OR_QUOTED, literal, style=style)


def _emit_value(emit: Callable[[object], None], value: Any, quote_if: _Test | None) -> None:
    if isinstance(value, dict):
        emit(_MAPPING_START)
        for key, child in value.items():
            emit(_scalar(key, quote_if))
            _emit_value(emit, child, quote_if)
        emit(_MAPPING_END)
    elif isinstance(value, list | tuple):
        emit(_SEQUENCE_START)
        for child in value:
            _emit_value(emit, child, quote_if)
        emit(_SEQUENCE_END)
    else:
        emit(_scalar(value, quote_if))


def write_yaml(*documents: Any, quote_if: _Test | None = None) -> str:
    """Returns the documents as YAML, with keys in order, and no folded line or alias.

    Text for which `quote_if` holds stands in double quotes, on one line.
    """
    stream = io.BytesIO()
    emit = _CEmitter(stream, allow_unicode=True, width=_NEVER_FOLD, encoding="utf-8").emit
    emit(events.StreamStartEvent(encoding="utf-8"))
    for document in documents:
        emit(events.DocumentStartEvent(explicit=False))
        _emit_value(emit, document, quote_if)
        emit(events.DocumentEndEvent(explicit=False))
    emit(events.StreamEndEvent())
    return stream.getvalue().decode()
