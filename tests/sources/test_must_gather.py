"""Constructed trees in the layout of `oc adm inspect`, loose and packed."""

import gzip
import io
import shutil
import tarfile
from datetime import UTC, datetime
from pathlib import Path

import pytest
import yaml

from gitops.errors import BadInputError
from gitops.kube import kinds, limits
from gitops.kube.needs import Need
from gitops.kube.snapshot import UnreadError
from gitops.sources.dumps import archives
from gitops.sources.dumps.reader import read_dump
from tests.support.objects import config_map, listing, make, names, node, pod, write_tree

ROOT = "must-gather.local.1/quay-io-image-sha256-0"
NODES = "cluster-scoped-resources/core/nodes"
NEEDS = [
    *map(Need, (kinds.NODE, kinds.NAMESPACE, kinds.CLUSTER_ROLE, kinds.DEVICE_CONFIG)),
    Need(kinds.POD, "gpu"),
    Need(kinds.DAEMON_SET, "gpu"),
    Need(kinds.CONFIG_MAP, label_selector="ours"),
]
UNNEEDED = {
    "namespaces/gpu/core/secrets.yaml": listing(make("v1", "Secret", "s", "gpu")),
    "namespaces/gpu/core/services.yaml": "{{",
    "namespaces/gpu/pods/p/c/c/logs/current.log": b"\xff",
    "namespaces/other/pods/q/q.yaml": "{{",
}
TREE = UNNEEDED | {
    "timestamp": "2027-01-02 03:00:00.1 +0100 CET m=+0.1\n2027-01-02 03:04:05.9 +0100 CET m=+245\n",
    f"{NODES}/a.yaml": node("a"),
    f"{NODES}/b.yaml": node("b"),
    "cluster-scoped-resources/rbac.authorization.k8s.io/clusterroles/r.yaml": make(
        kinds.CLUSTER_ROLE.api_version, "ClusterRole", "r"
    ),
    "namespaces/gpu/gpu.yaml": make("v1", "Namespace", "gpu"),
    "namespaces/gpu/core/pods.yaml": listing(pod("p"), kind="PodList"),
    "namespaces/gpu/pods/p/p.yaml": pod("p"),
    "namespaces/gpu/apps/daemonsets.yaml": {"kind": "DaemonSetList", "items": None},
    "namespaces/gpu/core/configmaps.yaml": listing(config_map("theirs")),
    "static-pods/etcd.yaml": pod("template"),
    "monitoring/status.json": '{"kind": "Pod", "cut short',
}


def gather(tmp_path, **changes):
    write_tree(tmp_path / "tree" / ROOT, TREE | changes)
    return tmp_path / "tree"


def tarred(*members):
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w") as archive:
        for name, content in members:
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return stream.getvalue()


def test_a_file_may_be_named_after_its_kind(tmp_path):
    config = make(kinds.DEVICE_CONFIG.api_version, "DeviceConfig", "d", "gpu")
    tree = gather(tmp_path, **{"namespaces/gpu/amd.com/deviceconfig.yaml": listing(config)})
    assert "d" in names(read_dump(tree, NEEDS).objects)


@pytest.mark.parametrize("packing", [None, "tar", "gztar", "bztar", "xztar", "zip"])
def test_a_tree_reads_the_same_however_it_is_packed(tmp_path, packing):
    tree = gather(tmp_path)
    dump = Path(shutil.make_archive(tmp_path / "packed", packing, tree)) if packing else tree
    snapshot = read_dump(dump, NEEDS)
    assert names(snapshot.objects) == ["a", "b", "gpu", "p", "r"]
    assert snapshot.time == datetime(2027, 1, 2, 2, 4, 5, tzinfo=UTC)


def test_a_list_that_was_gathered_proves_absence(tmp_path):
    snapshot = read_dump(gather(tmp_path), NEEDS)
    assert snapshot.get(kinds.NODE, "c") is None
    assert snapshot.all(kinds.DAEMON_SET, "gpu") == []
    assert snapshot.all(kinds.CONFIG_MAP, "gpu", "ours") == []


@pytest.mark.parametrize(
    "kind", [kinds.DEVICE_CONFIG, kinds.NAMESPACE, kinds.CLUSTER_ROLE, kinds.CONFIG_MAP]
)
def test_what_was_not_gathered_or_only_picked_by_name_is_not_absent(tmp_path, kind):
    with pytest.raises(UnreadError, match="not collected"):
        read_dump(gather(tmp_path), NEEDS).get(kind, "other", "gpu")


