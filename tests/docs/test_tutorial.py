"""A reader follows the tutorial and then deploys the reconciler, typing what the pages say."""

import base64
import os
import shlex
import subprocess
from contextlib import ExitStack

import pytest

from gitops.catalog.reconciler import NAME
from tests.docs.pages import blocks
from tests.lab import crds, tools
from tests.lab.process import wait_for
from tests.lab.sites import site
from tests.reconciler.process import Process
from tests.support.cli import run
from tests.support.git import Origin
from tests.support.git_hosts import GitHost

IDENTITY = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "Reader"), ("EMAIL", "reader@example.com"))
}
BUILD_KINDS = {
    "BuildConfig": "buildconfigs.build.openshift.io",
    "ImageStream": "imagestreams.image.openshift.io",
}


class Reader(ExitStack):
    """The real kubectl stands in for oc, and a process for the reconciler's pod."""

    def __init__(self, lab, scratch):
        super().__init__()
        self.lab, self.scratch, self.printed = lab, scratch, {}
        self.origin, self.folder = Origin(scratch), scratch / "fleet"
        self.host = self.enter_context(GitHost(scratch))
        self.spec = self.folder / "overlays/prod/cluster.yaml"
        self.folder.mkdir()
        (scratch / "oc").symlink_to(tools.program("kubectl"))
        self.env = IDENTITY | {
            "KUBECONFIG": str(lab.kubeconfig),
            "KUBECACHEDIR": str(scratch / "cache"),
            "PATH": f"{scratch}{os.pathsep}{os.environ['PATH']}",
            "GPU_GITOPS_TOKEN": self.host.token,
        }

    def follow(self, page, section=""):
        for language, body in blocks(tools.CHECKOUT / "docs" / page, "sh", "yaml", section=section):
            if language == "yaml":
                url = f"{self.host.url}/team/fleet.git"
                earlier = "" if body.startswith("apiVersion") else self.spec.read_text()
                self.spec.write_text(
                    earlier + body.replace("https://git.example.com/platform/fleet.git", url)
                )
                continue
            if "plan" in body:
                self.spec.write_text(self.spec.read_text().replace("7.0.2", "30.20.1"))
            for line in body.replace("$REPO", self.origin.url).splitlines():
                self.type(line)

    def type(self, line):
        program, *words = shlex.split(line)
        if program == "gpu-gitops":
            outcome = run("", *words, cwd=self.folder, env=self.env)
            assert outcome.code == 0, outcome.stdout + outcome.stderr
            self.printed[words[0]] = outcome.stdout
            return
        subprocess.run(line, shell=True, check=True, cwd=self.folder, env=os.environ | self.env)
        if "--kustomize" in words:
            self.lab.settle()
            if deployment := self.lab.api.get("Deployment", NAME, "gpu-gitops"):
                self.start_pod(deployment["spec"]["template"]["spec"])

    def start_pod(self, pod):
        [container], [source] = pod["containers"], pod["volumes"][-1]["projected"]["sources"]
        [item] = source["secret"]["items"]
        secret = self.lab.api.get("Secret", source["secret"]["name"], "gpu-gitops")
        (self.scratch / item["path"]).write_bytes(base64.b64decode(secret["data"][item["key"]]))
        mount = container["volumeMounts"][-1]["mountPath"]
        arguments = [word.replace(mount, str(self.scratch)) for word in container["args"]]
        login = self.lab.plane.account_kubeconfig("gpu-gitops", pod["serviceAccountName"])
        process = Process(self.scratch / "pod", arguments, {"KUBECONFIG": str(login)})
        self.callback(process.stop)
        process.wait_for(lambda: process.events("committed"), "the reconciler's first verdict")


@pytest.mark.lab
def test_the_tutorial_and_the_reconcilers_page_end_in_a_ready_verdict_in_git(lab, tmp_path):
    for kind, called in BUILD_KINDS.items():
        row = {"name": called, "kind": kind, "scope": "Namespaced", "version": "v1", "status": "no"}
        lab.api.create(crds.schemaless(row))
        served = {"apiVersion": f"{called.partition('.')[2]}/v1", "kind": kind, "metadata": {}}
        wait_for(lambda served=served: lab.api.serves(served), kind)
    lab.start(site("amd-containers")).settle()
    with Reader(lab, tmp_path) as reader:
        reader.follow("tutorial.md")
        assert reader.printed["check"].startswith("prod is Ready: 2 of 2 nodes Ready, no drift")
        assert "Reboot" in reader.printed["plan"]
        reboots = lab.reboots()
        reader.follow("reconciler.md", "Deploy it")
    first, second = reader.origin.subjects("status/prod")
    assert first.startswith("prod: Ready")
    assert second.startswith("prod: Ready: manifests changed")
    assert "DriftUnread" not in reader.origin.read("status/prod", "status/prod/verdict.json")
    assert lab.reboots() == reboots
