import shutil
from html.parser import HTMLParser

import pytest

from gitops.contracts.verdict import State
from gitops.report.html import page
from tests.report.fleets import HOUR, NOW, fleet, history_of
from tests.support import verdict_samples
from tests.support.browser import browser
from tests.support.status_branches import FAULTS, inventory, node, verdict

HOSTILE = (
    """"'></title></pre><img src=x onerror=document.title=1><script>document.title=1</script>"""
)
HOSTILE += "&amp;" + "w" * 200
OPEN_ALL = "document.querySelectorAll('details').forEach(each => each.open = true)"
# WCAG's ratio of the text of each element to the first opaque background behind it.
LEAST_CONTRAST = """(() => {
  const light = colour => colour.match(/[\\d.]+/g).slice(0, 3).map(part => part / 255)
    .reduce((sum, part, i) => sum + [.2126, .7152, .0722][i] * part ** 2.2, .05);
  const behind = at => getComputedStyle(at).backgroundColor.startsWith('rgb(')
    ? getComputedStyle(at).backgroundColor : behind(at.parentElement);
  const texts = [...document.querySelectorAll('main *')].filter(each => each.textContent);
  return Math.min(...texts.map(each => {
    const ratio = light(getComputedStyle(each).color) / light(behind(each));
    return Math.max(ratio, 1 / ratio);
  }));
})()"""


def page_with(words):
    def running(version):
        versions = inventory({words: version}, version, words, version)
        update = {"inventory": versions, "revision": words, "valid_until": NOW}
        return verdict_samples.hostile(words).model_copy(update=update)

    verdicts, histories = fleet(12)
    past = history_of([running("1"), running(words)])
    return page([running(words), *verdicts], {words: past} | histories, NOW)


def structure(html):
    found = []
    parser = HTMLParser()
    parser.handle_starttag = lambda name, attributes: found.append((name, *dict(attributes)))
    parser.feed(html)
    return sorted(found)


def test_text_from_a_cluster_adds_no_element_or_attribute():
    html = page_with(HOSTILE + "\x1b[2J\u202e\ud800")
    assert structure(html) == structure(page_with("plain"))
    assert not {"\x1b", "\u202e", "\ud800"} & set(html)


def test_a_live_value_that_may_be_secret_stays_out():
    html = page([verdict_samples.TROUBLED], {}, NOW)
    assert "PROXY" in html and "hunter2" not in html


def test_2000_nodes_make_a_small_page_that_names_the_broken_one():
    nodes = [node(f"gpu-{n:04}", FAULTS[0] if n == 1999 else None) for n in range(2000)]
    large = verdict(NOW - HOUR, *nodes)
    html = page([large], {"prod": history_of([large])}, NOW)
    assert len(html) < 40_000 and "<span>gpu-1999</span></li>" in html
    assert "1,880 more Ready" in html


def test_an_empty_fleet_does_not_look_fine():
    assert "<h1>No verdict was found</h1>" in page([], {}, NOW)


@pytest.fixture(scope="module")
def tab(tmp_path_factory):
    programs = map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))
    program = next(filter(None, programs), None) or pytest.skip("no Chromium is on PATH")
    with browser(program, tmp_path_factory.mktemp("browser")) as tab:
        yield tab


@pytest.fixture
def show(tab, tmp_path):
    def show(html, width=1200, scheme="light"):
        (path := tmp_path / "fleet.html").write_text(html, encoding="utf-8")
        tab.emulate(width, scheme)
        assert [url for url in tab.open(path) if url != "data:,"] == [path.as_uri()]

    return show


def test_on_a_phone_hostile_text_is_shown_as_typed_and_nothing_overflows(tab, show):
    show(page_with(HOSTILE), width=320)
    tab.evaluate(OPEN_ALL)
    assert tab.evaluate("document.title") == "5 of 13 clusters need a look · GPU fleet"
    assert tab.evaluate("document.querySelector('h2').innerText") == HOSTILE
    assert tab.evaluate("document.documentElement.scrollWidth") == 320


def test_it_is_legible_in_light_and_in_dark(tab, show):
    backgrounds = set()
    for scheme in ("light", "dark"):
        show(page(*fleet(5), NOW), scheme=scheme)
        tab.evaluate(OPEN_ALL)
        assert tab.evaluate(LEAST_CONTRAST) >= 4.5
        backgrounds.add(tab.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds) == 2


def test_no_state_is_told_by_colour_alone(tab, show):
    show(page(*fleet(5), NOW))
    shape = "(style => [style.height, style.backgroundImage == 'none'].join())"
    bars = {
        tab.evaluate(f"{shape}(getComputedStyle(document.querySelector('summary i.{state}')))")
        for state in State
    }
    signs = {tab.evaluate(f"document.querySelector('.sign.{state}').innerText") for state in State}
    assert len(bars) == len(signs) == len(State)


def test_200_clusters_fit_the_first_screen_and_a_click_opens_one(tab, show):
    show(page(*fleet(200), NOW))
    assert tab.evaluate("document.querySelectorAll('nav a').length") == 200
    assert tab.evaluate("document.querySelector('.cluster').getBoundingClientRect().bottom") < 900
    tab.evaluate("document.querySelector('nav a[title^=site-150]').click()")
    assert tab.evaluate("document.querySelector('.cluster[open] h2').innerText") == "site-150"
