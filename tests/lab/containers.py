"""What containers do. A stand-in registers a function under the name of each of its containers.

The kubelet calls it at every step while the container runs, with a `Run`.
"""

from dataclasses import dataclass, field

PROGRAMS = {}


class Blocked(Exception):
    """The container runs, and waits for something."""


class Crashed(Exception):
    """The container exits with this message."""


class NotPulled(Exception):
    """The container's image is not in its registry."""


@dataclass
class Run:
    cluster: object
    machine: object
    node: dict
    pod: dict
    container: dict
    # Lasts until the pod is replaced or the machine reboots.
    memory: dict
    resources: dict = field(default_factory=dict)
    # What it publishes through DRA, by driver.
    devices: dict = field(default_factory=dict)
    modules: set = field(default_factory=set)
    mps: tuple | None = None

    @property
    def env(self):
        return environment(self.container)

    @property
    def command(self):
        return " ".join(self.container.get("command", []) + self.container.get("args", []))

    def sibling(self, called):
        """The pod's container of that name, or an empty one."""
        return next((c for c in self.pod["spec"]["containers"] if c["name"] == called), {})

    def advertise(self, resource, count):
        self.resources[resource] = self.resources.get(resource, 0) + count

    def mounted(self, path):
        """The ConfigMap that one of the pod's containers has at or below `path`, or None."""
        volumes = {
            mount["name"]
            for container in self.pod["spec"]["containers"]
            for mount in container.get("volumeMounts", [])
            if mount["mountPath"].startswith(path)
        }
        for volume in self.pod["spec"].get("volumes", []):
            if volume["name"] in volumes and "configMap" in volume:
                space = self.pod["metadata"]["namespace"]
                found = self.cluster.get("ConfigMap", volume["configMap"]["name"], space)
                # A volume keeps its files when the ConfigMap is deleted.
                self.memory[path] = found or self.memory.get(path)
        return self.memory.get(path)


def environment(container):
    return {item["name"]: item.get("value", "") for item in container.get("env", [])}


def program(*names):
    def register(function):
        PROGRAMS.update(dict.fromkeys(names, function))
        return function

    return register
