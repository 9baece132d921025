"""The files that a cluster is built from, and which of them no other cluster uses."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

from gitops.catalog import marks
from gitops.catalog.marks import GENERATED, OVERLAYS, SPEC_FILE
from gitops.errors import BadInputError, Problem
from gitops.kube import limits
from gitops.kube.text_files import read_text
from gitops.sources import documents
from gitops.sources.manifests.kustomize import kustomization
from gitops.sources.manifests.kustomize.kustomization import Kustomization
from gitops.sources.tree import Tree, real
from gitops.spec.loading.layers import read_layers
from gitops.workflows.render.overlay import local_references

# Beside a cluster's folder, any other that it builds on may be a cluster too, as under a canary.
_BASE_NAME = re.compile(r"(?i)[._].*|.*(base|common|shared|default).*")
_SYNCER_API = re.compile(r"argoproj\.io/v1|kustomize\.toolkit\.fluxcd\.io/v1")
_PATH = re.compile(r"""\bpath["']?: *["']?([\w./-]+)""")


class Role(Enum):
    KUSTOMIZATION = auto()
    RESOURCE = auto()
    #: Or a plugin's settings.
    PATCH = auto()
    #: What a generator reads.
    DATA = auto()


class SpecCluster(NamedTuple):
    #: The folder that holds `overlays/`.
    root: Path
    name: str

    @property
    def file(self) -> Path:
        return self.root / OVERLAYS / self.name / SPEC_FILE

    @property
    def generated(self) -> Path:
        return self.root / GENERATED / self.name

    def layer_files(self) -> list[Path]:
        return [self.root / layer.file for layer in read_layers(self.file, self.root)]


def spec_at(folder: Path) -> SpecCluster | None:
    """The spec of an overlay or a generated folder. Other tools have a cluster.yaml too."""
    cluster = SpecCluster(folder.parent.parent, folder.name)
    if folder.parent.name not in (OVERLAYS, GENERATED) or not cluster.file.is_file():
        return None
    content = read_text(cluster.file, limits.MANIFEST_BYTES)
    is_ours = marks.API_VERSION in content or re.search(r"^extends:", content, re.MULTILINE)
    return cluster if is_ours or cluster.generated.is_dir() else None


@dataclass
class Reach:
    """What the builds of some paths read. What cannot be read is for the build to report."""

    #: By real path. A base's come before those of what builds on it.
    files: dict[Path, Role] = field(default_factory=dict)
    #: Every path as it was named, with its links.
    spellings: set[Path] = field(default_factory=set)
    #: The real folders of the kustomizations.
    folders: set[Path] = field(default_factory=set)
    #: The files of the kustomizations that are built themselves.
    tops: list[Path] = field(default_factory=list)
    _plain: set[Path] = field(default_factory=set)

    def add(self, path: Path, *, is_named: bool = True) -> None:
        self.spellings.add(path)
        if not path.is_dir() and path.name not in kustomization.FILE_NAMES:
            self.files[real(path)] = Role.RESOURCE
            return
        folder = real(path if path.is_dir() else path.parent)
        with suppress(BadInputError):
            if file := kustomization.find(folder):
                if is_named or not Kustomization.read(file, Tree()).is_component:
                    self.tops.append(file)
                    self.add_kustomization(folder)
            elif folder not in self._plain:
                self._plain.add(folder)
                for child in Tree().children(folder):
                    is_manifest = child.suffix.lower() in documents.SUFFIXES and child.is_file()
                    if is_manifest or child.is_dir():
                        self.add(child, is_named=False)

    def add_kustomization(self, folder: Path) -> None:
        if folder in self.folders or not (file := kustomization.find(folder)):
            return
        self.folders.add(folder)
        self.spellings.add(file)
        with suppress(BadInputError):
            found = Kustomization.read(file, Tree())
            resources = set(found.resources())
            for reference in local_references(found, folder):
                path = Path(os.path.normpath(folder / reference.target))
                role = Role.PATCH if reference.is_yaml else Role.DATA
                if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises on an overlong name)
                    self.spellings.add(path)
                    self.add_kustomization(real(path))
                elif os.path.isfile(path):  # noqa: PTH113
                    self.spellings.add(path)
                    self.files[real(path)] = Role.RESOURCE if reference in resources else role
        self.files[real(file)] = Role.KUSTOMIZATION


