import json
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path

import pytest

from gitops.errors import BadInputError, UnreachableError
from gitops.publish.branches import NotLeaderError
from gitops.sources.git import remote
from gitops.sources.git.repositories import TrackedBranch
from tests.publish.verdicts import BRANCH, NOW, PATH, check, verdict
from tests.support.git import Origin

HOUR = timedelta(hours=1)
BROKEN = verdict(check("CountMismatch"))


def test_the_verdict_goes_to_an_orphan_branch_whose_log_is_the_history(origin, publisher):
    main = origin.branches()["main"]
    running = publisher(origin.url)
    for each in (verdict(), BROKEN, verdict()):
        assert running.publish(each, NOW).action == "committed"

    assert origin.subjects(BRANCH) == [
        "lab: Ready: gpu-0, gpu-1 Ready",
        "lab: Ready -> NotReady: gpu-0 CountMismatch",
        "lab: NotReady -> Ready: gpu-0 recovered from CountMismatch",
    ]
    assert origin.files(BRANCH) == ["status/lab/README.md", PATH]
    assert origin.branches()["main"] == main
    assert "CountMismatch" in origin.read(f"{BRANCH}~", "status/lab/README.md")


def test_a_restart_repeats_no_commit(origin, publisher):
    first = publisher(origin.url).publish(BROKEN, NOW)
    again = publisher(origin.url).publish(BROKEN.model_copy(update={"revision": "b" * 40}), NOW)
    assert (again.action, again.commit) == ("unchanged", first.commit)
    assert publisher(origin.url).last_published("lab") == first.verdict


def test_a_heartbeat_renews_the_verdict_for_two_more(origin, publisher):
    running = publisher(origin.url)
    assert running.publish(verdict(), NOW).next_due == NOW + 6 * HOUR
    assert running.publish(verdict(), NOW + 5 * HOUR).action == "unchanged"
    beat = running.publish(verdict(), NOW + 6 * HOUR)
    assert (beat.subject, beat.next_due) == ("lab: still Ready (heartbeat)", NOW + 12 * HOUR)
    assert json.loads(origin.read(BRANCH, PATH))["validUntil"] == "2027-02-01T06:00:00Z"


def test_a_shorter_heartbeat_takes_back_a_longer_promise(origin, publisher):
    publisher(origin.url).publish(verdict(), NOW)
    outcome = publisher(origin.url, heartbeat=HOUR).publish(verdict(), NOW)
    assert (outcome.action, outcome.verdict.valid_until) == ("heartbeat", NOW + 2 * HOUR)


def test_a_deleted_or_rewritten_branch_is_written_again(origin, publisher):
    running = publisher(origin.url)
    running.publish(BROKEN, NOW)
    origin.delete(BRANCH)
    assert running.publish(BROKEN, NOW).action == "committed"

    theirs = origin.commit({"notes.txt": "mine"}, BRANCH, rewrite=True)
    running.publish(BROKEN, NOW)
    assert origin.git("rev-parse", f"{BRANCH}~") == theirs
    assert origin.files(BRANCH) == ["notes.txt", "status/lab/README.md", PATH]


@pytest.mark.parametrize("content", ["{", '{"apiVersion": "gpu-gitops/v2"}'])
def test_an_unreadable_verdict_is_replaced_and_stays_in_history(origin, publisher, content):
    origin.commit({PATH: content}, BRANCH)
    publisher(origin.url).publish(verdict(), NOW)
    assert "replaces an unreadable verdict" in origin.git("log", "-1", BRANCH)
    assert origin.read(f"{BRANCH}~", PATH) == content


PAGE = "status/lab/README.md"


@pytest.mark.parametrize(
    "edit",
    [
        {PATH: None, f"{PATH}/inside": "a folder"},
        {PAGE: None, f"{PAGE}/inside": "a folder"},
        {PATH: Path("elsewhere")},
        {PAGE: "# All is well"},
        {PAGE: None},
    ],
)
@pytest.mark.parametrize("branch", [BRANCH, "main"])
def test_what_is_edited_by_hand_is_restored_once(origin, publisher, edit, branch):
    running = publisher(origin.url, status_branch=branch)
    ours = running.publish(BROKEN, NOW).commit
    origin.commit(edit, branch)
    assert [running.publish(BROKEN, NOW).action for _ in "12"] == ["committed", "unchanged"]
    assert origin.git("diff", ours, branch) == ""


@pytest.mark.parametrize("file", ["status", "status/lab"])
def test_a_file_in_the_place_of_a_folder_of_our_own_branch_gives_way(origin, publisher, file):
    origin.commit({file: "in the way"}, BRANCH)
    publisher(origin.url).publish(BROKEN, NOW)
    assert origin.files(BRANCH) == [PAGE, PATH]


