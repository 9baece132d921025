"""`gpu-gitops plan` on a real repository."""

import shutil

import pytest
from junitparser import JUnitXml

from gitops.cli.plan import ACTIONS
from gitops.plan.model import Action
from gitops.workflows.plan import clusters
from tests.plan.repository import Repository
from tests.support.cli import run

T4, AMD = "t4-passthrough", "amd-containers"
T4_SPEC, T4_OVERLAY = f"overlays/{T4}/cluster.yaml", f"overlays/{T4}/kustomization.yaml"
PATCH = """\
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata: {name: 99-t4-gpu-gitops}
spec: {kernelArguments: [quiet]}
"""
COMPONENT = "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\n"
WORKER_CONFIG = PATCH.replace(
    "{name: 99-t4-gpu-gitops}",
    "{name: a, labels: {machineconfiguration.openshift.io/role: worker}}",
)


@pytest.fixture
def repo(tmp_path):
    return Repository(tmp_path / "repo", T4, AMD)


@pytest.fixture
def rebooting(repo):
    repo.replace(T4_SPEC, "cpu: amd", "cpu: intel")
    repo.render()
    return repo


def test_no_change_is_an_empty_plan(repo):
    repo.write(T4_SPEC, "# A comment.\n", "a")
    repo.write(T4_OVERLAY, "# A comment.\n", "a")
    outcome = repo.plan("--fail-on ResourceRemoved")
    assert (outcome.code, outcome.stdout) == (0, "No changes in 2 clusters\n")
    assert repo.plan("-o json").json["clusters"] == []


def test_text(rebooting):
    outcome = rebooting.plan()
    assert outcome.code == 0
    assert outcome.stdout == (
        "t4-passthrough: Reboot\n"
        "  Reboot  pool t4, group t4, 1 at a time\n"
        "    the kernel arguments gain intel_iommu=on; the kernel arguments lose\n"
        "    amd_iommu=on\n"
        "    Nodes: gpu-0\n"
        "\n"
        "  ~ MachineConfig 99-t4-gpu-gitops\n"
        '  -   spec.kernelArguments: ["amd_iommu=on","iommu=pt","modprobe.blacklist=nouveau"]\n'
        '  +   spec.kernelArguments: ["intel_iommu=on","iommu=pt","modprobe.blacklist=nouveau"]\n'
        "\n"
        "Changes in 1 of 2 clusters: Reboot in 1\n"
    )


def test_json(rebooting):
    found = rebooting.plan("-o json").json
    (cluster,) = found["clusters"]
    assert (cluster["name"], found["unchanged"], len(found["base"])) == (T4, [AMD], 40)
    assert cluster["changes"][0]["fields"][0]["path"] == "spec.kernelArguments"
    assert cluster["disruptions"][0] | {"cause": ""} == {
        "action": "Reboot",
        "cause": "",
        "pool": "t4",
        "group": "t4",
        "atOnce": 1,
        "nodes": ["gpu-0"],
        "otherNodes": [],
        "worstCase": False,
        "waitsFor": None,
        "resource": None,
        "evicts": None,
    }


def test_junit_fails_exactly_where_the_command_does(rebooting):
    for line, failures in (("", 0), ("--fail-on drain", 1)):
        outcome = rebooting.plan(f"-o junit {line}")
        report = JUnitXml.fromstring(outcome.stdout.encode())
        assert (outcome.code, report.failures, report.tests) == (failures, failures, 2)


def test_fail_on_means_that_action_or_worse_and_always_unknown(repo):
    assert list(ACTIONS) == list(Action)
    repo.replace(f"overlays/{AMD}/cluster.yaml", "metrics: true", "metrics: false")
    repo.render()
    assert [repo.plan("--fail-on", action).code for action in ACTIONS] == [0, 0, 0, 0, 1, 1]
    repo.write(f"overlays/{T4}/a.yaml", "{apiVersion: a.b/v1, kind: A, metadata: {name: a}}")
    repo.write(T4_OVERLAY, "- a.yaml\n", "a")
    assert {repo.plan(f"{T4} --fail-on", action).code for action in ACTIONS} == {1}


