import json
from pathlib import Path

import pytest

from gitops.reconciler import verdicts
from tests.end_to_end.overlay import on
from tests.lab.api import new
from tests.lab.process import free_port
from tests.reconciler.rig import BRANCH, EXAMPLE, FILE, example_files, set_gpus
from tests.support.cli import run
from tests.support.git import SUBMODULE, Origin

pytestmark = pytest.mark.lab

EXPECTATIONS = """\
apiVersion: v1
kind: ConfigMap
metadata: {name: gpu-gitops-expectations, namespace: gpu-gitops}
data:
  expectations.yaml: "{cluster: east, nodeGroups: {gpus: {nodes: [gpu-0]}}}"
"""
BROKEN = "kind: [\n"


@pytest.fixture
def origin(tmp_path):
    origin = Origin(tmp_path)
    origin.commit({"gpu/expectations.yaml": EXPECTATIONS})
    return origin


@pytest.fixture
def once(origin, control_plane):
    def reconcile(*options, kubeconfig=control_plane.kubeconfig):
        common = ("--repo", origin.url, "--kubeconfig", kubeconfig)
        return run("reconcile --once --path ./gpu/", *common, *options)

    return reconcile


def published(origin, cluster="east"):
    verdict = json.loads(origin.read(f"status/{cluster}", f"status/{cluster}/verdict.json"))
    return verdict, [check["reason"] for check in verdict["checks"]]


@on(EXAMPLE)
def test_a_change_is_committed_and_no_change_is_not(converged, tmp_path):
    lab, origin = converged(EXAMPLE), Origin(tmp_path)
    revision = origin.commit(example_files())
    line = f"reconcile --once --path overlays/{EXAMPLE} --repo"
    outcomes = [run(line, origin.url, "--kubeconfig", lab.kubeconfig) for _ in range(2)]
    set_gpus(lab.api, 3)
    outcomes.append(run(line, origin.url, "--kubeconfig", lab.kubeconfig))

    assert [outcome.code for outcome in outcomes] == [0, 0, 0]
    assert outcomes[1].stdout.startswith(f"{EXAMPLE} is Ready")
    assert f"unchanged: {BRANCH}" in outcomes[1].stdout
    assert len(origin.subjects(BRANCH)) == 2
    verdict = json.loads(origin.read(BRANCH, FILE))
    assert (verdict["state"], verdict["revision"]) == ("NotReady", revision)
    assert verdict["paths"] == [f"overlays/{EXAMPLE}"]


@pytest.mark.parametrize(
    ("published_before", "files", "options"),
    [
        (True, {"gpu/expectations.yaml": BROKEN}, ()),
        (True, {"gpu/expectations.yaml": None, "README.md": ""}, ()),
        (False, {"gpu/other.yaml": BROKEN}, ()),
        (False, {"gpu/expectations.yaml": BROKEN}, ("--cluster", "east")),
    ],
    ids=["from the last verdict", "folder gone", "from the expectations", "from the option"],
)
def test_a_broken_commit_is_unknown_under_the_clusters_name(
    once, origin, published_before, files, options
):
    if published_before:
        once()
    revision = origin.commit(files)
    assert once(*options).code == 0
    verdict, reasons = published(origin)
    assert (verdict["state"], verdict["revision"]) == ("Unknown", revision)
    assert reasons == ["ManifestsDoNotBuild"]
    assert verdict["checks"][0]["message"].startswith("gpu")
    assert set(origin.branches()) == {"main", "status/east"}


LFS = "version https://git-lfs.github.com/spec/v1\noid sha256:0123\nsize 12\n"
NAMED = "needs the submodule vendor, which is not checked out"


