"""A collected dump must judge as its cluster does, and hold nothing private."""

import base64
import json

import pytest
import yaml

from gitops.kube.ignition import content_digest, encode_file
from tests import reference
from tests.lab import dumps
from tests.support.cli import run
from tests.support.objects import config_map, listing, make, write_tree

SECRET = "hunter2"
MCO = "machineconfiguration.openshift.io/v1"
OURS, THEIRS = encode_file("/etc/ours", b"ours\n"), encode_file("/etc/pull", SECRET.encode())


def machine_config(name, *files):
    return make(MCO, "MachineConfig", name, spec={"config": {"storage": {"files": list(files)}}})


def subscription(**env):
    spec = {"name": "nfd", "config": {"env": [{"name": k, "value": v} for k, v in env.items()]}}
    return make("operators.coreos.com/v1alpha1", "Subscription", "nfd", "nfd", spec=spec)


def applied(obj):
    annotations = {"kubectl.kubernetes.io/last-applied-configuration": json.dumps(obj)}
    return obj | {"metadata": obj["metadata"] | {"annotations": annotations}}


@pytest.fixture
def folder(tmp_path):
    secret = make("v1", "Secret", "s", "gpu", stringData={"k": SECRET})
    git = [
        machine_config("ours", OURS),
        subscription(A="ours", B="git"),
        config_map("c", data={"k": "git"}),
    ]
    live = [
        machine_config("ours", OURS),
        machine_config("rendered", OURS, THEIRS),
        applied(subscription(A="ours", B=SECRET)),
        applied(config_map("c", data={"k": SECRET})),
    ]
    return write_tree(
        tmp_path, {"git/a.yaml": listing(*git, secret), "full": listing(*live, secret)}
    )


def verdict(path, *source, cwd="."):
    return run("check -o json", path, *source, cwd=cwd).json | {"observedAt": None}


def test_what_git_does_not_hold_becomes_a_digest(folder):
    dump = run("collect git --dump full", cwd=folder).stdout
    assert SECRET not in dump
    assert base64.b64encode(SECRET.encode()).decode() not in dump
    rendered = next(o for o in yaml.safe_load(dump)["items"] if o["metadata"]["name"] == "rendered")
    withheld = THEIRS | {"contents": {"source": content_digest(SECRET.encode())}}
    assert rendered == machine_config("rendered", OURS, withheld)


@pytest.mark.parametrize("output", ["yaml", "json"])
def test_drift_is_the_same_but_for_the_withheld_values(folder, output):
    assert run(f"collect git --dump full -f small -o {output}", cwd=folder).stdout == ""
    full, small = (verdict("git", "--dump", dump, cwd=folder) for dump in ("full", "small"))
    assert len(full["drift"]) == 2
    assert json.dumps(full).replace(SECRET, content_digest(SECRET.encode())) == json.dumps(small)


def test_a_failure_leaves_the_file_as_it_was(folder):
    write_tree(folder, {"small": "before"})
    assert run("collect git --dump absent -f small", cwd=folder).code == 2
    assert (
        "no/small: cannot be written"
        in run("collect git --dump full -f no/small", cwd=folder).stderr
    )
    assert (folder / "small").read_text() == "before"


@pytest.mark.lab
def test_what_may_not_be_read_is_recorded_as_unread(folder, control_plane):
    control_plane.api.create(make("v1", "ServiceAccount", "nobody", "default"))
    account = "--kubeconfig", control_plane.account_kubeconfig("default", "nobody")
    outcome = run("collect git -f small", *account, cwd=folder)
    assert "warning: Node is unread: forbidden" in outcome.stderr
    offline = verdict("git", "--dump", "small", cwd=folder)
    assert offline == verdict("git", *account, cwd=folder)
    assert (offline["state"], offline["drift"]) == ("Unknown", [])
    assert not [event for event in control_plane.audit() if "secrets" in event["requestURI"]]


@pytest.mark.lab
@pytest.mark.parametrize("name", ["amd-vf", "nvidia-rdma"])
def test_a_reference_cluster_is_fine_as_dumped_live_and_collected(name, control_plane, tmp_path):
    git, dump = reference.CLUSTERS / name / "git", reference.CLUSTERS / name / "cluster.yaml"
    assert run("check", git, "--dump", dump).code == 0
    dumps.load(control_plane.api, dumps.parse(dump.read_text()))
    live = "--kubeconfig", control_plane.kubeconfig
    assert run("check", git, *live).code == 0
    run("collect", git, *live, "--file", tmp_path / "small")
    assert verdict(git, "--dump", tmp_path / "small") == verdict(git, *live)
