"""Rails and tuned hosts: what they render, and what is refused."""

import json

import pytest

from gitops.stack.huge_pages import by_arguments, resource_name
from tests.support.rendering import Rendered, groups, refusals

LABEL = "pools.operator.machineconfiguration.openshift.io/"
RAIL = "sriov: {rail: {pciAddresses: ['18:00.0'], vfs: 8}}"
PAGES, KUBELET = "hugepages: {size: 1Gi, count: 4}", "kubelet: {reservedSystemCPUs: 0}"


def network(fields="", type_="sriov"):
    return f"networks: {{n: {{type: {type_}, resource: rail, range: 10.0.0.0/24, {fields}}}}}\n"


def test_a_tuned_host_is_synced_in_one_wave():
    out = Rendered(groups(a=f"host: {{{PAGES}, {KUBELET}, maxUnavailable: 25%}}"))
    assert out.host("a")[0] == ["default_hugepagesz=1G", "hugepagesz=1G", "hugepages=4"]
    assert out.spec("KubeletConfig/a") == {
        "machineConfigPoolSelector": {"matchLabels": {LABEL + "a": ""}},
        "kubeletConfig": {"reservedSystemCPUs": "0"},
    }
    assert out.spec("MachineConfigPool/a")["maxUnavailable"] == "25%"
    kinds = ("MachineConfig", "KubeletConfig", "MachineConfigPool")
    assert len({out.manifests[f"{kind}/a"].wave for kind in kinds}) == 1


@pytest.mark.parametrize(
    ("edition", "host", "is_labelled"), [(1, PAGES, False), (1, KUBELET, True), (2, PAGES, True)]
)
def test_a_pool_of_edition_1_gets_its_label_only_for_our_kubelet_config(edition, host, is_labelled):
    out = Rendered(f"defaults: {edition}\n" + groups(a=f"host: {{{host}}}"))
    assert (LABEL + "a" in out["MachineConfigPool/a"]["metadata"]["labels"]) == is_labelled


def test_groups_of_one_pool_share_their_pages_and_their_kubelet_config():
    out = Rendered(groups(**dict.fromkeys("ab", f"pool: worker, host: {{{PAGES}, {KUBELET}}}")))
    assert (len(out.host("worker")[0]), out.of_kind("KubeletConfig")) == (3, ["worker"])


@pytest.mark.parametrize("type_", ["sriov", "sriov-ib"])
@pytest.mark.parametrize(("mode", "chained"), [("exclusive", '{"type": "rdma"}'), ("shared", None)])
def test_only_exclusive_devices_are_moved_into_pods(type_, mode, chained):
    out = Rendered(groups(a=f"rdma: {{mode: {mode}, {RAIL}}}") + network(type_=type_))
    (obj,) = (each.obj for key, each in out.manifests.items() if key.endswith("Network/n"))
    assert obj["spec"].get("metaPlugins") == chained
    assert out.spec("SriovNetworkNodePolicy/a-rail")["nicSelector"] == {
        "rootDevices": ["0000:18:00.0"]
    }
    assert out.expected("a")["resources"] == {"openshift.io/rail": 8}


@pytest.mark.parametrize(("stated", "limit"), [("null", 1), ("10%", 1), ("100%", 3), (2, 2)])
def test_the_mode_never_takes_every_node_or_none_by_accident(stated, limit):
    body = f"nodes: [x, y, z], host: {{maxUnavailable: {stated}}}, rdma: {{mode: shared}}"
    assert Rendered(groups(a=body)).spec("SriovNetworkPoolConfig/a") == {
        "nodeSelector": {"matchLabels": {"gpu-gitops/group": "a"}},
        "maxUnavailable": limit,
        "rdmaMode": "shared",
    }


def test_no_pod_gets_a_routers_address():
    routes = "gateway: 10.0.0.1, routes: [{dst: 10.1.0.0/16}, {dst: 10.2.0.0/16, gw: 10.0.0.2}]"
    out = Rendered(groups(a=f"rdma: {{{RAIL}}}") + network(routes))
    ipam = json.loads(out.spec("SriovNetwork/n")["ipam"])
    assert [route["gw"] for route in ipam["routes"]] == ["10.0.0.1", "10.0.0.2"]
    assert ipam["exclude"] == ["10.0.0.1/32", "10.0.0.2/32"]