class Inputs:
    """`top` is the top of the repository. Nothing outside it is ever the cluster's own."""

    def __init__(self, top: Path, paths: Sequence[Path]) -> None:
        self.top, self.paths, self.reach = top, paths, Reach()
        for path in paths:
            self.reach.add(path)
        self._named = [real(p.parent if p.name in kustomization.FILE_NAMES else p) for p in paths]
        folders = sorted({*self.reach.folders, *self._named})
        self.specs = list(dict.fromkeys(filter(None, map(spec_at, folders))))
        self._others = Reach()
        self._linked: set[Path] = set()

    def name(self, path: Path) -> str:
        return Path(os.path.relpath(path, self.top)).as_posix()

    def look_for_others(self) -> None:
        """Reads the rest of the repository. Raises if another cluster builds on this one."""
        bases = self.reach.folders - {*self._named, *(spec.generated for spec in self.specs)}
        bases -= {file.parent for file in self.reach.tops}
        for path in self._candidates():
            is_link = path.is_symlink() and path not in self.reach.spellings
            if is_link and real(path) not in path.parents:
                self._linked.add(real(path))
            if path.name == SPEC_FILE:
                self._add_spec(path)
            if path.name in kustomization.FILE_NAMES:
                self._add_kustomization(path)
            elif bases and path.suffix in documents.SUFFIXES:
                for folder in bases.intersection(self._synced_by(path)):
                    self._others.add_kustomization(folder)

    def _add_kustomization(self, file: Path) -> None:
        if self._is_another(file):
            self._others.add_kustomization(file.parent)
            if taken := self._others.folders.intersection(self._named):
                message = f"{self.name(file.parent)} builds on it, and would get this drift too"
                hint = "name a folder that only this cluster uses, or give it an overlay"
                raise BadInputError(Problem(message, self.name(min(taken)), hint=hint))

    def _synced_by(self, file: Path) -> list[Path]:
        """The folders that an Application or a Flux Kustomization in this file may apply as is."""
        with suppress(BadInputError):
            content = read_text(file, limits.SPEC_BYTES) if file.is_file() else ""
            if _SYNCER_API.search(content):
                return [Path(os.path.normpath(self.top / p)) for p in _PATH.findall(content)]
        return []

    def _candidates(self) -> Iterator[Path]:
        for folder, folders, files in os.walk(self.top):
            folders[:] = sorted(name for name in folders if not name.startswith("."))
            yield from (Path(folder, name) for name in (*folders, *sorted(files)))

    def _add_spec(self, file: Path) -> None:
        with suppress(BadInputError):
            if (other := spec_at(file.parent)) and other not in self.specs:
                self._others.files |= dict.fromkeys(other.layer_files(), Role.DATA)

    def _is_another(self, file: Path) -> bool:
        """Whether a kustomization may be what another cluster is built from."""
        folder = file.parent
        if folder not in self.reach.folders:
            # One that holds the cluster's folder gathers this cluster's parts, or all clusters.
            return not any(named.is_relative_to(folder) for named in self._named)
        if file in self.reach.tops or _BASE_NAME.fullmatch(folder.name):
            return False
        is_beside = any(folder.parent == named.parent for named in self._named)
        return is_beside and not Kustomization.read(file, Tree()).is_component

    def is_generated(self, file: Path) -> bool:
        return any(file.is_relative_to(spec.generated) for spec in self.specs)

    def is_own(self, file: Path) -> bool:
        """Whether a file, given by its real path, reaches this cluster alone."""
        above = {file, *file.parents}
        if file in self._others.files or self.top not in above or above & self._linked:
            return False
        # A loose file may be one of another cluster's plain folder.
        return not (above.isdisjoint(self._named) and above.isdisjoint(self.reach.folders))

    def own_files(self) -> dict[Path, Role]:
        """Those that people write, and that may be edited. The last to take effect is first."""
        found = reversed(self.reach.files.items())
        return {
            file: role for file, role in found if self.is_own(file) and not self.is_generated(file)
        }

    def is_editable(self, spec: SpecCluster) -> bool:
        rendered = kustomization.find(spec.generated)
        is_link = real(spec.file) != spec.file
        is_shared = is_link or spec.file in self._others.files or spec.file in self._linked
        return not is_shared and rendered is not None and self.is_own(rendered)
