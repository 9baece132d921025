"""The step that shows the files of a MachineConfig as text, where that gives the same bytes."""

from dataclasses import replace
from typing import Any

from gitops.kube import ignition
from gitops.kube.fields import MalformedError, Obj, items, mapping, text
from gitops.kube.quoting import one_line
from gitops.kube.yaml.editing import with_value
from gitops.onboard.tidy.overlay import Overlay
from gitops.onboard.tidy.step import Said
from gitops.spec.models import host_texts

_FILES = ("config", "storage", "files")


def _as_text(entry: Obj) -> Obj | str:
    """The file's `contents` with its text, or why that cannot be."""
    contents = mapping(entry, "contents")
    source = text(contents, "source")
    if not source.startswith("data:"):
        return "its source is no data URL"
    if compression := text(contents, "compression"):
        return f"it is packed with {compression}, whose bytes depend on the program that packs"
    if mapping(contents, "verification"):
        return "its hash would have to follow each edit"
    try:
        content = (ignition.decode_file(entry).content or b"").decode()
    except UnicodeDecodeError:
        return "it is no UTF-8 text"
    if not content.replace("\n", "").replace("\t", "").isprintable():
        return "it holds control characters, such as a carriage return"
    if (form := host_texts.form_of(source, content)) is None:
        return "encoding its text again gives other bytes, which would reboot the nodes"
    return {key: value for key, value in contents.items() if key != "source"} | form


def with_host_texts(overlay: Overlay) -> tuple[Overlay, Said]:
    own, said = overlay.own, Said()
    for group, fields in mapping(overlay.own, "nodeGroups").items():
        for name, config in mapping(fields, "host", "machineConfigs").items():
            for index, entry in _encoded_files(config):
                try:
                    found = _as_text(entry)
                except MalformedError as error:
                    found = str(error).removeprefix(f"file {entry.get('path')}: ")
                place = f"{one_line(str(entry.get('path')), 200)} of MachineConfig {name}"
                if isinstance(found, str):
                    said.left.append(f"{place} stays encoded: {found}")
                    continue
                path = ("nodeGroups", group, "host", "machineConfigs", name, *_FILES, index)
                own = with_value(own, (*path, "contents"), found)
                said.done.append(f"{place} is now text")
    return replace(overlay, own=own), said


def _encoded_files(config: Any) -> list[tuple[int, Obj]]:
    try:
        return [
            (index, entry)
            for index, entry in enumerate(items(config, *_FILES))
            if text(entry, "contents", "source") and host_texts.TEXT not in entry["contents"]
        ]
    except MalformedError:
        return []
