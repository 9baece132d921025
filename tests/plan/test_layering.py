"""Nodes that boot an OS image which the cluster builds."""

import pytest

from gitops.catalog import openshift
from gitops.kube import kinds
from tests.plan.cases import cluster_of, file, lines, live, machine_config, manifest, worker

PLAIN = cluster_of(nodeGroups={"g": {"nodes": ["a"], "gpu": {"model": "T4"}}})
LAYERS = manifest(kinds.MACHINE_OS_CONFIG, "worker", spec={"machineConfigPool": {"name": "worker"}})
KEYS = {"passwd": {"users": [{"name": "core", "sshAuthorizedKeys": ["ssh-ed25519 AAAA"]}]}}


@pytest.mark.parametrize(
    ("example", "cluster"),
    [
        (PLAIN.add(LAYERS), None),
        (PLAIN, live(worker("a"), LAYERS)),
        (PLAIN, live(worker("a", annotations={openshift.CURRENT_IMAGE: "os@sha256:ab"}))),
    ],
)
def test_a_node_that_joins_a_custom_pool_loses_its_image(example, cluster):
    joined = example.group("host.kernelArguments", ["quiet"])
    (reboot,) = example.to(joined, cluster).disruptions
    assert "lose the layered OS image of pool worker" in reboot.cause


@pytest.mark.parametrize(("version", "expected"), [("4.19", ["Reboot a"]), ("4.20", [])])
@pytest.mark.parametrize(
    "config",
    [
        machine_config("50-a", "worker", file("/etc/containers/policy.json", "{}")),
        machine_config("50-a", "worker", ignition=KEYS),
    ],
)
def test_before_4_20_every_change_reboots_it(config, version, expected):
    before = PLAIN.set("openshift.version", version)
    assert lines(before.to(before.add(config), live(worker("a"), LAYERS))) == expected
    assert lines(before.to(before.add(config), live(worker("a")))) == []
