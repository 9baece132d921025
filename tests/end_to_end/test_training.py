"""Two rails on tuned hosts in the lab: Ready from the cluster and from its dump, and then not."""

import pytest

from tests.end_to_end.overlay import Overlay, Verdict, check
from tests.lab.sites import site
from tests.support.cli import run

pytestmark = [pytest.mark.lab, pytest.mark.extended]


def test_rails_and_a_tuned_host(lab, tmp_path):
    overlay, dump = Overlay(tmp_path, "training"), tmp_path / "dump.json"
    group = overlay.groups["b200"]
    group["host"]["kubelet"]["topologyManagerPolicy"] = "single-numa-node"
    for rail in range(2, 8):
        del group["rdma"]["sriov"][f"rail{rail}"], overlay.spec["networks"][f"rail{rail}"]

    def verdicts():
        collected = run("collect", overlay.path, "--kubeconfig", lab.kubeconfig, "--file", dump)
        assert collected.code == 0, collected.stderr
        return check(lab, overlay.path), Verdict(overlay.path, "--dump", dump)

    lab.start(site("training")).converge(overlay.build())
    for verdict in verdicts():
        verdict.assert_fine()
        links = {link["check"] for link in verdict.nodes["b200-0"]["checks"]}
        assert links >= {"Kubelet", "HugePages", "RdmaMode", "Network"} and not verdict.warnings

    lab.machines["b200-1"].faults.add("memory-short")
    lab.reboot("b200-1")
    assert [verdict.broken for verdict in verdicts()] == [{"b200-1": "NotReady HugePagesWrong"}] * 2
    lab.machines["b200-1"].faults.clear()
    lab.reboot("b200-1")

    for operator, block, edit, wait in (
        ("machine-config-controller", group["host"]["kubelet"], {"maxPods": 9}, "NotReconciled"),
        ("sriov-network-operator", group["rdma"], {"mode": "shared"}, "SriovSyncing"),
    ):
        block |= edit
        lab.stopped.add(operator)
        lab.sync(overlay.build())
        for verdict in verdicts():
            assert verdict.broken == dict.fromkeys(group["nodes"], f"Progressing {wait}")
        lab.stopped.clear()
        lab.settle()
        check(lab, overlay.path).assert_fine()
