"""`tidy` on imported clusters: what it drops, shares and keeps."""

import base64
import codecs
import gzip
import json
import random
from urllib.parse import quote

import pytest
import yaml

from gitops.kube.fields import dig
from gitops.kube.yaml.editing import with_value
from gitops.plan import plan
from tests.onboard.tidying import SITE, Repository, find
from tests.plan.restating import left_out, spelt_out
from tests.support import upstream
from tests.support.cli import run

NAMES = ("east", "split", "west")
POLICY_PATCH = "overlays/{}/patches/clusterpolicy-gpu-cluster-policy.yaml"
# These fixtures are built once, by whichever process runs their tests.
pytestmark = pytest.mark.xdist_group("tidy")


@pytest.fixture(scope="module")
def imported(tmp_path_factory):
    repository = Repository(tmp_path_factory.mktemp("imported") / "fleet")
    for name in NAMES:
        repository.add(name)
    for path, old, new in (
        ("overlays/east/cluster.yaml", "    channel: v26.7", "    # Pinned.\n    channel: v26.7"),
        ("overlays/west/cluster.yaml", "580.105.08", "580.105.08  # For the trainers."),
        (
            POLICY_PATCH.format("east"),
            "    runtimeClass: nvidia",
            "    runtimeClass: nvidia # Why?",
        ),
        (POLICY_PATCH.format("west"), "    args:", "    # Names the pods.\n    args:"),
    ):
        assert old in repository.text(path)
        (repository.root / path).write_text(repository.text(path).replace(old, new))
    return repository


@pytest.fixture(scope="module")
def tidied(imported, tmp_path_factory):
    repository = imported.copy(tmp_path_factory.mktemp("tidied") / "fleet")
    repository.said = repository.tidy()
    return repository


def test_the_plan_is_empty_and_the_files_are_short(imported, tidied):
    for name in NAMES:
        assert plan(imported.build(name), tidied.build(name)).is_empty
    tidied.run("render --check")
    files = {path: text for path, text in tidied.files().items() if path[:3] not in ("gen", "sch")}
    assert sorted(files) == [
        "components/base/clusterpolicy-gpu-cluster-policy.yaml",
        "components/base/kustomization.yaml",
        *(f"overlays/{n}/{file}.yaml" for n in NAMES for file in ("cluster", "kustomization")),
        "shared/base.yaml",
    ]
    lines = sum(text.count(b"\n") for text in files.values())
    by_hand = sum(path.read_text().count("\n") for path in SITE.rglob("*.yaml"))
    assert f"{lines} now" in tidied.said
    assert lines <= by_hand * 0.75
    patch = yaml.safe_load(tidied.text(min(files)))
    assert patch["spec"].keys() == {"dcgmExporter"}


def test_comments_follow_their_fields(tidied):
    assert "    # Pinned.\n    channel: v26.7\n" in tidied.text("shared/base.yaml")
    assert "      # For the trainers.\n      version: 580.105.08\n" in tidied.text(
        "shared/base.yaml"
    )
    shared = tidied.text("components/base/clusterpolicy-gpu-cluster-policy.yaml")
    assert "    # Names the pods.\n    args:" in shared
    assert "# Why?" in shared


def test_a_second_run_changes_nothing(tidied):
    files = tidied.files()
    assert "Nothing was changed" in tidied.tidy()
    assert tidied.files() == files


def test_no_block_is_emptied(tidied):
    """Server-side apply would send a null for it."""
    assert find(tidied.build("west"), "ClusterPolicy")["spec"]["daemonsets"]


@pytest.mark.extended
def test_a_cluster_that_comes_later_takes_what_is_shared(tidied, tmp_path):
    repository = tidied.copy(tmp_path / "fleet").add("north", SITE / "east")
    before = repository.files()
    said = repository.tidy("north")
    assert "north now extends shared/base.yaml north now uses components/base" in said
    after = repository.files()
    assert {
        p for p in before | after if before.get(p) != after.get(p) and "/north/" not in p
    } == set()


@pytest.mark.extended
def test_each_edit_is_one_line_with_no_cluster_to_read(tidied, tmp_path):
    repository = tidied.copy(tmp_path / "fleet")
    group = {"nodes": ["a"], "tolerateTaints": ["new=1:NoSchedule"], "gpu": {"model": "A30"}}
    repository.edit("east", ("nodeGroups", "a30"), group)
    tolerated = find(repository.build("east"), "ClusterPolicy")["spec"]["daemonsets"]["tolerations"]
    assert [each["key"] for each in tolerated] == ["team", "nvidia.com/gpu", "new"]
    for path, value, action in (
        (("operators", "nvidiaGpu", "driver", "version"), "580.95.05", "DriverReload"),
        (("nodeGroups", "a30", "gpu", "mig"), "1g.6gb", "Reboot"),
    ):
        assert repository.plan_of("east", path, value).disruptions[0].action == action


