"""Takes a cluster through steps, and holds the plan and the verdict to what happened at each."""

import json
import math
import os
import shutil
import subprocess
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from fnmatch import fnmatch
from pathlib import Path

from tests.end_to_end.overlay import Overlay, Verdict, check
from tests.lab import effects, truth
from tests.lab.objects import share
from tests.lab.sites import site
from tests.support.cli import run

# A folder in which each step that disagrees leaves its dump, its plan and its repository.
EVIDENCE = "GPU_GITOPS_EVIDENCE"
# Worst first. Each covers those after it.
ACTIONS = ("Reboot", "Drain", "DriverReload", "PodRestart")


@dataclass(frozen=True)
class Step:
    name: str
    # What the machines go through, as `summary` words it. The stand-ins and the real operators
    # must both give this.
    outcome: str
    # Changes to the spec, by dotted path. A group's name, or a pattern, may stand first.
    edit: dict = field(default_factory=dict)
    # What happens outside Git, after the sync. It is given the lab.
    act: object = None
    # `act` is the manual step for which the last plan said that it waits.
    is_awaited: bool = False
    # KMM could not load these working drivers again, so the verdict may fail them, and must warn.
    is_precarious: bool = False
    # The overlay's patches from this step on: by kind, what gives a rendered object another spec.
    patches: dict | None = None
    # The plan must be empty. Then even a pod's restart is unannounced.
    is_idle: bool = False


@dataclass(frozen=True)
class Story:
    example: str
    steps: tuple
    # Changes to the example's site, before anything is installed.
    prepare: object = None
    # Operators that hang while each edit is synced, and then go on in this order.
    delayed: tuple = ()
    # Releases of NVIDIA's operator that it runs besides the newest.
    releases: tuple = ()


def tell(lab, story, folder):
    """Yields each step, and how the plan, the verdict or the table differ from what happened."""
    place = site(story.example)
    place.has_virtualization = True
    if story.prepare:
        story.prepare(place)
    lab.start(place)
    overlay, plan, was_sound = Overlay(folder, story.example), None, True
    _git(folder, "init", "--quiet")
    _commit(folder)
    for index, step in enumerate(story.steps):
        is_synced, problems = step.edit or step.patches is not None or not index, []
        with effects.recording(lab) as seen:
            if is_synced:
                _edit(overlay.spec, step.edit)
                objects = overlay.build() if step.patches is None else overlay.patch(step.patches)
                plan = _plan(lab, overlay)
                problems += _sync(lab, overlay, objects, story.delayed if index else ())
            if step.act:
                step.act(lab)
        truths = truth.of(lab, overlay.spec)
        problems += _verdict_problems(lab, overlay, step, truths)
        is_sound = not any(t.faults for t in truths.values())
        if is_synced or step.is_awaited:
            problems += _plan_problems(plan, step, seen, was_sound and is_sound)
        if step.is_idle and (plan.get("changes") or plan["disruptions"]):
            problems.append(f"the plan is not empty: {plan}")
        was_sound = is_sound
        if (happened := summary(seen, truths)) != step.outcome:
            details = {node: t.faults for node, t in truths.items()}
            problems.append(f"the table says {step.outcome!r}, and it was {happened!r}: {details}")
        if problems and EVIDENCE in os.environ:
            _keep_evidence(lab, overlay, step, plan)
        if is_synced:
            _commit(folder)
        yield step, problems


def _sync(lab, overlay, objects, delayed):
    """Yields what the verdict misses while an operator has yet to act."""
    if delayed:
        # Only timestamps, of whole seconds, show that a ConfigMap is newer than its driver.
        time.sleep(1)
    lab.stopped |= set(delayed)
    lab.sync(objects)
    for operator in delayed:
        for problem in _missed(check(lab, overlay.path), truth.of(lab, overlay.spec)):
            yield f"while {operator} hangs, {problem}"
        lab.stopped.remove(operator)
        lab.settle()


def summary(seen, truths):
    counts = {
        "rebooted": len(seen.rebooted),
        "drained": len(seen.drained),
        "evicted": len(seen.evicted),
        "reloaded": len(seen.reloaded),
        "at once": seen.at_once(),
        "broken": sum(bool(t.broken) for t in truths.values()),
        "outdated": sum(bool(t.outdated and not t.broken) for t in truths.values()),
        "astray": sum(t.faults == t.astray != [] for t in truths.values()),
    }
    return ", ".join(f"{count} {word}" for word, count in counts.items() if count) or "nothing"


def _edit(spec, changes):
    for path, value in changes.items():
        first, *rest = path.split(".")
        groups = [g for called, g in spec["nodeGroups"].items() if fnmatch(called, first)]
        for target in groups or [spec]:
            *parents, last = rest if groups else [first, *rest]
            for key in parents:
                target = target.setdefault(key, {})
            if value is None:
                target.pop(last, None)
            else:
                target[last] = json.loads(json.dumps(value))


def _git(folder, *arguments):
    author = ["-c", "user.name=lab", "-c", "user.email=lab@example.com"]
    subprocess.run(["git", *author, *arguments], cwd=folder, check=True, timeout=60)


def _commit(folder):
    _git(folder, "add", "--all")
    _git(folder, "commit", "--quiet", "--allow-empty", "--message=step")


def _plan(lab, overlay):
    line = "plan --base HEAD -o json --kubeconfig"
    outcome = run(line, lab.kubeconfig, overlay.path.name, cwd=overlay.root)
    assert outcome.code == 0, outcome.stderr
    return (outcome.json["clusters"] or [{"disruptions": [], "notes": []}])[0]


