"""A kubeconfig does for us what it does for the real kubectl, on the same server and proxy."""

import json
import subprocess
from base64 import b64encode

import pytest

from gitops.errors import BadInputError, UnreachableError
from gitops.sources.cluster.api import ApiClient
from gitops.sources.cluster.credentials import load_credentials
from gitops.sources.cluster.kubeconfig import KubeContext
from gitops.sources.cluster.transport import proxy_for
from tests.lab.certificates import self_signed
from tests.support.api_server import kubeconfig
from tests.support.proxies import recording

V1 = "client.authentication.k8s.io/v1"
TOKEN = {"token": "hunter2"}
PAIR = {"client-certificate": "tls.crt", "client-key": "tls.key"}
PROXY = "http://127.0.0.1:<PROXY>"
# Go takes this for no loopback address, and the system for this machine.
ELSEWHERE = {"server": "https://0.0.0.0:<API>", "tls-server-name": "127.0.0.1"}
# A token whose `exp` is in the year 2286.
JWT = "e30.eyJleHAiOjk5OTk5OTk5OTl9.a"


def plugin(script, **more):
    settings = {"apiVersion": V1, "command": "sh", "args": ["-c", script]}
    return {"exec": settings | {"interactiveMode": "Never"} | more}


def printing(status, version=V1, **more):
    answer = json.dumps({"kind": "ExecCredential", "apiVersion": version, "status": status})
    return plugin('printf %s "$ANSWER"', env=[{"name": "ANSWER", "value": answer}], **more)


def case(name, works, user=TOKEN, cluster=None, env=None, *, always=False):
    marks = () if always else pytest.mark.extended
    return pytest.param(works, user, cluster or {}, env or {}, id=name, marks=marks)


IMPERSONATING = {"as": "é", "as-uid": "7", "as-groups": ["a,b", "c"]}
IMPERSONATING["as-user-extra"] = {"a.io/b%": ["1", "2"]}
CERTIFYING = printing({"clientCertificateData": "<CRT>", "clientKeyData": "<KEY>"} | TOKEN)
CASES = [
    case("token", True),
    case("token file over token", True, TOKEN | {"tokenFile": "token"}, always=True),
    case("token beside a lost file", True, TOKEN | {"tokenFile": "gone"}),
    case("password", True, {"username": "a", "password": "é:b"}),
    case("password and token", False, TOKEN | {"username": "a", "password": "b"}),
    case("certificate and token", True, PAIR | TOKEN),
    case("certificate with no key", False, {"client-certificate": "tls.crt"}),
    case(
        "oidc",
        True,
        {
            "auth-provider": {
                "name": "oidc",
                "config": {
                    "id-token": JWT,
                    "client-id": "a",
                    "idp-issuer-url": "https://127.0.0.1:<API>",
                },
            }
        },
    ),
    case("unknown provider", False, {"auth-provider": {"name": "azure"}}),
    case("as", True, TOKEN | IMPERSONATING, always=True),
    case("groups without as", False, TOKEN | {"as-groups": ["a"]}),
    case("plugin", True, printing(TOKEN)),
    case("plugin with a certificate", True, CERTIFYING, always=True),
    case("plugin fails", False, plugin("exit 3"), always=True),
    case("plugin is missing", False, plugin("", command="./gone")),
    case("plugin prints no JSON", False, plugin("echo hunter2")),
    case("plugin prints no token", False, printing({})),
    case("plugin of another version", False, printing(TOKEN, f"{V1}beta1")),
    case("plugin needs a terminal", False, printing(TOKEN, interactiveMode="Always")),
    case("token over plugin", True, TOKEN | plugin("exit 3")),
    case("certificate over plugin", True, PAIR | printing(TOKEN)),
    case(
        "authority as data",
        True,
        cluster={"certificate-authority": None, "certificate-authority-data": "<CA>"},
    ),
    case("authority twice", False, cluster={"certificate-authority-data": "<CA>"}),
    case("system authorities", False, cluster={"certificate-authority": None}),
    case(
        "SSL_CERT_FILE",
        True,
        cluster={"certificate-authority": None},
        env={"SSL_CERT_FILE": "<HOME>/tls.crt"},
    ),
    case(
        "insecure", True, cluster={"certificate-authority": None, "insecure-skip-tls-verify": True}
    ),
    case("insecure with an authority", False, cluster={"insecure-skip-tls-verify": True}),
    case("another server name", False, cluster={"tls-server-name": "other"}),
    case("a path", True, cluster={"server": "https://127.0.0.1:<API>/k8s/c-1/"}),
    case(
        "proxy password",
        True,
        cluster={"proxy-url": "http://me:p%40ss@127.0.0.1:<PROXY>"},
        always=True,
    ),
    case(
        "proxy-url over NO_PROXY",
        True,
        cluster={"proxy-url": PROXY},
        env={"NO_PROXY": "*"},
        always=True,
    ),
    case("proxy behind TLS", True, cluster={"proxy-url": "https://127.0.0.1:<TLSPROXY>"}),
    case(
        "socks5", True, cluster={"proxy-url": "socks5://me:p%40ss@127.0.0.1:<PROXY>"}, always=True
    ),
    case(
        "socks5 resolves",
        True,
        cluster=ELSEWHERE
        | {"server": "https://localhost:<API>", "proxy-url": "socks5://127.0.0.1:<PROXY>"},
    ),
    case("ftp proxy", False, cluster={"proxy-url": "ftp://127.0.0.1:<PROXY>"}),
    case(
        "HTTPS_PROXY",
        True,
        cluster=ELSEWHERE,
        env={"HTTPS_PROXY": "me:b@127.0.0.1:<PROXY>"},
        always=True,
    ),
    case("HTTPS_PROXY on loopback", True, env={"https_proxy": PROXY}),
    case("other variables", True, cluster=ELSEWHERE, env={"HTTP_PROXY": PROXY, "ALL_PROXY": PROXY}),
    *(
        case(
            f"NO_PROXY={entry}",
            True,
            cluster=ELSEWHERE,
            env={"HTTPS_PROXY": PROXY, "NO_PROXY": entry},
        )
        for entry in ("a, 0.0.0.0/8", "10.0.0.0/8", "0.0.0.0:<API>", "0.0.0.0:1", "*", "0.0")
    ),
]


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    home = tmp_path_factory.mktemp("kubeconfig")
    certificate, key = self_signed(home)
    (home / "token").write_text(" from-the-file\n")
    with recording(certificate, key) as (seen, values):
        values |= {"HOME": home, "CA": b64encode(certificate.read_bytes()).decode()}
        for name, file in ("CRT", certificate), ("KEY", key):
            values[name] = file.read_text().replace("\n", "\\\\n")

        def filled(text):
            for name, value in values.items():
                text = text.replace(f"<{name}>", str(value))
            return text

        def configure(user, cluster):
            settings = {"server": "https://127.0.0.1:<API>", "certificate-authority": "tls.crt"}
            config = kubeconfig(user=user, **settings | cluster)
            (home / "config").write_text(filled(json.dumps(config)))
            return home / "config"

        yield seen, filled, configure


