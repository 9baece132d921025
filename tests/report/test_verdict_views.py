import difflib
import re
from xml.etree import ElementTree

import click
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from gitops.contracts.verdict import FieldDrift, Verdict
from gitops.report.verdict import as_json
from gitops.report.verdict.causes import causes
from gitops.report.verdict.junit import junit
from gitops.report.verdict.markdown import markdown
from gitops.report.verdict.text import text
from tests.report import judged_clusters
from tests.support import verdict_samples as samples
from tests.support.verdict_samples import HEALTHY, SHORT, TROUBLED, fleet, node, verdict

ATTACKS = [
    "\x1b[2J\x9b\r\n# heading",
    "[link](https://example.invalid) ![i](x) <img src=x> www.example.invalid",
    "a | b \\| c \\\\| `d` ``` **e** _f_ ~~g~~ &amp;",
    "@everybody #12 !3 :smile:",
    "```\n```",
    "1. item",
    "2027) item",
    "]]></testcase>\x00\uffff",
]
attacks = st.lists(st.sampled_from([*ATTACKS, *"`|\\<>*_-#[]() \na"]), max_size=5).map("".join)


def plain(judged):
    return click.unstyle(text(judged))


@pytest.mark.parametrize("view", [plain, markdown, junit], ids=["text", "markdown", "junit"])
@pytest.mark.parametrize(
    "judged", [judged_clusters.all_ready, judged_clusters.troubled], ids=["healthy", "troubled"]
)
def test_views(view, judged, snapshot):
    assert view(judged()) == snapshot


@pytest.mark.parametrize("view", [plain, markdown], ids=["text", "markdown"])
def test_a_fleet(view, snapshot):
    assert view(judged_clusters.fleet()) == snapshot


def test_json_reads_back():
    assert Verdict.model_validate_json(as_json(TROUBLED)) == TROUBLED


def test_only_a_command_may_pass_80_columns_and_it_stands_whole_on_its_line():
    long_named = verdict(node("ip-10-0-128-100.us-east-2.compute.internal", SHORT))
    for judged in (TROUBLED, long_named):
        assert {line.strip() for line in plain(judged).splitlines() if len(line) > 80} == {
            samples.LOGS
        }


def test_many_nodes_with_one_cause_are_one_finding():
    judged = fleet(2000, broken=range(500))
    assert [len(finding.nodes) for finding in causes(judged)] == [500]
    assert plain(judged).count(SHORT.message) == markdown(judged).count(SHORT.message) == 1
    assert len(plain(judged).splitlines()) < 20


def test_a_cause_in_the_cluster_and_its_nodes_is_told_once():
    (finding,) = causes(verdict(node("a", SHORT), checks=[SHORT]))
    assert (finding.nodes, list(finding.messages)) == (["a"], [SHORT.message])


def test_a_link_is_not_folded_away_when_its_cause_is_not_shown():
    (finding,) = causes(verdict(node("a", *samples.HELD_UP)))
    assert (finding.check.check, finding.folded) == ("Driver", ["Resource"])


@pytest.mark.parametrize("view", [plain, markdown, junit], ids=["text", "markdown", "junit"])
def test_a_link_that_is_held_up_on_every_rail_is_listed_once(view):
    driver, resource = samples.HELD_UP
    report = view(verdict(node("a", driver, *[resource] * 8)))
    assert re.findall(r"Held up by it: ([\w, ]+)", report) == ["Resource"]


def test_a_long_value_is_shown_where_it_differs():
    change = FieldDrift(path="data.a", desired="x" * 900 + "old", live="x" * 900 + "new")
    report = plain(verdict(node("a"), drift=[samples.modified(change)]))
    assert re.findall(r'x(old|new)"', report) == ["old", "new"]


def test_a_large_page_is_small_and_one_node_changes_a_few_lines():
    before, after = (markdown(fleet(2000, broken)) for broken in ({1, 9}, {1, 5, 9}))
    changed = difflib.unified_diff(before.splitlines(), after.splitlines(), n=0)
    assert sum(line[0] == "+" for line in changed) <= 5
    assert len(markdown(fleet(2000, range(2000))).encode()) < 20_000


@pytest.mark.parametrize("limit", [5000, 1500, 100, 10])
def test_a_page_keeps_to_its_limit_and_to_its_state(limit):
    page = markdown(fleet(300, range(300)), limit)
    assert len(page.encode()) <= limit
    assert "NotReady" in page


def test_views_that_get_posted_withhold_live_env_values():
    assert "hunter2" in plain(TROUBLED)
    assert "hunter2" not in markdown(TROUBLED) + junit(TROUBLED)


@pytest.mark.parametrize(
    "judged",
    [
        HEALTHY,
        TROUBLED,
        verdict(),
        verdict(node("a"), drift=[samples.modified()]),
        verdict(node("a"), TROUBLED.nodes[-1], ignored_drift=TROUBLED.ignored_drift),
    ],
)
def test_junit_fails_exactly_when_check_does(judged):
    report = ElementTree.fromstring(junit(judged))
    assert (int(report.get("failures")) + int(report.get("errors")) == 0) is judged.is_fine


def structure(page):
    """The page's markup apart from its text, and the text that a forge would search for links."""
    blocks = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(page)
    spans = [span for block in blocks for span in block.children or []]
    marks = [token.type for token in blocks + spans if token.type not in ("text", "code_inline")]
    return marks, " ".join(span.content for span in spans if span.type == "text")


@given(attacks)
@example("".join(ATTACKS))
@example("2027) item")
def test_text_from_a_cluster_stays_text(attack):
    judged, harmless = samples.hostile(attack + "x"), samples.hostile("x")
    assert not re.search(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", plain(judged))
    marks, prose = structure(markdown(judged))
    assert marks == structure(markdown(harmless))[0]
    assert not re.search(r"@|://|www\.|[#!]\d|:smile:", prose)
    tags = [[e.tag for e in ElementTree.fromstring(junit(v)).iter()] for v in (judged, harmless)]
    assert tags[0] == tags[1]
