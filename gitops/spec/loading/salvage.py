"""Checks what is left of a malformed spec, so that one run reports mistakes of meaning too."""

import re
from dataclasses import dataclass, field, replace
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from gitops.catalog import marks, releases
from gitops.errors import did_you_mean
from gitops.kube.fields import Obj
from gitops.kube.yaml.reader import FieldPath
from gitops.spec.checks import check
from gitops.spec.findings import SpecFinding
from gitops.spec.loading.fields import keys_beside
from gitops.spec.models.cluster import Cluster

# A round mends one level, and a spec has fewer levels than this.
_ROUNDS = 12
_GROUPS = "nodeGroups"
_REQUIRED = {"apiVersion": marks.API_VERSION, "kind": "Cluster", "name": "unnamed"}
_PLATFORM = {"version": releases.dotted(releases.NEWEST_OPENSHIFT)}
# The default of one of these would give its block another meaning, so the block goes with it.
_DECISIVE = re.compile(
    "mode|source|enabled|devicePlugin|guest|vendor|deviceIds|vfDeviceId|strategy|cards|install"
    "|catalogs|reachable"
)
# Findings speak of these keys in other words.
_SPOKEN_OF_AS = {"topology": "pool", "catalog": "catalogs", _GROUPS: "group", "channel": "release"}


def _unshared(value: Any) -> Any:
    """A copy in which an anchor's value stands once for each alias, to be mended on its own."""
    if isinstance(value, dict):
        return {key: _unshared(child) for key, child in value.items()}
    return [_unshared(child) for child in value] if isinstance(value, list) else value


def _follows_from(lost: FieldPath, finding: SpecFinding, words: set[str]) -> bool:
    def speaks_of(keys: FieldPath) -> bool:
        return any({key, _SPOKEN_OF_AS.get(str(key))} & words for key in keys)

    if lost[0] != _GROUPS or not lost[2:]:
        return speaks_of(lost)
    if finding.path[0] != _GROUPS:
        return speaks_of(lost[2:])
    is_own, block = finding.path[1] == lost[1], finding.path[2:]
    if "differ" in finding.message and lost[2 : 2 + len(block)] == block:
        return is_own or lost[1] in words
    return speaks_of(lost[2:]) and (is_own or lost[2] == "pool")


@dataclass
class _Salvage:
    data: Obj
    #: The fields that were taken out.
    lost: set[FieldPath] = field(default_factory=set)
    #: What the file says, by the valid name that stands in for it.
    names: dict[str, str] = field(default_factory=dict)

    def sound_part(self) -> Cluster | None:
        for _ in range(_ROUNDS):
            try:
                return Cluster.model_validate({"openshift": _PLATFORM} | _REQUIRED | self.data)
            except ValidationError as failure:
                errors = failure.errors()
            # A misspelt key comes first, since the right one is reported as missing too.
            misspelt = [error["loc"] for error in errors if error["type"] == "extra_forbidden"]
            for path in misspelt:
                self._respell(path)
            # Places are all worked out before anything goes, or a second mistake would take more.
            for path in [] if misspelt else [p for error in errors if (p := self._mend(error))]:
                self.lost.add(path)
                if isinstance(holder := self._at(path[:-1]), dict):
                    holder.pop(path[-1], None)
        return None

    def is_caused_by_a_loss(self, finding: SpecFinding) -> bool:
        """Whether it asks for, or speaks of, a field that the file has and we took out."""
        words = set(re.findall(r"[\w-]+", f"{finding.message} {finding.hint}"))
        words.update(map(str, finding.path[-1:]))
        return any(_follows_from(path, finding, words) for path in self.lost)

    def as_written(self, finding: SpecFinding) -> SpecFinding:
        path = tuple(self.names.get(str(step), step) for step in finding.path)
        message = re.sub(r"\w+", lambda word: self.names.get(word[0], word[0]), finding.message)
        return replace(finding, path=path, message=message)

    def _at(self, path: FieldPath) -> Any:
        value: Any = self.data
        for step in path:
            if isinstance(value, list) and isinstance(step, int):
                value = value[step]
            else:
                value = value.get(step) if isinstance(value, dict) else None
        return value

    def _stand_in(self, text: object) -> str:
        name = f"unnamed{len(self.names)}"
        self.names[name] = str(text)
        return name

    def _respell(self, path: FieldPath) -> None:
        holder, keys = self._at(path[:-1]), keys_beside(path)
        value, hint = holder.pop(path[-1]), did_you_mean(str(path[-1]), keys)
        for key in keys:
            if hint.endswith(f" {key}?"):
                holder.setdefault(key, value)

    def _mend(self, error: ErrorDetails) -> FieldPath:
        """Puts a stand-in for a group's name or members. Otherwise gives the key that must go."""
        path, inner = error["loc"], error["loc"][2:]
        if path[0] != _GROUPS or not path[1:]:
            return self._dispensable(path)
        groups = self.data[_GROUPS]
        if path[1] not in groups:
            # It was renamed in this round, and its other mistakes wait for the next.
            return ()
        if not isinstance(group := groups[path[1]], dict):
            return path[:2]
        if inner == ("[key]",):
            groups[self._stand_in(path[1])] = groups.pop(path[1])
        elif inner[:1] == ("nodes",) and inner[1:]:
            group["nodes"][inner[1]] = self._stand_in(error["input"])
        elif inner[:1] in ((), ("nodes",), ("selector",)):
            group.update(nodes=None, selector={self._stand_in(path[1]): ""})
        else:
            return self._dispensable(path)
        return ()

    def _dispensable(self, path: FieldPath) -> FieldPath:
        """The innermost key on the path that its block can do without."""
        while path[1:]:
            holder = self._at(path[:-1])
            is_key = isinstance(holder, dict) and path[-1] in holder
            if is_key and not _DECISIVE.fullmatch(str(path[-1])):
                break
            path = path[:-1]
        return path


def further_mistakes(data: Obj) -> list[SpecFinding]:
    salvage = _Salvage(_unshared(data))
    spec = salvage.sound_part()
    return [
        salvage.as_written(finding)
        for finding in (check(spec) if spec else ())
        if not (finding.warning or salvage.is_caused_by_a_loss(finding))
    ]
