"""Long status branches, of the files that the publisher writes, made in one run of Git."""

import random
import subprocess
from datetime import timedelta

from gitops.contracts.verdict import (
    Check,
    Installed,
    Inventory,
    NodeSet,
    NodeVerdict,
    Verdict,
    worst,
)
from gitops.publish import documents, layout

VALIDITY = timedelta(hours=12)
FAULTS = [
    ("Resource", "NotReady", "CountMismatch", "amd.com/gpu: 7 allocatable, 8 expected"),
    ("Host", "NotReady", "NodeNotReady", "Ready is Unknown: Kubelet stopped posting node status."),
    ("Host", "Progressing", "ConfigUpdating", "updating to rendered-gpu-4be1"),
    ("Plugin", "NotReady", "PodCrashing", "device-plugin is in CrashLoopBackOff"),
]


def node(name, fault=None, since=None, group="gpu"):
    """`fault` is a link, a state, a reason and a message."""
    if fault is None:
        return NodeVerdict(name=name, group=group, state="Ready")
    fields = dict(zip(("check", "state", "reason", "message"), fault, strict=True))
    check = Check(**fields, next=f"oc describe node {name}", since=since)
    return NodeVerdict(name=name, group=group, state=check.state, checks=[check])


def inventory(drivers, kernel="5.14.0-570.45.1.el9_6.x86_64", in_git=None, openshift="4.19.12"):
    """`drivers` gives each node's version of amdgpu."""
    sets = [
        NodeSet(
            card="MI300X",
            drivers=[Installed(name="amdgpu", version=v, in_git=None if v == in_git else in_git)],
            kernel=kernel,
            nodes=[name for name in drivers if drivers[name] == v],
        )
        for v in dict.fromkeys(drivers.values())
    ]
    versions = {"amd-gpu-operator": "1.5.1", "kernel-module-management": "2.7.0", "nfd": "4.19.0"}
    return Inventory(
        openshift=Installed(name="OpenShift", version=openshift),
        operators=[Installed(name=name, version=version) for name, version in versions.items()],
        node_sets=sets,
    )


def verdict(at, *nodes, cluster="prod", checks=(), **fields):
    state = worst(part.state for part in (*checks, *(n for n in nodes if not n.excused)))
    usual = {"valid_until": at + VALIDITY, "revision": "5f1c0a8e" * 5, "state": state}
    return Verdict(cluster=cluster, observed_at=at, nodes=nodes, checks=checks, **usual | fields)


def busy_year(commits, size, end, seed=0):
    """Verdicts in each of which a node breaks or mends, with a new driver every month."""
    chance = random.Random(seed)
    nodes = {name: node(name) for name in (f"gpu-{n:04}" for n in range(size))}
    versions = [inventory(dict.fromkeys(nodes, f"7.{month}")) for month in range(12)]
    broken = []
    for index in range(commits):
        at = end - timedelta(seconds=365 * 86400 * (commits - index) // commits)
        if broken and chance.random() < len(broken) / 3:
            name = broken.pop(0)
            nodes[name] = node(name)
        else:
            broken.append(name := chance.choice(list(nodes)))
            nodes[name] = node(name, chance.choice(FAULTS), at)
        yield verdict(at, *nodes.values(), inventory=versions[12 * index // commits])


def commit_all(repository, verdicts, branch=None):
    """Commits each verdict at its own time to a new branch: the cluster's, or the shared one."""
    command = ["git", "-C", repository, "fast-import", "--quiet"]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as git:
        for each in verdicts:
            lines = [
                f"commit refs/heads/{branch or layout.live_branch(each.cluster)}",
                f"committer Test <test@example.com> {each.observed_at.timestamp():.0f} +0000",
                "data 0",
            ]
            for path, content in documents.files(each).items():
                lines += [f"M 100644 inline {path}", f"data {len(content.encode())}", content]
            git.stdin.write("\n".join([*lines, ""]).encode())
    assert git.returncode == 0
