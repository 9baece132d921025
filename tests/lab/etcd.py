"""A real etcd. Reading and writing its keys directly resets a cluster in milliseconds."""

import base64
import os
from dataclasses import dataclass

import orjson
import urllib3

from tests.lab.process import Server, free_port

# What the API server holds for itself must outlive a restore.
SERVER_OWNED = ("/registry/leases/kube-system/", "/registry/masterleases/", "/registry/peer")


def _encode(text):
    return base64.b64encode(text.encode()).decode()


def _between(start, end):
    return {"key": _encode(f"/registry/{start}"), "range_end": _encode(f"/registry/{end}")}


def _place(key):
    """The folder of a key's plural, and the object's path in it."""
    first, *rest = base64.b64decode(key).decode().split("/")[2:]
    folder = f"{first}/{rest.pop(0)}" if "." in first else first
    return folder, "/".join(rest)


EVERYTHING = {"key": _encode("/registry/"), "range_end": _encode("/registry0")}
# Ranges of keys that hold all but CRDs, events and the server's own objects. Pods are deleted
# most often, so they stand apart.
VERSIONED = (
    ("", "api"),
    ("apj", "clusterrole"),
    ("clusterrole", "clusterrolet"),
    ("clusterrolet", "events/"),
    ("events0", "pods/"),
    ("pods/", "pods0"),
    ("pods0", "~"),
)


@dataclass
class Entry:
    value: str
    revision: str | None = None


class Etcd:
    def __init__(self, folder):
        self.url, peer = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
        self._http = urllib3.PoolManager(retries=False, timeout=120)
        self._versions = 0, {}
        self._keys = {span: {} for span in VERSIONED}
        self.server = Server(
            "etcd",
            [
                f"--data-dir={folder / 'etcd'}",
                f"--listen-client-urls={self.url}",
                f"--advertise-client-urls={self.url}",
                f"--listen-peer-urls={peer}",
                f"--initial-advertise-peer-urls={peer}",
                f"--initial-cluster=default={peer}",
                "--heartbeat-interval=20",
                "--election-timeout=200",
                "--unsafe-no-fsync",
                "--max-txn-ops=100000",
                "--max-request-bytes=10000000",
            ],
            folder,
            env={"ETCD_UNSUPPORTED_ARCH": "arm64"},
            # conda-forge's is too old for the API server to answer a consistent list from memory.
            executable=os.environ.get("GPU_GITOPS_ETCD"),
        )

    def answers(self):
        try:
            return self.revision() > 0
        except (urllib3.exceptions.HTTPError, ConnectionError):
            return False

    def revision(self):
        """Grows with every write to the cluster."""
        return int(self._call("range", {"key": _encode("/")})["header"]["revision"])

    def versions(self):
        """Each object's resource version: by its plural's folder, and then by its path there."""
        if self._versions[0] != self.revision():
            # etcd's JSON gateway is slow, so ask for changed keys alone, unless one was deleted.
            revision, is_whole = self._read_keys(VERSIONED, since=self._versions[0] + 1)
            if stale := [span for span in VERSIONED if not is_whole[span]]:
                self._keys |= {span: {} for span in stale}
                self._read_keys(stale, since=0)
            found = {}
            for keys in self._keys.values():
                for (folder, path), version in keys.items():
                    found.setdefault(folder, {})[path] = version
            self._versions = revision, found
        return self._versions[1]

    def _read_keys(self, spans, since):
        """Adds the keys written from a revision on. Returns the revision now, and for each range
        whether it holds as many keys as we know of."""
        options = {"keys_only": True, "min_mod_revision": since}
        reads = [{"request_range": _between(*span) | options} for span in spans]
        answer, is_whole = self._call("txn", {"success": reads}), {}
        for span, part in zip(spans, answer["responses"], strict=True):
            found, keys = part["response_range"], self._keys[span]
            keys |= {_place(item["key"]): item["mod_revision"] for item in found.get("kvs", [])}
            is_whole[span] = len(keys) == int(found.get("count", 0))
        return int(answer["header"]["revision"]), is_whole

    def save(self):
        return {
            item["key"]: Entry(item.get("value", ""), item["mod_revision"])
            for item in self._items()
        }

    def restore(self, saved):
        """Makes the keys equal to `saved` in one transaction, which watchers see as edits.

        Returns the keys that it wrote.
        """
        live = {item["key"]: item["mod_revision"] for item in self._items(keys_only=True)}
        changed = [key for key in saved if key not in live or live[key] != saved[key].revision]
        writes = [{"request_put": {"key": key, "value": saved[key].value}} for key in changed]
        writes += [{"request_delete_range": {"key": key}} for key in live.keys() - saved.keys()]
        revision = self._call("txn", {"success": writes})["header"]["revision"]
        for key in changed:
            saved[key].revision = revision
        return [base64.b64decode(key).decode() for key in changed]

    def put(self, values):
        """Keys and values are in base64, as those of `save` are."""
        writes = [{"request_put": {"key": key, "value": value}} for key, value in values.items()]
        self._call("txn", {"success": writes})

    def compact(self):
        """Forgets history, so that a watch from an earlier version gets 410 Gone."""
        self._call("compaction", {"revision": self.revision(), "physical": True})

    def _items(self, **options):
        items = self._call("range", EVERYTHING | options).get("kvs", [])
        return [
            i for i in items if not base64.b64decode(i["key"]).decode().startswith(SERVER_OWNED)
        ]

    def _call(self, method, body):
        answer = self._http.request("POST", f"{self.url}/v3/kv/{method}", body=orjson.dumps(body))
        if answer.status != 200:
            raise ConnectionError(f"etcd {method}: {answer.data.decode()}")
        return orjson.loads(answer.data)
