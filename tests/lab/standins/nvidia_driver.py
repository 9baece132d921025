"""NVIDIA's driver DaemonSets, one for each OS build, from ClusterPolicy or from NVIDIADrivers."""

from dataclasses import replace

from tests.lab import claims
from tests.lab.containers import environment
from tests.lab.daemon_sets import REQUIRED, container, daemon_set, is_available, mounting
from tests.lab.hardware import RELEASES, UBUNTU
from tests.lab.objects import dig, digest, has_labels, labels, name, namespace
from tests.lab.standins import driver_upgrades, nvidia_dra, olm
from tests.lab.standins.nfd import PREFIX as FEATURE
from tests.lab.standins.nvidia_operands import DEPLOY, GPU_TOLERATION, is_enabled, tolerations

PACKAGE = "gpu-operator-certified"
OS_RELEASE = f"{FEATURE}system-os_release."
OS_ID = "feature.node.kubernetes.io/system-os_release.ID"
OSTREE, KERNEL = f"{OS_RELEASE}OSTREE_VERSION", f"{FEATURE}kernel-version.full"
OWNER = "nvidia.com/gpu-operator.driver.owner"
AUTO_UPGRADE, DIGEST = "nvidia.com/gpu-driver-upgrade-enabled", "DRIVER_CONFIG_DIGEST"
GPUS = ("nvidia.com/gpu", "nvidia.com/mig-", claims.NVIDIA)
COMPONENT = {"app.kubernetes.io/component": "nvidia-driver"}
VGPU_MANAGER = "nvidia-vgpu-manager-daemonset"
VGPU_COMPONENT = {"app.kubernetes.io/component": "nvidia-vgpu-host-manager"}
UPGRADE = driver_upgrades.Kind(
    "nvidia.com/gpu-driver-upgrade-state", "nvidia-driver-ctr", GPUS, "nvidia-operator-validator"
)
BUNDLED_IMAGE = f"nvcr.io/nvidia/driver@sha256:{digest('driver', 64)}"
SIDECARS = {"rdma": "nvidia-peermem-ctr", "gds": "nvidia-fs-ctr", "gdrcopy": "nvidia-gdrcopy-ctr"}


def has_owners(cluster):
    """From 26.7 on, an NVIDIADriver owns nodes by a label, and upgrades them by its own policy."""
    return olm.release(cluster, PACKAGE) >= (26, 7)


def is_per_group(policy):
    return policy["kind"] == "GPUCluster" or dig(policy, "spec.driver.useNvidiaDriverCRD", False)


def policy_daemon_sets(cluster, policy, space, nodes):
    if is_per_group(policy) and has_owners(cluster):
        _orphan_drivers(cluster, policy)
    if not is_enabled(policy, "driver") or is_per_group(policy):
        return []
    spec = policy["spec"]["driver"] | {
        key: policy["spec"].get(key, {}) for key in ("gds", "gdrcopy")
    }
    spec["tolerations"] = tolerations(policy)
    wanted = []
    for release in _releases(nodes):
        tag = _os_tag(cluster, release)
        suffix = f"{release.kernel}-{tag}" if spec.get("usePrecompiled") else release.ostree
        called = f"nvidia-driver-daemonset-{suffix.replace('_', '.')}".rstrip("-")
        wanted.append(_daemon_set(policy, called, space, spec, release, tag))
    return wanted


