"""What KMM and NVIDIA's operator leave undone after a change of driver or settings."""

from tests.constructed import changes as c
from tests.constructed import parts
from tests.constructed.amd_scenarios import BEHIND
from tests.constructed.clusters import AMD, DRIVER_LABELS, NVIDIA, amd_image
from tests.constructed.nvidia_scenarios import AUTOMATIC, NEW_IMAGE, NEW_VERSION, POLICY, UPGRADE
from tests.constructed.parts import KERNEL
from tests.constructed.table import BOTH, On
from tests.constructed.world import JUST_NOW, LONG_AGO, conditions, manifest, minutes_ago

cards, module = On("amd_containers"), On("kernel_module")
on, own = On("nvidia_rdma"), On("nvidia_mig")
KMM_LABEL = "kmm.node.kubernetes.io/"
OWNER = "nvidia.com/gpu-operator.driver.owner"
MANUAL = c.group(rollout="manual")
SIGNED = c.commit("DeviceConfig", "", "spec.driver.imageSign.keySecret.name", "key")


def _failed_builds(*versions):
    images = [{"image": amd_image(version), "status": "Failure"} for version in versions]
    return c.store(manifest("ModuleBuildSignConfig", "cards", AMD, status={"images": images}))


def _pulling(world):
    labels = {f"{KMM_LABEL}image-owner": "simple", f"{KMM_LABEL}pull-pod-type": "until-success"}
    spec = {"containers": [{"name": "puller", "image": f"quay.io/a/simple:{KERNEL}"}]}
    status = c.failing_status("ImagePullBackOff")
    world.store(manifest("Pod", "pull", "drivers", labels, spec=spec, status=status))
    world.set("ModuleImagesConfig", "simple", "status", None)


def _real_time(world):
    image = f"quay.io/a/simple:{KERNEL}_rt"
    mappings = [{"regexp": ".", "containerImage": "quay.io/a/simple:${KERNEL_FULL_VERSION}"}]
    world.commit("Module", "", "spec.moduleLoader.container.kernelMappings", mappings)
    world.set("Node", "gpu-1", "status.nodeInfo.kernelVersion", f"{KERNEL}+rt")
    states = world.get("ModuleImagesConfig")["status"]["imagesStates"]
    states.append({"image": image, "status": "Exists"})
    config = {"containerImage": image, "kernelVersion": f"{KERNEL}+rt"}
    c.loaded({"config": config}, "spec", "status")(world)


def _unmanaged(world):
    world.commit("DeviceConfig", "", "spec.driver", {"enable": False})
    c.host_everywhere(parts.host_spec())(world)


def _built(called, space, image, **order):
    spec = {"images": [{"image": image, **order}]}
    record = manifest("ModuleBuildSignConfig", called, space, spec=spec)
    record["metadata"]["managedFields"] = [{"time": LONG_AGO, "subresource": "status"}]
    return c.store(record, status={"images": [{"image": image, "status": "Success"}]})


def _dockerfile_edited(world):
    build = {"dockerfileConfigMap": {"name": "recipe"}}
    world.commit("Module", "", "spec.moduleLoader.container.build", build)
    live = world.sync(manifest("ConfigMap", "recipe", "drivers", data={"dockerfile": "FROM a"}))
    owned = {"f:data": {"f:dockerfile": {}}}
    live["metadata"]["managedFields"] = [{"time": minutes_ago(60), "fieldsV1": owned}]
    _built("simple", "drivers", f"quay.io/a/simple:{KERNEL}")(world)


