"""A vendor's reader turns its nodes and its manifests back into the `gpu:` block of a group."""

from collections.abc import Iterable
from dataclasses import dataclass

from gitops.catalog import cards, marks, nfd, vendors
from gitops.catalog.vendors import VendorNames
from gitops.contracts.expectations import GroupExpectation
from gitops.kube.fields import Obj, text_or_number
from gitops.kube.objects import Key
from gitops.kube.selectors import Labels
from gitops.kube.snapshot import Snapshot
from gitops.onboard.common_fields import Word, matched_device_ids
from gitops.onboard.draft import Draft
from gitops.stack.desired import Desired
from gitops.stack.known_components import BY_OPERATOR


@dataclass(frozen=True, order=True)
class DetectedCards:
    """The cards of one model in one node."""

    vendor_id: str
    #: Empty where only a label tells of the card.
    device_id: str = ""
    #: 0 where it is not known.
    count: int = 0
    #: The vendor's name for it, where there is no id.
    product: str = ""


def card_fields(vendor_id: str, device_ids: list[str]) -> Obj:
    """The fields of `gpu` that name the card with these ids."""
    found = cards.with_device(vendor_id, device_ids[0])
    matching = [c for c in found if set(device_ids) <= {*c.ids, c.vf_id}]
    if not matching:
        return {"vendor": vendors.BY_PCI_ID[vendor_id].name, "deviceIds": device_ids}
    card = min(matching, key=lambda card: len(card.ids))
    return {"model": card.name} | ({"guest": True} if device_ids == [card.vf_id] else {})


class VendorReader:
    """The defaults go by the catalogue alone, and leave the vendor's objects to the overlay."""

    #: Taints that its operator sets for a while, or that `render` has NFD tolerate for it.
    own_taints: tuple[Obj, ...] = ()

    def __init__(self, names: VendorNames) -> None:
        self.names = names

    # For `init`, which reads a cluster.

    @property
    def setting_labels(self) -> tuple[str, ...]:
        """Labels in which nodes differ when they are set up differently, whatever their cards."""
        return self.names.layout_labels

    def labelled_ids(self, labels: Labels) -> list[str]:
        """The ids of the catalogue's cards that NFD's PCI labels name."""
        pci_id = self.names.pci_id
        devices = filter(None, (nfd.labelled_device(label, pci_id) for label in labels))
        named = {device.device_id for device in devices if device.device_id}
        return sorted(id_ for id_ in named if cards.with_device(pci_id, id_))

    def cards_in_labels(self, labels: Labels) -> DetectedCards | None:
        """Its cards, as far as a node's labels show them."""
        stated = [text_or_number(dict(labels), label) for label in self.names.device_id_labels]
        device_id = next(filter(None, (*stated, *self.labelled_ids(labels))), "")
        if device_id or self.names.is_labelled(labels):
            return DetectedCards(self.names.pci_id, device_id)
        return None

    def running_setup(self, snapshot: Snapshot, node: Obj, found: DetectedCards) -> Obj:
        """The fields of `gpu` that say how a node uses its cards now. Empty if nothing does."""
        return {}

    # For `import`, of manifests that people wrote.

    def read_hand_written(self, draft: Draft) -> None:
        """Adds a group for each of its objects that selects nodes, and its operator's settings."""

    # For `tidy`.

    def words(self, key: Key, group: str, spec: Obj) -> Iterable[Word]:
        """Guesses at what the spec should say of an object, which may be that of a group."""
        return ()

    def sharing_on(self, built: Desired, labels: Labels, card: Obj) -> Obj:
        """The card's fields, with how a node splits it. They have no count if no spec says that."""
        return card

    # For `import`, of manifests that `render` wrote.

    def read_rendered_settings(self, draft: Draft) -> None:
        """Adds what belongs to no group. It runs before any group is read."""

    def rendered_group(
        self, draft: Draft, name: str, expected: GroupExpectation, card: Obj, pci_id: str
    ) -> Obj:
        """The fields of a group with this `card`, whose first `vendor:device` id is `pci_id`."""
        # Its driver's object has the group's name. Left unclaimed, a Module would be read twice.
        kind = BY_OPERATOR[self.names.operator].driver_kind
        if kind and (obj := draft.given.get(kind, name)):
            draft.claim(kind, name, obj)
        return {"gpu": card}

    def absent_group(self, draft: Draft, name: str, expected: GroupExpectation) -> Obj:
        """The fields of an absent group whose whole cards went to pods, from the traces it left."""
        rule = draft.nfd_rule(marks.GROUPS_RULE, name)
        ids = matched_device_ids(rule)
        gpu = card_fields(self.names.pci_id, ids) if ids else {"vendor": self.names.name}
        return {"gpu": gpu} | ({} if rule else {"nodeLabels": "admin"})

    def shows_single_node(self, bound_on_master: set[str]) -> bool:
        """Whether only a single node's MachineConfig would bind these whole cards to vfio-pci."""
        return False
