"""One fact in the manifests or the cluster, and what `preflight` makes of it."""

import re

import pytest

from gitops.catalog import releases
from gitops.errors import BadInputError
from gitops.preflight import preflight
from gitops.stack.desired import Desired
from tests.constructed import changes as c
from tests.constructed.clusters import healthy
from tests.constructed.world import manifest
from tests.lint import sharing
from tests.lint.objects import expectations
from tests.support.cli import run
from tests.support.rendering import Rendered, groups
from tools import CHECKOUT

GPU, NETWORK = "gpu-operator-certified", "nvidia-network-operator"
KERNEL = "5.14.0-570.64.1.el9_6.x86_64"
ON_ARM = expectations(labels={"kubernetes.io/arch": "arm64"})


def subscription(package, channel, source="certified-operators", **more):
    spec = {"name": package, "channel": channel, "source": source} | more
    return manifest("Subscription", package, package, spec=spec)


def policy(**driver):
    return manifest("ClusterPolicy", "p", spec={"driver": driver})


def nics(**driver):
    driver = {"repository": "r.io", "image": "doca"} | driver
    return manifest("NicClusterPolicy", "nic-cluster-policy", spec={"ofedDriver": driver})


def module(image="r.io/m:${KERNEL_FULL_VERSION}", match=None, **entry):
    entry = (match or {"regexp": "^.+$"}) | {"containerImage": image} | entry
    container = {"modprobe": {"moduleName": "m"}, "kernelMappings": [entry]}
    return manifest("Module", "m", "n", spec={"moduleLoader": {"container": container}})


def dockerfile(content):
    return manifest("ConfigMap", "d", "n", data={"dockerfile": content})


def amd(**driver):
    return manifest("DeviceConfig", "a", "n", spec={"driver": {"version": "7.0"} | driver})


def said(report):
    return [
        f"{f.outcome}{'!' if f.in_the_way else ''} {f.topic} {f.subject}: {f.message} / {f.next}"
        for f in report.findings
    ]


def assessed(objects, start, target, **how):
    return preflight(Desired(objects), target, from_version=start, **how)


