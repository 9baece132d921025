"""The `delivery:` block's refusals and warnings."""

import pytest

from tests.delivery.repository import REPO
from tests.support.rendering import Rendered, refusals

RECONCILER = f"reconciler: {{image: example.com/a:1, repo: {REPO}, statusRepo: {REPO}, "


@pytest.mark.parametrize(
    ("block", "message"),
    [
        ("argocd: {}", "delivery.repo"),
        (f"repo: {REPO}", "add `argocd: {}` or `flux: {}`"),
        (f"repo: {REPO}, argocd: null", "with the braces"),
        (f"repo: {REPO}, argoCD: {{}}", "argocd"),
        (f"repo: {REPO}, argocd: true", "delivery.argocd"),
        (f"repo: {REPO}, flux: {{source: a, secret: b}}", "source or secret, not both"),
        (f"repo: {REPO}, flux: {{}}, folder: ../up", "not a plain relative path"),
        (f"repo: {REPO}, argocd: {{}}, branch: '{{{{.x}}}}'", "not a branch name"),
        ("repo: 'git@example.com:a/b.git', flux: {}", "flux.secret or flux.source"),
        ("repo: 'https://me:hunter2@example.com/a.git', flux: {}", "must hold no credentials"),
    ],
)
def test_a_mistake_is_named(block, message):
    [found] = refusals(f"delivery: {{{block}}}")
    assert message in found
    assert ":5:" in found
    assert "hunter2" not in found


@pytest.mark.parametrize(
    ("delivery", "reconciler", "warning"),
    [
        ("branch: main", "branch: next", "next would be judged, and main applied"),
        ("folder: gpu", "path: a", "a would be judged, and gpu/overlays/sample applied"),
        ("folder: gpu, branch: next", "replicas: 1", ""),
        ("folder: ./gpu/", "path: gpu/overlays/sample", ""),
    ],
)
def test_the_reconciler_should_judge_what_is_applied(delivery, reconciler, warning):
    body = f"delivery: {{repo: {REPO}, flux: {{}}, {delivery}}}\n{RECONCILER}{reconciler}}}"
    warnings = Rendered(body).warnings
    assert warning in warnings
    assert bool(warnings) == bool(warning)


@pytest.mark.parametrize("syncer", ["argocd", "flux"])
def test_the_block_adds_one_folder_and_changes_nothing_else(syncer):
    without = Rendered().compiled.files
    files = Rendered(f"delivery: {{repo: {REPO}, {syncer}: {{}}}}").compiled.files
    assert {path.partition("/")[0] for path, _ in files.items() ^ without.items()} == {syncer}
