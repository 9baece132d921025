"""Reads a dump in one pass, and parses only the files that the needs call for."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from gitops.errors import BadInputError, Problem
from gitops.kube import kinds
from gitops.kube.fields import MalformedError
from gitops.kube.needs import Need
from gitops.kube.snapshot import Outcome, Snapshot
from gitops.kube.yaml.reader import Document
from gitops.kube.yaml.scalars import as_dumped
from gitops.sources import documents
from gitops.sources.dumps import layout, recorded
from gitops.sources.dumps.archives import ContainerError, DumpFile, files_of
from gitops.sources.dumps.contents import Contents
from gitops.sources.dumps.layout import Slot
from gitops.sources.dumps.selection import covers, may_select

_FORMS = "pass a must-gather, the output of oc get -o yaml, or that of gpu-gitops collect"


def _is_dumped(value: Any) -> bool:
    """Whether a server stored the value, unlike a manifest or static pod in the same folder."""
    first = next((obj for _, obj in documents.members(value)), None)
    metadata = first.get("metadata") if isinstance(first, dict) else None
    stored = isinstance(metadata, dict) and ("uid" in metadata or "resourceVersion" in metadata)
    return stored or documents.is_list(value) or recorded.is_record(value)


def _holds_objects(value: Any) -> bool:
    if isinstance(value, list):
        return any(map(documents.looks_like_object, value))
    listing = isinstance(value, dict) and "items" in value and "apiVersion" in value
    return listing or documents.is_list(value) or documents.looks_like_object(value)


class _Reader:
    def __init__(self, needs: Sequence[Need]) -> None:
        self.contents = Contents(needs)
        self._needs = needs
        names = {need.kind.name for need in needs} | {recorded.KIND, "Lease", "Event"}
        wanted = "|".join(map(re.escape, sorted(names)))
        self._mentions_wanted = re.compile(rf"""kind["']?\s*:\s*["']?(?:{wanted})(?:List)?\b""")
        self.in_inspect_tree = self.found_objects = False
        self.stray_problems: list[Problem] = []
        #: Objects that no server stored. They are the dump only if it is no must-gather.
        self._unstored: list[tuple[Document, str]] = []

    def _needs_of(self, slot: Slot) -> list[Need]:
        return [
            need
            for need in self._needs
            if need.kind.group == slot.group
            and covers(need, slot.namespace)
            # The plural of a kind that we do not know is only a guess.
            and (slot.holds(need.kind) or (slot.group, need.kind.name) not in kinds.KNOWN)
        ]

    def _add(self, document: Document, file: str, slot: Slot | None = None) -> None:
        try:
            self.contents.add_document(document.value, slot)
        except MalformedError as error:
            raise BadInputError(Problem(str(error), file, document.line)) from error

    def _read_slot(self, entry: DumpFile, slot: Slot) -> None:
        """Reads a file of the must-gather layout. A broken one makes only its own list unread."""
        if not (needs := self._needs_of(slot)):
            return
        try:
            content = entry.read()
            if content and not any(may_select(need, content) for need in needs):
                if not slot.single:
                    self.contents.cover_slot(slot)
                return
            found = documents.parse(content, entry.file, as_dumped)
            for document in found:
                self._add(document, entry.file, slot)
            cause = "" if found else f"{entry.file} is empty"
        except ContainerError:
            raise
        except BadInputError as error:
            cause = str(error.problems[0])
        if cause:
            self.contents.cover_slot(slot, Outcome.UNREAD, cause)

    def _read_stray(self, entry: DumpFile) -> None:
        content = entry.read()
        if entry.path and not self._mentions_wanted.search(content):
            self.found_objects |= "apiVersion" in content
            return
        for document in documents.parse(content, entry.file, as_dumped):
            if not _holds_objects(document.value):
                continue
            self.found_objects = True
            if _is_dumped(document.value):
                self._add(document, entry.file)
            else:
                self._unstored.append((document, entry.file))

    def read(self, entry: DumpFile) -> None:
        path = entry.path
        if layout.is_timestamp(path):
            with suppress(BadInputError):
                self.contents.recorded_times += layout.recorded_times(entry.read())
        if path and not path.lower().endswith(documents.SUFFIXES):
            return
        if layout.holds_secrets(path) or path.rpartition("/")[2].startswith("."):
            return
        if slot := layout.slot_of(path):
            self.in_inspect_tree = self.found_objects = True
            self._read_slot(entry, slot)
            return
        try:
            self._read_stray(entry)
        except ContainerError:
            raise
        except BadInputError as error:
            self.stray_problems += error.problems

    def finish(self) -> Snapshot:
        """Returns the snapshot. A broken stray file is an error only outside a must-gather."""
        if not self.in_inspect_tree:
            if self.stray_problems:
                raise BadInputError(*self.stray_problems)
            for document, file in self._unstored:
                self._add(document, file)
        return self.contents.snapshot()


def read_dump(dump: Path, needs: Sequence[Need]) -> Snapshot:
    reader = _Reader(needs)
    for entry in files_of(dump):
        reader.read(entry)
    snapshot = reader.finish()
    if not reader.found_objects:
        raise BadInputError(Problem("holds no Kubernetes objects", str(dump), hint=_FORMS))
    return snapshot