def _missed(verdict, truths, is_precarious=False):
    warned = {node for warning in verdict.warnings for node in warning["nodes"]}
    for node, real in truths.items():
        if node in verdict.broken:
            continue
        if real.must_fail:
            yield f"false Ready on {node}: {real.faults}"
        elif (real.faults or is_precarious) and node not in warned:
            yield f"no warning on {node}: {real.faults or 'its driver cannot be loaded again'}"


def _verdict_problems(lab, overlay, step, truths):
    verdict = check(lab, overlay.path)
    yield from _missed(verdict, truths, step.is_precarious)
    for node, said in verdict.broken.items():
        if node in truths and not (truths[node].must_fail or step.is_precarious):
            yield f"false alarm on {node}, which works: {said}"
    if strangers := verdict.broken.keys() - truths.keys():
        yield f"false alarm on nodes of no group: {strangers}"
    ungrouped = [m for node, m in lab.machines.items() if m.devices and node not in truths]
    has_cause = step.is_precarious or any(t.faults for t in truths.values())
    if (verdict.cluster_causes or verdict.drift) and not (has_cause or ungrouped):
        yield f"false alarm on the cluster: {verdict.cluster_causes} {verdict.drift}"
    # The cluster rests, so whatever is still Progressing must run into its deadline.
    if any(said.startswith("Progressing") for said in verdict.broken.values()):
        for node, said in _tomorrow(lab, overlay).broken.items():
            if said.startswith("Progressing"):
                yield f"{node} stays {said} for ever"


def _collect(lab, overlay, file):
    collected = run("collect -o json", overlay.path, "--kubeconfig", lab.kubeconfig, "--file", file)
    assert collected.code == 0, collected.stderr
    return json.loads(file.read_text())


def _tomorrow(lab, overlay):
    dump = overlay.root / ".git" / "dump.json"
    later = f"{datetime.now(UTC) + timedelta(days=1):%Y-%m-%dT%H:%M:%SZ}"
    dump.write_text(json.dumps(_collect(lab, overlay, dump) | {"collectedAt": later}))
    return Verdict(overlay.path, "--dump", dump)


def _plan_problems(plan, step, seen, is_whole):
    due = [d for d in plan["disruptions"] if step.is_awaited or not d["waitsFor"]]
    yield from (f"the plan does not know: {d['cause']}" for d in due if d["action"] == "Unknown")
    yield from _unannounced(due, seen)
    # A plan goes from one commit to the next. Less happens if either did not reach every node.
    if is_whole:
        announced = {d["resource"] for d in plan["disruptions"]}
        for resource in sorted(seen.resources_gone - announced):
            yield f"the plan did not say that {resource} goes"
        for disruption in due:
            if not (disruption["worstCase"] or disruption["waitsFor"]):
                yield from _overstated(disruption, seen)


def _suffered(seen):
    """The nodes to which each action happened."""
    return {
        "Reboot": seen.rebooted,
        "Drain": seen.drained,
        "DriverReload": seen.reloaded | seen.evicted,
        "PodRestart": seen.restarted,
    }


def _allowance(disruption):
    at_once, total = disruption["atOnce"], len(disruption["nodes"])
    return total if at_once in (None, "all") else min(total, share(at_once, total, math.ceil))


def _unannounced(due, seen):
    for rank, (action, nodes) in enumerate(_suffered(seen).items()):
        covering = [d for d in due if d["action"] in ACTIONS[: rank + 1]]
        if action == "PodRestart" and any(not d["nodes"] for d in covering):
            continue
        if missed := nodes - {node for d in covering for node in d["nodes"]}:
            yield f"unannounced {action} on {sorted(missed)}"
    severe = [d for d in due if d["action"] in ACTIONS[:3]]
    named = {node for d in severe for node in d["nodes"]}
    for out in {frozenset(moment & seen.disturbed & named) for moment in seen.moments}:
        allowed = sum(min(_allowance(d), len(out & set(d["nodes"]))) for d in severe)
        if allowed < len(out):
            yield f"{sorted(out)} were out at once, and the plan allowed {allowed}"
    listed = {pod["node"] for d in severe for pod in d["evicts"] or []}
    if missed := (seen.evicted & named) - listed:
        yield f"the plan did not list the GPU pods that went on {sorted(missed)}"


def _overstated(disruption, seen):
    action, nodes = disruption["action"], set(disruption["nodes"])
    if action not in ACTIONS[:3]:
        return
    happened = seen.rebooted | _suffered(seen)[action]
    if spared := nodes - happened - (seen.loaded if action == "DriverReload" else set()):
        yield f"{action} did not happen on {sorted(spared)}: {disruption['cause']}"
    is_measured = nodes <= (seen.rebooted if action == "Reboot" else seen.reloaded)
    if is_measured and seen.at_once(nodes) < _allowance(disruption):
        promised = disruption["atOnce"]
        yield f"{seen.at_once(nodes)} went at once, not {promised}: {disruption['cause']}"


def _keep_evidence(lab, overlay, step, plan):
    folder = Path(os.environ[EVIDENCE], overlay.root.name, step.name.replace(" ", "-"))
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(overlay.root, folder / "repository")
    _collect(lab, overlay, folder / "dump.json")
    (folder / "plan.json").write_text(json.dumps(plan, indent=2))
