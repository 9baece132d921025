"""Reasons about OpenShift's own operators, its registry, and OLM."""

from gitops.contracts.expectations import Step
from gitops.contracts.reasons.registry import blind_spot, failure, wait, warning

CLUSTER_OPERATOR_DOWN = failure(
    "ClusterOperatorDown",
    "A part of OpenShift that installs or builds depend on is absent, unavailable or degraded.",
    "oc describe clusteroperator {name}",
)
REGISTRY_UNAVAILABLE = failure(
    "RegistryUnavailable",
    "Driver images go to the internal registry, which is removed or has no single storage.",
    "Set spec.managementState and spec.storage of configs.imageregistry.operator.openshift.io "
    "cluster, or give the driver an image in another registry",
    "Set openshift.imageRegistry in the spec, or give the driver an image in another registry",
)
OPERATOR_INSTALLING = wait(
    "OperatorInstalling",
    "OLM is installing or upgrading the operator, or its chart's Deployment is not yet up.",
    "oc -n {namespace} get subscriptions.operators.coreos.com,installplan,csv",
    Step.INSTALL,
    "the CSV's last success or first phase, else the Subscription's last change",
)
OPERATOR_FAILED = failure(
    "OperatorFailed",
    "The operator's ClusterServiceVersion has failed, keeps timing out, or is gone. Or its chart's "
    "Deployment is stuck or scaled to zero.",
    "oc -n {namespace} describe csv {name}",
)
SUBSCRIPTION_FAILED = failure(
    "SubscriptionFailed",
    "OLM cannot resolve or install what the Subscription asks for. An operator that is installed "
    "already keeps working, and so do its nodes.",
    "oc get packagemanifest {package} -o jsonpath='{{.status.channels[*].name}}'",
)
OPERATOR_GROUP_CONFLICT = failure(
    "OperatorGroupConflict",
    "The operator's namespace has no OperatorGroup, or more than one.",
    "oc -n {namespace} get operatorgroups",
)
_APPROVE = (
    "oc -n {namespace} patch installplan {name} --type merge "
    """-p '{{"spec":{{"approved":true}}}}'"""
)
APPROVAL_REQUIRED = failure(
    "ApprovalRequired", "The operator's first install waits for a person to approve it.", _APPROVE
)
UPGRADE_AWAITS_APPROVAL = warning(
    "UpgradeAwaitsApproval", "The operator works, and an upgrade waits for approval.", _APPROVE
)
SUBSCRIPTION_IMPAIRED = warning(
    "SubscriptionImpaired",
    "The operator works, but its InstallPlan is gone, or a catalog or another Subscription fails.",
    "oc -n {namespace} describe subscriptions.operators.coreos.com {name}",
)
OPERATOR_NOT_SEEN = blind_spot(
    "OperatorNotSeen",
    "Git does not install this operator, and no CSV or Deployment of it was found. Only its work "
    "is judged.",
    "Give the operator's namespace in the spec, or under operatorNamespaces in the expectations",
)
OPENSHIFT_DIFFERS = warning(
    "OpenShiftDiffers",
    "The cluster runs another OpenShift version than the manifests were made for.",
    "Set openshift to {version} in the ConfigMap gpu-gitops-expectations",
    "Set openshift.version to {version} in the spec, render, and read the plan",
)
OPERATOR_UNSUPPORTED = warning(
    "OperatorUnsupported",
    "An operator's installed release does not declare the OpenShift version that the cluster runs.",
    "Choose a release that does, by spec.channel of the Subscription {name}",
    "Choose a release that does, by operators.{key}.channel in the spec",
)
