"""What the machine config operator does to a node when its merged MachineConfigs change.

It compares them as they are written. So this does not decode a file or split an argument.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from gitops.catalog import openshift
from gitops.kube.fields import Obj, items, mapping, strings, text
from gitops.kube.quoting import some
from gitops.plan.components.host.disruption_policy import LOGIN, REBOOT, DisruptionPolicy
from gitops.stack.machine_configs import in_merge_order

_NAMED = 4
KUBELET = f"file {openshift.KUBELET_FILE}"
#: The field in which a stand-in for a generated MachineConfig has its entries.
GENERATED = "gpu-gitops/entries"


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
        entries |= mapping(spec, GENERATED)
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
            entries[LOGIN] = entries.get(LOGIN, []) + users
        for unit in items(spec, "config", "systemd", "units"):
            name = f"unit {text(unit, 'name')}"
            entries[name] = entries.get(name, {}) | {k: unit[k] for k in unit if k != "dropins"}
            entries |= {f"drop-in {text(d, 'name')} of {name}": d for d in items(unit, "dropins")}
    return found


def differing(old: Merged, new: Merged) -> list[str]:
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


def _in_words(name: str, old: Merged, new: Merged) -> str:
    if name == KUBELET:
        return "the kubelet's settings change"
    verb = "changes" if name in old.entries else "is added"
    return f"{name} {verb if name in new.entries else 'is removed'}"


def reboot_cause(old: Merged, new: Merged, policy: DisruptionPolicy | None) -> str:
    """Why a node reboots to go from one config to the other. With no policy, all is a cause."""
    causes = list(_argument_changes(old.arguments, new.arguments))
    for name in differing(old, new):
        if policy is None or REBOOT in policy.actions(name):
            causes.append(_in_words(name, old, new))
    return some(causes, _NAMED, "; ")


def cause_of(action: str, old: Merged, new: Merged, policy: DisruptionPolicy) -> str:
    """The changes for which the policy has this action."""
    names = (name for name in differing(old, new) if action in policy.actions(name))
    return some([_in_words(name, old, new) for name in names], _NAMED, "; ")
