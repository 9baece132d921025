"""The alerts on a reconciler's metrics."""

from datetime import timedelta

from gitops.catalog import reconciler as names
from gitops.kube.fields import Obj

_EXPLAIN = "Run: gpu-gitops explain {{ $labels.reason }}"


def _alert(name: str, expression: str, wait: str, severity: str, summary: str, text: str) -> Obj:
    return {
        "alert": name,
        "expr": expression,
        "for": wait,
        "labels": {"severity": severity},
        "annotations": {"summary": summary, "description": text},
    }


def alert_groups(cluster: str, poll: timedelta) -> list[Obj]:
    """Each aggregates over the replicas, so that a failover neither doubles nor resets one."""
    ours = f'cluster="{cluster}"'

    def nodes(state: str) -> str:
        series = f'{names.NODE_STATE}{{{ours},state="{state}",excused="false"}}'
        return f"max by (cluster, node, group, reason) ({series})"

    def lasting(state: str, span: str) -> str:
        # `for` would start again with each new reason, and never fire for a node that has several.
        good = f'{names.NODE_STATE}{{{ours},state!="{state}"}}'
        since = f"{names.NODE_STATE}{{{ours}}} offset {span}"
        return (
            f"{nodes(state)} and on (node) {since} unless on (node) max_over_time({good}[{span}])"
        )

    checks = f'{names.CLUSTER_CHECK}{{{ours},state=~"NotReady|Unknown"}}'
    published = f"{names.LAST_PUBLISHED}{{{ours}}}"
    # Git is consulted once a poll, so this long a silence is several failures in a row.
    silence = max(600, 3 * int(poll.total_seconds()))
    rules = [
        _alert(
            "GpuNodeNotReady",
            lasting("NotReady", "5m"),
            "0s",
            "warning",
            "A GPU node is not Ready.",
            "Node {{ $labels.node }} is NotReady: {{ $labels.reason }}. " + _EXPLAIN,
        ),
        _alert(
            "GpuNodeUnknown",
            lasting("Unknown", "15m"),
            "0s",
            "warning",
            "A GPU node cannot be judged.",
            "Node {{ $labels.node }} is Unknown: {{ $labels.reason }}. " + _EXPLAIN,
        ),
        _alert(
            "GpuClusterCheckFailing",
            f"max by (cluster, state, reason) ({checks})",
            "15m",
            "warning",
            "A check of the whole GPU stack fails.",
            "The cluster is {{ $labels.state }}: {{ $labels.reason }}. " + _EXPLAIN,
        ),
        _alert(
            "GpuConfigurationDrift",
            f"max by (cluster, type) ({names.DRIFT}{{{ours}}}) > 0",
            "30m",
            "info",
            "The GPU stack differs from Git.",
            "{{ $value }} objects are {{ $labels.type }}. The status branch lists them.",
        ),
        _alert(
            "GpuReconcilerSilent",
            f"time() - max by (cluster) ({published}) > {silence} or absent({published})",
            "10m",
            "warning",
            "The GPU verdict in Git may be out of date.",
            f"The reconciler is down or cannot publish. Read the log of {names.NAME}.",
        ),
    ]
    return [{"name": "gpu-gitops", "rules": rules}]
