"""The views of the dump that `collect` makes."""

import orjson

from gitops.kube.fields import Obj
from gitops.kube.workflow_commands import has_command, inert_json
from gitops.kube.yaml.writer import write_yaml


def formatted(document: Obj, output: str) -> str:
    """The dump in the format that `-o` names."""
    return {"yaml": _as_yaml, "json": _as_json}[output](document)


def _as_yaml(document: Obj) -> str:
    return inert_json(write_yaml(document, quote_if=has_command))


def _as_json(document: Obj) -> str:
    return orjson.dumps(document, option=orjson.OPT_APPEND_NEWLINE).decode()