def by_kubectl(config):
    command = ["kubectl", "get", "--raw=/a", "--kubeconfig", config, "--cache-dir", config.parent]
    done = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, check=False)
    return done.returncode == 0


def by_us(config):
    try:
        return ApiClient.connect(config).get("/a") == {}
    except (BadInputError, UnreachableError) as error:
        said = str(error)
    assert "hunter2" not in said
    return False


@pytest.mark.parametrize(("works", "user", "cluster", "env"), CASES)
def test_the_server_and_the_proxy_see_the_same(servers, monkeypatch, works, user, cluster, env):
    seen, filled, configure = servers
    for name, value in env.items():
        monkeypatch.setenv(name, filled(value))
    config, found = configure(user, cluster), []
    for client in by_kubectl, by_us:
        seen.clear()
        found.append((client(config), set(seen)))
    assert found[0] == found[1]
    assert found[0][0] == bool(found[0][1]) == works


def test_a_server_with_no_scheme_is_reached_by_tls(servers):
    """kubectl tries it in the clear."""
    assert by_us(servers[2](TOKEN, {"server": "127.0.0.1:<API>"}))


def test_a_plugin_is_told_the_same(servers):
    user = plugin('echo "$KUBERNETES_EXEC_INFO" > <HOME>/told; exit 1', provideClusterInfo=True)
    extensions = [{"name": "client.authentication.k8s.io/exec", "extension": {"a": 1}}]
    config, told = servers[2](user, {"extensions": extensions}), []
    for client in by_kubectl, by_us:
        client(config)
        told.append(json.loads((config.parent / "told").read_text()))
        (config.parent / "told").unlink()
    assert told[0] == told[1]


@pytest.mark.parametrize(("year", "runs"), [(2001, 3), (2999, 1)])
def test_a_plugin_runs_again_only_once_its_token_has_expired(servers, tmp_path, year, runs):
    user = printing(TOKEN | {"expirationTimestamp": f"{year}-01-01T00:00:00Z"})
    user["exec"]["args"][1] += f"; echo >> {tmp_path}/runs"
    client = ApiClient.connect(servers[2](user, {}))
    assert [client.get("/a"), client.get("/a")] == [{}, {}]
    assert (tmp_path / "runs").read_text() == "\n" * runs


@pytest.mark.parametrize(
    ("entry", "is_direct"),
    [
        *((entry, True) for entry in ("a.test", ".a.test", "*.A.test", "api.a.test:6443")),
        *((entry, False) for entry in ("", ".api.a.test", "pi.a.test", "a.test:443", "10.0.0.0/8")),
    ],
)
def test_no_proxy_covers_names_as_in_go(monkeypatch, entry, is_direct):
    monkeypatch.setenv("HTTPS_PROXY", "proxy.test")
    monkeypatch.setenv("NO_PROXY", entry)
    context = KubeContext("", {"server": "https://api.a.test:6443"}, {})
    assert proxy_for(context) == ("" if is_direct else "http://proxy.test")


def test_no_credential_crosses_a_network_in_the_clear():
    assert load_credentials(KubeContext("", {"server": "http://a.test"}, TOKEN)).authorization == ""
