"""The AMD GPU operator's vfio worker, and the label that says it has run."""

from tests.lab.api import new
from tests.lab.daemon_sets import container
from tests.lab.objects import dig, labels, name, namespace

PREFIX = "gpu.operator.amd.com/"
ACTION, BIND, UNBIND = f"{PREFIX}worker-action", "loadVFIO", "unloadVFIO"
DEFAULT_VFS = "7410 74b5 74b9 7461 73ae"
DEFAULT_PFS = "74a5 74a2 74b6 74a8 74a0 74a1 74a9 74bd 740f 7408 740c"


def node_label(config, suffix):
    return f"{PREFIX}{namespace(config)}.{name(config)}.{suffix}"


def step(cluster, config, node):
    """Returns whether the node has a worker or its label.

    The label goes only if the operator sees the boot id change. So it outlasts a reload of GIM,
    and a reboot that restarts the operator too.
    """
    ready = node_label(config, "vfio.ready")
    boots = cluster.remembered("boot ids")
    boot, is_wanted = (
        dig(node, "status.nodeInfo.bootID"),
        node_label(config, "driver") in labels(node),
    )
    if boots.setdefault(name(node), boot) != boot:
        boots[name(node)] = boot
        cluster.label(node, {ready: None})
    if pod := _worker(cluster, config, node):
        if dig(pod, "status.phase") == "Succeeded":
            cluster.label(node, {ready: "" if labels(pod)[ACTION] == BIND else None})
            cluster.delete(pod)
    elif is_wanted != (ready in labels(node)):
        _start_worker(cluster, config, node, BIND if is_wanted else UNBIND)
    return bool(pod) or ready in labels(node)


def abandon(cluster, config, node):
    cluster.label(node, {node_label(config, "vfio.ready"): None})
    if pod := _worker(cluster, config, node):
        cluster.delete(pod)


def _worker(cluster, config, node):
    return cluster.get("Pod", f"worker-{name(config)}-{name(node)}", namespace(config))


def _start_worker(cluster, config, node, action):
    for_vfs = dig(config, "spec.driver.driverType") == "vf-passthrough"
    ids = " ".join(dig(config, "spec.driver.vfioConfig.deviceIDs", []))
    script = f"PRODUCT_CODES=({ids or (DEFAULT_VFS if for_vfs else DEFAULT_PFS)})"
    # It waits for one of the default VFs, whatever `deviceIDs` says.
    wait = "grep" + "".join(f" -e {device}" for device in DEFAULT_VFS.split())
    detectors = [container("pci-device-detector", script=wait)]
    spec = {
        "nodeName": name(node),
        "restartPolicy": "OnFailure",
        "initContainers": detectors if for_vfs and action == BIND else [],
        "containers": [container("worker", script=script)],
    }
    called, marks = f"worker-{name(config)}-{name(node)}", {ACTION: action}
    cluster.ensure(new("Pod", called, namespace(config), labels=marks, owner=config, spec=spec))