@pytest.mark.parametrize(
    ("files", "reference", "edited"),
    [
        (
            {f"overlays/{T4}/p/a.yaml": PATCH},
            "patches: [{path: p/a.yaml}]",
            f"overlays/{T4}/p/a.yaml",
        ),
        (
            {"c/kustomization.yaml": COMPONENT + "patches: [{path: a.yaml}]", "c/a.yaml": PATCH},
            "components: [../../c]",
            "c/a.yaml",
        ),
        (
            {
                "b/kustomization.yaml": "resources: [../deep]",
                "deep/kustomization.yaml": "resources: [a.yaml]",
                "deep/a.yaml": WORKER_CONFIG,
            },
            "- ../../b",
            "deep/a.yaml",
        ),
    ],
    ids=["patch", "component", "base of a base"],
)
def test_a_change_is_found_through(repo, files, reference, edited):
    for path, text in files.items():
        repo.write(path, text)
    repo.write(T4_OVERLAY, reference + "\n", "a")
    repo.commit()
    repo.replace(edited, "quiet", "loud")
    assert repo.actions().keys() == {T4}
    assert repo.actions()[T4][0] == "Reboot"


def test_a_link_to_another_base_is_a_change(repo):
    for name in ("quiet", "loud"):
        repo.write(f"{name}/kustomization.yaml", "resources: [a.yaml]")
        repo.write(f"{name}/a.yaml", WORKER_CONFIG.replace("quiet", name))
    (repo.root / "current").symlink_to("quiet")
    repo.write(T4_OVERLAY, "- ../../current\n", "a")
    repo.commit()
    (repo.root / "current").unlink()
    (repo.root / "current").symlink_to("loud")
    assert repo.actions()[T4][0] == "Reboot"


def test_untouched_clusters_are_not_built(rebooting, monkeypatch):
    built, build = [], clusters.build_objects
    monkeypatch.setattr(clusters, "build_objects", lambda p, *a: built.extend(p) or build(p, *a))
    rebooting.plan()
    assert [path.name for path in built] == [T4, T4]


def test_the_clusters_may_lie_below_the_top(tmp_path):
    repo = Repository(tmp_path, T4, folder="gpu/fleet")
    repo.write("../../base/kustomization.yaml", "resources: [a.yaml]")
    repo.write("../../base/a.yaml", WORKER_CONFIG)
    repo.write(T4_OVERLAY, "- ../../../../base\n", "a")
    repo.commit()
    assert repo.actions() == {}
    repo.replace("../../base/a.yaml", "quiet", "loud")
    assert repo.actions()[T4][0] == "Reboot"


def test_any_folder_of_manifests_can_be_named(tmp_path):
    repo = Repository(tmp_path)
    repo.write("site/a.yaml", WORKER_CONFIG)
    repo.commit()
    repo.replace("site/a.yaml", "quiet", "loud")
    assert repo.actions("site") == {"site": ["Reboot"]}


def test_new_and_deleted_clusters(tmp_path):
    repo = Repository(tmp_path)
    repo.copy(T4)
    (added,) = repo.plan("-o json").json["clusters"]
    assert (added["type"], repo.actions()) == ("Added", {T4: ["Reboot"]})
    repo.commit()
    shutil.rmtree(repo.root / "overlays")
    (removed,) = repo.plan("-o json").json["clusters"]
    assert (removed["type"], removed["disruptions"][0]["action"]) == ("Removed", "Reboot")
    assert "AbsentFirst" in [note["reason"] for note in removed["notes"]]


def test_a_base_that_does_not_build_is_unknown_and_a_head_is_bad_input(repo):
    repo.write(T4_OVERLAY, "- missing.yaml\n", "a")
    broken = repo.plan()
    assert (broken.code, broken.stdout) == (2, "")
    assert f"{T4_OVERLAY}:6: missing.yaml does not exist" in broken.stderr
    repo.commit()
    repo.replace(T4_OVERLAY, "- missing.yaml\n", "")
    assert repo.actions() == {T4: ["Unknown"]}


