import json
from datetime import timedelta

import pytest

from gitops.errors import BadInputError
from gitops.publish.branches import NotLeaderError
from tests.publish.verdicts import BRANCH, NOW, PATH, check, node, verdict
from tests.support.forges import FakeGitHub
from tests.support.git import Origin

HEAD = "status-pr/lab"
BROKEN, WORSE = verdict(check("CountMismatch")), verdict(check("ModuleNotLoaded"))


def states(forge):
    return [pull["state"].replace("opened", "open") for pull in forge.pulls]


def merge(origin, forge, number):
    origin.commit({PATH: origin.read(HEAD, PATH)}, message="Squashed")
    forge.close(number, merged=True)


def test_one_pull_request_opens_follows_and_closes_across_restarts(origin, forge, by_api):
    def publish(each):
        return by_api(forge, pull_request=True).publish(each, NOW)

    assert publish(verdict()).pull_request.endswith("/1")
    assert json.loads(origin.read(HEAD, PATH))["validUntil"] is None
    assert json.loads(origin.read(BRANCH, PATH))["validUntil"]
    merge(origin, forge, 1)

    publish(BROKEN)
    before = origin.branches()[HEAD]
    publish(WORSE)
    assert states(forge)[1:] == ["open"]
    assert "ModuleNotLoaded" in json.dumps(forge.pulls[1])
    assert origin.git("rev-parse", f"{HEAD}~") == before
    assert origin.git("diff", "--name-only", f"main...{HEAD}").split() == origin.files(BRANCH)

    assert publish(verdict()).pull_request is None
    assert states(forge)[1:] == ["closed"]


def test_one_that_a_person_closed_stays_closed_until_the_verdict_changes(origin, forge, by_api):
    by_api(forge, pull_request=True).publish(BROKEN, NOW)
    forge.close(1)
    origin.delete(HEAD)
    restarted = by_api(forge, pull_request=True)
    restarted.publish(BROKEN, NOW + timedelta(days=1))
    assert states(forge) == ["closed"]
    restarted.publish(WORSE, NOW)
    assert states(forge) == ["closed", "open"]


@pytest.mark.parametrize("by_a_person", [True, False])
def test_a_failure_that_comes_back_is_proposed_again(origin, serve, by_api, by_a_person):
    forge = serve(FakeGitHub)
    origin.commit({PATH: verdict().model_dump_json()})
    running = by_api(forge, pull_request=True)
    running.publish(BROKEN, NOW)
    if by_a_person:
        forge.close(1)
    running.publish(verdict(), NOW)
    running.publish(BROKEN, NOW)
    assert states(forge) == ["closed", "open"]


def test_no_change_asks_the_forge_nothing(serve, by_api):
    forge = serve(FakeGitHub)
    running = by_api(forge, pull_request=True)
    running.publish(BROKEN, NOW)
    forge.requests.clear()
    assert running.publish(BROKEN, NOW + timedelta(hours=7)).action == "heartbeat"
    assert forge.requests == []


def test_a_forge_that_fails_leaves_the_status_branch_written(origin, forge, by_api):
    forge.fail_next(502, method="POST")
    running = by_api(forge, pull_request=True)
    outcome = running.publish(BROKEN, NOW)
    assert (outcome.action, forge.pulls) == ("committed", [])
    assert "HTTP 502" in str(outcome.forge_error)

    head = origin.branches()[HEAD]
    assert running.publish(BROKEN, outcome.next_due).forge_error is None
    assert (states(forge), origin.branches()[HEAD]) == (["open"], head)


def test_one_that_another_writer_opened_first_is_taken_over(forge, by_api):
    by_api(forge, pull_request=True).publish(BROKEN, NOW)
    forge.fail_next(200, body=[], method="GET")
    outcome = by_api(forge, pull_request=True).publish(WORSE, NOW)
    assert (outcome.forge_error, states(forge)) == (None, ["open"])
    assert "ModuleNotLoaded" in json.dumps(forge.pulls[0])


def test_a_forks_pull_request_from_a_branch_of_our_name_is_left_alone(serve, by_api):
    forge = serve(FakeGitHub)
    fork = {"number": 9, "state": "open", "head": {"ref": HEAD, "repo": {"id": 2}}}
    forge.fail_next(200, body=[{**fork, "base": {"ref": "main", "repo": {"id": 1}}}])
    assert by_api(forge, pull_request=True).publish(BROKEN, NOW).pull_request.endswith("/1")


def test_the_body_of_a_fleet_wide_failure_fits(serve, by_api):
    forge = serve(FakeGitHub)
    nodes = [node(f"gpu-{n}", check(f"Reason{n}", message="x " * 300)) for n in range(300)]
    assert by_api(forge, pull_request=True).publish(verdict(nodes=nodes), NOW).forge_error is None
    assert "Reason0" in forge.pulls[0]["body"]


def test_a_new_base_is_started_and_the_open_pull_request_moves_to_it(origin, serve, by_api):
    forge = serve(FakeGitHub)
    by_api(forge, pull_request=True).publish(BROKEN, NOW)
    by_api(forge, pull_request=True, status_branch="records").publish(BROKEN, NOW)
    assert [pull["base"]["ref"] for pull in forge.pulls] == ["records"]
    assert origin.files("records") == []
    assert origin.git("diff", "--name-only", f"records...{HEAD}").split() == origin.files(BRANCH)


def test_the_head_follows_a_rewritten_base_and_not_one_that_only_grew(origin, serve, by_api):
    running = by_api(serve(FakeGitHub), pull_request=True)
    dropped = origin.commit({"reboots.yaml": "a mistake"})
    running.publish(BROKEN, NOW)
    origin.commit({"other.yaml": ""})
    running.publish(BROKEN, NOW)
    assert origin.git("rev-parse", f"{HEAD}~") == dropped

    origin.git("update-ref", "refs/heads/main", f"{dropped}~")
    running.publish(BROKEN, NOW)
    assert origin.git("diff", "--name-only", f"main...{HEAD}").split() == origin.files(BRANCH)


def test_with_a_status_repository_the_manifests_are_not_touched(origin, serve, publisher, tmp_path):
    forge, manifests = serve(FakeGitHub), Origin(tmp_path, name="manifests")
    manifests.commit({"a": "b"})
    publisher(manifests.url, forge.repository, pull_request=True).publish(BROKEN, NOW)
    assert (list(manifests.branches()), states(forge)) == (["main"], ["open"])


def test_a_replica_that_lost_the_lead_writes_nothing_to_the_forge(origin, serve, by_api):
    forge = serve(FakeGitHub)
    running = by_api(forge, pull_request=True, may_write=lambda: HEAD not in origin.branches())
    with pytest.raises(NotLeaderError):
        running.publish(BROKEN, NOW)
    assert forge.pulls == []


def test_pull_request_mode_names_all_that_it_lacks(publisher, tmp_path):
    with pytest.raises(BadInputError, match=r"(?s)repository on a forge.*GPU_GITOPS_TOKEN"):
        publisher(str(tmp_path), pull_request=True)
