"""The ClusterPolicy, and the MIG and sharing configurations that node labels pick from."""

from gitops.catalog import mig, nvidia, operators
from gitops.catalog.releases import Version
from gitops.kube import kinds
from gitops.kube.fields import Obj
from gitops.kube.yaml.writer import write_yaml
from gitops.render.nvidia import dra
from gitops.render.nvidia.drivers import operand_tolerations, render_drivers, vgpu_manager
from gitops.render.parts import container_settings, env_list, given, named
from gitops.render.rendering import Rendering
from gitops.render.waves import Wave
from gitops.spec import installation
from gitops.spec.models.cluster import object_key
from gitops.spec.models.gpu import Gpu
from gitops.spec.models.operators import GpuOperand, NvidiaGpu, Operand
from gitops.spec.vendors.nvidia import (
    PLUGIN_CONFIGS,
    VENDOR,
    WORKLOAD_VARIABLE,
    has_driver_per_group,
    mig_config_name,
    own_layouts,
    plugin_config_name,
    unshared_resources,
    uses_dra,
    vgpus_of,
)


def _config_map(out: Rendering, identity: str, why: str, data: dict[str, Obj]) -> str:
    body = {"data": {key: write_yaml(value) for key, value in sorted(data.items())}}
    namespace = installation.namespace_of(out.spec, operators.NVIDIA_GPU)
    return out.add(kinds.CONFIG_MAP, identity, Wave.DRIVER_INPUTS, why, body, namespace=namespace)


def _own_data(out: Rendering, name: str) -> Obj:
    """The `data` of one of the operator's `configMaps`, to add to. Empty if it is not rendered."""
    manifest = out.manifests.get(object_key(kinds.CONFIG_MAP, name))
    data: Obj = manifest.obj.get("data", {}) if manifest else {}
    return data


def _plugin_config(out: Rendering, settings: NvidiaGpu, gpus: list[Gpu]) -> Obj | None:
    configs: dict[str, Obj] = {}
    for gpu in gpus:
        if shares := gpu.sharing:
            names = sorted(unshared_resources(gpu))
            resources = [{"name": name, "replicas": shares.replicas} for name in names]
            method = {"renameByDefault": shares.rename, "resources": resources}
            sharing = {gpu.sharing_method: method}
            configs[plugin_config_name(out.spec, gpu)] = {"version": "v1", "sharing": sharing}
    # Sites keep a ConfigMap of the name that ours would have, often before they use it.
    is_taken = configs and PLUGIN_CONFIGS in settings.config_maps
    if own := settings.plugin_config or (PLUGIN_CONFIGS if is_taken else None):
        for key, config in sorted(configs.items()):
            _own_data(out, own).setdefault(key, write_yaml(config))
        name = out.spec.name_of(kinds.CONFIG_MAP, own)
        return given(name=name, default=settings.plugin_default)
    what = "Sharing" if any(gpu.mps for gpu in gpus) else "Time slicing"
    why = f"{what}. A node's label {nvidia.PLUGIN_CONFIG_LABEL} picks one key."
    return named(_config_map(out, PLUGIN_CONFIGS, why, configs)) if configs else None


def _mig_layout(gpu: Gpu) -> list[Obj]:
    if gpu.mig is None:
        return [{"devices": "all", "mig-enabled": False}]
    parts = gpu.mig.parts(gpu.card)
    layout: list[Obj] = [
        {
            "devices": sorted(part.cards) if part.cards else "all",
            "mig-enabled": True,
            "mig-devices": dict(sorted(part.profiles.items())),
        }
        for part in parts
    ]
    if all(part.cards for part in parts):
        split = {index for part in parts for index in part.cards or ()}
        if whole := [index for index in range(gpu.count or 0) if index not in split]:
            layout.append({"devices": whole, "mig-enabled": False})
    return layout


def _is_stock(gpu: Gpu, release: Version) -> bool:
    if gpu.mig is None:
        return True
    profile = gpu.mig.profile
    return bool(profile and all(mig.in_stock(release, id_, profile) for id_ in gpu.card.ids))


def _add_layouts(out: Rendering, own: str, layouts: Obj) -> None:
    data, theirs = _own_data(out, own), own_layouts(out.spec)
    key = nvidia.LAYOUTS_KEY
    for name in sorted(layouts.keys() - theirs.keys()) if theirs and key in data else ():
        # Few specs have layouts of their own, and every render would load the YAML editor.
        from gitops.kube.yaml.editing import set_value

        data[key] = set_value(data[key], (nvidia.MIG_LAYOUTS, name), layouts[name])


