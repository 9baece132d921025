"""The table of cases against a real API server, applied and edited by real kubectl."""

import copy
import json
import subprocess
from collections import defaultdict

import pytest

from gitops.sources.manifests import build_objects
from tests.drift import objects as o
from tests.drift.cases import CASES
from tests.lab.api import new
from tests.lab.tools import CHECKOUT

pytestmark = pytest.mark.lab

MODES = {
    "argo-server": ("--server-side", "--field-manager=argocd-controller"),
    "argo-client": ("--field-manager=argocd-controller",),
    "flux": ("--server-side", "--field-manager=kustomize-controller"),
    "kubectl-client": (),
}


def kubectl(plane, objects, *arguments):
    command = ["kubectl", f"--kubeconfig={plane.kubeconfig}", *arguments, "--filename=-"]
    command.append(f"--cache-dir={plane.kubeconfig.parent / 'kubectl-cache'}")
    listing = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
    done = subprocess.run(command, input=listing, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr


def copy_for(mode, index, manifest):
    own = copy.deepcopy(manifest)
    own["metadata"]["namespace" if "namespace" in own["metadata"] else "name"] = f"{mode}-{index}"
    return own


def run_cases(plane):
    """For each case, the report under each mode. Each has an object of its own."""
    copies = {m: [copy_for(m, i, c.manifest) for i, c in enumerate(CASES)] for m in MODES}
    for mode, flags in MODES.items():
        for namespace in filter(None, (obj["metadata"].get("namespace") for obj in copies[mode])):
            plane.api.create(new("Namespace", namespace))
        kubectl(plane, copies[mode], "apply", "--validate=false", *flags)
    reports = defaultdict(dict)
    for index, case in enumerate(CASES):
        edited = [copies[mode][index] for mode in MODES]
        if case.by:
            patch = ("--type=merge", f"--patch={json.dumps(case.edit)}")
            kubectl(plane, edited, "patch", f"--field-manager={case.by}", *patch)
        for mode, manifest in zip(MODES, edited, strict=True):
            git = manifest if case.by else o.merged(manifest, case.edit)
            reports[case.name][mode] = o.report([git], [plane.api.live(manifest)])
    return reports


def test_every_case_under_every_way_of_applying(control_plane):
    reports = run_cases(control_plane)
    wrong = {}
    for case in CASES:
        for mode, report in reports[case.name].items():
            # On a shared object, kubectl's entries may be any team's.
            is_anybodys = (case.name, mode) == ("our device left Git", "kubectl-client")
            if o.paths(report) != ([] if is_anybodys else list(case.drift)) or report.not_checked:
                wrong[case.name, mode] = o.paths(report), o.limits(report)
    assert wrong == {}

    for report in reports["a changed field"].values():
        (field,) = report.drift[0].fields
        assert (field.desired, field.live, field.manager) == ("30.20.1", "6.4", "kubectl-patch")
        assert field.time is not None
    assert reports["a deleted field"]["flux"].drift[0].fields[0].manager is None
    left = reports["a field that left Git"]["flux"].drift[0].fields[0]
    assert (left.desired, left.manager) == (None, "kustomize-controller")


def test_the_defaults_of_an_object_that_a_person_created_are_not_blamed_on_them(control_plane):
    control_plane.api.create(new("Namespace", "gpu"))
    kubectl(control_plane, [o.DEPLOYMENT], "create", "--validate=false")
    report = o.report([o.DEPLOYMENT], [control_plane.api.live(o.DEPLOYMENT)])
    assert (report.drift, o.limits(report)) == ([], ["DefaultsUnclear"])


@pytest.mark.parametrize("mode", ["argo-server", "argo-client"])
def test_the_default_for_a_null_is_no_drift_and_another_value_is(control_plane, mode):
    git = copy.deepcopy(o.DEPLOYMENT)
    git["spec"] |= dict.fromkeys(("revisionHistoryLimit", "replicas", "strategy"))
    pod = git["spec"]["template"]["spec"]
    pod |= dict.fromkeys(("dnsPolicy", "terminationGracePeriodSeconds", "securityContext"))
    pod["containers"][0]["imagePullPolicy"] = None
    control_plane.api.create(new("Namespace", "gpu"))
    kubectl(control_plane, [git], "apply", "--validate=false", *MODES[mode])
    assert o.paths(o.report([git], [control_plane.api.live(git)])) == []
    kubectl(control_plane, [git], "patch", '--patch={"spec": {"replicas": 2}}')
    assert o.paths(o.report([git], [control_plane.api.live(git)])) == ["spec.replicas"]


@pytest.mark.parametrize("mode", ["argo-server", "argo-client"])
def test_our_own_output_has_no_drift_once_applied(control_plane, mode):
    # The registry's Config is valid only on top of the cluster's own.
    git = [obj for obj in build_objects([CHECKOUT / "overlays/mixed"]) if obj["kind"] != "Config"]
    for namespace in {obj["metadata"].get("namespace") for obj in git} - {None}:
        control_plane.api.create(new("Namespace", namespace))
    kubectl(control_plane, git, "apply", "--validate=false", *MODES[mode])
    report = o.report(git, [control_plane.api.live(obj) for obj in git])
    assert (report.drift, report.not_checked) == ([], [])
