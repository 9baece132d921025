"""Why an operator does nothing with its object."""

from gitops.catalog import operators
from gitops.catalog.operators import Operator
from gitops.catalog.vendors import GPU_VENDORS
from gitops.contracts.reasons import common, drivers, networking, symptoms
from gitops.contracts.reasons.symptoms import IGNORED, NO_LABEL, NO_POD, NOT_INSTALLED
from gitops.judge.causes import sources
from gitops.judge.causes.case import Case, command, logs, setting
from gitops.judge.causes.pods import memory_kill
from gitops.judge.causes.rules import Diagnosis, Table
from gitops.judge.context import Context
from gitops.judge.operands import containers
from gitops.judge.operands.pods import is_working, pod_failure
from gitops.kube import kinds
from gitops.kube.fields import Obj, text
from gitops.kube.objects import condition, key_of, name_of, namespace_of, owner_of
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
            home = namespace_of(subscription) if subscription else ""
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
    if home in ("", "default") or case.snapshot.all(kinds.OPERATOR_GROUP, home):
        return None
    return Diagnosis(f"{home} has no OperatorGroup", f"Add one OperatorGroup to {home}")


def broken_pod(context: Context, namespace: str, name: str) -> Obj:
    """A pod of a Deployment that has none working, if that pod has failed or has no node."""
    pods = [
        pod
        for pod in context.snapshot.unnoted.known(kinds.POD, namespace)
        if name_of(pod).startswith(f"{name}-") and owner_of(pod).get("kind") in (None, "ReplicaSet")
    ]
    broken = (pod for pod in pods if trouble(pod))
    return {} if any(map(is_working, pods)) else next(broken, {})


def trouble(pod: Obj) -> str:
    """What is wrong with a pod, after its name. Empty if it may just be starting."""
    if failure := pod_failure(pod, f"pod {name_of(pod)}"):
        return failure.message
    if crashed := containers.crashed_container(pod):
        return f"pod {name_of(pod)}: {containers.describe_failure(crashed)}"
    unscheduled = text(condition(pod, "PodScheduled"), "message")
    return unscheduled and f"pod {name_of(pod)} has no node: {containers.quotable(unscheduled)}"


def look_at(pod: Obj) -> str:
    if containers.last_end(containers.crashed_container(pod) or {}):
        return logs(pod)
    names = {"namespace": namespace_of(pod), "pod": name_of(pod)}
    return command("oc -n {namespace} describe pod {pod}", **names)


def _responsible(case: Case) -> list[Operator]:
    """The operators whose work the link waits for."""
    if NOT_INSTALLED.fits(case.link, case.finding.reason):
        home = case.finding.names.get("namespace")
        installed = ((o, case.context.once(_subscription, o)) for o in operators.OPERATORS)
        return [
            o
            for o, subscription in installed
            if subscription and namespace_of(subscription) == home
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
