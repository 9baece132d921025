"""A large, healthy cluster in a real API server, and the repository that describes it."""

import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from benchmarks import real_size
from benchmarks.cloning import Template, belonging_to, store
from benchmarks.measuring import PROGRAM, run
from tests.lab.api import new
from tests.lab.control_plane import ControlPlane
from tests.lab.hardware import Machine
from tests.lab.lab import Lab
from tests.lab.sites import H100_SXM, MASTER, MI300X, Site
from tests.lab.syncer import build

NAME = "large"
OVERLAY = f"overlays/{NAME}"
AMD_NODE, NVIDIA_NODE, PLAIN_NODE = "mi300x-0000", "h100-0000", "plain-0000"
GPUS = 8
SPEC = """\
apiVersion: gpu-gitops/v1
kind: Cluster
name: {name}
openshift: {{version: "{openshift}"}}
nodeGroups:
  h100:
    {nvidia}
    gpu: {{model: H100-SXM, count: 8, driver: {{version: 580.126.20}}{allocation}}}
  mi300x:
    {amd}
    gpu: {{model: MI300X, count: 8, driver: {{version: "30.20.1"}}, metrics: true{allocation}}}
reconciler:
  image: registry.example.com/platform/gpu-gitops:your-build
  repo: https://git.example.com/platform/fleet.git
  statusRepo: https://git.example.com/platform/fleet-status.git
  token: {{secret: git-credentials, key: token}}
"""
_PAD = {
    "Node": real_size.pad_node,
    "Pod": real_size.pad_pod,
    "NodeFeature": real_size.pad_features,
}


class Cluster(NamedTuple):
    plane: ControlPlane
    #: The repository.
    root: Path
    #: The nodes that are in a group.
    members: list


def _write_repository(root, all_in_groups, openshift, by_dra):
    def members(node):
        role = f"node-role.kubernetes.io/{node.partition('-')[0]}"
        return f'selector: {{{role}: ""}}\n    minNodes: 1' if all_in_groups else f"nodes: [{node}]"

    (root / OVERLAY).mkdir(parents=True)
    groups = {"nvidia": members(NVIDIA_NODE), "amd": members(AMD_NODE)}
    allocation = ", allocation: dra" * by_dra
    spec = SPEC.format(name=NAME, openshift=openshift[:4], allocation=allocation, **groups)
    (root / OVERLAY / "cluster.yaml").write_text(spec)
    run([PROGRAM, "render"], root)


@contextmanager
def large_cluster(folder, workers, all_in_groups=True, nfd_everywhere=True, by_dra=False):
    """The lab brings up one node of each sort, and the rest are copies.

    An NVIDIA node has ten operand pods and an AMD node four, so one in six makes five a node.
    Outside the groups a node has no GPU, and NFD at most runs on it.
    """
    root, since, openshift = folder / "repository", time.time(), "4.21.5" if by_dra else "4.20.4"
    _write_repository(root, all_in_groups, openshift, by_dra)
    machines = [
        Machine(NVIDIA_NODE, [H100_SXM] * GPUS, roles=("worker", "h100")),
        Machine(AMD_NODE, [MI300X] * GPUS, roles=("worker", "mi300x")),
        *([] if all_in_groups else [Machine(PLAIN_NODE)]),
    ]
    with ControlPlane(watch_cache=True) as plane:
        site = Site(openshift, [MASTER, *machines])
        Lab(plane).start(site).converge(build(root / OVERLAY))
        plane.stop_controllers()
        for machine in machines:
            for obj in belonging_to(plane.api, machine.name):
                if machine.name == PLAIN_NODE and obj["kind"] != "Node" and not nfd_everywhere:
                    plane.api.delete(obj)
                elif pad := _PAD.get(obj["kind"]):
                    pad(plane.api, obj)
        templates = {machine.name: Template(plane, machine.name, since) for machine in machines}
        members, pairs = [NVIDIA_NODE, AMD_NODE], []
        for number in range(len(machines), workers):
            like = (AMD_NODE if number % 6 else NVIDIA_NODE) if all_in_groups else PLAIN_NODE
            pairs += templates[like].copy(number)
            members += [f"{like[:-4]}{number:04}"] * all_in_groups
        plane.stop_api_server()
        store(plane.etcd, pairs)
        del pairs
        # Under the lab's usual limit the server would do little but collect garbage.
        plane.start_api_server(GOMEMLIMIT="4GiB")
        yield Cluster(plane, root, sorted(members))


def set_gpus(api, node, count):
    changes = {"status": {"allocatable": {"amd.com/gpu": str(count)}}}
    api.patch(new("Node", node), changes, "kubelet", subresource="status")


@contextmanager
def lost_gpu(api, node):
    """Takes one GPU from an AMD node for a while, whichever way it offers them."""
    path = "/apis/resource.k8s.io/v1/resourceslices"
    slices = api.request("GET", path, fieldSelector=f"spec.nodeName={node}")["items"]

    def offer(count):
        for each in slices:
            changes = {"spec": {"devices": each["spec"]["devices"][:count]}}
            api.patch(new("ResourceSlice", each["metadata"]["name"]), changes, "plugin")
        if not slices:
            set_gpus(api, node, count)

    offer(GPUS - 1)
    yield
    offer(GPUS)


def plugin_pod(api, node):
    path = "/api/v1/namespaces/openshift-amd-gpu/pods"
    pods = api.request("GET", path, fieldSelector=f"spec.nodeName={node}")["items"]
    return next(pod for pod in pods if "device-plugin" in pod["metadata"]["name"])


def set_ready(api, pod, is_ready):
    """Writes an AMD plugin's status, and then those that all nodes share and that count it."""
    metadata = pod["metadata"]
    containers = [each | {"ready": is_ready} for each in pod["status"]["containerStatuses"]]
    for kind, name, status in (
        ("Pod", metadata["name"], {"containerStatuses": containers}),
        ("DaemonSet", metadata["ownerReferences"][0]["name"], {"numberUnavailable": 1 - is_ready}),
        ("DeviceConfig", "mi300x", {"devicePlugin": {"availableNumber": int(is_ready)}}),
    ):
        api.patch(new(kind, name, metadata["namespace"]), {"status": status}, subresource="status")
