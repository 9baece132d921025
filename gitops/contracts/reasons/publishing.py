"""Reasons that concern the verdict itself: it could not be made, or cannot be trusted."""

from gitops.contracts.reasons.registry import failure, unknown

#: The link under which a reader reports a published verdict that cannot be trusted.
VERDICT_LINK = "Verdict"

MANIFESTS_DO_NOT_BUILD = unknown(
    "ManifestsDoNotBuild",
    "The tracked commit gives no manifests to judge by.",
    "Run gpu-gitops check on that commit, and mend or revert it",
)
CLUSTER_UNREACHABLE = unknown(
    "ClusterUnreachable",
    "The API server did not answer, or refused the credentials.",
    "oc get --raw /readyz",
)
VERDICT_EXPIRED = unknown(
    "VerdictExpired",
    "The reconciler has missed two heartbeats, so its last verdict says nothing about today.",
    "oc -n gpu-gitops get pods",
)
REPOSITORY_UNREACHABLE = unknown(
    "RepositoryUnreachable",
    "The tracked branch cannot be fetched, so what Git holds now is not known.",
    "Check the repository's URL, the branch and the reconciler's credentials",
)
FLAPPING = failure(
    "Flapping",
    "The node failed in the same way four times within the flap window. It stays NotReady until "
    "its state has held for a whole window.",
    "oc describe node {node}",
)
RECONCILER_FAILED = unknown(
    "ReconcilerFailed",
    "The reconciler met a bug of its own, and stopped. Please report the end of its log.",
    "oc -n gpu-gitops logs --previous deployment/gpu-gitops-reconciler",
)
NO_VERDICT = unknown(
    "NoVerdict",
    "Git holds no verdict for the cluster.",
    "Check the name, --status-repo and --status-branch, and that the reconciler runs",
)
VERDICT_UNREADABLE = unknown(
    "VerdictUnreadable",
    "The cluster's verdict.json is damaged, contradicts itself, or has a newer format.",
    "Upgrade gpu-gitops, or wait for the reconciler to replace a damaged file",
)
VERDICT_NOT_LIVE = unknown(
    "VerdictNotLive",
    "The verdict has no validUntil. It is a record from a pull request, not a live state.",
    "Leave out --status-branch, to read the cluster's own status branch",
)
NODE_NOT_JUDGED = unknown(
    "NodeNotJudged",
    "In a history: the verdicts no longer list the node, since it left the cluster or its group.",
    "oc get nodes",
)
REVISION_NOT_JUDGED = unknown(
    "RevisionNotJudged",
    "The verdict is about other manifests than the ones that the revision builds.",
    "Merge the revision into the tracked branch, and give --wait",
)
