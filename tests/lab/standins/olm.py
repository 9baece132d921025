"""The Operator Lifecycle Manager: a Subscription becomes an InstallPlan, and then a CSV."""

from dataclasses import dataclass
from functools import partial

from tests.lab.api import new
from tests.lab.objects import conditions, dig, digest, is_deleted, is_selected, name, namespace, now
from tests.lab.process import wait_for
from tests.lab.standins import charts, security

CSV = "ClusterServiceVersion"
MARKETPLACE = "openshift-marketplace"
RED_HAT, CERTIFIED = "redhat-operators", "certified-operators"


@dataclass
class Package:
    catalog: str
    # Channel to its newest version, where `{}` stands for the OpenShift minor.
    channels: dict
    groups: tuple
    all_namespaces: bool = False
    accounts: tuple = ()


def _streams(*minors):
    return {f"v{minor}": f"{minor}.0" for minor in minors} | {"stable": f"{minors[-1]}.0"}


PACKAGES = {
    "nfd": Package(RED_HAT, {"stable": "4.{}.0"}, ("nfd.openshift.io", "nfd.k8s-sigs.io")),
    "kernel-module-management": Package(
        RED_HAT, {"stable": "2.5.0"}, ("kmm.sigs.x-k8s.io",), True, ("kmm-operator-module-loader",)
    ),
    "amd-gpu-operator": Package(
        CERTIFIED, {"alpha": "1.5.2"}, ("amd.com",), True, ("amd-gpu-operator-kmm-module-loader",)
    ),
    "gpu-operator-certified": Package(
        CERTIFIED, _streams("24.9", "25.3", "25.10", "26.3", "26.7"), ("nvidia.com",)
    ),
    "nvidia-network-operator": Package(
        CERTIFIED,
        _streams("24.10", "25.1", "25.4", "25.7", "25.10", "26.1", "26.4"),
        ("mellanox.com",),
    ),
    "sriov-network-operator": Package(
        RED_HAT, {"stable": "4.{}.0"}, ("sriovnetwork.openshift.io",)
    ),
    "kubevirt-hyperconverged": Package(
        RED_HAT, {"stable": "4.{}.0"}, ("hco.kubevirt.io", "kubevirt.io")
    ),
}


def install(cluster):
    cluster.ensure(new("Namespace", MARKETPLACE))
    for catalog in (RED_HAT, CERTIFIED):
        source = cluster.ensure(
            new("CatalogSource", catalog, MARKETPLACE, spec={"sourceType": "grpc"})
        )
        cluster.set_status(source, connectionState={"lastObservedState": "READY"})


def running(cluster, package):
    """The namespace in which the package's operator runs, or None."""
    if charts.is_plain(cluster):
        return charts.running(cluster, package)
    csv = _succeeded(cluster, package)
    return csv and namespace(csv)


def release(cluster, package):
    """The major and minor version of the package's operator, which runs."""
    if charts.is_plain(cluster):
        return charts.NVIDIA_RELEASE
    return tuple(map(int, _succeeded(cluster, package)["spec"]["version"].split(".")[:2]))


def _succeeded(cluster, package):
    for csv in cluster.all(CSV):
        if name(csv).startswith(f"{package}.v") and dig(csv, "status.phase") == "Succeeded":
            return csv
    return None


def withhold_crds(cluster):
    """Takes away the CRDs that operators bring, until each brings them."""
    groups = {group for package in PACKAGES.values() for group in package.groups}
    withheld = cluster.memory["withheld"] = {}
    for crd in cluster.api.list("CustomResourceDefinition"):
        if (group := crd["spec"]["group"]) in groups | {"nv-ipam.nvidia.com"}:
            withheld.setdefault(group, []).append(new(crd["kind"], name(crd), spec=crd["spec"]))
            cluster.api.delete(crd)
    for crd in (crd for definitions in withheld.values() for crd in definitions):
        wait_for(lambda crd=crd: not cluster.api.live(crd), f"{name(crd)} to go")


def bring_crds(cluster, group):
    for crd in cluster.memory.get("withheld", {}).pop(group, []):
        cluster.api.create(crd)
        blank = new(f"{crd['spec']['names']['kind']}.{group}", "")
        wait_for(partial(cluster.api.serves, blank), name(crd))


def step(cluster):
    for group in cluster.all("OperatorGroup"):
        targets = dig(group, "spec.targetNamespaces", [""])
        if dig(group, "status.namespaces") != targets:
            cluster.set_status(group, namespaces=targets, lastUpdated=now())
    for subscription in cluster.all("Subscription"):
        if not is_deleted(cluster.get("Namespace", namespace(subscription))):
            _subscribe(cluster, subscription)
    for csv in cluster.all(CSV):
        _check_install(cluster, csv)


