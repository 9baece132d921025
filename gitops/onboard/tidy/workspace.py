"""A scratch copy of a repository's clusters, on which each step is tried before any is written."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from gitops.catalog.marks import GENERATED, OVERLAYS, SPEC_FILE
from gitops.errors import BadInputError, Problem
from gitops.kube import limits
from gitops.kube.fields import Obj
from gitops.kube.load_restrictor import LoadRestrictor
from gitops.kube.text_files import encode_like, read_text
from gitops.sources.manifests import build_objects
from gitops.sources.tree import real
from gitops.spec.loading.layers import read_layers
from gitops.workflows import writing
from gitops.workflows.render import generated_folder
from gitops.workflows.render.compiling import Compiled, compile_cluster
from gitops.workflows.render.overlay import outside_inputs


class Workspace:
    """Paths are relative to the top of the repository."""

    def __init__(self, origin: Path, scratch: Path, restrictor: LoadRestrictor) -> None:
        self.origin, self._scratch, self._restrictor = origin, scratch, restrictor
        self.root = self._copy_of(origin)
        #: None is a file that goes.
        self._edits: dict[str, str | None] = {}
        self._compiled: dict[str, Compiled] = {}

    def _copy_of(self, path: Path) -> Path:
        # An overlay may reach above the repository's top, so the copy keeps each whole path.
        return self._scratch / path.relative_to(path.anchor)

    def take(self, path: Path) -> None:
        """Copies a file or a folder of the repository in."""
        copy = self._copy_of(path)
        with writing.file_errors("read", os.path.relpath(path, self.origin)):
            copy.parent.mkdir(parents=True, exist_ok=True)
            if path.is_file():
                shutil.copyfile(path, copy)
            else:
                shutil.copytree(
                    path,
                    copy,
                    ignore=shutil.ignore_patterns(".git"),
                    copy_function=shutil.copyfile,
                    ignore_dangling_symlinks=True,
                    dirs_exist_ok=True,
                )

    def take_cluster(self, name: str) -> None:
        for path in (self.origin / GENERATED / name, *_sources(self.origin, name)):
            self.take(path)

    def begin(self, compiled: Iterable[Compiled]) -> None:
        """Notes what the clusters render to before any edit."""
        self._compiled = {each.name: each for each in compiled}

    def lines_of(self, names: Iterable[str]) -> int:
        """The lines of all that these clusters are made from, but for what is generated."""
        files: set[Path] = set()
        for path in (path for name in names for path in _sources(self.root, name)):
            inside = path.rglob("*") if path.is_dir() else [path]
            files.update(file for file in inside if file.is_file() and file.suffix != ".md")
        return sum(len(file.read_bytes().splitlines()) for file in files)

    def exists(self, path: str) -> bool:
        if path in self._edits:
            return self._edits[path] is not None
        return any(os.path.lexists(top / path) for top in (self.origin, self.root))

    def read(self, path: str) -> str:
        return read_text(self.root / path, limits.MANIFEST_BYTES, path)

    def write(self, path: str, text: str | None) -> None:
        if real(self.origin / path) != self.origin / path:
            raise BadInputError(Problem("is reached through a link, so others may use it", path))
        self._edits[path] = text
        with writing.file_errors("written", path):
            (self.root / path).parent.mkdir(parents=True, exist_ok=True)
            if text is None:
                (self.root / path).unlink(missing_ok=True)
            else:
                (self.root / path).write_bytes(text.encode())

    @property
    def edits(self) -> dict[str, str | None]:
        return dict(self._edits)

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """Takes back what was written and rendered within it, if that raises BadInputError."""
        edits, compiled = self.edits, dict(self._compiled)
        try:
            yield
        except BadInputError:
            for path in self._edits.keys() - edits.keys():
                self.write(path, None)
                if (self.origin / path).exists():
                    self.take(self.origin / path)
            for path in edits:
                if self._edits[path] != edits[path]:
                    self.write(path, edits[path])
            for name, earlier in compiled.items():
                if self._compiled[name] is not earlier:
                    self._render(earlier)
            self._edits = edits
            raise

    def _render(self, compiled: Compiled) -> None:
        self._compiled[compiled.name] = compiled
        generated_folder.apply(self.root, [generated_folder.update_for(self.root, compiled)])

    def build(self, name: str) -> tuple[Compiled, list[Obj]]:
        """Renders a cluster as it now is, and builds its overlay."""
        self._render(compiled := compile_cluster(self.root, name, self._restrictor))
        return compiled, build_objects(
            [self.root / OVERLAYS / name], self._scratch, self._restrictor
        )

    def commit(self) -> list[str]:
        """Writes every edit and all that is rendered, or nothing. Gives the edited paths."""
        updates = [generated_folder.update_for(self.origin, c) for c in self._compiled.values()]
        makers = generated_folder.makers_of(self.origin, updates)
        edits = {
            p: t for p, t in self._edits.items() if t is not None or (self.origin / p).exists()
        }
        makers |= {path: partial(_make, self.origin / path, text) for path, text in edits.items()}
        if makers:
            writing.write_whole(self.origin, makers)
        for path in (path for path, text in self._edits.items() if text is None):
            with suppress(OSError):
                (self.origin / path).parent.rmdir()
        return sorted(edits)


def _sources(root: Path, name: str) -> list[Path]:
    """A cluster's overlay, the specs that it extends, and what else its build takes in."""
    home = root / OVERLAYS / name
    read = read_layers(home / SPEC_FILE, root) if (home / SPEC_FILE).exists() else []
    layers = (root / layer.file for layer in read)
    others = outside_inputs(root, f"{OVERLAYS}/{name}", f"{GENERATED}/{name}")
    return [home, *layers, *(Path(os.path.normpath(home / path)) for path in others)]


def built_upon(root: Path) -> dict[str, str]:
    """The clusters whose spec or overlay another takes in, each with one such other."""
    homes = {real(home): home.name for home in sorted((root / OVERLAYS).glob("*/"))}
    owners = homes | {real(root / GENERATED / name): name for name in homes.values()}
    found: dict[str, str] = {}
    for name in homes.values():
        # What cannot be read is for `render` to report.
        with suppress(BadInputError):
            for path in map(real, _sources(root, name)):
                for owner in filter(None, map(owners.get, (path, *path.parents))):
                    if owner != name:
                        found.setdefault(owner, name)
    return found


def _make(target: Path, text: str | None, draft: Path) -> None:
    if text is not None:
        draft.write_bytes(encode_like(target.read_bytes() if target.exists() else b"", text))
        if target.exists():
            shutil.copymode(target, draft)