@pytest.mark.parametrize(
    ("files", "options", "cause"),
    [
        ({"gpu/vendor": SUBMODULE}, (), "needs the submodule gpu/vendor"),
        ({"vendor": SUBMODULE}, ("--path=vendor",), NAMED),
        ({"vendor": SUBMODULE}, ("--path=vendor/inner",), NAMED),
        ({"vendor": SUBMODULE, "gpu/link": Path("../vendor/inner")}, (), NAMED),
        ({"vendor": SUBMODULE, "gpu/kustomization.yaml": "resources: [../vendor/a]"}, (), NAMED),
        ({"gpu/large.yaml": LFS}, (), "gpu/large.yaml: is kept in Git LFS"),
    ],
    ids=["below", "at", "above", "linked", "a base", "LFS"],
)
def test_manifests_that_a_fetch_does_not_bring_are_named(once, origin, files, options, cause):
    origin.commit(files)
    once(*options)
    verdict, reasons = published(origin)
    assert (verdict["state"], reasons) == ("Unknown", ["ManifestsDoNotBuild"])
    assert cause in verdict["checks"][0]["message"]


def test_what_the_build_does_not_read_may_be_a_submodule(once, origin):
    listing = "resources: [expectations.yaml, ../outside.yaml]"
    outside = "{apiVersion: v1, kind: Namespace, metadata: {name: a}}"
    origin.commit(
        {"gpu/theme": SUBMODULE, "gpu/kustomization.yaml": listing, "outside.yaml": outside}
    )
    once("--load-restrictor=none")
    verdict, _ = published(origin)
    assert (verdict["loadRestrictor"], verdict["manifestDigest"][:7]) == ("none", "sha256:")


@pytest.mark.parametrize("files", [{}, {"gpu/other.yaml": BROKEN}], ids=["judged", "unbuilt"])
def test_another_cluster_of_the_same_name_is_refused(once, origin, control_plane, files):
    first, second = (f"0000000{n}-0000-4000-8000-000000000000" for n in "12")
    control_plane.api.create(new("ClusterVersion", "version", spec={"clusterID": first}))
    once()
    control_plane.api.patch(new("ClusterVersion", "version"), {"spec": {"clusterID": second}})
    origin.commit(files)
    outcome = once()
    assert (outcome.code, first in outcome.stderr, second in outcome.stderr) == (2, True, True)
    assert len(origin.subjects("status/east")) == 1

    origin.commit({"status/east/verdict.json": None}, "status/east")
    assert (once().code, published(origin)[0]["clusterId"]) == (0, second)


def test_a_cluster_out_of_reach_is_published_and_exits_3(once, origin, control_plane, tmp_path):
    server = f"https://127.0.0.1:{free_port()}"
    kubeconfig = control_plane.write_kubeconfig(tmp_path / "down", {"token": "s3cret"}, server)
    outcome = once(kubeconfig=kubeconfig)
    assert (outcome.code, published(origin)[1]) == (3, ["ClusterUnreachable"])
    assert "out of reach" in outcome.stderr


def test_a_repository_out_of_reach_is_told_to_the_status_repository(once, origin, tmp_path):
    status = Origin(tmp_path, name="status")
    assert once("--status-repo", status.url).code == 0
    origin.path.rename(tmp_path / "moved")
    assert (once().code, once("--status-repo", status.url).code) == (3, 3)
    assert published(status)[1] == ["RepositoryUnreachable"]


def test_a_bug_leaves_no_earlier_verdict_standing(once, origin, monkeypatch):
    monkeypatch.setattr(verdicts, "judge_with_lint", lambda *_: 1 / 0)
    with pytest.raises(AssertionError, match="this is a bug"):
        once()
    assert published(origin)[1] == ["ReconcilerFailed"]


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ("--path ../up", "from the top of the repository"),
        ("--branch mian", "did you mean main"),
        ("--debounce soon", "not a duration"),
        ("--watch-timeout 0", "1s or more"),
        ("--metrics-address localhost", "HOST:PORT"),
        ("--cluster=", "--cluster"),
        ("--leader-elect", "does not go with"),
    ],
)
def test_a_bad_option_exits_2_and_publishes_nothing(once, origin, options, complaint):
    outcome = once(*options.split())
    assert (outcome.code, list(origin.branches())) == (2, ["main"])
    assert complaint in outcome.stderr
