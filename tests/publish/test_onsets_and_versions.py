from datetime import timedelta

import pytest

from gitops.contracts.reasons.publishing import FLAPPING
from gitops.publish import documents
from gitops.publish.fingerprints import fingerprint
from gitops.publish.onsets import dated
from tests.publish.verdicts import NOW
from tests.support.status_branches import FAULTS, inventory, node, verdict

HOUR = timedelta(hours=1)
SHORT, DOWN, *_ = FAULTS


def at(hours, fault, since=None, **fields):
    began = None if since is None else NOW + since * HOUR
    return verdict(NOW + hours * HOUR, node("a", fault, began), **fields)


@pytest.mark.parametrize(
    ("previous", "new", "since"),
    [
        pytest.param(None, at(5, SHORT), 5, id="first seen now"),
        pytest.param(None, at(5, DOWN, 2), 2, id="by the cluster"),
        pytest.param(at(1, None), at(5, DOWN, 2), 2, id="by the cluster, after Ready"),
        pytest.param(at(3, None), at(5, DOWN, 2), 5, id="not before it was last Ready"),
        pytest.param(at(3, SHORT, 1), at(5, SHORT), 1, id="by the branch"),
        pytest.param(at(3, DOWN, 1), at(5, DOWN, 4), 1, id="a new pod is the same fault"),
        pytest.param(at(3, SHORT), at(5, SHORT), 3, id="by a branch of the first release"),
        pytest.param(at(3, DOWN, 1), at(5, SHORT), 5, id="not from another reason"),
        pytest.param(at(3, SHORT, 1), at(50, SHORT), 50, id="not across an expired verdict"),
        pytest.param(
            at(3, SHORT, 1, cluster_id="x"), at(5, SHORT, cluster_id="y"), 5, id="another cluster"
        ),
    ],
)
def test_since(previous, new, since):
    assert dated(new, previous).nodes[0].checks[0].since == NOW + since * HOUR


def test_a_new_since_is_no_commit_and_a_new_version_is_one(origin, publisher):
    def publish(hours, driver, since=None):
        new = at(hours, SHORT, since, inventory=inventory({"a": driver}))
        return publisher(origin.url).publish(new, new.observed_at)

    publish(0, "7.0")
    assert publish(1, "7.0", since=1).action == "unchanged"
    upgraded = publish(2, "7.1")
    assert upgraded.subject == "prod: NotReady: a amdgpu 7.0 -> 7.1"
    assert upgraded.verdict.nodes[0].checks[0].since == NOW


def test_the_driver_of_a_flapping_node_comes_and_goes_with_no_commit():
    def both(fault):
        return {fingerprint(at(0, fault, inventory=inventory({"a": v}))) for v in ("7.0", None)}

    assert len(both(("Stability", "NotReady", FLAPPING.code, ""))) == 1
    assert len(both(SHORT)) == 2


def test_the_inventory_of_2000_nodes_adds_little_more_than_their_names():
    names = [f"gpu-{number:04}" for number in range(2000)]

    def lines(**fields):
        files = documents.files(verdict(NOW, *map(node, names), **fields))
        return files["status/prod/verdict.json"].splitlines()

    same = dict.fromkeys(names, "7.0")
    before, after = (lines(inventory=inventory(same | {"gpu-0007": v})) for v in ("7.0", "7.1"))
    assert len("".join(before)) - len("".join(lines())) < 20 * len(names)
    assert len(set(before) ^ set(after)) < 6
