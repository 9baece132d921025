"""The cards, modes and releases that a spec can name, from the catalogue."""

from itertools import groupby

from gitops.catalog import cards, channels, operators, releases, vgpu
from gitops.catalog.cards import Card
from gitops.catalog.editions import EDITIONS
from gitops.catalog.modes import Mode
from gitops.catalog.releases import RELEASES, dotted
from gitops.report.markup import code, table

PATH = "docs/support.md"
_PAGE = """\
# Supported cards and releases

<!-- `make docs` generates this page from gitops/catalog. -->

Supported means that a spec renders manifests for it. The tables come from the vendors' sources and
documents, and none of it has run on a GPU or on OpenShift. For another card, give `vendor` and
`deviceIds` instead of `model`.

## AMD cards

`count` is the number of PCI devices, so an MI250 or MI250X module counts as two.

{amd}

## NVIDIA cards

Every card takes time slicing and MPS in `container` mode. A MIG profile is followed by its
instances on one card. Where the last column is empty, `pf-passthrough` needs a `resourceName`. An
A16 is four PCI devices.

{nvidia}

### vGPU types

A type is one of the card's families, a dash, and one of that family's endings, such as `A10-4Q`.
Each ending is followed by the vGPUs on one card. One with a dash of its own is backed by MIG.

{vgpu}

## Operators

OpenShift {oldest} to {newest}. A newer one renders with a warning. NFD, KMM, SR-IOV and OpenShift
Virtualization follow their `stable` channel, and are rendered alike for every release.

{operators}

## Releases

A release outside the OpenShift range that it declares renders with a warning, unless it is the
newest in that OpenShift's catalog.

{releases}

## Channels in each catalog

A channel that the certified catalog lacks renders with a warning. Older ones are left out here.

{channels}

## Default release for each OpenShift

{editions}

## Versions reported to fail

{failing}
"""


def _ids(card: Card) -> str:
    return ", ".join(code(f"{card.vendor_id}:{id_}") for id_ in card.ids)


def _firsts(card: Card) -> list[str]:
    firsts = {
        "driver": card.least_driver,
        "operator": card.least_release and dotted(card.least_release),
        "OpenShift": card.least_openshift and dotted(card.least_openshift),
    }
    return [f"from {what} {version}" for what, version in firsts.items() if version]


def _channels() -> str:
    (major, oldest), (_, newest) = releases.OLDEST_OPENSHIFT, releases.NEWEST_OPENSHIFT

    def cell(key: str, minor: int) -> str:
        first = RELEASES[key][0].version
        listed = channels.channels_of(key, (major, minor)).items()
        usable = (name for name, gives in listed if gives and gives >= first)
        return ", ".join(map(code, usable)) or "not known"

    rows = [
        (dotted((major, minor)), *(cell(key, minor) for key in RELEASES))
        for minor in range(oldest, newest + 1)
    ]
    return table(("OpenShift", *map(code, RELEASES)), rows)


def _amd_row(card: Card) -> tuple[str, ...]:
    modes = [Mode.CONTAINER, *[Mode.VF_PASSTHROUGH] * bool(card.vf_id), Mode.PF_PASSTHROUGH]
    splits = ", ".join(f"{name} ({count})" for name, count in card.partitions.items())
    vf_id, limits = card.vf_id and code(card.vf_id), ", ".join(_firsts(card))
    return code(card.name), _ids(card), vf_id, ", ".join(modes), splits, limits


def _nvidia_row(card: Card) -> tuple[str, ...]:
    limits = [f"{card.module_type} modules"] * bool(card.module_type)
    limits += [f"up to branch {card.last_branch}"] * bool(card.last_branch)
    limits += _firsts(card)
    return (
        code(card.name),
        _ids(card),
        ", ".join([Mode.CONTAINER, Mode.PF_PASSTHROUGH, *[Mode.VGPU] * bool(vgpu.types_of(card))]),
        ", ".join(f"{name} ({count})" for name, count in card.mig.items()),
        ", ".join(limits),
        card.sandbox_name and code(card.sandbox_name),
    )


def _vgpu_rows() -> list[tuple[str, str]]:
    """One for all the families that have the same endings."""
    families: dict[str, list[str]] = {}
    for card in cards.CARDS:
        types = vgpu.types_of(card) if card.vendor == "nvidia" else {}
        for family, names in groupby(types, vgpu.family_of):
            endings = (
                f"{name.removeprefix(f'{family}-')} ({types[name].per_card})" for name in names
            )
            named = code(family) + ("" if family == card.name else f" on {card.name}")
            families.setdefault(", ".join(endings), []).append(named)
    return [(", ".join(named), endings) for endings, named in families.items()]


def _editions() -> str:
    (major, oldest), (_, newest) = releases.OLDEST_OPENSHIFT, releases.NEWEST_OPENSHIFT
    rows = [
        (
            str(number),
            dotted((major, minor)),
            *(dotted(edition.release_for(key, (major, minor)).version) for key in RELEASES),
            *edition.amd_drivers.values(),
        )
        for number, edition in EDITIONS.items()
        for minor in range(oldest, newest + 1)
    ]
    return table(("Edition", "OpenShift", *map(code, RELEASES), "amdgpu", "GIM"), rows)


def page() -> str:
    release_rows = [
        (
            code(key),
            dotted(release.version),
            f"{dotted(release.oldest_openshift)} to {dotted(release.newest_openshift)}",
            *(release.tag(c) if c in release.images else "" for c in ("driver", "gds", "gdrcopy")),
        )
        for key, known in RELEASES.items()
        for release in known
    ]
    return _PAGE.format(
        amd=table(
            ("Model", "PCI id", "VF id", "Modes", "Partitions (devices a card)", "Supported"),
            (_amd_row(card) for card in cards.CARDS if card.vendor == "amd"),
        ),
        nvidia=table(
            ("Model", "PCI id", "Modes", "MIG", "Needs", "Passthrough name"),
            (_nvidia_row(card) for card in cards.CARDS if card.vendor == "nvidia"),
        ),
        vgpu=table(("Families", "Endings"), _vgpu_rows()),
        oldest=dotted(releases.OLDEST_OPENSHIFT),
        newest=dotted(releases.NEWEST_OPENSHIFT),
        operators=table(
            ("Key", "Package", "Catalog", "Namespace"),
            ((code(o.key), o.package, o.catalog, o.namespace) for o in operators.OPERATORS),
        ),
        releases=table(
            ("Operator", "Release", "OpenShift", "Default driver", "GDS", "GDRCopy"), release_rows
        ),
        channels=_channels(),
        editions=_editions(),
        failing=table(
            ("Component", "Version", "Report", "Use instead"),
            ((c.upper(), version, *failure) for (c, version), failure in releases.FAILING.items()),
        ),
    )
