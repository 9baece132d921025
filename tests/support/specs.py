"""A hypothesis strategy of valid specs, as the plain values that a `cluster.yaml` holds."""

from hypothesis import strategies as st

from gitops.catalog import cards, releases, vgpu
from gitops.catalog.editions import EDITIONS
from gitops.spec.models.cluster import Cluster

_AMD = [card for card in cards.CARDS if card.vendor == "amd"]
_NVIDIA = [card for card in cards.CARDS if card.vendor == "nvidia"]
_PLUGIN = "registry.example.com/rocm/k8s-device-plugin:virtualization"
_SIGN = {"keySecret": "signing-key", "certSecret": "signing-cert"}


def _some(required=None, **optional):
    """A mapping with all of `required` and any of the others. A list offers its items."""

    def strategies(fields):
        return {k: st.sampled_from(v) if isinstance(v, list) else v for k, v in fields.items()}

    fixed = {key: st.just(value) for key, value in (required or {}).items()}
    return st.fixed_dictionaries(fixed, optional=strategies(optional))


def _amd_gpu(card, modes):
    base, counts = {"model": card.name}, [1, 4, 8]
    driver = _some(
        version=["6.4.3", "7.0"],
        image=["registry.example.com/drivers/amdgpu"],
        parameters=[["debug=1"]],
        rollout=["manual"],
        sign=[_SIGN],
        upgrade=_some(maxParallel=[2], maxUnavailable=["2", "50%"], drain=[True], reboot=[False]),
    )
    splits = {"partition": list(card.partitions)} if card.partitions else {}
    options = [
        _some(
            base,
            count=counts,
            driver=driver | st.just({"source": "inbox"}),
            metrics=[True],
            labeller=[False],
            devicePlugin=[{"naming": "mixed"}],
            **splits,
        )
    ]
    if card.vf_id:
        options.append(_some(base | {"guest": True}, count=counts))
    for mode in modes if card.vf_id else ["pf-passthrough"]:
        fields = {"driver": driver, "vfs": [2]} if mode == "vf-passthrough" else {}
        plugin = {"image": _PLUGIN} if modes[mode] else {"enabled": False}
        options.append(_some(base | {"mode": mode, "devicePlugin": plugin}, count=counts, **fields))
    return st.one_of(options)


def _nvidia_gpu(card, modes, strategy, policy):
    base = {"model": card.name, "count": 4}
    features = ["rdma", "gdrcopy"] + ["dma-buf", "storage"] * (card.module_type != "proprietary")
    splits = [{"profile": profile, "strategy": strategy} for profile in card.mig]
    if splits and strategy == "mixed":
        smallest = next(iter(card.mig))
        splits += ["balanced", {"layout": [{"cards": [0, 2], "profiles": {smallest: 3}}]}]
    driver = _some(
        policy,
        version=["570.172.08", "580.82.07"],
        parameters=[["NVreg_EnableGpuFirmware=0"]],
        env=[{"A": "1"}],
    )
    rest = _some(
        base,
        gpuDirect=st.lists(st.sampled_from(features), unique=True),
        timeSlicing=[4, {"replicas": 2, "rename": True}],
        metrics=[False],
        **({"mig": splits} if splits else {}),
    )
    options = [st.builds(lambda gpu, driver: gpu | {"driver": driver}, rest, driver)]
    if strategy != "mixed":
        shares = _some(base, mps=[4, {"replicas": 2, "rename": True}])
        options.append(st.builds(lambda gpu, driver: gpu | {"driver": driver}, shares, driver))
    if types := [name for name, each in vgpu.types_of(card).items() if each.since <= (24, 9)]:
        images = [f"registry.example.com/vgpu-manager:{tag}" for tag in ("570.1", "580.1")]
        stated = _some({"type": types[-1], "managerImage": images[0]}, pullSecret=["nvidia"])
        stated |= st.just({"type": types[0], "managerImage": images[1]})
        options.append(stated.map(lambda each: base | {"mode": "vgpu", "vgpu": each}))
    if card.sandbox_name:
        plugin = {"enabled": modes["pf-passthrough"]}
        options.append(st.just(base | {"mode": "pf-passthrough", "devicePlugin": plugin}))
    return st.one_of(options)


def _kernel_module():
    git = {"git": "https://git.example.com/kmod.git", "ref": "v1.0"}
    common = {"parameters": [["debug=1"]], "removeInTree": [["old"]], "firmwarePath": ["/firmware"]}
    return _some(
        {"modules": ["sample", "sample-base"], "build": git}, sign=[_SIGN], **common
    ) | _some({"modules": ["sample"], "image": "registry.example.com/kmod:1"}, **common)


