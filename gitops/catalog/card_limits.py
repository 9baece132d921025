"""What a card cannot do, in words. Each function gives nothing where the card can do it."""

import re

from gitops.catalog.cards import Card
from gitops.catalog.releases import Version, dotted


def _numbers(version: str) -> tuple[int, ...]:
    """The numbers that a version starts with. Empty for a digest, or a tag that is no version."""
    leading = re.match(r"\d{1,6}(?:\.\d{1,6})*(?![\w])", version)
    return tuple(map(int, leading[0].split("."))) if leading else ()


def branch_of(version: str) -> int:
    return next(iter(_numbers(version)), 0)


def driver_too_new(card: Card, version: str) -> str:
    if card.last_branch and branch_of(version) > card.last_branch:
        return f"{card.last_branch} is the last driver branch for {card.name}"
    return ""


def driver_too_old(card: Card, version: str) -> str:
    """A bare branch, as precompiled images have, stands for its newest version."""
    numbers = _numbers(version)
    if numbers and numbers < _numbers(card.least_driver)[: len(numbers)]:
        return f"{card.name} needs driver {card.least_driver} or later"
    return ""


def wrong_module_type(card: Card, module_type: str) -> str:
    if card.module_type and module_type not in ("", "auto", card.module_type):
        return f"{card.name} runs on {card.module_type} modules only"
    return ""


def platform_too_old(card: Card, openshift: Version | None) -> str:
    if openshift and card.least_openshift and openshift < card.least_openshift:
        return f"its vendor supports {card.name} from OpenShift {dotted(card.least_openshift)}"
    return ""


def operator_too_old(card: Card, release: Version | None) -> str:
    if release and card.least_release and release < card.least_release:
        return f"the operator supports {card.name} from release {dotted(card.least_release)}"
    return ""


def lacks_vfs(card: Card) -> str:
    return "" if card.vf_id else f"{card.name} has no virtual functions"


def lacks_partition(card: Card, partition: str) -> str:
    if partition in card.partitions:
        return ""
    return f"{card.name} has {', '.join(card.partitions) or 'no partitions in the catalogue'}"


def too_many_mps_clients(card: Card, replicas: int) -> str:
    if replicas > card.mps_clients:
        return f"MPS serves at most {card.mps_clients} clients on {card.name}, not {replicas}"
    return ""
