"""The example with a reconciler, converged in the lab, and its repository in Gitea.

The reconciler gets the arguments of its rendered Deployment and a token of its rendered
ServiceAccount. It reaches both servers through proxies.
"""

import base64
import json
from contextlib import ExitStack
from itertools import groupby, pairwise

from gitops.catalog.reconciler import NAME
from gitops.contracts.verdict import Verdict
from gitops.publish.fingerprints import fingerprint
from tests.lab.api import new
from tests.lab.tools import CHECKOUT
from tests.reconciler.process import Process
from tests.reconciler.proxy import Proxy
from tests.support.git import Origin

EXAMPLE = "reconciled"
BRANCH, FILE = f"status/{EXAMPLE}", f"status/{EXAMPLE}/verdict.json"
PAGE = f"status/{EXAMPLE}/README.md"
KUSTOMIZATION = f"overlays/{EXAMPLE}/kustomization.yaml"
NODE, OTHER_NODE = "gpu-0", "gpu-1"


def example_files():
    paths = [p for top in ("overlays", "generated") for p in (CHECKOUT / top / EXAMPLE).rglob("*")]
    return {str(path.relative_to(CHECKOUT)): path.read_text() for path in paths if path.is_file()}


def set_gpus(api, count, node=NODE):
    changes = {"status": {"allocatable": {"amd.com/gpu": str(count)}}}
    api.patch(new("Node", node), changes, "kubelet", subresource="status")


class Rig(ExitStack):
    def __init__(self, lab, gitea, folder):
        super().__init__()
        self.api, self.plane, self.gitea, self.folder = lab.api, lab.plane, gitea, folder
        self.plane.stop_controllers()
        url = gitea.create_repository()
        self.project = url.removeprefix(gitea.url).removesuffix(".git")
        self.origin = Origin(folder, url=gitea.authenticated(url))
        self.origin.commit(example_files())

        plane = self.plane
        self.api_proxy = self.enter_context(Proxy(plane.url, plane.certificate, plane.key))
        self.git_proxy = self.enter_context(Proxy(gitea.url))
        self._url = url.replace(gitea.url, self.git_proxy.url)
        self._processes, self._secrets = [], []
        self.set_git_token(gitea.token)
        self.renew_account_token()
        user = {"tokenFile": str(folder / "account-token")}
        plane.write_kubeconfig(folder / "kubeconfig", user, self.api_proxy.url)

    def set_git_token(self, token):
        self._write_secret("git-token", token)
        for user in ("x-access-token", "oauth2", self.gitea.user):
            self._secrets.append(base64.b64encode(f"{user}:{token}".encode()).decode())

    def renew_account_token(self):
        self._write_secret("account-token", self.plane.token("gpu-gitops", NAME))

    def _write_secret(self, name, value):
        self._secrets.append(value)
        (self.folder / "staged").write_text(value)
        (self.folder / "staged").replace(self.folder / name)

    def start(self, *options, elect=True):
        """Later options take the place of rendered ones. All share one temporary folder."""
        pod = self.api.get("Deployment", NAME, "gpu-gitops")["spec"]["template"]["spec"]
        name = f"replica-{len(self._processes)}"
        arguments = [
            *(word for word in pod["containers"][0]["args"] if elect or word != "--leader-elect"),
            *(f"--repo={self._url}", f"--status-repo={self._url}", f"--identity={name}"),
            *(f"--token-file={self.folder}/git-token", f"--kubeconfig={self.folder}/kubeconfig"),
            *("--debounce=100ms", "--poll=1s", "--watch-timeout=2s", *options),
        ]
        self.process = Process(self.folder / name, arguments, {"TMPDIR": str(self.folder / "tmp")})
        self._processes.append(self.process)
        self.callback(self.process.stop)
        return self.process

    def break_node(self):
        set_gpus(self.api, 3)

    def mend_node(self):
        set_gpus(self.api, 4)

    def forge(self, method, path, **options):
        return self.gitea.http.request(method, f"/repos{self.project}{path}", **options)

    def published(self, ref=BRANCH):
        answer = self.forge("GET", f"/raw/{FILE}", params={"ref": ref})
        return answer.json() if answer.is_success else {}

    def await_state(self, state, reason=""):
        def verdict():
            found = self.published()
            return found.get("state") == state and reason in json.dumps(found) and found

        return self.process.wait_for(verdict, f"{state} {reason} in Git")

    def commits(self):
        return self.origin.git("rev-list", "--reverse", BRANCH, "--").split()

    def states_since(self, commit):
        """Of the later commits, none of which may repeat the one before it.

        Unknown is left out, since a machine that is busy enough may cause one at any time.
        """
        commits = self.commits()
        verdicts = [Verdict(**self.published(c)) for c in commits[commits.index(commit) :]]
        assert all(fingerprint(a) != fingerprint(b) for a, b in pairwise(verdicts))
        known = (verdict.state for verdict in verdicts if verdict.state != "Unknown")
        return [state for state, _ in groupby(known)][1:]

    def pulls(self):
        return self.forge("GET", "/pulls", params={"state": "all"}).json()

    def requests(self):
        """The verb, resource and name of each request that the API server has had from us."""
        events = (event for event in self.plane.audit() if event["stage"] == "RequestReceived")
        targets = ((event["verb"], event.get("objectRef", {})) for event in events)
        return [(verb, to.get("resource"), to.get("name")) for verb, to in targets]

    def count(self, verb):
        return sum(request[0] == verb for request in self.requests())

    def relisted(self, since):
        """The watched resources that were listed after the first `since` lists.

        One that the server lacks has no watch to resume, so any fault has it asked for anew.
        """
        requests = self.requests()
        watched = {resource for verb, resource, _ in requests if verb == "watch"}
        listed = [resource for verb, resource, _ in requests if verb == "list"]
        return [resource for resource in listed[since:] if resource in watched]

    def assert_harmless(self):
        requests = self.requests()
        writes = {request for request in requests if request[0] not in ("get", "list", "watch")}
        assert writes == {("update", "leases", NAME)}
        assert "secrets" not in {resource for _, resource, _ in requests}

        shown = [process.traces() for process in self._processes]
        shown += [self.origin.git("log", "--all", "--patch"), json.dumps(self.pulls())]
        assert "push" in shown[0]
        assert not [secret for secret in self._secrets if secret in "\n".join(shown)]
