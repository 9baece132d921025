"""One kustomization file: what it refers to, and whether it does more than list resources."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

from gitops.errors import BadInputError, Problem
from gitops.kube.fields import Obj
from gitops.kube.text_files import decode
from gitops.kube.yaml.reader import Document, FieldPath, read_documents, read_value
from gitops.kube.yaml.scalars import as_dumped, as_kubectl
from gitops.sources.manifests.kustomize.shortcut import reason_in_yaml
from gitops.sources.tree import Tree

FILE_NAMES = ("kustomization.yaml", "kustomization.yml", "Kustomization")
REMOTE_ADVICE = "copy it into the repository, or pass the output of kustomize build"

_PLAIN = {"apiVersion": "kustomize.config.k8s.io/v1beta1", "kind": "Kustomization"}
#: Left empty in many a kustomization, where they change nothing.
_LIST_KEYS = {"resources", "bases", "components", "patches", "patchesStrategicMerge", "images"}
_LIST_KEYS |= {"patchesJson6902", "configMapGenerator", "secretGenerator", "replacements", "labels"}
_LIST_KEYS |= {"generators", "transformers", "validators", "helmCharts", "crds", "replicas", "vars"}
# Kustomize takes these for addresses even where a folder of that name exists.
_REMOTE = re.compile(r"git::|gh:|[a-z][a-z0-9+.-]*://|github\.com[/:]|[\w-]+@[^/:]+[/:]", re.I)
_CREDENTIALS = re.compile(r"(?<=://)[^/]*@|(?<=[?&])(?!ref=|version=)[^&]*")
# Kustomize matches keys in any letter case, so these are folded.
_RESOURCE_KEYS = ("resources", "bases", "components")
_PLUGIN_KEYS = ("generators", "transformers", "validators")
_HELM_KEYS = ("helmcharts", "helmchartinflationgenerator")
_YAML_KEYS = ("path", "paths", "crds", "configurations", "patchesstrategicmerge", "targetfilepath")
_DATA_KEYS = ("files", "envs", "env")
#: Maps whose keys are the user's own, and so name no file.
_FREE_KEYS = (
    "metadata",
    "commonlabels",
    "commonannotations",
    "labels",
    "annotations",
    "fieldspecs",
)


class Reference(NamedTuple):
    target: str
    place: FieldPath
    #: False for a generator's input, which may hold anything.
    is_yaml: bool = True

    @property
    def is_remote(self) -> bool:
        return _REMOTE.match(self.target) is not None

    @property
    def is_inline(self) -> bool:
        return "\n" in self.target or self.target.startswith("{")

    def __str__(self) -> str:
        return _CREDENTIALS.sub("", self.target)


def find(folder: Path) -> Path | None:
    return next((folder / name for name in FILE_NAMES if os.path.lexists(folder / name)), None)


def _entries(value: Any, place: FieldPath) -> Iterator[tuple[Any, FieldPath]]:
    if isinstance(value, list):
        yield from ((item, (*place, index)) for index, item in enumerate(value))
    elif value is not None:
        yield value, place


def file_references(settings: Any, place: FieldPath = ()) -> Iterator[Reference]:
    """Yields the patches and other files that a kustomization or a plugin's settings load."""
    if not isinstance(settings, dict):
        return
    for key, value in settings.items():
        folded = key.casefold()
        for entry, at in _entries(None if folded in _FREE_KEYS else value, (*place, key)):
            if not isinstance(entry, str):
                yield from file_references(entry, at)
            elif entry and folded in _YAML_KEYS:
                yield Reference(entry, at)
            elif entry and folded in _DATA_KEYS:
                named = folded == "files" and "=" in entry and not _REMOTE.match(entry)
                yield Reference(entry.partition("=")[2] if named else entry, at, is_yaml=False)


def _changes_nothing(key: str, value: Any) -> bool:
    if key == "resources" and isinstance(value, list):
        return all(isinstance(path, str) and not path.startswith("/") for path in value)
    if key == "metadata" and isinstance(value, dict):
        texts = [v for k, v in value.items() if k in ("name", "namespace")]
        maps = [v for k, v in value.items() if k in ("labels", "annotations") and type(v) is dict]
        is_known = len(texts) + len(maps) == len(value)
        return is_known and all(
            isinstance(text, str) for text in (*texts, *(v for m in maps for v in m.values()))
        )
    return value in (None, []) if key in _LIST_KEYS else (key, value) in _PLAIN.items()


def _reason_in_settings(settings: Obj) -> str:
    reasons = (f"`{key}`" for key, value in settings.items() if not _changes_nothing(key, value))
    return next(reasons, "the lack of resources" if settings.get("resources") is None else "")


@dataclass(frozen=True)
class Kustomization:
    file: str
    document: Document
    data: bytes
    is_link: bool

    @classmethod
    def read(cls, path: Path, tree: Tree) -> Self:
        file = tree.name(path)
        data = tree.read_bytes(path)
        content = decode(data, file)
        found = read_documents(content, file, as_dumped, with_lines=True)
        if len(found) != 1 or not isinstance(found[0].value, dict):
            hint = "it needs at least a list of resources"
            raise tree.refusal(path, "not a kustomization" if found else "is empty", hint)
        return cls(file, found[0], data, path.is_symlink())

    @cached_property
    def why_kustomize(self) -> str:
        """Why building it takes Kustomize. Nothing, if it only lists resources.

        That takes two more parses, and `plan` reads a fleet's kustomizations and builds few.
        """
        content = decode(self.data, self.file)
        reason = "being a link" if self.is_link else reason_in_yaml(self.data, content)
        # Kustomize reads this file as kubectl would, so `01` and `no` are no paths.
        reason = reason or _reason_in_settings(read_value(content, self.file, as_kubectl))
        return reason and f"{reason} in {self.file}"

    @property
    def settings(self) -> Obj:
        settings: Obj = self.document.value
        return settings

    @property
    def is_component(self) -> bool:
        return self.settings.get("kind") == "Component"

    def problem(self, message: str, place: FieldPath, hint: str = "") -> Problem:
        return Problem(message, self.file, self.document.line_of(place), hint)

    def _listed(self, keys: tuple[str, ...]) -> Iterator[Reference]:
        for key, value in self.settings.items():
            for entry, place in _entries(value if key.casefold() in keys else None, (key,)):
                if not (isinstance(value, list) and isinstance(entry, str) and entry):
                    raise BadInputError(self.problem(f"{key} should be a list of paths", place))
                yield Reference(entry, place)

    def resources(self) -> list[Reference]:
        return list(self._listed(_RESOURCE_KEYS))

    def plugins(self) -> list[Reference]:
        return list(self._listed(_PLUGIN_KEYS))

    def helm_problems(self) -> Iterator[Problem]:
        for key, value in self.settings.items():
            for chart, place in _entries(value if key.casefold() in _HELM_KEYS else None, (key,)):
                name = chart.get("name", chart.get("chartName")) if isinstance(chart, dict) else ""
                hint = "pass the output of kustomize build --enable-helm"
                yield self.problem(f"the Helm chart {name} is not built here", place, hint)
