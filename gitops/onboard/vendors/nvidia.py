"""Reads NVIDIA's nodes, ClusterPolicy and NVIDIADrivers back into groups and operator settings."""

import re
from collections.abc import Iterator, Mapping
from typing import get_args

from gitops.catalog import cards, nfd, nvidia, operators, vendors, vgpu
from gitops.catalog.modes import Mode
from gitops.contracts.expectations import GroupExpectation
from gitops.kube import kinds
from gitops.kube.fields import Obj, dig, flag, items, mapping, strings, text, text_or_number
from gitops.kube.objects import Key, labels_of, name_of
from gitops.kube.paths import without
from gitops.kube.selectors import Labels
from gitops.kube.snapshot import Snapshot
from gitops.onboard.common_fields import (
    Word,
    embedded_or_empty,
    env,
    eviction,
    exact_tolerations,
    image_name,
    rollout,
    tagged_image,
    taints,
    under,
)
from gitops.onboard.draft import Draft
from gitops.onboard.vendors.vendor import DetectedCards, VendorReader, card_fields
from gitops.render.parts import given
from gitops.spec.models.gpu import Gpu
from gitops.spec.models.operators import GpuOperand
from gitops.spec.vendors.nvidia import (
    BUNDLED,
    WORKLOAD_VARIABLE,
    parameters_identity,
    profiles_by_card,
    sharing_in,
)
from gitops.stack.desired import Desired
from gitops.stack.kubevirt import host_devices
from gitops.stack.nvidia import (
    ClusterPolicy,
    drivers_for,
    mig_layouts,
    plugin_configs,
    read_cluster_policy,
    read_driver,
    read_gpu_cluster,
)

_SIDECARS = {"storage": "gds", "gdrcopy": "gdrcopy"}
_SETTINGS = ("operators", operators.NVIDIA_GPU.key)


def _taints(holder: Obj) -> list[str]:
    """The tolerated taints, less the operator's own, which `render` adds to any others."""
    found = taints(holder, "tolerations")
    return [taint for taint in found if taint != nvidia.DEFAULT_TAINT] or found


def _upgrade(policy: Obj) -> Obj:
    drains = dig(policy, "drain", "enable")
    return given(
        maxParallel=policy.get("maxParallelUpgrades"),
        maxUnavailable=text_or_number(policy, "maxUnavailable"),
        drain=drains or None,
    ) | eviction(mapping(policy, "drain" if drains else "podDeletion"))


def _parameters(draft: Draft, group: str, driver: Obj) -> list[str]:
    identity, name = parameters_identity(group), text(driver, "kernelModuleConfig", "name")
    namespace = draft.namespace_of(operators.NVIDIA_GPU)
    return (draft.take_config_map(identity, name, namespace, nvidia.PARAMETERS_KEY) or "").split()


def _driver(draft: Draft, group: str, spec: Obj, driver: Obj) -> Obj:
    """`driver` and `gpuDirect`. `spec` holds the sidecars, and in an NVIDIADriver the driver."""
    shared = mapping(draft.first(kinds.CLUSTER_POLICY), "spec", "driver", "upgradePolicy")
    policy = mapping(driver, "upgradePolicy") or shared
    features = {
        "rdma": mapping(driver, "rdma"),
        "storage": mapping(spec, "gds"),
        "gdrcopy": mapping(spec, "gdrcopy"),
    }
    for sidecar in ("gds", "gdrcopy"):
        if version := text_or_number(spec, sidecar, "version"):
            draft.settings(operators.NVIDIA_GPU).setdefault(f"{sidecar}Version", version)
    is_open = driver.get("useOpenKernelModules")
    return given(
        driver=given(
            version=text_or_number(driver, "version"),
            source="prebuilt" if driver.get("usePrecompiled") else None,
            image=image_name(driver),
            pullSecret=next(iter(strings(driver, "imagePullSecrets")), None),
            parameters=_parameters(draft, group, driver),
            kernelModuleType=text(driver, "kernelModuleType") or ("open" if is_open else None),
            env=env(driver),
            rollout=rollout(policy.get("autoUpgrade")) if policy else None,
            upgrade=_upgrade(policy),
        ),
        gpuDirect=[name for name, feature in features.items() if feature.get("enabled")],
    )


