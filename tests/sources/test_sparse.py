"""NodeFeatures are read for few nodes, and the verdict is that of reading them all."""

from datetime import timedelta

import pytest

from gitops.catalog import marks
from gitops.kube import kinds
from gitops.kube.objects import name_of
from gitops.sources.cluster import ClusterSource, live, sparse
from gitops.stack.needs import needs
from gitops.workflows.check import check
from gitops.workflows.judging import judge_with_lint
from tests.constructed.clusters import healthy
from tests.support.objects import make, node

pytestmark = pytest.mark.lab
FEATURE, HOME = kinds.UPSTREAM_NODE_FEATURE, "openshift-nfd"
NODES = ["gpu-1", *(f"cpu-{number}" for number in range(9))]


def features(name, **metadata):
    spec = {"features": {"flags": {"kernel.loadedmodule": {"elements": {name: {}}}}}}
    return make(FEATURE.api_version, FEATURE.name, name, HOME, metadata=metadata, spec=spec)


@pytest.fixture
def cluster(control_plane, monkeypatch):
    monkeypatch.setattr(sparse, "LEAST_NODES", len(NODES))
    control_plane.api.create(make("v1", "Namespace", HOME))
    for name in NODES:
        control_plane.api.create(node(name))
        control_plane.api.create(features(name))
    return ClusterSource(control_plane.kubeconfig)


def examine(cluster, guessed, work):
    """What the work gives, and how many NodeFeatures were read whole each time it started."""
    counts = []

    def counted(snapshot):
        counts.append(sum(o["kind"] == FEATURE.name and "spec" in o for o in snapshot.objects))
        return work(snapshot)

    wanted = [
        n for n in needs(healthy("amd_containers").desired()) if n.kind in (kinds.NODE, FEATURE)
    ]

    def guess(nodes):
        """A name that no node has comes with every page."""
        here = {name_of(each) for each in nodes}
        return (name for name in guessed if name in here or name not in NODES)

    return cluster.examine(wanted, guess, counted), counts


def spec_of(name):
    return lambda snapshot: (snapshot.get(FEATURE, name, HOME) or {}).get("spec")


@pytest.mark.parametrize(
    ("guessed", "asked", "counts"),
    [
        (["gpu-1"], "gpu-1", [1]),
        (["gpu-1"], "cpu-3", [1, 10]),
        (["gpu-1", "cpu-0"], "cpu-3", [10]),
    ],
)
def test_a_wrong_guess_costs_a_whole_list_and_changes_no_answer(cluster, guessed, asked, counts):
    assert examine(cluster, guessed, spec_of(asked)) == (features(asked)["spec"], counts)


@pytest.mark.parametrize(("guessed", "count"), [(["gpu-1"], 1), (["cpu-0", "gpu-1"], 10)])
def test_few_or_many_is_decided_by_all_the_pages_of_nodes(cluster, monkeypatch, guessed, count):
    monkeypatch.setattr(live, "PAGE_SIZE", 3)
    assert examine(cluster, guessed, spec_of("gpu-1")) == (features("gpu-1")["spec"], [count])


def test_absence_is_proved_only_of_a_name_that_was_asked_for(cluster):
    assert examine(cluster, ["new"], spec_of("new")) == (None, [0])
    assert examine(cluster, ["new"], spec_of("other")) == (None, [0, 10])


def test_all_are_read_for_work_that_lists_them(cluster):
    assert examine(cluster, [], lambda snapshot: len(snapshot.all(FEATURE, HOME))) == (10, [0, 10])


def test_one_that_has_left_git_is_still_drift(cluster, control_plane):
    control_plane.api.create(features("site", labels={marks.STAGE_LABEL: "discovery"}))
    world = healthy("amd_containers")
    world.group["nodes"] = ["gpu-1"]
    desired = world.desired()
    verdict = check(desired, cluster, timedelta(), print)
    assert ("NodeFeature", "site", "Orphaned") in [(d.kind, d.name, d.type) for d in verdict.drift]
    whole = judge_with_lint(desired, cluster.read(needs(desired)), verdict.observed_at)
    assert verdict == whole.verdict
