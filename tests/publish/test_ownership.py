"""Two clusters that have one name."""

from datetime import timedelta

import pytest

from gitops.contracts.verdict import State
from gitops.errors import BadInputError
from tests.publish.verdicts import BRANCH, NOW, check, verdict

MINUTE = timedelta(minutes=1)
BROKEN = verdict(check("CountMismatch"), cluster_id="east")
UNREACHABLE = verdict(nodes=[], checks=[check("ClusterUnreachable", State.UNKNOWN)])


def test_a_valid_verdict_is_left_to_its_cluster_and_an_expired_one_is_not(origin, publisher):
    publisher(origin.url).publish(BROKEN, NOW)
    twin, ready = publisher(origin.url), verdict(cluster_id="west")
    with pytest.raises(BadInputError, match=r"id east, valid until 2027-02-01.* is west"):
        twin.publish(ready, NOW + MINUTE)
    assert twin.publish(ready, NOW + timedelta(hours=13)).verdict.cluster_id == "west"
    message = origin.git("log", "-1", BRANCH)
    assert ("another cluster" in message, "recovered" in message) == (True, False)


def test_a_verdict_with_no_id_is_taken_over_at_once(origin, publisher):
    publisher(origin.url).publish(verdict(), NOW)
    running = publisher(origin.url)
    outcomes = [running.publish(verdict(cluster_id="east"), NOW) for _ in "12"]
    assert [each.subject for each in outcomes] == ["lab: Ready: names the cluster id", ""]


def test_with_no_id_only_bad_news_is_written_and_the_owner_stays(origin, publisher):
    publisher(origin.url).publish(BROKEN, NOW)
    with pytest.raises(BadInputError, match="is not known"):
        publisher(origin.url).publish(verdict(), NOW)
    written = publisher(origin.url).publish(UNREACHABLE, NOW).verdict
    assert (written.state, written.cluster_id) == ("Unknown", "east")


def test_a_writer_with_no_id_gives_way_to_one_that_answers(origin, publisher):
    owner, blind = publisher(origin.url), publisher(origin.url)
    first = owner.publish(BROKEN, NOW).commit
    blind.publish(UNREACHABLE, NOW)
    origin.git("update-ref", f"refs/heads/{BRANCH}", first)
    assert blind.publish(UNREACHABLE, NOW).action == "committed"

    owner.publish(BROKEN.model_copy(update={"observed_at": NOW + MINUTE}), NOW + MINUTE)
    with pytest.raises(BadInputError, match="is not known"):
        blind.publish(UNREACHABLE, NOW + 2 * MINUTE)
