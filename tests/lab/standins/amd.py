"""The AMD GPU operator: validates each DeviceConfig, and reports a Ready that proves nothing."""

from tests.lab import claims
from tests.lab.objects import conditions, dig, has_labels, is_deleted, name, namespace, oldest_first
from tests.lab.standins import amd_driver, amd_operands, olm

FINALIZER = "amd.node.kubernetes.io/deviceconfig-finalizer"
PLUGIN_ARGUMENTS = {"resource_naming_strategy", "driver_type"}


def step(cluster):
    if not olm.running(cluster, "amd-gpu-operator"):
        return
    claimed = set()
    for config in oldest_first(cluster.all("DeviceConfig")):
        nodes = [node for node in cluster.nodes() if has_labels(node, dig(config, "spec.selector"))]
        if is_deleted(config):
            cluster.own(config, "DaemonSet", [])
            if amd_driver.remove(cluster, config, nodes):
                cluster.finalizer(config, FINALIZER, False)
        elif refusal := _refusal(cluster, config, claimed & set(map(name, nodes))):
            _report_error(cluster, config, "OperatorReady", "ValidationError", refusal)
        elif not nodes:
            cluster.finalizer(config, FINALIZER)
            message = "no nodes found matching the selector"
            _report_error(cluster, config, "NoMatchingNodes", "NoMatchingNodes", message)
        else:
            claimed |= set(map(name, nodes))
            _reconcile(cluster, config, nodes)


def _refusal(cluster, config, contested):
    spec, space = config["spec"], namespace(config)
    if contested:
        return f"node {min(contested)} already assigned to another DeviceConfig"
    if dig(spec, "draDriver.enable") and amd_operands.has_plugin(config):
        return "DRA driver and device plugin cannot be enabled at the same time"
    if unknown := dig(spec, "devicePlugin.devicePluginArguments", {}).keys() - PLUGIN_ARGUMENTS:
        return f"invalid flag: {min(unknown)}"
    for kind, path in (
        ("Secret", "driver.imageRegistrySecret"),
        ("Secret", "driver.imageSign.keySecret"),
        ("Secret", "driver.imageSign.certSecret"),
        ("ConfigMap", "metricsExporter.config"),
    ):
        if (called := dig(spec, f"{path}.name")) and not cluster.get(kind, called, space):
            return f"{kind} {called} not found in namespace {space}"
    return None


def _report_error(cluster, config, ready_reason, reason, message):
    wanted = conditions(config, Ready=(False, ready_reason, message), Error=(True, reason, message))
    cluster.set_status(config, conditions=wanted)


def _reconcile(cluster, config, nodes):
    cluster.finalizer(config, FINALIZER)
    status = amd_driver.install(cluster, config, nodes)
    # It never looks at the class again once that is there, and never deletes it.
    if dig(config, "spec.draDriver.enable") and not cluster.get("DeviceClass", claims.AMD):
        cluster.ensure(claims.device_class(claims.AMD, f"device.driver == '{claims.AMD}'"))
    operands = amd_operands.daemon_sets(config)
    live = cluster.own(config, "DaemonSet", operands.values())
    for key, daemons in zip(operands, live, strict=True):
        if key in ("devicePlugin", "metricsExporter", "configManager"):
            available = daemons["status"].get("numberAvailable") or None
            status[key] = {
                "desiredNumber": daemons["status"]["desiredNumberScheduled"] or None,
                "availableNumber": available,
                "nodesMatchingSelectorNumber": available,
            }
    cluster.set_status(
        config,
        observedGeneration=config["metadata"]["generation"],
        conditions=conditions(config, Ready=(True, "OperatorReady")),
        **status,
    )
