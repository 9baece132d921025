"""What import says, what it refuses, and what it leaves alone."""

import subprocess
import sys

import pytest

from gitops.errors import BadInputError
from gitops.kube.objects import key_of
from gitops.onboard import importer
from tests.onboard.importing import Imported, import_text, objects_in
from tests.support.cli import run
from tests.support.objects import write_tree

WAVE = "argocd.argoproj.io/sync-wave"
IMPORT = "import --name site --openshift 4.19"
CONFIG = """
apiVersion: amd.com/v1alpha1
kind: DeviceConfig
metadata: {name: gpus, namespace: openshift-amd-gpu}
spec: {driver: {enable: true, version: "${DRIVER}", blacklist: true}}
"""
SECRET = """
apiVersion: v1
kind: Secret
metadata: {name: pull, namespace: training}
stringData: {token: hunter2}
"""


def refusal(tmp_path, files, line=IMPORT):
    """Also checks that nothing was written."""
    write_tree(tmp_path, files)
    before = {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}
    outcome = run(line, "old", cwd=tmp_path)
    assert {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")} == before
    assert outcome.code == 2
    return outcome.stderr


def test_it_reports_the_shares_and_the_handover(tmp_path):
    said = import_text(tmp_path, f"{CONFIG}---{SECRET}").outcome.stdout
    assert "1  from the spec and a patch" in said
    assert "1  carried as they are" in said
    steps = ("Turn pruning off", "sync a new application", "--cascade=false")
    assert sorted(steps, key=said.index) == list(steps)


def test_a_copied_secret_is_named_and_not_shown(tmp_path):
    outcome = import_text(tmp_path, SECRET).outcome
    assert "manifests.yaml:2: Secret training/pull is copied with its data" in outcome.stderr
    assert "hunter2" not in outcome.stdout + outcome.stderr


def test_gpu_only_leaves_the_rest(tmp_path):
    source = write_tree(tmp_path / "old", {"all.yaml": f"{CONFIG}---{SECRET}"})
    options = "--gpu-only --name site --openshift 4.19"
    imported = Imported(tmp_path / "new", source, objects_in(CONFIG), options)
    assert "1  left where they are" in imported.outcome.stdout
    assert f"\n         {key_of(objects_in(SECRET)[0])}\n" in imported.outcome.stdout
    assert imported.carried_kinds == []


def test_a_network_attachment_is_part_of_the_stack(tmp_path):
    attachment = """
apiVersion: k8s.cni.cncf.io/v1
kind: NetworkAttachmentDefinition
metadata: {name: rail, namespace: training}
spec: {config: "{}"}
"""
    source = write_tree(tmp_path / "old", {"all.yaml": f"{CONFIG}---{attachment}"})
    options = "--gpu-only --name site --openshift 4.19"
    imported = Imported(tmp_path / "new", source, objects_in(CONFIG, attachment), options)
    assert imported.carried_kinds == ["NetworkAttachmentDefinition"]


def test_no_patch_is_written_for_empty_fields_alone(tmp_path):
    imported = import_text(
        tmp_path,
        """
        apiVersion: v1
        kind: Namespace
        metadata: {name: openshift-nfd, creationTimestamp: null}
        spec: {finalizers: []}
        status: {}
        ---
        apiVersion: operators.coreos.com/v1alpha1
        kind: Subscription
        metadata: {name: nfd, namespace: openshift-nfd}
        spec: {name: nfd, channel: stable, source: a, sourceNamespace: b, startingCSV: ""}
        """,
    )
    assert imported.files("patches") == imported.files("resources") == {}


def test_lint_findings_are_reported_and_still_render(tmp_path):
    imported = import_text(tmp_path, f"{CONFIG}---{CONFIG.replace('gpus', 'twin')}")
    findings = run("lint -o json", tmp_path / "manifests.yaml").json["findings"]
    assert "error" in {finding["severity"] for finding in findings}
    assert all(f"[{finding['rule']}]" in imported.outcome.stdout for finding in findings)


def test_flux_goes_on_filling_in_variables(tmp_path):
    module = CONFIG.replace('version: "${DRIVER}"', "image: 'example.com/${SITE}/amdgpu'")
    annotations = import_text(tmp_path, module).annotations("DeviceConfig")
    assert "kustomize.toolkit.fluxcd.io/substitute" not in annotations


def test_what_a_driver_needs_comes_before_it(tmp_path):
    imported = import_text(tmp_path, f"{CONFIG}---{SECRET}")
    waves = [int(imported.annotations(kind)[WAVE]) for kind in ("Secret", "DeviceConfig")]
    assert waves[0] < waves[1]


def test_a_site_keeps_its_own_order(tmp_path):
    early = SECRET.replace("name: pull", f"name: pull, annotations: {{{WAVE}: '-1'}}")
    imported = import_text(tmp_path, f"{CONFIG}---{early}")
    assert [imported.annotations(kind)[WAVE] for kind in ("Secret", "DeviceConfig")] == ["-1", "0"]


def test_a_special_resource_points_to_kernel_modules(tmp_path):
    text = "apiVersion: sro.openshift.io/v1alpha1\nkind: SpecialResource\nmetadata: {name: kmod}\n"
    assert "`kernelModules:`" in import_text(tmp_path, text).outcome.stderr


def test_the_standard_input(tmp_path):
    command = [sys.executable, "-m", "gitops", *IMPORT.split(), "-"]
    subprocess.run(command, input=SECRET.encode(), cwd=tmp_path, check=True, capture_output=True)
    assert (tmp_path / "overlays/site/resources/secret-pull.yaml").is_file()


def test_a_remote_base_is_named(tmp_path):
    base = "https://git.example.com/catalog//gpu?ref=main"
    said = refusal(tmp_path, {"old/kustomization.yaml": {"resources": [base]}})
    assert "git.example.com/catalog" in said
    assert "output of kustomize build" in said


@pytest.mark.parametrize(
    ("files", "line", "cause"),
    [
        ({"overlays/site/notes": "mine"}, IMPORT, "overlays/site: exists already"),
        ({"generated/site/notes": "mine"}, IMPORT, "generated/site: exists already"),
        ({"schemas": "a file where a folder must be"}, IMPORT, "cannot be written"),
        ({}, "import --name ../up --openshift 4.19", "--name: '../up' is not a Kubernetes name"),
        ({}, "import --name site --openshift 4.2", "older than"),
        ({}, "import --name site --openshift latest", "--openshift:"),
        ({}, f"{IMPORT} --gpu-only", "no objects of the GPU stack"),
    ],
)
def test_refusals(tmp_path, files, line, cause):
    assert cause in refusal(tmp_path, {"old/secret.yaml": SECRET} | files, line)


def test_an_overlay_that_loses_a_field_is_never_written(tmp_path, monkeypatch):
    whole = importer.overlay_files

    def faulty(*arguments):
        return {
            path: text.replace("true", "false") if "patches" in path else text
            for path, text in whole(*arguments).items()
        }

    monkeypatch.setattr(importer, "overlay_files", faulty)
    assert "would differ in spec.driver.blacklist" in refusal(tmp_path, {"old/gpu.yaml": CONFIG})


def test_with_no_guess_accepted_everything_is_carried(tmp_path, monkeypatch):
    def refused(draft):
        raise BadInputError("no spec fits")

    monkeypatch.setattr(importer.hand_written, "guess", refused)
    assert import_text(tmp_path, CONFIG).carried_kinds == ["DeviceConfig"]
