"""Finding each manifest's live object, and what is said when it cannot be compared."""

import json

import pytest

from gitops.kube.snapshot import Coverage, Outcome
from tests import reference
from tests.drift import objects as o
from tests.drift.objects import at, limits, merged, paths, report
from tests.lab import dumps
from tests.lab.api import new

CONFIGS = ("amd.com", "DeviceConfig")
EDITED = merged(o.DEVICE_CONFIG, {"spec": {"driver": {"version": "6.4", "enable": False}}})


def types(found):
    return [(drift.type, drift.namespace, drift.name) for drift in found.drift]


def owned(obj, manager, fields):
    entry = {"manager": manager, "operation": "Update", "fieldsV1": fields}
    return merged(obj, at("metadata.managedFields", [entry]))


def ignoring(*rules):
    content = json.dumps({"cluster": "c", "ignoreDrift": rules})
    return new(
        "ConfigMap", "gpu-gitops-expectations", "gpu-gitops", data={"expectations.yaml": content}
    )


@pytest.mark.parametrize("cluster", ["amd-vf", "nvidia-rdma"])
def test_a_healthy_cluster_has_no_drift(cluster):
    folder = reference.CLUSTERS / cluster
    git, live = (
        dumps.parse((folder / f).read_text()) for f in ("git/manifests.yaml", "cluster.yaml")
    )
    found = report(git, live)
    assert (found.drift, found.not_checked) == ([], [])


@pytest.mark.parametrize("outcome", [Outcome.LISTED, Outcome.NOT_SERVED])
def test_an_object_that_is_proved_absent_is_missing(outcome):
    found = report([o.DEVICE_CONFIG], [], [Coverage(*CONFIGS, outcome=outcome)])
    assert types(found) == [("Missing", "gpu", "mi300x")]


@pytest.mark.parametrize(
    "coverage",
    [[], [Coverage(*CONFIGS, "other")], [Coverage(*CONFIGS, outcome=Outcome.UNREAD, cause="no")]],
)
def test_an_unread_object_is_never_missing(coverage):
    found = report([o.DEVICE_CONFIG], [], coverage)
    assert (found.drift, limits(found)) == ([], ["DriftUnread"])


def test_a_secret_is_not_compared_even_if_a_dump_holds_it():
    git, live = (new("Secret", "key", "gpu", data={"key": value}) for value in "ab")
    found = report([git], [live])
    assert (found.drift, limits(found)) == ([], ["SecretsNotRead"])


def with_managers(obj, *entries):
    keys = ("manager", "operation", "fieldsV1")
    managers = [dict(zip(keys, entry, strict=True)) for entry in entries]
    return merged(obj, at("metadata.managedFields", managers))


@pytest.mark.parametrize("person", ["kubectl-client-side-apply", "openshift-console"])
def test_a_field_that_a_person_added_after_a_server_side_sync_is_drift(person):
    live = with_managers(
        merged(o.DEVICE_CONFIG, at("spec.driver.blacklist", True)),
        ("argocd-controller", "Apply", at("f:spec.f:driver.f:version", {})),
        (person, "Update", at("f:spec.f:driver.f:blacklist", {})),
    )
    assert paths(report([o.DEVICE_CONFIG], [live])) == ["spec.driver.blacklist"]


@pytest.mark.parametrize(
    ("syncer", "count"), [("argocd-controller", 1), ("kustomize-controller", 0)]
)
def test_an_entry_of_a_shared_object_left_git_only_if_our_own_syncer_holds_it(syncer, count):
    fields = {"argocd-controller": {}, syncer: {}}
    for manager, device in (("argocd-controller", o.OUR_DEVICE), (syncer, o.THEIR_DEVICE)):
        fields[manager]["k:" + json.dumps({"pciDeviceSelector": device["pciDeviceSelector"]})] = {}
    place = "f:spec.f:permittedHostDevices.f:pciHostDevices"
    live = with_managers(
        merged(o.HYPER_CONVERGED, o.devices(o.OUR_DEVICE, o.THEIR_DEVICE)),
        *((manager, "Apply", at(place, entries)) for manager, entries in fields.items()),
    )
    assert len(paths(report([o.HYPER_CONVERGED], [live]))) == count


@pytest.mark.parametrize("mark", [{"argocd.argoproj.io/hook": "Sync"}, {"helm.sh/hook": "test"}])
def test_a_hook_is_not_missing_modified_or_orphaned(mark):
    hook = merged(o.DEVICE_CONFIG, at("metadata.annotations", mark))
    stale = merged(EDITED, at("metadata.annotations", mark))
    left = merged(stale, {"metadata": {"name": "a-x7", "labels": {"gpu-gitops/stage": "host"}}})
    assert report([hook], []).drift == report([hook], [stale, left]).drift == []
    by_flux = merged(stale, at("metadata.labels", {"kustomize.toolkit.fluxcd.io/name": "gpu"}))
    assert [drift.type for drift in report([hook], [by_flux]).drift] == ["Modified"]


def test_helms_mark_on_a_crd_makes_no_hook():
    marked = merged(o.DEPLOYMENT, at("metadata.annotations", {"helm.sh/hook": "crd-install"}))
    assert [drift.type for drift in report([marked], []).drift] == ["Missing"]


def test_the_syncer_may_choose_the_namespace():
    git = merged(o.DEVICE_CONFIG, at("metadata.namespace", None))
    namesake = merged(o.DEVICE_CONFIG, at("metadata.namespace", "another"))
    ours = merged(EDITED, at("metadata.labels", {"kustomize.toolkit.fluxcd.io/name": "gpu"}))
    assert types(report([git], [namesake, ours])) == [("Modified", "gpu", "mi300x")]