@st.composite
def _group(draw, name, gpu):
    members = {"nodes": [f"{name}-0", f"{name}-1"]}
    if draw(st.booleans()):
        members = {"selector": {f"node-role.kubernetes.io/{name}": ""}, "minNodes": 2}
    host = _some(
        kernelArguments=[["hugepagesz=1G", "hugepages=8"]],
        blacklistModules=[["irdma"]],
        loadModules=[["ib_umad"]],
        files=[{"/etc/sample.conf": {"content": "on\n", "mode": "0600"}}],
    )
    rdma = _some(
        driver=[{}],
        shared=[{"shared_ib": {"interfaces": ["ib0"]}}],
        sriov=[{"roce0": {"interfaces": ["eno1", "eno2#0-3"], "vfs": 8, "mtu": 9000}}],
        hostDevice=[{"whole": {"pciAddresses": ["0000:18:00.0"]}}],
    )
    return draw(
        _some(
            members | {"cpu": "intel"} | ({"gpu": gpu} if gpu else {}),
            state=["present", "present", "absent"],
            nodeLabels=["nfd", "nfd", "admin"],
            tolerateTaints=[["dedicated=gpu:NoSchedule"], ["gpu:NoExecute"]],
            host=host,
            rdma=rdma,
            kernelModules=st.builds(lambda module: {"kmod": module}, _kernel_module()),
            hostDevices=[{"cisco.com/VIC_1225": {"id": "1137:0043", "count": 1}}],
        )
    )


def _networks(groups):
    def has(block):
        return any(block in group.get("rdma", {}) for group in groups.values())

    offered = {
        "lan": [{"type": "macvlan", "interface": "eno1", "range": "10.1.0.0/24", "mtu": 1500}],
        "fabric": [
            {"type": "ipoib", "interface": "ib0", "range": "10.2.0.0/16", "ipam": "nv-ipam"}
        ],
    }
    if has("sriov"):
        offered["roce"] = [
            {"type": "sriov", "resource": "roce0", "vlan": 7, "namespace": "training"},
            {
                "type": "sriov-ib",
                "resource": "roce0",
                "range": "10.3.0.0/24",
                "gateway": "10.3.0.1",
            },
        ]
    if has("hostDevice"):
        offered["whole"] = [{"type": "host-device", "resource": "whole", "range": "fd00::/64"}]
    return _some(**offered)


@st.composite
def spec_values(draw, max_groups=3):
    """Each group has its own pool. What a cluster has one of is drawn once for all its groups."""
    # Whether the vendor's plugin advertises, by mode: one id and one name have one provider.
    modes = {mode: draw(st.booleans()) for mode in ("vf-passthrough", "pf-passthrough")}
    strategy = draw(st.sampled_from(["single", "mixed"]))
    policy = draw(_some(rollout=["manual"], upgrade=[{"drain": True, "maxParallel": 2}]))
    # Few cards, so that groups often share one.
    few = draw(
        st.lists(
            st.sampled_from(_AMD) | st.sampled_from(_NVIDIA),
            min_size=1,
            max_size=2,
            unique_by=lambda card: card.ids[-1],
        )
    )
    gpus = [
        _amd_gpu(card, modes) if card in _AMD else _nvidia_gpu(card, modes, strategy, policy)
        for card in few
    ]
    names = st.lists(st.sampled_from("abcd"), min_size=1, max_size=max_groups, unique=True)
    groups = {name: draw(_group(name, draw(st.one_of(*gpus, st.none())))) for name in draw(names)}
    known = releases.RELEASES["nvidiaGpu"]
    channels = ["stable", *(f"v{releases.dotted(release.version)}" for release in known)]
    registry = {"imageRegistry": [{"storage": "emptyDir"}, {"storage": "pvc", "claim": "images"}]}
    spec = {
        "apiVersion": "gpu-gitops/v1",
        "kind": "Cluster",
        "name": "drawn",
        "defaults": draw(st.sampled_from(sorted(EDITIONS))),
        "openshift": draw(_some({"version": f"4.{draw(st.integers(16, 22))}"}, **registry)),
        "operators": draw(
            _some(
                nfd=[{"install": False}],
                nvidiaGpu=_some(channel=channels, approval=["Manual"], driverPerGroup=[True]),
                nvidiaNetwork=[{"telemetry": True, "nicFeatureDiscovery": True}],
                virtualization=[{}],
            )
        ),
        "nodeGroups": groups,
    }
    return spec | {"networks": draw(_networks(groups))}


def specs(max_groups=3):
    return spec_values(max_groups).map(Cluster.model_validate)
