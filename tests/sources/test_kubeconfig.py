import os

import pytest

from gitops.errors import BadInputError
from gitops.sources.cluster.api import ApiClient
from tests.support.api_server import kubeconfig
from tests.support.objects import write_tree

ONE, TWO = kubeconfig("https://one.invalid", "one"), kubeconfig("two.invalid:6443", "two")


def test_files_merge_as_for_kubectl_where_the_first_context_wins(tmp_path, monkeypatch):
    write_tree(tmp_path, {"empty": "", "one": ONE, "two": TWO})
    paths = (str(tmp_path / name) for name in ("absent", "empty", "one", "two"))
    monkeypatch.setenv("KUBECONFIG", os.pathsep.join(paths))
    assert ApiClient.connect().host == "https://one.invalid"
    assert ApiClient.connect(context="two").host == "https://two.invalid:6443"


def test_with_no_kubeconfig_outside_a_pod_the_ways_out_are_named():
    with pytest.raises(BadInputError, match="pass --kubeconfig or --dump"):
        ApiClient.connect()


def test_a_pod_uses_its_service_account(tmp_path, monkeypatch):
    write_tree(tmp_path, {"token": "t", "ca.crt": "c"})
    module = "kubernetes.config.incluster_config"
    monkeypatch.setattr(f"{module}.SERVICE_TOKEN_FILENAME", str(tmp_path / "token"))
    monkeypatch.setattr(f"{module}.SERVICE_CERT_FILENAME", str(tmp_path / "ca.crt"))
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "api.invalid")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", "443")
    assert ApiClient.connect().host == "https://api.invalid:443"


@pytest.mark.parametrize(
    ("content", "context", "said"),
    [
        (ONE, "onee", r"has no context 'onee' \(did you mean one\?\)"),
        (ONE | {"current-context": ""}, None, "has no current context"),
        (ONE | {"clusters": "hunter2"}, None, "not a kubeconfig: clusters is text"),
        (ONE | {"users": [{"name": "one", "user": "hunter2"}]}, None, "not a kubeconfig"),
        (kubeconfig("https://a.invalid", user={"tokenFile": "gone"}), None, "gone cannot be read"),
        (
            kubeconfig("https://a.invalid", user={"token": "hunter2", "client-key-data": "x"}),
            None,
            "credentials cannot be loaded",
        ),
        ("users:\n- token: 'hunter2", None, "not valid YAML"),
        ("", None, "it is empty"),
    ],
)
def test_a_bad_kubeconfig_is_explained_and_never_quoted(tmp_path, content, context, said):
    with pytest.raises(BadInputError, match=said) as raised:
        ApiClient.connect(write_tree(tmp_path, {"config": content}) / "config", context)
    assert "hunter2" not in str(raised.value)
