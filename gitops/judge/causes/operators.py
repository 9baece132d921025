"""Why an operator does nothing with its object."""

from gitops.catalog import operators
from gitops.catalog.operators import Operator
from gitops.catalog.upgrade_states import FAILED, QUEUED, WAITS
from gitops.catalog.vendors import GPU_VENDORS
from gitops.contracts.reasons import common, drivers, host, networking, symptoms
from gitops.contracts.reasons.symptoms import IGNORED, NO_LABEL, NO_POD, NOT_INSTALLED
from gitops.judge.causes import sources
from gitops.judge.causes.case import Case, look_at, setting
from gitops.judge.causes.pods import memory_kill
from gitops.judge.causes.rules import Diagnosis, Table
from gitops.judge.context import Context
from gitops.judge.operands import containers
from gitops.judge.operands.pods import is_working, pod_failure
from gitops.kube import kinds
from gitops.kube.fields import Obj, text
from gitops.kube.objects import condition, key_of, labels_of, name_of, namespace_of, owner_of
from gitops.kube.quoting import some
from gitops.stack.charts import deployments_of
from gitops.stack.desired import operator_of
from gitops.stack.known_components import BY_OPERATOR, COMPONENTS

#: Those that come before what a component knows of its own operands, and those that come after.
first, rule = Table(), Table()
_BY_KMM = symptoms.of(drivers.IMAGE_BUILDING, drivers.MODULE_NOT_LOADED)
_UNANSWERED = (
    IGNORED
    | NOT_INSTALLED
    | NO_LABEL
    | _BY_KMM
    | symptoms.of(common.POLICY_NOT_READY, drivers.DRIVER_UPGRADING, drivers.DRIVER_UNOWNED)
    | symptoms.of(networking.SRIOV_SYNCING, networking.ATTACHMENT_MISSING)
)


def _subscription(context: Context, operator: Operator) -> Obj:
    live = context.snapshot.unnoted.known(kinds.SUBSCRIPTION)
    installed = (each for each in live if operator_of(each) is operator)
    return context.desired.subscription(operator) or next(installed, {})


@first(
    "OutsideOperatorNamespace",
    IGNORED | NO_POD | symptoms.NO_IMAGE | symptoms.NO_MODULE | symptoms.NO_VFS,
    "An object is in another namespace than its operator, which has its accounts only there.",
    "ROCm/gpu-operator#245",
)
def outside_namespace(case: Case) -> Diagnosis | None:
    owner = case.owner
    for component in COMPONENTS if owner else ():
        if component.operator and key_of(owner).is_a(*component.operator_namespace_kinds):
            subscription = case.context.once(_subscription, component.operator)
            installed = (
                [subscription]
                if subscription
                else _chart_deployments(case.context, component.operator)
            )
            home = namespace_of(installed[0]) if len(installed) == 1 else ""
            if home and namespace_of(owner) not in ("", home):
                return Diagnosis(
                    f"{key_of(owner)} is not in its operator's namespace, {home}",
                    f"Set {setting(owner, 'metadata.namespace')} to {home}",
                )
    return None


@rule(
    "OperatorGroupMissing",
    symptoms.INSTALLING,
    "OLM installs nothing in a namespace that has no OperatorGroup.",
    "operator-framework/olm-docs:content/en/docs/Tasks/install-operator-with-olm.md",
    late=True,
)
def group_missing(case: Case) -> Diagnosis | None:
    home = case.finding.names.get("namespace", "")
    if case.finding.names.get("resource") == kinds.DEPLOYMENT.resource:
        return None
    if home in ("", "default") or case.snapshot.all(kinds.OPERATOR_GROUP, home):
        return None
    return Diagnosis(f"{home} has no OperatorGroup", f"Add one OperatorGroup to {home}")


def _is_of(pod: Obj, deployment: str) -> bool:
    """A pod's name is cut short, and one Deployment's name may start with another's."""
    owner = owner_of(pod)
    if revision := labels_of(pod).get("pod-template-hash"):
        return owner.get("name") == f"{deployment}-{revision}"
    return name_of(pod).startswith(f"{deployment}-") and owner.get("kind") in (None, "ReplicaSet")


def broken_pod(context: Context, namespace: str, name: str) -> Obj:
    """A pod of a Deployment that has none working, if that pod has failed or has no node."""
    pods = [
        pod for pod in context.snapshot.unnoted.known(kinds.POD, namespace) if _is_of(pod, name)
    ]
    broken = (pod for pod in pods if trouble(pod))
    return {} if any(map(is_working, pods)) else next(broken, {})


def _chart_deployments(context: Context, operator: Operator) -> list[Obj]:
    return deployments_of(operator, context.snapshot.unnoted.known(kinds.DEPLOYMENT))


def broken_chart_pod(context: Context, operator: Operator) -> Obj:
    """The same, of an operator that a Helm chart has installed."""
    deployments = _chart_deployments(context, operator)
    pods = (broken_pod(context, namespace_of(each), name_of(each)) for each in deployments)
    return next(filter(None, pods), {})


def trouble(pod: Obj) -> str:
    """What is wrong with a pod, after its name. Empty if it may just be starting."""
    if failure := pod_failure(pod, f"pod {name_of(pod)}"):
        return failure.message
    if crashed := containers.crashed_container(pod):
        return f"pod {name_of(pod)}: {containers.describe_failure(crashed)}"
    unscheduled = text(condition(pod, "PodScheduled"), "message")
    return unscheduled and f"pod {name_of(pod)} has no node: {containers.quotable(unscheduled)}"


