import pytest

from gitops.stack.kernel_arguments import is_in_force, listed_values, winner_over


@pytest.mark.parametrize(
    ("argument", "command_line", "winner"),
    [
        ("iommu=pt", "iommu=pt iommu=off", "iommu=off"),
        ("iommu=pt", "iommu=off iommu=pt", "iommu=off"),
        ("iommu=pt", "iommu=pt iommu=nopt", "iommu=nopt"),
        ("iommu=pt", "iommu=pt iommu=on", ""),
        ("intel_iommu=on", "intel_iommu=on iommu=off", "iommu=off"),
        ("intel_iommu=on", "intel_iommu=off intel_iommu=on", ""),
        ("intel_iommu=on", "intel_iommu=on intel_iommu=sm_on", ""),
        ("intel_iommu=on", "intel_iommu=on amd_iommu=off", ""),
        ("amd_iommu=on", "amd_iommu=off amd_iommu=on", "amd_iommu=off"),
        ("pci=realloc", "pci=realloc pci=assign-busses", ""),
        ("pci=realloc", "pci=realloc pci=noaer,realloc=off", "pci=noaer,realloc=off"),
        ("vfio-pci.ids=a:1", "vfio-pci.ids=a:1 vfio_pci.ids=b:2", "vfio_pci.ids=b:2"),
        ("vfio-pci.ids=a:1", "vfio-pci.ids=a:1 vfio_pci.ids=b:2,a:1", ""),
        ("modprobe.blacklist=a", "modprobe.blacklist=a modprobe.blacklist=b", ""),
        ("hugepages=8", "hugepagesz=1G hugepages=8 hugepagesz=2M hugepages=99", ""),
        ("mitigations=off", "mitigations=off mitigations=auto", "mitigations=auto"),
        ("mitigations=off", "mitigations=off mitigations=auto mitigations=off", ""),
    ],
)
def test_which_argument_wins(argument, command_line, winner):
    assert winner_over(argument, command_line.split()) == winner
    assert is_in_force(argument, command_line.split()) == (not winner)


def test_the_kernels_own_blacklist_is_the_last_and_modprobes_adds_up():
    names = ["module_blacklist", "modprobe.blacklist"]
    command_line = [f"{name}={name[:4]}{index}" for index in (1, 2) for name in names]
    assert listed_values(command_line, names) == ["modp1", "modu2", "modp2"]
