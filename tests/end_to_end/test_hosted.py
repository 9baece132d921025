"""Hosted control planes in the lab: no machine config operator, and NodePools elsewhere."""

import pytest
import yaml

from gitops.plan import plan
from tests.end_to_end.overlay import Overlay, Verdict, check
from tests.lab.sites import CONNECTX_7, L40S, MI210, Site, several
from tests.lab.standins.node_pools import LABEL
from tests.support.cli import run

pytestmark = [pytest.mark.lab, pytest.mark.extended]

INSTANCE = {"node.kubernetes.io/instance-type": "g6e.12xlarge"}


class Hosted(Overlay):
    def __init__(self, root, **groups):
        super().__init__(root, "amd-containers")
        head = {key: self.spec[key] for key in ("apiVersion", "kind", "name")}
        platform = {"version": "4.20", "topology": "hosted"}
        self.spec = head | {"defaults": 2, "openshift": platform, "nodeGroups": groups}
        self.groups = groups

    def config_map(self, pool):
        file = self.root / "generated" / self.spec["name"] / "nodepools" / f"{pool}.yaml"
        return yaml.safe_load(file.read_text())

    def verdicts(self, lab):
        """From the cluster, and from its dump."""
        dump = self.root / "dump.json"
        collected = run("collect", self.path, "--kubeconfig", lab.kubeconfig, "--file", dump)
        assert collected.code == 0, collected.stderr
        return check(lab, self.path), Verdict(self.path, "--dump", dump)

    def assert_states(self, lab, *states):
        for verdict in self.verdicts(lab):
            assert list(verdict.broken.values()) == list(states)
            if not states:
                verdict.assert_fine()


def hosted_site(*devices, **labels):
    machines = several("gpu", 2, devices, labels={LABEL: "gpus"} | labels)
    return Site(
        "4.20.4", [*several("plain", 1, labels={LABEL: "plain"}), *machines], is_hosted=True
    )


def test_with_no_host_settings_it_needs_nothing_of_the_node_pool(lab, tmp_path):
    group = {"selector": INSTANCE, "minNodes": 0, "gpu": {"model": "L40S", "count": 4}}
    overlay = Hosted(tmp_path, l40s=group)
    lab.start(hosted_site(*[L40S] * 4, **INSTANCE)).converge(overlay.build())
    for verdict in overlay.verdicts(lab):
        verdict.assert_fine()
        assert sorted(verdict.nodes) == ["gpu-0", "gpu-1"] and not verdict.warnings
        assert [limit["reason"] for limit in verdict.json["notChecked"]].count("NoMachineConfigApi")

    started = run("init --name second", "--kubeconfig", lab.kubeconfig, cwd=tmp_path)
    assert started.code == 0, started.stderr
    spec = yaml.safe_load((tmp_path / "overlays/second/cluster.yaml").read_text())
    assert spec["openshift"]["topology"] == "hosted"
    assert spec["nodeGroups"]["l40s"]["selector"] == {LABEL: "gpus"}


@pytest.mark.parametrize("upgrade_type", ["Replace", "InPlace"])
def test_host_settings_count_once_the_node_pool_has_them(lab, tmp_path, upgrade_type):
    host = {"hugepages": {"size": "1G", "count": 8}, "kubelet": {"maxPods": 100}}
    group = {"selector": {LABEL: "gpus"}, "minNodes": 2, "host": host}
    overlay = Hosted(tmp_path, mi210=group | {"gpu": {"model": "MI210", "count": 2}})
    lab.start(hosted_site(MI210, MI210)).converge(before := overlay.build())
    overlay.assert_states(lab, *["Progressing NodePoolBehind"] * 2)
    lab.configure_node_pool("gpus", [overlay.config_map("mi210")], upgrade_type)
    overlay.assert_states(lab)

    limits = check(lab, overlay.path).json["notChecked"]
    assert "NodePoolNotSeen" in [limit["reason"] for limit in limits]

    host["kubelet"]["maxPods"] = 110
    lab.sync(after := overlay.build())
    overlay.assert_states(lab, *["Progressing NodePoolBehind"] * 2)
    boots = {machine.boot.id for machine in lab.machines.values()}
    lab.configure_node_pool("gpus", [overlay.config_map("mi210")], upgrade_type)
    overlay.assert_states(lab)
    rolled = [m.labels[LABEL] for m in lab.machines.values() if m.boot.id not in boots]
    (forecast,) = plan(before, after).disruptions
    assert (forecast.action, forecast.other_nodes) == ("Reboot", [f"nodes with {LABEL}=gpus"])
    assert rolled == ["gpus", "gpus"]

    machine = next(m for m in lab.machines.values() if m.devices)
    machine.faults.add("memory-short")
    lab.reboot(machine.name)
    overlay.assert_states(lab, "NotReady HugePagesWrong")
    machine.faults.clear()

    overlay.groups["mi210"]["state"] = "absent"
    lab.sync(overlay.build())
    overlay.assert_states(lab, *["Progressing Leftovers"] * 2)
    lab.configure_node_pool("gpus", [], upgrade_type)
    assert check(lab, overlay.path).broken == {}


def test_the_sriov_operator_runs_with_no_control_plane_node(lab, tmp_path):
    rdma = {"mode": "exclusive", "sriov": {"rail": {"interfaces": ["eno5np0"], "vfs": 4}}}
    overlay = Hosted(tmp_path, nics={"selector": {LABEL: "gpus"}, "cpu": "intel", "rdma": rdma})
    objects = overlay.build()
    lab.start(hosted_site(CONNECTX_7))
    lab.configure_node_pool("gpus", [overlay.config_map("nics")])
    lab.converge(objects)
    overlay.assert_states(lab)


def test_what_the_file_holds_passes_strict_validation(control_plane, tmp_path):
    host = {"kernelArguments": ["quiet"], "kubelet": {"maxPods": 100}}
    overlay = Hosted(tmp_path, tuned={"selector": {LABEL: "gpus"}, "host": host})
    overlay.build()
    config_map = overlay.config_map("tuned")
    config_map["metadata"]["namespace"] = "default"
    objects = [config_map, *yaml.safe_load_all(config_map["data"]["config"])]
    applied = [control_plane.api.apply(obj)["kind"] for obj in objects]
    assert applied == ["ConfigMap", "MachineConfig", "KubeletConfig"]
