"""Nested mappings as the fields that they hold."""

from collections.abc import Callable, Iterator
from typing import Any

import orjson

from gitops.kube.fields import Obj
from gitops.kube.paths import ABSENT, value_at
from gitops.stack.field_effects import Steps


def exactly(value: Any) -> bytes:
    """A form in which values can be compared: true is not 1, and the order of keys is nothing."""
    return orjson.dumps(value, option=orjson.OPT_SORT_KEYS)


def paths(value: Any, above: Steps = ()) -> Iterator[Steps]:
    """Every block and field, each block before what it holds. A list is one field."""
    for key, child in value.items() if isinstance(value, dict) else ():
        yield (*above, key)
        yield from paths(child, (*above, key))


def leaves(
    value: Obj, is_whole: Callable[[Steps], bool] = lambda _: False, above: Steps = ()
) -> Iterator[tuple[Steps, Any]]:
    for key, child in value.items():
        if isinstance(child, dict) and child and not is_whole((*above, key)):
            yield from leaves(child, is_whole, (*above, key))
        else:
            yield (*above, key), child


def pruned(value: Obj, path: Steps) -> Obj:
    """A copy without the field, and without the blocks that held nothing else."""
    name, rest = path[0], path[1:]
    if name not in value or (rest and value_at(value[name], rest) is ABSENT):
        return value
    inner = pruned(value[name], rest) if rest else {}
    return {k: inner if k == name else v for k, v in value.items() if k != name or inner}


def overriding(wanted: Obj, inherited: Obj) -> Obj:
    """What a spec must say, over what it extends, to come to `wanted`."""
    own: Obj = {}
    for key, value in wanted.items():
        if isinstance(value, dict) and isinstance(inherited.get(key), dict):
            own |= {key: inner} if (inner := overriding(value, inherited[key])) else {}
        elif key not in inherited or exactly(value) != exactly(inherited[key]):
            own[key] = value
    return own | {key: None for key in inherited if key not in wanted}