def _mig_config(out: Rendering, settings: NvidiaGpu, gpus: list[Gpu]) -> Obj:
    own = settings.mig_config
    # With the operator's own default, a node that lost its label would lose its layout.
    config = {"default": settings.mig_default or ""} | given(
        name=own and out.spec.name_of(kinds.CONFIG_MAP, own)
    )
    has_own = own not in (None, nvidia.STOCK_MIG_LAYOUTS) or own in settings.config_maps
    release = installation.release_of(out.spec, operators.NVIDIA_GPU).version
    if not has_own and all(_is_stock(gpu, release) for gpu in gpus):
        return config
    # A ConfigMap of ours replaces the operator's, so it holds the stock layouts in use too.
    layouts: dict[str, list[Obj]] = {}
    for gpu in sorted((gpu for gpu in gpus if gpu.mig), key=lambda gpu: gpu.card.ids):
        ids = [f"0x{id_}{gpu.card.vendor_id}".upper().replace("X", "x") for id_ in gpu.card.ids]
        entries = layouts.setdefault(mig_config_name(out.spec, gpu), [])
        entries += [e for p in _mig_layout(gpu) if (e := {"device-filter": ids} | p) not in entries]
    layouts[nvidia.MIG_DISABLED] = [{"devices": "all", "mig-enabled": False}]
    if own and has_own:
        _add_layouts(out, own, layouts if any(gpu.card.mig for gpu in gpus) else {})
        return config
    document = {"version": "v1", nvidia.MIG_LAYOUTS: dict(sorted(layouts.items()))}
    why = f"MIG layouts. A node's label {nvidia.MIG_CONFIG_LABEL} picks one."
    return config | {"name": _config_map(out, "mig-layouts", why, {nvidia.LAYOUTS_KEY: document})}


def _operands(out: Rendering, settings: NvidiaGpu, gpus: list[Gpu]) -> Obj:
    def operand(name: GpuOperand, enabled: bool | None = True, **fields: object) -> Obj:
        stated = settings.operands.get(name) or Operand.blank()
        switch = enabled if stated.enabled is None else stated.enabled
        return given(**{name: given(enabled=switch, **fields, **container_settings(stated))})

    for_pods = [gpu for gpu in gpus if not gpu.mode.for_vms]
    sandbox = len(for_pods) < len(gpus)
    metrics = not for_pods or any(gpu.metrics is not False for gpu in for_pods)
    monitor = {"enabled": settings.service_monitor and metrics}
    strategies = {gpu.mig.naming for gpu in gpus if gpu.mig}
    unsplit = "single" if settings.mig_strategy is None else settings.mig_strategy
    runs_pod = settings.validation_workload
    workload = {} if runs_pod is None else {WORKLOAD_VARIABLE: str(runs_pod).lower()}
    managers, per_group = list(vgpus_of(out.spec).values()), has_driver_per_group(out.spec)
    manager = vgpu_manager(out, managers[0]) if managers and not per_group else {}
    has_vgpus = bool(managers) or None
    return {
        **operand("toolkit"),
        **operand("devicePlugin", config=_plugin_config(out, settings, gpus)),
        **operand("gfd"),
        **operand("dcgm", metrics),
        **operand(
            "dcgmExporter", metrics, config=named(settings.metrics_config), serviceMonitor=monitor
        ),
        **operand("nodeStatusExporter"),
        **operand("validator", None, plugin=given(env=env_list(workload))),
        **given(mig=given(strategy=strategies.pop() if strategies else unsplit)),
        **given(cdi=given(enabled=settings.cdi)),
        **operand("migManager", config=_mig_config(out, settings, gpus)),
        "sandboxWorkloads": {"enabled": sandbox, "defaultWorkload": nvidia.CONTAINER},
        **operand("vfioManager", any(gpu.passed_ids for gpu in gpus)),
        **operand("sandboxDevicePlugin", sandbox),
        **({} if managers and per_group else operand("vgpuManager", has_vgpus, **manager)),
        **operand("vgpuDeviceManager", has_vgpus),
    }


def render(out: Rendering) -> None:
    spec = out.spec
    gpus = VENDOR.gpus(spec)
    if not (gpus or VENDOR.stands_alone(spec)):
        return
    settings = spec.operators.nvidia_gpu or NvidiaGpu.blank()
    taints = [taint for name in gpus for taint in spec.node_groups[name].tolerate_taints]
    if uses_dra(spec):
        dra.render(out, settings, list(gpus.values()), [*taints, *settings.tolerate_taints])
        return
    policy = {
        "operator": {"use_ocp_driver_toolkit": True},
        "daemonsets": given(
            tolerations=operand_tolerations(
                [*taints, *settings.tolerate_taints], settings.tolerations or None
            ),
            updateStrategy=settings.update_strategy,
        ),
        **render_drivers(out),
        **_operands(out, settings, list(gpus.values())),
    }
    why = "Has the NVIDIA GPU operator run its operands on every node with an NVIDIA GPU."
    out.add(kinds.CLUSTER_POLICY, "gpu-cluster-policy", Wave.DRIVERS, why, {"spec": policy})
