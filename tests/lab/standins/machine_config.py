"""The machine config operator: renders each pool, and drains and reboots its nodes in turn."""

from tests.lab.api import new
from tests.lab.hardware import RELEASES
from tests.lab.objects import (
    annotations,
    conditions,
    dig,
    digest,
    is_ready,
    is_selected,
    labels,
    name,
    share,
)
from tests.lab.standins import charts, kubelet_config, rendering
from tests.lab.standins.rendering import PREFIX, ROLE
from tests.lab.workloads import drain

CURRENT, DESIRED = f"{PREFIX}currentConfig", f"{PREFIX}desiredConfig"
STATE, REASON = f"{PREFIX}state", f"{PREFIX}reason"
DRAIN, DRAINED = f"{PREFIX}desiredDrain", f"{PREFIX}lastAppliedDrain"


def step(cluster):
    if "node-pools" in cluster.memory or charts.is_plain(cluster):
        return
    # The real one renders five seconds after a change, by when a KubeletConfig has been taken.
    kubelet_config.step(cluster)
    pools = cluster.all("MachineConfigPool")
    errors = {name(pool): _render(cluster, pool) for pool in pools}
    for node in cluster.nodes():
        if CURRENT not in annotations(node):
            _first_boot(cluster, node)
        elif cluster.machines[name(node)].is_up:
            _run_daemon(cluster, node)
    for pool in pools:
        nodes = [node for node in cluster.nodes() if _pool_of(node, pools) is pool]
        if target := dig(pool, "spec.configuration.name"):
            _roll(cluster, pool, nodes, target)
        _report(cluster, pool, nodes, errors[name(pool)])


def _render(cluster, pool):
    """Returns what is wrong with the pool's MachineConfigs, if anything."""
    selector = dig(pool, "spec.machineConfigSelector", {})
    selected = [
        c for c in cluster.all("MachineConfig") if ROLE in labels(c) and is_selected(c, selector)
    ]
    sources = rendering.in_merge_order(selected)
    if not any(dig(source, "spec.osImageURL") for source in sources):
        return "no MachineConfigs found matching selector"
    try:
        spec = rendering.merge(sources)
    except ValueError as error:
        return f"Failed to render configuration for pool {name(pool)}: {error}"
    called = f"rendered-{name(pool)}-{digest(spec, 32)}"
    cluster.ensure(new("MachineConfig", called, owner=pool, spec=spec))
    source = [{"apiVersion": s["apiVersion"], "kind": s["kind"], "name": name(s)} for s in sources]
    cluster.patch(pool, {"spec": {"configuration": {"name": called, "source": source}}})
    return ""


def _pool_of(node, pools):
    """Master beats custom, and custom beats worker. In two custom pools a node has none."""
    found = {
        name(pool): pool
        for pool in pools
        if (selector := dig(pool, "spec.nodeSelector")) and is_selected(node, selector)
    }
    custom = [pool for called, pool in found.items() if called not in ("master", "worker")]
    if len(custom) > 1:
        return None
    return found.get("master") or (custom[0] if custom else found.get("worker"))


def _first_boot(cluster, node):
    machine = cluster.machines[name(node)]
    pool = cluster.get("MachineConfigPool", "master" if "master" in machine.roles else "worker")
    config = pool["spec"]["configuration"]["name"]
    _write(machine, cluster.get("MachineConfig", config)["spec"])
    machine.power_on()
    cluster.annotate(node, {CURRENT: config, DESIRED: config, STATE: "Done", REASON: ""})


def _write(machine, spec):
    machine.files = {f["path"]: rendering.content(f) for f in spec["config"]["storage"]["files"]}
    machine.kernel_arguments = tuple(" ".join(spec["kernelArguments"]).split())
    machine.release = RELEASES[spec["osImageURL"].rpartition(":")[2]]


