"""Which kernel argument wins. MachineConfigs are concatenated unchecked, so two may disagree."""

from collections.abc import Iterable, Sequence

# The kernel, dracut or systemd adds up the values of these. For any other, the last one wins.
_ADDITIVE = frozenset(
    {"modprobe.blacklist", "rd.driver.blacklist", "rd.driver.pre", "rd.driver.post", "console"}
    | {"hugepages", "hugepagesz", "memmap", "acpi_osi", "ip", "nameserver", "bond", "vlan"}
    | {"systemd.mask", "systemd.wants", "systemd.setenv", "modules_load", "rd.modules_load"}
)
# The last one wins, and holds a list.
_LISTS = frozenset({"module_blacklist", "vfio_pci.ids", "pci_stub.ids"})
# Each holds switches, which add up until one is turned the other way.
_SWITCHES = frozenset({"iommu", "intel_iommu", "amd_iommu", "pci"})
_OPPOSITES = (
    *({"on", "off"}, {"pt", "nopt"}, {"sm_on", "sm_off"}, {"force", "noforce"}),
    *({"realloc", "realloc=off"}, {"realloc=on", "realloc=off"}),
)
# Nothing turns these back on, wherever they stand.
_FINAL = {"iommu": _SWITCHES - {"pci"}, "amd_iommu": {"amd_iommu"}}


def _split(argument: str) -> tuple[str, str]:
    """An argument's name and value. In a name, the kernel takes hyphens and underscores alike."""
    name, _, value = argument.partition("=")
    return name.replace("-", "_"), value.strip('"')


def _undoes(later: str, argument: str) -> bool:
    (name, value), (later_name, later_value) = _split(argument), _split(later)
    if name != later_name or name in _ADDITIVE:
        return False
    ours, theirs = set(value.split(",")), set(later_value.split(","))
    if name in _SWITCHES:
        return any({one, other} in _OPPOSITES for one in ours for other in theirs)
    return not ours <= theirs if name in _LISTS else value != later_value


def _disables(other: str, argument: str) -> bool:
    (name, value), (other_name, other_value) = _split(argument), _split(other)
    is_off = "off" in other_value.split(",") and name in _FINAL.get(other_name, ())
    return is_off and "off" not in value.split(",")


def winner_over(argument: str, command_line: Sequence[str]) -> str:
    """The argument on the command line that takes this one's effect away. Empty if none does."""
    if final := next((other for other in command_line if _disables(other, argument)), ""):
        return final
    name, value = _split(argument)
    for later in reversed(command_line):
        if _undoes(later, argument):
            return later
        if _split(later) == (name, value) or (name in _LISTS and _split(later)[0] == name):
            break
    return ""


def contest_of(argument: str) -> str:
    """The same for any two of which one may win over the other. Empty if it can never lose."""
    name = _split(argument)[0]
    return "" if name in _ADDITIVE else "iommu" if name in _FINAL["iommu"] else name or "="


def is_in_force(argument: str, command_line: Sequence[str]) -> bool:
    is_there = _split(argument) in map(_split, command_line)
    return is_there and not winner_over(argument, command_line)


def listed_values(command_line: Sequence[str], names: Iterable[str]) -> list[str]:
    """The comma-separated values that the arguments of these names leave in force."""
    wanted = {_split(name)[0] for name in names}
    return [
        item
        for argument in command_line
        if _split(argument)[0] in wanted and not winner_over(argument, command_line)
        for item in _split(argument)[1].split(",")
    ]


def undone(argument: str) -> str:
    """The defect of an argument that does not stay in force, whatever takes it away."""
    return f"kernel argument {_split(argument)[0]} is undone"
