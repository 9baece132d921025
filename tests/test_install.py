"""An installed copy works outside the checkout, so it holds every file that it needs."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.constructed.clusters import healthy
from tools import CHECKOUT

PIP = [sys.executable, "-m", "pip", "--quiet"]
# The dependencies and the build backend are those of the test environment, so nothing is fetched.
OFFLINE = ["--no-deps", "--no-index", "--no-build-isolation"]


def call(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


def as_wheel(source):
    call(*PIP, "wheel", *OFFLINE, "--wheel-dir", source / "dist", source)
    return next((source / "dist").glob("*.whl"))


def as_git_url(source):
    git = ["git", "-C", source, "-c", "user.name=Tester", "-c", "user.email=tester@example.com"]
    for arguments in (["init"], ["add", "."], ["commit", "--message", "Source"]):
        call(*git, *arguments)
    return f"git+{source.as_uri()}"


# pip builds a wheel from the Git URL too.
@pytest.mark.parametrize(
    "package", [pytest.param(as_wheel, marks=pytest.mark.extended), as_git_url]
)
def test_an_installed_copy_renders_and_checks(package, tmp_path):
    source, target, work = tmp_path / "source", tmp_path / "installed", tmp_path / "work"
    shutil.copytree(CHECKOUT / "gitops", source / "gitops")
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(CHECKOUT / name, source)
    call(*PIP, "install", *OFFLINE, "--target", target, package(source))

    shutil.copytree(CHECKOUT / "overlays", work / "overlays")
    world = healthy("amd_vf")
    for name, objects in (("git", world.git), ("live", world.live)):
        (work / f"{name}.json").write_text(json.dumps({"kind": "List", "items": objects}))
    options = {"cwd": work, "env": os.environ | {"PYTHONPATH": str(target)}}
    where = call(sys.executable, "-c", "import gitops; print(gitops.__file__)", **options)
    assert where.startswith(str(target))

    command = target / "bin/gpu-gitops"
    call(command, "render", **options)
    call("diff", "--recursive", work / "generated", CHECKOUT / "generated")
    report = call(command, "check", "git.json", "--dump", "live.json", **options)
    assert "is Ready: 2 of 2 nodes Ready" in report