BUILD = {"dockerfileConfigMap": {"name": "d"}}
IMAGE = {"repository": "r.io", "image": "driver"}
INDEX = {"image": "mirror.example.com/redhat/certified-operator-index:v4.19"}
NFD = {"operand": {"image": "r.io/openshift4/ose-node-feature-discovery-rhel9:v4.16"}}
CATALOG = manifest("CatalogSource", "c", "n", spec=INDEX)
DISCOVERY = manifest("NodeFeatureDiscovery", "n", "n", spec=NFD)
VGPUS = sharing.vgpus({"repository": "r.io", "image": "vgpu-manager", "version": "580.1"})
# fmt: off
CASES = [
    ([subscription(GPU, "v26.3")], "4.19", "4.20", r"Fine Channel .* has channel v26.3"),
    ([subscription(GPU, "v26.3")], "4.19", "4.20", r"Fine Support .* 26.3 supports 4.20"),
    ([subscription(GPU, "v25.3")], "4.19", "4.20", r"Blocked! Support .*4.19, not 4.20.*v25.10"),
    ([subscription(GPU, "v23.9")], "4.17", "4.18", r"Blocked! Support .* older than 24.9"),
    ([subscription(GPU, "stable")], "4.17", "4.18", r"Changes Channel .* 26.3 to 26.7 by itself"),
    ([subscription(GPU, "stable", installPlanApproval="Manual")], "4.19", "4.20", "Unknown Supp"),
    ([subscription(GPU, "v27.3")], "4.19", "4.20", r"Unknown Support .* 27.3"),
    ([subscription(GPU, "v26.3", "mirror")], "4.19", "4.20", r"Unknown Channel .* catalog mirror"),
    ([subscription(NETWORK, "v25.4")], "4.18", "4.19", r"Blocked! Channel .*no channel v25.4"),
    ([subscription(NETWORK, "v25.10")], "4.19", "4.22", r"Blocked! Channel .*no channel v25.10"),
    ([subscription(NETWORK, "v26.4")], "4.21", "4.22", r"Fine Support .* 26.4 supports 4.22"),
    ([subscription(NETWORK, "v25.7")], "4.19", "4.20", r"Unknown Support .* 25.7"),
    ([subscription("nfd", "stable", "redhat-operators")], "4.19", "4.20", r"Unknown Channel"),
    ([subscription("nfd", "4.19", "redhat-operators")], "4.19", "4.20", r"Blocked! Channel"),
    ([policy()], "4.19", "4.20", r"Unknown Channel .* no Subscription"),
    ([policy()], "4.22", "4.23", r"Unknown! OpenShift .* knows only"),
    ([], "4.19", "4.20", r"Unknown! OpenShift .* no operator"),
    ([policy()], "4.18", "4.19", r"Changes Kernel .* RHEL 9.4 to 5.14.0-570\."),
    ([policy()], "4.19", "4.20", r"Unknown Kernel .* taken to change"),
    ([policy()], "", "4.20", r"Unknown Kernel .* --from"),
    ([policy()], "4.19", "4.20", r"Changes Driver .* nvidia is rebuilt"),
    ([policy(enabled=False)], "4.19", "4.20", r"Unknown Driver .* to the hosts"),
    ([manifest("GPUCluster", "gpu-cluster")], "4.21", "4.22", r"Unknown Driver .* to the hosts"),
    ([policy(**IMAGE, version="580.1")], "4.18", "4.19", r"Unknown Pin .*driver:580.1-rhel9.6,"),
    ([policy(**IMAGE, version="535.1")], "4.21", "4.22", r"Unknown Pin .* older branch"),
    ([policy(**IMAGE, version="sha256:0")], "4.18", "4.19", r"Blocked! Pin .* is a digest"),
    ([policy(**IMAGE, version="580", usePrecompiled=True)], "4.19", "4.20", r"Unknown! Driver"),
    ([VGPUS], "4.18", "4.19", r"Unknown Pin .*r.io/vgpu-manager:580.1-rhel9.6,"),
    ([nics(version="25.04-0.6.1.0-2")], "4.18", "4.19", r"Blocked! Pin .* to doca3.2.0"),
    ([nics(version="other")], "4.18", "4.19", r"Unknown Pin .*doca:other-rhel9.6-amd64"),
    ([nics(version="other"), ON_ARM], "4.18", "4.19", r"Unknown Pin .*doca:other-rhel9.6-arm64"),
    ([nics(version="other", forcePrecompiled=True)], "4.19", "4.20", r"Unknown! Driver"),
    ([amd()], "4.19", "4.20", r"Changes Driver .* amdgpu is rebuilt"),
    ([amd()], "4.21", "4.22", r"Unknown Pin .* no packages"),
    ([amd(useSourceImage=True)], "4.21", "4.22", r"Unknown Pin .*amdgpu-driver:coreos-9.8-7.0"),
    ([amd(enable=False)], "4.19", "4.20", r"Changes Driver .* kernel's own"),
    ([module(build=BUILD)], "4.19", "4.20", r"Changes Driver .* m is rebuilt"),
    ([module()], "4.19", "4.20", r"Unknown! Driver .* another prebuilt image"),
    ([module("r.io/m:1", build=BUILD)], "4.19", "4.20", r"Blocked! Driver .* builds nothing"),
    ([module("r.io/m:${KERNEL_XYZ}")], "4.19", "4.20", r"Blocked! Driver .* for every kernel"),
    ([module(match={"regexp": r"\.el9_4\."})], "4.18", "4.19", r"Blocked! Driver .* no kernel map"),
    ([module(match={"literal": KERNEL})], "4.21", "4.22", r"Blocked! Driver .* no kernel map"),
    ([module(match={"literal": KERNEL})], "4.19", "4.20", r"Unknown! Driver .* only some builds"),
    ([module(build=BUILD), dockerfile("FROM q.io/ocp-v4.0-art-dev@sha256:0")], "4.19", "4.20",
     r"Blocked! Pin .*DTK_AUTO"),
    ([policy(), CATALOG], "4.19", "4.20", "Blocked! Pin C"),
    ([DISCOVERY], "4.16", "4.17", "Blocked!.*Take out"),
    ([policy(), manifest("MachineConfig", "m", spec={"osImageURL": "r.io/os"})], "4.19", "4.20",
     r"Blocked! Pin MachineConfig"),
]
# fmt: on


@pytest.mark.parametrize(("objects", "start", "target", "wanted"), CASES, ids=[c[3] for c in CASES])
def test_in_the_manifests(objects, start, target, wanted):
    report = assessed(objects, start, target)
    assert any(re.match(wanted, line) for line in said(report)), said(report)
    assert bool(report.obstacles) == ("!" in wanted), said(report)


def test_a_known_kernel_settles_a_mapping_and_names_the_image():
    (finding,) = assessed([module()], "4.19", "4.20", kernel=KERNEL).obstacles
    assert finding.next == f"Build and push r.io/m:{KERNEL}"
    literal = module(match={"literal": KERNEL.replace("64.1", "45.1")})
    (finding,) = assessed([literal], "4.19", "4.20", kernel=KERNEL).obstacles
    assert finding.outcome == "Blocked"


@pytest.mark.parametrize(
    ("start", "target", "kernel"), [("4.19", "4.22", KERNEL), ("4.19.12", "4.19.2", "")]
)
def test_a_kernel_or_a_patch_release_of_the_past_is_refused(start, target, kernel):
    with pytest.raises(BadInputError, match="is older than"):
        assessed([module()], start, target, kernel=kernel)
    assert assessed([module()], start, "4.19", kernel=kernel).findings


def test_a_stack_that_fails_on_an_excused_node_is_not_called_ready():
    world = healthy("amd_containers")
    world.advertise("amd.com/gpu", 0)
    world.expect["maintenance"] = {"gpu-1": {"reason": "repair", "until": "2099-01-01T00:00:00Z"}}
    found = "\n".join(said(preflight(world.desired(), "4.20", snapshot=world.snapshot())))
    assert "Unknown Cluster gpu-1: excused" in found and "stack Ready" not in found


