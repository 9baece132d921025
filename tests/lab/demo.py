"""The whole path on one machine, from a spec to verdicts in Git: `make demo`."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.lab import faults, syncer, tools
from tests.lab.control_plane import ControlPlane
from tests.lab.lab import Lab
from tests.lab.sites import site

EXAMPLE, FAULT = "amd-containers", "gpu-unhealthy"
OVERLAY = f"overlays/{EXAMPLE}"
PAGE = tools.CHECKOUT / ".demo" / "fleet.html"
# Nothing of the user's is read or written: no cluster, no Git settings, no proxy.
ENVIRONMENT = {
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_PAGER": "cat",
    "PATH": os.pathsep.join([str(Path(sys.executable).parent), str(tools.BIN), os.environ["PATH"]]),
}


def heading(text):
    print(f"\n== {text}", flush=True)


def run(folder, command, expect=0, shown=True, stdout=None):
    if shown:
        print(f"$ {command}", flush=True)
    terminal = {key: os.environ[key] for key in ("TERM", "LANG", "NO_COLOR") if key in os.environ}
    env = ENVIRONMENT | terminal | {"HOME": str(folder.parent)}
    result = subprocess.run(command.split(), cwd=folder, env=env, stdout=stdout, timeout=300)
    if result.returncode != expect:
        sys.exit(f"`{command}` exited with {result.returncode}, and {expect} was expected")


def render_and_push(work):
    spec = work / OVERLAY / "cluster.yaml"
    spec.parent.mkdir(parents=True)
    shutil.copy(tools.CHECKOUT / OVERLAY / "cluster.yaml", spec)
    print(spec.read_text(), flush=True)
    run(work, "gpu-gitops render")
    for command in (
        "init --quiet --bare --initial-branch=main ../origin.git",
        "init --quiet --initial-branch=main",
        "add .",
        f"-c user.name=demo -c user.email=demo@example.com commit --quiet --message={EXAMPLE}",
        "push --quiet ../origin.git main",
    ):
        run(work, f"git {command}", shown=False)


def main(root, page):
    print("The API server, the DaemonSet controller, Kustomize and Git are real.")
    print("The hardware, OpenShift, its operators and Argo CD are simulated.")
    work, node = root / "work", faults.FAULTS[FAULT].node
    heading("Render the spec, and push the result to a local repository")
    render_and_push(work)

    heading("Start the lab, and apply the manifests wave by wave")
    with ControlPlane() as plane:
        lab = Lab(plane).start(site(EXAMPLE))
        objects = syncer.build(work / OVERLAY)
        lab.converge(objects)
        reboots = ", ".join(f"{node} {count}" for node, count in lab.reboots().items())
        print(f"Applied {len(objects)} objects. Reboots: {reboots}.")
        shutil.copy(lab.kubeconfig, root / "kubeconfig")
        check = f"gpu-gitops check {OVERLAY} --kubeconfig ../kubeconfig"
        reconcile = f"gpu-gitops reconcile --once --repo ../origin.git --path {OVERLAY}"
        reconcile += " --kubeconfig ../kubeconfig"

        heading("Judge the cluster, and commit the verdict")
        run(work, check)
        run(work, reconcile)

        heading(f"One GPU of {node} fails, while every pod stays ready")
        faults.inject(lab, FAULT)
        run(work, reconcile)
        run(work, check, expect=1)

    heading("The status branch is the cluster's history")
    run(work, f"git --git-dir ../origin.git log --oneline status/{EXAMPLE}")
    heading("What runs where")
    run(work, "gpu-gitops status --versions --repo ../origin.git", expect=1)
    heading(f"What happened to {node}")
    run(work, f"gpu-gitops history {EXAMPLE} --node {node} --repo ../origin.git")

    heading("The fleet as one page, for a browser")
    page.parent.mkdir(exist_ok=True)
    with page.open("wb") as file:
        run(work, "gpu-gitops status -o html --repo ../origin.git", expect=1, stdout=file)
    print(page)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    with tempfile.TemporaryDirectory(prefix="gpu-gitops-demo-") as scratch:
        main(Path(scratch), Path(sys.argv[1]).absolute() if sys.argv[1:] else PAGE)
