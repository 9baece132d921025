"""The training example: each of its host and rail settings, and those that a site writes itself."""

from tests.end_to_end import acts
from tests.end_to_end.story import Step, Story
from tests.lab.api import new
from tests.lab.crds import schemaless
from tests.lab.objects import name
from tests.lab.process import wait_for

ALL, EACH = "4 rebooted, 4 drained, 4 evicted, 2 at once", "2 rebooted, 2 drained, 2 evicted"
ONE_BY_ONE = f"{EACH}, 1 at once"
PAGES, KUBELET = "b200.host.hugepages", "b200.host.kubelet"
DRIVER = {"b200.gpu.driver.version": "580.126.20"}
#: One rail on two nodes, which converges in a third of the time.
SMALL = DRIVER | {"b200.nodes": ["b200-0", "b200-1"], "b200.host.maxUnavailable": None}
SMALL |= {
    f"{block}.rail{n}": None for block in ("b200.rdma.sriov", "networks") for n in range(1, 8)
}
INSTALL = Step("install", "2 rebooted, 2 drained, 1 at once", SMALL)
POOL_LABEL = "pools.operator.machineconfiguration.openshift.io/"


def two_nodes(site):
    del site.machines[3:]


def rebooted(times):
    """An act that only counts: no step may cost a node more reboots than it must."""

    def count(lab):
        found = {n: made for n, made in lab.reboots().items() if n != "master-0"}
        assert set(found.values()) == {times}, found

    return count


def site_kubelet(pool, **settings):
    selector = {"matchLabels": {POOL_LABEL + pool: ""}}
    spec = {"machineConfigPoolSelector": selector, "kubeletConfig": settings}

    def create(lab):
        with lab.acting("kubectl-create") as cluster:
            cluster.ensure(new("KubeletConfig", f"site-{pool}", spec=spec))

    return create


def disruption_policy(**files):
    """The lab has no CRD for it. A folder's name under /etc stands for the folder."""
    entries = [{"path": f"/etc/{folder}", "actions": [{"type": t}]} for folder, t in files.items()]
    row = {"name": "machineconfigurations.operator.openshift.io", "kind": "MachineConfiguration"}
    row |= {"version": "v1", "scope": "Cluster", "status": "no"}
    obj = {"apiVersion": "operator.openshift.io/v1", "kind": row["kind"]}
    obj |= {"metadata": {"name": "cluster"}}
    obj["status"] = {"nodeDisruptionPolicyStatus": {"clusterPolicies": {"files": entries}}}

    def create(lab):
        with lab.acting("kubectl-create") as cluster:
            lab.api.create(schemaless(row))
            wait_for(lambda: lab.api.serves(obj), row["name"])
            cluster.memory["disruption-policy"] = entries
            assert name(lab.api.create(obj, "kubectl-create")) == "cluster"

    return create


def _file(path):
    return {"b200.host.files": {path: {"content": "on"}}}


TRAINING = {
    "training": Story(
        "training",
        (
            # Once for the host, and once for the RDMA mode and the NICs' firmware together.
            Step("install", "4 rebooted, 4 drained, 2 at once", DRIVER, rebooted(2)),
            Step(
                "huge pages and kubelet",
                ALL,
                {f"{PAGES}.count": 32, f"{KUBELET}.reservedSystemCPUs": "0-7"},
                rebooted(3),
            ),
            Step("shared mode", ALL, {"b200.rdma.mode": "shared"}, rebooted(4)),
            Step("pace", "nothing", {"b200.host.maxUnavailable": "75%"}),
            Step("small pages", ALL.replace("2 at", "3 at"), {f"{PAGES}.size": "2M"}, rebooted(5)),
        ),
    ),
    "training-fields": Story(
        "training",
        (
            INSTALL,
            Step("node down", "1 broken", act=acts.power("b200-0", on=False)),
            Step("node back", "1 rebooted", act=acts.power("b200-0", on=True)),
            Step("route", "nothing", {"networks.rail0.routes": [{"dst": "10.8.0.0/16"}]}),
            Step("cpu manager", ONE_BY_ONE, {f"{KUBELET}.cpuManagerPolicy": "none"}),
            Step("topology", ONE_BY_ONE, {f"{KUBELET}.topologyManagerPolicy": "restricted"}),
            Step("scope", ONE_BY_ONE, {f"{KUBELET}.topologyManagerScope": "pod"}),
            Step(
                "limits", ONE_BY_ONE, {f"{KUBELET}.maxPods": 100, f"{KUBELET}.podPidsLimit": 8192}
            ),
            Step("other port", ONE_BY_ONE, {"b200.rdma.sriov.rail0.pciAddresses": ["40:00.0"]}),
            Step("no kubelet", ONE_BY_ONE, {KUBELET: None}),
            Step("no pages", ONE_BY_ONE, {PAGES: None}),
            Step("no mode", ONE_BY_ONE, {"b200.rdma.mode": None}),
            Step("mode again", ONE_BY_ONE, {"b200.rdma.mode": "exclusive"}),
            Step("absent", f"{EACH}, 2 at once", {"b200.state": "absent"}),
        ),
        two_nodes,
    ),
    "training-site": Story(
        "training",
        (
            Step("install", INSTALL.outcome, SMALL | {"defaults": 1, KUBELET: None}),
            Step("a KubeletConfig of no pool", "nothing", act=site_kubelet("b200", maxPods=500)),
            Step("the label wakes it", ONE_BY_ONE, {"defaults": 2}),
            Step("policy", "nothing", act=disruption_policy(quiet="None", drained="Drain")),
            Step("a file that is spared", "nothing", _file("/etc/quiet/a.conf")),
            Step("a file that drains", "2 drained, 2 evicted, 1 at once", _file("/etc/drained/a")),
            Step("any other file", ONE_BY_ONE, _file("/etc/quieter")),
        ),
        two_nodes,
    ),
}
