"""Why a node lacks a label: NFD does not run, has no rule that fits, or gives another."""

from collections.abc import Iterator
from difflib import get_close_matches

from gitops.catalog import charts, operators
from gitops.catalog import nfd as names
from gitops.catalog.vendors import BY_PCI_ID
from gitops.contracts.reasons import common, host, symptoms
from gitops.contracts.reasons.symptoms import NO_LABEL, NO_POD
from gitops.errors import BadInputError
from gitops.judge import nfd
from gitops.judge.causes.case import Case, look_at, setting
from gitops.judge.causes.operators import broken_chart_pod, broken_pod, trouble
from gitops.judge.causes.rules import Diagnosis, Table
from gitops.judge.context import Context
from gitops.judge.operands.containers import quotable
from gitops.judge.operands.missing_pods import foreign_taints, refusal, unselected
from gitops.judge.operands.pods import template_of
from gitops.judge.versions import running_openshift
from gitops.kube import kinds
from gitops.kube.fields import Obj, items, mapping, strings, text
from gitops.kube.objects import key_of
from gitops.kube.paths import dotted_path
from gitops.kube.quoting import some
from gitops.kube.selectors import describe, describe_taint, untolerated
from gitops.stack.charts import is_worker_config
from gitops.stack.nfd import (
    OPERAND_IMAGE,
    RULE_KINDS,
    LabelRule,
    Worker,
    config_path,
    pinned_image_defect,
    read_label_rules,
)

rule = Table()
_NFD_IS_IDLE = (
    NO_LABEL
    | symptoms.of(host.LABEL_STALE, host.DISCOVERY_DOWN)
    | symptoms.of(common.NOT_RECONCILED).at("Discovery")
)
_GUIDE = "kubernetes-sigs/node-feature-discovery:docs/usage/customization-guide.md"
_OPERATOR = "openshift/cluster-nfd-operator:"
_CHECKS = "NVIDIA/cloud-native-docs:openshift/troubleshooting-gpu-ocp.rst"


def _instance(context: Context) -> Obj:
    live = context.snapshot.unnoted.known(kinds.NODE_FEATURE_DISCOVERY)
    return next(iter(context.desired.of(kinds.NODE_FEATURE_DISCOVERY) or live), {})


def _worker_config(context: Context) -> Obj:
    """What configures NFD's worker. Of a chart's ConfigMaps, only Git's are read whole."""
    of_charts = list(filter(is_worker_config, context.desired.of(kinds.CONFIG_MAP)))
    return context.once(_instance) or (of_charts[0] if len(of_charts) == 1 else {})


def _label_rules(context: Context) -> list[LabelRule]:
    """Git's rules, and the live ones that Git does not hold."""
    every = (*RULE_KINDS, kinds.NODE_FEATURE_DISCOVERY)
    live = [obj for kind in every for obj in context.snapshot.unnoted.known(kind)]
    of_charts = filter(is_worker_config, context.desired.of(kinds.CONFIG_MAP))
    holders = {key_of(obj): obj for obj in (*live, *context.desired.of(*every), *of_charts)}
    try:
        return [each for obj in holders.values() for each in read_label_rules(obj)]
    except BadInputError:
        return []


def _waits_for_nfd(case: Case) -> bool:
    if not NO_LABEL.fits(case.link, case.finding.reason):
        return True
    given = {label for each in case.context.once(_label_rules) for label in each.labels}
    return any(
        key.startswith(names.LABEL_PREFIX) or key in given for key in case.subject.labels or ()
    )


def _broken_master(case: Case) -> Obj:
    if case.finding.reason is host.DISCOVERY_DOWN or not _waits_for_nfd(case):
        return {}
    home = case.context.once(nfd.home)
    return case.context.once(broken_pod, home, "nfd-master") or case.context.once(
        broken_chart_pod, operators.NFD
    )


def _broken_worker(case: Case) -> Obj:
    worker = nfd.worker_of(case.context, case.node) if _waits_for_nfd(case) else None
    return worker if worker and trouble(worker) else {}


@rule(
    "NfdImagePinned",
    _NFD_IS_IDLE,
    "NFD's pods fail on an operand image that is not the one of this OpenShift.",
    "redhat-cop/gitops-catalog#376",
)
def image_pinned(case: Case) -> Diagnosis | None:
    instance, pod = case.context.once(_instance), _broken_master(case) or _broken_worker(case)
    if not (pod and (defect := pinned_image_defect(instance, running_openshift(case.context)))):
        return None
    where = setting(instance, "spec.operand.image", "operators.nfd.image")
    return Diagnosis(f"{trouble(pod)}; {defect}", f"Remove {where}, so that the operator picks it")


