"""What an unquoted YAML scalar means, which depends on the program that reads it."""

import math
import re
from collections.abc import Callable
from datetime import datetime
from typing import Any

Dialect = Callable[[str], Any]


def _spellings(meaning: bool | None, *words: str) -> dict[str, bool | None]:
    return {form: meaning for word in words for form in (word, word.title(), word.upper())}


_WORDS = _spellings(None, "", "~", "null") | _spellings(True, "true") | _spellings(False, "false")
_OLD_BOOLEANS = _spellings(True, "y", "yes", "on") | _spellings(False, "n", "no", "off")
_NUMBER_STARTS = frozenset("0123456789+-.")
_GO_INTEGERS = range(-(2**63), 2**64)
_JSON_INTEGER = re.compile(r"-?(?:0|[1-9]\d{0,19})", re.ASCII)
# Go and Python always sign an exponent, which tells `1e-07` from an id.
_JSON_FRACTION = re.compile(
    r"-?(?:0|[1-9]\d{0,20})(?:\.\d{1,30}|(?:\.\d{1,30})?e[+-]\d\d)", re.ASCII
)
_UNDERSCORE = re.compile("_")
_INNER_UNDERSCORE = re.compile(r"(?<=\d)_(?=\d)")
_OCTAL = re.compile(r"[+-]?0[0-7]{1,20}", re.ASCII)
_INTEGER = re.compile(
    r"[+-]?(?:0[xX][\da-fA-F]{1,15}|0[oO][0-7]{1,20}|0[bB][01]{1,62}|[1-9]\d{0,17}|0)", re.ASCII
)
_WIDE_INTEGER = re.compile(r"[+-]?[1-9]\d{18,19}", re.ASCII)
_TIMESTAMP = re.compile(
    r"(\d{4})-(\d\d?)-(\d\d?)(?:(?:(?P<t>[Tt])| )(\d\d?):(\d\d?):(\d\d?)(?P<fraction>\.\d+)?"
    r"(?(t)(?P<zone>Z|[+-]\d\d:\d\d)))?",
    re.ASCII,
)
_FLOAT = re.compile(r"[+-]?(?:\.\d+|\d{1,99}(?:\.\d*)?)(?:[eE][+-]?\d{1,9})?", re.ASCII)
_NUMBER_LIKE = re.compile(
    r"[+-]?(?:[\d_:]*\.?[\d_]*(?:[eE][+-]?\d+)?|0[xXoObB][\da-fA-F_]+|\.(?i:inf|nan))"
    r"|\d{4}-\d\d?-\d\d?(?:[Tt ].*)?"
)


def as_dumped(scalar: str) -> Any:
    """Reads a scalar that a program wrote: only JSON's forms have a type, so `74e1` is text."""
    if scalar in _WORDS:
        return _WORDS[scalar]
    if scalar[0] not in _NUMBER_STARTS:
        return scalar
    if _JSON_INTEGER.fullmatch(scalar) and int(scalar) in _GO_INTEGERS:
        return int(scalar)
    return float(scalar) if _JSON_FRACTION.fullmatch(scalar) else scalar


def _as_go(scalar: str) -> Any:
    """Reads a scalar as Go does: `0644` is octal, `74e1` is 740, and `24.10` is 24.1."""
    if scalar in _WORDS:
        return _WORDS[scalar]
    if scalar[0] not in _NUMBER_STARTS:
        return scalar
    digits = (_INNER_UNDERSCORE if scalar[0] == "." else _UNDERSCORE).sub("", scalar)
    if _OCTAL.fullmatch(digits):
        return int(digits, 8)
    if _INTEGER.fullmatch(digits):
        return int(digits, 0)
    if _WIDE_INTEGER.fullmatch(digits) and int(digits) in _GO_INTEGERS:
        return int(digits)
    if not _FLOAT.fullmatch(digits) or math.isinf(value := float(digits)):
        return scalar
    return int(value) if value.is_integer() and abs(value) < 2**63 else value


def as_kustomize(scalar: str) -> Any:
    """Reads a scalar as Go does, and writes out a date: `2026-01-02` gains `T00:00:00Z`."""
    if not (time := _TIMESTAMP.fullmatch(scalar)):
        return _as_go(scalar)
    year, month, day, hour, minute, second = (int(n or 0) for n in time.group(1, 2, 3, 5, 6, 7))
    try:
        moment = datetime(year, month, day, hour, minute, second)
    except ValueError:
        return scalar
    fraction = (time["fraction"] or "")[:10].rstrip("0").rstrip(".")
    zone = "Z" if time["zone"] in (None, "+00:00", "-00:00") else time["zone"]
    return moment.isoformat() + fraction + zone


def as_kubectl(scalar: str) -> Any:
    """Reads a scalar as Go does, with `on`, `no` and the like as booleans."""
    return _OLD_BOOLEANS[scalar] if scalar in _OLD_BOOLEANS else _as_go(scalar)


def needs_quotes(value: str) -> bool:
    """Whether some reader of YAML 1.1 or 1.2 would take the bare text for anything but text."""
    if value in _WORDS or value in _OLD_BOOLEANS or value in ("<<", "="):
        return True
    if value[0] not in _NUMBER_STARTS:
        return False
    return _NUMBER_LIKE.fullmatch(value) is not None or _as_go(value) != value
