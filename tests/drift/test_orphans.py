"""What counts as left over by this application."""

import pytest

from gitops.drift import find_drift
from gitops.kube.snapshot import Snapshot
from gitops.stack.desired import Desired
from tests.drift import objects as o
from tests.lab.api import new

STAGE = {"labels": {"gpu-gitops/stage": "drivers"}}
OWNED = {"ownerReferences": [{"kind": "NodeFeatureRule", "uid": "1", "controller": True}]}
KEPT = {"annotations": {"argocd.argoproj.io/compare-options": "IgnoreExtraneous"}}
HELD = "machineconfiguration.openshift.io/MachineConfigPool:gpu/gpu"
ITSELF = "/ConfigMap:gpu/settings"


def argo(application, target):
    return {"annotations": {"argocd.argoproj.io/tracking-id": f"{application}:{target}"}}


def flux(name, **stage):
    prefix = "kustomize.toolkit.fluxcd.io/"
    labels = {f"{prefix}name": name, f"{prefix}namespace": "flux-system"}
    return {"labels": labels | {f"gpu-gitops/{key}": value for key, value in stage.items()}}


def instance(name):
    return {"labels": {"app.kubernetes.io/instance": name}}


def marked(obj, metadata):
    return o.merged(obj, {"metadata": metadata})


def orphans(found):
    return [drift.name for drift in found.drift if drift.type == "Orphaned"]


CASES = {
    "our label": ({}, STAGE, True),
    "kept on purpose": ({}, STAGE | KEPT, False),
    "no mark": (argo("gpu", HELD), {}, False),
    "this Argo CD application": (argo("gpu", HELD), argo("gpu", ITSELF), True),
    "another Argo CD application": (argo("gpu", HELD), argo("web", ITSELF), False),
    "our label in another application": (argo("gpu", HELD), STAGE | argo("web", ITSELF), False),
    "an inherited tracking mark": (argo("gpu", HELD), STAGE | argo("gpu", HELD), False),
    "an owned copy": ({}, STAGE | OWNED, False),
    "adopted by an operator": (argo("gpu", HELD), argo("gpu", ITSELF) | OWNED, True),
    "Argo CD's label": (instance("gpu"), instance("gpu"), True),
    "a chart's label": (instance("gpu"), instance("chart"), False),
    "this Kustomization": (flux("gpu"), flux("gpu"), True),
    "another Kustomization": (flux("gpu"), flux("web"), False),
    "an emptied stage": (flux("a-host", stage="host"), flux("a-drivers", stage="drivers"), True),
    "another's stage": (flux("a-host", stage="host"), flux("b-drivers", stage="drivers"), False),
    "an unlabelled resource": (flux("a-host", stage="host"), flux("a-consumers"), True),
}


@pytest.mark.parametrize(("held", "stray", "is_orphan"), CASES.values(), ids=CASES)
def test_marks(held, stray, is_orphan):
    found = o.report([o.POOL], [marked(o.POOL, held), marked(o.CONFIG_MAP, stray)])
    assert orphans(found) == ["settings"] * is_orphan


@pytest.mark.parametrize("shared", [o.HYPER_CONVERGED, new("Namespace", "gpu")])
def test_whoever_else_tracks_a_shared_object_is_not_us(shared):
    live = [marked(o.POOL, flux("gpu")), *(marked(x, flux("web")) for x in (shared, o.CONFIG_MAP))]
    assert o.report([o.POOL, shared], live).drift == []


@pytest.mark.parametrize(
    "devices", [[], [{"pciDeviceSelector": "1002:74B5", "resourceName": "a/b"}]]
)
def test_a_hyper_converged_is_left_over_only_while_it_permits_devices(devices):
    spec = {"permittedHostDevices": {"pciHostDevices": devices}}
    stray = marked(o.HYPER_CONVERGED, STAGE) | {"spec": spec}
    assert len(orphans(o.report([o.POOL], [o.POOL, stray]))) == len(devices)


def test_a_label_that_git_sets_is_no_tracking_mark():
    git, stray = (marked(obj, instance("chart")) for obj in (o.POOL, o.CONFIG_MAP))
    assert o.report([git], [git, stray]).drift == []


def test_one_stage_of_a_cluster_does_not_orphan_the_rest():
    rest = [o.CONFIG_MAP, new("ConfigMap", "gpu-gitops-expectations", "gpu-gitops")]
    found = o.report([o.POOL], [o.POOL, *(marked(obj, STAGE) for obj in rest)])
    assert found.drift == []
    assert "PartOfApplication" in o.limits(found)


def test_what_git_holds_and_is_not_judged_is_no_orphan():
    snapshot = Snapshot([marked(o.CONFIG_MAP, STAGE)], [], o.NOW)
    assert orphans(find_drift(Desired([]), snapshot)) == ["settings"]
    assert orphans(find_drift(Desired([], left_out=[o.CONFIG_MAP]), snapshot)) == []