@rule(
    "NfdMasterDown",
    _NFD_IS_IDLE,
    "nfd-master, which writes every node's labels, fails or has no node.",
    "ROCm/gpu-operator#132",
)
def master_down(case: Case) -> Diagnosis | None:
    pod = _broken_master(case)
    image = text(case.context.once(_instance), *OPERAND_IMAGE)
    pinned = f"; it runs {image}, which operand.image pins" if image else ""
    return Diagnosis(f"NFD labels no node: {trouble(pod)}{pinned}", look_at(pod)) if pod else None


@rule("NfdWorkerFails", _NFD_IS_IDLE, "The node's NFD worker fails.", _CHECKS)
def worker_fails(case: Case) -> Diagnosis | None:
    pod = _broken_worker(case)
    return (
        Diagnosis(f"NFD does not look at the node: {trouble(pod)}", look_at(pod)) if pod else None
    )


@rule(
    "NfdWorkerKeptOff",
    _NFD_IS_IDLE,
    "A taint or a selector keeps NFD's worker off the node.",
    "kubernetes-sigs/node-feature-discovery-operator#239",
)
def worker_kept_off(case: Case) -> Diagnosis | None:
    workers, instance = case.context.once(nfd.workers), case.context.once(_instance)
    if not (
        workers and (instance or case.context.is_plain) and case.node.name and _waits_for_nfd(case)
    ):
        return None
    if nfd.worker_of(case.context, case.node):
        return None
    if left_out := unselected(workers, case.node):
        where = (
            setting(instance, "spec.operand.workerNodeSelector")
            if instance
            else "worker.nodeSelector of NFD's chart"
        )
        return Diagnosis(f"NFD's worker does not select the node: {left_out}", f"Widen {where}")
    if taints := untolerated(foreign_taints(case.node), items(template_of(workers), "tolerations")):
        said = ", ".join(map(describe_taint, taints))
        where = (
            setting(instance, "spec.operand.workerTolerations", "operators.nfd.tolerateTaints")
            if instance
            else "worker.tolerations of NFD's chart"
        )
        return Diagnosis(f"NFD's worker does not tolerate {said}", f"Tolerate {said} under {where}")
    return None


@rule(
    "NfdWorkerRefused",
    _NFD_IS_IDLE,
    "Admission refuses the pods of NFD's worker.",
    "NVIDIA/gpu-operator#48",
)
def worker_refused(case: Case) -> Diagnosis | None:
    workers = case.context.once(nfd.workers)
    if not (workers and case.node.name and _waits_for_nfd(case)):
        return None
    refused = refusal(case.context, workers, names.WORKER_DAEMON_SET)
    if not refused or nfd.worker_of(case.context, case.node):
        return None
    return Diagnosis(
        f'{names.WORKER_DAEMON_SET} gets no pod: "{quotable(refused.subject.said)}"',
        f"Have its pods admitted, as the event says: {refused.reason.next(**refused.names)}",
    )


@rule(
    "NfdNotStarted",
    NO_LABEL,
    "The cluster has no NodeFeatureDiscovery, so NFD labels nothing.",
    _CHECKS,
)
def not_started(case: Case) -> Diagnosis | None:
    is_labelled = any(key.startswith(names.LABEL_PREFIX) for key in case.node.labels)
    if is_labelled or not _waits_for_nfd(case) or case.snapshot.all(kinds.NODE_FEATURE_DISCOVERY):
        return None
    if case.context.is_plain:
        case.snapshot.require(kinds.DAEMON_SET, "", describe(charts.NFD))
        missing = Diagnosis(
            "no NFD worker runs in the cluster",
            "Install NFD, or turn it on in the operator's chart",
        )
        return None if case.context.once(nfd.workers) else missing
    evidence = "the cluster has no NodeFeatureDiscovery, and the node has no label from NFD"
    if case.context.once(_instance):
        return Diagnosis(evidence, "Look at why the sync left out the NodeFeatureDiscovery in Git")
    home = case.context.once(nfd.home)
    return Diagnosis(evidence, f"Install NFD's operator, and add a NodeFeatureDiscovery to {home}")


def _givers(case: Case) -> list[LabelRule]:
    wanted = (case.subject.labels or {}).items()
    return [each for each in case.context.once(_label_rules) if wanted & each.labels.items()]


@rule(
    "NfdRuleMissesDevice",
    NO_LABEL,
    "The NFD rule that gives the label lists other PCI ids than the node's card has.",
    "ROCm/gpu-operator:docs/installation/openshift-olm.md",
)
def rule_misses_device(case: Case) -> Diagnosis | None:
    givers = _givers(case)
    if not (givers and all(each.pci_values.get("device") for each in givers)):
        return None
    vendors = {vendor for each in givers for vendor in each.pci_values.get("vendor", ())}
    listed = sorted({device for each in givers for device in each.pci_values["device"]})
    has = [pci_id for vendor in sorted(vendors) for pci_id in case.seen.of_vendor(vendor)]
    if not has or any(pci_id.partition(":")[2] in listed for pci_id in has):
        return None
    holder = givers[0].manifest
    return Diagnosis(
        f"{key_of(holder)} gives it for the devices {some(listed, 6)}, and the node has "
        f"{some(has, 4)}",
        f"Add the card's id to {setting(holder, 'the rules', 'gpu.model or gpu.deviceIds')}",
    )