def test_logs_secrets_and_unneeded_files_are_never_opened(tmp_path, monkeypatch):
    opened, read_text = [], archives.read_text
    monkeypatch.setattr(archives, "read_text", lambda p, n: opened.append(p) or read_text(p, n))
    read_dump(tree := gather(tmp_path), NEEDS)
    assert tree / ROOT / NODES / "a.yaml" in opened
    assert not {tree / ROOT / name for name in UNNEEDED} & set(opened)


@pytest.mark.parametrize("content", ["", "kind: [", "apiVersion: v1"])
def test_a_broken_file_makes_its_own_list_unread(tmp_path, content):
    snapshot = read_dump(gather(tmp_path, **{f"{NODES}/b.yaml": content}), NEEDS)
    with pytest.raises(UnreadError, match=r"nodes/b\.yaml"):
        snapshot.get(kinds.NODE, "b")
    assert names(snapshot.all(kinds.POD, "gpu")) == ["p"]


def test_output_of_oc_get_beside_the_tree_fills_its_gaps(tmp_path):
    extra = listing(make("amd.com/v1alpha1", "DeviceConfig", "d", "gpu"))
    snapshot = read_dump(write_tree(gather(tmp_path), {"more.yaml": extra}), NEEDS)
    assert names(snapshot.all(kinds.DEVICE_CONFIG, "gpu")) == ["d"]


def test_nothing_in_an_archive_is_written_or_followed(tmp_path, monkeypatch):
    write_tree(tmp_path, {"outside.yaml": node("outside")})
    packed = tarred(("../escaped.yaml", yaml.safe_dump(node("a")).encode()))
    link = tarfile.TarInfo("link.yaml")
    link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path / "outside.yaml")
    monkeypatch.chdir(write_tree(tmp_path / "in", {"dump.tar": link.tobuf() + packed}))
    assert names(read_dump(Path("dump.tar"), NEEDS).objects) == ["a"]
    assert {path.name for path in tmp_path.rglob("*")} == {"outside.yaml", "in", "dump.tar"}


@pytest.mark.parametrize("kept", [600, 1024, 1100, 1600])
def test_an_archive_that_was_cut_short_is_refused(tmp_path, kept):
    packed = tarred(
        *((f"{NODES}/{n}.yaml", yaml.safe_dump(node(n)).encode().ljust(400)) for n in "ab")
    )
    with pytest.raises(BadInputError, match="a damaged archive"):
        read_dump(write_tree(tmp_path, {"d": packed[:kept]}) / "d", NEEDS)


@pytest.mark.parametrize("packing", ["gztar", "bztar", "xztar", "zip"])
def test_a_compressed_archive_that_was_cut_short_is_refused(tmp_path, packing):
    packed = Path(shutil.make_archive(tmp_path / "d", packing, gather(tmp_path / "in")))
    packed.write_bytes(packed.read_bytes()[: packed.stat().st_size // 2])
    with pytest.raises(BadInputError, match="a damaged archive"):
        read_dump(packed, NEEDS)


def claiming(name, size, type_=tarfile.REGTYPE):
    member = tarfile.TarInfo(name)
    member.size, member.type = size, type_
    return gzip.compress(member.tobuf(tarfile.GNU_FORMAT) + bytes(1024))


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (claiming("a.log", limits.ARCHIVE_BYTES + 1), "unpacks past the limit of 64 GiB"),
        (claiming("a.yaml", limits.DUMP_FILE_BYTES + 1), "larger than the limit of 512 MiB"),
        (claiming("a", 2**32, tarfile.XHDTYPE), "a header claims"),
    ],
    ids=["archive", "member", "header"],
)
def test_a_size_past_a_limit_is_refused_from_its_header(tmp_path, content, said):
    with pytest.raises(BadInputError, match=said):
        read_dump(write_tree(tmp_path, {"d": content}) / "d", NEEDS)


def test_a_compressed_file_is_measured_before_it_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "DUMP_FILE_BYTES", limits.MIB)
    content = yaml.safe_dump(node("a")).encode()
    write_tree(tmp_path, {"ok": gzip.compress(content), "bomb": gzip.compress(content * 2**15)})
    assert names(read_dump(tmp_path / "ok", NEEDS).objects) == ["a"]
    with pytest.raises(BadInputError, match="larger than the limit of 1 MiB"):
        read_dump(tmp_path / "bomb", NEEDS)


def test_too_many_files_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "DUMP_FILES", 3)
    with pytest.raises(BadInputError, match="more than the limit of 3 files"):
        read_dump(gather(tmp_path), NEEDS)