def test_the_steps_go_through_each_release_and_move_an_operator_before_it_is_too_late():
    spec = "operators: {nvidiaGpu: {channel: v25.3}}\n" + groups(a="gpu: {model: L4}")
    objects = Rendered(spec, "{version: 4.18}").compiled.rendering.objects
    steps = preflight(Desired(objects), "4.21.2").steps
    assert [(s.action, s.disruptions and s.disruptions[0].action) for s in steps] == [
        ("Upgrade OpenShift to 4.19", "Reboot"),
        ("Move the NVIDIA GPU operator to channel v26.3, on OpenShift 4.19", "DriverReload"),
        ("Upgrade OpenShift to 4.20", "Reboot"),
        ("Upgrade OpenShift to 4.21.2", "Reboot"),
        ('Say openshift.version: "4.21" in the spec, and render', "Unknown"),
        ("Run `check --wait` until every node is Ready", []),
    ]


@pytest.mark.parametrize("minor", range(releases.NEWEST_OPENSHIFT[1] + 1, 26))
def test_nothing_is_fine_on_a_release_that_no_source_knows(minor):
    objects = [subscription(GPU, "v26.7"), policy(), amd(), module(), nics(version="v")]
    report = assessed(objects, "4.22", f"4.{minor}")
    assert report.obstacles
    assert "Fine" not in {finding.outcome for finding in report.findings}


def in_cluster(*changes):
    world = healthy("amd_containers")
    for change in changes:
        change(world)
    return preflight(world.desired(), "4.20", snapshot=world.snapshot())


def setting(kind, name, path, value):
    return lambda world: world.set(kind, name, path, value)


def test_a_healthy_cluster_has_nothing_in_the_way():
    report = in_cluster()
    assert not report.obstacles
    assert any(line.startswith("Fine Cluster") for line in said(report))


LIMIT = {"olm.properties": '[{"type": "olm.maxOpenShiftVersion", "value": 4.19}]'}


@pytest.mark.parametrize(
    ("change", "wanted"),
    [
        (setting("MachineConfigPool", "worker", "spec.paused", True), "pool worker: is paused"),
        (c.status("MachineConfigPool", "worker", Degraded=True), "pool worker: is degraded"),
        (c.status("Node", "cpu-0", Ready="Unknown"), "cpu-0: not Ready"),
        (c.cordon(), "gpu-1: cordoned"),
        (lambda world: world.advertise("amd.com/gpu", 1), "gpu-1: NotReady at Resource"),
        (c.status("ClusterVersion", Upgradeable=False), "refuses a minor upgrade"),
        (setting("Config", "cluster", "spec.managementState", "Removed"), "registry is Removed"),
        (
            setting("ClusterServiceVersion", "nfd.v1", "metadata.annotations", LIMIT),
            "allows no OpenShift after 4.19",
        ),
        (
            c.status("Subscription", "nfd", InstallPlanPending=(True, "RequiresApproval")),
            "is not approved",
        ),
        *((c.unread(kind), "could not be read") for kind in ("Node", "MachineConfigPool", "Pod")),
    ],
)
def test_in_the_cluster(change, wanted):
    obstacles = [line for line in said(in_cluster(change)) if re.match(r"\w+!", line)]
    assert any(wanted in line for line in obstacles), obstacles


EXAMPLE = CHECKOUT / "overlays/nvidia-rdma"


def test_the_command_exits_1_only_if_something_is_in_the_way():
    assert run("preflight --to v4.20.3", EXAMPLE).code == 0
    outcome = run("preflight --to 4.21 -o json", EXAMPLE)
    assert (outcome.code, outcome.json["from"], outcome.json["outcome"]) == (1, "4.19", "Blocked")
    assert "| Blocked | Support |" in run("preflight --to 4.21 -o markdown", EXAMPLE).stdout


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--to 4.2", "older than 4.19"),
        ("--to latest", "no version of OpenShift"),
        ("--to ''", "is empty"),
        ("--to 4.20 --kernel new", "is no kernel"),
    ],
)
def test_bad_input(options, cause):
    outcome = run(f"preflight {options}", EXAMPLE)
    assert (outcome.code, cause in outcome.stderr) == (2, True)


@pytest.mark.lab
@pytest.mark.extended
def test_the_lab_reboots_and_rebuilds_as_it_was_foretold(converged):
    lab = converged("amd-containers")
    overlay = CHECKOUT / "overlays/amd-containers"
    report = run("preflight --to 4.20.4 -o json --kubeconfig", lab.kubeconfig, overlay)
    assert report.code == 0
    assert "amdgpu is rebuilt" in report.stdout
    before = lab.reboots()
    lab.upgrade("4.20.4")
    rebooted = {node for node, count in lab.reboots().items() if count > before[node]}
    assert {n for d in report.json["steps"][0]["disruptions"] for n in d["nodes"]} == rebooted
