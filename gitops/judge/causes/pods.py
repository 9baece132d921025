"""Why a pod is not made, not scheduled or not started, whichever operator it belongs to."""

import re

from gitops.contracts.reasons import pods, symptoms
from gitops.contracts.reasons.symptoms import (
    IGNORED,
    NO_IMAGE,
    NO_MODULE,
    NO_POD,
    POD_FAILS,
    REFUSED,
)
from gitops.judge.causes import sources
from gitops.judge.causes.case import Case, logs, look_at, setting
from gitops.judge.causes.rules import Diagnosis, Table
from gitops.judge.operands import containers
from gitops.judge.operands.missing_pods import foreign_taints
from gitops.judge.operands.pods import template_of
from gitops.kube import kinds
from gitops.kube.fields import Obj, dig, items, mapping, number, text
from gitops.kube.objects import condition, key_of, namespace_of
from gitops.kube.selectors import describe, describe_taint, lacking, untolerated
from gitops.stack.desired import is_rendered
from gitops.stack.kmm import Module

rule = Table()
_NAME = r'\\?"([a-z0-9][\w.-]*)\\?"'
_WAITS_FOR_AN_OBJECT = POD_FAILS | IGNORED | REFUSED | NO_IMAGE | NO_MODULE


def _absent_config_map(case: Case) -> tuple[str, str] | None:
    """Its name, and the namespace in which it is looked for."""
    home = namespace_of(case.pod) if case.pod else ""
    if named := case.search(rf"configmaps? {_NAME} not found"):
        name, home = named[1], home or (namespace_of(case.owner) if case.owner else "")
        return None if home and case.snapshot.peek(kinds.CONFIG_MAP, name, home) else (name, home)
    if containers.has_started_nothing(case.pod):
        made_from = {"spec": template_of(case.daemon_set)}
        mounts = containers.required_mounts(case.pod) or containers.required_mounts(made_from)
        wanted = [(name, home) for kind, name in mounts if kind == kinds.CONFIG_MAP.name]
    elif case.link == "Image":
        module, kernel = case.of(Module), case.node.info("kernelVersion")
        build = module.setting_for(kernel, "build") if module else None
        wanted = [(text(build, "dockerfileConfigMap", "name"), module.namespace)] if module else []
    elif case.finding.reason is pods.OPERAND_MISSING and case.link == "Driver":
        # The operator reads these to make the driver's DaemonSet.
        named_by = (name for each in case.placements[-1:] for name in each.config_maps())
        wanted = [(name, case.finding.names["namespace"]) for name in named_by]
    else:
        return None
    return next((place for place in wanted if case.lacks(kinds.CONFIG_MAP, *place)), None)


@rule(
    "ConfigMapMissing",
    _WAITS_FOR_AN_OBJECT,
    "A ConfigMap that a pod mounts, or that an operator's object names, is not in its namespace.",
    "NVIDIA/gpu-operator#412",
)
def config_map_missing(case: Case) -> Diagnosis | None:
    if not (absent := _absent_config_map(case)):
        return None
    name, home = absent[0], absent[1] or "the operator's namespace"
    evidence = f"ConfigMap {name} is not in {home}"
    in_git = case.context.desired.get(kinds.CONFIG_MAP, name)
    if other := in_git or case.snapshot.peek(kinds.CONFIG_MAP, name):
        if namespace_of(other) in ("", home):
            return Diagnosis(f"{evidence}, though Git has it", "Look at why the sync left it out")
        step = f"Set {setting(other, 'metadata.namespace')} to {home}"
        return Diagnosis(f"{evidence}, but in {namespace_of(other)}", step)
    naming = f", or correct its name in {key_of(case.owner)}" if case.owner else ""
    return Diagnosis(evidence, f"Add the ConfigMap {name} to {home}{naming}")


@rule(
    "SecretMissing",
    _WAITS_FOR_AN_OBJECT,
    "The kubelet or an operator does not find a Secret. Secrets themselves are never read.",
    sources.NVIDIA_RELEASE_NOTES,
)
def secret_missing(case: Case) -> Diagnosis | None:
    if not (named := case.search(rf"secrets? {_NAME} not found")):
        return None
    home = namespace_of(case.pod or case.owner or {"metadata": {}}) or "the operator's namespace"
    return Diagnosis(
        f"Secret {named[1]} is not in {home}", f"Create the Secret {named[1]} in {home}"
    )


