"""The machine config operator's kubelet controller: a MachineConfig for each KubeletConfig's pool.

As upstream, it says Success before any node has the file, starts each file from the stock settings,
and takes a MachineConfig back only when its KubeletConfig is deleted.
"""

import json
from urllib.parse import quote

from tests.lab.api import new
from tests.lab.hardware import KUBELET_FILE
from tests.lab.objects import annotations, dig, is_deleted, is_selected, name, now
from tests.lab.standins.rendering import IGNITION, PREFIX, ROLE

SUFFIX, FINALIZER = f"{PREFIX}mc-name-suffix", f"{PREFIX}generated-kubelet"
STOCK = {"kind": "KubeletConfiguration", "maxPods": 250}
FORBIDDEN = ("cgroupDriver", "clusterDNS", "clusterDomain", "featureGates")


def step(cluster):
    for config in cluster.all("KubeletConfig"):
        if is_deleted(config):
            for made in cluster.owned("MachineConfig", config):
                cluster.delete(made)
        else:
            _report(cluster, config, _generate(cluster, config))
        cluster.finalizer(config, FINALIZER, not is_deleted(config))


def _chooses(config, pool):
    selector = dig(config, "spec.machineConfigPoolSelector")
    return bool(selector) and is_selected(pool, selector)


def _generate(cluster, config):
    """Returns what is wrong with it, if anything."""
    settings = dig(config, "spec.kubeletConfig", {})
    if field := next((field for field in FORBIDDEN if settings.get(field)), None):
        return f"KubeletConfiguration: {field} is not allowed to be set"
    pools = [pool for pool in cluster.all("MachineConfigPool") if _chooses(config, pool)]
    for pool in pools:
        if SUFFIX not in annotations(config):
            rivals = (c for c in cluster.all("KubeletConfig") if _chooses(c, pool))
            taken = [int(annotations(c)[SUFFIX] or 0) for c in rivals if SUFFIX in annotations(c)]
            cluster.annotate(config, {SUFFIX: str(max(taken) + 1) if taken else ""})
        called = f"99-{name(pool)}-generated-kubelet-{annotations(config)[SUFFIX]}".rstrip("-")
        source = "data:," + quote(json.dumps(STOCK | settings, sort_keys=True))
        files = [{"path": KUBELET_FILE, "mode": 0o644, "contents": {"source": source}}]
        spec = {"config": {"ignition": {"version": IGNITION}, "storage": {"files": files}}}
        marks = {ROLE: name(pool)}
        cluster.ensure(new("MachineConfig", called, labels=marks, owner=config, spec=spec))
    return "" if pools else "could not find any MachineConfigPool set for KubeletConfig"


def _report(cluster, config, error):
    """The conditions are a log of the last three outcomes."""
    log = dig(config, "status.conditions", [])
    entry = {"type": "Success", "status": "True", "message": "Success"}
    if error:
        entry = {"type": "Failure", "status": "False", "message": f"Error: {error}"}
    if not log or log[-1]["message"] != entry["message"]:
        log = [*log[-2:], entry | {"lastTransitionTime": now()}]
    cluster.set_status(config, observedGeneration=config["metadata"]["generation"], conditions=log)
