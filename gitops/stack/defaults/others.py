"""The defaults of the kinds that belong to no GPU vendor."""

from typing import Any

from gitops.kube.fields import Obj
from gitops.kube.paths import without
from gitops.stack.defaults.table import IGNORED, Defaults, under

# KMM loads a module again when its `imagePullPolicy` is first stated, whatever that says.
MODULE = Defaults(
    of_crd=under("moduleLoader.container.modprobe", dirName="/opt"),
    # A mapping's own block, even an empty one, stands in for the container's.
    telling_blocks=frozenset(
        {"selector", "imageRepoSecret", "build", "sign", "registryTLS", "inTreeModulesToRemove"}
    ),
)

NIC_CLUSTER_POLICY = Defaults(
    of_crd=under("ofedDriver", forcePrecompiled=False, terminationGracePeriodSeconds=300)
    | under("ofedDriver.upgradePolicy", autoUpgrade=False, maxParallelUpgrades=1, safeLoad=False)
    | under(
        "ofedDriver.upgradePolicy.drain",
        enable=True,
        force=False,
        deleteEmptyDir=False,
        timeoutSeconds=300,
    )
    | under("ofedDriver.upgradePolicy.waitForCompletion", timeoutSeconds=0)
    | under("ibKubernetes", periodicUpdateSeconds=5),
    of_operator=under("ofedDriver.upgradePolicy.waitForCompletion", timeoutSeconds=0)
    | under("rdmaSharedDevicePlugin sriovDevicePlugin", useCdi=False)
    | under("nvIpam", enableWebhook=False),
    telling_blocks=frozenset({"nodeAffinity"}),
)


def _without_port_zero(spec: Obj) -> Obj:
    operand = spec.get("operand")
    is_zero = isinstance(operand, dict) and operand.get("servicePort") == 0
    return without(spec, ("operand", "servicePort")) if is_zero else spec


NODE_FEATURE_DISCOVERY = Defaults(
    of_operator=under("operand", servicePort=12000) | under("", topologyupdater=IGNORED),
    in_context=_without_port_zero,
    telling_blocks=frozenset({"workerConfig", "configData"}),
)

SRIOV_NODE_POLICY = Defaults(
    of_crd=under("", deviceType="netdevice"),
    telling_blocks=frozenset({"nicSelector", "nodeSelector"}),
)
OPERATOR_GROUP = Defaults(
    of_operator=under("", upgradeStrategy="Default"), telling_blocks=frozenset({"selector"})
)
SUBSCRIPTION = Defaults(
    of_operator=under("", installPlanApproval="Automatic"),
    # What `config` states replaces what the operator's own Deployment has.
    telling_blocks=frozenset({"config"}),
)


def _sorted_values(value: Any) -> Any:
    """A selector's `values` are a set."""
    if isinstance(value, list):
        return [_sorted_values(item) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        key: sorted(child, key=str)
        if key == "values" and isinstance(child, list)
        else _sorted_values(child)
        for key, child in value.items()
    }


MACHINE_CONFIG_POOL = Defaults(
    of_operator=under("", paused=False, maxUnavailable=1),
    in_context=_sorted_values,
    telling_blocks=frozenset({"nodeSelector", "machineConfigSelector"}),
)