def test_a_message_that_is_edited_by_hand_is_restored(origin, publisher):
    running = publisher(origin.url)
    ours = running.publish(BROKEN, NOW).commit
    origin.commit({PATH: origin.read(BRANCH, PATH).replace("7 alloc", "8 alloc")}, BRANCH)
    running.publish(BROKEN, NOW)
    assert origin.git("diff", ours, BRANCH) == ""


def once_before_the_push(action):
    pending = [action]

    def may_write():
        while pending:
            pending.pop()()
        return True

    return may_write


def test_a_push_that_loses_a_race_is_made_again_on_top(origin, publisher):
    race = once_before_the_push(lambda: origin.commit({"a": "b"}, BRANCH, "Theirs"))
    publisher(origin.url, may_write=race).publish(verdict(), NOW)
    assert origin.subjects(BRANCH) == ["Theirs", "lab: Ready: gpu-0, gpu-1 Ready"]


def test_a_race_lost_to_the_same_verdict_adds_nothing(origin, publisher):
    race = once_before_the_push(lambda: publisher(origin.url).publish(verdict(), NOW + HOUR))
    assert publisher(origin.url, may_write=race).publish(verdict(), NOW).action == "unchanged"
    assert len(origin.subjects(BRANCH)) == 1


def test_a_push_refused_by_policy_gives_the_hosts_reason_and_loses_nothing(origin, publisher):
    hook = origin.hook("pre-receive", "echo commits must be signed; exit 1")
    running = publisher(origin.url)
    with pytest.raises(UnreachableError, match=r"push to status/lab.*commits must be signed"):
        running.publish(verdict(), NOW)
    hook.unlink()
    assert running.publish(verdict(), NOW).action == "committed"


def test_a_replica_that_lost_the_lead_pushes_nothing(origin, publisher):
    with pytest.raises(NotLeaderError):
        publisher(origin.url, may_write=lambda: False).publish(verdict(), NOW)
    assert list(origin.branches()) == ["main"]


def test_clusters_share_a_branch_at_once(origin, publisher):
    publishers = {name: publisher(origin.url, status_branch="main") for name in "abcd"}
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: publishers[n].publish(verdict(cluster=n), NOW), publishers))
    expected = [f"status/{n}/{file}" for n in "abcd" for file in ("README.md", "verdict.json")]
    assert origin.files("main") == ["README.md", *expected]
    assert len(origin.subjects("main")) == 5


def test_a_commit_on_the_tracked_branch_triggers_nothing(origin, publisher, repositories):
    publisher(origin.url, status_branch="main").publish(verdict(), NOW)
    assert origin.git("log", "-1", "--format=%B").endswith("[skip ci]")
    with TrackedBranch(repositories(origin.url).tracked).checkout() as tree:
        assert not list(tree.root.rglob("*.json"))


def test_a_file_in_the_place_of_the_status_folder_is_not_overwritten(origin, publisher):
    origin.commit({"status": "a script of the team"})
    with pytest.raises(UnreachableError, match="has a file where the folder status belongs"):
        publisher(origin.url, status_branch="main").publish(verdict(), NOW)
    assert origin.read("main", "status") == "a script of the team"


def test_a_separate_repository_may_start_empty(origin, publisher, tmp_path):
    verdicts = Origin(tmp_path, name="verdicts")
    publisher(origin.url, verdicts.url).publish(verdict(), NOW)
    assert (list(origin.branches()), list(verdicts.branches())) == (["main"], [BRANCH])


def test_the_cluster_is_found_by_its_repository_and_paths(origin, publisher):
    running = publisher(origin.url)
    running.publish(verdict(repository=origin.url), NOW)
    running.publish(verdict(cluster="other", repository="elsewhere", paths=["net"]), NOW)
    assert (running.cluster_of(["gpu"]), running.cluster_of(["net"])) == ("lab", None)


def test_publishing_goes_on_after_the_object_store_is_cleared(origin, publisher, monkeypatch):
    monkeypatch.setattr(remote, "_TRANSFERS_BETWEEN_CLEARING", 1)
    running = publisher(origin.url)
    actions = [running.publish(v, NOW).action for v in (verdict(), verdict(), BROKEN)]
    assert (actions, len(origin.subjects(BRANCH))) == (["committed", "unchanged", "committed"], 2)


def test_a_name_that_is_no_path_or_ref_stays_inside_the_status_folder(origin, publisher):
    odd = verdict(cluster="../main\nfixes #1 *.lock")
    outcome = publisher(origin.url).publish(odd, NOW)
    assert outcome.branch.startswith("status/main-fixes-1-lock-")
    assert origin.files(outcome.branch)[1] == f"{outcome.branch}/verdict.json"
    assert publisher(origin.url).publish(odd, NOW).action == "unchanged"


@pytest.mark.parametrize("name", ["a b", "-f", "a:main", "x/*", "a..b"])
def test_a_bad_branch_name_is_bad_input(publisher, tmp_path, name):
    with pytest.raises(BadInputError, match=r"--status-branch: .* is not a branch name"):
        publisher(str(tmp_path), status_branch=name)
