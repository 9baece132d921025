"""Every output that the manual shows is one that the product prints."""

import shutil
from dataclasses import replace
from datetime import UTC, datetime

import pytest
from click import unstyle

from gitops.report import history
from gitops.report.verdict.text import text
from tests.docs.pages import PAGES, assert_shown, blocks, shown_outputs
from tests.report.fleets import fleet
from tests.support import verdict_samples as samples
from tests.support.cli import run
from tests.support.git import Origin, git
from tests.support.status_branches import commit_all
from tools import CHECKOUT

# tests/end_to_end/test_demo.py holds this one to the demo, which it runs anyway.
FROM_THE_DEMO = "check overlays/amd-containers"
BLINDING_NFD = """\
apiVersion: nfd.openshift.io/v1
kind: NodeFeatureDiscovery
metadata:
  name: nfd
  namespace: openshift-nfd
spec:
  workerConfig:
    configData: |
      sources: {pci: {deviceLabelFields: [vendor, device]}}
"""


def misspelt_spec(command, folder):
    (spec := folder / "overlays/east/cluster.yaml").parent.mkdir(parents=True)
    spec.write_text(blocks(CHECKOUT / "docs/spec.md", "yaml")[0][1].replace("model", "modle"))
    return run(command, cwd=folder).stderr


def blinded_operator(command, folder):
    (folder / "manifests").mkdir()
    (folder / "manifests/nfd.yaml").write_text(BLINDING_NFD)
    for policy in (CHECKOUT / "generated/nvidia-rdma/drivers").glob("clusterpolicy-*"):
        shutil.copy(policy, folder / "manifests")
    return run(command, cwd=folder, env={"GITHUB_ACTIONS": None}).stdout


def older_driver(command, folder):
    spec = shutil.copytree(CHECKOUT / "overlays/amd-containers", folder / "overlays/amd-containers")
    spec /= "cluster.yaml"
    run("render", cwd=folder)
    git(folder, "init")
    git(folder, "add", ".")
    git(folder, "commit", "--message", "Start")
    spec.write_text(spec.read_text().replace("7.0.2", "6.4.3"))
    run("render", cwd=folder)
    return run(command, cwd=folder).stdout


def example(command, _):
    return run(command, cwd=CHECKOUT).stdout


def edited_driver(*_):
    edit = samples.modified(samples.TROUBLED.drift[0].fields[0])
    return unstyle(text(samples.verdict(samples.node("gpu-0"), drift=[edit])))


def lost_gpu(command, folder):
    [verdict], _ = fleet(1)
    origin = Origin(folder)
    lasting = verdict.model_copy(update={"valid_until": datetime(2999, 1, 1, tzinfo=UTC)})
    commit_all(origin.path, [lasting])
    return run(command.replace("$REPO", origin.url)).stdout


def month_of_a_node(*_):
    month = fleet(1)[1]["training"]
    nodes = [node for node in month.nodes if node.name == "gpu-3"]
    return unstyle(history.text(replace(month, nodes=nodes), True)) + "\n"


PRINTERS = {
    "render": misspelt_spec,
    "lint manifests": blinded_operator,
    "plan --base HEAD": older_driver,
    "preflight overlays/nvidia-rdma --to 4.21": example,
    "check overlays/prod": edited_driver,
    'status training --repo "$REPO"': lost_gpu,
    'history training --repo "$REPO" --node gpu-3': month_of_a_node,
}


@pytest.mark.parametrize("command", PRINTERS)
def test_a_page_shows_what_is_printed(command, tmp_path):
    assert_shown(command, PRINTERS[command](command, tmp_path))


def test_no_output_is_shown_untested():
    assert sorted(shown_outputs()) == sorted([*PRINTERS, FROM_THE_DEMO])
    others = {page.name for page in PAGES if blocks(page, "", "text", "json")}
    # The generated help texts, and a diagram.
    assert others <= {"commands.md", "contributing.md"}
