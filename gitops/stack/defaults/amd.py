"""The defaults of a DeviceConfig."""

from gitops.catalog import releases
from gitops.stack.defaults.table import Defaults, under

_OPERANDS = ("devicePlugin", "metricsExporter", "configManager", "draDriver", "testRunner")
_EVICTIONS = "driver.upgradePolicy.nodeDrainPolicy driver.upgradePolicy.podDeletionPolicy"
_TEST_LOGS = "/var/log/amd-test-runner"
_EXPORTER_RESOURCES = {
    "limits": {"cpu": "2", "memory": "4G"},
    "requests": {"cpu": "500m", "memory": "512M"},
}
# These act only in a block that is switched on, and the server has then filled them in.
_OF_A_SWITCHED_BLOCK = (
    under(
        "metricsExporter",
        port=5000,
        serviceType="ClusterIP",
        podResourceAPISocketPath="/var/lib/kubelet/pod-resources",
        resource=_EXPORTER_RESOURCES,
    )
    | under("draDriver", enable=False)
    | under(
        "remediationWorkflow",
        autoStartWorkflow=True,
        maxParallelWorkflows=0,
        rebootTimeout="15m",
        ttlForFailedWorkflows="24h",
    )
)

DEVICE_CONFIG = Defaults(
    of_crd=_OF_A_SWITCHED_BLOCK
    | under("driver", enable=True, driverType="container")
    | under("driver.imageBuild", baseImageRegistry="docker.io")
    | under(
        "driver.upgradePolicy",
        maxParallelUpgrades=1,
        maxUnavailableNodes="25%",
        rebootRequired=True,
    )
    | under(_EVICTIONS, force=False, gracePeriodSeconds=-1, timeoutSeconds=300)
    | under("driver.upgradePolicy.nodeDrainPolicy", ignoreDaemonSets=True)
    | under(
        "devicePlugin",
        enableDevicePlugin=True,
        enableNodeLabeller=True,
        kubeletSocketPath="/var/lib/kubelet/device-plugins",
    )
    | under(" ".join(f"{name}.upgradePolicy" for name in _OPERANDS), maxUnavailable=1)
    | under("metricsExporter.prometheus.serviceMonitor", honorLabels=True)
    | under("testRunner.logsLocation", hostPath=_TEST_LOGS, mountPath=_TEST_LOGS),
    of_operator=_OF_A_SWITCHED_BLOCK
    | under("metricsExporter configManager testRunner remediationWorkflow", enable=False)
    | under("metricsExporter.prometheus.serviceMonitor metricsExporter.rbacConfig", enable=False)
    | under("metricsExporter.prometheus.serviceMonitor", honorLabels=True)
    | under("driver", blacklist=False, useSourceImage=False)
    | under(
        "driver.imageRegistryTLS driver.imageBuild.baseImageRegistryTLS",
        insecure=False,
        insecureSkipTLSVerify=False,
    ),
    # The operator follows a reference that is there, even one with no name.
    telling_blocks=frozenset(
        {"imageRegistrySecret", "config", "keySecret", "certSecret", "secret", "clientCAConfigMap"}
    ),
    since=under("devicePlugin", enableDevicePlugin=releases.AMD_PLUGIN_SWITCH),
)
