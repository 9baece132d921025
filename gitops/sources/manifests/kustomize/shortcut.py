"""Says where reading a resource directly might not give what Kustomize gives.

Kustomize splits a file by a pattern, and writes and parses each object again. That changes some
valid YAML, and refuses more. Each function gives the reason to hand over to it, or nothing.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from ruamel.yaml import events
from ruamel.yaml.error import YAMLError

from gitops.kube.fields import Obj, mapping
from gitops.kube.objects import key_of
from gitops.kube.yaml.reader import parser_events
from gitops.kube.yaml.scalars import as_kustomize
from gitops.sources.manifests.files import LoadedManifest

_RARE_BYTES = re.compile(rb"\0|\r[^\n]|\xc2\x85|\xe2\x80[\xa8\xa9]")
_RARE_LINE = re.compile(r"\n(?:%|\.\.\.|---(?!(?: +#.*| *)$))|\ufeff", re.MULTILINE)
_RARE_ESCAPE = re.compile(r"(?<!\\)(?:\\\\)*\\(?:[/NLP]|x85|u0085|u202[89]|u(?i:feff))")
# The integers are past those that the direct reading has been compared on.
_RARE_NUMBER = re.compile(r"[+-]?(?:\.(?:inf|nan)$|0[xob]\w{16}|[\d_]{19})", re.IGNORECASE)
_JSON_FRACTION = re.compile(r"-?\d+[.eE]|-0")
_INTERNAL = ("internal.config.kubernetes.io/", "config.k8s.io/", "alpha.config.kubernetes.io/")


@dataclass
class _Collection:
    #: None for a list.
    keys: set[str] | None
    is_flow: bool
    children: int = 0


class _Scan:
    """Goes through the parser's events, as the values no longer show how they were written."""

    def __init__(self, content: str) -> None:
        self._content = content
        self._is_json = content.lstrip()[:1] == "{"
        self._parents = [_Collection(None, is_flow=False)]
        self._anchors: set[str] = set()

    def first_reason(self) -> str:
        for event in parser_events(self._content):
            if isinstance(event, events.CollectionEndEvent):
                self._parents.pop()
            elif isinstance(event, events.DocumentStartEvent):
                self._anchors.clear()
            elif isinstance(event, events.NodeEvent) and (reason := self._node(event)):
                return f"{reason} on line {event.start_mark.line + 1}"
        return ""

    def _node(self, event: Any) -> str:
        parent = self._parents[-1]
        parent.children += 1
        if type(event) is events.AliasEvent:
            is_known = event.anchor in self._anchors
            return "" if is_known else "an alias to another document, or to an empty value"
        if event.tag is not None:
            return "a tag"
        is_scalar = type(event) is events.ScalarEvent
        if event.anchor:
            is_empty = is_scalar and as_kustomize(event.value) is None
            (self._anchors.discard if is_empty else self._anchors.add)(event.anchor)
        if not is_scalar:
            is_mapping = type(event) is events.MappingStartEvent
            self._parents.append(_Collection(set() if is_mapping else None, event.flow_style))
            return ""
        if parent.keys is not None and parent.children % 2:
            is_text = event.style or as_kustomize(event.value) == event.value
            if not is_text or event.value == "<<" or event.value in parent.keys:
                return f"the key {event.value}"
            parent.keys.add(event.value)
        return self._styled(event) if event.style else self._bare(event.value, parent)

    def _styled(self, event: Any) -> str:
        if event.value.lstrip("\n").startswith("\t") and "\n" in event.value:
            # Kustomize writes this as a block scalar, and cannot read that back.
            return "lines that open with a tab"
        if event.style == '"':
            source = self._content[event.start_mark.index : event.end_mark.index]
            return "a rare escape" if _RARE_ESCAPE.search(source) else ""
        if event.style in ("|", ">") and event.value[:1].isspace():
            return "a block scalar that opens with white space"
        is_folded_anew = event.style == ">" and "\n" in event.value.removesuffix("\n")
        return "a folded scalar of several lines" if is_folded_anew else ""

    def _bare(self, value: str, parent: _Collection) -> str:
        if parent.keys is None and parent is not self._parents[0] and as_kustomize(value) is None:
            return "an empty item in a list"
        if parent.is_flow and not value:
            return "an empty value between braces"
        is_rare = _RARE_NUMBER.match(value) or (self._is_json and _JSON_FRACTION.match(value))
        return f"the number {value}" if is_rare else ""


def reason_in_yaml(data: bytes, content: str) -> str:
    """Returns what in a file's YAML takes Kustomize to read, or nothing.

    `content` is the text of `data`, and has been read within our limits.
    """
    if _RARE_BYTES.search(data):
        return "UTF-16, or a rare line break"
    if _RARE_LINE.search("\n" + content):
        return "a directive, or a document marker other than a plain ---"
    try:
        return _Scan(content).first_reason()
    except YAMLError:
        return "YAML that only some parsers read"


def reason_in_lists(content: str, manifests: list[LoadedManifest]) -> str:
    """Returns a reason if the file holds a list that takes Kustomize to read, or nothing.

    Kustomize opens a plain `List` as it stands only where that is the whole file.
    """
    is_alone = "\n---" not in content
    for manifest in (manifest for manifest in manifests if manifest.within):
        whole = manifest.document.value
        is_plain = len(manifest.within) == 2 and isinstance(whole, dict) and whole["kind"] == "List"
        if not (is_alone and is_plain):
            return "a list of objects"
    return ""


def reason_in_objects(objects: Iterable[Obj]) -> str:
    """Returns what among the objects of one build takes Kustomize, or nothing."""
    seen = set()
    for obj in objects:
        key = key_of(obj)
        if (place := key._replace(namespace=key.namespace or "default")) in seen:
            return f"{key}, both with and without a namespace"
        seen.add(place)
        if any(name.startswith(_INTERNAL) for name in mapping(obj, "metadata", "annotations")):
            return f"an annotation of Kustomize's own on {key}"
    return ""
