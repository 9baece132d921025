"""How one config of NVIDIA's device plugin shares cards: by time slicing, or by MPS."""

from gitops.catalog import nvidia
from gitops.kube.fields import Obj, dig, flag, items, number, text
from gitops.stack.resources import Offer

MPS_BESIDE_MIXED = "the device plugin does not start with MPS under the MIG strategy mixed"
MPS_ON_MIG = "MPS shares only whole cards, and no MIG instance"
MPS_WITHOUT_DISCOVERY = "the MPS control daemon runs only where gfd has labelled the node"


def method_of(config: Obj) -> str:
    """The key under `sharing` that the plugin reads. Of both, it takes MPS."""
    return nvidia.TIME_SLICING if dig(config, "sharing", nvidia.MPS) is None else nvidia.MPS


def mps_replicas(config: Obj) -> int:
    """The clients of each card. Zero if the config needs no control daemon."""
    resources = items(config, "sharing", nvidia.MPS, "resources")
    most = max((number(resource, "replicas") for resource in resources), default=0)
    return most if most > 1 else 0


def shared(offer: Offer, config: Obj) -> Offer:
    """Sharing may add a suffix to the names that it lists."""
    method = ("sharing", method_of(config))
    renamed = {
        nvidia.RESOURCE_PREFIX + text(entry, "name").removeprefix(nvidia.RESOURCE_PREFIX)
        for entry in items(config, *method, "resources")
        if flag(config, *method, "renameByDefault")
    }
    names = frozenset(n + nvidia.SHARED_SUFFIX if n in renamed else n for n in offer.names)
    return Offer(names, offer.alternative)
