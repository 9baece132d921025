"""What MachineConfigs put on a host, alone and merged as the machine config operator does."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from gitops.catalog import openshift
from gitops.kube import ignition
from gitops.kube.fields import Obj, items, mapping, strings, text
from gitops.kube.objects import labels_of, name_of
from gitops.stack.kernel_arguments import contest_of, is_in_force, listed_values, winner_over

_BLACKLIST_ARGUMENTS = ("modprobe.blacklist", "module_blacklist", "rd.driver.blacklist")
_DEFAULT_KERNEL_TYPES = ("", "default")


def module_name(name: str) -> str:
    """A module's name as /proc/modules spells it. modprobe takes hyphens too."""
    return name.replace("-", "_")


@dataclass(frozen=True)
class HostConfig:
    files: dict[str, ignition.File] = field(default_factory=dict)
    kernel_arguments: tuple[str, ...] = ()
    #: All else, by a description such as `unit a.service (enabled)`. The last writer wins.
    settings: dict[str, object] = field(default_factory=dict)

    def shortfalls(self, actual: "HostConfig") -> list[str]:
        """What this config asks for and the other lacks, or has differently."""
        files = (
            f"file {path}"
            for path, file in self.files.items()
            if (found := actual.files.get(path)) is None
            or (found.digest, found.mode) != (file.digest, file.mode)
        )
        arguments = (
            f"kernel argument {argument}" + actual._defeat(argument)
            for argument in self.kernel_arguments
            if self.boots_with(argument) and not actual.boots_with(argument)
        )
        others = (key for key, value in self.settings.items() if actual.settings.get(key) != value)
        return [*files, *arguments, *others]

    @property
    def subjects(self) -> set[str]:
        """A config can override another only if the two have one of these in common."""
        contested = filter(None, map(contest_of, self.kernel_arguments))
        return {*self.files, *self.settings, *contested}

    def boots_with(self, argument: str) -> bool:
        return is_in_force(argument, self.kernel_arguments)

    def _defeat(self, argument: str) -> str:
        winner = winner_over(argument, self.kernel_arguments)
        return f" ({winner} wins)" if winner else ""

    @property
    def enables_iommu(self) -> bool:
        return any(self.boots_with(argument) for argument in openshift.IOMMU_ARGUMENTS.values())

    @property
    def blacklisted_modules(self) -> set[str]:
        from_files = [words[1] for words in self._modprobe_lines() if words[0] == "blacklist"]
        from_arguments = listed_values(self.kernel_arguments, _BLACKLIST_ARGUMENTS)
        return set(map(module_name, from_files + from_arguments))

    @property
    def vfio_ids(self) -> set[str]:
        """The `vendor:device` ids that vfio-pci claims at boot, in lower case."""
        from_files = [
            device
            for words in self._modprobe_lines()
            if words[0] == "options" and module_name(words[1]) == "vfio_pci"
            for option in words[2:]
            if option.startswith("ids=")
            for device in option.removeprefix("ids=").strip('"').split(",")
        ]
        listed = from_files + listed_values(self.kernel_arguments, ["vfio_pci.ids"])
        return {":".join(device.lower().split(":")[:2]) for device in listed}

    def _modprobe_lines(self) -> list[list[str]]:
        return [
            words
            for path, file in self.files.items()
            if is_modprobe_file(path) and file.content
            for line in file.content.decode(errors="replace").splitlines()
            if len(words := line.split()) > 1
        ]


def is_modprobe_file(path: str) -> bool:
    return path.startswith("/etc/modprobe.d/") and path.endswith(".conf")


def _digest(contents: str) -> str:
    already = contents.startswith(ignition.DIGEST_PREFIX)
    return contents if already else ignition.content_digest(contents.encode())


def _unit_settings(unit: Obj) -> dict[str, object]:
    name = f"unit {text(unit, 'name')}"
    found: dict[str, object] = {
        f"{name} ({switch})": unit[switch]
        for switch in ("enabled", "mask")
        if unit.get(switch) is not None
    }
    if contents := text(unit, "contents"):
        found[name] = _digest(contents)
    for dropin in items(unit, "dropins"):
        found[f"{name} (drop-in {text(dropin, 'name')})"] = _digest(text(dropin, "contents"))
    return found


def host_config(machine_config: Obj) -> HostConfig:
    spec = mapping(machine_config, "spec")
    settings: dict[str, object] = {f"extension {e}": True for e in strings(spec, "extensions")}
    for unit in items(spec, "config", "systemd", "units"):
        settings |= _unit_settings(unit)
    for user in items(spec, "config", "passwd", "users"):
        for key in strings(user, "sshAuthorizedKeys"):
            settings[f"SSH key {_digest(key.strip())[:19]}"] = True
    if (kernel_type := text(spec, "kernelType")) not in _DEFAULT_KERNEL_TYPES:
        settings["kernel type"] = kernel_type
    if os_image := text(spec, "osImageURL"):
        settings["OS image"] = os_image
    files = map(ignition.decode_file, items(spec, "config", "storage", "files"))
    arguments = tuple(" ".join(strings(spec, "kernelArguments")).split())
    return HostConfig({file.path: file for file in files}, arguments, settings)


def in_merge_order(machine_configs: Iterable[Obj]) -> list[Obj]:
    """The worker's come first, so that a custom pool's `00-x` beats the worker's `99-y`."""

    def rank(config: Obj) -> tuple[bool, str]:
        return labels_of(config).get(openshift.ROLE_LABEL) != openshift.WORKER_POOL, name_of(config)

    return sorted(machine_configs, key=rank)


def merge(machine_configs: Iterable[Obj]) -> HostConfig:
    parts = [host_config(config) for config in in_merge_order(machine_configs)]
    return HostConfig(
        {path: file for part in parts for path, file in part.files.items()},
        tuple(argument for part in parts for argument in part.kernel_arguments),
        {key: value for part in parts for key, value in part.settings.items()},
    )


def driver_conflicts(
    blacklisted: Iterable[str],
    vfio_ids: Iterable[str],
    must_load: Iterable[str],
    driven: Iterable[str],
) -> Iterator[str]:
    """How host settings keep modules from loading, or the `driven` devices from their driver."""
    for module in sorted(set(map(module_name, blacklisted)) & set(map(module_name, must_load))):
        yield f"blacklists {module}, which must load"
    for pci_id in sorted(set(vfio_ids) & set(driven)):
        yield f"binds {pci_id} to vfio-pci, which keeps it from its driver"
