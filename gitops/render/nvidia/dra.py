"""The GPUCluster, which runs NVIDIA's DRA driver in place of a ClusterPolicy."""

from gitops.catalog import nvidia
from gitops.kube import kinds
from gitops.kube.fields import Obj
from gitops.render.nvidia.drivers import operand_tolerations, render_drivers
from gitops.render.parts import container_settings, given, named
from gitops.render.rendering import Rendering
from gitops.render.waves import Wave
from gitops.spec.models.gpu import Gpu
from gitops.spec.models.operators import NvidiaGpu, Operand


def _dra_driver(settings: NvidiaGpu, gpus: list[Gpu]) -> Obj:
    """It names no image: the operator's bundle pins one by digest, which a mirror serves too."""
    domains = settings.compute_domains
    if domains is None:
        domains = any(gpu.card.name in nvidia.MULTI_NODE_NVLINK_CARDS for gpu in gpus)
    plugin = container_settings(settings.operands.get("draDriver") or Operand.blank())
    return given(
        featureGates=dict(sorted(settings.dra_feature_gates.items())),
        gpus=given(kubeletPlugin=plugin),
        computeDomains={"enabled": domains},
    )


def _telemetry(settings: NvidiaGpu, gpus: list[Gpu]) -> Obj:
    """The exporter has an engine of its own, so DCGM runs only on request."""
    engine = settings.operands.get("dcgm") or Operand.blank()
    exporter = settings.operands.get("dcgmExporter") or Operand.blank()
    is_on = exporter.enabled
    if is_on is None:
        is_on = any(gpu.metrics is not False for gpu in gpus)
    return {
        "dcgm": {"enabled": bool(engine.enabled)} | container_settings(engine),
        "dcgmExporter": given(
            enabled=is_on,
            config=named(settings.metrics_config),
            serviceMonitor={"enabled": settings.service_monitor and is_on},
            **container_settings(exporter),
        ),
    }


def render(out: Rendering, settings: NvidiaGpu, gpus: list[Gpu], taints: list[str]) -> None:
    render_drivers(out)
    # Unlike a ClusterPolicy's, its pods tolerate nothing by themselves.
    tolerations = operand_tolerations(taints or [nvidia.DEFAULT_TAINT], None)
    if settings.tolerations:
        tolerations = operand_tolerations(taints, settings.tolerations)
    spec = {
        "daemonsets": {"tolerations": tolerations},
        "draDriver": _dra_driver(settings, gpus),
        **_telemetry(settings, gpus),
    }
    why = "Has the NVIDIA GPU operator offer every NVIDIA GPU through DRA."
    name, body = nvidia.GPU_CLUSTER_NAME, {"spec": spec}
    out.add(kinds.GPU_CLUSTER, name, Wave.DRIVERS, why, body, fixed_name=True)
