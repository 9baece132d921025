"""Cards that are shared by MPS."""

from tests.constructed import changes as c
from tests.constructed.clusters import sharing
from tests.constructed.table import BOTH, On

mps = On("nvidia_mps")
POLICY, DAEMON = ("ClusterPolicy", "policy"), "mps-control-daemon"
SLICED = c.commit("ConfigMap", "sharing", "data.any", sharing("timeSlicing"))
UNLABELLED = c.label("nvidia.com/mps.capable", None), c.delete("Pod", f"{DAEMON}-gpu-1")

MPS = [
    mps.fault(
        "The MPS control daemon crashes", "PodCrashing", c.failing(DAEMON, "CrashLoopBackOff")
    ),
    mps.fault(
        "The MPS control daemon has no pod", "PodMissing", c.delete("Pod", f"{DAEMON}-gpu-1")
    ),
    mps.fault(
        "The node still slices time, at the count that MPS would give",
        "PodMissing",
        *UNLABELLED,
        cause="MpsNodeUnlabelled",
    ),
    mps.fault(
        "The daemon crashes under a config that another repository holds",
        "PodCrashing",
        c.forget("ConfigMap", "sharing"),
        c.failing(DAEMON, "CrashLoopBackOff"),
    ),
    mps.fault(
        "The daemon mounts another ConfigMap than Git's",
        "NotReconciled",
        c.put("DaemonSet", DAEMON, "spec.template.spec.volumes", [{"configMap": {"name": "old"}}]),
        nodes=BOTH,
    ),
    mps.fault(
        "The config was edited to time slicing, and MPS stays", "MpsLeftOn", SLICED, nodes=BOTH
    ),
    mps.wait(
        "The config has just been edited to time slicing",
        "MpsLeftOn",
        SLICED,
        c.touch("ConfigMap", "sharing"),
        nodes=BOTH,
    ),
    mps.fault(
        "The plugin does not start with MPS under the mixed strategy",
        "PodCrashing",
        c.commit(*POLICY, "spec.mig.strategy", "mixed"),
        c.failing("device-plugin-daemonset", "CrashLoopBackOff"),
        cause="MistakeInGit",
    ),
]
