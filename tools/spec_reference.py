"""Every field of a spec, from the models."""

from collections import defaultdict

from gitops.report.markup import code, table
from gitops.spec.loading.fields import SpecField, fields_of, walk
from gitops.spec.models.cluster import Cluster

PATH = "docs/spec-reference.md"
_OPENING = """\
# Spec reference

<!-- `make docs` generates this page from the models in gitops/spec. -->

Every field of `overlays/<name>/cluster.yaml`. [Writing a spec](spec.md) shows them in use, and
`gpu-gitops explain nodeGroups.gpu.mig` prints one. A key that is not listed here is an error."""


def _section(title: str, also: list[str], fields: list[SpecField]) -> str:
    rows = [
        (
            code(field.name),
            field.type.replace(" | ", ", "),
            "required" if field.required else field.default and code(field.default),
            field.description,
        )
        for field in fields
    ]
    places = [f"Also at {', '.join(map(code, also))}."] if also else []
    return "\n\n".join([f"## {title}", *places, table(("Key", "Type", "Default", "Meaning"), rows)])


def page() -> str:
    blocks: dict[object, list[SpecField]] = defaultdict(list)
    for field in walk():
        if field.model:
            blocks[field.model].append(field)
    sections = {"": _section("Top level", [], fields_of(Cluster))}
    for places in blocks.values():
        # A block that groups and operators share is shown where most specs use it.
        first, *others = sorted(places, key=lambda field: not field.path.startswith("nodeGroups"))
        paths = [(field.path + field.joint).removesuffix(".") for field in (first, *others)]
        sections[paths[0]] = _section(code(paths[0]), paths[1:], first.children)
    return "\n\n".join([_OPENING, *(text for _, text in sorted(sections.items()))]) + "\n"