@rule(
    "NfdSkipsDeviceClass",
    NO_LABEL,
    "NFD sees the device, and its worker's config does not label that PCI class.",
    "kubernetes-sigs/node-feature-discovery:docs/reference/worker-configuration-reference.md",
)
def skips_class(case: Case) -> Diagnosis | None:
    instance = case.context.once(_worker_config)
    values = [v for label in case.subject.labels or () for v in names.pci_label_values(label)]
    devices = [pci_id for vendor in values for pci_id in case.seen.of_vendor(vendor)]
    classes = sorted({case.seen.classes.get(pci_id, "") for pci_id in devices})
    if not (instance and classes and all(classes)) or Worker(instance).covers(*classes):
        return None
    where = setting(instance, dotted_path(config_path(instance)), "operators.nfd.workerConfig")
    return Diagnosis(
        f"the node's {some(devices, 3)} has the class {', '.join(classes)}, which NFD's "
        "deviceClassWhitelist lacks",
        f"Add {classes[0]} to sources.pci.deviceClassWhitelist in {where}",
    )


@rule(
    "SelectorNearMiss",
    NO_LABEL | NO_POD,
    "A selector asks for a label that the node has in another spelling or with another value.",
    "NVIDIA/gpu-operator#371",
    late=True,
)
def near_miss(case: Case) -> Diagnosis | None:
    wanted = case.subject.labels or {}
    named = [p for p in case.context.stack.placements if p.manifest is case.subject.manifest]
    own = [p.manifest for p in (*named, *case.placements) if wanted.items() & p.selector.items()]
    for key, value in sorted(wanted.items()) if own else ():
        name = key.rpartition("/")[2]
        by_name = {other.rpartition("/")[2]: other for other in case.node.labels}
        # An id that differs by one digit is another device, not a slip.
        is_id = names.pci_label_values(key)
        close = [] if is_id else get_close_matches(name, by_name, n=1, cutoff=0.85)
        if has := key if key in case.node.labels else by_name[close[0]] if close else "":
            found = describe({has: case.node.labels[has]})
            return Diagnosis(
                f"{key_of(own[0])} asks for {key}={value}, and the node has {found}",
                f"Correct the selector of {key_of(own[0])}, or the node's label",
            )
    return None


@rule(
    "NoRuleGivesLabel",
    NO_LABEL,
    "The label is one that only an NFD rule gives, and the cluster has no such rule.",
    _GUIDE,
)
def no_rule(case: Case) -> Diagnosis | None:
    live = [obj for kind in RULE_KINDS for obj in case.snapshot.all(kind)]
    rules = case.context.once(_label_rules)
    # An older dump holds no rule's content.
    if not all("spec" in obj for obj in live) or any(each.is_templated for each in rules):
        return None
    given = {label for each in rules for label in each.labels}
    unruled = [
        k for k in case.subject.labels or () if names.FROM_A_RULE.match(k) and k not in given
    ]
    instance = case.context.once(_worker_config)
    if not (unruled and instance) or case.is_on_other_nodes(unruled[0]):
        return None
    gpus = [pci_id for vendor in BY_PCI_ID for pci_id in case.seen.of_vendor(vendor)]
    return Diagnosis(
        f"no NodeFeatureRule or worker config in the cluster gives {unruled[0]}",
        f"Add a NodeFeatureRule that gives it for {some(gpus, 3) or 'the PCI id of the card'}",
    )


def _term(term: Obj) -> str:
    tests = (
        " ".join((name, text(test, "op"), some(strings(test, "value"), 4, "|"))).strip()
        if isinstance(test, dict)
        else f"{name} {test}"
        for name, test in mapping(term, "matchExpressions").items()
    )
    return f"{text(term, 'feature')} ({', '.join(tests)})"


def rules_asked(case: Case) -> Iterator[str]:
    """What the rule that gives a missing label asks, beside the devices that the node has."""
    for giver in _givers(case)[:1]:
        matchers = (giver.source, *items(giver.source, "matchAny"))
        terms = [_term(term) for matcher in matchers for term in items(matcher, "matchFeatures")]
        if terms:
            yield f"{key_of(giver.manifest)} gives it for {some(terms, 3)}"
        vendors = sorted({*giver.pci_values.get("vendor", ()), *BY_PCI_ID})
        has = [
            f"{pci_id} (class {case.seen.classes.get(pci_id) or 'unknown'})"
            for vendor in vendors
            for pci_id in case.seen.of_vendor(vendor)
        ]
        if has and giver.pci_values:
            yield f"the node has {some(has, 4)}"
