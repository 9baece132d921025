"""One cluster's spec and patches as values, and the way back from those to its files."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any, Self

from pydantic import ValidationError

from gitops.catalog.marks import OVERLAYS, SPEC_FILE
from gitops.errors import BadInputError
from gitops.kube.fields import Obj, items, mapping, strings
from gitops.kube.objects import Key, key_of
from gitops.kube.paths import dotted_path, without
from gitops.kube.yaml.reader import FieldPath, read_value
from gitops.kube.yaml.scalars import as_kustomize
from gitops.kube.yaml.writer import write_yaml
from gitops.onboard.draft import fresh_name
from gitops.onboard.importer.overlay import is_own_comment
from gitops.onboard.tidy import texts
from gitops.onboard.tidy.patches import (
    Patch,
    kustomization_in,
    reached_by,
    read_patches,
    settings_in,
)
from gitops.onboard.tidy.texts import Comment
from gitops.onboard.tidy.workspace import Workspace
from gitops.render import render
from gitops.render.rendering import Rendering
from gitops.spec.findings import SpecError
from gitops.spec.loading.layers import merge, read_layers
from gitops.spec.models.cluster import Cluster
from gitops.spec.models.values import Bare

EXTENDS = "extends"


def as_typed(scalar: str) -> Any:
    """Types only the bare words that are written back as they were, so that 4.20 stays text."""
    if re.fullmatch(r"0|[1-9]\d{0,17}", scalar):
        return int(scalar)
    value = as_kustomize(scalar)
    return value if scalar in ("true", "false") or isinstance(value, str | None) else Bare(scalar)


def _mapped(value: Any, change: Any) -> Any:
    if isinstance(value, dict):
        return {key: _mapped(child, change) for key, child in value.items()}
    return [_mapped(item, change) for item in value] if isinstance(value, list) else change(value)


def _typed(value: Any) -> Obj:
    typed: Obj = _mapped(value, lambda v: as_typed(str(v)) if isinstance(v, Bare) else v)
    return typed


def parsed(data: Obj) -> Cluster:
    """The spec as the loader would give it, were it written."""
    as_loaded = _mapped(data, lambda v: Bare(str(v).lower()) if isinstance(v, int) else v)
    try:
        return Cluster.model_validate(as_loaded)
    except ValidationError as error:
        first = error.errors()[0]
        raise BadInputError(f"{dotted_path(first['loc'])}: {first['msg']}") from error


def rendered(data: Obj) -> Rendering:
    try:
        return render(parsed(data))
    except SpecError as error:
        raise BadInputError(
            *(f"{dotted_path(f.path)}: {f.message}" for f in error.findings)
        ) from error


def _is_foldable(path: FieldPath) -> bool:
    """What people add to stays a block: the operators, the groups, their cards and their files."""
    if path[-1] == "gpu" or "files" in path:
        return False
    return len(path) > 2 or path[0] == EXTENDS or (len(path) == 2 and path[0] == "objects")


def folded_spec(text: str) -> str:
    return texts.folded(text, _is_foldable, as_typed)


def folded_manifest(text: str) -> str:
    return texts.folded(text, lambda path: path != ("spec",))


@dataclass(frozen=True)
class Overlay:
    name: str
    #: What its own file says.
    own: Obj
    #: What the files that it extends say together.
    inherited: Obj
    patches: tuple[Patch, ...]

    @classmethod
    def read(cls, work: Workspace, name: str) -> Self:
        file = f"{OVERLAYS}/{name}/{SPEC_FILE}"
        *extended, _ = read_layers(work.root / file, work.root)
        inherited: Obj = reduce(merge, (_typed(layer.document.value) for layer in extended), {})
        own = read_value(work.read(file), file, as_typed)
        return cls(name, own, inherited, tuple(read_patches(work, f"{OVERLAYS}/{name}")))

    @property
    def folder(self) -> str:
        return f"{OVERLAYS}/{self.name}"

    @property
    def file(self) -> str:
        return f"{self.folder}/{SPEC_FILE}"

    @cached_property
    def data(self) -> Obj:
        data: Obj = merge(self.inherited, {k: v for k, v in self.own.items() if k != EXTENDS})
        return data

    @cached_property
    def rendering(self) -> Rendering:
        """Raises BadInputError for a spec that is refused."""
        return rendered(self.data)

    @cached_property
    def unpatched(self) -> dict[Key, Obj]:
        return {key_of(obj): obj for obj in self.rendering.objects}

    @cached_property
    def reached(self) -> list[list[Key]]:
        """The objects that each patch is for."""
        return reached_by(self.patches, self.unpatched)

    @cached_property
    def patches_of(self) -> dict[Key, list[Patch]]:
        found: dict[Key, list[Patch]] = defaultdict(list)
        for patch, keys in zip(self.patches, self.reached, strict=True):
            for key in keys:
                found[key].append(patch)
        return found

    def patched(self, key: Key) -> Obj:
        return reduce(lambda obj, p: p.applied_to(obj), self.patches_of[key], self.unpatched[key])

    @cached_property
    def objects(self) -> dict[Key, Obj]:
        """What is rendered, with the patches applied."""
        return {key: self.patched(key) for key in self.unpatched}

    @cached_property
    def asked(self) -> dict[Key, Obj]:
        """What the spec asks for, before any `unset` or patch."""
        changes = mapping(self.data, "objects")
        bare = {key: without(change, ("unset",)) for key, change in changes.items()}
        whole = self.rendering if bare == changes else rendered(self.data | {"objects": bare})
        return {key_of(obj): obj for obj in whole.objects}

    def with_patches(self, patches: Sequence[Patch]) -> Self:
        changed = replace(self, patches=tuple(patches))
        changed.__dict__["rendering"] = self.rendering
        return changed

    def with_patch(self, index: int, patch: Patch) -> Self:
        return self.with_patches((*self.patches[:index], patch, *self.patches[index + 1 :]))

    def save(
        self, work: Workspace, resources: Sequence[Obj] = (), moved: Sequence[Comment] = ()
    ) -> None:
        """Edits the files that now differ. A patch with no entry is new, as are the `resources`."""
        old = Overlay.read(work, self.name)
        text = work.read(self.file)
        explained = (each for each in texts.comments_in(text) if is_own_comment(each.text))
        outdated = [each for each in explained if not texts.holds(self.own, each.path)]
        text = texts.rewritten(text, self.own, as_typed, [*moved, *outdated])
        if old.data.get("adopted") or self.data.get("adopted"):
            text = folded_spec(text)
        if text != work.read(self.file):
            work.write(self.file, text)

        settings = settings_in(work, self.folder)
        entries, homeless = list(items(settings, "patches")), []
        documents = {patch.file: patch.document for patch in old.patches}
        for patch in self.patches:
            if not patch.entry:
                entries.append({"path": self._new_file(work, "patches", patch.document)})
            elif patch.file and patch.document != documents[patch.file]:
                homeless += _save_patch(work, patch, moved)
                entries = [entry for entry in entries if patch.body or entry != patch.entry]
        added = [self._new_file(work, "resources", obj) for obj in resources]
        lists: dict[str, list[Any]] = {
            "resources": [*strings(settings, "resources"), *added],
            "patches": entries,
        }
        save_kustomization(work, self.folder, lists, homeless)

    def _new_file(self, work: Workspace, folder: str, obj: Obj) -> str:
        taken = {path.stem for path in (work.root / self.folder / folder).glob("*")}
        path = f"{folder}/{fresh_name('-'.join(key_of(obj)[1::2]), taken)}.yaml"
        work.write(f"{self.folder}/{path}", folded_manifest(write_yaml(obj)))
        return path


def _save_patch(work: Workspace, patch: Patch, moved: Sequence[Comment]) -> list[Comment]:
    """Gives the comments of a file that goes."""
    text = work.read(patch.file)
    comments = texts.comments_in(text)
    # What import said of the patch is no longer so.
    gone = [comment for comment in comments if is_own_comment(comment.text) or comment in moved]
    if patch.body:
        work.write(patch.file, folded_manifest(texts.rewritten(text, patch.document, moved=gone)))
        return []
    work.write(patch.file, None)
    return [Comment(("patches",), comment.text) for comment in comments if comment not in gone]


def save_kustomization(
    work: Workspace, folder: str, lists: dict[str, list[Any]], comments: Sequence[Comment] = ()
) -> None:
    """Gives these lists other entries. One that loses its last entry goes."""
    settings, file = settings_in(work, folder), kustomization_in(work, folder)
    changed = {key: value for key, value in lists.items() if value != (settings.get(key) or [])}
    if changed or comments:
        wanted = {k: v for k, v in (settings | changed).items() if v or k not in changed}
        text = texts.with_comments(texts.rewritten(work.read(file), wanted), comments)
        work.write(file, texts.folded(text, lambda path: path == ("components",)))