def _policy_driver(draft: Draft) -> Obj:
    """The ClusterPolicy's `driver` and `gpuDirect`."""
    spec = mapping(draft.first(kinds.CLUSTER_POLICY), "spec")
    return _driver(draft, "", spec, mapping(spec, "driver"))


def _gpu_cluster(draft: Draft) -> Obj | None:
    """The one that a spec can say: it has drivers of the operator's, and no rival."""
    is_sayable = draft.first(kinds.NVIDIA_DRIVER) and not draft.first(kinds.CLUSTER_POLICY)
    return draft.first(kinds.GPU_CLUSTER) if is_sayable else None


def _read_nvidia_driver(draft: Draft, group: str, obj: Obj) -> Obj:
    draft.claim(kinds.NVIDIA_DRIVER, group, obj)
    spec = mapping(obj, "spec")
    gpu = _driver(draft, group, spec, spec)
    if _gpu_cluster(draft):
        gpu["allocation"] = "dra"
    else:
        draft.settings(operators.NVIDIA_GPU)["driverPerGroup"] = True
    return given(tolerateTaints=_taints(spec), gpu=gpu)


def _operand(operand: Obj) -> Obj:
    amounts = {kind: mapping(operand, "resources", kind) for kind in ("requests", "limits")}
    return given(
        enabled=operand.get("enabled"),
        env=env(operand),
        **{
            kind: {name: text_or_number(each, name) for name in each}
            for kind, each in amounts.items()
        },
    )


def _read_cluster_policy(draft: Draft) -> None:
    """Reads all but the driver, whose place in a spec depends on the groups."""
    if (policy := draft.first(kinds.CLUSTER_POLICY)) is None:
        return
    draft.claim(kinds.CLUSTER_POLICY, "gpu-cluster-policy", policy)
    spec = mapping(policy, "spec")
    draft.settings(operators.NVIDIA_GPU).update(
        given(
            serviceMonitor=dig(spec, "dcgmExporter", "serviceMonitor", "enabled"),
            metricsConfig=text(spec, "dcgmExporter", "config", "name"),
            tolerateTaints=_taints(mapping(spec, "daemonsets")),
            operands=given(
                **{
                    name: _operand(mapping(spec, name))
                    for name in get_args(GpuOperand)
                    if name != "draDriver"
                }
            ),
        )
    )


def _read_gpu_cluster(draft: Draft) -> None:
    if (obj := _gpu_cluster(draft)) is None:
        return
    draft.claim(kinds.GPU_CLUSTER, nvidia.GPU_CLUSTER_NAME, obj)
    spec, cluster = mapping(obj, "spec"), read_gpu_cluster(obj)
    telemetry = {
        name: _operand(mapping(spec, name)) | {"enabled": name in cluster.enabled}
        for name in ("dcgm", "dcgmExporter")
    }
    plugin = _operand(mapping(spec, "draDriver", "gpus", "kubeletPlugin"))
    draft.settings(operators.NVIDIA_GPU).update(
        given(
            serviceMonitor=flag(spec, "dcgmExporter", "serviceMonitor", "enabled"),
            metricsConfig=cluster.config_map_of("dcgmExporter"),
            tolerateTaints=_taints(mapping(spec, "daemonsets")),
            computeDomains=cluster.compute_domains,
            draFeatureGates=cluster.feature_gates,
            operands=given(draDriver=plugin, **telemetry),
        )
    )


