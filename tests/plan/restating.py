"""An object's spec with every default that the plan knows of spelt out, or with none."""

import copy

from gitops.kube.objects import key_of
from gitops.plan.defaults import as_read, defaults_of
from gitops.stack.defaults.table import IGNORED

# The blank fields of the operators' own samples.
BLANKS = {
    "ClusterPolicy": {
        ("driver", "certConfig", "name"): "",
        ("driver", "kernelModuleConfig", "name"): "",
        ("driver", "repoConfig", "configMapName"): "",
        ("driver", "licensingConfig", "nlsEnabled"): True,
        ("driver", "virtualTopology", "config"): "",
        ("dcgmExporter", "config", "name"): "",
        ("devicePlugin", "config", "name"): "",
        ("devicePlugin", "config", "default"): "",
        ("validator", "plugin", "env"): [],
        ("toolkit", "resources"): {},
        ("operator", "initContainer"): {},
        ("operator", "defaultRuntime"): "crio",
        ("vgpuDeviceManager", "enabled"): True,
        ("kataSandboxDevicePlugin", "enabled"): True,
    },
    "NVIDIADriver": {("certConfig", "name"): "", ("env",): [], ("manager",): {}},
    "DeviceConfig": {
        ("driver", "amdgpuInstallerRepoURL"): "",
        ("metricsExporter", "tolerations"): [],
    },
}


def _with(obj, path, value):
    changed = copy.deepcopy(obj)
    holder = changed["spec"]
    for step in path[:-1]:
        holder = holder.setdefault(step, {})
    holder.setdefault(path[-1], value)
    return changed


def spelt_out(obj):
    table = defaults_of(key_of(obj))
    stated = BLANKS.get(obj["kind"], {}) | {
        path: value
        for path, value in {**table.of_crd, **table.of_operator}.items()
        if value is not IGNORED and path not in BLANKS.get(obj["kind"], {})
    }
    for path in sorted(stated):
        if as_read(longer := _with(obj, path, stated[path])) == as_read(obj):
            obj = longer
    return obj["spec"]


def _paths(value, above=()):
    for key, child in value.items() if isinstance(value, dict) else ():
        yield from _paths(child, (*above, key))
        yield (*above, key)


def left_out(obj):
    """It empties no block, which server-side apply refuses, and keeps those that are required."""
    for *parents, last in _paths(obj["spec"]):
        shorter = copy.deepcopy(obj)
        holder = shorter["spec"]
        for step in parents:
            holder = holder[step]
        holder.pop(last)
        if (
            holder
            and (parents or obj["kind"] != "ClusterPolicy")
            and as_read(shorter) == as_read(obj)
        ):
            obj = shorter
    return obj["spec"]
