"""OLM, and the parts of OpenShift that operators depend on."""

from tests.constructed import changes as c
from tests.constructed.clusters import AMD
from tests.constructed.table import BOTH, NONE, On
from tests.constructed.world import JUST_NOW, LONG_AGO, manifest

on = On("amd_vf")
SUBSCRIPTION, CSV = (
    ("Subscription", "amd-gpu-operator"),
    ("ClusterServiceVersion", "amd-gpu-operator.v1"),
)
NOT_INSTALLED = c.put(*SUBSCRIPTION, "status.installedCSV", None)
MANUAL_PLAN = (
    c.put(*SUBSCRIPTION, "status.installPlanRef.name", "install-x"),
    c.store(
        manifest("InstallPlan", "install-x", AMD, spec={"approval": "Manual", "approved": False})
    ),
)

OPERATORS = [
    on.fault(
        "The operator's CSV has failed",
        "OperatorFailed",
        c.put(*CSV, "status.phase", "Failed"),
        nodes=BOTH,
    ),
    on.fault(
        "The CSV is gone, and the Subscription says AtLatestKnown",
        "OperatorFailed",
        c.delete(*CSV),
        nodes=BOTH,
    ),
    on.wait(
        "The operator is being upgraded",
        "OperatorInstalling",
        c.put(*CSV, "status", {"phase": "Installing", "lastTransitionTime": JUST_NOW}),
        nodes=BOTH,
    ),
    on.fault(
        "The install never ends",
        "OperatorInstalling",
        c.put(*CSV, "status", {"phase": "Pending", "lastTransitionTime": LONG_AGO}),
        nodes=BOTH,
    ),
    on.fault(
        "The namespace has two OperatorGroups",
        "OperatorGroupConflict",
        c.store(manifest("OperatorGroup", "console-made", AMD)),
        nodes=BOTH,
        says="console-made",
    ),
    on.fault(
        "The channel is not in the catalog",
        "SubscriptionFailed",
        NOT_INSTALLED,
        c.status(*SUBSCRIPTION, ResolutionFailed=True),
        nodes=BOTH,
        says="packagemanifest",
    ),
    on.fault(
        "An upgrade cannot be resolved, and the operator runs",
        "SubscriptionFailed",
        c.status(*SUBSCRIPTION, ResolutionFailed=True),
        nodes=NONE,
    ),
    on.fault(
        "The first install waits on a manual plan",
        "ApprovalRequired",
        NOT_INSTALLED,
        *MANUAL_PLAN,
        nodes=BOTH,
        says="install-x",
    ),
    on.fault(
        "The service CA is down",
        "ClusterOperatorDown",
        c.status("ClusterOperator", "service-ca", Available=False),
        nodes=NONE,
    ),
    on.fault(
        "The registry is removed, and still says Available",
        "RegistryUnavailable",
        c.put("Config", "", "spec.managementState", "Removed"),
        nodes=BOTH,
    ),
    on.fault(
        "The registry has two kinds of storage",
        "RegistryUnavailable",
        c.put("Config", "", "spec.storage.emptyDir", {}),
        nodes=BOTH,
    ),
    on.fault(
        "NFD's instance is degraded",
        "NotReconciled",
        c.status("NodeFeatureDiscovery", Available=False),
        nodes=NONE,
    ),
    on.fine(
        "An upgrade awaits approval",
        *MANUAL_PLAN,
        warning="UpgradeAwaitsApproval",
        says="install-x",
    ),
    on.fine(
        "An unrelated catalog is unhealthy",
        c.status(*SUBSCRIPTION, CatalogSourcesUnhealthy=True),
        warning="SubscriptionImpaired",
    ),
    on.fine(
        "What only explains failures was not collected",
        c.uncollected(
            "Event",
            "InstallPlan",
            "OperatorGroup",
            "ModuleBuildSignConfig",
            "ControllerRevision",
            "NodeFeature",
            "KubeVirt",
        ),
    ),
    on.fault(
        "The CSV is a copy from another namespace",
        "OperatorFailed",
        c.put(*CSV, "status.reason", "Copied"),
        nodes=BOTH,
    ),
    on.fault(
        "Only the Subscription's state says that an upgrade failed",
        "SubscriptionFailed",
        c.put(*SUBSCRIPTION, "status.state", "UpgradeFailed"),
        nodes=NONE,
    ),
    on.fine(
        "An upgrade is pending, and its plan was not collected",
        c.commit(*SUBSCRIPTION, "spec.installPlanApproval", "Manual"),
        c.put(*SUBSCRIPTION, "status.state", "UpgradePending"),
        *MANUAL_PLAN,
        c.unread("InstallPlan"),
        warning="UpgradeAwaitsApproval",
    ),
]
