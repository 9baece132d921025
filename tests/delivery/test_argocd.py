"""The Application, the ApplicationSet, the patches and the controller's rights."""

import re
import shutil
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path

import pytest
import yaml
from hypothesis import given

from gitops.kube.objects import kind_of
from gitops.render import render
from tests.delivery.repository import REPO, Repository, load
from tests.lab import syncer
from tests.lab.api import Api, ApiError, new
from tests.lab.process import wait_for
from tests.lab.tools import CHECKOUT
from tests.support import upstream
from tests.support.cli import run
from tests.support.rendering import Rendered, spec_text
from tests.support.specs import specs

EXAMPLE = CHECKOUT / "generated/reconciled/argocd"
RULES = load(EXAMPLE / "clusterrole.yaml")["rules"]
INPUTS = "argocd.argoproj.io/manifest-generate-paths"


def rendered(argocd, more="", rules=()):
    block = f"delivery: {{repo: {REPO}, argocd: {{{argocd}}}, {more}}}"
    files = Rendered(f"{block}\nignoreDrift: {list(rules)}").compiled.files
    return {p[7:]: yaml.safe_load(text) for p, text in files.items() if p.startswith("argocd/")}


def filled(template, parameters):
    """All that the ApplicationSet asks of Go's templates. A missing key is an error there too."""
    return yaml.safe_load(re.sub(r"{{ \.(\w+) }}", lambda m: str(parameters[m[1]]), template))


def is_let_in(api):
    with suppress(ApiError):
        return api.list("MachineConfigPool") == []
    return False


def test_the_application_is_safe_to_delete_and_to_apply_to_shared_objects():
    application = load(EXAMPLE / "application.yaml")
    assert "finalizers" not in application["metadata"]
    assert "ClientSideApplyMigration=false" in application["spec"]["syncPolicy"]["syncOptions"]


def test_retries_outlast_a_slow_reboot_and_take_new_commits():
    retry = load(EXAMPLE / "application.yaml")["spec"]["syncPolicy"]["retry"]
    assert retry["backoff"] == {"duration": "15s", "factor": 2, "maxDuration": "3m"}
    assert sum(min(15 * 2**attempt, 180) for attempt in range(retry["limit"])) > 3600
    assert retry["refresh"] is True


def test_every_setting_reaches_the_application():
    settings = (
        "namespace: cd, instance: one, project: gpu, name: app, prune: false, selfHeal: false"
    )
    files = rendered(settings, "branch: 4.20, folder: infra/gpu")
    metadata, spec = files["application.yaml"]["metadata"], files["application.yaml"]["spec"]
    assert (metadata["namespace"], metadata["name"], spec["project"]) == ("cd", "app", "gpu")
    path = "infra/gpu/overlays/sample"
    assert spec["source"] == {"repoURL": REPO, "targetRevision": "4.20", "path": path}
    assert spec["syncPolicy"]["automated"] == {"prune": False, "selfHeal": False}
    [subject] = files["clusterrolebinding.yaml"]["subjects"]
    assert (subject["namespace"], subject["name"]) == ("cd", "one-argocd-application-controller")
    assert files["patch-argocd.yaml"]["metadata"] == {"name": "one", "namespace": "cd"}


def test_a_name_too_long_for_a_label_is_refused(tmp_path):
    folder = tmp_path / "overlays" / ("a" * 60)
    folder.mkdir(parents=True)
    block = f"delivery: {{repo: {REPO}, argocd: {{}}}}"
    (folder / "cluster.yaml").write_text(spec_text(block, name=folder.name))
    assert "delivery.argocd: the Application's name" in run("render", cwd=tmp_path).stderr


@pytest.mark.parametrize("rules", [[], [{"kind": "Module", "path": "a[b=c]", "reason": "Ours"}]])
def test_a_member_of_the_fleet_gets_the_application_that_it_would_have_alone(rules):
    settings, more = "project: gpu, selfHeal: false", "folder: infra"
    alone = rendered(f"{settings}, destination: sample", more, rules)["application.yaml"]
    files = rendered(f"{settings}, fleet: true", more, rules)
    assert files["kustomization.yaml"]["resources"] == ["applicationset.yaml"]
    fleet, member = files["applicationset.yaml"]["spec"], files["member.yaml"]

    [pattern] = fleet["generators"][0]["git"]["files"]
    assert fnmatch("infra/generated/sample/argocd/member.yaml", pattern["path"])
    made = filled(yaml.safe_dump(fleet["template"], width=999), member)
    patch = filled(fleet["templatePatch"], member)["spec"]
    made["spec"]["syncPolicy"] |= patch.pop("syncPolicy")
    made["spec"] |= {key: value for key, value in patch.items() if value}
    assert made["spec"] == alone["spec"]
    assert made["metadata"] | {"namespace": "openshift-gitops"} == alone["metadata"]
    assert fleet["syncPolicy"] == {"preserveResourcesOnDeletion": True}