def _run_daemon(cluster, node):
    machine, held = cluster.machines[name(node)], annotations(node)
    current, desired = (cluster.get("MachineConfig", held[key]) for key in (CURRENT, DESIRED))
    policy = cluster.memory.get("disruption-policy", [])
    if problem := _problem(machine, held, current and desired):
        cluster.annotate(node, {STATE: "Degraded", REASON: problem})
    elif current is desired:
        if held.get(DRAIN, "").startswith("drain-"):
            cluster.cordon(node, False)
            cluster.annotate(node, dict.fromkeys((DRAIN, DRAINED), f"uncordon-{held[CURRENT]}"))
        cluster.annotate(node, {STATE: "Done", REASON: ""})
    elif not (actions := rendering.actions(current["spec"], desired["spec"], policy)):
        _write(machine, desired["spec"])
        cluster.annotate(node, {CURRENT: held[DESIRED]})
    elif held.get(DRAIN) != f"drain-{held[DESIRED]}":
        cluster.annotate(node, {STATE: "Working", DRAIN: f"drain-{held[DESIRED]}"})
        cluster.cordon(node)
    elif len(cluster.nodes()) > 1 and not drain(cluster, node):
        problem = f"failed to drain node: {name(node)} after 1 hour"
        cluster.annotate(node, {STATE: "Degraded", REASON: problem})
    elif "slow-reboot" not in machine.faults:
        _write(machine, desired["spec"])
        if "Reboot" in actions:
            machine.reboot()
        cluster.annotate(node, {CURRENT: held[DESIRED], DRAINED: held[DRAIN]})


def _problem(machine, held, configs_exist):
    if not configs_exist:
        return f'machineconfig.machineconfiguration.openshift.io "{held[CURRENT]}" not found'
    if "edited-on-disk" in machine.faults:
        path = next(iter(machine.files), "/etc/kubernetes/kubelet.conf")
        return (
            f"unexpected on-disk state validating against {held[CURRENT]}: "
            f'content mismatch for file "{path}"'
        )
    return None


def _is_unavailable(node):
    held = annotations(node)
    is_busy = held[CURRENT] != held[DESIRED] or held[STATE] != "Done"
    return is_busy or not is_ready(node) or dig(node, "spec.unschedulable", False)


def _roll(cluster, pool, nodes, target):
    if dig(pool, "spec.paused"):
        return
    room = share(dig(pool, "spec.maxUnavailable", 1), len(nodes)) - sum(map(_is_unavailable, nodes))
    waiting = [n for n in nodes if annotations(n)[DESIRED] != target and not _is_unavailable(n)]
    for node in sorted(waiting, key=name)[: max(room, 0)]:
        cluster.annotate(node, {DESIRED: target})


def _report(cluster, pool, nodes, error):
    target = dig(pool, "spec.configuration", {})
    updated = [
        node
        for node in nodes
        if annotations(node)[CURRENT] == annotations(node)[DESIRED] == target.get("name")
        and annotations(node)[STATE] == "Done"
    ]
    ready = [node for node in updated if not _is_unavailable(node)]
    degraded = [node for node in nodes if annotations(node)[STATE] == "Degraded"]
    complaints = ", ".join(
        f'Node {name(n)} is reporting: "{annotations(n)[REASON]}"' for n in degraded
    )
    is_done = len(ready) == len(nodes)
    cluster.set_status(
        pool,
        observedGeneration=pool["metadata"]["generation"],
        configuration=target if is_done else dig(pool, "status.configuration"),
        machineCount=len(nodes),
        updatedMachineCount=len(updated),
        readyMachineCount=len(ready),
        unavailableMachineCount=sum(map(_is_unavailable, nodes)),
        degradedMachineCount=len(degraded),
        conditions=conditions(
            pool,
            Updated=(is_done, ""),
            Updating=(not is_done and not dig(pool, "spec.paused"), ""),
            NodeDegraded=(degraded, "", complaints),
            RenderDegraded=(error, "", error),
            Degraded=(degraded or error, ""),
        ),
    )
