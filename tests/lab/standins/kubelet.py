"""The kubelet: runs each pod's containers, and reports the node with what its plugins advertise."""

from tests.lab import claims
from tests.lab.api import new
from tests.lab.containers import PROGRAMS, Blocked, Crashed, NotPulled, Run
from tests.lab.hardware import PAGE_BYTES
from tests.lab.objects import conditions, dig, name, namespace, now
from tests.lab.standins import charts
from tests.lab.standins.housekeeping import NOT_READY

CAPACITY = {"cpu": "128", "memory": "2Ti", "pods": "250"}
GPU_PREFIXES = ("amd.com/", "nvidia.com/")
PULL_FAILURE = "ImagePullBackOff"
# NVIDIA's upgrade controller calls a driver failed only after ten.
RESTARTS = 12


def step(cluster):
    # A pod that a real controller makes meanwhile waits for the next step. Otherwise two turns of a
    # rollout can fall into one step, and count as two nodes at once.
    known = {pod["metadata"]["uid"] for pod in cluster.all("Pod")}
    for node in cluster.nodes():
        machine = cluster.machines[name(node)]
        if not machine.is_up:
            continue
        for pod in cluster.all("Pod"):
            is_stopping = dig(pod, "metadata.deletionGracePeriodSeconds")
            is_here = pod["spec"].get("nodeName") == machine.name
            if is_here and is_stopping and _can_release(cluster, machine, pod):
                if dig(pod, "metadata.finalizers"):
                    # Its claim waits for it to end, and in the foreground it waits for its claim.
                    cluster.set_status(pod, phase="Succeeded")
                cluster.delete(pod, force=True)
        runs = []
        for pod in cluster.pods(machine.name):
            has_ended = dig(pod, "status.phase") in ("Succeeded", "Failed")
            if pod["metadata"]["uid"] in known and not has_ended:
                runs += _run_pod(cluster, machine, node, pod)
        machine.boot.pod_modules = {module for run in runs for module in run.modules}
        machine.boot.resources = {key: n for run in runs for key, n in run.resources.items()}
        machine.boot.devices = {key: found for run in runs for key, found in run.devices.items()}
        machine.boot.mps = next((run.mps for run in runs if run.mps), None)
        _report(cluster, machine, node)
        if machine.boot.is_ending:
            machine.reboot()


def _has_plugins(cluster, machine, pod):
    """Only a registered plugin prepares the devices of a claim, and takes them back."""
    return claims.drivers_of(cluster, pod, admin_too=True) <= machine.boot.devices.keys()


def _can_release(cluster, machine, pod):
    has_started = dig(machine.boot.containers.get(pod["metadata"]["uid"]), "mounted")
    return not has_started or _has_plugins(cluster, machine, pod)


def _report(cluster, machine, node):
    # A resource's key stays, at zero, once its plugin is gone.
    capacity = dict.fromkeys(dig(node, "status.capacity", {}), 0) | machine.boot.resources
    unhealthy = "unhealthy-gpu" in machine.faults
    allocatable = {
        key: count - (unhealthy and count > 0 and key.startswith(GPU_PREFIXES))
        for key, count in capacity.items()
    }
    info = {
        "bootID": machine.boot.id,
        "kernelVersion": machine.release.kernel,
        "osImage": machine.release.os_image,
        "architecture": "amd64",
        "operatingSystem": "linux",
        "containerRuntimeVersion": "cri-o://1.34.0"
        if machine.release.ostree
        else "containerd://2.1.4",
    }
    # A reboot is a transition, however quick.
    before = node if dig(node, "status.nodeInfo.bootID") == machine.boot.id else {}
    ready = conditions(before, Ready=(True, "KubeletReady", "kubelet is posting ready status"))
    own = CAPACITY | _huge_pages(machine)
    cluster.set_status(
        node,
        capacity=_quantities(capacity) | own,
        allocatable=_quantities(allocatable) | own,
        nodeInfo=dig(node, "status.nodeInfo", {}) | info,
        conditions=[ready[0] | {"lastHeartbeatTime": ready[0]["lastTransitionTime"]}],
    )


def _huge_pages(machine):
    """In the form in which the API server keeps a quantity."""
    found = {}
    for size, each in PAGE_BYTES.items():
        mebibytes = machine.boot.huge_pages.get(size, 0) * each // 2**20
        amount = f"{mebibytes}Mi" if mebibytes % 1024 else f"{mebibytes // 1024}Gi"
        found[f"hugepages-{size}i"] = amount if mebibytes else "0"
    return found


