"""The direct reading gives what the real Kustomize gives, or hands over to it."""

import subprocess

import orjson
import pytest

from gitops.errors import BadInputError
from gitops.kube.yaml.reader import read_documents
from gitops.sources.manifests import build_objects
from gitops.sources.manifests.kustomize import tool
from tests.lab.tools import CHECKOUT
from tests.sources.random_trees import random_tree
from tests.support.objects import config_map, write_tree

HEAD = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n"
LISTED = "resources: [a.yaml]\n"


class HandedOverError(Exception):
    pass


@pytest.fixture
def without_kustomize(monkeypatch):
    def refuse(*_):
        raise HandedOverError

    monkeypatch.setattr(tool, "run", refuse)


def canonical(objects):
    """As JSON, where 1, 1.0 and true differ."""
    return sorted(orjson.dumps(obj, option=orjson.OPT_SORT_KEYS) for obj in objects)


def by_kustomize(folder):
    done = subprocess.run(["kustomize", "build", folder], capture_output=True, text=True)
    return (
        done.stderr if done.returncode else canonical(d.value for d in read_documents(done.stdout))
    )


@pytest.mark.usefixtures("without_kustomize")
@pytest.mark.parametrize(
    "seeds", [range(300), pytest.param(range(300, 6000), marks=pytest.mark.extended)], ids=str
)
def test_what_is_read_directly_is_what_kustomize_builds(tmp_path, seeds):
    compared = 0
    for seed in seeds:
        (folder := tmp_path / str(seed) / "top").mkdir(parents=True)
        write_tree(folder.parent, files := random_tree(seed))
        try:
            found = build_objects([folder])
        except (HandedOverError, BadInputError):
            continue
        compared += 1
        assert canonical(found) == by_kustomize(folder), (seed, files)
    assert compared > len(seeds) / 4


@pytest.mark.usefixtures("without_kustomize")
def test_what_we_render_and_everyday_yaml_need_no_tool(tmp_path):
    everyday = f"\ufeff---\n{HEAD}data: &d\n  '1': >-\n    a\n    b\nmore: *d\n--- # end\n{{}}\n"
    files = {"a.yaml": everyday.replace("\n", "\r\n"), "kustomization.yaml": f"{LISTED}patches: []"}
    for folder in (write_tree(tmp_path, files), *CHECKOUT.glob("overlays/*")):
        assert build_objects([folder])


def test_a_folded_scalar_comes_out_as_kustomize_changes_it(tmp_path):
    text = f"{HEAD}data:\n  expr: >\n    max(\n      x\n    )\n"
    [built] = build_objects([write_tree(tmp_path, {"a.yaml": text, "kustomization.yaml": LISTED})])
    assert canonical([built]) == by_kustomize(tmp_path)


@pytest.mark.parametrize(
    "files",
    [
        {"a.yaml": f"{HEAD}data: {{9400: a}}"},
        {"a.yaml": HEAD.replace(" {name: a}", '\n  name: a\n  annotations:\n    a: "\\ta\\n"')},
        {"a.yaml": f"%YAML 1.1\n---\n{HEAD}"},
        {"a.yaml": f"{HEAD}a: &a 1\n---\n{HEAD.replace(': a', ': b')}a: *a\n"},
        {"b.yaml": config_map("a", "default"), "kustomization.yaml": "resources: [a.yaml, b.yaml]"},
        {"kustomization.yaml": f"{LISTED}namspace:"},
        {"kustomization.yml": LISTED},
        {"kustomization.yaml": "kind: Kustomization"},
        {"kustomization.yaml": "resources: [01]", "01/kustomization.yaml": "resources: []"},
    ],
)
def test_what_kustomize_refuses_is_refused(tmp_path, files):
    write_tree(tmp_path, {"a.yaml": HEAD, "kustomization.yaml": LISTED} | files)
    assert "Error" in by_kustomize(tmp_path)
    with pytest.raises(BadInputError):
        build_objects([tmp_path])


def test_without_a_tool_the_error_says_what_needs_one(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    write_tree(tmp_path, {"a.yaml": f"{HEAD}data: !!map {{}}", "kustomization.yaml": LISTED})
    with pytest.raises(BadInputError, match=r"for a tag on line 4 in a\.yaml"):
        build_objects([tmp_path], tmp_path)
