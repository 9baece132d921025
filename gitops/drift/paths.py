"""The place of a field in an object, and how reports print it."""

import re
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Entry:
    """A step into a list. Two comparisons with one live object agree on its index."""

    index: int
    #: Such as `name=PATH`, or the index where the list has no key.
    label: str = field(compare=False)
    value: Any = field(compare=False)
    #: The index in the old list, where `index` is that in the new one. -1 where a side lacks it.
    position: int = field(default=-1, compare=False)

    def __str__(self) -> str:
        return self.label


Path = tuple[str | Entry, ...]


def field_names(path: Path) -> tuple[str, ...]:
    return tuple(step for step in path if isinstance(step, str))


def is_under(path: str, parent: str) -> bool:
    """Whether one printed path is another, or lies below it.

    People also write a key with a dot before it, in place of brackets.
    """
    path, parent = (re.sub(r"""["'\]]""", "", p).replace("[", ".") for p in (path, parent))
    return f"{path}.".startswith(f"{parent.strip('.')}.")
