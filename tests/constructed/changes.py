"""Changes that scenarios are made of. Each gives a function of a world, and aims at gpu-1."""

from operator import methodcaller

from tests.constructed import parts
from tests.constructed.world import JUST_NOW, LONG_AGO, clone, conditions, manifest, merge


def _method(name):
    return lambda *arguments, **options: methodcaller(name, *arguments, **options)


put, edit_git, commit, delete, forget = map(
    _method, ("set", "edit_git", "commit", "delete", "forget")
)
touch, label, annotate, advertise, store = map(
    _method, ("touch", "label", "annotate", "advertise", "store")
)


def allow(*rules):
    return methodcaller("allow", *rules)


def unread(*names):
    return lambda world: world.unread.update(names)


def uncollected(*names):
    return lambda world: world.uncollected.update(names)


def unserved(*names):
    return lambda world: world.unserved.update(names)


def expecting(**values):
    return lambda world: merge(world.expect, values)


def group(**values):
    return lambda world: merge(world.group, values)


def status(kind, name="", at=LONG_AGO, **states):
    return put(kind, name, "status.conditions", conditions(at, **states))


def taint(key, effect="NoSchedule", **rest):
    return put("Node", "gpu-1", "spec.taints", [{"key": key, "effect": effect, **rest}])


def cordon(at=LONG_AGO):
    spec = {"unschedulable": True}
    spec["taints"] = [
        {"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule", "timeAdded": at}
    ]
    return put("Node", "gpu-1", "spec", spec)


def rebooted(at=LONG_AGO):
    return put(
        "Node",
        "gpu-1",
        "status",
        {"nodeInfo": {"bootID": "boot-3"}, "conditions": conditions(at, Ready=True)},
    )


def unready(operand, at=LONG_AGO):
    return status("Pod", f"{operand}-gpu-1", at, Ready=False)


def failing_status(reason):
    container = {"name": "main", "ready": False, "state": {"waiting": {"reason": reason}}}
    return {
        "phase": "Pending",
        "conditions": conditions(JUST_NOW, Ready=False),
        "containerStatuses": [container],
    }


def failing(operand, reason):
    return put("Pod", f"{operand}-gpu-1", "status", failing_status(reason))


def new_revision(operand, image=None, at=LONG_AGO):
    """The DaemonSet changes, and only gpu-0 has the new pod."""

    def change(world):
        daemon_set = world.get("DaemonSet", operand)
        daemon_set["metadata"]["annotations"]["deprecated.daemonset.template.generation"] = "2"
        for container in daemon_set["spec"]["template"]["spec"]["containers"] if image else ():
            container["image"] = image
        world.touch("DaemonSet", operand, at)
        parts.add_revision(world, daemon_set, "two", 2)
        world.delete("Pod", f"{operand}-gpu-0")
        labels = {"controller-revision-hash": "two", "pod-template-generation": "2"}
        merge(parts.add_pod(world, daemon_set, "gpu-0"), {"metadata": {"labels": labels}})

    return change


def refused(operand, message):
    def change(world):
        metadata = world.get("DaemonSet", operand)["metadata"]
        target = {"kind": "DaemonSet", "name": metadata["name"], "uid": metadata["uid"]}
        world.delete("Pod", f"{operand}-gpu-1")
        event = manifest("Event", "e", metadata["namespace"], involvedObject=target)
        world.store(event, type="Warning", reason="FailedCreate", message=message)

    return change


def loaded(patch, *halves, node="gpu-1"):
    """Patches the node's entry in its NodeModulesConfig."""

    def change(world):
        for half in halves or ("status",):
            merge(world.get("NodeModulesConfig", node)[half]["modules"][0], patch)

    return change


def kernel_modules(**present):
    elements = {name: {} if is_loaded else None for name, is_loaded in present.items()}
    return put(
        "NodeFeature",
        "gpu-1",
        "spec.features.flags",
        {"kernel.loadedmodule": {"elements": elements}},
    )


def pci_devices(keep):
    def change(world):
        devices = world.get("NodeFeature", "gpu-1")["spec"]["features"]["instances"]["pci.device"]
        devices["elements"] = keep(devices["elements"])

    return change


def booted(spec):
    """gpu-1 runs another rendered config than its pool's target."""

    def change(world):
        world.store(manifest("MachineConfig", "rendered-gpu-0", spec=spec))
        world.annotate(currentConfig="rendered-gpu-0", desiredConfig="rendered-gpu-0")

    return change


def host_everywhere(spec):
    """Git, the cluster and both nodes agree on these host settings."""

    def change(world):
        world.commit("MachineConfig", "99-gpu", "spec", spec)
        world.set("MachineConfig", "rendered-gpu-1", "spec", spec)

    return change


