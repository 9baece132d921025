import shutil
import subprocess
from itertools import product

import pytest

from gitops.errors import BadInputError
from gitops.kube.objects import digest
from gitops.kube.yaml.reader import read_documents
from gitops.sources.manifests import build, build_objects
from gitops.sources.manifests.kustomize import tool
from tests import reference
from tests.support.objects import config_map, listing, make, names, write_tree

REMOTE = "https://git.invalid/base"
BASE = {"base/kustomization.yaml": {"resources": ["a.yaml"]}, "base/a.yaml": config_map("a")}
PATCHED = BASE | {"top/kustomization.yaml": {"resources": ["../base"], "namespace": "moved"}}


@pytest.fixture
def tools(tmp_path_factory, monkeypatch):
    """An empty folder that is the whole PATH, with the real programs' places in `real`."""
    real = {name: shutil.which(name) for name in ("kubectl", "sleep")}
    folder = tmp_path_factory.mktemp("bin")
    monkeypatch.setenv("PATH", str(folder))
    return folder, real


def refusal(root, path="top"):
    with pytest.raises(BadInputError) as raised:
        build([root / path], root=root)
    return str(raised.value)


def assert_built_as_by_kustomize(folder):
    built = subprocess.run(["kustomize", "build", folder], capture_output=True, check=True)
    expected = [document.value for document in read_documents(built.stdout.decode())]
    found = build_objects([folder])
    assert sorted(found, key=lambda o: digest([o])) == sorted(expected, key=lambda o: digest([o]))


def test_a_direct_read_types_bare_values_as_kustomize_does(tmp_path):
    scalars = [
        *(
            "0644",
            "0280",
            "74e1",
            "24.10",
            "1e-7",
            "1e400",
            "0x1F",
            "0o17",
            "0b11",
            "on",
            "No",
            "~",
            "True",
        ),
        *("12345678901234567890", "123456789012345678901", "2026-01-02", "2026-1-2", "2026-13-45"),
        *("2026-01-02T03:04:05.120+02:00", "2026-01-02T03:04:05", "2026-01-02 03:04:05"),
        *map("".join, product("08.-", "018._-e", "018._-ebo", ["", "1", "_"])),
    ]
    content = (
        "apiVersion: a.b/v1\nkind: A\nmetadata:\n  name: a\n  annotations:\n"
        + "".join(f"    k{n}: {scalar}\n" for n, scalar in enumerate(scalars))
        + "spec:\n"
        + "".join(f"- {scalar}\n" for scalar in scalars)
    )
    files = {"kustomization.yaml": {"resources": ["a.yaml"]}, "a.yaml": content}
    assert_built_as_by_kustomize(write_tree(tmp_path, files))


def test_a_direct_read_drops_what_kustomize_drops(tmp_path):
    def annotated(name, annotations):
        return config_map(name, metadata={"annotations": annotations})

    files = {
        "top/Kustomization": {
            "metadata": {"name": "top", "namespace": "x"},
            "resources": ["../base", "b.yaml"],
        },
        "top/b.yaml": listing(
            annotated("local", {"config.kubernetes.io/local-config": "true"}),
            annotated("kept", {"config.kubernetes.io/local-config": "false"}),
            annotated("traced", {"config.kubernetes.io/path": "x"}),
            annotated("empty", {}),
            annotated("null-annotations", None),
        ),
    }
    assert_built_as_by_kustomize(write_tree(tmp_path, BASE | files) / "top")


def test_reference_manifests_read_as_kustomize_builds_them():
    folders = list(reference.CLUSTERS.glob("*/git"))
    assert folders
    for folder in folders:
        assert_built_as_by_kustomize(folder)


def test_a_plain_kustomization_needs_no_tool_and_any_other_says_so(tmp_path, tools):
    write_tree(tmp_path, PATCHED)
    assert names(build_objects([tmp_path / "base/kustomization.yaml"])) == ["a"]
    assert refusal(tmp_path).startswith("top/kustomization.yaml: needs Kustomize")


def test_kubectl_builds_where_there_is_no_kustomize(tmp_path, tools):
    folder, real = tools
    (folder / "kubectl").symlink_to(real["kubectl"])
    assert build_objects([write_tree(tmp_path, PATCHED) / "top"]) == [config_map("a", "moved")]


def test_a_tool_that_hangs_is_stopped(tmp_path, tools, monkeypatch):
    folder, real = tools
    write_tree(folder, {"kustomize": f"#!/bin/sh\nexec {real['sleep']} 600\n"})
    (folder / "kustomize").chmod(0o755)
    monkeypatch.setattr(tool, "TIMEOUT_SECONDS", 0.1)
    assert "kustomize build did not end within 0.1 s" in refusal(write_tree(tmp_path, PATCHED))