def _mig(draft: Draft, policy: Obj, layout: str) -> Obj:
    if layout in ("", nvidia.MIG_DISABLED):
        return {}
    strategy = given(strategy=text(policy, "mig", "strategy"))
    name, namespace = (
        text(policy, "migManager", "config", "name"),
        draft.namespace_of(operators.NVIDIA_GPU),
    )
    layouts = embedded_or_empty(
        draft.claim_config_map("mig-layouts", name, namespace), nvidia.LAYOUTS_KEY
    )
    if layout.startswith("all-"):
        return {"profile": layout} | strategy
    entries = items(layouts, nvidia.MIG_LAYOUTS, layout)
    parts = [
        given(
            cards=None if e.get("devices") == "all" else e.get("devices"), profiles=e["mig-devices"]
        )
        for e in entries
        # Each card that shares the layout repeats its entries.
        if "mig-devices" in e and e.get("device-filter") == entries[0].get("device-filter")
    ]
    return {"layout": parts} | strategy


def _sharing(draft: Draft, policy: Obj, config: str) -> Obj:
    if not (match := re.match(r"(time-slicing|mps)-(\d+)(-shared)?", config)):
        return {}
    name = text(policy, "devicePlugin", "config", "name")
    draft.claim_config_map("device-plugin-config", name, draft.namespace_of(operators.NVIDIA_GPU))
    method = nvidia.MPS if match[1] == "mps" else nvidia.TIME_SLICING
    return {method: {"replicas": match[2], "rename": bool(match[3])}}


def _in_short(sharing: Obj) -> Obj:
    return {method: how if how["rename"] else how["replicas"] for method, how in sharing.items()}


def _running_mps(labels: Labels, advertised: Obj) -> Obj:
    replicas = text_or_number(dict(labels), nvidia.REPLICAS_LABEL)
    if labels.get(nvidia.MPS_LABEL) != "true" or not replicas.isdecimal():
        return {}
    rename = advertised.get(nvidia.GPU_RESOURCE + nvidia.SHARED_SUFFIX, "0") != "0"
    return _in_short({nvidia.MPS: {"replicas": int(replicas), "rename": rename}})


def _driver_words(block: tuple[str, ...], driver: Obj) -> Iterator[Word]:
    if "upgradePolicy" not in driver:
        yield under(block, rollout="manual") | under((*block, "upgrade"), deleteEmptyDir=False)
    yield under((*block, "upgrade"), deleteEmptyDir=False)
    yield under(block, peermem=flag(driver, "rdma", "enabled") or None)


def _policy_words(spec: Obj) -> Iterator[Word]:
    driver, daemon_sets = mapping(spec, "driver"), mapping(spec, "daemonsets")
    plugin, layouts = (mapping(spec, name, "config") for name in ("devicePlugin", "migManager"))
    workload = env(mapping(spec, "validator", "plugin")).get(WORKLOAD_VARIABLE)
    yield under(_SETTINGS, tolerations=exact_tolerations(daemon_sets))
    yield under(_SETTINGS, updateStrategy=text(daemon_sets, "updateStrategy") or "RollingUpdate")
    yield under(_SETTINGS, cdi=dig(spec, "cdi", "enabled"))
    yield under(_SETTINGS, validationWorkload=workload and workload == "true")
    yield under(_SETTINGS, serviceMonitor=flag(spec, "dcgmExporter", "serviceMonitor", "enabled"))
    yield under(
        (*_SETTINGS, "operands", "nodeStatusExporter"),
        enabled=flag(spec, "nodeStatusExporter", "enabled"),
    )
    yield {(*_SETTINGS, "migStrategy"): text(spec, "mig", "strategy")}
    yield under(_SETTINGS, migConfig=text(layouts, "name"))
    yield under(_SETTINGS, migDefault=layouts and layouts.get("default", nvidia.MIG_DISABLED))
    yield under(_SETTINGS, pluginConfig=text(plugin, "name"), pluginDefault=text(plugin, "default"))
    if not text_or_number(driver, "version"):
        yield under((*_SETTINGS, "driver"), version=BUNDLED)
    if flag(driver, "rdma", "enabled"):
        # In a group, `gpuDirect: [rdma]` would bring the DOCA driver too.
        others = [name for name, key in _SIDECARS.items() if flag(spec, key, "enabled")]
        yield under((*_SETTINGS, "driver"), peermem=True) | {
            (*_SETTINGS, "gpuDirect"): others or None
        }
    yield from _driver_words((*_SETTINGS, "driver"), driver)


