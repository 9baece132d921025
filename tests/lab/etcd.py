"""A real etcd. Reading and writing its keys directly resets a cluster in milliseconds."""

import base64
from dataclasses import dataclass

import orjson
import urllib3

from tests.lab.process import Server, free_port

# What the API server holds for itself must outlive a restore.
SERVER_OWNED = ("/registry/leases/kube-system/", "/registry/masterleases/", "/registry/peer")


def _encode(text):
    return base64.b64encode(text.encode()).decode()


EVERYTHING = {"key": _encode("/registry/"), "range_end": _encode("/registry0")}
# All but CRDs, events and the server's own objects. etcd reads each value even to list its key.
VERSIONED = [
    {
        "request_range": {
            "key": _encode(f"/registry/{start}"),
            "range_end": _encode(f"/registry/{end}"),
            "keys_only": True,
        }
    }
    for start, end in (("", "api"), ("apj", "events/"), ("events0", "~"))
]


@dataclass
class Entry:
    value: str
    revision: str | None = None


class Etcd:
    def __init__(self, folder):
        self.url, peer = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
        self._http = urllib3.PoolManager(retries=False, timeout=120)
        self._versions = None, {}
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
            answer, found = self._call("txn", {"success": VERSIONED}), {}
            for part in answer["responses"]:
                for item in part["response_range"].get("kvs", []):
                    first, *rest = base64.b64decode(item["key"]).decode().split("/")[2:]
                    folder = f"{first}/{rest.pop(0)}" if "." in first else first
                    found.setdefault(folder, {})["/".join(rest)] = item["mod_revision"]
            self._versions = int(answer["header"]["revision"]), found
        return self._versions[1]

    def save(self):
        return {
            item["key"]: Entry(item.get("value", ""), item["mod_revision"])
            for item in self._items()
        }

    def restore(self, saved):
        """Makes the keys equal to `saved` in one transaction, which watchers see as edits."""
        live = {item["key"]: item["mod_revision"] for item in self._items(keys_only=True)}
        changed = [key for key in saved if key not in live or live[key] != saved[key].revision]
        writes = [{"request_put": {"key": key, "value": saved[key].value}} for key in changed]
        writes += [{"request_delete_range": {"key": key}} for key in live.keys() - saved.keys()]
        revision = self._call("txn", {"success": writes})["header"]["revision"]
        for key in changed:
            saved[key].revision = revision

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