def test_patches_generators_and_components_are_built_and_traced(tmp_path):
    top = {
        "resources": ["../base"],
        "components": ["../part"],
        "commonAnnotations": {"path": REMOTE},
        "configMapGenerator": [
            {"name": "made", "files": ["k=data.txt"], "literals": [f"url={REMOTE}"]}
        ],
        "generatorOptions": {"disableNameSuffixHash": True},
        "transformers": ["patcher.yaml"],
    }
    patch = [{"op": "add", "path": "/data", "value": {"path": "/etc/x"}}]
    files = {
        "top/kustomization.yaml": top,
        "top/data.txt": "{{ not YAML",
        "top/patcher.yaml": make("builtin", "LabelTransformer", "t", labels={"env": "prod"})
        | {"fieldSpecs": [{"path": "metadata/labels", "create": True}]},
        "part/kustomization.yaml": {
            "apiVersion": "kustomize.config.k8s.io/v1alpha1",
            "kind": "Component",
            "patches": [{"path": "patch.yaml", "target": {"name": "a"}}],
        },
        "part/patch.yaml": patch,
    }
    patched, made = build([write_tree(tmp_path, BASE | files) / "top"], root=tmp_path)
    assert (patched.file, patched.obj["data"]) == ("base/a.yaml", {"path": "/etc/x"})
    assert (made.file, made.obj["metadata"]["labels"]) == (
        "top/kustomization.yaml",
        {"env": "prod"},
    )


def test_one_base_may_come_in_under_two_prefixes(tmp_path):
    files = {
        f"{prefix}/kustomization.yaml": {"resources": ["../base"], "namePrefix": prefix}
        for prefix in "pq"
    } | {"top/kustomization.yaml": {"resources": ["../p", "../q"]}}
    assert names(build_objects([write_tree(tmp_path, BASE | files) / "top"])) == ["pa", "qa"]


@pytest.mark.parametrize(
    "settings",
    [
        *({key: [REMOTE]} for key in ("resources", "Resources", "bases", "components", "crds")),
        *({key: [REMOTE]} for key in ("transformers", "generators", "patchesStrategicMerge")),
        *({key: [{"path": REMOTE}]} for key in ("patches", "patchesJson6902", "replacements")),
        {"resources": ["git@git.invalid:org/base"]},
        {"resources": ["git::git.invalid/base"]},
        {"resources": ["github.com/org/base"]},
        {"resources": ["file:///base"]},
        {"openapi": {"path": REMOTE}},
        {"configMapGenerator": [{"name": "a", "files": [f"key={REMOTE}"]}]},
        {"secretGenerator": [{"name": "a", "envs": [REMOTE]}]},
        {"transformers": [f"apiVersion: builtin\nkind: PatchTransformer\npath: {REMOTE}\n"]},
    ],
    ids=str,
)
def test_anything_remote_is_refused_before_a_tool_runs(tmp_path, tools, settings):
    said = refusal(write_tree(tmp_path, PATCHED | {"base/kustomization.yaml": settings}))
    assert said.startswith("base/kustomization.yaml:")
    assert "base is remote" in said
    assert "pass the output of kustomize build" in said


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        (
            {"resources": ["https://me:hunter2@git.invalid/a?ref=v1&token=hunter2"]},
            "top/kustomization.yaml:2: https://git.invalid/a?ref=v1& is remote",
        ),
        ({"helmCharts": [{"name": "gpu", "repo": REMOTE}]}, "the Helm chart gpu is not built"),
        ({"resources": ["absent.yaml"]}, "top/kustomization.yaml:2: absent.yaml does not exist"),
        ({"resources": ["../top"]}, "../top includes this kustomization in turn"),
        ({"resources": ["../.."]}, "../.. leads out of the repository"),
        ({"resources": [".."]}, ".. has no kustomization.yaml"),
        ({"resources": ["../base/a.yaml"]}, "is outside the kustomization's folder"),
        ({"resources": ["../base", "../base"]}, "ConfigMap gpu/a is also defined"),
        ({"resources": "../base"}, "resources should be a list of paths"),
        ("", "top/kustomization.yaml: is empty"),
    ],
)
def test_a_broken_tree_is_explained_without_a_tool(tmp_path, tools, settings, said):
    assert said in refusal(write_tree(tmp_path, BASE | {"top/kustomization.yaml": settings}))


def test_what_kustomize_refuses_is_passed_on(tmp_path):
    said = refusal(write_tree(tmp_path, {"top/kustomization.yaml": {"resorces": ["a"]}}))
    assert "kustomize build failed" in said
    assert "resorces" in said