def test_members_that_differ_have_the_same_application_set():
    other = rendered("fleet: true, project: a, name: b, destination: in-cluster, prune: false")
    assert other["applicationset.yaml"] == rendered("fleet: true")["applicationset.yaml"]
    assert "clusterrole.yaml" in other


def test_a_commit_to_any_folder_that_the_overlay_takes_in_counts(tmp_path):
    repository = Repository(tmp_path, "amd-vf")
    for folder, resources in {
        "shared/quotas": ["../../vendor/base"],
        "vendor/base": [],
        "overlays/amd-vf/local": [],
    }.items():
        (tmp_path / folder).mkdir(parents=True)
        settings = {"resources": resources, "labels": [{"pairs": {"a": "b"}}]}
        (tmp_path / folder / "kustomization.yaml").write_text(yaml.safe_dump(settings))
    repository.customize(resources=["../../shared/quotas", "local"])
    repository.build()
    annotations = load(repository.generated / "argocd/application.yaml")["metadata"]["annotations"]
    assert annotations[INPUTS] == ".;../../generated/amd-vf;../../shared/quotas;../../vendor/base"
    assert run("render --check", cwd=tmp_path).code == 0


def test_the_patch_keeps_the_rest_of_argocd_cm(tmp_path):
    patch = Path(shutil.copy(EXAMPLE / "patch-argocd-cm.yaml", tmp_path))
    theirs = new("ConfigMap", "argocd-cm", "openshift-gitops", data={"url": "kept"})
    (tmp_path / "theirs.yaml").write_text(yaml.safe_dump(theirs))
    settings = {"resources": ["theirs.yaml"], "patches": [{"path": patch.name}]}
    (tmp_path / "kustomization.yaml").write_text(yaml.safe_dump(settings))
    [built] = syncer.build(tmp_path)
    assert built["data"] == theirs["data"] | load(patch)["data"]


def test_the_patch_passes_the_crd_of_the_argocd_resource(tmp_path):
    crd = upstream.argocd_crd()
    text = (EXAMPLE / "patch-argocd.yaml").read_text()
    (tmp_path / "right.yaml").write_text(text)
    misspelt = text.replace("name: openshift-gitops", "name: a").replace("  check:", "  script:", 1)
    (tmp_path / "wrong.yaml").write_text(misspelt)
    findings = run("lint . -o json --crds", crd, cwd=tmp_path).json["findings"]
    assert [finding["file"] for finding in findings] == ["wrong.yaml"]


@given(specs())
def test_the_role_covers_whatever_a_spec_renders(spec):
    granted = {(rule["apiGroups"][0], plural) for rule in RULES for plural in rule["resources"]}
    assert {(kind.group, kind.plural) for kind in map(kind_of, render(spec).objects)} <= granted


@pytest.mark.lab
def test_the_controller_can_apply_and_prune_with_that_role_alone(control_plane):
    admin, space = control_plane.api, "openshift-gitops"
    account = f"{space}-argocd-application-controller"
    for obj in new("Namespace", space), new("ServiceAccount", account, space):
        admin.apply(obj)
    for obj in syncer.build(EXAMPLE):
        admin.apply(obj)
    token = control_plane.token(space, account)
    controller = Api(control_plane.url, token, control_plane.certificate)
    wait_for(lambda: is_let_in(controller), "the role to take effect")

    waves = syncer.waves(syncer.build(CHECKOUT / "overlays/reconciled"))
    objects = [obj for wave in waves for obj in wave]
    for obj in objects:
        controller.apply(obj)
    for obj in filter(syncer.ARGO_CD.may_prune, reversed(objects)):
        controller.delete(obj)
    assert admin.list("DeviceConfig") == []
    with pytest.raises(ApiError, match="403"):
        controller.list("Secret")


@pytest.mark.lab
@pytest.mark.parametrize("argocd", [{}, {"fleet": True}])
def test_both_folders_pass_the_real_crds(control_plane, tmp_path, argocd):
    upstream.crds()
    repository = Repository(tmp_path, "amd-vf")
    repository.spec["delivery"] |= {"argocd": argocd, "flux": {"secret": "git"}}
    paths = ("spec.driver.version", "spec.env[name=A]")
    repository.spec["ignoreDrift"] = [
        {"kind": "DeviceConfig", "path": path, "reason": "A trial"} for path in paths
    ]
    repository.build()
    for folder, space in ("argocd", "openshift-gitops"), ("flux", "flux-system"):
        control_plane.api.apply(new("Namespace", space))
        objects = syncer.build(repository.generated / folder)
        assert objects
        for obj in objects:
            assert control_plane.api.apply(obj)["metadata"]["uid"]