def test_a_field_of_the_wrong_type_is_bad_input(repo):
    repo.replace(f"generated/{T4}/host/machineconfig-t4.yaml", "- iommu=pt", "- [1]")
    outcome = repo.plan()
    assert outcome.code == 2
    assert f"overlays/{T4}: MachineConfig 99-t4-gpu-gitops" in outcome.stderr
    repo.commit()
    repo.render()
    assert repo.actions() == {T4: ["Unknown"]}


@pytest.mark.parametrize("edited", [T4_SPEC, "shared.yaml"])
def test_a_spec_that_was_not_rendered_is_never_harmless(repo, edited):
    repo.write("shared.yaml", "nodeGroups: {t4: {host: {kernelArguments: [amd]}}}\n")
    repo.write(T4_SPEC, "extends: [../../shared.yaml]\n", "a")
    repo.render()
    repo.commit()
    repo.replace(edited, "amd", "intel")
    assert repo.actions() == {T4: ["Unknown"]}
    assert "stale against its spec" in repo.plan().stdout


@pytest.mark.parametrize(("key", "encoding"), [("extends", "utf-16"), ('"\\x65xtends"', "utf-8")])
def test_an_extended_file_counts_however_the_spec_is_saved(repo, key, encoding):
    repo.write("shared.yaml", "nodeGroups: {t4: {host: {kernelArguments: [amd]}}}\n")
    spec = repo.root / T4_SPEC
    spec.write_text(f"{spec.read_text()}{key}: [../../shared.yaml]\n", encoding)
    repo.render()
    repo.commit()
    repo.replace("shared.yaml", "amd", "intel")
    assert repo.plan("--fail-on Reboot").code == 1


def test_a_patch_from_outside_the_overlay_is_never_taken_for_unchanged(repo):
    target = "target: {kind: MachineConfig}"
    repo.write("patch.yaml", "- {op: add, path: /spec/kernelArguments/-, value: quiet}\n")
    patches = f"patches: [{{path: ../../patch.yaml, {target}}}]\n"
    repo.write(f"overlays/{T4}/kustomization.yaml", patches, "a")
    repo.commit()
    repo.replace("patch.yaml", "quiet", "debug")
    assert repo.actions("--load-restrictor none") == {T4: ["Reboot"]}
    assert repo.plan().code == 2


def test_an_edit_of_generated_files_is_planned_and_called_stale(repo):
    repo.replace(f"generated/{T4}/host/machineconfig-t4.yaml", "iommu=pt", "iommu=nopt")
    assert repo.actions() == {T4: ["Reboot"]}
    assert "Note (StaleGenerated)" in repo.plan().stdout


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("--base nowhere", "has no commit 'nowhere'"),
        ("--base HEAD t4-pasthrough", f"did you mean {T4}?"),
        ("--base HEAD --fail-on Explode", "Explode"),
        ("--base HEAD --comment", "--comment needs --repo"),
    ],
)
def test_bad_input(repo, line, words):
    outcome = run(f"plan {line}", cwd=repo.root)
    assert outcome.code == 2
    assert words in outcome.stderr


def test_a_repository_with_no_clusters_is_no_empty_plan(tmp_path):
    outcome = Repository(tmp_path).plan()
    assert outcome.code == 2
    assert "no cluster under" in outcome.stderr


def test_clusters_that_are_grouped_in_folders_are_planned(tmp_path):
    repo = Repository(tmp_path)
    repo.write("overlays/prod/east/kustomization.yaml", "resources: [a.yaml]")
    repo.write("overlays/prod/east/a.yaml", WORKER_CONFIG)
    repo.commit()
    repo.replace("overlays/prod/east/a.yaml", "quiet", "debug")
    assert repo.actions() == repo.actions("overlays/prod/east") == {"prod/east": ["Reboot"]}
