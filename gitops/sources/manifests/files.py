"""The manifests in one file, each with the place where it stands."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from gitops.catalog import marks
from gitops.errors import BadInputError, Problem
from gitops.kube.fields import MalformedError, Obj
from gitops.kube.objects import Key, is_nameless_hook, key_of
from gitops.kube.yaml.reader import Document, FieldPath
from gitops.kube.yaml.scalars import Dialect
from gitops.sources import documents

#: They look like objects, and are never applied to a cluster.
_TOOL_APIS = (marks.API_VERSION, "kustomize.config.k8s.io/")


@dataclass(frozen=True)
class LoadedManifest:
    """An object, with the file and the place that it was read from."""

    obj: Obj
    file: str
    document: Document = field(repr=False)
    #: Where the object stands in its document, which may be a list of many.
    within: FieldPath = ()

    @property
    def line(self) -> int:
        return self.line_of(())

    def line_of(self, path: FieldPath) -> int:
        """Returns a field's line if the build kept lines, and else the document's first."""
        return self.document.line_of((*self.within, *path))

    def problem(self, message: str, path: FieldPath = (), hint: str = "") -> Problem:
        return Problem(message, self.file, self.line_of(path), hint)


def _is_for_a_tool(value: object) -> bool:
    return isinstance(value, dict) and str(value.get("apiVersion")).startswith(_TOOL_APIS)


def read_manifests(
    content: str,
    file: str,
    dialect: Dialect,
    *,
    with_lines: bool,
    skip_strays: bool = False,
    skip_nameless_hooks: bool = False,
) -> list[LoadedManifest]:
    """Returns the objects in a file's text, or raises with every mistake.

    `skip_strays` passes over what is plainly no manifest, as a folder may hold anything.
    """
    found, problems = [], []
    for document in documents.parse(content, file, dialect, with_lines=with_lines):
        for within, value in documents.members(document.value):
            if value == {}:
                continue
            if skip_strays and (_is_for_a_tool(value) or not documents.looks_like_object(value)):
                continue
            manifest = LoadedManifest(value, file, document, within)
            try:
                if skip_nameless_hooks and isinstance(value, dict) and is_nameless_hook(value):
                    continue
                documents.check_identity(value)
            except MalformedError as error:
                hint = "pass the folder of its kustomization" if _is_for_a_tool(value) else ""
                if isinstance(value, dict) and "generateName" in str(value.get("metadata")):
                    hint = "Kustomize needs a name, and Argo CD does for all but a hook"
                problems.append(manifest.problem(str(error), hint=hint))
            else:
                found.append(manifest)
    if problems:
        raise BadInputError(*problems)
    return found


def distinct(manifests: Iterable[LoadedManifest], *, allow_equal: bool) -> list[LoadedManifest]:
    """Refuses two objects of one identity, unless they are equal and that is allowed."""
    by_key: dict[Key, LoadedManifest] = {}
    problems = []
    for manifest in manifests:
        key = key_of(manifest.obj)
        if (first := by_key.get(key)) is None:
            by_key[key] = manifest
        elif not (allow_equal and first.obj == manifest.obj):
            message = f"{key} is also defined at {first.file}:{first.line}"
            problems.append(manifest.problem(message, hint="keep one of the two"))
    if problems:
        raise BadInputError(*problems)
    return list(by_key.values())
