"""Copies a node, and all that belongs to it, inside etcd.

Through the API server 2,000 nodes take minutes. A stored value stays valid, in protobuf and in
JSON alike, as long as each replacement has the length of what it replaces.
"""

import base64
import re
import time
from datetime import UTC, datetime

import orjson

from benchmarks.real_size import digest

OWNED_KINDS = ("Node", "Pod", "NodeFeature.nfd.k8s-sigs.io", "NodeModulesConfig")
_VALUES_AT_ONCE = 100


def belonging_to(api, node):
    objects = (obj for kind in OWNED_KINDS for obj in api.list(kind))
    return [o for o in objects if node in (o["metadata"]["name"], o["spec"].get("nodeName"))]


def _spellings(second):
    """A time as JSON holds it, and as the first field of a protobuf message."""
    groups = [second >> shift & 0x7F for shift in range(0, 35, 7)]
    varint = bytes([0x08, *(group | 0x80 for group in groups[:-1]), groups[-1]])
    return datetime.fromtimestamp(second, UTC).strftime("%Y-%m-%dT%H:%M:%SZ").encode(), varint


class Template:
    """Each copy has its own names, ids and times, so that no reader gains by their sameness."""

    def __init__(self, plane, node, since):
        self._node = node
        objects = belonging_to(plane.api, node)
        text = orjson.dumps(objects).decode()
        self._ids = {obj["metadata"]["uid"] for obj in objects}
        self._ids |= set(re.findall(r'(?:"bootID":"|"containerID":"cri-o://)([\w-]+)', text))
        self._pods = [obj["metadata"]["name"] for obj in objects if obj["kind"] == "Pod"]
        self._seconds = range(int(since), int(time.time()) + 1)
        names = tuple(f"/{name}".encode() for name in (node, *self._pods))
        stored = {
            base64.b64decode(key): base64.b64decode(entry.value)
            for key, entry in plane.etcd.save().items()
        }
        self._stored = {key: value for key, value in stored.items() if key.endswith(names)}
        assert len(self._stored) == len(objects)
        self._pattern = re.compile(b"|".join(map(re.escape, self._replacements(0))))

    def _replacements(self, number):
        texts = {self._node: f"{self._node[:-4]}{number:04}"}
        texts |= {pod: f"{pod[:-5]}{pod[-5]}{number:04}" for pod in self._pods}
        texts |= {old: old[:-12] + digest(old, number)[:12] for old in self._ids}
        found = {old.encode(): new.encode() for old, new in texts.items()}
        for second in self._seconds:
            earlier = second - number * len(self._seconds)
            found |= dict(zip(_spellings(second), _spellings(earlier), strict=True))
        return found

    def copy(self, number):
        replacements = self._replacements(number)

        def rewritten(data):
            changed = self._pattern.sub(lambda found: replacements[found[0]], data)
            return base64.b64encode(changed).decode()

        return [(rewritten(key), rewritten(value)) for key, value in self._stored.items()]


def store(etcd, pairs):
    for start in range(0, len(pairs), _VALUES_AT_ONCE):
        etcd.put(dict(pairs[start : start + _VALUES_AT_ONCE]))
