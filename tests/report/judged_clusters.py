"""Verdicts that the judge gives on constructed clusters, for the reports' snapshots."""

import json
from datetime import timedelta

from tests.constructed import changes as c
from tests.constructed import parts
from tests.constructed.clusters import healthy
from tests.constructed.world import JUST_NOW, NOW

GPU, PLUGIN = "amd.com/gpu", "cards-device-plugin"


def _with_nodes(count):
    """A healthy cluster whose further nodes are copies of gpu-0, with all that runs on it."""
    world = healthy("amd_containers")
    model = json.dumps([obj for obj in world.live if obj["metadata"]["name"].endswith("gpu-0")])
    world.group["nodes"] = [f"gpu-{n}" for n in range(count)]
    for node in world.group["nodes"][2:]:
        world.live += json.loads(model.replace("gpu-0", node))
    return world


def all_ready():
    return healthy("amd_containers").verdict()


def fleet():
    world = _with_nodes(60)
    for n in range(5):
        world.advertise(GPU, 3, node=f"gpu-{n}")
    return world.verdict()


def troubled():
    """Has a node in each state, an excuse, a warning, drift, and drift that is ignored."""
    world = _with_nodes(6)
    world.advertise(GPU, 3)
    for node in ("gpu-2", "gpu-3"):
        world.set("Node", node, "status.nodeInfo.bootID", "boot-3")
        c.status("Node", node, JUST_NOW, Ready=True)(world)
        c.status("Pod", f"{PLUGIN}-{node}", JUST_NOW, Ready=False)(world)
        world.advertise(GPU, 0, node=node)
    world.advertise(GPU, 3, node="gpu-4")
    excuse = {"reason": "a card is being replaced", "until": "2027-03-02T00:00:00Z"}
    world.expect["maintenance"] = {"gpu-4": excuse}
    del world.get("NodeModulesConfig", "gpu-5")["status"]["modules"][0]["bootId"]
    c.unready("cards-node-labeller")(world)
    c.status("ClusterOperator", "service-ca", Available=False)(world)

    world.sync(parts.pool("spare", ["spare"], "spare"))
    world.delete("MachineConfigPool", "spare")
    world.edit_git("Subscription", "nfd", "spec.channel", "stable")
    world.set("Subscription", "nfd", "spec.channel", "preview")
    edit = {"manager": "kubectl-edit", "operation": "Update", "time": "2027-03-01T09:12:00Z"}
    edit["fieldsV1"] = {"f:spec": {"f:channel": {}}}
    world.set("Subscription", "nfd", "metadata.managedFields", [edit])
    for change, proxy in ((world.edit_git, "proxy"), (world.set, "user:hunter2@proxy")):
        change("Subscription", "nfd", "spec.config.env", [{"name": "PROXY", "value": proxy}])
    world.edit_git("NodeFeatureDiscovery", "nfd", "spec.prunerOnDelete", True)
    ignored = {"kind": "NodeFeatureDiscovery", "reason": "the lab team tunes it"}
    world.expect["ignoreDrift"] = [ignored]

    origin = {"repository": "https://git.example.com/platform/gpu.git", "revision": "4f2a9c1e" * 5}
    origin |= {"paths": ["overlays/test"], "valid_until": NOW + timedelta(hours=12)}
    return world.verdict().model_copy(update=origin)
