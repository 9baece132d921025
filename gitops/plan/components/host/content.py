"""What the machine config operator does to a node when its merged MachineConfigs change.

It compares them as they are written. So this does not decode a file or split an argument.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from gitops.catalog import openshift
from gitops.kube.fields import Obj, items, mapping, strings, text
from gitops.kube.quoting import some
from gitops.stack.machine_configs import in_merge_order

_NAMED = 4
_USERS = "the login of user core"


@dataclass
class Merged:
    arguments: list[str] = field(default_factory=list)
    #: By a description such as `file /etc/x`.
    entries: dict[str, Any] = field(default_factory=dict)


def merged(machine_configs: list[Obj]) -> Merged:
    found = Merged()
    entries = found.entries
    for config in in_merge_order(machine_configs):
        spec = mapping(config, "spec")
        found.arguments += strings(spec, "kernelArguments")
        if extensions := strings(spec, "extensions"):
            entries["the extensions"] = entries.get("the extensions", []) + extensions
        if text(spec, "kernelType") not in ("", "default"):
            entries["the kernel type"] = spec["kernelType"]
        if text(spec, "osImageURL"):
            entries["the OS image"] = spec["osImageURL"]
        for file in items(spec, "config", "storage", "files"):
            entries[f"file {text(file, 'path')}"] = {"overwrite": True} | file
        if users := items(spec, "config", "passwd", "users"):
            entries[_USERS] = entries.get(_USERS, []) + users
        for unit in items(spec, "config", "systemd", "units"):
            name = f"unit {text(unit, 'name')}"
            entries[name] = entries.get(name, {}) | {k: unit[k] for k in unit if k != "dropins"}
            entries |= {f"drop-in {text(d, 'name')} of {name}": d for d in items(unit, "dropins")}
    return found


def _differing(old: Merged, new: Merged) -> list[str]:
    names = sorted(old.entries | new.entries)
    return [name for name in names if old.entries.get(name) != new.entries.get(name)]


def _argument_changes(old: list[str], new: list[str]) -> Iterator[str]:
    before, after = (" ".join(arguments).split() for arguments in (old, new))
    if added := [argument for argument in after if argument not in before]:
        yield f"the kernel arguments gain {' '.join(added)}"
    if lost := [argument for argument in before if argument not in after]:
        yield f"the kernel arguments lose {' '.join(lost)}"
    if old != new and not (added or lost):
        yield "the same kernel arguments are repeated, reordered or split"


def reboot_cause(old: Merged, new: Merged, *, spares_nothing: bool = False) -> str:
    """Why a node reboots to go from one config to the other. Empty if it does not."""
    spared = [_USERS, *(f"file {path}" for path in openshift.FILES_WITHOUT_REBOOT)]
    causes = list(_argument_changes(old.arguments, new.arguments))
    for name in _differing(old, new):
        if spares_nothing or name not in spared:
            verb = "changes" if name in old.entries else "is added"
            causes.append(f"{name} {verb if name in new.entries else 'is removed'}")
    return some(causes, _NAMED, "; ")


def may_drain(old: Merged, new: Merged) -> bool:
    return f"file {openshift.REGISTRIES_FILE}" in _differing(old, new)
