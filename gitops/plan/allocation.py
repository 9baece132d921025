"""Nodes that go to or from DRA, and the claims that a node's kubelet plugin would leave behind."""

from gitops.catalog.vendors import DRA_DRIVERS
from gitops.plan.comparison import Comparison
from gitops.plan.model import NoteReason
from gitops.plan.olm import VIA_ABSENT
from gitops.plan.resources import provided


def stop_claims_first(driver: str) -> str:
    return f"first stop the pods with claims on {driver}, which cannot end without it"


def forecast(change: Comparison) -> None:
    for node in change.nodes:
        was, now = (
            provided(change.before, node, node.before),
            provided(change.after, node, node.after),
        )
        for driver, vendor in DRA_DRIVERS.items():
            if (driver in was) == (driver in now):
                continue
            other = now if driver in was else was
            if any(map(vendor.is_gpu_resource, other)):
                way = (
                    "from DRA to a device plugin"
                    if driver in was
                    else "from a device plugin to DRA"
                )
                message = f"the GPUs go {way}, and neither knows which the other has handed out"
                change.forecast.note(NoteReason.ABSENT_FIRST, f"{message}. {VIA_ABSENT}", node)
            elif driver in was and not change.forecast.reboots(node):
                change.forecast.note(NoteReason.MANUAL_STEP, stop_claims_first(driver), node)
