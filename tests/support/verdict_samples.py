"""Hand-made verdicts, for the views' limits of size and of text. Snapshots use real ones."""

from gitops.contracts.verdict import (
    Check,
    Drift,
    Excuse,
    FieldDrift,
    Limit,
    NodeVerdict,
    Notice,
    Verdict,
    worst,
)

NOW = "2027-01-31T18:00:00Z"
LOGS = "oc -n openshift-amd-gpu logs amd-gpu-mi300x-device-plugin-7k2xq -c device-plugin"
READY = Check(check="Node", state="Ready", reason="Proved")
SHORT = Check(
    check="Resource",
    state="NotReady",
    reason="CountMismatch",
    message="amd.com/gpu: 7 allocatable, 8 expected",
    next=LOGS,
)
BUILDING = Check(
    check="DriverImage",
    state="Progressing",
    reason="BuildRunning",
    message="The driver is being built for kernel 5.14.0-570.12.1.el9_6.x86_64, which two nodes "
    "of this group run",
    next="Wait for the build to end",
    deadline="2027-01-31T18:45:00Z",
)
HELD_UP = [
    Check(check="Driver", state="Progressing", reason="NotLoaded", caused_by="DriverImage"),
    Check(check="Resource", state="Progressing", reason="CountMismatch", caused_by="Driver"),
]


def node(name, *broken, group="mi300x", **more):
    checks = [READY, *broken]
    state = worst(check.state for check in checks)
    return NodeVerdict(name=name, group=group, state=state, checks=checks, **more)


def verdict(*nodes, cluster="prod", checks=(), **more):
    state = worst(part.state for part in (*checks, *(n for n in nodes if not n.excused)))
    return Verdict(
        cluster=cluster, state=state, observed_at=NOW, nodes=nodes, checks=checks, **more
    )


def modified(*fields, name="amd-gpu", **more):
    return Drift(
        api_version="amd.com/v1alpha1",
        kind="DeviceConfig",
        namespace="openshift-amd-gpu",
        name=name,
        type="Modified" if fields else "Missing",
        fields=fields,
        **more,
    )


def fleet(size, broken=()):
    return verdict(*(node(f"gpu-{n:04}", *[SHORT] * (n in broken)) for n in range(size)))


def hostile(words):
    """A verdict that has these words wherever a cluster or a spec can put text."""
    check = Check(check="Resource", state="NotReady", reason="R", message=words, next=f"oc {words}")
    change = FieldDrift(path=words, desired=words, live={words: 1}, manager=words)
    return verdict(
        node(words, check, group=words),
        node("b", check.model_copy(update={"next": f"Ask {words}"}), excused=_excuse(words)),
        cluster=words,
        paths=[words],
        drift=[modified(change, name=words)],
        ignored_drift=[modified(ignored_because=words)],
        warnings=[Notice(reason="W", message=words, nodes=[words], next=f"oc {words}")],
        not_checked=[Limit(reason="L", message=words)],
    )


def _excuse(message):
    return Excuse(reason="Maintenance", message=message, until="2027-02-01T00:00:00Z")


HEALTHY = verdict(node("gpu-0"), node("gpu-1"), checks=[READY])
TROUBLED = verdict(
    node("gpu-0"),
    node("gpu-1", SHORT),
    node("gpu-2", BUILDING, *HELD_UP),
    node("gpu-3", BUILDING, *HELD_UP),
    node("gpu-4", SHORT, excused=_excuse("a card is being replaced")),
    checks=[
        Check(
            check="Operator",
            state="Unknown",
            reason="Unread",
            message="subscriptions.operators.coreos.com could not be read: forbidden",
        )
    ],
    repository="https://git.example.com/platform/gpu.git",
    paths=["overlays/prod"],
    revision="4f2a9c1e" * 5,
    valid_until="2027-02-01T06:00:00Z",
    drift=[
        modified(
            FieldDrift(
                path="spec.driver.version",
                desired="6.4.1",
                live="6.3",
                manager="kubectl-edit",
                time="2027-01-31T17:12:00Z",
            ),
            FieldDrift(path="spec.env[name=PROXY].value", live="user:hunter2"),
        ),
        modified(name="spare"),
    ],
    ignored_drift=[modified(name="canary", ignored_because="the lab team tunes it")],
    warnings=[
        Notice(
            reason="GpusOutsideGroups",
            message="It has GPUs and is in no group",
            nodes=["worker-7"],
            next="oc describe node worker-7",
        )
    ],
    not_checked=[Limit(reason="Firmware", message="BIOS settings do not show in the API.")],
)
