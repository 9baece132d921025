"""How the machine config operator merges MachineConfigs, and what a change of them costs."""

import base64
import gzip
from urllib.parse import unquote_to_bytes

from tests.lab.objects import dig, labels, name

PREFIX = "machineconfiguration.openshift.io/"
ROLE = f"{PREFIX}role"
IGNITION = "3.4.0"
# A change to these reloads CRI-O, or nothing.
WITHOUT_REBOOT = (
    "/etc/containers/policy.json",
    "/etc/containers/registries.conf",
    "/var/lib/kubelet/config.json",
)


def in_merge_order(configs):
    return sorted(configs, key=lambda config: (labels(config).get(ROLE) != "worker", name(config)))


def merge(configs):
    """The rendered spec. Raises ValueError on a config that cannot be rendered."""
    spec = {"kernelArguments": [], "extensions": [], "kernelType": "default", "osImageURL": ""}
    files, units, keys = {}, {}, []
    for config in configs:
        for field in ("kernelArguments", "extensions"):
            spec[field] += dig(config, f"spec.{field}", [])
        for field in ("kernelType", "osImageURL"):
            spec[field] = dig(config, f"spec.{field}") or spec[field]
        ignition = dig(config, "spec.config", {})
        if ignition and not str(dig(ignition, "ignition.version")).startswith("3."):
            raise ValueError(f"parsing Ignition config of {name(config)} failed: unknown version")
        for file in dig(ignition, "storage.files", []):
            content(file)
            files[file["path"]] = {"overwrite": True} | file
        for unit in dig(ignition, "systemd.units", []):
            units[unit["name"]] = units.get(unit["name"], {}) | unit
        for user in dig(ignition, "passwd.users", []):
            keys += user.get("sshAuthorizedKeys", [])
    return spec | {
        "config": {
            "ignition": {"version": IGNITION},
            "storage": {"files": list(files.values())},
            "systemd": {"units": list(units.values())},
            "passwd": {"users": [{"name": "core", "sshAuthorizedKeys": keys}]},
        }
    }


def content(file):
    header, comma, data = dig(file, "contents.source", "data:,").partition(",")
    if not (header.startswith("data:") and comma):
        raise ValueError(f"{file['path']}: contents must be a data URL")
    raw = base64.b64decode(data) if header.endswith(";base64") else unquote_to_bytes(data)
    is_packed = dig(file, "contents.compression") == "gzip"
    return (gzip.decompress(raw) if is_packed else raw).decode(errors="replace")


def actions(old, new, policy):
    """Which of Reboot and Drain a change takes, under the files of a NodeDisruptionPolicy."""
    rules = dict.fromkeys(WITHOUT_REBOOT, ("None",))
    rules |= {entry["path"]: [a["type"] for a in entry["actions"]] for entry in policy}
    before, after = ({f["path"]: f for f in s["config"]["storage"]["files"]} for s in (old, new))
    found = set()
    for path in (path for path in before | after if before.get(path) != after.get(path)):
        matching = [rule for rule in rules if f"{path}/".startswith(f"{rule}/")]
        found.update(rules[max(matching, key=len)] if matching else ["Reboot"])

    def rest(spec):
        return spec | {"config": {u["name"]: u for u in spec["config"]["systemd"]["units"]}}

    return {"Reboot"} if rest(old) != rest(new) else found & {"Reboot", "Drain"}