def _layout(entries: object, card: Obj) -> Obj | None:
    """A layout of the site's own as a group's `mig`. None where it cannot be read."""
    gpu = Gpu.model_validate(card)
    if (made := profiles_by_card(entries, gpu)) is None:
        return None
    distinct = [each for index, each in enumerate(made) if each and each not in made[:index]]
    if not distinct:
        return {}
    if made.count(made[0]) < len(made):
        cards = [[i for i, each in enumerate(made) if each == profiles] for profiles in distinct]
        return {
            "layout": [{"cards": c, "profiles": p} for c, p in zip(cards, distinct, strict=True)]
        }
    profile = next(iter(made[0]))
    is_full = made[0] == {profile: gpu.card.mig.get(profile)}
    return {"profile": profile} if is_full else {"layout": [{"profiles": made[0]}]}


def _vgpu_manager(settings: Obj) -> Obj:
    return given(
        managerImage=tagged_image(settings),
        pullSecret=next(iter(strings(settings, "imagePullSecrets")), None),
    )


def _vgpu_fields(type_name: str, manager: Obj, counts: Mapping[str, int | None], card: Obj) -> Obj:
    """A group's `gpu`, given what its nodes advertise. Empty for a type that no spec can say."""
    if not (known := vgpu.BY_NAME.get(type_name)):
        return {}
    resource = next((name for name in counts if vgpu.is_resource_of(type_name, name)), "")
    # Models that share an id differ in their types.
    model = cards.BY_NAME.get(card.get("model", ""))
    alike = cards.with_device(nvidia.VENDOR_ID, model.ids[-1]) if model else []
    return given(
        model=next((each.name for each in alike if type_name in vgpu.types_of(each)), None),
        count=(counts.get(resource) or 0) // known.per_card or None,
        mode=Mode.VGPU,
        resourceName=resource if resource != known.resource else None,
        vgpu={"type": type_name} | _vgpu_manager(manager),
    )


def _rendered_vgpus(draft: Draft, name: str, expected: GroupExpectation, card: Obj) -> Obj:
    manager, fields = mapping(draft.first(kinds.CLUSTER_POLICY), "spec", "vgpuManager"), {}
    if obj := draft.object_of_group(kinds.NVIDIA_DRIVER, "nodeSelector", name, expected):
        draft.claim(kinds.NVIDIA_DRIVER, name, obj)
        manager = mapping(obj, "spec")
        fields = given(tolerateTaints=_taints(manager))
        settings = draft.settings(operators.NVIDIA_GPU)
        settings["driverPerGroup"] = True
        settings.setdefault("operands", {}).update(given(vgpuManager=_operand(manager)))
    type_name = expected.labels[nvidia.VGPU_CONFIG_LABEL]
    return fields | {"gpu": card | _vgpu_fields(type_name, manager, expected.resources, card)}


def _running_vgpus(snapshot: Snapshot, node: Obj, policy: ClusterPolicy, card: Obj) -> Obj:
    labels, managers = labels_of(node), [policy.vgpu_manager]
    if policy.uses_driver_objects:
        managers = drivers_for(labels, map(read_driver, snapshot.known(kinds.NVIDIA_DRIVER)))
    manager = next((mapping(each.manifest, *each.path) for each in managers), {})
    capacity = mapping(node, "status", "capacity")
    counts = {
        n: int(c) for n in capacity if (c := text_or_number(capacity, n)).isdecimal() and int(c)
    }
    # With no label, the operator's default picks a type by the card.
    made = {name.rpartition("_")[2] for name in counts} & vgpu.BY_NAME.keys()
    labelled = labels.get(nvidia.VGPU_CONFIG_LABEL, "")
    type_name = labelled if labelled in vgpu.BY_NAME else made.pop() if len(made) == 1 else ""
    fields = _vgpu_fields(type_name, manager, counts, card)
    if "managerImage" not in fields.get("vgpu", {}):
        return {"mode": Mode.VGPU}
    # NFD counts the virtual functions too, which have their card's id.
    return {"count": None} | fields


