"""Takes the README's picture of the fleet page: `python -m tests.report.picture`."""

import base64
import tempfile
from pathlib import Path

from gitops.report.html import page
from tests.lab.tools import CHECKOUT
from tests.report.fleets import NOW, fleet
from tests.support.browser import browser

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, browser("chromium", folder) as tab:
        (path := Path(folder, "fleet.html")).write_text(page(*fleet(5), NOW), encoding="utf-8")
        tab.emulate(1120, height=590)
        tab.open(path)
        picture = base64.b64decode(tab.call("Page.captureScreenshot")["data"])
    (CHECKOUT / "docs/fleet.png").write_bytes(picture)
