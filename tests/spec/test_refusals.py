"""Specs that cannot work: each is refused for one cause, at the field that has it."""

# ruff: noqa: E501
import pytest

from tests.support.rendering import groups, refusals

GIT = "build: {git: 'https://git.example.com/a.git', ref: v1}"
OFF = "devicePlugin: {enabled: false}"
T4_TO_VMS = f"cpu: amd, gpu: {{model: T4, mode: pf-passthrough, {OFF}}}"
DISCONNECTED = """
disconnected:
  mirror: mirror.example.com
  catalogs: {redhat-operators: a, certified-operators: b}
"""


def gpu(fields, group=""):
    return groups(a=f"{group}gpu: {{{fields}}}")


def network(fields):
    rdma = "rdma: {sriov: {roce: {interfaces: [e0], vfs: 2, linkType: eth}}}"
    return groups(a=rdma) + f"networks: {{n: {{{fields}}}}}"


def sriov(*entries):
    return groups(a=f"rdma: {{sriov: {{{', '.join(entries)}}}}}")


def in_worker(first, second):
    return groups(a=f"pool: worker, {first}", b=f"pool: worker, {second}")


# fmt: off
CASES = {
    "VFs on a card that has none": (gpu(f"model: MI250X, mode: vf-passthrough, {OFF}", "cpu: amd, "), "a.gpu.mode: MI250X has no virtual"),
    "VFs on NVIDIA": (gpu("model: T4, mode: vf-passthrough", "cpu: amd, "), "a.gpu.mode: T4 has no virtual"),
    "VFs with the default plugin": (gpu("model: MI300X, mode: vf-passthrough", "cpu: amd, "), "give devicePlugin.image"),
    "VF count as a parameter": (gpu("model: MI210, driver: {parameters: [vf_num=2]}"), "say gpu.vfs"),
    "passthrough with no CPU": (gpu("model: T4, mode: pf-passthrough"), "say cpu: intel"),
    "plugin off on an old operator": ("operators: {amdGpu: {release: 1.4}}\n" + gpu(f"model: MI210, {OFF}"), "only from 1.5"),
    "prebuilt with no image": (gpu("model: MI210, driver: {source: prebuilt}"), "needs image"),
    "version of an inbox driver": (gpu("model: MI210, driver: {source: inbox, version: 7.0}"), "driver.version: has no effect"),
    "operator's own blacklist": (gpu("model: MI210, driver: {blacklist: true}"), "must not edit hosts"),
    "operator's own file": (groups(a="host: {files: {/etc/modprobe.d/blacklist-amdgpu.conf: {content: x}}}"), "deletes the file"),
    "partition that the card lacks": (gpu("model: MI300X, partition: cpx-nps3"), "did you mean cpx-nps"),
    "partition taint tolerated": (gpu("model: MI300X", "tolerateTaints: ['amd-dcm=up:NoExecute'], "), "must evict"),
    "MIG on AMD": (gpu("model: MI210, mig: 1g.5gb"), "a.gpu.mig: has no effect on an AMD card"),
    "second loader": (gpu("model: MI210", f"kernelModules: {{m: {{modules: [amdgpu], {GIT}}}}}, "), "second loader"),
    "node in two groups": (groups(a="nodes: [n]", b="nodes: [m, n]"), "b.nodes[1]: n is in group a too"),
    "one selector inside another": (groups(a="selector: {x: a}", b="selector: {x: a, y: b}"), "in the other too"),
    "listed node selected too": (groups(a="nodes: [n]", b="selector: {kubernetes.io/hostname: n}"), "selects a node of group a"),
    "selector that a rule overwrites": (groups(a="selector: {x: a}, gpu: {model: L4}", b="selector: {gpu-gitops/group: b}, nodeLabels: admin, gpu: {model: L4}"), "on these nodes, for group a"),
    "file inside a file": (groups(a="host: {files: {/etc/a: {content: x}, /etc/a/b: {content: x}}}"), "is the folder of another"),
    "MachineConfig that is none": (groups(a="host: {machineConfigs: {m: {config: 5}}}"), ":6: nodeGroups.a.host.machineConfigs.m: renders"),
    "second loader in another group": (groups(a="gpu: {model: MI210}", b="selector: {node-role.kubernetes.io/worker: ''}, kernelModules: {m: {modules: [amdgpu], image: 'r.example.com/m:1'}}"), ":7: nodeGroups.b.kernelModules.m: renders"),
    "two resources of one key": (sriov("r: {interfaces: [e0], vfs: 2}", "R: {interfaces: [e1], vfs: 2}"), ":6: nodeGroups.a.rdma.sriov.r: two objects"),
    "mirror with a scheme": ("disconnected: {mirror: 'https://m.example.com/'}", "did you mean m.example.com?"),
    "operator's image offline": (DISCONNECTED + "operators: {nfd: {config: {env: [{name: IMAGE, value: 'quay.io/a/b:1'}]}}}", "names an image on quay.io"),
    "node in two own pools": (groups(a="gpu: {model: MI210}", b="selector: {node-role.kubernetes.io/worker: ''}, host: {loadModules: [m]}"), ":7: nodeGroups.b: renders MachineConfigPool b"),
    "too many groups": (groups(**{f"g{n}": "cpu: amd" for n in range(201)}), "more than the limit of 200"),
    "nodes and a selector": (groups(a="nodes: [n], selector: {x: a}"), "either nodes or a selector"),
    "selector with no value": (groups(a="selector: {x: a, y: }"), 'write "" for empty text'),
    "minNodes of a list": (groups(a="minNodes: 2"), "goes with a selector"),
    "group too long for KMM": (groups(**{"a" * 24: "gpu: {model: MI210}"}), "allows 23 characters"),
    "module too long for KMM": (groups(a=f"kernelModules: {{{'m' * 26}: {{modules: [m], {GIT}}}}}"), "allows 27 characters"),
    "one tag for all kernels": (groups(a=f"kernelModules: {{m: {{modules: [m], {GIT}, image: 'r.example.com/m:1'}}}}"), "KERNEL_FULL_VERSION"),
    "pool by an NFD label": (gpu("model: MI210", "selector: {feature.node.kubernetes.io/amd-gpu: true}, "), "reboot twice"),
    "own pool named worker": (groups(worker="gpu: {model: MI210}"), "say pool: worker"),
    "another group's own pool": (groups(a="gpu: {model: MI210}", b="pool: a"), "b.pool: is the own pool of group a"),
    "inbox beside out-of-tree": (in_worker("gpu: {model: MI210}", "gpu: {model: MI210, driver: {source: inbox}}"), "blacklists amdgpu, which must load on group b"),
    "vfio beside containers": (in_worker(T4_TO_VMS, "gpu: {model: T4}"), "binds 10de:1eb8 to vfio-pci"),
    "worker reaches a custom pool": (groups(a=f"pool: worker, {T4_TO_VMS}", b="host: {loadModules: [x]}, gpu: {model: T4}"), "which pool worker reaches"),
    "two values of an argument": (in_worker("host: {kernelArguments: [x=1]}", "host: {kernelArguments: [x=2]}"), "about kernel argument x"),
    "two numbers of huge pages": (in_worker("host: {kernelArguments: [hugepages=1]}", "host: {kernelArguments: [hugepages=2]}"), "about kernel argument hugepages"),
    "IOMMU off beside passthrough": (in_worker(T4_TO_VMS, "host: {kernelArguments: [amd_iommu=off]}"), "about kernel argument amd_iommu"),
    "two texts of a file": (in_worker("host: {files: {/a: {content: x}}}", "host: {files: {/a: {content: y}}}"), "about file /a"),
    "two CPU vendors": (in_worker(T4_TO_VMS, T4_TO_VMS.replace("amd", "intel")), "about the CPU's vendor"),
    "two names for one id": (groups(a=T4_TO_VMS, b=T4_TO_VMS.replace("T4,", "T4, resourceName: x.com/t4,")), "one entry for an id"),
    "two providers of one name": (groups(a=T4_TO_VMS.replace("T4,", "T4, resourceName: nvidia.com/gpu,"), b="gpu: {model: L4}"), "as the plugin of group b does"),
    "sandbox name in another case": (gpu("model: T4, mode: pf-passthrough, resourceName: nvidia.com/Tesla_T4", "cpu: amd, "), "in upper case"),
    "MIG on a card without": (gpu("model: T4, mig: 1g.5gb"), "T4 has no MIG"),
    "MIG profile of another card": (gpu("model: H100-SXM, mig: 1g.5gb, timeSlicing: 2"), "has no profile 1g.5gb"),
    "MIG past the compute slices": (gpu("model: H100-SXM, mig: {layout: [{profiles: {4g.40gb: 1, 1g.10gb: 4}}]}"), "do not fit"),
    "MIG past the memory": (gpu("model: H100-SXM, mig: {layout: [{profiles: {3g.40gb: 2, 1g.10gb: 1}}]}"), "do not fit"),
    "MIG on a card past the count": (gpu("model: A30, count: 2, mig: {layout: [{cards: [2], profiles: {1g.6gb: 1}}]}"), "there is no card 2"),
    "MIG single with a mix": (gpu("model: A30, mig: {profile: balanced, strategy: single}"), "say mixed"),
    "two MIG strategies": (groups(a="gpu: {model: A30, mig: 1g.6gb}", b="gpu: {model: A30, mig: balanced}"), "one MIG strategy"),
    "open modules on Volta": (gpu("model: V100-PCIe-32GB, gpuDirect: [storage]"), "cannot drive V100"),
    "closed modules on Blackwell": (gpu("model: B200, driver: {kernelModuleType: proprietary}"), "open modules only"),
    "driver too new for Volta": (gpu("model: V100-PCIe-32GB, driver: {version: 595.91.07}"), "580 is the last"),
    "storage when precompiled": (gpu("model: L4, gpuDirect: [storage], driver: {source: prebuilt}"), "compiled with the driver"),
    "two policies before 26.7": ("operators: {nvidiaGpu: {channel: v26.3}}\n" + groups(a="gpu: {model: L4}", b="gpu: {model: L4, driver: {rollout: manual}}"), "operator release 26.7"),
    "default of an unknown release": ("operators: {nvidiaGpu: {channel: v27.1}}\n" + gpu("model: L4"), "give driver.version"),
    "operator too old": ("operators: {nvidiaGpu: {channel: v23.9}}", "24.9 is the oldest"),
    "GPUDirect outside its group": ("operators: {nvidiaGpu: {gpuDirect: [rdma]}}\n" + gpu("model: L4"), "move it to a group's gpu"),
    "second OperatorGroup": ("operators: {nfd: {namespace: openshift-operators}}", "breaks every operator"),
    "two install modes": ("operators: {nfd: {}, kmm: {namespace: openshift-nfd}}", "different OperatorGroups"),
    "two DOCA drivers": (groups(a="rdma: {driver: {version: a}}", b="rdma: {driver: {version: b}}"), "one DOCA driver"),
    "hyphen in a resource": (sriov("a-b: {interfaces: [e0], vfs: 2}"), "underscores (did you mean a_b?)"),
    "RDMA on vfio": (sriov("r: {interfaces: [e0], vfs: 2, deviceType: vfio-pci, rdma: true}"), "has no RDMA device"),
    "one NIC whole twice": (groups(a="rdma: {hostDevice: {x: {pciAddresses: ['18:00.0']}, y: {pciAddresses: ['0000:18:00.0']}}}"), "0000:18:00.0 cannot go whole"),
    "too many VFs": (sriov("r: {interfaces: [e0], vfs: 129}"), "at most 128"),
    "VF ranges overlap": (sriov("r: {interfaces: [e0#0-3], vfs: 8}", "s: {interfaces: [e0#3-7], vfs: 8}"), "that r takes"),
    "VF range past the count": (sriov("r: {interfaces: [e0#0-8], vfs: 8}"), "not within 0-7"),
    "unknown resource": (network("type: sriov, resource: rocee"), "did you mean roce?"),
    "wrong link type": (network("type: sriov-ib, resource: roce"), "has linkType eth"),
    "macvlan on nothing": (network("type: macvlan"), "needs interface"),
    "range with host bits": (network("type: ipoib, interface: i, range: 10.0.0.5/24"), "did you mean 10.0.0.0/24?"),
    "gateway outside": (network("type: ipoib, interface: i, range: 10.0.0.0/24, gateway: 10.0.1.1"), "no host address in"),
    "gateway of another family": (network("type: ipoib, interface: i, range: 10.0.0.0/24, gateway: 'fd00::1'"), "no host address in"),
    "exclusion outside": (network("type: ipoib, interface: i, range: 10.0.0.0/24, exclude: [10.0.0.0/23]"), "is not within"),
    "key of no object": ("objects: {Subscription/nfdd: {omit: true}}\noperators: {nfd: {}}", "did you mean Subscription/nfd?"),
    "rename of a fixed name": ("objects: {SriovOperatorConfig/default: {name: x}}\noperators: {sriov: {}}", "cannot be renamed"),
    "two objects of one name": ("objects: {DeviceConfig/b: {name: a}}\n" + groups(a="gpu: {model: MI210}", b="gpu: {model: MI210}"), "and so is DeviceConfig/a"),
    "later edition": ("defaults: 99", "there is no edition 99"),
    "unknown step": ("deadlines: {rebot: 1h}", "the steps are"),
    "drift ignored for no reason": ("ignoreDrift: [{kind: Module}]", "ignoreDrift[0].reason: is required"),
    "maintenance for ever": ("maintenance: {n: {reason: fan}}", "maintenance.n.until: is required"),
    "catalog not mirrored": ("operators: {nfd: {}}\ndisconnected: {mirror: m.example.com}", "no mirror of redhat-operators"),
    "GIM build offline": (DISCONNECTED + gpu(f"model: MI210, mode: vf-passthrough, {OFF}", "cpu: amd, "), "GIM needs the internet"),
    "RPM build offline": (DISCONNECTED + gpu("model: MI210, driver: {useSourceImage: false}"), "RPMs needs the internet"),
    "Dockerfile offline": (DISCONNECTED + groups(a="kernelModules: {m: {modules: [m], build: {dockerfile: FROM quay.io/a}}}"), "needs quay.io"),
}
# fmt: on


@pytest.mark.parametrize(("body", "cause"), CASES.values(), ids=CASES)
def test_is_refused_for_one_cause(body, cause):
    (problem,) = refusals(body)
    assert cause in problem


@pytest.mark.parametrize(
    ("openshift", "body", "cause"),
    [
        ("{version: 4.2}", "", "did you mean 4.20?"),
        ("{version: 4.20, topology: compact}", groups(a="pool: worker"), "always in pool master"),
        ("{version: 4.20, topology: single-node}", groups(a="nodes: [a, b]"), "list 2 nodes"),
    ],
)
def test_platform_is_refused_for_one_cause(openshift, body, cause):
    (problem,) = refusals(body, openshift)
    assert cause in problem


def test_a_password_in_a_refused_url_is_not_repeated():
    build = "build: {git: 'https://me:hunter2@git.example.com/a.git', ref: v1}"
    (problem,) = refusals(groups(a=f"kernelModules: {{m: {{modules: [m], {build}}}}}"))
    assert "no credentials" in problem
    assert "hunter2" not in problem
