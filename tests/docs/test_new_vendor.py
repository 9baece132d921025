"""A copy of the package gains two vendors by the contributor's page, and by no other edit."""

import ast
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.docs.pages import blocks
from tools import CHECKOUT

PLACE = re.compile(r"# (\S+\.py)(?:, in (\w+)|, at the end)?\n")
# What the page leaves to the reader.
BOLT_VENDOR = """\
# gitops/spec/vendors/bolt.py
from gitops.catalog import vendors
from gitops.kube import kinds
from gitops.spec.vendors.vendor import DriverObject, Vendor


class Bolt(Vendor):
    names = vendors.BY_NAME["bolt"]
    fields = ("driver.version",)

    def driver_objects(self, name, gpu, selector, image):
        driver = image(f"registry.example.com/bolt/driver:{gpu.driver.version or '1.0'}")
        spec = {"selector": selector, "driverImage": driver}
        yield DriverObject(kinds.BOLT_CONFIG, f"Runs the cards of group {name}.", spec)


VENDOR = Bolt()
"""
AS_BOLT = {
    "acme": "bolt",
    "Acme": "Bolt",
    "1ace": "1b01",
    "Anvil": "Spark",
    "operators.KMM": 'operators.BY_KEY["boltGpu"]',
}


def with_row(source, table, row):
    tree = ast.parse(source)
    for node in tree.body:
        if re.match(rf"{table}(: .*)? = \(", ast.unparse(node)):
            node.value.elts.append(ast.parse(row, mode="eval").body)
    return ast.unparse(tree)


def follow(root, block):
    place = PLACE.match(block)
    file, table, code = root / place[1], place[2], block[place.end() :]
    source = file.read_text() if file.exists() else ""
    if module := re.fullmatch(r"(\w+)\.[A-Z]+\n", code):
        package = ".".join(Path(place[1]).parent.parts)
        source = f"from {package} import {module[1]}\n{source}"
    file.write_text(with_row(source, table, code) if table else source + code)


@pytest.mark.extended
def test_the_page_adds_vendors_that_are_rendered_linted_planned_and_judged(tmp_path):
    shutil.copytree(CHECKOUT / "gitops", tmp_path / "gitops")
    page = CHECKOUT / "docs" / "contributing.md"
    steps = [body for _, body in blocks(page, "python", section="Add a vendor")]
    rows = [step for step in steps if ", in " in step.partition("\n")[0]]
    like_acme = [row for row in rows if "acme" in row]
    for old, new in AS_BOLT.items():
        like_acme = [row.replace(old, new) for row in like_acme]
    for step in (*steps, *like_acme, BOLT_VENDOR):
        follow(tmp_path, step)

    command = [sys.executable, "-m", "pytest", "-q", "--noconftest", "-p", "no:cacheprovider"]
    command += [f"--override-ini=pythonpath={tmp_path} {CHECKOUT}"]
    command += [Path(__file__).with_name("made_up_vendors.py")]
    ended = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert ended.returncode == 0, ended.stdout + ended.stderr
