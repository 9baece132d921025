"""A base that lacks the untouched folders of `generated/` gives the plan of a whole one."""

import shutil

import pytest

from gitops.sources.git import partial_checkouts
from gitops.sources.git.partial_checkouts import partial_checkout
from tests.plan.repository import Repository
from tests.plan.test_command import AMD, COMPONENT, PATCH, T4, T4_OVERLAY, WORKER_CONFIG

T4_CONFIG = f"generated/{T4}/host/machineconfig-t4.yaml"
LOUD = WORKER_CONFIG.replace("quiet", "loud")


@pytest.fixture(params=[".", "gpu/[fleet]"])
def repo(tmp_path, request):
    return Repository(tmp_path / "repo", T4, AMD, folder=request.param)


def patched(repo):
    repo.write(f"overlays/{T4}/a.yaml", PATCH)
    repo.write(T4_OVERLAY, "patches: [{path: a.yaml}]\n", "a")


def takes_from_another_cluster(repo):
    repo.write("overlays/copy/kustomization.yaml", f"resources:\n- ../../generated/{AMD}\n")
    repo.commit()
    repo.write("overlays/copy/a.yaml", LOUD)
    repo.write("overlays/copy/kustomization.yaml", "- a.yaml\n", "a")


def takes_from_another_cluster_no_more(repo):
    repo.write("overlays/copy/kustomization.yaml", f"resources:\n- ../../generated/{T4}\n")
    repo.commit()
    repo.write("overlays/copy/kustomization.yaml", "resources: []\n")


def is_a_link_into_generated(repo):
    (repo.root / "overlays/copy").symlink_to(f"../generated/{T4}")
    repo.commit()
    (repo.root / "overlays/copy").unlink()


def generated_leads_outside(repo):
    repo.write("c/kustomization.yaml", COMPONENT + "patches: [{path: a.yaml}]")
    repo.write("c/a.yaml", PATCH)
    repo.write(f"generated/{T4}/kustomization.yaml", "components: [../../c]\n", "a")
    repo.commit()
    repo.replace("c/a.yaml", "quiet", "loud")


def edit_that_git_is_told_to_overlook(repo):
    repo.git("update-index", "--assume-unchanged", repo.root / T4_CONFIG)
    repo.replace(T4_CONFIG, "iommu=pt", "iommu=on")


def ignored_file_appears(repo):
    repo.write(".gitignore", "a.yaml\n")
    repo.commit()
    repo.write(f"generated/{T4}/a.yaml", LOUD)
    (repo.root / f"generated/{T4}/kustomization.yaml").unlink()
    repo.git("commit", "-qam", "Make it a plain folder")


def file_becomes_a_link(repo):
    repo.write(f"generated/{AMD}/a.yaml", LOUD)
    repo.commit()
    (repo.root / T4_CONFIG).unlink()
    (repo.root / T4_CONFIG).symlink_to("machineconfigpool-t4.yaml.txt")
    repo.write(f"generated/{T4}/host/machineconfigpool-t4.yaml.txt", LOUD)


def plain_folder_holds_generated(repo):
    shutil.rmtree(repo.root / "generated" / AMD)
    repo.commit()
    repo.write("generated/a.yaml", LOUD)


def overlay_is_deleted(repo):
    shutil.rmtree(repo.root / "overlays" / T4)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (patched, ""),
        (takes_from_another_cluster, ""),
        (takes_from_another_cluster_no_more, ""),
        (is_a_link_into_generated, ""),
        (generated_leads_outside, ""),
        (edit_that_git_is_told_to_overlook, ""),
        (ignored_file_appears, f"generated/{T4}"),
        (file_becomes_a_link, ""),
        (plain_folder_holds_generated, "generated"),
        (overlay_is_deleted, ""),
    ],
)
def test_the_plan_is_that_of_a_whole_checkout(repo, monkeypatch, change, named):
    change(repo)
    partial = repo.plan(f"-o json {named}")
    assert partial.code == 0, partial.stderr
    (cluster,) = partial.json["clusters"]
    assert "Reboot" in [disruption["action"] for disruption in cluster["disruptions"]]
    monkeypatch.setattr(partial_checkouts, "_by_folder", lambda *_: {})
    assert repo.plan(f"-o json {named}").json == partial.json


def test_a_folder_that_is_alike_is_written_only_when_wanted(repo):
    repo.replace(T4_CONFIG, "iommu=pt", "iommu=on")
    with partial_checkout(repo.root, "HEAD", "generated") as checkout:
        generated = checkout.base / repo.root.relative_to(repo.top) / "generated"
        assert [folder.name for folder in generated.iterdir()] == [T4]
        assert "iommu=pt" in (generated.parent / T4_CONFIG).read_text()
        checkout.complete([repo.root / "generated" / AMD])
        file = f"{AMD}/host/machineconfig-mi210.yaml"
        assert (generated / file).read_bytes() == (repo.root / "generated" / file).read_bytes()


def test_a_blobless_clone_fetches_the_files_of_the_base_at_once(repo, tmp_path):
    for number in range(2):
        for name in "abc":
            repo.write(f"notes/{name}", f"{name}{number}")
        repo.commit()
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.git("clone", "-q", "--filter=blob:none", repo.top.as_uri(), clone := tmp_path / "clone")
    packs = set(clone.glob(".git/objects/pack/*.pack"))
    inside = repo.root.relative_to(repo.top)
    with partial_checkout(clone / inside, "HEAD~", "generated") as checkout:
        assert (checkout.base / inside / "notes/c").read_text() == "c0"
        assert len(checkout.postponed) == 2
    assert len(set(clone.glob(".git/objects/pack/*.pack")) - packs) == 1
