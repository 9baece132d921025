"""Plain folders and files of manifests."""

import json
from pathlib import Path

import pytest
import yaml

from gitops.errors import BadInputError
from gitops.sources.manifests import build, build_objects, fallback_name
from tests.support.objects import config_map, listing, names, write_tree

A, B = config_map("a", data={"k": "😀"}), config_map("b")
UNTYPED = [{"metadata": A["metadata"], "data": A["data"]}, {"metadata": B["metadata"]}]


def refusal(*paths, **options):
    with pytest.raises(BadInputError) as raised:
        build(paths, **options)
    return str(raised.value)


@pytest.mark.parametrize("with_lines", [False, True])
@pytest.mark.parametrize(
    "content",
    [
        "---\n" + yaml.safe_dump_all([A, None, B]) + "---\n",
        yaml.safe_dump_all([A, B]).replace("\n", "\r\n").encode("utf-16"),
        listing(A, listing(B)),
        listing(*UNTYPED, kind="ConfigMapList"),
        json.dumps(listing(A, B), indent="\t"),
        json.dumps([A, B]),
        json.dumps(A) + "\n" + json.dumps(B),
    ],
    ids=["documents", "powershell", "lists", "typed-list", "json", "json-array", "json-stream"],
)
def test_every_form_gives_the_same_objects(tmp_path, content, with_lines):
    write_tree(tmp_path, {"f.yaml": content})
    assert [m.obj for m in build([tmp_path / "f.yaml"], with_lines=with_lines)] == [A, B]


def test_a_folder_is_searched_and_what_is_no_manifest_is_passed_over(tmp_path):
    files = {
        "a.YML": A,
        "deep/b.json": json.dumps(B),
        "app/kustomization.yaml": "resources: [c.yaml]",
        "app/c.yaml": config_map("c"),
        "app/unlisted.yaml": config_map("unlisted"),
        "part/kustomization.yaml": "kind: Component\nresources: [absent.yaml]",
        "README.md": "# {{",
        "values.yaml": "kind: gpu\nreplicas: 2",
        "patch.yaml": "- {op: remove, path: /a}",
        "cluster.yaml": "apiVersion: gpu-gitops/v1\nkind: Cluster\nname: x",
        ".github/ci.yaml": "{{",
    }
    (write_tree(tmp_path, files) / "deep/loop").symlink_to(tmp_path)
    assert names(build_objects([tmp_path])) == ["a", "b", "c"]


def test_every_mistake_is_listed_with_its_place(tmp_path):
    files = {
        "a.yaml": yaml.safe_dump(A) + "---\nkind: Pod\nmetadata: {name: p}\n",
        "b.yaml": "a: 1\nb: [",
        "c.yaml": config_map(7),
        "chart/Chart.yaml": "name: x",
    }
    said = refusal(write_tree(tmp_path, files), tmp_path / "absent", root=tmp_path).splitlines()
    assert said[0] == "a.yaml:9: an object with no apiVersion"
    assert said[1].startswith("b.yaml:3: not valid YAML")
    assert said[2:] == [
        "c.yaml:1: metadata.name is a whole number, and should be text",
        "chart: is a Helm chart (pass the output of helm template)",
        "absent: does not exist",
    ]


def test_a_spec_is_not_taken_for_manifests(tmp_path):
    write_tree(tmp_path, {"cluster.yaml": "apiVersion: gpu-gitops/v1\nkind: Cluster\nname: x"})
    assert "pass the folder of its kustomization" in refusal(tmp_path / "cluster.yaml")


def test_paths_may_overlap_and_may_not_contradict(tmp_path):
    write_tree(tmp_path, {"one/a.yaml": A, "two/a.yaml": A, "three/a.yaml": config_map("a")})
    assert build_objects([tmp_path / "one", tmp_path / "two", tmp_path / "one/a.yaml"]) == [A]
    said = refusal(tmp_path / "one", tmp_path / "three", root=tmp_path)
    assert said.startswith("three/a.yaml:1: ConfigMap gpu/a is also defined at one/a.yaml:1")


def test_a_field_knows_its_file_and_line(tmp_path):
    write_tree(tmp_path, {"f.yaml": listing(B, A)})
    _, manifest = build([tmp_path], root=tmp_path, with_lines=True)
    assert manifest.line == 8
    assert str(manifest.problem("wrong", ("data", "k"))) == "f.yaml:10: wrong"


@pytest.mark.parametrize("target", ["outside", "outside/a.yaml"])
def test_no_link_leads_out_of_the_root(tmp_path, target):
    root = write_tree(tmp_path, {"outside/a.yaml": A, "root/b.yaml": B}) / "root"
    (root / "link.yaml").symlink_to(tmp_path / target)
    assert refusal(root, root=root) == "link.yaml: leads out of the repository"
    assert names(build_objects([root])) == ["a", "b"]


def test_the_cluster_is_named_after_the_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(write_tree(tmp_path, {"prod/a.yaml": A}) / "prod")
    assert fallback_name([Path()]) == fallback_name([Path("a.yaml")]) == "prod"
    assert fallback_name([Path("gone")]) == fallback_name([Path("gone/a.yaml")]) == "gone"
    assert fallback_name([Path("-")]) == "prod"


def test_a_hook_with_a_generated_name_is_left_out_unless_it_would_be_lost(tmp_path):
    metadata = {"generateName": "smoke-", "annotations": {"argocd.argoproj.io/hook": "PostSync"}}
    job = {"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata}
    write_tree(tmp_path, {"a.yaml": config_map("a"), "job.yaml": job})
    assert names(build_objects([tmp_path])) == ["a"]
    with pytest.raises(BadInputError, match="needs a name"):
        build([tmp_path], whole=True)
    write_tree(tmp_path, {"job.yaml": job | {"metadata": {"generateName": "no-hook-"}}})
    with pytest.raises(BadInputError, match="needs a name"):
        build([tmp_path])
