"""Ways to break a lab. Each is a generator: it breaks, yields, and then mends."""

from dataclasses import replace

from tests.lab.api import ApiError, new
from tests.lab.objects import annotations, name, namespace
from tests.lab.process import wait_for
from tests.lab.standins.machine_config import CURRENT
from tests.lab.standins.rendering import IGNITION, ROLE

NEXT_RELEASE = "4.19.17"
SCC_REFUSAL = (
    "unable to validate against any security context constraint: "
    '[provider "privileged": Forbidden: not usable by user or serviceaccount]'
)


def flagged(lab, node, flag, reboot=False):
    """Sets a flag that the stand-ins know, on a machine."""
    for change in (set.add, set.discard):
        with lab.acting():
            change(lab.machines[node].faults, flag)
            if reboot:
                lab.machines[node].reboot()
        yield


def flagged_from_new(lab, node, flag):
    """For what shows only while a machine is being set up."""
    lab.replace(node, faults=[flag])
    yield
    with lab.acting():
        lab.machines[node].faults.remove(flag)


def cluster_flagged(lab, _, flag):
    for change in (set.add, set.discard):
        with lab.acting() as cluster:
            change(cluster.faults, flag)
        yield


def failing(lab, node, container, reason="CrashLoopBackOff"):
    with lab.acting():
        lab.machines[node].failing[container] = reason
    yield
    with lab.acting():
        del lab.machines[node].failing[container]


def with_devices(lab, node, change):
    machine = lab.machines[node]
    for devices in (change(machine.devices), machine.devices):
        with lab.acting():
            machine.devices = devices
            machine.reboot()
        yield


def renamed_port(devices):
    return [replace(d, interface="ens1f0np0") if d.interface == "eno1np0" else d for d in devices]


def edited(lab, node, kind, changes):
    """A person's edit of the node, or of the first object of another kind."""
    obj = lab.api.get(kind, node) if kind == "Node" else lab.api.list(kind)[0]
    yield from _edited(lab, obj, changes)


def _edited(lab, obj, changes):
    for patch in (changes, _undoing(obj, changes)):
        with lab.acting():
            lab.api.patch(obj, patch, "kubectl-edit")
        yield


def _undoing(live, changes):
    if not (isinstance(live, dict) and isinstance(changes, dict)):
        return live
    return {key: _undoing(live.get(key), value) for key, value in changes.items()}


def added(lab, *objects):
    with lab.acting():
        for obj in objects:
            created = lab.api.create(obj, "kubectl-create")
            if "status" in obj:
                lab.api.patch(created, {"status": obj["status"]}, subresource="status")
    yield
    with lab.acting():
        for obj in objects:
            lab.api.delete(obj)


def deleted(lab, _, kind, called=""):
    """Deletes the objects of a kind whose names hold `called`."""
    objects = [obj for obj in lab.api.list(kind) if called in name(obj)]
    with lab.acting():
        for obj in objects:
            lab.api.delete(obj)
    yield
    with lab.acting():
        for obj in objects:
            del obj["metadata"]["resourceVersion"]
            lab.api.create(obj)


def stopped(lab, _, stand_in):
    for change in (set.add, set.discard):
        with lab.acting():
            change(lab.stopped, stand_in)
        yield


def together(lab, node, *parts):
    """Breaks in order and mends in the reverse order. A part is `(function, *arguments)`."""
    started = []
    for function, *arguments in parts:
        started.append(function(lab, node, *arguments))
        next(started[-1])
    yield
    for part in reversed(started):
        next(part, None)


def rebooted(lab, node):
    lab.reboot(node)
    yield


def replaced(lab, node):
    lab.replace(node)
    yield
    lab.partition_gpus()


def upgraded(lab, _):
    lab.upgrade(NEXT_RELEASE)
    yield


def removed(lab, node):
    machine = lab.remove(node)
    yield
    lab.add(machine)


