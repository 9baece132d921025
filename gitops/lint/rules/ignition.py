"""A MachineConfig's Ignition. It has no schema, so a bad one applies and then degrades its pool."""

import re

from gitops.errors import did_you_mean
from gitops.kube import ignition, kinds
from gitops.kube.fields import MalformedError, Obj, items, mapping, number, text
from gitops.kube.paths import dotted_path
from gitops.kube.yaml.reader import FieldPath
from gitops.lint.findings import error, warning
from gitops.lint.manifest_set import Fault, Faults, ManifestSet, checks

BAD_IGNITION = error(
    "bad-ignition",
    "Ignition that cannot be rendered, or that writes something other than it seems to.",
    "Correct the entry",
)
INSTALL_ONLY = warning(
    "install-only-ignition",
    "Ignition that only the installer takes. On a running cluster it degrades the pool.",
    "Write a whole file or a systemd unit instead",
)
_CONFIG = ("spec", "config")
_VERSIONS = re.compile(r"2\.[0-2]\.0|3\.[0-5]\.0")
_INSTALL_ONLY_STORAGE = ("directories", "links", "disks", "filesystems", "raid", "luks")
_TOP_FIELDS = ("ignition", "storage", "systemd", "passwd", "kernelArguments", "networkd")
_FILE_FIELDS = ("path", "mode", "overwrite", "contents", "append", "user", "group", "filesystem")
_CONTENTS_FIELDS = ("source", "compression", "verification", "httpHeaders")
_UNIT_FIELDS = ("name", "enabled", "enable", "mask", "contents", "dropins")
# Read as decimal, these set the sticky bit and take away the owner's rights.
_MEANT_AS_OCTAL = re.compile(r"[67][0-7][0-7]")


@checks(BAD_IGNITION, kinds.MACHINE_CONFIG)
def structure(obj: Obj, _: ManifestSet) -> Faults:
    config = mapping(obj, *_CONFIG)
    version = text(config, "ignition", "version")
    if config and not _VERSIONS.fullmatch(version):
        found = f"Ignition version {version} is not supported" if version else "no Ignition version"
        yield Fault(found, (*_CONFIG, "ignition", "version"), f"Set it to {ignition.VERSION}")
    yield from _unknown(config, _CONFIG, _TOP_FIELDS)
    storage = mapping(config, "storage")
    yield from _unknown(storage, (*_CONFIG, "storage"), ("files", *_INSTALL_ONLY_STORAGE))
    yield from _unknown(mapping(config, "systemd"), (*_CONFIG, "systemd"), ("units",))
    for index, unit in enumerate(items(config, "systemd", "units")):
        place, name = (*_CONFIG, "systemd", "units", index), text(unit, "name")
        yield from _unknown(unit, place, _UNIT_FIELDS)
        if "." not in name:
            yield Fault(f"unit {name!r} has no type", place, "End its name with one, as .service")


@checks(BAD_IGNITION, kinds.MACHINE_CONFIG)
def files(obj: Obj, _: ManifestSet) -> Faults:
    seen = set()
    paths = [text(entry, "path") for entry in items(obj, *_CONFIG, "storage", "files")]
    for index, entry in enumerate(items(obj, *_CONFIG, "storage", "files")):
        place, path = (*_CONFIG, "storage", "files", index), text(entry, "path")
        yield from _unknown(entry, place, _FILE_FIELDS)
        yield from _unknown(mapping(entry, "contents"), (*place, "contents"), _CONTENTS_FIELDS)
        if not path.startswith("/"):
            yield Fault(f"the path {path!r} is not absolute", (*place, "path"), "Start it with /")
        elif path in seen:
            yield Fault(f"file {path} is listed twice", place, "Keep one of the two")
        elif any(other.startswith(f"{path}/") for other in paths):
            yield Fault(f"{path} is the folder of another file", place, "Name a file")
        seen.add(path)
        try:
            ignition.decode_file(entry)
        except MalformedError as fault:
            fix = "Use a decimal mode, and a source such as data:text/plain;base64,<content>"
            yield Fault(str(fault), (*place, "contents", "source"), fix)
            continue
        if _MEANT_AS_OCTAL.fullmatch(mode := str(number(entry, "mode"))):
            message = f"file {path}: mode {mode} is decimal, and means 0{int(mode):o}"
            yield Fault(message, (*place, "mode"), f"Write {int(mode, 8)} for 0{mode}")


def _unknown(found: Obj, place: FieldPath, known: tuple[str, ...]) -> Faults:
    for name in found:
        if name not in known:
            hint = did_you_mean(name, known)
            fix = f"Rename it: {hint}" if hint else "Remove it, or run Butane on a Butane file"
            yield Fault(
                f"Ignition has no field {dotted_path((*place, name)[2:])}", (*place, name), fix
            )


@checks(INSTALL_ONLY, kinds.MACHINE_CONFIG)
def refused_after_install(obj: Obj, _: ManifestSet) -> Faults:
    config = mapping(obj, *_CONFIG)
    storage, message = mapping(config, "storage"), "{} cannot be applied to a running node"
    for name in _INSTALL_ONLY_STORAGE:
        if storage.get(name):
            yield Fault(message.format(f"storage.{name}"), (*_CONFIG, "storage", name))
    for index, entry in enumerate(items(storage, "files")):
        if entry.get("append"):
            yield Fault(message.format("append"), (*_CONFIG, "storage", "files", index, "append"))
    if config.get("kernelArguments"):
        place, fix = (*_CONFIG, "kernelArguments"), "Move them to spec.kernelArguments"
        yield Fault(message.format("Ignition's own kernelArguments"), place, fix)
    for index, user in enumerate(items(config, "passwd", "users")):
        if (name := text(user, "name")) != "core":
            user_place = (*_CONFIG, "passwd", "users", index)
            yield Fault(message.format(f"user {name}"), user_place, "Use the user core")