def vgpu_manager_daemon_sets(cluster, policy, space, nodes):
    """Unlike a driver's, they roll by themselves, and their pods have no probe."""
    is_on = is_enabled(policy, "sandboxWorkloads") and is_enabled(policy, "vgpuManager")
    spec, wanted = dig(policy, "spec.vgpuManager", {}), []
    for release in _releases(nodes) if is_on and not is_per_group(policy) else ():
        called, tag = f"{VGPU_MANAGER}-{release.ostree}", _os_tag(cluster, release)
        manager = container("nvidia-vgpu-manager-ctr", image(spec, f"-{tag}"), **environment(spec))
        manager["resources"] = spec.get("resources", {})
        told = {
            f"{key.upper()}_ENABLED": "true"
            for key in ("gds", "gdrcopy")
            if dig(policy, f"spec.{key}.enabled")
        }
        toolkit = container("openshift-driver-toolkit-ctr", RHCOS_VERSION=release.ostree, **told)
        toolkit["resources"] = dig(policy, "spec.driver.resources", {})
        daemons = daemon_set(
            policy,
            called,
            space,
            [manager, toolkit],
            pod_labels={"app": called},
            strategy=dig(policy, "spec.daemonsets.updateStrategy"),
            initContainers=[container("k8s-driver-manager", ENABLE_GPU_POD_EVICTION="false")],
            nodeSelector={f"{DEPLOY}vgpu-manager": "true", OSTREE: release.ostree},
            tolerations=tolerations(policy),
            imagePullSecrets=[{"name": secret} for secret in spec.get("imagePullSecrets", [])],
        )
        wanted.append(daemons)
    return wanted


def _orphan_drivers(cluster, policy):
    """The pods go on serving, until their NVIDIADriver's upgrade policy replaces them."""
    for daemons in cluster.owned("DaemonSet", policy):
        if has_labels(daemons, COMPONENT) or name(daemons).startswith(VGPU_MANAGER):
            pods = cluster.owned("Pod", daemons)
            cluster.delete(daemons)
            for pod in pods:
                cluster.patch(pod, {"metadata": {"ownerReferences": None}})


def step(cluster, policy, space, nodes):
    drivers = cluster.all("NVIDIADriver") if is_per_group(policy) else []
    claims = [name(n) for d in drivers for n in nodes if has_labels(n, dig(d, "spec.nodeSelector"))]
    for driver in drivers:
        problem = ("ConflictingNodeSelector", "conflicting NVIDIADriver NodeSelectors found")
        if len(claims) == len(set(claims)):
            problem = _deploy(cluster, driver, space, nodes)
        nvidia_dra.report(cluster, driver, space, problem)
    _upgrade(cluster, policy, drivers, nodes)


def _upgrade(cluster, policy, drivers, nodes):
    is_sandboxed = dig(policy, "spec.sandboxWorkloads.enabled")
    kind = replace(UPGRADE, restarts_only=_keeps_driver) if has_owners(cluster) else UPGRADE
    if policy["kind"] == "GPUCluster":
        kind = replace(kind, validator="nvidia-dra-validator")
    rollouts = [(nodes, {} if is_sandboxed else dig(policy, "spec.driver.upgradePolicy", {}))]
    if is_per_group(policy) and has_owners(cluster):
        rollouts = [
            (
                [node for node in nodes if labels(node).get(OWNER) == name(driver)],
                {"autoUpgrade": True} | dig(driver, "spec.upgradePolicy", {}),
            )
            for driver in drivers
        ]
    for chosen, upgrades in rollouts:
        is_automatic = upgrades.get("autoUpgrade") and not is_sandboxed
        for node in chosen:
            cluster.annotate(node, {AUTO_UPGRADE: "true" if is_automatic else None})
        driver_upgrades.step(cluster, chosen, kind, upgrades)


def _keeps_driver(cluster, pod):
    owners = dig(pod, "metadata.ownerReferences")
    daemons = owners and cluster.get("DaemonSet", owners[0]["name"], namespace(pod))
    specs = [pod["spec"], daemons["spec"]["template"]["spec"]] if daemons else []
    return len({environment(spec["containers"][0])[DIGEST] for spec in specs}) == 1