def _pool(lab, node):
    rendered = annotations(lab.api.get("Node", node))[CURRENT]
    return lab.api.get("MachineConfigPool", rendered.removeprefix("rendered-").rpartition("-")[0])


def paused_pool(lab, node):
    yield from _edited(lab, _pool(lab, node), {"spec": {"paused": True}})


def undrainable(lab, node):
    """A GPU job that a disruption budget protects."""
    marks = {"app": "training"}
    job = {"name": "training", "image": "training", "resources": {"limits": {"amd.com/gpu": "1"}}}
    spec = {"nodeName": node, "containers": [job]}
    counts = {"currentHealthy": 1, "desiredHealthy": 1, "expectedPods": 1, "observedGeneration": 1}
    budget = new(
        "PodDisruptionBudget",
        "training",
        "default",
        spec={"minAvailable": 1, "selector": {"matchLabels": marks}},
        status=counts | {"disruptionsAllowed": 0},
    )
    yield from added(lab, new("Pod", "training", "default", labels=marks, spec=spec), budget)


def blocked_drain(lab, node):
    """The node is new, so that it has the pool's content still to get."""
    pause, workload = paused_pool(lab, node), undrainable(lab, node)
    next(pause)
    lab.replace(node)
    next(workload)
    next(pause)
    yield
    next(workload, None)


def second_pool(lab, node):
    """The node is new, and with two pools to choose from it joins neither."""
    roles = {"key": ROLE, "operator": "In", "values": ["worker", "infra"]}
    spec = {
        "machineConfigSelector": {"matchExpressions": [roles]},
        "nodeSelector": {"matchLabels": {"kubernetes.io/hostname": node}},
    }
    pool = added(lab, new("MachineConfigPool", "infra", spec=spec))
    next(pool)
    lab.replace(node)
    yield
    next(pool, None)


def overriding_config(lab, node):
    """Another team's MachineConfig, merged last, empties every file of the pool."""
    files = [{"path": p, "contents": {"source": "data:,"}} for p in lab.machines[node].files]
    spec = {"config": {"ignition": {"version": IGNITION}, "storage": {"files": files}}}
    role = {ROLE: name(_pool(lab, node))}
    yield from added(lab, new("MachineConfig", "zz-other-team", labels=role, spec=spec))


def second_operator_group(lab, _, in_namespace):
    yield from added(lab, new("OperatorGroup", "from-the-console", in_namespace, spec={}))


def denied_by_scc(lab, node, container):
    """An admission policy refuses the pod in an SCC's words, and the real controller reports it."""
    (pod,) = lab.cluster.pods(node, container)
    called = pod["metadata"]["ownerReferences"][0]["name"]
    rule = {
        "apiGroups": [""],
        "apiVersions": ["v1"],
        "operations": ["CREATE"],
        "resources": ["pods"],
    }
    admits = f"!object.spec.containers.exists(c, c.name == '{container}')"
    policy = {
        "matchConstraints": {"resourceRules": [rule]},
        "validations": [{"expression": admits, "message": SCC_REFUSAL, "reason": "Forbidden"}],
    }
    binding = {"policyName": called, "validationActions": ["Deny"]}
    objects = [
        new("ValidatingAdmissionPolicy", called, spec=policy),
        new("ValidatingAdmissionPolicyBinding", called, spec=binding),
    ]

    def is_refused():
        try:
            lab.api.create(new("Pod", "probe", namespace(pod), spec=pod["spec"]), dryRun="All")
        except ApiError as error:
            return SCC_REFUSAL in str(error)
        return False

    with lab.acting():
        for obj in objects:
            lab.api.create(obj)
        wait_for(is_refused, "the admission policy to take effect")
        lab.api.delete(pod)
    yield
    with lab.acting():
        for obj in objects:
            lab.api.delete(obj)
        wait_for(lambda: not is_refused(), "the admission policy to lapse")
