import re
import subprocess
import sys

import pytest

from tests.docs.pages import assert_shown
from tests.lab.tools import CHECKOUT


@pytest.mark.lab
def test_the_demo_commits_ready_and_then_the_fault(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    page = tmp_path / "fleet.html"
    command = [sys.executable, "-m", "tests.lab.demo", page]
    result = subprocess.run(command, cwd=CHECKOUT, capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "simulated" in result.stdout
    report = result.stdout.rpartition("--kubeconfig ../kubeconfig\n")[2]
    assert_shown("check overlays/amd-containers", report, varying=r"As of \S+|plugin-\w{5}")
    newest, oldest = result.stdout.partition("log --oneline status/")[2].splitlines()[1:3]
    assert "NotReady" in newest
    assert "Ready" in oldest.replace("NotReady", "")
    assert re.search(r"amd-containers +MI210 +amdgpu \d", result.stdout)
    assert re.search(r" Ready .*\n.* NotReady .* CountMismatch\n", result.stdout.split("FROM")[-1])
    assert result.stdout.endswith(f"{page}\n") and "CountMismatch" in page.read_text()
    assert list(tmp_path.iterdir()) == [page]