def test_a_stale_folder_is_refused(imported, tmp_path):
    repository = imported.copy(tmp_path / "fleet")
    file = repository.root / "overlays/west/cluster.yaml"
    file.write_text(file.read_text().replace("580.105.08", "580.95.05"))
    files = repository.files()
    outcome = run("tidy", cwd=repository.root)
    assert (outcome.code, repository.files()) == (2, files)
    assert "generated/west: is stale" in outcome.stderr


def test_a_failed_write_leaves_everything_as_it_was(imported, tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError("no room")

    repository = imported.copy(tmp_path / "fleet")
    files = repository.files()
    monkeypatch.setattr("gitops.onboard.tidy.workspace.shutil.copymode", refuse)
    outcome = run("tidy east", cwd=repository.root)
    assert (outcome.code, repository.files()) == (2, files)
    assert "cannot be written: no room" in outcome.stderr


def test_a_step_that_the_real_build_contradicts_is_not_kept(imported, tmp_path):
    """The copy takes a restated default to where it is none, which only Kustomize knows."""
    repository = imported.copy(tmp_path / "fleet")
    copy = [{"op": "copy", "from": "/spec/toolkit/installDir", "path": "/spec/toolkit/image"}]
    with (repository.root / "overlays/east/kustomization.yaml").open("a") as file:
        file.write(f"- {{target: {{kind: ClusterPolicy}}, patch: '{json.dumps(copy)}'}}\n")
    files = repository.files()
    assert "east: not kept" in repository.tidy("east")
    assert repository.files() == files


@pytest.mark.extended
def test_a_file_keeps_its_encoding(imported, tidied, tmp_path):
    repository = imported.copy(tmp_path / "fleet")
    file = repository.root / "overlays/east/cluster.yaml"
    file.write_bytes(codecs.BOM_UTF8 + file.read_bytes().replace(b"\n", b"\r\n"))
    repository.tidy("east")
    assert file.read_bytes().startswith(codecs.BOM_UTF8 + b"# yaml")
    assert file.read_bytes().count(b"\n") == file.read_bytes().count(b"\r\n")
    assert repository.spec("east")["operators"]["nvidiaGpu"]["cdi"] is True


@pytest.mark.extended
def test_the_given_crds_overrule_the_tables(imported, tmp_path):
    repository = imported.copy(tmp_path / "fleet")
    real = (upstream.crds() / "clusterpolicies.nvidia.com.yaml").read_text()
    (tmp_path / "crd.yaml").write_text(real.replace("default: /usr/local/nvidia", "default: /opt"))
    repository.tidy("east", "--crds", tmp_path / "crd.yaml")
    spec = find(repository.build("east"), "ClusterPolicy")["spec"]
    assert spec["toolkit"]["installDir"] == "/usr/local/nvidia"
    assert "runtimeClass" not in spec["operator"]


@pytest.mark.extended
def test_a_field_that_an_older_release_lacks_is_not_added(tmp_path):
    drivers = (SITE / "split/drivers.yaml").read_text()
    policy = (
        (SITE / "base/stack.yaml")
        .read_text()
        .replace("certConfig:", "useNvidiaDriverCRD: true\n    certConfig:")
    )
    repository = Repository(tmp_path / "fleet").add("c", f"{policy}---\n{drivers}")
    repository.tidy()
    assert "default" not in find(repository.build("c"), "NVIDIADriver")["spec"]


TEXT = "options vfio-pci ids=10de:1eb8\n# a/b\n"
B64 = base64.b64encode(TEXT.encode()).decode()
SOURCES = {
    "usual": ({"source": f"data:text/plain;base64,{B64}"}, ""),
    "charset": ({"source": f"data:text/plain;charset=utf-8;base64,{B64}"}, ""),
    "escaped": ({"source": "data:," + quote(TEXT, safe=""), "compression": ""}, ""),
    "half-escaped": ({"source": "data:," + quote(TEXT, safe="/=")}, ""),
    "lower-case": ({"source": "data:,a%0a"}, "gives other bytes"),
    "packed": (
        {
            "source": "data:;base64," + base64.b64encode(gzip.compress(b"a", mtime=0)).decode(),
            "compression": "gzip",
        },
        "packed with gzip",
    ),
    "binary": ({"source": "data:;base64,//4="}, "no UTF-8 text"),
    "returns": ({"source": "data:,a%0D%0A"}, "control characters"),
    "remote": ({"source": "https://files.example.com/a"}, "no data URL"),
}


def test_host_files_become_text_where_the_bytes_come_back(tmp_path):
    files = [{"path": f"/etc/{name}", "contents": each} for name, (each, _) in SOURCES.items()]
    config = {
        "apiVersion": "machineconfiguration.openshift.io/v1",
        "kind": "MachineConfig",
        "metadata": {"name": "m", "labels": {"machineconfiguration.openshift.io/role": "worker"}},
        "spec": {"config": {"ignition": {"version": "3.2.0"}, "storage": {"files": files}}},
    }
    repository = Repository(tmp_path / "fleet").add("c", yaml.safe_dump(config))
    said = repository.tidy()
    assert find(repository.build("c"), "MachineConfig")["spec"] == config["spec"]
    written = repository.spec("c")["nodeGroups"]["worker"]["host"]["machineConfigs"]["m"]
    for file, (name, (_, why)) in zip(
        written["config"]["storage"]["files"], SOURCES.items(), strict=True
    ):
        assert file["contents"].get("text") == (None if why else TEXT)
        about = said.partition(f"/etc/{name} of")[2].partition(" c: ")[0]
        assert (why or "is now text") in about
    assert "Nothing was changed" in repository.tidy()


SETTINGS = {
    ("toolkit", "installDir"): ["/opt/a", "/opt/b"],
    ("toolkit", "env"): [[{"name": n, "value": "0755"} for n in order] for order in ("AB", "BA")],
    ("daemonsets", "tolerations"): [[{"operator": "Exists"}], [{"key": "b"}, {"key": "a"}]],
    ("daemonsets", "labels"): [{"tier": "1.10"}, {"tier": "yes", "a.b/c": ""}],
    ("driver", "upgradePolicy", "maxUnavailable"): [2, "50%"],
    ("mig", "strategy"): ["mixed", "none"],
    ("cdi", "enabled"): [True, False],
}


@pytest.mark.extended
@pytest.mark.parametrize("seed", range(3))
def test_any_fleet_of_restated_defaults_and_real_settings(tmp_path, seed):
    """What is no default survives exactly, and the second run finds nothing."""
    chance, repository = random.Random(seed), Repository(tmp_path / "fleet")
    policy = find(list(yaml.safe_load_all((SITE / "base/stack.yaml").read_text())), "ClusterPolicy")
    stated = {}
    for name in "abcd":
        spec = chance.choice([spelt_out, left_out])(policy)
        stated[name] = {
            path: chance.choice(values)
            for path, values in SETTINGS.items()
            if chance.random() < 0.7
        }
        for path, value in stated[name].items():
            spec = with_value(spec, path, value)
        repository.add(name, yaml.safe_dump(policy | {"spec": spec}))
    before = {name: repository.build(name) for name in stated}
    assert "not kept" not in repository.tidy()
    for name, settings in stated.items():
        assert plan(before[name], after := repository.build(name)).is_empty
        for path, value in settings.items():
            assert dig(find(after, "ClusterPolicy"), "spec", *path) == value
    assert "Nothing was changed" in repository.tidy()


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("cluster.yaml", "name: canary\nextends: [../east/cluster.yaml]\n"),
        ("kustomization.yaml", "resources: [../east]\n"),
    ],
)
def test_a_cluster_that_another_builds_on_stays_as_it_is(imported, tmp_path, file, text):
    repository = imported.copy(tmp_path / "fleet")
    (repository.root / "overlays/canary").mkdir()
    (repository.root / "overlays/canary" / file).write_text(text)
    files = repository.files()
    assert "east: canary builds on it" in repository.tidy("east")
    assert repository.files() == files


@pytest.mark.extended
def test_a_default_that_undoes_an_earlier_patch_stays(imported, tmp_path):
    """The model skips a patch with such a target, and the plan finds no harm in what it sets."""
    repository = imported.copy(tmp_path / "fleet")
    path = ("spec", "daemonsets", "rollingUpdate", "maxUnavailable")
    patch = {"kind": "ClusterPolicy", "metadata": {"name": "any"}}
    target = {"kind": "ClusterPolicy", "labelSelector": "gpu-gitops/stage"}
    entry = {"target": target, "patch": json.dumps(with_value(patch, path, "50%"))}
    file = repository.root / "overlays/east/kustomization.yaml"
    file.write_text(file.read_text().replace("patches:\n", f"patches:\n- {json.dumps(entry)}\n"))
    assert dig(find(repository.build("east"), "ClusterPolicy"), *path) == "1"
    repository.tidy("east")
    assert dig(find(repository.build("east"), "ClusterPolicy"), *path) != "50%"
