"""Tries edits on a scratch copy of a cluster's files, and keeps those that bring it nearer."""

import os
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from gitops.accept.goal import Field, Goal, fields_of
from gitops.accept.model import FileChange
from gitops.errors import BadInputError
from gitops.kube import limits
from gitops.kube.fields import Obj
from gitops.kube.load_restrictor import LoadRestrictor
from gitops.kube.objects import Key, key_of
from gitops.kube.quoting import some
from gitops.kube.text_files import decode, encode_like, read_bytes
from gitops.sources.manifests import build_objects
from gitops.sources.work_folder import WorkFolderError, own_files
from gitops.workflows.accept.inputs import Inputs, SpecCluster
from gitops.workflows.render.compiling import Compiled, compile_cluster


@dataclass
class Files:
    """The repository's files with edits laid over them. None is a file that does not exist."""

    edits: dict[Path, bytes | None] = field(default_factory=dict)
    #: Each file as it was when first read.
    originals: dict[Path, bytes | None] = field(default_factory=dict)

    def original(self, path: Path) -> bytes | None:
        if path not in self.originals:
            exists = os.path.lexists(path)
            data = read_bytes(path, limits.MANIFEST_BYTES, str(path)) if exists else None
            self.originals[path] = data
        return self.originals[path]

    def data(self, path: Path) -> bytes | None:
        return self.edits[path] if path in self.edits else self.original(path)

    def text(self, path: Path) -> str:
        return decode(self.data(path) or b"", str(path))

    def write(self, path: Path, text: str | None) -> None:
        """Keeps the file's encoding and line endings."""
        saved = self.data(path) or b""
        self.edits[path] = None if text is None else encode_like(saved, text)

    def copy(self) -> "Files":
        return Files(dict(self.edits), self.originals)


@dataclass(frozen=True)
class Edit:
    #: Those that it should bring nearer.
    fields: Sequence[Field]
    #: Makes the edit, and returns the place that it is to be reported under.
    make: Callable[[Files], str]


class Draft:
    def __init__(
        self,
        scratch: Path,
        inputs: Inputs,
        restrictor: LoadRestrictor,
        wanted: Mapping[Key, Obj],
        live: Mapping[Key, Obj],
    ) -> None:
        self._scratch, self._restrictor, self.inputs = scratch, restrictor, inputs
        self.files, self._in_scratch = Files(), Files()
        layers = (file for spec in inputs.specs for file in (spec.file, *spec.layer_files()))
        with own_files():
            for path in (*inputs.reach.spellings, *layers):
                self._mirror(path)
        #: Of each spec, as it was and as it is now.
        self.first_compiled = self.compiled = self._compile()
        self.first_built = self.built = self._build()
        self.goal = Goal({**self.built, **wanted}, live)
        self.gaps = self.goal.gaps(self.built)
        self.places: dict[Field, list[str]] = defaultdict(list)
        #: Why the first edit of an object failed.
        self.faults: dict[Key, str] = {}

    def _copy_of(self, path: Path) -> Path:
        # A base may lie above the repository's top, so the copy keeps each whole path.
        return self._scratch / path.relative_to(path.anchor)

    def _mirror(self, path: Path) -> None:
        """Copies a file or makes a folder, with the links on the way, which lead into the copy."""
        link = next((p for p in reversed((path, *path.parents)) if p.is_symlink()), None)
        copy = self._copy_of(link or path)
        copy.parent.mkdir(parents=True, exist_ok=True)
        if link:
            target = Path(os.path.realpath(link))
            if not copy.is_symlink():
                copy.symlink_to(self._copy_of(target))
            self._mirror(target / path.relative_to(link))
        elif path.is_dir():
            copy.mkdir(exist_ok=True)
        elif not copy.exists():
            shutil.copyfile(path, copy)

    def _show(self, files: Files) -> None:
        """Brings the scratch copy in line with these edits."""
        with own_files():
            for path in self._in_scratch.edits.keys() | files.edits.keys():
                data, copy = files.data(path), self._copy_of(path)
                if data is None:
                    copy.unlink(missing_ok=True)
                elif data != self._in_scratch.edits.get(path):
                    copy.parent.mkdir(parents=True, exist_ok=True)
                    copy.write_bytes(data)
        self._in_scratch = files.copy()

    def _compile(self) -> dict[SpecCluster, Compiled]:
        return {
            spec: compile_cluster(self._copy_of(spec.root), spec.name, self._restrictor)
            for spec in self.inputs.specs
        }

    def _build(self) -> dict[Key, Obj]:
        paths = [self._copy_of(path) for path in self.inputs.paths]
        return {key_of(o): o for o in build_objects(paths, self._scratch, self._restrictor)}

    def _render(self, files: Files) -> dict[SpecCluster, Compiled]:
        """A patch can change what is rendered too, as the reconciler's rights follow the build."""
        self._show(files)
        compiled = self._compile()
        for spec, now in compiled.items():
            before = self.compiled[spec].files
            for name in before.keys() | now.files.keys():
                if before.get(name) != now.files.get(name):
                    files.write(spec.generated / name, now.files.get(name))
        self._show(files)
        return compiled

    @property
    def open_fields(self) -> list[Field]:
        return fields_of(self.gaps)

    def attempt(self, edits: Sequence[Edit]) -> None:
        """Keeps each edit that works. One build is enough where all of them do."""
        still_open = set(self.open_fields)
        edits = [edit for edit in edits if not still_open.isdisjoint(edit.fields)]
        if edits and not self._keeps(edits) and len(edits) > 1:
            self.attempt(edits[: len(edits) // 2])
            self.attempt(edits[len(edits) // 2 :])

    def settle(self, options: Callable[[Field], Iterable[Edit]]) -> None:
        """Tries the options of each open field in their order, until it is right."""
        untried = {field: iter(options(field)) for field in self.open_fields}
        while edits := [edit for field in self.open_fields if (edit := next(untried[field], None))]:
            self.attempt(edits)

    def _keeps(self, edits: Sequence[Edit]) -> bool:
        files = self.files.copy()
        try:
            places = [edit.make(files) for edit in edits]
            compiled = self._render(files)
            built = self._build()
            gaps = self.goal.gaps(built)
        except WorkFolderError:
            raise
        except BadInputError as error:
            self._note(edits, str(error.problems[0]).replace(str(self._scratch), ""))
            return False
        nearer = set(fields_of(self.gaps - gaps))
        if others := sorted({str(gap.field.key) for gap in gaps - self.gaps}):
            self._note(edits, f"an edit would also change {some(others, 3)}")
        if not gaps <= self.gaps or any(nearer.isdisjoint(edit.fields) for edit in edits):
            return False
        self.files, self.compiled, self.built, self.gaps = files, compiled, built, gaps
        for edit, place in zip(edits, places, strict=True):
            for each in edit.fields:
                self.places[each].append(place)
        return True

    def _note(self, edits: Sequence[Edit], fault: str) -> None:
        if len(edits) == 1:
            self.faults.setdefault(edits[0].fields[0].key, fault)

    def changes(self) -> list[FileChange]:
        return [
            FileChange(self.inputs.name(path), old, new, self.inputs.is_generated(path))
            for path, new in sorted(self.files.edits.items())
            if (old := self.files.original(path)) != new
        ]
