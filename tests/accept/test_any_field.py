"""Any edit of any rendered object, on a real API server: accept leaves no drift, and is done."""

import random

import pytest

from gitops.accept.model import Why
from gitops.kube import ignition
from tests.accept.repository import GONE, Repository, edited
from tests.end_to_end.overlay import on
from tests.lab.api import ApiError
from tests.lab.tools import CHECKOUT

pytestmark = pytest.mark.lab

EXAMPLES = sorted(path.name for path in (CHECKOUT / "overlays").iterdir())
IDENTITY = {
    ("apiVersion",),
    ("kind",),
    ("metadata",),
    ("metadata", "name"),
    ("metadata", "namespace"),
}
TRIES = 200


def places(value, path=()):
    children = (
        value.items() if type(value) is dict else enumerate(value) if type(value) is list else ()
    )
    for step, child in children:
        if (*path, step) not in IDENTITY:
            yield (*path, step), child
        yield from places(child, (*path, step))


def other_text(text, dice):
    if text.startswith("data:"):
        content = ignition.decode_file({"contents": {"source": text}}).content
        return ignition.encode_file("", content + b"# more\n")["contents"]["source"]
    if digits := [index for index, letter in enumerate(text) if letter.isdigit()]:
        at = dice.choice(digits)
        return f"{text[:at]}{int(text[at]) % 9 + 1}{text[at + 1 :]}"
    return dice.choice([f"{text}x", "on", "1.10", "Manual", "a: b # c"])


def other_value(value, dice):
    if dice.random() < 0.2:
        return GONE
    match value:
        case bool():
            return not value
        case int():
            return value + 1
        case str():
            return other_text(value, dice)
        case [*items] if items:
            path, held = dice.choice(list(places(items[:1])))
            more = edited({"l": items[:1]}, {("l", *path): other_value(held, dice)})["l"]
            return dice.choice([[*items, *more], [*more, *items], items[::-1]])
        case dict():
            return value | {dice.choice(["extra", "example.com/extra"]): "yes"}
    return GONE


def hot_fix(api, manifests, dice):
    """Edits one field as a person would. The server refuses some edits, and drops others."""
    for _ in range(TRIES):
        manifest = dice.choice(manifests)
        live = api.live(manifest)
        held = dict(places(live))
        path = dice.choice([path for path, _ in places(manifest) if path in held])
        value = other_value(held[path], dice)
        try:
            saved = api.replace(edited(live, {path: value}), "kubectl-edit")
        except ApiError:
            continue
        if saved["metadata"]["resourceVersion"] != live["metadata"]["resourceVersion"]:
            return live, (manifest["kind"], manifest["metadata"]["name"], path, value)
    raise AssertionError("the server took no edit")


def edit_and_accept(lab, repository, seed, rounds):
    """Each round builds on the last, so patches and overrides are edited again too."""
    dice, cluster = random.Random(seed), ("--kubeconfig", lab.kubeconfig)
    accepted = 0
    for _ in range(rounds):
        # Half of all objects are RBAC and namespaces, which would crowd out the operators'.
        built = repository.build()
        saved, edit = hot_fix(lab.api, built + 3 * [obj for obj in built if "spec" in obj], dice)
        before = repository.files()
        outcome = repository.run("accept", repository.path, *cluster)
        after = repository.files()
        if Why.MALFORMED.value in " ".join(outcome.stdout.split()):
            # Only where no schema guards the cluster, as in the text of a ConfigMap.
            assert (outcome.code, after) == (1, before), edit
            version = lab.api.live(saved)["metadata"]["resourceVersion"]
            lab.api.replace(edited(saved, {"metadata.resourceVersion": version}))
            continue
        assert outcome.code == 0, (edit, outcome.stdout, outcome.stderr)
        accepted += after != before
        checked = repository.run("check -o json", repository.path, *cluster)
        assert checked.stdout and checked.json["drift"] == [], (edit, checked.stderr)
        assert repository.run("accept", repository.path, *cluster).code == 0, edit
        assert repository.files() == after, edit
    assert repository.run("render --check").code == 0
    assert accepted >= rounds / 2


@on("amd-containers")
def test_any_edit_is_accepted_once(converged, tmp_path):
    lab = converged("amd-containers")
    lab.plane.stop_controllers()
    edit_and_accept(lab, Repository.of_example(tmp_path, "amd-containers"), seed=0, rounds=3)


@pytest.mark.extended
@pytest.mark.parametrize("example", EXAMPLES)
def test_any_edit_of_any_example_is_accepted_once(converged, tmp_path, example):
    lab = converged(example)
    lab.plane.stop_controllers()
    edit_and_accept(lab, Repository.of_example(tmp_path, example), seed=example, rounds=12)
