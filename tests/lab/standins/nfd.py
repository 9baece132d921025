"""Node Feature Discovery: workers publish each node's features, and rules turn them into labels."""

import re

from tests.lab.api import new
from tests.lab.containers import program
from tests.lab.daemon_sets import container, daemon_set, is_available
from tests.lab.hardware import Device
from tests.lab.objects import annotations, conditions, dig, digest, name, namespace, parsed
from tests.lab.standins import charts, olm

PREFIX = "feature.node.kubernetes.io/"
LABELS_SET = "nfd.node.kubernetes.io/feature-labels"
RULE = "NodeFeatureRule.nfd.openshift.io"
FEATURE_FILES = "/etc/kubernetes/node-feature-discovery/features.d/"
HOST_BRIDGE = Device("8086", "09a2", "0600")
OPERATORS = {
    "In": lambda value, values: value in values,
    "NotIn": lambda value, values: value is not None and value not in values,
    "InRegexp": lambda value, values: any(re.search(v, value or "") for v in values),
    "Exists": lambda value, _: value is not None,
    "DoesNotExist": lambda value, _: value is None,
    "IsTrue": lambda value, _: value == "true",
    "IsFalse": lambda value, _: value == "false",
}


def _group(cluster):
    return "nfd.k8s-sigs.io" if cluster.memory["release"].minor >= 19 else "nfd.openshift.io"


def step(cluster):
    space = olm.running(cluster, "nfd")
    instances = cluster.all("NodeFeatureDiscovery", space) if space else []
    if instances:
        _deploy(cluster, instances[0])
    elif not (space and charts.is_plain(cluster)):
        return
    kind = f"NodeFeatureRule.{_group(cluster)}"
    for rule in cluster.all(RULE) if kind != RULE else []:
        cluster.ensure(new(kind, name(rule), namespace(rule), owner=rule, spec=rule["spec"]))
    rules = [rule for obj in sorted(cluster.all(kind), key=name) for rule in obj["spec"]["rules"]]
    labelled = cluster.remembered("labelled by NFD")
    for node in cluster.nodes():
        feature = cluster.get(f"NodeFeature.{_group(cluster)}", name(node), space)
        # The master watches features and rules, and no nodes. It leaves a label that somebody
        # else has changed until its hourly resync.
        seen = digest([node["metadata"]["uid"], feature and feature["spec"], rules], 16)
        if labelled.get(name(node)) == seen:
            continue
        found = _labels(feature["spec"], rules) if feature else {}
        before = filter(None, annotations(node).get(LABELS_SET, "").split(","))
        metadata = {
            "labels": dict.fromkeys(map(_qualified, before)) | found,
            "annotations": {
                LABELS_SET: ",".join(sorted(k.removeprefix(PREFIX) for k in found)) or None
            },
        }
        cluster.patch(node, {"metadata": metadata})
        labelled[name(node)] = seen


def _deploy(cluster, instance):
    tolerations = [{"operator": "Exists", "effect": "NoSchedule"}]
    workers = daemon_set(
        instance,
        "nfd-worker",
        namespace(instance),
        [container("nfd-worker", INSTANCE=name(instance))],
        tolerations=tolerations + dig(instance, "spec.operand.workerTolerations", []),
        nodeSelector=dig(instance, "spec.operand.workerNodeSelector"),
    )
    is_up = is_available(cluster.ensure(workers))
    wanted = conditions(
        instance,
        Available=(is_up, "AllInstanceComponentsAreDeployedSuccessfuly"),
        Progressing=(not is_up, "NFDWorkerDaemonSetProgressing"),
        Degraded=(False, "AsExpected"),
    )
    cluster.set_status(instance, conditions=wanted)


@program("nfd-worker")
def _publish(run):
    cluster, space = run.cluster, namespace(run.pod)
    instance = cluster.get("NodeFeatureDiscovery", run.env["INSTANCE"], space)
    workers = cluster.get("DaemonSet", "nfd-worker", space)
    if instance and workers:
        owner = workers if cluster.memory["release"].minor >= 18 else run.pod
        _report(run, dig(instance, "spec.workerConfig.configData", ""), owner)


def publish_by_chart(run):
    config = dig(run.mounted("/etc/kubernetes/node-feature-discovery"), "data", {})
    _report(run, config.get("nfd-worker.conf", ""), run.pod)


