"""MIG profiles: how many instances of each fit on one card, and which mixes do."""

from collections.abc import Mapping

BALANCED = "balanced"


def _seven_slices(eighth: int, quarter: int, half: int, whole: int) -> dict[str, int]:
    return {
        f"1g.{eighth}gb": 7,
        f"1g.{quarter}gb": 4,
        f"2g.{quarter}gb": 3,
        f"3g.{half}gb": 2,
        f"4g.{half}gb": 1,
        f"7g.{whole}gb": 1,
    }


MEMORY_40GB = _seven_slices(5, 10, 20, 40)
MEMORY_80GB = _seven_slices(10, 20, 40, 80)
MEMORY_94GB = _seven_slices(12, 24, 47, 94)
MEMORY_141GB = _seven_slices(18, 35, 71, 141)
MEMORY_180GB = _seven_slices(23, 45, 90, 180)
MEMORY_186GB = _seven_slices(23, 47, 93, 186)
MEMORY_269GB = _seven_slices(34, 67, 135, 269)
MEMORY_278GB = _seven_slices(35, 70, 139, 278)
RTX_PRO_6000 = {"1g.24gb": 4, "2g.48gb": 2, "4g.96gb": 1}
A30 = {"1g.6gb": 4, "2g.12gb": 2, "4g.24gb": 1}


def balanced(table: Mapping[str, int]) -> dict[str, int]:
    """The operator's `all-balanced` layout of one card."""
    first = {most: profile for profile, most in reversed(list(table.items()))}
    return {first[max(first)]: 2} | {first[most]: 1 for most in (3, 2) if most in first}


def _compute(profile: str) -> int:
    return int(profile.partition("g")[0])


def _memory(profile: str) -> int:
    return int(profile.partition(".")[2].removesuffix("gb"))


def fits(table: Mapping[str, int], instances: Mapping[str, int]) -> bool:
    """Whether one card has the compute slices, and the eighths of memory, for all of these."""
    whole = max(table, key=_compute)
    compute = sum(_compute(profile) * count for profile, count in instances.items())
    eighths = sum(round(8 * _memory(p) / _memory(whole)) * count for p, count in instances.items())
    return compute <= _compute(whole) and eighths <= 8


# By GPU operator release and PCI device id: the `all-` layouts that its own table lacks or has
# wrong, where None is every one. From 26.3 it works the table out from each node's cards.
_NOT_IN_STOCK: dict[tuple[int, int], dict[str, tuple[str, ...] | None]] = {
    (24, 9): dict.fromkeys(("2901", "2941", "3182", "31c2"))
    | {"2bb5": ("2g.48gb", "4g.96gb", BALANCED)},
    (25, 3): dict.fromkeys(("3182", "31c2")),
    (25, 10): {"233b": ("1g.35gb",)},
}


def in_stock(release: tuple[int, int], device_id: str, profile: str) -> bool:
    """Whether that release of the operator has `all-<profile>` for the card."""
    lacking = _NOT_IN_STOCK.get(release, {}).get(device_id, ())
    return lacking is not None and profile not in lacking
