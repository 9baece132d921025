"""A spec as people would write it: with the schema line for editors, and with comments."""

from collections.abc import Iterator, Mapping

from gitops.kube.fields import Obj
from gitops.kube.quoting import one_line
from gitops.kube.yaml.writer import write_yaml
from gitops.spec.models.cluster import Cluster
from gitops.spec.models.values import Model

SCHEMA_FILE = "schemas/cluster.json"
#: The text that stands above a field, by the field's path.
Comments = Mapping[tuple[str, ...], str]


def schema_line(depth: int) -> str:
    """What tells an editor the schema, for a file that lies this many folders deep."""
    return f"# yaml-language-server: $schema={'../' * depth}{SCHEMA_FILE}\n"


def _indented(text: str, depth: int) -> str:
    return "".join("  " * depth + line + "\n" if line else "\n" for line in text.split("\n")[:-1])


def _lines(fields: Obj, path: tuple[str, ...], comments: Comments) -> Iterator[str]:
    for key, value in fields.items():
        here = (*path, key)
        for line in comments.get(here, "").splitlines():
            yield _indented(f"# {one_line(line, 400)}".rstrip() + "\n", len(path))
        if value and any(len(at) > len(here) and at[: len(here)] == here for at in comments):
            yield _indented(write_yaml({key: {}}).removesuffix(" {}\n") + "\n", len(path))
            yield from _lines(value, here, comments)
        else:
            # A text that ends in blank lines makes the writer close the document.
            written = write_yaml({key: value})
            yield _indented(written[:-4] if written.endswith("\n...\n") else written, len(path))


def in_field_order(model: type[Model], fields: Obj) -> Obj:
    order = [field.alias for field in model.model_fields.values()]
    return {key: fields[key] for key in sorted(fields, key=order.index)}


def spec_text(spec: Obj, comments: Comments) -> str:
    return schema_line(2) + "".join(_lines(in_field_order(Cluster, spec), (), comments))
