"""The stages that real Kustomize cuts from one overlay, and what they depend on."""

from itertools import pairwise

import pytest
import yaml

from tests.delivery.health import holds
from tests.delivery.repository import REPO, Repository, flux_stages, stage_of
from tests.lab.api import new
from tests.lab.objects import annotations, dig, name
from tests.lab.syncer import identity
from tests.lab.tools import CHECKOUT
from tests.support.rendering import Rendered

STAGES = ["operators", "host", "discovery", "drivers", "consumers"]


def cuts(repository):
    stages = flux_stages(repository.generated)
    return {name(stage).rpartition("-")[2]: repository.cut(stage) for stage in stages}


def rendered(block):
    files = Rendered(f"delivery: {{{block}}}").compiled.files
    return {p[5:-5]: yaml.safe_load(text) for p, text in files.items() if p.startswith("flux/")}


def test_every_object_of_a_patched_overlay_is_in_exactly_one_stage(tmp_path):
    repository = Repository(tmp_path, "mixed")
    own = {"plain": None, "early": {"gpu-gitops/stage": "host"}, "typo": {"gpu-gitops/stage": "x"}}
    extra = [new("ConfigMap", called, "default", labels=marks) for called, marks in own.items()]
    (repository.path / "own.yaml").write_text(yaml.safe_dump_all(extra))
    patch = new("MachineConfigPool", "h100", spec={"maxUnavailable": 2})
    repository.customize(resources=["own.yaml"], patches=[{"patch": yaml.safe_dump(patch)}])
    whole, parts = repository.build(), cuts(repository)

    assert list(parts) == STAGES
    together = [obj for part in parts.values() for obj in part]
    assert sorted(together, key=identity) == sorted(whole, key=identity)
    homes = {name(obj): stage for stage, part in parts.items() for obj in part if obj in extra}
    assert homes == {"plain": "consumers", "early": "host", "typo": "consumers"}
    assert all(stage_of(o) == stage for stage in parts for o in parts[stage] if o not in extra)
    assert 2 in [dig(obj, "spec.maxUnavailable") for obj in parts["host"]]
    # Its webhook refuses it while DOCA is broken, which would fail the stage that holds the fix.
    assert "SriovNetworkNodePolicy" in [obj["kind"] for obj in parts["consumers"]]


def test_what_kustomize_does_after_the_patches_reaches_across_stages(tmp_path):
    repository = Repository(tmp_path, "reconciled")
    deployment = {"kind": "Deployment", "name": "gpu-gitops-reconciler"}
    volume = {"name": "extra", "configMap": {"name": "extra"}}
    mount = [{"op": "add", "path": "/spec/template/spec/volumes/-", "value": volume}]
    copy = {"select": deployment, "fieldPaths": ["metadata.labels.a"], "options": {"create": True}}
    repository.customize(
        replicas=[{"name": deployment["name"], "count": 3}],
        configMapGenerator=[{"name": "extra", "namespace": "gpu-gitops", "literals": ["a=b"]}],
        patches=[{"target": deployment, "patch": yaml.safe_dump(mount)}],
        replacements=[{"source": {"kind": "DeviceConfig"}, "targets": [copy]}],
    )
    whole, parts = repository.build(), cuts(repository)
    together = [obj for part in parts.values() for obj in part]
    assert sorted(together, key=identity) == sorted(whole, key=identity)
    assert 3 in [dig(obj, "spec.replicas") for obj in together]


def test_empty_stages_build_and_variables_survive(tmp_path):
    repository = Repository(tmp_path, "kernel-module")
    repository.build()
    parts = cuts(repository)
    assert [stage for stage, part in parts.items() if not part] == [
        "host",
        "discovery",
        "consumers",
    ]

    assert "${KERNEL_FULL_VERSION}" in str(parts["drivers"])
    for obj in (obj for part in parts.values() for obj in part if "$" in str(obj)):
        assert annotations(obj)["kustomize.toolkit.fluxcd.io/substitute"] == "disabled"


def test_a_parent_that_substitutes_finds_no_variable_in_the_folder():
    for file in (CHECKOUT / "generated/reconciled/flux").iterdir():
        assert "${" not in file.read_text()
        assert "$$" not in file.read_text()


@pytest.mark.parametrize(
    ("status", "opens"),
    [
        ({"observedGeneration": -1}, []),
        ({"history": [{"lastReconciledStatus": "ReconciliationFailed"}]}, []),
        ({"history": [{"lastReconciledStatus": "HealthCheckFailed"}]}, ["consumers"]),
        (
            {"lastAppliedRevision": "old", "conditions": [{"type": "Ready", "status": "False"}]},
            STAGES[1:],
        ),
    ],
)
def test_a_stage_waits_only_for_the_first_install_of_the_one_before(status, opens):
    stages = flux_stages(CHECKOUT / "generated/reconciled")
    assert "dependsOn" not in stages[0]["spec"]
    for stage, (before, after) in zip(STAGES[1:], pairwise(stages), strict=True):
        [dependency] = after["spec"]["dependsOn"]
        assert dependency["name"] == name(before)
        assert holds(dependency["readyExpr"], {"dep": {"status": status}}) == (stage in opens)


@pytest.mark.parametrize(
    ("repo", "url"),
    [
        (REPO, REPO),
        ("git@example.com:team/fleet.git", "ssh://git@example.com/team/fleet.git"),
        ("git@example.com:/srv/fleet.git", "ssh://git@example.com/srv/fleet.git"),
        ("ssh://git@example.com:2222/fleet.git", "ssh://git@example.com:2222/fleet.git"),
    ],
)
def test_the_source_has_an_address_that_flux_takes(repo, url):
    spec = rendered(f"repo: '{repo}', branch: next, flux: {{secret: git}}")["gitrepository"]["spec"]
    assert (spec["url"], spec["ref"], spec["secretRef"]) == (
        url,
        {"branch": "next"},
        {"name": "git"},
    )


def test_every_setting_reaches_every_stage():
    files = rendered(
        f"repo: {REPO}, folder: gpu, flux: {{source: ours, namespace: cd, prune: false}}"
    )
    assert list(files) == [*STAGES, "kustomization"]
    for stage in map(files.get, STAGES):
        spec = stage["spec"]
        assert (stage["metadata"]["namespace"], spec["sourceRef"]["name"]) == ("cd", "ours")
        assert (spec["path"], spec["prune"]) == ("./gpu/overlays/sample", False)
        assert spec["deletionPolicy"] == "Orphan"
