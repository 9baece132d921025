"""Reasons that any link can give, and those about groups as a whole."""

from gitops.contracts.expectations import Step
from gitops.contracts.reasons.registry import (
    Effect,
    Reason,
    blind_spot,
    excuse,
    failure,
    register,
    symptom,
    unknown,
    wait,
    warning,
)

PROVED = register(Reason("Proved", Effect.READY, "The evidence shows that this link holds."))
UNREAD = unknown(
    "EvidenceUnread",
    "Proof that the link needs was forbidden, not collected, or on a watch that has gone stale.",
    "Grant list on {resource}; for a dump, make it with gpu-gitops collect",
)
MALFORMED = unknown(
    "EvidenceMalformed",
    "A live object holds a field of the wrong type, so it proves nothing.",
    "Make a new dump with gpu-gitops collect, or judge the cluster itself",
)
UNSUPPORTED = unknown(
    "ModeNotJudged",
    "The manifests use a mode that is not judged to its end, such as Kata or a NicNodePolicy.",
    "Test the nodes with a workload",
)
API_NOT_SERVED = symptom(
    "ApiNotServed",
    "Git holds a kind that the cluster does not serve. Its operator is not installed, or, for "
    "MachineConfigs, the control plane is hosted and takes them through its NodePool.",
    "oc get crd {resource}",
)
MISSPELT_KIND = failure(
    "MisspeltKind",
    "An object in Git is nearly of a kind that we know, so no cluster takes it and no node has it.",
    "Correct its apiVersion or kind",
)
NOT_APPLIED = symptom(
    "NotApplied",
    "An object that the node depends on is not in the cluster as Git has it.",
    "Look at the last sync in Argo CD or Flux, and at the drift in this report",
)
NOT_RECONCILED = wait(
    "NotReconciled",
    "The operator has not acted on its object. An operator can run and make nothing.",
    "oc describe {resource} {name} -n {namespace}",
    Step.SYNC,
    "the object's last edit, else its Ready condition or its creation",
)
REJECTED = failure(
    "Rejected",
    "The operator refuses its object, or ignores it in favour of another.",
    "oc describe {resource} {name} -n {namespace}",
)
POLICY_NOT_READY = wait(
    "PolicyNotReady",
    "A cluster-wide policy is not ready. One node is enough for that, so other nodes stay Ready.",
    "oc describe {resource} {name}",
    Step.DRIVER,
    "the policy's Ready condition, else its last change",
)
SELECTOR_CONFLICT = failure(
    "SelectorConflict",
    "Two groups, or two objects that each want a node to themselves, select the same node.",
    "oc get node {node} --show-labels",
)
TOO_FEW_NODES = failure(
    "TooFewNodes",
    "A group's selector matches fewer nodes than its minNodes.",
    "oc get nodes -l {selector}",
)
NO_NODES_SELECTED = symptom(
    "NoNodesSelected",
    "An object in Git applies to no node at all.",
    "oc get nodes --show-labels",
)
NOTHING_TO_JUDGE = failure(
    "NothingToJudge",
    "The manifests hold no operator, driver or host setting, and name no node.",
    "Check the path, and the resources of its kustomization",
)

EXPLAINED_BY_EXCUSED_NODE = warning(
    "ExplainedByExcusedNode",
    "A cluster-wide status is bad, and only nodes that Git excuses account for it.",
    "Look again when those nodes are back",
)
TROUBLE_ELSEWHERE = warning(
    "TroubleElsewhere",
    "A cluster-wide status is bad, and nodes that it is not judged on account for it.",
    "oc describe node {name}",
)
OBJECT_FAILING = warning(
    "ObjectFailing",
    "An object in Git that no chain knows reports a failure in its own conditions.",
    "oc describe {resource} {name} -n {namespace}",
)
OUTSIDE_GROUPS = warning(
    "NodeOutsideGroups",
    "A node has GPUs and is in no group, so it is not judged.",
    "Add it under nodeGroups in the ConfigMap gpu-gitops-expectations",
    "Add it to a group in the spec",
)
GROUP_REMOVABLE = warning(
    "GroupRemovable",
    "Nothing is left of a group whose state is absent.",
    "Delete nodeGroups.{group} from the ConfigMap gpu-gitops-expectations",
    "Delete the group {group} from the spec",
)

MAINTENANCE = excuse(
    "Maintenance",
    "Git lists the node under maintenance. It keeps its state, and is left out of the top one.",
    "Remove the entry when the work is done",
)
JOINING = excuse(
    "Joining",
    "A new node is on its way into a selected group that has its minNodes Ready.",
    "Nothing, unless it fails or runs past the reboot and build deadlines together",
)
LEAVING = excuse(
    "Leaving",
    "A node is being removed from a selected group that has its minNodes Ready.",
    "Nothing, unless it is still there at the reboot deadline",
)

WORKLOAD_NOT_RUN = blind_spot(
    "WorkloadNotRun",
    "No workload is run: a device that is advertised as healthy can still fail under load.",
    "Run the vendor's diagnostics on the node",
)
KIND_NOT_JUDGED = blind_spot(
    "KindNotJudged",
    "Git holds device kinds that have no chain. Only their drift and own conditions are read.",
    "Name their resources in the expectations, so that they are counted",
)
NOT_COLLECTED = blind_spot(
    "NotCollected",
    "The dump lacks a list, or the cluster a kind, that could have counted against a link.",
    "Make the dump with gpu-gitops collect",
)