def _deploy(cluster, driver, space, nodes):
    spec, wanted = dict(driver["spec"]), []
    spec["tolerations"] = [GPU_TOLERATION, *spec.get("tolerations", [])]
    if has_owners(cluster):
        spec["nodeSelector"] = spec.get("nodeSelector", {}) | {OWNER: name(driver)}
    for release in _releases([n for n in nodes if has_labels(n, spec.get("nodeSelector"))]):
        tag = _os_tag(cluster, release)
        suffix = digest([name(driver), release.ostree, spec.get("usePrecompiled", False)], 10)
        called = f"nvidia-{spec.get('driverType', 'gpu')}-driver-{tag}-{suffix}"
        wanted.append(_daemon_set(driver, called, space, spec, release, tag))
    is_up = all(map(is_available, cluster.own(driver, "DaemonSet", wanted)))
    return None if is_up else ("DriverNotReady", "Waiting for driver pod to be ready")


def _releases(nodes):
    """By NFD's label, which can be stale."""
    builds = {labels(node).get(OSTREE) for node in nodes}
    on_ubuntu = [UBUNTU] * any(labels(node).get(OS_ID) == "ubuntu" for node in nodes)
    return [release for release in RELEASES.values() if release.ostree in builds] + on_ubuntu


def _os_tag(cluster, release):
    if release == UBUNTU:
        return "ubuntu24.04"
    if release.minor < 19:
        return f"rhcos4.{release.minor}"
    return f"rhel{release.rhel.partition('.')[0] if has_owners(cluster) else release.rhel}"


def image(spec, suffix=""):
    """The image that `repository`, `image` and `version` name, if they do."""
    if not (spec.get("image") and spec.get("version")):
        return None
    path = "/".join(filter(None, (spec.get("repository"), spec["image"])))
    is_digest = spec["version"].startswith("sha256:")
    return f"{path}@{spec['version']}" if is_digest else f"{path}:{spec['version']}{suffix}"


def _daemon_set(owner, called, space, spec, release, os_tag):
    is_prebuilt, parameters = spec.get("usePrecompiled"), dig(spec, "kernelModuleConfig.name")
    suffix = f"-{release.kernel}-{os_tag}" if is_prebuilt else f"-{os_tag}"
    images = {"nvidia-driver-ctr": image(spec, suffix) or BUNDLED_IMAGE}
    for key, sidecar in SIDECARS.items():
        if dig(spec, f"{key}.enabled"):
            images[sidecar] = image(spec[key], suffix) or images["nvidia-driver-ctr"]
    env = {"KERNEL_MODULE_TYPE": spec.get("kernelModuleType", "auto")} | environment(spec)
    if dig(spec, "rdma.enabled"):
        env["GPU_DIRECT_RDMA_ENABLED"] = "true"
    manager = {"ENABLE_GPU_POD_EVICTION": "true"} | environment(spec.get("manager", {}))
    # The parameters count by their ConfigMap's name alone.
    install = [owner["kind"], images, env, manager, parameters or None, release.ostree]
    env[DIGEST] = manager[DIGEST] = digest(install, 10)
    containers = [container(key, value, **env) for key, value in images.items()]
    if release.ostree and not is_prebuilt:
        containers.append(container("openshift-driver-toolkit-ctr", RHCOS_VERSION=release.ostree))
    alone = {"labelSelector": {"matchLabels": COMPONENT}, "topologyKey": "kubernetes.io/hostname"}
    system = {KERNEL: release.kernel} if is_prebuilt else {OSTREE: release.ostree}
    system = {key: value for key, value in system.items() if value}
    is_for_vgpus = spec.get("driverType") == "vgpu-host-manager"
    switch = DEPLOY + ("vgpu-manager" if is_for_vgpus else "driver")
    return daemon_set(
        owner,
        called,
        space,
        containers,
        pod_labels={"app": called} | (VGPU_COMPONENT if is_for_vgpus else COMPONENT),
        strategy="OnDelete",
        initContainers=[container("k8s-driver-manager", **manager)],
        nodeSelector=spec.get("nodeSelector", {}) | {switch: "true"} | system,
        affinity={"podAntiAffinity": {REQUIRED: [alone]}},
        tolerations=spec["tolerations"],
        imagePullSecrets=[{"name": secret} for secret in spec.get("imagePullSecrets", [])],
        **(mounting(containers[0], parameters, "/drivers", "nvidia.conf") if parameters else {}),
    )
