"""The huge pages that a kernel command line or a PerformanceProfile reserves."""

import re
from collections import Counter
from collections.abc import Iterable

from gitops.kube.fields import Obj, items, number, text

_SIZE = re.compile(r"(\d{1,15})([KMG]?)B?", re.IGNORECASE | re.ASCII)
_UNITS = {"G": 2**30, "M": 2**20, "K": 2**10, "": 1}
#: A number, or one for each NUMA node, as `0:32,1:32`.
_COUNT = re.compile(r"\d{1,12}|\d{1,4}:\d{1,12}(?:,\d{1,4}:\d{1,12})*", re.ASCII)


def _bytes(size: str) -> int:
    match = _SIZE.fullmatch(size)
    return int(match[1]) * _UNITS[match[2].upper()] if match else 0


def resource_name(size: int) -> str:
    """The name under which the kubelet reports pages of this many bytes."""
    unit = next(unit for unit, scale in _UNITS.items() if size % scale == 0)
    return f"hugepages-{size // _UNITS[unit]}{unit and unit + 'i'}"


def by_arguments(command_line: Iterable[str], usual_size: str) -> dict[int, int]:
    """Pages by their size in bytes. Of two counts for one size, the kernel keeps the first."""
    pairs = [argument.partition("=")[::2] for argument in command_line]
    default = next((value for name, value in pairs if name == "default_hugepagesz"), usual_size)
    size, pages = _bytes(default), dict[int, int]()
    for name, value in pairs:
        if name in ("hugepagesz", "default_hugepagesz"):
            size = _bytes(value)
        elif name == "hugepages" and size and _COUNT.fullmatch(value):
            pages.setdefault(size, sum(int(n.rpartition(":")[2]) for n in value.split(",")))
    return pages


def by_profile(profile: Obj) -> dict[int, int]:
    pages: Counter[int] = Counter()
    default = text(profile, "spec", "hugepages", "defaultHugepagesSize")
    for entry in items(profile, "spec", "hugepages", "pages"):
        if size := _bytes(text(entry, "size") or default):
            pages[size] += number(entry, "count")
    return dict(pages)
