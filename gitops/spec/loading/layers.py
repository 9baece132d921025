"""Reads a spec and those that it extends into one mapping, and remembers where values stand."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gitops.errors import BadInputError, Problem
from gitops.kube import limits
from gitops.kube.quoting import one_line
from gitops.kube.text_files import read_text
from gitops.kube.yaml.reader import Document, FieldPath, read_documents
from gitops.spec.models.values import Bare

# Files read for one cluster, a file counted each time that it is extended.
MAX_LAYERS = 50
_NULLS = ("", "~", "null", "Null", "NULL")


@dataclass(frozen=True)
class Layer:
    file: str
    document: Document


def keep_text(scalar: str) -> Bare | None:
    return None if scalar in _NULLS else Bare(scalar)


def parse_layer(content: str, file: str, may_be_empty: bool = False) -> Layer:
    documents = read_documents(content, file, keep_text, with_lines=True)
    if may_be_empty and not documents:
        return parse_layer("{}", file)
    if len(documents) > 1:
        hint = "give each cluster a file of its own"
        raise BadInputError(Problem("holds more than one document", file, documents[1].line, hint))
    if not documents:
        raise BadInputError(Problem("is empty", file, 1, "`gpu-gitops init` writes a first spec"))
    if not isinstance(documents[0].value, dict):
        raise BadInputError(Problem("should be a mapping of keys", file, documents[0].line))
    return Layer(file, documents[0])


def read_layers(path: Path, root: Path) -> list[Layer]:
    """The spec at `path` and all that it extends, weakest first."""
    root = root.resolve()
    layers: list[Layer] = []

    def visit(file: Path, chain: tuple[Path, ...]) -> None:
        shown = file.relative_to(root).as_posix()
        layer = parse_layer(
            read_text(file, limits.SPEC_BYTES, shown), shown, may_be_empty=bool(chain)
        )
        chain = (*chain, file)
        named = layer.document.value.pop("extends", None) or []
        for index, name in enumerate(named if isinstance(named, list) else [named]):
            try:
                parent = _parent(name, chain, root)
                if len(layers) + len(chain) >= MAX_LAYERS:
                    raise ValueError(f"more than the limit of {MAX_LAYERS} files")
            except (ValueError, OSError, RuntimeError) as error:
                line = layer.document.line_of(("extends", index))
                message = one_line(f"extends: {error}", 400)
                raise BadInputError(Problem(message, shown, line)) from error
            visit(parent, chain)
        layers.append(layer)

    if not path.resolve().is_relative_to(root):
        raise BadInputError(Problem("is a link that leaves the repository", str(path)))
    visit(path.resolve(), ())
    return layers


def _parent(name: object, chain: tuple[Path, ...], root: Path) -> Path:
    if not isinstance(name, str):
        raise ValueError("should be a path or a list of paths")
    parent = (chain[-1].parent / name.replace("\\", "/")).resolve()
    if Path(name).is_absolute() or not parent.is_relative_to(root):
        raise ValueError(f"{name} leaves the repository; give a relative path inside it")
    if parent in chain:
        cycle = (*chain[chain.index(parent) :], parent)
        raise ValueError("a cycle: " + " -> ".join(p.relative_to(root).as_posix() for p in cycle))
    if not parent.is_file():
        raise ValueError(f"{name} is no file; a path is relative to the file that names it")
    return parent


def merge(base: Any, over: Any) -> Any:
    """Maps merge, lists replace, and null removes what the base has."""
    if not (isinstance(base, dict) and isinstance(over, dict)):
        return over
    merged = dict(base)
    for key, value in over.items():
        if value is None and key in base:
            del merged[key]
        else:
            merged[key] = merge(base.get(key), value)
    return merged


def locate(layers: list[Layer], path: FieldPath) -> tuple[str, int]:
    """The strongest layer that holds the longest part of the path."""

    def depth(layer: Layer) -> int:
        return next((n for n in range(len(path), 0, -1) if path[:n] in layer.document.lines), 0)

    layer = max(reversed(layers), key=depth)
    return layer.file, layer.document.line_of(path)