def _subscribe(cluster, subscription):
    spec, space = subscription["spec"], namespace(subscription)
    cluster.label(subscription, {f"operators.coreos.com/{spec['name']}.{space}"[:63]: ""})
    installed = dig(subscription, "status.installedCSV")
    target = _resolve(cluster, spec, installed)
    if target is None:
        message = f"no operators found in channel {spec.get('channel')} of package {spec['name']}"
        failed = conditions(
            subscription, ResolutionFailed=(True, "ConstraintsNotSatisfiable", message)
        )
        _report(cluster, subscription, conditions=failed)
        return
    plan = _plan(cluster, subscription, target)
    phase = "Installing" if plan["spec"]["approved"] else "RequiresApproval"
    if phase == "Installing" and (
        target == installed or len(cluster.all("OperatorGroup", space)) == 1
    ):
        phase = "Complete"
        if target != installed:
            _execute(cluster, spec["name"], space, target, installed)
            installed = target
    cluster.set_status(plan, phase=phase, catalogSources=[spec["source"]])
    state = {"CatalogSourcesUnhealthy": (False, "AllCatalogSourcesHealthy")}
    if phase != "Complete":
        state["InstallPlanPending"] = (True, phase)
    reference = {"apiVersion": plan["apiVersion"], "kind": plan["kind"], "name": name(plan)}
    _report(
        cluster,
        subscription,
        state="AtLatestKnown" if phase == "Complete" else "UpgradePending",
        currentCSV=target,
        installedCSV=installed,
        installPlanRef=reference | {"namespace": space},
        conditions=[{k: v for k, v in c.items() if v} for c in conditions(subscription, **state)],
    )


def _report(cluster, subscription, **status):
    unchanged = status.items() <= (dict.fromkeys(status) | subscription.get("status", {})).items()
    if not unchanged:
        cluster.set_status(subscription, lastUpdated=now(), **status)


def _resolve(cluster, spec, installed):
    package = PACKAGES.get(spec["name"])
    source = cluster.get("CatalogSource", spec["source"], spec["sourceNamespace"])
    if not package or not source or spec["source"] in {RED_HAT, CERTIFIED} - {package.catalog}:
        return None
    head = package.channels.get(spec.get("channel") or list(package.channels)[-1])
    if head and not installed and "startingCSV" in spec:
        return spec["startingCSV"]
    return head and f"{spec['name']}.v{head.format(cluster.memory['release'].minor)}"


def _plan(cluster, subscription, target):
    space, called = namespace(subscription), f"install-{digest(target, 5)}"
    # One manual Subscription makes the whole namespace manual.
    peers = cluster.all("Subscription", space)
    manual = any(dig(peer, "spec.installPlanApproval") == "Manual" for peer in peers)
    spec = {
        "approval": "Manual" if manual else "Automatic",
        "approved": not manual,
        "clusterServiceVersionNames": [target],
    }
    return cluster.get("InstallPlan", called, space) or cluster.ensure(
        new("InstallPlan", called, space, owner=subscription, spec=spec)
    )


def _execute(cluster, package, space, target, replaced):
    for group in PACKAGES[package].groups:
        bring_crds(cluster, group)
    for account in PACKAGES[package].accounts:
        security.grant_privileged(cluster, space, account)
    spec = {
        "displayName": package,
        "version": target.partition(".v")[2],
        "install": {"strategy": "deployment"},
    }
    label = {f"operators.coreos.com/{package}.{space}"[:63]: ""}
    cluster.ensure(new(CSV, target, space, labels=label, spec=spec))
    if replaced:
        cluster.delete(new(CSV, replaced, space))


def _has_a_node(cluster, csv, package):
    """The SR-IOV operator selects masters, unless its Subscription has a selector of its own."""
    if package != "sriov-network-operator":
        return True
    ours = (s for s in cluster.all("Subscription", namespace(csv)) if s["spec"]["name"] == package)
    stated = dig(next(ours, {}), "spec.config.nodeSelector")
    wanted = {"matchLabels": stated or {"node-role.kubernetes.io/master": ""}}
    return any(is_selected(node, wanted) for node in cluster.nodes())


def _check_install(cluster, csv):
    package = name(csv).partition(".v")[0]
    groups = cluster.all("OperatorGroup", namespace(csv))
    state = ("Succeeded", "InstallSucceeded", "install strategy completed with no errors")
    if not groups:
        state = ("Failed", "NoOperatorGroup", "csv in namespace with no operatorgroups")
    elif len(groups) > 1:
        state = (
            "Failed",
            "TooManyOperatorGroups",
            "csv created in namespace with multiple operatorgroups",
        )
    elif package in PACKAGES and PACKAGES[package].all_namespaces == bool(
        dig(groups[0], "spec.targetNamespaces")
    ):
        state = ("Failed", "UnsupportedOperatorGroup", "InstallModeType not supported")
    elif f"{package}-crashing" in cluster.faults or not _has_a_node(cluster, csv, package):
        state = (
            "Failed",
            "InstallCheckFailed",
            "install failed: deployment not ready before timeout",
        )
    phase, reason, message = state
    if dig(csv, "status.reason") != reason:
        cluster.set_status(
            csv, phase=phase, reason=reason, message=message, lastTransitionTime=now()
        )
