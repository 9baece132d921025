"""Every card that a spec can name, and how people spell it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache

from gitops.catalog import mig, vendors

MOST_MPS_CLIENTS = 48


@dataclass(frozen=True)
class Card:
    name: str
    vendor: str
    #: Most cards have one PCI device id. Some were sold under two.
    ids: tuple[str, ...]
    vf_id: str = ""
    #: Other full names, such as the one that the vendor's own tool prints.
    aliases: tuple[str, ...] = ()
    #: AMD: the devices that one card becomes, by compute and memory partition.
    partitions: Mapping[str, int] = field(default_factory=dict)
    #: NVIDIA: the instances that fit on one card, by MIG profile.
    mig: Mapping[str, int] = field(default_factory=dict)
    #: NVIDIA: the sandbox plugin's name for the card. `AD104GL [L4]` in pci.ids is `AD104GL_L4`.
    sandbox_name: str = ""
    #: NVIDIA: the one kernel module type that drives it, where only one does.
    module_type: str = ""
    #: NVIDIA: the last driver branch that drives it.
    last_branch: int | None = None
    #: NVIDIA: the most that the MPS control daemon starts with.
    mps_clients: int = MOST_MPS_CLIENTS
    #: The first that support it, where its vendor says: driver, operator release and OpenShift.
    least_driver: str = ""
    least_release: tuple[int, int] | None = None
    least_openshift: tuple[int, int] | None = None

    @property
    def vendor_id(self) -> str:
        return vendors.BY_NAME[self.vendor].pci_id


_EIGHT_DIES = {"spx-nps1": 1, "dpx-nps1": 2, "dpx-nps2": 2, "qpx-nps1": 4, "cpx-nps1": 8}
_CDNA3 = _EIGHT_DIES | {"cpx-nps4": 8}
_CDNA4 = _EIGHT_DIES | {"cpx-nps2": 8}


def _amd(
    name: str, ids: str, vf_id: str = "", *aliases: str, split: Mapping[str, int] | None = None
) -> Card:
    return Card(name, "amd", tuple(ids.split()), vf_id, aliases, partitions=split or {})


def _nvidia(
    name: str,
    ids: str,
    sandbox_name: str,
    *aliases: str,
    split: Mapping[str, int] | None = None,
    module_type: str = "",
    last_branch: int | None = None,
) -> Card:
    return Card(
        name,
        "nvidia",
        tuple(ids.split()),
        aliases=aliases,
        mig=split or {},
        sandbox_name=sandbox_name,
        module_type=module_type,
        last_branch=last_branch,
    )


def _volta(name: str, ids: str, sandbox_name: str) -> Card:
    card = _nvidia(name, ids, sandbox_name, module_type="proprietary", last_branch=580)
    return replace(card, mps_clients=16)


def _rtx_pro(model: str, ids: str, sandbox_name: str, *aliases: str) -> Card:
    return _nvidia(f"RTX-PRO-{model}", ids, sandbox_name, *aliases, module_type="open")


def _blackwell(
    name: str,
    ids: str,
    sandbox_name: str,
    split: Mapping[str, int],
    least_release: tuple[int, int],
    least_driver: str = "",
) -> Card:
    card = _nvidia(name, ids, sandbox_name, split=split, module_type="open")
    return replace(card, least_release=least_release, least_driver=least_driver)


CARDS = (
    _amd("MI355X", "75a3", "75b3", split=_CDNA4),
    _amd("MI350X", "75a0", "75b0", split=_CDNA4),
    replace(_amd("MI350P", "75a8", "75b8"), least_release=(1, 5), least_openshift=(4, 21)),
    _amd("MI325X", "74a5", "74b9", split=_CDNA3),
    _amd("MI308X", "74a2", "74b6"),
    _amd("MI308X-HF", "74a8", "74bc"),
    _amd("MI300X", "74a1", "74b5", split=_CDNA3),
    _amd("MI300X-HF", "74a9", "74bd", split=_CDNA3),
    _amd("MI300A", "74a0", split={"spx-nps1": 1, "cpx-nps1": 6}),
    _amd("MI250X", "7408 740c"),
    _amd("MI250", "740c", "", "MI250/MI250X"),
    _amd("MI210", "740f", "7410"),
    _amd("MI100", "738c 738e"),
    _amd("V710", "7460", "7461"),
    _amd("V620", "73a1", "73ae"),
    _amd("R9700", "7551", "", "R9700S", "R9600D"),
    _amd("W7900", "7448"),
    _amd("W7900D", "744b"),
    _amd("W7900-Dual-Slot", "744a"),
    _amd("W7800", "745e", "", "W7800 32GB"),
    _amd("W7800-48GB", "7449"),
    _amd("W6900X", "73a2"),
    _amd("W6800", "73a3"),
    _amd("W6800X", "73ab", "", "W6800X Duo"),
    _amd("RX-9070", "7550", "", "RX 9070 XT"),
    _amd("RX-9060-XT", "7590"),
    _amd("RX-7900", "744c", "", "RX 7900 XT", "RX 7900 XTX", "RX 7900 GRE"),
    _amd("RX-6900-XT", "73af"),
    _amd("RX-6800", "73bf", "", "RX 6800 XT"),
    _nvidia("T4", "1eb8", "TU104GL_TESLA_T4"),
    _volta("V100-SXM-16GB", "1db1", "GV100GL_TESLA_V100_SXM2_16GB"),
    _volta("V100-PCIe-16GB", "1db4", "GV100GL_TESLA_V100_PCIE_16GB"),
    _volta("V100-SXM-32GB", "1db5", "GV100GL_TESLA_V100_SXM2_32GB"),
    _volta("V100-PCIe-32GB", "1db6", "GV100GL_TESLA_V100_PCIE_32GB"),
    _volta("V100S-PCIe-32GB", "1df6", "GV100GL_TESLA_V100S_PCIE_32GB"),
    _nvidia("A2", "25b6", "GA107GL_A2___A16", "A2/A16"),
    _nvidia("A16", "25b6", "GA107GL_A2___A16"),
    _nvidia("A10", "2236", "GA102GL_A10"),
    _nvidia("A10G", "2237", "GA102GL_A10G"),
    _nvidia("A30", "20b7", "GA100GL_A30_PCIE", split=mig.A30),
    _nvidia("A40", "2235", "GA102GL_A40"),
    _nvidia("A100-SXM-40GB", "20b0", "GA100_A100_SXM4_40GB", split=mig.MEMORY_40GB),
    _nvidia("A100-PCIe-40GB", "20b1 20f1", "GA100_A100_PCIE_40GB", split=mig.MEMORY_40GB),
    _nvidia("A100-SXM-80GB", "20b2", "GA100_A100_SXM4_80GB", split=mig.MEMORY_80GB),
    _nvidia("A100-PCIe-80GB", "20b5", "GA100_A100_PCIE_80GB", split=mig.MEMORY_80GB),
    _nvidia("L4", "27b8", "AD104GL_L4"),
    _nvidia("L40", "26b5", "AD102GL_L40"),
    _nvidia("L40S", "26b9", "AD102GL_L40S"),
    _nvidia(
        "H100-SXM", "2330", "GH100_H100_SXM5_80GB", "H100 SXM 80GB HBM3", split=mig.MEMORY_80GB
    ),
    _nvidia("H100-PCIe", "2331", "GH100_H100_PCIE", "H100 PCIe 80GB", split=mig.MEMORY_80GB),
    _nvidia("H100-NVL", "2321", "GH100_H100L_94GB", "H100 NVL 94GB", split=mig.MEMORY_94GB),
    _nvidia("H200-SXM", "2335", "GH100_H200_SXM_141GB", "H200 SXM 141GB", split=mig.MEMORY_141GB),
    _nvidia("H200-NVL", "233b", "GH100_H200_NVL", "H200 NVL 141GB", split=mig.MEMORY_141GB),
    # Its two ids have different names in pci.ids, and different MIG profiles.
    _nvidia("GH200", "2342 2348", "", module_type="open"),
    _blackwell("B200", "2901", "GB100_B200", mig.MEMORY_180GB, (25, 3), "570.133.20"),
    _blackwell("GB200", "2941", "GB100_HGX_GB200", mig.MEMORY_186GB, (25, 3)),
    _blackwell("B300", "3182", "GB110_B300_SXM6_AC", mig.MEMORY_269GB, (25, 10)),
    _blackwell("GB300", "31c2", "GB110_GB300", mig.MEMORY_278GB, (25, 10)),
    _blackwell(
        "RTX-PRO-6000-Server",
        "2bb5",
        "GB202GL_RTX_PRO_6000_BLACKWELL_SERVER_EDITION",
        mig.RTX_PRO_6000,
        (25, 3),
        "575.57.08",
    ),
    _nvidia("L20", "26b7 26ba", "AD102GL_L20"),
    _nvidia("Quadro-RTX-4000", "1eb1", "TU104GL_QUADRO_RTX_4000"),
    _nvidia("Quadro-RTX-5000", "1eb0", "TU104GL_QUADRO_RTX_5000"),
    _nvidia("Quadro-RTX-6000", "1e30 1e78", "TU102GL_QUADRO_RTX_6000_8000", "Quadro RTX 6000/8000"),
    _nvidia("Quadro-RTX-8000", "1e30 1e78", "TU102GL_QUADRO_RTX_6000_8000"),
    _nvidia("RTX-A2000", "2531", "GA106_RTX_A2000"),
    _nvidia("RTX-A2000-12GB", "2571", "GA106_RTX_A2000_12GB"),
    _nvidia("RTX-A4000", "24b0", "GA104GL_RTX_A4000"),
    _nvidia("RTX-A4500", "2232", "GA102GL_RTX_A4500"),
    _nvidia("RTX-A5000", "2231", "GA102GL_RTX_A5000"),
    _nvidia("RTX-A5500", "2233", "GA102GL_RTX_A5500"),
    _nvidia("RTX-A6000", "2230", "GA102GL_RTX_A6000"),
    _nvidia("RTX-2000-Ada", "28b0", "AD107GL_RTX_2000___2000E_ADA_GENERATION", "RTX 2000E Ada"),
    _nvidia("RTX-4000-Ada", "27b2", "AD104GL_RTX_4000_ADA_GENERATION"),
    _nvidia("RTX-4000-SFF-Ada", "27b0", "AD104GL_RTX_4000_SFF_ADA_GENERATION"),
    _nvidia("RTX-4500-Ada", "27b1", "AD104GL_RTX_4500_ADA_GENERATION"),
    _nvidia("RTX-5000-Ada", "26b2", "AD102GL_RTX_5000_ADA_GENERATION"),
    _nvidia("RTX-5880-Ada", "26b3", "AD102GL_RTX_5880_ADA_GENERATION"),
    _nvidia("RTX-6000-Ada", "26b1", "AD102GL_RTX_6000_ADA_GENERATION"),
    _rtx_pro("2000", "2d30", "GB206GL_RTX_PRO_2000_BLACKWELL"),
    _rtx_pro("4000", "2c34", "GB203GL_RTX_PRO_4000_BLACKWELL"),
    _rtx_pro("4000-SFF", "2c33", "GB203GL_RTX_PRO_4000_BLACKWELL_SFF_EDITION"),
    _rtx_pro("4500", "2c31", "GB203GL_RTX_PRO_4500_BLACKWELL"),
    # The operator has no stock MIG layouts for these, and their names in pci.ids still change.
    _rtx_pro("5000", "2bb3", ""),
    _rtx_pro("6000-Workstation", "2bb1", ""),
    _rtx_pro("6000-Max-Q", "2bb4", "", "RTX PRO 6000 Max-Q Workstation"),
)
BY_NAME = {card.name: card for card in CARDS}

_BRAND = re.compile(
    r"\b(?:amd|instinct|radeon|ai|nvidia|tesla|hgx|tensor core|gpu|accelerator|oam|tm"
    r"|grace|hopper|blackwell|superchip|edition|generation)\b"
)
# Words that tell a model's variants apart, and that name no model themselves.
_VARIANT = re.compile(r"\d+gb|hbm\de?|pcie|sxm|nvl\d*|server|ac")


def _words(name: str) -> frozenset[str]:
    spaced = _BRAND.sub(" ", re.sub(r"[\W_]+", " ", name.casefold().replace("™", " ")))
    joined = re.sub(r"(?<=\d) (?=gb\b)|(?<=\bmi) |(?<=\bsxm)\d\b", "", spaced)
    words = {re.sub(r"^(\d+)g$", r"\1gb", word) for word in joined.split()}
    # "PRO" is branding on a Radeon, and part of the model on an RTX.
    return frozenset(words - (set() if "rtx" in words else {"pro"}))


def _model(words: frozenset[str]) -> frozenset[str]:
    return frozenset(word for word in words if not _VARIANT.fullmatch(word))


@cache
def _spellings() -> list[tuple[frozenset[str], Card]]:
    return [(_words(name), card) for card in CARDS for name in (card.name, *card.aliases)]


def named(name: str) -> list[Card]:
    """The cards that a model or marketing name can mean. More than one: it is ambiguous."""
    if name in BY_NAME:
        return [BY_NAME[name]]
    words = _words(name)
    variants = [(known, card) for known, card in _spellings() if _model(known) == _model(words)]
    exact = {card.name: card for known, card in variants if words == known}
    fitting = {card.name: card for known, card in variants if words <= known}
    # Memory and form factor add nothing to a model that comes in one variant.
    of_model = {card.name: card for _, card in variants}
    return list((exact or fitting or (of_model if len(of_model) == 1 else {})).values())


def _series(name: str) -> str:
    """The letters that open a model's name, such as `mi` or `rtx`."""
    letters = re.search(r"[a-z]+", _BRAND.sub(" ", name.casefold()))
    return letters[0] if letters else ""


def of_same_maker(name: str, vendor: str | None = None) -> list[Card]:
    """The cards of the one vendor that an unknown name points to: of its series, if any are."""
    words = set(re.findall(r"[a-z]+", name.casefold()))
    branded = {v.name for v in vendors.GPU_VENDORS if words & {v.name, *v.brands}}
    in_series = {card.vendor for card in CARDS if _series(card.name) == _series(name)}
    makers = {vendor} if vendor else branded or in_series
    own = [card for card in CARDS if makers == {card.vendor}]
    return [card for card in own if _series(card.name) == _series(name)] or own


def with_device(vendor_id: str, device_id: str) -> list[Card]:
    """The cards that show this PCI id, themselves or as a virtual function."""
    return [
        c
        for c in CARDS
        if (device_id in c.ids or device_id == c.vf_id) and c.vendor_id == vendor_id
    ]


#: Each is built onto a Grace CPU.
WITH_ARM_CPU = ("GH200", "GB200", "GB300")
