import re

import pytest

from gitops.contracts.reasons import REASONS
from gitops.judge.causes import CAUSES
from gitops.judge.diagnoses import IN_GIT
from tools import CHECKOUT, generators


@pytest.mark.parametrize("generator", generators(), ids=lambda generator: generator.PATH)
def test_a_generated_file_is_current(generator):
    committed = (CHECKOUT / generator.PATH).read_text(encoding="utf-8")
    assert committed == generator.page(), "run `make docs`"


def test_every_reason_has_an_entry():
    page = (CHECKOUT / "docs/reasons.md").read_text(encoding="utf-8")
    assert sorted(re.findall(r"^\| `(\w+)`", page, re.MULTILINE)) == sorted(
        [*REASONS, *CAUSES, IN_GIT]
    )


def test_every_reason_is_expected_by_a_test():
    sources = (path.read_text(encoding="utf-8") for path in (CHECKOUT / "tests").rglob("*.py"))
    quoted = {word for source in sources for word in re.findall(r'"([A-Z]\w+)"', source)}
    assert sorted(set(REASONS) - quoted) == []
