"""The kubelet's settings that tuned hosts are given."""

#: The machine config operator cannot decode a value of another type.
SETTING_TYPES: dict[str, type] = {
    **dict.fromkeys(("cpuManagerPolicy", "cpuManagerReconcilePeriod", "reservedSystemCPUs"), str),
    **dict.fromkeys(("topologyManagerPolicy", "topologyManagerScope", "memoryManagerPolicy"), str),
    **dict.fromkeys(("cpuManagerPolicyOptions", "topologyManagerPolicyOptions"), dict),
    **dict.fromkeys(("systemReserved", "kubeReserved", "evictionHard", "evictionSoft"), dict),
    **dict.fromkeys(("maxPods", "podsPerCore", "podPidsLimit"), int),
    **dict.fromkeys(("reservedMemory", "allowedUnsafeSysctls"), list),
}
#: The operator refuses a KubeletConfig that sets one of these.
OPERATORS_OWN = ("cgroupDriver", "clusterDNS", "clusterDomain", "featureGates", "staticPodPath")
MOST_VERBOSE = 10