class NvidiaReader(VendorReader):
    @property
    def setting_labels(self) -> tuple[str, ...]:
        return (*self.names.layout_labels, nvidia.WORKLOAD_LABEL, nvidia.VGPU_CONFIG_LABEL)

    def cards_in_labels(self, labels: Labels) -> DetectedCards | None:
        has_pci_label = any(nfd.labelled_device(label, nvidia.VENDOR_ID) for label in labels)
        if not (has_pci_label or labels.get(nvidia.PRESENT_LABEL) == "true"):
            return None
        name, profile = nvidia.split_product(text_or_number(dict(labels), nvidia.PRODUCT_LABEL))
        count = text_or_number(dict(labels), nvidia.COUNT_LABEL)
        # Under MIG the count is of instances.
        cards_seen = int(count) if count.isdecimal() and not profile else 0
        device_id = next(iter(self.labelled_ids(labels)), "")
        return DetectedCards(nvidia.VENDOR_ID, device_id, cards_seen, name)

    def running_setup(self, snapshot: Snapshot, node: Obj, found: DetectedCards) -> Obj:
        labels, advertised = labels_of(node), mapping(node, "status", "allocatable")
        for hyper_converged in snapshot.known(kinds.HYPER_CONVERGED):
            for device in host_devices(hyper_converged):
                is_there = advertised.get(device.resource, "0") != "0"
                if is_there and device.pci_id == f"{found.vendor_id}:{found.device_id}":
                    plugin = {"devicePlugin": {"enabled": device.external}}
                    return {"mode": Mode.PF_PASSTHROUGH, "resourceName": device.resource} | plugin
        separate = drivers_for(labels, map(read_driver, snapshot.known(kinds.NVIDIA_DRIVER)))
        if snapshot.known(kinds.GPU_CLUSTER):
            loaded = given(version=separate and separate[0].image.version)
            return given(mode=Mode.CONTAINER, allocation="dra", driver=loaded)
        for policy in map(read_cluster_policy, snapshot.known(kinds.CLUSTER_POLICY)):
            if policy.workload(labels) == nvidia.VM_VGPU:
                card = card_fields(found.vendor_id, [found.device_id]) if found.device_id else {}
                return _running_vgpus(snapshot, node, policy, card)
            driver = separate[0] if separate and policy.uses_driver_objects else policy.driver
            layout = labels.get(nvidia.MIG_CONFIG_LABEL, nvidia.MIG_DISABLED)
            mig = given(profile=layout, strategy=policy.mig_strategy)
            return given(
                mode=Mode.CONTAINER,
                driver=given(version=mapping(driver.manifest, *driver.path).get("version")),
                mig=None if layout == nvidia.MIG_DISABLED else mig,
                **_running_mps(labels, advertised),
            )
        return {}

    def words(self, key: Key, group: str, spec: Obj) -> Iterator[Word]:
        if key.is_a(kinds.CLUSTER_POLICY):
            yield from _policy_words(spec)
        elif key.is_a(kinds.GPU_CLUSTER):
            yield under(_SETTINGS, tolerations=exact_tolerations(mapping(spec, "daemonsets")))
        elif key.is_a(kinds.NVIDIA_DRIVER):
            block = ("nodeGroups", group, "gpu", "driver")
            yield {(*block, "tolerations"): []}
            yield under(block, tolerations=exact_tolerations(spec))
            yield from _driver_words(block, spec)

    def sharing_on(self, built: Desired, labels: Labels, card: Obj) -> Obj:
        if built.of(kinds.GPU_CLUSTER):
            return card
        policy = read_cluster_policy(next(iter(built.of(kinds.CLUSTER_POLICY)), {}))
        name, layouts = policy.mig_layout(labels), mig_layouts(built, policy)
        is_stock = re.fullmatch(r"all-(\d+g\.\d+gb|balanced)", name)
        mig: Obj | None = {"profile": is_stock[1]} if is_stock else None
        if name in ("", nvidia.MIG_DISABLED):
            mig = {}
        elif name in layouts:
            mig = _layout(layouts[name], card)
        key, configs = policy.plugin_config_key(labels), plugin_configs(built, policy)
        slicing = (
            sharing_in(configs[key])
            if key in configs
            else None
            if key and policy.plugin_config
            else {}
        )
        uncounted: Obj = without(card, ("count",))
        if mig is None or slicing is None:
            return uncounted | given(mig=mig)
        if key == policy.plugin_config_key({}):
            slicing = {}
        elif not slicing and configs.get(policy.plugin_config_key({}), {}).get("sharing"):
            # A group that states no slicing would take that of the default.
            card = uncounted
        return card | given(mig=mig.get("profile", mig)) | _in_short(slicing)

    def read_hand_written(self, draft: Draft) -> None:
        with draft.attempt():
            _read_cluster_policy(draft)
            _read_gpu_cluster(draft)
        for obj in draft.given.of(kinds.NVIDIA_DRIVER):
            with draft.attempt():
                selector = mapping(obj, "spec", "nodeSelector")
                name = draft.add_group(name_of(obj), selector, {nvidia.PRESENT_LABEL: "true"})
                fields = _read_nvidia_driver(draft, name, obj)
                gpu = {"vendor": self.names.name} | fields.get("gpu", {})
                # In a group it would also move the DOCA driver, which the NicClusterPolicy places.
                gpu["gpuDirect"] = [each for each in gpu.get("gpuDirect", ()) if each != "rdma"]
                draft.groups[name] |= fields | {"gpu": gpu}
        if draft.first(kinds.CLUSTER_POLICY) and not draft.first(kinds.NVIDIA_DRIVER):
            with draft.attempt():
                draft.settings(operators.NVIDIA_GPU).update(_policy_driver(draft))

    def read_rendered_settings(self, draft: Draft) -> None:
        _read_gpu_cluster(draft)
        if draft.first(kinds.CLUSTER_POLICY):
            _read_cluster_policy(draft)
            # Groups copy it from here.
            draft.settings(operators.NVIDIA_GPU).update(_policy_driver(draft))

    def rendered_group(
        self, draft: Draft, name: str, expected: GroupExpectation, card: Obj, pci_id: str
    ) -> Obj:
        if nvidia.VGPU_CONFIG_LABEL in expected.labels:
            draft.used_by_groups.add(operators.NVIDIA_GPU)
            return _rendered_vgpus(draft, name, expected, card)
        permitted = draft.permitted_device(pci_id)
        if (resource := text(permitted, "resourceName")) in expected.resources:
            plugin = {"enabled": bool(permitted.get("externalResourceProvider"))}
            passed = {"mode": Mode.PF_PASSTHROUGH, "devicePlugin": plugin, "resourceName": resource}
            if plugin["enabled"]:
                draft.used_by_groups.add(operators.NVIDIA_GPU)
            return {"gpu": card | passed}
        draft.used_by_groups.add(operators.NVIDIA_GPU)
        if obj := draft.object_of_group(kinds.NVIDIA_DRIVER, "nodeSelector", name, expected):
            fields = _read_nvidia_driver(draft, name, obj)
        else:
            shared = draft.operators.get(operators.NVIDIA_GPU.key, {})
            fields = {"gpu": given(driver=shared.get("driver"), gpuDirect=shared.get("gpuDirect"))}
        policy, labels = mapping(draft.first(kinds.CLUSTER_POLICY), "spec"), expected.labels
        sharing = given(
            mig=_mig(draft, policy, labels.get(nvidia.MIG_CONFIG_LABEL, "")),
            **_sharing(draft, policy, labels.get(nvidia.PLUGIN_CONFIG_LABEL, "")),
        )
        return fields | {"gpu": card | fields.get("gpu", {}) | sharing}


READER = NvidiaReader(vendors.NVIDIA)
