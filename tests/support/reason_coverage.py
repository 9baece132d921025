"""With `--every-reason`, a run fails unless the product gave each reason code in a passing test.

A finding that a test builds by hand does not count, and neither does one made in a child process.
"""

import sys

import pytest

from gitops.contracts.reasons import REASONS
from gitops.contracts.verdict import Check, Excuse, Limit, Notice


def _is_made_by_the_product(frame):
    """Looks past the contracts, whose helpers a test may call too."""
    while (module := frame.f_globals["__name__"]).startswith("gitops.contracts"):
        frame = frame.f_back
    return module.startswith("gitops.")


def record_reasons(patch):
    """Returns a set that gains the reason of each finding that the product makes from now on."""
    produced = set()

    def recording(construct):
        def init(self, **fields):
            construct(self, **fields)
            if _is_made_by_the_product(sys._getframe(1)):
                produced.add(self.reason)

        return init

    for model in (Check, Excuse, Limit, Notice):
        patch.setattr(model, "__init__", recording(model.__init__))
    return produced


class ReasonCoverage:
    """A pytest plugin. The reasons travel on each test's report, so it works under xdist."""

    def __init__(self, config):
        patch = pytest.MonkeyPatch()
        config.add_cleanup(patch.undo)
        self._in_this_test = record_reasons(patch)
        self._missing = set(REASONS)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, call):
        report = yield
        if call.when == "call":
            report.reasons = sorted(self._in_this_test)
        if call.when != "setup":
            self._in_this_test.clear()
        return report

    def pytest_runtest_logreport(self, report):
        if report.when == "call" and report.passed:
            self._missing.difference_update(report.reasons)

    def pytest_sessionfinish(self, session):
        is_worker = hasattr(session.config, "workerinput")
        if self._missing and not is_worker and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter):
        if self._missing:
            codes = ", ".join(sorted(self._missing))
            terminalreporter.line(f"FAILED: no passing test produced these reasons: {codes}")