KMM = [
    cards.wait(
        "Git asks for signing, and KMM has yet to sign the image",
        "ImageBuilding",
        _built("cards", AMD, amd_image("7.0")),
        SIGNED,
        c.touch("DeviceConfig"),
        nodes=BOTH,
    ),
    cards.fault(
        "Git has another signing key than the image",
        "ImageOutdated",
        _built("cards", AMD, amd_image("7.0"), sign={"keySecret": {"name": "old"}}),
        SIGNED,
        nodes=BOTH,
        says="not signed",
    ),
    module.fault(
        "The Dockerfile changed, and the image's tag did not",
        "ImageOutdated",
        _dockerfile_edited,
        nodes=BOTH,
    ),
    module.fine(
        "The Dockerfile and the Module went back to an earlier image",
        _dockerfile_edited,
        c.touch("Module", "", minutes_ago(59)),
    ),
    module.fault(
        "A hung KMM has not removed an in-tree module",
        "ModuleNotLoaded",
        c.commit("Module", "", "spec.moduleLoader.container.inTreeModulesToRemove", ["old"]),
        nodes=BOTH,
        says="removing old",
    ),
    cards.fault(
        "A failed build wrote off the image that Git went back to",
        "ImageWrittenOff",
        _failed_builds("7.0", "7.1"),
        nodes=BOTH,
        says="delete moduleimagesconfig cards",
    ),
    module.fault("A prebuilt image is not there", "ImagePullFailed", _pulling, nodes=BOTH),
    module.unknown(
        "A kernel mapping repeats too often to compile",
        "EvidenceMalformed",
        c.commit(
            "Module",
            "",
            "spec.moduleLoader.container.kernelMappings",
            [{"regexp": "z{99999999999}"}],
        ),
        nodes=BOTH,
    ),
    module.fine("The kernel's name has a plus in it", _real_time),
    cards.fault(
        "Git went to the inbox driver, and the operator kept its Module",
        "ModuleLeftBehind",
        _unmanaged,
        nodes=BOTH,
    ),
    cards.fine(
        "A held node's Module does not tolerate a cordon",
        *BEHIND,
        MANUAL,
        warning="PreviousDriver",
        says="a reboot or cordon would leave it with no driver",
    ),
    cards.fault(
        "A held node was cordoned, and KMM does not restore its driver",
        "DriverOutdated",
        *BEHIND,
        MANUAL,
        *(c.put("NodeModulesConfig", "gpu-1", half, None) for half in ("spec", "status")),
        says="is not loaded",
    ),
    cards.fault(
        "The upgrade's reboot pod cannot tolerate the node's taint",
        "RebootBlocked",
        c.put(
            "Node",
            "gpu-1",
            "spec.taints",
            [{"key": key, "effect": "NoSchedule"} for key in ("amd-gpu-driver-upgrade", "a/b")],
        ),
        c.store(manifest("Pod", "amd-gpu-operator-gpu-1-reboot-worker", AMD, spec={})),
        says="a/b",
    ),
    cards.fine(
        "KMM's unloader still retries after an uncordon",
        c.store(
            manifest("Pod", "kmm-worker-gpu-1-cards", AMD, {f"{KMM_LABEL}worker-action": "Unload"})
        ),
        warning="UnloadPending",
    ),
]


def _driver_env(**values):
    env = [{"name": name, "value": value} for name, value in values.items()]
    return c.operand_template("nvidia-driver", env=env)


def _parameters(*writes):
    def change(world):
        world.commit(*POLICY, "spec.driver.kernelModuleConfig.name", "parameters")
        live = world.sync(manifest("ConfigMap", "parameters", NVIDIA, data={"nvidia.conf": "a=1"}))
        owned = {"f:data": {"f:nvidia.conf": {}}}
        live["metadata"]["managedFields"] = [{"time": at, "fieldsV1": owned} for at in writes]
        template = world.get("DaemonSet", "nvidia-driver")["spec"]["template"]["spec"]
        template["volumes"] = [{"configMap": {"name": "parameters"}}]
        _driver_env(DRIVER_CONFIG_DIGEST="1")(world)

    return change


def _never_owned(world):
    selector = world.get("DaemonSet", "nvidia-driver")["spec"]["template"]["spec"]["nodeSelector"]
    selector[OWNER] = "new"
    world.label(OWNER, "new", "gpu-0")
    world.delete("Pod", "nvidia-driver-gpu-1")


def _queued_behind_an_orphan(world):
    pod = world.get("Pod", "nvidia-driver-gpu-1")
    orphan = manifest("Pod", "old", NVIDIA, DRIVER_LABELS, spec=pod["spec"], status=pod["status"])
    world.store(orphan)
    term = {"matchFields": [{"values": [pod["spec"].pop("nodeName")]}]}
    required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}
    pod["spec"]["affinity"] = {"nodeAffinity": required}
    pod["status"] = {"phase": "Pending"}
    world.set("Pod", "driver-gpu-0", "status.conditions", conditions(JUST_NOW, Ready=True))


def _mounting(key):
    volume = {"configMap": {"name": "earlier", "items": [{"key": key}]}}
    return c.put("DaemonSet", "nvidia-driver", "spec.template.spec.volumes", [volume])


def _hot_fixed(world):
    world.edit_git(*POLICY, "spec.driver.version", "570.1")
    rule = {"kind": "ClusterPolicy", "path": "spec.driver.version", "reason": "hot-fix"}
    world.expect["ignoreDrift"] = [rule]