def retargeted(spec):
    def change(world):
        world.store(manifest("MachineConfig", "rendered-gpu-2", spec=spec))
        world.set("MachineConfigPool", "gpu", "spec.configuration.name", "rendered-gpu-2")

    return change


def twin(kind, name, at=LONG_AGO, **spec):
    """A second live object like the first, under another name."""

    def change(world):
        obj = merge(clone(world.get(kind)), {"metadata": {"name": name}, "spec": spec})
        world.store(obj, at=at)

    return change


def worker(name, namespace, reason):
    return store(manifest("Pod", name, namespace, status=failing_status(reason)))


def synced(obj, **extra):
    return lambda world: world.sync(obj, **extra)


def without_expectations(world):
    world.expect = None


def on_both(key, value):
    """Sets a label on both nodes."""
    return lambda world: parts.mark(world, {key: value})


def made(kind, name=""):
    """The object is new, and has never been edited."""
    return put(kind, name, "metadata.creationTimestamp", JUST_NOW)


def module_with_plugin(world):
    spec = {"selector": {"example.com/plugin": "yes"}, "devicePlugin": {"container": {}}}
    parts.mark(world, spec["selector"])
    module = world.sync(manifest("Module", "serving", "drivers", spec=spec))
    parts.add_operand(world, "serving-plugin", "drivers", module)


def node_condition(type_, status="True", **rest):
    def change(world):
        world.get("Node", "gpu-1")["status"]["conditions"].append(
            {"type": type_, "status": status, **rest}
        )

    return change


def operand_template(operand, **container):
    """Patches the first container of a DaemonSet's template."""

    def change(world):
        template = world.get("DaemonSet", operand)["spec"]["template"]["spec"]
        merge(template["containers"][0], container)

    return change


def outsider_fails(operand):
    """The operand has a pod on cpu-0, which is in no group, and it is not Ready."""

    def change(world):
        pod = parts.add_pod(world, world.get("DaemonSet", operand), "cpu-0")
        pod["status"]["conditions"] = conditions(Ready=False)

    return change


def containers(operand, *main, init=(), node="gpu-1"):
    """The pod is not Ready, and has these containers' statuses."""
    status = {"conditions": conditions(Ready=False), "containerStatuses": main}
    return put("Pod", f"{operand}-{node}", "status", status | {"initContainerStatuses": init})


def waiting(name, reason="PodInitializing", message=""):
    return {
        "name": name,
        "ready": False,
        "state": {"waiting": {"reason": reason, "message": message}},
    }


def running(name):
    return {"name": name, "ready": False, "state": {"running": {}}}


def crashing(name, message="", reason="Error", code=1):
    ended = {"reason": reason, "exitCode": code, "message": message}
    return waiting(name, "CrashLoopBackOff", "back-off 5m0s") | {"lastState": {"terminated": ended}}


def event(kind, name, reason, message):
    def change(world):
        metadata = world.get(kind, name)["metadata"]
        target = {"kind": kind, "name": metadata["name"], "uid": metadata["uid"]}
        warning = manifest("Event", reason, metadata["namespace"], involvedObject=target)
        world.store(warning, type="Warning", reason=reason, message=message)

    return change


def pod_event(operand, reason, message):
    return event("Pod", f"{operand}-gpu-1", reason, message)


def unscheduled(operand, message, **spec):
    def change(world):
        pod = world.get("Pod", f"{operand}-gpu-1")
        named = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["gpu-1"]}]}
        required = {
            "requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [named]}
        }
        merge(pod["spec"], {"nodeName": None, "affinity": {"nodeAffinity": required}, **spec})
        refused = conditions(PodScheduled=(False, "Unschedulable", message))
        pod["status"] = {"phase": "Pending", "conditions": refused}

    return change


def deployment_pod(name, namespace, status):
    """An operator's own pod, which is not Ready."""
    state = {"conditions": conditions(Ready=False), "containerStatuses": [status]}
    spec = {"nodeName": "cpu-0", "containers": [{"name": status["name"]}]}
    return store(manifest("Pod", f"{name}-5d8f-x1", namespace, spec=spec, status=state))


def has_devices(*pci_ids, pci_class="0302", **more):
    """NFD's whole list for gpu-1."""
    pairs = (pci_id.split(":") for pci_id in pci_ids)
    listed = [{"vendor": v, "device": d, "class": pci_class, **more} for v, d in pairs]
    return pci_devices(lambda _: [{"attributes": attributes} for attributes in listed])


def has_ports(*names):
    ports = {"elements": [{"attributes": {"name": name}} for name in names]}
    return put("NodeFeature", "gpu-1", "spec.features.instances", {"network.device": ports})
