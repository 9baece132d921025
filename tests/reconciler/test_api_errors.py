"""A list that fails is never committed as good news."""

import re
from types import SimpleNamespace

import pytest

from gitops.publish.documents import Stored, files, for_publishing, parse
from gitops.publish.messages import change_message
from gitops.reconciler.builds import Built
from gitops.reconciler.settings import Target
from gitops.reconciler.verdicts import Verdicts
from tests.constructed.clusters import healthy
from tests.constructed.scenarios import SCENARIOS
from tests.judge.test_knowing_less import changed_kinds, without

GOOD_NEWS = re.compile(r".*(recovered|cleared|-> Ready).*")
# They have the most scenarios by far, and test_knowing_less.py takes the judge through those.
LARGEST = ("nvidia_rdma", "amd_containers", "amd_vf")


def started_after(published):
    publisher = SimpleNamespace(last_published=lambda _: published)
    return Verdicts(None, "fleet", Target(("gpu",)), publisher)


@pytest.mark.parametrize("every_kind", [False, pytest.param(True, marks=pytest.mark.extended)])
@pytest.mark.parametrize(
    "cluster",
    [
        pytest.param(name, marks=[pytest.mark.extended] * (name in LARGEST))
        for name in sorted({scenario.cluster for scenario in SCENARIOS})
    ],
)
def test_no_commit_takes_a_failed_list_for_a_recovery(cluster, every_kind):
    told = []
    for scenario in (scenario for scenario in SCENARIOS if scenario.cluster == cluster):
        world = healthy(cluster)
        scenario.change(world)
        build, snapshot = Built("1", world.desired(), ()), world.snapshot()
        before = for_publishing(started_after(None).judged(build, snapshot)[0])
        document, _ = files(before).values()
        assert not parse(document.encode(), before.cluster).damage
        read = {entry.kind for entry in snapshot.coverage}
        for kind in sorted(read if every_kind else read & changed_kinds(world, cluster)):
            after, _ = started_after(before).judged(build, without(snapshot, kind, failed=True))
            message = change_message(Stored(before), for_publishing(after))
            if (found := GOOD_NEWS.search(message)) or (after.is_fine and not before.is_fine):
                told.append(f"{scenario.title}, without {kind}: {found and found[0]}")
    assert told == []
