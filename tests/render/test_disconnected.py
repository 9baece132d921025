import json
import re

import pytest

from gitops.errors import BadInputError
from gitops.kube.yaml.reader import read_value
from gitops.spec.loading.loader import parse_spec
from gitops.workflows.render.compiling import compile_spec
from tests.lab.tools import CHECKOUT
from tests.support.cli import run
from tests.support.rendering import Rendered, groups, refusals

BLOCK = """
disconnected:
  mirror: mirror.internal:5000/gpu
  catalogs: {redhat-operators: cs-redhat, certified-operators: cs-certified}
  reachable: [git.internal, builds.internal]
"""
PUBLIC = re.compile(
    r"(?:docker|nvcr|ghcr|quay|redhat)\.io/|redhat\.com/|example\.com/|: \w+-operators"
)


def disconnected(example):
    return compile_spec(
        parse_spec((CHECKOUT / f"overlays/{example}/cluster.yaml").read_text() + BLOCK)
    )


@pytest.mark.parametrize(
    "example", ["amd-containers", "mixed", "nvidia-rdma", "reconciled", "t4-passthrough"]
)
def test_no_public_registry_or_catalog_is_named(example):
    text = "".join(disconnected(example).files.values())
    assert PUBLIC.findall(re.sub(r"https://\S+\.git\b", "", text)) == []


@pytest.mark.parametrize("example", ["amd-vf", "kernel-module"])
def test_a_build_that_needs_the_internet_is_refused(example):
    with pytest.raises(BadInputError, match="needs the internet"):
        disconnected(example)


def test_images_that_the_amd_operator_would_default_are_spelt_out():
    config = Rendered(BLOCK + groups(a="gpu: {model: MI210}")).spec("DeviceConfig/a")
    mirror = "mirror.internal:5000/gpu"
    assert config["driver"]["imageBuild"] == {"sourceImageRepo": f"{mirror}/rocm/amdgpu-driver"}
    assert config["commonConfig"]["initContainerImage"] == f"{mirror}/library/busybox:1.36"
    assert config["devicePlugin"]["devicePluginImage"].startswith(f"{mirror}/rocm/")
    assert config["devicePlugin"]["nodeLabellerImage"].startswith(f"{mirror}/rocm/")


def test_a_build_from_inside_the_network_is_allowed():
    build = "{git: 'https://git.internal/m.git', ref: v1, baseImage: 'builds.internal/kmod:1'}"
    rendered = Rendered(BLOCK + groups(a=f"kernelModules: {{m: {{modules: [m], build: {build}}}}}"))
    dockerfile = rendered["ConfigMap/a-m-dockerfile"]["data"]["dockerfile"]
    assert "FROM builds.internal/kmod:1\n" in dockerfile
    assert "microdnf" not in dockerfile
    assert rendered.compiled.rendering.images.sources == set()


def test_a_redirected_image_is_listed_by_its_source():
    assert (
        "nvcr.io/nvidia/driver:580.126.20-rhel9.6" in disconnected("mixed").rendering.images.sources
    )


def test_images_as_a_list_and_for_oc_mirror():
    listed = run("images nvidia-rdma", cwd=CHECKOUT).stdout.splitlines()
    mirror = read_value(run("images nvidia-rdma -o oc-mirror", cwd=CHECKOUT).stdout)["mirror"]
    certified, redhat = mirror["operators"]
    assert certified["catalog"] == "registry.redhat.io/redhat/certified-operator-index:v4.19"
    assert certified["packages"][0] == {
        "name": "gpu-operator-certified",
        "defaultChannel": "v25.10",
        "channels": [{"name": "v25.10"}],
    }
    images = [image["name"] for image in mirror["additionalImages"]]
    assert "nvcr.io/nvidia/cloud-native/nvidia-fs:2.26.6-rhel9.6" in images
    assert listed == sorted([*images, certified["catalog"], redhat["catalog"]])


def test_the_reconciler_is_listed():
    assert "/gpu-gitops:" in run("images reconciled", cwd=CHECKOUT).stdout


def test_the_base_of_an_amd_build_follows_the_operator_and_not_the_nodes():
    sources = Rendered(groups(a="gpu: {model: MI210}")).compiled.rendering.images.sources
    assert "docker.io/rocm/amdgpu-driver:coreos-9.6-30.20.1" in sources
    assert "registry.redhat.io/ubi9/ubi-minimal:9.8" in sources


def with_dockerfile(text):
    build = json.dumps({"dockerfile": text})
    return groups(a=f"kernelModules: {{m: {{modules: [m], build: {build}}}}}")


@pytest.mark.parametrize(
    ("dockerfile", "image"),
    [
        ("from --platform=linux/amd64 alpine:3", "docker.io/library/alpine:3"),
        ("ARG BASE=quay.io/a/b:1\nFROM ${BASE}", "quay.io/a/b:1"),
        ("FROM scratch\nCOPY \\\n  --from=quay.io/a/b:1 / /", "quay.io/a/b:1"),
    ],
)
def test_a_dockerfiles_image_is_listed_and_offline_refused(dockerfile, image):
    assert Rendered(with_dockerfile(dockerfile)).compiled.rendering.images.sources == {image}
    (problem,) = refusals(BLOCK + with_dockerfile(dockerfile))
    assert f"the build needs {image.partition('/')[0]}" in problem


def test_a_dockerfiles_comments_and_stages_need_no_internet():
    dockerfile = (
        "# https://example.com\nARG DTK_AUTO\nFROM $DTK_AUTO AS one\nFROM one\n"
        "FROM builds.internal/kmod:1\nCOPY --from=one / /\nCOPY --from=1 / /\nRUN dnf -y install a"
    )
    assert "needs a repository inside" in Rendered(BLOCK + with_dockerfile(dockerfile)).warnings