def _report(run, config, owner):
    cluster, machine, space = run.cluster, run.machine, namespace(run.pod)
    pci = dig(parsed(config), "sources.pci", {})
    classes = tuple(map(str, pci.get("deviceClassWhitelist", ["03", "0b40", "12"])))
    fields = pci.get("deviceLabelFields", ["class", "vendor"])
    devices = [_attributes(machine, device) for device in [HOST_BRIDGE, *machine.functions()]]
    os_release = _os_release(machine.release)
    found = {f"system-os_release.{key}": value for key, value in os_release.items()}
    found["kernel-version.full"] = machine.release.kernel
    for device in (d for d in devices if d["class"].startswith(classes)):
        stem = "_".join(device[key] for key in ("class", "vendor", "device") if key in fields)
        found[f"pci-{stem}.present"] = "true"
        if "sriov_totalvfs" in device:
            found[f"pci-{stem}.sriov.capable"] = "true"
    for path, text in machine.files.items():
        lines = text.split() if path.startswith(FEATURE_FILES) else ()
        found |= {key: value or "true" for key, _, value in (w.partition("=") for w in lines)}
    features = {
        "attributes": {
            "system.name": {"elements": {"nodename": machine.name}},
            "system.osrelease": {"elements": os_release},
            "kernel.version": {"elements": {"full": machine.release.kernel}},
        },
        "flags": {"kernel.loadedmodule": {"elements": {m: {} for m in sorted(machine.modules)}}},
        "instances": {"pci.device": {"elements": [{"attributes": d} for d in devices]}},
    }
    cluster.ensure(
        new(
            f"NodeFeature.{_group(cluster)}",
            machine.name,
            space,
            labels={"nfd.node.kubernetes.io/node-name": machine.name},
            owner=owner,
            spec={"features": features, "labels": found},
        )
    )


def _os_release(release):
    """From 4.19 on, CoreOS calls itself RHEL."""
    if not release.ostree:
        return {"ID": "ubuntu", "VERSION_ID": "24.04"}
    openshift = f"4.{release.minor}"
    found = {"ID": "rhcos", "VERSION_ID": openshift, "RHEL_VERSION": release.rhel}
    if release.minor >= 19:
        found = {"ID": "rhel", "VERSION_ID": release.rhel}
    major, minor = found["VERSION_ID"].split(".")
    found |= {"VERSION_ID.major": major, "VERSION_ID.minor": minor}
    return found | {"OPENSHIFT_VERSION": openshift, "OSTREE_VERSION": release.ostree}


def _attributes(machine, device):
    attributes = {"class": device.pci_class, "vendor": device.vendor, "device": device.id}
    if device.vf_id and "sriov-off-in-firmware" not in machine.faults:
        attributes["sriov_totalvfs"] = "8"
    if machine.has_iommu:
        attributes["iommu_group/type"] = "identity"
    return attributes


def _qualified(key):
    return key if "/" in key else PREFIX + key


def _labels(spec, rules):
    found = dict(spec["labels"])
    for rule in rules:
        options = [option["matchFeatures"] for option in rule.get("matchAny", [])] or [[]]
        required = rule.get("matchFeatures", [])
        if any(all(_holds(spec["features"], term) for term in required + o) for o in options):
            found |= rule.get("labels", {})
    qualified = {_qualified(key): value for key, value in found.items()}
    return {key: value for key, value in qualified.items() if _is_allowed(key)}


def _is_allowed(key):
    domain = "." + key.partition("/")[0]
    own = (".feature.node.kubernetes.io", ".profile.node.kubernetes.io")
    return domain.endswith(own) or not domain.endswith(".kubernetes.io")


def _holds(features, term):
    """All of a term's expressions must hold for one instance."""
    feature = term["feature"]
    if feature in features["instances"]:
        candidates = [item["attributes"] for item in features["instances"][feature]["elements"]]
    else:
        source = features["attributes"].get(feature) or features["flags"].get(feature, {})
        candidates = [source.get("elements", {})]
    expressions = term.get("matchExpressions", {}).items()
    return any(
        all(OPERATORS[e["op"]](candidate.get(key), e.get("value")) for key, e in expressions)
        for candidate in candidates
    )
