"""`render`, on files."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from gitops.kube.objects import key_of
from gitops.kube.yaml.reader import read_documents
from gitops.workflows.render import compiling
from tests import reference
from tests.lab.tools import CHECKOUT
from tests.support.cli import run
from tests.support.rendering import groups, spec_text

TWO = groups(a="gpu: {model: MI210}", b="gpu: {model: MI210}")
ONE = groups(a="gpu: {model: MI210}")


def write_spec(root, body, name="east"):
    (root / "overlays" / name).mkdir(parents=True, exist_ok=True)
    (root / "overlays" / name / "cluster.yaml").write_text(spec_text(body, name=name))


def contents(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


@pytest.fixture
def root(tmp_path):
    write_spec(tmp_path, TWO)
    assert run("render", cwd=tmp_path).code == 0
    return tmp_path


def test_the_committed_examples_are_current():
    outcome = run("render --check", cwd=CHECKOUT)
    assert outcome.code == 0, outcome.stdout


def test_the_reference_specs_render_as_they_stand(tmp_path):
    for path in reference.SPECS.glob("*.yaml"):
        (tmp_path / "overlays" / path.stem).mkdir(parents=True)
        shutil.copy(path, tmp_path / "overlays" / path.stem / "cluster.yaml")
    outcome = run("render", cwd=tmp_path)
    assert outcome.code == 0
    warnings = [line for line in outcome.stderr.splitlines() if "emptyDir" not in line]
    assert [("amd-vf" in line, "defaults: 2" in line) for line in warnings] == [(True, True)] * 2


@pytest.mark.parametrize("name", compiling.cluster_names(CHECKOUT))
def test_kustomize_builds_exactly_what_was_rendered(name):
    built = subprocess.check_output(
        ["kustomize", "build", CHECKOUT / "generated" / name], text=True
    )
    objects = [document.value for document in read_documents(built)]
    rendered = compiling.compile_cluster(CHECKOUT, name).rendering.objects
    assert sorted(objects, key=key_of) == sorted(rendered, key=key_of)


def test_check_shows_a_diff_and_writes_nothing(root):
    write_spec(root, TWO.replace("MI210}", "MI210, driver: {version: 7.1}}", 1))
    before = contents(root)
    outcome = run("render --check", cwd=root)
    assert outcome.code == 1
    assert '-    version: 30.20.1\n+    version: "7.1"\n' in outcome.stdout
    assert contents(root) == before


def test_only_our_own_files_are_removed(root):
    (root / "generated/east/drivers/notes.md").write_text("mine")
    (root / "overlays/east/kustomization.yaml").write_text("# mine\n")
    write_spec(root, ONE)
    assert run("render overlays/east/", cwd=root).code == 0
    assert not (root / "generated/east/drivers/deviceconfig-b.yaml").exists()
    assert (root / "generated/east/drivers/notes.md").read_text() == "mine"
    assert (root / "overlays/east/kustomization.yaml").read_text() == "# mine\n"
    assert run("render --check", cwd=root).code == 0


def test_a_hand_edit_is_stale_and_a_crlf_checkout_is_not(root):
    path = root / "generated/east/drivers/deviceconfig-a.yaml"
    rendered = path.read_bytes()
    path.write_bytes(rendered.replace(b"\n", b"\r\n"))
    assert run("render --check", cwd=root).code == 0
    path.write_bytes(b"\xff edited")
    assert run("render --check", cwd=root).code == 1
    run("render", cwd=root)
    assert path.read_bytes() == rendered


def test_a_folder_that_somebody_else_filled_is_not_overwritten(tmp_path):
    write_spec(tmp_path, ONE)
    (tmp_path / "generated/east").mkdir(parents=True)
    (tmp_path / "generated/east/kustomization.yaml").write_text("resources: [mine.yaml]\n")
    before = contents(tmp_path)
    outcome = run("render", cwd=tmp_path)
    assert outcome.code == 2
    assert "generated/east/kustomization.yaml: was not written by render" in outcome.stderr
    assert contents(tmp_path) == before


def test_one_bad_spec_leaves_every_cluster_as_it_was(root):
    before = contents(root / "generated")
    write_spec(root, ONE)
    write_spec(root, "nodeGroup: {}", "west")
    outcome = run("render", cwd=root)
    assert (outcome.code, outcome.stdout) == (2, "")
    assert "overlays/west/cluster.yaml:5: nodeGroup: unknown key" in outcome.stderr
    assert contents(root / "generated") == before


@pytest.mark.parametrize(
    ("method", "target"), [("write_bytes", "deviceconfig-a.yaml"), ("rename", ".east.new")]
)
def test_a_failed_write_leaves_the_folder_as_it_was(root, monkeypatch, method, target):
    before, real = contents(root / "generated"), getattr(Path, method)

    def failing(path, argument):
        if path.name == target:
            raise OSError(28, "No space left on device")
        return real(path, argument)

    write_spec(root, ONE)
    monkeypatch.setattr(Path, method, failing)
    outcome = run("render", cwd=root)
    assert outcome.code == 2
    assert "generated/east: cannot be written: No space left" in outcome.stderr
    assert contents(root / "generated") == before


def test_a_run_killed_between_its_renames_loses_nothing(root):
    (root / "generated/east/notes.md").write_text("mine")
    before = contents(root / "generated")
    (root / "generated/east").rename(root / "generated/.east.old")
    assert run("render", cwd=root).code == 0
    assert contents(root / "generated") == before


@pytest.mark.parametrize("linked", ["generated/east", "generated/east/drivers"])
def test_nothing_is_written_through_a_link(root, linked):
    (root / linked).rename(root / "elsewhere")
    (root / linked).symlink_to(root / "elsewhere")
    before = contents(root / "elsewhere")
    write_spec(root, ONE)
    assert run("render", cwd=root).code == 2
    assert contents(root / "elsewhere") == before


def test_the_output_of_a_deleted_cluster_goes(root):
    write_spec(root, ONE, "west")
    shutil.rmtree(root / "overlays/east")
    run("render west", cwd=root)
    assert (root / "generated/east").exists()
    assert run("render --check", cwd=root).code == 1
    run("render", cwd=root)
    assert [path.name for path in (root / "generated").iterdir()] == ["west"]


def test_a_misspelt_cluster_and_an_empty_folder_are_bad_input(root):
    assert "did you mean east?" in run("render eats", cwd=root).stderr
    assert run("render", cwd=root / "generated").code == 2


def test_a_first_render_imports_nothing_that_it_does_not_use(tmp_path):
    write_spec(root := tmp_path, TWO)
    heavy = {"git", "kubernetes", "rich", "httpx", "deepdiff", "multiprocessing"}
    heavy |= {"gitops.plan", "gitops.sources", "gitops.kube.snapshot", "gitops.kube.yaml.editing"}
    script = (
        f"import sys, gitops.cli.main as m; m.run(['render']); print({heavy} & set(sys.modules))"
    )
    output = subprocess.check_output([sys.executable, "-c", script], cwd=root, text=True)
    assert output.splitlines()[-1] == "set()"


def test_another_hash_seed_gives_the_same_bytes():
    script = "import gitops.cli.main as m; raise SystemExit(m.run(['render', '--check']))"
    subprocess.run(
        [sys.executable, "-c", script],
        cwd=CHECKOUT,
        env=os.environ | {"PYTHONHASHSEED": "4242"},
        check=True,
    )