rule.by_words(
    "HostPathMissing",
    POD_FAILS,
    "The node lacks a path that the pod mounts.",
    "NVIDIA/gpu-operator#2463",
    r"hostPath type check failed|failed to mkdir .?/sys/",
    "Correct the setting that names the path, or make the path on {node}",
)
rule.by_words(
    "RuntimeHandlerMissing",
    POD_FAILS,
    "The container runtime lacks the handler of the pod's RuntimeClass.",
    sources.NVIDIA_TROUBLESHOOTING,
    r"no runtime for .{1,60} is configured|failed to find runtime handler|RuntimeClass .{1,60} not "
    r"found",
    "Have the container toolkit run on {node}: it adds the handler. Then compare with: "
    "oc debug node/{node} -- chroot /host crio status config",
)


@rule(
    "PodSetUpFails",
    POD_FAILS | NO_MODULE,
    "The kubelet cannot mount a volume of the pod, or give it a network.",
    "NVIDIA/gpu-operator#692",
)
def set_up_fails(case: Case) -> Diagnosis | None:
    events = case.events("FailedMount", "FailedCreatePodSandBox")
    if not (events and containers.has_started_nothing(case.pod)):
        return None
    step = look_at(case.pod)
    return Diagnosis(f'the kubelet cannot set the pod up: "{containers.quotable(events[0])}"', step)


@rule(
    "PodCannotStop",
    symptoms.of(pods.POD_TERMINATING),
    "The runtime fails to stop the old pod, so no new one is made.",
    "NVIDIA/gpu-operator#399",
    late=True,
)
def cannot_stop(case: Case) -> Diagnosis | None:
    if not (events := case.events("FailedKillPod")):
        return None
    step = "Mend the runtime, or drain and reboot the node. Its log: "
    return Diagnosis(
        f'the kubelet cannot stop the pod: "{containers.quotable(events[0])}"',
        case.fill(step + "oc adm node-logs {node} -u crio"),
    )


def memory_kill(pod: Obj) -> tuple[str, str] | None:
    """The container that the kernel killed for its memory, and that in words."""
    for status in containers.statuses_of(pod):
        if not status.get("ready") and containers.last_end(status).get("reason") == "OOMKilled":
            name = text(status, "name")
            own = (each for each in items(pod, "spec", "containers") if each.get("name") == name)
            limit = dig(next(own, None), "resources", "limits", "memory")
            at_limit = f" at its memory limit of {limit}" if limit else ", out of memory"
            return name, f"container {name} was OOMKilled{at_limit}"
    return None


@rule("OutOfMemory", POD_FAILS, "A container is killed for its memory.", "NVIDIA/gpu-operator#2868")
def out_of_memory(case: Case) -> Diagnosis | None:
    if not (killed := memory_kill(case.pod)):
        return None
    where = f" in {key_of(case.owner)}" if case.owner else ""
    return Diagnosis(killed[1], f"Raise resources.limits.memory for {killed[0]}{where}")


@rule(
    "NamespaceSelectorAdded",
    POD_FAILS,
    "The namespace's or the cluster's default node selector keeps a pod off its own node.",
    "NVIDIA/gpu-operator#371",
)
def namespace_selector(case: Case) -> Diagnosis | None:
    own = mapping(template_of(case.daemon_set), "nodeSelector")
    added = lacking(lacking(mapping(case.pod, "spec", "nodeSelector"), case.node.labels), own)
    if not (added and case.daemon_set) or text(case.pod, "spec", "nodeName"):
        return None
    return Diagnosis(
        f"admission added the node selector {describe(added)}, which the node does not match",
        f"Give the Namespace {namespace_of(case.pod)} the annotation openshift.io/node-selector: "
        f'"", '
        "then delete the pod",
    )


def _refused_by_the_node(case: Case, pattern: str) -> re.Match[str] | None:
    scheduling = text(condition(case.pod, "PodScheduled"), "message")
    return re.search(pattern, f"{scheduling} {text(case.pod, 'status', 'reason')}")


@rule(
    "NodeFull",
    POD_FAILS,
    "The node has no CPU, memory or pod slot left for the pod.",
    sources.DEBUG_PODS,
)
def node_full(case: Case) -> Diagnosis | None:
    if not (short := _refused_by_the_node(case, r"(?:Insufficient |Too many |OutOf)([\w./-]*\w)")):
        return None
    step = "Move other pods off {node}, or lower what this one requests. To list them: "
    return Diagnosis(
        f"the node has too little {short[1]} left for the pod's request",
        case.fill(step + "oc describe node {node}"),
    )


