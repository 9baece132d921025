"""NVIDIA's vGPU types: the cards that have each, how many fit on one, and what a host calls it.

These are the types that the GPU operator's own table lets a node be labelled for. In `A10-4Q`,
4 is a vGPU's gigabytes. In `A100-1-5C`, which a MIG instance backs, 1 is that instance's slices.
"""

import re
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from gitops.catalog.cards import Card
from gitops.catalog.releases import Version, dotted

_RESOURCE_PREFIX = "nvidia.com/"
_OLDEST: Version = (24, 9)
#: From this release, the device manager makes the MIG instances itself.
_MAKES_MIG: Version = (25, 10)
#: Asks for MIG instances with graphics. It is no part of the device's name.
_GRAPHICS = "GFX"
_MAKES_GRAPHICS: Version = (26, 7)


class VgpuType(NamedTuple):
    #: As a spec and the node's label give it.
    name: str
    #: As the host's mediated device gives it.
    mdev_name: str
    per_card: int
    #: The first release of the operator that can make it.
    since: Version

    @property
    def resource(self) -> str:
        return resource_of(self.mdev_name)

    def too_new_for(self, release: Version | None) -> str:
        if release and release < self.since:
            return f"the operator makes {self.name} from release {dotted(self.since)}"
        return ""


def resource_of(mdev_name: str) -> str:
    """The name under which NVIDIA's plugin advertises such devices."""
    return _RESOURCE_PREFIX + "_".join(mdev_name.split())


def mdev_name_of(resource: str) -> str:
    return resource.removeprefix(_RESOURCE_PREFIX).replace("_", " ")


def is_resource_of(type_name: str, resource: str) -> bool:
    """The words before the type are the driver's, and its releases may differ in them."""
    ending = "_" + type_name.removesuffix(_GRAPHICS)
    return resource.startswith(_RESOURCE_PREFIX) and resource.endswith(ending)


