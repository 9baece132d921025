"""`reconciler.build`: the image that OpenShift builds for itself."""

import pytest

from gitops.catalog.openshift import INTERNAL_REGISTRY
from gitops.catalog.reconciler import NAME
from gitops.sources.manifests import build_objects
from tests.delivery.health import HEALTHY, PROGRESSING, cel
from tests.delivery.repository import REPO, flux_stages
from tests.lab.tools import CHECKOUT
from tests.reconciler.test_deployment import rights, wave
from tests.support.cli import run
from tests.support.git import git
from tests.support.rendering import refusals

BLOCK = f"""\
reconciler:
  build: {{git: "https://git.example.com/gpu-gitops.git", ref: %s, secret: source}}
  pullSecret: hub
  repo: {REPO}
  statusRepo: {REPO}
"""
OVERLAY = "overlays/amd-containers"


def render(root, ref="0123456", more=""):
    """The overlay's objects, and the reconciler's among them by kind."""
    (root / OVERLAY).mkdir(parents=True, exist_ok=True)
    spec = (CHECKOUT / OVERLAY / "cluster.yaml").read_text() + BLOCK % ref + more
    (root / OVERLAY / "cluster.yaml").write_text(spec)
    outcome = run("render", cwd=root)
    assert outcome.code == 0, outcome.stderr
    objects = build_objects([root / OVERLAY])
    return objects, {o["kind"]: o for o in objects if o["metadata"]["name"].startswith(NAME)}


def pod_of(ours):
    return ours["Deployment"]["spec"]["template"]["spec"]


def test_the_pod_pulls_what_is_built_with_its_accounts_own_secret(tmp_path):
    objects, ours = render(tmp_path)
    spec, pod = ours["BuildConfig"]["spec"], pod_of(ours)
    output, strategy = spec["output"]["to"]["name"], spec["strategy"]["dockerStrategy"]
    assert pod["containers"][0]["image"] == f"{INTERNAL_REGISTRY}/gpu-gitops/{output}"
    assert output.partition(":")[0] == ours["ImageStream"]["metadata"]["name"]
    assert (CHECKOUT / strategy["dockerfilePath"]).is_file()
    assert (spec["source"]["git"]["ref"], strategy["pullSecret"]) == ("0123456", {"name": "hub"})
    assert "imagePullSecrets" not in pod
    assert {"buildconfigs", "imagestreams"} <= {right[2] for right in rights(objects)}
    assert run("lint", tmp_path / OVERLAY).code == 0


def test_another_ref_starts_a_build_and_a_rollout_and_disrupts_nothing(tmp_path):
    _, before = render(tmp_path)
    git(tmp_path, "init", "--quiet")
    git(tmp_path, "add", ".")
    git(tmp_path, "commit", "--message=Start")
    _, after = render(tmp_path, ref="release/2")
    assert before["BuildConfig"]["metadata"]["name"] != after["BuildConfig"]["metadata"]["name"]
    assert pod_of(before)["containers"][0]["image"] != pod_of(after)["containers"][0]["image"]
    planned = run("plan --base HEAD --fail-on DriverReload", cwd=tmp_path)
    assert planned.code == 0, planned.stdout + planned.stderr


def test_neither_syncer_waits_for_the_image(tmp_path):
    objects, ours = render(tmp_path, more=f"delivery: {{repo: {REPO}, flux: {{}}}}\n")
    assert wave(ours["Deployment"]) == wave(ours["BuildConfig"]) == max(map(wave, objects))
    *_, last = flux_stages(tmp_path / "generated/amd-containers")
    [check] = [c for c in last["spec"]["healthCheckExprs"] if c["kind"] == "Deployment"]
    waiting = {"status": {"conditions": [{"type": "Available", "status": "False"}]}}
    assert cel(check, ours["Deployment"] | waiting) == HEALTHY
    assert cel(check, {"metadata": {"name": "the-overlays-own"}} | waiting) == PROGRESSING


@pytest.mark.parametrize("image", ["build", "image"])
def test_import_gives_the_block_back(tmp_path, image):
    render(tmp_path / "old")
    if image == "image":
        spec = tmp_path / "old" / OVERLAY / "cluster.yaml"
        spec.write_text(spec.read_text().replace("  build:", "  image: example.com/a:1\n  #"))
        run("render", cwd=tmp_path / "old")
    (new := tmp_path / "new").mkdir()
    outcome = run(
        "import --name amd-containers --openshift 4.19", tmp_path / "old" / OVERLAY, cwd=new
    )
    assert outcome.code == 0, outcome.stderr
    assert {path.name for path in (new / OVERLAY).iterdir()} == {
        "cluster.yaml",
        "kustomization.yaml",
    }
    written = (new / OVERLAY / "cluster.yaml").read_text()
    assert (f"  {image}:" in written, "pullSecret: hub" in written) == (True, True)


def test_a_disconnected_cluster_cannot_build_it():
    [found] = refusals(BLOCK % "main" + "disconnected: {mirror: mirror.example.com}")
    assert "reconciler.build: the build needs the internet" in found
