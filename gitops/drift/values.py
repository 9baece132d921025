"""When two values mean the same, and when a value means the same as none."""

import re
from typing import Any

from gitops.kube import ignition
from gitops.kube.units import parse_duration, parse_quantity

Names = tuple[str, ...]

#: Maps whose keys the user chooses. Their values are exact text, and an empty one counts.
FREE_MAPS = frozenset(
    {"labels", "annotations", "data", "binaryData", "matchLabels", "selector", "nodeSelector"}
    | {"configDaemonNodeSelector"}
)
#: Every other list is a set. These are read in order, or their first match wins.
ORDERED_LISTS = frozenset(
    {"args", "command", "load", "unload", "modulesLoadingOrder", "kernelMappings", "profiles"}
    | {"initContainers", "relabelings", "metricRelabelings", "mirrors", "plugins", "nameservers"}
    | {"parameters", "loadArgs", "unloadArgs", "inTreeModulesToRemove"}
)
PCI_FIELDS = ("pciDeviceSelector", "pciVendorSelector")

_EXACT_TEXT = frozenset({"value", "name", "version", "tag", "contents"})
_QUANTITY_MAPS = frozenset(
    {"limits", "requests", "hard", "overhead", "capacity", "max", "min", "default"}
    | {"defaultRequest"}
)
_QUANTITY_FIELDS = frozenset({"sizeLimit", "divisor", "memory", "cpu", "memoryTarget"})
_SIZE = re.compile(r"[\d.]+[KMGTPE]i")

# An empty mapping here chooses something, or switches on the defaults below it.
_MEANINGFUL_WHEN_EMPTY = frozenset(
    {"emptyDir", "podSelector", "namespaceSelector", "devicePlugin", "upgradePolicy"}
)
# Built-in kinds drop false and 0, except from these fields, where absent means something else.
_KEPT_BY_SERVER = frozenset(
    {"allowPrivilegeEscalation", "automountServiceAccountToken", "enableServiceLinks", "hostUsers"}
    | {"runAsUser", "runAsGroup", "fsGroup", "maxUnavailable", "minAvailable", "tolerationSeconds"}
)
# Custom resources keep false and 0, but their operators drop these when they write the object.
_DROPPED_BY_OPERATORS = frozenset(
    {"externalResourceProvider", "disabled", "paused", "fips", "isRdma", "needVhostNet", "vlan"}
    | {"excludeTopology", "externallyManaged", "disableDrain", "enableInjector", "logLevel"}
    | {"enableOperatorWebhook", "topologyUpdater", "enableTaints", "prunerOnDelete"}
)


def in_free_map(names: Names) -> bool:
    """Whether a field is a key of a map whose keys the user chooses.

    `selector` is a free map in some kinds, and holds `matchLabels` in others.
    """
    return len(names) > 1 and names[-2] in FREE_MAPS and not names[-1].startswith("match")


def is_void(names: Names, value: Any, built_in: bool) -> bool:
    """Whether the value says no more than its absence does."""
    if isinstance(value, dict):
        return names[-1] not in _MEANINGFUL_WHEN_EMPTY and all(
            is_void((*names, key), child, built_in) for key, child in value.items()
        )
    if value is None or value == []:
        return True
    if value or in_free_map(names):
        return False
    if value == "":
        # NVIDIA's operator gives an absent default layout a meaning that an empty one lacks.
        return names[-3:] != ("migManager", "config", "default")
    return names[-1] not in _KEPT_BY_SERVER if built_in else names[-1] in _DROPPED_BY_OPERATORS


def same_scalar(names: Names, old: Any, new: Any) -> bool:
    if old == new:
        return isinstance(old, bool) == isinstance(new, bool)
    name, parent = names[-1], names[-2] if len(names) > 1 else ""
    both_text = isinstance(old, str) and isinstance(new, str)
    if both_text and new.startswith(ignition.DIGEST_PREFIX):
        return bool(new == text_digest(old))
    if name in _EXACT_TEXT or in_free_map(names):
        return False
    is_size = both_text and _SIZE.fullmatch(old) and _SIZE.fullmatch(new)
    if is_size or parent in _QUANTITY_MAPS or name in _QUANTITY_FIELDS:
        quantity = parse_quantity(old)
        return quantity is not None and quantity == parse_quantity(new)
    if not both_text:
        return False
    if name in PCI_FIELDS:
        return bool(old.lower() == new.lower())
    duration = parse_duration(old)
    return duration is not None and duration == parse_duration(new)


def text_digest(value: str) -> str:
    return ignition.content_digest(value.encode(errors="replace"))


def same_list(name: str, old: list[Any], new: list[Any]) -> bool:
    """Whether two lists of plain values mean the same."""
    if name == "kernelArguments":
        return _kernel_arguments(old) == _kernel_arguments(new)
    if old == new or name in ORDERED_LISTS:
        return old == new
    from deepdiff import DeepDiff  # Slow to import, and a synced cluster never comes this far.

    return not DeepDiff(old, new, ignore_order=True, cutoff_intersection_for_pairs=0)


def _kernel_arguments(items: list[Any]) -> list[str]:
    """Kernel arguments in an order in which two lists can be compared.

    Order counts only between settings of one parameter, and a page count follows its size.
    """
    arguments = re.findall(r'(?:[^\s"]|"[^"]*"?)+', " ".join(map(str, items)))
    return sorted(arguments, key=lambda a: a.partition("=")[0].replace("hugepagesz", "hugepages"))
