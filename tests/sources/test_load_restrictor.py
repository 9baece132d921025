"""`--load-restrictor none`: any file of the repository, and none outside it."""

import pytest

from tests.support.cli import run
from tests.support.objects import config_map, listing, make, write_tree

FREE = "--load-restrictor none"
PATCH = config_map("a", data={"patched": "yes"})


@pytest.fixture
def root(tmp_path):
    files = {"outside.yaml": config_map("a"), "repo/.git/config": "kind: A\n"}
    files |= {"repo/base/a.yaml": config_map("a"), "repo/base/patch.yaml": PATCH}
    return write_tree(tmp_path, files | {"repo/live.yaml": listing(PATCH)}) / "repo"


def customize(root, folder="prod", **settings):
    write_tree(root, {f"{folder}/kustomization.yaml": {"resources": ["../base/a.yaml"]} | settings})


@pytest.mark.parametrize(
    "line",
    [
        "lint prod",
        "check prod --dump live.yaml",
        "collect prod --dump live.yaml",
        "import prod --name c --openshift 4.20",
    ],
)
def test_a_command_takes_a_file_outside_the_folder_only_if_told_to(root, line):
    customize(root)
    refused = run(line, cwd=root)
    assert (refused.code, FREE in refused.stderr) == (2, True)
    assert run(f"{line} {FREE}", cwd=root).code in (0, 1)


def test_kustomize_is_told_too_and_its_own_spelling_is_taken(root):
    customize(root, patches=[{"path": "../base/patch.yaml"}])
    line = "check . --dump ../live.yaml -o json --load-restrictor LoadRestrictionsNone"
    assert run(line, cwd=root / "prod").json["drift"] == []


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"resources": ["../../outside.yaml"]}, "leads out of the repository"),
        ({"resources": ["link.yaml"]}, "leads out of the repository"),
        ({"patches": [{"path": "../../outside.yaml"}]}, "leads out of the repository"),
        ({"configMapGenerator": [{"name": "b", "files": ["../.git/config"]}]}, "is inside .git"),
        ({"generators": ["../settings"]}, "leads out of the repository"),
    ],
)
def test_nothing_outside_the_repository_is_read(root, settings, said):
    customize(root, **settings)
    (root / "prod/link.yaml").symlink_to("../../outside.yaml")
    generator = make("builtin", "ConfigMapGenerator", "b")
    patch = "- {op: add, path: /files, value: [../../outside.yaml]}\n"
    write_tree(root, {"settings/b.yaml": generator})
    patches = [{"target": {"name": "b"}, "patch": patch}]
    customize(root, "settings", resources=["b.yaml"], patches=patches)
    refused = run(f"lint repo/prod {FREE}", cwd=root.parent)
    assert (refused.code, said in refused.stderr) == (2, True)


def test_without_git_the_working_folder_is_the_limit(root):
    customize(root)
    (root / ".git").rename(root / "was-git")
    assert run(f"lint prod {FREE}", cwd=root).code == 0
    assert "leads out of the repository" in run(f"lint . {FREE}", cwd=root / "prod").stderr


def test_render_builds_such_an_overlay_and_has_argo_cd_watch_the_file(root):
    repo = "https://git.example.com/fleet.git"
    spec = {"apiVersion": "gpu-gitops/v1", "kind": "Cluster", "name": "c"}
    spec |= {"openshift": {"version": "4.20"}, "delivery": {"repo": repo, "argocd": {}}}
    spec["reconciler"] = {"image": "registry.example.com/a:1", "repo": repo, "statusRepo": repo}
    spec["reconciler"]["token"] = {"secret": "git", "key": "token"}
    write_tree(root, {"overlays/c/cluster.yaml": spec})
    customize(root, "overlays/c", resources=["../../generated/c", "../../base/a.yaml"])
    assert "error: overlays/c/kustomization.yaml:" in run("render", cwd=root).stderr
    assert run(f"render {FREE}", cwd=root).code == 0
    assert ";../../base/a.yaml" in (root / "generated/c/argocd/application.yaml").read_text()