NVIDIA_SETTINGS = [
    on.fine(
        "A reverted upgrade leaves a node in its queue",
        c.label(UPGRADE, "upgrade-required"),
        warning="UpgradeQueued",
    ),
    on.fine(
        "A hung operator has not given the driver a pull secret",
        c.commit(*POLICY, "spec.driver.imagePullSecrets", ["registry"]),
        _driver_env(OTHER="1"),
        warning="OperandNotAsInGit",
        says="pull secret registry",
    ),
    on.fine(
        "A hung operator has not given the validator a variable",
        c.commit(*POLICY, "spec.validator.env", [{"name": "FOO", "value": "bar"}]),
        c.put("DaemonSet", "operator-validator", "spec.template.spec.volumes", [{}]),
        warning="OperandNotAsInGit",
        says="FOO",
    ),
    on.fine(
        "A hung operator has not given the plugin its limits",
        c.commit(*POLICY, "spec.devicePlugin.resources.limits", {"memory": "1Gi", "cpu": 1}),
        c.operand_template(
            "device-plugin-daemonset",
            env=[{"name": "MIG_STRATEGY", "value": "single"}],
            resources={"limits": {"memory": "2Gi", "cpu": "1000m"}},
        ),
        warning="OperandNotAsInGit",
        says="Git's memory limits",
    ),
    on.fine(
        "An exporter that Git has turned off still runs",
        c.commit(*POLICY, "spec.dcgmExporter.enabled", False),
        warning="OperandNotAsInGit",
        says="still runs",
    ),
    on.fault(
        "A hung operator has not changed the module type",
        "NotReconciled",
        c.commit(*POLICY, "spec.driver.kernelModuleType", "open"),
        _driver_env(KERNEL_MODULE_TYPE="auto"),
        nodes=BOTH,
        says="KERNEL_MODULE_TYPE",
    ),
    on.fault(
        "A hung operator has not given the driver a variable, under a manual rollout",
        "NotReconciled",
        MANUAL,
        c.commit(*POLICY, "spec.driver.env", [{"name": "FOO", "value": "bar"}]),
        _driver_env(OTHER="1"),
        nodes=BOTH,
        says="FOO",
    ),
    on.fault(
        "A hung operator has kept the module type that Git dropped",
        "NotReconciled",
        c.commit(*POLICY, "spec.driver.kernelModuleType", None),
        _driver_env(KERNEL_MODULE_TYPE="open"),
        nodes=BOTH,
        says="earlier KERNEL_MODULE_TYPE",
    ),
    on.fault(
        "A hung operator has kept the parameters that Git dropped",
        "NotReconciled",
        _mounting("nvidia.conf"),
        nodes=BOTH,
        says="ConfigMap earlier",
    ),
    on.fine(
        "The driver has the default module type, and mounts a licence",
        c.commit(*POLICY, "spec.driver.kernelModuleType", None),
        _driver_env(KERNEL_MODULE_TYPE="auto"),
        _mounting("gridd.conf"),
    ),
    on.fault(
        "A hung operator has not given DOCA a variable",
        "NotReconciled",
        c.commit("NicClusterPolicy", "", "spec.ofedDriver.env", [{"name": "FOO", "value": "new"}]),
        c.operand_template("mofed", env=[{"name": "FOO", "value": "old"}]),
        nodes=BOTH,
        says="FOO",
    ),
    on.fault(
        "The driver still runs a sidecar that Git has dropped",
        "NotReconciled",
        c.commit(*POLICY, "spec.driver.rdma", None),
        nodes=BOTH,
        says="peermem",
    ),
    on.fault(
        "The parameters changed, and the driver's pod was only replaced",
        "ParametersNotLoaded",
        _parameters(minutes_ago(60)),
        c.status("Pod", "nvidia-driver-gpu-1", minutes_ago(5), Ready=True),
        c.status("Node", "gpu-0", minutes_ago(9), Ready=True),
        c.status("Pod", "nvidia-driver-gpu-0", minutes_ago(5), Ready=True),
    ),
    on.fine(
        "A syncer has adopted the parameters as they were",
        _parameters(minutes_ago(60 * 24 * 31), minutes_ago(60)),
    ),
    on.fault(
        "Sandbox workloads stop the automatic upgrade",
        "DriverOutdated",
        NEW_VERSION,
        AUTOMATIC,
        c.commit(*POLICY, "spec.sandboxWorkloads.enabled", True),
        c.new_revision("nvidia-driver", NEW_IMAGE, JUST_NOW),
        cause="MistakeInGit",
    ),
    own.fault("A node was listed late, and has no owner", "DriverOwnerMissing", _never_owned),
    own.wait(
        "The new driver's pod waits behind the ClusterPolicy's",
        "DriverUpgrading",
        _queued_behind_an_orphan,
        c.label(UPGRADE, "upgrade-required"),
    ),
    own.wait(
        "The operator has missed that the ClusterPolicy's pod is an orphan",
        "DriverUpgrading",
        _queued_behind_an_orphan,
        says=f"If that lasts: oc label node gpu-1 {UPGRADE}=upgrade-required --overwrite",
    ),
    on.wait(
        "A driver pod that was deleted by hand has cordoned the node",
        "OperatorAtWork",
        c.cordon(JUST_NOW),
        c.label("nvidia.com/gpu.deploy.device-plugin", "paused-for-driver-upgrade"),
    ),
    on.fine(
        "The operator lost a race to write",
        c.status(*POLICY, Error=(True, "ReconcileFailed", "the object has been modified; retry")),
    ),
    on.fine(
        "The driver came with the host",
        c.label("nvidia.com/gpu.deploy.driver", "pre-installed"),
        c.delete("Pod", "nvidia-driver-gpu-1"),
    ),
    on.fine("A hot-fix works, and Git excuses it", _hot_fixed),
    on.fault(
        "A hot-fix that Git excuses has not reached the node",
        "DriverOutdated",
        _hot_fixed,
        c.put(*POLICY, "spec.driver.version", "580.2"),
        c.new_revision("nvidia-driver", NEW_IMAGE),
        says="580.2",
    ),
]