@pytest.mark.parametrize("obj", [o.POLICY, o.POLICY | {"kind": "Stranger"}])
def test_a_namespace_on_a_cluster_scoped_object_is_dropped(obj):
    assert report([merged(obj, at("metadata.namespace", "gpu"))], [obj]).drift == []


def test_a_namesake_in_another_namespace_is_not_the_object():
    elsewhere = merged(o.DEVICE_CONFIG, at("metadata.namespace", "another"))
    assert types(report([o.DEVICE_CONFIG], [elsewhere])) == [("Missing", "gpu", "mi300x")]


def test_an_object_that_is_being_deleted_has_drifted():
    live = merged(o.POOL, at("metadata.deletionTimestamp", "2026-01-01T00:00:00Z"))
    assert paths(report([o.POOL], [live])) == ["metadata.deletionTimestamp"]


def test_without_managed_fields_only_what_git_holds_is_compared():
    found = report([o.DEVICE_CONFIG], [merged(EDITED, at("spec.driver.blacklist", True))])
    assert paths(found) == ["spec.driver.enable", "spec.driver.version"]
    assert limits(found) == ["NoManagedFields"]


def test_without_managed_fields_the_last_apply_shows_what_left_git():
    applied = {"kubectl.kubernetes.io/last-applied-configuration": json.dumps(o.DEVICE_CONFIG)}
    live = merged(o.DEVICE_CONFIG, {"metadata": {"annotations": applied}, "spec": {"port": 1}})
    git = merged(o.DEVICE_CONFIG, at("spec.driver.version", None))
    assert paths(report([git], [live])) == ["spec.driver.version"]


@pytest.mark.parametrize(("manager", "drift"), [("sriov-network-operator", 0), ("oc", 1)])
def test_a_pause_against_git_is_drift_unless_it_is_for_sriov(manager, drift):
    live = owned(merged(o.POOL, at("spec.paused", True)), manager, {"f:spec": {"f:paused": {}}})
    assert len(report([merged(o.POOL, at("spec.paused", False))], [live]).drift) == drift


def test_any_object_can_be_marked_as_partial():
    git = merged(o.POLICY, at("metadata.annotations", {"gpu-gitops/partial": "true"}))
    edited = merged(git, {"spec": {"driver": {"env": o.env(A="1", B="2", C="3"), "image": "x"}}})
    live = owned(edited, "oc", {"f:spec": {"f:driver": {"f:env": {}, "f:image": {}}}})
    assert report([git], [live]).drift == []


def test_host_devices_are_found_in_either_version_of_hyper_converged():
    def in_v1(*entries):
        spec = {"virtualization": o.devices(*entries)["spec"]}
        return o.HYPER_CONVERGED | {"apiVersion": "hco.kubevirt.io/v1", "spec": spec}

    assert report([o.HYPER_CONVERGED], [in_v1(o.OUR_DEVICE)]).drift == []
    assert report([in_v1(o.OUR_DEVICE)], [o.HYPER_CONVERGED]).drift == []
    entry = {'k:{"pciDeviceSelector":"1002:74B5"}': {"f:disabled": {}}}
    fields = at("f:spec.f:virtualization.f:permittedHostDevices.f:pciHostDevices", entry)
    live = owned(in_v1(o.OUR_DEVICE | {"disabled": True}), "oc", fields)
    found = report([merged(o.HYPER_CONVERGED, at("spec.defaultCPUModel", "EPYC"))], [live])
    assert [(f.live, f.manager) for f in found.drift[0].fields] == [(True, "oc")]
    assert limits(found) == ["OtherApiVersion"]


@pytest.mark.parametrize(
    ("rule", "left"),
    [
        ({}, []),
        ({"path": "spec.driver"}, []),
        ({"path": "spec.driver.version", "name": "mi300x"}, ["enable"]),
        ({"path": "spec.driver.ver"}, ["enable", "version"]),
        ({"name": "other"}, ["enable", "version"]),
        ({"namespace": "other"}, ["enable", "version"]),
    ],
)
def test_ignored_drift_is_set_apart_with_its_reason(rule, left):
    rules = ignoring({"kind": "DeviceConfig", "reason": "a canary"} | rule)
    found = report([o.DEVICE_CONFIG, rules], [EDITED, rules])
    assert paths(found) == [f"spec.driver.{name}" for name in left]
    ignored = [drift.ignored_because for drift in found.ignored for _ in drift.fields]
    assert ignored == ["a canary"] * (2 - len(left))


def test_a_rule_for_a_field_does_not_hide_a_missing_object():
    rules = ignoring({"kind": "DeviceConfig", "path": "spec", "reason": "a canary"})
    assert types(report([o.DEVICE_CONFIG, rules], [rules])) == [("Missing", "gpu", "mi300x")]


@pytest.mark.parametrize(("manager", "drift"), [("argocd-controller", 0), ("oc", 1)])
def test_only_the_syncer_may_write_its_mark_over_a_label_in_git(manager, drift):
    label = "app.kubernetes.io/instance"
    git, live = (merged(o.POOL, at("metadata.labels", {label: name})) for name in ("chart", "app"))
    live = owned(live, manager, {"f:metadata": {"f:labels": {f"f:{label}": {}}}})
    assert len(report([git], [live]).drift) == drift