def _compute(memory: int, *sizes: int) -> dict[str, int]:
    return {f"{size}C": min(memory // size, 32) for size in sizes}


def _graphics(memory: int, least: int = 1) -> dict[str, int]:
    """Each size that divides the memory, as a workstation's type and from 4 GB for compute."""
    sizes = [size for size in range(least, memory + 1) if memory % size == 0]
    for_compute = _compute(memory, *(size for size in sizes if size >= 4))
    return {f"{size}Q": min(memory // size, 32) for size in sizes} | for_compute


def _seven_slices(eighth: int, quarter: int, half: int, whole: int) -> dict[str, int]:
    ones = {f"1-{eighth}C": 7, f"1-{eighth}CME": 1, f"1-{quarter}C": 4}
    return ones | {f"2-{quarter}C": 3, f"3-{half}C": 2, f"4-{half}C": 1, f"7-{whole}C": 1}


def _with_graphics(memory: int, sizes: Mapping[int, Iterable[int]]) -> dict[str, int]:
    """The types on MIG instances of so many slices, each of which several vGPUs may share."""
    return {
        f"{slices}-{size}{series}{_GRAPHICS}": memory // size
        for slices, of_instance in sizes.items()
        for size in of_instance
        for series in ("QC" if size >= 8 else "Q")
    }


_G16, _G24, _G32, _G48 = map(_graphics, (16, 24, 32, 48))
_A30 = _compute(24, 4, 6, 8, 12, 24) | {"1-6C": 4, "2-12C": 2, "4-24C": 1}
_A30 |= {"1-6CME": 1, "2-12CME": 1}
_A40GB = _compute(40, 4, 5, 8, 10, 20, 40) | _seven_slices(5, 10, 20, 40)
_A80GB = _compute(80, 4, 8, 10, 16, 20, 40, 80) | _seven_slices(10, 20, 40, 80)
_H64GB = _compute(64, 4, 8, 16, 32, 64) | _seven_slices(8, 16, 32, 64)
_H80GB = _A80GB | _compute(80, 5)
_H94GB = _compute(94, 4, 6, 11, 15, 23, 47, 94) | _seven_slices(12, 24, 47, 94)
_H96GB = _compute(96, 4, 6, 8, 12, 16, 24, 32, 48, 96) | _seven_slices(12, 24, 48, 96)
_H141GB = _compute(141, 4, 7, 14, 17, 28, 35, 70, 141) | {"8C": 16} | _seven_slices(18, 35, 71, 141)
_RTX_PRO = {suffix: n for suffix, n in _graphics(96, 3).items() if suffix not in ("4C", "6C")}
_RTX_PRO |= _with_graphics(
    96, {1: (2, 3, 4, 6, 8, 12, 24), 2: (12, 16, 24, 48), 4: (24, 32, 48, 96)}
)
_6000D = {"84C": 1, "84Q": 1} | _with_graphics(84, {1: (42,), 2: (84,)})


def _whole_or_slices(eighth: int, quarter: int, half: int, whole: int) -> dict[str, int]:
    return {f"{whole}C": 1} | _seven_slices(eighth, quarter, half, whole)


# PCI ids, the start of the devices' names, and the count on a card by the rest of the name.
_FAMILIES = (
    ("1db1", "GRID V100X", _G16),
    ("1db3", "GRID V100L", _G16),
    ("1db4", "GRID V100", _G16),
    ("1db5", "GRID V100DX", _G32),
    ("1db6", "GRID V100D", _G32),
    ("1df6", "GRID V100S", _G32),
    ("1e78", "GRID RTX6000P", _G24),
    ("1e78", "GRID RTX8000P", _G48 | {"4C": 8}),
    ("1eb8", "GRID T4", _G16),
    ("20b0", "GRID A100X", _A40GB),
    ("20b2", "GRID A100DX", _A80GB),
    ("20b5 20b8", "GRID A100D", _A80GB),
    ("20f1", "GRID A100", _A40GB),
    ("20f3", "GRID A800DX", _A80GB),
    ("20f5 20fd", "GRID A800D", _A80GB),
    ("20f6", "GRID A800", _A40GB),
    ("20b7 20b9", "NVIDIA A30", _A30),
    ("2230", "NVIDIA RTXA6000", _G48),
    ("2231", "NVIDIA RTXA5000", _G24),
    ("2233", "NVIDIA RTXA5500", _G24),
    ("2235", "NVIDIA A40", _G48),
    ("2236", "NVIDIA A10", _G24),
    ("25b6", "NVIDIA A2", _G16),
    ("25b6", "NVIDIA A16", _G16),
    ("26b1", "NVIDIA RTX6000-Ada", _G48),
    ("26b2", "NVIDIA RTX5000-Ada", _G32),
    ("26b3", "NVIDIA RTX5880-Ada", _G48),
    ("26b5", "NVIDIA L40", _G48),
    ("26b9", "NVIDIA L40S", _G48),
    ("26ba", "NVIDIA L20", _G48),
    ("27b6", "NVIDIA L2", _G24),
    ("27b8", "NVIDIA L4", _G24),
    ("2321", "NVIDIA H100L", _H94GB),
    ("2322", "NVIDIA H800", _H80GB),
    ("2324", "NVIDIA H800XM", _H80GB),
    ("2329", "NVIDIA H20", _H96GB),
    ("232c", "NVIDIA H20X", _H141GB),
    ("2330 2336", "NVIDIA H100XM", _H80GB),
    ("2331", "NVIDIA H100", _H80GB),
    ("2335", "NVIDIA H200X", _H141GB),
    ("2337", "NVIDIA H100XS", _H64GB),
    ("2339", "NVIDIA H100XL", _H94GB),
    ("233a", "NVIDIA H800L", _H94GB),
    ("233b", "NVIDIA H200", _H141GB),
    ("2342", "NVIDIA GH200", _whole_or_slices(12, 24, 48, 96)),
    ("2348", "NVIDIA GH200L", _whole_or_slices(18, 36, 72, 144)),
    ("2901", "NVIDIA B200X", _whole_or_slices(23, 45, 90, 180)),
    ("2941", "NVIDIA GB200", _whole_or_slices(24, 47, 95, 189)),
    ("3182", "NVIDIA B300X", _whole_or_slices(34, 67, 135, 269)),
    ("2bb5", "NVIDIA RTX Pro 6000 Blackwell DC", _RTX_PRO),
    ("2bb9", "NVIDIA RTX 6000D", _6000D),
)
_FAMILY_OF_MODEL = {"A2": "A2", "A16": "A16"}
_FAMILY_OF_MODEL |= {"Quadro-RTX-6000": "RTX6000P", "Quadro-RTX-8000": "RTX8000P"}
_ADDED: dict[str, Version] = {"6000D": (25, 10), "B300X": (26, 7)}
_ADDED |= dict.fromkeys(("H20X", "H200X", "H200", "GH200L", "B200X", "GB200", "DC"), (25, 3))


def _type(start: str, suffix: str, count: int) -> VgpuType:
    family = start.split()[-1]
    backing = _MAKES_GRAPHICS if _GRAPHICS in suffix else _MAKES_MIG if "-" in suffix else _OLDEST
    since = max(_ADDED.get(family, _OLDEST), backing)
    mdev_name = f"{start}-{suffix.removesuffix(_GRAPHICS)}"
    return VgpuType(f"{family}-{suffix}", mdev_name, count, since)


BY_NAME = {
    each.name: each
    for _, start, counts in _FAMILIES
    for each in (_type(start, suffix, count) for suffix, count in counts.items())
}


def family_of(type_name: str) -> str:
    return re.sub(r"(-\d)?-\d+[A-Z]+$", "", type_name)


def types_with_ids(device_ids: Collection[str]) -> dict[str, VgpuType]:
    starts = (start for ids, start, _ in _FAMILIES if set(ids.split()).intersection(device_ids))
    families = {start.split()[-1] for start in starts}
    return {name: each for name, each in BY_NAME.items() if family_of(name) in families}


def types_of(card: Card) -> dict[str, VgpuType]:
    """Where two models share an id, each has types of its own."""
    types = types_with_ids(card.ids)
    own = _FAMILY_OF_MODEL.get(card.name)
    return {name: each for name, each in types.items() if own in (None, family_of(name))}


def uses_vfs(card: Card) -> bool:
    """Whether each vGPU takes a virtual function, as from Ampere on, whose ids start at 2000."""
    return any(device >= "2000" for device in card.ids)


def misfit(card: Card, type_name: str) -> str:
    """Why the card cannot be split into that type. Empty if it can."""
    if not (types := types_of(card)):
        return f"NVIDIA's table has no vGPU type for {card.name}"
    return "" if type_name in types else f"{card.name} has no vGPU type {type_name}"
