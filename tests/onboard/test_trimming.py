"""A large spec is shortened entry by entry, which must end where whole renderings would."""

import sys

from gitops.onboard import trimming
from gitops.onboard.repository import spec_head
from gitops.onboard.trimming import shortened


def large_spec():
    """In turn, each entry states a default and another value."""
    groups, networks, objects = {}, {}, {}
    for n in range(trimming._FEW + 1):
        rail = {"interfaces": ["ens1"], "vfs": 4}
        groups[f"g{n}"] = {"nodes": [f"n{n}"], "cpu": "amd", "rdma": {"sriov": {f"r{n}": rail}}}
        groups[f"g{n}"]["ownPool"] = False
        groups[f"g{n}"]["tolerateTaints"] = [f"t{n}"] * (n % 2)
        networks[f"net{n}"] = {"type": "sriov", "resource": f"r{n}", "range": f"10.0.{n}.0/24"}
        networks[f"net{n}"]["namespace"] = ("default", "jobs")[n % 2]
        objects[f"MachineConfigPool/g{n}"] = {"name": (f"g{n}", f"pool-{n}")[n % 2]}
    sections = {"nodeGroups": groups, "networks": networks, "objects": objects}
    return spec_head("site", "4.20") | sections


def test_the_shortcut_keeps_and_drops_the_same_fields(monkeypatch):
    data = large_spec()
    short = shortened(data, [])
    assert "ownPool" not in short["nodeGroups"]["g0"]
    assert short["objects"]["MachineConfigPool/g1"] == {"name": "pool-1"}
    assert "MachineConfigPool/g0" not in short["objects"]
    monkeypatch.setattr(trimming, "_FEW", sys.maxsize)
    assert short == shortened(data, [])


def test_a_group_of_many_rails_is_shortened_as_whole_renderings_would(monkeypatch):
    rails = {
        f"r{n}": {"interfaces": [f"ens{n}"], "vfs": 4, "rdma": bool(n % 3)}
        for n in range(trimming._FEW + 1)
    }
    group = {"nodes": ["n0"], "rdma": {"sriov": rails}}
    data = spec_head("site", "4.20") | {"nodeGroups": {"g": group}}
    short = shortened(data, [])
    assert short != data
    monkeypatch.setattr(trimming, "_FEW", sys.maxsize)
    assert short == shortened(data, [])
