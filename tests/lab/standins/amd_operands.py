"""The AMD GPU operator's DaemonSets: device plugin, labeller, exporter and config manager."""

from tests.lab.daemon_sets import container, daemon_set, mounting
from tests.lab.objects import dig, name, namespace
from tests.lab.standins.amd_driver import PARTITION_TOLERATION, driver_type, has_module
from tests.lab.standins.kmm_nodes import ready_label

PLUGIN_IMAGE = "rocm/k8s-device-plugin:rhubi-latest"
AWAIT_DRIVER = {
    "container": "until [ -d /sys/module/amdgpu ]; do sleep 2; done",
    "vf-passthrough": "until [ -d /sys/module/gim ]; do sleep 2; done",
    "pf-passthrough": "true",
}


def _switch(config, key):
    """On by default, but only where the parent object exists."""
    return dig(config, f"spec.devicePlugin.{key}", "devicePlugin" in config["spec"])


def has_plugin(config):
    return _switch(config, "enableDevicePlugin")


def daemon_sets(config):
    spec, mode = config["spec"], driver_type(config)
    plugin, exporter, manager = (
        spec.get(k, {}) for k in ("devicePlugin", "metricsExporter", "configManager")
    )
    loaded = {ready_label(namespace(config), name(config)): ""} if has_module(config) else {}
    init_image = dig(spec, "commonConfig.initContainerImage")

    def operand(suffix, main, section, tolerations, needs=loaded, **pod):
        shared = suffix in ("device-plugin", "node-labeller")
        marks = {"daemonset-name": name(config)} | (
            {} if shared else {"app.kubernetes.io/name": suffix}
        )
        return daemon_set(
            config,
            f"{name(config)}-{suffix}",
            namespace(config),
            [main],
            pod_labels=marks,
            strategy=dig(section, "upgradePolicy.upgradeStrategy"),
            initContainers=[container("driver-init", init_image, AWAIT_DRIVER[mode])],
            nodeSelector=(section.get("selector") or spec.get("selector", {})) | needs,
            tolerations=tolerations or [],
            **pod,
        )

    result = {}
    if has_plugin(config):
        arguments = {} if mode == "container" else {"resource_naming_strategy": "mixed"}
        arguments |= plugin.get("devicePluginArguments", {})
        script = "./k8s-device-plugin" + "".join(f" -{k}={v}" for k, v in arguments.items())
        main = container("device-plugin", plugin.get("devicePluginImage", PLUGIN_IMAGE), script)
        result["devicePlugin"] = operand(
            "device-plugin", main, plugin, plugin.get("devicePluginTolerations")
        )
    if _switch(config, "enableNodeLabeller"):
        main = container("node-labeller-container", plugin.get("nodeLabellerImage"))
        result["labeller"] = operand(
            "node-labeller", main, plugin, plugin.get("nodeLabellerTolerations"), {}
        )
    if exporter.get("enable"):
        main = container("metrics-exporter-container", exporter.get("image"))
        result["metricsExporter"] = operand(
            "metrics-exporter", main, exporter, exporter.get("tolerations")
        )
    if manager.get("enable"):
        main = container("device-config-manager-container", manager.get("image"))
        profiles = dig(manager, "config.name", "default-dcm-config")
        volumes = mounting(main, profiles, "/etc/config-manager/")
        tolerations = [PARTITION_TOLERATION, *manager.get("configManagerTolerations", [])]
        result["configManager"] = operand(
            "device-config-manager", main, manager, tolerations, **volumes
        )
    if dig(spec, "draDriver.enable"):
        section = spec["draDriver"]
        main = container("plugin", section.get("image"))
        result["dra"] = operand("dra-driver", main, section, section.get("tolerations"))
    return result
