"""A Flux Kustomization for each stage, each cut from the one overlay."""

import re

from gitops.catalog.marks import STAGE_LABEL, Stage
from gitops.kube.fields import Obj
from gitops.kube.kinds import Kind
from gitops.kube.yaml.writer import write_yaml
from gitops.render.delivery import health, ignored_fields
from gitops.render.delivery.folder import Folder
from gitops.render.parts import given, manifest, named
from gitops.render.rendering import Rendering
from gitops.spec.models.delivery import Delivery, Flux

_SOURCE = Kind("source.toolkit.fluxcd.io", "v1", "GitRepository", "gitrepositories", True)
_KUSTOMIZATION = Kind("kustomize.toolkit.fluxcd.io", "v1", "Kustomization", "kustomizations", True)
_NAME = "gpu-gitops"
_STAGES = list(Stage)

# Flux sets this when a stage first passes its checks, and never clears it. By default a stage
# would wait for the one before it at every commit, and one lost node would hold up every fix.
_INSTALLED = "has(dep.status.lastAppliedRevision)"
# An overlay's own resources are consumers, and a driver may need one, such as a signing key.
_WAITED_FOR = (
    "has(dep.status.history) && "
    "dep.status.history.exists(h, h.lastReconciledStatus == 'HealthCheckFailed')"
)
# Kustomize drops local configuration last of all. A patch that deleted the other stages would run
# before `replicas`, `replacements` and name references, which need them.
# The patch's own kind and name do not count where it has a target.
_LEAVE_OUT = {
    "apiVersion": "v1",
    "kind": "Any",
    "metadata": {"name": "any", "annotations": {"config.kubernetes.io/local-config": "true"}},
}


def render(out: Rendering, delivery: Delivery, flux: Flux) -> None:
    folder = Folder(out, "flux")
    if not flux.source:
        spec = given(
            url=_as_url(delivery.repo),
            ref={"branch": delivery.branch},
            secretRef=named(flux.secret),
            interval="1m",
        )
        source = manifest(_SOURCE, _NAME, flux.namespace, {"spec": spec})
        folder.add("gitrepository.yaml", "Fetches the tracked branch.", source)
    ignored = ignored_fields.for_flux(out)
    # An empty stage is kept: the overlay may fill it, and its last object has to be pruned.
    for stage in _STAGES:
        spec = _kustomization(delivery.path(f"overlays/{out.spec.name}"), flux, stage)
        checks = health.cel_checks(stage, out.overlay or out.objects)
        if stage is Stage.HOST and out.spec.openshift.is_hosted:
            # They are of pools and KubeletConfigs. Nothing here can wait for a NodePool.
            checks = []
        spec |= given(healthCheckExprs=checks, ignore=ignored)
        obj = manifest(_KUSTOMIZATION, f"{_NAME}-{stage}", flux.namespace, {"spec": spec})
        folder.add(f"{stage}.yaml", f"Applies the overlay's {stage} stage.", obj)
    folder.close("Apply this, or have one of Flux's own Kustomizations do so.")


def _as_url(repo: str) -> str:
    """Flux does not take the short form of an SSH address."""
    return repo if "://" in repo else "ssh://" + re.sub(":/?", "/", repo, count=1)


def _kustomization(overlay: str, flux: Flux, stage: Stage) -> Obj:
    earlier = _STAGES[: _STAGES.index(stage)]
    gate, others = _INSTALLED, f"{STAGE_LABEL} notin ({stage})"
    if stage is Stage.CONSUMERS:
        gate, others = f"{_INSTALLED} || {_WAITED_FOR}", f"{STAGE_LABEL} in ({','.join(earlier)})"
    return given(
        sourceRef={"kind": _SOURCE.name, "name": flux.source or _NAME},
        path=f"./{overlay}",
        patches=[{"target": {"labelSelector": others}, "patch": write_yaml(_LEAVE_OUT)}],
        dependsOn=[{"name": f"{_NAME}-{before}", "readyExpr": gate} for before in earlier[-1:]],
        interval="10m",
        retryInterval="1m",
        # Flux takes no new commit while it waits, so it waits briefly and starts again.
        timeout="5m",
        prune=flux.prune,
        deletionPolicy="Orphan",
        wait=True,
    )
