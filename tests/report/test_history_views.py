import json

import pytest
from click import unstyle

from gitops.publish.documents import Stored
from gitops.publish.messages import change_message
from gitops.report import history, versions
from gitops.report.history.summaries import bar, percent_ready
from gitops.report.html.clusters import cluster
from gitops.report.html.parts import Period
from tests.report.fleets import HOUR, NOW, fleet, history_of
from tests.support import verdict_samples
from tests.support.status_branches import FAULTS, busy_year, node, verdict

VERDICTS, HISTORIES = fleet(5)


@pytest.mark.parametrize("in_full", [False, True])
def test_a_history(in_full, snapshot):
    assert unstyle(history.text(HISTORIES["canary"], in_full)) == snapshot


@pytest.mark.parametrize("view", [versions.text, versions.markdown], ids=["text", "markdown"])
def test_the_versions(view, snapshot):
    assert view([*VERDICTS, verdict_samples.HEALTHY]) == snapshot


def test_a_minutes_fault_in_a_year_shows_in_the_bar_and_the_share():
    times = NOW - 8760 * HOUR, NOW - 4000 * HOUR, NOW - 4000 * HOUR + HOUR / 60
    states = node("a"), node("a", FAULTS[0]), node("a")
    year = history_of([verdict(*pair, valid_until=NOW) for pair in zip(times, states, strict=True)])
    assert bar(year.nodes[0], times[0], NOW, 10) == [("Ready", 5), ("NotReady", 1), ("Ready", 4)]
    assert percent_ready(year.nodes[0], NOW) == "99.9%"


def test_a_large_cluster_fits_80_columns_and_a_few_screens():
    lines = unstyle(history.text(history_of(list(busy_year(100, 60, NOW))), False)).splitlines()
    assert max(map(len, lines)) <= 80 and len(lines) < 220


def test_text_from_a_cluster_cannot_steer_the_terminal():
    words = "a\x1b[2J\x9b\u202e\nb"
    hostile = verdict_samples.hostile(words).model_copy(update={"valid_until": NOW})
    past = history_of([hostile.model_copy(update={"revision": words})])
    for shown in (history.text(past, True), history.as_json(past), versions.text([hostile])):
        assert "[2J" in shown and "\x1b[2J" not in shown and not {"\x9b", "\u202e"} & set(shown)


def test_every_view_of_the_past_names_the_cause_beside_the_reason():
    broken = node("a", FAULTS[3])
    known = broken.checks[0].model_copy(update={"cause": "OutOfMemory"})
    first = verdict(NOW - 2 * HOUR, broken)
    second = verdict(NOW - HOUR, broken.model_copy(update={"checks": [known]}))
    past, title = history_of([first, second]), "PodCrashing (OutOfMemory)"
    spans = json.loads(history.as_json(past))["nodes"][0]["spans"]
    assert [span["cause"] for span in spans] == [None, "OutOfMemory"]
    assert title in history.text(past, False)
    assert title in change_message(Stored(first), second)
    assert cluster(second, None, Period(NOW - HOUR, NOW), "a", True).html.count(title) == 3
