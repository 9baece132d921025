"""A small Kubernetes client: dictionaries in, dictionaries out."""

from urllib.parse import quote, urlencode

import orjson
import urllib3

from tests.lab.upstream import SOURCES

BUILT_IN = {
    "v1": "ConfigMap Event Namespace Node Pod Secret Service ServiceAccount",
    "apps/v1": "ControllerRevision DaemonSet Deployment ReplicaSet",
    "rbac.authorization.k8s.io/v1": "ClusterRole ClusterRoleBinding Role RoleBinding",
    "coordination.k8s.io/v1": "Lease",
    "resource.k8s.io/v1": "DeviceClass ResourceClaim ResourceClaimTemplate ResourceSlice",
    "resource.k8s.io/v1alpha3": "DeviceTaintRule",
    "policy/v1": "PodDisruptionBudget",
    "apiextensions.k8s.io/v1": "CustomResourceDefinition",
    "authorization.k8s.io/v1": "SubjectAccessReview",
    "admissionregistration.k8s.io/v1": "ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding "
    "ValidatingWebhookConfiguration",
    # Served only beside the real operators.
    "build.openshift.io/v1": "Build",
    "image.openshift.io/v1": "ImageStream",
    "config.openshift.io/v1": "Proxy",
}
GROUP_VERSIONS = {kind: version for version, kinds in BUILT_IN.items() for kind in kinds.split()}
for _row in SOURCES:
    _group = _row["name"].partition(".")[2]
    GROUP_VERSIONS[_row["kind"]] = f"{_group}/{_row['version']}"
    GROUP_VERSIONS[f"{_row['kind']}.{_group}"] = f"{_group}/{_row['version']}"
# With a watch cache, the server turns requests for a kind away until it has filled that cache.
_RETRY = urllib3.Retry(
    connect=False, read=False, other=0, status_forcelist=[429], allowed_methods=["GET"]
)


class ApiError(Exception):
    def __init__(self, status, message):
        super().__init__(f"{status}: {message}")
        self.status = status


def new(kind, name, namespace=None, *, labels=None, owner=None, **fields):
    """An object. `kind` is `Kind`, or `Kind.group` where two groups serve that name."""
    metadata = {"name": name}
    if namespace:
        metadata["namespace"] = namespace
    if labels:
        metadata["labels"] = labels
    if owner:
        reference = {key: owner[key] for key in ("apiVersion", "kind")}
        reference |= {key: owner["metadata"][key] for key in ("name", "uid")}
        metadata["ownerReferences"] = [reference | {"controller": True}]
    head = {"apiVersion": GROUP_VERSIONS[kind], "kind": kind.partition(".")[0]}
    return head | {"metadata": metadata} | fields


class Api:
    """Reads name a kind. Writes take an object, of which `patch` and `delete` use the identity."""

    def __init__(self, url, token, authority):
        self._url = url
        self._token = token
        self._http = urllib3.PoolManager(ca_certs=authority, retries=_RETRY, timeout=120, maxsize=4)
        self._resources = {}

    def get(self, kind, name, namespace=None):
        return self.live(new(kind, name, namespace))

    def rediscover(self):
        """For when a kind has changed its scope."""
        self._resources.clear()

    def live(self, obj):
        """The stored form of `obj`, or None."""
        return self._unless_absent(lambda: self.request("GET", self._path(obj)))

    def list(self, kind, namespace=None):
        """Every object of a kind; none if the kind is not served."""
        blank = new(kind, "", namespace)
        page = self._unless_absent(lambda: self.request("GET", self._collection(blank)))
        head = {"apiVersion": blank["apiVersion"], "kind": blank["kind"]}
        return [head | item for item in page["items"]] if page else []

    def create(self, obj, manager="lab", **query):
        path = self._collection(obj)
        return self.request("POST", path, obj, fieldManager=manager, **query)

    def replace(self, obj, manager="lab", subresource=""):
        return self.request("PUT", self._path(obj, subresource), obj, fieldManager=manager)

    def apply(self, obj, manager="lab", **query):
        """Server-side apply, forced, under strict field validation."""
        query |= {"fieldManager": manager, "force": "true", "fieldValidation": "Strict"}
        return self.request("PATCH", self._path(obj), obj, "apply-patch+yaml", **query)

    def patch(self, obj, changes, manager="lab", subresource="", **query):
        """A JSON merge patch: None removes a key."""
        path = self._path(obj, subresource)
        return self.request(
            "PATCH", path, changes, "merge-patch+json", fieldManager=manager, **query
        )

    def delete(self, obj, grace=0):
        path = self._path(obj)
        self._unless_absent(lambda: self.request("DELETE", path, gracePeriodSeconds=grace))

    def serves(self, obj):
        self._resources.pop(obj["apiVersion"], None)
        return bool(self._unless_absent(lambda: self._collection(obj)))

    def has_status(self, obj):
        """Whether status is written through its own subresource."""
        return "/status" in self._resource(obj)

    def request(self, method, path, body=None, content="json", **query):
        answer = self._http.request(
            method,
            f"{self._url}{path}?{urlencode(query)}",
            body=None if body is None else orjson.dumps(body),
            headers={
                "Authorization": f"Bearer {self._token}",
                "Content-Type": f"application/{content}",
            },
        )
        is_json = answer.headers.get("Content-Type") == "application/json"
        result = orjson.loads(answer.data) if is_json else {"message": answer.data.decode()}
        if answer.status >= 400:
            raise ApiError(answer.status, f"{method} {path}: {result.get('message')}")
        return result

    def _path(self, obj, subresource=""):
        path = f"{self._collection(obj)}/{quote(obj['metadata']['name'])}"
        return f"{path}/{subresource}" if subresource else path

    def _collection(self, obj):
        resource = self._resource(obj)[""]
        namespace = resource["namespaced"] and obj["metadata"].get("namespace")
        scope = f"/namespaces/{namespace}" if namespace else ""
        return f"{_root(obj['apiVersion'])}{scope}/{resource['name']}"

    def _resource(self, obj):
        """Discovery's entries for the kind, by subresource."""
        version, kind = obj["apiVersion"], obj["kind"]
        if kind not in self._resources.get(version, {}):
            kinds = {}
            for entry in self.request("GET", _root(version))["resources"]:
                _, slash, subresource = entry["name"].partition("/")
                kinds.setdefault(entry["kind"], {})[slash + subresource] = entry
            self._resources[version] = kinds
            if kind not in kinds:
                raise ApiError(404, f"{version} does not serve {kind}")
        return self._resources[version][kind]

    @staticmethod
    def _unless_absent(call):
        try:
            return call()
        except ApiError as error:
            if error.status != 404:
                raise
            return None


def _root(group_version):
    return "/api/v1" if group_version == "v1" else f"/apis/{group_version}"
