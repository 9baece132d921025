"""Whether a DeviceClass selects a device.

Selectors are CEL. What classes are written in is also Python but for a few words, so Python's
parser gives the tree. Nothing is executed, and whatever else CEL has gives no answer.
"""

import ast
import operator
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from gitops.kube.fields import Obj, items, mapping, text

# The API server's own limit.
_LONGEST = 10 * 1024
_TOKEN = re.compile(r"""'[^'\\\n]*'|"[^"\\\n]*"|//[^\n]*|&&|\|\||!=|\w+|\s+|.""")
# `~` binds as tightly as CEL's `!`, and `not` does not.
_IN_PYTHON = {"&&": " and ", "||": " or ", "!": "~", "true": "True", "false": "False"}
_NOT_IN_CEL = ("#", "\\", "~")
_COMPARISONS: dict[type, Callable[[Any, Any], bool]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_TEXT_METHODS: dict[str, Callable[..., str | bool]] = {
    "startsWith": str.startswith,
    "endsWith": str.endswith,
    "contains": operator.contains,
    "lowerAscii": str.lower,
    "upperAscii": str.upper,
}
_PLAIN_TYPES = ("string", "int", "bool")


class _UnsupportedError(Exception):
    """The expression uses more of CEL than is read here."""


class _NoSuchKeyError(Exception):
    """As in CEL, where it keeps the device from being allocated."""


@dataclass(frozen=True)
class Device:
    """One entry of a ResourceSlice."""

    driver: str
    pool: str
    entry: Obj

    @property
    def name(self) -> str:
        return text(self.entry, "name")

    @property
    def fields(self) -> Obj:
        """Before `v1beta2`, they stood one level down."""
        return mapping(self.entry, "basic") or self.entry

    def attributes(self, domain: str) -> Obj:
        """Those of one domain, by their bare names. One that is no plain value is None."""
        found = {}
        for key, typed in mapping(self.fields, "attributes").items():
            prefix, _, name = key.rpartition("/")
            if (prefix or self.driver) == domain:
                values = mapping(typed)
                found[name] = next((values[t] for t in _PLAIN_TYPES if t in values), None)
        return found


@lru_cache(maxsize=256)
def _parsed(expression: str) -> ast.expr | None:
    tokens = _TOKEN.findall(expression[: _LONGEST + 1])
    if len(expression) > _LONGEST or any(token in _NOT_IN_CEL for token in tokens):
        return None
    words = (" " if t.isspace() or t.startswith("//") else _IN_PYTHON.get(t, t) for t in tokens)
    try:
        return ast.parse("".join(words).strip(), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _joined(parts: list[ast.expr], device: Device, deciding: bool) -> bool:
    """In CEL one part that decides outweighs an error in any other, whatever their order."""
    errors: list[Exception] = []
    for part in parts:
        try:
            if _truth(part, device) is deciding:
                return deciding
        except (_UnsupportedError, _NoSuchKeyError) as error:
            errors.append(error)
    if errors:
        raise max(errors, key=lambda error: isinstance(error, _UnsupportedError))
    return not deciding


def _member(holder: Any, key: Any) -> Any:
    if not (isinstance(holder, dict) and isinstance(key, str)):
        raise _UnsupportedError
    if key not in holder:
        raise _NoSuchKeyError
    if holder[key] is None:
        raise _UnsupportedError
    return holder[key]


def _compared(left: Any, how: ast.cmpop, right: Any) -> bool:
    if isinstance(how, ast.In) and isinstance(right, list | dict):
        return any(type(each) is type(left) and each == left for each in right)
    if type(how) not in _COMPARISONS or type(left) is not type(right) or isinstance(left, dict):
        raise _UnsupportedError
    return _COMPARISONS[type(how)](left, right)


def _value(node: ast.expr, device: Device) -> Any:
    match node:
        case ast.Constant(str() | int() as constant):
            return constant
        case ast.List(members):
            return [_value(member, device) for member in members]
        case ast.Attribute(ast.Name("device"), "driver"):
            return device.driver
        case ast.Subscript(ast.Attribute(ast.Name("device"), "attributes"), domain):
            return device.attributes(_value(domain, device))
        case ast.Subscript(holder, key):
            return _member(_value(holder, device), _value(key, device))
        case ast.Attribute(holder, name):
            return _member(_value(holder, device), name)
        case ast.Call(ast.Name("has"), [ast.Attribute(holder, name)], []):
            return _compared(name, ast.In(), _value(holder, device))
        case ast.Call(ast.Attribute(holder, name), arguments, []) if name in _TEXT_METHODS:
            return _TEXT_METHODS[name](*(_value(each, device) for each in (holder, *arguments)))
        case ast.Compare(left, [how], [right]):
            return _compared(_value(left, device), how, _value(right, device))
        case ast.BoolOp(how, parts):
            return _joined(parts, device, deciding=isinstance(how, ast.Or))
        case ast.UnaryOp(ast.Invert(), operand):
            return not _truth(operand, device)
    raise _UnsupportedError


def _truth(node: ast.expr | None, device: Device) -> bool:
    try:
        value = node and _value(node, device)
    except (TypeError, RecursionError) as error:
        raise _UnsupportedError from error
    if not isinstance(value, bool):
        raise _UnsupportedError
    return value


def _matches(expression: str, device: Device) -> bool | None:
    try:
        return _truth(_parsed(expression), device)
    except _NoSuchKeyError:
        return False
    except _UnsupportedError:
        return None


def all_hold(answers: Iterable[bool | None]) -> bool | None:
    """None stands for an answer that is not known."""
    given = set(answers)
    return False if False in given else None if None in given else True


def selects(holder: Obj, device: Device) -> bool | None:
    """Whether all of a block's `selectors` take the device. None where that cannot be told."""
    expressions = (text(selector, "cel", "expression") for selector in items(holder, "selectors"))
    return all_hold(_matches(expression, device) for expression in expressions)
