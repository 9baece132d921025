"""Which placements reach a node, where there are many."""

import random

from gitops.catalog import nvidia, rdma
from gitops.stack import components
from gitops.stack.desired import Desired
from gitops.stack.kmm import Module
from gitops.stack.known_components import read_stack
from tests.constructed.world import manifest

SELECTOR_FIELDS = {
    "DeviceConfig": "selector",
    "Module": "selector",
    "NVIDIADriver": "nodeSelector",
    "SriovNetworkNodePolicy": "nodeSelector",
    "NicClusterPolicy": "unused",
}


def test_the_index_finds_those_that_testing_each_finds(monkeypatch):
    chance = random.Random(0)

    def labels(count):
        keys = chance.sample(["a", "b", "c", rdma.NFD_LABEL, nvidia.PRESENT_LABEL], count)
        return {key: chance.choice(["true", "true", ""]) for key in keys}

    objects = [
        manifest(kind, f"o{n}", "gpu", spec={field: labels(chance.randrange(3))})
        for kind, field in SELECTOR_FIELDS.items()
        for n in range(components._FEW_PLACEMENTS + 1)
    ]
    stack, nodes = read_stack(Desired(objects)), [labels(4) for _ in range(50)]

    def answers():
        return [(stack.reaching("n", node), stack.selecting(Module, node)) for node in nodes]

    found = answers()
    monkeypatch.setattr(components, "_FEW_PLACEMENTS", len(objects))
    assert answers() == found
