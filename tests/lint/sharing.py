"""The cases of the rules for MPS."""

import json

from tests.lint import objects as o

KEY = "nvidia.com/device-plugin.config"


def mps(replicas=4, default="any", **spec):
    sharing = {"mps": {"resources": [{"name": "nvidia.com/gpu", "replicas": replicas}]}}
    policy = o.policy(devicePlugin={"config": {"name": "c", "default": default}}, **spec)
    return policy, o.config_map("c", {"any": json.dumps({"sharing": sharing})})


def cards(device, **labels):
    return o.expectations(devices={f"10de:{device}": 1}, labels={KEY: "any"} | labels)


FAULTS = [
    ("mps-cannot-start", *mps(mig={"strategy": "mixed"})),
    ("mps-cannot-start", *mps(gfd={"enabled": False})),
    ("mps-cannot-start", *mps(49)),
    ("mps-cannot-start", *mps(17, ""), cards("1db1")),
    ("mps-cannot-start", *mps(), cards("2330", **{"nvidia.com/mig.config": "all-1g.10gb"})),
]
SOUND = {
    "MPS at its limit": [*mps(48, mig={"strategy": "single"}), cards("27b8")],
    "an MPS config that no node picks": [*mps(default="", mig={"strategy": "mixed"})],
}
