"""The alerts, evaluated by promtool over the series that the reconciler really exports."""

import json
import shutil
import subprocess
from datetime import timedelta

import pytest
from prometheus_client import generate_latest

from gitops.contracts.verdict import Check, Drift, Excuse, State
from gitops.reconciler.metrics import Metrics
from gitops.render.reconciler.alerts import alert_groups
from tests.reconciler.verdicts import node, verdict

READY, BROKEN = node("a", State.READY), node("a", State.NOT_READY)
MINUTES = 40
LOST = Check(check="Reconciler", state=State.UNKNOWN, reason="ClusterUnreachable")
MISSING = Drift(api_version="v1", kind="Namespace", name="gpu", type="Missing")


def scrape(current, published_at):
    metrics = Metrics()
    metrics.verdict, metrics.last_published = current, published_at
    lines = generate_latest(metrics.registry).decode().splitlines()
    return dict(line.rsplit(" ", 1) for line in lines if line.startswith("gpu_gitops"))


def case(name, verdict_at, firing=None, published_until=MINUTES):
    """Two replicas are scraped each minute, and `firing` is all that may fire at the end."""
    scrapes = [scrape(verdict_at(m), 60 * min(m, published_until)) for m in range(MINUTES + 1)]
    series = [
        {
            "series": key.replace("{", f'{{pod="{pod}",'),
            "values": " ".join(f"{float(s[key]):.0f}" if key in s else "stale" for s in scrapes),
        }
        for key in sorted({key for each in scrapes for key in each if "{" in key})
        for pod in ("one", "two")
    ]
    wanted = [{"labels": f'{{cluster="lab",{firing}}}', "value": 1}] if firing else []
    query = 'count without (alertstate, severity) (ALERTS{alertstate="firing"})'
    checks = [{"expr": query, "eval_time": f"{MINUTES}m", "exp_samples": wanted}]
    return {"name": name, "interval": "1m", "input_series": series, "promql_expr_test": checks}


def node_alert(name, reason):
    return f'alertname="{name}",node="a",group="gpus",reason="{reason}"'


def cases():
    silent = 'alertname="GpuReconcilerSilent"'
    excused = node("a", State.NOT_READY, excused=Excuse(reason="Maintenance"))
    return [
        case("healthy", lambda _: verdict(READY)),
        case("progressing", lambda _: verdict(node("a", State.PROGRESSING))),
        case("excused", lambda _: verdict(excused)),
        case("just broken", lambda m: verdict(BROKEN if m > 37 else READY)),
        case("just joined", lambda m: verdict(BROKEN) if m > 37 else verdict()),
        case("mended", lambda m: verdict(READY if m > 38 else BROKEN)),
        case(
            "broken",
            lambda m: verdict(BROKEN if m > 30 else READY, node("b", State.READY)),
            node_alert("GpuNodeNotReady", "CountMismatch"),
        ),
        case(
            "broken for one reason after another",
            lambda m: verdict(node("a", State.NOT_READY, f"Reason{m % 3}")),
            node_alert("GpuNodeNotReady", "Reason1"),
        ),
        case(
            "unknown",
            lambda _: verdict(node("a", State.UNKNOWN)),
            node_alert("GpuNodeUnknown", "Unread"),
        ),
        case(
            "cluster out of reach",
            lambda _: verdict(checks=[LOST]),
            'alertname="GpuClusterCheckFailing",state="Unknown",reason="ClusterUnreachable"',
        ),
        case(
            "drift",
            lambda _: verdict(READY, drift=[MISSING]),
            'alertname="GpuConfigurationDrift",type="Missing"',
        ),
        case("cannot push", lambda _: verdict(READY), silent, published_until=10),
        case("gone", lambda m: verdict(READY) if m < 20 else None, silent),
    ]


@pytest.mark.skipif(not shutil.which("promtool"), reason="promtool is not on PATH")
def test_each_alert_fires_when_it_should_and_only_then(tmp_path):
    (tmp_path / "rules.json").write_text(
        json.dumps({"groups": alert_groups("lab", timedelta(seconds=30))})
    )
    (tmp_path / "tests.json").write_text(
        json.dumps({"rule_files": ["rules.json"], "tests": cases()})
    )
    for command in ("check rules rules.json", "test rules tests.json"):
        done = subprocess.run(
            ["promtool", *command.split()], cwd=tmp_path, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr


def test_a_node_has_one_series_which_follows_its_verdict():
    series = [key for key in scrape(verdict(BROKEN), 0) if key.startswith("gpu_gitops_node_state")]
    labels = 'cluster="lab",excused="false",group="gpus",node="a",reason="CountMismatch"'
    assert series == [f'gpu_gitops_node_state{{{labels},state="NotReady"}}']