def _quantities(counts):
    return {key: f"{n // 1000}k" if n and n % 1000 == 0 else str(n) for key, n in counts.items()}


def _run_pod(cluster, machine, node, pod):
    """Writes the pod's status, and returns the runs of its containers that work."""
    before = pod if pod["metadata"]["uid"] in machine.boot.containers else {}
    memory = machine.boot.containers.setdefault(pod["metadata"]["uid"], {"since": now()})
    ends = pod["spec"]["restartPolicy"] != "Always"
    runs, initial, main = [], [], []
    memory["mounted"] = memory.get("mounted") or (
        _can_mount(cluster, pod) and _has_plugins(cluster, machine, pod)
    )

    def start(container, is_job):
        run = Run(cluster, machine, node, pod, container, memory.setdefault(container["name"], {}))
        status = _container_status(container, run, memory["since"], is_job)
        if "terminated" in status["state"] or status["ready"]:
            runs.append(run)
        return status

    def initialized():
        return memory["mounted"] and all("terminated" in status["state"] for status in initial)

    for container in pod["spec"].get("initContainers", []):
        initial.append(start(container, True) if initialized() else _not_started(container))
    for container in pod["spec"]["containers"]:
        main.append(start(container, ends) if initialized() else _not_started(container))

    is_ready = all(status["ready"] for status in main) and not ends
    readiness = (is_ready, "" if is_ready else "ContainersNotReady")
    wanted = conditions(
        before,
        PodScheduled=(True, ""),
        Initialized=(initialized(), "" if initialized() else "ContainersNotInitialized"),
        ContainersReady=readiness,
        Ready=readiness,
    )
    cluster.set_status(
        pod,
        phase=_phase(main),
        startTime=dig(pod, "status.startTime") or now(),
        conditions=[{k: v for k, v in c.items() if v} | {"lastProbeTime": None} for c in wanted],
        initContainerStatuses=initial or None,
        containerStatuses=main,
    )
    return runs


def _can_mount(cluster, pod):
    sources = [v["configMap"] for v in pod["spec"].get("volumes", []) if "configMap" in v]
    return all(
        source.get("optional") or cluster.get("ConfigMap", source["name"], namespace(pod))
        for source in sources
    )


def _phase(statuses):
    if all("terminated" in status["state"] for status in statuses):
        return "Succeeded"
    never_ran = any("waiting" in s["state"] and not s["restartCount"] for s in statuses)
    return "Pending" if never_ran else "Running"


def _container_status(container, run, since, is_job):
    called = container["name"]
    running = {"running": {"startedAt": since}}
    ended = {"startedAt": since, "finishedAt": since}
    failure = run.machine.failing.get(called)
    try:
        if failure == PULL_FAILURE:
            raise NotPulled
        if failure and not run.memory.get("completed"):
            raise Crashed("exit status 1")
        if called in PROGRAMS and not run.memory.get("completed"):
            PROGRAMS[called](run)
    except NotPulled:
        message = f'Back-off pulling image "{container["image"]}"'
        return _status(container, {"waiting": {"reason": PULL_FAILURE, "message": message}})
    except Blocked:
        return _status(container, running)
    except Crashed as crash:
        message = f"back-off 5m0s restarting failed container={called}"
        waiting = {"waiting": {"reason": "CrashLoopBackOff", "message": message}}
        last = {"terminated": ended | {"exitCode": 1, "reason": "Error", "message": str(crash)}}
        return _status(container, waiting) | {"lastState": last, "restartCount": RESTARTS}
    if is_job:
        run.memory["completed"] = True
        return _status(container, {"terminated": ended | {"exitCode": 0, "reason": "Completed"}})
    return _status(container, running) | {"ready": True, "started": True}


def _not_started(container):
    return _status(container, {"waiting": {"reason": "PodInitializing"}})


def _status(container, state):
    return {
        "name": container["name"],
        "image": container["image"],
        "imageID": "",
        "state": state,
        "lastState": {},
        "ready": False,
        "started": False,
        "restartCount": 0,
    }


def register(cluster, machine):
    cluster.machines[machine.name] = machine
    marks = {f"node-role.kubernetes.io/{role}": "" for role in machine.roles} | machine.labels
    marks |= {"kubernetes.io/hostname": machine.name, "kubernetes.io/os": "linux"}
    if not charts.is_plain(cluster):
        marks["node.openshift.io/os_id"] = "rhcos"
    fields = {"spec": {"taints": [*machine.taints, NOT_READY]}, "status": {"capacity": CAPACITY}}
    cluster.api.create(new("Node", machine.name, labels=marks, **fields), "kubelet")