def test_an_arm_host_gets_no_iommu_argument_and_its_own_doca_image():
    gpu = "gpu: {model: A10, mode: pf-passthrough, devicePlugin: {enabled: false}}"
    out = Rendered(groups(a=f"cpu: arm, {gpu}, rdma: {{driver: {{}}, {RAIL}}}"))
    assert not [argument for argument in out.host("a")[0] if "iommu" in argument]
    assert "IOMMU" not in out.warnings
    assert out.expected("a")["labels"]["kubernetes.io/arch"] == "arm64"
    (doca,) = (image for image in out.compiled.rendering.images.sources if "doca-driver" in image)
    assert doca.endswith("-arm64")


@pytest.mark.parametrize(("size", "warns"), [("512M", True), ("1G", False)])
def test_some_arm_pages_need_another_kernel(size, warns):
    out = Rendered(groups(a=f"cpu: arm, host: {{hugepages: {{size: {size}, count: 4}}}}"))
    assert ("64k-pages" in out.warnings) == warns


EXCLUSIVE = f"rdma: {{mode: exclusive, {RAIL}}}"
ON_RAIL = groups(a=f"rdma: {{{RAIL}}}")


@pytest.mark.parametrize(
    ("body", "says"),
    [
        (groups(a="host: {hugepages: {size: 512M, count: 1}}"), "size: an x86 CPU has"),
        (groups(a=f"host: {{{PAGES}, kernelArguments: [hugepages=2]}}"), "has hugepages=2 too"),
        (groups(a="host: {kubelet: {}}"), "kubelet: sets nothing"),
        (groups(a="host: {kubelet: {reservedSystemCPUs: 3-0}}"), "not a list of cores"),
        (groups(a="host: {maxUnavailable: 0}"), "above zero"),
        (groups(a="pool: worker, host: {maxUnavailable: 2}"), "in pool worker"),
        (
            groups(
                a=f"pool: worker, host: {{{KUBELET}}}",
                b="pool: worker, host: {kubelet: {maxPods: 9}}",
            ),
            "b.host.kubelet: differs from group a",
        ),
        (groups(a="rdma: {mode: exclusive, shared: {s: {interfaces: [e]}}}"), "cannot work"),
        (groups(a=EXCLUSIVE, b=f"rdma: {{{RAIL}}}") + network(), "cannot serve both"),
        (ON_RAIL.replace("vfs", "interfaces: [e], vfs"), "either pciAddresses or interfaces"),
        (ON_RAIL.replace("{rail:", "{twin: {pciAddresses: ['18:00.0'], vfs: 8}, rail:"), "as twin"),
        (ON_RAIL + network("routes: [{dst: 10.1.0.0/16, gw: 10.1.0.1}]"), "no host address in"),
        (ON_RAIL + network("routes: [{dst: 'fd00::/64'}]"), "same IP version"),
        (ON_RAIL + network("routes: [{dst: 0.0.0.0/0}, {dst: 0.0.0.0/0}]"), "a second route"),
        (ON_RAIL + network("ipam: nv-ipam, routes: [{dst: 0.0.0.0/0, gw: 10.0.0.1}]"), "NV-IPAM"),
    ],
)
def test_what_cannot_work_is_refused(body, says):
    (problem,) = refusals(body)
    assert says in problem


def test_the_mode_needs_openshift_4_18():
    assert "only from OpenShift 4.18" in refusals(groups(a=EXCLUSIVE), "{version: 4.17}")[0]


@pytest.mark.parametrize(
    ("line", "pages"),
    [
        ("hugepages=8", {"hugepages-2Mi": 8}),
        ("hugepages=8 default_hugepagesz=1G", {"hugepages-1Gi": 8}),
        (
            "hugepagesz=1GB hugepages=0:2,1:3 hugepagesz=2048K hugepages=7",
            {"hugepages-1Gi": 5, "hugepages-2Mi": 7},
        ),
        ("hugepagesz=1G hugepages=2 hugepagesz=1G hugepages=9", {"hugepages-1Gi": 2}),
        ("hugepagesz=big hugepages=2 transparent_hugepage=never", {}),
    ],
)
def test_the_pages_of_a_command_line(line, pages):
    assert {resource_name(s): n for s, n in by_arguments(line.split(), "2M").items()} == pages
