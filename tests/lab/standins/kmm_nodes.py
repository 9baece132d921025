"""Kernel Module Management, node side: worker pods load and unload what each node's entry says."""

import json

from tests.lab.api import new
from tests.lab.daemon_sets import container
from tests.lab.objects import annotations, dig, labels, name, namespace
from tests.lab.standins import security

NMC = "NodeModulesConfig"
PREFIX = "kmm.node.kubernetes.io/"
ACTION, CONFIG = f"{PREFIX}worker-action", f"{PREFIX}worker-config"
ENTRY = "lab.example.com/entry"


def ready_label(space, called, suffix="ready"):
    return f"{PREFIX}{space}.{called}.{suffix}"


def entry_of(nmc, side, module):
    return _entries(nmc, side).get((namespace(module), name(module)))


def _entries(nmc, side):
    return {(e["namespace"], e["name"]): e for e in dig(nmc, f"{side}.modules", [])}


def step(cluster):
    for node in cluster.nodes():
        if nmc := cluster.get(NMC, name(node)):
            for key in sorted(_entries(nmc, "spec") | _entries(nmc, "status")):
                _reconcile(cluster, node, nmc, key)
                _label(cluster, node, nmc, key)


def _reconcile(cluster, node, nmc, key):
    wanted, loaded = _entries(nmc, "spec").get(key), _entries(nmc, "status").get(key)
    boot = dig(node, "status.nodeInfo.bootID")
    in_this_boot = loaded and loaded["bootId"] == boot
    if pod := cluster.get("Pod", f"kmm-worker-{name(node)}-{key[1]}", key[0]):
        entry, loads = json.loads(annotations(pod)[ENTRY]), labels(pod)[ACTION] == "Load"
        has_ended = dig(pod, "status.phase") == "Succeeded"
        if has_ended:
            _record(cluster, nmc, key, entry | {"bootId": boot} if loads else None)
        if has_ended or (loads and entry != wanted):
            cluster.delete(pod)
    elif in_this_boot and dig(wanted, "config") != loaded["config"]:
        _start_worker(cluster, nmc, loaded, "Unload")
    elif wanted and not in_this_boot:
        _start_worker(cluster, nmc, wanted, "Load")
    elif not wanted:
        _record(cluster, nmc, key, None)


def _record(cluster, nmc, key, entry):
    entries = _entries(nmc, "status") | {key: entry}
    cluster.set_status(nmc, modules=[e for e in entries.values() if e])


def _label(cluster, node, nmc, key):
    """The label ignores the boot id."""
    wanted, loaded = _entries(nmc, "spec").get(key), _entries(nmc, "status").get(key)
    ready, version = ready_label(*key), ready_label(*key, "version.ready")
    if not loaded:
        cluster.label(node, {ready: None, version: None})
    elif ready not in labels(node) and dig(wanted, "config") == loaded["config"]:
        cluster.label(node, {ready: "", version: loaded.get("version")})


def _start_worker(cluster, nmc, entry, action):
    space, account, config = entry["namespace"], entry["serviceAccountName"], entry["config"]
    if not security.may_load_modules(cluster, space, account, "firmwarePath" in config["modprobe"]):
        return
    spec = {
        "nodeName": name(nmc),
        "restartPolicy": "OnFailure",
        "serviceAccountName": account,
        "initContainers": [container("image-extractor", config["containerImage"])],
        "containers": [container("worker")],
    }
    marks = {ACTION: action, f"{PREFIX}module.name": entry["name"], "app.kubernetes.io/name": "kmm"}
    called = f"kmm-worker-{name(nmc)}-{entry['name']}"
    pod = new("Pod", called, space, labels=marks, owner=nmc, spec=spec)
    pod["metadata"]["annotations"] = {CONFIG: json.dumps(config), ENTRY: json.dumps(entry)}
    cluster.ensure(pod)