rule.by_words(
    "PortTaken",
    POD_FAILS,
    "Something else on the node holds the pod's port.",
    sources.DEBUG_PODS,
    r"didn't have free ports|address already in use",
    "Stop the other listener, or give this operand another port. To find it: "
    "oc debug node/{node} -- chroot /host ss -ltnp",
)
rule.by_words(
    "WatchLimitReached",
    POD_FAILS,
    "The node is out of inotify watches or open files.",
    sources.AMD_LIMITATIONS,
    r"too many open files|inotify.{0,40}(limit|no space)",
    "Raise the sysctls fs.inotify.max_user_instances and fs.inotify.max_user_watches on {node}",
)
rule.by_words(
    "ModuleUnsigned",
    POD_FAILS | NO_MODULE,
    "Secure Boot refuses a module that no enrolled key has signed.",
    sources.KMM_DOCS + "secure_boot.md",
    r"Required key not available|Key was rejected by service|unsigned module",
    "Use a driver signed with a key that {node} has enrolled, or turn Secure Boot off. To see: "
    "oc debug node/{node} -- chroot /host mokutil --sb-state",
)
rule.by_words(
    "ModuleForOtherKernel",
    POD_FAILS | NO_MODULE,
    "The image has no module that was built for the node's kernel.",
    sources.KMM_DOCS + "kmod_image.md",
    r"Invalid module format|could not insert.*Exec format error|Module \S+ not found in directory",
    "Build the image for the node's kernel, and put that kernel's version in its tag",
)


@rule(
    "ProbeKillsContainer",
    POD_FAILS,
    "The kubelet restarts a container that does not pass its startup or liveness probe in time.",
    sources.NVIDIA_RELEASE_NOTES,
)
def probe_kills(case: Case) -> Diagnosis | None:
    failed = [words for words in case.events("Unhealthy") if re.match("Startup|Liveness", words)]
    unready = (s for s in containers.statuses_of(case.pod) if not s.get("ready"))
    # SIGKILL and SIGTERM. A container that exits by itself fails its probe too.
    killed = [s for s in unready if number(containers.last_end(s), "exitCode") in (137, 143)]
    if not (failed and killed):
        return None
    name = text(killed[0], "name")
    return Diagnosis(
        f'the kubelet killed {name}: "{containers.quotable(failed[0])}"',
        f"Give the probe more time if the log shows work under way: {logs(case.pod, name)} "
        f"--previous",
    )


@rule(
    "TolerationMissing",
    symptoms.of(pods.TAINT_NOT_TOLERATED),
    "The object that makes the pods does not tolerate a taint of the node.",
    sources.NVIDIA_TROUBLESHOOTING,
)
def toleration_missing(case: Case) -> Diagnosis | None:
    spec = template_of(case.daemon_set) or mapping(case.owner, "spec")
    tolerations = items(spec, "tolerations") or items(spec, "driver", "tolerations")
    taints = ", ".join(map(describe_taint, untolerated(foreign_taints(case.node), tolerations)))
    # An object's own driver is a second placement of the same manifest.
    firsts = {key_of(each.manifest): each for each in reversed(case.placements)}
    places = [
        f"{', '.join(fields)} of {key}"
        for key, each in sorted(firsts.items())
        if (fields := each.toleration_fields())
    ]
    if not (taints and places):
        return None
    where = "tolerateTaints in the spec" if is_rendered(case.owner) else " and ".join(places)
    return Diagnosis(
        f"the node has the taint {taints}",
        f"Tolerate {taints} under {where}, or remove the taint from the node",
    )


@rule(
    "ServiceAccountMissing",
    NO_POD | NO_MODULE,
    "The pods' ServiceAccount is not in their namespace, so none is made.",
    "ROCm/gpu-operator#533",
)
def service_account_missing(case: Case) -> Diagnosis | None:
    if case.pod or case.subject.labels or not (holder := case.daemon_set or case.owner):
        return None
    name = text(template_of(case.daemon_set), "serviceAccountName")
    if not case.daemon_set:
        name = text(case.owner, "spec", "moduleLoader", "serviceAccountName")
    if not case.lacks(kinds.SERVICE_ACCOUNT, name, home := namespace_of(holder)):
        return None
    return Diagnosis(
        f"its pods run as the service account {name}, which is not in {home}",
        f"Add the ServiceAccount {name} to {home}, with the right to use the privileged SCC",
    )
