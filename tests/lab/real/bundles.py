"""The folder in `GPU_GITOPS_OPERATORS`: each operator's programs, and files of its repository."""

import functools
import os
from dataclasses import dataclass
from pathlib import Path

import yaml

VARIABLE = "GPU_GITOPS_OPERATORS"
MANIFESTS = "bundle/manifests"


@dataclass(frozen=True)
class Bundle:
    folder: str
    programs: tuple
    files: tuple = ()

    @property
    def path(self):
        return Path(os.environ[VARIABLE], self.folder).resolve()

    def missing(self):
        """What the folder lacks, in words."""
        folders = [self.path / name for name in (MANIFESTS, *self.files)]
        programs = [self.path / name for name in self.programs]
        return [f"{p} is no executable file" for p in programs if not _runs(p)] + [
            f"{p} is no folder of manifests" for p in folders if not any(p.rglob("*.yaml"))
        ]

    def objects(self, kind):
        return [obj for obj in _read(self.path / MANIFESTS) if obj["kind"] == kind]

    def environment(self):
        """The variables that its ClusterServiceVersion gives the operator."""
        (csv,) = self.objects("ClusterServiceVersion")
        pod = csv["spec"]["install"]["spec"]["deployments"][0]["spec"]["template"]["spec"]
        return {e["name"]: e["value"] for e in pod["containers"][0]["env"] if "value" in e}


def nvidia(release):
    return Bundle("nvidia-{}.{}".format(*release), ("gpu-operator",), ("assets", "manifests"))


AMD = Bundle("amd", ("manager",))
KMM = Bundle("kmm", ("manager", "webhook-server"))
REQUIRED = (nvidia((26, 7)), AMD, KMM)


def missing():
    if not os.environ.get(VARIABLE):
        return [f"{VARIABLE} is not set"]
    return [problem for bundle in REQUIRED for problem in bundle.missing()]


def _runs(path):
    return path.is_file() and os.access(path, os.X_OK)


@functools.cache
def _read(folder):
    files = sorted(folder.glob("*.yaml"))
    return [d for file in files for d in yaml.load_all(file.read_bytes(), yaml.CSafeLoader) if d]