def _responsible(case: Case) -> list[Operator]:
    """The operators whose work the link waits for."""
    if NOT_INSTALLED.fits(case.link, case.finding.reason):
        home = case.finding.names.get("namespace")
        installed = ((o, case.context.once(_subscription, o)) for o in operators.OPERATORS)
        name = case.finding.names.get("name", "")
        return [
            o
            for o, subscription in installed
            if (subscription and namespace_of(subscription) == home)
            or name in map(name_of, _chart_deployments(case.context, o))
        ]
    if _BY_KMM.fits(case.link, case.finding.reason):
        return [operators.KMM]
    if NO_LABEL.fits(case.link, case.finding.reason):
        wanted = case.subject.labels or {}
        return [v.operator for v in GPU_VENDORS if v.present_label in wanted]
    resource = case.finding.names.get("resource")
    named = [c for c in COMPONENTS if any(kind.resource == resource for kind in c.kinds)]
    owning = [c for c in COMPONENTS if case.owner and key_of(case.owner).is_a(*c.kinds)]
    return [c.operator for c in named or owning if c.operator]


def _broken_operator(case: Case) -> tuple[Operator, Obj] | None:
    for operator in _responsible(case):
        subscription = case.context.once(_subscription, operator)
        home = namespace_of(subscription) if subscription else operator.namespace
        name = BY_OPERATOR[operator].deployment
        if name and (pod := case.context.once(broken_pod, home, name)):
            return operator, pod
        if pod := case.context.once(broken_chart_pod, operator):
            return operator, pod
    return None


@rule(
    "OperatorOutOfMemory",
    _UNANSWERED,
    "The operator's own pod is killed for its memory, as happens on large clusters.",
    sources.NVIDIA_TROUBLESHOOTING,
)
def operator_out_of_memory(case: Case) -> Diagnosis | None:
    if not ((broken := _broken_operator(case)) and (killed := memory_kill(broken[1]))):
        return None
    operator, field = broken[0], "spec.config.resources.limits.memory"
    subscription = case.context.once(_subscription, operator)
    in_spec = f"resources.limits.memory under operators.{operator.key}.config"
    where = (
        setting(subscription, field, in_spec) if subscription else f"{field} of its Subscription"
    )
    if not subscription and _chart_deployments(case.context, operator):
        where = "the operator's memory limit in the values of its chart"
    return Diagnosis(f"in the pod of the {operator.title}, {killed[1]}", f"Raise {where}")


@rule(
    "OperatorPodDown",
    _UNANSWERED,
    "The operator's own pod fails, or has no node.",
    "NVIDIA/gpu-operator#371",
)
def operator_pod_down(case: Case) -> Diagnosis | None:
    if not (broken := _broken_operator(case)):
        return None
    operator, pod = broken
    return Diagnosis(f"the {operator.title} is down: {trouble(pod)}", look_at(pod))


def _failed_upgrades(context: Context, label: str) -> list[str]:
    nodes = context.snapshot.unnoted.known(kinds.NODE)
    return [name_of(node) for node in nodes if labels_of(node).get(label) == FAILED]


@rule(
    "UpgradeStalled",
    symptoms.of(drivers.DRIVER_UPGRADING, host.OPERATOR_AT_WORK),
    "A driver upgrade stays at one step on the node, or waits behind a node on which it failed.",
    sources.NVIDIA_TROUBLESHOOTING,
    late=True,
)
def upgrade_stalled(case: Case) -> Diagnosis | None:
    for label in filter(None, (component.rollout.state_label for component in COMPONENTS)):
        state = text(case.node.labels, label)
        if state in WAITS:
            return Diagnosis(
                f"the upgrade is at {state}: the operator {WAITS[state]}",
                case.fill(
                    "Find the pod that it waits for: oc get pods --all-namespaces --field-selector "
                    "spec.nodeName={node}"
                ),
            )
        if state == QUEUED and (failed := case.context.once(_failed_upgrades, label)):
            evidence = f"it waits its turn behind {some(failed, 3)}, where the upgrade has failed"
            return Diagnosis(evidence, f"Mend the upgrade of {failed[0]}")
    return None


@rule(
    "ContainerCannotStart",
    symptoms.POD_FAILS,
    "The kubelet or the runtime refuses to start a container, which therefore has no log.",
    "NVIDIA/gpu-operator#246",
)
def cannot_start(case: Case) -> Diagnosis | None:
    status = containers.failing_container(case.pod)
    if not status or containers.has_log(case.pod) or not containers.last_words(status):
        return None
    evidence = (
        f"{text(status, 'name')} never ran, so the fault is in the pod's settings or the node"
    )
    return Diagnosis(evidence, look_at(case.pod))


@rule(
    "AwaitedPodFails",
    symptoms.POD_FAILS,
    "The pod only waits for a step at which another pod of the node fails.",
    "NVIDIA/gpu-operator#378",
)
def awaited_pod_fails(case: Case) -> Diagnosis | None:
    if not case.awaited:
        return None
    return Diagnosis(f"that step fails in {trouble(case.awaited)}", look_at(case.awaited))
