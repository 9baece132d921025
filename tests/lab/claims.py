"""ResourceClaims: which devices the scheduler can give, and which pods hold some."""

from tests.lab.api import new
from tests.lab.objects import dig, labels, name, namespace

NVIDIA, AMD, COMPUTE_DOMAINS = "gpu.nvidia.com", "gpu.amd.com", "compute-domain.nvidia.com"
# Marks a pod whose claim a test puts to the scheduler. The lab does not guess at the answer.
QUESTION = "lab.example.com/question"


def device_class(called, expression, owner=None):
    selectors = [{"cel": {"expression": expression}}]
    return new("DeviceClass", called, owner=owner, spec={"selectors": selectors})


def request(class_name, count=1, **more):
    """The spec of a claim."""
    exactly = {"deviceClassName": class_name, "allocationMode": "ExactCount", "count": count}
    return {"devices": {"requests": [{"name": "gpus", "exactly": exactly | more}]}}


def claims_of(cluster, pod):
    """None stands for one that has yet to be made from its template."""
    statuses = dig(pod, "status.resourceClaimStatuses", [])
    made = {status["name"]: status.get("resourceClaimName") for status in statuses}
    return [
        cluster.get(
            "ResourceClaim", entry.get("resourceClaimName", made.get(entry["name"])), namespace(pod)
        )
        for entry in pod["spec"].get("resourceClaims", [])
    ]


def _results(claim):
    return dig(claim, "status.allocation.devices.results", [])


def drivers_of(cluster, pod, admin_too=False):
    """The drivers whose devices the pod holds. An admin's claim only looks at them."""
    return {
        result["driver"]
        for claim in claims_of(cluster, pod)
        for result in _results(claim)
        if admin_too or not result.get("adminAccess")
    }


def slices_on(cluster, node, driver=None):
    return [
        each
        for each in cluster.all("ResourceSlice")
        if each["spec"].get("nodeName") == node and driver in (None, each["spec"]["driver"])
    ]


def has_free_device(cluster, node, driver, is_admin=False):
    """Only for a class that is named after its driver, and selects all of its devices."""
    slices = slices_on(cluster, node, driver)
    held = (result for claim in cluster.all("ResourceClaim") for result in _results(claim))
    taken = {r["device"] for r in held if r["pool"] == node and not r.get("adminAccess")}
    return cluster.get("DeviceClass", driver) and any(
        not device.get("taints") and (is_admin or device["name"] not in taken)
        for each in slices
        if each["spec"]["pool"]["resourceSliceCount"] == len(slices)
        for device in each["spec"].get("devices", [])
    )


def can_be_met(cluster, pod, node):
    """Whether the claim controller and the scheduler will get the pod's claims met on the node."""
    if QUESTION in labels(pod):
        return False
    for entry, claim in zip(
        pod["spec"].get("resourceClaims", []), claims_of(cluster, pod), strict=True
    ):
        called = entry.get("resourceClaimTemplateName")
        template = called and cluster.get("ResourceClaimTemplate", called, namespace(pod))
        if not (requests := dig(claim or dig(template, "spec"), "spec.devices.requests")):
            return False
        wanted = requests[0]["exactly"]
        driver, is_admin = wanted["deviceClassName"], wanted.get("adminAccess")
        if not (_results(claim) or has_free_device(cluster, name(node), driver, is_admin)):
            return False
    return True
