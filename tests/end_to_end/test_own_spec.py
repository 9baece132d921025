"""`make lab`, on a spec that is none of the examples."""

import subprocess
import sys

import pytest
import yaml

import gitops
from tests.lab.own_site import NoSiteError, site_for
from tests.lab.sites import SITES
from tests.lab.tools import CHECKOUT
from tests.support.cli import run

SPEC = """\
apiVersion: gpu-gitops/v1
kind: Cluster
name: own
openshift: {version: "4.20"}
nodeGroups:
  cards:
    selector: {example.com/rack: a}
    minNodes: 2
    gpu: {model: MI250X, count: 2}
"""


def hardware(site):
    return sorted((len(machine.devices), {d.vendor for d in machine.devices}) for machine in site)


@pytest.mark.parametrize("example", ["nvidia-rdma", "training", "amd-vf"])
def test_an_example_gets_as_many_devices_as_its_written_site(example):
    site = site_for(gitops.build_manifests(CHECKOUT / "overlays" / example))
    assert hardware(site.machines) == hardware(SITES[example].machines)
    assert site.has_virtualization == SITES[example].has_virtualization


def test_the_cards_of_a_vgpu_group_follow_from_its_vgpus():
    gpu = "model: A10, mode: vgpu, vgpu: {type: A10-4Q, managerImage: 'example.com/m:580.95.02'}"
    objects = gitops.render_spec(SPEC.replace("model: MI250X", gpu) + "    cpu: intel\n")
    assert [len(machine.devices) for machine in site_for(objects).machines] == [0, 2, 2]


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"openshift": {"version": "4.17"}}, "and not 4.17"),
        ({"openshift": {"version": "4.20", "topology": "hosted"}}, "hosted"),
        ({"nodeGroups": {}, "operators": {"nfd": {}}}, "no group with nodes"),
    ],
)
def test_what_cannot_be_simulated_is_refused(change, said):
    objects = gitops.render_spec(yaml.safe_dump(yaml.safe_load(SPEC) | change))
    with pytest.raises(NoSiteError, match=said):
        site_for(objects)


@pytest.mark.lab
@pytest.mark.extended
def test_a_user_breaks_mends_and_edits_a_cluster_of_their_own(tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    (overlay := tmp_path / "overlays/own").mkdir(parents=True)
    (overlay / "cluster.yaml").write_text(SPEC)
    run("render", cwd=tmp_path)
    command = [sys.executable, "-m", "tests.lab.serve", overlay]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=CHECKOUT, **pipes) as lab:

        def read(start):
            return next(line for line in lab.stdout if line.startswith(start)).strip()

        def type_in(line, answer):
            print(line, file=lab.stdin, flush=True)
            read(answer)
            return run("check", overlay, "--kubeconfig", kubeconfig).stdout

        kubeconfig = read("export").partition("=")[2]
        assert "1 of 2 nodes Ready" in type_in("break gpu-unhealthy cards-1", "cards-1 has")
        assert "own is Ready" in type_in("mend", "Mended")
        (overlay / "cluster.yaml").write_text(SPEC + "    host: {kernelArguments: [quiet]}\n")
        run("render", cwd=tmp_path)
        assert "Ready, no drift" in type_in("sync", "Applied")
    assert lab.returncode == 0
    assert list(scratch.iterdir()) == []
